import { createAzureCloud } from '@fairlead/azure-nsg';
import { simulateAzure } from '@fairlead/simulator/azure';
import { runConformance } from '@fairlead/simulator/conformance';
import { test } from 'vitest';

runConformance({
  test,
  simulate: (options) => simulateAzure({ ...options, throttle: false }),
  factory: createAzureCloud,
  annotations: {
    prefix: 'service.beta.kubernetes.io/azure-',
    internal: 'service.beta.kubernetes.io/azure-load-balancer-internal',
  },
});
