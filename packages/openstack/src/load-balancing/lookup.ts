import { Batcher, type Call, type Clock } from '@fairlead/core';
import { inUrlSizedRuns } from '../client/filter.ts';

/** Some deployments refuse a request line beyond 4 KiB. */
const LONGEST_QUERY_CHARS = 3600;

export interface LookupOptions<T> {
  clock: Clock;
  /** Gets as many keys as fit in one URL. */
  list(keys: string[], call: Call): Promise<T[]>;
  /** The keys that an item answers to. These decide, whatever the server's filter returned. */
  keysOf(item: T): readonly (string | null)[];
  /** The query parameter that `list` repeats for each key, where its length matters. */
  parameter?: string;
  /** The first read of a pass waits longer for company; later ones arrive together anyway. */
  gatherMs?: number;
}

/** Finds things by key. Concurrent callers share filtered lists, so the cost follows what they ask for. */
export class Lookup<T extends { id: string }> {
  readonly #batcher: Batcher<readonly string[], T[]>;

  constructor(options: LookupOptions<T>) {
    const { clock, gatherMs, parameter = 'key' } = options;
    this.#batcher = new Batcher({
      clock,
      gatherMs,
      async run(questions, call) {
        const runs = inUrlSizedRuns(parameter, [...new Set(questions.flat())], LONGEST_QUERY_CHARS);
        const lists = await Promise.all(runs.map((keys) => options.list(keys, call)));
        const pairs = lists.flat().flatMap((item) => options.keysOf(item).map((key) => ({ key, item })));
        const byKey = Map.groupBy(pairs, ({ key }) => key);
        return questions.map((keys) =>
          uniqueById(keys.flatMap((key) => byKey.get(key) ?? []).map(({ item }) => item)),
        );
      },
    });
  }

  /** Everything that answers to any of the keys, from a read that begins after this call. */
  async find(keys: readonly (string | undefined)[], call: Call): Promise<T[]> {
    const given = keys.filter((key): key is string => Boolean(key));
    return given.length === 0 ? [] : this.#batcher.submit(given, call);
  }
}

/** By a field that the server filters on. */
export function lookupBy<Field extends string, T extends { id: string } & Record<Field, string | null>>(
  clock: Clock,
  resource: { all(filter: object, call: Call): Promise<T[]> },
  field: Field,
): Lookup<T> {
  const list = (keys: string[], call: Call) => resource.all({ [field]: keys }, call);
  return new Lookup<T>({ clock, list, keysOf: (item) => [item[field]] });
}

export function uniqueById<T extends { id: string }>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [item.id, item])).values()];
}

/** An order that does not depend on the list's. */
export function oldestFirst<T extends { id: string; created_at: string }>(items: readonly T[]): T[] {
  return items.toSorted((a, b) => (a.created_at + a.id < b.created_at + b.id ? -1 : 1));
}
