// A variant that can do as little as any cloud, to show that the opt-outs leave a suite that can be passed.
import { test } from 'vitest';
import { parseAnnotations, parseSpec, type CloudFactory, type LoadBalancer } from '@fairlead/core';
import { runConformance } from '@fairlead/simulator/conformance';
import { createAcmeCloud } from '../backend.ts';
import { annotations } from '../parse.ts';
import { acme } from './acme.ts';

/** What this variant cannot do reaches the example as a bad value, which it refuses. */
const factory: CloudFactory = async (options) => {
  const cloud = await createAcmeCloud({ ...options, cluster: { ...options.cluster, adoptFrom: [] } });
  const ensureLoadBalancer: LoadBalancer['ensureLoadBalancer'] = (given, ...rest) => {
    const service = structuredClone(given);
    const { ports, sourceRanges } = parseSpec(service);
    const { internal } = parseAnnotations(service, annotations).values;
    if (sourceRanges?.length) service.spec.loadBalancerSourceRanges = ['unsupported'];
    if (ports.length > 1 || ports.some(({ protocol }) => protocol !== 'TCP') || internal)
      service.metadata.annotations = {
        ...service.metadata.annotations,
        [annotations.internal.key]: 'unsupported',
      };
    return cloud.loadBalancer!.ensureLoadBalancer(service, ...rest);
  };
  return { ...cloud, loadBalancer: { ...cloud.loadBalancer!, ensureLoadBalancer } };
};

runConformance({
  ...acme,
  test,
  factory,
  lacks: ['severalPorts', 'udp', 'sourceRanges', 'internal', 'pinnedAddress', 'marks', ...acme.lacks!],
});
