import { Batcher, HttpError, type Call } from '@fairlead/core';
import type * as neutron from '@fairlead/openstack';
import { describeTree } from '@fairlead/openstack/internal';
import { affinityOf, isProviderName } from './model.ts';
import type { Balancer, BalancerApi, Parts, Pool, Vip } from './model.ts';
import { lookUpBy, readerOf, settlingOf } from './reads.ts';

export interface V2Balancer extends Balancer {
  vip: Vip;
  listenerIds: string[];
  poolIds: string[];
}

/** What only a load balancer's status tree shows. */
interface Statuses {
  /** By the pool's id. */
  members: ReadonlyMap<string, Pick<neutron.Member, 'id' | 'address' | 'protocol_port'>[]>;
  /** The ids of the parts in ERROR. The load balancer is ACTIVE all the same. */
  failed: ReadonlySet<string>;
}

const idsOf = (items: readonly { id: string }[]) => items.map(({ id }) => id);

export const toBalancer = (found: neutron.Balancer): V2Balancer => ({
  id: found.id,
  name: found.name,
  description: found.description,
  subnetId: found.vip_subnet_id,
  provider: found.provider,
  status: found.provisioning_status,
  operatingStatus: found.operating_status,
  ports: found.listeners.length,
  vip: { address: found.vip_address, portId: found.vip_port_id },
  isEmpty: found.listeners.length === 0,
  listenerIds: idsOf(found.listeners),
  poolIds: idsOf(found.pools),
});

/** Neutron LBaaS v2: a listener, pool, members and monitor for each port. */
export class V2Api implements BalancerApi<V2Balancer> {
  readonly quotas = { loadbalancer: 'load balancers', listener: 'listeners', pool: 'pools' };
  readonly resources;
  readonly #openstack: neutron.OpenStack;
  readonly #byName;
  readonly #read;
  readonly #settling;
  readonly #trees: Batcher<string, Statuses>;
  /** A tree in which all is ACTIVE is remembered until the next write, or until its pools have other members. */
  readonly #soundTrees = new Map<string, Statuses>();

