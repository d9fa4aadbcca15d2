import { diffFields, FairleadError, isTransient, printable } from '@fairlead/core';
import { isPublished } from '@fairlead/core/internal';
import type { Condition, ErrorKind, LoadBalancerStatus, Notice, Outcome, Service } from '@fairlead/core';
import { timestamp } from '../describe.ts';
import type { Patch } from '../kubernetes/writer.ts';

export const READY_CONDITION = 'LoadBalancerReady';
/** A condition's message may have 32 KiB, and a UTF-16 unit takes up to three bytes. */
const LONGEST_CONDITION = 10_000;

export interface Verdict {
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
}

export const PROVISIONING: Verdict = {
  status: 'False',
  reason: 'Provisioning',
  message: 'The load balancer is being built.',
};

/** While a pass works on the load balancer. `waitsFor` completes "Waiting for …". */
export function progressVerdict(service: Service, waitsFor: string): Verdict {
  const reason = isPublished(service) ? 'Updating' : PROVISIONING.reason;
  return { status: 'False', reason, message: `Waiting for ${waitsFor}.` };
}

const FAILURE_REASONS: Record<ErrorKind, string> = {
  invalid: 'InvalidService',
  refused: 'Refused',
  config: 'InvalidCloudConfig',
  fenced: 'LoadBalancerPaused',
  auth: 'Unauthorized',
  'not-found': 'NotFound',
  conflict: 'Conflict',
  quota: 'QuotaExceeded',
  throttled: 'Throttled',
  unavailable: 'CloudUnavailable',
  timeout: 'Timeout',
  failed: 'Failed',
  held: 'Held',
};

/** A routine look that could not reach the cloud says nothing against the load balancer. */
export function failureVerdict(error: unknown, message: string, routine: boolean): Verdict {
  const kind = error instanceof FairleadError ? error.kind : 'failed';
  const unseen = routine && (isTransient(error) || kind === 'auth');
  return { status: unseen ? 'Unknown' : 'False', reason: FAILURE_REASONS[kind], message };
}

export function outcomeVerdict({ status }: Outcome, notices: Notice[]): Verdict {
  const refusals = notices.filter(({ level }) => level === 'refusal');
  const [first] = refusals;
  if (first)
    return {
      status: 'False',
      reason: first.reason,
      message: printable(refusals.map(({ message }) => message).join(' '), LONGEST_CONDITION),
    };
  return status.ingress?.length
    ? { status: 'True', reason: 'Ready', message: 'The load balancer matches the Service.' }
    : { status: 'False', reason: 'NoAddress', message: 'The cloud has given the load balancer no address.' };
}

export function readyCondition({ status }: Service): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === READY_CONDITION);
}

/** Undefined when the Service already says so. */
export function conditionsPatch(service: Service, verdict: Verdict): Condition[] | undefined {
  const old = readyCondition(service);
  const wanted = { ...verdict, observedGeneration: service.metadata.generation };
  if (old && diffFields(old, wanted).length === 0) return undefined;
  const lastTransitionTime = old?.status === verdict.status ? old.lastTransitionTime : timestamp();
  return [{ type: READY_CONDITION, ...wanted, lastTransitionTime }];
}

/** An API server that knows `ipMode` fills it in, and an older one drops it. Neither is a change. */
function hasMoved(stored: LoadBalancerStatus | undefined, wanted: LoadBalancerStatus): boolean {
  const hasModes = stored?.ingress?.some(({ ipMode }) => ipMode);
  const comparable = (status: LoadBalancerStatus | undefined) => ({
    ingress: (status?.ingress ?? []).map((entry) => ({
      ...entry,
      ipMode: hasModes && entry.ip ? (entry.ipMode ?? 'VIP') : undefined,
      ports: entry.ports ?? [],
    })),
  });
  return diffFields(comparable(stored), comparable(wanted)).length > 0;
}

/**
 * The outcome's annotations that are news. One that a person set stays theirs, also if they set it during
 * the pass: whatever applied it would put it back, and the two of us would take turns for ever.
 */
export function annotationsPatch(passed: Service, latest: Service, { annotations }: Outcome) {
  const [before = {}, now = {}] = [passed.metadata.annotations, latest.metadata.annotations];
  const { userAnnotations = [] } = latest.metadata;
  const news = Object.entries(annotations).filter(
    ([key, value]) =>
      now[key] === before[key] && (now[key] ?? null) !== value && !userAnnotations.includes(key),
  );
  return Object.fromEntries(news);
}

/** One write for the status, the condition and the annotations; undefined when nothing differs. */
export function outcomePatch(
  service: Service,
  { status, annotations }: Pick<Outcome, 'status' | 'annotations'>,
  verdict: Verdict,
): Patch | undefined {
  const conditions = conditionsPatch(service, verdict);
  const moved = hasMoved(service.status?.loadBalancer, status);
  const annotated = Object.keys(annotations).length > 0;
  if (!conditions && !moved && !annotated) return undefined;
  return {
    metadata: { annotations: annotated ? annotations : undefined },
    status: {
      conditions,
      loadBalancer: moved ? { ingress: status.ingress?.length ? status.ingress : null } : undefined,
    },
  };
}
