import { setTimeout } from 'node:timers/promises';

export interface Clock {
  /** Monotonic milliseconds; only differences mean anything. */
  now(): number;
  /** Rejects with the signal's reason once it aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  sleep: (ms, signal) =>
    setTimeout(Math.max(0, ms), undefined, { signal }).catch((error: unknown) => {
      throw signal?.reason ?? error;
    }),
};
