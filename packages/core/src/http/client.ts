import { request as send, type Dispatcher } from 'undici';
import { AdaptiveLimit } from '../async/adaptive-limit.ts';
import { backoffMs, type Backoff } from '../async/backoff.ts';
import { hedged } from '../async/hedge.ts';
import { explain, FairleadError, isKind, isTransient } from '../errors.ts';
import type { Call, Runtime } from '../runtime.ts';
import { createConnections, type Connections, type Environment, type TlsOptions } from './dispatcher.ts';
import { Latencies } from './latencies.ts';
import { paceOf } from './pace.ts';
import { toHttpError, type FailureReader, type HttpReply } from './reply.ts';

/** Whatever is open when a server begins to throttle is refused, so the first burst is a small one. */
const FIRST_OPEN_REQUESTS = 8;
export const MAX_REPLY_BYTES = 64 * 2 ** 20;
/** A longer Retry-After goes to the caller, in the error, instead of being waited out here. */
const LONGEST_PAUSE_MS = 60_000;
const NEVER_SENT = new Set([
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'EHOSTUNREACH',
  'UND_ERR_CONNECT_TIMEOUT',
]);

export interface RetryPolicy extends Backoff {
  attempts: number;
}

export interface HttpClientOptions {
  /** Names the API in metrics. */
  api: string;
  runtime: Runtime;
  readFailure: FailureReader;
  tls?: TlsOptions | undefined;
  /** Where the proxy variables come from. The default is the process's environment. */
  env?: Environment | undefined;
  userAgent?: string | undefined;
  timeoutMs?: number | undefined;
  maxOpenRequests?: number | undefined;
  retry?: RetryPolicy | undefined;
}

export interface HttpRequest extends Call {
  method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  url: string | URL;
  /** A label of low cardinality, such as `loadbalancer_create`. */
  operation: string;
  headers?: Record<string, string | undefined> | undefined;
  json?: unknown;
  /** A function is called for each attempt, for bodies that carry a time. */
  body?: string | (() => string) | undefined;
  /**
   * `read` changes nothing (a login is one). `repeatable` does no harm twice. `once` is sent again
   * only when it surely was not processed. The default follows the method: POST and PATCH are `once`.
   */
  effect?: 'read' | 'repeatable' | 'once' | undefined;
  /** Statuses beyond 2xx that are answers, not failures. */
  accept?: readonly number[] | undefined;
  timeoutMs?: number | undefined;
  retry?: RetryPolicy | undefined;
}

const EFFECTS = {
  GET: 'read',
  HEAD: 'read',
  PUT: 'repeatable',
  DELETE: 'repeatable',
  POST: 'once',
  PATCH: 'once',
};
const DEFAULT_RETRY: RetryPolicy = { attempts: 4, firstMs: 200, maxMs: 5000 };
const THROTTLED_ATTEMPTS = 10;
const HEDGE_GAP_MS = 500;

/** Pooled HTTP with deadlines, a budget and safe retries. It never follows a redirect. */
export class HttpClient {
  readonly #options: HttpClientOptions;
  readonly #connections: Connections;
  readonly #budget: AdaptiveLimit;
  readonly #latencies = new Latencies();
  #hedgedAt = -Infinity;
  #hasAnswered = false;
  #isClosed = false;

