import { randomBytes } from 'node:crypto';
import { isKind, KeyedLock, path, unlessMissing, type Runtime } from '@fairlead/core';
import { describeError, safeText, timestamp } from '../describe.ts';
import { RecentMap } from '../recent-map.ts';
import type { KubernetesClient } from './client.ts';
import type { ApiObject } from './kinds.ts';

const REMEMBERED = 4096;
const MAX_WAITING = 2000;
const BURST = 25;
const REFILL_MS = 5 * 60_000;

/** UUIDs, long hexadecimal ids and times, of which a cloud puts a fresh one in each refusal. */
const FRESH_PARTS =
  /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{16,}\b|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+/gi;

/** Equal for two messages that differ only in such ids. */
export const gistOf = (message: string) => message.replace(FRESH_PARTS, '#');

export type EventType = 'Normal' | 'Warning';

interface Event {
  involvedObject: {
    apiVersion: string;
    kind: string;
    name: string;
    namespace?: string | undefined;
    uid?: string | undefined;
  };
  type: EventType;
  reason: string;
  message: string;
}

export interface RecorderOptions {
  /** Give it a client of its own, so that Events never use up the rate limit of status writes. */
  client: KubernetesClient;
  runtime: Runtime;
  component: string;
  signal: AbortSignal;
  track(work: Promise<unknown>): void;
}

/** Writes Events in the background. A repeat raises the count and brings its own message, and a flood is thinned out. */
export class EventRecorder {
  readonly #options: RecorderOptions;
  readonly #written = new RecentMap<{ name: string; count: number }>(REMEMBERED);
  readonly #allowances = new RecentMap<{ left: number; at: number }>(REMEMBERED);
  readonly #inOrder = new KeyedLock();
  #waiting = 0;

  constructor(options: RecorderOptions) {
    this.#options = options;
  }

  /** `variant` keeps apart messages that have the same gist and are about different things. */
  record(
    { metadata: { name, namespace, uid } }: ApiObject,
    type: EventType,
    reason: string,
    text: string,
    variant = 0,
  ): void {
    const { runtime } = this.#options;
    const message = safeText(text, runtime.secrets);
    const kind = namespace ? 'Service' : 'Node';
    const fields = { [kind.toLowerCase()]: namespace ? `${namespace}/${name}` : name, reason };
    runtime.logger[type === 'Warning' ? 'warn' : 'info'](fields, message);
    // Each type has its own allowance, so that routine Events never crowd out a warning.
    if (this.#waiting >= MAX_WAITING || !this.#allow(`${uid} ${type}`)) return;

    const event = { involvedObject: { apiVersion: 'v1', kind, name, namespace, uid }, type, reason, message };
    this.#waiting++;
    const sent = this.#inOrder
      .run(uid ?? name, () => this.#send(event, variant))
      .catch((error: unknown) => {
        if (this.#options.signal.aborted || isKind(error, 'fenced')) return;
        runtime.logger.warn(
          { ...fields, cause: describeError(error, runtime.secrets) },
          'cannot write an Event',
        );
      })
      .finally(() => this.#waiting--);
    this.#options.track(sent);
  }

  #allow(key: string): boolean {
    const now = this.#options.runtime.clock.now();
    const { left, at } = this.#allowances.get(key) ?? { left: BURST, at: now };
    const refilled = Math.min(BURST, left + (now - at) / REFILL_MS);
    if (refilled >= 1) this.#allowances.set(key, { left: refilled - 1, at: now });
    return refilled >= 1;
  }

  async #send(event: Event, variant: number): Promise<void> {
    const { client, component, signal } = this.#options;
    const { name: objectName, namespace = 'default', uid } = event.involvedObject;
    const key = `${uid} ${event.reason} ${variant} ${gistOf(event.message)}`;
    const earlier = this.#written.get(key);
    const count = (earlier?.count ?? 0) + 1;
    const name =
      earlier?.name ?? `${objectName.slice(0, 200).replace(/[.-]+$/, '')}.${randomBytes(8).toString('hex')}`;
    const now = timestamp();
    // Both writes are repeatable: the name is ours, and the count is absolute.
    const common = { signal, effect: 'repeatable' as const };
    const raised =
      earlier &&
      (await unlessMissing(
        client.request({
          ...common,
          method: 'PATCH',
          path: path`/api/v1/namespaces/${namespace}/events/${name}`,
          operation: 'event_patch',
          headers: { 'content-type': 'application/merge-patch+json' },
          json: { count, message: event.message, lastTimestamp: now },
        }),
      ));
    if (!raised) {
      const times = { count, firstTimestamp: now, lastTimestamp: now };
      await client
        .request({
          ...common,
          method: 'POST',
          path: path`/api/v1/namespaces/${namespace}/events`,
          operation: 'event_create',
          accept: [404, 409],
          json: {
            ...event,
            ...times,
            metadata: { name },
            source: { component },
            reportingComponent: component,
          },
        })
        .catch((error: unknown) => {
          // A namespace that is being deleted takes no new Events.
          if (!(isKind(error, 'auth') && error.message.includes('being terminated'))) throw error;
        });
    }
    this.#written.set(key, { name, count });
  }
}
