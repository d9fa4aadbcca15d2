import { serviceSchema, type KubernetesClient } from '@fairlead/controller';
import { parseReply, path, type Call, type Service } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import * as z from 'zod';
import type { ServiceManifest } from './manifests.ts';
import { mergeInto } from './merge.ts';
import { standInUid } from './stand-in-uid.ts';
import { keyOf } from './inquiry.ts';

const FIRST_NODE_PORT = 30_000;

/**
 * The Services as the API server would hold them after `kubectl apply`. One that is live keeps its UID,
 * status, node ports and whatever no apply has set; see `readNamesakes`. A new one gets stand-ins for those that the API server would choose.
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

  return manifests.map((manifest) => {
    const old = existing.get(serviceKey(manifest.metadata));
    const { metadata, spec } = mergeInto(old ?? { metadata: manifest.metadata, spec: {} }, manifest);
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
        uid: (live ? old?.metadata.uid : metadata.uid) ?? standInUid(serviceKey(manifest.metadata)),
        userAnnotations: [
          ...new Set([
            ...(old?.metadata.userAnnotations ?? []),
            ...Object.keys(manifest.metadata.annotations ?? {}),
          ]),
        ],
      },
      spec: {
        ...spec,
        ports,
        ipFamilies: spec.ipFamilies ?? old?.spec.ipFamilies ?? (isDualStack ? ['IPv4', 'IPv6'] : ['IPv4']),
        healthCheckNodePort: isLocal
          ? spec.healthCheckNodePort || old?.spec.healthCheckNodePort || freePort()
          : undefined,
      },
      status: live ? old?.status : manifest.status,
    };
  });
}

/** The controller's own lists leave these out. */
const forApply = z.object({
  metadata: z.object({ annotations: z.record(z.string(), z.string()).optional() }),
  spec: z.object({
    allocateLoadBalancerNodePorts: z.boolean().optional(),
    ipFamilyPolicy: z.string().optional(),
  }),
});
const namesakeList = z.object({ items: z.array(z.intersection(serviceSchema, forApply)) });

/** The live Services that the manifests name, of any type, with the record of their last `kubectl apply`. */
export async function readNamesakes(
  client: KubernetesClient,
  manifests: readonly ServiceManifest[],
  call: Call = {},
): Promise<Service[]> {
  const lists = await Promise.all(
    manifests.map(({ metadata: { namespace = 'default', name } }) =>
      // The controller's stock role cannot get a single Service.
      client.request({
        ...call,
        method: 'GET',
        path: path`/api/v1/namespaces/${namespace}/services`,
        query: { fieldSelector: `metadata.name=${name}` },
        operation: 'service_list',
      }),
    ),
  );
  return lists.flatMap((reply) => parseReply(reply, namesakeList).items);
}
