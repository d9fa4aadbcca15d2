import { canonicalIp, familyOf, type Protocol } from '@fairlead/core';
import type { Packet } from '../cloud.ts';
import { within } from './addresses.ts';
import { protocolName } from './neutron/security-groups.ts';
import type { LoadBalancer, Port, SecurityGroupRule, Subnet, Target, V1Vip } from './records.ts';
import type { World } from './world.ts';

/** One port of a load balancer, as its data plane has it. */
export interface Frontend {
  protocol: Protocol;
  port: number;
  allowed?: string[] | undefined;
  targets: Target[];
  /** The type of its monitor. */
  probe?: string | undefined;
}

/** Where a load balancer's own packets come from. */
interface Origin {
  subnets: string[];
  /** The groups of the port that sends them, for rules that name a remote group. */
  groups: string[];
  /** OVN's health checks skip security groups, although its traffic does not. */
  probesFreely?: boolean;
}

interface Sender {
  /** An address, or a subnet if it can be any address of that subnet. */
  from: string;
  groups: string[];
}

const PRIVATE = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '::/0'];

function ruleAdmits(
  rule: SecurityGroupRule,
  { from, groups }: Sender,
  protocol: string,
  port?: number,
): boolean {
  if (rule.direction !== 'ingress') return false;
  const { port_range_min: min, port_range_max: max } = rule;
  if (port !== undefined && min !== null && (port < min || port > (max ?? min))) return false;
  if (rule.protocol !== null && protocolName(rule.protocol) !== protocol.toLowerCase()) return false;
  if (rule.ethertype !== familyOf(from)) return false;
  if (rule.remote_group_id) return groups.includes(rule.remote_group_id);
  return rule.remote_ip_prefix === null || within(rule.remote_ip_prefix, from);
}

function admits(world: World, receiver: Port, sender: Sender, protocol: string, port?: number): boolean {
  if (!receiver.port_security_enabled) return true;
  return receiver.security_groups.some((id) =>
    world.securityGroupRules
      .where('security_group_id', id)
      .some((rule) => ruleAdmits(rule, sender, protocol, port)),
  );
}

export function originOf(world: World, balancer: LoadBalancer): Origin {
  const subnets = [balancer.vip_subnet_id, ...balancer.additional_vips.map((vip) => vip.subnet_id)];
  // HAProxy sends from the VIP port itself; an amphora has a port of its own, in none of the project's groups.
  const sender = balancer.provider === 'haproxy' ? world.ports.get(balancer.vip_port_id) : undefined;
  return { subnets, groups: sender?.security_groups ?? [], probesFreely: balancer.provider === 'ovn' };
}

/** The running machine at an address: on a subnet that the load balancer is plugged into, or one router away. */
function locate(world: World, origin: Origin, target: Target, address: string) {
  const plugged = [target.subnet_id, ...origin.subnets].flatMap((id) => world.subnets.get(id) ?? []);
  const holds = (subnet: Subnet) => within(subnet.cidr, address);
  const source = plugged.find(holds) ?? plugged.find(({ cidr }) => familyOf(cidr) === familyOf(address));
  if (!source) return undefined;
  const routed = () => world.routersOfSubnet(source.id).flatMap(({ id }) => world.subnetsOfRouter(id));
  const subnet = holds(source) ? source : routed().find(holds);
  const port = subnet && world.ports.get(world.addresses.holder(subnet.id, address));
  const server = world.servers.get(port?.device_id);
  if (!port?.admin_state_up || server?.status !== 'ACTIVE') return undefined;
  return { port, server, sender: { from: source.cidr, groups: origin.groups } };
}

export function isHealthy(world: World, origin: Origin, target: Target, probe: string): boolean {
  const machine = locate(world, origin, target, target.monitor_address ?? target.address);
  if (!machine) return false;
  if (origin.probesFreely) return true;
  if (probe === 'PING') return admits(world, machine.port, machine.sender, 'icmp');
  const port = target.monitor_port ?? target.protocol_port;
  const protocol = probe === 'UDP-CONNECT' ? 'UDP' : probe === 'SCTP' ? 'SCTP' : 'TCP';
  const serves = probe !== 'HTTP' || (world.localEndpoints.get(port)?.includes(machine.server.name) ?? true);
  return serves && admits(world, machine.port, machine.sender, protocol, port);
}

