import { createOctaviaCloud } from '@fairlead/octavia';
import { runConformance } from '@fairlead/simulator/conformance';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { describe, test } from 'vitest';

const variants = {
  amphora: {},
  'OVN with managed security groups': { lbProvider: 'ovn' },
} as const;

describe.each(Object.entries(variants))('%s', (_, variant) => {
  runConformance({
    test,
    simulate: (options) => simulateOpenStack({ ...variant, ...options }),
    factory: createOctaviaCloud,
    annotations: {
      prefix: 'loadbalancer.openstack.org/',
      internal: 'service.beta.kubernetes.io/openstack-internal-load-balancer',
      keepAddress: 'loadbalancer.openstack.org/keep-floatingip',
    },
    lacks: [],
    mayLeak: ['port'],
    rotateCredentials(simulator: any) {
      simulator.rotateCredentials();
      return simulator.cloudConfig;
    },
  });
});
