import type { Failure, HttpReply } from '@fairlead/core';
import * as z from 'zod';

const coded = z.object({ code: z.string().nullish(), message: z.string().nullish() });
export const armError = coded.extend({ details: z.array(coded).nullish() });

/** The first match decides. The useful code is often among the details. */
const MEANINGS: [RegExp, Failure][] = [
  [
    /^(AnotherOperationInProgress|RetryableError|PreconditionFailed|Canceled|OperationPreempted)/,
    { kind: 'conflict' },
  ],
  // Only a create sends no frontends, so this one met a load balancer that was there after all.
  [/^DeletingAllIpConfigs/, { kind: 'conflict' }],
  [/Throttl|TooManyRequests/, { kind: 'throttled' }],
  [
    /^(ResourceGroup|Subscription)NotFound$/,
    { kind: 'refused', retryable: true, fix: 'Check the subscription and the resource group.' },
  ],
  [/LimitReached|LimitExceeded|Quota/, { kind: 'quota', fix: 'Raise the quota, or free some of it.' }],
  [
    /AuthorizationFailed$/,
    { kind: 'auth', fix: "Give the controller's identity the Network Contributor role there." },
  ],
  [/InUse|Reference|CannotBeDeleted|ScopeLocked|OperationNotAllowed/, { kind: 'refused', retryable: true }],
];

export function interpret({ code, message, details }: z.infer<typeof armError>): Failure {
  const all = [{ code, message }, ...(details ?? [])];
  const meaning = MEANINGS.find(([pattern]) => all.some((part) => pattern.test(part.code ?? '')))?.[1];
  const messages = new Set(all.map((part) => part.message));
  return {
    ...meaning,
    code: code ?? undefined,
    message: `${all.map((part) => part.code).join(', ')}: ${[...messages].join(' ')}`,
  };
}

export function readFailure(body: unknown, { status }: HttpReply): Failure | undefined {
  const { data } = z.object({ error: armError }).safeParse(body);
  if (!data) return undefined;
  // An API version that is not served gives a 404 too, which says nothing about the resource.
  const mayMislead = status === 404 && !data.error.code?.endsWith('NotFound');
  return { ...(mayMislead && { kind: 'refused' }), ...interpret(data.error) };
}
