import type { Estate } from './estate.ts';
import { poolsOfScaleSets } from './membership.ts';
import { demand, lower, nameOf, parentOf, repeated, same } from './wire.ts';
import type { Child, Frontend, LoadBalancer, Probe, Ref, Rule } from './wire.ts';

const CLOSED_TO_HTTP_PROBES = [19, 21, 25, 70, 110, 119, 143, 220, 993];

function checkProbe({ name, properties: probe }: Child<Probe>): void {
  const { protocol, port, requestPath, intervalInSeconds = 15 } = probe;
  demand(
    /^(tcp|https?)$/i.test(protocol) && port >= 1 && port <= 65535,
    'InvalidRequestFormat',
    `Probe ${name} is invalid.`,
  );
  demand(
    intervalInSeconds >= 5 && intervalInSeconds * (probe.probeThreshold ?? probe.numberOfProbes ?? 1) <= 120,
    'ProbeIntervalIsOutOfRange',
    `Probe ${name} needs an interval of 5 seconds or more, and must decide within 120.`,
  );
  if (same(protocol, 'Tcp')) {
    demand(!requestPath, 'ProbeRequestPathIsNotRequired', `Probe ${name} must have no path.`);
    return;
  }
  demand(requestPath, 'ProbeRequestPathIsRequired', `Probe ${name} needs a request path.`);
  demand(
    !same(protocol, 'Http') || !CLOSED_TO_HTTP_PROBES.includes(port),
    'ProbePortIsRestricted',
    `An HTTP probe cannot use port ${port}.`,
  );
}

/** Also fills in what Azure does: the idle timeout, and both spellings of the pool. */
function acceptRule({ name, properties: rule }: Child<Rule>, frontend: Frontend | undefined): void {
  const [listed] = rule.backendAddressPools ?? [];
  demand(
    !listed || same((rule.backendAddressPool ??= listed).id, listed.id),
    'LoadBalancingRuleBackendAdressPoolAndBackendAddressPoolsCannotBeSetAtTheSameTimeWithDifferentValue',
    `Rule ${name} names two different pools.`,
  );
  rule.backendAddressPools = rule.backendAddressPool && [rule.backendAddressPool];
  demand(
    /^(tcp|udp|all) (default|sourceip|sourceipprotocol)$/i.test(
      `${rule.protocol} ${rule.loadDistribution ?? 'Default'}`,
    ),
    'InvalidRequestFormat',
    `Rule ${name} has an invalid protocol or distribution.`,
  );
  const allPorts = same(rule.protocol, 'All');
  demand(
    allPorts
      ? rule.frontendPort === 0 && !rule.backendPort
      : rule.frontendPort >= 1 && rule.frontendPort <= 65534 && !(rule.backendPort > 65535),
    'PortValueIsOutOfRange',
    `Rule ${name} has an invalid port.`,
  );
  demand(
    !allPorts || frontend?.subnet,
    'HAPortsNotSupportedOnPublicLoadBalancer',
    `Rule ${name} takes all ports, which only an internal frontend can.`,
  );
  demand(
    !rule.enableFloatingIP || !frontend?.subnet || frontend.privateIPAddressVersion !== 'IPv6',
    'FloatingIPNotSupportedOnInternalIPv6',
    `Rule ${name} is internal IPv6, and cannot have floating IP.`,
  );
  const minutes = (rule.idleTimeoutInMinutes ??= 4);
  demand(
    minutes >= 4 && minutes <= 100,
    'LoadBalancingRuleIdleTimeoutOutOfRange',
    `Rule ${name} has an invalid idle timeout.`,
  );
}

