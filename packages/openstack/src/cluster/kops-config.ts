import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { FairleadError, readConfigFile, readIni, type Environment, type IniSchema } from '@fairlead/core';
import type { ConfigSource } from '../config/load.ts';
import { hasSecret } from '../config/login.ts';
import { globalKeys } from '../config/schema.ts';
import { fillFrom, readEnvironment } from '../config/sources.ts';

const { authUrl, username, userId, password, domainId, domainName, tenantId, tenantName, region } =
  globalKeys;

const kopsSchema = {
  sections: {
    Default: {
      keys: {
        authUrl: { ...authUrl, key: 'identity' },
        username: { ...username, key: 'user' },
        ...{ userId, password, domainId, domainName, tenantId, tenantName },
      },
    },
    Global: { keys: { region } },
  },
  retired: ['Swift', 'Cinder', 'Neutron', 'Nova', 'Designate'],
} as const satisfies IniSchema;

/** Adds kops' own file as the last source of credentials, after the caller's and the `OS_*` variables. */
export async function withKopsConfig(
  source: ConfigSource,
  env: Environment,
): Promise<ConfigSource & { warnings: string[] }> {
  const { configFile, credentials: given = {} } = source;
  if (
    configFile ||
    source.configText ||
    hasSecret(given) ||
    given.cloud ||
    given.useClouds ||
    given.cloudsFile ||
    env.OS_CLOUD
  ) {
    return { ...source, warnings: [] };
  }
  const variables = readEnvironment(env);
  const file = env.OPENSTACK_CREDENTIAL_FILE || (env.HOME && join(env.HOME, '.openstack/config'));
  const present = file && (env.OPENSTACK_CREDENTIAL_FILE || existsSync(file));
  if (hasSecret(variables) && (variables.region || !present)) return { ...source, warnings: [] };
  if (!present) {
    throw new FairleadError('config', 'there are no OpenStack credentials', {
      fix: 'Set the OS_* variables or OS_CLOUD, or write ~/.openstack/config.',
    });
  }
  const { sections, warnings } = readIni(await readConfigFile(file), file, kopsSchema);
  const { caFile, certFile, keyFile, endpointType } = variables;
  const login = hasSecret(variables)
    ? variables
    : { ...sections.Default, caFile, certFile, keyFile, endpointType };
  return {
    credentials: fillFrom(given, { ...login, region: variables.region ?? sections.Global.region }),
    warnings,
  };
}
