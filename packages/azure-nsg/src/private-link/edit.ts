import type { Step, Tags } from '@fairlead/core';
import { changeBetween } from '../api/changes.ts';
import { nameOf, same } from '../api/ids.ts';
import type { PrivateLink } from '../api/resources.ts';
import { mergeTags } from '../tags.ts';
import type { LinkSpec } from './parse.ts';

const MAX_NAME = 80;

/** What a Private Link service is to be, as JSON. */
export interface LinkWish extends Pick<
  LinkSpec,
  'count' | 'addresses' | 'fqdns' | 'proxyProtocol' | 'visibility' | 'autoApproval'
> {
  location: string;
  frontendId: string;
  subnetId: string;
  tags: Tags;
}

/** No wish deletes it, with its private endpoint connections. */
export interface LinkEdit {
  id: string;
  wish?: LinkWish;
}

type NatAddress = PrivateLink['properties']['ipConfigurations'][number];

export const staticAddressOf = ({ properties }: NatAddress) =>
  same(properties.privateIPAllocationMethod, 'Static')
    ? (properties.privateIPAddress ?? undefined)
    : undefined;

/** Azure never takes a NAT address away, so those that exist stay as they are. The names are upstream's. */
function natAddresses(
  present: NatAddress[],
  linkName: string,
  { subnetId, addresses = [], count }: LinkWish,
): NatAddress[] {
  const all = [...present];
  const add = (ending: string, allocation: object) => {
    const name = `${nameOf(subnetId)}-${linkName}`.slice(0, MAX_NAME - ending.length) + ending;
    const common = { subnet: { id: subnetId }, primary: all.length === 0, privateIPAddressVersion: 'IPv4' };
    if (all.every((other) => !same(other.name, name)))
      all.push({ name, properties: { ...allocation, ...common } });
  };
  for (const privateIPAddress of addresses.filter((one) => !present.map(staticAddressOf).includes(one)))
    add(`-static-${privateIPAddress}`, { privateIPAllocationMethod: 'Static', privateIPAddress });
  for (let n = 0; all.length < (count ?? 1); n++)
    add(`-dynamic-${n}`, { privateIPAllocationMethod: 'Dynamic' });
  return all;
}

/** Pure. */
export function editLink(current: PrivateLink | undefined, { id, wish }: LinkEdit): PrivateLink | undefined {
  if (!wish) return undefined;
  const { location, frontendId, fqdns, proxyProtocol, visibility, autoApproval } = wish;
  const name = current?.name ?? nameOf(id);
  return {
    ...(current ?? { id, name, location }),
    tags: mergeTags(current?.tags ?? {}, wish.tags),
    properties: {
      loadBalancerFrontendIpConfigurations: [{ id: frontendId }],
      ...current?.properties,
      ipConfigurations: natAddresses(current?.properties.ipConfigurations ?? [], name, wish),
      fqdns,
      enableProxyProtocol: proxyProtocol,
      visibility: visibility && { subscriptions: visibility.includes('*') ? ['*'] : visibility },
      autoApproval: autoApproval && { subscriptions: autoApproval },
    },
  };
}

export function linkChanges(before: PrivateLink | undefined, after: PrivateLink | undefined): Step[] {
  const sorted = (list: string[] | null | undefined) => (list ?? []).map((text) => text.toLowerCase()).sort();
  const settings = (link: PrivateLink | undefined) =>
    link && {
      ...link.tags,
      'NAT addresses': link.properties.ipConfigurations
        .map((nat) => staticAddressOf(nat) ?? 'dynamic')
        .sort(),
      fqdns: sorted(link.properties.fqdns),
      'proxy protocol': link.properties.enableProxyProtocol ?? false,
      visibility: sorted(link.properties.visibility?.subscriptions),
      'auto-approval': sorted(link.properties.autoApproval?.subscriptions),
    };
  return changeBetween(
    'Private Link service',
    (after ?? before)?.name ?? '',
    settings(before),
    settings(after),
  );
}
