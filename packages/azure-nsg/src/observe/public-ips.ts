import type { IpFamily, ServiceRef } from '@fairlead/core';
import { KEPT_FOR_TAG } from '@fairlead/core/internal';
import { lower, same } from '../api/ids.ts';
import type { PublicIp } from '../api/resources.ts';
import { memo, memoBy } from '../memo.ts';
import { baseIn, isNamedAfter } from '../names.ts';
import { canonical } from '../security/rule-table.ts';
import { marksOf, sparesIn, tagsOf } from '../tags.ts';
import type { Identity, NetworkState } from './state.ts';

/** Each in its present spelling, then in its older one. */
export const UPSTREAM_TAGS = {
  services: ['k8s-azure-service', 'service'],
  cluster: ['k8s-azure-cluster-name', 'kubernetes-cluster-name'],
  dnsOwner: ['k8s-azure-dns-label-service', 'kubernetes-dns-label-service'],
} as const;

export function upstreamTag(ip: PublicIp, name: keyof typeof UPSTREAM_TAGS): string {
  const entries = Object.entries(tagsOf(ip));
  return (
    UPSTREAM_TAGS[name].map((key) => entries.find(([known]) => same(known, key))?.[1]).find(Boolean) ?? ''
  );
}

/** How upstream's tags name a Service. The encoding changes no valid name, and keeps a comma from splitting another. */
export const listingOf = ({ namespace, name }: Omit<ServiceRef, 'uid'>) =>
  [namespace, name].map((part) => encodeURIComponent(part.toWellFormed())).join('/');

/** The Services, as `namespace/name`, that upstream's tag lists. */
export const listedOn = (ip: PublicIp) =>
  upstreamTag(ip, 'services')
    .split(',')
    .map((key) => key.trim())
    .filter(Boolean);

export const isListed = (ip: PublicIp, service: ServiceRef) =>
  listedOn(ip).some((key) => same(key, listingOf(service)));

export const addressOf = (ip: PublicIp | undefined) =>
  ip?.properties.ipAddress ? canonical(ip.properties.ipAddress) : undefined;

export const ipFamily = (ip: PublicIp): IpFamily =>
  same(ip.properties.publicIPAddressVersion, 'IPv6') ? 'IPv6' : 'IPv4';

export const allocatedBy = (ip: PublicIp, { uids }: Identity) =>
  uids.some((uid) => isNamedAfter(ip.name, uid));

/** Whether other Services have a share in a public IP. */
export function hasOtherServices(ip: PublicIp, identity: Identity): boolean {
  return (
    marksOf(ip).some(({ uid }) => !identity.uids.includes(uid)) ||
    listedOn(ip).some((key) => !same(key, listingOf(identity)))
  );
}

/** To something other than the cluster's public load balancer. */
export function isAttachedElsewhere({ properties }: PublicIp, { publicId }: NetworkState): boolean {
  const { ipConfiguration, natGateway } = properties;
  return Boolean(
    natGateway ?? (ipConfiguration && !lower(ipConfiguration.id).startsWith(lower(`${publicId}/`))),
  );
}

const merged = memoBy<NetworkState['ips']>();

/** The same lists give the same object, so that what is learned of it is shared too. */
export const mergeLists = (lists: NetworkState['ips'][]) =>
  lists.length === 1 && lists[0]
    ? lists[0]
    : merged(lists, '', () => new Map(lists.flatMap((list) => [...list])));

/** So that a Service's cost does not grow with the number of other people's addresses. */
export const indexIps = memo((ips: NetworkState['ips']) => {
  const all = [...ips.values()];
  const byKey = (keysOf: (ip: PublicIp) => string[]) => {
    const pairs = all.flatMap((ip) => keysOf(ip).map((key) => ({ ip, key })));
    const groups = Map.groupBy(pairs, ({ key }) => key);
    return (key: string) => groups.get(key)?.map(({ ip }) => ip) ?? [];
  };
  return {
    byAddress: new Map(all.map((ip) => [addressOf(ip), ip])),
    /** By a mark's UID, or by its `namespace/name`. */
    markedFor: byKey((ip) => marksOf(ip).flatMap((mark) => [mark.uid, listingOf(mark)])),
    keptFor: byKey((ip) => [tagsOf(ip)[KEPT_FOR_TAG]?.replace(/^[^/]*\//, '') ?? '']),
    namedAfter: byKey((ip) => [baseIn(ip.name) ?? '']),
    spares: all.filter((ip) => sparesIn(tagsOf(ip)).length > 0),
  };
});
