import { FairleadError, warning } from '@fairlead/core';
import { isPublished } from '@fairlead/core/internal';
import type { LoadBalancer, Outcome, Service, ServiceCall } from '@fairlead/core';
import type { Context } from '../context.ts';
import type { Informer } from '../kubernetes/informer.ts';
import { inputsOf, withAnnotations } from './inputs.ts';
import { OpenCall, type Occasion } from './open-call.ts';
import { finalizerFor, hasFinalizer, hasOwnCondition, isOtherClass, wantsLoadBalancer } from './ownership.ts';
import { isPaused, mayBePaused, PAUSED } from './pause.ts';
import { Progress } from './progress.ts';
import { ServiceReporter } from './reporter.ts';
import { followsTargets, isRoutine } from './state.ts';
import {
  annotationsPatch,
  conditionsPatch,
  outcomePatch,
  outcomeVerdict,
  progressVerdict,
  PROVISIONING,
  READY_CONDITION,
  type Verdict,
} from './status.ts';
import type { Targets } from './targets.ts';

/** What a pass leaves for the next. */
export interface History {
  firstSeenAt: number;
  /** The backend has been called, so the cloud may hold something even if the finalizer is stripped. */
  served: boolean;
  /** The Service as the last pass read it, with that pass's own annotations. */
  tried: Service;
  /** The last pass asked for a later one, as the stages of a move do. */
  isUnfinished?: boolean;
}

export interface SyncOptions {
  backend: LoadBalancer;
  cloudName: string;
  loadBalancerClass?: string | undefined;
  services: Informer<Service>;
  /** Resolves once the backend is known to be able to maintain what exists. */
  estateChecked: () => Promise<void>;
  balancedServices: () => readonly Service[];
  targets: Targets;
  /** The condition now waits for another pass, which is owed even if the edit is undone first. */
  onOutdated: (service: Service) => void;
}

const NO_NODES = warning('UnAvailableLoadBalancer', 'There are no eligible nodes for the load balancer.');

/** One pass over one Service: what is asked of the backend, and what is written back. */
export class ServiceSync {
  readonly #context: Context;
  readonly #options: SyncOptions;
  readonly #reporter: ServiceReporter;
  /** The backend's open calls, by the Service's UID. */
  readonly #calls = new Map<string | undefined, OpenCall>();

  constructor(context: Context, options: SyncOptions) {
    const { services, loadBalancerClass } = options;
    this.#context = context;
    this.#options = options;
    this.#reporter = new ServiceReporter(context, services, loadBalancerClass);
    context.signal.addEventListener('abort', () =>
      this.#calls.forEach((call) => call.abort(context.signal.reason)),
    );
    services.onChange(({ now }) => {
      if (now) this.#calls.get(now.metadata.uid)?.onChange(now, wantsLoadBalancer(now, loadBalancerClass));
    });
  }

