import { FairleadError, printable, type Call } from '@fairlead/core';
import type { Balancer, MemberDraft, OpenStack } from '@fairlead/openstack';
import {
  applyTree,
  describeTree,
  diffMembers,
  diffTree,
  portKey,
  writeMembersSerially,
} from '@fairlead/openstack/load-balancing';
import type { ActualTree, TreeStep, TreeTarget, WantedPort } from '@fairlead/openstack/load-balancing';
import { checkSettled, isProviderName, withAddress, write } from '../driver.ts';
import type { Build, Design, Driver, Observed, Problem, Stage, Tuning, Unit, Vip } from '../driver.ts';
import { lookUpBy, readerOf, settlingOf } from '../reads.ts';
import { NO_PARTS, PartReader } from './parts.ts';

interface V2Unit extends Unit {
  vip: Vip;
  balancer: Balancer;
}

interface Tree extends ActualTree {
  /** What someone else added to the load balancer. */
  others: { id: string; name: string; protocol_port?: number }[];
}

const NO_CASCADE = { poolTakesMonitor: false };

function toUnit(balancer: Balancer): V2Unit {
  const { id, name, vip_subnet_id: subnetId, provisioning_status: status } = balancer;
  return {
    id,
    name,
    subnetId,
    status,
    vip: { address: balancer.vip_address, portId: balancer.vip_port_id, provider: balancer.provider },
    balancer,
  };
}

/** Neutron LBaaS v2: a listener, pool, members and monitor for each port, one write at a time. */
export class V2Driver implements Driver<V2Unit> {
  readonly version = 'v2';
  readonly quotas = { loadbalancer: 'load balancers', listener: 'listeners', pool: 'pools' };
  readonly #api;
  readonly #byName;
  readonly #read;
  readonly #parts;
  readonly #settling;

