import { omit, pick, references, type Fields, type Json } from '../fields.ts';
import { ok, refuse, type Call, type Reply } from '../http.ts';
import {
  columnFilter,
  countTags,
  filterKeys,
  pageLink,
  splitTags,
  tagFilter,
  withFields,
  type Filter,
} from '../lists.ts';
import type { Listener, LoadBalancer, Member, Monitor, Part, Pool } from '../records.ts';
import type { Table } from '../table.ts';
import type { World } from '../world.ts';
import { forbidden, LISTENER, LOAD_BALANCER, MEMBER, minorVersion, MONITOR, POOL } from './schema.ts';

/** How one kind of Octavia's records is found and shown. */
export interface Kind<T extends Part> {
  noun: string;
  key: string;
  table: Table<T>;
  fields: Fields;
  /** The key that names its parent: a filter, but no part of a reply. */
  parent?: keyof T & string;
  relations?(record: T): Json;
}

export function kindsOf({ octavia, engine }: World) {
  const ids = (records: Part[]) => references(engine.unordered(records));
  const loadBalancer: Kind<LoadBalancer> = {
    noun: 'Load Balancer',
    key: 'loadbalancer',
    table: octavia.loadBalancers,
    fields: LOAD_BALANCER,
    relations: ({ id }) => ({
      listeners: ids(octavia.listeners.where('loadbalancer_id', id)),
      pools: ids(octavia.pools.where('loadbalancer_id', id)),
    }),
  };
  const listener: Kind<Listener> = {
    noun: 'Listener',
    key: 'listener',
    table: octavia.listeners,
    fields: LISTENER,
    parent: 'loadbalancer_id',
    relations: ({ loadbalancer_id, allowed_cidrs }) => ({
      loadbalancers: [{ id: loadbalancer_id }],
      allowed_cidrs: allowed_cidrs && engine.unordered(allowed_cidrs),
    }),
  };
  const pool: Kind<Pool> = {
    noun: 'Pool',
    key: 'pool',
    table: octavia.pools,
    fields: POOL,
    parent: 'loadbalancer_id',
    relations: (pool) => ({
      loadbalancers: [{ id: pool.loadbalancer_id }],
      listeners: ids(octavia.listenersOf(pool)),
      members: ids(octavia.members.where('pool_id', pool.id)),
      healthmonitor_id: octavia.monitorOf(pool)?.id ?? null,
    }),
  };
  const member: Kind<Member> = {
    noun: 'Member',
    key: 'member',
    table: octavia.members,
    fields: MEMBER,
    parent: 'pool_id',
  };
  const monitor: Kind<Monitor> = {
    noun: 'Health Monitor',
    key: 'healthmonitor',
    table: octavia.monitors,
    fields: MONITOR,
    parent: 'pool_id',
    relations: ({ pool_id }) => ({ pools: [{ id: pool_id }] }),
  };
  return { loadBalancer, listener, pool, member, monitor };
}

export function find<T extends Part>(kind: Kind<T>, id: string | undefined, call: Call): T {
  const record = kind.table.get(id) ?? refuse(404, `${kind.noun} ${id} not found.`);
  return call.admin || record.project_id === call.project ? record : forbidden();
}

const tooNew = (world: World, fields: Fields, version = minorVersion(world)) =>
  Object.keys(fields).filter((key) => (fields[key]?.since ?? 0) > version);

export function viewer<T extends Part>(world: World, kind: Kind<T>): (record: T) => Json {
  const hidden = [
    kind.parent ?? '',
    'ovnRows',
    'inert',
    ...tooNew(world, kind.fields),
    ...('description' in kind.fields ? [] : ['description']),
  ];
  return (record) => omit({ ...record, ...kind.relations?.(record) }, hidden);
}

export const show = <T extends Part>(
  world: World,
  kind: Kind<T>,
  record: T,
  call: Call,
  status = 200,
): Reply => ({
  status,
  body: {
    [kind.key]: withFields(
      omit(viewer(world, kind)(record), status === 201 ? ['healthmonitor_id'] : []),
      call.query,
    ),
  },
});

const COLUMNS = ['id', 'project_id', 'provisioning_status', 'operating_status', 'created_at', 'updated_at'];

