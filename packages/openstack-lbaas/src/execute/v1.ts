import { allFinished, diffFields, isKind, path, unlessMissing } from '@fairlead/core';
import { isPending } from '@fairlead/openstack/internal';
import type { Probe } from '../api/model.ts';
import { withoutReloadNote, withReloadNote } from '../api/reload-note.ts';
import { signature } from '../api/v1-notes.ts';
import { isLeftOut, type V1Api } from '../api/v1.ts';
import { endpointText } from '../diff/ports.ts';
import type { MembersOp, Step, V1Op, VipRestoration } from '../diff/steps.ts';
import {
  checkSettled,
  membersToAdd,
  noteBalancer,
  reloadAfter,
  runsOnHaproxy,
  scheduled,
  withAddress,
} from './progress.ts';
import type { Progress, Writer } from './progress.ts';

type Verb<Do> = Extract<V1Op, { do: Do }>;

interface Written {
  part: 'pool' | 'VIP' | 'member';
  id: string;
  what: string;
  step: Step;
}

/** The agent queues the writes to a pool, so they are sent without waits between. */
export class V1Writer implements Writer<V1Op> {
  readonly #api: V1Api;
  readonly #progress: Progress;
  readonly #steps: readonly Step[];
  #pending: Written[] = [];
  #vipId = '';

  constructor(api: V1Api, progress: Progress, steps: readonly Step[]) {
    this.#api = api;
    this.#progress = progress;
    this.#steps = steps;
  }

