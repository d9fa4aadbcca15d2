import { cidrContains, createRuntime, HttpClient, HttpError, isIp, isKind, withQuery } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import type { Failure, HttpReply, HttpRequest, Query, Runtime } from '@fairlead/core';
import { TokenBucket } from 'limiter';
import * as z from 'zod';
import type { Credential } from './credential.ts';
import { authorityOf, credentialsOf, type Credentials } from './credentials.ts';
import { loadKubeConfig, rereader, type KubeConfig, type KubernetesOptions } from './kubeconfig.ts';

export interface KubernetesRequest extends Omit<HttpRequest, 'url' | 'body'> {
  /** Such as `/api/v1/nodes`. */
  path: string;
  query?: Query | undefined;
}

interface ClientSetup extends KubernetesOptions {
  config: KubeConfig;
  credentials: Credentials;
  authority: Credentials;
  runtime: Runtime;
  maxOpenRequests?: number | undefined;
}

export const NO_RETRY = { attempts: 1, firstMs: 0, maxMs: 0 };

/** What we present to the server, and whom we trust to have signed its certificate. */
interface Handshake {
  credential: Credential;
  authority: Credential;
}

const statusSchema = z.object({
  kind: z.literal('Status'),
  message: z.string().optional(),
  reason: z.string().optional(),
});

function readFailure(body: unknown, { status }: HttpReply): Failure | undefined {
  const { data } = statusSchema.safeParse(body);
  const fix =
    status === 403 ? "Check the controller's RBAC role; fairlead doctor lists what is missing." : undefined;
  return data && { message: data.message, code: data.reason, fix };
}

/** As with kubectl, credentials do not cross a network in the clear. */
function mayCarryCredentials(server: string): boolean {
  const { protocol, hostname } = new URL(server);
  const loopback =
    ['localhost', '[::1]'].includes(hostname) || (isIp(hostname) && cidrContains('127.0.0.0/8', hostname));
  return protocol === 'https:' || loopback;
}

/** Requests to the API server, with credentials that renew themselves and a rate limit. */
export class KubernetesClient {
  readonly server: string;
  readonly #setup: ClientSetup;
  readonly #bucket: TokenBucket | undefined;
  readonly #forks: KubernetesClient[] = [];
  /** One pool for each client certificate and CA; the last but one may still have requests open. */
  readonly #pools = new Map<string, HttpClient>();

  constructor(setup: ClientSetup) {
    const { config, qps = 200, burst = 400 } = setup;
    this.#setup = setup;
    this.server = config.server;
    if (qps <= 0) return;
    this.#bucket = new TokenBucket({
      bucketSize: Math.max(1, burst),
      tokensPerInterval: qps,
      interval: 1000,
    });
    this.#bucket.content = this.#bucket.bucketSize;
  }

  /** A client with its own connections and rate limit, which closes with this one. */
  fork(
    changes: Partial<Pick<ClientSetup, 'credentials' | 'runtime' | 'maxOpenRequests' | 'qps' | 'burst'>> = {},
  ) {
    const fork = new KubernetesClient({ ...this.#setup, ...changes });
    this.#forks.push(fork);
    return fork;
  }

  async request(request: KubernetesRequest): Promise<HttpReply> {
    if (this.#bucket) await abortable(this.#bucket.removeTokens(1), request.signal);
    const send = (handshake: Handshake) =>
      this.#pool(handshake).request(this.#signed(request, handshake.credential));
    const handshake = await this.#handshake(request);
    try {
      return await send(handshake);
    } catch (error) {
      if (!(await this.#renewedAfter(error, handshake, request))) throw error;
      return send(await this.#handshake(request));
    }
  }

  /** A long-lived reply. It fails if either side refuses the other, and the next call has new credentials. */
  async *stream(request: KubernetesRequest): AsyncGenerator<Buffer> {
    const handshake = await this.#handshake(request);
    try {
      yield* this.#pool(handshake).stream(this.#signed(request, handshake.credential));
    } catch (error) {
      await this.#renewedAfter(error, handshake, request);
      throw error;
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values(), ...this.#forks].map((part) => part.close()));
  }

  async #handshake({ signal }: KubernetesRequest): Promise<Handshake> {
    const credential = await abortable(this.#setup.credentials.get(), signal);
    return { credential, authority: await this.#setup.authority.get() };
  }

  /** Resolves to whether there is now something else to try. */
  async #renewedAfter(error: unknown, used: Handshake, { signal }: KubernetesRequest): Promise<boolean> {
    const { credentials, authority } = this.#setup;
    if (error instanceof HttpError)
      return error.status === 401 && abortable(credentials.replace(used.credential), signal);
    // An `auth` error without a reply means that we did not trust the server's certificate.
    return isKind(error, 'auth') && abortable(authority.replace(used.authority), signal);
  }

  #signed(
    { path, query, ...request }: KubernetesRequest,
    { token, basic, headers }: Credential,
  ): HttpRequest {
    const given = token ? `Bearer ${token}` : basic && `Basic ${basic}`;
    const authorization = mayCarryCredentials(this.server) ? given : undefined;
    const url = withQuery(this.server + path, query);
    return { ...request, url, headers: { ...headers, authorization, ...request.headers } };
  }

  #pool({ credential: { cert, key }, authority: { ca } }: Handshake): HttpClient {
    const id = `${cert}${ca}`;
    const known = this.#pools.get(id);
    if (known) return known;
    const { config, runtime, userAgent, env, maxOpenRequests } = this.#setup;
    const pool = new HttpClient({
      api: 'kubernetes',
      runtime,
      readFailure,
      tls: { ...config.tls, ca, cert, key },
      env: config.proxyUrl ? { HTTP_PROXY: config.proxyUrl, HTTPS_PROXY: config.proxyUrl } : env,
      userAgent,
      maxOpenRequests,
      timeoutMs: 30_000,
    });
    for (const [oldId, old] of [...this.#pools].slice(0, -1)) {
      this.#pools.delete(oldId);
      void old.close();
    }
    this.#pools.set(id, pool);
    return pool;
  }
}

/** Loads the config and the credentials. It sends nothing to the API server. */
export async function connectKubernetes(
  options: KubernetesOptions & { runtime?: Partial<Runtime> | undefined } = {},
): Promise<KubernetesClient> {
  const runtime = createRuntime(options.runtime);
  const config = await loadKubeConfig(options);
  const readConfig = rereader(config, options);
  const credentials = credentialsOf(config.source, readConfig, options.env ?? process.env, runtime);
  const authority = authorityOf(readConfig, runtime);
  await Promise.all([credentials.get(), authority.get()]);
  return new KubernetesClient({ ...options, config, credentials, authority, runtime });
}
