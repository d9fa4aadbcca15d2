import { SharedRead, uidName } from '@fairlead/core';
import type { Call, Cluster, ServiceRef } from '@fairlead/core';
import { cached } from '@fairlead/core/internal';
import * as z from 'zod';
import { isAddressFree } from '../api/address-check.ts';
import type { Arm } from '../api/client.ts';
import { Collection } from '../api/collection.ts';
import { collectionOf, lower, providerPath, same } from '../api/ids.ts';
import { ifAllowed } from '../api/lookup.ts';
import { oncePerKey } from '../api/once-per-key.ts';
import {
  privateLink,
  publicIp,
  subnet,
  type Balancer,
  type PrivateLink,
  type PublicIp,
  type Subnet,
} from '../api/resources.ts';
import { GATHER_MS, type SharedResource } from '../api/shared-resource.ts';
import type { Machines } from '../compute/machines.ts';
import { Membership } from '../compute/membership.ts';
import type { AzureConfig } from '../config/parse.ts';
import { networkSubscription, type Connection } from '../connection.ts';
import { balancerId, ipsPath, networkId, subnetId, type Layout, type Side } from '../layout.ts';
import { memo } from '../memo.ts';
import { mergeLists } from '../observe/public-ips.ts';
import type { NetworkState } from '../observe/state.ts';
import { disableLinkPolicies } from '../private-link/execute.ts';
import { GroupWriter } from '../security/writer.ts';
import { AllocationBarrier } from './allocation-barrier.ts';
import { shareBalancer, type BalancerEdit } from './balancer-writer.ts';
import { CapacityReservations } from './capacity.ts';

const zoneMapping = z.object({ location: z.string(), zones: z.array(z.string()).nullish() });
const provider = z.object({
  resourceTypes: z.array(
    z.object({ resourceType: z.string(), zoneMappings: z.array(zoneMapping).nullish() }),
  ),
});
const zoned = z.object({ zones: z.array(z.string()).nullish() });

/** The lists that hold the public IPs of a load balancer's frontends. */
const ipPathsOf = memo(({ properties }: Balancer) => {
  const ids = properties.frontendIPConfigurations.flatMap((one) => one.properties.publicIPAddress?.id ?? []);
  return [...new Set(ids.map((id) => lower(collectionOf(id))))];
});

/** The resources that a cluster's Services share, with the reads and writes that they share too. */
export class AzureResources implements Layout {
  readonly connection: Connection;
  readonly arm: Arm;
  readonly config: AzureConfig;
  readonly cluster: Cluster;
  readonly machines: Machines;
  readonly membership: Membership;
  readonly group: GroupWriter;
  readonly ips: Collection<PublicIp>;
  readonly subnets: Collection<Subnet>;
  readonly privateLinks: Collection<PrivateLink>;
  readonly balancers: Record<Side, SharedResource<Balancer, BalancerEdit>>;
  readonly allocations: AllocationBarrier;
  readonly capacity: CapacityReservations;
  /** For each `Local` Service, by its base name: the leaving nodes that its last pass could do without. */
  readonly dispensable = new Map<string, ReadonlySet<string>>();
  /** The passes that could not release another Service's spare address, and do not try again. */
  readonly refusedSpares = new WeakSet<Call>();
  /** Whether nothing in the virtual network has a private address. Undefined if Azure will not say. */
  readonly isAddressFree: (address: string, call: Call) => Promise<boolean | undefined>;
  readonly disableLinkPolicies: (subnetId: string, call: Call) => Promise<void>;
  readonly #otherBalancers = new Map<string, SharedResource<Balancer, BalancerEdit>>();
  readonly #zones: SharedRead<string[]>;
  readonly #subnet: (id: string, call: Call) => Promise<Subnet | undefined>;

