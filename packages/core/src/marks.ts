import { createHash } from 'node:crypto';
import { checkClusterId } from './cluster-id.ts';
import type { ServiceRef } from './service.ts';

export interface Cluster {
  /** `--cluster-name`. It appears in resource names, and several clusters may share it. */
  name: string;
  /** Unique to this cluster. It appears in marks. */
  id: string;
  /** Ids of other clusters whose resources this one takes over. */
  adoptFrom?: readonly string[] | undefined;
  /** Only in an intent: the move that its Service asks for. */
  move?: Move | undefined;
  /** Only in an intent: the move that `markTags` records beside the mark. */
  recordedMove?: Move | undefined;
}

/** One side of moving a Service's load balancer between two live clusters. `clusterId` is the other side. */
export interface Move {
  direction: 'to' | 'from';
  clusterId: string;
}

/** Tags as keys and values. A cloud with plain string tags holds each as `key=value`. */
export type Tags = Readonly<Record<string, string>>;

/** Says that a resource serves one Service of one cluster. A shared resource has several. */
export interface Mark extends ServiceRef {
  clusterId: string;
  /** `to` offers the resource to that cluster. `from` says that members of that cluster may still be in it. */
  move?: Move | undefined;
}

/** Holds the cluster's id, for list filters. It never proves ownership. */
export const CLUSTER_TAG = 'fairlead-cluster';
/** Holds `--cluster-name`, where no name of upstream's does. It is only ever shown. */
export const CLUSTER_NAME_TAG = 'fairlead-cluster-name';
/** On an address that outlives its Service, so that `gc` knows it once the annotation is gone. */
export const KEEP_TAG = 'fairlead-keep';
/** On a kept address that its Service has left: `<cluster id>/<namespace>/<name>`, so that a namesake inherits it. */
export const KEPT_FOR_TAG = 'fairlead-kept-for';
const SERVICE_TAG = 'fairlead-service-';
const HELD_TAG = 'fairlead-held-';
const MOVE_TAG = 'fairlead-move-';

export function markTags(cluster: Cluster, { uid, namespace, name }: ServiceRef): Tags {
  const move = cluster.recordedMove;
  return {
    [CLUSTER_TAG]: checkClusterId(cluster.id),
    [SERVICE_TAG + uid]: `${cluster.id}/${namespace}/${name}`,
    ...(move && { [MOVE_TAG + uid]: `${move.direction}/${move.clusterId}` }),
  };
}

export function readMarks(tags: Tags): Mark[] {
  return Object.entries(tags).flatMap(([key, value]): Mark[] => {
    if (!key.startsWith(SERVICE_TAG)) return [];
    const [clusterId = '', namespace = '', name = ''] = value.split('/');
    const uid = key.slice(SERVICE_TAG.length);
    const [direction, other] = tags[MOVE_TAG + uid]?.split('/') ?? [];
    const moves = other && (direction === 'to' || direction === 'from');
    return [{ uid, clusterId, namespace, name, ...(moves && { move: { direction, clusterId: other } }) }];
  });
}

/** The tags without one Service's mark. The last mark takes all of Fairlead's tags with it. */
export function withoutMark(tags: Tags, { uid }: Pick<ServiceRef, 'uid'>): Tags {
  const others = readMarks(tags).some((mark) => mark.uid !== uid);
  const goes = (key: string) =>
    others
      ? [SERVICE_TAG, HELD_TAG, MOVE_TAG].some((prefix) => key === prefix + uid)
      : key.startsWith('fairlead-');
  return Object.fromEntries(Object.entries(tags).filter(([key]) => !goes(key)));
}

export function tagsToStrings(tags: Tags): string[] {
  return Object.entries(tags).map(([key, value]) => `${key}=${value}`);
}

/** Reads only Fairlead's own tags; carry the other strings through unchanged. */
export function tagsFromStrings(strings: readonly string[]): Tags {
  const pairs = strings.map((tag) => /^(fairlead-[^=]+)=(.*)$/.exec(tag)).filter((match) => match !== null);
  return Object.fromEntries(pairs.map(([, key = '', value = '']) => [key, value]));
}

/**
 * The tag that records what adoption left as it was. `fields` maps a short name, such as `monitor`,
 * to the Service's input that decides it. Write it with the mark, so that a crash cannot part them.
 */
export function holdTags({ uid }: Pick<ServiceRef, 'uid'>, fields: Record<string, unknown>): Tags {
  const holds = Object.entries(fields).map(([name, input]) => hold(name, input));
  return holds.length === 0 ? {} : { [HELD_TAG + uid]: holds.sort().join('+') };
}

/** The part of `fields` that adoption held and nobody has edited since. */
export function heldFields<Fields extends Record<string, unknown>>(
  tags: Tags,
  { uid }: Pick<ServiceRef, 'uid'>,
  fields: Fields,
): Partial<Fields> {
  const holds = tags[HELD_TAG + uid]?.split('+') ?? [];
  const unedited = Object.entries(fields).filter(([name, input]) => holds.includes(hold(name, input)));
  return Object.fromEntries(unedited) as Partial<Fields>;
}

function hold(name: string, input: unknown): string {
  return `${name}:${createHash('sha256')
    .update(JSON.stringify([input]))
    .digest('hex')
    .slice(0, 8)}`;
}

/** Stands where a namespace would for what `connect` made. No Kubernetes namespace can hold a dot. */
export const LIBRARY_NAMESPACE = 'fairlead.library';

/** Whether it is a program's own load balancer and not a Service's. No cluster's `gc` may take it for a leftover. */
export const isLibraryOwned = ({ namespace }: Pick<ServiceRef, 'namespace'>) =>
  namespace === LIBRARY_NAMESPACE;
