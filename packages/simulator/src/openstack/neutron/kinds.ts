import { refuse } from '../http.ts';
import type { FloatingIp, Network, NeutronRouter, Port, SecurityGroup, Subnet } from '../records.ts';
import type { Infrastructure } from '../infrastructure.ts';
import type { Kind } from './resource.ts';

export const notFound =
  (noun: string, type: string) =>
  (id: string): never =>
    refuse(404, `${noun} ${id} could not be found.`, type);

export const networks = (world: Infrastructure): Kind<Network> => ({
  table: world.networks,
  missing: notFound('Network', 'NetworkNotFound'),
  shownTo: (network) => network.shared || network['router:external'],
});

/** Before Neutron 25 a tenant sees an external network, but not its subnets unless it is shared. */
export const subnets = (world: Infrastructure): Kind<Subnet> => ({
  table: world.subnets,
  missing: notFound('Subnet', 'SubnetNotFound'),
  shownTo(subnet) {
    const network = world.networks.get(subnet.network_id);
    return Boolean(network?.shared || (network?.['router:external'] && world.behaviour.neutronRelease >= 25));
  },
});

export const ports = (world: Infrastructure): Kind<Port> => ({
  table: world.ports,
  missing: notFound('Port', 'PortNotFound'),
  shownTo: (port, project) => world.networks.get(port.network_id)?.project_id === project,
});

export const routers = (world: Infrastructure): Kind<NeutronRouter> => ({
  table: world.routers,
  missing: notFound('Router', 'RouterNotFound'),
});

export const floatingIps = (world: Infrastructure): Kind<FloatingIp> => ({
  table: world.floatingIps,
  missing: notFound('Floating IP', 'FloatingIPNotFound'),
});

export const securityGroups = (world: Infrastructure): Kind<SecurityGroup> => ({
  table: world.securityGroups,
  missing: (id) => refuse(404, `Security group ${id} does not exist`, 'SecurityGroupNotFound'),
});
