import type { Service } from '@fairlead/core';
import { pause, type Context } from '../context.ts';
import { safeText } from '../describe.ts';
import type { ServiceReporter } from './reporter.ts';
import { followsTargets, type Cause } from './state.ts';
import { progressVerdict, readyCondition } from './status.ts';

/** A wait is written at once while the condition is True. Any other is worth a write only if it lasts this long. */
const WORTH_TELLING_MS = 10_000;
const EARLIER_PASS = 'an earlier change to end, so that the latest edit can be applied';

/** Keeps the condition of one Service true to a pass that is still at work. */
export class Progress {
  readonly #context: Context;
  readonly #reporter: ServiceReporter;
  readonly #service: Service;
  readonly #cause: Cause;
  readonly #ended = new AbortController();
  #waitsFor: string | undefined;
  /** Writes go one at a time, so that none lands after the pass's result. */
  #writes = Promise.resolve();

  constructor(context: Context, reporter: ServiceReporter, service: Service, cause: Cause) {
    this.#context = context;
    this.#reporter = reporter;
    this.#service = service;
    this.#cause = cause;
  }

  /** Members that follow their nodes are no change of the spec, and leave the condition alone. */
  report(waitsFor: string): void {
    if (!followsTargets(this.#cause)) this.#tell(waitsFor);
  }

  /** The Service was edited after this pass read it. */
  reportEdit(): void {
    this.#tell(EARLIER_PASS);
  }

  #tell(waitsFor: string): void {
    if (waitsFor === this.#waitsFor) return;
    this.#waitsFor = waitsFor;
    const latest = this.#reporter.latest(this.#service);
    const claimsToMatch =
      latest && !latest.metadata.deletionTimestamp && readyCondition(latest)?.status === 'True';
    if (claimsToMatch) return this.#write(waitsFor);
    void pause(this.#context, WORTH_TELLING_MS, this.#ended.signal).then(() => this.#write(waitsFor));
  }

  /** Resolves once nothing more will be written. */
  end(): Promise<void> {
    this.#ended.abort();
    return this.#writes;
  }

  #write(waitsFor: string): void {
    this.#writes = this.#writes.then(async () => {
      if (this.#ended.signal.aborted || waitsFor !== this.#waitsFor) return;
      const text = safeText(waitsFor, this.#context.runtime.secrets);
      await this.#reporter.tryCondition(this.#service, progressVerdict(this.#service, text));
    });
  }
}
