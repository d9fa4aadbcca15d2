import type { ServiceName } from './catalog.ts';

/** The default of oslo.middleware, which stands in front of Nova, and of Octavia from release 14. */
const USUAL_LIMIT = 114_688;
/** A 413 for a body this small is not about its size. */
const LOWEST_LIMIT = 2048;
/** Room for the keys that wrap a list. */
const ENVELOPE_BYTES = 64;

const bytesOf = (json: unknown) => Buffer.byteLength(JSON.stringify(json ?? null));

export const fitsInBody = (json: unknown, limit: number) => bytesOf(json) + ENVELOPE_BYTES <= limit;

/** Splits a list into runs that each fit one body. An item that is too large by itself is a run of its own. */
export function inBodySizedRuns<T>(items: readonly T[], limit: number): T[][] {
  return inRuns(items, limit - ENVELOPE_BYTES, (item) => bytesOf(item) + 1);
}

export function inRuns<T>(items: readonly T[], limit: number, sizeOf: (item: T) => number): T[][] {
  const runs: T[][] = [];
  let used = Infinity;
  for (const item of items) {
    const size = sizeOf(item);
    if (used + size > limit) {
      runs.push([]);
      used = 0;
    }
    runs.at(-1)?.push(item);
    used += size;
  }
  return runs;
}

/** No API tells its limit, and an operator can lower it. So it is learned from the writes that are refused. */
export class BodyLimits {
  readonly #learned = new Map<ServiceName, number>();

  of(service: ServiceName): number {
    return this.#learned.get(service) ?? USUAL_LIMIT;
  }

  noteRefusal(service: ServiceName, json: unknown): void {
    const refused = bytesOf(json);
    // A body beyond the known limit was bound to fail, and teaches nothing.
    if (refused <= this.of(service)) this.#learned.set(service, Math.max(LOWEST_LIMIT, refused >> 1));
  }
}