function checkReferences(id: string, balancer: LoadBalancer): void {
  const kinds = ['frontendIPConfigurations', 'backendAddressPools', 'probes'] as const;
  const children = new Set(
    kinds.flatMap((kind) => balancer[kind].map(({ name }) => lower(`${id}/${kind}/${name}`))),
  );
  const references = [
    ...balancer.outboundRules.flatMap(({ properties: rule }) => [
      ...rule.frontendIPConfigurations,
      rule.backendAddressPool,
    ]),
    ...[...balancer.loadBalancingRules, ...balancer.inboundNatRules].flatMap(({ properties: rule }) => [
      rule.frontendIPConfiguration,
      rule.backendAddressPool,
    ]),
    ...balancer.loadBalancingRules.flatMap(({ properties: rule }) => [
      rule.probe,
      ...(rule.backendAddressPools ?? []),
    ]),
  ];
  const missing = references.find((reference) => reference && !children.has(lower(reference.id)));
  demand(!missing, 'InvalidResourceReference', `Resource ${missing?.id} was not found.`);
}

function checkClashes(estate: Estate, balancer: LoadBalancer): void {
  const rules = balancer.loadBalancingRules;
  const key = (rule: Pick<Rule, 'protocol'>, reference: Ref | undefined, port: number) =>
    lower(`${reference?.id} ${rule.protocol} ${port}`);
  const singlePortNat = balancer.inboundNatRules.filter(({ properties }) => properties.frontendPort);
  const front = repeated([...rules, ...singlePortNat], ({ properties: rule }) =>
    key(rule, rule.frontendIPConfiguration, rule.frontendPort),
  );
  demand(
    !front,
    'RulesUseSameFrontendPortAndProtocol',
    `Rule ${front?.name} uses another rule's frontend port.`,
  );
  const translating = rules.filter(({ properties }) => !properties.enableFloatingIP);
  const back = repeated(translating, ({ properties: rule }) =>
    key(rule, rule.backendAddressPool, rule.backendPort),
  );
  const ofScaleSet = back && poolsOfScaleSets(estate).has(lower(back.properties.backendAddressPool?.id));
  demand(
    !back,
    `RulesOfSameLoadBalancerTypeUseSameBackendPortProtocolAnd${ofScaleSet ? 'Vmss' : ''}IPConfig`,
    `Rule ${back?.name} uses another rule's backend port.`,
  );
  const outbound = new Set(
    balancer.outboundRules.flatMap(({ properties }) =>
      properties.frontendIPConfigurations.map(({ id }) => lower(id)),
    ),
  );
  const snat = rules.find(
    ({ properties: rule }) =>
      !rule.disableOutboundSnat && outbound.has(lower(rule.frontendIPConfiguration.id)),
  );
  demand(
    !snat,
    'LoadBalancingRuleMustDisableSNATSinceSameFrontendIPConfigurationIsReferencedByOutboundRule',
    `Rule ${snat?.name} must disable SNAT.`,
  );
}

/** A scale set may judge its instances' health by a probe, which some rule must then use. */
export function checkProbeIsActive(probe: Ref, balancer: LoadBalancer | undefined): void {
  demand(
    balancer?.loadBalancingRules.some(({ properties }) => same(properties.probe?.id, probe.id)),
    'CannotUseInactiveHealthProbe',
    `A scale set uses the probe ${probe.id}, so a rule must use it too.`,
  );
}

/** Validates a load balancer's rules and probes. */
export function acceptRules(estate: Estate, id: string, balancer: LoadBalancer): void {
  balancer.probes.forEach(checkProbe);
  checkReferences(id, balancer);
  const frontends = new Map(
    balancer.frontendIPConfigurations.map(({ name, properties }) => [lower(name), properties]),
  );
  for (const rule of balancer.loadBalancingRules) {
    const frontend = rule.properties.frontendIPConfiguration as Ref | undefined;
    demand(frontend, 'InvalidRequestFormat', `Rule ${rule.name} names no frontend.`);
    acceptRule(rule, frontends.get(lower(nameOf(frontend.id))));
  }
  checkClashes(estate, balancer);
  for (const { body } of estate.scaleSets.values()) {
    const probe = body.properties.virtualMachineProfile.networkProfile.healthProbe;
    if (probe && same(parentOf(probe.id), id)) checkProbeIsActive(probe, balancer);
  }
}
