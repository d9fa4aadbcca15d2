import PQueue from 'p-queue';
import type { Clock } from '../clock.ts';
import type { Call } from '../runtime.ts';

const FEWEST_OPEN = 4;
/** A reply counts as slow beyond both: this many times its operation's usual time, and this long. */
const SLOW_FACTOR = 4;
const SLOW_MS = 1000;

/** Caps the requests open at once. The cap falls when the server struggles, and creeps back. */
export class RequestBudget {
  readonly #clock: Clock;
  readonly #most: number;
  readonly #queue: PQueue;
  readonly #usualMs = new Map<string, number>();
  #limit: number;
  #loweredAt = -Infinity;

  constructor(clock: Clock, most: number) {
    this.#clock = clock;
    this.#most = this.#limit = most;
    this.#queue = new PQueue({ concurrency: most });
  }

  get state() {
    return { open: this.#queue.pending, waiting: this.#queue.size, limit: this.#queue.concurrency };
  }

  run<T>(send: () => Promise<T>, { signal, priority }: Call): Promise<T> {
    return this.#queue.add(send, { signal, priority: priority === 'background' ? 0 : 1 });
  }

  /** `failed` is for a server in trouble, not for an ordinary refusal. */
  record(operation: string, begunAt: number, failed: boolean): void {
    const now = this.#clock.now();
    const slow = !failed && this.#isSlow(operation, now - begunAt);
    if (!failed && !slow) {
      this.#limit = Math.min(this.#most, this.#limit + 0.25);
    } else if (begunAt > this.#loweredAt) {
      // Requests already open at the last cut describe the old load, and do not cut again.
      this.#loweredAt = now;
      this.#limit = Math.max(Math.min(FEWEST_OPEN, this.#most), this.#limit / 2);
    }
    this.#queue.concurrency = Math.floor(this.#limit);
  }

  #isSlow(operation: string, ms: number): boolean {
    const usual = this.#usualMs.get(operation) ?? ms;
    // Falls at once and rises slowly, so it follows the unloaded server.
    this.#usualMs.set(operation, Math.min(ms, usual + (ms - usual) / 20));
    return ms > Math.max(SLOW_MS, usual * SLOW_FACTOR);
  }
}
