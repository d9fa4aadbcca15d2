import { KeyedLock } from '../async/keyed-lock.ts';
import { cached } from '../cached.ts';
import type { Clock } from '../clock.ts';
import type { Runtime } from '../runtime.ts';

const WINDOW_MS = 1000;
/** One stray 429 says nothing about a rate. */
const REFUSALS_TO_LEARN = 3;
const SLOWEST_PER_SECOND = 2;
const FORGET_MS = 60_000;

/** Learns the rate of a server that throttles without saying for how long, and spaces requests to stay under it. */
export class Pace {
  readonly #clock: Clock;
  readonly #turns = new KeyedLock();
  #replies: { at: number; throttled: boolean }[] = [];
  #learned: { perSecond: number; at: number } | undefined;
  #lastSentAt = -Infinity;
  #heldUntil = -Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get isLimited(): boolean {
    return this.#learned !== undefined && this.#clock.now() - this.#learned.at < FORGET_MS;
  }

  wait(signal: AbortSignal | undefined): Promise<void> {
    const pause = async () => {
      const dueAt = Math.max(this.#heldUntil, this.#lastSentAt + WINDOW_MS / this.#perSecond());
      if (dueAt > this.#clock.now()) await this.#clock.sleep(dueAt - this.#clock.now(), signal);
      this.#lastSentAt = this.#clock.now();
    };
    return this.#turns.run('', pause, signal);
  }

  noteReply(throttled: boolean): void {
    const at = this.#clock.now();
    this.#replies.push({ at, throttled });
    while (at - (this.#replies[0]?.at ?? at) > WINDOW_MS) this.#replies.shift();
    if (!throttled) return;
    const taken = this.#replies.filter((reply) => !reply.throttled);
    const isBurst = this.#replies.length - taken.length >= REFUSALS_TO_LEARN;
    if (!isBurst && !this.isLimited) return;
    this.#learned = { perSecond: Math.max(SLOWEST_PER_SECOND, taken.length), at };
    // The allowance is spent, so even spaced requests would be refused until much of it has lapsed.
    const middle = taken[Math.floor(taken.length / 2)];
    if (isBurst && middle) this.#heldUntil = middle.at + WINDOW_MS;
  }

  /** It begins just under the learned rate and rises ever faster, since the limit may have been lifted. */
  #perSecond(): number {
    if (!this.#learned) return Infinity;
    const seconds = (this.#clock.now() - this.#learned.at) / 1000;
    return this.#learned.perSecond * (0.9 + seconds ** 2 / 100);
  }
}

const paces = new WeakMap<Runtime, Map<string, Pace>>();

/** APIs behind one gateway share its limit, so their clients share one pace. */
export function paceOf(runtime: Runtime, url: string | URL): Pace {
  const byOrigin = cached(paces, runtime, () => new Map<string, Pace>());
  return cached(byOrigin, new URL(url).origin, () => new Pace(runtime.clock));
}
