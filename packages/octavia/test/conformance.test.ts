import { createOctaviaCloud } from '@fairlead/octavia';
import { runConformance } from '@fairlead/simulator/conformance';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { describe, test } from 'vitest';

const variants = {
  amphora: {},
  'OVN with managed security groups': { lbProvider: 'ovn' },
} as const;

// Other edits take the same steps on both providers, and the crash points are most of the suite's time.
const SAME_ON_OVN = /crash point: (?!creating|deleting|changing ranges|changing nodes)/;

describe.each(Object.entries(variants))('%s', (_, variant) => {
  runConformance({
    test: (name, ...rest) =>
      'lbProvider' in variant && SAME_ON_OVN.test(name) ? undefined : test(name, ...rest),
    simulate: (options) => simulateOpenStack({ ...variant, ...options }),
    configurations: Object.keys(variants).length,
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
