import { diffFields, intersectRanges, markTags, securityGroupName } from '@fairlead/core';
import { cutName, serviceKey } from '@fairlead/core/internal';
import type { Effect, Owner, PlannedStep } from '@fairlead/core';
import type { Port, SecurityGroup } from '../resources/network.ts';
import { describeRule, diffRules, sourceOf, type Rule } from './group-rules.ts';
import { retagged } from './tags.ts';

export type GroupHolder = Pick<Port, 'id' | 'security_groups' | 'fixed_ips'>;

export interface SeenGroups {
  /** The Service's groups, oldest first. All but the first go. */
  groups: SecurityGroup[];
  /** The ports that have any of them. */
  holders: GroupHolder[];
  taggable: boolean;
}

type Purpose = Pick<PlannedStep, 'effect' | 'parts'>;

export interface WantedGroup {
  rules: Rule[];
  /** The ports that get the group. It is taken off all others. */
  portIds: string[];
  /** For ports that may have no other group to let them send. */
  keepsEgress?: boolean | undefined;
  /** Of making the group, and of adding it to ports. */
  effect: Effect;
  /** What adding or removing a rule does to the Service. Rules with one effect share a step. */
  purposeOf(rule: Rule, change: 'add' | 'remove'): Purpose;
}

/** Without a `groupId`, the group that an earlier step made. */
export type GroupOp = { on: 'group'; groupId?: string | undefined } & (
  | { do: 'create'; name: string; description: string; keepsEgress: boolean }
  | { do: 'rename'; name: string }
  | { do: 'tag'; tags: string[] }
  | { do: 'add-rules'; rules: Rule[] }
  | { do: 'remove-rules'; ruleIds: string[] }
  | { do: 'attach' | 'detach'; portIds: string[] }
  | { do: 'delete' }
);
export type GroupStep = PlannedStep<GroupOp>;

export interface GroupDiff {
  /** Names an earlier Service's group after this one. Run it while that Service's mark still leads to the group. */
  first: GroupStep[];
  /** To run before traffic needs them. They include the removals that narrow. */
  open: GroupStep[];
  /** To run once traffic no longer does. */
  close: GroupStep[];
}

function step(effect: Effect, summary: string, op: GroupOp): GroupStep {
  const action = op.do === 'create' || op.do === 'delete' ? op.do : 'update';
  return { action, resource: 'security group', summary, effect, op };
}

function portsStep(
  effect: Effect,
  verb: 'attach' | 'detach',
  groupId: string | undefined,
  portIds: string[],
) {
  const summary = `${verb === 'attach' ? 'add security group to' : 'take security group off'} ${portIds.length} ports`;
  return portIds.length === 0 ? [] : [step(effect, summary, { on: 'group', do: verb, groupId, portIds })];
}

/** With nothing wanted, the steps remove the group. */
export function diffGroup(seen: SeenGroups, owner: Owner, wanted: WantedGroup | undefined): GroupDiff {
  const name = securityGroupName(owner);
  const holdersOf = (groupId = '') =>
    seen.holders.filter((port) => port.security_groups.includes(groupId)).map(({ id }) => id);
  const first = seen.groups
    .filter((group) => group.name !== name)
    .map(({ id }) =>
      step('mark', `rename security group ${id}`, { on: 'group', do: 'rename', groupId: id, name }),
    );
  const removals = seen.groups
    .slice(wanted ? 1 : 0)
    .flatMap(({ id }) => [
      ...portsStep('remove', 'detach', id, holdersOf(id)),
      step('remove', 'delete security group', { on: 'group', do: 'delete', groupId: id }),
    ]);
  if (!wanted) return { first, open: [], close: removals };

  const [group] = seen.groups;
  const [has, needs] = [new Set(holdersOf(group?.id)), new Set(wanted.portIds)];
  const { added, removed } = ruleSteps(group, wanted);
  return {
    first,
    open: [
      ...establish(seen, owner, wanted),
      ...added,
      ...removed.filter(({ effect }) => effect === 'narrow'),
      ...portsStep(wanted.effect, 'attach', group?.id, [...needs.difference(has)]),
    ],
    close: [
      ...removed.filter(({ effect }) => effect !== 'narrow'),
      ...portsStep('remove', 'detach', group?.id, [...has.difference(needs)]),
      ...removals,
    ],
  };
}

/** Cuts a group's ingress rules down to the ranges, and changes nothing else. */
export function narrowGroup(group: SecurityGroup, ranges: readonly string[]): GroupStep[] {
  const rules = group.security_group_rules.flatMap((rule): Rule[] => {
    const { direction, ethertype, protocol, port_range_min, port_range_max } = rule;
    const source = direction === 'ingress' ? sourceOf(rule) : undefined;
    if (!source) return [rule];
    const kept = { direction, ethertype, protocol, port_range_min, port_range_max };
    return intersectRanges([source], ranges).map((remote_ip_prefix) => ({ ...kept, remote_ip_prefix }));
  });
  const { added, removed } = ruleSteps(group, { rules, purposeOf: () => ({ effect: 'narrow' }) });
  return [...added, ...removed];
}

function establish(
  { groups: [group], taggable }: SeenGroups,
  owner: Owner,
  wanted: WantedGroup,
): GroupStep[] {
  const { effect, keepsEgress = false } = wanted;
  const name = securityGroupName(owner);
  const description = cutName(
    `Security Group for ${serviceKey(owner)} Service LoadBalancer in cluster ${owner.cluster.name}`,
  );
  const create = step(effect, `create security group ${name}`, {
    on: 'group',
    do: 'create',
    name,
    description,
    keepsEgress,
  });
  const tags = retagged(group ?? { tags: [] }, markTags(owner.cluster, owner));
  const changes = diffFields(group ?? {}, { tags });
  const tag = step(group ? 'mark' : effect, 'tag security group', {
    on: 'group',
    do: 'tag',
    groupId: group?.id,
    tags,
  });
  return [...(group ? [] : [create]), ...(taggable && changes.length > 0 ? [{ ...tag, changes }] : [])];
}

function ruleSteps(group: SecurityGroup | undefined, wanted: Omit<WantedGroup, 'portIds' | 'effect'>) {
  const present = group?.security_group_rules.filter(
    (rule) => !wanted.keepsEgress || rule.direction === 'ingress',
  );
  const { add, remove } = diffRules(present ?? [], wanted.rules);
  function byEffect<R extends Rule>(rules: R[], change: 'add' | 'remove', opFor: (rules: R[]) => GroupOp) {
    const judged = rules.map((rule) => ({ rule, ...wanted.purposeOf(rule, change) }));
    return [...Map.groupBy(judged, ({ effect }) => effect)].map(([effect, some]): GroupStep => ({
      ...step(effect, `${change} ${some.length} security group rules`, opFor(some.map(({ rule }) => rule))),
      parts: [...new Set(some.flatMap(({ parts = [] }) => parts))],
      changes: some.map(({ rule }) => ({
        field: 'rule',
        [change === 'add' ? 'to' : 'from']: describeRule(rule),
      })),
    }));
  }
  const about = { on: 'group', groupId: group?.id } as const;
  return {
    added: byEffect(add, 'add', (rules) => ({ ...about, do: 'add-rules', rules })),
    removed: byEffect(remove, 'remove', (rules) => ({
      ...about,
      do: 'remove-rules',
      ruleIds: rules.map(({ id }) => id),
    })),
  };
}
