import type { Call } from '../runtime.ts';

/** From the lowest to the highest. */
export const PRIORITIES = ['background', 'normal', 'urgent'] as const;

/** Stops waiting when the signal aborts. The work itself goes on. */
export async function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  const aborted = Promise.withResolvers<never>();
  const onAbort = () => aborted.reject(signal.reason);
  if (signal.aborted) onAbort();
  signal.addEventListener('abort', onAbort, { once: true });
  try {
    return await Promise.race([aborted.promise, work]);
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}

/** Runs work for several callers: as urgent as the most urgent, and aborted once all have left. */
export async function onBehalfOf<T>(calls: readonly Call[], work: (call: Call) => Promise<T>): Promise<T> {
  const priority = PRIORITIES.findLast((one) => calls.some(({ priority = 'urgent' }) => priority === one));
  const signals = new Set(calls.map((call) => call.signal));
  if (signals.has(undefined)) return work({ priority });

  const shared = new AbortController();
  let remaining = signals.size;
  const leave = (signal: AbortSignal | undefined) => {
    if (--remaining === 0) shared.abort(signal?.reason);
  };
  const onAbort = (event: Event) => leave(event.target as AbortSignal);
  for (const signal of signals) {
    if (signal?.aborted) leave(signal);
    else signal?.addEventListener('abort', onAbort, { once: true });
  }
  try {
    return await work({ priority, signal: shared.signal });
  } finally {
    for (const signal of signals) signal?.removeEventListener('abort', onAbort);
  }
}
