import { connectProvider } from '@fairlead/core';
import { writeIni } from '@fairlead/core/internal';
import type { Connection, ConnectOptions, Provider, SettingInputs } from '@fairlead/core';
import { annotations, PREFIX } from './annotations.ts';
import { createCloudStackCloud } from './cloud.ts';
import { configSchema } from './config.ts';
import { capabilities } from './parse.ts';

const settings = { proxyProtocol: annotations.proxyProtocol, networkId: annotations.networkId };

/** The declarations behind a load balancer's `settings`. */
export type CloudStackSettings = typeof settings;

/** The keys of the config file's `[Global]` section. */
export type CloudStackConfig = SettingInputs<typeof configSchema.sections.Global.keys>;

export const provider: Provider<CloudStackSettings, CloudStackConfig> = {
  name: 'cloudstack',
  capabilities,
  createCloud: createCloudStackCloud,
  annotationPrefix: PREFIX,
  settings,
  switches: { keepAddress: annotations.keepAddress },
  writeConfig: (config) => writeIni(configSchema, { Global: config }),
};

/** Logs in, for a program that has no Kubernetes. */
export const connect = (options: ConnectOptions<CloudStackConfig>): Promise<Connection<CloudStackSettings>> =>
  connectProvider(provider, options);
