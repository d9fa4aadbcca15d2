import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { FairleadError, isKind, parseReply, path, unlessMissing, type Runtime } from '@fairlead/core';
import * as z from 'zod';
import { describeError } from './describe.ts';
import { NO_RETRY, type KubernetesClient } from './kubernetes/client.ts';
import { optional } from './kubernetes/schemas.ts';
import { classSuffix } from './services/ownership.ts';

export interface LeaderElectionOptions {
  /** The defaults are 15 s, 10 s and 2 s. */
  leaseDurationMs?: number | undefined;
  renewDeadlineMs?: number | undefined;
  retryPeriodMs?: number | undefined;
  /** The default is upstream's, `cloud-controller-manager`, or one made from the class. */
  name?: string | undefined;
  namespace?: string | undefined;
  identity?: string | undefined;
}

/** The stock roles cannot watch a Lease, so a standby looks this many times in each retry period. */
const LOOKS_PER_PERIOD = 8;

// Loose, because a PUT must carry the fields that we do not know.
const leaseSchema = z.looseObject({
  metadata: z.looseObject({}),
  spec: z
    .looseObject({
      holderIdentity: optional(z.string()),
      leaseDurationSeconds: optional(z.number()),
      leaseTransitions: optional(z.number()),
    })
    .default({}),
});

type Lease = z.infer<typeof leaseSchema>;

export function leaseOf(
  { name, namespace = 'kube-system' }: LeaderElectionOptions = {},
  loadBalancerClass?: string,
) {
  const usual = loadBalancerClass ? `fairlead-${classSuffix(loadBalancerClass)}` : 'cloud-controller-manager';
  return { namespace, name: name ?? usual };
}

function timingOf({
  leaseDurationMs = 15_000,
  renewDeadlineMs = 10_000,
  retryPeriodMs = 2000,
}: LeaderElectionOptions) {
  if (retryPeriodMs > 0 && renewDeadlineMs > retryPeriodMs * 1.2 && leaseDurationMs > renewDeadlineMs)
    return { leaseSeconds: Math.ceil(leaseDurationMs / 1000), renewDeadlineMs, retryPeriodMs };
  const given = [leaseDurationMs, renewDeadlineMs, retryPeriodMs].map((ms) => `${ms / 1000} s`).join(', ');
  throw new FairleadError(
    'config',
    `the lease duration, renew deadline and retry period (${given}) do not fit`,
    {
      fix: 'The duration must exceed the deadline, and the deadline 1.2 times a period above zero.',
    },
  );
}

const microTime = () => new Date().toISOString().replace('Z', '000Z');

/** Leader election on a Lease, by client-go's rules. Clocks of different machines are never compared. */
export class Election {
  readonly name: string;
  readonly identity: string;
  /** Whether another replica led while we waited. */
  stoodBy = false;
  readonly #collection: string;
  readonly #client: KubernetesClient;
  readonly #runtime: Runtime;
  readonly #timing: ReturnType<typeof timingOf>;
  #held: Lease | undefined;
  #leadsUntil = -Infinity;
  #seen = { record: '', holder: '', at: -Infinity, lastsMs: 0 };

  constructor(
    client: KubernetesClient,
    runtime: Runtime,
    options: LeaderElectionOptions,
    loadBalancerClass?: string,
  ) {
    const { namespace, name } = leaseOf(options, loadBalancerClass);
    this.name = name;
    this.identity = options.identity ?? `${hostname()}_${randomUUID()}`;
    this.#collection = path`/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
    this.#client = client;
    this.#runtime = runtime;
    this.#timing = timingOf(options);
  }

  /** The deadline counts from before the last renewal was sent, so it passes before anyone can take over. */
  leads(): boolean {
    return this.#runtime.clock.now() < this.#leadsUntil;
  }

