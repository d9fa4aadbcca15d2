import { selectControllers, type ControllerOptions, type PodRangeOptions } from '@fairlead/controller';
import type { Environment, SettingValues } from '@fairlead/core';
import manifest from '../package.json' with { type: 'json' };
import type { controllerFlags } from './flags/controller.ts';
import { blame } from './flags/parse.ts';
import { servingFlags } from './flags/serving.ts';

type ControllerFlags = SettingValues<typeof controllerFlags>;

export const USER_AGENT = `fairlead/${manifest.version}`;

/**
 * Their own controllers ignore `--allocate-node-cidrs`, and installers pass it while kube-controller-manager
 * allocates. A second allocator could give one range to two Nodes, so there `node-ipam` must be asked for by name.
 */
const ALLOCATED_ELSEWHERE = ['openstack', 'cloudstack', 'external-cloudstack'];

function podRangeOptions(flags: ControllerFlags): PodRangeOptions | undefined {
  const { provider = '', controllers, nodeCidrMask } = flags;
  const isNamed = selectControllers(controllers.filter((name) => name !== '*')).includes('node-ipam');
  if (!flags.allocateNodeCidrs || (ALLOCATED_ELSEWHERE.includes(provider.toLowerCase()) && !isNamed))
    return undefined;
  const general = nodeCidrMask === undefined ? {} : { [nodeCidrMask > 32 ? 'IPv6' : 'IPv4']: nodeCidrMask };
  return {
    clusterCidrs: flags.clusterCidr ?? [],
    masks: { IPv4: flags.nodeCidrMaskIpv4 ?? general.IPv4, IPv6: flags.nodeCidrMaskIpv6 ?? general.IPv6 },
    serviceCidrs: flags.serviceClusterIpRange,
    masksFromCloud: flags.cidrAllocatorType === 'CloudAllocator',
  };
}

function servingOptions(flags: ControllerFlags) {
  const fields = Object.keys(servingFlags) as (keyof typeof servingFlags)[];
  return Object.fromEntries(fields.map((field) => [field, flags[field]])) as SettingValues<
    typeof servingFlags
  >;
}

/** The flags, in the terms of the controller library. */
export function controllerOptions(flags: ControllerFlags, env: Environment) {
  const { kubeconfig, master, kubeApiQps: qps, kubeApiBurst: burst } = flags;
  return {
    version: manifest.version,
    kubernetes: { kubeconfig, master, env, qps, burst, userAgent: USER_AGENT },
    cluster: { name: flags.clusterName, id: flags.clusterId, adoptFrom: flags.adoptFrom },
    controllers: blame('--controllers', () => selectControllers(flags.controllers)),
    loadBalancerClass: flags.loadBalancerClass,
    driftIntervalMs: flags.driftInterval,
    warmLoadBalancers: flags.warmLoadBalancers,
    nodeDrainMs: flags.nodeDrainPeriod,
    readinessGateTimeoutMs: flags.readinessGateTimeout,
    nodeMonitorPeriodMs: flags.nodeMonitorPeriod,
    nodeStatusUpdateMs: flags.nodeStatusUpdateFrequency,
    routes: flags.configureCloudRoutes && {
      clusterCidrs: flags.clusterCidr ?? [],
      periodMs: flags.routeReconciliationPeriod,
    },
    podRanges: podRangeOptions(flags),
    useServiceAccountCredentials: flags.useServiceAccountCredentials,
    leaderElection: flags.leaderElect && {
      leaseDurationMs: flags.leaseDuration,
      renewDeadlineMs: flags.renewDeadline,
      retryPeriodMs: flags.retryPeriod,
      name: flags.leaseName,
      namespace: flags.leaseNamespace,
    },
    serving: flags.port === 0 ? undefined : servingOptions(flags),
  } satisfies Omit<ControllerOptions, 'cloud'>;
}
