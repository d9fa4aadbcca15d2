import { createRuntime, HttpClient, watchConfig, type Call, type CloudOptions } from '@fairlead/core';
import { configReader } from '@fairlead/core/internal';
import { Arm } from './api/client.ts';
import { readFailure } from './api/errors.ts';
import { providerPath } from './api/ids.ts';
import { securityGroup } from './api/resources.ts';
import { changedFields } from './api/changes.ts';
import { createCredential, Tokens, type Credential } from './config/credentials.ts';
import { findEndpoints, type Endpoints } from './config/endpoints.ts';
import { loadConfig, type AzureConfig, type LoadedConfig } from './config/parse.ts';
import { credentialKeys } from './config/settings.ts';

export interface AzureOptions extends Omit<CloudOptions, 'cluster'> {
  /** Replaces the credentials that the config names. */
  credential?: Credential | undefined;
}

export interface Connection {
  arm: Arm;
  config: AzureConfig;
  endpoints: Endpoints;
  warnings: string[];
  /** Throws a `config` error if the security group does not exist. */
  checkGroup(call: Call): Promise<void>;
  close(): Promise<void>;
}

export const networkSubscription = (config: AzureConfig) =>
  config.networkResourceSubscriptionID ?? config.subscriptionId;

/** The path of the network resources in a group. The default is the cluster's group. */
export function networkPath(config: AzureConfig, group = config.resourceGroup): string {
  return providerPath('Network', networkSubscription(config), group);
}

export function securityGroupId(config: AzureConfig): string {
  return `${networkPath(config, config.securityGroupResourceGroup)}/networkSecurityGroups/${config.securityGroupName}`;
}

/** Reads azure.json, logs in, and follows changes to its credentials. */
export async function openConnection(options: AzureOptions): Promise<Connection> {
  const { env = process.env, userAgent } = options;
  const runtime = createRuntime(options.runtime);
  const first = await loadConfig(options);
  const { config, warnings } = first;
  for (const message of warnings) runtime.logger.warn({}, message);
  const http = new HttpClient({ api: 'azure', runtime, readFailure, env, userAgent });

  async function logIn(loaded: LoadedConfig, endpoints: Endpoints): Promise<Arm> {
    const credential = options.credential ?? (await createCredential(loaded, endpoints, env, http, runtime));
    const tokens = new Tokens(credential, endpoints, runtime);
    await tokens.get({});
    return new Arm(http, endpoints, tokens, runtime);
  }

  const checkGroup = async (arm: Arm, call: Call) => {
    if (await arm.get(securityGroupId(config), securityGroup, call)) return;
    const fix = "Name the security group of the nodes' subnet.";
    throw first.errorAt('securityGroupName', `${securityGroupId(config)} does not exist`, fix);
  };

  try {
    const endpoints = await findEndpoints(first, env, http);
    const arm = await logIn(first, endpoints);
    const watching = new AbortController();
    let { texts } = first;
    const watch = watchConfig({
      runtime,
      read: configReader(options),
      signal: watching.signal,
      files: () => [...texts.keys()],
      loaded: texts,
      async reload() {
        const next = await loadConfig(options);
        const renewed = await logIn(next, endpoints);
        // New credentials must read the group if the old ones can. Node controllers alone never need it.
        await checkGroup(renewed, {}).catch(async (error: unknown) => {
          const [old] = await Promise.allSettled([checkGroup(arm, {})]);
          if (old.status === 'fulfilled') throw error;
        });
        arm.tokens = renewed.tokens;
        texts = next.texts;
        const keys = changedFields(config, next.config).flatMap(({ field }) =>
          field in credentialKeys ? [] : field,
        );
        if (keys.length > 0)
          runtime.logger.warn({ keys }, 'these changes to the cloud config take effect at the next start');
      },
    });
    const close = async () => {
      watching.abort();
      await Promise.all([http.close(), watch]);
    };
    return { arm, config, endpoints, warnings, close, checkGroup: (call) => checkGroup(arm, call) };
  } catch (error) {
    await http.close();
    throw error;
  }
}