/** `client` is given where the load balancer keeps the client's address. */
function forward(
  world: World,
  origin: Origin,
  frontends: Frontend[],
  packet: Packet,
  client?: Sender,
): string[] {
  const frontend = frontends.find(
    ({ port, protocol }) => port === packet.port && protocol === packet.protocol,
  );
  if (!frontend || frontend.allowed?.some((range) => within(range, packet.from)) === false) return [];
  const { probe, targets } = frontend;
  const usable = targets.filter(
    (target) =>
      target.admin_state_up && target.weight > 0 && (!probe || isHealthy(world, origin, target, probe)),
  );
  const primary = usable.filter((target) => !target.backup);
  return (primary.length > 0 ? primary : usable)
    .filter((target) => {
      const machine = locate(world, origin, target, target.address);
      if (!machine || (client && familyOf(client.from) !== familyOf(target.address))) return false;
      return admits(world, machine.port, client ?? machine.sender, packet.protocol, target.protocol_port);
    })
    .map(
      ({ address, protocol_port }) =>
        `${familyOf(address) === 'IPv6' ? `[${address}]` : address}:${protocol_port}`,
    );
}

export function v1Frontends({ v1, v1Attachments, staleConfigs }: World, vip: V1Vip): Frontend[] {
  const stale = staleConfigs.get(vip.pool_id);
  if (stale) return stale;
  const pool = v1.pools.get(vip.pool_id);
  if (!pool?.admin_state_up || !vip.admin_state_up || vip.status === 'PENDING_CREATE') return [];
  const targets = v1.members
    .where('pool_id', pool.id)
    .filter(({ status }) => status !== 'PENDING_CREATE' && status !== 'ERROR');
  const probe = pool.health_monitors
    .filter((id) => v1Attachments.get(pool.id)?.get(id)?.loaded)
    .map((id) => v1.monitors.get(id))
    .find((monitor) => monitor?.admin_state_up);
  return [{ protocol: 'TCP', port: vip.protocol_port, targets, probe: probe?.type }];
}

/** The port that holds a private address, on a network that has a router. */
function routedPort(world: World, address: string): Port | undefined {
  const subnets = world.routers.all().flatMap(({ id }) => world.subnetsOfRouter(id));
  return subnets.map(({ id }) => world.ports.get(world.addresses.holder(id, address))).find(Boolean);
}

/** The port behind a floating or private address. */
export function portAt(world: World, address: string): Port | undefined {
  const [floating] = world.floatingIps.where('floating_ip_address', address);
  return floating ? world.ports.get(floating.port_id) : routedPort(world, canonicalIp(address));
}

export function reach(world: World, packet: Packet): string[] {
  const { from, to, protocol } = packet;
  const port = portAt(world, to);
  if (!port || familyOf(from) !== familyOf(to)) return [];
  const isPublic = world.floatingIps.where('floating_ip_address', to).length > 0;
  if (!isPublic && !PRIVATE.some((range) => within(range, from))) return [];
  const client = { from, groups: (isPublic ? undefined : routedPort(world, from)?.security_groups) ?? [] };

  // Octavia's VIP port only reserves the address: its groups see no traffic.
  const octavia =
    world.octavia.loadBalancers.where('vip_port_id', port.id)[0] ??
    world.octavia.loadBalancers.get(/^ovn-lb-vip-additional-\d+-(.*)/.exec(port.name)?.[1]);
  if (octavia) {
    // With `vip_sg_ids` an amphora opens no listener's port by itself.
    const security_groups = octavia.provider === 'ovn' ? [] : (octavia.vip_sg_ids ?? []);
    if (
      security_groups.length > 0 &&
      !admits(world, { ...port, security_groups }, client, protocol, packet.port)
    )
      return [];
    const kept = octavia.provider === 'ovn' ? client : undefined;
    return forward(world, originOf(world, octavia), world.octavia.frontends(octavia), packet, kept);
  }
  const v2 = world.v2.loadBalancers.get(port.device_id);
  if (v2?.provider !== 'octavia' && !admits(world, port, client, protocol, packet.port)) return [];
  if (v2)
    return forward(
      world,
      originOf(world, v2),
      world.staleConfigs.get(v2.id) ?? world.v2.frontends(v2),
      packet,
    );
  const [v1] = world.v1.vips.where('port_id', port.id);
  if (!v1) return [];
  const subnets = [world.v1.pools.get(v1.pool_id)?.subnet_id ?? v1.subnet_id];
  return forward(world, { subnets, groups: port.security_groups }, v1Frontends(world, v1), packet);
}
