import { describeProvider, type ConformanceOptions } from '@fairlead/simulator/conformance';
import provider from '../provider.ts';
import { simulateAcme } from '../simulator.ts';

export const acme: Omit<ConformanceOptions<Awaited<ReturnType<typeof simulateAcme>>>, 'test'> = {
  ...describeProvider(provider),
  simulate: simulateAcme,
  lacks: ['monitors', 'instances'],
  rotateCredentials: (simulator) => simulator.rotateToken(),
};
