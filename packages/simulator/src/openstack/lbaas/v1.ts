import { adminState, fixed, is, named, omit, optional, required } from '../fields.ts';
import { created, noContent, refuse, type Call, type Router } from '../http.ts';
import type { NeutronPlugin } from '../neutron/index.ts';
import * as kinds from '../neutron/kinds.ts';
import { deletePort } from '../neutron/ports.ts';
import { find, serve, unwrap, type Kind, type Resource } from '../neutron/resource.ts';
import type { Probe, V1Member, V1Monitor, V1Part, V1Pool, V1Vip } from '../records.ts';
import type { Table } from '../table.ts';
import { isHealthy } from '../delivery.ts';
import type { World } from '../world.ts';
import * as common from './common.ts';
import { attachmentsOf, attachmentStatus, deploy, drop, reload } from './v1-agent.ts';

type Input<T> = Omit<T, keyof V1Part>;

const kind = <T extends V1Part>(table: Table<T>, noun: string): Kind<T> & { legacy: true } => ({
  table,
  legacy: true,
  missing: (id) => refuse(404, `${noun} ${id} could not be found`, `${noun}NotFound`),
});
const poolOf = (world: World, id: string, call: Call) => find(kind(world.v1.pools, 'Pool'), id, call);
const vipOf = (world: World, poolId: string) => world.v1.vips.where('pool_id', poolId)[0];
const newPart = (world: World, call: Call) => ({
  ...world.owned(call.project),
  admin_state_up: true,
  status: 'PENDING_CREATE',
});
const view = (part: V1Part, ...absent: string[]) => ({
  ...omit(part, [...common.ABSENT, ...absent]),
  status_description: null,
});

/** The agent gives every VIP port on its host the same device, so that id leads to no VIP. */
const AGENT_DEVICE = '0a9e0a9e-0000-5000-8000-000000000001';

export function removeVip(world: World, vip: V1Vip): void {
  const port = world.ports.where('device_id', AGENT_DEVICE).find(({ name }) => name === `vip-${vip.id}`);
  if (port) deletePort(world, port);
  world.v1.vips.delete(vip);
  world.staleConfigs.delete(vip.pool_id);
}

export function removePool({ v1, v1Attachments }: World, pool: V1Pool): void {
  v1Attachments.delete(pool.id);
  for (const member of v1.members.where('pool_id', pool.id)) v1.members.delete(member);
  v1.pools.delete(pool);
}

const pools = (world: World): Resource<V1Pool, Input<V1Pool>> => ({
  ...kind(world.v1.pools, 'Pool'),
  path: '/lb/pools',
  key: 'pool',
  fields: {
    ...named,
    ...adminState,
    subnet_id: fixed(required(is.uuid)),
    protocol: fixed(required(is.oneOf(...common.PROTOCOLS))),
    lb_method: common.method,
    provider: fixed(optional(is.oneOf('haproxy'), 'haproxy')),
  },
  columns: ['name', 'description', 'subnet_id', 'protocol', 'lb_method', 'status'],
  view: (pool) => ({
    ...view(pool),
    vip_id: vipOf(world, pool.id)?.id ?? null,
    members: world.engine.unordered(world.v1.members.where('pool_id', pool.id)).map(({ id }) => id),
    health_monitors_status: pool.health_monitors.map((monitor_id) => ({
      monitor_id,
      ...attachmentStatus(world, pool.id, monitor_id),
    })),
  }),
  create(input, call) {
    find(kinds.subnets(world), input.subnet_id, call);
    const pool = world.v1.pools.add({ ...newPart(world, call), ...input, health_monitors: [] });
    if (!world.behaviour.noCapacity) return deploy(world, call, pool, 'create pool', pool);
    pool.status = 'ERROR';
    return refuse(404, `No eligible backend for pool ${pool.id}`, 'NoEligibleBackend');
  },
  update: (pool, input, call) => void deploy(world, call, pool, 'update pool', Object.assign(pool, input)),
  remove(pool) {
    if (vipOf(world, pool.id)) refuse(409, `Pool ${pool.id} is still in use`, 'PoolInUse');
    removePool(world, pool);
  },
});

