import { setTimeout } from 'node:timers/promises';

export interface Clock {
  /** Monotonic milliseconds; only differences mean anything. */
  now(): number;
  /** Rejects with the signal's reason once it aborts. An `idle` pause does not keep the process alive. */
  sleep(ms: number, signal?: AbortSignal, options?: { idle?: boolean }): Promise<void>;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  sleep: (ms, signal, { idle = false } = {}) =>
    setTimeout(Math.max(0, ms), undefined, { signal, ref: !idle }).catch((error: unknown) => {
      throw signal?.reason ?? error;
    }),
};