  constructor(openstack: OpenStack) {
    const { lbaas: api } = openstack;
    const { clock } = openstack.runtime;
    this.#api = api;
    this.#byName = lookUpBy<Balancer>(clock, api.loadBalancers, 'name');
    this.#read = {
      listeners: readerOf(clock, api.listeners),
      pools: readerOf(clock, api.pools),
      monitors: readerOf(clock, api.monitors),
    };
    this.#parts = new PartReader(openstack);
    this.#settling = settlingOf(
      clock,
      api.loadBalancers.select('id', 'provisioning_status'),
      'provisioning_status',
    );
  }

  async named(name: string, call: Call) {
    return (await this.#byName.find([name], call)).map(toUnit);
  }

  async withId(id: string, call: Call) {
    const balancer = await this.#api.loadBalancers.find(id, call);
    return balancer && toUnit(balancer);
  }

  async onPort(portId: string, call: Call) {
    return (await this.#api.loadBalancers.all({ vip_port_id: portId }, call)).map(toUnit);
  }

  async all(call: Call) {
    return (await this.#api.loadBalancers.all({}, call)).map(toUnit);
  }

  settle({ id }: { id: string }, call: Call) {
    return this.#settling.until({ id }, call);
  }

  async observe(unit: V2Unit | undefined, name: string, call: Call): Promise<Observed> {
    if (unit) checkHasPort(unit);
    const tree = unit ? await this.#tree(unit, name, call) : { listeners: [], pools: [], others: [] };
    const tunings = new Map<number, Tuning>();
    for (const listener of tree.listeners) {
      const pool = tree.pools.find(({ id }) => id === listener.default_pool_id);
      if (!pool) continue;
      const { type = '', delay = 0, timeout = 0, max_retries = 0 } = pool.monitor ?? {};
      tunings.set(listener.protocol_port, {
        method: pool.lb_algorithm,
        // Neutron shows a null cookie name, and refuses one.
        affinity: pool.session_persistence && {
          ...pool.session_persistence,
          cookie_name: pool.session_persistence.cookie_name ?? undefined,
        },
        monitor: pool.monitor && { type, delay, timeout, max_retries },
      });
    }
    const occupied = new Map(
      tree.others.map((other) => [other.protocol_port, inTheWay(other, `holds port ${other.protocol_port}`)]),
    );
    return { tunings, occupied, plan: (design) => this.#plan(unit, tree, design, call) };
  }

  async planRemoval(unit: V2Unit, call: Call): Promise<Stage[]> {
    const { id, name } = unit;
    const tree = await this.#tree(unit, name, call, false);
    const [other] = tree.others;
    if (other) {
      const { cause, fix } = inTheWay(other, `is on load balancer ${id}, which therefore cannot be deleted`);
      throw new FairleadError('refused', cause, { fix, retryable: true });
    }
    const steps = diffTree(tree, [], NO_CASCADE);
    // One in ERROR still takes writes.
    const settle = async () => void (await this.settle(unit, call));
    const target = { api: this.#api, balancerId: id, call, settle, writeMembers: settle };
    const remove = async () => {
      await this.#api.loadBalancers.delete(id, call);
      this.#parts.forget(id);
      const status = await this.settle(unit, call);
      if (status === undefined) return;
      throw new FairleadError(
        status === 'ERROR' ? 'failed' : 'conflict',
        `Neutron did not delete load balancer ${id}, which is ${status}`,
      );
    };
    return [
      { steps, run: () => applyTree(steps, target) },
      write({ action: 'delete', resource: 'load balancer', label: id }, remove),
    ];
  }

  async describe({ id, balancer }: V2Unit, address: string, call: Call) {
    const [statuses, listeners] = await Promise.all([
      this.#api.statusTree(id, call),
      this.#read.listeners(
        balancer.listeners.map((listener) => listener.id),
        call,
      ),
    ]);
    return describeTree(address, statuses, listeners);
  }

  /** Goes from parent to child by id, since old servers ignore the filters that go the other way. */
  async #tree({ balancer }: V2Unit, name: string, call: Call, withParts = true): Promise<Tree> {
    const isOurs = (part: { name: string }) => part.name.includes(name) || isProviderName(part.name);
    const allListeners = await this.#read.listeners(
      balancer.listeners.map(({ id }) => id),
      call,
    );
    const poolIds = [
      ...balancer.pools.map(({ id }) => id),
      ...allListeners.map((one) => one.default_pool_id),
    ];
    const allPools = await this.#read.pools(poolIds, call);
    const own = allPools.filter((pool) => {
      const users = allListeners.filter((listener) => listener.default_pool_id === pool.id);
      return users.length > 0 ? users.every(isOurs) : isOurs(pool);
    });
    const [monitors, { members, failed }] = await Promise.all([
      this.#read.monitors(
        own.map((pool) => pool.healthmonitor_id),
        call,
      ),
      withParts && allListeners.length > 0 ? this.#parts.read(balancer.id, own, call) : NO_PARTS,
    ]);
    const judged = <Part extends { id: string }>(part: Part): Part =>
      failed.some(({ id }) => id === part.id) ? { ...part, provisioning_status: 'ERROR' } : part;
    const pools = own.map((pool) => ({
      ...judged(pool),
      monitor: monitors.map(judged).find(({ id }) => id === pool.healthmonitor_id),
      members: members.get(pool.id)?.map(judged) ?? [],
    }));
    const others = [
      ...allListeners.filter((one) => !isOurs(one)),
      ...allPools.filter((one) => !own.includes(one)),
    ];
    return { listeners: allListeners.filter(isOurs).map(judged), pools, others };
  }

  #plan(unit: V2Unit | undefined, tree: Tree, design: Design, call: Call): Build {
    const { name, subnetId: vip_subnet_id, provider } = design;
    const identity = { name, description: `Kubernetes external service ${name}` };
    const { loadBalancers } = this.#api;
    const front: Stage[] = [];
    if (!unit) {
      front.push(
        write({ action: 'create', resource: 'load balancer', label: name }, async (made) => {
          const create = (vip_address?: string) =>
            loadBalancers.create({ ...identity, vip_subnet_id, vip_address, provider }, call);
          const { id, vip } = toUnit(await withAddress(design, create));
          Object.assign(made, { id, vip });
          checkHasPort({ id, vip });
        }),
      );
    }
    const steps = diffTree(tree, wantedPorts(design, tree), NO_CASCADE);
    const body: Stage[] = [{ steps, run: ({ id = '' }) => this.#writeTree(id, steps, design, tree, call) }];
    if (!unit) body.unshift({ steps: [], run: ({ id = '' }) => this.#settleWell(id, call) });
    else if (unit.name !== name) {
      const changes = [{ field: 'name', from: unit.name, to: name }];
      body.unshift(
        write({ action: 'update', resource: 'load balancer', label: unit.id, changes }, async () => {
          await loadBalancers.update(unit.id, identity, call);
          await this.#settleWell(unit.id, call);
        }),
      );
    }
    return { newVip: !unit, front, body };
  }

  async #writeTree(balancerId: string, steps: TreeStep[], { ports }: Design, { others }: Tree, call: Call) {
    if (steps.length === 0) return;
    const target: TreeTarget = {
      api: this.#api,
      balancerId,
      call,
      settle: () => this.#settleWell(balancerId, call),
      writeMembers: async (poolId, step) => {
        const port = ports.find((one) => portKey({ protocol: 'TCP', protocol_port: one.port }) === step.port);
        const { add, update, remove } = diffMembers(step.actual, port?.members() ?? step.wanted);
        await writeMembersSerially(poolId, { add, update, remove: [] }, target);
        // No member goes for one that does not serve.
        if (remove.length > 0 && add.length + update.length > 0)
          await this.#parts.check(
            balancerId,
            call,
            (part) => part.poolId === poolId && !remove.some(({ id }) => id === part.id),
          );
        await writeMembersSerially(poolId, { add: [], update: [], remove }, target);
      },
    };
    await applyTree(steps, target).finally(() => this.#parts.forget(balancerId));
    const removes = steps.some(
      (step) => step.op === 'delete' || step.changes?.some(({ field, from }) => field === 'member' && from),
    );
    const [pool] = removes
      ? await this.#read.pools(
          (
            await this.#read.listeners(
              (await this.#api.loadBalancers.get(balancerId, call)).listeners.map(({ id }) => id),
              call,
            )
          ).map((one) => one.default_pool_id),
          call,
        )
      : [];
    if (pool) {
      const session_persistence = pool.session_persistence && {
        ...pool.session_persistence,
        cookie_name: pool.session_persistence.cookie_name ?? undefined,
      };
      await this.#api.pools.update(pool.id, { lb_algorithm: pool.lb_algorithm, session_persistence }, call);
      await target.settle();
    }
    await this.#parts.check(
      balancerId,
      call,
      ({ listenerId }) => !others.some(({ id }) => id === listenerId),
    );
  }

  async #settleWell(id: string, call: Call): Promise<void> {
    checkSettled(`load balancer ${id}`, await this.settle({ id }, call));
  }
}

