import type { Clock } from '../clock.ts';
import { explain, FairleadError, isTransient } from '../errors.ts';
import type { Call } from '../runtime.ts';
import { abortable, onBehalfOf } from './abort.ts';

export interface PollerOptions<Key, State> {
  clock: Clock;
  /** The present state of every key that someone waits for. Leave out those that do not exist. */
  read(keys: Key[], call: Call): Promise<ReadonlyMap<Key, State>>;
  /** The pause between polls is a twentieth of the youngest wait, within these bounds. */
  minIntervalMs?: number;
  maxIntervalMs?: number;
}

export interface WaitOptions extends Call {
  /** Completes "timed out waiting for …". */
  what: string;
  timeoutMs: number;
}

interface Waiter<Key, State> extends PromiseWithResolvers<State | undefined> {
  key: Key;
  done(state: State | undefined): boolean;
  options: WaitOptions;
  since: number;
}

/** Many waiters on one poll. A waiter sees only polls that began after it joined. */
export class Poller<Key, State> {
  readonly #options: PollerOptions<Key, State>;
  readonly #waiters = new Set<Waiter<Key, State>>();
  #running = false;

  constructor(options: PollerOptions<Key, State>) {
    this.#options = options;
  }

  /** Resolves with the first state that `done` accepts. `done` may throw to end the wait. */
  async until(
    key: Key,
    done: (state: State | undefined) => boolean,
    options: WaitOptions,
  ): Promise<State | undefined> {
    const since = this.#options.clock.now();
    const waiter = { key, done, options, since, ...Promise.withResolvers<State | undefined>() };
    this.#waiters.add(waiter);
    if (!this.#running) void this.#run();
    try {
      return await abortable(waiter.promise, options.signal);
    } finally {
      this.#waiters.delete(waiter);
    }
  }

  async #run(): Promise<void> {
    const { clock, minIntervalMs = 100, maxIntervalMs = 3000 } = this.#options;
    this.#running = true;
    let lastPollAt = -Infinity;
    while (this.#waiters.size > 0) {
      // Short naps, so that a newcomer never waits out the long pause of an older wait.
      await clock.sleep(minIntervalMs);
      const waiters = [...this.#waiters];
      const now = clock.now();
      const youngest = waiters.reduce((age, { since }) => Math.min(age, now - since), Infinity);
      const due = now - lastPollAt >= Math.min(youngest / 20, maxIntervalMs);
      if (waiters.length === 0 || !(due || waiters.some((waiter) => overdue(waiter, now)))) continue;
      lastPollAt = now;
      await this.#poll(waiters);
    }
    this.#running = false;
  }

  async #poll(waiters: Waiter<Key, State>[]): Promise<void> {
    const keys = [...new Set(waiters.map(({ key }) => key))];
    const calls = waiters.map(({ options }) => options);
    const reading = onBehalfOf(calls, (call) => this.#options.read(keys, call));
    for (const waiter of waiters) {
      let failure = '';
      try {
        const state = (await reading).get(waiter.key);
        if (waiter.done(state)) {
          waiter.resolve(state);
          continue;
        }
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

function overdue({ since, options }: { since: number; options: WaitOptions }, now: number): boolean {
  return now - since >= options.timeoutMs;
}

/** Polls one thing until `check` returns a value. Prefer a `Poller` where one list serves many. */
export async function waitFor<T>(
  check: (call: Call) => Promise<T | undefined>,
  options: WaitOptions & Omit<PollerOptions<never, never>, 'read'>,
): Promise<T> {
  const read = async (_: unknown, call: Call) => new Map([[0, await check(call)]]);
  const found = await new Poller({ ...options, read }).until(0, (value) => value !== undefined, options);
  return found as T;
}
