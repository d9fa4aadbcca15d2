import { isPending } from '../balancers.ts';
import { adminState, fixed, is, named, omit, optional, pick, references, required } from '../fields.ts';
import { ok, refuse, type Call } from '../http.ts';
import type { NeutronPlugin } from '../neutron/index.ts';
import * as kinds from '../neutron/kinds.ts';
import { badRequest, find, serve, type Kind, type Resource } from '../neutron/resource.ts';
import type { Listener, LoadBalancer, Member, Monitor, Part, Pool } from '../records.ts';
import type { Table } from '../table.ts';
import type { World } from '../world.ts';
import * as common from './common.ts';

type Input<T> = Omit<T, keyof Part>;

const CHILD_ABSENT = [
  ...common.ABSENT,
  'provisioning_status',
  'operating_status',
  'loadbalancer_id',
  'pool_id',
];
const POOLS_OF: Record<string, string[]> = {
  TCP: ['TCP', 'HTTP', 'HTTPS'],
  HTTP: ['HTTP'],
  HTTPS: ['HTTPS', 'TCP'],
  TERMINATED_HTTPS: ['HTTP'],
};

const kind = <T extends Part>(table: Table<T>, noun: string): Kind<T> & { legacy: true } => ({
  table,
  legacy: true,
  missing: (id) => refuse(404, `${noun} ${id} could not be found`, 'EntityNotFound'),
});
const balancerOf = (world: World, id: string, call: Call) =>
  find(kind(world.v2.loadBalancers, 'loadbalancer'), id, call);
const poolOf = (world: World, id: string, call: Call) => find(kind(world.v2.pools, 'pool'), id, call);
const inUse = (user: string, { id }: Part, used: string) =>
  refuse(409, `${user} ${id} is using this ${used}`, 'EntityInUse');

/** One in ERROR can be written, unlike Octavia's. */
function writable(world: World, id: string, call: Call): LoadBalancer {
  const balancer = balancerOf(world, id, call);
  if (!isPending(balancer)) return balancer;
  const message = `Invalid state ${balancer.provisioning_status} of loadbalancer resource ${id}`;
  return refuse(world.options.liberty ? 500 : 409, message, 'StateInvalid');
}

/** The three writes of a child, each of which keeps its load balancer pending. */
function writes<T extends Part>(
  world: World,
  noun: string,
  table: Table<T>,
  parent: (record: T, call: Call) => string,
) {
  const write = (verb: string, record: T, call: Call, edit: () => void, finish?: () => void) => {
    const apply = () => {
      edit();
      return [record];
    };
    world.v2.change(call, writable(world, parent(record, call), call), `${verb} ${noun}`, apply, finish);
    return record;
  };
  return {
    add: (record: T, call: Call, link?: () => void) =>
      write('create', record, call, () => {
        link?.();
        table.add(record);
      }),
    update: (record: T, input: object, call: Call) =>
      void write('update', record, call, () => Object.assign(record, input)),
    remove: (record: T, call: Call, finish = () => table.delete(record)) =>
      void write('delete', record, call, () => (record.provisioning_status = 'PENDING_DELETE'), finish),
  };
}

function checkPairing(listener: Pick<Listener, 'protocol'>, pool: Pick<Pool, 'protocol'>): void {
  if (POOLS_OF[listener.protocol]?.includes(pool.protocol)) return;
  const message = `Listener protocol ${listener.protocol} and pool protocol ${pool.protocol} are not compatible.`;
  refuse(409, message, 'ListenerPoolProtocolMismatch');
}

