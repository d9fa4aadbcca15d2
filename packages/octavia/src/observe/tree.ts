import { canonicalCidr, familyOf, type Call } from '@fairlead/core';
import { anywhere } from '@fairlead/core/internal';
import type { Listener, Monitor, Pool, StatusTree } from '@fairlead/openstack';
import { isUnfinished, unlessForbidden, type ActualMember } from '@fairlead/openstack/internal';
import { remember, type Context, type KnownMembers } from '../api/context.ts';
import { changedMeanwhile } from '../api/inventory.ts';
import { ownsListener, ownsStrayPool, vipsOf, type BalancerUse } from '../balancer-use.ts';

/** On an HTTP monitor: the members' monitor port, which otherwise only the slow member list shows. */
export const MONITOR_PORT_TAG = 'fairlead-port=';

/** On a pool that gets a monitor unless the Service or the config says otherwise. Older pools stay as they are. */
export const MONITORED_TAG = 'fairlead-monitor=default';

export interface ActualPool extends Omit<Pool, 'members'> {
  members: readonly ActualMember[];
  monitor: Monitor | undefined;
}

/** A listener that admits everyone has the range of everyone in each of the VIPs' families. */
export interface ActualTree extends Omit<Parts, 'pools'> {
  pools: ActualPool[];
}

export interface Parts {
  listeners: Listener[];
  pools: Pool[];
  /** Other people's, on the same load balancer. */
  otherListeners: Listener[];
}

const MEMBER_FIELDS = [
  'id',
  'name',
  'address',
  'protocol_port',
  'provisioning_status',
  'monitor_port',
  'subnet_id',
] as const;

const idsOf = (references: readonly { id: string }[]) => references.map(({ id }) => id);

/** The Service's listeners and pools. */
export async function observeParts({ inventory }: Context, use: BalancerUse, call: Call): Promise<Parts> {
  const { balancer } = use;
  const [all, pools] = await Promise.all([
    inventory.listeners.get(balancer, idsOf(balancer.listeners), call),
    inventory.pools.get(balancer, idsOf(balancer.pools), call),
  ]);
  const listeners = all.filter((listener) => ownsListener(use, listener));
  const used = listeners.flatMap(({ default_pool_id: id }) => id ?? []);
  if (!used.every((id) => pools.some((pool) => pool.id === id))) changedMeanwhile(balancer);
  return {
    listeners,
    pools: pools.filter((pool) => used.includes(pool.id) || ownsStrayPool(use, pool)),
    otherListeners: all.filter((listener) => !listeners.includes(listener)),
  };
}

interface Wanting {
  uid: string;
  /** Whether a pool that has no monitor may be about to get one. */
  mayGetMonitor: (pool: Pool) => boolean;
  /** Whether to read the members' subnets. */
  subnets: boolean;
  /** Two clusters' members may be in a pool. Each has its own monitor port, and their health decides the next step. */
  moving: boolean;
}

/** Adds monitors and members, and puts the cloud's spellings into one form. */
export async function observeTree(
  context: Context,
  { balancer }: BalancerUse,
  parts: Parts,
  wanting: Wanting,
  call: Call,
): Promise<ActualTree> {
  const { octavia } = context.openstack;
  const monitorIds = parts.pools.flatMap((pool) => pool.healthmonitor_id ?? []);
  const known = context.memories.get(wanting.uid)?.members;
  const learnt: KnownMembers = new Map();
  const inTurn = <T>(read: () => Promise<T>) => context.memberReads.run(read, call);
  let tree: Promise<StatusTree | undefined> | undefined;
  const readTree = () => (tree ??= inTurn(() => unlessForbidden(octavia.statusTree(balancer.id, call))));
  // A pool of ours has a monitor that records its port, so the status tree will do, and need not wait for it.
  const needsTree = (pool: Pool) =>
    pool.healthmonitor_id && pool.tags.length > 0 && !sameIds(known?.get(pool.id) ?? [], pool.members);
  const [monitors] = await Promise.all([
    context.inventory.monitors.get(balancer, monitorIds, call),
    !wanting.moving && !wanting.subnets && parts.pools.some(needsTree) && readTree(),
  ]);

  async function membersOf(pool: Pool, monitor: Monitor | undefined): Promise<readonly ActualMember[]> {
    if (pool.members.length === 0 || pool.listeners.length === 0) return [];
    if (wanting.moving) {
      const all = await octavia.members(pool.id).all({}, call);
      return sameIds(all, pool.members) ? all : changedMeanwhile(balancer);
    }
    const port = monitorPortOf(monitor);
    const needsList = port === undefined && (monitor !== undefined || wanting.mayGetMonitor(pool));
    let members = known?.get(pool.id);
    if (
      !members ||
      !sameIds(members, pool.members) ||
      (needsList && (!monitor || members[0]?.monitor_port === undefined)) ||
      (wanting.subnets && members[0]?.subnet_id === undefined)
    ) {
      // The status tree is many times faster than the list, and has fewer fields.
      const brief = !needsList && !wanting.subnets && (await readTree());
      const read = brief
        ? membersIn(brief, pool, port)
        : await inTurn(() =>
            octavia
              .members(pool.id)
              .select(...MEMBER_FIELDS)
              .all({}, call),
          );
      members = sameIds(read, pool.members) ? read : changedMeanwhile(balancer);
    }
    if (!members.some(isUnfinished)) learnt.set(pool.id, members);
    const hasPort = port === undefined || members.every((member) => member.monitor_port === port);
    return hasPort ? members : members.map((member) => ({ ...member, monitor_port: port }));
  }

  const pools = await Promise.all(
    parts.pools.map(async (pool): Promise<ActualPool> => {
      const monitor = monitors.find(({ id }) => id === pool.healthmonitor_id);
      return { ...pool, monitor, members: await membersOf(pool, monitor) };
    }),
  );
  remember(context, wanting.uid, { members: learnt });
  const open = vipsOf(balancer).map(({ address }) => anywhere(familyOf(address)));
  const listeners = parts.listeners.map((listener) => ({
    ...listener,
    allowed_cidrs: listener.allowed_cidrs.length > 0 ? listener.allowed_cidrs.map(canonicalCidr) : open,
  }));
  return { ...parts, listeners, pools };
}

/** A monitor is made only once its members probe the right port, so it vouches for them. */
export function monitorPortOf(monitor: Monitor | undefined): number | null | undefined {
  if (monitor && monitor.type !== 'HTTP') return null;
  const tag = monitor?.tags.find((one) => one.startsWith(MONITOR_PORT_TAG));
  return tag === undefined ? undefined : Number(tag.slice(MONITOR_PORT_TAG.length));
}

/** Each field is named, since V8 stores such an object in half the space of a copy that is spread. */
function membersIn(
  tree: StatusTree,
  { id: poolId }: Pool,
  monitor_port: ActualMember['monitor_port'],
): ActualMember[] {
  const pool = tree.listeners.flatMap(({ pools }) => pools).find(({ id }) => id === poolId);
  return (pool?.members ?? []).map(({ id, name, address, protocol_port, provisioning_status }) => ({
    id,
    name,
    address,
    protocol_port,
    provisioning_status,
    monitor_port,
  }));
}

function sameIds(some: readonly { id: string }[], others: readonly { id: string }[]): boolean {
  return new Set(idsOf(some)).symmetricDifference(new Set(idsOf(others))).size === 0;
}
