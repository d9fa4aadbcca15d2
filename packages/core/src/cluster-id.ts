import { FairleadError } from './errors.ts';
import { printable } from './text.ts';

/** The id goes into tags, which some clouds compare without case or split at commas. */
export const CLUSTER_ID = /^[a-z0-9][a-z0-9._-]{0,62}$/;

export const isClusterId = (id: string) => CLUSTER_ID.test(id);

export function checkClusterId(id: string): string {
  if (isClusterId(id)) return id;
  throw new FairleadError('config', `"${printable(id, 80)}" cannot be a cluster id`, {
    fix: 'Use up to 63 lower-case letters, digits, dots, dashes and underscores.',
  });
}
