import type { Cloud, CloudOptions, LoadBalancer } from '@fairlead/core';
import { createInstances } from './compute/instances.ts';
import { Machines } from './compute/machines.ts';
import { RouterRoutes } from './compute/routes.ts';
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
    // A mistyped region fails here, not at the first Service.
    openstack.endpoint('network');
    const backend = openstack.config.LoadBalancer.enabled ? await build(openstack) : { name: 'openstack' };
    openstack.watch();
    return {
      ...backend,
      ...nodeParts(openstack),
      warnings: openstack.warnings,
      close: () => openstack.close(),
    };
  } catch (error) {
    await openstack.close();
    throw error;
  }
}

function nodeParts(openstack: OpenStack): Pick<Cloud, 'instances' | 'routes'> {
  const machines = new Machines(openstack);
  const { routerId } = openstack.config.Route;
  return {
    instances: createInstances(openstack, machines),
    routes: routerId === undefined ? undefined : new RouterRoutes(openstack, machines, routerId),
  };
}