function loadBalancers(world: World): Resource<LoadBalancer, Partial<LoadBalancer>> {
  const { v2, options } = world;
  const children = (id: string) => ({
    listeners: v2.listeners.where('loadbalancer_id', id),
    pools: v2.pools.where('loadbalancer_id', id),
  });
  return {
    ...kind(v2.loadBalancers, 'loadbalancer'),
    path: '/lbaas/loadbalancers',
    key: 'loadbalancer',
    fields: {
      ...named,
      ...adminState,
      vip_subnet_id: fixed(required(is.uuid)),
      vip_address: fixed(optional(is.nullOr(is.ip))),
      provider: fixed(optional(is.text, 'haproxy')),
    },
    columns: [
      'name',
      'description',
      'vip_address',
      'vip_port_id',
      'vip_subnet_id',
      'provisioning_status',
      'operating_status',
    ],
    view: (balancer) => ({
      ...omit(balancer, [
        ...common.ABSENT,
        'vip_network_id',
        'additional_vips',
        'availability_zone',
        'flavor_id',
      ]),
      listeners: references(children(balancer.id).listeners),
      pools: options.liberty ? undefined : references(children(balancer.id).pools),
    }),
    create({ vip_subnet_id = '', vip_address, provider = '', ...input }, call) {
      if (provider !== 'haproxy')
        refuse(
          400,
          `Service provider '${provider}' could not be found for service type LOADBALANCERV2`,
          'ServiceProviderNotFound',
        );
      const part = v2.newPart(call.project);
      const vip = { id: part.id, subnetId: vip_subnet_id, address: vip_address ?? undefined };
      const { port, address } = common.createVipPort(world, call, {
        ...vip,
        name: `loadbalancer-${part.id}`,
        owner: 'neutron:LOADBALANCERV2',
      });
      const placed = {
        vip_subnet_id,
        vip_address: address,
        vip_port_id: port.id,
        vip_network_id: port.network_id,
      };
      const balancer = v2.loadBalancers.add({
        ...part,
        ...input,
        ...placed,
        provider,
        additional_vips: [],
        flavor_id: null,
        availability_zone: null,
      });
      v2.build(call, balancer, () => []);
      return balancer;
    },
    update: ({ id }, input, call) => {
      const balancer = writable(world, id, call);
      v2.change(call, balancer, 'update', () => [Object.assign(balancer, input)]);
    },
    remove({ id }, call) {
      const {
        listeners: [listener],
        pools: [pool],
      } = children(id);
      if (listener) inUse('listener', listener, 'loadbalancer');
      if (pool) inUse('pool', pool, 'loadbalancer');
      v2.startDelete(call, writable(world, id, call));
    },
  };
}

function listeners(world: World): Resource<Listener, Input<Listener>> {
  const { v2, options } = world;
  const { add, update, remove } = writes(
    world,
    'listener',
    v2.listeners,
    (listener) => listener.loadbalancer_id,
  );
  const checkPool = (listener: Input<Listener>, call: Call) => {
    if (!listener.default_pool_id) return;
    const pool = poolOf(world, listener.default_pool_id, call);
    if (pool.loadbalancer_id !== listener.loadbalancer_id)
      refuse(
        400,
        'Listener and pool must be on the same load balancer.',
        'ListenerAndPoolMustBeOnSameLoadbalancer',
      );
    checkPairing(listener, pool);
  };
  return {
    ...kind(v2.listeners, 'listener'),
    path: '/lbaas/listeners',
    key: 'listener',
    fields: {
      ...named,
      ...adminState,
      loadbalancer_id: fixed(required(is.uuid)),
      protocol: fixed(required(is.oneOf(...Object.keys(POOLS_OF)))),
      protocol_port: common.portNumber,
      connection_limit: common.connectionLimit,
      default_tls_container_ref: optional(is.nullOr(is.text), null),
      sni_container_refs: optional(is.listOf(is.text), []),
      ...(!options.liberty && { default_pool_id: optional(is.nullOr(is.uuid)) }),
    },
    columns: [
      'name',
      'protocol',
      'protocol_port',
      'default_pool_id',
      ...(options.liberty ? [] : ['loadbalancer_id']),
    ],
    view: (listener) => ({
      ...omit(listener, CHILD_ABSENT),
      loadbalancers: [{ id: listener.loadbalancer_id }],
    }),
    create(input, call) {
      const { id } = writable(world, input.loadbalancer_id, call);
      if (
        v2.listeners.where('loadbalancer_id', id).some((other) => other.protocol_port === input.protocol_port)
      ) {
        const message = `Load Balancer ${id} already has a listener with protocol_port of ${input.protocol_port}`;
        refuse(409, message, 'LoadBalancerListenerProtocolPortExists');
      }
      checkPool(input, call);
      return add(
        { ...v2.newPart(call.project), ...input, default_pool_id: input.default_pool_id ?? null },
        call,
      );
    },
    update(listener, input, call) {
      checkPool({ ...listener, ...input }, call);
      update(listener, input, call);
    },
    remove(listener, call) {
      const pool = v2.pools.get(listener.default_pool_id);
      if (pool && options.liberty) inUse('pool', pool, 'listener');
      remove(listener, call);
    },
  };
}

