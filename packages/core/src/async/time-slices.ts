/** Short enough that a Lease is renewed in time, even on a small share of a core. */
const SLICE_MS = 10;

const waiting: (() => void)[] = [];
/** Undefined while nothing has run in this turn of the event loop. It is real time, since it stands for CPU time. */
let sliceEndsAt: number | undefined;

function hasTime(): boolean {
  if (sliceEndsAt === undefined) {
    sliceEndsAt = performance.now() + SLICE_MS;
    setImmediate(() => {
      sliceEndsAt = undefined;
      while (waiting.length > 0 && hasTime()) waiting.shift()?.();
    });
  }
  return performance.now() < sliceEndsAt;
}

/**
 * Runs a computation now, or after timers and sockets have had their turn. One shared reply can wake a thousand
 * passes, which would otherwise all plan before anything else is heard.
 */
export function inSlice<T>(compute: () => T, { first = false } = {}): Promise<T> {
  return new Promise((resolve) => {
    const run = () => resolve(new Promise<T>((settle) => settle(compute())));
    if (hasTime()) run();
    else if (first) waiting.unshift(run);
    else waiting.push(run);
  });
}
