import { takenFromTags as takenTags, wasTakenFrom as wasTaken, markTags, readMarks } from '@fairlead/core';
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

export const wasTakenFrom = ({ tags }: Tagged, owner: Owner) => wasTaken(tagsFromStrings(tags), owner);

export const takenFromTags = ({ tags }: Tagged, owner: Owner, ownMarks: readonly Mark[]) =>
  takenTags(tagsFromStrings(tags), owner, ownMarks);

/** Whether another cluster's Service with this UID has one of the load balancers, and so the group of this name too. */
export const isUidElsewhere = ({ uid }: Owner, balancers: readonly Judged[]) =>
  balancers.some(
    ({ ownership, evidence }) => ownership === 'foreign' && evidence.marks.some((mark) => mark.uid === uid),
  );
