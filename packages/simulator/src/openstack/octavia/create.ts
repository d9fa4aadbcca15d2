import { within } from '../addresses.ts';
import type { Json } from '../fields.ts';
import { ApiError, created, refuse, type Call, type Reply } from '../http.ts';
import { createPort, deletePort } from '../neutron/ports.ts';
import type { FixedIp, Listener, LoadBalancer, Member, Monitor, Part, Port, Subnet } from '../records.ts';
import type { World } from '../world.ts';
import {
  checkPairing,
  checkQuota,
  checkVipGroups,
  findSubnet,
  newListener,
  newMembers,
  newMonitor,
  newPool,
  unsupported,
} from './parts.ts';
import { programOvn, startOvnMonitor } from './ovn.ts';
import type { Input, ListenerInput, PoolInput } from './parts.ts';
import { kindsOf, viewer } from './reading.ts';
import {
  check,
  invalid,
  LISTENER,
  LOAD_BALANCER,
  MEMBER,
  minorVersion,
  MONITOR,
  POOL,
  readBody,
} from './schema.ts';

interface Request extends Pick<LoadBalancer, 'provider' | 'vip_sg_ids' | 'flavor_id' | 'availability_zone'> {
  vip_address?: string;
  vip_port_id?: string;
  vip_subnet_id?: string;
  vip_network_id?: string;
  additional_vips: { subnet_id: string; ip_address?: string }[];
  listeners?: Json[];
  pools?: Json[];
}

export const PROVIDERS = ['amphora', 'amphorav2', 'octavia', 'ovn'];
export const ZONES = ['az-1', 'az-2', 'az-3'];
export const LB_FLAVOR = { id: '1bf1a000-0000-4000-8000-000000000001', name: 'standard', enabled: true };

function vipSubnet(world: World, call: Call, request: Request, port?: Port): Subnet {
  const { vip_subnet_id, vip_network_id, vip_address } = request;
  const id = vip_subnet_id ?? port?.fixed_ips[0]?.subnet_id;
  if (id) {
    const subnet = findSubnet(world, call, id);
    const fits = port
      ? port.fixed_ips.some((ip) => ip.subnet_id === id)
      : (vip_network_id ?? subnet.network_id) === subnet.network_id;
    return fits ? subnet : refuse(400, `Subnet ${id} not found.`);
  }
  if (!vip_network_id) return invalid('VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id.');
  if (!world.networks.get(vip_network_id)) refuse(400, `Network ${vip_network_id} not found.`);
  const subnets = world.subnets
    .where('network_id', vip_network_id)
    .sort((a, b) => a.ip_version - b.ip_version);
  const subnet = subnets.find(({ cidr }) => !vip_address || within(cidr, vip_address));
  return findSubnet(
    world,
    call,
    subnet?.id ?? invalid('Supplied network does not contain a subnet for this VIP.'),
  );
}

function checkPlacement(world: World, call: Call, request: Request, subnet: Subnet): void {
  const { provider, flavor_id, availability_zone, additional_vips } = request;
  if (!PROVIDERS.includes(provider)) refuse(400, `Provider '${provider}' is not enabled.`);
  if (flavor_id && flavor_id !== LB_FLAVOR.id) invalid('Invalid flavor_id.');
  if (flavor_id && provider === 'ovn')
    refuse(400, `Flavor '${flavor_id}' is not compatible with provider 'ovn'`);
  if (availability_zone && !ZONES.includes(availability_zone)) invalid('Invalid availability zone.');
  if (availability_zone && provider === 'ovn') unsupported(request, 'availability zones');
  const subnets = [subnet, ...additional_vips.map((vip) => findSubnet(world, call, vip.subnet_id))];
  if (new Set(subnets).size < subnets.length)
    invalid('Duplicate VIP subnet(s) specified. Only one IP can be bound per subnet.');
  if (subnets.some(({ network_id }) => network_id !== subnet.network_id))
    invalid('All VIP subnets must belong to the same network.');
}

