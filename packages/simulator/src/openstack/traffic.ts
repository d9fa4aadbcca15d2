import { canonicalIp, familyOf } from '@fairlead/core';
import type { NodeHealth, Packet } from '../cloud.ts';
import { within } from './addresses.ts';
import { admits, isHealthy, locate, originOf, runningMonitor, type Origin, type Sender } from './delivery.ts';
import type { Frontend, LoadBalancer, Port, Target, V1Vip } from './records.ts';
import type { World } from './world.ts';

const PRIVATE = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '::/0'];
/** kube-proxy's own health, which says nothing about a Service's pods. */
const KUBE_PROXY_PORT = 10256;

/** The load balancer that a packet has got into. */
interface DataPlane {
  origin: Origin;
  frontends: Frontend[];
  /** Given where the load balancer keeps the client's address. */
  client?: Sender;
}

type ReachedListener = Omit<DataPlane, 'frontends'> & { frontend: Frontend };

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
  return [
    {
      protocol: 'TCP',
      port: vip.protocol_port,
      targets,
      monitor: probe && runningMonitor('haproxy', 'TCP', probe),
    },
  ];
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

function octaviaPlane(
  world: World,
  balancer: LoadBalancer,
  packet: Packet,
  client: Sender,
): DataPlane | undefined {
  const [origin, frontends] = [originOf(world, balancer), world.octavia.frontends(balancer)];
  if (balancer.provider === 'ovn') {
    // Before provider 4.0.0, monitors cover only the private address.
    const unwatched =
      isFloating(world, packet.to) && Number(world.behaviour.octaviaVersion.split('.')[1]) <= 26;
    return {
      origin,
      client,
      frontends: unwatched ? frontends.map((one) => ({ ...one, monitor: undefined })) : frontends,
    };
  }
  // The VIP port only reserves the address, and its groups see no traffic. `vip_sg_ids` go on the amphora's port.
  const security_groups = balancer.vip_sg_ids ?? [];
  const amphora = { port_security_enabled: security_groups.length > 0, security_groups };
  return admits(world, amphora, client, packet.protocol, packet.port) ? { origin, frontends } : undefined;
}

function planeBehind(world: World, port: Port, packet: Packet, client: Sender): DataPlane | undefined {
  const octavia =
    world.octavia.loadBalancers.where('vip_port_id', port.id)[0] ??
    world.octavia.loadBalancers.get(/^ovn-lb-vip-additional-\d+-(.*)/.exec(port.name)?.[1]);
  if (octavia) return octaviaPlane(world, octavia, packet, client);
  const v2 = world.v2.loadBalancers.get(port.device_id);
  if (v2?.provider !== 'octavia' && !admits(world, port, client, packet.protocol, packet.port))
    return undefined;
  if (v2)
    return {
      origin: originOf(world, v2),
      frontends: world.staleConfigs.get(v2.id) ?? world.v2.frontends(v2),
    };
  const [v1] = world.v1.vips.where('port_id', port.id);
  if (!v1) return undefined;
  const subnets = [world.v1.pools.get(v1.pool_id)?.subnet_id ?? v1.subnet_id];
  return { origin: { subnets, groups: port.security_groups }, frontends: v1Frontends(world, v1) };
}

const isFloating = (world: World, address: string) =>
  world.floatingIps.where('floating_ip_address', address).length > 0;

/** The listener that takes the packet, if everything before it lets the packet through. */
function enter(world: World, packet: Packet): ReachedListener | undefined {
  const { from, to } = packet;
  const port = portAt(world, to);
  if (!port || familyOf(from) !== familyOf(to)) return undefined;
  const isPublic = isFloating(world, to);
  if (!isPublic && !PRIVATE.some((range) => within(range, from))) return undefined;
  const groups = (isPublic ? undefined : routedPort(world, from)?.security_groups) ?? [];
  const plane = planeBehind(world, port, packet, { from, groups });
  const frontend = plane?.frontends.find(
    ({ port, protocol }) => port === packet.port && protocol === packet.protocol,
  );
  if (!plane || !frontend || frontend.allowed?.some((range) => within(range, from)) === false)
    return undefined;
  return { ...plane, frontend };
}

function arrives(
  world: World,
  { origin, client, frontend }: ReachedListener,
  target: Pick<Target, 'address' | 'protocol_port' | 'subnet_id'>,
): boolean {
  const machine = locate(world, origin, target, target.address);
  if (!machine || (client && familyOf(client.from) !== familyOf(target.address))) return false;
  return admits(world, machine.port, client ?? machine.sender, frontend.protocol, target.protocol_port);
}

function passesMonitor(
  world: World,
  { origin, frontend: { monitor } }: ReachedListener,
  target: Target,
  health: NodeHealth,
): boolean {
  if (monitor?.noticeMs === undefined) return true;
  const isAmong = (addresses: readonly string[] = []) =>
    addresses.length > 0 &&
    locate(world, origin, target, target.address)?.port.fixed_ips.some(({ ip_address }) =>
      addresses.includes(ip_address),
    );
  const asksForPods = monitor.type === 'HTTP' && (target.monitor_port ?? KUBE_PROXY_PORT) !== KUBE_PROXY_PORT;
  if (isAmong(health.dead) || (asksForPods && isAmong(health.withoutPods))) return false;
  return isHealthy(world, origin, target, monitor.type);
}

const nameOf = ({ address, protocol_port }: Target) =>
  `${familyOf(address) === 'IPv6' ? `[${address}]` : address}:${protocol_port}`;

export function reach(world: World, packet: Packet, health: NodeHealth = {}): string[] {
  const entry = enter(world, packet);
  if (!entry) return [];
  const usable = entry.frontend.targets.filter(
    (target) => target.admin_state_up && target.weight > 0 && passesMonitor(world, entry, target, health),
  );
  const primary = usable.filter((target) => !target.backup);
  return (primary.length > 0 ? primary : usable)
    .filter((target) => arrives(world, entry, target))
    .map(nameOf);
}

/**
 * An old HAProxy worker, or OVN's connection tracking, carries a connection whatever becomes of its member. It ends
 * with its listener, with a security group rule that it needs, or when its network is unplugged.
 */
export function keepsOpen(world: World, packet: Packet, backend: string): boolean {
  const entry = enter(world, packet);
  const [, address = '', port] = /^\[?(.*?)\]?:(\d+)$/.exec(backend) ?? [];
  if (!entry || !port) return false;
  const { targets, protocol } = entry.frontend;
  // An amphora balances UDP and SCTP in the kernel, which drops the flows of a member that it no longer has.
  const inKernel = protocol !== 'TCP' && !entry.client;
  if (inKernel && !targets.some((target) => target.admin_state_up && nameOf(target) === backend))
    return false;
  const plugged = new Set([null, ...targets.map(({ subnet_id }) => subnet_id)]);
  return [...plugged].some((subnet_id) =>
    arrives(world, entry, { address, protocol_port: Number(port), subnet_id }),
  );
}

export function monitorDelayMs(world: World, packet: Packet): number | undefined {
  return enter(world, packet)?.frontend.monitor?.noticeMs;
}
