/** A busy process fires its timers before it reads its sockets, so a reply that is already there gets this long. */
const GRACE_MS = 200;

/**
 * Runs `work`, and a second copy if the first has not ended after `afterMs` and `mayRepeat` allows it. The first copy
 * to end decides, and the other is aborted.
 */
export async function hedged<T>(
  work: (signal: AbortSignal) => Promise<T>,
  {
    afterMs,
    mayRepeat,
    signal,
  }: { afterMs: number; mayRepeat: () => boolean; signal: AbortSignal | undefined },
): Promise<T> {
  const ended = new AbortController();
  const leave = () => ended.abort(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener('abort', leave);
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const start = () => void work(ended.signal).then(resolve, reject);
  let timer = setTimeout(() => (timer = setTimeout(() => mayRepeat() && start(), GRACE_MS)), afterMs);
  start();
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', leave);
    ended.abort(null);
  }
}
