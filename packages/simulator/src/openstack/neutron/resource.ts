import { accept, isObject, omit, type Dialect, type Fields, type Json } from '../fields.ts';
import { created, noContent, ok, refuse, type Call, type Reply, type Router } from '../http.ts';
import {
  columnFilter,
  filterKeys,
  pageLink,
  splitTags,
  tagFilter,
  withFields,
  type Filter,
} from '../lists.ts';
import type { NeutronRecord, Owned } from '../records.ts';
import type { Table } from '../table.ts';
import { timestamp } from '../timestamp.ts';
import type { Infrastructure } from '../infrastructure.ts';

/** How to find one kind of record. */
export interface Kind<T extends Owned> {
  table: Table<T>;
  missing(id: string): never;
  /** Whether a project sees one that it does not own. */
  shownTo?(record: T, project: string): boolean;
}

/** One collection of Neutron's API. `Input` is what its fields let through. */
export interface Resource<T extends Owned, Input = Partial<T>> extends Kind<T> {
  /** Below `/v2.0`. */
  path: string;
  /** The key of a body, and the name of its quota. */
  key: string;
  fields: Fields;
  /** What else a list can be filtered by. */
  columns?: string[];
  /** LBaaS: it has no tags or revisions, and ignores filters that it does not know. */
  legacy?: boolean;
  /** The records that a list is taken from, if that is not the whole table. */
  scope?(call: Call): T[];
  filter?(key: string, values: string[]): Filter<T> | undefined;
  view?(record: T): object;
  /** Looks at a whole request before anything is made. */
  checkAll?(inputs: Input[], call: Call): void;
  create(input: Input, call: Call): T;
  update?(record: T, input: Partial<Input>, call: Call): void;
  remove(record: T, call: Call): void;
}

export const badRequest = (message: string): never => refuse(400, message, 'HTTPBadRequest');
export const invalidInput = (message: string): never =>
  refuse(400, `Invalid input for operation: ${message}.`, 'InvalidInput');

const dialect: Dialect = {
  unknown: (key) =>
    badRequest(
      key === 'tags' ? "Attribute 'tags' not allowed in POST" : `Unrecognized attribute(s) '${key}'`,
    ),
  misplaced: (key, mode) =>
    badRequest(
      mode === 'create'
        ? `Attribute '${key}' not allowed in POST`
        : `Cannot update read-only attribute ${key}`,
    ),
  missing: (key) => badRequest(`Failed to parse request. Required attribute '${key}' not specified`),
  invalid: (key, value) =>
    badRequest(`Invalid input for ${key}. Reason: ${JSON.stringify(value)} is not valid.`),
};

const OWNER = ['project_id', 'tenant_id'];
const COLUMNS = ['id', 'project_id', 'tenant_id', 'revision_number', 'created_at', 'updated_at'];

const sees = <T extends Owned>(
  kind: Kind<T>,
  record: T,
  { project, admin }: Pick<Call, 'project' | 'admin'>,
) => admin || record.project_id === project || (kind.shownTo?.(record, project) ?? false);

export function find<T extends Owned>(kind: Kind<T>, id: string, call: Pick<Call, 'project' | 'admin'>): T {
  const record = kind.table.get(id);
  return record && sees(kind, record, call) ? record : kind.missing(id);
}

export function findOwn<T extends Owned>(kind: Kind<T>, id: string, call: Call): T {
  const record = find(kind, id, call);
  if (record.project_id !== call.project && !call.admin) forbidden('this request');
  return record;
}

export const forbidden = (what: string): never =>
  refuse(403, `${what} is disallowed by policy`, 'PolicyNotAuthorized');

export function unwrap(body: unknown, key: string): Json {
  const inner = isObject(body) ? body[key] : undefined;
  return isObject(inner) ? inner : badRequest(`Unable to find '${key}' in request body`);
}

export const acceptBody = <T>(input: Json, fields: Fields, mode: 'create' | 'update') =>
  accept<T>(input, fields, mode, dialect);

export function checkQuota<T extends Owned>(
  world: Infrastructure,
  key: string,
  table: Table<T>,
  project: string,
  adding = 1,
) {
  if (world.exceedsQuota(key, table, project, adding))
    refuse(409, `Quota exceeded for resources: ['${key}'].`, 'OverQuota');
}

export function revise(record: NeutronRecord): void {
  record.revision_number++;
  record.updated_at = timestamp();
}

export const isRevised = (record: Owned): record is NeutronRecord => 'revision_number' in record;

/** Says why, if If-Match names another revision. */
export function staleRevision(world: Infrastructure, record: Owned, { headers }: Call): string | undefined {
  const wanted = /^revision_number=(\d+)$/.exec(headers.get('if-match') ?? '')?.[1];
  if (!wanted || !isRevised(record) || !world.hasExtension('revision-if-match')) return undefined;
  const current = record.revision_number;
  return Number(wanted) === current
    ? undefined
    : `Constrained to ${wanted}, but current revision is ${current}`;
}

function checkRevision(world: Infrastructure, record: Owned, call: Call): void {
  const message = staleRevision(world, record, call);
  if (message) refuse(412, message, 'RevisionNumberConstraintFailed');
}

export function serverError(): never {
  refuse(
    500,
    'Request Failed: internal server error while processing your request.',
    'HTTPInternalServerError',
  );
}

