import type { FieldChange, Step } from '@fairlead/core';
import { changeBetween, changedFields, childChanges, step } from '../api/changes.ts';
import type { Balancer, Pool, PublicIp } from '../api/resources.ts';
import { memoBy } from '../memo.ts';
import { addressesIn, downIn, findPool } from '../observe/pools.ts';
import { tagsOf } from '../tags.ts';

const compared = memoBy<FieldChange[]>();

/** What takes a PUT of the pool's own URL. Every Service on the pool asks, and each has a blank pool of its own at first. */
export function memberChanges(before: Pool | undefined, after: Pool): FieldChange[] {
  const fields = (pool: Pool | undefined) => ({ members: addressesIn(pool), draining: downIn(pool) });
  if (before === after) return [];
  const isBlank = addressesIn(before).length + downIn(before).length === 0;
  return compared([after, isBlank ? undefined : before], '', () =>
    changedFields(fields(before), fields(after)),
  );
}

function poolChanges(before: Balancer | undefined, after: Balancer): Step[] {
  const changed = after.properties.backendAddressPools.flatMap((pool) => {
    const old = findPool(before, pool.name);
    const changes = memberChanges(old, pool);
    return old && changes.length === 0 ? [] : step(old ? 'update' : 'create', 'pool', pool.name, changes);
  });
  const gone = before?.properties.backendAddressPools.filter(({ name }) => !findPool(after, name)) ?? [];
  return [...changed, ...gone.map(({ name }) => step('delete', 'pool', name))];
}

export function balancerChanges(before: Balancer | undefined, after: Balancer | undefined): Step[] {
  if (before === after) return [];
  if (!after) return [step('delete', 'load balancer', before?.name ?? '')];
  const [old, next] = [before?.properties, after.properties];
  return [
    ...changeBetween('load balancer', after.name, before && tagsOf(before), tagsOf(after)),
    ...childChanges('frontend', old?.frontendIPConfigurations, next.frontendIPConfigurations),
    ...poolChanges(before, after),
    ...childChanges('probe', old?.probes, next.probes),
    ...childChanges('rule', old?.loadBalancingRules, next.loadBalancingRules),
  ];
}

export function ipChanges(before: PublicIp | undefined, after: PublicIp | undefined): Step[] {
  const settings = (ip: PublicIp | undefined) =>
    ip && { ...ip.tags, 'DNS label': ip.properties.dnsSettings?.domainNameLabel };
  if (before === after) return [];
  return changeBetween('public IP', (after ?? before)?.name ?? '', settings(before), settings(after));
}
