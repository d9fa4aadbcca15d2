import {
  allFinished,
  FairleadError,
  familyOf,
  warning,
  type Notice,
  type PassCall,
  type PlannedStep,
} from '@fairlead/core';
import { step } from '../api/changes.ts';
import { lower, nameOf } from '../api/ids.ts';
import { hasFailed, isBusy, type Balancer, type PublicIp } from '../api/resources.ts';
import { editBalancer, findFrontend } from '../edits/balancer.ts';
import { UNALLOCATED, type Operation } from '../edits/operations.ts';
import { editIp, type IpEdit } from '../edits/public-ip.ts';
import { SIDES, type Layout, type Side } from '../layout.ts';
import { actualFrontends, frontendWithIp, privateAddressOf } from '../observe/frontends.ts';
import { poolFor } from '../observe/pools.ts';
import { addressOf } from '../observe/public-ips.ts';
import type { Identity, NetworkState } from '../observe/state.ts';
import { writeLink } from '../private-link/execute.ts';
import { ipChanges } from '../resources/changes.ts';
import type { AzureResources } from '../resources/index.ts';
import type { WantedEntries } from '../security/entries.ts';
import { readGroup } from '../security/group.ts';
import { findOpenings } from '../security/openings.ts';
import type { GroupEdit } from '../security/writer.ts';
import { sparesIn, tagsOf } from '../tags.ts';
import { vacate } from './vacate.ts';

type Of<Kind extends Operation['kind']> = Extract<Operation, { kind: Kind }>;

/** Sends one round's operations to the writers that all Services share, and keeps what Azure answers. */
export class Writes {
  state: NetworkState;
  count = 0;
  /** An answer has shown something that the plan did not know. */
  isOutdated = false;
  readonly notices: Notice[] = [];
  readonly #azure: AzureResources;
  /** The Service's own, which has its move. */
  readonly #layout: Layout;
  readonly #identity: Identity;
  readonly #call: PassCall;
  /** From each stand-in to the address that Azure has allocated for it. */
  readonly #allocated = new Map<string, string>();
  /** The public IPs that this round has allocated, and the entries that it has written. */
  readonly #newIps: string[] = [];
  #entries: WantedEntries | undefined;
  #wrotePublic = false;
  #hasBeside = false;

  constructor(
    azure: AzureResources,
    layout: Layout,
    state: NetworkState,
    identity: Identity,
    call: PassCall,
  ) {
    this.#azure = azure;
    this.#layout = layout;
    this.state = state;
    this.#identity = identity;
    this.#call = call;
  }