  get #poolId(): string {
    return this.#progress.made.balancerId ?? '';
  }

  async write(op: V1Op, step: Step): Promise<void> {
    const { call } = this.#progress;
    const { pools, vips, monitors } = this.#api.resources;
    switch (op.do) {
      case 'create-pool':
        noteBalancer(this.#progress, await scheduled(pools.create(op.draft, call)));
        return this.#expect('pool', this.#poolId, step);
      case 'update':
        await { pool: pools, VIP: vips, monitor: monitors }[op.part].update(op.id, op.fields, call);
        return op.part === 'monitor' ? undefined : this.#expect(op.part, op.id, step);
      case 'reload':
        return this.#updatePool(
          { ...op.fields, ...(op.confirms && (await this.#describe(withoutReloadNote))) },
          step,
        );
      case 'members':
        return this.#setMembers(op, step);
      case 'create-vip':
        return this.#createVip(op, step);
      case 'restore-vip':
        return this.#restoreVip(op.id ?? this.#vipId, op, step);
      case 'attach-monitor':
        return this.#attachMonitor(op);
      case 'enable-monitor':
        return this.#enableMonitor(op.id, op.probe);
      case 'delete-monitor':
        await this.#noteReload(step);
        return this.#deleteMonitor(op);
      case 'delete-vip':
        return vips.delete(op.id, call);
      case 'delete-pool':
        return this.#deletePool(op);
    }
  }

  /** The agent works in order, so waiting for the newest member and then listing once is enough as a rule. */
  async confirm(): Promise<void> {
    const { call, perform } = this.#progress;
    const isMember = ({ part }: Written) => part === 'member';
    let listed = false;
    for (let last = this.#pending.pop(); last; last = this.#pending.pop()) {
      const { part, id, what, step } = last;
      await perform(step, async () => checkSettled(what, await this.#api.settling[part].until({ id }, call)));
      if (listed || !isMember(last) || !this.#pending.some(isMember)) continue;
      listed = true;
      const members = await this.#api.membersOf(this.#poolId, call);
      const loaded = new Set(
        members.filter(({ status }) => !isPending(status) && status !== 'ERROR').map((one) => one.id),
      );
      this.#pending = this.#pending.filter((one) => !loaded.has(one.id));
    }
  }

  #expect(part: Written['part'], id: string, step: Step, label = this.#progress.spec.balancerName): void {
    this.#pending = this.#pending.filter((one) => one.id !== id);
    this.#pending.push({ part, id, step, what: `${part} ${label}` });
  }

  async #updatePool(fields: object, step: Step): Promise<void> {
    await this.#api.resources.pools.update(this.#poolId, fields, this.#progress.call);
    this.#expect('pool', this.#poolId, step);
    await this.confirm();
  }

  /** The field to send, if the edit changes the description. It is read afresh, since a VIP's replacement writes it too. */
  async #describe(edit: (description: string) => string) {
    const { description } = await this.#api.resources.pools.get(this.#poolId, this.#progress.call);
    return edit(description) === description ? undefined : { description: edit(description) };
  }

  async #noteReload(step: Step): Promise<void> {
    const note = reloadAfter(step, this.#steps) && (await this.#describe(withReloadNote));
    if (note) await this.#updatePool(note, step);
  }

  async #setMembers(op: MembersOp, step: Step): Promise<void> {
    const { call } = this.#progress;
    const { members } = this.#api.resources;
    const pool_id = this.#poolId;
    const written = await allFinished([
      ...membersToAdd(this.#progress, op).map((member) => members.create({ ...member, pool_id }, call)),
      ...op.rewrite.map(({ id }) => members.update(id, { pool_id }, call)),
    ]);
    for (const member of written) this.#expect('member', member.id, step, endpointText(member));
    if (op.remove.length === 0) return;
    await this.confirm();
    await this.#noteReload(step);
    await allFinished(op.remove.map(({ id }) => members.delete(id, call)));
  }

  async #createVip({ draft, address, replaces }: Verb<'create-vip'>, step: Step): Promise<void> {
    const { made, call } = this.#progress;
    const { vips } = this.#api.resources;
    const create = async (fields: object) => {
      const vip = await withAddress(address, (ip) =>
        vips.create({ ...fields, pool_id: this.#poolId, address: ip }, call),
      );
      this.#vipId = vip.id;
      made.vip = { address: vip.address, portId: vip.port_id };
      this.#expect('VIP', vip.id, step);
    };
    if (!replaces) return create(draft);
    // The write to the pool before this one shows whether the agent works.
    await this.confirm();
    await vips.delete(replaces.id, call);
    try {
      await create(draft);
    } catch (error) {
      if (!isKind(error, 'refused', 'invalid', 'quota')) throw error;
      await create({ ...draft, protocol_port: replaces.port });
      await this.#restoreVip(this.#vipId, replaces, step);
      await this.confirm();
      throw error;
    }
  }

  async #restoreVip(
    id: string,
    { former, fields, floatingIpId, poolDescription }: VipRestoration,
    step: Step,
  ): Promise<void> {
    const { context, made, call } = this.#progress;
    const { ports } = context.openstack.network;
    const port = await ports.get(made.vip?.portId ?? '', call);
    const groups = { security_groups: former.groupIds };
    if (diffFields(port, groups).length > 0) await ports.update(port.id, groups, call);
    // The agent's DISABLED must come first: it would not load a VIP that has that status.
    await this.confirm();
    await this.#api.resources.vips.update(id, { ...fields, admin_state_up: former.enabled }, call);
    const attach = { on: 'address', do: 'attach', id: floatingIpId, from: null } as const;
    if (floatingIpId)
      await context.floatingIps.execute(attach, { vipPortId: port.id, serving: undefined }, call);
    await this.#api.resources.pools.update(this.#poolId, { description: poolDescription }, call);
    this.#expect('VIP', id, step);
    this.#expect('pool', this.#poolId, step);
  }

  async #attachMonitor({ id: loose, name, probe }: Verb<'attach-monitor'>): Promise<void> {
    const { call } = this.#progress;
    const { pools, monitors } = this.#api.resources;
    const signed = this.#signatureFor(this.#poolId, name);
    const id = loose ?? (await monitors.create({ ...probe, ...signed }, call)).id;
    const json = { health_monitor: { id } };
    await pools.send('POST', path`/${this.#poolId}/health_monitors`, 'monitor_attach', { json }, call);
    if (signed ?? loose) await this.#enableMonitor(id, probe);
  }

  /** Another driver might pass the signature's odd times on to its appliance, so it gets plain requests. */
  #signatureFor(poolId: string, name: string) {
    return runsOnHaproxy(this.#progress, poolId) ? signature(name) : undefined;
  }

  /**
   * The agent loads HAProxy first and reports ACTIVE afterwards, so a monitor that is left out takes two
   * writes. The first has a wrong delay, so that after a crash the next pass sends the second.
   */
  async #enableMonitor(id: string, { delay, timeout, max_retries }: Probe): Promise<void> {
    const { call } = this.#progress;
    const put = (fields: object) =>
      this.#api.resources.monitors.update(
        id,
        { timeout, max_retries, admin_state_up: true, ...fields },
        call,
      );
    const before = await this.#api.awaitAttachment(id, (status) => !isPending(status), call);
    if (isLeftOut(before)) {
      await put({ delay: delay + 1 });
      checkSettled('the monitor', await this.#api.awaitAttachment(id, (status) => status !== before, call));
    }
    await put({ delay });
  }

  async #deleteMonitor({ id, name, poolIds }: Omit<Verb<'delete-monitor'>, 'on' | 'do'>): Promise<void> {
    const { call } = this.#progress;
    const { pools, monitors } = this.#api.resources;
    for (const poolId of poolIds) {
      const signed = this.#signatureFor(poolId, name);
      if (signed) await unlessMissing(monitors.update(id, signed, call));
      await unlessMissing(
        pools.send('DELETE', path`/${poolId}/health_monitors/${id}`, 'monitor_detach', {}, call),
      );
    }
    await monitors.delete(id, call);
  }

  /** Only the pool says whose a monitor is, so one that a stale list hid would be lost for good. */
  async #deletePool({ id, name }: Verb<'delete-pool'>): Promise<void> {
    const { call } = this.#progress;
    const { pools } = this.#api.resources;
    for (const monitor of await this.#api.monitorsOn(await pools.find(id, call), call))
      if (monitor.poolIds.length < 2) await this.#deleteMonitor({ ...monitor, name });
    await pools.delete(id, call);
  }
}
