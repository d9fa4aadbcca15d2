import { once } from 'node:events';
import { createRuntime, FairleadError } from '@fairlead/core';
import { abortable, checkClusterId } from '@fairlead/core/internal';
import type { Cloud, Cluster, Node, Runtime, Service } from '@fairlead/core';
import { findClusterId, NO_CLUSTER_ID } from './cluster-reads.ts';
import { describeError } from './describe.ts';
import { Election } from './election.ts';
import { WriteFence } from './fence.ts';
import { connectKubernetes, type KubernetesClient } from './kubernetes/client.ts';
import { Informer } from './kubernetes/informer.ts';
import { NODES, SERVICES } from './kubernetes/kinds.ts';
import { chooseControllers, Leadership, type Starters } from './leadership.ts';
import { needsClusterId, wantedControllers, type ControllerOptions } from './options.ts';
import { checkWarmPool } from './services/warm-pool.ts';
import { estateCheck } from './services/estate-check.ts';
import { needsCleanup, wantsLoadBalancer } from './services/ownership.ts';
import { createMetrics, type Metrics } from './serving/metrics.ts';

/** About half a minute, for an API server that is starting too. */
const PATIENT = { attempts: 10, firstMs: 200, maxMs: 5000 };
/** How long a load balancer API that does not answer may keep the other controllers from starting. */
const ESTATE_PATIENCE_MS = 10_000;

/**
 * Runs the controllers until `options.signal` aborts, and then hands the Lease over. Rejects on bad
 * options, on an estate that the backend cannot maintain, and when the Lease is lost.
 */
export async function runControllers(options: ControllerOptions): Promise<void> {
  checkOptions(options);
  const metrics = options.metrics ?? (options.serving && (await createMetrics(options.version)));
  const run = new Run(options, metrics);
  try {
    await run.run();
  } catch (error) {
    if (!options.signal?.aborted || error !== options.signal.reason) throw error;
  } finally {
    await run.close();
  }
}

function checkOptions(options: ControllerOptions): void {
  const { nodeMonitorPeriodMs, nodeStatusUpdateMs, routes, cluster } = options;
  const periods = {
    'node drain period': options.nodeDrainMs,
    'readiness gate timeout': options.readinessGateTimeoutMs,
    'node monitor period': nodeMonitorPeriodMs,
    'node status update frequency': nodeStatusUpdateMs,
    'route reconciliation period': routes ? routes.periodMs : undefined,
  };
  for (const [name, ms = 1] of Object.entries(periods))
    if (!(ms > 0)) throw new FairleadError('config', `the ${name} must be above zero`);
  for (const id of [cluster?.id ?? [], ...(cluster?.adoptFrom ?? [])].flat()) checkClusterId(id);
}

interface Prepared {
  starters: Starters;
  nodes: Informer<Node>;
  services: Informer<Service>;
}

class Run {
  readonly #options: ControllerOptions;
  readonly #metrics: Metrics | undefined;
  readonly #fence: WriteFence;
  /** Only the election writes through this one. */
  readonly #unfenced: Runtime;
  readonly #runtime: Runtime;
  readonly #closing = new AbortController();
  /** Aborts when we are asked to stop, or have failed. */
  readonly #signal: AbortSignal;
  readonly #closers: { close(): Promise<void> }[] = [];
  #phase: 'starting' | 'standby' | 'leading' = 'starting';

