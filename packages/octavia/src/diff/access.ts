import { canonicalIp, familyOf } from '@fairlead/core';
import { rangesCover } from '@fairlead/core/internal';
import { diffGroup, ingressRule, narrowGroup, sourceOf } from '@fairlead/openstack/internal';
import type { GroupDiff, Rule, WantedGroup } from '@fairlead/openstack/internal';
import { allowedRanges, isRestricted, keepsFormerMembers, rangesFor, type Design } from './design.ts';
import { memberAddress, subnetsFor } from './members.ts';
import type { WantedPort } from './wanted.ts';

/** Each selected node on each member subnet. */
export function nodePorts(design: Design) {
  return design.memberSubnets.flatMap((subnet) =>
    design.spec.nodes.flatMap(({ node, state }) => {
      const address = memberAddress(design, subnet, node);
      return address ? [{ node, state, address, port: design.nodePorts.ports.get(address) }] : [];
    }),
  );
}

/** The Service's security group on the nodes. On OVN it is also what enforces source ranges. */
export function diffAccess(design: Design, ports: WantedPort[]): GroupDiff {
  const { spec, seen, decided } = design;
  if (!spec.config.manageSecurityGroups) {
    const removal = diffGroup(seen.groups, spec, undefined);
    return keepsFormerMembers(design) ? { ...removal, close: [] } : removal;
  }
  const members = new Set(ports.flatMap((port) => port.members.map(({ address }) => address)));
  const holders = new Set(seen.groups.holders.map(({ id }) => id));
  // Taking the group off would cut a leaving node's open connections, so it stays until the node goes.
  const nodes = nodePorts(design).flatMap(({ state, address, port }) =>
    port?.port_security_enabled && (state === 'active' || members.has(address) || holders.has(port.id))
      ? port.id
      : [],
  );
  const kept = seen.groups.holders.filter((port) =>
    port.fixed_ips.some((ip) => members.has(canonicalIp(ip.ip_address))),
  );
  const group = diffGroup(seen.groups, spec, {
    ...wantedRules(design, ports),
    portIds: [...nodes, ...kept.map(({ id }) => id)],
    effect: decided.balancer && design.tree.pools.length > 0 ? 'members' : 'widen',
  });
  // Without their Nodes, the subnet that the members are reached from is a guess.
  const isGuess = ports.some((port) => port.keptMembers.length > 0);
  return {
    first: group.first,
    open: [...group.open, ...narrowFormerGroups(design)],
    close: group.close.filter(({ op }) => !isGuess || op.do !== 'remove-rules'),
  };
}

/** The ranges hold for every member, so also for those that the other cluster of a move still has. */
function narrowFormerGroups(design: Design) {
  const ranges = allowedRanges(design);
  if (!keepsFormerMembers(design) || !isRestricted(design) || ranges.length === 0) return [];
  return design.seen.formerGroups.flatMap((group) => narrowGroup(group, ranges));
}

type Purpose = ReturnType<WantedGroup['purposeOf']>;

/** Whether the rule is for the port that the pool's members have now. */
const servesNow = (rule: Rule, { port, pool }: WantedPort) =>
  rule.protocol === port.protocol.toLowerCase() && rule.port_range_min === pool?.members[0]?.protocol_port;

function wantedRules(design: Design, ports: WantedPort[]): Pick<WantedGroup, 'rules' | 'purposeOf'> {
  const wanted = new Map([
    ...ports.flatMap((port) => trafficRules(design, port)),
    ...probeRules(design, ports),
  ]);
  function ofRemoval(rule: Rule): Purpose {
    const source = design.features.ovn && rule.direction === 'ingress' ? sourceOf(rule) : undefined;
    if (!source || rangesCover(allowedRanges(design), [source])) return { effect: 'remove' };
    return { effect: 'narrow', parts: ports.filter((port) => servesNow(rule, port)).map(({ key }) => key) };
  }
  return { rules: [...wanted.keys()], purposeOf: (rule) => wanted.get(rule) ?? ofRemoval(rule) };
}

/** An amphora connects from the members' subnet; OVN keeps the client's address. */
function trafficRules(design: Design, served: WantedPort): [Rule, Purpose][] {
  const { spec, features, seen } = design;
  const { key, port, pool, members, frozen } = served;
  const subnets = subnetsFor(design, port);
  const present = seen.groups.groups[0]?.security_group_rules ?? [];
  const inForce = present.flatMap((rule) => (servesNow(rule, served) && sourceOf(rule)) || []);
  const sources = features.ovn
    ? rangesFor(design, served, inForce).filter((range) =>
        subnets.some(({ family }) => family === familyOf(range)),
      )
    : subnets.flatMap(({ cidr }) => cidr ?? []);
  // A terminating pod's port stays open for its connections, after it has stopped being a member.
  const asked =
    spec.targetKind === 'pods'
      ? (spec.endpoints ?? []).map((pod) => pod.ports[port.name ?? ''])
      : [port.nodePort];
  const numbers = new Set([
    ...members.map((member) => member.protocol_port),
    ...asked.flatMap((one) => one ?? []),
  ]);
  return sources.flatMap((source) => {
    const follows = pool && (frozen || inForce.length === 0 || rangesCover(inForce, [source]));
    const purpose: Purpose = { effect: follows ? 'members' : 'widen', parts: [key] };
    return [...numbers].map((number): [Rule, Purpose] => [
      ingressRule(port.protocol, number, source),
      purpose,
    ]);
  });
}

function probeRules({ spec, memberSubnets }: Design, ports: WantedPort[]): [Rule, Purpose][] {
  const inUse = ports.map(({ pool }) => pool?.members[0]?.monitor_port);
  const wanted = new Set([spec.healthCheckNodePort, ...ports.map(({ members }) => members[0]?.monitor_port)]);
  return [...wanted].flatMap((port) =>
    memberSubnets.flatMap(({ cidr }): [Rule, Purpose][] =>
      port && cidr
        ? [[ingressRule('TCP', port, cidr), { effect: inUse.includes(port) ? 'members' : 'widen' }]]
        : [],
    ),
  );
}
