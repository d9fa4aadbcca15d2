import { canonicalCidr, diffFields, familyOf, intersectRanges, isFrozen } from '@fairlead/core';
import { anywhere } from '@fairlead/core/internal';
import { printable, rangesIn } from '@fairlead/core';
import { rangesCover } from '@fairlead/core/internal';
import type { Effect } from '@fairlead/core';
import type { SecurityGroup, Subnet } from '@fairlead/openstack';
import {
  admitsBeyond,
  describeRule,
  diffGroup,
  diffRules,
  ingressRule,
  type Rule,
} from '@fairlead/openstack/internal';
import type { Spec } from '../parse.ts';
import type { Found, Seen } from '../seen.ts';
import type { PortPlan } from './ports.ts';
import { portKey, step, type Purpose, type Step } from './steps.ts';
import type { Build } from './target.ts';

const FAMILIES = ['IPv4', 'IPv6'] as const;

/** "Fragmentation needed" and "packet too big", without which path MTU discovery fails. The ports hold type and code. */
const PATH_MTU_RULES: Rule[] = [
  { ...ingressRule('TCP', 3, anywhere('IPv4')), protocol: 'icmp', port_range_max: 4 },
  { ...ingressRule('TCP', 2, anywhere('IPv6')), protocol: 'icmp', port_range_max: 0 },
];

export function isRestricted(spec: Spec, { cidr }: Subnet): boolean {
  return !rangesIn(spec, familyOf(cidr)).includes(anywhere(familyOf(cidr)));
}

/** Neutron puts a new port in this group. Nobody chose it, so a restricted Service can leave it. */
export const isDefaultGroup = ({ name }: SecurityGroup) => name === 'default';

function evictedGroups({ spec, seen, subnet }: Build): SecurityGroup[] {
  const { shared, others } = seen.access;
  if (!spec.nodeGroupId) return [];
  return [...shared, ...(isRestricted(spec, subnet) ? others.filter(isDefaultGroup) : [])];
}

/** A new VIP's port gets its groups before it has a listener. A successor takes those of the one that it replaces. */
export function groupsOfNewVip(build: Build): Step[] {
  const { spec, subnet, serving, target, moves } = build;
  const old = moves && serving?.port?.port_security_enabled ? serving.port : undefined;
  const evicted = evictedGroups(build).map(({ id }) => id);
  const inherited = old?.security_groups.filter((id) => !evicted.includes(id));
  const addsOwn = spec.nodeGroupId !== undefined;
  const lacks = diffFields(target?.port ?? {}, { security_groups: inherited }).length > 0;
  if (target?.port ? !lacks : !addsOwn && !inherited) return [];
  const restricted = isRestricted(spec, subnet);
  const base = inherited ?? (restricted ? [] : undefined);
  const op = { on: 'access', do: 'set-groups', base, addsOwn, restricted } as const;
  return [step('update port', 'of the VIP: set its security groups', { effect: 'widen' }, op)];
}

/** The sources that reach a port now. Until the Service's group decides that, anyone may. */
function rangesInForce({ seen, serving }: Build, { port, listener }: PortPlan): string[] {
  const [group] = seen.access.own.groups;
  if (!listener) return [];
  if (!group || !serving?.port?.security_groups.includes(group.id)) return FAMILIES.map(anywhere);
  return group.security_group_rules
    .filter((rule) => admitsBeyond(rule, 'TCP', port, []))
    .map((rule) =>
      canonicalCidr(rule.remote_ip_prefix ?? anywhere(rule.ethertype === 'IPv6' ? 'IPv6' : 'IPv4')),
    );
}

/** The rules of the Service's group, and what adding or removing each does. */
function vipRules(build: Build, plans: PortPlan[], firstEffect: Effect) {
  const { spec, seen, decided, subnet } = build;
  const ranges = spec.sourceRanges ?? [anywhere(familyOf(subnet.cidr))];
  const inForce = new Map(plans.map((plan) => [plan.port, rangesInForce(build, plan)]));
  const rules = plans.flatMap(({ port, asked, goes, widen }) => {
    const now = inForce.get(port) ?? [];
    // A port that goes serves until the end of the plan, so a narrowing must not wait for its removal.
    if (goes && (!spec.sourceRanges || rangesCover(ranges, now))) return [];
    const sources = asked && !isFrozen(decided.freezes, widen) ? ranges : intersectRanges(now, ranges);
    return sources.map((source) => ingressRule('TCP', port, source));
  });
  function purposeOf(rule: Rule, change: 'add' | 'remove'): Purpose {
    const { sourceRanges } = spec;
    const { port_range_min: port, remote_ip_prefix: source, protocol } = rule;
    if (change === 'remove') {
      const narrows =
        sourceRanges && plans.some((plan) => admitsBeyond(rule, 'TCP', plan.port, sourceRanges));
      return { effect: narrows ? 'narrow' : 'remove' };
    }
    if (seen.access.own.groups.length === 0) return { effect: firstEffect };
    if (protocol !== 'tcp' || !port || !source) return { effect: 'widen' };
    return rangesCover(inForce.get(port) ?? [], [source])
      ? { effect: 'narrow' }
      : { effect: 'widen', parts: [portKey(port)] };
  }
  return { rules: [...rules, ...PATH_MTU_RULES], purposeOf };
}

