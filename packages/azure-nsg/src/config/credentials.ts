import { readFile } from 'node:fs/promises';
import { explain, FairleadError, parseReply, printable, withQuery } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import type { Call, Environment, HttpClient, Runtime } from '@fairlead/core';
import * as z from 'zod';
import { same } from '../api/ids.ts';
import type { Endpoints } from './endpoints.ts';
import type { LoadedConfig } from './parse.ts';
import { pfxToPem } from './pfx.ts';
import { ONE_TENANT } from './settings.ts';

const RENEW_BEFORE_MS = 4 * 60_000;
const LOGIN_TIMEOUT_MS = 60_000;

/** The shape of every credential of `@azure/identity`. */
export interface Credential {
  getToken(
    scope: string,
    options?: { abortSignal?: AbortSignal },
  ): Promise<{ token: string; expiresOnTimestamp: number } | null>;
}

const loadLibrary = () => import('@azure/identity');

/** The one kind that is configured, in upstream's order. There is no chain to fall down. */
export async function createCredential(
  loaded: LoadedConfig,
  endpoints: Endpoints,
  env: Environment,
  http: HttpClient,
  { secrets }: Runtime,
): Promise<Credential> {
  const { config, errorAt } = loaded;
  const tokenFilePath =
    env.AZURE_FEDERATED_TOKEN_FILE ||
    (config.useFederatedWorkloadIdentityExtension ? config.aadFederatedTokenFile : undefined);
  const secret = env.AZURE_CLIENT_SECRET || config.aadClientSecret;
  secrets.protect('azure client secret', secret);
  secrets.protect('azure certificate password', config.aadClientCertPassword);
  secrets.protect('azure identity header', env.IDENTITY_HEADER);
  const tenantId = env.AZURE_TENANT_ID || config.tenantId;
  if (tenantId && !same(config.networkResourceTenantID ?? tenantId, tenantId))
    throw errorAt('networkResourceTenantID', 'a network in another tenant is not supported', ONE_TENANT);
  if (!tokenFilePath && config.useFederatedWorkloadIdentityExtension) {
    throw errorAt(
      'useFederatedWorkloadIdentityExtension',
      'workload identity needs aadFederatedTokenFile or AZURE_FEDERATED_TOKEN_FILE',
    );
  }
  if (!tokenFilePath && config.useManagedIdentityExtension)
    return managedIdentity(config.userAssignedIdentityID, env, http);

  const clientId = env.AZURE_CLIENT_ID || config.aadClientId;
  if (!tokenFilePath && !secret && !config.aadClientCertPath) {
    throw errorAt(
      'aadClientSecret',
      'gives no credentials',
      'Set useFederatedWorkloadIdentityExtension, useManagedIdentityExtension, aadClientSecret or aadClientCertPath.',
    );
  }
  if (!tenantId || !/^[\w.-]+$/.test(tenantId))
    throw errorAt('tenantId', "tenantId must be the tenant's id or domain");
  if (!clientId) throw errorAt('aadClientId', 'aadClientId is required');
  if (!endpoints.login.startsWith('https:'))
    throw errorAt('cloud', `the login endpoint ${endpoints.login} does not use HTTPS`);

  const options = { authorityHost: endpoints.login, disableInstanceDiscovery: endpoints.custom };
  if (tokenFilePath)
    return new (await loadLibrary()).WorkloadIdentityCredential({
      ...options,
      tenantId,
      clientId,
      tokenFilePath,
    });
  if (secret) return new (await loadLibrary()).ClientSecretCredential(tenantId, clientId, secret, options);
  const certificate = {
    certificate: await readCertificate(loaded),
    ...(config.aadClientCertPassword !== undefined && { certificatePassword: config.aadClientCertPassword }),
  };
  return new (await loadLibrary()).ClientCertificateCredential(tenantId, clientId, certificate, {
    ...options,
    sendCertificateChain: true,
  });
}

