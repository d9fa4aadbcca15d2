import { fixed, is, optional, required } from '../fields.ts';
import { noContent, refuse, type Call, type Router } from '../http.ts';
import type { Listener, LoadBalancer, Monitor, Part, Pool } from '../records.ts';
import type { World } from '../world.ts';
import { awaitFirstProbe, programOvn, startOvnMonitor } from './ovn.ts';
import * as parts from './parts.ts';
import { find, kindsOf, list, show, type Kind } from './reading.ts';
import { invalid, minorVersion, readBody, standalone } from './schema.ts';

/** Where a child stands in its load balancer. */
export interface ChildPosition {
  balancer: LoadBalancer;
  /** The pool that holds it, which must be ACTIVE. */
  pool?: Pool | undefined;
  /** What else is pending while it changes. */
  above: Part[];
}

export interface Child<T extends Part> {
  kind: Kind<T>;
  path: string;
  /** The records that a list is taken from, if that is not the whole table. */
  scope?(call: Call): T[];
  place(record: T, call: Call): ChildPosition;
  /** Checks a create, and gives the record. */
  make(call: Call): T;
  /** Links a new record to what points at it. */
  link?(record: T, call: Call): void;
  /** Checks the record as an update would leave it. */
  check(changed: T, place: ChildPosition, call: Call): T;
  /** Whether the provider accepts this update and then fails on it. */
  failsOn?(changes: Partial<T>, place: ChildPosition): boolean;
  remove?(record: T): void;
  /** Called when the provider has carried out a write, and reported on it. */
  applied?(verb: string, record: T, place: ChildPosition, call: Call): void;
}

/** Serves the five calls of a child. Each write keeps the load balancer pending for the cloud's delay. */
export function serveChild<T extends Part>(world: World, router: Router, child: Child<T>): void {
  const { kind, path } = child;
  const write = (
    call: Call,
    verb: string,
    record: T,
    edit: (place: ChildPosition) => void,
    finish?: () => void,
  ) => {
    const place = child.place(record, call);
    parts.checkMutable(place.balancer, place.pool);
    const apply = () => {
      edit(place);
      return [record, ...child.place(record, call).above];
    };
    world.octavia.change(call, place.balancer, `${verb} ${kind.key}`, apply, finish, () =>
      child.applied?.(verb, record, place, call),
    );
  };
  const addressed = (call: Call) => {
    const record = find(kind, call.child, call);
    return child.scope?.(call).includes(record) === false
      ? refuse(404, `${kind.noun} ${record.id} not found.`)
      : record;
  };
  router.on('GET', path, (call) => list(world, kind, call, child.scope?.(call)));
  router.on('GET', `${path}/{child}`, (call) => show(world, kind, addressed(call), call));
  router.on('POST', path, (call) => {
    const record = child.make(call);
    parts.checkQuota(world, kind.noun, kind.table, record.project_id);
    write(call, 'create', record, () => {
      kind.table.add(record);
      child.link?.(record, call);
    });
    return show(world, kind, record, call, 201);
  });
  router.on('PUT', `${path}/{child}`, (call) => {
    const record = addressed(call);
    const changes = readBody<Partial<T>>(world, call, kind.key, kind.fields, 'update');
    const edit = (place: ChildPosition) =>
      kind.table.update(record, child.check({ ...record, ...changes }, place, call));
    const fails = child.failsOn?.(changes, child.place(record, call));
    write(call, 'update', record, edit, () => fails && (record.provisioning_status = 'ERROR'));
    return show(world, kind, record, call);
  });
  router.on('DELETE', `${path}/{child}`, (call) => {
    const record = addressed(call);
    const finish = () => (child.remove ? child.remove(record) : kind.table.delete(record));
    write(call, 'delete', record, () => (record.provisioning_status = 'PENDING_DELETE'), finish);
    return noContent;
  });
}

export function placeInPool(world: World, poolId: string, call: Call): ChildPosition & { pool: Pool } {
  const kinds = kindsOf(world);
  const pool = find(kinds.pool, poolId, call);
  return {
    balancer: find(kinds.loadBalancer, pool.loadbalancer_id, call),
    pool,
    above: [pool, ...world.octavia.listenersOf(pool)],
  };
}

const nestingFails = (): never => refuse(500, "'dict' object has no attribute '_sa_instance_state'");

