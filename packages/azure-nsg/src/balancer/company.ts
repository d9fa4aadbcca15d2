import { abortable, allFinished, FairleadError, type Call, type IpFamily } from '@fairlead/core';
import { GATHER_MS } from '../api/shared-resource.ts';
import type { BalancerEdit, Estate, World } from './estate.ts';
import { bareBalancer } from './revise.ts';

const COMPANY_MS = 5000;

type Allocate<T> = (onAccepted?: () => void) => Promise<T>;

/** Lets the public IPs that are being allocated together reach the load balancer in one write. */
export class Company {
  readonly #estate: Estate;
  #allocating = 0;
  #waiting: Promise<void> | undefined;
  #prepared = false;

  constructor(estate: Estate) {
    this.#estate = estate;
  }

  /**
   * Waits briefly for the other allocations. A missing load balancer is made meanwhile, and filled if its pool
   * is of addresses. Else the first Service goes ahead to do that, since a machine in a pool that no rule uses
   * loses its way out.
   */
  async join<T>(allocate: Allocate<T>, family: IpFamily, world: World, call: Call): Promise<T> {
    if (this.#allocating++ === 0) this.#prepared = false;
    const poolType = this.#estate.poolType('public');
    const prepares = !world.public && poolType !== 'preconfigured';
    const work = prepares ? this.#prepareBeside(allocate, family, call) : allocate();
    const result = await work.finally(() => this.#allocating--);
    if (this.#allocating === 0 && !this.#waiting) return result;
    const goesAhead = !this.#waiting && !world.public && poolType !== 'nodeIP';
    this.#waiting ??= this.#awaitAllocations().finally(() => (this.#waiting = undefined));
    if (!goesAhead) await abortable(this.#waiting, call.signal);
    return result;
  }

  /** Begins with the first address that Azure accepts, so that a refused one leaves nothing. */
  async #prepareBeside<T>(allocate: Allocate<T>, family: IpFamily, call: Call): Promise<T> {
    const estate = this.#estate;
    // This only saves time: the Services' own writes make the same things, and report what Azure refuses.
    const attempt = (edit: BalancerEdit) =>
      estate.balancers.public.submit(edit, call).catch((error: unknown) => {
        if (!(error instanceof FairleadError)) throw error;
      });
    const accepted = Promise.withResolvers<boolean>();
    const allocation = allocate(() => accepted.resolve(true)).finally(() => accepted.resolve(false));
    const preparation = accepted.promise.then(async (begun) => {
      if (!begun || this.#prepared) return false;
      this.#prepared = true;
      await attempt((current) => bareBalancer(estate, current, family));
      return true;
    });
    try {
      await allFinished<unknown>([allocation, preparation]);
      return await allocation;
    } catch (error) {
      if (await preparation) await attempt((current) => (estate.isBare(current) ? undefined : current));
      throw error;
    }
  }

  async #awaitAllocations(): Promise<void> {
    const { clock } = this.#estate.connection.arm.runtime;
    const deadline = clock.now() + COMPANY_MS;
    while (this.#allocating > 0 && clock.now() < deadline) await clock.sleep(GATHER_MS);
  }
}
