import { parseReply, path, type Call } from '@fairlead/core';
import type { OpenStack } from '@fairlead/openstack';
import { unlessForbidden } from '@fairlead/openstack/internal';
import * as z from 'zod';

const providerList = z.object({
  service_providers: z.array(z.object({ service_type: z.string(), name: z.string(), default: z.boolean() })),
});
const quotaList = z.object({ quota: z.record(z.string(), z.number()) });

async function read<T>(
  openstack: OpenStack,
  path: string,
  operation: string,
  schema: z.ZodType<T>,
  call: Call,
) {
  const { signal, priority } = call;
  const request = { method: 'GET', path, operation, signal, priority } as const;
  const reply = await unlessForbidden(openstack.request('network', request));
  return reply && parseReply(reply, schema);
}

/** The load balancer providers. Undefined where the cloud does not show them. */
export async function listProviders(openstack: OpenStack, call: Call) {
  const reply = await read(openstack, '/service-providers', 'service_provider_list', providerList, call);
  return reply?.service_providers.filter(({ service_type }) => service_type.startsWith('LOADBALANCER'));
}

/** The project's limits, by Neutron's name for each kind. Empty where the cloud does not show them. */
export async function readQuotas(openstack: OpenStack, call: Call): Promise<Record<string, number>> {
  return (
    (await read(openstack, path`/quotas/${openstack.projectId}`, 'quota_get', quotaList, call))?.quota ?? {}
  );
}