export function listeners(world: World): Child<Listener> {
  const kinds = kindsOf(world);
  const fields = standalone(kinds.listener.fields, { loadbalancer_id: required(is.uuid) });
  const withPool = (listener: Listener) => {
    const { default_pool_id: id, loadbalancer_id } = listener;
    const pool = world.octavia.pools.get(id);
    if (id && pool?.loadbalancer_id !== loadbalancer_id) refuse(404, `Pool ${id} not found.`);
    if (pool) parts.checkPairing(listener, pool);
    return listener;
  };
  return {
    kind: kinds.listener,
    path: '/v2/lbaas/listeners',
    place: (listener, call) => ({
      balancer: find(kinds.loadBalancer, listener.loadbalancer_id, call),
      above: [],
    }),
    make(call) {
      const input = readBody<parts.ListenerInput>(world, call, 'listener', fields, 'create');
      const balancer = find(kinds.loadBalancer, input.loadbalancer_id, call);
      parts.checkMutable(balancer);
      if (input.default_pool) nestingFails();
      return withPool(
        parts.newListener(
          world,
          balancer,
          input,
          world.octavia.listeners.where('loadbalancer_id', balancer.id),
        ),
      );
    },
    check: (listener, { balancer }) => withPool(parts.checkListener(world, balancer, listener)),
  };
}

export function pools(world: World): Child<Pool> {
  const kinds = kindsOf(world);
  const parent = fixed(optional(is.uuid));
  const fields = standalone(kinds.pool.fields, { loadbalancer_id: parent, listener_id: parent });
  const read = (call: Call) => {
    const input = readBody<parts.PoolInput>(world, call, 'pool', fields, 'create');
    return { input, listener: input.listener_id ? find(kinds.listener, input.listener_id, call) : undefined };
  };
  return {
    kind: kinds.pool,
    path: '/v2/lbaas/pools',
    place: (pool, call) => ({
      balancer: find(kinds.loadBalancer, pool.loadbalancer_id, call),
      above: world.octavia.listenersOf(pool),
    }),
    make(call) {
      const { input, listener } = read(call);
      const id =
        listener?.loadbalancer_id ??
        input.loadbalancer_id ??
        invalid('Must provide at least one of: loadbalancer_id, listener_id');
      const balancer = find(kinds.loadBalancer, id, call);
      if (listener?.default_pool_id) refuse(409, 'This listener already has a default pool');
      parts.checkMutable(balancer);
      if (input.members?.length || input.healthmonitor) nestingFails();
      const pool = parts.newPool(world, balancer, input);
      if (listener) parts.checkPairing(listener, pool);
      return pool;
    },
    link(pool, call) {
      const { listener } = read(call);
      if (listener) listener.default_pool_id = pool.id;
    },
    check: (pool, { balancer }) => parts.checkPool(balancer, pool),
    failsOn: (changes, { balancer }) =>
      balancer.provider === 'ovn' &&
      minorVersion(world) >= 27 &&
      'session_persistence' in changes &&
      !('admin_state_up' in changes),
    remove: (pool) => world.octavia.removePool(pool),
    applied: (verb, pool, { balancer }) => programOvn(balancer, verb, pool),
  };
}

export function monitors(world: World): Child<Monitor> {
  const { monitor: kind } = kindsOf(world);
  const fields = standalone(kind.fields, { pool_id: required(is.uuid) });
  return {
    kind,
    path: '/v2/lbaas/healthmonitors',
    place: (monitor, call) => placeInPool(world, monitor.pool_id, call),
    make(call) {
      const input = readBody<parts.Input<Monitor>>(world, call, kind.key, fields, 'create');
      const { balancer, pool } = placeInPool(world, input.pool_id, call);
      const monitor = parts.newMonitor(world, balancer, pool, input);
      parts.checkMutable(balancer, pool);
      if (world.octavia.monitorOf(pool)) refuse(409, 'This pool already has a health monitor');
      return monitor;
    },
    check: (monitor, { balancer }, call) =>
      parts.checkMonitor(world, balancer, placeInPool(world, monitor.pool_id, call).pool, monitor),
    applied(verb, monitor, { balancer }, call) {
      if (verb !== 'create') return;
      startOvnMonitor(world, balancer, monitor);
      awaitFirstProbe(world, call, balancer, monitor);
    },
  };
}