function freePool(world: World, call: Call, { pool_id, protocol }: Input<V1Vip>, own?: V1Vip): V1Pool {
  const pool = poolOf(world, pool_id, call);
  if (pool.protocol !== protocol)
    refuse(400, `Protocol ${protocol} does not match pool protocol ${pool.protocol}`, 'ProtocolMismatch');
  if ((vipOf(world, pool_id) ?? own) !== own)
    refuse(500, `Another Vip already exists for pool ${pool_id}`, 'VipExists');
  return pool;
}

const vips = (world: World): Resource<V1Vip, Input<V1Vip>> => ({
  ...kind(world.v1.vips, 'Vip'),
  path: '/lb/vips',
  key: 'vip',
  fields: {
    ...named,
    ...adminState,
    subnet_id: fixed(required(is.uuid)),
    protocol: fixed(required(is.oneOf(...common.PROTOCOLS))),
    protocol_port: common.portNumber,
    pool_id: required(is.uuid),
    address: fixed(optional(is.nullOr(is.ip))),
    session_persistence: common.persistence,
    connection_limit: common.connectionLimit,
  },
  columns: ['name', 'description', 'pool_id', 'port_id', 'protocol', 'protocol_port', 'status'],
  view,
  create(input, call) {
    const pool = freePool(world, call, input);
    common.checkPersistence(input.session_persistence);
    const part = newPart(world, call);
    if (input.address && world.addresses.holder(input.subnet_id, input.address))
      refuse(
        409,
        `Unable to complete operation. The IP address ${input.address} is in use.`,
        'IpAddressInUse',
      );
    const wanted = { deviceId: AGENT_DEVICE, subnetId: input.subnet_id, address: input.address || undefined };
    const { port, address } = common.createVipPort(world, call, {
      ...wanted,
      name: `vip-${part.id}`,
      owner: 'neutron:LOADBALANCER',
    });
    return deploy(
      world,
      call,
      pool,
      'create vip',
      world.v1.vips.add({ ...part, ...input, address, port_id: port.id }),
    );
  },
  update(vip, input, call) {
    const pool = freePool(world, call, { ...vip, ...input }, vip);
    common.checkPersistence(input.session_persistence);
    deploy(
      world,
      call,
      pool,
      'update vip',
      world.v1.vips.update(vip, { session_persistence: null, ...input }),
    );
  },
  remove: (vip) => removeVip(world, vip),
});

function memberStatus(world: World, member: V1Member): string {
  const pool = world.v1.pools.get(member.pool_id);
  const probe = world.v1.monitors.get(pool?.health_monitors[0]);
  const port = world.ports.get(vipOf(world, member.pool_id)?.port_id);
  if (member.status !== 'ACTIVE' || !pool || !probe || !port) return member.status;
  return isHealthy(world, { subnets: [pool.subnet_id], groups: port.security_groups }, member, probe.type)
    ? 'ACTIVE'
    : 'INACTIVE';
}

const members = (world: World): Resource<V1Member, Input<V1Member>> => ({
  ...kind(world.v1.members, 'Member'),
  path: '/lb/members',
  key: 'member',
  fields: { ...common.TARGET, pool_id: required(is.uuid) },
  columns: ['pool_id', 'address', 'protocol_port', 'status'],
  scope: ({ query }) => world.v1.members.candidates(query),
  view: (member) => ({ ...view(member, 'name', 'description'), status: memberStatus(world, member) }),
  create(input, call) {
    const { address, protocol_port } = input;
    const pool = poolOf(world, input.pool_id, call);
    if (
      world.v1.members
        .where('pool_id', pool.id)
        .some((other) => other.address === address && other.protocol_port === protocol_port)
    )
      refuse(
        500,
        `Member with address ${address} and port ${protocol_port} already present in pool ${pool.id}`,
        'MemberExists',
      );
    return deploy(
      world,
      call,
      pool,
      'create member',
      world.v1.members.add({ ...newPart(world, call), ...input }),
    );
  },
  update(member, input, call) {
    const pool = poolOf(world, input.pool_id ?? member.pool_id, call);
    deploy(world, call, pool, 'update member', world.v1.members.update(member, input));
  },
  remove: (member, call) =>
    drop(world, call, poolOf(world, member.pool_id, call), 'member', () => world.v1.members.delete(member)),
});

