import { within } from '../addresses.ts';
import { adminState, fixed, is, isObject, named, optional, required } from '../fields.ts';
import { refuse, type Call } from '../http.ts';
import type { FixedIp, Port, Trunk } from '../records.ts';
import type { Infrastructure } from '../infrastructure.ts';
import { UNBOUND } from './floating-ips.ts';
import * as kinds from './kinds.ts';
import { checkQuota, find, findOwn, invalidInput, revise, type Resource } from './resource.ts';

type PortInput = Partial<Omit<Port, 'fixed_ips'>> & { network_id: string; fixed_ips?: Partial<FixedIp>[] };

function chooseAddresses(world: Infrastructure, { network_id, fixed_ips }: PortInput): FixedIp[] {
  const subnets = world.subnets.where('network_id', network_id);
  const oneOfEachFamily = () =>
    [4, 6].flatMap((version) => subnets.find((subnet) => subnet.ip_version === version) ?? []);
  const wanted: Partial<FixedIp>[] = fixed_ips ?? oneOfEachFamily().map(({ id }) => ({ subnet_id: id }));
  return wanted.map(({ subnet_id, ip_address }) => {
    const subnet =
      subnets.find(({ id, cidr }) =>
        subnet_id ? id === subnet_id : ip_address && within(cidr, ip_address),
      ) ??
      invalidInput(
        `Failed to create port on network ${network_id}, because fixed_ips included invalid subnet ${subnet_id}`,
      );
    return { subnet_id: subnet.id, ip_address: world.addresses.choose(subnet, ip_address) };
  });
}

export function createPort(world: Infrastructure, project: string, input: PortInput): Port {
  checkQuota(world, 'port', world.ports, project);
  const fixed_ips = chooseAddresses(world, input);
  const owned = world.owned(project);
  const secured =
    input.port_security_enabled ?? world.networks.get(input.network_id)?.port_security_enabled ?? true;
  const defaults = () =>
    world.securityGroups.where('name', 'default').filter((group) => group.project_id === project);
  for (const { subnet_id, ip_address } of fixed_ips) world.addresses.hold(subnet_id, ip_address, owned.id);
  return world.ports.add({
    ...owned,
    mac_address: `fa:16:3e${owned.id.slice(0, 6).replace(/../g, ':$&')}`,
    device_id: '',
    device_owner: '',
    admin_state_up: true,
    status: 'DOWN',
    allowed_address_pairs: [],
    ...input,
    security_groups: input.security_groups ?? (secured ? defaults().map(({ id }) => id) : []),
    port_security_enabled: secured,
    fixed_ips,
  });
}

/** Its floating IPs stay, unbound. */
export function deletePort(world: Infrastructure, port: Port): void {
  for (const floating of world.floatingIps.where('port_id', port.id))
    revise(world.floatingIps.update(floating, UNBOUND));
  for (const { subnet_id, ip_address } of port.fixed_ips) world.addresses.release(subnet_id, ip_address);
  world.ports.delete(port);
}

function checkSecurity(world: Infrastructure, call: Call, input: Partial<PortInput>, port?: Port): void {
  for (const id of input.security_groups ?? []) find(kinds.securityGroups(world), id, call);
  const {
    port_security_enabled = true,
    security_groups = [],
    allowed_address_pairs = [],
  } = { ...port, ...input };
  if (!port_security_enabled && security_groups.length > 0) {
    const message =
      'Port security must be enabled and port must have an IP address in order to use security groups.';
    if (input.security_groups) refuse(400, message, 'PortSecurityAndIPRequiredForSecurityGroups');
    refuse(
      409,
      'Port has security group associated. Cannot disable port security.',
      'PortSecurityPortHasSecurityGroup',
    );
  }
  if (!port_security_enabled && allowed_address_pairs.length > 0) {
    const message = 'Port Security must be enabled in order to have allowed address pairs on a port.';
    refuse(409, message, 'AddressPairAndPortSecurityRequired');
  }
  if (allowed_address_pairs.length > 10)
    refuse(400, 'The number of allowed address pair exceeds the maximum 10.', 'AllowedAddressPairExhausted');
  const keys = allowed_address_pairs.map(
    (pair) => `${pair.ip_address} ${pair.mac_address ?? port?.mac_address}`,
  );
  if (new Set(keys).size < keys.length)
    refuse(400, 'Request contains duplicate address pair.', 'DuplicateAddressPairInRequest');
}

