import { rollUp, Poller, type Call, type Description, type OwnedResource } from '@fairlead/core';
import type { OpenStack } from '@fairlead/openstack';
import { isPending } from '@fairlead/openstack/internal';
import { affinityOf, isProviderName } from './model.ts';
import type { Balancer, BalancerApi, Monitor, Parts } from './model.ts';
import { lookUpBy, readerOf, settlingOf } from './reads.ts';
import { isSigned, readFormerVip, signature } from './v1-notes.ts';
import { v1Resources, type V1Member, type V1Monitor, type V1Pool, type V1Vip } from './v1-resources.ts';

interface V1Balancer extends Balancer {
  pool: V1Pool;
  front: V1Vip | undefined;
}

const LONGEST_WAIT_MS = 5 * 60_000;

const HEALTH: Record<string, Description['health']> = {
  ACTIVE: 'healthy',
  INACTIVE: 'failed',
  ERROR: 'failed',
};

/** The agent loads HAProxy without a monitor whose attachment has one of these statuses. */
export const isLeftOut = (status: string | undefined) => status === 'DISABLED' || status === 'ERROR';

function toBalancer(pool: V1Pool, front: V1Vip | undefined): V1Balancer {
  const statuses = [pool.status, front?.status];
  return {
    id: pool.id,
    name: front?.name ?? pool.name,
    description: front?.description ?? '',
    subnetId: front?.subnet_id ?? pool.subnet_id,
    provider: pool.provider,
    status: statuses.find(isPending) ?? statuses.find((status) => status === 'ERROR') ?? 'ACTIVE',
    ports: front ? 1 : 0,
    vip: front && { address: front.address, portId: front.port_id },
    isEmpty: !front && !readFormerVip(pool.description),
    formerFloatingIp: readFormerVip(pool.description)?.floatingIp,
    pool,
    front,
  };
}

const toMonitor = ({ id, type, delay, timeout, max_retries, admin_state_up, pools }: V1Monitor): Monitor => ({
  id,
  failed: isLeftOut(pools[0]?.status),
  probe: { type, delay, timeout, max_retries },
  enabled: admin_state_up,
  poolIds: pools.map(({ pool_id }) => pool_id),
});

/** Neutron LBaaS v1: one pool and one VIP. */
export class V1Api implements BalancerApi<V1Balancer> {
  readonly quotas = { vip: 'VIPs', pool: 'pools' };
  readonly resources;
  /** Each waits until a part of that kind is no longer pending. */
  readonly settling;
  readonly #by;
  readonly #read;
  readonly #attachments: Poller<string, string | undefined>;

