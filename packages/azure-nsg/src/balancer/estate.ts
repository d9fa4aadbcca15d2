import { allFinished, Batcher, FairleadError, isKind, SharedRead } from '@fairlead/core';
import type { Call, Cluster, Node, Notice } from '@fairlead/core';
import * as z from 'zod';
import { cached, Collection } from '../api/collection.ts';
import { collectionOf, lower, nameOf, parentOf, providerPath, same } from '../api/ids.ts';
import {
  loadBalancer,
  publicIp,
  subnet,
  withProperties,
  type Balancer,
  type Pool,
  type PublicIp,
  type SecurityGroup,
  type Subnet,
} from '../api/resources.ts';
import { SharedResource } from '../api/shared-resource.ts';
import type { Machines } from '../compute/machines.ts';
import {
  applyMembers,
  detachScaleSets,
  planMembers,
  type MemberPlan,
  type Members,
} from '../compute/nic-pools.ts';
import { networkPath, type Connection } from '../connection.ts';
import { GroupWriter } from '../security/writer.ts';
import { tagsOf, withTags } from '../tags.ts';
import { POOL_TAG, poolNames } from './names.ts';
import { balancerSteps, memberAddresses, memberChanges } from './steps.ts';

export const SIDES = ['public', 'internal'] as const;
export type Side = (typeof SIDES)[number];
export type BalancerEdit = (current: Balancer | undefined) => Balancer | undefined;

/** The cloud as one pass knows it. */
export interface World {
  group: SecurityGroup;
  publicId: string;
  public: Balancer | undefined;
  internal: Balancer | undefined;
  /** By id, in lower case. */
  ips: ReadonlyMap<string, PublicIp>;
}

const provider = z.object({
  resourceTypes: z.array(
    z.object({
      resourceType: z.string(),
      zoneMappings: z
        .array(z.object({ location: z.string(), zones: z.array(z.string()).nullish() }))
        .nullish(),
    }),
  ),
});

/** A network interface names its own pools. A pool only shows that, and a large one would outgrow ARM's 4 MB. */
function withoutInterfaces(balancer: Balancer): Balancer {
  const trim = (pool: Pool) =>
    pool.properties.backendIPConfigurations?.length && memberAddresses(pool).length === 0
      ? withProperties(pool, { backendIPConfigurations: undefined, loadBalancerBackendAddresses: undefined })
      : pool;
  return withProperties(balancer, { backendAddressPools: balancer.properties.backendAddressPools.map(trim) });
}

/** The resources that a cluster's Services share, with the reads and writes that they share too. */
export class Estate {
  readonly connection: Connection;
  readonly cluster: Cluster;
  readonly machines: Machines;
  readonly group: GroupWriter;
  readonly ips: Collection<PublicIp>;
  readonly subnets: Collection<Subnet>;
  readonly balancers: Record<Side, SharedResource<Balancer, BalancerEdit>>;
  /** The node set of the latest call. All Services share the pools, so an older call must not bring back its own. */
  newestNodes: () => readonly Node[] = () => [];
  readonly #zones: SharedRead<string[]>;
  readonly #memberWriters = new Map<string, Batcher<Members, Notice[]>>();

