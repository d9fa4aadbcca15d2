import PQueue from 'p-queue';
import type { Clock } from '../clock.ts';
import type { Call } from '../runtime.ts';
import { PRIORITIES } from './abort.ts';

export interface LimitOptions {
  /** How many run at once at the start, at least and at most. With `first` alone, the limit is fixed. */
  first: number;
  fewest?: number;
  most?: number;
  /** What each sound reply adds to the limit. */
  growth?: number;
}

/** Caps what runs at once. The cap halves when the server struggles, and creeps back. Edits go before resyncs. */
export class AdaptiveLimit {
  readonly #clock: Clock;
  readonly #options: LimitOptions;
  readonly #queue: PQueue;
  #limit: number;
  #loweredAt = -Infinity;

  constructor(clock: Clock, options: LimitOptions) {
    this.#clock = clock;
    this.#options = options;
    this.#limit = options.first;
    this.#queue = new PQueue({ concurrency: options.first });
  }

  get state() {
    return { open: this.#queue.pending, waiting: this.#queue.size, limit: this.#queue.concurrency };
  }

  /** With `slowMs` it also records the result: work that takes longer counts as a struggle. */
  run<T>(work: () => Promise<T>, { signal, priority }: Call, slowMs?: number): Promise<T> {
    const timed = (limitMs: number) => {
      const begunAt = this.#clock.now();
      return work().finally(() => this.record(begunAt, this.#clock.now() - begunAt > limitMs));
    };
    const options = { signal, priority: PRIORITIES.indexOf(priority ?? 'urgent') };
    return this.#queue.add(slowMs === undefined ? work : () => timed(slowMs), options);
  }

  record(begunAt: number, struggled: boolean): void {
    const { first, fewest = first, most = first, growth = 0 } = this.#options;
    if (!struggled) {
      this.#limit = Math.min(most, this.#limit + growth);
    } else if (begunAt > this.#loweredAt) {
      // Requests already open at the last cut describe the old load, and do not cut again.
      this.#loweredAt = this.#clock.now();
      this.#limit = Math.max(Math.min(fewest, most), this.#limit / 2);
    }
    this.#queue.concurrency = Math.floor(this.#limit);
  }
}
