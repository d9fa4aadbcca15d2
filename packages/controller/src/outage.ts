import { isKind } from '@fairlead/core';
import { pause, type Context } from './context.ts';

const SHORTEST_PAUSE_MS = 4000;
/** The pause grows with the outage, to two minutes after an hour. */
const PAUSE_SHARE = 1 / 30;

interface Stranded {
  since: number;
  failedAt: number;
  /** The server's `Retry-After` ends then. */
  notBefore: number;
}

/**
 * The keys whose last pass could not reach its API. Each keeps its own back-off. Besides, one at a time looks whether the
 * API is back, and the first that gets through wakes the rest.
 */
export class Outage {
  readonly #context: Context;
  readonly #wake: (key: string) => boolean;
  /** The longest untried comes first. */
  readonly #stranded = new Map<string, Stranded>();
  #isScouting = false;

  /** `wake` ends a key's back-off, and is false for one whose pass runs. */
  constructor(context: Context, wake: (key: string) => boolean) {
    this.#context = context;
    this.#wake = wake;
  }

  noteFailure(key: string, error: unknown): void {
    const now = this.#context.runtime.clock.now();
    const since = this.#stranded.get(key)?.since ?? now;
    this.#stranded.delete(key);
    if (!isKind(error, 'unavailable', 'timeout') || !error.retryable) return;
    this.#stranded.set(key, { since, failedAt: now, notBefore: now + (error.retryAfterMs ?? 0) });
    if (!this.#isScouting) void this.#scout();
  }

  /**
   * The pass that began at `begunAt` got through. That is news only if its key was stranded too, and only for those that
   * failed before it began. Otherwise a key that fails for a cause of its own would be woken by every other's success.
   */
  noteReached(key: string, begunAt: number): void {
    if (!this.#stranded.delete(key)) return;
    for (const [other, { failedAt }] of this.#wakeable()) if (failedAt <= begunAt) this.#wake(other);
  }

  #wakeable(): [string, Stranded][] {
    const now = this.#context.runtime.clock.now();
    return [...this.#stranded].filter(([, { notBefore }]) => notBefore <= now);
  }

  async #scout(): Promise<void> {
    const { clock } = this.#context.runtime;
    this.#isScouting = true;
    let scoutedAt = clock.now();
    // Short naps, so that a new outage does not wait out the long pause of an old one.
    while (this.#stranded.size > 0 && (await pause(this.#context, SHORTEST_PAUSE_MS))) {
      const now = clock.now();
      const isWorthALook = ({ since }: Stranded) =>
        now - scoutedAt >= (now - since) * PAUSE_SHARE - SHORTEST_PAUSE_MS;
      if (this.#wakeable().some(([key, stranded]) => isWorthALook(stranded) && this.#wake(key)))
        scoutedAt = now;
    }
    this.#isScouting = false;
  }
}
