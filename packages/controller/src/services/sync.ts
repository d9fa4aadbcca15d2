import { setMaxListeners } from 'node:events';
import { FairleadError, isPublished, warning } from '@fairlead/core';
import type { LoadBalancer, Node, Notice, Outcome, Service, ServiceCall } from '@fairlead/core';
import { isShutdown, logFailure, type Context } from '../context.ts';
import { describeError, safeText } from '../describe.ts';
import { keyOf, type Informer } from '../kubernetes/informer.ts';
import { Writer, type Patch } from '../kubernetes/writer.ts';
import { inputsOf, withAnnotations } from './inputs.ts';
import { finalizerFor, hasFinalizer, hasOwnCondition, isOtherClass, wantsLoadBalancer } from './ownership.ts';
import { isPaused, mayBePaused, PAUSED } from './pause.ts';
import {
  annotationsPatch,
  conditionsPatch,
  failureVerdict,
  outcomePatch,
  outcomeVerdict,
  PROVISIONING,
  READY_CONDITION,
  readyCondition,
  type Verdict,
} from './status.ts';

/** Why a pass runs. `resync` is the first look at a Service that already has an address. */
export type Cause = 'edit' | 'nodes' | 'retry' | 'resync' | 'sweep';

export const isRoutine = (cause: Cause) => cause === 'resync' || cause === 'sweep';

/** What outlasts one pass over a Service. */
export interface Memory {
  firstSeenAt: number;
  /** The notices of the last pass, which are not repeated. */
  told: Set<string>;
  /** The backend has been called, so the cloud may hold something even if the finalizer is stripped. */
  served: boolean;
  /** The Service as the last pass read it, with that pass's own annotations. */
  tried: Service | undefined;
}

export interface SyncOptions {
  backend: LoadBalancer;
  cloudName: string;
  loadBalancerClass?: string | undefined;
  services: Informer<Service>;
  balancedServices: () => readonly Service[];
  latestNodes: () => readonly Node[];
}

const NO_NODES = warning('UnAvailableLoadBalancer', 'There are no eligible nodes for the load balancer.');

/** One pass over one Service: what is asked of the backend, and what is written back. */
export class ServiceSync {
  readonly #context: Context;
  readonly #options: SyncOptions;
  readonly #writer: Writer<Service>;
  /** The backend's open calls, by the Service's UID. */
  readonly #calls = new Map<string | undefined, AbortController>();

  constructor(context: Context, options: SyncOptions) {
    this.#context = context;
    this.#options = options;
    this.#writer = new Writer(context.client, options.services);
    context.signal.addEventListener('abort', () =>
      this.#calls.forEach((call) => call.abort(context.signal.reason)),
    );
    // Only a pause cuts a call short. A deletion waits: a create that is cut could land after the delete has looked.
    options.services.onChange(({ now }) => {
      const call = now && this.#calls.get(now.metadata.uid);
      if (call && mayBePaused(now))
        call.abort(new FairleadError('fenced', PAUSED.message, { retryable: true }));
    });
  }

