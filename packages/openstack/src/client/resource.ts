import { FairleadError, parseReply, path, unlessMissing } from '@fairlead/core';
import type { Call, HttpRequest, Query } from '@fairlead/core';
import * as z from 'zod';
import { inBodySizedRuns } from './request-size.ts';
import type { Definition, Requester } from './definition.ts';
import { hasCode } from './failures.ts';
import { compileFilter, type Filter, type RawItem } from './filter.ts';
import { NeutronTags } from './neutron-tags.ts';
import { listItems, MAX_LIST_ITEMS } from './paging.ts';

/** A request body: the item's fields, of which `Needed` must be given. */
export type Draft<Item, Needed extends keyof Item = never> = Partial<Omit<Item, 'id'>> & Pick<Item, Needed>;

export interface QueryCall extends Call {
  /** Sent as it is and never checked, such as `limit` or `cascade`. */
  query?: Query | undefined;
}

export interface UpdateCall extends Call {
  /** Neutron's `revision_number`. If the resource has changed since, the error is a `conflict`. */
  ifMatch?: number | undefined;
}

type Send = Pick<HttpRequest, 'json' | 'headers' | 'effect'> & Pick<QueryCall, 'query'>;

export class Resource<Item, Create = Draft<Item>, Update = Draft<Item>, Extra extends string = never> {
  readonly #api: Requester;
  readonly #definition: Definition<Item>;
  readonly #fields: string[] | undefined;
  readonly #tags: NeutronTags;
  readonly #wrapped: z.ZodType<Item>;

  constructor(api: Requester, definition: Definition<Item>, fields?: string[]) {
    this.#api = api;
    this.#definition = definition;
    this.#fields = fields;
    this.#tags = new NeutronTags(api, this);
    const { one, schema } = definition;
    this.#wrapped = one === undefined ? schema : wrappedIn(one, schema);
  }

