import type { SimulatedCloud, SimulatorOptions } from '@fairlead/simulator';

const openstack = (api: 'octavia' | 'lbaas-v2' | 'lbaas-v1') => async (options: SimulatorOptions) =>
  (await import('@fairlead/simulator/openstack')).simulateOpenStack({ ...options, api });

/** By the name that `simulate` and `demo` take. Only the chosen one is loaded. */
export const simulators = {
  octavia: openstack('octavia'),
  'lbaas-v2': openstack('lbaas-v2'),
  'lbaas-v1': openstack('lbaas-v1'),
  cloudstack: async (options) => (await import('@fairlead/simulator/cloudstack')).simulateCloudStack(options),
  azure: async (options) => (await import('@fairlead/simulator/azure')).simulateAzure(options),
} satisfies Record<string, (options: SimulatorOptions) => Promise<SimulatedCloud>>;

export const SIMULATOR_NAMES = Object.keys(simulators) as (keyof typeof simulators)[];
