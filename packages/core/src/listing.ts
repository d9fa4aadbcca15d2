import type { ListedBalancer } from './cloud.ts';
import { CLUSTER_NAME_TAG, readMarks, type Tags } from './marks.ts';
import { readKeepTags } from './rules/addresses.ts';

/** What a resource's tags say about whose it is, to spread into its row. */
export function listedOwners(tags: Tags): Pick<ListedBalancer, 'marks' | 'kept' | 'keptFor' | 'clusterName'> {
  const { kept, keptFor } = readKeepTags(tags);
  return { marks: readMarks(tags), kept: kept !== undefined, keptFor, clusterName: tags[CLUSTER_NAME_TAG] };
}

/** A cloud's time in ISO 8601. Octavia writes UTC with no zone, which `Date` would take for local time. */
export function isoTime(text: string | null | undefined): string | undefined {
  const time = new Date(text && /T[\d:.]+$/.test(text) ? `${text}Z` : (text ?? ''));
  return Number.isNaN(time.getTime()) ? undefined : time.toISOString();
}
