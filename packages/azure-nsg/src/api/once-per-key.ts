import { Batcher, type Call, type Clock } from '@fairlead/core';
import { cached } from '@fairlead/core/internal';

/** Callers that ask for the same key at about the same time share one run of the work, which begins after they ask. */
export function oncePerKey<T>(
  clock: Clock,
  work: (key: string, call: Call) => Promise<T>,
  gatherMs?: number,
) {
  const run = (keys: string[], call: Call) => {
    const running = new Map<string, Promise<T | Error>>();
    const start = (key: string) => work(key, call).catch((error: unknown) => error as Error);
    return Promise.all(keys.map((key) => cached(running, key, () => start(key))));
  };
  const batcher = new Batcher<string, T>({ clock, gatherMs, run });
  return (key: string, call: Call) => batcher.submit(key, call);
}