  constructor(connection: Connection, cluster: Cluster, machines: Machines) {
    const { arm, config } = connection;
    const { clock } = arm.runtime;
    this.connection = connection;
    this.arm = arm;
    this.config = config;
    this.cluster = cluster;
    this.machines = machines;
    this.membership = new Membership(machines);
    this.group = new GroupWriter(connection);
    this.ips = new Collection(arm, publicIp);
    this.subnets = new Collection(arm, subnet);
    this.privateLinks = new Collection(arm, privateLink);
    const share = (side: Side) => shareBalancer(arm, this.membership, this, side);
    this.balancers = { public: share('public'), internal: share('internal') };
    this.allocations = new AllocationBarrier(this, this.balancers.public, clock);
    this.capacity = new CapacityReservations(clock);
    this.#zones = new SharedRead({ clock, read: (call) => this.#readZones(call) });
    const shared = <T>(work: (key: string, call: Call) => Promise<T>) => oncePerKey(clock, work, GATHER_MS);
    this.isAddressFree = shared((address, call) => isAddressFree(arm, networkId(this), address, call));
    this.disableLinkPolicies = shared((id, call) => disableLinkPolicies(this.subnets, id, call));
    this.#subnet = shared((id, call) => arm.get(id, subnet, call));
  }

  /** `everywhere` finds public IPs in groups that nothing points to any more, at the price of a longer list. */
  async read(
    call: Call,
    { everywhere, since }: { everywhere?: boolean; since?: number } = {},
  ): Promise<NetworkState> {
    const all = `${providerPath('Network', networkSubscription(this.config))}/publicIPAddresses`;
    // An identity may have rights on the cluster's own group alone, and then has made nothing elsewhere.
    const [group, outer, inner, ...lists] = await Promise.all([
      this.group.read(call, since),
      this.balancers.public.read(call, since),
      this.balancers.internal.read(call, since),
      ...(everywhere ? [ifAllowed(this.ips.list(all, call, since))] : []),
      this.ips.list(ipsPath(this), call, since),
    ]);
    const elsewhere = outer ? ipPathsOf(outer).filter((path) => !same(path, ipsPath(this))) : [];
    lists.push(...(await Promise.all(elsewhere.map((path) => ifAllowed(this.ips.list(path, call))))));
    const ips = mergeLists(lists.filter((list) => list !== undefined));
    return { group, publicId: balancerId(this, 'public'), public: outer, internal: inner, ips };
  }

  /** Another cluster's public load balancer. The Services that move from it share their writes too. */
  otherBalancer(layout: Layout): SharedResource<Balancer, BalancerEdit> {
    const share = () => shareBalancer(this.arm, this.membership, layout, 'public');
    return cached(this.#otherBalancers, lower(balancerId(layout, 'public')), share);
  }

  readSubnet(name: string | undefined, call: Call): Promise<Subnet | undefined> {
    return this.#subnet(subnetId(this, name), call);
  }

  /** A public IP needs the zones of its prefix. Without the right to read that, all of the region's are the best guess. */
  async zones(call: Call, prefixId?: string): Promise<string[]> {
    const prefix = prefixId && (await ifAllowed(this.arm.get(prefixId, zoned, call)));
    return prefix ? (prefix.zones ?? []) : this.#zones.get(call, -Infinity);
  }

  noteDispensable(service: ServiceRef, addresses: ReadonlySet<string> | undefined): void {
    if (addresses) this.dispensable.set(lower(uidName(service)), addresses);
    else this.dispensable.delete(lower(uidName(service)));
  }

  async #readZones(call: Call): Promise<string[]> {
    const { subscriptionId, location: region } = this.config;
    if (!this.connection.endpoints.hasZones) return [];
    const found = await this.arm.get(providerPath('Compute', subscriptionId), provider, call);
    const machines = found?.resourceTypes.find(({ resourceType }) => same(resourceType, 'virtualMachines'));
    const compact = (location: string) => location.replaceAll(' ', '');
    return (
      machines?.zoneMappings?.find(({ location }) => same(compact(location), compact(region)))?.zones ?? []
    );
  }
}