/** Serves a resource's list, read, create, update and delete. */
export function serve<T extends Owned, Input>(
  world: Infrastructure,
  router: Router,
  resource: Resource<T, Input>,
): void {
  const collection = new Collection(world, resource);
  const path = `/v2.0${resource.path}`;
  const own = (call: Call) => findOwn(resource, call.child, call);
  router.on('GET', path, (call) => collection.list(call));
  router.on('POST', path, (call) => collection.create(call));
  router.on('GET', `${path}/{child}`, (call) =>
    ok({ [resource.key]: withFields(collection.view(find(resource, call.child, call)), call.query) }),
  );
  router.on('PUT', `${path}/{child}`, (call) => collection.update(own(call), call));
  router.on('DELETE', `${path}/{child}`, (call) => {
    const record = own(call);
    checkRevision(world, record, call);
    resource.remove(record, call);
    return noContent;
  });
}

class Collection<T extends Owned, Input> {
  readonly #world: Infrastructure;
  readonly #resource: Resource<T, Input>;
  readonly #plural: string;

  constructor(world: Infrastructure, resource: Resource<T, Input>) {
    this.#world = world;
    this.#resource = resource;
    this.#plural = `${resource.key}s`;
  }

  view(record: T): object {
    const view = this.#resource.view?.(record) ?? record;
    return this.#world.hasExtension('standard-attr-tag') ? view : omit(view, ['tags']);
  }

  list(call: Call): Reply {
    const { engine, behaviour } = this.#world;
    const [resource, plural, { query }] = [this.#resource, this.#plural, call];
    const filters = this.#filters(query);
    const candidates =
      resource.scope?.(call) ?? (resource.legacy ? resource.table.all() : resource.table.candidates(query));
    const matches = candidates.filter(
      (record) => sees(resource, record, call) && filters.every((fits) => fits(record)),
    );
    const show = (records: T[]) =>
      engine.listed(records).map((record) => withFields(this.view(record), query));

    if (!/^\d*$/.test(query.get('limit') ?? '')) badRequest('Limit must be an integer 0 or greater');
    const limit = Math.min(Number(query.get('limit')) || Infinity, behaviour.neutronPageSize);
    if (limit === Infinity) return ok({ [plural]: show(engine.unordered(matches)) });
    const marker = query.get('marker');
    const after = marker ? find(resource, marker, call).id : '';
    const page = matches
      .filter(({ id }) => id > after)
      .sort((a, b) => (a.id < b.id ? -1 : 1))
      .slice(0, limit);
    const [first, last] = [page[0], page[limit - 1]];
    const links = [
      last ? pageLink(call, 'next', query, { marker: last.id }) : [],
      first ? pageLink(call, 'previous', query, { marker: first.id, page_reverse: 'True' }) : [],
    ];
    return ok({ [plural]: show(page), [`${plural}_links`]: links.flat() });
  }

  create(call: Call): Reply {
    const resource = this.#resource;
    const bulk = isObject(call.body) ? call.body[this.#plural] : undefined;
    if (bulk !== undefined && (resource.legacy || resource.key === 'floatingip'))
      badRequest('Bulk operation not supported');
    if (Array.isArray(bulk) && bulk.length === 0) badRequest('Resources required');
    const bodies = Array.isArray(bulk)
      ? bulk.map((item: unknown) => ({ [resource.key]: item }))
      : [call.body];
    const inputs = bodies.map((body) => {
      const given = unwrap(body, resource.key);
      const owner = given.project_id ?? given.tenant_id ?? call.project;
      if (owner !== call.project)
        badRequest(
          "Specifying 'project_id' or 'tenant_id' other than authenticated requires admin privileges",
        );
      return acceptBody<Input>(omit(given, OWNER), resource.fields, 'create');
    });
    checkQuota(this.#world, resource.key, resource.table, call.project, inputs.length);
    resource.checkAll?.(inputs, call);
    const records: T[] = [];
    try {
      for (const input of inputs) records.push(resource.create(input, call));
    } catch (error) {
      for (const record of records) resource.remove(record, call);
      throw error;
    }
    const views = records.map((record) => this.view(record));
    return created(bulk ? { [this.#plural]: views } : { [resource.key]: views[0] });
  }

  update(record: T, call: Call): Reply {
    const resource = this.#resource;
    if (!resource.update) serverError();
    const input = acceptBody<Json>(unwrap(call.body, resource.key), resource.fields, 'update');
    // Neutron checks If-Match when it first writes a row, and unchanged groups write none.
    const groups = (of: object) => [(of as Json).security_groups].flat().sort().join();
    if (Object.keys(input).join() !== 'security_groups' || groups(input) !== groups(record))
      checkRevision(this.#world, record, call);
    resource.update(record, input as Partial<Input>, call);
    if (isRevised(record)) revise(record);
    return ok({ [resource.key]: this.view(record) });
  }

  #filters(query: URLSearchParams): Filter<T>[] {
    const resource = this.#resource;
    const { legacy, fields, columns = [] } = resource;
    const known = legacy ? ['id', 'tenant_id', ...columns] : [...COLUMNS, ...columns, ...Object.keys(fields)];
    const tagged = !legacy && this.#world.hasExtension('standard-attr-tag');
    const strict = !legacy && this.#world.hasExtension('filter-validation');
    return filterKeys(query).flatMap((key) => {
      const values = query.getAll(key);
      const special =
        resource.filter?.(key, values) ?? (tagged ? tagFilter(key, splitTags(values)) : undefined);
      if (special) return special;
      if (resource.key === 'floatingip' && key === 'subnet_id')
        badRequest(`['${key}'] is invalid attribute for filtering`);
      if (known.includes(key) && key !== 'tags') return columnFilter<T>(key, values);
      return strict ? badRequest(`['${key}'] is invalid attribute for filtering`) : [];
    });
  }
}
