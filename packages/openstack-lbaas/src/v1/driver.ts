import { diffFields, FairleadError, type Call, type Description } from '@fairlead/core';
import type { OpenStack } from '@fairlead/openstack';
import { isPending, uniqueById } from '@fairlead/openstack/load-balancing';
import { checkSettled, isProviderName, write } from '../driver.ts';
import type { Design, DesignedPort, Driver, Observed, Stage, Tuning, Unit } from '../driver.ts';
import { lookUpBy, readerOf, settlingOf } from '../reads.ts';
import { Members } from './members.ts';
import { Monitors } from './monitors.ts';
import { v1Resources, type Pool, type V1Vip } from './resources.ts';
import { deleteVip, planVip } from './vip-plan.ts';

interface V1Unit extends Unit {
  pool: Pool;
  front: V1Vip | undefined;
}

const HEALTH: Record<string, Description['health']> = {
  ACTIVE: 'healthy',
  INACTIVE: 'failed',
  ERROR: 'failed',
};

function toUnit(pool: Pool, front: V1Vip | undefined): V1Unit {
  const statuses = [pool.status, front?.status];
  return {
    id: pool.id,
    name: front?.name ?? pool.name,
    subnetId: front?.subnet_id ?? pool.subnet_id,
    status: statuses.find(isPending) ?? statuses.find((status) => status === 'ERROR') ?? 'ACTIVE',
    vip: front && { address: front.address, portId: front.port_id },
    pool,
    front,
  };
}

/** Someone may have pointed the Service's VIP at a pool of their own. */
const ownsPool = ({ pool, front }: V1Unit) => !front || pool.name === front.name || isProviderName(pool.name);

/** Neutron LBaaS v1: one pool and one VIP. Its writes queue up, so they are sent without waits between. */
export class V1Driver implements Driver<V1Unit> {
  readonly version = 'v1';
  readonly quotas = { vip: 'VIPs', pool: 'pools' };
  readonly #api;
  readonly #ports;
  readonly #pools;
  readonly #vips;
  readonly #members: Members;
  readonly #monitors: Monitors;

