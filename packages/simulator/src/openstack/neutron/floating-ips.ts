import { familyOf } from '@fairlead/core';
import { within } from '../addresses.ts';
import { fixed, is, named, omit, optional, pick, required } from '../fields.ts';
import { refuse, type Call } from '../http.ts';
import type { FloatingIp, Subnet } from '../records.ts';
import type { Infrastructure } from '../infrastructure.ts';
import * as kinds from './kinds.ts';
import { find, forbidden, invalidInput, type Resource } from './resource.ts';

interface Input {
  floating_network_id: string;
  floating_ip_address?: string;
  subnet_id?: string;
  port_id?: string | null;
  fixed_ip_address?: string | null;
  description: string;
}

export const UNBOUND = { port_id: null, fixed_ip_address: null, router_id: null, status: 'DOWN' };

const bad = (reason: string): never => refuse(400, `Bad floatingip request: ${reason}.`, 'BadRequest');

function binding(
  world: Infrastructure,
  call: Call,
  floating: Pick<FloatingIp, 'id' | 'floating_network_id'>,
  input: Partial<Input>,
) {
  if (!input.port_id) return UNBOUND;
  const port = find(kinds.ports(world), input.port_id, call);
  const network = floating.floating_network_id;
  const addresses = port.fixed_ips.filter(
    ({ ip_address }) =>
      familyOf(ip_address) === 'IPv4' && (input.fixed_ip_address ?? ip_address) === ip_address,
  );
  if (addresses.length > 1)
    bad(`Port ${port.id} has multiple fixed IPv4 addresses.  Must provide a specific IPv4 address`);
  const { subnet_id, ip_address } =
    addresses[0] ?? bad(`Cannot add floating IP to port ${port.id} that has no fixed IPv4 addresses`);
  const router = world
    .routersOfSubnet(subnet_id)
    .find((router) => router.external_gateway_info?.network_id === network);
  if (!router) {
    const message = `External network ${network} is not reachable from subnet ${subnet_id}.  Therefore, cannot associate Port ${port.id} with a Floating IP.`;
    refuse(404, message, 'ExternalGatewayForFloatingIPNotFound');
  }
  const rival = (other: FloatingIp) =>
    other.id !== floating.id &&
    other.floating_network_id === network &&
    other.fixed_ip_address === ip_address;
  if (world.floatingIps.where('port_id', port.id).some(rival)) {
    const message = `Cannot associate floating IP ${floating.id} with port ${port.id} using fixed IP ${ip_address}, as that fixed IP already has a floating IP on external network ${network}.`;
    refuse(409, message, 'FloatingIPPortAlreadyAssociated');
  }
  return { port_id: port.id, fixed_ip_address: ip_address, router_id: router.id, status: 'ACTIVE' };
}

function sourceSubnet(
  world: Infrastructure,
  { floating_network_id, subnet_id, floating_ip_address }: Input,
): Subnet {
  const usable = world.subnets
    .where('network_id', floating_network_id)
    .filter(({ id, ip_version }) => ip_version === 4 && (subnet_id ?? id) === id);
  const fits = (subnet: Subnet) =>
    floating_ip_address
      ? within(subnet.cidr, floating_ip_address)
      : !world.addresses.upcoming(subnet).next().done;
  if (subnet_id && !world.subnets.get(subnet_id)) kinds.subnets(world).missing(subnet_id);
  return (
    usable.find(fits) ?? usable[0] ?? invalidInput(`Network ${floating_network_id} has no such IPv4 subnet`)
  );
}

const PORT_DETAILS = [
  'name',
  'network_id',
  'mac_address',
  'admin_state_up',
  'status',
  'device_id',
  'device_owner',
];

export const floatingIpResource = (world: Infrastructure): Resource<FloatingIp, Input> => ({
  ...kinds.floatingIps(world),
  path: '/floatingips',
  key: 'floatingip',
  fields: {
    description: named.description,
    floating_network_id: fixed(required(is.uuid)),
    floating_ip_address: fixed(optional(is.ip)),
    subnet_id: fixed(optional(is.uuid)),
    port_id: optional(is.nullOr(is.uuid)),
    fixed_ip_address: optional(is.nullOr(is.ip)),
  },
  columns: ['router_id', 'status'],
  view(floating) {
    const port = world.ports.get(floating.port_id);
    return { ...omit(floating, ['name']), port_details: port ? pick(port, PORT_DETAILS) : null };
  },
  create(input, call) {
    const { floating_network_id, description } = input;
    if (input.floating_ip_address && !call.admin && !world.behaviour.mayChooseAddress)
      forbidden('(rule:create_floatingip and rule:create_floatingip:floating_ip_address)');
    if (!find(kinds.networks(world), floating_network_id, call)['router:external'])
      bad(`Network ${floating_network_id} is not a valid external network`);
    const floating = { ...world.owned(call.project), floating_network_id, description };
    const bound = binding(world, call, floating, input);
    const subnet = sourceSubnet(world, input);
    const floating_ip_address = world.addresses.choose(subnet, input.floating_ip_address);
    world.addresses.hold(subnet.id, floating_ip_address, floating.id);
    return world.floatingIps.add({ ...floating, ...bound, floating_ip_address });
  },
  update(floating, input, call) {
    const rebinds = 'port_id' in input || Object.keys(input).length === 0;
    const bound = rebinds ? binding(world, call, floating, input) : {};
    world.floatingIps.update(floating, { ...bound, description: input.description ?? floating.description });
  },
  remove(floating) {
    for (const { id } of world.subnets.where('network_id', floating.floating_network_id))
      world.addresses.release(id, floating.floating_ip_address);
    world.floatingIps.delete(floating);
  },
});
