import type { Cluster, ServiceRef } from '@fairlead/core';
import { isLibraryOwned } from '@fairlead/core/internal';
import type { AzureConfig } from './config/parse.ts';
import { networkPath } from './connection.ts';

/** A cluster has one load balancer on each side. */
export const SIDES = ['public', 'internal'] as const;
export type Side = (typeof SIDES)[number];
export const FAMILIES = ['IPv4', 'IPv6'] as const;

/** What decides where a cluster's resources are. */
export interface Layout {
  cluster: Cluster;
  config: AzureConfig;
}

/** A program's load balancer has targets of its own, and knows only their addresses. So it gets a pool of addresses. */
export function layoutFor({ cluster, config }: Layout, service: ServiceRef): Layout {
  const own = {
    loadBalancerBackendPoolConfigurationType: 'nodeIP',
    preConfiguredBackendPoolLoadBalancerTypes: undefined,
    clusterServiceLoadBalancerHealthProbeMode: 'servicenodeport',
  } as const;
  return { cluster, config: isLibraryOwned(service) ? { ...config, ...own } : config };
}

export function balancerId({ config, cluster }: Layout, side: Side): string {
  const name = (config.loadBalancerName ?? cluster.name) + (side === 'internal' ? '-internal' : '');
  return `${networkPath(config, config.loadBalancerResourceGroup)}/loadBalancers/${name}`;
}

export const poolId = (layout: Layout, side: Side, name: string) =>
  `${balancerId(layout, side)}/backendAddressPools/${name}`;

export const ipsPath = ({ config }: Layout, group?: string) =>
  `${networkPath(config, group)}/publicIPAddresses`;

export const linksPath = ({ config }: Layout, group: string) =>
  `${networkPath(config, group)}/privateLinkServices`;

export const networkId = ({ config }: Pick<Layout, 'config'>) =>
  `${networkPath(config, config.vnetResourceGroup)}/virtualNetworks/${config.vnetName}`;

export const subnetId = (layout: Layout, name = layout.config.subnetName) =>
  `${networkId(layout)}/subnets/${name}`;

/** Whether the config says that someone else maintains this load balancer's pools. */
export function isPreconfigured({ config }: Layout, side: Side): boolean {
  const theirs = config.preConfiguredBackendPoolLoadBalancerTypes;
  return theirs === 'all' || theirs === (side === 'public' ? 'external' : side);
}

/** Whether nodes join a pool by their network interface, and not by their address. */
export const joinsByInterface = ({ config }: Pick<Layout, 'config'>) =>
  config.loadBalancerBackendPoolConfigurationType === 'nodeIPConfiguration';
