import { Batcher, type Call, type Clock } from '@fairlead/core';
import type { LoadBalancerResources, Pool } from '@fairlead/openstack';
import type { ActualMember } from '@fairlead/openstack/load-balancing';

/** A member's address and port are fixed, so a pool whose member ids are known needs no list. */
export class MemberReader {
  /** By the load balancer's id, then the pool's. */
  readonly #known = new Map<string, Map<string, ActualMember[]>>();
  readonly #lists: Batcher<string, ActualMember[]>;

  constructor(api: LoadBalancerResources, clock: Clock) {
    const list = (poolId: string, call: Call) =>
      api
        .members(poolId)
        .select('id', 'address', 'protocol_port')
        .all({}, call)
        .catch((error: Error) => error);
    // Each pool needs a request. Answering them together keeps the callers in step, so they share their next reads.
    this.#lists = new Batcher({ clock, run: (ids, call) => Promise.all(ids.map((id) => list(id, call))) });
  }

  async read(balancerId: string, pools: Pool[], call: Call): Promise<ReadonlyMap<string, ActualMember[]>> {
    const entries = pools.map(async ({ id, members }) => {
      const ids = new Set(members.map((member) => member.id));
      const known =
        this.#known
          .get(balancerId)
          ?.get(id)
          ?.filter((member) => ids.has(member.id)) ?? [];
      return [id, known.length === ids.size ? known : await this.#lists.submit(id, call)] as const;
    });
    const byPool = new Map(await Promise.all(entries));
    this.#known.set(balancerId, byPool);
    return byPool;
  }

  forget(balancerId: string): void {
    this.#known.delete(balancerId);
  }
}
