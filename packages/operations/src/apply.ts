import { randomUUID } from 'node:crypto';
import { serviceKey, type Service } from '@fairlead/core';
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
        annotations: { ...(old && annotationsOfOthers(old)), ...metadata.annotations },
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

/** `kubectl apply` removes only the annotations that an earlier apply set, and so leaves a controller's. */
function annotationsOfOthers({ metadata: { annotations = {} } }: Service): Record<string, string> {
  const applied =
    (JSON.parse(annotations[LAST_APPLIED] ?? '{}') as Partial<Service>).metadata?.annotations ?? {};
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => !(key in applied)));
}
