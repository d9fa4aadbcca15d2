import type { Pool } from './model.ts';

/**
 * Neutron drops a part's row before the agent hears of it, so nothing would show that HAProxy still runs the part. This
 * goes at the start of a pool's description before the DELETE, and the PUT that reloads HAProxy takes it off.
 */
const NOTE = '[fairlead-reload]';
export const MAX_DESCRIPTION = 255;

export const isReloadDue = (pool: Pick<Pool, 'description'> | undefined) =>
  pool?.description.startsWith(NOTE) ?? false;

export const withoutReloadNote = (description: string) =>
  isReloadDue({ description }) ? description.slice(NOTE.length) : description;

/** A description that has no room for it stays as it is. */
export function withReloadNote(description: string): string {
  const noted = NOTE + withoutReloadNote(description);
  return noted.length <= MAX_DESCRIPTION ? noted : description;
}
