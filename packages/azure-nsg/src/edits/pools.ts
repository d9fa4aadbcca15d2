import type { Tags } from '@fairlead/core';
import { lower, same } from '../api/ids.ts';
import type { Balancer, Pool } from '../api/resources.ts';
import { FAMILIES, isPreconfigured, type Layout, type Side } from '../layout.ts';
import { poolNames } from '../names.ts';
import { usedByOtherRules } from '../observe/frontends.ts';
import { findPool, rulesUsing } from '../observe/pools.ts';
import { owns, type Identity } from '../observe/state.ts';
import { DRAINING_TAG, MADE_POOL_TAG, pickTags, POOL_TAG, tagsOf } from '../tags.ts';

const isUsual = ({ cluster }: Layout, name: string) =>
  FAMILIES.some((family) => same(poolNames(cluster, family).usual, name));

/** The cluster's pools, or a program's own, that no rule uses any more. */
export function unusedPools(layout: Layout, side: Side, balancer: Balancer, identity: Identity): Pool[] {
  const { cluster } = layout;
  const tags = tagsOf(balancer);
  const holder = tags[POOL_TAG] ?? cluster.id;
  const isOurs = (name: string) => {
    if (owns(identity, name)) return true;
    if (isPreconfigured(layout, side)) return MADE_POOL_TAG + lower(name) in tags;
    if (isUsual(layout, name)) return holder === cluster.id || cluster.adoptFrom?.includes(holder);
    return FAMILIES.some((family) => same(poolNames(cluster, family).own, name));
  };
  return balancer.properties.backendAddressPools.filter(
    ({ name }) =>
      isOurs(name) &&
      rulesUsing(balancer, name).length === 0 &&
      !usedByOtherRules(balancer, 'backendAddressPools', name),
  );
}

/** Whether the cluster has left a load balancer or a pool with no rule, as after a frontend was removed by hand. */
export function isAbandoned(
  layout: Layout,
  side: Side,
  balancer: Balancer | undefined,
  identity: Identity,
): boolean {
  if (!balancer) return false;
  const holds = tagsOf(balancer)[POOL_TAG] === layout.cluster.id;
  if (holds && balancer.properties.loadBalancingRules.length === 0) return true;
  return unusedPools(layout, side, balancer, identity).some(
    ({ name }) => holds || isPreconfigured(layout, side) || !isUsual(layout, name),
  );
}

/** The tags that say whose the pools are, once the load balancer has `pools` and the Service uses `wanted`. */
export function withPoolTags(
  layout: Layout,
  side: Side,
  before: Balancer,
  tags: Tags,
  pools: Pool[],
  wanted: string[],
): Tags {
  const names = pools.map(({ name }) => lower(name));
  const isStale = (key: string) =>
    key === POOL_TAG
      ? !names.some((name) => isUsual(layout, name))
      : [DRAINING_TAG, MADE_POOL_TAG].some(
          (prefix) => key.startsWith(prefix) && !names.includes(key.slice(prefix.length)),
        );
  const kept = pickTags(tags, (key) => !isStale(key));
  if (!isPreconfigured(layout, side))
    return wanted.some((name) => isUsual(layout, name)) ? { ...kept, [POOL_TAG]: layout.cluster.id } : kept;
  const made = wanted
    .filter((name) => !findPool(before, name))
    .map((name) => [MADE_POOL_TAG + lower(name), layout.cluster.id] as const);
  return { ...kept, ...Object.fromEntries(made) };
}
