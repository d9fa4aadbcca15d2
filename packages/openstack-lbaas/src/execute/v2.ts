import type { Call } from '@fairlead/core';
import { errorOf } from '@fairlead/core/internal';
import { withoutReloadNote, withReloadNote } from '../api/reload-note.ts';
import { toBalancer, type V2Api } from '../api/v2.ts';
import { endpointText } from '../diff/ports.ts';
import { noVipPort } from '../diff/problems.ts';
import type { MembersOp, Step, V2Op } from '../diff/steps.ts';
import {
  agentFailure,
  checkSettled,
  membersToAdd,
  noteBalancer,
  reloadAfter,
  runsOnHaproxy,
  scheduled,
  withAddress,
} from './progress.ts';
import type { Progress, Writer } from './progress.ts';

type Verb<Do> = Extract<V2Op, { do: Do }>;

/** The drafts are the diff's own, so the resources' types add nothing here. */
interface Writable {
  create(draft: object, call: Call): Promise<{ id: string }>;
  update(id: string, fields: object, call: Call): Promise<unknown>;
  delete(id: string, call: Call): Promise<void>;
}

interface Written {
  what: string;
  step: Step;
}

/** A load balancer takes one write at a time, so each waits for the one before. */
export class V2Writer implements Writer<V2Op> {
  readonly #api: V2Api;
  readonly #progress: Progress;
  readonly #steps: readonly Step[];
  /** By pool, the descriptions that this round has written. */
  readonly #descriptions = new Map<string, string>();
  readonly #parts: Record<Verb<'update'>['part'], Writable>;
  /** The write that keeps a load balancer pending. */
  #last: (Written & { balancerId: string; deletes?: boolean }) | undefined;
  /** By their ids, the parts that the status tree has yet to show as sound. */
  readonly #unchecked = new Map<string, Written>();
  #listenerId: string | undefined;
  #poolId: string | undefined;

  constructor(api: V2Api, progress: Progress, steps: readonly Step[]) {
    const { loadBalancers, listeners, pools, monitors } = api.resources;
    this.#api = api;
    this.#progress = progress;
    this.#steps = steps;
    this.#parts = { 'load balancer': loadBalancers, listener: listeners, pool: pools, monitor: monitors };
  }

