import {
  problemFrom,
  FairleadError,
  familyOf,
  listenerKey,
  parseAnnotations,
  problems,
} from '@fairlead/core';
import { isLibraryOwned } from '@fairlead/core/internal';
import type { Capabilities, Intent, IpFamily, Port, Problem, SettingValues } from '@fairlead/core';
import {
  annotations,
  annotationsForPort,
  monitorSwitch,
  strayAnnotations,
  unsupportedAnnotations,
} from '../annotations.ts';
import type { Probe } from '../api/resources.ts';
import { isStack } from '../config/parse.ts';
import { layoutFor, type Layout, type Side } from '../layout.ts';
import { namesFor } from '../names.ts';
import { privateLinkAnnotations } from '../private-link/annotations.ts';
import { parseLink, type LinkSpec } from '../private-link/parse.ts';
import { backendPort, readSecuritySpec, type SecuritySpec } from '../security/access.ts';
import { nodeSetOf } from '../security/rule-owners.ts';
import { probeFor, type ProbeContext } from './probes.ts';

export const capabilities: Capabilities = {
  protocols: ['TCP', 'UDP'],
  families: ['IPv4', 'IPv6'],
  sourceRanges: true,
  pinnedAddress: true,
  podTargets: false,
  nodePortsOptional: true,
  joining: 'address',
};

type Settings = SettingValues<typeof annotations>;

export interface DesiredRule {
  name: string;
  /** Such as `TCP:80`. */
  listener: string;
  properties: { protocol: string; frontendPort: number; backendPort: number; enableFloatingIP: boolean };
  probe: Probe | undefined;
}

/** An address that the Service asks for, by its value or by its public IP's name. */
export interface Pin {
  address: string | undefined;
  name: string | undefined;
}

/** What the Service wants in one IP family. */
export interface FamilySpec {
  family: IpFamily;
  ipName: string;
  frontendName: string;
  rules: DesiredRule[];
  pin: Pin | undefined;
  /** The id of the prefix that its public IP is to come from. */
  prefixId: string | undefined;
}

export interface Spec extends Intent, Layout {
  settings: Settings;
  security: SecuritySpec;
  side: Side;
  link: LinkSpec;
  byFamily: FamilySpec[];
  /** Names the nodes that it shares with other Services, in the security group's records. */
  nodeSet: string;
}

function pinFor({ loadBalancerIP, families }: Intent, settings: Settings, family: IpFamily): Pin | undefined {
  const address =
    settings[family] ?? (loadBalancerIP && familyOf(loadBalancerIP) === family ? loadBalancerIP : undefined);
  const nameV6 = settings.ipNameV6 ?? (families.length === 1 ? settings.ipName : undefined);
  const name = settings.internal ? undefined : family === 'IPv6' ? nameV6 : settings.ipName;
  return address || name ? { address, name } : undefined;
}

function serviceProblems(intent: Intent, settings: Settings, { config }: Layout): Problem[] {
  const stray = [intent.loadBalancerIP, settings.IPv4, settings.IPv6].find(
    (address) => address && !intent.families.includes(familyOf(address)),
  );
  const isOtherThanHosts = (address: string | undefined) =>
    address !== undefined && familyOf(address) === intent.families[0] && address !== intent.loadBalancerIP;
  const hasSubnet = config.vnetName && (settings.subnet ?? config.subnetName);
  return [
    isStack(config) &&
      intent.families.includes('IPv6') &&
      problems.unsupported('Azure Stack Hub has no IPv6', 'Use IPv4 alone.'),
    stray !== undefined &&
      problems.invalid(
        `the address ${stray} is not of a family in spec.ipFamilies`,
        'Change the one or the other.',
        'address',
      ),
    intent.host !== undefined &&
      (settings.ipName ?? settings.prefix ?? [settings.IPv4, settings.IPv6].find(isOtherThanHosts)) !==
        undefined &&
      problems.invalid(
        'fairlead/join and another annotation both choose the address',
        'Keep one of them.',
        'address',
      ),
    isLibraryOwned(intent) &&
      (isStack(config) || !config.vnetName) &&
      problems.unsupported(
        'targets join a pool by their address, which needs vnetName and is not possible on Azure Stack Hub',
        'Set vnetName in the cloud config.',
      ),
    settings.internal &&
      settings.allPorts &&
      (settings.noFloatingIp || intent.families.includes('IPv6')) &&
      problems.unsupported(
        'high-availability ports need floating IP, which internal IPv6 does not have',
        `Use IPv4 with floating IP, or remove ${annotations.allPorts.key}.`,
      ),
    settings.internal &&
      !hasSubnet &&
      problems.internal('it needs a subnet', 'Set vnetName and subnetName in the cloud config.'),
  ].filter((problem) => problem !== false);
}

