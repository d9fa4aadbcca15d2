import { capabilities, createLbaasCloud } from '@fairlead/openstack-lbaas';
import { runConformance } from '@fairlead/simulator/conformance';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { describe, test } from 'vitest';

/** `loadBalancerIP` names the private VIP, and a monitor can probe only the node port. */
const LACKS = {
  'lbaas-v2': ['pinnedAddress', 'healthChecks'],
  'lbaas-v1': ['pinnedAddress', 'healthChecks', 'severalPorts', 'marks'],
} as const;

const variants = {
  'lbaas-v2': { api: 'lbaas-v2' },
  'lbaas-v2 of Liberty, with managed security groups and short pages': {
    api: 'lbaas-v2',
    liberty: true,
    closedNodePorts: true,
    neutronPageSize: 2,
  },
  'lbaas-v1': { api: 'lbaas-v1' },
} as const;

function conform(variant, declare: any = test) {
  runConformance({
    test: declare,
    modelOnly: 'liberty' in variant,
    configurations: Object.values(variants).filter(({ api }) => api === variant.api).length,
    simulate: (options) => simulateOpenStack({ ...variant, ...options }),
    factory: createLbaasCloud,
    capabilities: capabilities[variant.api],
    annotations: {
      prefix: 'loadbalancer.openstack.org/',
      internal: 'service.beta.kubernetes.io/openstack-internal-load-balancer',
      keepAddress: 'loadbalancer.openstack.org/keep-floatingip',
    },
    lacks: [...LACKS[variant.api], ...('liberty' in variant ? ['marks' as const] : [])],
    rotateCredentials: (simulator: any) => (simulator.rotateCredentials(), simulator.cloudConfig),
  });
}

describe.each(Object.entries(variants))('%s', (_, variant) => conform(variant));

describe('lbaas-v2 with managed security groups', () => {
  const movesOnly = (name, ...rest) => name.includes('3, moves') && test(name, ...rest);
  conform({ api: 'lbaas-v2', closedNodePorts: true }, movesOnly);
});
