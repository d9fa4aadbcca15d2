import { FairleadError, type Runtime } from '@fairlead/core';

/** Lets writes start only while this replica surely holds the Lease. A new fence is shut. */
export class WriteFence {
  #isOpen = () => false;
  #openWrites = 0;

  /** For `Runtime.beforeWrite`. It asks each time, so a process that was paused stops before any timer fires. */
  readonly check: NonNullable<Runtime['beforeWrite']> = () => {
    if (!this.#isOpen())
      throw new FairleadError('fenced', 'this replica does not lead, so it writes nothing');
    this.#openWrites++;
  };

  /** For `Runtime.afterWrite`. */
  readonly ended = (): void => {
    this.#openWrites--;
  };

  /** Writes that were let through and have no answer yet. */
  get openWrites(): number {
    return this.#openWrites;
  }

  openWhile(condition: () => boolean): void {
    this.#isOpen = condition;
  }

  shut(): void {
    this.#isOpen = () => false;
  }
}
