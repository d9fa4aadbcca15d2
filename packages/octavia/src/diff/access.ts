import { canonicalIp, familyOf, problems, rangesCover, type Node, type Problem } from '@fairlead/core';
import { admitsBeyond, describeRule, diffGroup, ingressRule, sourceOf } from '@fairlead/openstack/internal';
import type { GroupDiff, Rule, WantedGroup } from '@fairlead/openstack/internal';
import { allowedRanges, isRestricted, rangesFor, type Design, type ServedPort } from './design.ts';
import { memberAddress, subnetsFor } from './members.ts';
import type { WantedPort } from './wanted.ts';

/** Each selected node on each member subnet. */
function nodePorts(design: Design) {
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
  if (!spec.config.manageSecurityGroups) return diffGroup(seen.groups, spec, undefined);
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
  return { ...group, close: group.close.filter(({ op }) => !isGuess || op.do !== 'remove-rules') };
}

/** An amphora connects from the members' subnet; OVN keeps the client's address. */
function wantedRules(design: Design, ports: WantedPort[]): Pick<WantedGroup, 'rules' | 'purposeOf'> {
  const { spec, features, memberSubnets } = design;
  const present =
    design.seen.groups.groups[0]?.security_group_rules.filter((rule) => rule.direction === 'ingress') ?? [];
  const opens = (rule: Rule, protocol: string, port: number) =>
    rule.port_range_min === port && rule.protocol === protocol.toLowerCase();
  const sourcesOn = (protocol: string, port: number) =>
    present.filter((rule) => opens(rule, protocol, port)).flatMap((rule) => sourceOf(rule) ?? []);
  const purposes = new Map<Rule, ReturnType<WantedGroup['purposeOf']>>();
  const traffic = ports.flatMap((served) => {
    const { protocol, name } = served.port;
    const subnets = subnetsFor(design, served.port);
    const old = served.pool?.members[0]?.protocol_port;
    const inForce = old === undefined ? [] : sourcesOn(protocol, old);
    const sources = features.ovn
      ? rangesFor(design, served, inForce).filter((range) =>
          subnets.some(({ family }) => family === familyOf(range)),
        )
      : subnets.flatMap(({ cidr }) => cidr ?? []);
    // A terminating pod's port stays open for its connections, after it has stopped being a member.
    const podPorts =
      spec.targetKind === 'pods' ? (spec.endpoints ?? []).flatMap((pod) => pod.ports[name ?? ''] ?? []) : [];
    const numbers = new Set([...served.members.map((member) => member.protocol_port), ...podPorts]);
    if (spec.targetKind === 'nodes' && served.port.nodePort) numbers.add(served.port.nodePort);
    return [...numbers].flatMap((number) =>
      sources.map((source) => {
        const rule = ingressRule(protocol, number, source);
        const isFollowing =
          served.pool && (served.frozen || inForce.length === 0 || rangesCover(inForce, [source]));
        purposes.set(rule, { effect: isFollowing ? 'members' : 'widen', parts: [served.key] });
        return rule;
      }),
    );
  });
  const probed = new Set([spec.healthCheckNodePort, ...ports.map((port) => port.members[0]?.monitor_port)]);
  const probes = [...probed].flatMap((port) =>
    memberSubnets.flatMap(({ cidr }) => (port && cidr ? ingressRule('TCP', port, cidr) : [])),
  );
  return {
    rules: [...traffic, ...probes],
    purposeOf(rule, change) {
      if (change === 'add') return purposes.get(rule) ?? { effect: 'widen' };
      const user = ports.find(({ port, pool }) =>
        opens(rule, port.protocol, pool?.members[0]?.protocol_port ?? 0),
      );
      const admitsMore = features.ovn && !rangesCover(allowedRanges(design), [sourceOf(rule) ?? '0.0.0.0/0']);
      const isUnused =
        !user && rule.direction === 'ingress' && rule.port_range_min !== spec.healthCheckNodePort;
      return admitsMore && (user || (isUnused && isRestricted(design)))
        ? { effect: 'narrow', parts: user && [user.key] }
        : { effect: 'remove' };
    },
  };
}

/** On OVN, the nodes that admit more than the ranges, whatever the Service's own group says. */
export function findBypasses(
  design: Design,
  ports: ServedPort[],
): { barred: Set<Node>; problems: Problem[] } {
  const { spec, features, memberSubnets, seen } = design;
  if (
    !features.ovn ||
    !spec.config.manageSecurityGroups ||
    !isRestricted(design) ||
    allowedRanges(design).length === 0
  )
    return { barred: new Set(), problems: [] };
  // The nodes' own subnet reaches node ports directly, with any provider.
  const tolerated = [...allowedRanges(design), ...memberSubnets.flatMap(({ cidr }) => cidr ?? [])];
  const isWider = (rule: Rule) =>
    memberSubnets.some(({ family }) => family === rule.ethertype) &&
    ports.some(({ port }) => port.nodePort && admitsBeyond(rule, port.protocol, port.nodePort, tolerated));
  const wide = design.nodePorts.groups.flatMap(({ id, name, security_group_rules: rules }) => {
    const rule = seen.groups.groups.some((own) => own.id === id) ? undefined : rules.find(isWider);
    return rule
      ? { id, cause: `the nodes' security group ${name || id} has the wider rule "${describeRule(rule)}"` }
      : [];
  });
  const members = new Set(design.tree.pools.flatMap((pool) => pool.members.map(({ address }) => address)));
  const bypasses = nodePorts(design).flatMap(({ node, state, address, port }) => {
    const group = wide.find(({ id }) => port?.security_groups.includes(id));
    const counts = state === 'active' || members.has(address);
    if (port?.port_security_enabled)
      return group ? { node, address, counts, cause: group.cause, fix: 'Remove or narrow that rule.' } : [];
    const cause = `the port of node ${node.metadata.name} ${port ? 'has port security off' : 'was not found'}`;
    return { node, address, counts, cause, fix: 'Correct that, or leave the node out with a node selector.' };
  });
  // Such a node would open the Service to everyone, unless one of its members already does.
  const barred = new Set(
    bypasses.some(({ address }) => members.has(address)) ? [] : bypasses.map(({ node }) => node),
  );
  const first = bypasses.find(({ counts }) => counts);
  return {
    barred,
    problems: first ? [problems.sourceRangesDefeated(first.cause, first.fix, { retryable: true })] : [],
  };
}
