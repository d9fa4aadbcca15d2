const RETRY_HELPS = {
  /** The Service or another argument is wrong. Only an edit helps. */
  invalid: false,
  /** The request is well formed, but this cloud cannot do it safely. */
  refused: false,
  /** A config file or flag is wrong. */
  config: false,
  /** A write was stopped before it was sent: a dry run, a paused Service or a lost Lease. */
  fenced: false,
  auth: true,
  'not-found': true,
  /** The cloud changed under us, or is busy with the same object. Read again and plan again. */
  conflict: true,
  quota: true,
  throttled: true,
  unavailable: true,
  timeout: true,
  /** The cloud accepted an operation, and it failed. */
  failed: true,
  /** Waiting for an operator, because too much seems to have vanished at once. */
  held: true,
} as const;

export type ErrorKind = keyof typeof RETRY_HELPS;

export interface ErrorDetails {
  /** What a person can do about it, as a sentence. */
  fix?: string | undefined;
  /** Overrides what the kind implies. */
  retryable?: boolean | undefined;
  retryAfterMs?: number | undefined;
  /** The write may have been applied although it seemed to fail. Look before repeating it. */
  outcomeUnknown?: boolean | undefined;
  /** For a refused spec, the reason of each refusal, as Events have them. */
  reasons?: readonly string[] | undefined;
  cause?: unknown;
}

const BRAND = Symbol.for('fairlead.error');

export class FairleadError extends Error {
  /** A backend can bring its own copy of core, so `instanceof` looks for a brand and not for this class. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (this !== FairleadError) return Object.prototype.isPrototypeOf.call(this.prototype, value as object);
    return typeof value === 'object' && value !== null && BRAND in value;
  }

  static {
    Object.defineProperty(this.prototype, BRAND, { value: true });
  }

  override name = 'FairleadError';
  readonly kind: ErrorKind;
  readonly fix: string | undefined;
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;
  readonly outcomeUnknown: boolean;
  readonly reasons: readonly string[];

  constructor(kind: ErrorKind, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.kind = kind;
    this.fix = details.fix;
    this.retryable = details.retryable ?? RETRY_HELPS[kind];
    this.retryAfterMs = details.retryAfterMs;
    this.outcomeUnknown = details.outcomeUnknown ?? false;
    this.reasons = details.reasons ?? [];
  }
}

export function isKind(error: unknown, ...kinds: ErrorKind[]): error is FairleadError {
  return error instanceof FairleadError && kinds.includes(error.kind);
}

/** Whether the same call may succeed in a moment, with nobody's help. */
export function isTransient(error: unknown): boolean {
  return isKind(error, 'throttled', 'unavailable', 'timeout') && error.retryable;
}

export function configError(file: string, line: number | undefined, cause: string, fix?: string) {
  return new FairleadError('config', `${file}${line === undefined ? '' : `:${line}`}: ${cause}`, { fix });
}

/** The cause and the fix in one line, for an Event, a condition or a terminal. */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const fix = error instanceof FairleadError && error.fix;
  return fix ? `${error.message.replace(/\.$/, '')}. ${fix}` : error.message;
}

/** Resolves to undefined where the cloud says that the thing is not there. */
export async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (isKind(error, 'not-found')) return undefined;
    throw error;
  }
}

/** Like `Promise.all`, but fails only once everything has ended, so no write outlives its pass. */
export async function allFinished<T>(work: Iterable<Promise<T>>): Promise<T[]> {
  return (await Promise.allSettled(work)).map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}
