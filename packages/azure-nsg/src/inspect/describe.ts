import { rollUp, isOwned } from '@fairlead/core';
import { decide, readIntent } from '@fairlead/core/internal';
import type { Description, LoadBalancerStatus, Service, ServiceCall } from '@fairlead/core';
import { nameOf, same } from '../api/ids.ts';
import { hasFailed, isBusy, type Pool, type Resource } from '../api/resources.ts';
import { holdersIn } from '../compute/holders.ts';
import { decidedIdentity } from '../diff/index.ts';
import { facts } from '../facts.ts';
import { actualFrontends, type ActualFrontend } from '../observe/frontends.ts';
import { addressesIn, downIn, entryKey, findPool } from '../observe/pools.ts';
import { addressOf } from '../observe/public-ips.ts';
import { findServiceResources } from '../observe/service-resources.ts';
import type { NetworkState } from '../observe/state.ts';
import { capabilities, parse } from '../parse/index.ts';
import type { AzureResources } from '../resources/index.ts';
import { readGroup } from '../security/group.ts';
import { canonical, destinationsOf, isManaged, portsOf, sourcesOf } from '../security/rule-table.ts';

export function stateOf(
  resource: Resource | undefined,
): Pick<Description, 'health' | 'detail' | 'provisioning'> {
  const detail = resource?.properties.provisioningState ?? undefined;
  if (hasFailed(resource)) return { health: 'failed', detail, provisioning: 'failed' };
  return isBusy(resource)
    ? { health: 'pending', detail, provisioning: 'busy' }
    : { health: 'healthy', detail };
}

/** ARM does not say which members pass their probe. */
function describePool(pool: Pool | undefined): Description {
  const names = new Map(
    pool?.properties.loadBalancerBackendAddresses?.map((entry) => [entryKey(entry), entry.name]),
  );
  const member = (key: string, label: string): Description => {
    const detail = downIn(pool).includes(key) ? 'draining: it gets no new connections' : undefined;
    return { resource: 'member', label, health: detail ? 'degraded' : 'unknown', detail };
  };
  const children = [
    ...addressesIn(pool).map((address) => member(address, `${address} (${names.get(address)})`)),
    ...[...holdersIn(pool)].map((id) => member(id, id.split('/').slice(8).join('/'))),
  ].sort((a, b) => a.label.localeCompare(b.label));
  const empty = children.length === 0;
  return {
    resource: 'pool',
    label: pool?.name ?? 'none',
    health: empty ? 'degraded' : 'healthy',
    detail: empty ? 'no members' : undefined,
    children,
  };
}

function describeFrontend(
  state: NetworkState,
  { side, address, ip, frontend, rules }: ActualFrontend,
  uid: string,
): Description {
  const balancer = state[side];
  const ruleTrees = rules.map(({ properties: rule }): Description => {
    const probe = balancer?.properties.probes.find(({ name }) =>
      same(name, nameOf(rule.probe?.id)),
    )?.properties;
    return {
      resource: 'rule',
      label: `${rule.protocol.toUpperCase()}:${rule.frontendPort}`,
      health: stateOf(balancer).health,
      detail: probe ? `probe ${probe.protocol} ${probe.port}${probe.requestPath ?? ''}` : 'no probe',
      children: [describePool(findPool(balancer, nameOf(rule.backendAddressPool?.id)))],
    };
  });
  const nodeSlots = readGroup(state.group)
    .owners.of(uid)
    .flatMap(({ nodes, slots }) => (nodes ? slots : []));
  const entries = state.group.properties.securityRules
    .filter(
      (rule) =>
        isManaged(rule) &&
        (destinationsOf(rule).some((to) => canonical(to) === address) ||
          portsOf(rule).some((port) => nodeSlots.includes(`${rule.properties.protocol}/${port}`))),
    )
    .map((rule): Description => {
      const { health } = stateOf(state.group);
      const label = `${rule.properties.access} ${rule.properties.protocol}:${portsOf(rule).join()} from ${sourcesOf(rule).join(', ')}`;
      return { resource: 'security rule', label, ...(health !== 'healthy' && stateOf(state.group)), health };
    });
  const own =
    rules.length === 0
      ? { health: 'pending' as const, detail: 'no rules yet' }
      : stateOf(hasFailed(ip) || isBusy(ip) ? ip : balancer);
  return {
    resource: ip ? 'public IP' : 'frontend',
    label: address ?? frontend.name,
    ...own,
    children: [...ruleTrees, ...entries],
  };
}

/** What the Service has now. Like a deletion, this counts nothing that it has yet to inherit or take over. */
async function findOwn(azure: AzureResources, service: Service, call: ServiceCall) {
  const { cluster, config } = azure;
  const intent = readIntent(service, { cluster, capabilities, goal: 'absent', services: call.services?.() });
  const spec = parse(intent, config);
  const state = await azure.read(call);
  const seen = { state, found: findServiceResources(state, spec), pools: [], problems: [] };
  const decided = decide(spec, facts(spec, seen));
  const identity = decidedIdentity(spec, seen, decided);
  const ips = decided.addresses.filter(isOwned).map(({ evidence }) => evidence.ip);
  return { spec, state, ips, frontends: identity ? actualFrontends(state, identity) : [] };
}

export async function statusOf(
  azure: AzureResources,
  service: Service,
  call: ServiceCall,
): Promise<LoadBalancerStatus | undefined> {
  const { spec, frontends } = await findOwn(azure, service, call);
  const ingress = frontends
    .toSorted((a, b) => spec.families.indexOf(a.family) - spec.families.indexOf(b.family))
    .flatMap(({ address }) => (address ? { ip: address } : []));
  return ingress.length > 0 ? { ingress } : undefined;
}

export async function describe(
  azure: AzureResources,
  service: Service,
  call: ServiceCall,
): Promise<Description | undefined> {
  const { spec, state, frontends, ips } = await findOwn(azure, service, call);
  const loose = ips.filter((ip) => frontends.every((frontend) => frontend.ip !== ip));
  const children = [
    ...frontends.map((frontend) => describeFrontend(state, frontend, spec.uid)),
    ...loose.map((ip): Description => ({
      resource: 'public IP',
      label: addressOf(ip) ?? ip.name,
      health: hasFailed(ip) ? 'failed' : 'pending',
      detail: 'on no load balancer yet',
    })),
  ];
  const label = children.map((child) => child.label).join(', ');
  const tree =
    children.length > 1
      ? { resource: 'addresses', label, health: 'healthy' as const, children }
      : children[0];
  return tree && rollUp(tree);
}
