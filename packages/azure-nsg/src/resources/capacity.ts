import type { Call, Clock } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import type { Balancer } from '../api/resources.ts';
import { memo } from '../memo.ts';
import type { NetworkState } from '../observe/state.ts';
import { LIMITS as GROUP_LIMITS, totalsOf } from '../security/rule-table.ts';
import { MAX_TAGS, tagsUsed } from '../tags.ts';

/** Every node is in every rule, and Azure lets a network interface be in no more. */
export const MAX_RULES = 300;

/** How many of them a load balancer takes. A NAT rule without a pool is for one machine. */
export function countRules(balancer: Balancer | undefined): number {
  if (!balancer) return 0;
  const { loadBalancingRules, outboundRules, inboundNatRules } = balancer.properties;
  const others = [...(outboundRules ?? []), ...(inboundNatRules ?? [])];
  return loadBalancingRules.length + others.filter(({ properties }) => properties?.backendAddressPool).length;
}

const LIMITS = {
  ...GROUP_LIMITS,
  balancerRules: MAX_RULES,
  groupTags: MAX_TAGS,
  publicTags: MAX_TAGS,
  internalTags: MAX_TAGS,
};
type Limit = keyof typeof LIMITS;
export type Usage = Record<Limit, number>;
const NAMES = Object.keys(LIMITS) as Limit[];

const tabulate = (amount: (name: Limit) => number) =>
  Object.fromEntries(NAMES.map((name) => [name, amount(name)])) as Usage;
const groupTotals = memo(totalsOf);

export function usageOf({ group, public: outer, internal: inner }: NetworkState): Usage {
  return {
    ...groupTotals(group.properties.securityRules),
    balancerRules: countRules(outer) + countRules(inner),
    groupTags: tagsUsed(group),
    publicTags: tagsUsed(outer),
    internalTags: tagsUsed(inner),
  };
}

export interface Demand {
  /** `settled` from before the cloud was read. */
  settled: Usage;
  used: Usage;
  needed: Usage;
}

/**
 * A diff checks Azure's limits against a cloud that does not show what other Services are about to write. This
 * counts that too, so that no Service allocates an address for rules that will not fit.
 */
export class CapacityReservations {
  /** All the growth of the work that has ended. */
  settled = tabulate(() => 0);
  /** Only a read that began after this shows all of that growth. */
  settledAt = -Infinity;
  #begun = this.settled;
  /** Resolves when all the work that has begun so far has ended. */
  #ended: Promise<void> = Promise.resolve();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /**
   * Runs the work if it surely fits. Services share rules, so the sum can be too high: where it leaves doubt,
   * this waits for the others and asks for a new diff.
   */
  async admit<T>(
    { settled, used, needed }: Demand,
    work: () => Promise<T>,
    call: Call,
  ): Promise<T | 'again'> {
    const growth = tabulate((name) => Math.max(0, needed[name] - used[name]));
    const isInDoubt = (name: Limit) => {
      const unseen = this.#begun[name] - settled[name];
      return growth[name] > 0 && unseen > 0 && needed[name] + unseen > LIMITS[name];
    };
    if (NAMES.some(isInDoubt)) {
      await abortable(this.#ended, call.signal);
      return 'again';
    }
    this.#begun = tabulate((name) => this.#begun[name] + growth[name]);
    const running = work().finally(() => {
      this.settled = tabulate((name) => this.settled[name] + growth[name]);
      this.settledAt = this.#clock.now();
    });
    this.#ended = Promise.allSettled([this.#ended, running]).then(() => undefined);
    return running;
  }
}
