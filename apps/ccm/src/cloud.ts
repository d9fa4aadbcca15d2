import { configFromSecret, type KubernetesClient } from '@fairlead/controller';
import type { Cloud, CloudOptions } from '@fairlead/core';
import type { Invocation } from './command.ts';
import type { controllerFlags } from './flags/controller.ts';
import { flagError } from './flags/parse.ts';
import { USER_AGENT } from './options.ts';
import { loadProvider, providers } from './providers/index.ts';

/** `connect` is called only for a config that is in a Secret. */
export type OpenCloud = (
  context: Pick<CloudOptions, 'cluster' | 'runtime'>,
  connect: () => Promise<KubernetesClient>,
) => Promise<Cloud>;

/** Loads the provider that the flags name. It sends nothing yet. */
export async function cloudOpener(invocation: Invocation<typeof controllerFlags>): Promise<OpenCloud> {
  const { flags, env, signal, providers: given } = invocation;
  const { provider, cloudConfig, secretName, secretNamespace, secretKey, userAgent = [] } = flags;
  if (!provider) {
    const names = [...given.map(({ name }) => name), ...Object.keys(providers)];
    throw flagError('--cloud-provider is required', `Give one of ${names.join(', ')}, or see --help.`);
  }
  const createCloud = await loadProvider(provider, given);
  const common = { env, userAgent: [...userAgent, USER_AGENT].join(' ') };
  if (cloudConfig) return (context) => createCloud({ ...context, ...common, configFile: cloudConfig });
  if (!secretName)
    throw flagError(
      '--cloud-config is required',
      'Name the file, or a Secret with --cloud-config-secret-name.',
    );
  const secret = { namespace: secretNamespace, name: secretName, key: secretKey };
  return async (context, connect) =>
    createCloud({ ...context, ...common, ...configFromSecret(await connect(), secret, { signal }) });
}
