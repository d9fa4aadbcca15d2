import type { FieldChange, Step } from '@fairlead/core';
import { same } from '../api/ids.ts';
import type { Balancer, Pool, PublicIp } from '../api/resources.ts';
import { childSteps, step, stepBetween } from '../api/steps.ts';
import { memo } from '../memo.ts';
import { canonical } from '../security/rule-table.ts';
import { tagsOf } from '../tags.ts';

const addressesIn = memo(({ properties }: Pool) =>
  (properties.loadBalancerBackendAddresses ?? [])
    .flatMap(({ properties: { ipAddress } }) => (ipAddress ? canonical(ipAddress) : []))
    .sort(),
);

export const memberAddresses = (pool: Pool | undefined): readonly string[] => (pool ? addressesIn(pool) : []);

export function memberChanges(before: Pool | undefined, after: Pool): FieldChange[] {
  const [from, to] = [memberAddresses(before), memberAddresses(after)];
  return from.join() === to.join() ? [] : [{ field: 'members', from, to }];
}

function poolSteps(before: Pool[] = [], after: Pool[]): Step[] {
  const find = (pools: Pool[], { name }: Pool) => pools.find((pool) => same(pool.name, name));
  return [
    ...after.flatMap((pool) => {
      const old = find(before, pool);
      const changes = old === pool ? [] : memberChanges(old, pool);
      return old && changes.length === 0 ? [] : step(old ? 'update' : 'create', 'pool', pool.name, changes);
    }),
    ...before.filter((pool) => !find(after, pool)).map(({ name }) => step('delete', 'pool', name)),
  ];
}

export function balancerSteps(before: Balancer | undefined, after: Balancer | undefined): Step[] {
  if (before === after) return [];
  if (!after) return [step('delete', 'load balancer', before?.name ?? '')];
  const [old, next] = [before?.properties, after.properties];
  return [
    ...stepBetween('load balancer', after.name, before && tagsOf(before), tagsOf(after)),
    ...childSteps('frontend', old?.frontendIPConfigurations, next.frontendIPConfigurations),
    ...poolSteps(old?.backendAddressPools, next.backendAddressPools),
    ...childSteps('probe', old?.probes, next.probes),
    ...childSteps('rule', old?.loadBalancingRules, next.loadBalancingRules),
  ];
}

export function ipSteps(before: PublicIp | undefined, after: PublicIp | undefined): Step[] {
  const settings = (ip: PublicIp | undefined) =>
    ip && { ...ip.tags, 'DNS label': ip.properties.dnsSettings?.domainNameLabel };
  return before === after
    ? []
    : stepBetween('public IP', (after ?? before)?.name ?? '', settings(before), settings(after));
}
