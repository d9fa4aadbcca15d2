import { FairleadError, printable, type Cloud, type Cluster, type Runtime } from '@fairlead/core';
import type { LeaderElectionOptions } from './election.ts';
import type { WriteFence } from './fence.ts';
import type { KubernetesOptions } from './kubernetes/kubeconfig.ts';
import type { PodRangeOptions } from './nodes/pod-ranges.ts';
import type { Metrics } from './serving/metrics.ts';
import type { ServingOptions } from './serving/options.ts';

/** Each controller's long name, which `--controllers` takes too and metrics show. */
export const CONTROLLERS = {
  service: 'service-lb-controller',
  'cloud-node': 'cloud-node-controller',
  'cloud-node-lifecycle': 'cloud-node-lifecycle-controller',
  route: 'node-route-controller',
  'node-ipam': 'node-ipam-controller',
};

export type ControllerName = keyof typeof CONTROLLERS;

const NAMES = Object.keys(CONTROLLERS) as ControllerName[];

export interface ControllerOptions {
  /** A factory gets a runtime with the write fence and the metrics in place, and its cloud is closed at the end. */
  cloud: Cloud | ((context: { cluster: Cluster; runtime: Runtime }) => Cloud | Promise<Cloud>);
  kubernetes?: KubernetesOptions | undefined;
  /** The default name is `kubernetes`, and the default id is the UID of the Service `default/kubernetes`. */
  cluster?: Partial<Cluster> | undefined;
  runtime?: Partial<Runtime> | undefined;
  /** Stops the controllers and hands the Lease over. */
  signal?: AbortSignal | undefined;
  /** For a ready `Cloud` whose runtime has this fence's hooks. */
  fence?: WriteFence | undefined;
  /** For a ready `Cloud` whose runtime has their `onRequest`. */
  metrics?: Metrics | undefined;
  /** The default is all that the cloud supports. */
  controllers?: readonly ControllerName[] | undefined;
  /** Serves only Services of this class, under a Lease and a finalizer of its own, and leaves Nodes alone. */
  loadBalancerClass?: string | undefined;
  /** The default is 5 minutes; 0 turns the sweep off. */
  driftIntervalMs?: number | undefined;
  /** How many load balancers are built ahead for new Services, where the cloud can do that. The default is 0. */
  warmLoadBalancers?: number | undefined;
  /** How long a leaving Node keeps what its open connections need. The default is an hour. */
  nodeDrainMs?: number | undefined;
  /** How long a pod waits at the readiness gate `fairlead/in-service`, at most. The default is 5 minutes. */
  readinessGateTimeoutMs?: number | undefined;
  /** How often the cloud is asked about Nodes that are not Ready. The default is 5 s. */
  nodeMonitorPeriodMs?: number | undefined;
  /** How often Nodes' addresses are refreshed. The default is 5 minutes. */
  nodeStatusUpdateMs?: number | undefined;
  /** A cloud with routes needs the CIDRs, or `false`. The default period is 10 s. */
  routes?: { clusterCidrs: readonly string[]; periodMs?: number | undefined } | false | undefined;
  /** Turns on `node-ipam`, which gives each Node its pod ranges. Nothing else in the cluster may allocate them. */
  podRanges?: PodRangeOptions | undefined;
  /** Each controller writes as its own service account in kube-system. */
  useServiceAccountCredentials?: boolean | undefined;
  leaderElection?: LeaderElectionOptions | false | undefined;
  /** `/healthz` and `/metrics`. Without it no port is opened. */
  serving?: ServingOptions | undefined;
  /** For `kubernetes_build_info`. */
  version?: string | undefined;
  /** The caches are warm, and the election is next. */
  onReady?: ((info: { cluster: Cluster; port: number | undefined }) => void) | undefined;
  onLeading?: (() => void) | undefined;
}

/** Reads a list such as `*,-cloud-node`. The first mention of a controller wins. */
export function selectControllers(list: readonly string[]): ControllerName[] {
  const mentions = list
    .map((entry) => entry.trim())
    .filter((entry) => entry !== '*' && entry !== '')
    .map((entry) => {
      const given = entry.replace(/^-/, '');
      const name = NAMES.find((known) => known === given || CONTROLLERS[known] === given);
      if (name) return { name, on: given === entry };
      throw new FairleadError('config', `"${printable(entry, 80)}" is not a controller`, {
        fix: `Choose from ${NAMES.join(', ')}.`,
      });
    });
  const all = list.some((entry) => entry.trim() === '*');
  return NAMES.filter((name) => mentions.find((mention) => mention.name === name)?.on ?? all);
}

/** Those that the options ask for, whatever the cloud supports. */
export function wantedControllers(
  options: Pick<ControllerOptions, 'controllers' | 'loadBalancerClass' | 'routes' | 'podRanges'>,
): ControllerName[] {
  const { controllers = NAMES, loadBalancerClass, routes, podRanges } = options;
  if (loadBalancerClass) return controllers.filter((name) => name === 'service');
  return controllers.filter((name) =>
    name === 'route' ? routes !== false : name !== 'node-ipam' || podRanges,
  );
}

/** The node controllers make nothing in the cloud, so they need no id to mark it with. */
export function needsClusterId(options: Parameters<typeof wantedControllers>[0]): boolean {
  return wantedControllers(options).some((name) => name === 'service' || name === 'route');
}

/** Each controller's service account and Event source. */
export const IDENTITIES: Record<ControllerName, { account: string; component: string }> = {
  service: { account: 'service-controller', component: 'service-controller' },
  'cloud-node': { account: 'node-controller', component: 'cloud-node-controller' },
  'cloud-node-lifecycle': { account: 'node-controller', component: 'cloud-node-lifecycle-controller' },
  route: { account: 'route-controller', component: 'route_controller' },
  'node-ipam': { account: 'node-controller', component: 'cidrAllocator' },
};
