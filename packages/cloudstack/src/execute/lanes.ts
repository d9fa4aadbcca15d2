import { KeyedLock, type Call } from '@fairlead/core';
import { abortable, cached } from '@fairlead/core/internal';
import type { Jobs } from '../api/jobs.ts';

/** The most pressing comes first. */
const RANKS = ['narrowing', 'edit', 'node change', 'sweep'] as const;

/** Enough that one has a job ready for each lane while the next gets its address. */
const MOST_BUILDS = 3;

export interface RankedCall extends Call {
  rank: (typeof RANKS)[number];
}

/** The jobs and requests that must not overlap. */
export class Lanes {
  readonly #lock = new KeyedLock();
  readonly #jobs: Jobs;
  /** By router. Each settles when its build ends. */
  readonly #builds = new Map<string, Set<Promise<void>>>();

  constructor(jobs: Jobs) {
    this.#jobs = jobs;
  }

  /** Each load balancer job sends the router a snapshot of all its rules, and the server does not order its jobs. */
  balancer<T>(router: string, call: RankedCall, work: () => Promise<T>): Promise<T> {
    return this.#inTurn(`${router} balancer`, call, () => this.#jobs.abandonedEnded(call).then(work));
  }

  /** The router's other jobs have a lane of their own, which keeps it busy while a load balancer job is polled. */
  other<T>(networkId: string, call: RankedCall, work: () => Promise<T>): Promise<T> {
    return this.#inTurn(`${networkId} other`, call, work);
  }

  /** A request for an address locks the account, and each one that finds it locked sleeps for 5 seconds. */
  allocation<T>(call: Call, work: () => Promise<T>): Promise<T> {
    return this.#lock.run('allocations', work, call.signal);
  }

  /** A new rule's request and a new firewall rule's job lock their address, with the same sleep. Take this lock last. */
  address<T>(id: string, call: Call, work: () => Promise<T>): Promise<T> {
    return this.#lock.run(`address ${id}`, work, call.signal);
  }

  /**
   * Builds a few new load balancers at a time. Each router job goes through every address and rule of the network, so
   * those that were made early, only to wait for their own jobs, would slow all the jobs before them.
   */
  async build<T>(router: string, { signal }: Call, work: () => Promise<T>): Promise<T> {
    const running = cached(this.#builds, router, () => new Set<Promise<void>>());
    const { promise, resolve } = Promise.withResolvers<void>();
    const admit = async () => {
      if (running.size >= MOST_BUILDS) await abortable(Promise.race(running), signal);
      running.add(promise);
    };
    await this.#lock.run(`${router} builds`, admit, signal);
    try {
      return await work();
    } finally {
      running.delete(promise);
      resolve();
    }
  }

  /** Work passes the queue of its rank and then each one above. It waits for one job of a lower rank, and none starves. */
  #inTurn<T>(lane: string, { rank, signal }: RankedCall, work: () => Promise<T>): Promise<T> {
    return RANKS.slice(0, RANKS.indexOf(rank) + 1).reduce(
      (inner, queue) => () => this.#lock.run(`${lane} ${queue}`, inner, signal),
      work,
    )();
  }
}
