import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { ApiError, RESOURCES, type ApiObject, type Json, type Resource } from './objects.ts';
import { matcherFor } from './selectors.ts';
import type { Change, Store } from './store.ts';

const OPEN_LISTS = 50;

export interface Selection {
  resource: Resource;
  namespace: string | undefined;
  query: URLSearchParams;
}

interface Watch {
  resource: Resource;
  response: ServerResponse;
  bookmarks: boolean;
  /** It hears nothing at or below this version, even if the store has gone back to a lower one. */
  from: number;
  silent: boolean;
}

/** Paged lists and watches. */
export class Reads {
  readonly #store: Store;
  readonly #remainders = new Map<string, { version: number; items: ApiObject[] }>();
  readonly #watches = new Set<Watch>();
  #held: (() => void)[] | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  list(selection: Selection): Json {
    const { resource, query } = selection;
    const { version, items } = this.#snapshot(selection);
    const limit = Number(query.get('limit')) || Infinity;
    const token = items.length > limit ? randomUUID() : undefined;
    if (token) this.#remainders.set(token, { version, items: items.slice(limit) });
    for (const old of [...this.#remainders.keys()].slice(0, -OPEN_LISTS)) this.#remainders.delete(old);
    return {
      kind: `${RESOURCES[resource].kind}List`,
      apiVersion: RESOURCES[resource].apiVersion,
      metadata: { resourceVersion: String(version), continue: token },
      items: items.slice(0, limit).map(({ kind, apiVersion, ...item }) => item),
    };
  }

  watch(selection: Selection, response: ServerResponse): void {
    const { resource, query } = selection;
    const matches = matcherFor(selection.namespace, query);
    const from = Number(query.get('resourceVersion'));
    const watch = {
      resource,
      response,
      bookmarks: query.get('allowWatchBookmarks') === 'true',
      from,
      silent: false,
    };
    const deliver = ({ type, object, before, ...change }: Change) => {
      if (change.resource !== resource || change.version <= from) return;
      // To a watch with a selector, an object comes when it starts to match and goes when it stops.
      const matched = before !== undefined && matches(before);
      if (matches(object)) this.#send(watch, type === 'MODIFIED' && !matched ? 'ADDED' : type, object);
      else if (matched) this.#send(watch, 'DELETED', { ...before, metadata: object.metadata });
    };
    response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    try {
      if (from) this.#store.since(from).forEach(deliver);
      else
        for (const object of this.#store.list(resource).filter(matches)) this.#send(watch, 'ADDED', object);
    } catch (error) {
      response.end(`${JSON.stringify({ type: 'ERROR', object: error })}\n`);
      return;
    }
    const stop = this.#store.onChange(deliver);
    const expire = () => {
      this.#bookmark(watch);
      if (!watch.silent) response.end();
    };
    const timer = setTimeout(expire, (Number(query.get('timeoutSeconds')) || 1800) * 1000);
    this.#watches.add(watch);
    response.on('close', () => {
      stop();
      clearTimeout(timer);
      this.#watches.delete(watch);
    });
  }

  get openWatches(): number {
    return this.#watches.size;
  }

  sendBookmarks(): void {
    for (const watch of this.#watches) this.#bookmark(watch);
  }

  drop(): void {
    for (const { response } of this.#watches) response.destroy();
  }

  silence(): void {
    for (const watch of this.#watches) watch.silent = true;
  }

  hold(): () => void {
    const held = (this.#held ??= []);
    return () => {
      this.#held = undefined;
      for (const send of held.splice(0)) send();
    };
  }

  #snapshot(selection: Selection) {
    const token = selection.query.get('continue');
    if (!token) {
      const items = this.#store
        .list(selection.resource)
        .filter(matcherFor(selection.namespace, selection.query));
      const key = ({ metadata }: ApiObject) => `${metadata.namespace}/${metadata.name}`;
      return { version: this.#store.version, items: items.sort((a, b) => (key(a) < key(b) ? -1 : 1)) };
    }
    const remainder = this.#remainders.get(token);
    if (!remainder) throw new ApiError(410, 'Expired', 'The provided continue parameter is too old');
    this.#store.since(remainder.version);
    return remainder;
  }

  #bookmark(watch: Watch): void {
    const metadata = { resourceVersion: String(this.#store.version) };
    if (watch.bookmarks && this.#store.version >= watch.from)
      this.#send(watch, 'BOOKMARK', { ...RESOURCES[watch.resource], metadata });
  }

  #send(watch: Watch, type: string, object: Json): void {
    const send = () => {
      if (!watch.silent && !watch.response.writableEnded)
        watch.response.write(`${JSON.stringify({ type, object })}\n`);
    };
    if (this.#held) this.#held.push(send);
    else send();
  }
}