  async ensure(given: Service, memory: Memory, cause: Cause): Promise<void> {
    const { events, metrics, runtime } = this.#context;
    const { backend, latestNodes } = this.#options;
    const routine = isRoutine(cause);
    try {
      if (isPaused(given)) return await this.#reportPause(given, memory);
      if (cause === 'edit') events.record(given, 'Normal', 'EnsuringLoadBalancer', 'Ensuring load balancer');
      const service = await this.#addFinalizer(given);
      // The reply may show an edit or a deletion that the cache had not seen; the next pass takes it.
      if (!service || !this.#latest(service) || inputsOf(service) !== inputsOf(given)) return;
      memory.served = true;
      const nodes = latestNodes();
      const [operation, method] =
        cause === 'nodes'
          ? (['update', 'updateLoadBalancer'] as const)
          : (['ensure', 'ensureLoadBalancer'] as const);
      const outcome = await this.#ask(service, operation, routine, (call) =>
        backend[method](service, nodes, call),
      );
      const notices = this.#tell(service, memory, [
        ...(nodes.length === 0 ? [NO_NODES] : []),
        ...outcome.notices,
      ]);
      const written = await this.#publish(service, memory, outcome, outcomeVerdict(outcome, notices));
      if (!written) return;
      if (!isPublished(service) && isPublished(written))
        metrics?.addressGiven(runtime.clock.now() - memory.firstSeenAt);
      // What a sweep wrote because the nodes changed under it is no drift.
      this.#announce(service, outcome, cause === 'sweep' && latestNodes() !== nodes ? 'nodes' : cause);
    } catch (error) {
      const reason = cause === 'nodes' ? 'UpdateLoadBalancerFailed' : 'SyncLoadBalancerFailed';
      await this.#reportFailure(given, error, reason, routine);
      throw error;
    }
  }

  /** Resolves to false if the Service is paused. The finalizer goes last. */
  async cleanUp(service: Service, memory: Memory): Promise<boolean> {
    const { events } = this.#context;
    const { loadBalancerClass } = this.#options;
    try {
      if (isPaused(service)) return await this.#reportPause(service, memory).then(() => false);
      await this.#delete(service);
      memory.served = false;
      memory.told.clear();
      const latest = this.#latest(service) ?? service;
      // The address of a Service of another class is its new controller's.
      const isOthers = isOtherClass(latest, loadBalancerClass);
      const status = {
        loadBalancer: isOthers ? undefined : { ingress: null },
        conditions: [{ type: READY_CONDITION, $patch: 'delete' }],
      };
      const patch = {
        metadata: { '$deleteFromPrimitiveList/finalizers': [finalizerFor(loadBalancerClass)] },
        status: isOthers && !hasOwnCondition(latest, loadBalancerClass) ? undefined : status,
      };
      await this.#patch(latest, patch);
      events.record(service, 'Normal', 'DeletedLoadBalancer', 'Deleted load balancer');
      return true;
    } catch (error) {
      await this.#reportFailure(service, error, 'SyncLoadBalancerFailed');
      throw worthRetrying(error);
    }
  }

  /** For a Service that went without waiting for us. A paused one leaves its load balancer to `gc`. */
  async cleanUpAfter(departed: Service, successor: Service | undefined): Promise<void> {
    if (mayBePaused(departed)) return;
    try {
      await this.#delete(departed);
      this.#context.events.record(departed, 'Normal', 'DeletedLoadBalancer', 'Deleted load balancer');
    } catch (error) {
      await this.#reportFailure(successor ?? departed, error, 'DeleteLoadBalancerFailed');
      throw worthRetrying(error);
    }
  }

  async #reportFailure(service: Service, error: unknown, reason: string, routine = false): Promise<void> {
    const context = this.#context;
    if (isShutdown(context, error)) return;
    const message = describeError(error, context.runtime.secrets);
    context.events.record(service, 'Warning', reason, message);
    await this.#setCondition(service, failureVerdict(error, message, routine)).catch((failure: unknown) =>
      logFailure(context, failure, 'cannot write the condition', { service: keyOf(service) }),
    );
  }

  async #delete(service: Service): Promise<void> {
    this.#context.events.record(service, 'Normal', 'DeletingLoadBalancer', 'Deleting load balancer');
    await this.#ask(service, 'delete', false, (call) =>
      this.#options.backend.ensureLoadBalancerDeleted(service, call),
    );
  }

  async #addFinalizer(service: Service): Promise<Service | undefined> {
    const { loadBalancerClass } = this.#options;
    if (hasFinalizer(service, loadBalancerClass)) return service;
    const conditions = isPublished(service) ? undefined : conditionsPatch(service, PROVISIONING);
    const patch = { metadata: { finalizers: [finalizerFor(loadBalancerClass)] }, status: { conditions } };
    return this.#patch(service, patch);
  }

  /** Undefined if the Service has gone, or stopped wanting an address, in the meantime. */
  async #publish(
    passed: Service,
    memory: Memory,
    outcome: Outcome,
    verdict: Verdict,
  ): Promise<Service | undefined> {
    const latest = this.#latest(passed);
    if (!latest || !wantsLoadBalancer(latest, this.#options.loadBalancerClass)) return undefined;
    const annotations = annotationsPatch(passed, latest, outcome);
    const patch = outcomePatch(latest, { status: outcome.status, annotations }, verdict);
    if (!patch) return latest;
    const written = await this.#patch(latest, patch);
    // A webhook may drop an annotation of ours, and that must not look like an edit each time.
    const stored = Object.entries(annotations).filter(
      ([key, value]) => (written?.metadata.annotations?.[key] ?? null) === value,
    );
    memory.tried = withAnnotations(passed, Object.fromEntries(stored));
    return written;
  }

  /** A pass that nobody asked for, and that changed nothing, says nothing. */
  #announce(service: Service, { applied }: Outcome, cause: Cause): void {
    const { events, metrics } = this.#context;
    const changes = applied.map(({ summary }) => summary).join('; ');
    if (cause === 'sweep' && changes) {
      metrics?.driftRepaired();
      events.record(service, 'Normal', 'RepairedLoadBalancer', `Repaired drift: ${changes}`);
    } else if (cause === 'nodes' && changes) {
      events.record(service, 'Normal', 'UpdatedLoadBalancer', 'Updated load balancer with new hosts');
    } else if (cause === 'edit' || cause === 'retry' || changes) {
      events.record(service, 'Normal', 'EnsuredLoadBalancer', 'Ensured load balancer');
    }
  }

  /** Records the notices that are new, and returns them all without secrets. */
  #tell(service: Service, memory: Memory, given: Notice[]): Notice[] {
    const { events, runtime } = this.#context;
    const notices = given.map((notice) => ({
      ...notice,
      message: safeText(notice.message, runtime.secrets),
    }));
    const textOf = ({ reason, message }: Notice) => `${reason} ${message}`;
    for (const notice of notices.filter((each) => !memory.told.has(textOf(each))))
      events.record(service, notice.level === 'info' ? 'Normal' : 'Warning', notice.reason, notice.message);
    memory.told = new Set(notices.map(textOf));
    return notices;
  }

  async #reportPause(service: Service, memory: Memory): Promise<void> {
    this.#tell(service, memory, [PAUSED]);
    await this.#setCondition(service, { status: 'Unknown', reason: PAUSED.reason, message: PAUSED.message });
  }

  async #setCondition(service: Service, verdict: Verdict): Promise<void> {
    const { loadBalancerClass } = this.#options;
    const latest = this.#latest(service);
    if (!latest || isOtherClass(latest, loadBalancerClass)) return;
    // On any other Service nothing would ever take the condition away again.
    if (
      !wantsLoadBalancer(latest, loadBalancerClass) &&
      !readyCondition(latest) &&
      !hasFinalizer(latest, loadBalancerClass)
    )
      return;
    const conditions = conditionsPatch(latest, verdict);
    if (conditions) await this.#patch(latest, { status: { conditions } });
  }

  #latest(service: Service): Service | undefined {
    const cached = this.#options.services.get(keyOf(service));
    return cached?.metadata.uid === service.metadata.uid ? cached : undefined;
  }

  #patch(service: Service, patch: Patch): Promise<Service | undefined> {
    return this.#writer.patchStatus(service, patch, { signal: this.#context.signal });
  }

  async #ask<T>(
    { metadata: { uid } }: Service,
    operation: 'ensure' | 'update' | 'delete',
    routine: boolean,
    work: (call: ServiceCall) => Promise<T>,
  ): Promise<T> {
    const { metrics, runtime, signal } = this.#context;
    const { balancedServices: services, latestNodes, cloudName } = this.#options;
    signal.throwIfAborted();
    const [stop, begunAt] = [new AbortController(), runtime.clock.now()];
    // A backend may have many requests and waits open for one Service.
    setMaxListeners(0, stop.signal);
    this.#calls.set(uid, stop);
    let failed = true;
    try {
      const result = await work({
        signal: stop.signal,
        priority: routine ? 'background' : 'urgent',
        services,
        latestNodes,
      });
      failed = false;
      return result;
    } finally {
      this.#calls.delete(uid);
      metrics?.backendCalled(cloudName, operation, runtime.clock.now() - begunAt, failed);
    }
  }
}

/** No edit is coming for a Service that is being deleted, so every failure is retried soon. */
function worthRetrying(error: unknown): unknown {
  if (!(error instanceof FairleadError) || error.retryable) return error;
  return new FairleadError(error.kind, error.message, { retryable: true, cause: error });
}
