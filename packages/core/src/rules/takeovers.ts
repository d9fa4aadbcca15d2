import type { Mark, Tags } from '../marks.ts';
import type { Owner } from './ownership.ts';

/**
 * Holds the id of the cluster that a load balancer was taken from. A restored cluster has the same UIDs, so the
 * mark alone would not tell the former one to stop.
 */
const takenFromKey = ({ uid }: Owner) => `fairlead-taken-${uid}`;

/** The value for an evidence's `takenFromUs`. */
export const wasTakenFrom = (tags: Tags, owner: Owner) => tags[takenFromKey(owner)] === owner.cluster.id;

/** The record of such a takeover, new or earlier, to write beside the mark that replaces `ownMarks`. */
export function takenFromTags(tags: Tags, owner: Owner, ownMarks: readonly Mark[]): Tags {
  const { id, adoptFrom } = owner.cluster;
  const former = ownMarks.find(
    ({ uid, clusterId }) => uid === owner.uid && clusterId !== id && adoptFrom?.includes(clusterId),
  );
  const clusterId = former?.clusterId ?? tags[takenFromKey(owner)];
  return clusterId ? { [takenFromKey(owner)]: clusterId } : {};
}
