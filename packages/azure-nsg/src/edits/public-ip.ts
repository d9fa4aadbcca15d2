import { FairleadError, markTags, withoutMark, type IpFamily, type Tags } from '@fairlead/core';
import { KEEP_TAG, KEPT_FOR_TAG } from '@fairlead/core/internal';
import { nameOf, same } from '../api/ids.ts';
import { withProperties, type PublicIp } from '../api/resources.ts';
import type { Layout } from '../layout.ts';
import {
  hasOtherServices,
  isListed,
  listedOn,
  listingOf,
  UPSTREAM_TAGS,
  upstreamTag,
} from '../observe/public-ips.ts';
import type { Identity } from '../observe/state.ts';
import {
  marksOf,
  MAX_TAG_VALUE,
  mergeTags,
  pickTags,
  SPARE_TAG,
  tagsOf,
  untag,
  withConfigured,
  withTags,
  type ConfiguredTags,
} from '../tags.ts';

/** What Azure fixes when it allocates a public IP. */
export interface Allocation {
  family: IpFamily;
  prefixId: string | undefined;
  ipTags: Tags | undefined;
}

interface UseEdit {
  action: 'use';
  /** Given for a public IP that is yet to be allocated. */
  allocate?: Allocation | undefined;
  configured?: ConfiguredTags | undefined;
  /** What goes beside the Service's mark. Undefined for a borrowed one, which is never tagged. */
  tags?: Tags | undefined;
  /** Blank removes it. */
  dnsLabel?: string | undefined;
}

/** What one Service does to one public IP. */
export type IpEdit = { id: string; identity: Identity } & (
  | UseEdit
  | { action: 'leave'; keepTags: Tags }
  /** It waits on the frontend that Azure will not remove. */
  | { action: 'spare'; frontend: string }
  /** With `ifSpare`, only while it still has that tag, which a Service that comes back removes. */
  | { action: 'release'; ifSpare?: boolean }
);

const withoutUpstreams = (tags: Tags, ...names: (keyof typeof UPSTREAM_TAGS)[]) =>
  pickTags(tags, (key) => !names.some((name) => UPSTREAM_TAGS[name].some((known) => same(known, key))));

/** A keep tag that stays keeps its value, so that an upgrade writes nothing. */
function withKeepTags(tags: Tags, wanted: Tags): Tags {
  const others = pickTags(tags, (key) => key !== KEEP_TAG && key !== KEPT_FOR_TAG);
  return {
    ...others,
    ...wanted,
    ...(KEEP_TAG in wanted && tags[KEEP_TAG] === 'true' && { [KEEP_TAG]: 'true' }),
  };
}

function withLabel(ip: PublicIp, identity: Identity, { dnsLabel, tags }: UseEdit): PublicIp {
  const { dnsSettings } = ip.properties;
  if (dnsLabel === undefined || same(dnsLabel, dnsSettings?.domainNameLabel)) return ip;
  const labelled = withProperties(ip, {
    dnsSettings: dnsLabel ? { ...dnsSettings, domainNameLabel: dnsLabel, fqdn: undefined } : undefined,
  });
  const owner: Tags = dnsLabel ? { [UPSTREAM_TAGS.dnsOwner[0]]: listingOf(identity) } : {};
  return tags ? withTags(labelled, { ...withoutUpstreams(tagsOf(ip), 'dnsOwner'), ...owner }) : labelled;
}

function withMark({ cluster }: Layout, ip: PublicIp, identity: Identity, tags: Tags): PublicIp {
  // A tag has no room for every Service of a crowded address. The marks say who is on it.
  const list = [...listedOn(ip), listingOf(identity)].join();
  const keepTags = pickTags(tags, (key) => key === KEEP_TAG || key === KEPT_FOR_TAG);
  const changedCluster = marksOf(ip).some(
    ({ uid, clusterId }) => identity.uids.includes(uid) && clusterId !== cluster.id,
  );
  const marked = mergeTags(withKeepTags(untag(tagsOf(ip), identity.uids), keepTags), {
    ...pickTags(tags, (key) => !(key in keepTags)),
    ...(list.length <= MAX_TAG_VALUE && !isListed(ip, identity) && { [UPSTREAM_TAGS.services[0]]: list }),
    ...((!upstreamTag(ip, 'cluster') || changedCluster) && { [UPSTREAM_TAGS.cluster[0]]: cluster.name }),
    ...markTags(cluster, identity),
  });
  return withTags(ip, marked);
}

function withoutService(ip: PublicIp, identity: Identity, keepTags: Tags): PublicIp {
  const key = listingOf(identity);
  const others = marksOf(ip).filter(({ uid }) => !identity.uids.includes(uid));
  const listed = listedOn(ip).filter(
    (known) => !same(known, key) || others.some((mark) => listingOf(mark) === key),
  );
  const unmarked = identity.uids.reduce(
    (tags, uid) => withoutMark(tags, { uid }),
    untag(tagsOf(ip), identity.uids),
  );
  const gone = [
    ...(others.length + listed.length === 0 ? (['cluster'] as const) : []),
    ...(same(upstreamTag(ip, 'dnsOwner'), key) ? (['dnsOwner'] as const) : []),
  ];
  const tags = {
    ...withoutUpstreams(unmarked, 'services', ...gone),
    ...(listed.length > 0 && { [UPSTREAM_TAGS.services[0]]: listed.join() }),
  };
  return withTags(ip, withKeepTags(tags, keepTags));
}

function newIp(
  { config }: Layout,
  id: string,
  { family, prefixId, ipTags }: Allocation,
  zones: readonly string[],
): PublicIp {
  return {
    id,
    name: nameOf(id),
    location: config.location,
    sku: { name: 'Standard' },
    zones: zones.length > 0 ? [...zones] : undefined,
    properties: {
      publicIPAllocationMethod: 'Static',
      publicIPAddressVersion: family,
      publicIPPrefix: prefixId ? { id: prefixId } : undefined,
      ipTags: ipTags && Object.entries(ipTags).map(([ipTagType, tag]) => ({ ipTagType, tag })),
    },
  };
}

/** Pure. A new public IP is born with its marks. Undefined deletes it. */
export function editIp(
  layout: Layout,
  current: PublicIp | undefined,
  edit: IpEdit,
  zones: readonly string[] = [],
): PublicIp | undefined {
  const { id, identity } = edit;
  if (edit.action === 'use') {
    const ip = current ?? (edit.allocate && newIp(layout, id, edit.allocate, zones));
    if (!ip) throw new FairleadError('conflict', `the public IP ${id} has just gone`);
    const tagged = edit.configured ? withTags(ip, withConfigured(tagsOf(ip), edit.configured)) : ip;
    return withLabel(edit.tags ? withMark(layout, tagged, identity, edit.tags) : ip, identity, edit);
  }
  if (!current) return undefined;
  const tags = tagsOf(current);
  if (edit.action === 'leave') return withoutService(current, identity, edit.keepTags);
  if (edit.action === 'spare')
    return withTags(current, {
      ...tags,
      ...markTags(layout.cluster, identity),
      [SPARE_TAG + identity.uid]: edit.frontend,
    });
  if (edit.ifSpare && !(SPARE_TAG + identity.uid in tags)) return current;
  // Another Service may have joined the address since the plan was made.
  const keepTags = pickTags(tags, (key) => key === KEEP_TAG);
  return hasOtherServices(current, identity) ? withoutService(current, identity, keepTags) : undefined;
}