  async write(op: V2Op, step: Step): Promise<void> {
    const { call, spec } = this.#progress;
    const what = `${step.resource} ${step.parts?.[0] ?? `of ${spec.balancerName}`}`;
    if (op.do === 'members') return this.#setMembers(op, step);
    if (op.do === 'delete')
      return this.#delete(op.balancerId, step, () => this.#parts[op.part].delete(op.id, call));
    if (op.do === 'create') return this.#send({ what, step }, () => this.#create(op));
    const id = op.id ?? this.#poolId ?? '';
    const resource = this.#parts[op.do === 'reload' ? 'pool' : op.part];
    const note = op.do === 'reload' && op.confirms ? this.#describe(id, withoutReloadNote) : undefined;
    await this.#send({ what, step }, () =>
      resource.update(id, { ...op.fields, ...note }, call).then(() => id),
    );
  }

  /** The field to send, if the edit changes the pool's description. */
  #describe(poolId: string, edit: (description: string) => string) {
    const pools = this.#progress.seen.found.flatMap(({ parts }) => parts.pools);
    const present =
      this.#descriptions.get(poolId) ?? pools.find(({ id }) => id === poolId)?.description ?? '';
    const description = edit(present);
    this.#descriptions.set(poolId, description);
    return description === present ? undefined : { description };
  }

  async #noteReload(step: Step): Promise<void> {
    const { call, spec } = this.#progress;
    const reload = reloadAfter(step, this.#steps);
    const id = reload && (reload.id ?? this.#poolId);
    const note = id && this.#describe(id, withReloadNote);
    if (!note) return;
    const write = () => this.#parts.pool.update(id, { ...reload.fields, ...note }, call).then(() => id);
    await this.#send({ what: `pool of ${spec.balancerName}`, step }, write);
    await this.confirm();
  }

  async confirm(): Promise<void> {
    const { made, call, perform } = this.#progress;
    const { balancerId = '' } = made;
    await this.#settle();
    const written = [...this.#unchecked].filter(([id]) => id !== balancerId);
    this.#unchecked.clear();
    if (written.length === 0) return;
    const failed = await this.#api.failedParts(balancerId, call);
    const [, culprit] =
      written.find(([id, { step }]) => (failed ? failed.has(id) : step.resource === 'pool')) ?? [];
    const blamed = culprit ?? (failed ? undefined : written[0]?.[1]);
    if (blamed) await perform(blamed.step, () => Promise.reject(agentFailure(blamed.what)));
  }

  async #create({ part, draft, parentId, address }: Verb<'create'>): Promise<string> {
    const { made, call } = this.#progress;
    const create = async (parent: object) =>
      (await this.#parts[part].create({ ...draft, ...parent }, call)).id;
    if (part === 'listener') return (this.#listenerId = await create({ loadbalancer_id: made.balancerId }));
    if (part === 'pool') return (this.#poolId = await create({ listener_id: parentId ?? this.#listenerId }));
    if (part === 'monitor') return create({ pool_id: parentId ?? this.#poolId });
    const { loadBalancers } = this.#api.resources;
    const creation = withAddress(address, (vip_address) =>
      loadBalancers.create({ ...draft, vip_address }, call),
    );
    const balancer = toBalancer(await scheduled(creation));
    noteBalancer(this.#progress, balancer);
    if (!balancer.vip.portId) throw errorOf([noVipPort(balancer.name)]);
    return balancer.id;
  }

  async #setMembers(op: MembersOp, step: Step): Promise<void> {
    const { seen, made, call } = this.#progress;
    const members = this.#api.resources.members(op.poolId ?? this.#poolId ?? '');
    const subnet_id = seen.placement?.memberSubnet?.id;
    await this.#settle();
    for (const member of membersToAdd(this.#progress, op)) {
      const create = async () => (await members.create({ ...member, subnet_id }, call)).id;
      await this.#send({ what: `member ${endpointText(member)}`, step }, create);
    }
    for (const member of op.rewrite) {
      const rewrite = async () => (await members.update(member.id, {}, call)).id;
      await this.#send({ what: `member ${endpointText(member)}`, step }, rewrite);
    }
    if (op.remove.length > 0) await this.confirm();
    for (const { id } of op.remove)
      await this.#delete(made.balancerId ?? '', step, () => members.delete(id, call));
  }

  /** `request` resolves with the id of the part. */
  async #send(written: Written, request: () => Promise<string>): Promise<void> {
    const { made } = this.#progress;
    await this.#settle();
    this.#api.forgetStatuses(made.balancerId ?? '');
    this.#unchecked.set(await request(), written);
    this.#last = { ...written, balancerId: made.balancerId ?? '' };
  }

  async #delete(balancerId: string, step: Step, request: () => Promise<void>): Promise<void> {
    await this.#noteReload(step);
    await this.#settle();
    this.#api.forgetStatuses(balancerId);
    await request();
    // HAProxy's driver has dropped the row by the time that it answers. Other drivers take their time.
    if (!runsOnHaproxy(this.#progress, balancerId))
      this.#last = { what: `load balancer ${balancerId}`, step, balancerId, deletes: true };
  }

  async #settle(): Promise<void> {
    const { call, perform, spec } = this.#progress;
    const last = this.#last;
    if (!last) return;
    this.#last = undefined;
    await perform(last.step, async () => {
      const status = await this.#api.settle({ id: last.balancerId }, call);
      // One in ERROR still takes the deletion of its parts.
      if (!last.deletes) checkSettled(`load balancer ${spec.balancerName}`, status);
      else if (status === 'ERROR' && last.step.resource === 'load balancer') throw agentFailure(last.what);
    });
  }
}
