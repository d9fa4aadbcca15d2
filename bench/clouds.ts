import { createAzureCloud } from '@fairlead/azure-nsg';
import { createCloudStackCloud } from '@fairlead/cloudstack';
import type { CloudFactory } from '@fairlead/core';
import { createOctaviaCloud } from '@fairlead/octavia';
import { createLbaasCloud } from '@fairlead/openstack-lbaas';
import type { Operation, SimulatedCloud, SimulatorOptions } from '@fairlead/simulator';
import { simulateAzure } from '@fairlead/simulator/azure';
import { simulateCloudStack } from '@fairlead/simulator/cloudstack';
import { simulateOpenStack, type OpenStackOptions } from '@fairlead/simulator/openstack';

/** Every simulated request takes 20 ms, and each listed item a little more. */
export const NETWORK = { latencyMs: 20, listItemMs: 0.1 };

export interface BenchCloud {
  simulate(options: SimulatorOptions): Promise<SimulatedCloud>;
  factory: CloudFactory;
  ports: number;
  /** How long the cloud takes to build, and to change what is built. */
  buildMs: number;
  updateMs: number;
  /** The critical path through these operations, with no request and no polling lag. */
  floorMs(operations: readonly Operation[]): number;
  upstream?: { variable: string; flags: string[]; loopbackOnly?: boolean };
}

const total = (operations: readonly Operation[]) =>
  operations.reduce((ms, { durationMs }) => ms + durationMs, 0);

function longestLane(operations: readonly Operation[]): number {
  return Math.max(0, ...[...Map.groupBy(operations, ({ lane }) => lane).values()].map(total));
}

/**
 * All addresses at once, then one PUT of the load balancer, with the security group's beside it. A new load balancer
 * is created beside the addresses, and takes one more PUT: its pool can be filled only once it has a frontend.
 */
function azureFloor(operations: readonly Operation[]): number {
  if (operations.some(({ name }) => name.startsWith('delete '))) return 0;
  const named = (start: string) => operations.filter(({ name }) => name.startsWith(start));
  const created = named('create loadbalancers ').slice(0, 1);
  const balancer = total(named('update loadbalancers ').slice(0, 1 + created.length));
  const group = total(named('update networksecuritygroups ').slice(0, 1));
  return longestLane([...named('create publicipaddresses '), ...created]) + Math.max(balancer, group);
}

export function openStack(options: OpenStackOptions, loadBalancer: Record<string, string | boolean> = {}) {
  return async (common: SimulatorOptions) => {
    const simulator = await simulateOpenStack({ ...common, ...options });
    const cloudConfig = simulator.config({ LoadBalancer: { 'create-monitor': true, ...loadBalancer } });
    return { ...simulator, cloudConfig };
  };
}

function lbaas(api: 'lbaas-v2' | 'lbaas-v1', ports: number): BenchCloud {
  return {
    simulate: openStack({ api }),
    factory: createLbaasCloud,
    ports,
    buildMs: 2000,
    updateMs: 2000,
    floorMs: longestLane,
  };
}

export const clouds = {
  'lbaas-v2': lbaas('lbaas-v2', 2),
  'lbaas-v1': lbaas('lbaas-v1', 1),
  octavia: {
    simulate: openStack({ api: 'octavia' }),
    factory: createOctaviaCloud,
    ports: 2,
    buildMs: 5000,
    updateMs: 2000,
    floorMs: longestLane,
    upstream: { variable: 'FAIRLEAD_UPSTREAM_OPENSTACK', flags: ['--cloud-provider=openstack'] },
  },
  cloudstack: {
    simulate: simulateCloudStack,
    factory: createCloudStackCloud,
    ports: 2,
    buildMs: 200,
    updateMs: 200,
    floorMs: longestLane,
    upstream: { variable: 'FAIRLEAD_UPSTREAM_CLOUDSTACK', flags: ['--cloud-provider=external-cloudstack'] },
  },
  azure: {
    simulate: simulateAzure,
    factory: createAzureCloud,
    ports: 2,
    buildMs: 2000,
    updateMs: 2000,
    floorMs: azureFloor,
    // Its SDK can fall back to the metadata address or to Azure itself.
    upstream: { variable: 'FAIRLEAD_UPSTREAM_AZURE', flags: ['--cloud-provider=azure'], loopbackOnly: true },
  },
} satisfies Record<string, BenchCloud>;
