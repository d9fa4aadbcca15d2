import { connectProvider } from '@fairlead/core';
import { writeIni } from '@fairlead/core/internal';
import type { Connection, ConnectOptions, Provider } from '@fairlead/core';
import type { IniInput } from '@fairlead/core/internal';
import { cloudConfSchema } from '@fairlead/openstack/internal';
import { annotations, PREFIX } from './annotations.ts';
import { createLbaasCloud } from './backend.ts';
import { capabilities } from './parse.ts';

const { subnetId, floatingNetworkId, internal, keep, monitor } = annotations;
const settings = { subnetId, floatingNetworkId };

/** The declarations behind a load balancer's `settings`. */
export type LbaasSettings = typeof settings;

/** The sections of cloud.conf. */
export type LbaasConfig = IniInput<typeof cloudConfSchema>;

/** It declares what v2 can do. On a cloud with v1, the backend refuses the rest. */
export const provider: Provider<LbaasSettings, LbaasConfig> = {
  name: 'openstack-lbaas',
  capabilities: capabilities['lbaas-v2'],
  createCloud: createLbaasCloud,
  annotationPrefix: PREFIX,
  settings,
  switches: { internal, keepAddress: keep, monitor },
  writeConfig: (config) => writeIni(cloudConfSchema, config),
};

/** Logs in, for a program that has no Kubernetes. */
export const connect = (options: ConnectOptions<LbaasConfig>): Promise<Connection<LbaasSettings>> =>
  connectProvider(provider, options);
