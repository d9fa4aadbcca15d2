import { createAzureCloud, provider } from '@fairlead/azure-nsg';
import { simulateAzure, type AzureOptions } from '@fairlead/simulator/azure';
import { runConformance } from '@fairlead/simulator/conformance';
import { describe, test } from 'vitest';

const pools: [string, AzureOptions][] = [
  ['addresses', { pool: 'nodeIP' }],
  ['network interfaces', { pool: 'nodeIPConfiguration' }],
  ['scale set instances', { pool: 'nodeIPConfiguration', scaleSet: true }],
];

describe.for(pools)('with a pool of %s', ([, pool]) => {
  runConformance({
    test,
    modelOnly: pool.scaleSet,
    configurations: pools.length,
    simulate: (options) => simulateAzure({ ...pool, ...options, throttle: false }),
    factory: createAzureCloud,
    capabilities: provider.capabilities,
    sharesPools: true,
    annotations: {
      prefix: 'service.beta.kubernetes.io/azure-',
      internal: 'service.beta.kubernetes.io/azure-load-balancer-internal',
    },
  });
});