/** An amphora has all its VIPs on one port. OVN has a port for each, and before 2.28 makes only the first. */
function allocateVips(world: World, call: Call, id: string, request: Request, subnet: Subnet): Port[] {
  const ovn = request.provider === 'ovn';
  const first = { subnet_id: subnet.id, ip_address: request.vip_address };
  const make = (name: string, fixed_ips: Partial<FixedIp>[]) =>
    createPort(world, call.project, {
      name,
      network_id: subnet.network_id,
      fixed_ips,
      device_id: `lb-${id}`,
      device_owner: ovn ? 'ovn-lb:vip' : 'Octavia',
      admin_state_up: false,
    });
  try {
    if (!ovn) return [make(`octavia-lb-${id}`, [first, ...request.additional_vips])];
    const more = minorVersion(world) < 28 ? [] : request.additional_vips;
    return [
      make(`ovn-lb-vip-${id}`, [first]),
      ...more.map((vip, index) => make(`ovn-lb-vip-additional-${index + 1}-${id}`, [vip])),
    ];
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    for (const port of world.ports.where('device_id', `lb-${id}`)) deletePort(world, port);
    // The newest amphora driver words every conflict of Neutron's so, a spent quota too.
    if (!ovn && minorVersion(world) >= 30 && error.status === 409)
      refuse(409, `The VIP IP address is already in use: ${error.message}`);
    return refuse(500, `Provider '${request.provider}' reports error: ${error.message}`);
  }
}

/** The shape of the nested children, which is checked before a port exists. */
function readTree(world: World, { listeners = [], pools = [] }: Pick<Request, 'listeners' | 'pools'>) {
  const listenerInputs = listeners.map((listener) =>
    check<ListenerInput>(world, listener, LISTENER, 'create'),
  );
  const defined = listenerInputs.flatMap(({ default_pool: pool }) =>
    pool && Object.keys(pool).join() !== 'name' ? [pool] : [],
  );
  const poolInputs = [...pools, ...defined].map((given) => {
    const pool = check<PoolInput>(world, given, POOL, 'create');
    return {
      pool,
      members: (pool.members ?? []).map((member) => check<Input<Member>>(world, member, MEMBER, 'create')),
      monitor: pool.healthmonitor && check<Input<Monitor>>(world, pool.healthmonitor, MONITOR, 'create'),
    };
  });
  return { listenerInputs, poolInputs };
}

function newChildren(
  world: World,
  call: Call,
  balancer: LoadBalancer,
  { listenerInputs, poolInputs }: ReturnType<typeof readTree>,
) {
  const { octavia } = world;
  const when = 'when creating a fully populated loadbalancer.';
  if (listenerInputs.some(({ default_pool }) => default_pool && !default_pool.name))
    invalid(`Pools must be named ${when}`);
  if (new Set(poolInputs.map(({ pool }) => pool.name)).size < poolInputs.length)
    invalid(`Pool names must be unique ${when}`);
  const branches = poolInputs.map((input) => {
    const pool = newPool(world, balancer, input.pool, { inTree: true });
    const monitor = input.monitor && newMonitor(world, balancer, pool, input.monitor);
    return { pool, monitor, members: newMembers(world, call, balancer, pool, input.members) };
  });
  const listeners: Listener[] = [];
  for (const input of listenerInputs) {
    const listener = newListener(world, balancer, input, listeners);
    listeners.push(listener);
    if (!input.default_pool) continue;
    const { name } = input.default_pool;
    const { pool } =
      branches.find(({ pool }) => pool.name === name) ??
      invalid(`Pool '${String(name)}' was referenced but no full definition was found.`);
    checkPairing(listener, pool);
    listener.default_pool_id = pool.id;
  }
  const members = branches.flatMap((branch) => branch.members);
  const monitors = branches.flatMap((branch) => branch.monitor ?? []);
  checkQuota(world, 'Pool', octavia.pools, call.project, branches.length);
  checkQuota(world, 'Health Monitor', octavia.monitors, call.project, monitors.length);
  checkQuota(world, 'Member', octavia.members, call.project, members.length);
  checkQuota(world, 'Listener', octavia.listeners, call.project, listeners.length);
  return { listeners, pools: branches.map((branch) => branch.pool), members, monitors };
}

/** The amphora gets a port of its own, and the VIP port a group that the tenant cannot see. */
function plugAmphora(world: World, balancer: LoadBalancer): void {
  const { octavia, projects } = world;
  const group = world.securityGroups.add({
    ...world.owned(projects.service),
    id: octavia.groupOf(balancer),
    name: `lb-${balancer.id}`,
  });
  const vipPort = world.ports.get(balancer.vip_port_id);
  if (vipPort) vipPort.security_groups = [...(balancer.vip_sg_ids ?? []), group.id];
  const subnet = world.subnets.get(balancer.vip_subnet_id);
  if (!subnet || world.addresses.upcoming(subnet).next().done) return;
  createPort(world, projects.service, {
    name: `octavia-lb-vrrp-${octavia.amphoraOf(balancer)}`,
    network_id: subnet.network_id,
    fixed_ips: [{ subnet_id: subnet.id }],
    device_id: octavia.amphoraOf(balancer),
    device_owner: 'compute:nova',
    status: 'ACTIVE',
    security_groups: [group.id],
    allowed_address_pairs: [{ ip_address: balancer.vip_address }],
  });
}

