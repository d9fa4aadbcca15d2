import type { Clock } from '../clock.ts';
import type { Call } from '../runtime.ts';
import { Batcher } from './batcher.ts';

export interface SharedReadOptions<T> {
  clock: Clock;
  read(call: Call): Promise<T>;
  gatherMs?: number;
}

/** One list for everyone who wants it at about the same time. Failures are never remembered. */
export class SharedRead<T> {
  readonly #clock: Clock;
  readonly #batcher: Batcher<number, T>;
  #last: { begunAt: number; value: T } | undefined;

  constructor(options: SharedReadOptions<T>) {
    const { clock, gatherMs } = options;
    this.#clock = clock;
    this.#batcher = new Batcher({
      clock,
      gatherMs,
      run: async (times, call) => {
        const newest = times.reduce((a, b) => Math.max(a, b));
        if (!this.#last || this.#last.begunAt <= newest) {
          const begunAt = clock.now();
          this.#last = { begunAt, value: await options.read(call) };
        }
        const { value } = this.#last;
        return times.map(() => value);
      },
    });
  }

  /**
   * The result of a read that began after `since`, a time on the clock. The default is now, which is
   * after the caller's last write. `-Infinity` takes any earlier result. Do not change what you get.
   */
  get(call: Call = {}, since = this.#clock.now()): Promise<T> {
    if (this.#last && this.#last.begunAt > since) return Promise.resolve(this.#last.value);
    return this.#batcher.submit(since, call);
  }
}
