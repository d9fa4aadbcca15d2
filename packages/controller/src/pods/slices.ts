import { canonicalIp, isIp, parseAnnotations, path } from '@fairlead/core';
import { asksToMoveIn, commonAnnotations, serviceKey } from '@fairlead/core/internal';
import type { Endpoint, ObjectMeta, Service } from '@fairlead/core';
import * as z from 'zod';
import type { Kind } from '../kubernetes/kinds.ts';
import { optional, text } from '../kubernetes/schemas.ts';

const SERVICE_LABEL = 'kubernetes.io/service-name';

interface SliceEndpoint {
  address: string;
  nodeName: string | undefined;
  /** Undefined for an endpoint that is no pod. */
  podName: string | undefined;
  /** kube-proxy sends new connections to it, or would if it had no better one. */
  state: 'ready' | 'terminating' | 'unready';
  /** The pod is not Ready, and is not ending. `publishNotReadyAddresses` makes even such a pod `ready`. */
  starting: boolean;
}

export interface Slice {
  metadata: ObjectMeta;
  /** `namespace/name`. */
  service: string;
  ports: Record<string, number>;
  endpoints: SliceEndpoint[];
}

const flag = optional(z.boolean());

const endpointSchema = z.object({
  addresses: z.array(z.string()),
  nodeName: text,
  targetRef: optional(z.object({ kind: text, name: text })),
  conditions: optional(z.object({ ready: flag, serving: flag, terminating: flag })),
});

/** Only an endpoint's first address counts, and one that is a host name has no meaning. */
function trim({
  addresses: [address = ''],
  nodeName,
  targetRef,
  conditions,
}: z.infer<typeof endpointSchema>) {
  const { ready = true, serving = ready, terminating = false } = conditions ?? {};
  if (!isIp(address) || (terminating && !serving && !ready)) return [];
  return {
    address: canonicalIp(address),
    nodeName,
    podName: targetRef?.kind === 'Pod' ? targetRef.name : undefined,
    state: terminating ? 'terminating' : ready ? 'ready' : 'unready',
    starting: !serving && !terminating,
  } satisfies SliceEndpoint;
}

const sliceSchema: z.ZodType<Slice> = z
  .object({
    metadata: z.object({
      name: z.string(),
      namespace: text,
      uid: text,
      resourceVersion: text,
      labels: optional(z.object({ [SERVICE_LABEL]: text })),
    }),
    ports: optional(z.array(z.object({ name: text, port: optional(z.number()) }))),
    endpoints: optional(z.array(endpointSchema)),
  })
  .transform(({ metadata: { labels, ...metadata }, ports = [], endpoints = [] }) => ({
    metadata,
    service: serviceKey({ namespace: metadata.namespace, name: labels?.[SERVICE_LABEL] ?? '' }),
    ports: Object.fromEntries(ports.flatMap(({ name = '', port }) => (port ? [[name, port]] : []))),
    endpoints: endpoints.flatMap(trim),
  }));

export const SLICES: Kind<Slice> = {
  name: 'endpointslice',
  collection: '/apis/discovery.k8s.io/v1/endpointslices',
  pathOf: ({ namespace = 'default', name }) =>
    path`/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices/${name}`,
  schema: sliceSchema,
  pageSize: 50,
  selectors: { labelSelector: `${SERVICE_LABEL},!service.kubernetes.io/headless` },
};

export function targetsPods(service: Service): boolean {
  return parseAnnotations(service, { targets: commonAnnotations.targets }).values.targets === 'pods';
}

/** Whether the Service's members depend on where its pods are, or on whether it has any. */
export function needsEndpoints(service: Service): boolean {
  return service.spec.externalTrafficPolicy === 'Local' || targetsPods(service) || asksToMoveIn(service);
}

const WORST_FIRST: Endpoint['state'][] = ['terminating', 'gated', 'ready'];

/** The union of one Service's slices, by address. A pod can be in two slices at once, and its better state counts. */
export function endpointsIn(slices: Iterable<Slice>, isGated: (podName: string) => boolean): Endpoint[] {
  const found = new Map<string, Endpoint>();
  for (const { ports, endpoints } of slices) {
    for (const { address, nodeName, podName, state: listed } of endpoints) {
      const state = listed !== 'unready' ? listed : podName && isGated(podName) && 'gated';
      if (!state) continue;
      const known = found.get(address);
      if (known && WORST_FIRST.indexOf(known.state) > WORST_FIRST.indexOf(state)) continue;
      found.set(address, {
        address,
        nodeName,
        state,
        ports: known?.state === state ? { ...known.ports, ...ports } : ports,
      });
    }
  }
  return [...found.values()].sort((a, b) => (a.address < b.address ? -1 : 1));
}
