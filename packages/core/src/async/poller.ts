import { cached } from '../cached.ts';
import type { Clock } from '../clock.ts';
import { explain, FairleadError, isTransient } from '../errors.ts';
import type { Call } from '../runtime.ts';
import { abortable, onBehalfOf } from './abort.ts';
import { Durations, plainPauseMs, type Intervals, type PollSchedule } from './poll-schedule.ts';

export interface PollerOptions<Key, State> {
  clock: Clock;
  /** The present state of every key that someone waits for. Leave out those that do not exist. */
  read(keys: Key[], call: Call): Promise<ReadonlyMap<Key, State>>;
  /** Until a wait's `kind` is learned, the pause between polls is this share of its age. The default is 1/20. */
  pauseShare?: number;
  /** The bounds of that pause. A kind that proves quicker than the lower one gets down to a quarter of it. */
  minIntervalMs?: number;
  maxIntervalMs?: number;
  /** How many polls cover the range of a learned kind's durations. More notice the end sooner. The default is 8. */
  pollsPerRange?: number;
  /** Where a few keys cost a request each: with up to this many waiters, a poll reads only those that are due. */
  pollsApartUpTo?: number;
}

export interface WaitOptions extends Call {
  /** Completes "timed out waiting for …". */
  what: string;
  timeoutMs: number;
  /**
   * Names operations that take about equally long, such as `create`. After three of a kind, a `Poller` polls only
   * around the expected end. Give it only to a wait that begins when its operation does.
   */
  kind?: string | undefined;
}

interface Waiter<Key, State> extends PromiseWithResolvers<State | undefined> {
  key: Key;
  done(state: State | undefined): boolean;
  options: WaitOptions;
  since: number;
  schedule: PollSchedule;
  /** Its age at the last poll, and at the last one that found the operation running. */
  polledAtMs: number;
  runningAtMs: number;
}

/** Many waiters on one poll. A waiter sees only polls that began after it joined. */
export class Poller<Key, State> {
  readonly #options: PollerOptions<Key, State>;
  readonly #waiters = new Set<Waiter<Key, State>>();
  readonly #intervals: Intervals;
  readonly #kinds = new Map<string, Durations>();
  #running = false;

  constructor(options: PollerOptions<Key, State>) {
    const { minIntervalMs = 100, maxIntervalMs = 3000, pauseShare = 1 / 20, pollsPerRange = 8 } = options;
    this.#options = options;
    this.#intervals = { minIntervalMs, maxIntervalMs, pauseShare, pollsPerRange };
  }

  /** Resolves with the first state that `done` accepts. `done` may throw to end the wait. */
  async until(
    key: Key,
    done: (state: State | undefined) => boolean,
    options: WaitOptions,
  ): Promise<State | undefined> {
    const since = this.#options.clock.now();
    const timing = {
      since,
      schedule: this.#durationsOf(options.kind).schedule(),
      polledAtMs: 0,
      runningAtMs: 0,
    };
    const waiter = { key, done, options, ...timing, ...Promise.withResolvers<State | undefined>() };
    this.#waiters.add(waiter);
    if (!this.#running) void this.#run();
    try {
      return await abortable(waiter.promise, options.signal);
    } finally {
      this.#waiters.delete(waiter);
    }
  }

  #durationsOf(kind: string | undefined): Durations {
    if (kind === undefined) return new Durations(this.#intervals);
    return cached(this.#kinds, kind, () => new Durations(this.#intervals));
  }

  async #run(): Promise<void> {
    const { clock, pollsApartUpTo = 0 } = this.#options;
    this.#running = true;
    let lastPollAt = -Infinity;
    let dueInMs = 0;
    while (this.#waiters.size > 0) {
      // Short naps, so that a newcomer never waits out the long pause of an older wait.
      const napMs = this.#waiters
        .values()
        .reduce((ms, { schedule }) => Math.min(ms, schedule.leastMs), Infinity);
      await clock.sleep(dueInMs > 0 ? Math.min(Math.ceil(dueInMs), napMs) : napMs);
      const now = clock.now();
      const apart = this.#waiters.size <= pollsApartUpTo;
      dueInMs = this.#nextPollAt(apart ? -Infinity : lastPollAt) - now;
      if (dueInMs > 0) continue;
      lastPollAt = now;
      const waiters = [...this.#waiters].filter((waiter) => !apart || dueAt(waiter) <= now);
      await this.#poll(waiters, now);
    }
    this.#running = false;
  }

  #nextPollAt(lastPollAt: number): number {
    let [wanted, deadline, youngestMs] = [Infinity, Infinity, Infinity];
    for (const waiter of this.#waiters) {
      const { since, options } = waiter;
      wanted = Math.min(wanted, dueAt(waiter));
      deadline = Math.min(deadline, since + options.timeoutMs);
      youngestMs = Math.min(youngestMs, lastPollAt - since);
    }
    // Many schedules together never poll more often than the youngest wait would with none.
    return Math.min(deadline, Math.max(wanted, lastPollAt + plainPauseMs(youngestMs, this.#intervals)));
  }

  async #poll(waiters: Waiter<Key, State>[], begunAt: number): Promise<void> {
    const keys = [...new Set(waiters.map(({ key }) => key))];
    const calls = waiters.map(({ options }) => options);
    const reading = onBehalfOf(calls, (call) => this.#options.read(keys, call));
    for (const waiter of waiters) {
      let failure = '';
      waiter.polledAtMs = begunAt - waiter.since;
      try {
        const state = (await reading).get(waiter.key);
        if (waiter.done(state)) {
          waiter.schedule.ended(waiter.runningAtMs, waiter.polledAtMs);
          waiter.resolve(state);
          continue;
        }
        waiter.runningAtMs = waiter.polledAtMs;
      } catch (error) {
        // A failed poll says nothing about the operation; what `done` throws does.
        const pollFailed = await reading.then(() => false, isTransient);
        if (pollFailed) failure = `; the last poll failed: ${explain(error)}`;
        else waiter.reject(error);
      }
      if (overdue(waiter, this.#options.clock.now())) {
        const { what, timeoutMs } = waiter.options;
        const message = `timed out after ${timeoutMs / 1000} s waiting for ${what}${failure}`;
        waiter.reject(new FairleadError('timeout', message));
      }
    }
  }
}

function dueAt<Key, State>({ since, schedule, polledAtMs, options }: Waiter<Key, State>): number {
  return since + Math.min(schedule.next(polledAtMs), options.timeoutMs);
}

function overdue({ since, options }: { since: number; options: WaitOptions }, now: number): boolean {
  return now - since >= options.timeoutMs;
}

/** Polls one thing until `check` returns a value. Prefer a `Poller` where one list serves many. */
export async function waitFor<T>(
  check: (call: Call) => Promise<T | undefined>,
  options: Omit<WaitOptions & PollerOptions<never, never>, 'read' | 'kind' | 'pollsPerRange'>,
): Promise<T> {
  const read = async (_: unknown, call: Call) => new Map([[0, await check(call)]]);
  const found = await new Poller({ ...options, read }).until(0, (value) => value !== undefined, options);
  return found as T;
}
