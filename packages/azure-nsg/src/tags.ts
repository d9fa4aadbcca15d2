import { deflateRawSync, inflateRawSync } from 'node:zlib';
import {
  FairleadError,
  markTags,
  readMarks,
  type Cluster,
  type Mark,
  type ServiceRef,
  type Tags,
} from '@fairlead/core';
import { CLUSTER_TAG } from '@fairlead/core/internal';
import { changedFields } from './api/changes.ts';
import { memo } from './memo.ts';

export const MAX_TAGS = 50;
export const MAX_TAG_VALUE = 256;
/** Beyond this many, ours are packed, which leaves room for other people's. */
const MAX_PLAIN = 35;
const PACKED = 'fairlead-packed-';

/** Lists, as `uid@cluster`, the Services whose resources this one has now. It tells them to stop. */
export const FORMER_TAG = 'fairlead-former-';
/** Names the frontends that an internal Service uses under another's name. */
export const FRONTEND_TAG = 'fairlead-frontend-';
/** Names the last frontend of a load balancer that stays. Azure keeps it, and its address, after its Service. */
export const SPARE_TAG = 'fairlead-spare-';
/** With a Service's UID: the resource groups in which it may have a Private Link service. */
export const LINK_TAG = 'fairlead-link-';
/** Holds the id of the cluster whose nodes are in the pools that have upstream's names. */
export const POOL_TAG = 'fairlead-pool';
/** Followed by the name of a pre-configured pool that was missing, and that Fairlead made and fills. */
export const MADE_POOL_TAG = 'fairlead-made-';
/** Followed by a pool's name. Lists the members that Fairlead set to `Down`, so that it restores no others. */
export const DRAINING_TAG = 'fairlead-draining-';

interface Tagged {
  name?: string;
  tags?: Tags | null | undefined;
}

const NONE: Tags = Object.freeze({});
const unpacked = memo(unpack);
const marksIn = memo(readMarks);

/** A resource's tags, with Fairlead's unpacked. */
export const tagsOf = (resource: Tagged | undefined): Tags => unpacked(resource?.tags ?? NONE);
export const marksOf = (resource: Tagged | undefined): Mark[] => marksIn(tagsOf(resource));

export const listIn = (tags: Tags, key: string): string[] => tags[key]?.split(',') ?? [];

export const sparesIn = memo((tags: Tags) =>
  Object.entries(tags).flatMap(([key, frontend]) =>
    key.startsWith(SPARE_TAG) ? { uid: key.slice(SPARE_TAG.length), frontend } : [],
  ),
);

function unpack(stored: Tags): Tags {
  const parts = Object.keys(stored).filter((key) => key.startsWith(PACKED));
  if (parts.length === 0) return stored;
  const plain = pickTags(stored, (key) => !key.startsWith(PACKED));
  const bytes = Buffer.from(
    parts.sort().reduce((text, key) => text + stored[key], ''),
    'base64url',
  );
  try {
    return {
      ...plain,
      ...(JSON.parse(inflateRawSync(bytes, { maxOutputLength: 2 ** 22 }).toString()) as Tags),
    };
  } catch {
    // Someone removed a part. Each Service writes its own tags again on its next pass.
    return plain;
  }
}

/** The same resource if its tags are already these. Azure allows 50, too few for one for each Service. */
export function withTags<R extends Tagged>(resource: R, tags: Tags): R {
  if (tags === tagsOf(resource) || changedFields(tagsOf(resource), tags).length === 0) return resource;
  const ours = Object.entries(tags).filter(([key]) => key.startsWith('fairlead-'));
  const fits =
    Object.keys(tags).length <= MAX_PLAIN && ours.every(([, value]) => value.length <= MAX_TAG_VALUE);
  if (fits || ours.length === 0) return { ...resource, tags };
  const text = deflateRawSync(JSON.stringify(Object.fromEntries(ours.sort()))).toString('base64url');
  const parts = (text.match(new RegExp(`.{1,${MAX_TAG_VALUE}}`, 'g')) ?? []).map(
    (part, at) => [PACKED + String(at).padStart(2, '0'), part] as const,
  );
  const packed = { ...pickTags(tags, (key) => !key.startsWith('fairlead-')), ...Object.fromEntries(parts) };
  if (Object.keys(packed).length <= MAX_TAGS) return { ...resource, tags: packed };
  throw new FairleadError(
    'quota',
    `${resource.name} has no room left for this Service's mark: Azure allows ${MAX_TAGS} tags`,
    {
      fix: 'Remove tags from it, or Services.',
    },
  );
}

/** How many of its tags a resource takes once ours are packed. A part that is not full counts as a fraction. */
export function tagsUsed(resource: Tagged | undefined): number {
  const share = ([key, value]: [string, string]) => {
    if (!key.startsWith('fairlead-')) return 1;
    return (value.length + (key.startsWith(PACKED) ? 0 : key.length)) / MAX_TAG_VALUE;
  };
  return Object.entries(resource?.tags ?? NONE).reduce((used, tag) => used + share(tag), 0);
}

export function pickTags(tags: Tags, keeps: (key: string) => boolean): Tags {
  return Object.fromEntries(Object.entries(tags).filter(([key]) => keeps(key)));
}

/** Without every tag that is about one of these Services. */
export function untag(tags: Tags, uids: readonly string[]): Tags {
  return pickTags(tags, (key) => !uids.includes(/^fairlead-[a-z]+-(.+)$/.exec(key)?.[1] ?? ''));
}

/** Azure reads tag names without case, so a name that is there keeps its spelling. */
export function mergeTags(tags: Tags, added: Tags): Tags {
  const spelling = new Map(Object.keys(tags).map((key) => [key.toLowerCase(), key]));
  const entries = Object.entries(added).map(
    ([key, value]) => [spelling.get(key.toLowerCase()) ?? key, value] as const,
  );
  return { ...tags, ...Object.fromEntries(entries) };
}

/** The tags that the config or an annotation asks for. With `keptPrefixes`, tags that begin with none of them go. */
export interface ConfiguredTags {
  tags: Tags;
  keptPrefixes?: string[] | undefined;
}

/** Fairlead's and upstream's. */
export const OWNERSHIP_TAG = /^(fairlead-|k8s-azure-|kubernetes-(cluster-name|dns-label-service)$|service$)/i;

export function configuredTags(
  config: { tags: Tags | undefined; tagsMap: Tags | undefined; systemTags: string | undefined },
  more?: Tags,
): ConfiguredTags {
  const keptPrefixes = config.systemTags?.split(',').flatMap((prefix) => prefix.trim().toLowerCase() || []);
  return { tags: { ...config.tags, ...config.tagsMap, ...more }, keptPrefixes };
}

export function withConfigured(current: Tags, { tags, keptPrefixes }: ConfiguredTags): Tags {
  const prefixes = keptPrefixes?.length ? keptPrefixes : [''];
  const stays = (key: string) =>
    OWNERSHIP_TAG.test(key) ||
    prefixes.some((prefix) => key.toLowerCase().startsWith(prefix)) ||
    Object.keys(tags).some((wanted) => wanted.toLowerCase() === key.toLowerCase());
  return mergeTags(pickTags(current, stays), tags);
}

/** For a resource that several clusters can share, and that therefore names none as its own. */
export function sharedMark(cluster: Cluster, service: ServiceRef): Tags {
  return pickTags(markTags(cluster, service), (key) => key !== CLUSTER_TAG);
}
