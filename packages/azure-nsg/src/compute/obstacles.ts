/** The conditions in which Azure would refuse a holder's write, or in which upstream sends none. */
import type { Call } from '@fairlead/core';
import { collectionOf, lower, nameOf, parentOf, same } from '../api/ids.ts';
import { ifAllowed, Lookup } from '../api/lookup.ts';
import { hasFailed, loadBalancer, type Balancer, type Machine, type Resource } from '../api/resources.ts';
import { describeHolder, isInstance, kindOf, namesPool, poolsNamedBy, type Move } from './holders.ts';
import { inScaleSet, isPoweredOff, type Machines } from './machines.ts';

export type Wish = Omit<Move, 'family'>;

export const isBeingDeleted = (resource: Resource | undefined) =>
  same(resource?.properties.provisioningState, 'Deleting');

/** A cluster's two load balancers differ only in this ending. */
const pairOf = (balancerId: string) => lower(balancerId).replace(/-internal$/, '');

const isInternal = ({ properties }: Balancer) =>
  properties.frontendIPConfigurations.some((frontend) => frontend.properties.subnet);

export class Obstacles {
  readonly #machines: Machines;
  readonly #balancers: Lookup<Balancer>;

  constructor(machines: Machines) {
    this.#machines = machines;
    this.#balancers = new Lookup(machines.connection.arm, { schema: loadBalancer, few: Infinity });
  }

  /** Why the holder, as it was read, cannot make the move now. It completes "… is not moved, because". */
  async find(wish: Wish, found: Resource, call: Call): Promise<string | undefined> {
    const { holder, poolId, joins } = wish;
    const name = describeHolder(found.id);
    const interfaces = kindOf(this.#machines, holder).interfacesOf(found);
    if (isBeingDeleted(found)) return `${name} is being deleted`;
    if (same(found.properties.provisioningState, 'Creating')) return `${name} is still being created`;
    if (isInstance(holder)) {
      const instance: Machine = found;
      if (isPoweredOff(instance.properties.instanceView)) return `${name} is stopped`;
      const sets = await this.#machines.scaleSets.listIfAllowed(collectionOf(parentOf(holder)), call);
      if (isBeingDeleted(sets?.get(parentOf(holder)))) return `the scale set of ${name} is being deleted`;
      if (hasFailed(found) && namesPool(interfaces, poolId) === joins)
        return `${name} is in the state Failed`;
    }
    if (!joins) return undefined;
    if (!inScaleSet(holder) && hasFailed(found)) return `${name} is in the state Failed`;
    const rival = await this.#rivalBalancer(parentOf(poolId), poolsNamedBy(interfaces).map(parentOf), call);
    return rival && `${name} is in the load balancer ${nameOf(rival)}, and Azure allows one of each type`;
  }

  /** A machine can be in one public and one internal load balancer. One that cannot be read counts as a rival. */
  async #rivalBalancer(ours: string, used: string[], call: Call): Promise<string | undefined> {
    const others = used.filter((id) => pairOf(id) !== pairOf(ours));
    if (others.length === 0) return undefined;
    const read = (id: string) => ifAllowed(this.#balancers.read(id, call));
    const [own, ...theirs] = await Promise.all([ours, ...others].map(read));
    const internal = own?.properties.frontendIPConfigurations.length
      ? isInternal(own)
      : pairOf(ours) !== lower(ours);
    return others.find((_, at) => !theirs[at] || isInternal(theirs[at]) === internal);
  }
}
