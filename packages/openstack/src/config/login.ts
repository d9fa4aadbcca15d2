import { createSecureContext } from 'node:tls';
import { X509Certificate } from 'node:crypto';
import { configError, explain, readConfigFile, type TlsOptions } from '@fairlead/core';
import type { CatalogChoice } from '../client/catalog.ts';
import type { GlobalSettings } from './schema.ts';

/** The body of a request for a token, or a token to use as it is. */
type Method = { auth: { identity: object; scope?: object | undefined } } | { token: string };

export interface Login extends CatalogChoice {
  authUrl: string;
  /** In the order to try them. */
  methods: Method[];
  tls: TlsOptions;
  /** What to tell a person when Keystone refuses. */
  hint: string;
}

export const SECRET_FIELDS = ['password', 'token', 'applicationCredentialSecret', 'trusteePassword'] as const;

export function hasSecret(settings: GlobalSettings): boolean {
  return SECRET_FIELDS.some((field) => settings[field]);
}

type Fail = (cause: string, fix: string) => never;

/** `source` names where the settings came from, for errors. */
export async function buildLogin(settings: GlobalSettings, source: string): Promise<Login> {
  const fail: Fail = (cause, fix) => {
    throw configError(source, undefined, cause, fix);
  };
  const { authUrl, region, endpointType } = settings;
  if (!authUrl) fail('auth-url is not set', "Set it in [Global] to Keystone's address, or set OS_AUTH_URL.");
  const wrapped = SECRET_FIELDS.some((field) => /^(['`]).*\1$/s.test(settings[field] ?? ''));
  return {
    authUrl,
    region,
    endpointType,
    methods: methodsOf(settings, fail),
    tls: await readTls(settings, fail),
    hint: wrapped
      ? 'The secret is in single quotes or backticks, which count as part of it. Use double quotes.'
      : `Check the user, secret, project and domain in ${source}.`,
  };
}

function methodsOf(settings: GlobalSettings, fail: Fail): Method[] {
  const { token, trustId, applicationCredentialId: id, applicationCredentialName: name } = settings;
  const secret = settings.applicationCredentialSecret;
  const password = (trustId ? settings.trusteePassword : undefined) ?? settings.password;
  const method = (kind: string, details: object, scope?: object): Method => ({
    auth: { identity: { methods: [kind], [kind]: details }, scope },
  });
  const methods: Method[] = [];
  if (token) {
    if (!/^[\x21-\x7e]+$/.test(token))
      fail('token holds a space or a character outside ASCII', 'Copy it again.');
    const scope = scopeOf(settings, fail);
    methods.push(scope ? method('token', { id: token }, scope) : { token });
  }
  if (password) {
    methods.push(
      method('password', { user: { ...userOf(settings, fail), password } }, scopeOf(settings, fail)),
    );
  } else if (secret) {
    if (!id && !name)
      fail('the application credential has a secret and no id', 'Set application-credential-id.');
    // It carries its own project, and Keystone refuses any scope beside it.
    methods.push(
      method('application_credential', id ? { id, secret } : { name, secret, user: userOf(settings, fail) }),
    );
  }
  if (methods.length > 0) return methods;
  return (id ?? name)
    ? fail('the application credential has no secret', 'Set application-credential-secret.')
    : fail(
        'there is no password, application credential or token',
        'Set one in [Global], in secure.yaml or in OS_PASSWORD.',
      );
}

function domainOf(id: string | undefined, name: string | undefined): object | undefined {
  if (id) return { id };
  return name ? { name } : undefined;
}

function userOf(settings: GlobalSettings, fail: Fail): object {
  const id = (settings.trustId ? settings.trusteeId : undefined) ?? settings.userId;
  if (id) return { id };
  if (!settings.username) fail('no user is named', 'Set username or user-id.');
  const domain =
    domainOf(settings.userDomainId, settings.userDomainName) ??
    domainOf(settings.domainId, settings.domainName) ??
    domainOf(settings.tenantDomainId, settings.tenantDomainName) ??
    fail('username has no domain', 'Set user-domain-name or domain-name; most clouds use "Default".');
  return { name: settings.username, domain };
}

function scopeOf(settings: GlobalSettings, fail: Fail): object | undefined {
  if (settings.trustId) return { 'OS-TRUST:trust': { id: settings.trustId } };
  if (settings.tenantId) return { project: { id: settings.tenantId } };
  const shared = domainOf(settings.domainId, settings.domainName);
  if (!settings.tenantName) return shared && { domain: shared };
  const domain =
    domainOf(settings.tenantDomainId, settings.tenantDomainName) ??
    shared ??
    domainOf(settings.userDomainId, settings.userDomainName) ??
    fail('tenant-name has no domain', 'Set tenant-domain-name or domain-name; most clouds use "Default".');
  return { project: { name: settings.tenantName, domain } };
}

async function readTls(
  { caFile, certFile, keyFile, tlsInsecure }: GlobalSettings,
  fail: Fail,
): Promise<TlsOptions> {
  if (!certFile !== !keyFile) fail('only one of cert-file and key-file is set', 'Set both, or neither.');
  const [ca, cert, key] = await Promise.all(
    [caFile, certFile, keyFile].map(async (file) => file && readConfigFile(file)),
  );
  const check = (file: string | undefined, cause: string, load: () => unknown) => {
    try {
      if (file) load();
    } catch (error) {
      throw configError(file ?? '', undefined, `${cause} (${explain(error)})`);
    }
  };
  check(caFile, 'holds no PEM certificate', () => new X509Certificate(ca ?? ''));
  check(certFile, 'holds no PEM certificate', () => new X509Certificate(cert ?? ''));
  check(keyFile, `is not the PEM key of ${certFile}`, () => createSecureContext({ cert, key: key || ' ' }));
  return { ca, cert, key, insecure: tlsInsecure === 'true' };
}