/** The rules in the nodes' group that admit the Service's group to the node ports. */
function nodeRules({ seen: { access } }: Build, nodeGroupId: string, plans: PortPlan[], firstEffect: Effect) {
  const peer = access.own.groups[0]?.id;
  const actual = access.peerRules.filter(
    (rule) => rule.security_group_id === nodeGroupId && /^ingress tcp:\d+ /.test(describeRule(rule)),
  );
  const rulesFor = (some: PortPlan[]): Rule[] =>
    some
      .flatMap(({ nodePorts }) => nodePorts)
      .flatMap((port) => FAMILIES.map((family) => ingressRule('TCP', port, anywhere(family))))
      .map((rule) => ({ ...rule, remote_ip_prefix: undefined, remote_group_id: peer ?? 'new' }));
  const listed = (side: 'from' | 'to', rules: Rule[]) =>
    rules.map((rule) => ({ field: 'rule', [side]: describeRule(rule) }));
  function opening(purpose: Purpose, rules: Rule[]): Step[] {
    const op = { on: 'access', do: 'open-node-ports', nodeGroupId, rules } as const;
    const more = { ...purpose, changes: listed('to', rules) };
    return rules.length > 0 ? [step('update security group', 'of the nodes: open node ports', more, op)] : [];
  }

  const staying = plans.filter(({ goes }) => !goes);
  const { add, remove } = diffRules(actual, rulesFor(staying));
  const inUse = new Set(rulesFor(staying.filter(({ pool }) => pool)).map(describeRule));
  const { old = [], fresh = [] } = Object.groupBy(add, (rule) =>
    inUse.has(describeRule(rule)) ? 'old' : 'fresh',
  );
  const freshPorts = staying.filter(({ pool }) => !pool).map(({ port }) => portKey(port));
  const op = {
    on: 'group',
    do: 'remove-rules',
    groupId: nodeGroupId,
    ruleIds: remove.map(({ id }) => id),
  } as const;
  const more = { effect: 'remove', changes: listed('from', remove) } as const;
  return {
    open: [
      ...opening({ effect: peer ? 'members' : firstEffect }, old),
      ...opening({ effect: 'widen', parts: freshPorts }, fresh),
    ],
    close:
      remove.length > 0 ? [step('update security group', 'of the nodes: close node ports', more, op)] : [],
  };
}

/** `first` names the group. `open` puts the restrictions in force. `close` shuts what no listener or member uses. */
export function diffAccess(build: Build, plans: PortPlan[]): Record<'first' | 'open' | 'close', Step[]> {
  const { spec, seen, subnet, serving, target, surplus, stillborn } = build;
  if (!spec.nodeGroupId) return { first: [], open: [], close: [] };
  const ports = [target ?? [], surplus]
    .flat()
    .flatMap(({ port }) => (port?.port_security_enabled ? port : []));
  const isServing = serving !== undefined && !serving.balancer.isEmpty;
  const effect = isServing && isRestricted(spec, subnet) ? 'narrow' : 'widen';
  const wanted = {
    ...vipRules(build, plans, effect),
    portIds: ports.map(({ id }) => id),
    keepsEgress: true,
    effect,
  } as const;
  const group = diffGroup(withoutHolders(seen, stillborn), spec, wanted);
  const nodes = nodeRules(build, spec.nodeGroupId, plans, effect);
  const evictions = evictedGroups(build).map(({ id, name }) => {
    const portIds = ports.filter((port) => port.security_groups.includes(id)).map((port) => port.id);
    const op = { on: 'group', do: 'detach', groupId: id, portIds } as const;
    return step(
      'update security group',
      `${printable(name, 80)}: take it off the VIP's port`,
      { effect },
      op,
    );
  });
  // The nodes must admit the Service's group before the port loses the groups that they admit now.
  const narrowsFirst = (one: Step) => Number(seen.access.own.groups.length > 0 && one.effect === 'widen');
  const open = [...group.open, ...nodes.open, ...evictions].toSorted(
    (a, b) => narrowsFirst(a) - narrowsFirst(b),
  );
  return { first: group.first, open, close: [...group.close, ...nodes.close] };
}

/** For a plan that deletes these load balancers, and their VIPs' ports with them. */
export function withoutHolders({ access: { own } }: Seen, deleted: Found[]) {
  return { ...own, holders: own.holders.filter(({ id }) => !deleted.some(({ port }) => port?.id === id)) };
}
