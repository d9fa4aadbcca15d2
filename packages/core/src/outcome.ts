import type { Outcome } from './cloud.ts';

interface Annotated {
  metadata?: { annotations?: Record<string, string> | undefined } | undefined;
  status?: object | undefined;
}

/** The Service with an outcome's status and annotations written to it. Pass that to the next call. */
export function withOutcome<S extends Annotated>(
  service: S,
  outcome: Pick<Outcome, 'status' | 'annotations'>,
): S {
  const merged = Object.entries({ ...service.metadata?.annotations, ...outcome.annotations });
  const kept = merged.filter((entry): entry is [string, string] => entry[1] !== null);
  return {
    ...service,
    metadata: { ...service.metadata, annotations: Object.fromEntries(kept) },
    status: { ...service.status, loadBalancer: outcome.status },
  };
}
