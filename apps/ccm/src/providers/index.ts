import { pathToFileURL } from 'node:url';
import { explain, FairleadError, type CloudFactory, type Provider } from '@fairlead/core';

const cloudstack = async () => (await import('@fairlead/cloudstack')).createCloudStackCloud;

/** By the value of `--cloud-provider`. Only the chosen one is loaded. */
export const providers = {
  openstack: async () => (await import('./openstack.ts')).createOpenStackCloud,
  cloudstack,
  'external-cloudstack': cloudstack,
  azure: async () => (await import('@fairlead/azure-nsg')).createAzureCloud,
} satisfies Record<string, () => Promise<CloudFactory>>;

/** What the command needs of a `Provider`. */
export type NamedCloud = Pick<Provider, 'name' | 'createCloud'>;

const isPath = (name: string) => /^\.{0,2}\/|\.[cm]?[jt]s$/.test(name);

/** `name` is that of one of `given`, of a built-in provider, or of a package or file whose default export is a provider. */
export async function loadProvider(name: string, given: readonly NamedCloud[]): Promise<CloudFactory> {
  const own = given.find((provider) => provider.name === name);
  if (own) return own.createCloud;
  const builtIn = Object.entries(providers).find(([known]) => known === name.toLowerCase());
  if (builtIn) return builtIn[1]();

  const names = [...given.map((provider) => provider.name), ...Object.keys(providers)].join(', ');
  const fail = (cause: string, fix: string) =>
    new FairleadError('config', `--cloud-provider: "${name}" ${cause}`, { fix });
  const loaded = (await import(isPath(name) ? pathToFileURL(name).href : name).catch((error: unknown) => {
    throw fail(
      `is not one of ${names}, and cannot be loaded (${explain(error)})`,
      'Give one of those, a package that is installed beside @fairlead/ccm, or the path of a file.',
    );
  })) as { default?: Partial<NamedCloud> };
  if (typeof loaded.default?.createCloud === 'function') return loaded.default.createCloud;
  throw fail('does not have a provider as its default export', 'Export what defineProvider returns.');
}
