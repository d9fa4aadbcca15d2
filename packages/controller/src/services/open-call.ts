import { setMaxListeners } from 'node:events';
import { FairleadError, type Service, type ServiceCall, type Step } from '@fairlead/core';
import { isPublished } from '@fairlead/core/internal';
import { inputsOf } from './inputs.ts';
import { mayBePaused, PAUSED } from './pause.ts';
import type { Progress } from './progress.ts';
import { followsTargets, isRoutine, priorityOf, type Cause } from './state.ts';

/** Why a pass runs, and who hears of its writes. */
export interface Occasion {
  cause: Cause;
  onStep?: () => void;
}

const interruption = (message: string) => new FairleadError('fenced', message, { retryable: true });

/** One call of the backend, which a change of its Service may cut short. */
export class OpenCall {
  readonly #service: Service;
  readonly #cause: Cause;
  readonly #progress: Progress;
  readonly #stop = new AbortController();
  /** The steps of the present round that are not done. */
  #steps: Step[] = [];
  #hasWaited = false;
  #isOutdated = false;
  readonly hooks: ServiceCall & { signal: AbortSignal };

  constructor(service: Service, { cause, onStep }: Occasion, progress: Progress) {
    this.#service = service;
    this.#cause = cause;
    this.#progress = progress;
    // A backend may have many requests and waits open for one Service.
    setMaxListeners(0, this.#stop.signal);
    this.hooks = {
      signal: this.#stop.signal,
      priority: priorityOf(cause),
      beforeSteps: (steps) => void (this.#steps = steps),
      onStep: ({ summary }) => {
        const index = this.#steps.findIndex((step) => step.summary === summary);
        if (index >= 0) this.#steps = this.#steps.toSpliced(index, 1);
        onStep?.();
      },
      onWaiting: (what) => {
        this.#hasWaited = true;
        progress.report(what);
        this.#giveWay();
      },
    };
  }

  abort(reason: unknown): void {
    this.#stop.abort(reason);
  }

  /** `isWanted` says whether the Service, as it is now, still asks for a load balancer. */
  onChange(now: Service, isWanted: boolean): void {
    if (mayBePaused(now)) return this.abort(interruption(PAUSED.message));
    if (inputsOf(now) === inputsOf(this.#service)) return;
    this.#isOutdated = true;
    if (isWanted) this.#progress.reportEdit();
    this.#giveWay();
  }

  /**
   * A narrowing must not sit out a long wait of an older pass. But a create that is cut could land after the next pass
   * has looked, and so could an older edit. So the call ends only while it has nothing to write, or just routine updates.
   */
  #giveWay(): void {
    const canBeDropped = ({ action }: Step) =>
      (followsTargets(this.#cause) || isRoutine(this.#cause)) && action === 'update';
    const givesWay =
      this.#isOutdated && this.#hasWaited && isPublished(this.#service) && this.#steps.every(canBeDropped);
    if (givesWay) this.abort(interruption('the Service has changed'));
  }
}
