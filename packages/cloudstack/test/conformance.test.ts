import { createCloudStackCloud, provider } from '@fairlead/cloudstack';
import {
  simulateCloudStack,
  type CloudStackOptions,
  type SimulatedCloudStack,
} from '@fairlead/simulator/cloudstack';
import { runConformance } from '@fairlead/simulator/conformance';
import { describe, test } from 'vitest';

const prefix = 'service.beta.kubernetes.io/cloudstack-load-balancer-';

const clouds: [string, CloudStackOptions][] = [
  ['an isolated network, as a user in a project', { network: 'isolated', role: 'user', project: true }],
  ['a VPC', { network: 'vpc' }],
  ['4.17 with an appliance and short pages', { version: '4.17', appliance: true, pageSize: 2 }],
  ['a VPC of 4.18, where new ranges replace a rule', { version: '4.18', network: 'vpc' }],
];

describe.for(clouds)('on %s', ([, cloud]) => {
  runConformance({
    test,
    modelOnly: 'version' in cloud,
    configurations: clouds.length,
    simulate: (options) => simulateCloudStack({ ...cloud, ...options }),
    factory: createCloudStackCloud,
    annotations: { prefix, keepAddress: `${prefix}keep-ip` },
    capabilities: provider.capabilities,
    lacks: ['listenerQuota', 'healthChecks', cloud.appliance ? 'monitors' : 'udp'],
    mayLeak: ['address'],
    rotateCredentials: (simulator) => (simulator as SimulatedCloudStack).rotateCredentials(),
  });
});
