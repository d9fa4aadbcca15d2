import { hash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { parseReply, type Runtime } from '@fairlead/core';
import * as z from 'zod';
import { describeError } from '../describe.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { optional } from '../kubernetes/schemas.ts';
import { accessReviewSchema } from '../permissions.ts';
import { RecentMap } from '../recent-map.ts';
import type { ServingOptions } from './options.ts';

const CACHE_MS = 10_000;
const REMEMBERED = 1024;
const REVIEW = {
  method: 'POST',
  effect: 'read',
  timeoutMs: 10_000,
  retry: { attempts: 2, firstMs: 200, maxMs: 200 },
} as const;

const userSchema = z.object({
  username: z.string().default(''),
  uid: optional(z.string()),
  groups: optional(z.array(z.string())),
  extra: optional(z.record(z.string(), z.array(z.string()))),
});
const tokenReviewSchema = z.object({
  status: z.object({ authenticated: optional(z.boolean()), user: optional(userSchema) }),
});

type User = z.infer<typeof userSchema>;

const ANONYMOUS: User = { username: 'system:anonymous', groups: ['system:unauthenticated'] };

function certificateUser(socket: TLSSocket): User | undefined {
  const subject = socket.authorized
    ? (socket.getPeerCertificate().subject as Record<string, string | string[] | undefined> | undefined)
    : undefined;
  if (typeof subject?.CN !== 'string') return undefined;
  return { username: subject.CN, groups: [subject.O ?? [], 'system:authenticated'].flat() };
}

/** Lets the API server say who a client is, and whether it may read a path. */
export class Access {
  readonly #options: ServingOptions;
  readonly #clients: { authentication: KubernetesClient; authorization: KubernetesClient };
  readonly #runtime: Runtime;
  readonly #users = new RecentMap<{ value: User | undefined; until: number }>(REMEMBERED);
  readonly #decisions = new RecentMap<{ value: boolean; until: number }>(REMEMBERED);

  constructor(
    options: ServingOptions,
    clients: { authentication: KubernetesClient; authorization: KubernetesClient },
    runtime: Runtime,
  ) {
    this.#options = options;
    this.#clients = clients;
    this.#runtime = runtime;
  }

  /** The status to refuse with, or undefined. Whatever cannot be checked is refused. */
  async refusal(request: IncomingMessage, path: string): Promise<number | undefined> {
    const { alwaysAllowPaths = ['/healthz', '/readyz', '/livez'] } = this.#options;
    const covers = (open: string) => {
      const pattern = open.replace(/^\/?/, '/');
      return pattern.endsWith('*') ? path.startsWith(pattern.slice(0, -1)) : path === pattern;
    };
    if (alwaysAllowPaths.some(covers)) return undefined;
    const user = await this.#identify(request).catch((error: unknown) => this.#complain(error));
    if (!user) return 401;
    if (user.groups?.includes('system:masters')) return undefined;
    try {
      return (await this.#mayRead(user, path)) ? undefined : 403;
    } catch (error) {
      if (user === ANONYMOUS) return 403;
      this.#complain(error);
      return 500;
    }
  }

  async #identify(request: IncomingMessage): Promise<User | undefined> {
    const certified = certificateUser(request.socket as TLSSocket);
    const token = /^bearer +(\S+)/i.exec(request.headers.authorization ?? '')?.[1];
    if (certified || !token) return certified ?? ANONYMOUS;
    const { clock } = this.#runtime;
    const key = hash('sha256', token);
    const known = this.#users.get(key);
    if (known && known.until > clock.now()) return known.value;
    const reply = await this.#clients.authentication.request({
      ...REVIEW,
      path: '/apis/authentication.k8s.io/v1/tokenreviews',
      operation: 'tokenreview_create',
      json: { spec: { token } },
    });
    const { authenticated, user } = parseReply(reply, tokenReviewSchema).status;
    const value = authenticated ? user : undefined;
    this.#users.set(key, { value, until: clock.now() + (this.#options.authenticationCacheMs ?? CACHE_MS) });
    return value;
  }

  async #mayRead({ username, ...user }: User, path: string): Promise<boolean> {
    const { clock } = this.#runtime;
    const spec = { ...user, user: username, nonResourceAttributes: { verb: 'get', path } };
    const key = hash('sha256', JSON.stringify(spec));
    const known = this.#decisions.get(key);
    if (known && known.until > clock.now()) return known.value;
    const reply = await this.#clients.authorization.request({
      ...REVIEW,
      path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      operation: 'subjectaccessreview_create',
      json: { spec },
    });
    const value = parseReply(reply, accessReviewSchema).status.allowed;
    const lastsMs = (value ? this.#options.allowedCacheMs : this.#options.deniedCacheMs) ?? CACHE_MS;
    this.#decisions.set(key, { value, until: clock.now() + lastsMs });
    return value;
  }

  #complain(error: unknown): undefined {
    const { logger, secrets } = this.#runtime;
    logger.warn(
      { cause: describeError(error, secrets) },
      'cannot check a client; bind system:auth-delegator to the controller',
    );
  }
}