  /** Resolves to undefined if the backend was not asked. */
  async ensure(given: Service, history: History, occasion: Occasion): Promise<Outcome | undefined> {
    const { cause } = occasion;
    try {
      if (isPaused(given)) return await this.#reportPause(given).then(() => undefined);
      if (cause === 'edit')
        this.#context.events.record(given, 'Normal', 'EnsuringLoadBalancer', 'Ensuring load balancer');
      const service = await this.#addFinalizer(given);
      // The reply may show an edit or a deletion that the cache had not seen; the next pass takes it.
      if (!service || !this.#reporter.latest(service) || inputsOf(service) !== inputsOf(given)) return;
      history.served = true;
      return await this.#converge(service, history, occasion);
    } catch (error) {
      const reason = followsTargets(cause) ? 'UpdateLoadBalancerFailed' : 'SyncLoadBalancerFailed';
      await this.#reporter.failure(given, error, reason, isRoutine(cause));
      throw error;
    }
  }

  /** Resolves to false if the Service is paused. The finalizer goes last. */
  async cleanUp(service: Service, history: History): Promise<boolean> {
    const { loadBalancerClass } = this.#options;
    try {
      if (isPaused(service)) return await this.#reportPause(service).then(() => false);
      await this.#delete(service);
      history.served = false;
      this.#reporter.notices(service, []);
      const latest = this.#reporter.latest(service) ?? service;
      // The address of a Service of another class is its new controller's.
      const isOthers = isOtherClass(latest, loadBalancerClass);
      const status = {
        loadBalancer: isOthers ? undefined : { ingress: null },
        conditions: [{ type: READY_CONDITION, $patch: 'delete' }],
      };
      await this.#reporter.patch(latest, {
        metadata: { '$deleteFromPrimitiveList/finalizers': [finalizerFor(loadBalancerClass)] },
        status: isOthers && !hasOwnCondition(latest, loadBalancerClass) ? undefined : status,
      });
      this.#context.events.record(service, 'Normal', 'DeletedLoadBalancer', 'Deleted load balancer');
      return true;
    } catch (error) {
      await this.#reporter.failure(service, error, 'SyncLoadBalancerFailed');
      throw worthRetrying(error);
    }
  }

  /** For a Service that went without waiting for us. A paused one leaves its load balancer to `gc`. */
  async cleanUpAfter(departed: Service, namesake: Service | undefined): Promise<void> {
    if (mayBePaused(departed)) return;
    try {
      await this.#delete(departed);
      this.#context.events.record(departed, 'Normal', 'DeletedLoadBalancer', 'Deleted load balancer');
    } catch (error) {
      await this.#reporter.failure(namesake ?? departed, error, 'DeleteLoadBalancerFailed');
      throw worthRetrying(error);
    }
  }

  async #converge(service: Service, history: History, occasion: Occasion): Promise<Outcome> {
    const { cause } = occasion;
    const { metrics, runtime } = this.#context;
    const { backend, targets } = this.#options;
    const inForce = await targets.beginPass(service);
    const nodes = targets.eligibleNodes();
    const outcome = await (followsTargets(cause)
      ? this.#ask(service, 'update', occasion, (call) => backend.updateLoadBalancer(service, nodes, call))
      : this.#ask(service, 'ensure', occasion, (call) => backend.ensureLoadBalancer(service, nodes, call)));
    // Upstream's Event, which alerts may match, takes the place of the backend's.
    const notices = this.#reporter.notices(
      service,
      nodes.length === 0
        ? [NO_NODES, ...outcome.notices.filter(({ reason }) => reason !== 'NoNodes')]
        : outcome.notices,
    );
    const written = await this.#publish(service, history, outcome, outcomeVerdict(outcome, notices));
    if (!written) return outcome;
    if (isPublished(written)) inForce();
    if (!isPublished(service) && isPublished(written))
      metrics?.addressGiven(runtime.clock.now() - history.firstSeenAt);
    // What a sweep wrote because the nodes changed under it, or an earlier pass left it for later, is no drift.
    const wasDue = history.isUnfinished || targets.eligibleNodes() !== nodes;
    history.isUnfinished = outcome.againAfterMs !== undefined;
    this.#reporter.success(service, outcome, cause === 'sweep' && wasDue ? 'targets' : cause);
    return outcome;
  }

  async #delete(service: Service): Promise<void> {
    this.#context.events.record(service, 'Normal', 'DeletingLoadBalancer', 'Deleting load balancer');
    await this.#ask(service, 'delete', { cause: 'edit' }, (call) =>
      this.#options.backend.ensureLoadBalancerDeleted(service, call),
    );
  }

  async #addFinalizer(service: Service): Promise<Service | undefined> {
    const { loadBalancerClass } = this.#options;
    if (hasFinalizer(service, loadBalancerClass)) return service;
    const conditions = isPublished(service) ? undefined : conditionsPatch(service, PROVISIONING);
    const patch = { metadata: { finalizers: [finalizerFor(loadBalancerClass)] }, status: { conditions } };
    return this.#reporter.patch(service, patch);
  }

  /** Undefined if the Service has gone, or stopped wanting an address, in the meantime. */
  async #publish(
    passed: Service,
    history: History,
    outcome: Outcome,
    verdict: Verdict,
  ): Promise<Service | undefined> {
    const latest = this.#reporter.latest(passed);
    if (!latest || !wantsLoadBalancer(latest, this.#options.loadBalancerClass)) return undefined;
    const annotations = annotationsPatch(passed, latest, outcome);
    // The cloud matches the spec that this pass read, which says nothing about a newer one.
    const isOutdated = verdict.status === 'True' && inputsOf(latest) !== inputsOf(passed);
    if (isOutdated) this.#options.onOutdated(latest);
    const truth = isOutdated ? progressVerdict(latest, 'the latest edit to be applied') : verdict;
    const patch = outcomePatch(latest, { status: outcome.status, annotations }, truth);
    const written = patch ? await this.#reporter.patch(latest, patch) : latest;
    // A webhook may drop an annotation of ours, and that must not look like an edit each time.
    const stored = Object.entries(annotations).filter(
      ([key, value]) => (written?.metadata.annotations?.[key] ?? null) === value,
    );
    history.tried = withAnnotations(passed, Object.fromEntries(stored));
    return written;
  }

  async #reportPause(service: Service): Promise<void> {
    const { reason, message } = PAUSED;
    this.#reporter.notices(service, [PAUSED]);
    await this.#reporter.setCondition(service, { status: 'Unknown', reason, message });
  }

  async #ask<T>(
    service: Service,
    operation: 'ensure' | 'update' | 'delete',
    occasion: Occasion,
    work: (call: ServiceCall) => Promise<T>,
  ): Promise<T> {
    const { metrics, runtime, signal } = this.#context;
    const { balancedServices: services, targets, cloudName, estateChecked } = this.#options;
    signal.throwIfAborted();
    const begunAt = runtime.clock.now();
    const progress = new Progress(this.#context, this.#reporter, service, occasion.cause);
    const call = new OpenCall(service, occasion, progress);
    this.#calls.set(service.metadata.uid, call);
    const silentNodes = targets.silentNodesFor(service);
    let failed = true;
    try {
      await estateChecked();
      call.hooks.signal.throwIfAborted();
      const result = await work({
        ...call.hooks,
        services,
        latestNodes: targets.eligibleNodes,
        clusterNodes: targets.clusterNodes,
        silentNodes: silentNodes.ask,
        endpoints: () => targets.endpointsOf(service),
      });
      silentNodes.passed();
      failed = false;
      return result;
    } finally {
      this.#calls.delete(service.metadata.uid);
      metrics?.backendCalled(
        cloudName,
        operation,
        runtime.clock.now() - begunAt,
        failed && !call.hooks.signal.aborted,
      );
      await progress.end();
    }
  }
}

/** No edit is coming for a Service that is being deleted, so every failure is retried soon. */
function worthRetrying(error: unknown): unknown {
  if (!(error instanceof FairleadError) || error.retryable) return error;
  return new FairleadError(error.kind, error.message, { retryable: true, cause: error });
}
