import { cidrContains, type Call, type Node } from '@fairlead/core';
import { listSome } from '@fairlead/core/internal';
import { lower, parentOf, same } from '../api/ids.ts';
import { ifAllowed } from '../api/lookup.ts';
import type { SecurityGroup, SecurityRule, Subnet } from '../api/resources.ts';
import { holderOf } from '../compute/holders.ts';
import { machineIdOf } from '../compute/machines.ts';
import { networkId, type Side } from '../layout.ts';
import { memo } from '../memo.ts';
import type { AzureResources } from '../resources/index.ts';
import { canonical, destinationsOf, isManaged, sourcesOf } from '../security/rule-table.ts';
import { frontendAddress } from './frontends.ts';
import { memberAddresses } from './pools.ts';
import type { NetworkState } from './state.ts';

export const COVERAGE_FIX = 'Attach it to the subnet or the primary network interface of every node.';

const attachmentsOf = memo(
  ({ properties: { subnets, networkInterfaces } }: SecurityGroup) =>
    new Set([...(subnets ?? []), ...(networkInterfaces ?? [])].map(({ id }) => lower(id))),
);

export const rangesOf = (subnet: Subnet | undefined): string[] =>
  [subnet?.properties.addressPrefix ?? subnet?.properties.addressPrefixes ?? []].flat();

export const inRanges = (address: string, ranges: readonly string[]) =>
  ranges.some((range) => cidrContains(range, address));

/** The ranges of the cluster's subnets that have the group. An identity may have no right to list them. */
async function coveredRanges(
  azure: AzureResources,
  group: SecurityGroup,
  call: Call,
  since: number | undefined,
): Promise<string[]> {
  const ids = group.properties.subnets?.filter(({ id }) => same(parentOf(id), networkId(azure))) ?? [];
  if (ids.length === 0) return [];
  const listed = await ifAllowed(azure.subnets.list(`${networkId(azure)}/subnets`, call, since));
  return ids.flatMap(({ id }) => rangesOf(listed?.get(lower(id))));
}

/** The names of the nodes whose traffic does not pass the group. One list of subnets answers for most clusters. */
export async function findUncovered(
  azure: AzureResources,
  group: SecurityGroup,
  nodes: readonly Node[],
  call: Call,
  since?: number,
): Promise<string[]> {
  if (nodes.length === 0) return [];
  const ranges = await coveredRanges(azure, group, call, since);
  const isAttached = (id: string | undefined) => attachmentsOf(group).has(lower(id));
  // A target that is known by its address alone has no machine to look up.
  const onInterfaces = async () => {
    const ids = group.properties.networkInterfaces ?? [];
    return (
      await Promise.all(
        ids.map(({ id }) => azure.membership.addressesOf(holderOf(`${id}/ipConfigurations/any`), call)),
      )
    ).flat();
  };
  async function isCovered(node: Node): Promise<boolean> {
    const [address] = memberAddresses(node);
    if (address && inRanges(address, ranges)) return true;
    const hasGroup = await azure.machines.isConnectedBy(node, isAttached, call);
    if (hasGroup === undefined && address && (await onInterfaces()).includes(address)) return true;
    // A machine that is gone takes no traffic, but an address whose machine is merely unknown may.
    return hasGroup ?? (!address || machineIdOf(node) !== undefined);
  }
  const covered = await Promise.all(nodes.map(isCovered));
  return nodes.flatMap(({ metadata }, at) => (covered[at] ? [] : metadata.name)).sort();
}

/** Why the group does not decide all of the nodes' traffic, if it does not. */
export function coverageGap(group: SecurityGroup, uncovered: readonly string[]): string | undefined {
  if (attachmentsOf(group).size === 0)
    return `the security group ${group.name} is attached to no subnet or network interface`;
  if (uncovered.length === 0) return undefined;
  return `the security group ${group.name} is on neither the subnet nor the network interface of ${listSome(uncovered)}`;
}

const restrictedAddresses = memo((rules: SecurityRule[]) => {
  const admitsAll = (rule: SecurityRule) =>
    same(rule.properties.access, 'Allow') &&
    sourcesOf(rule).some((source) => /^(internet|\*|.*\/0)$/i.test(source));
  const restricting = rules.filter((rule) => isManaged(rule) && !admitsAll(rule));
  return new Set(restricting.flatMap(destinationsOf).map(canonical));
});

/** Whether any Service restricts its sources on a load balancer's frontends, or on its members' own addresses. */
export function hasRestrictions(state: NetworkState, side: Side, members: readonly string[]): boolean {
  const restricted = restrictedAddresses(state.group.properties.securityRules);
  if (restricted.size === 0) return false;
  const frontends = state[side]?.properties.frontendIPConfigurations ?? [];
  return (
    members.some((address) => restricted.has(address)) ||
    frontends.some((frontend) => restricted.has(frontendAddress(frontend, state.ips) ?? ''))
  );
}
