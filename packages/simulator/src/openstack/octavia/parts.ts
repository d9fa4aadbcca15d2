// Checks children and makes their records, for the single-call create and for each child's own call.
import { canonicalIp, familyOf } from '@fairlead/core';
import { normalCidr, within } from '../addresses.ts';
import { isPending, transportOf } from '../balancers.ts';
import type { Json } from '../fields.ts';
import { refuse, type Call } from '../http.ts';
import type { Listener, LoadBalancer, Member, Monitor, Part, Pool } from '../records.ts';
import type { Table } from '../table.ts';
import type { World } from '../world.ts';
import { invalid, minorVersion } from './schema.ts';

export type Input<T> = Omit<T, keyof Part> & Partial<Part>;
export type ListenerInput = Input<Listener> & { default_pool?: Json };
export type PoolInput = Input<Pool> & { listener_id?: string; members?: Json[]; healthmonitor?: Json };

const PROXIES = ['PROXY', 'PROXYV2'];
const POOLS_OF: Record<string, string[]> = {
  TCP: ['TCP', 'HTTP', 'HTTPS', ...PROXIES],
  HTTP: ['HTTP', ...PROXIES],
  HTTPS: ['HTTPS', 'TCP', ...PROXIES],
  TERMINATED_HTTPS: ['HTTP', ...PROXIES],
  UDP: ['UDP'],
  SCTP: ['SCTP'],
};

const notAnOption = (value: string, option: string): never =>
  refuse(400, `${value} is not a valid option for ${option}`);

export function unsupported({ provider }: Pick<LoadBalancer, 'provider'>, what: string): never {
  return refuse(
    501,
    `Provider '${provider}' does not support a requested option: ${provider} provider does not support ${what}`,
  );
}

export function checkQuota<T extends Part>(
  world: World,
  noun: string,
  table: Table<T>,
  project: string,
  adding = 1,
): void {
  if (world.exceedsQuota(noun.toLowerCase().replace(' ', '_'), table, project, adding))
    refuse(403, `Quota has been met for resources: ${noun}`);
}

/** A child can be written only while its load balancer, and the pool that it is in, are ACTIVE. */
export function checkMutable(balancer: LoadBalancer, pool?: Pool): void {
  const immutable = (noun: string, { id }: Part) =>
    refuse(409, `${noun} ${id} is immutable and cannot be updated.`);
  if (pool && isPending(pool)) immutable('Pool', pool);
  if (balancer.provisioning_status !== 'ACTIVE') immutable('Load Balancer', balancer);
}

export function checkPairing(listener: Listener, pool: Pool): void {
  if (!POOLS_OF[listener.protocol]?.includes(pool.protocol))
    invalid(
      `The pool protocol '${pool.protocol}' is invalid while the listener protocol is '${listener.protocol}'.`,
    );
}

function checkTls(world: World, { protocol, default_tls_container_ref: ref }: Listener): void {
  const terminates = protocol === 'TERMINATED_HTTPS';
  if (terminates && !ref)
    invalid(
      'An SNI or default certificate container reference must be provided for TERMINATED_HTTPS listeners.',
    );
  if (!terminates && ref)
    invalid(`Certificate container references are not allowed on ${protocol} protocol listeners.`);
  // A reference to another store is taken on trust.
  if (!ref?.startsWith(world.url)) return;
  const path = ref.split('/').slice(-2).join('/');
  const format = world.certificates.get(path);
  if (!format || world.behaviour.secretsUnreadable) refuse(400, `Could not retrieve certificate: ['${ref}']`);
  if (format === 'pem' && path.startsWith('secrets/'))
    refuse(
      400,
      'The PKCS12 bundle is unreadable. Please check the PKCS12 bundle validity. In addition, make sure it does not require a pass phrase. Error: Could not deserialize PKCS12 data',
    );
}

export function checkVipGroups(
  world: World,
  call: Call,
  { vip_sg_ids = [] }: Pick<LoadBalancer, 'vip_sg_ids'>,
): void {
  for (const id of vip_sg_ids)
    if (world.securityGroups.get(id)?.project_id !== call.project)
      refuse(400, `Security Group ${id} not found.`);
}

