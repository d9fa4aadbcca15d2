import { backoffMs, FairleadError, HttpError, isTransient, serviceKey, type Runtime } from '@fairlead/core';
import { describeError } from '../describe.ts';
import type { KubernetesClient } from './client.ts';
import type { ApiObject, Kind } from './kinds.ts';
import { listAll, type ListCall } from './lists.ts';
import { watchEvents } from './watch-stream.ts';

const RECONNECT = { firstMs: 200, maxMs: 4000 };
const RELIST = { firstMs: 200, maxMs: 30_000 };
const SHORTEST_WATCH_MS = 1000;
const LONGEST_GRACE_MS = 5000;

export interface Change<T> {
  key: string;
  /** Undefined once the object is gone. Its UID may differ from `before`'s. */
  now: T | undefined;
  before: T | undefined;
  /** A list found the difference; no event told of it. */
  inferred: boolean;
}

export const keyOf = ({ metadata }: ApiObject) => (metadata.namespace ? serviceKey(metadata) : metadata.name);

/** The versions of one built-in resource are whole numbers that only grow. */
function isNewer({ metadata: a }: ApiObject, { metadata: b }: ApiObject): boolean {
  const [mine = '', theirs = ''] = [a.resourceVersion, b.resourceVersion];
  return mine.length === theirs.length ? mine > theirs : mine.length > theirs.length;
}

/** A trimmed copy of one collection, kept current by list and watch. */
export class Informer<T extends ApiObject> {
  readonly kind: Kind<T>;
  readonly #client: KubernetesClient;
  readonly #runtime: Runtime;
  readonly #watchTimeoutMs: number;
  readonly #listeners: ((change: Change<T>) => void)[] = [];
  #objects = new Map<string, T>();
  #writtenDuringList: Set<string> | undefined;
  #following: { stop: AbortController; ended: Promise<void> } | undefined;

  constructor(kind: Kind<T>, client: KubernetesClient, runtime: Runtime, watchTimeoutMs = 20_000) {
    this.kind = kind;
    this.#client = client;
    this.#runtime = runtime;
    this.#watchTimeoutMs = watchTimeoutMs;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  all(): T[] {
    return [...this.#objects.values()];
  }

  onChange(listener: (change: Change<T>) => void): void {
    this.#listeners.push(listener);
  }

  /** Lists afresh, and from then on follows the collection until the signal aborts. */
  async sync(call: ListCall & { signal: AbortSignal }): Promise<void> {
    this.#following?.stop.abort();
    await this.#following?.ended;
    const version = await this.#list(call);
    const stop = new AbortController();
    this.#following = { stop, ended: this.#follow(version, AbortSignal.any([call.signal, stop.signal])) };
  }

  /** Takes the API's reply to our own request, so that the next pass sees it however far the watch lags. */
  absorb(object: T): void {
    const key = keyOf(object);
    const known = this.#objects.get(key);
    if (!known || known.metadata.uid !== object.metadata.uid) return;
    this.#writtenDuringList?.add(key);
    this.#put(object);
  }

  #put(now: T): void {
    const key = keyOf(now);
    const before = this.#objects.get(key);
    if (before && !isNewer(now, before)) return;
    this.#objects.set(key, now);
    this.#tell({ key, now, before, inferred: false });
  }

  #remove(last: T): void {
    const key = keyOf(last);
    if (this.#objects.delete(key)) this.#tell({ key, now: undefined, before: last, inferred: false });
  }

  #tell(change: Change<T>): void {
    for (const listener of this.#listeners) listener(change);
  }

  async #list(call: ListCall): Promise<string> {
    const written = (this.#writtenDuringList = new Set());
    const { items, version } = await listAll(this.#client, this.kind, call);
    this.#writtenDuringList = undefined;
    const old = this.#objects;
    this.#objects = new Map();
    for (const item of items) {
      const key = keyOf(item);
      const known = old.get(key);
      // Otherwise the list wins even with a lower version, as after a restore of etcd.
      this.#objects.set(key, known && written.has(key) && isNewer(known, item) ? known : item);
    }
    for (const key of new Set([...old.keys(), ...this.#objects.keys()])) {
      const [now, before] = [this.#objects.get(key), old.get(key)];
      if (now?.metadata.resourceVersion !== before?.metadata.resourceVersion)
        this.#tell({ key, now, before, inferred: true });
    }
    return version;
  }

  async #follow(listedAt: string, signal: AbortSignal): Promise<void> {
    const { clock, logger, secrets } = this.#runtime;
    let position: { version: string } | undefined = { version: listedAt };
    for (let failures = 0; !signal.aborted;) {
      const [begunAt, resumed] = [clock.now(), position !== undefined];
      let pauseMs = 0;
      try {
        position ??= { version: await this.#list({ signal }) };
        await this.#watch(position, signal);
        if (clock.now() - begunAt < SHORTEST_WATCH_MS) pauseMs = backoffMs(RECONNECT, ++failures);
        else failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        const status = error instanceof HttpError ? error.status : undefined;
        // A lost connection says nothing against our position; an answer from the server may.
        if (!isTransient(error) || (status ?? 429) !== 429) position = undefined;
        if (status === 410 && resumed) continue;
        logger.warn(
          { resource: this.kind.name, cause: describeError(error, secrets) },
          'a watch failed, and starts again',
        );
        const asked = error instanceof FairleadError ? (error.retryAfterMs ?? 0) : 0;
        pauseMs = Math.max(
          Math.min(asked, RELIST.maxMs),
          backoffMs(isTransient(error) ? RECONNECT : RELIST, ++failures),
        );
      }
      if (pauseMs > 0) await clock.sleep(pauseMs, signal).catch(() => {});
    }
  }

  /** The server ends each watch soon, so silence for any longer means a dead connection. */
  async #watch(position: { version: string }, signal: AbortSignal): Promise<void> {
    const timeoutSeconds = Math.ceil((this.#watchTimeoutMs * (0.75 + Math.random() / 4)) / 1000);
    const body = this.#client.stream({
      method: 'GET',
      path: this.kind.collection,
      operation: `${this.kind.name}_watch`,
      query: { watch: true, resourceVersion: position.version, allowWatchBookmarks: true, timeoutSeconds },
      timeoutMs: timeoutSeconds * 1000 + Math.min(LONGEST_GRACE_MS, this.#watchTimeoutMs),
      signal,
    });
    for await (const event of watchEvents(body, this.kind.schema)) {
      if (event.type === 'ERROR') {
        const { code = 500, message = 'no message' } = event.object;
        throw new HttpError(code === 429 ? 'throttled' : 'failed', `${code} ${message}`, { status: code });
      }
      if (event.type === 'DELETED') this.#remove(event.object);
      else if (event.type !== 'BOOKMARK') this.#put(event.object);
      position.version = event.object.metadata.resourceVersion ?? position.version;
    }
  }
}
