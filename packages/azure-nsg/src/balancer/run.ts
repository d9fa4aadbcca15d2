import type { Call, IpFamily, Notice, Step } from '@fairlead/core';
import { collectionOf, lower, nameOf } from '../api/ids.ts';
import { hasFailed, isBusy, withProperties, type PublicIp, type Resource } from '../api/resources.ts';
import { memberSteps, planMembers, type Members } from '../compute/nic-pools.ts';
import { applyClaims, groupSteps, isMet, type Claim } from '../security/claims.ts';
import type { Company } from './company.ts';
import type { BalancerEdit, Estate, Side, World } from './estate.ts';
import { ipFamily } from './holding.ts';
import { findPool } from './pools.ts';
import { balancerSteps, ipSteps } from './steps.ts';

function fail(_: unknown, error: Error): never {
  throw error;
}

/**
 * One walk through a Service's stages. A rehearsal applies each edit to a copy of the cloud, which gives
 * the plan and finds every refusal before the first write. The real walk sends the same edits to Azure.
 */
export class Run {
  world: World;
  readonly steps: Step[] = [];
  readonly notices: Notice[] = [];
  /** Whether something has to be written, or waited for. */
  hasWork = false;
  readonly #estate: Estate;
  readonly #company: Company;
  readonly #call: Call;
  readonly #writes: boolean;

  constructor(estate: Estate, company: Company, world: World, call: Call, mode: 'rehearse' | 'write') {
    this.#estate = estate;
    this.#company = company;
    this.world = world;
    this.#call = call;
    this.#writes = mode === 'write';
  }

  /** Asked for only when something zonal is really made. */
  zones(needed: boolean): Promise<string[]> {
    return needed && this.#writes ? this.#estate.zones(this.#call) : Promise.resolve([]);
  }

  changesGroup(claim: Claim): boolean {
    const { group } = this.world;
    return isBusy(group) || !isMet(group, claim);
  }

  async claim(claim: Claim): Promise<void> {
    const before = this.world.group;
    const next = isMet(before, claim) ? before : applyClaims(before, [claim], fail);
    const group = await this.#perform(before, next, groupSteps(before, next), () =>
      this.#estate.group.submit(claim, this.#call),
    );
    this.world = { ...this.world, group };
  }

  async editBalancer(side: Side, edit: BalancerEdit): Promise<void> {
    const before = this.world[side];
    const next = edit(before);
    const balancer = await this.#perform(before, next, balancerSteps(before, next), () =>
      this.#estate.balancers[side].submit(edit, this.#call),
    );
    this.world = { ...this.world, [side]: balancer };
  }

  async editIp(
    id: string,
    revise: (current: PublicIp | undefined) => PublicIp | undefined,
  ): Promise<PublicIp | undefined> {
    const known = this.world.ips.get(lower(id));
    const next = revise(known);
    const differs = (a: typeof known, b: typeof known) => ipSteps(a, b).length > 0;
    const write = (onAccepted?: () => void) =>
      this.#estate.ips.edit({ id, known, revise, differs, onAccepted }, this.#call);
    const ip = await this.#perform(known, next, ipSteps(known, next), () =>
      known || !next ? write() : this.#company.join(write, ipFamily(next), this.world, this.#call),
    );
    if (ip && ip !== known) this.world = { ...this.world, ips: new Map(this.world.ips).set(lower(id), ip) };
    return ip;
  }

  /** For a public IP that someone else may have written since the pass began. */
  async rereadIp(id: string): Promise<void> {
    const ip = this.#writes ? await this.#estate.ips.find(id, this.#call) : undefined;
    if (ip) this.world = { ...this.world, ips: new Map(this.world.ips).set(lower(id), ip) };
  }

  async moveMembers(side: Side, name: string, family: IpFamily, members: Members): Promise<void> {
    const target = { poolId: `${this.#estate.balancerId(side)}/backendAddressPools/${name}`, family };
    const plan = await planMembers(
      this.#estate.machines,
      target,
      findPool(this.world[side], name),
      members,
      this.#call,
    );
    this.notices.push(...plan.notices);
    this.steps.push(...memberSteps(plan));
    this.hasWork ||= plan.moves.length > 0;
    if (this.#writes && plan.moves.length > 0)
      this.notices.push(...(await this.#estate.moveMembers(target, members, this.#call)));
  }

  /** A resource that is busy shows what was asked of it, not what is in force, so that is waited for too. */
  async #perform<R extends Resource | undefined>(
    before: R,
    next: R,
    steps: Step[],
    write: () => Promise<R>,
  ): Promise<R> {
    if (before && next && hasFailed(before)) {
      steps.push({
        action: 'update',
        resource: nameOf(collectionOf(before.id)),
        summary: `repair ${before.name}, which is in the state Failed`,
      });
    }
    if (steps.length === 0 && !isBusy(before)) return before;
    this.steps.push(...steps);
    this.hasWork = true;
    if (this.#writes) return write();
    return next && withProperties(next, { provisioningState: 'Succeeded' });
  }
}
