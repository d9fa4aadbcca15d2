// A variant that can do as little as any cloud, to show that the opt-outs leave a suite that can be passed.
import { test } from 'vitest';
import { parseSpec, type CloudFactory, type LoadBalancer } from '@fairlead/core';
import { runConformance } from '@fairlead/simulator/conformance';
import { acme } from './acme.ts';

/** What this variant cannot do reaches the example as a bad value, which it refuses. */
const factory: CloudFactory = async (options) => {
  const cloud = await acme.factory({ ...options, cluster: { ...options.cluster, adoptFrom: [] } });
  const ensureLoadBalancer: LoadBalancer['ensureLoadBalancer'] = (given, ...rest) => {
    const service = structuredClone(given);
    const { ports, sourceRanges } = parseSpec(service);
    if (sourceRanges?.length) service.spec.loadBalancerSourceRanges = ['unsupported'];
    if (ports.length > 1 || ports.some(({ protocol }) => protocol !== 'TCP'))
      service.metadata.annotations = {
        ...service.metadata.annotations,
        'fairlead/targets': 'unsupported',
      };
    return cloud.loadBalancer!.ensureLoadBalancer(service, ...rest);
  };
  return { ...cloud, loadBalancer: { ...cloud.loadBalancer!, ensureLoadBalancer } };
};

runConformance({
  ...acme,
  test,
  factory,
  lacks: ['severalPorts', 'udp', 'sourceRanges', 'marks', ...acme.lacks!],
});
