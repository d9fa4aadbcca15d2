import type { Call } from '@fairlead/core';
import type { OpenStack } from '../connection.ts';
import type { Balancer } from '../resources/load-balancers.ts';
import type { ClusterSpec } from './spec.ts';

const CONTROL_PLANE_ROLES = ['Master', 'ControlPlane'];

/** Each load balancer's floating IPs, or else its private address. */
export async function balancerAddresses(
  { network }: OpenStack,
  balancers: Balancer[],
  call?: Call,
): Promise<string[]> {
  const portIds = balancers.map(({ vip_port_id }) => vip_port_id).filter(Boolean);
  const floating = await network.floatingIps.all({ port_id: portIds }, call);
  return balancers.flatMap(({ vip_port_id, vip_address }) => {
    const own = floating.filter(({ port_id }) => port_id === vip_port_id);
    return own.length > 0
      ? own.map(({ floating_ip_address }) => floating_ip_address)
      : [vip_address].filter(Boolean);
  });
}

/** Each control plane server's floating IPs, or else its fixed ones. Without a router, both. */
export async function controlPlaneAddresses(
  { compute, network }: OpenStack,
  spec: ClusterSpec,
  call?: Call,
): Promise<string[]> {
  const ids: string[] = [];
  for await (const { id, metadata } of compute.servers.list({}, call)) {
    if (metadata.k8s === spec.name && CONTROL_PLANE_ROLES.includes(metadata.KopsRole ?? '')) ids.push(id);
  }
  // Neutron is asked, since Nova's copy of the addresses lags.
  const ports = await network.ports.all({ device_id: ids }, call);
  const floating = await network.floatingIps.all({ port_id: ports.map(({ id }) => id) }, call);
  return ids.flatMap((serverId) => {
    const own = ports.filter(({ device_id }) => device_id === serverId);
    const outer = floating
      .filter(({ port_id }) => own.some(({ id }) => id === port_id))
      .map((one) => one.floating_ip_address);
    const inner = own.flatMap(({ fixed_ips }) => fixed_ips.map(({ ip_address }) => ip_address));
    return spec.router && outer.length > 0 ? outer : [...outer, ...inner];
  });
}
