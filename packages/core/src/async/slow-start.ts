import PQueue from 'p-queue';
import type { Clock } from '../clock.ts';
import type { Call } from '../runtime.ts';

const FIRST_OPEN = 4;
const FEWEST_OPEN = 2;
const MOST_OPEN = 32;
const SLOW_MS = 5000;

/**
 * For requests that a server takes in turn behind a lock. Sending all at once gains nothing there, and the
 * last would outwait the lock. This starts with a few, and opens more only while the replies come quickly.
 */
export class SlowStart {
  readonly #clock: Clock;
  readonly #queue = new PQueue({ concurrency: FIRST_OPEN });

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  run<T>(send: () => Promise<T>, { signal }: Call): Promise<T> {
    const timed = async () => {
      const begunAt = this.#clock.now();
      try {
        return await send();
      } finally {
        const open = this.#queue.concurrency;
        const slow = this.#clock.now() - begunAt > SLOW_MS;
        this.#queue.concurrency = slow ? Math.max(FEWEST_OPEN, open >> 1) : Math.min(MOST_OPEN, open + 1);
      }
    };
    return this.#queue.add(timed, { signal });
  }
}
