/** A kind's schedule rests on at least this many of its latest waits, and at most that many. */
const FEWEST_SAMPLES = 3;
const MOST_SAMPLES = 16;
/** After this many waits in a row needed one poll, the next also polls earlier, in case the cloud has become quicker. */
const WAITS_BEFORE_CHECK = 3;

export interface Intervals {
  minIntervalMs: number;
  maxIntervalMs: number;
  pauseShare: number;
  pollsPerRange: number;
}

/** When one wait polls. Every time is an age: milliseconds since the wait began. */
export interface PollSchedule {
  /** The shortest pause between two polls. */
  leastMs: number;
  /** The age at which to poll, given the age at the last poll. */
  next(lastPollMs: number): number;
  /** The operation still ran at the first age, and had ended at the second. */
  ended(runningAtMs: number, endedByMs: number): void;
}

/** The pause of a wait that nothing is known about. */
export const plainPauseMs = (ageMs: number, { maxIntervalMs, pauseShare }: Intervals) =>
  Math.min(ageMs * pauseShare, maxIntervalMs);

/** Learns how long one kind of operation takes, and polls only from its earliest likely end. */
export class Durations {
  readonly #intervals: Intervals;
  /** For each of the latest waits, the last age at which its operation still ran. */
  #samples: number[] = [];
  #overAtOnceInARow = 0;

  constructor(intervals: Intervals) {
    this.#intervals = intervals;
  }

  schedule(): PollSchedule {
    const { minIntervalMs, maxIntervalMs, pollsPerRange } = this.#intervals;
    if (this.#samples.length < FEWEST_SAMPLES) {
      return {
        leastMs: minIntervalMs,
        next: (ageMs) => ageMs + plainPauseMs(ageMs, this.#intervals),
        ended: (ms) => this.#add(ms),
      };
    }
    const sorted = this.#samples.toSorted((a, b) => a - b);
    // Twice the middle half is the whole range of an even spread, and one outlier does not stretch it.
    const rangeMs = 2 * (quantile(sorted, 0.75) - quantile(sorted, 0.25));
    const shortestMs = quantile(sorted, 0);
    // The shortest pause spares a slow cloud. A kind that ends within it is polled sooner, at no more cost.
    const leastMs = Math.min(minIntervalMs, Math.max(minIntervalMs / 4, quantile(sorted, 0.5)));
    const pauseMs = (ageMs: number) =>
      Math.max(leastMs, plainPauseMs(ageMs, this.#intervals), Math.min(rangeMs / pollsPerRange, ageMs));
    const stepMs = pauseMs(shortestMs);
    const isCheck = this.#overAtOnceInARow >= WAITS_BEFORE_CHECK;
    const firstMs = isCheck ? Math.max(shortestMs - stepMs, shortestMs / 2) : shortestMs + stepMs;
    return {
      leastMs,
      // An operation can fail long before it would have ended, so no pause is endless.
      next: (ageMs) =>
        Math.min(ageMs < firstMs ? firstMs : ageMs + pauseMs(ageMs), ageMs + 10 * maxIntervalMs),
      ended: (runningAtMs, endedByMs) => {
        const wasOverAtOnce = runningAtMs < firstMs;
        this.#overAtOnceInARow = wasOverAtOnce && !isCheck ? this.#overAtOnceInARow + 1 : 0;
        if (wasOverAtOnce && isCheck && firstMs > minIntervalMs) this.#samples = [];
        else this.#add(Math.max(runningAtMs, Math.min(endedByMs, firstMs) - stepMs));
      },
    };
  }

  #add(ms: number): void {
    this.#samples = [...this.#samples, ms].slice(-MOST_SAMPLES);
  }
}

function quantile(sorted: number[], share: number): number {
  const position = (sorted.length - 1) * share;
  const [below = 0, above = below] = sorted.slice(Math.floor(position));
  return below + (above - below) * (position % 1);
}