function pools(world: World): Resource<Pool, Input<Pool> & { listener_id?: string }> {
  const { v2, options } = world;
  const { add, update, remove } = writes(world, 'pool', v2.pools, (pool) => pool.loadbalancer_id);
  const parent = fixed(optional(is.nullOr(is.uuid)));
  return {
    ...kind(v2.pools, 'pool'),
    path: '/lbaas/pools',
    key: 'pool',
    fields: {
      ...named,
      ...adminState,
      ...(options.liberty
        ? { listener_id: fixed(required(is.uuid)) }
        : { listener_id: parent, loadbalancer_id: parent }),
      protocol: fixed(required(is.oneOf(...common.PROTOCOLS))),
      lb_algorithm: common.method,
      session_persistence: common.persistence,
    },
    columns: ['name', 'protocol', 'lb_algorithm', ...(options.liberty ? [] : ['loadbalancer_id'])],
    view: (pool) => ({
      ...omit(pool, CHILD_ABSENT),
      loadbalancers: options.liberty ? undefined : [{ id: pool.loadbalancer_id }],
      listeners: references(v2.listenersOf(pool)),
      members: references(world.engine.unordered(v2.members.where('pool_id', pool.id))),
      healthmonitor_id: v2.monitorOf(pool)?.id ?? null,
    }),
    create({ listener_id, ...input }, call) {
      const listener = listener_id ? find(kind(v2.listeners, 'listener'), listener_id, call) : undefined;
      const loadbalancer_id =
        listener?.loadbalancer_id ??
        input.loadbalancer_id ??
        badRequest('A pool must be created with a listener or loadbalancer.');
      if (listener?.default_pool_id)
        refuse(
          409,
          `Listener ${listener.id} already has a default pool ${listener.default_pool_id}`,
          'ListenerDefaultPoolAlreadySet',
        );
      if (listener) checkPairing(listener, input);
      common.checkPersistence(input.session_persistence);
      const pool = { ...v2.newPart(call.project), ...input, loadbalancer_id };
      return add(pool, call, () => listener && (listener.default_pool_id = pool.id));
    },
    update(pool, input, call) {
      common.checkPersistence(input.session_persistence);
      update(pool, options.liberty ? { session_persistence: null, ...input } : input, call);
    },
    remove(pool, call) {
      const monitor = v2.monitorOf(pool);
      if (monitor) inUse('healthmonitor', monitor, 'pool');
      remove(pool, call, () => v2.removePool(pool));
    },
  };
}

const nameless = ({ options }: World) => [
  'description',
  ...CHILD_ABSENT,
  ...(options.liberty ? ['name'] : []),
];

/** The pool in a member's URL need only exist. */
function members(world: World): Resource<Member, Input<Member>> {
  const { v2, options } = world;
  const { add, update, remove } = writes(world, 'member', v2.members, (member, call) => {
    poolOf(world, call.id, call);
    return poolOf(world, member.pool_id, call).loadbalancer_id;
  });
  return {
    ...kind(v2.members, 'member'),
    path: '/lbaas/pools/{id}/members',
    key: 'member',
    fields: {
      ...common.TARGET,
      subnet_id: fixed(required(is.uuid)),
      ...(!options.liberty && { name: named.name }),
    },
    columns: ['name', 'address', 'protocol_port', 'subnet_id'],
    scope: (call) => v2.members.where('pool_id', poolOf(world, call.id, call).id),
    view: (member) => omit(member, nameless(world)),
    create(input, call) {
      const { address, protocol_port, subnet_id } = input;
      const pool = poolOf(world, call.id, call);
      writable(world, pool.loadbalancer_id, call);
      find(kinds.subnets(world), subnet_id ?? '', call);
      if (
        v2.members
          .where('pool_id', pool.id)
          .some((other) => other.address === address && other.protocol_port === protocol_port)
      )
        refuse(
          409,
          `Member with address ${address} and protocol_port ${protocol_port} already present in pool ${pool.id}`,
          'MemberExists',
        );
      return add({ ...v2.newPart(call.project), ...input, pool_id: pool.id }, call);
    },
    update,
    remove: (member, call) => remove(member, call),
  };
}

