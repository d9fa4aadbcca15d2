import { randomUUID } from 'node:crypto';
import type { KubernetesClient } from '@fairlead/controller';
import { FairleadError, parseReply, path, serviceKey, type Call, type Service } from '@fairlead/core';
import * as z from 'zod';
import type { ServiceManifest } from './manifests.ts';
import { keyOf } from './survey.ts';

const FIRST_NODE_PORT = 30_000;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/**
 * The Services as the API server would hold them after `kubectl apply`. One that is live keeps its UID,
 * status and node ports. A new one gets stand-ins for those that the API server would choose.
 * Without `live`, a manifest that was saved from a cluster speaks for itself.
 */
export function asApplied(manifests: readonly ServiceManifest[], live?: readonly Service[]): Service[] {
  const existing = new Map(live?.map((service) => [keyOf(service), service]));
  const taken = new Set(
    [...(live ?? []), ...manifests].flatMap(({ spec }) => [
      spec.healthCheckNodePort,
      ...(spec.ports ?? []).map((port) => port.nodePort),
    ]),
  );
  let next = FIRST_NODE_PORT;
  const freePort = () => {
    while (taken.has(next)) next++;
    return next++;
  };

  return manifests.map(({ metadata, spec, status }) => {
    const old = existing.get(serviceKey(metadata));
    const ports = spec.ports?.map((port) => {
      const oldPorts = old?.spec.ports ?? [];
      const same =
        oldPorts.find(({ port: number, protocol }) => number === port.port && protocol === port.protocol) ??
        oldPorts.find(({ name }) => (name ?? '') === (port.name ?? ''));
      const nodePort =
        port.nodePort ||
        same?.nodePort ||
        (spec.allocateLoadBalancerNodePorts === false ? undefined : freePort());
      return { ...port, nodePort };
    });
    const isLocal = spec.externalTrafficPolicy === 'Local';
    const isDualStack = spec.ipFamilyPolicy === 'RequireDualStack';
    return {
      metadata: {
        ...old?.metadata,
        ...metadata,
        uid: (live ? old?.metadata.uid : metadata.uid) ?? randomUUID(),
        annotations: { ...old?.metadata.annotations, ...metadata.annotations },
      },
      spec: {
        ...spec,
        ports,
        ipFamilies: spec.ipFamilies ?? old?.spec.ipFamilies ?? (isDualStack ? ['IPv4', 'IPv6'] : ['IPv4']),
        healthCheckNodePort: isLocal
          ? spec.healthCheckNodePort || old?.spec.healthCheckNodePort || freePort()
          : undefined,
      },
      status: live ? old?.status : status,
    };
  });
}

const annotated = z.object({
  metadata: z.object({ annotations: z.record(z.string(), z.string()).nullish() }),
});

function appliedAnnotations(record: string, service: Service): Record<string, string> {
  try {
    return annotated.parse(JSON.parse(record)).metadata.annotations ?? {};
  } catch {
    throw new FairleadError('invalid', `${LAST_APPLIED} of the Service ${keyOf(service)} holds no manifest`, {
      fix: 'Correct it with kubectl apply set-last-applied.',
    });
  }
}

/**
 * The live Services, where those that the manifests name lack the annotations of their last `kubectl apply`.
 * The next apply removes these unless it repeats them, and leaves the others, such as a controller's.
 */
export function withoutLastApplied(
  client: KubernetesClient,
  live: readonly Service[],
  manifests: readonly ServiceManifest[],
  call: Call = {},
): Promise<Service[]> {
  const named = new Set(manifests.map(keyOf));
  return Promise.all(
    live.map(async (service) => {
      if (!named.has(keyOf(service))) return service;
      const { namespace = 'default', name, annotations = {} } = service.metadata;
      // The controller's lists leave this annotation out, and its stock role cannot get a single Service.
      const reply = await client.request({
        ...call,
        method: 'GET',
        path: path`/api/v1/namespaces/${namespace}/services`,
        query: { fieldSelector: `metadata.name=${name}` },
        operation: 'service_list',
      });
      const record = parseReply(reply, z.object({ items: z.array(annotated) })).items[0]?.metadata
        .annotations?.[LAST_APPLIED];
      const applied = record ? appliedAnnotations(record, service) : {};
      const others = Object.entries(annotations).filter(([key]) => !Object.hasOwn(applied, key));
      return { ...service, metadata: { ...service.metadata, annotations: Object.fromEntries(others) } };
    }),
  );
}
