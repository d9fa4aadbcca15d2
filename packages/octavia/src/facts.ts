import type { AdoptionTable, Facts, MemberEvidence } from '@fairlead/core';
import { holdTags, tagsFromStrings } from '@fairlead/core/internal';
import {
  addressOn,
  attachedAddress,
  portKey,
  type ActualMember,
  type FloatingIpEvidence,
} from '@fairlead/openstack/internal';
import { isPod } from './api/members.ts';
import { hasVip, type BalancerUse } from './balancer-use.ts';
import type { Seen } from './observe/index.ts';
import type { ActualPool } from './observe/tree.ts';
import { monitorAsked, type Spec } from './parse.ts';

export const adoption = {
  spelling: {
    difference: 'an annotation that the previous controller ignored for its spelling is still not applied',
    edit: 'it to lower case',
  },
  monitor: {
    difference: 'externalTrafficPolicy is Local, and the pools have no health monitor',
    edit: 'the annotation enable-health-monitor',
  },
  affinity: {
    difference: "the pools' session persistence differs from spec.sessionAffinity",
    edit: 'that field',
  },
  members: {
    difference: "some members use a node's first address, not the one on the member subnet",
    edit: 'the annotation member-subnet-id',
  },
  address: { difference: 'the address differs from spec.loadBalancerIP', edit: 'that field' },
  placement: {
    difference: 'a setting that is fixed at creation differs from the Service',
    edit: 'the Service to match, or create it again',
  },
} satisfies AdoptionTable;

export type DeferredField = keyof typeof adoption;

export function facts(spec: Spec, seen: Seen): Facts<BalancerUse, FloatingIpEvidence> {
  const { balancers, addresses, balancer } = seen.ownerships;
  const record = { ...tagsFromStrings(balancer?.evidence.balancer.tags ?? []) };
  // This one deferral is also kept on the Service, since it must outlive the load balancer.
  if (holdsIp(spec)) {
    for (const [key, hold] of Object.entries(holdTags(spec, { address: spec.loadBalancerIP })))
      record[key] = [record[key] ?? [], hold].flat().join('+');
  }
  const differing = Object.entries(differences(spec, seen)).flatMap(([field, differs]) =>
    differs ? field : [],
  );
  return {
    balancers: balancers.map(({ evidence }) => evidence),
    addresses: addresses.map(({ evidence }) => evidence),
    wish: { pinned: spec.loadBalancerIP ? [spec.loadBalancerIP] : [], keep: spec.given.keepFloatingIp },
    adoption: { inputs: spec.adoptionInputs, differing, record },
    members: seen.layout?.tree.pools.flatMap(memberEvidence) ?? [],
    problems: seen.problems,
  };
}

const HEALTH: Record<string, MemberEvidence['health']> = { ONLINE: 'up', DRAINING: 'up', ERROR: 'down' };

/** A member's own state is read only during a move. Otherwise the pool's tells, where all its members agree. */
function memberEvidence({ id, members, monitor, operating_status: ofPool }: ActualPool): MemberEvidence[] {
  const isMoving = members[0]?.operating_status !== undefined;
  const healthOf = ({ operating_status: status = ofPool }: ActualMember) => HEALTH[status];
  // Where Octavia reports on no member at all, waiting for its word would never end.
  const isWatched =
    monitor?.provisioning_status === 'ACTIVE' && monitor.admin_state_up && members.some(healthOf);
  // Pods follow their endpoints, with no guard against a mass removal. Only a move must know of them.
  return members
    .filter((member) => !isPod(member) || isMoving)
    .map((member) => ({
      key: member.address,
      pool: id,
      health: isWatched ? (healthOf(member) ?? 'pending') : undefined,
    }));
}

const holdsIp = ({ given, loadBalancerIP }: Spec) =>
  given.heldIp !== undefined && given.heldIp === loadBalancerIP;

function differences(spec: Spec, seen: Seen): Partial<Record<DeferredField, boolean>> {
  const { ownerships, layout } = seen;
  const use = ownerships.balancer?.evidence;
  if (!use || !layout) return { address: holdsIp(spec) };
  const { listeners, pools: all } = layout.tree;
  const keys = spec.listeners.map(({ protocol, port }) => portKey({ protocol, protocol_port: port }));
  const pools = all.filter(({ id }) =>
    listeners.some((one) => one.default_pool_id === id && keys.includes(portKey(one))),
  );
  const current = attachedAddress({ addresses: ownerships.addresses, balancerId: use.id })?.evidence.address;
  const movesFloatingIp = current !== undefined && current !== (spec.pinnedFloatingIp ?? current);
  const movesVip = spec.pinnedVip !== undefined && !hasVip(use.balancer, spec.pinnedVip);
  const wasUnasked = monitorAsked({ ...spec, given: spec.givenUpstream }) === undefined;
  return {
    spelling: spec.misspelt.length > 0,
    monitor: spec.local && wasUnasked && pools.length > 0 && pools.every((pool) => !pool.monitor),
    affinity: pools.some(
      (pool) => (pool.session_persistence?.type ?? null) !== (spec.clientIpAffinity ? 'SOURCE_IP' : null),
    ),
    members: layout.memberSubnets.some((subnet) =>
      spec.nodes.some(({ node }) => addressOn(node, subnet) !== addressOn(node, { family: subnet.family })),
    ),
    address: holdsIp(spec) || (use.isHost && (movesFloatingIp || movesVip)),
    placement: fixedEdits(spec, seen).length > 0,
  };
}

/** The annotations that ask for what Octavia cannot change on a load balancer that exists. */
export function fixedEdits({ given, own, loadBalancerIP }: Spec, { ownerships, layout }: Seen): string[] {
  const use = ownerships.balancer?.evidence;
  if (!use?.isHost || !layout) return [];
  const { balancer } = use;
  const { flavors, zones } = layout.features;
  const ip = attachedAddress({ addresses: ownerships.addresses, balancerId: use.id })?.evidence.ip;
  return Object.entries({
    'subnet-id': layout.offSubnet,
    'network-id':
      own.networkId && !own.subnetId && !given.portId && own.networkId !== balancer.vip_network_id,
    'port-id': given.portId && given.portId !== balancer.vip_port_id,
    'flavor-id': given.flavorId && flavors && given.flavorId !== balancer.flavor_id,
    'availability-zone':
      given.availabilityZone && zones && given.availabilityZone !== balancer.availability_zone,
    'floating-network-id':
      own.floatingNetworkId && ip && !loadBalancerIP && own.floatingNetworkId !== ip.floating_network_id,
  }).flatMap(([name, differs]) => (differs ? [name] : []));
}
