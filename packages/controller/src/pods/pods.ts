import { path } from '@fairlead/core';
import * as z from 'zod';
import type { Kind } from '../kubernetes/kinds.ts';
import { optional, text } from '../kubernetes/schemas.ts';

export const READINESS_GATE = 'fairlead/in-service';

const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: text,
    uid: text,
    resourceVersion: text,
    deletionTimestamp: text,
  }),
  spec: optional(z.object({ readinessGates: optional(z.array(z.object({ conditionType: z.string() }))) })),
  status: optional(
    z.object({
      conditions: optional(z.array(z.object({ type: z.string(), status: z.string(), reason: text }))),
    }),
  ),
});

export type Pod = z.infer<typeof podSchema>;

const gatesOf = ({ spec }: Pod) => (spec?.readinessGates ?? []).map(({ conditionType }) => conditionType);
const conditionOf = ({ status }: Pod, type: string) => status?.conditions?.find((one) => one.type === type);
const isTrue = (pod: Pod, type: string) => conditionOf(pod, type)?.status === 'True';

/** The pods that list our gate. No selector can ask for them, so the others are dropped as they arrive. */
export const GATED_PODS: Kind<Pod> = {
  name: 'pod',
  collection: '/api/v1/pods',
  pathOf: ({ namespace = 'default', name }) => path`/api/v1/namespaces/${namespace}/pods/${name}`,
  schema: podSchema,
  pageSize: 100,
  keeps: (pod) => gatesOf(pod).includes(READINESS_GATE),
};

function passesAllButOurGate(pod: Pod): boolean {
  const others = gatesOf(pod).filter((gate) => gate !== READINESS_GATE);
  return !pod.metadata.deletionTimestamp && ['ContainersReady', ...others].every((type) => isTrue(pod, type));
}

/** Only our gate keeps the pod from being Ready. */
export const awaitsGate = (pod: Pod) => passesAllButOurGate(pod) && !isTrue(pod, READINESS_GATE);

/**
 * Whether the pod should get traffic although its EndpointSlice does not call it ready. That stays so just after
 * the gate opens, until the kubelet and the slice catch up, but not when the pod is unready because its node is lost.
 */
export function isGated(pod: Pod): boolean {
  const catchesUp = isTrue(pod, 'Ready') || conditionOf(pod, 'Ready')?.reason === 'ReadinessGatesNotReady';
  return awaitsGate(pod) || (passesAllButOurGate(pod) && catchesUp);
}