  constructor(openstack: neutron.OpenStack) {
    const { clock } = openstack.runtime;
    const { loadBalancers, listeners, pools, monitors } = (this.resources = openstack.lbaas);
    this.#openstack = openstack;
    this.#byName = lookUpBy<neutron.Balancer>(clock, loadBalancers, 'name');
    this.#read = {
      listeners: readerOf(clock, listeners),
      pools: readerOf(clock, pools),
      monitors: readerOf(clock, monitors),
    };
    this.#settling = settlingOf(
      clock,
      loadBalancers.select('id', 'provisioning_status'),
      'provisioning_status',
    );
    // Each tree needs a request. Answering them together keeps the callers in step, so they share their next reads.
    const read = (id: string, call: Call) => this.#readTree(id, call).catch((error: Error) => error);
    this.#trees = new Batcher({ clock, run: (ids, call) => Promise.all(ids.map((id) => read(id, call))) });
  }

  async named(name: string, call: Call) {
    return (await this.#byName.find([name], call)).map(toBalancer);
  }

  async withId(id: string, call: Call) {
    const found = await this.resources.loadBalancers.find(id, call);
    return found && toBalancer(found);
  }

  async onPort(portId: string, call: Call) {
    return (await this.resources.loadBalancers.all({ vip_port_id: portId }, call)).map(toBalancer);
  }

  async all(call: Call) {
    return (await this.resources.loadBalancers.all({}, call)).map(toBalancer);
  }

  settle({ id }: { id: string }, call: Call) {
    return this.#settling.until({ id }, call);
  }

  /** Goes from parent to child by id, since old servers ignore the filters that go the other way. */
  async partsOf({ id, listenerIds, poolIds }: V2Balancer, call: Call, name: string): Promise<Parts> {
    const isOurs = (part: { name: string }) => part.name.includes(name) || isProviderName(part.name);
    const listeners = await this.#read.listeners(listenerIds, call);
    const pools = await this.#read.pools([...poolIds, ...listeners.map((one) => one.default_pool_id)], call);
    const usersOf = (pool: neutron.Pool) => listeners.filter((one) => one.default_pool_id === pool.id);
    const own = pools.filter((pool) => (usersOf(pool)[0] ? usersOf(pool).every(isOurs) : isOurs(pool)));
    const [monitors, { members, failed }] = await Promise.all([
      this.#read.monitors(
        own.map((pool) => pool.healthmonitor_id),
        call,
      ),
      this.#statusesOf(id, listeners.length > 0 ? own : undefined, call),
    ]);
    const part = (one: { id: string }) => ({ id: one.id, failed: failed.has(one.id) });
    const toPool = (pool: neutron.Pool): Pool => ({
      ...part(pool),
      name: pool.name,
      description: pool.description,
      port: usersOf(pool)[0]?.protocol_port,
      method: pool.lb_algorithm,
      affinity: affinityOf(pool.session_persistence),
      members: (members.get(pool.id) ?? []).map((member) => ({ ...member, ...part(member) })),
      monitors: monitors
        .filter((monitor) => monitor.id === pool.healthmonitor_id)
        .map(({ type, delay, timeout, max_retries, max_retries_down, ...monitor }) => ({
          ...part(monitor),
          probe: { type, delay, timeout, max_retries, max_retries_down: max_retries_down ?? undefined },
          enabled: monitor.admin_state_up,
          poolIds: [pool.id],
        })),
    });
    return {
      listeners: listeners.filter(isOurs).map((one) => ({
        ...part(one),
        port: one.protocol_port,
        enabled: one.admin_state_up,
        connectionLimit: one.connection_limit,
      })),
      pools: own.map(toPool),
      others: [
        ...listeners.filter((one) => !isOurs(one)).map((one) => ({ ...one, port: one.protocol_port })),
        ...pools.filter((pool) => !own.includes(pool)),
      ],
    };
  }

  async describe({ id, listenerIds }: V2Balancer, address: string, call: Call) {
    const reads = [this.resources.statusTree(id, call), this.#read.listeners(listenerIds, call)] as const;
    return describeTree(address, ...(await Promise.all(reads)));
  }

  /** The ids of the parts that are in ERROR now. Undefined if some pool is, and Liberty will not say which. */
  async failedParts(balancerId: string, call: Call): Promise<ReadonlySet<string> | undefined> {
    return (await this.#unlessUnreadable(this.#readTree(balancerId, call), call))?.failed;
  }

  /** Call it before each write. */
  forgetStatuses(balancerId: string): void {
    this.#soundTrees.delete(balancerId);
  }

  async #statusesOf(balancerId: string, pools: neutron.Pool[] | undefined, call: Call): Promise<Statuses> {
    if (!pools) return { members: new Map(), failed: new Set() };
    const known = this.#soundTrees.get(balancerId);
    const text = (members: readonly { id: string }[] | undefined) => members && idsOf(members).sort().join();
    if (known && pools.every(({ id, members }) => text(known.members.get(id)) === text(members)))
      return known;
    const tree = await this.#unlessUnreadable(this.#trees.submit(balancerId, call), call);
    if (tree) return tree;
    const lists = pools.map(async ({ id }) => [id, await this.resources.members(id).all({}, call)] as const);
    return { members: new Map(await Promise.all(lists)), failed: new Set(idsOf(pools)) };
  }

  /** Liberty cannot show the tree while one of its pools is in ERROR. */
  async #unlessUnreadable(reading: Promise<Statuses>, call: Call): Promise<Statuses | undefined> {
    try {
      return await reading;
    } catch (error) {
      const isLiberty = !(await this.#openstack.networkExtensions(call)).has('shared_pools');
      if (error instanceof HttpError && error.status === 500 && isLiberty) return undefined;
      throw error;
    }
  }

  async #readTree(balancerId: string, call: Call): Promise<Statuses> {
    const { listeners } = await this.resources.statusTree(balancerId, call);
    const pools = listeners.flatMap((listener) => listener.pools);
    const all = [...listeners, ...pools.flatMap((pool) => [pool, pool.monitor ?? [], pool.members].flat())];
    const statuses = {
      members: new Map(pools.map(({ id, members }) => [id, members])),
      failed: new Set(idsOf(all.filter((part) => part.provisioning_status === 'ERROR'))),
    };
    if (all.every((part) => part.provisioning_status === 'ACTIVE'))
      this.#soundTrees.set(balancerId, statuses);
    else this.forgetStatuses(balancerId);
    return statuses;
  }
}
