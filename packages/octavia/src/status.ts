import { familyOf, type LoadBalancerStatus } from '@fairlead/core';
import type { Balancer, FloatingIp } from '@fairlead/openstack';
import { vipsOf } from './balancer-use.ts';
import type { Spec } from './parse.ts';

/** The floating IP in place of the IPv4 VIP, in the order of the Service's families. */
export function addressesOf(
  balancer: Balancer,
  ip: FloatingIp | undefined,
  families: readonly string[],
): string[] {
  const all = vipsOf(balancer).map(({ address }) =>
    ip && familyOf(address) === 'IPv4' ? ip.floating_ip_address : address,
  );
  const wanted = families.flatMap((family) => all.find((address) => familyOf(address) === family) ?? []);
  return wanted.length > 0 ? wanted : all.slice(0, 1);
}

export function statusOf(addresses: string[], { given, config }: Spec): LoadBalancerStatus {
  if (given.hostname) return { ingress: [{ hostname: given.hostname }] };
  if (given.proxyProtocol && config.enableIngressHostname) {
    // The colons of an IPv6 address cannot stand in a host name.
    const label = addresses[0]?.replace(/::$/, '::0').replaceAll(':', '-');
    return { ingress: [{ hostname: `${label}.${config.ingressHostnameSuffix}` }] };
  }
  return { ingress: addresses.map((ip) => ({ ip, ipMode: given.proxyProtocol ? 'Proxy' : 'VIP' })) };
}
