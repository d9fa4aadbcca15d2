import { abortable, allFinished, FairleadError, type Call, type IpFamily } from '@fairlead/core';
import { GATHER_MS } from '../arm/shared-resource.ts';
import type { BalancerEdit, Estate, World } from './estate.ts';
import { bareBalancer } from './revise.ts';

const COMPANY_MS = 5000;
/** With fewer addresses under way, a write more saves no time. */
const BURST = 5;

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
   * Waits briefly for the other allocations. A missing load balancer and its pool are made meanwhile: with no
   * frontend if the pool is of addresses, else by the first Service, since a machine in a pool that no rule
   * uses loses its way out.
   */
  async join<T>(allocation: Promise<T>, family: IpFamily, world: World, call: Call): Promise<T> {
    if (this.#allocating++ === 0) this.#prepared = false;
    const prepares =
      !world.public &&
      !this.#prepared &&
      this.#allocating >= BURST &&
      this.#estate.poolType('public') === 'nodeIP';
    this.#prepared ||= prepares;
    const work = prepares ? this.#prepareBeside(allocation, family, call) : allocation;
    const result = await work.finally(() => this.#allocating--);
    if (this.#allocating === 0 && !this.#waiting) return result;
    const goesAhead = !this.#waiting && !world.public && !this.#prepared;
    this.#waiting ??= this.#awaitAllocations().finally(() => (this.#waiting = undefined));
    if (!goesAhead) await abortable(this.#waiting, call.signal);
    return result;
  }

  async #prepareBeside<T>(allocation: Promise<T>, family: IpFamily, call: Call): Promise<T> {
    const estate = this.#estate;
    // This only saves time: the Services' own writes make the same things, and report what Azure refuses.
    const attempt = (edit: BalancerEdit) =>
      estate.balancers.public.submit(edit, call).catch((error: unknown) => {
        if (!(error instanceof FairleadError)) throw error;
      });
    try {
      await allFinished<unknown>([allocation, attempt((current) => bareBalancer(estate, current, family))]);
      return await allocation;
    } catch (error) {
      await attempt((current) => (estate.isBare(current) ? undefined : current));
      throw error;
    }
  }

  async #awaitAllocations(): Promise<void> {
    const { clock } = this.#estate.connection.arm.runtime;
    const deadline = clock.now() + COMPANY_MS;
    while (this.#allocating > 0 && clock.now() < deadline) await clock.sleep(GATHER_MS);
  }
}