/** The first releases with tags read a list with commas as one tag. */
const tagsIn = (world: World, values: string[]) => (minorVersion(world) < 14 ? values : splitTags(values));

/** `tags-any` is a join: the limit counts a row for each tag that matches, and repeats are dropped afterwards. */
function firstRows<T extends Part>(records: T[], limit: number, anyOf: string[]): T[] {
  const rows =
    anyOf.length < 2 ? records : records.flatMap((one) => Array<T>(countTags(one, anyOf)).fill(one));
  return [...new Set(rows.slice(0, limit))];
}

function filtersOf<T extends Part>(world: World, kind: Kind<T>, query: URLSearchParams): Filter<T>[] {
  const known = [...COLUMNS, kind.parent, ...Object.keys(omit(kind.fields, tooNew(world, kind.fields)))];
  return filterKeys(query).map((given) => {
    const values = query.getAll(given);
    const byTags = known.includes('tags') ? tagFilter(given, tagsIn(world, values)) : undefined;
    if (byTags) return byTags;
    const key = given === 'load_balancer_id' ? 'loadbalancer_id' : given;
    if (!known.includes(key)) refuse(400, 'One or more arguments are either duplicate or invalid');
    if (key === 'listeners' || key === 'pools')
      refuse(500, "Can't compare a collection to an object or collection");
    if (values.length > 1)
      refuse(500, "(pymysql.err.OperationalError) (1241, 'Operand should contain 1 column(s)')");
    return columnFilter<T>(key, values);
  });
}

/** The links of a page hold only `limit` and `marker`: following one loses the filters and `fields`. */
export function list<T extends Part>(world: World, kind: Kind<T>, call: Call, scope?: T[]): Reply {
  const { query } = call;
  const filters = filtersOf(world, kind, query);
  if (!call.admin && (query.get('project_id') || call.project) !== call.project) forbidden();
  if (Number(query.get('limit') ?? 1) < 1 && minorVersion(world) < 30) refuse(500, 'list index out of range');
  const asked = Number(query.get('limit'));
  const limit = Math.min(asked > 0 ? asked : Infinity, world.behaviour.pageSize);
  const marker = query.get('marker');
  const after = marker
    ? (kind.table.rank(marker) ?? refuse(400, `Supplied pagination marker '${marker}' is not valid.`))
    : -1;
  const fits = (record: T) =>
    (call.admin || record.project_id === call.project) &&
    (!marker || (kind.table.rank(record.id) ?? 0) > after) &&
    filters.every((filter) => filter(record));
  const matching = (scope ?? kind.table.candidates(query)).filter(fits);
  const page = firstRows(matching, limit, tagsIn(world, query.getAll('tags-any')));

  const link = (rel: string, from: T | undefined, more = {}) =>
    from
      ? pageLink(call, rel, new URLSearchParams(), { limit: String(limit), marker: from.id, ...more })
      : [];
  const links = [
    marker ? link('previous', page[0], { page_reverse: 'True' }) : [],
    link('next', page[limit - 1]),
  ];
  const view = viewer(world, kind);
  const items = world.engine.listed(page).map((record) => withFields(view(record), query));
  return ok({ [`${kind.key}s`]: items, [`${kind.key}s_links`]: links.flat() });
}

export function statusTree({ octavia, engine }: World, balancer: LoadBalancer): Reply {
  octavia.assess(balancer);
  const node = (part: Part, ...more: string[]) =>
    pick(part, ['id', 'name', 'provisioning_status', 'operating_status', ...more]);
  const poolNode = (pool: Pool) => {
    const monitor = octavia.monitorOf(pool);
    const members = engine.unordered(octavia.members.where('pool_id', pool.id));
    return {
      ...node(pool),
      health_monitor: monitor && node(monitor, 'type'),
      members: members.map((member) => node(member, 'address', 'protocol_port')),
    };
  };
  const listeners = engine
    .unordered(octavia.listeners.where('loadbalancer_id', balancer.id))
    .map((listener) => {
      const pool = octavia.pools.get(listener.default_pool_id);
      return { ...node(listener), pools: pool ? [poolNode(pool)] : [] };
    });
  return ok({ statuses: { loadbalancer: { ...node(balancer), listeners } } });
}
