import { createSecureContext } from 'node:tls';
import { configError, explain, readConfigFile, type Environment, type Runtime } from '@fairlead/core';
import { describeError } from '../describe.ts';
import type { Credential } from './credential.ts';
import { runExecPlugin } from './exec-plugin.ts';
import type { KubeConfig } from './kubeconfig.ts';

const REREAD_MS = 60_000;
const RETRY_MS = 5000;

/** Keeps a credential fresh. While a new one cannot be had, the old one stays in use. */
export class Credentials {
  readonly #name: string;
  readonly #runtime: Runtime;
  readonly #load: () => Promise<Credential>;
  #current: Credential | undefined;
  #loading: Promise<Credential> | undefined;
  #renewAt = -Infinity;

  constructor(name: string, runtime: Runtime, load: () => Promise<Credential>) {
    this.#name = name;
    this.#runtime = runtime;
    this.#load = load;
  }

  async get(): Promise<Credential> {
    if (!this.#current) return this.#renew();
    // Renewal is early, so nobody waits for it: a slow plugin must not cost the Lease.
    if (this.#runtime.clock.now() >= this.#renewAt) void this.#renew();
    return this.#current;
  }

  /** After a refusal. Resolves to whether there is now something else to try. */
  async replace(refused: Credential): Promise<boolean> {
    const { token, cert, ca } = this.#current === refused ? await this.#renew() : await this.get();
    return token !== refused.token || cert !== refused.cert || ca !== refused.ca;
  }

  #renew(): Promise<Credential> {
    return (this.#loading ??= this.#loadOrKeep().finally(() => (this.#loading = undefined)));
  }

  async #loadOrKeep(): Promise<Credential> {
    const { clock, secrets, logger } = this.#runtime;
    try {
      const fresh = await this.#load();
      for (const part of ['token', 'basic', 'key'] as const)
        secrets.protect(`${this.#name} ${part}`, fresh[part]);
      const lifeMs = fresh.expiresAt ? Date.parse(fresh.expiresAt) - Date.now() : Infinity;
      this.#renewAt = clock.now() + Math.max(RETRY_MS, lifeMs * 0.8);
      return (this.#current = fresh);
    } catch (error) {
      if (!this.#current) throw error;
      logger.warn({ cause: describeError(error, secrets) }, 'cannot renew the Kubernetes credentials');
      this.#renewAt = clock.now() + RETRY_MS;
      return this.#current;
    }
  }
}

const nextReading = () => new Date(Date.now() + REREAD_MS).toISOString();

/** The cluster's CA, read again each minute, since a rotation replaces it in place. */
export function authorityOf(readConfig: () => Promise<KubeConfig>, runtime: Runtime): Credentials {
  return new Credentials('cluster CA', runtime, async () => ({
    ca: (await readConfig()).tls.ca,
    expiresAt: nextReading(),
  }));
}

export function credentialsOf(
  source: string,
  readConfig: () => Promise<KubeConfig>,
  env: Environment,
  runtime: Runtime,
): Credentials {
  return new Credentials(source, runtime, async () => {
    const config = await readConfig();
    const { user } = config;
    runtime.secrets.protect(`${source} password`, user.password);
    const own = await readOwnCredential(config);
    const credential =
      user.exec && !own.token && !own.cert ? await runExecPlugin(user.exec, config, env, runtime) : own;
    checkCredential(credential, source);
    return { ...credential, headers: { 'impersonate-user': user.as, 'impersonate-uid': user['as-uid'] } };
  });
}

async function readOwnCredential({ user }: KubeConfig): Promise<Credential> {
  const { tokenFile, 'client-certificate': certFile, 'client-key': keyFile, username, password = '' } = user;
  const token = (tokenFile ? await readConfigFile(tokenFile) : user.token)?.trim();
  if (tokenFile && !token) throw configError(tokenFile, undefined, 'holds no token');
  return {
    token,
    basic: username && Buffer.from(`${username}:${password}`).toString('base64'),
    cert: user['client-certificate-data'] ?? (certFile && (await readConfigFile(certFile))),
    key: user['client-key-data'] ?? (keyFile && (await readConfigFile(keyFile))),
    // The kubelet and certificate managers replace these files in place.
    expiresAt: tokenFile || certFile ? nextReading() : undefined,
  };
}

function checkCredential({ token = '', cert, key }: Credential, source: string): void {
  const fail = (cause: string) => configError(source, undefined, cause);
  if (/[^\x21-\x7e]/.test(token))
    throw fail('the token holds a space, a line break or a character beyond ASCII');
  if (!cert !== !key) throw fail('a client certificate and its key must be given together');
  try {
    if (cert) createSecureContext({ cert, key });
  } catch (error) {
    throw fail(`the client certificate and key are not a PEM pair (${explain(error)})`);
  }
}
