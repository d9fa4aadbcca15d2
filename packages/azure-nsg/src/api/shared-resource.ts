import { Batcher, KeyedLock, Poller, SharedRead, type Call, type FairleadError } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import type * as z from 'zod';
import { OPERATION_TIMEOUT_MS, type Arm } from './client.ts';
import { commit, isRejection, type Target } from './commit.ts';
import { hasFailed, isBusy, type Resource } from './resources.ts';

/** Three resources can be polled at this pace, within the 25 reads a second that ARM refills. */
export const POLL_MS = 150;
export const GATHER_MS = 20;
const LONGEST_BURST_MS = 1500;
const STALE_LOOKS = 3;

/** What Azure's refusal of a write says about one of its items. A suspect resembles an item that is at fault. */
export type Verdict = 'at fault' | 'suspect' | 'clear';

export interface SharedResourceOptions<R, Item>
  extends Pick<Target<R>, 'id' | 'differs'>, Partial<Pick<Target<R>, 'write'>> {
  schema: z.ZodType<R>;
  /** Applies every item that it can, and tells `refuse` of the others. */
  revise(
    current: R | undefined,
    items: Item[],
    refuse: (item: Item, error: Error) => void,
  ): R | undefined | Promise<R | undefined>;
  /** A verdict for each item. If it clears them all, all are suspects. */
  blame?(error: FairleadError, items: Item[], current: R | undefined): Verdict[];
}

/** With a verdict the item has to be sent again: in the next write, or with the other suspects. */
type Result<R> = R | undefined | 'suspect' | 'clear';

/**
 * A resource that many Services change: one read serves them all, and one PUT carries all their changes. When Azure
 * rejects a PUT, the suspects move to a queue of their own, so the others never wait for more than one of its writes.
 */
export class SharedResource<R extends Resource, Item> {
  readonly #arm: Arm;
  readonly #options: SharedResourceOptions<R, Item>;
  readonly #target: Target<R>;
  readonly #reads: SharedRead<R | undefined>;
  readonly #poller: Poller<string, R | undefined>;
  readonly #arrived: Batcher<Item, Result<R>>;
  readonly #suspects: Batcher<Item, R | undefined>;
  readonly #turns = new KeyedLock();
  #overwritten: unknown[] = [];
  #arrivals = 0;
  #lull: Promise<void> | undefined;

  constructor(arm: Arm, options: SharedResourceOptions<R, Item>) {
    const { id, differs, write = (current, next, call) => arm.write(id, current, next, call) } = options;
    const { clock } = arm.runtime;
    this.#arm = arm;
    this.#options = options;
    this.#reads = new SharedRead({ clock, gatherMs: GATHER_MS, read: (call) => this.#get(call) });
    this.#poller = new Poller({
      clock,
      minIntervalMs: POLL_MS,
      read: async (_, call) => new Map([[id, await this.#reads.get(call)]]),
    });
    this.#arrived = new Batcher<Item, Result<R>>({ clock, run: (items, call) => this.#attempt(items, call) });
    this.#suspects = new Batcher({ clock, run: (items, call) => this.#sift(items, call) });
    this.#target = {
      id,
      differs,
      settled: (call, kind) => this.settled(call, kind),
      write: async (current, next, call) => {
        const operation = await write(current, next, call);
        if (current?.etag) this.#overwritten = [current.etag, ...this.#overwritten.slice(0, 20)];
        return operation;
      },
    };
  }

  read(call: Call, since?: number): Promise<R | undefined> {
    return this.#reads.get(call, since);
  }

  /** Resolves with the resource once the item is in force. */
  async submit(item: Item, call: Call): Promise<R | undefined> {
    this.#arrivals++;
    this.#lull ??= this.#awaitLull().finally(() => (this.#lull = undefined));
    await abortable(this.#lull, call.signal);
    let result: Result<R> = 'clear';
    while (result === 'clear') result = await this.#arrived.submit(item, call);
    return result === 'suspect' ? this.#suspects.submit(item, call) : result;
  }

  /** A write takes seconds, so a burst that is still arriving is worth a short wait. A lone item hardly waits. */
  async #awaitLull(): Promise<void> {
    const { clock } = this.#arm.runtime;
    const deadline = clock.now() + LONGEST_BURST_MS;
    // The items that one reply has set off come at once, and are no sign of more.
    await clock.sleep(0);
    for (
      let nap = GATHER_MS * 2, seen = -1;
      seen !== this.#arrivals && clock.now() < deadline;
      nap = POLL_MS
    ) {
      seen = this.#arrivals;
      await clock.sleep(nap);
    }
  }

  /** A version that we have already written over comes from a replica that lags. */
  async #get(call: Call): Promise<R | undefined> {
    for (let looks = 1; ; looks++) {
      const found = await this.#arm.get(this.#options.id, this.#options.schema, call);
      if (looks === STALE_LOOKS || !this.#overwritten.includes(found?.etag)) return found;
      await this.#arm.runtime.clock.sleep(POLL_MS, call.signal);
    }
  }

  /** Waits until no operation runs on it. `kind` names a write that has just begun. */
  async settled(call: Call, kind?: string): Promise<R | undefined> {
    const { id } = this.#options;
    if (!kind) {
      const state = await this.read(call);
      if (!isBusy(state)) return state;
    }
    const wait = { ...call, kind, what: id, timeoutMs: OPERATION_TIMEOUT_MS };
    return this.#poller.until(id, (state) => !isBusy(state), wait);
  }

  /** Sends the suspects in halves, until only the items at fault have failed. */
  async #sift(items: Item[], call: Call): Promise<(R | undefined | Error)[]> {
    const results = await this.#attempt(items, call);
    const open = items.filter((_, at) => typeof results[at] === 'string');
    const size = open.length < items.length ? open.length : Math.ceil(open.length / 2);
    const later: (R | undefined | Error)[] = [];
    for (const part of [open.slice(0, size), open.slice(size)])
      if (part.length > 0) later.push(...(await this.#sift(part, call)));
    return results.map((result) => (typeof result === 'string' ? later.shift() : result));
  }

  #attempt(items: Item[], call: Call): Promise<(Result<R> | Error)[]> {
    const refused = new Map<Item, Error>();
    const revise = (current: R | undefined) => {
      refused.clear();
      return this.#options.revise(current, items, (item, error) => refused.set(item, error));
    };
    const send = async () => {
      const start = await this.settled(call);
      try {
        const result = await commit(this.#arm, this.#target, start, revise, call);
        return items.map((item) => refused.get(item) ?? result);
      } catch (error) {
        if (!isRejection(error)) throw error;
        return this.#judge(error, items, start);
      }
    };
    return this.#turns.run('', send, call.signal);
  }

  #judge(error: FairleadError, items: Item[], start: R | undefined): (Result<R> | Error)[] {
    // A resource that fails again, or is locked, does so whatever the items.
    const blameless = (hasFailed(start) && error.kind === 'failed') || error.message.includes('ScopeLocked');
    if (items.length === 1 || blameless) return items.map(() => error);
    const verdicts = this.#options.blame?.(error, items, start) ?? [];
    if (verdicts.every((verdict) => verdict === 'clear')) return items.map(() => 'suspect');
    return verdicts.map((verdict) => (verdict === 'at fault' ? error : verdict));
  }
}
