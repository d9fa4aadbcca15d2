import { childChanges, changeBetween } from '../api/changes.ts';
import { withProperties, type SecurityGroup } from '../api/resources.ts';
import { memo } from '../memo.ts';
import { tagsOf, withTags } from '../tags.ts';
import { RuleOwners } from './rule-owners.ts';
import { RuleTable } from './rule-table.ts';

/** A group in the form in which it is edited. */
export const openGroup = (group: SecurityGroup) => ({
  table: new RuleTable(group.properties.securityRules),
  owners: new RuleOwners(tagsOf(group)),
});

/** The same, shared by all who only read this version. An edit must be rolled back. */
export const readGroup = memo(openGroup);

/** The group after the edits; the same object if they changed nothing. */
export function closeGroup(group: SecurityGroup, table: RuleTable, owners: RuleOwners): SecurityGroup {
  const [before, securityRules] = [group.properties.securityRules, table.toRules()];
  const untouched =
    securityRules.length === before.length && securityRules.every((rule, at) => rule === before[at]);
  return withTags(untouched ? group : withProperties(group, { securityRules }), owners.toTags());
}

export function groupChanges(before: SecurityGroup | undefined, after: SecurityGroup | undefined) {
  if (before === after) return [];
  return [
    ...childChanges('security rule', before?.properties.securityRules, after?.properties.securityRules),
    ...changeBetween('security group tags', after?.name ?? '', tagsOf(before), tagsOf(after)),
  ];
}
