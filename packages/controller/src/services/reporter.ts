import type { Notice, Outcome, Service } from '@fairlead/core';
import { isShutdown, logFailure, type Context } from '../context.ts';
import { describeError, safeText } from '../describe.ts';
import { gistOf } from '../kubernetes/events.ts';
import { keyOf, type Informer } from '../kubernetes/informer.ts';
import { Writer, type Patch } from '../kubernetes/writer.ts';
import { hasFinalizer, isOtherClass, wantsLoadBalancer } from './ownership.ts';
import { followsTargets, type Cause } from './state.ts';
import { conditionsPatch, failureVerdict, readyCondition, type Verdict } from './status.ts';

/** What the controller says about Services: their status, their condition and their Events. */
export class ServiceReporter {
  readonly #context: Context;
  readonly #services: Informer<Service>;
  readonly #loadBalancerClass: string | undefined;
  readonly #writer: Writer<Service>;
  /** The notices of each Service's last pass, by its UID. They are not repeated. */
  readonly #told = new Map<string | undefined, Set<string>>();

  constructor(context: Context, services: Informer<Service>, loadBalancerClass: string | undefined) {
    this.#context = context;
    this.#services = services;
    this.#loadBalancerClass = loadBalancerClass;
    this.#writer = new Writer(context.client, services);
    services.onChange(({ now, before }) => {
      if (before?.metadata.uid !== now?.metadata.uid) this.#told.delete(before?.metadata.uid);
    });
  }

  /** The cache's version of the Service. Undefined if it has gone, or a namesake has replaced it. */
  latest(service: Service): Service | undefined {
    const cached = this.#services.get(keyOf(service));
    return cached?.metadata.uid === service.metadata.uid ? cached : undefined;
  }

  patch(service: Service, patch: Patch): Promise<Service | undefined> {
    return this.#writer.patchStatus(service, patch, { signal: this.#context.signal });
  }

  async setCondition(service: Service, verdict: Verdict): Promise<void> {
    const loadBalancerClass = this.#loadBalancerClass;
    const latest = this.latest(service);
    if (!latest || isOtherClass(latest, loadBalancerClass)) return;
    // On any other Service nothing would ever take the condition away again.
    const isOurs =
      wantsLoadBalancer(latest, loadBalancerClass) ||
      readyCondition(latest) ||
      hasFinalizer(latest, loadBalancerClass);
    const conditions = isOurs && conditionsPatch(latest, verdict);
    if (conditions) await this.patch(latest, { status: { conditions } });
  }

  /** For a condition that the pass can do without. */
  async tryCondition(service: Service, verdict: Verdict): Promise<void> {
    await this.setCondition(service, verdict).catch((error: unknown) =>
      logFailure(this.#context, error, 'cannot write the condition', { service: keyOf(service) }),
    );
  }

  async failure(service: Service, error: unknown, reason: string, routine = false): Promise<void> {
    const { events, runtime } = this.#context;
    if (isShutdown(this.#context, error)) return;
    const message = describeError(error, runtime.secrets);
    events.record(service, 'Warning', reason, message);
    await this.tryCondition(service, failureVerdict(error, message, routine));
  }

  /** Records the notices that are new, and returns them all without secrets. */
  notices(service: Service, given: Notice[]): Notice[] {
    const { events, runtime } = this.#context;
    const { uid } = service.metadata;
    const notices = given.map((notice) => ({
      ...notice,
      message: safeText(notice.message, runtime.secrets),
    }));
    const textOf = ({ reason, message }: Notice) => `${reason} ${message}`;
    for (const alike of Map.groupBy(notices, (notice) => gistOf(textOf(notice))).values()) {
      for (const [variant, notice] of alike.entries()) {
        if (this.#told.get(uid)?.has(textOf(notice))) continue;
        const type = notice.level === 'info' ? 'Normal' : 'Warning';
        events.record(service, type, notice.reason, notice.message, variant);
      }
    }
    if (notices.length > 0 && this.latest(service)) this.#told.set(uid, new Set(notices.map(textOf)));
    else this.#told.delete(uid);
    return notices;
  }

  /** A pass that nobody asked for, or that was refused, says nothing if it changed nothing. */
  success(service: Service, { applied, notices }: Outcome, cause: Cause): void {
    const { events, metrics } = this.#context;
    const changes = applied.map(({ summary }) => summary).join('; ');
    if (!changes && notices.some(({ level }) => level === 'refusal')) return;
    if (cause === 'sweep' && changes) {
      metrics?.driftRepaired();
      events.record(service, 'Normal', 'RepairedLoadBalancer', `Repaired drift: ${changes}`);
    } else if (followsTargets(cause) && changes) {
      events.record(service, 'Normal', 'UpdatedLoadBalancer', 'Updated load balancer with new hosts');
    } else if (cause === 'edit' || cause === 'retry' || changes) {
      events.record(service, 'Normal', 'EnsuredLoadBalancer', 'Ensured load balancer');
    }
  }
}