function monitors(world: World): Resource<Monitor, Input<Monitor>> {
  const { v2, options } = world;
  const { add, update, remove } = writes(
    world,
    'healthmonitor',
    v2.monitors,
    (monitor, call) => poolOf(world, monitor.pool_id, call).loadbalancer_id,
  );
  return {
    ...kind(v2.monitors, 'healthmonitor'),
    path: '/lbaas/healthmonitors',
    key: 'healthmonitor',
    fields: {
      ...common.PROBE,
      pool_id: fixed(required(is.uuid)),
      ...(!options.liberty && { name: named.name, max_retries_down: optional(is.integer(1, 10), 3) }),
    },
    columns: ['name', 'type'],
    view: (monitor) => ({ ...omit(monitor, nameless(world)), pools: [{ id: monitor.pool_id }] }),
    create(input, call) {
      const pool = poolOf(world, input.pool_id, call);
      writable(world, pool.loadbalancer_id, call);
      const other = v2.monitorOf(pool);
      if (other)
        refuse(
          409,
          `Only one health monitor per pool allowed.  Pool ${pool.id} is already using Health Monitor ${other.id}`,
          'OneHealthMonitorPerPool',
        );
      return add({ ...v2.newPart(call.project), ...input }, call);
    },
    update,
    remove: (monitor, call) => remove(monitor, call),
  };
}

function statusTree({ v2, options }: World, balancer: LoadBalancer) {
  v2.assess(balancer);
  const node = (part: Part, ...more: string[]) => {
    const failing = part.operating_status === 'ERROR' && ('address' in part ? 'OFFLINE' : 'DEGRADED');
    const operating_status = part.admin_state_up ? failing || part.operating_status : 'DISABLED';
    return { ...pick(part, ['id', 'name', 'provisioning_status', ...more]), operating_status };
  };
  const poolNode = (pool: Pool) => ({
    ...node(pool),
    healthmonitor: pick(v2.monitorOf(pool) ?? {}, ['id', 'name', 'type', 'provisioning_status']),
    members: v2.members.where('pool_id', pool.id).map((member) => node(member, 'address', 'protocol_port')),
  });
  const pools = v2.pools.where('loadbalancer_id', balancer.id);
  const listeners = v2.listeners.where('loadbalancer_id', balancer.id).map((listener) => ({
    ...node(listener),
    pools: pools.filter(({ id }) => id === listener.default_pool_id).map(poolNode),
  }));
  return { ...node(balancer), listeners, pools: options.liberty ? undefined : pools.map(poolNode) };
}

/** Neutron LBaaS v2 with the HAProxy driver. */
export const lbaasV2 = (world: World): NeutronPlugin => ({
  extensions: world.options.liberty
    ? ['lbaasv2']
    : ['lbaasv2', 'shared_pools', 'l7', 'lb-graph', 'hm_max_retries_down'],
  quotas: {
    loadbalancer: world.v2.loadBalancers,
    listener: world.v2.listeners,
    pool: world.v2.pools,
    member: world.v2.members,
    healthmonitor: world.v2.monitors,
  },
  routes(router) {
    serve(world, router, loadBalancers(world));
    serve(world, router, listeners(world));
    serve(world, router, pools(world));
    serve(world, router, members(world));
    serve(world, router, monitors(world));
    router.on('GET', '/v2.0/lbaas/loadbalancers/{id}/statuses', (call) =>
      ok({ statuses: { loadbalancer: statusTree(world, balancerOf(world, call.id, call)) } }),
    );
    if (world.options.liberty) return;
    router.on('POST', '/v2.0/lbaas/graphs', () =>
      refuse(
        400,
        'The provider does not have the ability to create a load balancer graph.',
        'ProviderCannotCreateLoadBalancerGraph',
      ),
    );
  },
});
