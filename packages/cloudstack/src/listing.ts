import type { Call, ListedBalancer } from '@fairlead/core';
import { isoTime, listedOwners } from '@fairlead/core/internal';
import type { AddressWithRules } from './api/inventory.ts';
import type { Readers } from './observe.ts';
import { marksOf } from './tags.ts';

/** Upstream's name for a rule: `a`, the Service's UID, and the port. */
const CONTROLLER_RULE = /^a[0-9a-f]{31}-/;

/** CloudStack has no load balancer as such: an address with its rules stands for one. */
function rowOf({ address, rules }: AddressWithRules): ListedBalancer[] {
  const own = rules.filter((rule) => marksOf(rule).length > 0 || CONTROLLER_RULE.test(rule.name));
  const parts = [address, ...own];
  const marks = new Map(parts.flatMap(marksOf).map((mark) => [`${mark.clusterId}/${mark.uid}`, mark]));
  const { kept, keptFor } = listedOwners(address.tags);
  if (own.length + marks.size === 0 && !kept) return [];
  const unsettled = own.find(({ state }) => state !== 'Active');
  return [
    {
      kind: own.length > 0 ? 'load balancer' : 'address',
      id: address.id,
      name: own.map(({ name }) => name.slice(0, 32)).sort()[0],
      addresses: [address.ipaddress],
      marks: [...marks.values()],
      kept,
      keptFor,
      clusterName: parts.map(({ tags }) => listedOwners(tags).clusterName).find(Boolean),
      ...(own.length > 0
        ? {
            ports: own.length,
            health: unsettled ? 'pending' : 'healthy',
            detail: unsettled?.state ?? 'Active',
          }
        : { health: 'unknown' }),
      createdAt: isoTime(address.allocated),
    },
  ];
}

export async function listBalancers({ inventory }: Readers, call: Call): Promise<ListedBalancer[]> {
  return (await inventory.sites(undefined, call)).flatMap(rowOf);
}
