import { familyOf } from '@fairlead/core';
import type { NodeHealth, Packet, SimulatedResource } from '../cloud.ts';
import { resourceId, type Estate, type Stored } from './estate.ts';
import { addressesOf, nicOf, powerStateOf, SUBNET } from './machines.ts';
import { nicsInPools } from './membership.ts';
import { admits, destinationsOf, isPrivate, PROBE_SOURCE } from './security-groups.ts';
import {
  lower,
  nameOf,
  parentOf,
  same,
  type Child,
  type Frontend,
  type LoadBalancer,
  type Probe,
  type Rule,
} from './wire.ts';

/** The nodes' group, which starts on their subnet. */
export const NODE_GROUP = resourceId('networkSecurityGroups', 'nsg');

export const rulesInForce = (estate: Estate) =>
  estate.securityGroups.byId(NODE_GROUP)?.inForce?.properties ?? { securityRules: [] };

export function frontendAddress(estate: Estate, { properties }: Child<Frontend>): string | undefined {
  return (
    properties.privateIPAddress ??
    estate.publicIps.byId(properties.publicIPAddress?.id)?.body.properties.ipAddress
  );
}

function membersOf(estate: Estate, balancer: LoadBalancer, { backendAddressPool }: Rule) {
  const id = lower(backendAddressPool?.id);
  const pool = balancer.backendAddressPools.find(({ name }) => same(name, nameOf(id)))?.properties;
  const states = new Map(pool?.nicAdminStates?.map((member) => [member.id, member.adminState]));
  return [
    ...(pool?.loadBalancerBackendAddresses ?? []).map(({ properties }) => ({
      address: properties.ipAddress ?? '',
      adminState: lower(properties.adminState),
    })),
    ...(nicsInPools(estate, 'inForce').get(id) ?? []).map((member) => ({
      address: member.address,
      adminState: lower(states.get(lower(member.id))),
    })),
  ];
}

/** The addresses of the machines that have the group on neither their subnet nor their NIC. */
function unguarded(estate: Estate): Set<string> {
  const isAttached = (id: string | undefined) => estate.attachedTo.some((to) => same(to, id));
  const bare = isAttached(SUBNET)
    ? []
    : estate.machines.all().filter((machine) => !isAttached(nicOf(estate, machine)?.id));
  return new Set(bare.flatMap((machine) => addressesOf(estate, machine)));
}

const endpoint = (address: string, port: number) =>
  `${familyOf(address) === 'IPv6' ? `[${address}]` : address}:${port}`;

/** The rule in force that takes a packet, with its probe and its pool's members. */
function routeOf(estate: Estate, packet: Packet) {
  for (const { inForce } of estate.loadBalancers.values()) {
    const balancer = inForce?.properties;
    const frontend = balancer?.frontendIPConfigurations.find(
      (candidate) => frontendAddress(estate, candidate) === packet.to,
    );
    const rule = balancer?.loadBalancingRules.find(
      ({ properties: { frontendIPConfiguration, protocol, frontendPort } }) =>
        same(nameOf(frontendIPConfiguration.id), frontend?.name) &&
        (protocol === 'All' || (same(protocol, packet.protocol) && frontendPort === packet.port)),
    )?.properties;
    if (!balancer || !rule) continue;
    const probe = balancer.probes.find(({ name }) => same(name, nameOf(rule.probe?.id ?? '')))?.properties;
    return { rule, probe, members: membersOf(estate, balancer, rule) };
  }
  return undefined;
}

/** Kubernetes gives a `Local` Service's health check a node port, and this path. */
const asksForPods = ({ protocol, port, requestPath }: Probe) =>
  same(protocol, 'Http') && requestPath === '/healthz' && port >= 30_000;

/** Where a packet can arrive, and whether the member there takes new connections. */
function destinations(
  estate: Estate,
  packet: Packet,
  health: NodeHealth,
): { backend: string; isUp: boolean }[] {
  const group = rulesInForce(estate);
  if (familyOf(packet.from) !== familyOf(packet.to)) return [];
  if (isPrivate(packet.to) && !isPrivate(packet.from) && packet.from !== PROBE_SOURCE) return [];
  const running = new Set(
    estate.machines
      .all()
      .flatMap((machine) =>
        powerStateOf(estate, machine) === 'running' ? addressesOf(estate, machine) : [],
      ),
  );
  const bare = unguarded(estate);
  // With no group, the network and the probes get in, and a Standard public address stays closed.
  const passes = (node: string, seen: Packet) =>
    bare.has(node) ? isPrivate(packet.to) || seen.from === PROBE_SOURCE : admits(group, seen);
  if (running.has(packet.to))
    return passes(packet.to, packet) ? [{ backend: endpoint(packet.to, packet.port), isUp: true }] : [];

  const route = routeOf(estate, packet);
  if (!route) return [];
  const { rule, probe, members } = route;
  const port = rule.backendPort || packet.port;
  const floatingPasses = rule.enableFloatingIP && admits(group, { ...packet, port });
  const answers = (to: string, asked: Probe) =>
    !health.dead?.includes(to) &&
    !(health.withoutPods?.includes(to) && asksForPods(asked)) &&
    passes(to, { from: PROBE_SOURCE, to, port: asked.port, protocol: 'TCP' });
  return members
    .filter(({ address }) => running.has(address) && familyOf(address) === familyOf(packet.to))
    .filter(({ address: to }) =>
      rule.enableFloatingIP && !bare.has(to) ? floatingPasses : passes(to, { ...packet, to, port }),
    )
    .map(({ address, adminState }) => ({
      backend: endpoint(address, port),
      // The admin state overrides the probe, and does nothing on a rule that has none.
      isUp: !probe || adminState === 'up' || (adminState !== 'down' && answers(address, probe)),
    }));
}

