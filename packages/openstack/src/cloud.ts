import { FairleadError, isKind, type Cloud, type CloudOptions } from '@fairlead/core';
import { openBackend, type Backend } from './backend-on-demand.ts';
import { createInstances } from './compute/instances.ts';
import { Machines } from './compute/machines.ts';
import { RouterRoutes } from './compute/routes.ts';
import { connectOpenStack, type OpenStack } from './connection.ts';

export type { Backend };

/**
 * Connects, and puts a backend beside the nodes and routes. `build` is not called when the config turns
 * load balancers off. If it finds no API, or one that is down, the cloud still opens, and each load
 * balancer call runs it again.
 */
export async function createOpenStackCloud(
  options: CloudOptions,
  build: (openstack: OpenStack) => Backend | Promise<Backend>,
): Promise<Cloud> {
  const openstack = await connectOpenStack(options);
  try {
    // A mistyped region fails here, not at the first Service.
    openstack.endpoint('network');
    const backend = openstack.config.LoadBalancer.enabled
      ? await openBackend(() => buildOn(openstack, build), openstack.runtime.logger)
      : { name: 'openstack' };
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

/** A cloud with no load balancer API is no mistake in the config: its nodes and routes must still be served. */
async function buildOn(openstack: OpenStack, build: (openstack: OpenStack) => Backend | Promise<Backend>) {
  try {
    return await build(openstack);
  } catch (error) {
    if (!isKind(error, 'config') || openstack.has('load-balancer')) throw error;
    const extensions = await openstack.networkExtensions();
    if (extensions.has('lbaasv2') || extensions.has('lbaas')) throw error;
    throw new FairleadError('unavailable', error.message, { fix: error.fix });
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
