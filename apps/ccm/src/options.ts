import { selectControllers, type ControllerOptions } from '@fairlead/controller';
import type { Cloud, CloudOptions, Environment, SettingValues } from '@fairlead/core';
import manifest from '../package.json' with { type: 'json' };
import type { controllerFlags } from './flags/controller.ts';
import { blame, flagError } from './flags/parse.ts';
import { servingFlags } from './flags/serving.ts';
import { providerName, providers } from './providers/index.ts';

type ControllerFlags = SettingValues<typeof controllerFlags>;
type OpenCloud = (context: Pick<CloudOptions, 'cluster' | 'runtime'>) => Promise<Cloud>;

const USER_AGENT = `fairlead/${manifest.version}`;
/** Azure's upstream has this controller, and its manifests name it. */
const NODE_IPAM = /^-?node-ipam(-controller)?$/;

export function cloudOpener(
  { provider, cloudConfig, cloudConfigSecretName, userAgent = [] }: ControllerFlags,
  env: Environment,
): OpenCloud {
  if (!provider) {
    throw flagError('--cloud-provider is required', `Give one of ${providerName.name}, or see --help.`);
  }
  if (!cloudConfig) {
    const fix = cloudConfigSecretName && `Mount the Secret ${cloudConfigSecretName}, and name its file.`;
    throw flagError('--cloud-config is required', fix);
  }
  return async (context) =>
    (await providers[provider]())({
      ...context,
      env,
      configFile: cloudConfig,
      userAgent: [...userAgent, USER_AGENT].join(' '),
    });
}

function chooseControllers({ provider, controllers, allocateNodeCidrs }: ControllerFlags) {
  const ipam = controllers.find((name) => NODE_IPAM.test(name)) ?? controllers.find((name) => name === '*');
  if (provider === 'azure' && allocateNodeCidrs && ipam && !ipam.startsWith('-')) {
    throw flagError(
      '--allocate-node-cidrs: Fairlead does not allocate pod ranges',
      'Have kube-controller-manager allocate them, and drop the flag. Fairlead makes no Azure routes either, which kubenet needs.',
    );
  }
  return blame('--controllers', () => selectControllers(controllers.filter((name) => !NODE_IPAM.test(name))));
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
    controllers: chooseControllers(flags),
    loadBalancerClass: flags.loadBalancerClass,
    driftIntervalMs: flags.driftInterval,
    nodeDrainMs: flags.nodeDrainPeriod,
    readinessGateTimeoutMs: flags.readinessGateTimeout,
    nodeMonitorPeriodMs: flags.nodeMonitorPeriod,
    nodeStatusUpdateMs: flags.nodeStatusUpdateFrequency,
    routes: flags.configureCloudRoutes && {
      clusterCidrs: flags.clusterCidr ?? [],
      periodMs: flags.routeReconciliationPeriod,
    },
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
