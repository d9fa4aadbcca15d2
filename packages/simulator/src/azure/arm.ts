import { LOCATION, SUBSCRIPTION, type AsyncOperation, type Estate, type Stored } from './estate.ts';
import { createKinds, type Kind } from './kinds.ts';
import { acceptPool } from './load-balancers.ts';
import { withoutConnection } from './private-links.ts';
import { answerQuery } from './queries.ts';
import { parseBody, showLoadBalancer } from './views.ts';
import {
  ArmError,
  checkName,
  checkTags,
  demand,
  lower,
  nameOf,
  parentOf,
  parsePath,
  same,
  type Body,
} from './wire.ts';

export interface ArmRequest {
  method: string;
  url: URL;
  headers: Headers;
  text: string;
  /** Finishes the write at once, as for a change made long ago. */
  immediate?: boolean;
}

export interface ArmReply {
  status: number;
  body?: object | undefined;
  headers?: Record<string, string>;
}

const MAX_BODY_BYTES = 4 * 2 ** 20;

/** Microsoft.Network is not known to honour `If-None-Match`, so it is ignored. */
function checkConditions({ headers }: ArmRequest, stored: Stored | undefined): void {
  const wanted = headers.get('if-match');
  const stale = wanted !== null && (!stored || (wanted !== '*' && wanted !== stored.etag));
  if (stale) {
    throw new ArmError(412, 'PreconditionFailed', 'Precondition failed.', 'PreconditionFailedEtagMismatch');
  }
}

function readBody({ text, url }: ArmRequest): Body {
  if (Buffer.byteLength(text) > MAX_BODY_BYTES)
    throw new ArmError(413, 'RequestEntityTooLarge', 'The request content exceeds the maximum of 4 MB.');
  try {
    const { id, name, type, ...body } = parseBody(text, url.searchParams.get('api-version') ?? '') as Record<
      string,
      unknown
    >;
    return { properties: {}, ...body };
  } catch {
    throw new ArmError(400, 'InvalidRequestContent', 'The request content is not valid JSON.');
  }
}

/** A list of machines gives their status only when it is filtered to one Flexible scale set. */
function machineFilter({ machines }: Estate, query: URLSearchParams): (id: string) => boolean {
  const [, set] = /^'virtualMachineScaleSet\/id' eq '?([^']+)'?$/i.exec(query.get('$filter') ?? '') ?? [];
  demand(set ?? !query.has('$expand'), 'InvalidParameter', '$expand needs a $filter on a scale set.');
  return (id) => !set || same(machines.byId(id)?.body.properties.virtualMachineScaleSet?.id, set);
}

function checkLocation({ location }: Body, old: Stored | undefined): void {
  demand(location, 'LocationRequired', 'The location property is required for this definition.');
  if (old && !same(old.body.location?.replaceAll(' ', ''), location.replaceAll(' ', '')))
    throw new ArmError(409, 'InvalidResourceLocation', `${old.id} already exists in ${old.body.location}.`);
}

/** Azure Resource Manager: paths, paging, conditions and long-running operations. */
export class Arm {
  readonly #estate: Estate;
  readonly #kinds: Record<string, Kind>;

  constructor(estate: Estate) {
    this.#estate = estate;
    this.#kinds = createKinds(estate);
  }

