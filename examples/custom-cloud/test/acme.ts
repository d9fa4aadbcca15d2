import type { ConformanceOptions } from '@fairlead/simulator/conformance';
import { createAcmeCloud } from '../backend.ts';
import { annotations, capabilities } from '../parse.ts';
import { simulateAcme } from '../simulator.ts';

export const acme: Omit<ConformanceOptions<Awaited<ReturnType<typeof simulateAcme>>>, 'test'> = {
  simulate: simulateAcme,
  factory: createAcmeCloud,
  annotations: { prefix: 'acme.example/', internal: annotations.internal.key },
  capabilities,
  lacks: ['listenerQuota', 'monitors', 'instances'],
  rotateCredentials: (simulator) => simulator.rotateToken(),
};
