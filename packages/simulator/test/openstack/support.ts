import { simulateOpenStack, type OpenStackOptions } from '@fairlead/simulator/openstack';
import { onTestFinished } from 'vitest';
import { logIn } from './wire/client.ts';

export const OCTAVIA = '/load-balancer/v2/lbaas';
export const NEUTRON = '/network/v2.0';
export const NODES = ['10.0.0.10', '10.0.0.11', '10.0.0.12'];
export const EVERY_NODE = NODES.map((address) => `${address}:30080`);
export const PROBE = { type: 'TCP', delay: 5, timeout: 3, max_retries: 1 };

/** A simulator with a logged-in client, closed when the test ends. */
export async function start(options: OpenStackOptions = {}) {
  const cloud = await simulateOpenStack(options);
  onTestFinished(() => cloud.close());
  const create = (path: string, key: string, fields: object) =>
    cloud.call('POST', path, { [key]: fields })[key];
  const publish = (port_id: string): string =>
    create(`${NEUTRON}/floatingips`, 'floatingip', {
      floating_network_id: cloud.ids.externalNetwork,
      port_id,
    }).floating_ip_address;
  const tree = ({ balancer = {}, listener = {}, pool = {}, member = {} }: Record<string, object> = {}) => {
    const members = NODES.map((address) => ({ address, protocol_port: 30080, ...member }));
    const default_pool = { name: 'web', protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN', members, ...pool };
    const listeners = [{ protocol: 'TCP', protocol_port: 80, default_pool, ...listener }];
    return { name: 'web', vip_subnet_id: cloud.ids.subnet, listeners, ...balancer };
  };
  return {
    cloud,
    client: await logIn(cloud.authUrl, 'k8s', cloud.credentials.password),
    create,
    publish,
    tree,
    /** A finished Octavia load balancer from port 80 to every node, and its floating address. */
    build(changes?: Record<string, object>) {
      const lb = create(`${OCTAVIA}/loadbalancers`, 'loadbalancer', tree(changes));
      return { lb, address: publish(lb.vip_port_id), members: `${OCTAVIA}/pools/${lb.pools[0].id}/members` };
    },
    allow: (security_group_id: string, port: number, source: object) =>
      create(`${NEUTRON}/security-group-rules`, 'security_group_rule', {
        security_group_id,
        direction: 'ingress',
        protocol: 'tcp',
        port_range_min: port,
        port_range_max: port,
        ...source,
      }),
    reach: (to: string, from = '192.0.2.1', port = 80) => cloud.reach({ from, to, port, protocol: 'TCP' }),
  };
}
