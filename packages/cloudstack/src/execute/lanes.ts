import { KeyedLock, type Call } from '@fairlead/core';

/** The jobs and requests that must not overlap. */
export class Lanes {
  readonly #lock = new KeyedLock();

  /**
   * Each load balancer job sends the router a snapshot of all its rules, and the server does not order its jobs, so a
   * router gets one at a time. Sweeps and node changes queue among themselves first, so an edit waits for one at most.
   */
  balancer<T>(router: string, call: Call & { followsNodes?: boolean }, work: () => Promise<T>): Promise<T> {
    const queues = [call.priority === 'background' && 'sweeps', call.followsNodes && 'node changes', 'jobs'];
    const inQueue = (inner: () => Promise<T>, queue: string) => () =>
      this.#lock.run(`${router} ${queue}`, inner, call.signal);
    return queues.filter((queue) => typeof queue === 'string').reduceRight(inQueue, work)();
  }

  /** The router's other jobs have a lane of their own, which keeps it busy while a load balancer job is polled. */
  other<T>(networkId: string, call: Call, work: () => Promise<T>): Promise<T> {
    return this.#lock.run(`${networkId} others`, work, call.signal);
  }

  /** A request for an address locks the account, and each one that finds it locked sleeps for 5 seconds. */
  allocation<T>(call: Call, work: () => Promise<T>): Promise<T> {
    return this.#lock.run('allocations', work, call.signal);
  }
}