  /** The same resource, read with `fields=` so that replies are small. */
  select<Key extends keyof Item & string>(...fields: Key[]) {
    const { shape } = this.#definition.schema;
    const picked = z.object(Object.fromEntries(fields.map((key) => [key, shape[key]])));
    const definition = { ...this.#definition, schema: picked } as unknown as Definition<Pick<Item, Key>>;
    const narrow = new Resource(this.#api, definition, fields) as unknown;
    return narrow as {
      get(id: string, call?: Call): Promise<Pick<Item, Key>>;
      find(id: string, call?: Call): Promise<Pick<Item, Key> | undefined>;
      list(filter?: Filter<Item, Extra>, call?: QueryCall): AsyncGenerator<Pick<Item, Key>>;
      all(filter?: Filter<Item, Extra>, call?: QueryCall): Promise<Pick<Item, Key>[]>;
    };
  }

  async get(id: string, call: Call = {}): Promise<Item> {
    const reply = await this.send('GET', path`/${id}`, 'get', { query: { fields: this.#fields } }, call);
    return parseReply(reply, this.#wrapped);
  }

  /** Undefined only when the service itself says that there is no such id. */
  find(id: string, call: Call = {}): Promise<Item | undefined> {
    return unlessMissing(this.get(id, call));
  }

  /** Every item is checked against the filter again, since servers ignore some filters and blur others. */
  async *list(filter: Filter<Item, Extra> = {}, call: QueryCall = {}): AsyncGenerator<Item> {
    const { service, schema, label } = this.#definition;
    const seen = new Set<unknown>();
    for (let limit = this.#api.filterLimit(service); ; limit = this.#api.filterLimit(service)) {
      try {
        for await (const raw of this.#matching(filter, limit, call)) {
          if (seen.has(raw.id ?? raw)) continue;
          seen.add(raw.id);
          const { data, error } = schema.safeParse(raw);
          if (error) throw unexpectedItem(label, error);
          yield data as Item;
        }
        return;
      } catch (error) {
        if (!hasCode(error, 'UrlTooLong') || this.#api.filterLimit(service) === limit) throw error;
      }
    }
  }

  all(filter: Filter<Item, Extra> = {}, call: QueryCall = {}): Promise<Item[]> {
    return Array.fromAsync(this.list(filter, call));
  }

  /** Never repeated once it may have arrived. After an error with `outcomeUnknown`, look first. */
  async create(draft: Create, call: Call = {}): Promise<Item> {
    return parseReply(
      await this.send(
        'POST',
        '',
        'create',
        { json: this.#wrap(draft), headers: this.#definition.createHeaders?.(draft) },
        call,
      ),
      this.#wrapped,
    );
  }

  /** Neutron's bulk create. Each request is all or nothing, and a list that is too long for one takes several. */
  async createMany(drafts: readonly Create[], call: Call = {}): Promise<Item[]> {
    const { service, many, schema } = this.#definition;
    const created: Item[] = [];
    while (created.length < drafts.length) {
      const limit = this.#api.bodyLimit(service);
      const [run] = inBodySizedRuns(drafts.slice(created.length), limit);
      try {
        const reply = await this.send('POST', '', 'create', { json: { [many]: run } }, call);
        const items = z.array<z.ZodType<Item>>(schema).length(run?.length ?? 0);
        created.push(...parseReply(reply, wrappedIn(many, items)));
      } catch (error) {
        if (!hasCode(error, 'TooLarge') || this.#api.bodyLimit(service) === limit) throw error;
      }
    }
    return created;
  }

  async update(id: string, changes: Update, call: UpdateCall = {}): Promise<Item> {
    const headers = {
      'if-match': call.ifMatch === undefined ? undefined : `revision_number=${call.ifMatch}`,
    };
    const reply = await this.send(
      'PUT',
      path`/${id}`,
      'update',
      { json: this.#wrap(changes), headers },
      call,
    );
    return parseReply(reply, this.#wrapped);
  }

  /** Succeeds if it is gone already. */
  async delete(id: string, call: QueryCall = {}): Promise<void> {
    await unlessMissing(this.send('DELETE', path`/${id}`, 'delete', { query: call.query }, call));
  }

  /** Replaces all tags, through Neutron's tag API. Octavia takes `tags` in `update`. */
  setTags(id: string, tags: readonly string[], call: Call = {}): Promise<void> {
    return this.#tags.set(id, tags, call);
  }

  /** `setTags` for a caller that can do without them. False means that this cloud allows none. */
  trySetTags(id: string, tags: readonly string[], call: Call = {}): Promise<boolean> {
    return this.#tags.trySet(id, tags, call);
  }

  /** False where Neutron has no tags, or where its policy has lately refused `trySetTags`. */
  mayTag(call: Call = {}): Promise<boolean> {
    return this.#tags.allowed(call);
  }

  addTag(id: string, tag: string, call: Call = {}): Promise<void> {
    return this.#tags.add(id, tag, call);
  }

  removeTag(id: string, tag: string, call: Call = {}): Promise<void> {
    return this.#tags.remove(id, tag, call);
  }

  /** Any other request below this resource's path. Build `below` with core's `path` tag. */
  send(method: HttpRequest['method'], below: string, verb: string, request: Send = {}, call: Call = {}) {
    const { service, path: collection, label } = this.#definition;
    const operation = `${label}_${verb}`;
    const { signal, priority } = call;
    return this.#api.request(service, {
      ...request,
      method,
      path: collection + below,
      operation,
      signal,
      priority,
    });
  }

  async *#matching(filter: object, mostChars: number, call: QueryCall): AsyncGenerator<RawItem> {
    const definition = this.#definition;
    const { queries, matches, reads } = compileFilter(filter, definition, mostChars);
    const fields = this.#fields && [...new Set(['id', ...this.#fields, ...reads])];
    let count = 0;
    for (const query of queries) {
      for await (const raw of listItems(this.#api, definition, { ...call.query, ...query, fields }, call)) {
        if (++count > MAX_LIST_ITEMS)
          throw new FairleadError('failed', `the ${definition.label} list has over ${MAX_LIST_ITEMS} items`);
        if (matches(raw)) yield raw;
      }
    }
  }

  #wrap(body: unknown): unknown {
    const { one, beside = '' } = this.#definition;
    const { [beside]: outer, ...inner } = body as RawItem;
    return one === undefined ? body : { [one]: inner, [beside]: outer };
  }
}

function unexpectedItem(label: string, { issues: [issue] }: z.ZodError): FairleadError {
  const place = `"${issue?.path.join('.')}": ${issue?.message}`;
  return new FairleadError('unavailable', `unexpected item in the ${label} list, at ${place}`);
}

export function wrappedIn<T>(key: string, schema: z.ZodType<T>): z.ZodType<T> {
  return z.object({ [key]: schema }).transform((body) => body[key] as T);
}
