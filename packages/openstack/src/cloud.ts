import type { Cloud, CloudOptions, LoadBalancer } from '@fairlead/core';
import { connectOpenStack, type OpenStack } from './connection.ts';

export interface Backend {
  /** Such as `octavia`. */
  name: string;
  loadBalancer?: LoadBalancer | undefined;
}

/**
 * Connects, and puts a backend beside the nodes and routes. `build` is not called when the config turns
 * load balancers off. The connection is closed if it throws.
 */
export async function createOpenStackCloud(
  options: CloudOptions,
  build: (openstack: OpenStack) => Backend | Promise<Backend>,
): Promise<Cloud> {
  const openstack = await connectOpenStack(options);
  try {
    const backend = openstack.config.LoadBalancer.enabled ? await build(openstack) : { name: 'openstack' };
    openstack.watch();
    return {
      ...backend,
      warnings: openstack.warnings,
      close: () => openstack.close(),
    };
  } catch (error) {
    await openstack.close();
    throw error;
  }
}
