import { Poller, type Call, type Clock } from '@fairlead/core';

/** An amphora is a virtual machine, and a busy cloud takes many minutes to boot one. */
const LONGEST_WAIT_MS = 20 * 60_000;

export const isPending = (status: string | undefined) => status?.startsWith('PENDING_') ?? false;

export interface SettlingOptions<Key> {
  clock: Clock;
  /** Each key's provisioning status. Leave out only those that are surely gone. */
  read(keys: Key[], call: Call): Promise<ReadonlyMap<Key, string>>;
}

/** Waits for load balancers to leave their pending states, all on one poll. */
export class Settling<Key extends { id: string }> {
  readonly #poller: Poller<Key, string>;

  constructor(options: SettlingOptions<Key>) {
    this.#poller = new Poller(options);
  }

  /** Resolves with the status that it ends in; undefined when it is gone. `kind` names the write that has just been sent. */
  async until(key: Key, { signal, priority }: Call, kind?: string): Promise<string | undefined> {
    const what = `load balancer ${key.id} to finish a change`;
    const options = { signal, priority, what, kind, timeoutMs: LONGEST_WAIT_MS };
    const status = await this.#poller.until(key, (now) => !isPending(now), options);
    return status === 'DELETED' ? undefined : status;
  }
}
