import { withQuery } from '@fairlead/core';
import type { ServiceName } from './catalog.ts';
import type { ServiceRequest } from './definition.ts';
import { hasCode } from './failures.ts';

/** The default of oslo.middleware, which stands in front of Nova, and of Octavia from release 14. */
const USUAL_BODY_BYTES = 114_688;
/** Web servers usually end a URL at 8 KiB. A list's filters get this much of it. */
export const USUAL_FILTER_CHARS = 5500;
/** A request this small is not refused for its size. */
const LOWEST_LIMIT = 1000;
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

/** No API tells its limits, and an operator can lower them. So they are learned from the requests that are refused. */
export class SizeLimits {
  readonly #bodies = new Map<ServiceName, number>();
  readonly #filters = new Map<ServiceName, number>();

  body(service: ServiceName): number {
    return this.#bodies.get(service) ?? USUAL_BODY_BYTES;
  }

  filter(service: ServiceName): number {
    return this.#filters.get(service) ?? USUAL_FILTER_CHARS;
  }

  noteFailure(service: ServiceName, { json, query }: ServiceRequest, error: unknown): void {
    if (hasCode(error, 'TooLarge')) this.#bodies.set(service, lowered(this.body(service), bytesOf(json)));
    if (!hasCode(error, 'UrlTooLong')) return;
    const chars = withQuery('http://size.invalid', query).search.length;
    this.#filters.set(service, Math.max(LOWEST_LIMIT, Math.min(this.filter(service), chars >> 1)));
  }
}

/** A body beyond the known limit was bound to fail, and teaches nothing. */
const lowered = (limit: number, refused: number) =>
  refused > limit ? limit : Math.max(LOWEST_LIMIT, refused >> 1);
