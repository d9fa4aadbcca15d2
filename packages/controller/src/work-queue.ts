import { FairleadError } from '@fairlead/core';
import { backoffMs } from '@fairlead/core/internal';
import type { Context } from './context.ts';
import { Outage } from './outage.ts';

const RETRY = { firstMs: 1000, maxMs: 240_000 };

export interface Worker {
  /** As the `workqueue_` metrics show it. */
  name: string;
  /** Whether the key has changed in a way that no pass has tried yet. */
  isDue(key: string): boolean;
  /**
   * Reports its own failure, and then throws it to be run again later. It may also ask for a later pass.
   * A long pass calls `onReached` once its API has taken a write.
   */
  run(key: string, onReached: () => void): Promise<{ againInMs: number | undefined } | void>;
  /** Runs just before a pass that a timer starts. */
  onWake?(key: string): void;
}

interface Slot {
  failures: number;
  /** Undefined while it waits for its timer. */
  runningSince: number | undefined;
  timer: AbortController | undefined;
}

function retryDelayMs(error: unknown, failures: number): number {
  if (!(error instanceof FairleadError)) return backoffMs(RETRY, failures);
  return Math.max(error.retryAfterMs ?? 0, backoffMs(RETRY, error.retryable ? failures : Infinity));
}

/** One pass at a time for each key, and every key at once: waiting holds no worker. */
export class WorkQueue {
  readonly #context: Context;
  readonly #worker: Worker;
  readonly #slots = new Map<string, Slot>();
  readonly #outage: Outage;

  constructor(context: Context, worker: Worker) {
    this.#context = context;
    this.#worker = worker;
    this.#outage = new Outage(context, (key) => this.#wake(key));
    context.stopping.addEventListener('abort', () => this.#slots.forEach(({ timer }) => timer?.abort()));
    context.metrics?.beforeRender(() => {
      const running = [...this.#slots].flatMap(([key, { runningSince }]) =>
        runningSince === undefined ? [] : { key, ms: context.runtime.clock.now() - runningSince },
      );
      const waiting = running.filter(({ key }) => worker.isDue(key)).length;
      context.metrics?.queueSeen(worker.name, { waiting, runningMs: running.map(({ ms }) => ms) });
    });
  }

  /** Starts a pass if one is due, without waiting for a back-off. A running pass looks again when it ends. */
  poke(key: string): void {
    if (this.#slots.get(key)?.runningSince === undefined && this.#worker.isDue(key)) this.#start(key);
  }

  #start(key: string): void {
    const { runtime, stopping } = this.#context;
    if (stopping.aborted) return;
    const earlier = this.#slots.get(key);
    earlier?.timer?.abort();
    const queuedAt = runtime.clock.now();
    const slot = { failures: earlier?.failures ?? 0, runningSince: queuedAt, timer: undefined };
    this.#slots.set(key, slot);
    // Not at once: the informer may be in the middle of telling its listeners.
    this.#context.track(Promise.resolve().then(() => this.#run(key, slot, queuedAt)));
  }

  async #run(key: string, slot: Slot, queuedAt: number): Promise<void> {
    const { runtime, metrics, stopping } = this.#context;
    const begunAt = runtime.clock.now();
    let againInMs: number | undefined;
    const onReached = () => this.#outage.noteReached(key, begunAt);
    try {
      againInMs = (await this.#worker.run(key, onReached))?.againInMs;
      slot.failures = 0;
      onReached();
    } catch (error) {
      this.#outage.noteFailure(key, error);
      againInMs = retryDelayMs(error, ++slot.failures);
    }
    slot.runningSince = undefined;
    if (stopping.aborted) return;
    if (againInMs === undefined) this.#slots.delete(key);
    else void this.#startAfter(againInMs, key, slot);
    metrics?.passEnded(
      this.#worker.name,
      begunAt - queuedAt,
      runtime.clock.now() - begunAt,
      slot.failures > 0,
    );
    this.poke(key);
  }

  async #startAfter(ms: number, key: string, slot: Slot): Promise<void> {
    const { signal } = (slot.timer = new AbortController());
    await this.#context.runtime.clock.sleep(ms, signal).catch(() => {});
    if (!signal.aborted) this.#wake(key);
  }

  #wake(key: string): boolean {
    if (this.#slots.get(key)?.runningSince !== undefined) return false;
    this.#worker.onWake?.(key);
    this.#start(key);
    return true;
  }
}
