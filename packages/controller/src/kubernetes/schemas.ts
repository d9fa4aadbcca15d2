import type { Node, Service } from '@fairlead/core';
import * as z from 'zod';
import { LAST_APPLIED, managedFieldsSchema, userAnnotations } from './user-annotations.ts';

export const PROVIDED_IP = 'alpha.kubernetes.io/provided-node-ip';
const NODE_CONDITIONS = ['Ready', 'NetworkUnavailable', 'Terminating'];

/** Go reads null as "not set", and writes it for some empty fields. */
export function optional<T>(schema: z.ZodType<T>) {
  return schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
}

export const text = optional(z.string());
const number = optional(z.number());
const texts = optional(z.array(z.string()));
const strings = z.record(z.string(), z.string());
const listOf = <Shape extends z.ZodRawShape>(shape: Shape) => optional(z.array(z.object(shape)));

const metadata = z.object({
  name: z.string(),
  uid: text,
  resourceVersion: text,
  creationTimestamp: text,
  deletionTimestamp: text,
  labels: optional(strings),
});

const serviceMetadata = metadata
  .extend({
    namespace: text,
    generation: number,
    finalizers: texts,
    annotations: optional(strings),
    managedFields: optional(managedFieldsSchema),
  })
  .transform(({ annotations, managedFields, ...rest }) => {
    if (!annotations) return rest;
    const { [LAST_APPLIED]: _, ...kept } = annotations;
    return { ...rest, annotations: kept, userAnnotations: userAnnotations(annotations, managedFields) };
  });

/** Checks a Service, and drops the fields that Fairlead does not use. */
export const serviceSchema: z.ZodType<Service> = z.object({
  metadata: serviceMetadata,
  spec: z.object({
    type: text,
    ports: listOf({
      port: z.number(),
      name: text,
      protocol: text,
      nodePort: number,
      targetPort: optional(z.union([z.number(), z.string()])),
      appProtocol: text,
    }),
    ipFamilies: texts,
    sessionAffinity: text,
    externalTrafficPolicy: text,
    healthCheckNodePort: number,
    loadBalancerIP: text,
    loadBalancerClass: text,
    loadBalancerSourceRanges: texts,
  }),
  status: optional(
    z.object({
      loadBalancer: optional(
        z.object({
          ingress: listOf({
            ip: text,
            hostname: text,
            ipMode: text,
            ports: listOf({ port: z.number(), protocol: z.string(), error: text }),
          }),
        }),
      ),
      conditions: listOf({
        type: z.string(),
        status: z.string(),
        reason: text,
        message: text,
        observedGeneration: number,
        lastTransitionTime: text,
      }),
    }),
  ),
});

export const nodeLeaseSchema = z.object({
  metadata: z.object({ name: z.string(), uid: text, resourceVersion: text }),
  spec: optional(z.object({ leaseDurationSeconds: number, renewTime: text })),
});

/** Checks a Node, and drops the fields that Fairlead does not use. */
export const nodeSchema: z.ZodType<Node> = z.object({
  metadata: metadata.extend({
    annotations: optional(z.object({ [PROVIDED_IP]: z.string().exactOptional() })),
  }),
  spec: optional(
    z.object({
      providerID: text,
      podCIDR: text,
      podCIDRs: texts,
      unschedulable: optional(z.boolean()),
      // A patch replaces the whole list, so each taint is kept whole.
      taints: optional(z.array(z.looseObject({ key: z.string(), value: text, effect: z.string() }))),
    }),
  ),
  status: optional(
    z.object({
      addresses: listOf({ type: z.string(), address: z.string() }),
      conditions: optional(
        z
          .array(z.object({ type: z.string(), status: z.string(), reason: text, message: text }))
          .transform((all) =>
            all
              .filter(({ type }) => NODE_CONDITIONS.includes(type))
              // Only the message tells a kubelet that is shutting down from one that is unwell.
              .map(({ message, ...rest }) =>
                rest.type === 'Ready' && rest.status === 'False' ? { ...rest, message } : rest,
              ),
          ),
      ),
    }),
  ),
});
