import { HttpError, type Failure, type FailureReader } from '@fairlead/core';
import * as z from 'zod';

export const errorBody = z.object({
  errorcode: z.coerce.number(),
  errortext: z.string().default('no message'),
});

const NO_ROOM: Failure = {
  kind: 'quota',
  fix: "Release a public address, or have the account's limit or the zone's range raised.",
};

const MEANINGS: Record<number, Failure> = {
  401: {
    kind: 'auth',
    fix: "Check api-key and secret-key, and this machine's clock: each signature expires.",
  },
  // CloudStack never says 404, so it cannot mean that something is gone.
  404: { kind: 'unavailable' },
  431: { kind: 'refused' },
  432: { kind: 'auth', fix: "Grant the command to the account's role." },
  531: { kind: 'auth', fix: 'Check project-id, and that the account owns the machines and their network.' },
  532: NO_ROOM,
  533: NO_ROOM,
  535: NO_ROOM,
  536: { kind: 'conflict' },
  537: { kind: 'conflict' },
};

/** One code covers a bad value and a missing object, so only the text tells them apart. */
const MISSING =
  /entity does not exist|unable to find|invalid (load balancer|ip address id)|not ready for firewall/i;

export function interpret({ errorcode, errortext }: z.infer<typeof errorBody>): Failure {
  const meaning: Failure | undefined =
    errorcode === 431 && MISSING.test(errortext) ? { kind: 'not-found' } : MEANINGS[errorcode];
  const waitMs = errorcode === 429 ? /(\d{1,9})\]? ms/.exec(errortext)?.[1] : undefined;
  return {
    ...meaning,
    message: errortext,
    code: String(errorcode),
    retryAfterMs: waitMs ? Number(waitMs) : undefined,
  };
}

/** Whether the account's role lacks the command. Bad keys are 401 too, with another text. */
export function isDenial(error: unknown): boolean {
  if (!(error instanceof HttpError)) return false;
  return error.status === 432 || (error.status === 401 && /not available for user/.test(error.message));
}

/** Resolves to undefined where the account's role lacks the command. */
export function unlessDenied<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (!isDenial(error)) throw error;
    return undefined;
  });
}

export const readFailure: FailureReader = (body, { text }) => {
  const error = errorBody.safeParse(Object.values(body ?? {})[0]).data;
  if (error) return interpret(error);
  // A proxy may quote the request, and a signature can be replayed until it expires.
  return /signature=/i.test(text)
    ? { kind: 'unavailable', message: 'a reply that quotes the request' }
    : undefined;
};