  constructor(connection: Connection, cluster: Cluster, machines: Machines) {
    this.connection = connection;
    this.cluster = cluster;
    this.machines = machines;
    this.group = new GroupWriter(connection);
    this.ips = new Collection(connection.arm, { schema: publicIp, trustsState: true });
    this.subnets = new Collection(connection.arm, { schema: subnet });
    this.balancers = { public: this.#share('public'), internal: this.#share('internal') };
    this.#zones = new SharedRead({
      clock: connection.arm.runtime.clock,
      read: (call) => this.#readZones(call),
    });
  }

  balancerId(side: Side): string {
    const { config } = this.connection;
    const name = (config.loadBalancerName ?? this.cluster.name) + (side === 'internal' ? '-internal' : '');
    return `${networkPath(config, config.loadBalancerResourceGroup)}/loadBalancers/${name}`;
  }

  ipsPath(group?: string): string {
    return `${networkPath(this.connection.config, group)}/publicIPAddresses`;
  }

  get networkId(): string {
    const { config } = this.connection;
    return `${networkPath(config, config.vnetResourceGroup)}/virtualNetworks/${config.vnetName}`;
  }

  subnetId(name = this.connection.config.subnetName): string {
    return `${this.networkId}/subnets/${name}`;
  }

  readSubnet(name: string | undefined, call: Call) {
    return this.connection.arm.get(this.subnetId(name), subnet, call);
  }

  /** Who maintains a load balancer's members. */
  poolType(side: Side): 'nodeIP' | 'nodeIPConfiguration' | 'preconfigured' {
    const {
      preConfiguredBackendPoolLoadBalancerTypes: theirs,
      loadBalancerBackendPoolConfigurationType: type,
    } = this.connection.config;
    return theirs === 'all' || theirs === (side === 'public' ? 'external' : side) ? 'preconfigured' : type;
  }

  /** Whether a load balancer holds nothing but the cluster's pool. */
  isBare(balancer: Balancer | undefined): boolean {
    const isOurs = (name: string) =>
      (['IPv4', 'IPv6'] as const).some((family) => same(name, poolNames(this.cluster, family).usual));
    return (
      balancer?.properties.frontendIPConfigurations.length === 0 &&
      tagsOf(balancer)[POOL_TAG] === this.cluster.id &&
      balancer.properties.backendAddressPools.every(({ name }) => isOurs(name))
    );
  }

  zones(call: Call): Promise<string[]> {
    return this.#zones.get(call, -Infinity);
  }

  /** `everywhere` finds public IPs in groups that nothing points to any more, at the price of a longer list. */
  async observe(
    call: Call,
    scope: { ipGroup?: string | undefined; everywhere?: boolean } = {},
  ): Promise<World> {
    const paths = new Set([this.ipsPath(), this.ipsPath(scope.ipGroup)]);
    const [group, outer, inner, ...lists] = await Promise.all([
      this.group.read(call),
      this.balancers.public.read(call),
      this.balancers.internal.read(call),
      ...(scope.everywhere ? [this.#listSubscription(call)] : []),
      ...[...paths].map((path) => this.ips.list(path, call)),
    ]);
    const attached =
      outer?.properties.frontendIPConfigurations.flatMap(
        ({ properties }) => properties.publicIPAddress?.id ?? [],
      ) ?? [];
    const elsewhere = new Set(attached.map((id) => lower(collectionOf(id)))).difference(
      new Set([...paths].map(lower)),
    );
    lists.push(...(await Promise.all([...elsewhere].map((path) => this.#listIfAllowed(path, call)))));
    return {
      group,
      publicId: this.balancerId('public'),
      public: outer,
      internal: inner,
      ips: lists.length === 1 && lists[0] ? lists[0] : new Map(lists.flatMap((list) => [...list])),
    };
  }

  /** Brings a pool of network interfaces to the node set. Concurrent calls share one round of writes. */
  moveMembers(
    target: Pick<MemberPlan, 'poolId' | 'family'>,
    members: Members,
    call: Call,
  ): Promise<Notice[]> {
    const side = same(parentOf(target.poolId), this.balancerId('public')) ? 'public' : 'internal';
    const run = async (sets: Members[], shared: Call) => {
      const { nodes } = sets.at(-1) ?? members;
      const screen = sets.findLast((set) => set.screen)?.screen;
      const pool = (await this.balancers[side].read(shared))?.properties.backendAddressPools.find(
        ({ name }) => same(name, nameOf(target.poolId)),
      );
      const notices = await applyMembers(
        this.machines,
        await planMembers(this.machines, target, pool, { nodes, screen }, shared),
        shared,
      );
      return sets.map(() => notices);
    };
    return cached(
      this.#memberWriters,
      target.poolId,
      () => new Batcher({ clock: this.connection.arm.runtime.clock, run }),
    ).submit(members, call);
  }

  #listSubscription(call: Call) {
    const { networkResourceSubscriptionID, subscriptionId } = this.connection.config;
    return this.#listIfAllowed(
      `${providerPath('Network', networkResourceSubscriptionID ?? subscriptionId)}/publicIPAddresses`,
      call,
    );
  }

  /** An identity may have rights on the cluster's own group alone, and then has made nothing elsewhere. */
  #listIfAllowed(path: string, call: Call): Promise<ReadonlyMap<string, PublicIp>> {
    return this.ips.list(path, call).catch((error: unknown) => {
      if (isKind(error, 'auth') && 'status' in error && error.status === 403) return new Map();
      throw error;
    });
  }

  async #readZones(call: Call): Promise<string[]> {
    const { arm, config, endpoints } = this.connection;
    const found = endpoints.hasZones
      ? await arm.get(providerPath('Compute', config.subscriptionId), provider, call)
      : undefined;
    const mappings = found?.resourceTypes.find(({ resourceType }) =>
      same(resourceType, 'virtualMachines'),
    )?.zoneMappings;
    const compact = (location: string) => location.replaceAll(' ', '');
    return mappings?.find(({ location }) => same(compact(location), compact(config.location)))?.zones ?? [];
  }

  #share(side: Side): SharedResource<Balancer, BalancerEdit> {
    const id = this.balancerId(side);
    return new SharedResource(this.connection.arm, {
      id,
      schema: loadBalancer,
      differs: (current, next) => balancerSteps(current, next).length > 0,
      write: (current, next, call) => this.#write(side, current, this.#attainable(current, next), call),
      revise: (current, edits, refuse) =>
        edits.reduce((balancer, edit) => {
          try {
            return edit(balancer);
          } catch (error) {
            if (!(error instanceof FairleadError)) throw error;
            refuse(edit, error);
            return balancer;
          }
        }, current),
    });
  }

  /** Azure never takes the last frontend away, which is what undoing a failed first one asks for. */
  #attainable(current: Balancer | undefined, next: Balancer | undefined): Balancer | undefined {
    const [first] = current?.properties.frontendIPConfigurations ?? [];
    if (!first || next?.properties.frontendIPConfigurations.length !== 0) return next;
    return this.isBare(next) ? undefined : withProperties(next, { frontendIPConfigurations: [first] });
  }

  /**
   * A load balancer is created with no frontend. Azure refuses that body for one that has any, so a create
   * cannot replace what serves, even if `If-None-Match` is ignored. The tag leads a deletion back to it.
   */
  #shell(side: Side, balancer: Balancer): Balancer {
    const shell = withProperties(balancer, {
      frontendIPConfigurations: [],
      loadBalancingRules: [],
      probes: [],
    });
    return this.poolType(side) === 'preconfigured'
      ? shell
      : withTags(shell, { ...tagsOf(shell), [POOL_TAG]: this.cluster.id });
  }

  /** Azure ignores members in a load balancer's own PUT, so they go to the pool's URL once the rest is there. */
  async #write(side: Side, current: Balancer | undefined, next: Balancer | undefined, call: Call) {
    const { arm } = this.connection;
    const id = this.balancerId(side);
    const before = current?.properties.backendAddressPools ?? [];
    const after = next?.properties.backendAddressPools ?? [];
    const oldOf = (name: string) => before.find((pool) => same(pool.name, name));
    const backendAddressPools = after.map(({ name }) => oldOf(name) ?? { name, properties: {} });
    const parent = next && withProperties(next, { backendAddressPools });
    const put = (body: Balancer | undefined) => arm.write(id, current, body && withoutInterfaces(body), call);
    if (parent && !current) return put(this.#shell(side, parent));
    const onNics = this.connection.config.loadBalancerBackendPoolConfigurationType === 'nodeIPConfiguration';
    const going = before.filter((pool) => onNics && !backendAddressPools.includes(pool));
    // A pool is emptied before it can go, so the rules must have left it by then.
    const moved =
      parent && withProperties(parent, { backendAddressPools: [...backendAddressPools, ...going] });
    if (moved && going.length > 0 && balancerSteps(current, moved).length > 0) return put(moved);
    await allFinished(
      going.map((pool) =>
        detachScaleSets(this.machines, `${id}/backendAddressPools/${pool.name}`, pool, call),
      ),
    );
    const pool = after.find((wanted) => memberChanges(oldOf(wanted.name), wanted).length > 0);
    if (!pool || balancerSteps(current, parent).length > 0) return put(parent);
    return arm.write(`${id}/backendAddressPools/${pool.name}`, current, pool, call);
  }
}
