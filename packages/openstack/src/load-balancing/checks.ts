import { explain, FairleadError, parseReply, path, unlessMissing } from '@fairlead/core';
import type { Call, Finding, Quota } from '@fairlead/core';
import * as z from 'zod';
import { unlessForbidden } from '../client/failures.ts';
import { marksOn } from './tags.ts';
import type { OpenStack } from '../connection.ts';
import type { Subnet } from '../resources/network.ts';

const LOW_HEADROOM = 3;

/** Turns a failure into a finding, so that the other checks still run. */
export async function finding(check: string, run: () => Promise<Omit<Finding, 'check'>>): Promise<Finding> {
  try {
    return { check, ...(await run()) };
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    const fix = error.fix ?? "Check that the endpoint is reachable, and the user's roles in the project.";
    return { check, level: 'error', message: error.message, fix };
  }
}

/** Whether a router joins the subnet to the external network, as a floating IP needs. */
export function checkRouting(
  { network }: OpenStack,
  subnet: Subnet,
  externalId: string,
  call: Call,
): Promise<Finding> {
  return finding('routing', async () => {
    const [ports, routers = []] = await Promise.all([
      network.ports.all({ fixed_ips: subnet.id }, call),
      unlessForbidden(network.routers.all({}, call)),
    ]);
    const joining = routers.find(
      ({ id, external_gateway_info: gateway }) =>
        gateway?.network_id === externalId && ports.some((port) => port.device_id === id),
    );
    const route = `subnet ${subnet.cidr} to the external network ${externalId}`;
    if (joining) return { level: 'ok', message: `router ${joining.name || joining.id} joins ${route}` };
    return {
      level: 'warning',
      message: `no router that this project can see joins ${route}`,
      fix: 'Add the subnet to a router whose gateway is on that network, or floating IPs cannot be attached.',
    };
  });
}

/**
 * Whether floating IPs can be marked. Only a write would show a policy that forbids it, so this goes by the addresses
 * on ports that the cluster has marked a load balancer on.
 */
export async function checkTags(
  { network }: OpenStack,
  vipPortIds: string[],
  call: Call,
): Promise<Finding[]> {
  const ips = (await unlessForbidden(network.floatingIps.all({ port_id: vipPortIds }, call))) ?? [];
  const made = ips.filter(({ description }) => description.startsWith('Floating IP for Kubernetes'));
  const refused = made.length > 0 && made.every((ip) => marksOn(ip).length === 0);
  if (!refused && (await network.floatingIps.mayTag(call))) return [];
  const cause = refused
    ? "the cluster's floating IPs have no tags, so Neutron's policy seems to forbid them"
    : 'Neutron has no tags';
  const message = `${cause}. Services work, but gc cannot remove their floating IPs and security groups`;
  return [{ check: 'tags', level: 'warning', message, fix: "Ask the cloud's operator to allow tags." }];
}

/** OpenStack writes -1 for no limit. */
export const quotaOf = (resource: string, used: number, limit: number): Quota => ({
  resource,
  used,
  limit: limit < 0 ? Infinity : limit,
});

export function quotaFinding({ resource, used, limit }: Quota): Finding {
  if (limit === Infinity)
    return { check: 'quota', level: 'ok', message: `${resource}: ${used} in use, no limit` };
  const message = `${resource}: ${used} of ${limit} in use`;
  if (limit - used >= LOW_HEADROOM) return { check: 'quota', level: 'ok', message };
  return {
    check: 'quota',
    level: 'warning',
    message,
    fix: `Have the quota raised, or free some ${resource}.`,
  };
}

const usage = z.object({ limit: z.number(), used: z.number() });
const quotaDetails = z.object({ quota: z.record(z.string(), usage) });

/** Those that every load balancer counts against, by Neutron's names, with the words to show. */
export const networkQuotaKinds = (managesGroups: boolean): Record<string, string> => ({
  floatingip: 'floating IPs',
  port: 'ports',
  ...(managesGroups && { security_group: 'security groups', security_group_rule: 'security group rules' }),
});

export async function readNetworkQuotas(
  openstack: OpenStack,
  kinds: Record<string, string>,
  call: Call,
): Promise<Quota[]> {
  const request = {
    ...call,
    method: 'GET',
    path: path`/quotas/${openstack.projectId}/details`,
    operation: 'quota_get',
  } as const;
  const { quota } = parseReply(await openstack.request('network', request), quotaDetails);
  return Object.entries(kinds).flatMap(([kind, what]) =>
    quota[kind] ? [quotaOf(what, quota[kind].used, quota[kind].limit)] : [],
  );
}

export async function checkNetworkQuotas(
  openstack: OpenStack,
  kinds: Record<string, string>,
  call: Call,
): Promise<Finding[]> {
  try {
    return (await readNetworkQuotas(openstack, kinds, call)).map(quotaFinding);
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    const message = `Neutron's quotas cannot be read: ${explain(error)}`;
    return [
      { check: 'quota', level: 'warning', message, fix: 'Check them with `openstack quota show --usage`.' },
    ];
  }
}

/** Resolves to nothing where the cloud's policy hides a quota, or its release has none. */
export async function unlessHidden<T>(work: Promise<T[]>): Promise<T[]> {
  return (await unlessMissing(unlessForbidden(work))) ?? [];
}