  constructor(options: HttpClientOptions) {
    this.#options = options;
    this.#connections = createConnections(options.tls ?? {}, options.env ?? process.env);
    const [{ clock }, most] = [options.runtime, options.maxOpenRequests ?? 32];
    this.#budget = new AdaptiveLimit(clock, {
      first: Math.min(FIRST_OPEN_REQUESTS, most),
      fewest: 4,
      most,
      growth: 0.25,
    });
  }

  /** Rejects with an `HttpError` for a failing status, and a `FairleadError` when no reply came. */
  async request(request: HttpRequest): Promise<HttpReply> {
    const { firstReplyMs } = this.#options.runtime;
    if (firstReplyMs === undefined || this.#hasAnswered) return this.#retrying(request);
    const silence = new AbortController();
    const message = `${sourceOf(request)}: no answer within ${firstReplyMs / 1000} s`;
    const error = new FairleadError('timeout', message, { retryable: false, outcomeUnknown: true });
    const timer = setTimeout(() => this.#hasAnswered || silence.abort(error), firstReplyMs);
    const signal = AbortSignal.any([silence.signal, request.signal ?? silence.signal]);
    return this.#retrying({ ...request, signal }).finally(() => clearTimeout(timer));
  }

  async #retrying(request: HttpRequest): Promise<HttpReply> {
    const policy = request.retry ?? this.#options.retry ?? DEFAULT_RETRY;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#budget.run(() => this.#send(request), request);
      } catch (error) {
        const pause = pauseBeforeRetry(error, request, policy, attempt);
        if (pause === undefined || this.#isClosed) throw error;
        await this.#options.runtime.clock.sleep(pause, request.signal);
      }
    }
  }

  /** A long-lived reply, outside the budget and with no retry. Silence for `timeoutMs` ends it. */
  async *stream(request: HttpRequest): AsyncGenerator<Buffer> {
    try {
      const response = await this.#open(request, request.signal);
      if (response.statusCode !== 200) throw this.#failure(await readReply(request, response));
      yield* response.body as AsyncIterable<Buffer>;
    } catch (error) {
      throw this.#explainLoss(error, request, false);
    }
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#connections.close();
  }

  /** Many callers can wait on one shared read, so one that seems to hang is sent a second time. */
  async #send(request: HttpRequest): Promise<HttpReply> {
    const { clock } = this.#options.runtime;
    const pace = paceOf(this.#options.runtime, request.url);
    if (pace.isLimited) await pace.wait(request.signal);
    if (effectOf(request) !== 'read') return this.#attempt(request);
    const afterMs = this.#latencies.overdueMs(request.operation);
    const mayRepeat = () => {
      // When every read is slow, copies would only add to the server's load.
      if (this.#isClosed || clock.now() - this.#hedgedAt < HEDGE_GAP_MS) return false;
      this.#hedgedAt = clock.now();
      return true;
    };
    return hedged((signal) => this.#attempt({ ...request, signal }), {
      afterMs,
      mayRepeat,
      signal: request.signal,
    });
  }

  async #attempt(request: HttpRequest): Promise<HttpReply> {
    const { api, runtime } = this.#options;
    const { signal, method, operation } = request;
    signal?.throwIfAborted();
    const writes = effectOf(request) !== 'read';
    if (writes) runtime.beforeWrite?.();

    const deadline = new AbortController();
    const stop = () => deadline.abort();
    const timer = setTimeout(stop, this.#timeoutMs(request));
    signal?.addEventListener('abort', stop);
    const begunAt = runtime.clock.now();
    let status: number | undefined;
    let failure: unknown;
    try {
      const response = await this.#open(request, deadline.signal);
      this.#hasAnswered = true;
      const reply = await readReply(request, response);
      status = reply.status;
      if (status >= 300 && !request.accept?.includes(status)) throw this.#failure(reply);
      return reply;
    } catch (error) {
      failure = this.#explainLoss(error, request, deadline.signal.aborted);
      throw failure;
    } finally {
      clearTimeout(timer);
      if (writes) runtime.afterWrite?.();
      signal?.removeEventListener('abort', stop);
      if (!signal?.aborted) {
        const durationMs = runtime.clock.now() - begunAt;
        const { host } = new URL(request.url);
        const struggled = isTransient(failure) || this.#latencies.noteReply(operation, durationMs).isSlow;
        this.#budget.record(begunAt, struggled);
        paceOf(runtime, request.url).noteReply(
          isKind(failure, 'throttled') && failure.retryAfterMs === undefined,
        );
        runtime.onRequest?.({ api, operation, method, host, status, durationMs, budget: this.#budget.state });
      }
    }
  }

  #open(request: HttpRequest, signal: AbortSignal | undefined): Promise<Dispatcher.ResponseData> {
    const { method, json, body } = request;
    const url = new URL(request.url);
    return send(url, {
      dispatcher: this.#options.runtime.dispatcher ?? this.#connections.for(url),
      method,
      signal,
      headers: {
        accept: 'application/json',
        'user-agent': this.#options.userAgent ?? 'fairlead',
        'content-type': json === undefined ? undefined : 'application/json',
        ...request.headers,
      },
      body: json === undefined ? (typeof body === 'function' ? body() : body) : JSON.stringify(json),
      headersTimeout: this.#timeoutMs(request),
      bodyTimeout: this.#timeoutMs(request),
    });
  }

  #timeoutMs(request: HttpRequest): number {
    return request.timeoutMs ?? this.#options.timeoutMs ?? 60_000;
  }

  #failure(reply: HttpReply) {
    return toHttpError(reply, this.#options.readFailure, (text) =>
      this.#options.runtime.secrets.redact(text),
    );
  }

  /** The library's error is not kept as the cause: it can hold the request, and so a secret. */
  #explainLoss(error: unknown, request: HttpRequest, timedOut: boolean): unknown {
    if (request.signal?.aborted) return request.signal.reason;
    if (error instanceof FairleadError) return error;
    const code = String((error as { code?: unknown }).code);
    if (timedOut || /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(code)) {
      const message = `${sourceOf(request)}: no answer within ${this.#timeoutMs(request) / 1000} s`;
      return new FairleadError('timeout', message, { outcomeUnknown: true });
    }
    const message = `${sourceOf(request)}: ${this.#options.runtime.secrets.redact(explain(error) || code)}`;
    if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
      return new FairleadError('auth', message, {
        fix: "Configure the CA that signed the server's certificate.",
      });
    }
    return new FairleadError('unavailable', message, { outcomeUnknown: !NEVER_SENT.has(code) });
  }
}

function effectOf(request: HttpRequest): string {
  return request.effect ?? EFFECTS[request.method];
}

function sourceOf({ method, url }: HttpRequest): string {
  const { origin, pathname } = new URL(url);
  return `${method} ${origin}${pathname}`;
}

function pauseBeforeRetry(error: unknown, request: HttpRequest, policy: RetryPolicy, attempt: number) {
  if (!(error instanceof FairleadError) || !isTransient(error)) return undefined;
  if (error.outcomeUnknown && effectOf(request) === 'once') return undefined;
  const patient = error.kind === 'throttled' && policy.attempts > 1;
  if (attempt >= (patient ? Math.max(THROTTLED_ATTEMPTS, policy.attempts) : policy.attempts))
    return undefined;
  const pause = Math.max(error.retryAfterMs ?? 0, backoffMs(policy, attempt));
  return pause > LONGEST_PAUSE_MS ? undefined : pause;
}

async function readReply(request: HttpRequest, response: Dispatcher.ResponseData): Promise<HttpReply> {
  const source = sourceOf(request);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response.body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) {
      throw new FairleadError(
        'failed',
        `${source}: the reply is larger than ${MAX_REPLY_BYTES / 2 ** 20} MiB`,
      );
    }
    chunks.push(chunk);
  }
  const headers = Object.fromEntries(
    Object.entries(response.headers).map(([name, value]) => [name, String(value)]),
  );
  return { status: response.statusCode, headers, text: Buffer.concat(chunks).toString(), source };
}
