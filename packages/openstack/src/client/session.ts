import { explain, FairleadError, HttpClient, HttpError, isKind, withQuery } from '@fairlead/core';
import { abortable, backoffMs } from '@fairlead/core/internal';
import type { HttpClientOptions, HttpReply, RetryPolicy } from '@fairlead/core';
import type { Login } from '../config/login.ts';
import type { ServiceName } from './catalog.ts';
import type { ServiceRequest } from './definition.ts';
import { failureReader } from './failures.ts';
import { logIn, type Grant } from './keystone.ts';

export interface SessionOptions extends Pick<
  HttpClientOptions,
  'runtime' | 'env' | 'userAgent' | 'timeoutMs'
> {
  retry?: { read: RetryPolicy; write: RetryPolicy } | undefined;
}

/** The share of a token's life after which a new one is fetched, while the old one still serves. */
const RENEW_AFTER = 0.8;
/** Keystone can lock an account that sends a wrong password too often. */
const AFTER_REFUSAL = { firstMs: 1000, maxMs: 30_000 };

/** One set of credentials: its token, and a connection pool and request budget for each service. */
export class Session {
  readonly #login: Login;
  readonly #options: SessionOptions;
  readonly #clients = new Map<string, HttpClient>();
  readonly #open = new Set<Promise<unknown>>();
  readonly #closed = new AbortController();
  #grant!: Grant;
  #renewAt = Infinity;
  #renewal: Promise<void> | undefined;
  #refusals = 0;

  private constructor(login: Login, options: SessionOptions) {
    this.#login = login;
    this.#options = options;
  }

  static async open(login: Login, options: SessionOptions): Promise<Session> {
    const session = new Session(login, options);
    try {
      session.#accept(await logIn(session.#client('identity'), login));
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  get grant(): Grant {
    return this.#grant;
  }

  request(service: ServiceName, request: ServiceRequest): Promise<HttpReply> {
    const reply = this.#authorised(service, request).finally(() => this.#open.delete(reply));
    this.#open.add(reply);
    return reply;
  }

  /** Resolves once the requests that are open now have ended. */
  async drained(): Promise<void> {
    await Promise.allSettled(this.#open);
  }

  async close(): Promise<void> {
    this.#closed.abort(new FairleadError('fenced', 'the OpenStack connection is closed'));
    await Promise.all([...this.#clients.values()].map((client) => client.close()));
  }

  async #authorised(service: ServiceName, request: ServiceRequest): Promise<HttpReply> {
    const { clock, logger } = this.#options.runtime;
    if (clock.now() >= this.#renewAt) {
      this.#renewAt = clock.now() + (this.#grant.lifetimeMs * (1 - RENEW_AFTER)) / 4;
      this.#renew().catch((error: unknown) =>
        logger.warn({ cause: explain(error) }, 'could not renew the token'),
      );
    }
    const grant = this.#grant;
    try {
      return await this.#send(service, request, grant);
    } catch (error) {
      if (!(error instanceof HttpError && error.status === 401)) throw error;
      // A 401 comes before the service has seen the request, so even a create can be sent again.
      if (this.#grant === grant) await abortable(this.#renew(), request.signal);
      return await this.#send(service, request, this.#grant);
    }
  }

  #send(service: ServiceName, request: ServiceRequest, { catalog, token }: Grant): Promise<HttpReply> {
    const { root, base } = catalog.require(service);
    return this.#client(service).request({
      retry: this.#options.retry?.[request.method === 'GET' ? 'read' : 'write'],
      ...request,
      url: withQuery((request.unversioned ? root : base) + request.path, request.query),
      headers: { ...request.headers, 'x-auth-token': token },
    });
  }

  #renew(): Promise<void> {
    return (this.#renewal ??= this.#logInAgain().finally(() => (this.#renewal = undefined)));
  }

  async #logInAgain(): Promise<void> {
    const { clock } = this.#options.runtime;
    if (this.#refusals > 0) await clock.sleep(backoffMs(AFTER_REFUSAL, this.#refusals), this.#closed.signal);
    try {
      const grant = await logIn(this.#client('identity'), this.#login);
      checkSameProject(this.#grant, grant);
      this.#accept(grant);
    } catch (error) {
      if (isKind(error, 'auth', 'config')) this.#refusals++;
      throw error;
    }
  }

  #accept(grant: Grant): void {
    const { clock, secrets } = this.#options.runtime;
    secrets.protect('openstack session', grant.token);
    this.#grant = grant;
    this.#renewAt = clock.now() + grant.lifetimeMs * RENEW_AFTER;
    this.#refusals = 0;
  }

  #client(service: ServiceName | 'identity'): HttpClient {
    this.#closed.signal.throwIfAborted();
    const client =
      this.#clients.get(service) ??
      new HttpClient({
        ...this.#options,
        retry: this.#options.retry?.read,
        api: 'openstack',
        tls: this.#login.tls,
        readFailure: failureReader(service),
      });
    this.#clients.set(service, client);
    return client;
  }
}

/** In another project every server and load balancer would seem to be gone. */
export function checkSameProject(before: Grant, after: Grant): void {
  if (before.projectId === after.projectId) return;
  throw new FairleadError(
    'config',
    `the credentials are now for project ${after.projectId}, not ${before.projectId}`,
    {
      fix: 'If the move is meant, restart the program.',
    },
  );
}