function newBalancer(world: World, call: Call, request: Request): LoadBalancer {
  const brought = world.ports.get(request.vip_port_id);
  if (request.vip_port_id && brought?.project_id !== call.project)
    refuse(400, `Port ${request.vip_port_id} not found.`);
  const subnet = vipSubnet(world, call, request, brought);
  checkPlacement(world, call, request, subnet);
  checkVipGroups(world, call, request);
  checkQuota(world, 'Load Balancer', world.octavia.loadBalancers, call.project);
  const part = world.octavia.newPart(call.project);
  const ports = brought ? [brought] : allocateVips(world, call, part.id, request, subnet);
  const port = ports[0] as Port;
  const isMain = (ip: FixedIp) => ip.subnet_id === subnet.id;
  const vip_address = port.fixed_ips.find(isMain)?.ip_address ?? '';
  if (brought && (request.vip_address ?? vip_address) !== vip_address)
    invalid('Specified VIP address not found on the specified VIP port.');
  const additional_vips = ports
    .flatMap(({ fixed_ips }) => fixed_ips)
    .filter((ip) => request.additional_vips.some((vip) => vip.subnet_id === ip.subnet_id));
  return {
    ...part,
    ...request,
    vip_address,
    vip_port_id: port.id,
    vip_subnet_id: subnet.id,
    vip_network_id: subnet.network_id,
    additional_vips,
  };
}

/** What a single-call create puts in force. The OVN provider once ignored all children, and then the monitors. */
function builtChildren(world: World, balancer: LoadBalancer): Part[] {
  const { octavia, behaviour } = world;
  const children = octavia.childrenOf(balancer);
  if (balancer.provider !== 'ovn') return behaviour.stuckChildren ? [] : children;
  if (minorVersion(world) < 25) return [];
  return children.filter(({ id }) => minorVersion(world) >= 26 || !octavia.monitors.get(id));
}

/** The VIP port is made before the children are checked, and a refusal leaves it behind. */
export function createLoadBalancer(world: World, call: Call): Reply {
  const { octavia } = world;
  const { listeners, pools, ...request } = readBody<Request>(
    world,
    call,
    'loadbalancer',
    LOAD_BALANCER,
    'create',
  );
  const tree = readTree(world, { listeners, pools });
  request.provider ||= world.behaviour.defaultProvider;
  const balancer = newBalancer(world, call, request);
  const children = newChildren(world, call, balancer, tree);
  octavia.loadBalancers.add(balancer);
  for (const listener of children.listeners) octavia.listeners.add(listener);
  for (const pool of children.pools) octavia.pools.add(pool);
  for (const member of children.members) octavia.members.add(member);
  for (const monitor of children.monitors) octavia.monitors.add(monitor);
  octavia.build(call, balancer, () => {
    if (balancer.provider !== 'ovn') plugAmphora(world, balancer);
    for (const pool of children.pools) programOvn(balancer, 'create', pool);
    for (const monitor of children.monitors) startOvnMonitor(world, balancer, monitor);
    return builtChildren(world, balancer);
  });

  const kinds = kindsOf(world);
  const poolView = viewer(world, kinds.pool);
  const fullPools = children.pools.map((pool) => {
    const { healthmonitor_id, ...view } = poolView(pool);
    const monitor = minorVersion(world) >= 30 ? octavia.monitorOf(pool) : undefined;
    return {
      ...view,
      healthmonitor: monitor ? viewer(world, kinds.monitor)(monitor) : null,
      members: octavia.members.where('pool_id', pool.id).map(viewer(world, kinds.member)),
    };
  });
  const fullListeners = children.listeners.map(viewer(world, kinds.listener));
  return created({
    loadbalancer: {
      ...viewer(world, kinds.loadBalancer)(balancer),
      listeners: fullListeners,
      pools: fullPools,
    },
  });
}
