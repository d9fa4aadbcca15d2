import { FairleadError, familyOf, path, unlessMissing, waitFor, type Call } from '@fairlead/core';
import { editWithRevision } from '../client/revision.ts';
import type { OpenStack } from '../connection.ts';
import type { FloatingIp, Network, Subnet } from '../resources/network.ts';
import { exactlyOne } from './look-up.ts';
import { waitOptions, type ClusterSpec, type Wait } from './spec.ts';

export interface ZonedSubnet {
  id: string;
  cidr: string;
  zone: string;
}

export function networkOperations({ network }: OpenStack, spec: ClusterSpec) {
  const { networks, subnets, ports, routers } = network;
  const externalNamed = async (name: string, call?: Call) =>
    exactlyOne(
      await networks.all({ name, 'router:external': true }, call),
      `external network named "${name}"`,
    );
  const subnetNamed = async (name: string | undefined, call?: Call): Promise<Subnet | undefined> =>
    name ? exactlyOne(await subnets.all({ name }, call), `subnet named "${name}"`) : undefined;
  const changeInterface = (action: string, routerId: string, subnetId: string, call?: Call) =>
    routers.send(
      'PUT',
      path`/${routerId}/${action}_router_interface`,
      'update',
      { json: { subnet_id: subnetId }, effect: 'once' },
      call,
    );

  return {
    /** The zones go round the subnets in order of age, so that a new subnet moves no other. */
    async subnetsWithZones(networkId: string, call?: Call): Promise<ZonedSubnet[]> {
      const { zones = [] } = spec;
      if (zones.length === 0)
        throw new FairleadError('invalid', 'the cluster has no zones', { fix: 'Set zones.' });
      const [found] = await Promise.all([
        subnets.all({ network_id: networkId }, call),
        networks.get(networkId, call),
      ]);
      const age = ({ created_at, cidr }: Subnet) => `${created_at} ${cidr}`;
      return found
        .sort((a, b) => age(a).localeCompare(age(b), 'en', { numeric: true }))
        .map(({ id, cidr }, index) => ({ id, cidr, zone: zones[index % zones.length] ?? '' }));
    },

    async networkOfSubnet(subnetId: string, call?: Call): Promise<Network> {
      return networks.get((await subnets.get(subnetId, call)).network_id, call);
    },

    async externalNetwork(call?: Call): Promise<Network | undefined> {
      return spec.router?.externalNetwork ? externalNamed(spec.router.externalNetwork, call) : undefined;
    },

    externalSubnet: (call?: Call) => subnetNamed(spec.router?.externalSubnet, call),
    floatingSubnet: (call?: Call) => subnetNamed(spec.loadBalancer?.floatingSubnet, call),

    /** Where load balancers get their floating IPs, if the spec says. */
    async floatingNetworkId(call?: Call): Promise<string | undefined> {
      const { floatingNetworkId, floatingNetwork } = spec.loadBalancer ?? {};
      return (
        floatingNetworkId ?? (floatingNetwork ? (await externalNamed(floatingNetwork, call)).id : undefined)
      );
    },

    async addRouterInterface(routerId: string, subnetId: string, call?: Call): Promise<void> {
      const existing = await ports.select('id').all({ device_id: routerId, fixed_ips: subnetId }, call);
      if (existing.length === 0) await changeInterface('add', routerId, subnetId, call);
    },

    async removeRouterInterface(routerId: string, subnetId: string, call?: Call): Promise<void> {
      await unlessMissing(changeInterface('remove', routerId, subnetId, call));
    },
  };
}

/** These use Neutron, since Nova's own floating IP calls are gone from its later versions. */
export function floatingIpOperations({ network: { ports, floatingIps }, runtime: { clock } }: OpenStack) {
  async function serverFloatingIps(serverId: string, call?: Call): Promise<FloatingIp[]> {
    const own = await ports.select('id').all({ device_id: serverId }, call);
    return floatingIps.all({ port_id: own.map(({ id }) => id) }, call);
  }

  return {
    serverFloatingIps,

    waitForFloatingIps(serverId: string, wait: Wait = {}): Promise<FloatingIp[]> {
      const check = (call: Call) =>
        serverFloatingIps(serverId, call).then((found) => (found.length > 0 ? found : undefined));
      return waitFor(check, { clock, ...waitOptions(wait, `a floating IP on server ${serverId}`) });
    },

    /** It never takes the address from another port. A server on several networks needs `networkId`. */
    async associateFloatingIp(
      serverId: string,
      floatingIpId: string,
      call: Call & { networkId?: string } = {},
    ): Promise<void> {
      const [address, own] = await Promise.all([
        floatingIps.get(floatingIpId, call),
        ports.all({ device_id: serverId }, call),
      ]);
      const usable = own.filter(
        ({ network_id, fixed_ips }) =>
          network_id === (call.networkId ?? network_id) &&
          fixed_ips.some(({ ip_address }) => familyOf(ip_address) === 'IPv4'),
      );
      const { id } = exactlyOne(usable, `IPv4 port on server ${serverId}`);
      const bind = ({ port_id, floating_ip_address }: FloatingIp) => {
        if (port_id === null) return { port_id: id };
        if (port_id === id) return undefined;
        throw new FairleadError('conflict', `${floating_ip_address} is in use on port ${port_id}`);
      };
      await editWithRevision(floatingIps, address, bind, call);
    },
  };
}