function ruleFor(port: Port, floating: boolean, context: ProbeContext): DesiredRule {
  const { intent, settings, ruleName } = context;
  if (port.port === 65535)
    throw new FairleadError('refused', 'an Azure frontend cannot listen on port 65535', {
      fix: 'Use a lower port.',
    });
  const properties = {
    protocol: port.protocol === 'TCP' ? 'Tcp' : 'Udp',
    frontendPort: port.port,
    backendPort: backendPort(port, floating),
    enableFloatingIP: floating,
    idleTimeoutInMinutes: settings.idleMinutes,
    enableTcpReset: port.protocol === 'TCP' ? !settings.noTcpReset : undefined,
    loadDistribution: intent.clientIpAffinity ? 'SourceIP' : 'Default',
  };
  const isProbed =
    !isLibraryOwned(intent) || parseAnnotations(intent.service, { monitorSwitch }).values.monitorSwitch;
  const name = ruleName(port.protocol, port.port);
  return {
    name,
    listener: listenerKey(port),
    properties,
    probe: isProbed ? probeFor(port, context) : undefined,
  };
}

/** High-availability ports: one rule for everything, with the first port's name and the first probe that there is. */
function asOneRule(
  { service }: Intent,
  rules: DesiredRule[],
  ruleName: ProbeContext['ruleName'],
): DesiredRule[] {
  const [[first], [port]] = [rules, service.spec.ports ?? []];
  if (!first || !port) return [];
  const name = ruleName(port.protocol ?? 'TCP', port.port);
  const probe = rules.find((rule) => rule.probe)?.probe;
  const isPortsOwn = rules.some((rule) => rule.name === probe?.name);
  const properties = { ...first.properties, protocol: 'All', frontendPort: 0, backendPort: 0 };
  return [{ name, listener: 'ALL:0', properties, probe: probe && isPortsOwn ? { ...probe, name } : probe }];
}

/** Core refuses SCTP, but a port that is left out asks for nothing, and high-availability ports carry anything. */
function needsNoRule({ service }: Intent, settings: Settings, { concerns }: Problem): boolean {
  const port = typeof concerns === 'string' ? undefined : /^\w+:(\d+)$/.exec(concerns.part)?.[1];
  if (port === undefined) return false;
  const { noRule } = annotationsForPort(Number(port));
  return (settings.internal && settings.allPorts) || parseAnnotations(service, { noRule }).values.noRule;
}

function parseFamily(common: Omit<ProbeContext, 'ruleName'>, security: SecuritySpec, family: IpFamily) {
  const { intent, settings } = common;
  const names = namesFor(intent.cluster, intent, family, settings.internal ? settings.subnet : undefined);
  const context = { ...common, ruleName: names.rule };
  const found: Problem[] = [];
  const rules = security.ports.flatMap((port) => {
    try {
      return ruleFor(port, security.floats(family), context);
    } catch (error) {
      found.push(problemFrom(error, { part: listenerKey(port) }));
      return [];
    }
  });
  const named = pinFor(intent, settings, family);
  const prefixV6 = settings.prefixV6 ?? (intent.families.length === 1 ? settings.prefix : undefined);
  const prefixId =
    settings.internal || named?.name ? undefined : family === 'IPv6' ? prefixV6 : settings.prefix;
  const wanted: FamilySpec = {
    family,
    ipName: names.publicIp(prefixId),
    frontendName: names.frontend,
    rules: settings.internal && settings.allPorts ? asOneRule(intent, rules, names.rule) : rules,
    pin: prefixId ? undefined : named,
    prefixId,
  };
  return { wanted, problems: found };
}

export function parse(intent: Intent, config: Layout['config']): Spec {
  const { service, listeners, cluster } = intent;
  const layout = layoutFor({ cluster, config }, intent);
  const { values: settings, problems: unreadable } = parseAnnotations(service, annotations);
  const security = readSecuritySpec(service, { ...intent, ports: listeners });
  const frontend = { internal: settings.internal, subnet: settings.subnet, floats: security.floats('IPv4') };
  const { link, problems: linkProblems } = parseLink(intent, layout, frontend);
  const context = { intent, settings, link, config: layout.config };
  const families = intent.families.map((family) => parseFamily(context, security, family));
  return {
    ...intent,
    ...layout,
    settings,
    security,
    link,
    side: settings.internal ? 'internal' : 'public',
    byFamily: families.map(({ wanted }) => wanted),
    nodeSet: nodeSetOf({ ...intent, clusterId: cluster.id }),
    problems: [
      ...intent.problems.filter((problem) => !needsNoRule(intent, settings, problem)),
      ...unsupportedAnnotations(service),
      ...unreadable,
      ...security.problems,
      ...linkProblems,
      ...serviceProblems(intent, settings, layout),
      ...families.flatMap((one) => one.problems),
    ],
    notices: [...intent.notices, ...strayAnnotations(service, privateLinkAnnotations)],
  };
}
