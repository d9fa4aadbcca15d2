import { connectProvider } from '@fairlead/core';
import type { Connection, ConnectOptions, Provider, SettingInputs } from '@fairlead/core';
import { annotations, AZURE, monitorSwitch } from './annotations.ts';
import { createAzureCloud } from './cloud.ts';
import { configKeys } from './config/settings.ts';
import { capabilities } from './parse/index.ts';

// The rest are options of `plan` itself, or make sense only on a cluster's nodes.
const { internal, allowedRanges, noFloatingIp, allPorts, moreAddresses, ...settings } = annotations;

/** The declarations behind a load balancer's `settings`. */
export type AzureSettings = typeof settings;

/** The keys of azure.json. */
export type AzureConfigInput = SettingInputs<typeof configKeys>;

export const provider: Provider<AzureSettings, AzureConfigInput> = {
  name: 'azure',
  capabilities,
  createCloud: createAzureCloud,
  annotationPrefix: AZURE,
  settings,
  switches: { internal, monitor: monitorSwitch },
  writeConfig: ({ tags, ...config }) =>
    JSON.stringify({ ...config, tags: tags && configKeys.tags.type.format?.(tags) }, null, 2),
};

/** Logs in, for a program that has no Kubernetes. */
export const connect = (options: ConnectOptions<AzureConfigInput>): Promise<Connection<AzureSettings>> =>
  connectProvider(provider, options);
