import { values, type CloudFactory } from '@fairlead/core';

const cloudstack = async () => (await import('@fairlead/cloudstack')).createCloudStackCloud;

/** By the value of `--cloud-provider`. Only the chosen one is loaded. */
export const providers = {
  openstack: async () => (await import('./openstack.ts')).createOpenStackCloud,
  cloudstack,
  'external-cloudstack': cloudstack,
  azure: async () => (await import('@fairlead/azure-nsg')).createAzureCloud,
} satisfies Record<string, () => Promise<CloudFactory>>;

export const providerName = values.oneOf(...(Object.keys(providers) as (keyof typeof providers)[]));