/** Each value is `ip_address=…`, `ip_address_substr=…` or `subnet_id=…`; values of one key are alternatives. */
function addressFilter(values: string[]): (port: Port) => boolean {
  const given = new URLSearchParams(values.join('&'));
  const [addresses, subnets] = [new Set(given.getAll('ip_address')), new Set(given.getAll('subnet_id'))];
  const parts = given.getAll('ip_address_substr');
  return ({ fixed_ips }) =>
    fixed_ips.some(
      ({ ip_address, subnet_id }) =>
        (addresses.size === 0 || addresses.has(ip_address)) &&
        (subnets.size === 0 || subnets.has(subnet_id)) &&
        (parts.length === 0 || parts.some((part) => ip_address.includes(part))),
    );
}

function portView(world: Infrastructure, port: Port): object {
  const [trunk] = world.trunks.where('port_id', port.id);
  const withMac = (sub: Trunk['sub_ports'][number]) => ({
    ...sub,
    mac_address: world.ports.get(sub.port_id)?.mac_address,
  });
  return {
    ...port,
    security_groups: world.engine.unordered(port.security_groups),
    allowed_address_pairs: world.hasExtension('allowed-address-pairs')
      ? port.allowed_address_pairs.map((pair) => ({ mac_address: port.mac_address, ...pair }))
      : undefined,
    trunk_details: trunk && { trunk_id: trunk.id, sub_ports: trunk.sub_ports.map(withMac) },
  };
}

export const portResource = (world: Infrastructure): Resource<Port, PortInput> => ({
  ...kinds.ports(world),
  path: '/ports',
  key: 'port',
  fields: {
    ...named,
    ...adminState,
    network_id: fixed(required(is.uuid)),
    fixed_ips: fixed(optional(is.listOf((item) => isObject(item) && is.ip(item.ip_address ?? '::')))),
    device_id: optional(is.text),
    device_owner: optional(is.text),
    port_security_enabled: optional(is.boolean),
    security_groups: optional(is.listOf(is.uuid)),
    allowed_address_pairs: optional(is.listOf((pair) => isObject(pair) && is.range(pair.ip_address))),
    tags: fixed(optional(is.listOf(is.text))),
  },
  columns: ['status', 'mac_address'],
  filter(key, values) {
    if (key === 'security_groups' && !world.hasExtension('port-security-groups-filtering'))
      refuse(501, 'in_() not yet supported for relationships.', 'NotImplementedError');
    return key === 'fixed_ips' ? addressFilter(values) : undefined;
  },
  view: (port) => portView(world, port),
  create(input, call) {
    const { port_security_enabled } = find(kinds.networks(world), input.network_id, call);
    checkSecurity(world, call, { port_security_enabled, ...input });
    return createPort(world, call.project, { ...input, tags: [] });
  },
  update(port, input, call) {
    checkSecurity(world, call, input, port);
    const security_groups = [...new Set(input.security_groups ?? port.security_groups)];
    world.ports.update(port, { ...input, security_groups, fixed_ips: port.fixed_ips });
  },
  remove(port) {
    if (/^(neutron:LOADBALANCER|network:router)/.test(port.device_owner)) {
      const message = `Port ${port.id} cannot be deleted directly via the port API: has device owner ${port.device_owner}.`;
      refuse(409, message, 'ServicePortInUse');
    }
    deletePort(world, port);
  },
});

export const trunkResource = (world: Infrastructure): Resource<Trunk, Omit<Trunk, 'id'>> => ({
  table: world.trunks,
  missing: kinds.notFound('Trunk', 'TrunkNotFound'),
  path: '/trunks',
  key: 'trunk',
  fields: {
    ...named,
    ...adminState,
    port_id: fixed(required(is.uuid)),
    sub_ports: fixed(optional(is.listOf(is.object), [])),
  },
  create(input, call) {
    const parent = findOwn(kinds.ports(world), input.port_id, call);
    const subports = input.sub_ports.map(({ port_id }) => findOwn(kinds.ports(world), port_id, call));
    const trunk = world.trunks.add({ ...world.owned(call.project), ...input });
    for (const port of subports)
      world.ports.update(port, { device_id: trunk.id, device_owner: 'trunk:subport', status: parent.status });
    return trunk;
  },
  update: (trunk, input) => void world.trunks.update(trunk, input),
  remove: (trunk) => world.trunks.delete(trunk),
});
