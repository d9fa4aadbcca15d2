import { readKeepTags, uidName } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import type { AddressWithRules } from './api/inventory.ts';
import type { Spec } from './parse.ts';
import { nameParts } from './shares.ts';
import { marksOf } from './tags.ts';

const SOURCE_NAT = 'source NAT';

/** Every Service looks through the same shared list, so it is indexed once. */
const indexes = new WeakMap<AddressWithRules[], Map<string | undefined, { position: number }[]>>();

function keysOf({ address, rules, firewall }: AddressWithRules): (string | undefined)[] {
  const marks = [address, ...rules, ...firewall].flatMap(marksOf);
  const { keptFor } = readKeepTags(address.tags);
  return [
    address.ipaddress,
    address.issourcenat ? SOURCE_NAT : undefined,
    keptFor && serviceKey(keptFor),
    ...marks.flatMap((mark) => [mark.uid, serviceKey(mark)]),
    ...rules.map((rule) => nameParts(rule).base),
  ];
}

/** The sites that can concern a Service: those that name it, those that it names, and those that hold claims. */
export function sitesNear(spec: Spec, sites: AddressWithRules[]): AddressWithRules[] {
  const entries = () => sites.flatMap((site, position) => keysOf(site).map((key) => ({ key, position })));
  const index = indexes.get(sites) ?? Map.groupBy(entries(), ({ key }) => key);
  indexes.set(sites, index);
  const keys = [
    SOURCE_NAT,
    spec.uid,
    serviceKey(spec),
    uidName(spec),
    spec.pinned ?? [],
    spec.published,
  ].flat();
  const positions = new Set(keys.flatMap((key) => index.get(key) ?? []).map(({ position }) => position));
  return [...positions].sort((a, b) => a - b).flatMap((position) => sites[position] ?? []);
}
