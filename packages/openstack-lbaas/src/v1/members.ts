import { allFinished, type Call, type Clock } from '@fairlead/core';
import { diffMembers, isPending, listMemberChanges } from '@fairlead/openstack/load-balancing';
import { checkSettled, type DesignedPort, type Stage } from '../driver.ts';
import { lookUpBy, settlingOf } from '../reads.ts';
import type { Member, V1Resources } from './resources.ts';

export class Members {
  readonly #api: V1Resources['members'];
  readonly #byPool;
  readonly #settling;

  constructor({ members }: V1Resources, clock: Clock) {
    this.#api = members;
    this.#byPool = lookUpBy<Member>(clock, members, 'pool_id');
    this.#settling = settlingOf(clock, members.select('id', 'status'), 'status');
  }

  of(poolId: string | undefined, call: Call): Promise<Member[]> {
    return this.#byPool.find([poolId], call);
  }

  /** `add` sends all new members at once. `finish` waits until they serve, and only then removes the old. */
  plan(
    actual: Member[],
    port: DesignedPort,
    confirm: (poolId: string) => Promise<void>,
    call: Call,
  ): Record<'add' | 'finish', Stage> {
    const difference = () => diffMembers(actual, port.members() ?? actual);
    // HAProxy is loaded without a member in ERROR, until that is written again.
    const failedBesides = (gone: { id: string }[]) =>
      actual.filter((member) => member.status === 'ERROR' && !gone.includes(member));
    const planned = difference();
    const changes = [
      ...listMemberChanges(planned),
      ...failedBesides(planned.remove).map(({ address }) => ({
        field: address,
        from: 'ERROR',
        to: 'ACTIVE',
      })),
    ];
    const summary = `set the members of TCP:${port.port}`;
    let staying = actual;
    let leaving: { id: string }[] = [];
    return {
      add: {
        steps: changes.length > 0 ? [{ action: 'update', resource: 'members', summary, changes }] : [],
        run: async ({ id: pool_id }) => {
          if (changes.length === 0) return;
          const { add, remove } = difference();
          const added = await allFinished([
            ...add.map(({ address, protocol_port }) =>
              this.#api.create({ pool_id, address, protocol_port }, call),
            ),
            ...failedBesides(remove).map(({ id }) => this.#api.update(id, { pool_id }, call)),
          ]);
          leaving = remove;
          staying = [...actual.filter((member) => !remove.includes(member)), ...added];
        },
      },
      finish: {
        steps: [],
        run: async ({ id }) => {
          await this.#awaitService(id, staying, call);
          await allFinished(leaving.map((member) => this.#api.delete(member.id, call)));
          if (leaving.length > 0) await confirm(id ?? '');
        },
      },
    };
  }

  /** The agent works in order, so polling the newest member and then listing once is enough as a rule. */
  async #awaitService(poolId: string | undefined, members: Member[], call: Call): Promise<void> {
    let pending = members.filter(({ status }) => isPending(status));
    for (let last = pending.pop(); last; last = pending.pop()) {
      checkSettled(`member ${last.address}`, await this.#settling.until({ id: last.id }, call));
      if (pending.length === 0) return;
      const statuses = new Map((await this.of(poolId, call)).map(({ id, status }) => [id, status]));
      pending = pending.filter(({ id }) => !['ACTIVE', 'INACTIVE'].includes(statuses.get(id) ?? ''));
    }
  }
}
