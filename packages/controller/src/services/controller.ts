import {
  AbsenceGuard,
  FairleadError,
  isPublished,
  type LoadBalancer,
  type Node,
  type Service,
} from '@fairlead/core';
import { pause, type Context } from '../context.ts';
import { keyOf, type Change, type Informer } from '../kubernetes/informer.ts';
import { WorkQueue } from '../work-queue.ts';
import { inputsOf } from './inputs.ts';
import { changesMembers, eligibleNodes } from './node-set.ts';
import { hasFinalizer, needsCleanup, wantsLoadBalancer } from './ownership.ts';
import { readyCondition } from './status.ts';
import { isRoutine, ServiceSync, type Cause, type Memory } from './sync.ts';

/** Nodes come and go in groups, and a moment's wait lets one pass take the group. */
const NODE_GATHER_MS = 25;
/** Whoever took something of ours off a Service may do so again, and this keeps the quarrel slow. */
const RESTORE_AFTER_MS = 1000;

export interface ServiceControllerOptions {
  backend: LoadBalancer;
  cloudName: string;
  services: Informer<Service>;
  loadBalancerClass?: string | undefined;
  driftIntervalMs?: number | undefined;
}

interface Tracked extends Memory {
  uid: string | undefined;
  /** A pass that is owed although the Service has not changed. */
  owed: 'nodes' | 'sweep' | undefined;
  failure: { cause: Cause; retryable: boolean } | undefined;
}

interface Departure {
  service: Service;
  inferred: boolean;
  tried: boolean;
}

/** Decides which Services need a pass, and why. */
export class ServiceController {
  readonly #context: Context;
  readonly #options: ServiceControllerOptions;
  readonly #sync: ServiceSync;
  readonly #queue: WorkQueue;
  readonly #tracked = new Map<string, Tracked>();
  readonly #departures = new Map<string, Departure[]>();
  readonly #absences: AbsenceGuard;
  #eligible: readonly Node[] | undefined;
  #balanced: readonly Service[] | undefined;
  #gathering = false;
  /** The Services that have had no pass since the nodes changed, for the metrics. */
  #behind = { keys: new Set<string>(), since: 0 };