  handle(request: ArmRequest): ArmReply {
    const id = decodeURIComponent(request.url.pathname);
    const { subscription, group, type: spelling, isList } = parsePath(id);
    const type = lower(spelling);
    demand(
      request.url.searchParams.get('api-version'),
      'MissingApiVersionParameter',
      'The api-version is required.',
    );
    if (!same(subscription, SUBSCRIPTION))
      throw new ArmError(
        404,
        'SubscriptionNotFound',
        `The subscription '${subscription}' could not be found.`,
      );
    if (group && !this.#estate.groups.has(lower(group)))
      throw new ArmError(404, 'ResourceGroupNotFound', `Resource group '${group}' could not be found.`);

    const kind = this.#kinds[type];
    if (type === 'loadbalancers/backendaddresspools' && !isList) return this.#pool(id, request);
    if (type === 'privatelinkservices/privateendpointconnections' && !isList && request.method === 'DELETE')
      return this.#disconnect(id, request);
    if (request.method === 'GET') {
      if (type === 'resources') return this.#listResources(request.url.searchParams);
      if (kind) return isList ? this.#list(kind, type, request.url) : this.#get(kind, id, request.url);
      if (type.startsWith('locations/operation')) return this.#readOperation(type, request.url);
      const body = answerQuery(this.#estate, type, id, request.url.searchParams);
      if (body) return { status: 200, body };
    }
    if (kind?.accept && !isList && request.method === 'PUT') return this.#put(kind, id, request);
    if (kind?.checkDelete && !isList && request.method === 'DELETE') return this.#delete(kind, id, request);
    throw new ArmError(405, 'MethodNotAllowed', `${request.method} is not supported on ${spelling}.`);
  }

  #readOperation(type: string, url: URL): ArmReply {
    const operation = this.#estate.operations.get(nameOf(url.pathname));
    if (!operation) throw new ArmError(404, 'NotFound', 'The operation was not found.');
    const running = operation.status === 'InProgress';
    const headers: Record<string, string> = running ? { 'retry-after': '1' } : {};
    if (type === 'locations/operationresults') return { status: running ? 202 : 204, headers };
    return { status: 200, headers, body: { status: operation.status, error: operation.error } };
  }

  /** Only the list of one type is known. */
  #listResources(query: URLSearchParams): ArmReply {
    const [, type = '', name] =
      /^resourceType eq '(Microsoft\.\w+\/(\w+))'$/i.exec(query.get('$filter') ?? '') ?? [];
    const kind = this.#kinds[lower(name)];
    demand(kind, 'InvalidFilterInQueryString', 'The $filter must name one resource type.');
    const showsAge = query.get('$expand')?.includes('createdTime');
    const value = kind.table
      .all()
      .filter(({ id }) => same(parsePath(id).type, name))
      .map(({ id, createdTime }) => ({ id, name: nameOf(id), type, ...(showsAge && { createdTime }) }));
    return { status: 200, body: { value } };
  }

  #list(kind: Kind, type: string, url: URL): ArmReply {
    const { engine, behaviour } = this.#estate;
    const path = lower(decodeURIComponent(url.pathname));
    const scope = type.includes('/') ? path.slice(0, path.lastIndexOf('/')) : path.split('/providers/')[0];
    const owner = type.startsWith('virtualmachinescalesets/') && scope;
    if (owner && !this.#estate.scaleSets.has(owner))
      throw new ArmError(404, 'ParentResourceNotFound', `Resource ${owner} was not found.`);
    const after = url.searchParams.get('$skipToken') ?? '';
    const wanted = type === 'virtualmachines' ? machineFilter(this.#estate, url.searchParams) : () => true;
    const ids = [...kind.table.keys()].filter(
      (id) =>
        id > after &&
        id.startsWith(`${scope}/`) &&
        (owner || lower(parsePath(id).type) === type) &&
        wanted(id),
    );
    const page = ids.sort().slice(0, behaviour.pageSize);
    const next = new URL(url);
    next.searchParams.set('$skipToken', page.at(-1) ?? '');
    const items = engine.unordered(engine.listed(page)).flatMap((id) => kind.table.get(id) ?? []);
    return {
      status: 200,
      body: {
        value: items.map(kind.viewer(url.searchParams)),
        nextLink: ids.length > page.length ? next.href : undefined,
      },
    };
  }

  #get(kind: Kind, id: string, url: URL): ArmReply {
    const stored = kind.table.existing(id);
    return { status: 200, headers: { etag: stored.etag }, body: kind.viewer(url.searchParams)(stored) };
  }