  constructor(options: ControllerOptions, metrics: Metrics | undefined) {
    const given = createRuntime(options.runtime);
    const fence = options.fence ?? new WriteFence();
    this.#options = options;
    this.#metrics = metrics;
    this.#fence = fence;
    this.#signal = AbortSignal.any([this.#closing.signal, ...(options.signal ? [options.signal] : [])]);
    this.#unfenced = {
      ...given,
      beforeWrite: undefined,
      afterWrite: undefined,
      onRequest: both(given.onRequest, metrics?.onRequest),
    };
    this.#runtime = {
      ...this.#unfenced,
      beforeWrite: both(given.beforeWrite, fence.check),
      afterWrite: both(given.afterWrite, fence.ended),
    };
  }

  async run(): Promise<void> {
    const { kubernetes, leaderElection = {}, loadBalancerClass, onReady } = this.#options;
    const client = this.#own(await connectKubernetes({ ...kubernetes, runtime: this.#runtime }));
    const runtime = this.#unfenced;
    const election = leaderElection
      ? new Election(client.fork({ runtime, qps: 0 }), runtime, leaderElection, loadBalancerClass)
      : undefined;
    if (election) this.#metrics?.beforeRender(() => this.#metrics?.leads(election.name, election.leads()));
    const port = await this.#serve(client, election);
    const cluster = await this.#identify(client);
    const prepared = await this.#prepare(client, cluster);
    this.#phase = 'standby';
    onReady?.({ cluster, port });
    await election?.acquire(this.#signal);
    await this.#lead(client, election, prepared);
    this.#closing.signal.throwIfAborted();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#closers.map((part) => part.close()));
  }

  #own<Part extends { close(): Promise<void> }>(part: Part): Part {
    this.#closers.push(part);
    return part;
  }

  async #serve(client: KubernetesClient, election: Election | undefined): Promise<number | undefined> {
    const { serving, kubernetes } = this.#options;
    if (!serving || !this.#metrics) return undefined;
    const { startServer } = await import('./serving/server.ts');
    const server = await startServer({
      serving,
      kubernetes,
      client,
      runtime: this.#runtime,
      metrics: this.#metrics,
      signal: this.#signal,
      isHealthy: () => this.#phase !== 'leading' || (election?.leads() ?? true),
      isReady: () => this.#phase !== 'starting',
    });
    return this.#own(server).port;
  }

  async #identify(client: KubernetesClient): Promise<Cluster> {
    const { name = 'kubernetes', id, adoptFrom } = this.#options.cluster ?? {};
    const call = { signal: this.#signal, retry: PATIENT };
    const known = id ?? (needsClusterId(this.#options) ? await findClusterId(client, call) : NO_CLUSTER_ID);
    return { name, id: known, adoptFrom };
  }

  /** A refusal stops the program. Any other failure holds up only the Services, whose passes ask again. */
  async #awaitEstate(estateChecked: () => Promise<void>): Promise<void> {
    const { clock, logger, secrets } = this.#runtime;
    const answered = new AbortController();
    const cause = await Promise.race([
      estateChecked().catch((error: unknown) => describeError(error, secrets)),
      clock
        .sleep(ESTATE_PATIENCE_MS, AbortSignal.any([answered.signal, this.#signal]))
        .then(() => 'no answer yet'),
    ]).finally(() => answered.abort());
    this.#signal.throwIfAborted();
    if (cause) logger.warn({ cause }, 'cannot check the load balancers, so Services wait and Nodes do not');
  }

  async #openCloud(cluster: Cluster): Promise<Cloud> {
    const { cloud } = this.#options;
    if (typeof cloud !== 'function') return cloud;
    const opening = Promise.resolve(cloud({ cluster, runtime: this.#runtime }));
    try {
      return this.#own(await abortable(opening, this.#signal));
    } catch (error) {
      // A stop does not wait for a slow login.
      opening.then((late) => late.close()).catch(() => {});
      throw error;
    }
  }

  /** All that can fail or take time happens here, before the Lease is taken from anyone. */
  async #prepare(client: KubernetesClient, cluster: Cluster): Promise<Prepared> {
    const { kubernetes, loadBalancerClass } = this.#options;
    const nodes = new Informer(NODES, client, this.#runtime, kubernetes?.watchTimeoutMs);
    const services = new Informer(SERVICES, client, this.#runtime, kubernetes?.watchTimeoutMs);
    const cloud = await this.#openCloud(cluster);
    const ours = (service: Service) =>
      wantsLoadBalancer(service, loadBalancerClass) || needsCleanup(service, loadBalancerClass);
    const estateChecked = estateCheck({
      backend: cloud.loadBalancer,
      ourServices: () => services.all().filter(ours),
      signal: this.#signal,
      onRefusal: (error) => this.#closing.abort(error),
    });
    const starters = chooseControllers(cloud, this.#options, { services, estateChecked });
    await this.#listEverything({ starters, nodes, services });
    const checks = [estateChecked];
    // Like a refused estate, it stops the program even if the cloud answers too late to hold up the start.
    if (this.#options.warmLoadBalancers)
      checks.push(() =>
        checkWarmPool(cloud, this.#runtime, this.#signal).catch((error: unknown) =>
          this.#closing.abort(error),
        ),
      );
    if (starters.has('service'))
      await this.#awaitEstate(() => Promise.all(checks.map((check) => check())).then(() => {}));
    if (!starters.has('route')) this.#explainNoRoutes(cloud);
    const fields = { cloud: cloud.name, clusterId: cluster.id, controllers: [...starters.keys()] };
    this.#runtime.logger.info(fields, 'ready');
    return { starters, nodes, services };
  }

  /** Says nothing if neither the flags nor the cloud config speak of routes. */
  #explainNoRoutes({ name, routes: table }: Cloud): void {
    const { routes } = this.#options;
    const hasCidr = routes && routes.clusterCidrs?.length;
    if (!wantedControllers(this.#options).includes('route') || !(table ?? hasCidr)) return;
    const cause = table ? 'no cluster CIDR is given' : 'this cloud or its config has none';
    this.#runtime.logger.warn({ cloud: name }, `no pod routes are made, since ${cause}`);
  }

  async #listEverything({ starters, nodes, services }: Prepared): Promise<void> {
    const call = { signal: this.#signal, retry: PATIENT };
    await Promise.all([nodes.sync(call), starters.has('service') && services.sync(call)]);
  }

  async #lead(client: KubernetesClient, election: Election | undefined, prepared: Prepared): Promise<void> {
    const { starters, nodes } = prepared;
    const [runtime, fence, signal] = [this.#runtime, this.#fence, this.#signal];
    const useServiceAccounts = this.#options.useServiceAccountCredentials ?? false;
    const leadership = new Leadership({
      client,
      runtime,
      nodes,
      metrics: this.#metrics,
      fence,
      useServiceAccounts,
      kubernetes: this.#options.kubernetes,
    });
    const renewing = new AbortController();
    const held = election?.hold(renewing.signal) ?? once(renewing.signal, 'abort');
    /** Ends early if the Lease is lost. */
    const whileLeading = <T>(work: Promise<T>) => Promise.race([work, held.then(() => work)]);
    let mayRelease = true;
    this.#phase = 'leading';
    try {
      // A standby's watches may lag behind what the last leader acted on, or date from before a restore of etcd.
      // Even a leader that we never saw may have given out a pod range since our list.
      if (election && (election.stoodBy || starters.has('node-ipam')))
        await whileLeading(this.#listEverything(prepared));
      signal.throwIfAborted();
      fence.openWhile(() => election?.leads() ?? true);
      runtime.logger.info({ lease: election?.name, identity: election?.identity }, 'leading');
      leadership.start(starters);
      this.#options.onLeading?.();
      if (!signal.aborted) await whileLeading(once(signal, 'abort'));
      mayRelease = await whileLeading(leadership.drain());
    } finally {
      leadership.end();
      renewing.abort();
      await held.catch(() => {});
      if (mayRelease) await election?.release();
      else runtime.logger.warn({}, 'a write is still unanswered, so the Lease is left to expire');
    }
  }
}

function both<Args extends unknown[]>(...hooks: (((...args: Args) => void) | undefined)[]) {
  return (...args: Args) => hooks.forEach((hook) => hook?.(...args));
}