  constructor(openstack: OpenStack) {
    const { clock } = openstack.runtime;
    const { pools, vips, members, monitors } = (this.resources = v1Resources(openstack));
    this.#by = {
      poolName: lookUpBy<V1Pool>(clock, pools, 'name'),
      vipName: lookUpBy<V1Vip>(clock, vips, 'name'),
      memberPool: lookUpBy<V1Member>(clock, members, 'pool_id'),
      monitorDelay: lookUpBy<V1Monitor>(clock, monitors, 'delay'),
    };
    this.#read = {
      pools: readerOf<V1Pool>(clock, pools),
      vips: readerOf<V1Vip>(clock, vips),
      monitors: readerOf<V1Monitor>(clock, monitors),
    };
    const read = async (ids: string[], call: Call) =>
      new Map((await this.#read.monitors(ids, call)).map(({ id, pools: [on] }) => [id, on?.status]));
    this.#attachments = new Poller({ clock, read });
    this.settling = {
      pool: settlingOf(clock, pools.select('id', 'status'), 'status'),
      VIP: settlingOf(clock, vips.select('id', 'status'), 'status'),
      member: settlingOf(clock, members.select('id', 'status'), 'status'),
    };
  }

  async named(name: string, call: Call) {
    const lists = [this.#by.poolName.find([name], call), this.#by.vipName.find([name], call)] as const;
    return this.#join(...(await Promise.all(lists)), call);
  }

  async withId(id: string, call: Call) {
    const pool = await this.resources.pools.find(id, call);
    return pool && (await this.#join([pool], [], call))[0];
  }

  async onPort(portId: string, call: Call) {
    return this.#join([], await this.resources.vips.all({ port_id: portId }, call), call);
  }

  async all(call: Call) {
    const { pools, vips } = this.resources;
    return this.#join(...(await Promise.all([pools.all({}, call), vips.all({}, call)])), call);
  }

  async settle({ pool, front }: V1Balancer, call: Call) {
    if (front) await this.settling.VIP.until({ id: front.id }, call);
    await this.settling.pool.until({ id: pool.id }, call);
  }

  async partsOf({ pool, front }: V1Balancer, call: Call): Promise<Parts> {
    const part = ({ id, status }: { id: string; status: string }) => ({ id, failed: status === 'ERROR' });
    const listeners = (front ? [front] : []).map((vip) => ({
      ...part(vip),
      port: vip.protocol_port,
      enabled: vip.admin_state_up,
      connectionLimit: vip.connection_limit,
    }));
    // Someone may have pointed the Service's VIP at a pool of their own.
    if (front && pool.name !== front.name && !isProviderName(pool.name))
      return { listeners, pools: [], others: [{ id: pool.id, name: pool.name, port: front.protocol_port }] };
    const [members, monitors] = await Promise.all([
      this.membersOf(pool.id, call),
      this.monitorsOn(pool, call),
    ]);
    const own = {
      ...part(pool),
      name: pool.name,
      description: pool.description,
      port: front?.protocol_port,
      method: pool.lb_method,
      affinity: affinityOf(front?.session_persistence ?? null),
      members: members.map((member) => ({ ...member, ...part(member) })),
      monitors,
    };
    return { listeners, pools: [own], others: [] };
  }

  membersOf(poolId: string, call: Call): Promise<V1Member[]> {
    return this.#by.memberPool.find([poolId], call);
  }

  /** No controller makes any type but TCP, so the others are an operator's. */
  async monitorsOn(pool: V1Pool | undefined, call: Call): Promise<Monitor[]> {
    const monitors = await this.#read.monitors(pool?.health_monitors ?? [], call);
    return monitors.filter(({ type }) => type === 'TCP').map(toMonitor);
  }

  /** Waits until `done` accepts the status of the monitor's one attachment. */
  awaitAttachment(id: string, done: (status: string | undefined) => boolean, { signal, priority }: Call) {
    const what = `monitor ${id} to be loaded`;
    return this.#attachments.until(id, done, { signal, priority, what, timeoutMs: LONGEST_WAIT_MS });
  }

  /** The monitors that a crash left on their way to or from this load balancer's pool. */
  async looseMonitors(name: string, call: Call): Promise<Monitor[]> {
    const alike = await this.#by.monitorDelay.find([String(signature(name).delay)], call);
    return alike.map(toMonitor).filter((monitor) => monitor.poolIds.length === 0 && isSigned(monitor, name));
  }

  /** Nothing says whose a monitor on no pool is, unless it has a live Service's signature. */
  async strayMonitors(liveNames: ReadonlySet<string>, call: Call): Promise<OwnedResource[]> {
    const liveDelays = new Set(liveNames.values().map((name) => signature(name).delay));
    const note = 'A TCP monitor on no pool. It has no name, and may be left from a Service.';
    return (await this.resources.monitors.all({ type: 'TCP' }, call))
      .filter(({ pools, delay }) => pools.length === 0 && !liveDelays.has(delay))
      .map(({ id }) => ({ resource: 'monitor', id, standing: 'suspect', marks: [], note }));
  }

  async describe({ pool, front }: V1Balancer, address: string, call: Call): Promise<Description> {
    const [members, monitors] = await Promise.all([
      this.membersOf(pool.id, call),
      this.#read.monitors(pool.health_monitors, call),
    ]);
    const node = (resource: string, label: string, detail = '', children: Description[] = []) => {
      const health = isPending(detail) ? 'pending' : (HEALTH[detail] ?? 'unknown');
      const provisioning = isPending(detail) ? 'busy' : detail === 'ERROR' ? 'failed' : undefined;
      return { resource, label, health, detail, provisioning, children } satisfies Description;
    };
    const below = [
      ...monitors.map((one) => node('monitor', one.type, one.admin_state_up ? 'ACTIVE' : 'DISABLED')),
      ...members.map((one) => node('member', `${one.address}:${one.protocol_port}`, one.status)),
    ];
    const label = `TCP:${front?.protocol_port} (${front?.id})`;
    const vip = node('VIP', label, front?.status, [node('pool', pool.name, pool.status, below)]);
    return rollUp({ resource: 'address', label: address, health: 'unknown', children: [vip] });
  }

  /** Completes each side from the other, and pairs them by the VIP's own `pool_id`. */
  async #join(pools: V1Pool[], vips: V1Vip[], call: Call): Promise<V1Balancer[]> {
    const lacking = (ids: (string | null)[], have: { id: string }[]) => [
      ...new Set(ids).difference(new Set(have.map(({ id }) => id))),
    ];
    const [poolIds, vipIds] = [vips.map((vip) => vip.pool_id), pools.map((pool) => pool.vip_id)];
    const [morePools, moreVips] = await Promise.all([
      this.#read.pools(lacking(poolIds, pools), call),
      this.#read.vips(lacking(vipIds, vips), call),
    ]);
    const byPool = new Map([...vips, ...moreVips].map((vip) => [vip.pool_id, vip]));
    return [...pools, ...morePools].map((pool) => toBalancer(pool, byPool.get(pool.id)));
  }
}