  constructor(context: Context, options: ServiceControllerOptions) {
    const { services } = options;
    this.#context = context;
    this.#options = options;
    this.#absences = new AbsenceGuard(context.runtime.clock);
    this.#sync = new ServiceSync(context, {
      ...options,
      latestNodes: () => (this.#eligible ??= eligibleNodes(context.nodes.all())),
      balancedServices: () =>
        (this.#balanced ??= services.all().filter(({ spec }) => spec.type === 'LoadBalancer')),
    });
    this.#queue = new WorkQueue(context, {
      name: 'service',
      isDue: (key) => this.#isDue(key),
      run: (key) => this.#run(key).finally(this.#caughtUp(key)),
    });
  }

  start(): void {
    const { services } = this.#options;
    services.onChange((change) => this.#onService(change));
    this.#context.nodes.onChange((change) => {
      if (changesMembers(change)) void this.#onMembers();
    });
    for (const now of services.all())
      this.#onService({ key: keyOf(now), now, before: undefined, inferred: true });
    void this.#sweep();
    this.#context.metrics?.beforeRender(() => {
      const served = [...this.#tracked.keys()].flatMap((key) => services.get(key) ?? []);
      this.#context.metrics?.servicesCounted(
        served.map((service) => readyCondition(service)?.status ?? 'Unknown'),
      );
    });
  }

  #onService({ key, now, before, inferred }: Change<Service>): void {
    const { loadBalancerClass } = this.#options;
    this.#balanced = undefined;
    const tracked = this.#tracked.get(key);
    if (tracked && before && tracked.uid !== now?.metadata.uid) {
      this.#tracked.delete(key);
      this.#noteDeparture(key, before, tracked, inferred);
    }
    if (
      now &&
      !this.#tracked.has(key) &&
      (wantsLoadBalancer(now, loadBalancerClass) || needsCleanup(now, loadBalancerClass))
    ) {
      this.#tracked.set(key, {
        uid: now.metadata.uid,
        firstSeenAt: this.#context.runtime.clock.now(),
        told: new Set(),
        served: hasFinalizer(now, loadBalancerClass),
        tried: undefined,
        owed: undefined,
        failure: undefined,
      });
    }
    if (before && this.#hasLost(before, now)) void this.#restore(key, before);
    this.#queue.poke(key);
  }

  /** Whether the finalizer, the address or the condition went from a Service that should have them. */
  #hasLost(before: Service, now: Service | undefined): boolean {
    const { loadBalancerClass } = this.#options;
    if (!now || now.metadata.uid !== before.metadata.uid || !wantsLoadBalancer(now, loadBalancerClass))
      return false;
    const parts = [
      (service: Service) => hasFinalizer(service, loadBalancerClass),
      isPublished,
      readyCondition,
    ];
    return parts.some((has) => has(before) && !has(now));
  }

  async #restore(key: string, before: Service): Promise<void> {
    await pause(this.#context, RESTORE_AFTER_MS);
    const tracked = this.#tracked.get(key);
    if (!tracked || !this.#hasLost(before, this.#options.services.get(key))) return;
    tracked.owed ??= 'sweep';
    this.#queue.poke(key);
  }

  /** The Service went, or was replaced by a namesake, while the cloud may still hold its parts. */
  #noteDeparture(key: string, service: Service, tracked: Tracked, inferred: boolean): void {
    if (!tracked.served) return;
    if (inferred) this.#absences.noteMissing(tracked.uid ?? key);
    this.#departures.set(key, [...(this.#departures.get(key) ?? []), { service, inferred, tried: false }]);
  }

  async #onMembers(): Promise<void> {
    this.#eligible = undefined;
    if (this.#gathering) return;
    this.#gathering = true;
    const since = this.#context.runtime.clock.now();
    await pause(this.#context, NODE_GATHER_MS);
    this.#gathering = false;
    this.#behind = { keys: new Set(), since };
    for (const [key, tracked] of this.#tracked) {
      tracked.owed = 'nodes';
      if (this.#isDue(key)) this.#behind.keys.add(key);
      this.#queue.poke(key);
    }
  }

  /** Call it as a pass begins, and its result as the pass ends. */
  #caughtUp(key: string): () => void {
    const { metrics, runtime } = this.#context;
    const { keys, since } = this.#behind;
    return () => {
      if (!keys.delete(key) || keys.size > 0) return;
      metrics?.nodesSynced(runtime.clock.now() - since);
      metrics?.passEnded('node', 0, runtime.clock.now() - since, false);
    };
  }

  /** The jitter is in the interval, not between Services: together they share the cloud's lists. */
  async #sweep(): Promise<void> {
    const { driftIntervalMs = 300_000 } = this.#options;
    while (
      driftIntervalMs > 0 &&
      (await pause(this.#context, driftIntervalMs * (0.9 + Math.random() / 10)))
    ) {
      // The pass for the nodes is about to do the same work.
      if (this.#gathering) continue;
      for (const [key, tracked] of this.#tracked) {
        if (!tracked.failure?.retryable) tracked.owed ??= 'sweep';
        this.#queue.poke(key);
      }
    }
  }

  #isDue(key: string): boolean {
    if (this.#departures.get(key)?.some(({ tried }) => !tried)) return true;
    const [service, tracked] = [this.#options.services.get(key), this.#tracked.get(key)];
    if (!service || !tracked) return false;
    if (!tracked.tried || inputsOf(tracked.tried) !== inputsOf(service)) return true;
    return tracked.owed !== undefined && wantsLoadBalancer(service, this.#options.loadBalancerClass);
  }

  #causeOf(service: Service, { tried, owed, failure }: Tracked): Cause {
    if (!tried) return isPublished(service) ? 'resync' : 'edit';
    if (inputsOf(tried) !== inputsOf(service)) return 'edit';
    if (!failure) return owed ?? 'retry';
    return isRoutine(failure.cause) && owed !== 'nodes' ? failure.cause : 'retry';
  }

  async #run(key: string): Promise<void> {
    const { services, loadBalancerClass } = this.#options;
    const [service, tracked] = [services.get(key), this.#tracked.get(key)];
    if (!service || !tracked) return this.#finishDepartures(key, undefined);
    const cause = this.#causeOf(service, tracked);
    Object.assign(tracked, { tried: service, owed: undefined });
    try {
      // A namesake's load balancer may have the same name, so it goes first.
      await this.#finishDepartures(key, service);
      // The Service may have been edited, paused or replaced in the meantime; then the next pass takes it.
      if (this.#tracked.get(key) !== tracked || inputsOf(services.get(key) ?? service) !== inputsOf(service))
        return;
      if (wantsLoadBalancer(service, loadBalancerClass)) await this.#sync.ensure(service, tracked, cause);
      else if (!tracked.served && !needsCleanup(service, loadBalancerClass)) this.#forget(key, tracked);
      else if (await this.#sync.cleanUp(service, tracked)) this.#forget(key, tracked);
      tracked.failure = undefined;
    } catch (error) {
      tracked.failure = { cause, retryable: !(error instanceof FairleadError) || error.retryable };
      throw error;
    }
  }

  /** A Service that wants a load balancer again by now starts afresh. */
  #forget(key: string, tracked: Tracked): void {
    if (this.#tracked.get(key) !== tracked) return;
    this.#tracked.delete(key);
    const now = this.#options.services.get(key);
    if (now && wantsLoadBalancer(now, this.#options.loadBalancerClass))
      this.#onService({ key, now, before: undefined, inferred: false });
  }

  async #finishDepartures(key: string, successor: Service | undefined): Promise<void> {
    const departures = this.#departures.get(key) ?? [];
    for (const departure of departures) departure.tried = true;
    for (const departure of departures) {
      if (departure.inferred && this.#absences.isMass(this.#tracked.size)) {
        // So many past their finalizers, and unseen, points to a restored or a different etcd.
        this.#context.runtime.logger.error(
          { service: key },
          'the Service vanished along with many others, so its load balancer is kept; fairlead gc lists it',
        );
      } else {
        await this.#sync.cleanUpAfter(departure.service, successor);
      }
      const rest = this.#departures.get(key)?.filter((other) => other !== departure) ?? [];
      if (rest.length > 0) this.#departures.set(key, rest);
      else this.#departures.delete(key);
    }
  }
}
