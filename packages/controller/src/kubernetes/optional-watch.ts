import { HttpError } from '@fairlead/core';
import type { Context } from '../context.ts';
import { Informer, type Change } from './informer.ts';
import type { ApiObject, Kind } from './kinds.ts';

/** A right that was missing is asked for again after this long, so that granting it needs no restart. */
export const ASK_AGAIN_MS = 5 * 60_000;

/** A server that is too old to have the kind counts as forbidding it. */
export const isForbidden = (error: unknown) =>
  error instanceof HttpError && [403, 404].includes(error.status);

type WatchState<T extends ApiObject> =
  | { name: 'off' }
  | { name: 'starting' | 'on'; informer: Informer<T>; stop: AbortController; started: Promise<void> }
  | { name: 'forbidden'; at: number };

interface Listeners<T> {
  /** What is lost without the right to list and watch, for the log. */
  loss: string;
  onChange(change: Change<T>): void;
  onList?(): void;
  /** The watch broke, and starts again by itself. */
  onFailure?(): void;
  /** The watch was stopped or forbidden, and what it told is no longer kept current. */
  onEnd?(): void;
}

/** A watch that runs only while something needs it, on a kind that the role may forbid. */
export class OptionalWatch<T extends ApiObject> {
  readonly #context: Context;
  readonly #kind: Kind<T>;
  readonly #listeners: Listeners<T>;
  #state: WatchState<T> = { name: 'off' };
  #hasWarned = false;

  constructor(context: Context, kind: Kind<T>, listeners: Listeners<T>) {
    this.#context = context;
    this.#kind = kind;
    this.#listeners = listeners;
  }

  /** Undefined unless the watch runs. */
  get cache(): Informer<T> | undefined {
    return this.#state.name === 'on' ? this.#state.informer : undefined;
  }

  /** Resolves once the watch runs or is known to be forbidden. Any other failure rejects. */
  async start(): Promise<void> {
    const state = this.#state;
    const { ownClient, runtime, watchTimeoutMs } = this.#context;
    if ('started' in state) return state.started;
    if (state.name === 'forbidden' && runtime.clock.now() - state.at < ASK_AGAIN_MS) return;
    const [informer, stop] = [
      new Informer(this.#kind, ownClient, runtime, watchTimeoutMs),
      new AbortController(),
    ];
    informer.onChange((change) => stop.signal.aborted || this.#listeners.onChange(change));
    informer.onList(() => this.#listeners.onList?.());
    informer.onFailure((error) => {
      if (isForbidden(error)) this.#forbid();
      else this.#listeners.onFailure?.();
    });
    const started = this.#sync(informer, stop.signal);
    this.#state = { name: 'starting', informer, stop, started };
    return started;
  }

  /** A watch that is still starting goes on, since someone waits for it. */
  stop(): void {
    if (this.#state.name === 'on') this.#end({ name: 'off' });
  }

  async #sync(informer: Informer<T>, stopped: AbortSignal): Promise<void> {
    try {
      await informer.sync({ signal: AbortSignal.any([stopped, this.#context.signal]) });
      if (this.#state.name === 'starting') this.#state = { ...this.#state, name: 'on' };
    } catch (error) {
      if (isForbidden(error)) return this.#forbid();
      this.#end({ name: 'off' });
      throw error;
    }
  }

  #forbid(): void {
    const { clock, logger } = this.#context.runtime;
    this.#end({ name: 'forbidden', at: clock.now() });
    if (!this.#hasWarned)
      logger.info({ resource: this.#kind.name }, `${this.#listeners.loss}; see fairlead doctor`);
    this.#hasWarned = true;
  }

  #end(next: WatchState<T>): void {
    const last = this.#state;
    this.#state = next;
    if ('stop' in last) last.stop.abort();
    if (last.name === 'on') this.#listeners.onEnd?.();
  }
}