/** Neutron keeps no port for a load balancer whose VIP its Octavia driver allocates. */
function checkHasPort({ id, vip }: Pick<V2Unit, 'id' | 'vip'>): void {
  if (vip.portId) return;
  throw new FairleadError('refused', `load balancer ${id} names no port for its VIP`, {
    fix: "Set use-octavia, or ask the cloud's operator to turn allocates_vip off.",
  });
}

function wantedPorts({ name, ports }: Design, tree: Tree): WantedPort[] {
  const present = (port: number): MemberDraft[] => {
    const poolId = tree.listeners.find((listener) => listener.protocol_port === port)?.default_pool_id;
    const members = tree.pools.find(({ id }) => id === poolId)?.members ?? [];
    return members.map(({ address, protocol_port }) => ({ address, protocol_port }));
  };
  return ports.map((port) => ({
    listener: { name: `listener_${name}_${port.index}`, protocol: 'TCP', protocol_port: port.port },
    pool: {
      name: `pool_${name}_${port.index}`,
      protocol: 'TCP',
      lb_algorithm: port.method,
      session_persistence: port.affinity,
    },
    members: port.members() ?? present(port.port),
    monitor: port.monitor,
  }));
}

function inTheWay({ id, name }: Tree['others'][number], how: string): Problem {
  return {
    cause: `"${printable(name, 80)}" (${id}) is not this Service's, and ${how}`,
    fix: 'Remove it by hand.',
  };
}
