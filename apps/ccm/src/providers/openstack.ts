import type { CloudFactory } from '@fairlead/core';
import { createOpenStackCloud as createCloud } from '@fairlead/openstack';
import { chooseBackend } from '@fairlead/openstack/internal';

/** Only the backends of the APIs that the cloud has are loaded. */
export const createOpenStackCloud: CloudFactory = (options) =>
  createCloud(options, (openstack) =>
    chooseBackend(openstack, async (api, standby) => {
      if (api === 'octavia')
        return (await import('@fairlead/octavia')).createOctaviaLoadBalancer(openstack, options.cluster);
      const { createLbaasLoadBalancer } = await import('@fairlead/openstack-lbaas');
      return createLbaasLoadBalancer(openstack, options.cluster, { api, standby });
    }),
  );
