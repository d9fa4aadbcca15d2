import { FairleadError, type Outcome, type Service } from '@fairlead/core';
import { isPublished } from '@fairlead/core/internal';
import { pause, type Context } from '../context.ts';
import { keyOf, type Change } from '../kubernetes/informer.ts';
import { WorkQueue } from '../work-queue.ts';
import { Departures } from './departures.ts';
import { Guests } from './guests.ts';
import { inputsOf } from './inputs.ts';
import { measureOf, measureQuotas } from './measures.ts';
import { hasFinalizer, needsCleanup, wantsLoadBalancer } from './ownership.ts';
import { firstState, step, type Cause, type ServiceEvent, type ServiceState } from './state.ts';
import { readyCondition } from './status.ts';
import { ServiceSync, type History, type SyncOptions } from './sync.ts';
import { Targets, type TargetOptions } from './targets.ts';
import { keepWarmPool } from './warm-pool.ts';

/** Whoever took something of ours off a Service may do so again, and this keeps the quarrel slow. */
const RESTORE_AFTER_MS = 1000;

export interface ServiceControllerOptions
  extends TargetOptions, Pick<SyncOptions, 'cloudName' | 'estateChecked'> {
  driftIntervalMs?: number | undefined;
  warmLoadBalancers?: number | undefined;
}

interface Tracked extends History {
  state: ServiceState;
  /** As the last pass counted them. One that fails leaves none, since old counts would pass for the present. */
  members?: Outcome['members'];
}

