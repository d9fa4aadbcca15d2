import { createLbaasCloud } from '@fairlead/openstack-lbaas';
import { runConformance } from '@fairlead/simulator/conformance';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { describe, test } from 'vitest';

const variants = [
  { api: 'lbaas-v2', lacks: ['udp', 'pinnedAddress'] },
  { api: 'lbaas-v1', lacks: ['udp', 'pinnedAddress', 'severalPorts', 'sourceRanges'] },
] as const;

describe.each(variants)('$api', ({ api, lacks }) => {
  runConformance({
    test,
    simulate: (options) => simulateOpenStack({ api, ...options }),
    factory: createLbaasCloud,
    annotations: {
      prefix: 'loadbalancer.openstack.org/',
      internal: 'service.beta.kubernetes.io/openstack-internal-load-balancer',
      keepAddress: 'loadbalancer.openstack.org/keep-floatingip',
    },
    lacks: [...lacks],
    rotateCredentials: (simulator: any) => (simulator.rotateCredentials(), simulator.cloudConfig),
  });
});