  #put(kind: Kind, id: string, request: ArmRequest): ArmReply {
    const old = kind.table.byId(id);
    checkConditions(request, old);
    if (!request.immediate) this.#estate.checkNotBusy(old);
    const given = readBody(request);
    checkName(nameOf(id));
    checkTags(given.tags);
    if (!parsePath(id).type.includes('/')) checkLocation(given, old);
    const headers = this.#write(kind, id, kind.accept?.(id, given), request);
    return { status: old ? 200 : 201, headers, body: this.#get(kind, id, request.url).body };
  }

  #delete(kind: Kind, id: string, request: ArmRequest): ArmReply {
    const stored = kind.table.byId(id);
    if (!stored) return { status: 204 };
    checkConditions(request, stored);
    if (!request.immediate) this.#estate.checkNotBusy(stored);
    kind.checkDelete?.(stored);
    return deletionReply(this.#write(kind, id, undefined, request));
  }

  #disconnect(id: string, request: ArmRequest): ArmReply {
    const link = this.#estate.privateLinks.existing(parentOf(id));
    const kind = this.#kinds.privatelinkservices as Kind;
    if (!request.immediate) this.#estate.checkNotBusy(link);
    return deletionReply(this.#write(kind, link.id, withoutConnection(link, nameOf(id)), request));
  }

  #pool(id: string, request: ArmRequest): ArmReply {
    const parent = this.#estate.loadBalancers.byId(parentOf(id));
    const kind = this.#kinds.loadbalancers;
    if (!parent || !kind)
      throw new ArmError(404, 'ResourceNotFound', `The Resource '${parentOf(id)}' was not found.`);
    let headers = {};
    const isNew = !parent.body.properties.backendAddressPools.some(({ name }) => same(name, nameOf(id)));
    if (request.method === 'PUT') {
      checkConditions(request, parent);
      if (!request.immediate) this.#estate.checkNotBusy(parent);
      headers = this.#write(
        kind,
        parent.id,
        acceptPool(this.#estate, id, parent.body, readBody(request).properties),
        request,
      );
    } else if (request.method !== 'GET') {
      throw new ArmError(405, 'MethodNotAllowed', `${request.method} is not supported on a pool.`);
    }
    const body = showLoadBalancer(this.#estate, parent).properties.backendAddressPools.find((pool) =>
      same(pool.id, id),
    );
    if (!body) throw new ArmError(404, 'NotFound', `Resource ${id} was not found.`);
    return { status: isNew ? 201 : 200, headers, body };
  }

  #write(kind: Kind, id: string, body: Body | undefined, request: ArmRequest): Record<string, string> {
    const old = kind.table.byId(id);
    const done = () => {
      const stored = kind.table.byId(id) ?? old;
      if (stored) kind.done?.(stored);
    };
    if (!request.immediate) {
      const operation = this.#estate.begin(kind.table, id, body, {
        done,
        failure: old && kind.failure?.(old),
      });
      kind.accepted?.();
      return operationHeaders(operation, request.url);
    }
    const placed = body ?? old?.body;
    if (placed) this.#estate.place(kind.table, id, placed);
    if (!body) kind.table.delete(lower(id));
    done();
    return {};
  }
}

function deletionReply(headers: Record<string, string>): ArmReply {
  const location = headers['azure-asyncoperation']?.replace('/operations/', '/operationResults/');
  return { status: 202, headers: { ...headers, ...(location && { location }) } };
}

function operationHeaders(
  { id }: AsyncOperation,
  { origin, pathname, searchParams }: URL,
): Record<string, string> {
  const path = `/subscriptions/${SUBSCRIPTION}/providers/${parsePath(pathname).provider}/locations/${LOCATION}/operations/${id}`;
  return {
    'azure-asyncoperation': `${origin}${path}?api-version=${searchParams.get('api-version')}`,
    'retry-after': '1',
  };
}
