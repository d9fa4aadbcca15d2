import { problems, type Node, type Problem } from '@fairlead/core';
import { admitsBeyond, describeRule, type Rule } from '@fairlead/openstack/internal';
import { nodePorts } from './access.ts';
import { allowedRanges, isRestricted, type Design, type ServedPort } from './design.ts';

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
