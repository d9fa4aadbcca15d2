import { FairleadError, isKind, warning, type Call, type Node, type Notice } from '@fairlead/core';
import { lower, parentOf, same } from '../api/ids.ts';
import type { SecurityGroup, SecurityRule } from '../api/resources.ts';
import { machineIdOf } from '../compute/machines.ts';
import { memo } from '../memo.ts';
import { canonical, destinationsOf, isManaged, sourcesOf } from '../security/rule-table.ts';
import { inRanges } from './addresses.ts';
import type { Estate, Side, World } from './estate.ts';
import { frontendAddress } from './holding.ts';
import { memberAddress } from './pools.ts';

/** Gives those of the nodes whose traffic does not pass the security group. */
export type FindUncovered = (nodes: readonly Node[]) => Promise<Node[]>;

const attachmentsOf = memo(
  ({ properties: { subnets, networkInterfaces } }: SecurityGroup) =>
    new Set([...(subnets ?? []), ...(networkInterfaces ?? [])].map(({ id }) => lower(id))),
);

/** The ranges of the cluster's subnets that have the group. An identity may have no right to list them. */
async function coveredRanges(estate: Estate, group: SecurityGroup, call: Call): Promise<string[]> {
  const ids = group.properties.subnets?.filter(({ id }) => same(parentOf(id), estate.networkId)) ?? [];
  if (ids.length === 0) return [];
  const listed = await estate.subnets.list(`${estate.networkId}/subnets`, call).catch((error: unknown) => {
    if (!isKind(error, 'auth')) throw error;
  });
  return ids.flatMap(({ id }) => {
    const subnet = listed?.get(lower(id))?.properties;
    return subnet?.addressPrefix ?? subnet?.addressPrefixes ?? [];
  });
}

/** It reads nothing until it is asked about a node, and one list of subnets answers for most clusters. */
export function coverageOf(estate: Estate, group: SecurityGroup, call: Call): FindUncovered {
  let ranges: Promise<string[]> | undefined;
  async function isCovered(node: Node): Promise<boolean> {
    const address = memberAddress(node, 'IPv4') ?? memberAddress(node, 'IPv6');
    if (address && inRanges(address, await (ranges ??= coveredRanges(estate, group, call)))) return true;
    const isAttached = (id: string | undefined) => attachmentsOf(group).has(lower(id));
    const hasGroup = await estate.machines.isConnectedBy(node, isAttached, call);
    // A machine that is gone takes no traffic, but an address whose machine is merely unknown may.
    return hasGroup ?? (!address || machineIdOf(node) !== undefined);
  }
  return async (nodes) => {
    const covered = await Promise.all(nodes.map(isCovered));
    return nodes.filter((_, at) => !covered[at]);
  };
}

function describeGap(group: SecurityGroup, nodes: readonly Node[]): string {
  const names = nodes.map(({ metadata }) => metadata.name).sort();
  const more = names.length > 5 ? ` and ${names.length - 5} more` : '';
  return `the security group ${group.name} is on neither the subnet nor the network interface of ${names.slice(0, 5).join(', ')}${more}`;
}

const FIX = 'Attach it to the subnet or the primary network interface of every node.';

/** Why the group does not decide all of the nodes' traffic, if it does not. */
export function coverageError(group: SecurityGroup, uncovered: readonly Node[]): FairleadError | undefined {
  const isLoose = attachmentsOf(group).size === 0;
  if (!isLoose && uncovered.length === 0) return undefined;
  const message = isLoose
    ? `the security group ${group.name} is attached to no subnet or network interface, so it enforces nothing`
    : `${describeGap(group, uncovered)}, so it enforces nothing there`;
  return new FairleadError('refused', message, { fix: FIX, retryable: true });
}

export const heldOutNotice = (group: SecurityGroup, nodes: readonly Node[]): Notice =>
  warning(
    'NodeSkipped',
    `A restricted Service uses the pool, and ${describeGap(group, nodes)}. Such a node does not join. ${FIX}`,
  );

const restrictedAddresses = memo((rules: SecurityRule[]) => {
  const admitsAll = (rule: SecurityRule) =>
    same(rule.properties.access, 'Allow') &&
    sourcesOf(rule).some((source) => /^(internet|\*|.*\/0)$/i.test(source));
  const restricting = rules.filter((rule) => isManaged(rule) && !admitsAll(rule));
  return new Set(restricting.flatMap(destinationsOf).map(canonical));
});

/** Whether any Service restricts its sources on a load balancer's frontends, or on its nodes' own addresses. */
export function hasRestrictions(world: World, side: Side, nodeAddresses: readonly string[]): boolean {
  const restricted = restrictedAddresses(world.group.properties.securityRules);
  if (restricted.size === 0) return false;
  const frontends = world[side]?.properties.frontendIPConfigurations ?? [];
  return (
    nodeAddresses.some((address) => restricted.has(address)) ||
    frontends.some((frontend) => restricted.has(frontendAddress(frontend, world.ips) ?? ''))
  );
}