function checkRanges(world: World, balancer: LoadBalancer, ranges: string[]): void {
  if (ranges.length === 0) return;
  const { rangesFollowFirstVip, rangesFailSingleCall } = world.behaviour;
  if (balancer.vip_sg_ids?.length)
    invalid('Allowed CIDRs are not allowed when using custom VIP Security Groups.');
  // Those releases check the ranges against a record that does not hold the VIP's address yet.
  if (rangesFailSingleCall && !world.octavia.loadBalancers.get(balancer.id))
    refuse(500, 'failed to detect a valid IP address from None');
  const others = rangesFollowFirstVip ? [] : balancer.additional_vips.map((vip) => vip.ip_address);
  const families = [balancer.vip_address, ...others].map(familyOf);
  const misfit = ranges.find((range) => !families.includes(familyOf(range)));
  if (misfit)
    invalid(`CIDR ${misfit} IP version incompatible with all VIPs ${balancer.vip_address} IP version.`);
}

/** Gives the listener as Octavia stores it. */
export function checkListener(world: World, balancer: LoadBalancer, listener: Listener): Listener {
  const { protocol, insert_headers = {} } = listener;
  checkTls(world, listener);
  for (const header of Object.keys(insert_headers)) {
    if (!['HTTP', 'TERMINATED_HTTPS'].includes(protocol))
      notAnOption('insert-headers', `a ${protocol} protocol listener.`);
    if (!/^X-(Forwarded-(For|Port|Proto)|SSL-[\w-]+)$/.test(header)) notAnOption(header, 'insert_headers');
  }
  const ranges = [...new Set(listener.allowed_cidrs?.map(normalCidr))].sort();
  checkRanges(world, balancer, ranges);
  if (balancer.provider === 'ovn' && transportOf(protocol) !== protocol)
    unsupported(balancer, `${protocol} protocol`);
  if (balancer.provider === 'ovn' && ranges.length > 0) unsupported(balancer, 'allowed_cidrs option');
  return { ...listener, allowed_cidrs: ranges.length > 0 ? ranges : null };
}

export function newListener(
  world: World,
  balancer: LoadBalancer,
  input: ListenerInput,
  siblings: Listener[],
): Listener {
  const { default_pool, ...settings } = input;
  const { id, project_id } = balancer;
  const listener = checkListener(world, balancer, {
    ...world.octavia.newPart(project_id),
    ...settings,
    project_id,
    loadbalancer_id: id,
  });
  const { protocol, protocol_port } = listener;
  if (
    siblings.some(
      (other) =>
        other.protocol_port === protocol_port && transportOf(other.protocol) === transportOf(protocol),
    )
  )
    refuse(
      409,
      `Another Listener on this Load Balancer is already using protocol ${transportOf(protocol)} and protocol_port ${protocol_port}`,
    );
  return listener;
}

export function checkPool(balancer: LoadBalancer, pool: Pool, { inTree = false } = {}): Pool {
  const { protocol, lb_algorithm, session_persistence: persistence } = pool;
  if (persistence && transportOf(protocol) !== 'TCP' && persistence.type !== 'SOURCE_IP')
    invalid(
      `Session persistence of type ${persistence.type} is not supported for UDP and SCTP protocol pools.`,
    );
  if (persistence && (persistence.type === 'APP_COOKIE') !== Boolean(persistence.cookie_name))
    invalid(
      'Field "cookie_name" must be specified when, and only when, using the "APP_COOKIE" session persistence type.',
    );
  if (balancer.provider === 'ovn') {
    if (transportOf(protocol) !== protocol) unsupported(balancer, `${protocol} protocol`);
    if (!lb_algorithm.startsWith('SOURCE_IP')) unsupported(balancer, `${lb_algorithm} algorithm`);
    if (persistence && persistence.type !== 'SOURCE_IP')
      unsupported(balancer, `${persistence.type} session persistence`);
  } else if (lb_algorithm === 'SOURCE_IP_PORT' && !inTree) unsupported(balancer, `${lb_algorithm} algorithm`);
  const blank = { cookie_name: null, persistence_timeout: null, persistence_granularity: null };
  return { ...pool, session_persistence: persistence && { ...blank, ...persistence } };
}

export function newPool(
  world: World,
  balancer: LoadBalancer,
  input: PoolInput,
  { inTree = false } = {},
): Pool {
  const { members, healthmonitor, listener_id, ...settings } = input;
  const { id, project_id } = balancer;
  return checkPool(
    balancer,
    { ...world.octavia.newPart(project_id), ...settings, project_id, loadbalancer_id: id },
    { inTree },
  );
}

