import { FairleadError, Poller, type Call, type Clock, type PassCall } from '@fairlead/core';

/** An amphora is a virtual machine, and a busy cloud takes many minutes to boot one. */
const LONGEST_WAIT_MS = 20 * 60_000;
/** A change of a load balancer that is built takes a few seconds. */
const STALLED_MS = 10_000;

export const isPending = (status: string | undefined) => status?.startsWith('PENDING_') ?? false;

export interface SettlingOptions<Key> {
  clock: Clock;
  /** Each key's provisioning status. Leave out only those that are surely gone. */
  read(keys: Key[], call: Call): Promise<ReadonlyMap<Key, string>>;
}

/** Waits for load balancers to leave their pending states, all on one poll. */
export class Settling<Key extends { id: string }> {
  readonly #clock: Clock;
  readonly #poller: Poller<Key, string>;

  constructor(options: SettlingOptions<Key>) {
    this.#clock = options.clock;
    this.#poller = new Poller(options);
  }

  /**
   * Resolves with the status that it ends in; undefined when it is gone. `kind` names the write that has just been sent.
   * A wait that has stalled fails once the pass is outdated, so that the next pass can narrow what Neutron holds.
   */
  async until(
    key: Key,
    call: Call & Pick<PassCall, 'isOutdated'>,
    kind?: string,
  ): Promise<string | undefined> {
    const status = await this.#wait(key, call, kind, () => call.isOutdated?.() ?? false);
    if (!isPending(status)) return status === 'DELETED' ? undefined : status;
    throw new FairleadError(
      'timeout',
      `load balancer ${key.id} is still ${status}, so the Service's latest edit goes first`,
    );
  }

  /** Whether it comes to rest before the wait counts as stalled. */
  async restsSoon(key: Key, call: Call): Promise<boolean> {
    return !isPending(await this.#wait(key, call, undefined, () => true));
  }

  #wait(key: Key, { signal, priority }: Call, kind: string | undefined, endsIfStalled: () => boolean) {
    const what = `load balancer ${key.id} to finish a change`;
    const stalledAt = this.#clock.now() + STALLED_MS;
    const ends = (status: string | undefined) =>
      !isPending(status) || (this.#clock.now() >= stalledAt && endsIfStalled());
    return this.#poller.until(key, ends, { signal, priority, what, kind, timeoutMs: LONGEST_WAIT_MS });
  }
}