  /** Resolves once we lead. Rejects when the signal aborts, or if we may not use the Lease at all. */
  async acquire(signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    const { retryPeriodMs } = this.#timing;
    for (;;) {
      signal.throwIfAborted();
      let pause = retryPeriodMs / LOOKS_PER_PERIOD;
      try {
        if ((await this.#takeOrRenew(signal)) && this.leads()) return;
      } catch (error) {
        signal.throwIfAborted();
        if (!this.stoodBy && isKind(error, 'auth', 'refused', 'not-found')) throw error;
        if (!isKind(error, 'conflict')) {
          this.#complain(error);
          pause = retryPeriodMs;
        }
      }
      await clock.sleep(pause, signal);
    }
  }

  /** Renews until the signal aborts, and rejects if the Lease is lost first. */
  async hold(signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    const { retryPeriodMs, renewDeadlineMs } = this.#timing;
    for (let pause = retryPeriodMs; ;) {
      await clock.sleep(Math.min(pause, this.#leadsUntil - clock.now()), signal).catch(() => {});
      if (signal.aborted) return;
      const deadline = this.#leadsUntil;
      const renewed =
        this.leads() &&
        (await this.#takeOrRenew(signal).catch((error: unknown) => {
          if (!signal.aborted && !isKind(error, 'conflict')) this.#complain(error);
        }));
      if (clock.now() >= deadline) throw this.#lost(`it was not renewed for ${renewDeadlineMs / 1000} s`);
      if (renewed === false) throw this.#lost(`${this.#seen.holder} holds it`);
      pause = renewed ? retryPeriodMs : retryPeriodMs / 4;
    }
  }

  /** Frees the Lease, so that a standby need not wait for it to expire. */
  async release(): Promise<void> {
    if (!this.leads()) return;
    this.#leadsUntil = -Infinity;
    const free = async () => {
      const lease = await this.#read();
      if (lease?.spec.holderIdentity !== this.identity) return;
      await this.#write(lease, { holderIdentity: '', leaseDurationSeconds: 1 });
    };
    // A renewal that was on its way can land between the read and the write.
    await free()
      .catch((error: unknown) => (isKind(error, 'conflict') ? free() : this.#complain(error)))
      .catch((error: unknown) => this.#complain(error));
  }

  /** A write is never aborted: if it lands we must know, in order to release. */
  async #takeOrRenew(signal: AbortSignal): Promise<boolean> {
    const { clock } = this.#runtime;
    const begunAt = clock.now();
    const lease = this.#held ?? (await this.#read(signal));
    this.#held = undefined;
    const ours = lease?.spec.holderIdentity === this.identity;
    if (!ours && !this.#isFree(lease)) return false;
    const leaseTransitions = lease ? (lease.spec.leaseTransitions ?? 0) + 1 : 0;
    this.#held = await this.#write(lease, {
      holderIdentity: this.identity,
      leaseDurationSeconds: this.#timing.leaseSeconds,
      ...(!ours && { acquireTime: microTime(), leaseTransitions }),
    });
    this.#seen = { record: '', holder: '', at: -Infinity, lastsMs: 0 };
    this.#leadsUntil = begunAt + this.#timing.renewDeadlineMs;
    return true;
  }

  /** A Lease that was deleted under its holder is waited out too: the holder does not know yet. */
  #isFree(lease: Lease | undefined): boolean {
    const now = this.#runtime.clock.now();
    const record = JSON.stringify(lease?.spec);
    if (lease && record !== this.#seen.record) {
      const { holderIdentity: holder = '', leaseDurationSeconds = this.#timing.leaseSeconds } = lease.spec;
      if (holder && holder !== this.#seen.holder)
        this.#runtime.logger.info({ holder }, 'another replica leads');
      this.#seen = { record, holder, at: now, lastsMs: holder ? leaseDurationSeconds * 1000 : 0 };
      this.stoodBy ||= holder !== '';
    }
    return now - this.#seen.at >= this.#seen.lastsMs;
  }

  async #read(signal?: AbortSignal): Promise<Lease | undefined> {
    const request = {
      ...this.#limits(),
      path: this.#collection + path`/${this.name}`,
      operation: 'lease_get',
      signal,
    };
    const reply = await unlessMissing(this.#client.request({ ...request, method: 'GET' }));
    return reply && parseReply(reply, leaseSchema);
  }

  async #write(lease: Lease | undefined, changes: Lease['spec']): Promise<Lease> {
    const reply = await this.#client.request({
      ...this.#limits(),
      ...(lease
        ? { method: 'PUT', path: this.#collection + path`/${this.name}`, operation: 'lease_update' }
        : { method: 'POST', path: this.#collection, operation: 'lease_create' }),
      json: {
        metadata: { name: this.name },
        ...lease,
        spec: { ...lease?.spec, ...changes, renewTime: microTime() },
      },
    });
    return parseReply(reply, leaseSchema);
  }

  /** Short enough that a dead connection leaves time for another try before the deadline. */
  #limits() {
    return { retry: NO_RETRY, timeoutMs: Math.max(1000, this.#timing.renewDeadlineMs / 2) };
  }

  #lost(cause: string): FairleadError {
    this.#leadsUntil = -Infinity;
    return new FairleadError('fenced', `lost the Lease ${this.name}: ${cause}`);
  }

  #complain(error: unknown): void {
    const { logger, secrets } = this.#runtime;
    logger.warn({ lease: this.name, cause: describeError(error, secrets) }, 'cannot read or write the Lease');
  }
}
