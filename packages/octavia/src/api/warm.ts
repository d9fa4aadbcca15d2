import { hash } from 'node:crypto';
import { FairleadError, isKind, unlessMissing, type Call } from '@fairlead/core';
import { tagsFromStrings } from '@fairlead/core/internal';
import { hasCode, type Balancer, type BalancerDraft, type Port } from '@fairlead/openstack';
import { isPending, oldestFirst, retagged, unlessForbidden } from '@fairlead/openstack/internal';
import { hasVip, WARM_TAG, warmClusterOf } from '../balancer-use.ts';
import { deleteBalancer, settle } from './balancers.ts';
import { remember, type Context } from './context.ts';

// Octavia has no conditional write, so two leaders could both rename one load balancer. Neutron has one. Whoever takes
// or deletes a warm load balancer first writes a claim on its VIP port with If-Match, and no claim is ever cleared.
const CLAIM_PREFIX = 'fairlead-claim=';
const FOR_DELETION = 'deletion';

/** Holds `placementOf` the create that made it. */
export const PLACEMENT_TAG = 'fairlead-warm-placement';
/** Holds `poolOf` the controller's load balancer class. */
export const POOL_TAG = 'fairlead-warm-pool';

/** After a Service has lacked quota, the pool leaves the room to Services for this long. */
const YIELD_MS = 10 * 60_000;

export interface Warm {
  balancer: Balancer;
  /** Undefined if it is gone. */
  port: Port | undefined;
  placement: string | undefined;
  /** A Service's UID, or `FOR_DELETION`. */
  claim: string | undefined;
}

const digest = (value: unknown) => hash('sha256', JSON.stringify([value])).slice(0, 12);

export const poolOf = (loadBalancerClass: string | undefined) => digest(loadBalancerClass);

/** The same for two creates that agree in all that Octavia fixes at creation. */
export const placementOf = (draft: BalancerDraft) =>
  digest([
    draft.provider,
    draft.flavor_id,
    draft.availability_zone,
    draft.vip_network_id,
    draft.vip_subnet_id,
    draft.vip_port_id,
    draft.vip_address,
    draft.additional_vips,
  ]);

/** One that someone has put a listener or a pool on is in use, and is left to them. */
const isIdle = (balancer: Balancer) =>
  warmClusterOf(balancer) !== undefined && balancer.listeners.length + balancer.pools.length === 0;

export const isUsable = ({ balancer, port, claim }: Warm) =>
  port !== undefined && claim !== FOR_DELETION && balancer.provisioning_status !== 'ERROR';

/** Oldest first, without those that this process is taking or deleting. */
export async function listWarm(
  { inventory, topology, warm }: Context,
  pool: string,
  clusterIds: readonly string[],
  call: Call,
): Promise<Warm[]> {
  const listed = await inventory.balancers.find(
    clusterIds.map((id) => `${WARM_TAG}=${id}`),
    call,
  );
  const balancers = oldestFirst(listed).filter(
    (one) =>
      isIdle(one) &&
      tagsFromStrings(one.tags)[POOL_TAG] === pool &&
      !one.provisioning_status.includes('DELETE'),
  );
  const ports = await topology.portsWithIds(
    balancers.map((one) => one.vip_port_id),
    call,
  );
  return balancers
    .filter(({ id }) => !warm.busy.has(id))
    .map((balancer) => {
      const port = ports.find(({ id }) => id === balancer.vip_port_id);
      const claim = port?.description.startsWith(CLAIM_PREFIX)
        ? port.description.slice(CLAIM_PREFIX.length)
        : undefined;
      return { balancer, port, claim, placement: tagsFromStrings(balancer.tags)[PLACEMENT_TAG] };
    });
}

/** False where Neutron's policy forbids claims. If another has claimed it meanwhile, the error is a `conflict`. */
async function claim({ openstack, warm }: Context, one: Warm, claimant: string, call: Call) {
  const { port } = one;
  if (!port || one.claim === claimant) return true;
  const description = CLAIM_PREFIX + claimant;
  const write = openstack.network.ports.update(
    port.id,
    { description },
    { ...call, ifMatch: port.revision_number },
  );
  if (await unlessForbidden(write)) return true;
  warm.claimsForbidden = true;
  return false;
}