/** A new connection passes a frontend, a rule, a member that is up and the security group, as they are in force. */
export function reach(estate: Estate, packet: Packet, health: NodeHealth = {}): string[] {
  return destinations(estate, packet, health)
    .flatMap(({ backend, isUp }) => (isUp ? backend : []))
    .sort();
}

/** A private endpoint's traffic reaches the frontend from each of the service's NAT addresses. */
export function reachThroughLink(estate: Estate, id: string, port: number): string[] {
  const link = estate.privateLinks.existing(id).inForce?.properties;
  const frontendId = link?.loadBalancerFrontendIpConfigurations[0]?.id ?? '';
  const frontend = estate.loadBalancers
    .byId(parentOf(frontendId))
    ?.inForce?.properties.frontendIPConfigurations.find(({ name }) => same(name, nameOf(frontendId)));
  const to = frontend && frontendAddress(estate, frontend);
  const sources = link?.ipConfigurations.flatMap(({ properties }) => properties.privateIPAddress ?? []) ?? [];
  return to
    ? [...new Set(sources.flatMap((from) => reach(estate, { from, to, port, protocol: 'TCP' })))]
    : [];
}

/** A TCP connection outlives its member's going down, but not its leaving the pool. A UDP flow moves at once. */
export function keepsOpen(estate: Estate, packet: Packet, wanted: string): boolean {
  return destinations(estate, packet, {}).some(
    ({ backend, isUp }) => backend === wanted && (isUp || packet.protocol === 'TCP'),
  );
}

/** A node can die just after it has answered, and a silent probe fails only once its interval is over. */
export function monitorDelayMs(estate: Estate, packet: Packet): number | undefined {
  const probe = routeOf(estate, packet)?.probe;
  if (!probe) return undefined;
  const failures = probe.probeThreshold ?? probe.numberOfProbes ?? 1;
  return (failures + 1) * (probe.intervalInSeconds ?? 15) * 1000;
}

function part(parent: Stored, kind: string, name: string, state: unknown): SimulatedResource {
  return { kind, id: `${parent.id}/${kind}/${name}`, name, state };
}

const tagsOf = (parent: Stored) =>
  Object.entries(parent.body.tags ?? {}).map(([key, value]) => part(parent, 'tag', key, value));

/** Many owners share a group and a load balancer, so each entry, child and tag of those is listed by itself. */
export function listResources(estate: Estate): SimulatedResource[] {
  const entries = estate.securityGroups.all().flatMap((group) => [
    ...tagsOf(group),
    ...group.body.properties.securityRules.flatMap(({ name, properties: rule }) => {
      const shared = { ...rule, destinationAddressPrefix: undefined, destinationAddressPrefixes: undefined };
      const destinations = destinationsOf(rule);
      if (destinations.length === 0) return part(group, 'security rule', name, rule);
      return destinations.map((destination) =>
        part(group, 'security rule', `${name} ${destination}`, { ...shared, destination }),
      );
    }),
  ]);
  const balancers = estate.loadBalancers.all().flatMap((stored) => {
    const { id, body } = stored;
    const children = (kind: string, list: Child<unknown>[]) =>
      list.map(({ name, properties }) => part(stored, kind, name, properties));
    const pools = body.properties.backendAddressPools.map(({ name, properties }) => {
      const members = properties.loadBalancerBackendAddresses?.map((member) => member.properties.ipAddress);
      return part(stored, 'pool', name, (members ?? []).sort());
    });
    return [
      { kind: 'load balancer', id, name: nameOf(id), state: { sku: body.sku } },
      ...tagsOf(stored),
      ...children('frontend', body.properties.frontendIPConfigurations),
      ...children('rule', body.properties.loadBalancingRules),
      ...children('probe', body.properties.probes),
      ...children('outbound rule', body.properties.outboundRules),
      ...pools,
    ];
  });
  const addresses = estate.publicIps
    .all()
    .map(({ id, body }) => ({ kind: 'public IP', id, name: nameOf(id), state: structuredClone(body) }));
  const links = estate.privateLinks.all().map(({ id, body }) => ({
    kind: 'private link service',
    id,
    name: nameOf(id),
    state: structuredClone(body),
  }));
  return [...addresses, ...links, ...balancers, ...entries].sort((a, b) => (a.id < b.id ? -1 : 1));
}