/** Decides which Services need a pass, and why. */
export class ServiceController {
  readonly #context: Context;
  readonly #options: ServiceControllerOptions;
  readonly #sync: ServiceSync;
  readonly #queue: WorkQueue;
  readonly #tracked = new Map<string, Tracked>();
  readonly #departures: Departures;
  readonly #guests = new Guests();
  readonly #targets: Targets;
  #balanced: readonly Service[] | undefined;
  readonly #balancedServices = () =>
    (this.#balanced ??= this.#options.services.all().filter(({ spec }) => spec.type === 'LoadBalancer'));
  #refillWarmPool: (() => void) | undefined;
  /** The Services that have had no pass since the nodes changed, for the metrics. */
  #behind = { keys: new Set<string>(), since: 0 };

  constructor(context: Context, options: ServiceControllerOptions) {
    this.#context = context;
    this.#options = options;
    this.#targets = new Targets(context, options, (due, nodesChangedAt) =>
      this.#onTargets(due, nodesChangedAt),
    );
    this.#sync = new ServiceSync(context, {
      ...options,
      targets: this.#targets,
      balancedServices: this.#balancedServices,
      onOutdated: (service) => this.#prompt(keyOf(service), 'edit'),
    });
    this.#departures = new Departures(context, (departed, namesake) =>
      this.#sync.cleanUpAfter(departed, namesake),
    );
    this.#queue = new WorkQueue(context, {
      name: 'service',
      isDue: (key) => this.#tracked.get(key)?.state.name === 'due' || this.#departures.isDue(key),
      onWake: (key) => this.#tell(key, { name: 'woken' }),
      run: (key, onReached) => this.#run(key, onReached).finally(this.#caughtUp(key)),
    });
  }

  start(): void {
    const { services, backend, warmLoadBalancers: count = 0, loadBalancerClass } = this.#options;
    const pool = backend.warmPool;
    this.#refillWarmPool =
      pool &&
      keepWarmPool(this.#context, { pool, count, loadBalancerClass, services: this.#balancedServices });
    services.onChange((change) => this.#onService(change));
    this.#targets.start();
    for (const now of services.all())
      this.#onService({ key: keyOf(now), now, before: undefined, inferred: true });
    void this.#sweep();
    this.#context.metrics?.beforeRender(() => {
      const measures = [...this.#tracked].flatMap(([key, { members }]) => {
        const service = services.get(key);
        return service ? measureOf(service, members) : [];
      });
      this.#context.metrics?.servicesSeen(measures);
    });
  }

  #wants(service: Service | undefined): service is Service {
    return service !== undefined && wantsLoadBalancer(service, this.#options.loadBalancerClass);
  }

  #tell(key: string, event: ServiceEvent): void {
    const tracked = this.#tracked.get(key);
    if (tracked) tracked.state = step(tracked.state, event);
  }

  /** A Service that is being cleaned up has its own retries, and nothing else concerns it. */
  #prompt(key: string, cause: Cause): void {
    if (!this.#wants(this.#options.services.get(key))) return;
    this.#tell(key, { name: 'prompted', cause });
    this.#queue.poke(key);
  }

  #onService(change: Change<Service>): void {
    const { key, now, before, inferred } = change;
    this.#balanced = undefined;
    const tracked = this.#tracked.get(key);
    if (tracked && before && before.metadata.uid !== now?.metadata.uid) {
      this.#tracked.delete(key);
      if (tracked.served) void this.#departures.add(key, before, inferred).then(() => this.#queue.poke(key));
      this.#departures.reopen(key);
    }
    if (now) this.#track(key, now);
    if (before && this.#hasLost(before, now)) void this.#restore(key, before);
    for (const guest of this.#guests.concernedBy(change)) this.#prompt(guest, 'host');
    this.#queue.poke(key);
  }

  #track(key: string, service: Service): void {
    const { loadBalancerClass } = this.#options;
    if (this.#tracked.has(key)) return this.#tell(key, { name: 'seen', inputs: inputsOf(service) });
    if (!wantsLoadBalancer(service, loadBalancerClass) && !needsCleanup(service, loadBalancerClass)) return;
    this.#tracked.set(key, {
      state: firstState(inputsOf(service), isPublished(service)),
      firstSeenAt: this.#context.runtime.clock.now(),
      served: hasFinalizer(service, loadBalancerClass),
      tried: service,
    });
  }

  /** Whether the finalizer, the address or the condition went from a Service that should have them. */
  #hasLost(before: Service, now: Service | undefined): boolean {
    if (!this.#wants(now) || now.metadata.uid !== before.metadata.uid) return false;
    const parts = [
      (service: Service) => hasFinalizer(service, this.#options.loadBalancerClass),
      isPublished,
      readyCondition,
    ];
    return parts.some((has) => has(before) && !has(now));
  }

  async #restore(key: string, before: Service): Promise<void> {
    await pause(this.#context, RESTORE_AFTER_MS);
    if (this.#hasLost(before, this.#options.services.get(key))) this.#prompt(key, 'sweep');
  }

  #onTargets(due: { key: string; cause: Cause }[], nodesChangedAt: number | undefined): void {
    if (nodesChangedAt !== undefined && due.length > 0)
      this.#behind = { keys: new Set(), since: nodesChangedAt };
    for (const { key, cause } of due) {
      this.#prompt(key, cause);
      if (nodesChangedAt !== undefined && this.#tracked.get(key)?.state.name !== 'failed')
        this.#behind.keys.add(key);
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
    const { driftIntervalMs = 300_000, backend } = this.#options;
    if (driftIntervalMs > 0) void measureQuotas(this.#context, backend);
    while (
      driftIntervalMs > 0 &&
      (await pause(this.#context, driftIntervalMs * (0.9 + Math.random() / 10)))
    ) {
      void measureQuotas(this.#context, backend);
      // A change of nodes that is still being gathered names the pass, or it would look like drift.
      this.#targets.flush();
      for (const key of this.#tracked.keys()) this.#prompt(key, 'sweep');
    }
  }

  /** The Service goes before those that left under its name, so that it can inherit their load balancer. */
  async #run(key: string, onReached: () => void): Promise<{ againInMs: number | undefined }> {
    try {
      return { againInMs: await this.#pass(key, onReached) };
    } finally {
      const service = this.#options.services.get(key);
      if (this.#tracked.get(key)?.state.name !== 'due')
        await this.#departures.finish(key, this.#wants(service) ? service : undefined, this.#tracked.size);
    }
  }

  async #pass(key: string, onReached: () => void): Promise<number | undefined> {
    const { services, loadBalancerClass } = this.#options;
    const [service, tracked] = [services.get(key), this.#tracked.get(key)];
    if (!service || tracked?.state.name !== 'due') return undefined;
    const { cause } = tracked.state;
    tracked.tried = service;
    this.#tell(key, { name: 'started' });
    const end = (event: ServiceEvent) => {
      tracked.state = step(tracked.state, event);
      const now = services.get(key);
      // An edit during the pass gets its own now. A Service that wants a load balancer again starts afresh.
      if (now && (this.#tracked.has(key) || this.#wants(now))) this.#track(key, now);
    };
    try {
      let outcome: Outcome | undefined;
      if (wantsLoadBalancer(service, loadBalancerClass))
        outcome = await this.#sync.ensure(service, tracked, { cause, onStep: onReached });
      else if (await this.#cleanUp(service, tracked)) this.#forget(key, tracked);
      tracked.members = outcome?.members;
      end({ name: 'passed', inputs: inputsOf(tracked.tried) });
      if (outcome?.applied.length && !isPublished(service)) this.#refillWarmPool?.();
      return outcome?.againAfterMs;
    } catch (error) {
      const retryable = !(error instanceof FairleadError) || error.retryable;
      tracked.members = undefined;
      end({ name: 'failed', inputs: inputsOf(tracked.tried), retryable, serves: isPublished(service) });
      throw error;
    }
  }

  /** Resolves to whether nothing of the Service is left. */
  async #cleanUp(service: Service, tracked: Tracked): Promise<boolean> {
    const mayHaveParts = tracked.served || needsCleanup(service, this.#options.loadBalancerClass);
    return !mayHaveParts || this.#sync.cleanUp(service, tracked);
  }

  #forget(key: string, tracked: Tracked): void {
    if (this.#tracked.get(key) === tracked) this.#tracked.delete(key);
  }
}
