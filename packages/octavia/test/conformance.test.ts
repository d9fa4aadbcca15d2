import { capabilities, createOctaviaCloud } from '@fairlead/octavia';
import { runConformance } from '@fairlead/simulator/conformance';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { describe, test } from 'vitest';

const variants = {
  amphora: {},
  'OVN with managed security groups': { lbProvider: 'ovn', octaviaVersion: '2.28' },
  'an old amphora with managed security groups and short pages': {
    octaviaVersion: '2.13',
    closedNodePorts: true,
    pageSize: 2,
    neutronPageSize: 2,
  },
} as const;

describe.each(Object.entries(variants))('%s', (_, variant) => {
  runConformance({
    test,
    modelOnly: 'pageSize' in variant,
    simulate: (options) => simulateOpenStack({ ...variant, ...options }),
    configurations: Object.keys(variants).length,
    factory: createOctaviaCloud,
    annotations: {
      prefix: 'loadbalancer.openstack.org/',
      internal: 'service.beta.kubernetes.io/openstack-internal-load-balancer',
      keepAddress: 'loadbalancer.openstack.org/keep-floatingip',
    },
    capabilities,
    lacks: 'lbProvider' in variant ? ['healthChecks', 'podTargets'] : [],
    mayLeak: ['port'],
    rotateCredentials(simulator: any) {
      simulator.rotateCredentials();
      return simulator.cloudConfig;
    },
  });
});
