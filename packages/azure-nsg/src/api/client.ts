import {
  FairleadError,
  HttpError,
  isTransient,
  parseReply,
  printable,
  trustedLink,
  unlessMissing,
  withQuery,
} from '@fairlead/core';
import { retryAfterMs } from '@fairlead/core/internal';
import type { Call, HttpClient, HttpReply, HttpRequest, Query, Runtime } from '@fairlead/core';
import * as z from 'zod';
import type { Tokens } from '../config/credentials.ts';
import type { Endpoints } from '../config/endpoints.ts';
import { armError, interpret } from './errors.ts';
import { same } from './ids.ts';
import type { Resource } from './resources.ts';

export const OPERATION_TIMEOUT_MS = 20 * 60_000;
const MAX_ITEMS = 100_000;
const MAX_PAGES = 1000;
/** With fewer reads than this left in ARM's bucket, reads go no faster than it refills. */
const LOW_ON_READS = 50;
const READ_SPACING_MS = 50;

/** An accepted write. */
export interface Operation {
  /** Says what was written, for messages. */
  source: string;
  url: string | undefined;
}

const operationStatus = z.object({ status: z.string(), error: armError.nullish() });

/** Azure Resource Manager, on one host with one identity. */
export class Arm {
  readonly runtime: Runtime;
  /** Replaced when the credentials change. */
  tokens: Tokens;
  readonly #http: HttpClient;
  readonly #endpoints: Endpoints;
  #readsLeft = Infinity;
  #nextReadAt = 0;

  constructor(http: HttpClient, endpoints: Endpoints, tokens: Tokens, runtime: Runtime) {
    this.#http = http;
    this.#endpoints = endpoints;
    this.tokens = tokens;
    this.runtime = runtime;
  }

  /** Undefined when ARM itself says that the resource is not there. */
  async get<T>(id: string, schema: z.ZodType<T>, call: Call, query?: Query): Promise<T | undefined> {
    const reply = await unlessMissing(
      this.#request({ method: 'GET', url: this.#url(id, query), operation: label(id, 'get') }, call),
    );
    return reply && parseReply(reply, schema);
  }

  async list<T>(path: string, schema: z.ZodType<T>, call: Call, query?: Query): Promise<T[]> {
    const page = z.object({ value: z.array(schema), nextLink: z.string().nullish() });
    const items: T[] = [];
    let url = this.#url(path, query);
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const { value, nextLink } = parseReply(
        await this.#request({ method: 'GET', url, operation: label(path, 'list') }, call),
        page,
      );
      for (const item of value) items.push(item);
      if (items.length > MAX_ITEMS)
        throw new FairleadError('failed', `the list ${path} has more than ${MAX_ITEMS} items`);
      if (!nextLink) return items;
      url = trustedLink(nextLink, this.#endpoints.resourceManager);
    }
    throw new FairleadError('failed', `the list ${path} has more than ${MAX_PAGES} pages`);
  }

  /**
   * Writes `body` over exactly the version `current`, which makes it safe to repeat. No body deletes.
   * Microsoft.Network may ignore the condition of a create, so that must do no harm to what exists.
   */
  async write(
    id: string,
    current: Partial<Pick<Resource, 'id' | 'etag'>> | undefined,
    body: object | undefined,
    call: Call,
  ): Promise<Operation> {
    const headers = current ? { 'if-match': current.etag ?? undefined } : { 'if-none-match': '*' };
    const operation = label(id, body ? 'put' : 'delete');
    // Azure takes a resource's spelling from the latest PUT's URL.
    const url = this.#url(current?.id && same(current.id, id) ? current.id : id);
    const method = body ? 'PUT' : 'DELETE';
    const reply = await this.#request({ method, url, json: body, headers, operation }, call);
    return { source: reply.source, url: reply.headers['azure-asyncoperation'] };
  }

  /** Throws unless the operation succeeds. Resolves to whether it was still running. */
  async finish({ source, url }: Operation, call: Call): Promise<boolean> {
    if (!url) return false;
    const { clock, secrets } = this.runtime;
    const request = {
      method: 'GET',
      url: trustedLink(url, this.#endpoints.resourceManager),
      operation: 'operations_get',
    } as const;
    const deadline = clock.now() + OPERATION_TIMEOUT_MS;
    for (let waited = false; ; waited = true) {
      // A failed poll says nothing about the operation.
      const reply = await this.#request(request, call).catch((error: unknown) => {
        if (!isTransient(error) || waited) throw error;
      });
      const { status, error } = reply ? parseReply(reply, operationStatus) : { status: '', error: undefined };
      if (/^succeeded$/i.test(status)) return waited;
      if (/^(failed|canceled)$/i.test(status)) {
        const { kind = 'failed', message = '', ...details } = interpret(error ?? { code: status });
        throw new FairleadError(kind, `${source}: ${printable(secrets.redact(message), 500)}`, details);
      }
      if (clock.now() > deadline)
        throw new FairleadError('timeout', `${source}: the operation is still running`);
      await clock.sleep(Math.min((reply && retryAfterMs(reply)) || 1000, 30_000), call.signal);
    }
  }

  #url(path: string, query?: Query): URL {
    const { resourceManager, versions } = this.#endpoints;
    const version = /ScaleSets\/.*\/(networkInterfaces|publicIPAddresses)(\/[^/]+)?$/i.test(path)
      ? versions.scaleSetNetwork
      : /(Microsoft\.Compute|\/resources)$/.test(path)
        ? versions.providers
        : versions[/\/Microsoft\.Compute\//i.test(path) ? 'compute' : 'network'];
    const encoded = path.split('/').map(encodeURIComponent).join('/');
    return withQuery(resourceManager.replace(/\/+$/, '') + encoded, { 'api-version': version, ...query });
  }

  async #request(request: HttpRequest, { signal, priority }: Call): Promise<HttpReply> {
    const { tokens } = this;
    const send = (token: string) =>
      this.#http.request({
        ...request,
        signal,
        priority,
        headers: { ...request.headers, authorization: `Bearer ${token}` },
      });
    if (request.method === 'GET') await this.#paceReads(signal);
    const token = await tokens.get({ signal });
    const reply = await send(token).catch(async (error: unknown) => {
      if (!(error instanceof HttpError) || error.status !== 401) throw error;
      return send(await tokens.get({ signal }, token));
    });
    if (request.method === 'GET')
      this.#readsLeft = Number(reply.headers['x-ms-ratelimit-remaining-subscription-reads'] ?? Infinity);
    return reply;
  }

  async #paceReads(signal: AbortSignal | undefined): Promise<void> {
    if (!(this.#readsLeft-- < LOW_ON_READS)) return;
    const { clock } = this.runtime;
    const now = clock.now();
    this.#nextReadAt = Math.max(now, this.#nextReadAt + READ_SPACING_MS);
    await clock.sleep(this.#nextReadAt - now, signal);
  }
}

/** Such as `loadbalancers_put`. */
function label(path: string, verb: string): string {
  return `${path
    .split('/')
    .at(verb === 'list' ? -1 : -2)
    ?.toLowerCase()}_${verb}`;
}
