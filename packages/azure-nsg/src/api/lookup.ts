import { Batcher, HttpError, isKind, Poller, type Call, type Query, type WaitOptions } from '@fairlead/core';
import type * as z from 'zod';
import type { Arm } from './client.ts';
import { Collection } from './collection.ts';
import { collectionOf, lower } from './ids.ts';
import { oncePerKey } from './once-per-key.ts';
import { isBusy, type Resource } from './resources.ts';
import { GATHER_MS, POLL_MS } from './shared-resource.ts';

/** A list that the role forbids is not asked for again before this has passed. */
const FORBIDDEN_FOR_MS = 10 * 60_000;

export const isForbidden = (error: unknown): error is HttpError =>
  error instanceof HttpError && error.status === 403;

/** Undefined if the role forbids the read. */
export const ifAllowed = <T>(read: Promise<T>): Promise<T | undefined> =>
  read.catch((error: unknown) => {
    if (!isForbidden(error)) throw error;
    return undefined;
  });

interface LookupOptions<R> {
  schema: z.ZodType<R>;
  /** The list that holds a resource. The default is that of its siblings. */
  listOf?: (id: string) => string;
  listQuery?: Query;
  getQuery?: Query;
  /** `read` asks for up to this many resources of one list singly. The default is 1. */
  few?: number;
}

/**
 * Finds resources by id. One list serves many callers, but no list is needed: a role may allow only the single
 * reads. Undefined means that ARM has said of the resource itself that it is not there.
 */
export class Lookup<R extends Resource> {
  readonly #arm: Arm;
  readonly #listOf: (id: string) => string;
  readonly #lists: Collection<R>;
  readonly #single: (id: string, call: Call) => Promise<R | undefined>;
  readonly #isAmongFew: Batcher<string, boolean>;
  readonly #poller: Poller<string, R | undefined>;
  readonly #forbiddenUntil = new Map<string, number>();

  constructor(arm: Arm, { schema, listOf = collectionOf, listQuery, getQuery, few = 1 }: LookupOptions<R>) {
    const { clock } = arm.runtime;
    this.#arm = arm;
    this.#listOf = listOf;
    this.#lists = new Collection(arm, schema, listQuery);
    this.#single = oncePerKey(clock, (id, call) => arm.get(id, schema, call, getQuery));
    this.#isAmongFew = new Batcher({
      clock,
      gatherMs: GATHER_MS,
      run(ids) {
        const byList = Map.groupBy(new Set(ids.map(lower)), (id) => lower(listOf(id)));
        return Promise.resolve(ids.map((id) => (byList.get(lower(listOf(id)))?.length ?? 0) <= few));
      },
    });
    this.#poller = new Poller({
      clock,
      minIntervalMs: POLL_MS,
      read: async (ids, call) =>
        new Map(await Promise.all(ids.map(async (id) => [id, await this.find(id, call)] as const))),
    });
  }

  /** By id, in lower case. */
  list(path: string, call: Call): Promise<ReadonlyMap<string, R>> {
    return this.#lists.list(path, call);
  }

  /** Undefined if the role forbids the list, or if what it would lie under is gone. */
  async listIfAllowed(path: string, call: Call): Promise<ReadonlyMap<string, R> | undefined> {
    const { clock } = this.#arm.runtime;
    if (clock.now() < (this.#forbiddenUntil.get(lower(path)) ?? -Infinity)) return undefined;
    return this.list(path, call).catch((error: unknown) => {
      if (isForbidden(error)) this.#forbiddenUntil.set(lower(path), clock.now() + FORBIDDEN_FOR_MS);
      else if (!isKind(error, 'not-found')) throw error;
      return undefined;
    });
  }

  /** Prefers the list. Use it for what is asked often, since Compute allows 12 reads of one resource a minute. */
  async find(id: string, call: Call): Promise<R | undefined> {
    const listed = await this.listIfAllowed(this.#listOf(id), call);
    return listed?.get(lower(id)) ?? this.#single(id, call);
  }

  /** Reads the resource alone, unless many of its list are wanted at the same time. */
  async read(id: string, call: Call): Promise<R | undefined> {
    return (await this.#isAmongFew.submit(id, call)) ? this.#single(id, call) : this.find(id, call);
  }

  /** Waits until no operation runs on the resource. */
  settled(id: string, wait: Omit<WaitOptions, 'what'>): Promise<R | undefined> {
    return this.#poller.until(id, (state) => !isBusy(state), { ...wait, what: id });
  }
}