export function checkMember(world: World, balancer: LoadBalancer, member: Input<Member>): void {
  if (balancer.provider !== 'ovn') return;
  if (member.monitor_port ?? member.monitor_address) unsupported(balancer, 'monitor options');
  const vips = [balancer.vip_address, ...balancer.additional_vips.map((vip) => vip.ip_address)];
  if (!vips.map(familyOf).includes(familyOf(member.address)))
    unsupported(balancer, 'mixing IPv4/IPv6 configuration within the same Load Balancer.');
  // A single-call create gives such a member the VIP's subnet unchecked.
  const exists = world.octavia.loadBalancers.get(balancer.id);
  const cidr = world.subnets.get(balancer.vip_subnet_id)?.cidr;
  if (exists && !member.subnet_id && !(cidr && within(cidr, member.address)))
    unsupported(balancer, 'a member without a subnet outside the VIP subnet');
}

export const memberKey = ({ address, protocol_port }: Input<Member>) =>
  `${familyOf(address) === 'IPv4' ? address : canonicalIp(address)} ${protocol_port}`;

export function newMembers(
  world: World,
  call: Call,
  balancer: LoadBalancer,
  pool: Pool,
  inputs: Input<Member>[],
): Member[] {
  const taken = new Set(world.octavia.members.where('pool_id', pool.id).map(memberKey));
  const { project_id } = balancer;
  return inputs.map((input) => {
    const { address, protocol_port, subnet_id } = input;
    if (subnet_id) findSubnet(world, call, subnet_id);
    checkMember(world, balancer, input);
    if (taken.has(memberKey(input)))
      refuse(
        409,
        `Another member on this pool is already using ip ${address} on protocol_port ${protocol_port}`,
      );
    taken.add(memberKey(input));
    return {
      ...world.octavia.newPart(project_id),
      ...input,
      project_id,
      pool_id: pool.id,
      operating_status: 'NO_MONITOR',
    };
  });
}

export function findSubnet(world: World, { project, admin }: Call, id: string) {
  const subnet = world.subnets.get(id);
  const visible = admin || subnet?.project_id === project || world.networks.get(subnet?.network_id)?.shared;
  return subnet && visible ? subnet : refuse(400, `Subnet ${id} not found.`);
}

export function checkMonitor(world: World, balancer: LoadBalancer, pool: Pool, monitor: Monitor): Monitor {
  const { type, delay } = monitor;
  if (transportOf(pool.protocol) === 'TCP') {
    if (type === 'UDP-CONNECT' || type === 'SCTP')
      invalid(`The ${type} type is only supported for pools of type UDP/SCTP.`);
  } else {
    const types = ['UDP-CONNECT', 'SCTP', ...(minorVersion(world) >= 16 ? ['TCP', 'HTTP'] : [])];
    if (!types.includes(type))
      invalid(
        `The associated pool protocol is ${pool.protocol}, so only a ${types.join('/')} health monitor is supported.`,
      );
    if (type === 'UDP-CONNECT' && delay < 3)
      invalid(
        `The request delay value ${delay} should be larger than 3 for UDP-CONNECT health monitor type.`,
      );
  }
  if (balancer.provider === 'ovn' && minorVersion(world) < 24) unsupported(balancer, 'health monitors');
  if (balancer.provider === 'ovn' && type !== 'TCP' && type !== 'UDP-CONNECT')
    unsupported(balancer, `${type} health monitor type`);
  const { http_method, url_path, expected_codes } = monitor;
  if (type === 'HTTP' || type === 'HTTPS')
    return {
      ...monitor,
      http_method: http_method ?? 'GET',
      url_path: url_path ?? '/',
      expected_codes: expected_codes ?? '200',
    };
  for (const [key, value] of Object.entries({ http_method, url_path, expected_codes }))
    if (value) notAnOption(key, `health monitors of type ${type}`);
  return monitor;
}

export function newMonitor(world: World, balancer: LoadBalancer, pool: Pool, input: Input<Monitor>): Monitor {
  const { project_id } = balancer;
  return checkMonitor(world, balancer, pool, {
    ...world.octavia.newPart(project_id),
    ...input,
    project_id,
    pool_id: pool.id,
  });
}
