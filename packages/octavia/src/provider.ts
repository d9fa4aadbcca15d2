import { connectProvider } from '@fairlead/core';
import type { Connection, ConnectOptions, Provider } from '@fairlead/core';
import { writeIni, type IniInput } from '@fairlead/core/internal';
import { cloudConfSchema } from '@fairlead/openstack/internal';
import { annotations, PREFIX } from './annotations.ts';
import { createOctaviaCloud } from './backend.ts';
import { capabilities } from './parse.ts';

const { internal, keepFloatingIp, enableHealthMonitor, ...others } = annotations;
// These are written back to a Service, or concern its Nodes or its status.
const { loadBalancerId, loadBalancerAddress, guest, heldIp, nodeSelector, hostname, ...settings } = others;

/** The declarations behind a load balancer's `settings`. */
export type OctaviaSettings = typeof settings;

/** The sections of cloud.conf. */
export type OctaviaConfig = IniInput<typeof cloudConfSchema>;

export const provider: Provider<OctaviaSettings, OctaviaConfig> = {
  name: 'octavia',
  capabilities,
  createCloud: createOctaviaCloud,
  annotationPrefix: PREFIX,
  settings,
  switches: { internal, keepAddress: keepFloatingIp, monitor: enableHealthMonitor },
  writeConfig: (config) => writeIni(cloudConfSchema, config),
};

/** Logs in, for a program that has no Kubernetes. */
export const connect = (options: ConnectOptions<OctaviaConfig>): Promise<Connection<OctaviaSettings>> =>
  connectProvider(provider, options);
