import { configError, FairleadError, type Environment } from '@fairlead/core';
import { isUnset } from '@fairlead/core/internal';
import { globalKeys, type GlobalSettings } from './schema.ts';

/** OpenStack's own names for the login keys. clouds.yaml has them under `auth`; variables add `OS_`. */
export const AUTH_NAMES = {
  authUrl: ['auth_url'],
  username: ['username'],
  userId: ['user_id', 'userid'],
  password: ['password'],
  tenantId: ['project_id', 'tenant_id'],
  tenantName: ['project_name', 'tenant_name'],
  domainId: ['domain_id'],
  domainName: ['domain_name'],
  userDomainId: ['user_domain_id', 'default_domain'],
  userDomainName: ['user_domain_name'],
  tenantDomainId: ['project_domain_id'],
  tenantDomainName: ['project_domain_name'],
  applicationCredentialId: ['application_credential_id'],
  applicationCredentialName: ['application_credential_name'],
  applicationCredentialSecret: ['application_credential_secret'],
  trustId: ['trust_id'],
  token: ['token', 'auth_token'],
};

export const CONNECTION_NAMES = {
  region: ['region_name'],
  endpointType: ['endpoint_type', 'interface'],
  caFile: ['cacert'],
  certFile: ['cert'],
  keyFile: ['key'],
};

/** Reads values that go by other names, with the parsers of cloud.conf. `label` names a value in errors. */
export function readNamed(
  names: Partial<Record<keyof GlobalSettings, string[]>>,
  lookUp: (name: string) => unknown,
  source: string,
  label = (name: string) => name,
): GlobalSettings {
  const entries = Object.entries(names).flatMap(([field, spellings]) => {
    const setting = globalKeys[field as keyof GlobalSettings];
    return spellings.toReversed().flatMap((name) => {
      const value = lookUp(name) ?? '';
      try {
        if (typeof value !== 'string')
          throw new FairleadError('invalid', 'it must be text; put it in quotes');
        return isUnset(setting, value) ? [] : [[field, setting.type.parse(value)]];
      } catch (error) {
        throw error instanceof FairleadError
          ? configError(source, undefined, `${label(name)}: ${error.message}`)
          : error;
      }
    });
  });
  return Object.fromEntries(entries) as GlobalSettings;
}

export function readEnvironment(env: Environment): GlobalSettings {
  const variable = (name: string) => `OS_${name.toUpperCase()}`;
  return readNamed(
    { ...AUTH_NAMES, ...CONNECTION_NAMES },
    (name) => env[variable(name)],
    'the environment',
    variable,
  );
}

/** An id and a name for one thing. A source that gives either decides both. */
const PAIRS: (keyof GlobalSettings)[][] = [
  ['userId', 'username'],
  ['tenantId', 'tenantName'],
  ['domainId', 'domainName'],
  ['userDomainId', 'userDomainName'],
  ['tenantDomainId', 'tenantDomainName'],
  ['applicationCredentialId', 'applicationCredentialName'],
];

/** `settings`, with what it leaves unset taken from `fallback`. */
export function fillFrom(settings: GlobalSettings, fallback: GlobalSettings): GlobalSettings {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined && value !== '');
  const decided = new Set<string>(PAIRS.filter((pair) => pair.some((field) => settings[field])).flat());
  return Object.fromEntries([...Object.entries(fallback).filter(([field]) => !decided.has(field)), ...given]);
}
