import { parseReply } from '@fairlead/core';
import { standingOf } from '@fairlead/core/internal';
import { logFailure, pause, type Context } from '../context.ts';
import { NO_RETRY } from '../kubernetes/client.ts';
import type { Change } from '../kubernetes/informer.ts';
import { NODE_LEASES, type NodeLease } from '../kubernetes/kinds.ts';
import { OptionalWatch } from '../kubernetes/optional-watch.ts';

const LOOK_MS = 500;
const START_AGAIN_MS = 30_000;
/** A kubelet renews after a quarter of its Lease's duration. This allows half as much again: 15 s by default. */
const OVERDUE_SHARE = 0.375;
/** An API server that takes longer may be keeping the kubelet waiting too. */
const CONFIRM_TIMEOUT_MS = 2000;
const MOST_CONFIRMED_AT_ONCE = 20;
/** When more than both of these are overdue, the fault is likelier to be an API server's. */
const MASS = { count: 3, share: 0.25 };

/**
 * Finds dead nodes long before Kubernetes does, by the Leases that their kubelets renew. It goes by our own clock, judges
 * only kubelets that it has heard, and runs only while it has a user.
 */
export class Heartbeats {
  readonly #context: Context;
  readonly #onChange: (name: string) => void;
  readonly #watch: OptionalWatch<NodeLease>;
  readonly #users = new Set<string>();
  readonly #heardAt = new Map<string, number>();
  readonly #silent = new Set<string>();
  /** Since when renewals are known to get through to us. Undefined from any doubt of that until the next one does. */
  #liveSince: number | undefined;
  #isFollowing = false;

  /** `onChange` names a node that fell silent or came back. */
  constructor(context: Context, onChange: (name: string) => void) {
    this.#context = context;
    this.#onChange = onChange;
    this.#watch = new OptionalWatch(context, NODE_LEASES, {
      loss: "the role does not allow watching the Nodes' Leases, so a dead node stays a member until Kubernetes marks it",
      onChange: (change) => this.#onLease(change),
      onFailure: () => this.#doubt(),
      onEnd: () => {
        this.#doubt();
        for (const name of this.#heardAt.keys()) this.#forget(name);
      },
    });
  }

  /** Gives the names of the silent nodes, and keeps them current until `release`. */
  use(user: string): ReadonlySet<string> {
    this.#users.add(user);
    if (!this.#isFollowing) void this.#follow();
    return this.#silent;
  }

  release(user: string): void {
    this.#users.delete(user);
  }

  isUsedBy(user: string): boolean {
    return this.#users.has(user);
  }

  async #follow(): Promise<void> {
    this.#isFollowing = true;
    while (this.#users.size > 0) {
      let pauseMs = LOOK_MS;
      try {
        await this.#watch.start();
        await this.#look();
      } catch (error) {
        logFailure(this.#context, error, "cannot list the Nodes' Leases");
        pauseMs = START_AGAIN_MS;
      }
      if (!(await pause(this.#context, pauseMs))) return;
    }
    this.#isFollowing = false;
    this.#watch.stop();
  }

  #onLease({ now, before, inferred }: Change<NodeLease>): void {
    const name = (now ?? before)?.metadata.name ?? '';
    const isRenewed = now && (before ? now.spec?.renewTime !== before.spec?.renewTime : !inferred);
    if (!now) return this.#forget(name);
    if (!isRenewed) return;
    const at = this.#context.runtime.clock.now();
    this.#heardAt.set(name, at);
    this.#liveSince ??= at;
    if (this.#silent.delete(name)) this.#onChange(name);
  }

  #forget(name: string): void {
    this.#heardAt.delete(name);
    if (this.#silent.delete(name)) this.#onChange(name);
  }

  #doubt(): void {
    this.#liveSince = undefined;
  }

  /** The Leases of active nodes that should have been renewed by now. */
  #overdue(): NodeLease[] {
    const { nodes, runtime } = this.#context;
    const [now, liveSince] = [runtime.clock.now(), this.#liveSince];
    if (liveSince === undefined) return [];
    return (this.#watch.cache?.all() ?? []).filter(({ metadata: { name }, spec }) => {
      const quietMs = now - Math.max(this.#heardAt.get(name) ?? now, liveSince);
      if (quietMs <= (spec?.leaseDurationSeconds || Infinity) * 1000 * OVERDUE_SHARE) return false;
      const node = nodes.get(name);
      return node !== undefined && standingOf(node).state === 'active';
    });
  }

  async #look(): Promise<void> {
    const overdue = this.#overdue();
    if (overdue.length > Math.max(MASS.count, this.#heardAt.size * MASS.share)) return this.#doubt();
    const suspects = overdue
      .filter(({ metadata }) => !this.#silent.has(metadata.name))
      .slice(0, MOST_CONFIRMED_AT_ONCE);
    const confirmed = await Promise.all(suspects.map((lease) => this.#isUnchanged(lease)));
    if (confirmed.includes(false)) return this.#doubt();
    for (const lease of suspects.length > 0 ? this.#overdue() : []) {
      if (!suspects.includes(lease)) continue;
      const { name } = lease.metadata;
      this.#context.runtime.logger.warn({ node: name }, "the node's kubelet has missed a heartbeat");
      this.#silent.add(name);
      this.#onChange(name);
    }
  }

  /** A watch can lag or die unnoticed, so only a read shows that a renewal did not happen. */
  async #isUnchanged(lease: NodeLease): Promise<boolean> {
    const { ownClient, signal } = this.#context;
    try {
      const reply = await ownClient.request({
        method: 'GET',
        path: NODE_LEASES.pathOf(lease.metadata),
        operation: 'node_lease_get',
        retry: NO_RETRY,
        timeoutMs: CONFIRM_TIMEOUT_MS,
        signal,
      });
      return parseReply(reply, NODE_LEASES.schema).spec?.renewTime === lease.spec?.renewTime;
    } catch (error) {
      logFailure(this.#context, error, "cannot read a Node's Lease", { node: lease.metadata.name });
      return false;
    }
  }
}
