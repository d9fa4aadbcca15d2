// A variant that can do as little as any cloud, to show that the opt-outs leave a suite that can be passed.
import { test } from 'vitest';
import {
  FairleadError,
  parseService,
  readAnnotations,
  type CloudFactory,
  type LoadBalancer,
} from '@fairlead/core';
import { runConformance } from '@fairlead/simulator/conformance';
import { annotations, createAcmeCloud } from '../backend.ts';
import { acme } from './acme.ts';

const factory: CloudFactory = async (options) => {
  const cloud = await createAcmeCloud({ ...options, cluster: { ...options.cluster, adoptFrom: [] } });
  const ensureLoadBalancer: LoadBalancer['ensureLoadBalancer'] = async (service, ...rest) => {
    const { ports, sourceRanges } = parseService(service);
    const { internal } = readAnnotations(service, annotations);
    if (ports.length > 1 || ports[0].protocol !== 'TCP' || sourceRanges || internal) {
      throw new FairleadError('refused', 'this cloud serves one TCP port, to everyone');
    }
    return cloud.loadBalancer!.ensureLoadBalancer(service, ...rest);
  };
  return { ...cloud, loadBalancer: { ...cloud.loadBalancer!, ensureLoadBalancer } };
};

runConformance({
  ...acme,
  test,
  factory,
  lacks: ['severalPorts', 'udp', 'sourceRanges', 'internal', 'pinnedAddress', 'marks', 'instances'],
});
