import { setMaxListeners } from 'node:events';
import type { Cloud, Node, Runtime } from '@fairlead/core';
import type { Context } from './context.ts';
import type { WriteFence } from './fence.ts';
import type { KubernetesClient } from './kubernetes/client.ts';
import { EventRecorder } from './kubernetes/events.ts';
import type { Informer } from './kubernetes/informer.ts';
import { serviceAccountCredentials } from './kubernetes/service-accounts.ts';
import { startCloudNodeController } from './nodes/cloud-node.ts';
import { checkPodRanges, NodeIpamController } from './nodes/ipam.ts';
import { NodeLifecycleController } from './nodes/lifecycle.ts';
import { checkClusterCidrs } from './nodes/pod-ranges.ts';
import { RouteController } from './nodes/routes.ts';
import {
  CONTROLLERS,
  IDENTITIES,
  wantedControllers,
  type ControllerName,
  type ControllerOptions,
} from './options.ts';
import { ServiceController, type ServiceControllerOptions } from './services/controller.ts';
import type { Metrics } from './serving/metrics.ts';

const PASS_GRACE_MS = 1000;
const WRITE_GRACE_MS = 5000;
const EVENT_REQUESTS = 4;
/** One write for each Node of the largest cluster, since no pod can start on a Node that has no range. */
const IPAM_BURST = 5000;

export type Starters = Map<ControllerName, (context: Context) => void>;

/** The way to start each controller that the options want and the cloud supports. It throws on bad options. */
export function chooseControllers(
  cloud: Cloud,
  options: ControllerOptions,
  serviceParts: Pick<ServiceControllerOptions, 'services' | 'estateChecked'>,
): Starters {
  const { loadBalancer: backend, instances, routes, name: cloudName } = cloud;
  const { loadBalancerClass, driftIntervalMs, nodeDrainMs, readinessGateTimeoutMs, warmLoadBalancers } =
    options;
  const starters: Starters = new Map();
  for (const name of wantedControllers(options)) {
    if (name === 'service' && backend) {
      const setup = {
        ...serviceParts,
        backend,
        cloudName,
        loadBalancerClass,
        driftIntervalMs,
        nodeDrainMs,
        readinessGateTimeoutMs,
        warmLoadBalancers,
      };
      starters.set(name, (context) => new ServiceController(context, setup).start());
    } else if (name === 'cloud-node' && instances) {
      starters.set(name, (context) =>
        startCloudNodeController(context, instances, options.nodeStatusUpdateMs),
      );
    } else if (name === 'cloud-node-lifecycle' && instances) {
      starters.set(name, (context) =>
        new NodeLifecycleController(context, instances).start(options.nodeMonitorPeriodMs),
      );
    } else if (name === 'route' && routes) {
      const { clusterCidrs = [], periodMs } = options.routes || {};
      if (routes.optional && clusterCidrs.length === 0) continue;
      const cidrs = checkClusterCidrs(
        clusterCidrs,
        'the cloud config asks for routes',
        '--configure-cloud-routes=false',
      );
      starters.set(name, (context) => new RouteController(context, routes, cidrs).start(periodMs));
    } else if (name === 'node-ipam' && options.podRanges) {
      const podRanges = checkPodRanges(options.podRanges, instances);
      starters.set(name, (context) => new NodeIpamController(context, podRanges, instances).start());
    }
  }
  return starters;
}

interface LeadershipSetup {
  /** Its writes pass the fence. */
  client: KubernetesClient;
  runtime: Runtime;
  nodes: Informer<Node>;
  metrics: Metrics | undefined;
  fence: WriteFence;
  useServiceAccounts: boolean;
  kubernetes: ControllerOptions['kubernetes'];
}

/** The controllers' life while this replica leads. */
export class Leadership {
  readonly #setup: LeadershipSetup;
  readonly #stopping = new AbortController();
  readonly #ended = new AbortController();
  #running = 0;

  constructor(setup: LeadershipSetup) {
    this.#setup = setup;
    // Every waiting pass listens to these.
    setMaxListeners(0, this.#stopping.signal, this.#ended.signal);
  }

  start(starters: Starters): void {
    const { client, runtime, nodes, metrics, useServiceAccounts, kubernetes } = this.#setup;
    const { signal } = this.#ended;
    const track = (work: Promise<unknown>) => {
      this.#running++;
      void work.finally(() => this.#running--);
    };
    for (const [name, start] of starters) {
      const { account, component } = IDENTITIES[name];
      const identity = useServiceAccounts
        ? { credentials: serviceAccountCredentials(client, account, runtime) }
        : {};
      const eventClient = client.fork({ ...identity, maxOpenRequests: EVENT_REQUESTS });
      const events = new EventRecorder({ client: eventClient, runtime, component, signal, track });
      start({
        runtime,
        client: client.fork({
          ...identity,
          ...(name === 'node-ipam' && { burst: kubernetes?.burst ?? IPAM_BURST }),
        }),
        ownClient: client,
        watchTimeoutMs: kubernetes?.watchTimeoutMs,
        events,
        nodes,
        metrics,
        stopping: this.#stopping.signal,
        signal,
        track,
      });
      metrics?.controllerStarted(CONTROLLERS[name]);
    }
  }

  /**
   * Gives running passes a moment, then lets no new write start and waits for the open ones.
   * Resolves to whether all were answered, so that a successor cannot race a create of ours.
   */
  async drain(): Promise<boolean> {
    const { fence } = this.#setup;
    this.#stopping.abort();
    await this.#waitUntil(() => this.#running === 0, PASS_GRACE_MS);
    fence.shut();
    return this.#waitUntil(() => fence.openWrites <= 0, WRITE_GRACE_MS);
  }

  end(): void {
    this.#setup.fence.shut();
    this.#stopping.abort();
    this.#ended.abort();
  }

  async #waitUntil(done: () => boolean, limitMs: number): Promise<boolean> {
    const { clock } = this.#setup.runtime;
    const deadline = clock.now() + limitMs;
    while (!done() && clock.now() < deadline) await clock.sleep(10);
    return done();
  }
}
