// How a load balancer's packets and probes get to a machine.
import { familyOf } from '@fairlead/core';
import { asCidr, within } from './addresses.ts';
import type { Infrastructure } from './infrastructure.ts';
import { protocolName } from './neutron/security-groups.ts';
import type {
  LoadBalancer,
  Port,
  Probe,
  SecurityGroupRule,
  Subnet,
  Target,
  RunningMonitor,
} from './records.ts';

/** Octavia's and LBaaS's `timeout connect`, in seconds. */
const HAPROXY_CONNECT_TIMEOUT = 5;

/** Where a load balancer's own packets come from. */
export interface Origin {
  subnets: string[];
  /** The groups of the port that sends them, for rules that name a remote group. */
  groups: string[];
  /** OVN's health checks skip security groups, although its traffic does not. */
  probesFreely?: boolean;
}

export interface Sender {
  /** An address, or a subnet if it can be any address of that subnet. */
  from: string;
  groups: string[];
}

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

export function admits(
  world: Infrastructure,
  receiver: Pick<Port, 'port_security_enabled' | 'security_groups'>,
  sender: Sender,
  protocol: string,
  port?: number,
): boolean {
  if (!receiver.port_security_enabled) return true;
  return receiver.security_groups.some((id) =>
    world.securityGroupRules
      .where('security_group_id', id)
      .some((rule) => ruleAdmits(rule, sender, protocol, port)),
  );
}

export function originOf(world: Infrastructure, balancer: LoadBalancer): Origin {
  const subnets = [balancer.vip_subnet_id, ...balancer.additional_vips.map((vip) => vip.subnet_id)];
  // HAProxy sends from the VIP port itself; an amphora has a port of its own, in none of the project's groups.
  const sender = balancer.provider === 'haproxy' ? world.ports.get(balancer.vip_port_id) : undefined;
  return { subnets, groups: sender?.security_groups ?? [], probesFreely: balancer.provider === 'ovn' };
}

/** The port that takes packets for an address from a subnet: on that subnet, one router away, or by a route. */
function nextPort(world: Infrastructure, source: Subnet, address: string): Port | undefined {
  const holder = (subnets: Subnet[], held: string) =>
    world.ports.get(world.addresses.holder(subnets.find(({ cidr }) => within(cidr, held))?.id ?? '', held));
  if (within(source.cidr, address)) return holder([source], address);
  const routers = world.routersOfSubnet(source.id);
  const near = [source, ...routers.flatMap(({ id }) => world.subnetsOfRouter(id))];
  const route = [...(source.host_routes ?? []), ...routers.flatMap(({ routes }) => routes)].find(
    ({ destination }) => within(asCidr(destination), address),
  );
  const direct = holder(near, address);
  if (direct || !route) return direct;
  // Port security drops a pod's replies unless an address pair covers the pod.
  const port = holder(near, route.nexthop);
  const paired = port?.allowed_address_pairs.some(({ ip_address }) => within(asCidr(ip_address), address));
  return paired || !port?.port_security_enabled ? port : undefined;
}

/** The running machine behind an address, as seen from the subnets that the load balancer is plugged into. */
export function locate(
  world: Infrastructure,
  origin: Origin,
  target: Pick<Target, 'subnet_id'>,
  address: string,
) {
  const plugged = [target.subnet_id, ...origin.subnets].flatMap((id) => world.subnets.get(id) ?? []);
  const source =
    plugged.find(({ cidr }) => within(cidr, address)) ??
    plugged.find(({ cidr }) => familyOf(cidr) === familyOf(address));
  const port = source && nextPort(world, source, address);
  const server = world.servers.get(port?.device_id);
  if (!source || !port?.admin_state_up || server?.status !== 'ACTIVE') return undefined;
  return { port, server, sender: { from: source.cidr, groups: origin.groups } };
}

export function isHealthy(world: Infrastructure, origin: Origin, target: Target, probe: string): boolean {
  const machine = locate(world, origin, target, target.monitor_address ?? target.address);
  if (!machine) return false;
  if (origin.probesFreely) return true;
  if (probe === 'PING') return admits(world, machine.port, machine.sender, 'icmp');
  const port = target.monitor_port ?? target.protocol_port;
  const protocol = probe === 'UDP-CONNECT' ? 'UDP' : probe === 'SCTP' ? 'SCTP' : 'TCP';
  const serves = probe !== 'HTTP' || (world.localEndpoints.get(port)?.includes(machine.server.name) ?? true);
  return serves && admits(world, machine.port, machine.sender, protocol, port);
}

/** Each data plane pauses for `delay` after a probe has ended, and a probe of a silent member runs to its timeout. */
export function runningMonitor(provider: string, transport: string, monitor: Probe): RunningMonitor {
  const { type, delay, timeout, max_retries, max_retries_down = 3 } = monitor;
  const after = (failures: number, wait: number) => ({ type, noticeMs: failures * (delay + wait) * 1000 });
  // OVN takes an unanswered UDP probe for success.
  if (provider === 'ovn')
    return type === 'UDP-CONNECT' ? { type, noticeMs: undefined } : after(max_retries_down, timeout);
  // Keepalived counts retries, which come after the first failure.
  if (transport !== 'TCP') return after(max_retries_down + 1, timeout);
  // LBaaS gives HAProxy `max_retries` as its count of failures.
  return after(
    provider === 'haproxy' ? max_retries : max_retries_down,
    Math.min(delay, HAPROXY_CONNECT_TIMEOUT),
  );
}