function checkTiming({ delay, timeout }: Pick<Probe, 'delay' | 'timeout'>): void {
  if (delay < timeout) refuse(400, 'Delay must be greater than or equal to timeout', 'DelayOrTimeoutInvalid');
}

function monitors(world: World): Resource<V1Monitor, Input<V1Monitor>> {
  const users = ({ id }: V1Monitor) =>
    world.v1.pools.all().filter((pool) => pool.health_monitors.includes(id));
  return {
    ...kind(world.v1.monitors, 'HealthMonitor'),
    path: '/lb/health_monitors',
    key: 'health_monitor',
    fields: common.PROBE,
    columns: ['type', 'delay', 'timeout', 'max_retries'],
    view: (monitor) => ({
      ...omit(monitor, [...common.ABSENT, 'name', 'description', 'status']),
      pools: users(monitor).map(({ id }) => ({ pool_id: id, ...attachmentStatus(world, id, monitor.id) })),
    }),
    create(input, call) {
      checkTiming(input);
      return world.v1.monitors.add({ ...newPart(world, call), ...input, status: 'ACTIVE' });
    },
    update(monitor, input, call) {
      checkTiming({ ...monitor, ...input });
      Object.assign(monitor, input);
      for (const pool of users(monitor)) {
        const attachment = attachmentsOf(world, pool.id).get(monitor.id);
        if (attachment) reload(world, call, pool, 'update healthmonitor', monitor.admin_state_up, attachment);
      }
    },
    remove(monitor) {
      if (users(monitor).length > 0)
        refuse(409, `Health monitor ${monitor.id} still has associations with pools`, 'HealthMonitorInUse');
      world.v1.monitors.delete(monitor);
    },
  };
}

function serveAttachments(world: World, router: Router): void {
  const path = '/v2.0/lb/pools/{id}/health_monitors';
  router.on('POST', path, (call) => {
    const pool = poolOf(world, call.id, call);
    const { id, admin_state_up } = find(
      kind(world.v1.monitors, 'HealthMonitor'),
      String(unwrap(call.body, 'health_monitor').id),
      call,
    );
    if (pool.health_monitors.includes(id))
      refuse(
        409,
        `health_monitor ${id} is already associated with pool ${pool.id}`,
        'PoolMonitorAssociationExists',
      );
    pool.health_monitors = [...pool.health_monitors, id];
    const attachment = { status: 'PENDING_CREATE', loaded: false };
    attachmentsOf(world, pool.id).set(id, attachment);
    reload(world, call, pool, 'attach healthmonitor', admin_state_up, attachment);
    return created({ health_monitor: pool.health_monitors });
  });
  router.on('DELETE', `${path}/{child}`, (call) => {
    const pool = poolOf(world, call.id, call);
    if (!pool.health_monitors.includes(call.child))
      refuse(
        404,
        `Monitor ${call.child} is not associated with Pool ${pool.id}`,
        'PoolMonitorAssociationNotFound',
      );
    drop(world, call, pool, 'healthmonitor', () => {
      pool.health_monitors = pool.health_monitors.filter((id) => id !== call.child);
      attachmentsOf(world, pool.id).delete(call.child);
    });
    return noContent;
  });
}

/** Neutron LBaaS v1 with the HAProxy driver, which drops a deleted row before it tells the agent. */
export const lbaasV1 = (world: World): NeutronPlugin => ({
  extensions: ['lbaas', 'service-type'],
  quotas: {
    vip: world.v1.vips,
    pool: world.v1.pools,
    member: world.v1.members,
    health_monitor: world.v1.monitors,
  },
  routes(router) {
    serve(world, router, pools(world));
    serve(world, router, vips(world));
    serve(world, router, members(world));
    serve(world, router, monitors(world));
    serveAttachments(world, router);
    common.serveProviders(router, 'LOADBALANCER', ['haproxy']);
  },
});
