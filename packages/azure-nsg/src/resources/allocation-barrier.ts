import { allFinished, FairleadError, type Call, type Clock } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import type { Balancer } from '../api/resources.ts';
import { GATHER_MS, type SharedResource } from '../api/shared-resource.ts';
import type { Layout } from '../layout.ts';
import { emptyBalancer, isEmpty, type BalancerEdit } from './balancer-writer.ts';

const LONGEST_WAIT_MS = 5000;

type Allocate<T> = (onAccepted?: () => void) => Promise<T>;

/** Lets the public IPs that are being allocated together reach the load balancer in one write. */
export class AllocationBarrier {
  readonly #layout: Layout;
  readonly #balancer: SharedResource<Balancer, BalancerEdit>;
  readonly #clock: Clock;
  #allocating = 0;
  #waiting: Promise<void> | undefined;
  #created = false;

  constructor(layout: Layout, balancer: SharedResource<Balancer, BalancerEdit>, clock: Clock) {
    this.#layout = layout;
    this.#balancer = balancer;
    this.#clock = clock;
  }

  /** Allocates, and waits briefly for the other allocations. A missing load balancer is created meanwhile. */
  async join<T>(allocate: Allocate<T>, hasBalancer: boolean, call: Call): Promise<T> {
    if (this.#allocating++ === 0) this.#created = false;
    const work = hasBalancer ? allocate() : this.#createBeside(allocate, call);
    const result = await work.finally(() => this.#allocating--);
    if (this.#allocating === 0 && !this.#waiting) return result;
    this.#waiting ??= this.#awaitAllocations().finally(() => (this.#waiting = undefined));
    await abortable(this.#waiting, call.signal);
    return result;
  }

  /** Begins with the first address that Azure accepts, so that a refused one leaves nothing. */
  async #createBeside<T>(allocate: Allocate<T>, call: Call): Promise<T> {
    // This only saves time: a Service's own write creates the load balancer too, and reports what Azure refuses.
    const attempt = (apply: BalancerEdit['apply']) =>
      this.#balancer.submit({ apply }, call).catch((error: unknown) => {
        if (!(error instanceof FairleadError)) throw error;
      });
    const accepted = Promise.withResolvers<boolean>();
    const allocation = allocate(() => accepted.resolve(true)).finally(() => accepted.resolve(false));
    const creation = accepted.promise.then(async (begun) => {
      if (!begun || this.#created) return false;
      this.#created = true;
      await attempt((current) => current ?? emptyBalancer(this.#layout, 'public'));
      return true;
    });
    try {
      await allFinished<unknown>([allocation, creation]);
      return await allocation;
    } catch (error) {
      if (await creation) await attempt((current) => (current && !isEmpty(current) ? current : undefined));
      throw error;
    }
  }

  async #awaitAllocations(): Promise<void> {
    const deadline = this.#clock.now() + LONGEST_WAIT_MS;
    while (this.#allocating > 0 && this.#clock.now() < deadline) await this.#clock.sleep(GATHER_MS);
  }
}
