import { Batcher, SharedRead, waitFor, type Call } from '@fairlead/core';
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

export interface SharedResourceOptions<R, Item>
  extends Pick<Target<R>, 'id' | 'differs'>, Partial<Pick<Target<R>, 'write'>> {
  schema: z.ZodType<R>;
  /** Applies every item that it can, and tells `refuse` of the others. */
  revise(current: R | undefined, items: Item[], refuse: (item: Item, error: Error) => void): R | undefined;
}

/** A resource that many Services change: one read serves them all, and one PUT carries all their changes. */
export class SharedResource<R extends Resource, Item> {
  readonly #arm: Arm;
  readonly #options: SharedResourceOptions<R, Item>;
  readonly #target: Target<R>;
  readonly #reads: SharedRead<R | undefined>;
  readonly #batcher: Batcher<Item, R | undefined>;
  #overwritten: unknown[] = [];
  #arrivals = 0;
  #lull: Promise<void> | undefined;

  constructor(arm: Arm, options: SharedResourceOptions<R, Item>) {
    const {
      id,
      differs,
      write = (current, next, call) => arm.write(current?.id ?? id, current, next, call),
    } = options;
    const { clock } = arm.runtime;
    this.#arm = arm;
    this.#options = options;
    this.#reads = new SharedRead({ clock, gatherMs: GATHER_MS, read: (call) => this.#get(call) });
    this.#batcher = new Batcher({ clock, run: (items, call) => this.#apply(items, call) });
    this.#target = {
      id,
      differs,
      settled: (call) => this.settled(call),
      write: async (current, next, call) => {
        const operation = await write(current, next, call);
        if (current?.etag) this.#overwritten = [current.etag, ...this.#overwritten.slice(0, 20)];
        return operation;
      },
    };
  }

  read(call: Call): Promise<R | undefined> {
    return this.#reads.get(call);
  }

  /** Resolves with the resource once the item is in force. */
  async submit(item: Item, call: Call): Promise<R | undefined> {
    this.#arrivals++;
    this.#lull ??= this.#awaitLull().finally(() => (this.#lull = undefined));
    await abortable(this.#lull, call.signal);
    return this.#batcher.submit(item, call);
  }

  /** A write takes seconds, so a burst that is still arriving is worth a short wait. A lone item hardly waits. */
  async #awaitLull(): Promise<void> {
    const { clock } = this.#arm.runtime;
    const deadline = clock.now() + LONGEST_BURST_MS;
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

  /** Waits until no operation runs on it. */
  async settled(call: Call): Promise<R | undefined> {
    const look = async (pollCall: Call) => {
      const state = await this.read(pollCall);
      return isBusy(state) ? undefined : { state };
    };
    const wait = {
      ...call,
      clock: this.#arm.runtime.clock,
      what: this.#options.id,
      timeoutMs: OPERATION_TIMEOUT_MS,
      minIntervalMs: POLL_MS,
    };
    return ((await look(call)) ?? (await waitFor(look, wait))).state;
  }

  /** When Azure rejects a batch, its halves go separately, until only the items at fault have failed. */
  async #apply(items: Item[], call: Call): Promise<(R | undefined | Error)[]> {
    const refused = new Map<Item, Error>();
    const revise = (current: R | undefined) => {
      refused.clear();
      return this.#options.revise(current, items, (item, error) => refused.set(item, error));
    };
    const start = await this.settled(call);
    try {
      const result = await commit(this.#arm, this.#target, start, revise, call);
      return items.map((item) => refused.get(item) ?? result);
    } catch (error) {
      if (!isRejection(error)) throw error;
      // A resource that fails again, or is locked, does so whatever the items.
      const blameless =
        (hasFailed(start) && error.kind === 'failed') || error.message.includes('ScopeLocked');
      if (items.length === 1 || blameless) return items.map(() => error);
      const half = Math.ceil(items.length / 2);
      return [
        ...(await this.#apply(items.slice(0, half), call)),
        ...(await this.#apply(items.slice(half), call)),
      ];
    }
  }
}