  constructor(openstack: OpenStack) {
    const { clock } = openstack.runtime;
    const { pools, vips } = (this.#api = v1Resources(openstack));
    this.#ports = openstack.network.ports;
    this.#pools = {
      byName: lookUpBy<Pool>(clock, pools, 'name'),
      read: readerOf<Pool>(clock, pools),
      settling: settlingOf(clock, pools.select('id', 'status'), 'status'),
    };
    this.#vips = {
      byName: lookUpBy<V1Vip>(clock, vips, 'name'),
      read: readerOf<V1Vip>(clock, vips),
      settling: settlingOf(clock, vips.select('id', 'status'), 'status'),
    };
    this.#members = new Members(this.#api, clock);
    this.#monitors = new Monitors(this.#api, clock);
  }

  async named(name: string, call: Call) {
    const found = await Promise.all([
      this.#pools.byName.find([name], call),
      this.#vips.byName.find([name], call),
    ]);
    return this.#join(...found, call);
  }

  async withId(id: string, call: Call) {
    const pool = await this.#api.pools.find(id, call);
    return pool && (await this.#join([pool], [], call))[0];
  }

  async all(call: Call) {
    return this.#join(
      ...(await Promise.all([this.#api.pools.all({}, call), this.#api.vips.all({}, call)])),
      call,
    );
  }

  async settle({ pool, front }: V1Unit, call: Call) {
    if (front) await this.#vips.settling.until({ id: front.id }, call);
    await this.#pools.settling.until({ id: pool.id }, call);
  }

  async observe(unit: V1Unit | undefined, name: string, call: Call): Promise<Observed> {
    if (unit && !ownsPool(unit)) {
      throw new FairleadError(
        'refused',
        `VIP ${unit.front?.id} has been pointed at someone else's pool, ${unit.id}`,
        {
          fix: `Point it at a pool named ${name}, or delete it.`,
          retryable: true,
        },
      );
    }
    const [members, attached, loose] = await Promise.all([
      this.#members.of(unit?.id, call),
      this.#monitors.ownOn(unit?.pool, call),
      this.#monitors.loose(name, call),
    ]);
    const tunings = new Map<number, Tuning>();
    if (unit?.front) {
      const [monitor] = attached.map(({ type, delay, timeout, max_retries }) => ({
        type,
        delay,
        timeout,
        max_retries,
      }));
      tunings.set(unit.front.protocol_port, {
        method: unit.pool.lb_method,
        affinity: unit.front.session_persistence,
        monitor,
      });
    }
    const plan = (design: Design) => {
      const [port] = design.ports;
      if (!port) throw new Error('A design has a port');
      const confirm = async (id: string) => {
        await this.#api.pools.update(id, { lb_method: port.method }, call);
        checkSettled(`pool ${id}`, await this.#pools.settling.until({ id }, call));
      };
      const { add, finish } = this.#members.plan(members, port, confirm, call);
      const monitors = this.#monitors.plan(
        name,
        uniqueById([...loose, ...attached]).reverse(),
        port.monitor,
        call,
      );
      const pool = this.#planPool(unit?.pool, design, port, call);
      const settle = async (id: string) =>
        checkSettled(`VIP ${id}`, await this.#vips.settling.until({ id }, call));
      const vip = planVip({ api: this.#api, ports: this.#ports, settle, call }, unit ?? {}, design, port);
      const vipSettled: Stage = { steps: [], run: () => settle(vip.id()) };
      return {
        newVip: vip.isNew,
        front: [...pool.send, add, ...monitors, ...vip.send],
        body: [...(vip.send.length > 0 ? [vipSettled] : []), ...pool.wait, finish],
      };
    };
    return { tunings, plan };
  }

  async planRemoval(unit: V1Unit, call: Call): Promise<Stage[]> {
    const { pool, front } = unit;
    const vip = front ? [deleteVip({ api: this.#api, call }, front)] : [];
    if (!ownsPool(unit)) return vip;
    const removeMonitors = async (seen: Pool | undefined) =>
      this.#monitors.plan(pool.name, await this.#monitors.ownOn(seen, call), undefined, call);
    return [
      ...(await removeMonitors(pool)),
      ...vip,
      write({ action: 'delete', resource: 'pool', label: pool.id }, async (made) => {
        // Only the pool says whose a monitor is, so one that a stale list hid would be lost for good.
        for (const stage of await removeMonitors(await this.#api.pools.find(pool.id, call)))
          await stage.run(made);
        await this.#api.pools.delete(pool.id, call);
      }),
    ];
  }

  async planSweep(name: string, call: Call): Promise<Stage[]> {
    return this.#monitors.plan(name, await this.#monitors.loose(name, call), undefined, call);
  }

  listStrays(liveNames: ReadonlySet<string>, call: Call) {
    return this.#monitors.strays(liveNames, call);
  }

  async describe({ pool, front }: V1Unit, address: string, call: Call): Promise<Description> {
    const [members, monitors] = await Promise.all([
      this.#members.of(pool.id, call),
      this.#monitors.attachedTo(pool, call),
    ]);
    const node = (
      resource: string,
      label: string,
      detail = '',
      children: Description[] = [],
    ): Description => {
      const own = isPending(detail) ? 'pending' : (HEALTH[detail] ?? 'unknown');
      const ailing = children.some(({ health }) => health === 'failed' || health === 'degraded');
      return { resource, label, health: own === 'healthy' && ailing ? 'degraded' : own, detail, children };
    };
    const below = [
      ...monitors.map((monitor) =>
        node('monitor', monitor.type, monitor.admin_state_up ? 'ACTIVE' : 'DISABLED'),
      ),
      ...members.map((member) => node('member', `${member.address}:${member.protocol_port}`, member.status)),
    ];
    const vip = node('VIP', `TCP:${front?.protocol_port} (${front?.id})`, front?.status, [
      node('pool', pool.name, pool.status, below),
    ]);
    return { resource: 'address', label: address, health: vip.health, children: [vip] };
  }

  /** Completes each side from the other, and pairs them by the VIP's own `pool_id`. */
  async #join(pools: Pool[], vips: V1Vip[], call: Call): Promise<V1Unit[]> {
    const lacking = (ids: (string | null)[], have: { id: string }[]) => [
      ...new Set(ids).difference(new Set(have.map(({ id }) => id))),
    ];
    const [morePools, moreVips] = await Promise.all([
      this.#pools.read(
        lacking(
          vips.map((vip) => vip.pool_id),
          pools,
        ),
        call,
      ),
      this.#vips.read(
        lacking(
          pools.map((pool) => pool.vip_id),
          vips,
        ),
        call,
      ),
    ]);
    const byPool = new Map([...vips, ...moreVips].map((vip) => [vip.pool_id, vip]));
    return [...pools, ...morePools].map((pool) => toUnit(pool, byPool.get(pool.id)));
  }

  #planPool(pool: Pool | undefined, design: Design, port: DesignedPort, call: Call) {
    const { name, subnetId: subnet_id, provider } = design;
    const settings = { name, lb_method: port.method };
    const changes = diffFields(pool ?? {}, settings);
    if (changes.length === 0) return { send: [], wait: [] };
    const send = write(
      { action: pool ? 'update' : 'create', resource: 'pool', label: name, changes },
      async (made) => {
        if (pool) await this.#api.pools.update(pool.id, settings, call);
        else
          made.id = (
            await this.#api.pools.create({ ...settings, protocol: 'TCP', subnet_id, provider }, call)
          ).id;
      },
    );
    const wait: Stage = {
      steps: [],
      run: async ({ id = '' }) => checkSettled(`pool ${id}`, await this.#pools.settling.until({ id }, call)),
    };
    return { send: [send], wait: [wait] };
  }
}