  /** The operations are of one kind, and those on a load balancer are on the same one. */
  async send(ops: Operation[]): Promise<void> {
    const ofKind = <Kind extends Operation['kind']>(kind: Kind) =>
      ops.filter((op): op is Of<Kind> => op.kind === kind);
    // An edit of a public IP or of a Service's entries gives the whole result, so the last one holds the others.
    const ips = new Map(ofKind('ip').map(({ edit }) => [lower(edit.id), edit]));
    const [entries, [balancer]] = [ofKind('group').at(-1), ofKind('balancer')];
    await allFinished([...ips.values()].map((edit) => this.#writeIp(edit)));
    if (entries) await this.#writeGroup(entries.edit);
    if (balancer) await this.#writeBalancer(balancer.side, ofKind('balancer'));
    for (const op of ofKind('interfaces')) await this.#moveInterfaces(op);
    for (const op of ofKind('vacate')) await vacate(this.#azure, op, this.#identity, this.#call);
    for (const { id } of ofKind('subnet')) await this.#azure.disableLinkPolicies(id, this.#call);
    for (const { edit } of ofKind('link')) await writeLink(this.#azure, edit, this.#call);
    this.count++;
  }

  /** A busy resource shows what was asked of it, not what is in force. This waits for those that a write relies on. */
  async isReadyFor([op]: Operation[], removes: boolean): Promise<boolean> {
    this.#hasBeside ||= op?.beside === true;
    const opens = !this.#hasBeside && (op?.kind === 'balancer' || op?.kind === 'interfaces');
    if (!(await this.#settle(opens || removes, removes && op?.kind !== 'balancer' ? SIDES : [])))
      return false;
    // The frontend can turn out to be the last, once the write has met the other Services' edits.
    return !(
      op?.kind === 'ip' &&
      op.edit.action === 'release' &&
      !op.edit.ifSpare &&
      frontendWithIp(this.state, op.edit.id)
    );
  }

  /** Waits until what the Service relies on is in force. False if that has failed, and needs a new plan. */
  confirm(side: Side | undefined): Promise<boolean> {
    return this.#settle(true, side ? [side] : SIDES);
  }

  /**
   * Releases the public IPs that this round allocated for a new Service, unless a frontend has one. Their entries go
   * first, since nothing would lead back to them.
   */
  async giveBack(perform: (step: PlannedStep, write: () => Promise<void>) => Promise<void>): Promise<void> {
    const [ids, identity] = [this.#newIps, this.#identity];
    if (ids.length === 0) return;
    this.#update({ public: await this.#azure.balancers.public.read(this.#call) });
    if (actualFrontends(this.state, identity).length > 0) return;
    if (this.#entries) await this.#writeGroup({ ...this.#entries, access: undefined, destinations: [] });
    const release = (id: string) =>
      perform({ ...step('delete', 'public IP', nameOf(id)), effect: 'remove', op: undefined }, () =>
        this.#writeIp({ id, identity, action: 'release' }),
      );
    await allFinished(ids.map(release));
  }

  async #settle(group: boolean, sides: readonly Side[]): Promise<boolean> {
    const busy = sides.filter((side) => isBusy(this.state[side]));
    const waitsForGroup = group && isBusy(this.state.group);
    if (waitsForGroup) this.#update({ group: await this.#azure.group.settled(this.#call) });
    for (const side of busy) this.#update({ [side]: await this.#azure.balancers[side].settled(this.#call) });
    // A load balancer that was being deleted no longer holds what the plan saw in it.
    return (
      !(waitsForGroup && hasFailed(this.state.group)) &&
      busy.every((side) => this.state[side] && !hasFailed(this.state[side]))
    );
  }

  #update(changes: Partial<NetworkState>): void {
    this.state = { ...this.state, ...changes };
  }

  async #writeIp(edit: IpEdit): Promise<void> {
    const [azure, call, { id }] = [this.#azure, this.#call, edit];
    const allocation = edit.action === 'use' ? edit.allocate : undefined;
    const zones = allocation ? await azure.zones(call, allocation.prefixId) : [];
    // A public IP's ETag changes when a frontend takes or drops it.
    const known = this.#wrotePublic ? await azure.ips.find(id, call) : this.state.ips.get(lower(id));
    const revise = (current: PublicIp | undefined) => editIp(this.#layout, current, edit, zones);
    const differs = (a: PublicIp | undefined, b: PublicIp | undefined) => ipChanges(a, b).length > 0;
    const write = (onAccepted?: () => void) =>
      azure.ips.edit({ id, known, revise, differs, onAccepted }, call);
    const ip = await (allocation
      ? azure.allocations.join(write, this.state.public !== undefined, call)
      : write());
    if (ip) this.#update({ ips: new Map(this.state.ips).set(lower(id), ip) });
    if (allocation && !known) this.#newIps.push(id);
    if (edit.action === 'use') this.#noteAllocated(addressOf(ip));
  }

  #noteAllocated(address: string | undefined): void {
    if (address) this.#allocated.set(UNALLOCATED[familyOf(address)], address);
  }

  #resolved(edit: WantedEntries): WantedEntries {
    const resolve = (address: string) => this.#allocated.get(address) ?? address;
    const inAll = (list: WantedEntries['destinations']) =>
      list.map((to) => ({ ...to, addresses: to.addresses.map(resolve) }));
    return {
      ...edit,
      destinations: inAll(edit.destinations),
      departing: inAll(edit.departing),
      remembered: edit.remembered.map(resolve),
    };
  }

  async #writeGroup(given: GroupEdit): Promise<void> {
    const edit = 'uids' in given ? this.#resolved(given) : given;
    const group = await this.#azure.group.submit(edit, this.#call);
    this.#update({ group });
    if ('uids' in edit) this.#entries = edit;
    // Someone else's rule can name the very address that Azure has just allocated.
    if (
      'uids' in edit &&
      this.#allocated.size > 0 &&
      findOpenings(group, edit).length > 0 &&
      edit.access?.deny
    )
      this.isOutdated = true;
  }

  async #writeBalancer(side: Side, ops: Of<'balancer'>[]): Promise<void> {
    const [azure, call] = [this.#azure, this.#call];
    const desired = ops.flatMap(({ edit }) => (edit.stage === 'members' ? [] : edit.frontends));
    const find = (one: (typeof desired)[number]) =>
      findFrontend(this.state[side]?.properties.frontendIPConfigurations, one, this.#identity);
    const added = side === 'internal' ? desired.filter((one) => !find(one)) : [];
    const zones = added.length > 0 ? await azure.zones(call) : [];
    const sparesOf = (balancer: Balancer | undefined) => sparesIn(tagsOf(balancer)).length;
    const apply = (current: Balancer | undefined) => {
      const next = ops.reduce(
        (balancer, { edit }) => editBalancer(this.#layout, side, balancer, edit, zones),
        current,
      );
      // A spare frontend that goes leaves a public IP to release, which the plan may not have seen as spare yet.
      if (sparesOf(next) < sparesOf(current)) this.isOutdated = true;
      return next;
    };
    const pools = () =>
      desired
        .map(({ family }) => poolFor(this.#layout, side, this.state[side], this.#identity, family))
        .join();
    const plannedPools = pools();
    const service = { identity: this.#identity, frontends: desired };
    this.#update({ [side]: await azure.balancers[side].submit({ apply, service }, call) });
    // A cluster of the same name has claimed the usual pool meanwhile.
    if (pools() !== plannedPools) this.isOutdated = true;
    this.#wrotePublic ||= side === 'public';
    for (const frontend of added.flatMap((one) => (one.address ? [] : (find(one) ?? [])))) {
      const address = privateAddressOf(frontend) ?? '';
      this.#noteAllocated(address);
      // Azure hands out the private address that was last released, whose entries may still be there.
      if (readGroup(this.state.group).table.at(address).length > 0) this.isOutdated = true;
    }
  }

  /** A machine that Azure will not move is reported, unless the pool is left with no member at all. */
  async #moveInterfaces({ moves, poolIsEmpty }: Of<'interfaces'>): Promise<void> {
    const stuck = await this.#azure.membership.move(moves, this.#call);
    if (poolIsEmpty && stuck.length === moves.length)
      throw new FairleadError('failed', `no node could join the pool, because ${stuck[0]?.problem}`);
    this.notices.push(
      ...stuck.map(({ problem }) =>
        warning('MemberNotMoved', `A pool does not follow the nodes, because ${problem.replace(/\.$/, '')}.`),
      ),
    );
  }
}
