import { markTags, readMarks } from '@fairlead/core';
import { CLUSTER_TAG, tagsFromStrings, tagsToStrings } from '@fairlead/core/internal';
import type { Cluster, Judged, Mark, Owner, ServiceRef, Tags } from '@fairlead/core';

interface Tagged {
  tags: readonly string[];
}

export const marksOn = ({ tags }: Tagged): Mark[] => readMarks(tagsFromStrings(tags));

/** A cheap sieve for a whole cluster's list: whether a mark may be for a Service of this name. */
export function mayBeMarkedFor({ tags }: Tagged, { namespace, name }: ServiceRef): boolean {
  const ending = `/${namespace}/${name}`;
  return tags.some((tag) => tag.endsWith(ending));
}

/** The resource's tags with Fairlead's own replaced, and everyone else's carried through. */
export function retagged({ tags }: Tagged, ours: Tags): string[] {
  const old = new Set(tagsToStrings(tagsFromStrings(tags)));
  return [...tags.filter((tag) => tag !== '' && !old.has(tag)), ...tagsToStrings(ours)];
}

/** The tag that lists everything of one cluster. */
export const clusterTag = (clusterId: string) => `${CLUSTER_TAG}=${clusterId}`;

/** The tag that lists everything of one Service. */
export function serviceTag(cluster: Cluster, service: ServiceRef): string {
  return tagsToStrings(markTags(cluster, service)).find((tag) => tag !== clusterTag(cluster.id)) ?? '';
}

/**
 * Holds the id of the cluster that the load balancer was taken from. A restored cluster has the same UIDs, so the
 * mark alone would not tell the former one to stop.
 */
const takenFromKey = ({ uid }: ServiceRef) => `fairlead-taken-${uid}`;

export const wasTakenFrom = ({ tags }: Tagged, owner: Owner) =>
  tagsFromStrings(tags)[takenFromKey(owner)] === owner.cluster.id;

/** The record of such a takeover, new or earlier, to write beside the mark that replaces `ownMarks`. */
export function takenFromTags({ tags }: Tagged, owner: Owner, ownMarks: readonly Mark[]): Tags {
  const { id, adoptFrom } = owner.cluster;
  const former = ownMarks.find(
    ({ uid, clusterId }) => uid === owner.uid && clusterId !== id && adoptFrom?.includes(clusterId),
  );
  const clusterId = former?.clusterId ?? tagsFromStrings(tags)[takenFromKey(owner)];
  return clusterId ? { [takenFromKey(owner)]: clusterId } : {};
}

/** Whether another cluster's Service with this UID has one of the load balancers, and so the group of this name too. */
export const isUidElsewhere = ({ uid }: Owner, balancers: readonly Judged[]) =>
  balancers.some(
    ({ ownership, evidence }) => ownership === 'foreign' && evidence.marks.some((mark) => mark.uid === uid),
  );