/** Keeps this process's other calls off it meanwhile. */
async function holding<T>({ warm }: Context, { balancer: { id } }: Warm, work: () => Promise<T>): Promise<T> {
  if (warm.busy.has(id)) throw new FairleadError('conflict', `warm load balancer ${id} has just been taken`);
  warm.busy.add(id);
  return work().finally(() => warm.busy.delete(id));
}

/** Gives a warm load balancer the draft's name and marks, if one fits. A later round adds the listeners. */
export async function takeWarm(context: Context, uid: string, draft: BalancerDraft, call: Call) {
  const { warm, cluster, openstack } = context;
  if (warm.pool === undefined || warm.claimsForbidden) return false;
  const fitting = (await listWarm(context, warm.pool, [cluster.id], call)).filter(
    (one) =>
      isUsable(one) &&
      one.placement === placementOf(draft) &&
      !isPending(one.balancer.provisioning_status) &&
      !warm.busy.has(one.balancer.id),
  );
  const one = fitting.find(({ claim }) => claim === uid) ?? fitting.find(({ claim }) => !claim);
  if (!one) return false;
  const { id } = one.balancer;
  const { name, description } = draft;
  const tags = [...new Set([...retagged(one.balancer, {}), ...(draft.tags ?? [])])];
  const taken = await holding(context, one, async () => {
    try {
      if (!(await claim(context, one, uid, call))) return false;
      await openstack.octavia.loadBalancers.update(id, { name, description, tags }, call);
    } catch (error) {
      if (isKind(error, 'not-found')) return false;
      throw error;
    }
    remember(context, uid, { balancerId: id, servedBy: undefined });
    return true;
  });
  if (taken) await settle(context, { ...one.balancer, tags }, 'update', call);
  return taken;
}

/** It is looked at again after the claim, and deleted without a cascade, so one that a Service has stays. */
export function retireWarm(context: Context, one: Warm, call: Call): Promise<void> {
  return holding(context, one, async () => {
    await unlessMissing(claim(context, one, FOR_DELETION, call));
    if (isPending(one.balancer.provisioning_status))
      await context.inventory.settled(one.balancer, undefined, call);
    const now = await context.openstack.octavia.loadBalancers.find(one.balancer.id, call);
    if (now && isIdle(now)) await deleteBalancer(context, now, false, call);
  });
}

/** After a create has failed: whether a warm load balancer was in its way, and now is deleted or ready to take. */
export async function giveWay(
  context: Context,
  uid: string,
  draft: BalancerDraft,
  error: unknown,
  call: Call,
) {
  const { warm, cluster, inventory, openstack } = context;
  const lacksQuota = isKind(error, 'quota');
  if (warm.pool === undefined || !(lacksQuota || hasCode(error, 'IpAddressInUse'))) return false;
  const isSubnetFull = hasCode(error, 'IpAddressGenerationFailure');
  const pinned = [
    draft.vip_address,
    ...(draft.additional_vips ?? []).map((vip) => vip.ip_address ?? undefined),
  ];
  const isInTheWay = ({ balancer }: Warm) =>
    isSubnetFull
      ? balancer.vip_subnet_id === draft.vip_subnet_id || balancer.vip_network_id === draft.vip_network_id
      : lacksQuota || hasVip(balancer, ...pinned);

  const yieldRoom = () => (warm.yieldsUntil = openstack.runtime.clock.now() + YIELD_MS);
  if (lacksQuota && !isSubnetFull) yieldRoom();
  const one = (await listWarm(context, warm.pool, [cluster.id], call)).find(
    (one) =>
      isInTheWay(one) && ((one.claim ?? uid) === uid || !isUsable(one)) && !warm.busy.has(one.balancer.id),
  );
  if (!one) return false;
  yieldRoom();
  if (isUsable(one) && one.placement === placementOf(draft) && !warm.claimsForbidden)
    await holding(context, one, () => inventory.settled(one.balancer, undefined, call));
  else await retireWarm(context, one, call);
  return true;
}
