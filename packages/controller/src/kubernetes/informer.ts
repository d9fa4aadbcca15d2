import { isDeepStrictEqual } from 'node:util';
import { FairleadError, HttpError, isTransient, type Runtime } from '@fairlead/core';
import { backoffMs, serviceKey } from '@fairlead/core/internal';
import { describeError } from '../describe.ts';
import { NO_RETRY, type KubernetesClient } from './client.ts';
import type { ApiObject, Kind } from './kinds.ts';
import { listAll, readRevision, type ListCall } from './lists.ts';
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
function isLater(version = '', than = ''): boolean {
  return version.length === than.length ? version > than : version.length > than.length;
}

const isNewer = (a: ApiObject, b: ApiObject) =>
  isLater(a.metadata.resourceVersion, b.metadata.resourceVersion);

/**
 * What the informer does next. It verifies after a watch that broke or said nothing: once etcd is restored
 * from a backup, a watch from our old version is accepted and stays silent.
 */
type Phase = { name: 'list' } | { name: 'verify' | 'watch'; version: string };

/** A trimmed copy of one collection, kept current by list and watch. */
export class Informer<T extends ApiObject> {
  readonly kind: Kind<T>;
  readonly #client: KubernetesClient;
  readonly #runtime: Runtime;
  readonly #watchTimeoutMs: number;
  readonly #listeners: ((change: Change<T>) => void)[] = [];
  readonly #listListeners: (() => void)[] = [];
  readonly #failureListeners: ((error: unknown) => void)[] = [];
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

  /** Runs after each list. Changes that came and went before it were never told. */
  onList(listener: () => void): void {
    this.#listListeners.push(listener);
  }

  /** Runs when a watch, or a list that follows one, fails. The informer tries again by itself. */
  onFailure(listener: (error: unknown) => void): void {
    this.#failureListeners.push(listener);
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
    if (this.kind.keeps?.(now) === false || (before && !isNewer(now, before))) return;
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
      // After a restore one version can stand for two states, so the objects themselves are compared.
      if (!isDeepStrictEqual(now, before)) this.#tell({ key, now, before, inferred: true });
    }
    for (const listener of this.#listListeners) listener();
    return version;
  }

  async #follow(listedAt: string, signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    let phase: Phase = { name: 'watch', version: listedAt };
    for (let failures = 0; !signal.aborted;) {
      const begunAt = clock.now();
      const isWatch: boolean = phase.name === 'watch';
      let pauseMs = 0;
      try {
        phase = await this.#step(phase, signal);
        if (isWatch && clock.now() - begunAt >= SHORTEST_WATCH_MS) failures = 0;
        else if (isWatch) pauseMs = backoffMs(RECONNECT, ++failures);
      } catch (error) {
        if (signal.aborted) return;
        for (const listener of this.#failureListeners) listener(error);
        const status = error instanceof HttpError ? error.status : undefined;
        // One lost connection says little. A server that stays away may come back with another history.
        const mayResume: boolean =
          isTransient(error) && (status === 429 || (isWatch && status === undefined));
        phase = mayResume && phase.name !== 'list' ? { ...phase, name: 'verify' } : { name: 'list' };
        // An expired version is routine, unless it happens again and again.
        if (status === 410 && failures === 0) failures++;
        else pauseMs = this.#reportFailure(error, ++failures);
      }
      if (pauseMs > 0) await clock.sleep(pauseMs, signal).catch(() => {});
    }
  }

  async #step(phase: Phase, signal: AbortSignal): Promise<Phase> {
    if (phase.name === 'list') return { name: 'watch', version: await this.#list({ signal }) };
    const { version } = phase;
    if (phase.name === 'watch') {
      await this.#watch(phase, signal);
      return { name: phase.version === version ? 'verify' : 'watch', version: phase.version };
    }
    const revision = await readRevision(this.#client, this.kind, { signal, retry: NO_RETRY });
    if (!isLater(version, revision)) return { name: 'watch', version };
    const fields = { resource: this.kind.name, from: version, to: revision };
    this.#runtime.logger.warn(fields, "the API server's revision has gone back, so all is listed again");
    return { name: 'list' };
  }

  /** Returns the pause before the next try. */
  #reportFailure(error: unknown, failures: number): number {
    const { logger, secrets } = this.#runtime;
    const fields = { resource: this.kind.name, cause: describeError(error, secrets) };
    logger.warn(fields, 'a watch failed, and starts again');
    const askedMs = error instanceof FairleadError ? (error.retryAfterMs ?? 0) : 0;
    const backoff = isTransient(error) ? RECONNECT : RELIST;
    return Math.max(Math.min(askedMs, RELIST.maxMs), backoffMs(backoff, failures));
  }

  /** Moves `position` along. The server ends each watch soon, so silence for any longer means a dead connection. */
  async #watch(position: { version: string }, signal: AbortSignal): Promise<void> {
    const timeoutSeconds = Math.ceil((this.#watchTimeoutMs * (0.75 + Math.random() / 4)) / 1000);
    const body = this.#client.stream({
      method: 'GET',
      path: this.kind.collection,
      operation: `${this.kind.name}_watch`,
      query: {
        ...this.kind.selectors,
        watch: true,
        resourceVersion: position.version,
        allowWatchBookmarks: true,
        timeoutSeconds,
      },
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
