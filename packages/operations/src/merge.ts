import { FairleadError, type Service } from '@fairlead/core';
import * as z from 'zod';
import { isRecord, type ServiceManifest } from './manifests.ts';
import { keyOf } from './inquiry.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

type Fields = Record<string, unknown>;

const fields = z.record(z.string(), z.unknown());
const mergeable = z.object({
  metadata: z.object({ labels: fields.nullish(), annotations: fields.nullish() }),
  spec: z.looseObject({ ports: z.array(fields).nullish() }).nullish(),
});

/** kubectl always sends annotations, since its record is one, and it sends a null one as empty. */
function partsOf(manifest: unknown): Fields {
  const { metadata, spec } = mergeable.parse(manifest);
  const annotations = Object.entries(metadata.annotations ?? {}).map(
    ([key, text]) => [key, text ?? ''] as const,
  );
  return { metadata: { ...metadata, annotations: Object.fromEntries(annotations) }, spec };
}

function lastApplied(service: Service): Fields {
  const record = service.metadata.annotations?.[LAST_APPLIED];
  try {
    return record ? partsOf(JSON.parse(record)) : {};
  } catch {
    throw new FairleadError('invalid', `${LAST_APPLIED} of the Service ${keyOf(service)} holds no manifest`, {
      fix: 'Correct it with kubectl apply set-last-applied.',
    });
  }
}

/**
 * The three-way merge of `kubectl apply`. A field goes if the manifest sets it to null, or if the last apply
 * set it and this one does not. What others set, by `kubectl patch` or as a controller, stays.
 */
export function mergeInto(live: Service, manifest: ServiceManifest) {
  const present = { metadata: live.metadata, spec: live.spec };
  const merged = merge(present, lastApplied(live), partsOf(manifest.written ?? manifest));
  // Each value is the live Service's or the manifest's, and both have been checked.
  const { metadata, spec } = merged as Pick<ServiceManifest, 'metadata' | 'spec'>;
  const { [LAST_APPLIED]: _, ...annotations } = metadata.annotations ?? {};
  return {
    metadata: { ...metadata, labels: metadata.labels ?? {}, annotations },
    spec: {
      ...spec,
      type: spec.type ?? 'ClusterIP',
      ports: spec.ports?.map((port) => ({ ...port, protocol: port.protocol ?? 'TCP' })),
    },
  };
}

const asFields = (value: unknown) => (isRecord(value) ? value : {});
const asList = (value: unknown) => (Array.isArray(value) ? value.map(asFields) : []);

function merge(live: Fields, last: Fields, wanted: Fields): Fields {
  const kept = Object.entries(live).filter(
    ([key]) => !Object.hasOwn(last, key) && !Object.hasOwn(wanted, key),
  );
  const set = Object.entries(wanted).flatMap(([key, value]): [string, unknown][] => {
    if (value == null) return [];
    if (isRecord(value)) return [[key, merge(asFields(live[key]), asFields(last[key]), value)]];
    const isPorts = key === 'ports' && Array.isArray(value);
    return [[key, isPorts ? mergePorts(asList(live[key]), asList(last[key]), asList(value)) : value]];
  });
  return Object.fromEntries([...kept, ...set]);
}

/** Ports merge by number, where other lists are replaced. The protocol tells apart those that share one. */
function mergePorts(live: Fields[], last: Fields[], wanted: Fields[]): Fields[] {
  const isShared = (number: unknown) =>
    [live, last, wanted].some((list) => list.filter(({ port }) => port === number).length > 1);
  const like = (one: Fields) => (other: Fields) =>
    one.port === other.port && (!isShared(one.port) || (one.protocol ?? 'TCP') === (other.protocol ?? 'TCP'));
  const ports = wanted.map((port) => merge(live.find(like(port)) ?? {}, last.find(like(port)) ?? {}, port));
  for (const [at, port] of live.entries()) {
    if (last.some(like(port)) || wanted.some(like(port))) continue;
    const next = ports.findIndex((other) => live.findIndex(like(other)) > at);
    ports.splice(next < 0 ? ports.length : next, 0, port);
  }
  return ports;
}