async function readCertificate({
  config: { aadClientCertPath = '', aadClientCertPassword },
  texts,
  errorAt,
}: LoadedConfig): Promise<string> {
  const file = await readFile(aadClientCertPath).catch((error: unknown) => {
    throw errorAt('aadClientCertPath', `the certificate cannot be read (${explain(error)})`);
  });
  const text = file.toString();
  texts.set(aadClientCertPath, text);
  if (text.includes('-----BEGIN CERTIFICATE-----')) return text;
  return pfxToPem(file, aadClientCertPassword).catch((error: unknown) => {
    throw errorAt(
      'aadClientCertPath',
      `${aadClientCertPath} is no PEM file, and cannot be read as PFX (${printable(explain(error), 200)})`,
      'Check aadClientCertPassword, or convert the file with: openssl pkcs12 -in client.pfx -out client.pem',
    );
  });
}

const identityToken = z.object({ access_token: z.string(), expires_on: z.coerce.number() });

async function managedIdentity(
  id: string | undefined,
  env: Environment,
  http: HttpClient,
): Promise<Credential> {
  const byResource = /\/subscriptions\//i.test(id ?? '');
  const { IDENTITY_ENDPOINT: endpoint, IDENTITY_HEADER: header } = env;
  if (!endpoint || endpoint === process.env.IDENTITY_ENDPOINT) {
    const { ManagedIdentityCredential } = await loadLibrary();
    return id && byResource
      ? new ManagedIdentityCredential({ resourceId: id })
      : new ManagedIdentityCredential(id === undefined ? {} : { clientId: id });
  }
  // The library sees only the process's own variables, and would ask the metadata address instead of this endpoint.
  return {
    async getToken(scope, options) {
      const query = {
        'api-version': '2019-08-01',
        resource: scope.replace(/\/\.default$/, ''),
        [byResource ? 'mi_res_id' : 'client_id']: id,
      };
      const request = {
        url: withQuery(endpoint, query),
        headers: { 'x-identity-header': header },
        signal: options?.abortSignal,
      };
      const reply = parseReply(
        await http.request({ ...request, method: 'GET', operation: 'token_get' }),
        identityToken,
      );
      return { token: reply.access_token, expiresOnTimestamp: reply.expires_on * 1000 };
    },
  };
}

/** One token for all requests, and one login however many find it expired. */
export class Tokens {
  readonly #credential: Credential;
  readonly #scope: string;
  readonly #runtime: Runtime;
  #current: { token: string; renewAt: number } | undefined;
  #login: Promise<string> | undefined;

  constructor(credential: Credential, { audience }: Endpoints, runtime: Runtime) {
    this.#credential = credential;
    this.#scope = `${audience.replace(/\/+$/, '')}/.default`;
    this.#runtime = runtime;
  }

  async get({ signal }: Call, refused?: string): Promise<string> {
    if (this.#current && this.#current.token !== refused && this.#runtime.clock.now() < this.#current.renewAt)
      return this.#current.token;
    this.#login ??= this.#logIn().finally(() => (this.#login = undefined));
    return abortable(this.#login, signal);
  }

  async #logIn(): Promise<string> {
    const { secrets, clock } = this.#runtime;
    try {
      const granted = await this.#credential.getToken(this.#scope, {
        abortSignal: AbortSignal.timeout(LOGIN_TIMEOUT_MS),
      });
      if (!granted) throw new Error('no token was given');
      secrets.protect('azure token', granted.token);
      const lifeMs = granted.expiresOnTimestamp - Date.now();
      this.#current = {
        token: granted.token,
        renewAt: clock.now() + Math.max(lifeMs - RENEW_BEFORE_MS, lifeMs / 2),
      };
      return granted.token;
    } catch (error) {
      if (error instanceof FairleadError) throw error;
      throw new FairleadError(
        'auth',
        `the login to Azure failed: ${printable(secrets.redact(explain(error)), 500)}`,
        {
          fix: 'Check the credentials in the cloud config.',
        },
      );
    }
  }
}
