import type { Outcome, Service } from '@fairlead/core';

export function withAnnotations(service: Service, changes: Outcome['annotations']): Service {
  const merged = Object.entries({ ...service.metadata.annotations, ...changes });
  const annotations = Object.fromEntries(
    merged.filter((entry): entry is [string, string] => entry[1] !== null),
  );
  return { ...service, metadata: { ...service.metadata, annotations } };
}

/** All that a pass depends on. A change to anything else starts none. */
export function inputsOf({ metadata: { uid, deletionTimestamp, annotations = {} }, spec }: Service): string {
  return JSON.stringify([uid, Boolean(deletionTimestamp), Object.entries(annotations).sort(), spec]);
}
