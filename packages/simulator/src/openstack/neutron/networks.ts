import { canonicalCidr, familyOf, isCidr } from '@fairlead/core';
import { addressAt, within } from '../addresses.ts';
import { adminState, fixed, is, named, optional, required } from '../fields.ts';
import { refuse } from '../http.ts';
import type { Network, Subnet } from '../records.ts';
import type { Infrastructure } from '../infrastructure.ts';
import * as kinds from './kinds.ts';
import { findOwn, forbidden, invalidInput, type Resource } from './resource.ts';

export const networkResource = (world: Infrastructure): Resource<Network, Omit<Network, 'id'>> => ({
  ...kinds.networks(world),
  path: '/networks',
  key: 'network',
  fields: {
    ...named,
    ...adminState,
    shared: optional(is.boolean, false),
    'router:external': optional(is.boolean, false),
    port_security_enabled: optional(is.boolean, true),
    mtu: optional(is.integer(68), 1500),
    availability_zone_hints: fixed(optional(is.listOf(is.text), [])),
  },
  columns: ['status'],
  view: (network) => ({
    ...network,
    subnets: world.subnets.where('network_id', network.id).map(({ id }) => id),
  }),
  create(input, { project, admin }) {
    if ((input.shared || input['router:external']) && !admin) forbidden('rule:create_network');
    return world.networks.add({ ...world.owned(project), ...input, status: 'ACTIVE' });
  },
  update: (network, input) => void world.networks.update(network, input),
  remove(network) {
    if (world.ports.where('network_id', network.id).length > 0) {
      const reason = 'There are one or more ports still in use on the network.';
      refuse(409, `Unable to complete operation on network ${network.id}. ${reason}`, 'NetworkInUse');
    }
    for (const subnet of world.subnets.where('network_id', network.id)) world.subnets.delete(subnet);
    world.networks.delete(network);
  },
});

export const subnetResource = (world: Infrastructure): Resource<Subnet, Omit<Subnet, 'id'>> => ({
  ...kinds.subnets(world),
  path: '/subnets',
  key: 'subnet',
  fields: {
    ...named,
    network_id: fixed(required(is.uuid)),
    cidr: fixed(required((value) => typeof value === 'string' && isCidr(value))),
    ip_version: fixed(required(is.oneOf(4, 6))),
    gateway_ip: optional(is.nullOr(is.ip)),
    enable_dhcp: optional(is.boolean, true),
    dns_nameservers: optional(is.listOf(is.ip), []),
    host_routes: optional(is.listOf(is.object), []),
    ipv6_address_mode: fixed(optional(is.text, null)),
    ipv6_ra_mode: fixed(optional(is.text, null)),
  },
  create(input, call) {
    const network = findOwn(kinds.networks(world), input.network_id, call);
    const cidr = canonicalCidr(input.cidr);
    if (familyOf(cidr) !== `IPv${input.ip_version}`)
      invalidInput(`Invalid CIDR ${cidr} for IPv${input.ip_version}`);
    if (
      world.subnets
        .where('network_id', network.id)
        .some((other) => within(other.cidr, cidr) || within(cidr, other.cidr))
    )
      invalidInput(
        `Requested subnet with cidr: ${cidr} for network: ${network.id} overlaps with another subnet`,
      );
    const gateway_ip = input.gateway_ip === undefined ? addressAt(cidr, 1) : input.gateway_ip;
    return world.subnets.add({ ...world.owned(call.project), ...input, cidr, gateway_ip });
  },
  update: (subnet, input) => void world.subnets.update(subnet, input),
  remove(subnet) {
    if (world.ports.all().some((port) => port.fixed_ips.some(({ subnet_id }) => subnet_id === subnet.id))) {
      const reason = 'One or more ports have an IP allocation from this subnet.';
      refuse(409, `Unable to complete operation on subnet ${subnet.id}: ${reason}`, 'SubnetInUse');
    }
    world.subnets.delete(subnet);
  },
});
