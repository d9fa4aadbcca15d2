import { explain, FairleadError, isKind } from '../errors.ts';
import { refusal, type Notice } from '../plan.ts';

/** The part that stands for the Service's addresses. Every other part is a listener, such as `TCP:80`. */
export const ADDRESS_PART = 'address';

export const JOIN_PENDING = 'JoinPending';

/** Something that the Service asks for and does not get. It freezes what it concerns, and nothing else. */
export interface Problem {
  kind: 'invalid' | 'refused' | 'quota';
  /** For the Event. */
  reason: string;
  cause: string;
  fix: string | undefined;
  /**
   * `service` freezes every addition and removal, and so does `restrictions`. `sourceRanges` also leaves the
   * ranges in force as they are. A part freezes only its own additions and removals.
   */
  concerns: 'service' | 'restrictions' | 'sourceRanges' | { part: string };
  /** It can end with no edit of the Service. */
  retryable: boolean;
}

interface Circumstances {
  retryable?: boolean | undefined;
}

const refused =
  (reason: string, concerns: Problem['concerns'], lead = '') =>
  (cause: string, fix: string | undefined, { retryable = false }: Circumstances = {}): Problem => ({
    kind: 'refused',
    reason,
    cause: lead + cause,
    fix,
    concerns,
    retryable,
  });

const rangesRefused = (concerns: Problem['concerns']) =>
  refused('SourceRangesRefused', concerns, 'the source ranges cannot be enforced: ');

/** Every problem that a Service can be told of. A cause is a clause, and a fix is a sentence. */
export const problems = {
  /** A field or an annotation cannot be read. */
  invalid: (cause: string, fix: string | undefined, concerns?: 'address' | 'sourceRanges'): Problem => ({
    kind: 'invalid',
    reason: 'InvalidSpec',
    cause,
    fix,
    concerns: concerns === 'address' ? { part: ADDRESS_PART } : (concerns ?? 'service'),
    retryable: false,
  }),
  /** The cloud cannot serve the Service as it is now. */
  unsupported: refused('Refused', 'service'),
  port: (listener: string, cause: string, fix: string | undefined, circumstances?: Circumstances) =>
    refused('PortRefused', { part: listener }, `port ${listener} is not served: `)(cause, fix, circumstances),
  /** Something defeats the ranges. Steps that narrow still run. */
  sourceRangesDefeated: rangesRefused('restrictions'),
  /** The ranges cannot be written, so those in force stay. */
  sourceRanges: rangesRefused('sourceRanges'),
  internal: refused('InternalRefused', 'restrictions', 'the Service cannot be internal: '),
  /** The address that the Service asks for cannot be had. */
  address: refused('AddressUnavailable', { part: ADDRESS_PART }),
  /** The Service to join has no address so far. */
  joinPending: (host: string) =>
    refused(JOIN_PENDING, { part: ADDRESS_PART })(
      `Service ${host} has no address to share yet`,
      'Wait for it, or see its Events.',
      { retryable: true },
    ),
  /** A setting that the cloud fixes at creation was edited. Everything else goes on. */
  fixedField: (fields: readonly string[]) =>
    refused('FieldFixed', { part: 'placement' })(
      `this load balancer cannot be moved to the new ${fields.join(', ')}`,
      'Undo the edit. To apply it, create the Service again, which interrupts traffic and may change its address.',
    ),
};

/** For a look-up or a check that throws. Any error but a refusal is thrown on. */
export function problemFrom(error: unknown, concerns: Problem['concerns'] = 'service'): Problem {
  if (!isKind(error, 'invalid', 'refused', 'quota')) throw error;
  const { message: cause, fix, retryable } = error;
  if (error.kind === 'invalid') return { ...problems.invalid(cause, fix), concerns };
  if (error.kind === 'quota')
    return { kind: 'quota', reason: 'QuotaExceeded', cause, fix, concerns, retryable };
  if (typeof concerns === 'string') return { ...problems.unsupported(cause, fix, { retryable }), concerns };
  return concerns.part === ADDRESS_PART
    ? problems.address(cause, fix, { retryable })
    : problems.port(concerns.part, cause, fix, { retryable });
}

export function errorOf([first, ...others]: readonly [Problem, ...Problem[]]): FairleadError {
  const all = [first, ...others];
  const distinct = (texts: (string | undefined)[]) => [...new Set(texts)].filter(Boolean);
  return new FairleadError(first.kind, distinct(all.map(({ cause }) => cause)).join('; '), {
    fix: distinct(all.map(({ fix }) => fix)).join(' ') || undefined,
    retryable: all.some(({ retryable }) => retryable),
    reasons: all.map(({ reason }) => reason),
  });
}

export function noticeOf(problem: Problem): Notice {
  const text = explain(errorOf([problem]));
  return refusal(problem.reason, text.charAt(0).toUpperCase() + text.slice(1));
}
