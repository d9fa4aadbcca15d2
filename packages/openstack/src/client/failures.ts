import { HttpError, type Failure, type FailureReader } from '@fairlead/core';
import * as z from 'zod';
import type { ServiceName } from './catalog.ts';

const QUOTA: Failure = {
  kind: 'quota',
  fix: "Free some of the project's resources, or have its quota raised.",
};
const EXHAUSTED: Failure = { kind: 'quota', fix: 'Free an address on that network, or choose another.' };

const IN_USE: Failure = { kind: 'refused', retryable: true, code: 'IpAddressInUse' };

const URL_TOO_LONG: Failure = { code: 'UrlTooLong', message: 'the URL is longer than the server takes' };
const TOO_LARGE: Failure = {
  code: 'TooLarge',
  message: 'the request is larger than the server takes',
  fix: "Have max_request_body_size, or the proxy's limit, raised.",
};

/** Neutron's error types whose HTTP status misleads. */
const NEUTRON_TYPES: Record<string, Failure> = {
  OverQuota: QUOTA,
  IpAddressGenerationFailure: EXHAUSTED,
  ExternalIpAddressExhausted: EXHAUSTED,
  // An unknown path, which says nothing about any resource.
  HTTPNotFound: { kind: 'unavailable' },
  ExternalGatewayForFloatingIPNotFound: {
    kind: 'refused',
    retryable: true,
    fix: "Connect the port's subnet to a router whose gateway is on that external network.",
  },
  NoEligibleBackend: { kind: 'failed', outcomeUnknown: true },
  NoEligibleLbaasAgent: { kind: 'failed', outcomeUnknown: true },
  NoActiveLbaasAgent: { kind: 'failed', outcomeUnknown: true },
  DriverError: { kind: 'failed', outcomeUnknown: true },
  // LBaaS v1 sends these as 500.
  VipExists: { kind: 'conflict' },
  MemberExists: { kind: 'conflict' },
  StateInvalid: { kind: 'conflict' },
};

/** Octavia's errors have no type, so the text decides. The codes are Neutron's where it has one. */
const OCTAVIA_TEXTS: [status: number, text: RegExp, failure: Failure][] = [
  [409, /is immutable|^Invalid state /, { code: 'StateInvalid' }],
  // From Octavia 17 these two begin like an address in use, so they come before it.
  [409, /Quota exceeded/, { ...QUOTA, code: 'OverQuota' }],
  [409, /No more IP addresses available/, { ...EXHAUSTED, code: 'IpAddressGenerationFailure' }],
  [409, /^The VIP IP address is already in use/, IN_USE],
  [409, /already|duplicate/i, { code: 'Duplicate' }],
  [403, /^Quota has been met/, { ...QUOTA, code: 'OverQuota' }],
  [500, /Quota exceeded/, { ...QUOTA, code: 'OverQuota' }],
  [500, /No more IP addresses available/, { ...EXHAUSTED, code: 'IpAddressGenerationFailure' }],
  [500, /already allocated/, IN_USE],
  [501, /./, { kind: 'refused', code: 'NotSupported' }],
];

const message = z.object({ message: z.string() });
const neutronError = z.object({ NeutronError: message.extend({ type: z.string() }) });
const octaviaError = z.object({ faultstring: z.string() });
const keystoneError = z.object({ error: message });
const novaError = z.record(z.string(), message);
const flatError = message.extend({ type: z.string().optional() });

const readNeutron: FailureReader = (body) => {
  const error = neutronError.safeParse(body).data?.NeutronError;
  return error && { ...NEUTRON_TYPES[error.type], message: error.message, code: error.type };
};

const readOctavia: FailureReader = (body, reply) => {
  const text = octaviaError.safeParse(body).data?.faultstring;
  if (text === undefined) return undefined;
  const known = OCTAVIA_TEXTS.find(([status, pattern]) => status === reply.status && pattern.test(text));
  const isQuota = known?.[2].kind === 'quota';
  return {
    ...known?.[2],
    message: isQuota ? text.replace(/^The VIP IP address is already in use: /, '') : text,
  };
};

const readNova: FailureReader = (body, { status }) => {
  const [code, error] = Object.entries(novaError.safeParse(body).data ?? {})[0] ?? [];
  if (!error || code === 'error' || (status === 404 && code !== 'itemNotFound')) return undefined;
  const overQuota = (status === 403 || status === 413) && /quota|exceeded|exceeds/i.test(error.message);
  return { ...(overQuota && QUOTA), message: error.message, code };
};

const readFlat: FailureReader = (body) => {
  const error = flatError.safeParse(body).data;
  const text = error?.message.replaceAll('<br />', '');
  return error && { ...(error.type === 'over_quota' && QUOTA), message: text, code: error.type };
};

const readBarbican: FailureReader = (body) => {
  const error = z.object({ description: z.string() }).safeParse(body).data;
  return error && { message: error.description };
};

/** Keystone's middleware answers 401 and 503 in front of every service. */
const readMiddleware: FailureReader = (body, { status }) => {
  const error = keystoneError.safeParse(body).data?.error;
  return status === 404 || !error ? undefined : error;
};

/** At login, a 404 is an unknown credential, trust or token. */
const readKeystone: FailureReader = (body, { status }) => {
  const error = keystoneError.safeParse(body).data?.error;
  return error && { ...error, kind: status === 404 || status === 400 ? 'auth' : undefined };
};

const READERS: Record<ServiceName | 'identity', FailureReader> = {
  identity: readKeystone,
  network: readNeutron,
  lbaas: readNeutron,
  'load-balancer': readOctavia,
  compute: readNova,
  volume: readNova,
  image: readFlat,
  dns: readFlat,
  'key-manager': readBarbican,
};

export function failureReader(service: ServiceName | 'identity'): FailureReader {
  return (body, reply) => {
    const failure = READERS[service](body, reply) ?? readMiddleware(body, reply);
    // Nova, Cinder and Designate use 413 for a quota too. Any other comes from a size limit, in any format.
    if (reply.status === 413 && failure?.kind !== 'quota') return TOO_LARGE;
    // Gunicorn says 400 where other web servers say 414.
    const tooLong =
      reply.status === 414 ||
      (reply.status === 400 && !failure && /Request Line is too large/.test(reply.text));
    return tooLong ? URL_TOO_LONG : failure;
  };
}

/** Whether the error carries one of Neutron's error types, or one of the codes given to Octavia's texts. */
export function hasCode(error: unknown, ...codes: string[]): error is HttpError {
  return error instanceof HttpError && codes.includes(error.code ?? '');
}

/** The load balancer is pending or in ERROR, and so refused a write that is otherwise fine. */
export function isBusy(error: unknown): boolean {
  return hasCode(error, 'StateInvalid');
}

/** An operator may change a policy, so its refusal is believed only for this long. */
export const FORBIDDEN_FOR_MS = 3_600_000;

/** For a call that the work can do without. Resolves to undefined where a policy answers 403. */
export async function unlessForbidden<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof HttpError && error.status === 403 && error.kind === 'auth') return undefined;
    throw error;
  }
}
