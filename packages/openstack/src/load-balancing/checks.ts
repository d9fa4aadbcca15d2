import { explain, FairleadError, parseReply, path, type Call, type Finding } from '@fairlead/core';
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

/** `limit` is negative where there is none. */
export function quotaFinding(what: string, used: number, limit: number): Finding {
  if (limit < 0) return { check: 'quota', level: 'ok', message: `${what}: ${used} in use, no limit` };
  const message = `${what}: ${used} of ${limit} in use`;
  if (limit - used >= LOW_HEADROOM) return { check: 'quota', level: 'ok', message };
  return { check: 'quota', level: 'warning', message, fix: `Free some ${what}, or have the quota raised.` };
}

const usage = z.object({ limit: z.number(), used: z.number() });
const quotaDetails = z.object({ quota: z.record(z.string(), usage) });

/** `kinds` are Neutron's names, such as `floatingip`, with the words to show. */
export async function checkNetworkQuotas(
  openstack: OpenStack,
  kinds: Record<string, string>,
  call: Call,
): Promise<Finding[]> {
  try {
    const request = {
      ...call,
      method: 'GET',
      path: path`/quotas/${openstack.projectId}/details`,
      operation: 'quota_get',
    } as const;
    const { quota } = parseReply(await openstack.request('network', request), quotaDetails);
    return Object.entries(kinds).flatMap(([kind, what]) =>
      quota[kind] ? [quotaFinding(what, quota[kind].used, quota[kind].limit)] : [],
    );
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    const message = `Neutron's quotas cannot be read: ${explain(error)}`;
    return [
      { check: 'quota', level: 'warning', message, fix: 'Check them with `openstack quota show --usage`.' },
    ];
  }
}
