import type { Protocol } from '@fairlead/core';
import type { Call } from './http.ts';
import { deletePort } from './neutron/ports.ts';
import type { Frontend, Listener, LoadBalancer, Member, Monitor, Part, Pool } from './records.ts';
import { Table } from './table.ts';
import { isHealthy, originOf, runningMonitor } from './delivery.ts';
import type { Infrastructure } from './infrastructure.ts';

export const transportOf = (protocol: string): Protocol =>
  protocol === 'UDP' || protocol === 'SCTP' ? protocol : 'TCP';

export const isPending = ({ provisioning_status }: Part) => provisioning_status.startsWith('PENDING_');

/** OVN accepts a weight and `backup`, and acts on neither. */
const IGNORED_BY_OVN = { weight: 1, backup: false };

/** The load balancers of Octavia or of LBaaS v2: their parts, pending states and health. */
export class Balancers {
  readonly loadBalancers = new Table<LoadBalancer>();
  readonly listeners = new Table<Listener>('loadbalancer_id');
  readonly pools = new Table<Pool>('loadbalancer_id');
  readonly members = new Table<Member>('pool_id');
  readonly monitors = new Table<Monitor>('pool_id');
  /** How often each load balancer's HAProxy has been reloaded: once for each write to one of its parts. */
  readonly reloads = new Map<string, number>();
  /** The API shows a change at once, but traffic follows this until the change is done. */
  readonly #frozen = new Map<string, Frontend[]>();
  readonly #world: Infrastructure;

  constructor(world: Infrastructure) {
    this.#world = world;
  }

  newPart(project: string): Part {
    const { revision_number, ...owned } = this.#world.owned(project);
    const state = {
      admin_state_up: true,
      provisioning_status: 'PENDING_CREATE',
      operating_status: 'OFFLINE',
    };
    return { ...owned, ...state, created_at: owned.created_at.slice(0, -1), updated_at: null };
  }

  listenersOf(pool: Pool): Listener[] {
    const siblings = this.listeners.where('loadbalancer_id', pool.loadbalancer_id);
    return siblings.filter((listener) => listener.default_pool_id === pool.id);
  }

  monitorOf(pool: Pool): Monitor | undefined {
    return this.monitors.where('pool_id', pool.id)[0];
  }

  childrenOf({ id }: LoadBalancer): Part[] {
    const below = (pool: Pool) =>
      [pool, this.members.where('pool_id', pool.id), this.monitorOf(pool) ?? []].flat();
    return [
      ...this.listeners.where('loadbalancer_id', id),
      ...this.pools.where('loadbalancer_id', id).flatMap(below),
    ];
  }

  /** What it serves now. */
  frontends(balancer: LoadBalancer): Frontend[] {
    const frozen = this.#frozen.get(balancer.id);
    if (frozen) return frozen;
    if (!balancer.admin_state_up) return [];
    const listeners = this.listeners.where('loadbalancer_id', balancer.id);
    // An amphora opens one TCP port for each listener to everyone, for HAProxy's peers.
    const isPeerPort = ({ protocol, protocol_port: port }: Listener) =>
      transportOf(protocol) === 'TCP' && port >= 1025 && port < 1025 + listeners.length;
    return listeners.flatMap((listener) => {
      const pool = this.pools.get(listener.default_pool_id);
      const built = listener.provisioning_status !== 'PENDING_CREATE';
      if (!built || !listener.admin_state_up || !pool?.admin_state_up) return [];
      const monitor = this.monitorOf(pool);
      const transport = transportOf(listener.protocol);
      // The kernel, which balances an amphora's UDP and SCTP, knows no backups.
      const ignored = balancer.provider === 'ovn' ? IGNORED_BY_OVN : transport !== 'TCP' && { backup: false };
      return {
        protocol: transport,
        port: listener.protocol_port,
        allowed: isPeerPort(listener) ? undefined : (listener.allowed_cidrs ?? undefined),
        targets: this.members
          .where('pool_id', pool.id)
          .filter((member) => balancer.provider !== 'haproxy' || member.provisioning_status !== 'ERROR')
          .map((member) => ({ ...member, ...ignored })),
        monitor:
          monitor?.admin_state_up && !monitor.inert
            ? runningMonitor(balancer.provider, transport, monitor)
            : undefined,
      };
    });
  }

