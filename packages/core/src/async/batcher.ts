import type { Clock } from '../clock.ts';
import type { Call } from '../runtime.ts';
import { abortable, onBehalfOf } from './abort.ts';

export interface BatcherOptions<Item, Result> {
  clock: Clock;
  /** Answers each item, in order. An `Error` in the list fails that item alone; a throw fails them all. */
  run(items: Item[], call: Call): Promise<(Result | Error)[]>;
  /** How long the first item waits for company. Items also gather while a batch runs. */
  gatherMs?: number;
  maxSize?: number;
}

interface Pending<Item, Result> extends PromiseWithResolvers<Result> {
  item: Item;
  call: Call;
}

/**
 * Serves concurrent callers with one request at a time. An item's batch always begins after the item
 * was submitted, so a batched read sees its caller's earlier writes.
 */
export class Batcher<Item, Result> {
  readonly #options: BatcherOptions<Item, Result>;
  #pending: Pending<Item, Result>[] = [];
  #draining = false;

  constructor(options: BatcherOptions<Item, Result>) {
    this.#options = options;
  }

  submit(item: Item, call: Call = {}): Promise<Result> {
    const entry = { item, call, ...Promise.withResolvers<Result>() };
    this.#pending.push(entry);
    if (!this.#draining) void this.#drain();
    return abortable(entry.promise, call.signal);
  }

  async #drain(): Promise<void> {
    const { clock, gatherMs = 2, maxSize = Infinity } = this.#options;
    this.#draining = true;
    while (this.#pending.length > 0) {
      await clock.sleep(gatherMs);
      this.#pending = this.#pending.filter(({ call }) => !call.signal?.aborted);
      const batch = this.#pending.splice(0, maxSize);
      if (batch.length > 0) await this.#run(batch);
    }
    this.#draining = false;
  }

  async #run(batch: Pending<Item, Result>[]): Promise<void> {
    const items = batch.map(({ item }) => item);
    const calls = batch.map(({ call }) => call);
    try {
      const results = await onBehalfOf(calls, (call) => this.#options.run(items, call));
      if (results.length !== batch.length) throw new Error('A batch must answer each of its items');
      results.forEach((result, index) =>
        result instanceof Error ? batch[index]?.reject(result) : batch[index]?.resolve(result),
      );
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }
}