  /** Finishes a new load balancer after the cloud's delay. `plug` gives the parts that become ACTIVE. */
  build(call: Call, balancer: LoadBalancer, plug: () => Part[]): void {
    const { noCapacity } = this.#world.behaviour;
    this.#frozen.set(balancer.id, []);
    this.#later(call, balancer, 'create', () => {
      if (noCapacity) balancer.provisioning_status = 'ERROR';
      else this.#activate(balancer, plug());
    });
  }

  /**
   * Runs `edit` now, and keeps the load balancer and the parts that it returns pending for the cloud's delay.
   * Then `finish` runs, they turn ACTIVE, and `after` runs.
   */
  change(
    call: Call,
    balancer: LoadBalancer,
    name: string,
    edit: () => Part[],
    finish?: () => void,
    after?: () => void,
  ): void {
    const serving = this.frontends(balancer);
    const touched = edit();
    this.#frozen.set(balancer.id, serving);
    for (const part of [balancer, ...touched])
      if (!isPending(part)) part.provisioning_status = 'PENDING_UPDATE';
    this.#later(call, balancer, name, () => {
      finish?.();
      this.#activate(balancer, touched);
      if (balancer.provider !== 'ovn' && touched.some((part) => part !== balancer))
        this.reloads.set(balancer.id, (this.reloads.get(balancer.id) ?? 0) + 1);
      after?.();
    });
  }

  startDelete(call: Call, balancer: LoadBalancer): void {
    balancer.provisioning_status = 'PENDING_DELETE';
    this.#later(call, balancer, 'delete', () => this.remove(balancer));
  }

  remove(balancer: LoadBalancer): void {
    const world = this.#world;
    for (const pool of this.pools.where('loadbalancer_id', balancer.id)) this.removePool(pool);
    for (const listener of this.listeners.where('loadbalancer_id', balancer.id))
      this.listeners.delete(listener);
    this.loadBalancers.delete(balancer);
    this.#frozen.delete(balancer.id);

    // A VIP port that the user brought stays, without the group that Octavia gave it.
    const devices = [balancer.id, `lb-${balancer.id}`, this.amphoraOf(balancer)];
    for (const port of devices.flatMap((id) => world.ports.where('device_id', id))) deletePort(world, port);
    const group = world.securityGroups.get(this.groupOf(balancer));
    const brought = world.ports.get(balancer.vip_port_id);
    if (group) world.securityGroups.delete(group);
    if (brought) brought.security_groups = brought.security_groups.filter((id) => id !== group?.id);
  }

  removePool(pool: Pool): void {
    for (const listener of this.listenersOf(pool)) listener.default_pool_id = null;
    for (const member of this.members.where('pool_id', pool.id)) this.members.delete(member);
    for (const monitor of this.monitors.where('pool_id', pool.id)) this.monitors.delete(monitor);
    this.pools.delete(pool);
  }

  /** The ids of the machine and of the security group that Octavia keeps for a load balancer. */
  amphoraOf = ({ id }: LoadBalancer) => `a3f0a3f0${id.slice(8)}`;
  groupOf = ({ id }: LoadBalancer) => `5ec05ec0${id.slice(8)}`;

  /** Does the health manager's round: after each change, and when members or the status tree are read. */
  assess(balancer: LoadBalancer): void {
    if (this.#frozen.has(balancer.id)) return;
    const pools = this.pools.where('loadbalancer_id', balancer.id);
    for (const pool of pools) this.#assessPool(balancer, pool);
    const listeners = this.listeners.where('loadbalancer_id', balancer.id);
    for (const listener of listeners) {
      const below = this.pools.get(listener.default_pool_id)?.operating_status;
      this.#report(listener, below === 'ERROR' || below === 'DEGRADED' ? 'DEGRADED' : 'ONLINE');
    }
    const states = pools.map((pool) => pool.operating_status);
    this.#report(balancer, ['ERROR', 'DEGRADED'].find((state) => states.includes(state)) ?? 'ONLINE');
  }

  #assessPool(balancer: LoadBalancer, pool: Pool): void {
    const monitor = this.monitorOf(pool);
    const origin = originOf(this.#world, balancer);
    const members = this.members.where('pool_id', pool.id);
    for (const member of members) {
      if (!monitor?.admin_state_up) this.#report(member, 'NO_MONITOR');
      else if (monitor.inert) this.#report(member, 'ONLINE');
      else if (!isHealthy(this.#world, origin, member, monitor.type)) this.#report(member, 'ERROR');
      else this.#report(member, member.weight === 0 && balancer.provider !== 'ovn' ? 'DRAINING' : 'ONLINE');
    }
    if (monitor) this.#report(monitor, 'ONLINE');
    const failed = members.filter((member) => member.operating_status === 'ERROR').length;
    this.#report(pool, failed === 0 ? 'ONLINE' : failed < members.length ? 'DEGRADED' : 'ERROR');
  }

  #report(part: Part, status: string): void {
    const idle = !part.admin_state_up || part.provisioning_status === 'PENDING_CREATE';
    part.operating_status = idle ? 'OFFLINE' : status;
  }

  #activate(balancer: LoadBalancer, parts: Part[]): void {
    const time = new Date().toISOString().slice(0, 19);
    for (const part of [balancer, ...parts]) {
      if (part.provisioning_status === 'ERROR') continue;
      part.provisioning_status = 'ACTIVE';
      part.updated_at = time;
    }
    this.#frozen.delete(balancer.id);
    this.assess(balancer);
  }

  #later(call: Call, balancer: LoadBalancer, name: string, finish: () => void): void {
    this.#world.operate(call, balancer.id, `${name} ${balancer.name}`, () => {
      if (this.loadBalancers.get(balancer.id)) finish();
    });
  }
}
