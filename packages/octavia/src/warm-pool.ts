import { FairleadError, isKind } from '@fairlead/core';
import type { Call, Service, ServiceCall, WarmPool, WarmWish } from '@fairlead/core';
import {
  CLUSTER_NAME_TAG,
  CLUSTER_TAG,
  isPublished,
  readIntent,
  tagsToStrings,
} from '@fairlead/core/internal';
import type { BalancerDraft } from '@fairlead/openstack';
import { sendCreate } from './api/balancers.ts';
import type { Context } from './api/context.ts';
import { isUsable, listWarm, PLACEMENT_TAG, placementOf, POOL_TAG, poolOf, retireWarm } from './api/warm.ts';
import type { Warm } from './api/warm.ts';
import { WARM_TAG, warmClusterOf } from './balancer-use.ts';
import { featuresOf } from './features.ts';
import { newPlacement, placedDraft, providerFor } from './observe/placement.ts';
import { capabilities, parse } from './parse.ts';

export const createWarmPool = (context: Context): WarmPool => ({
  check: (call = {}) => check(context, call),
  keep: (wish, call = {}) => keep(context, wish, call),
});

const refusal = (cause: string) =>
  new FairleadError('config', `load balancers cannot be kept warm: ${cause}`, {
    fix: 'Remove --warm-load-balancers.',
  });

async function check({ openstack }: Context, call: Call): Promise<void> {
  const { tags, minor } = featuresOf(await openstack.octaviaVersion(call), '');
  if (!tags) throw refusal(`Octavia 2.${minor} has no tags to mark them with`);
  if (!(await openstack.networkExtensions(call)).has('revision-if-match'))
    throw refusal('without the extension revision-if-match of Neutron, one could be given out twice');
}

async function keep(context: Context, wish: WarmWish, call: ServiceCall): Promise<void> {
  const { warm, cluster, openstack } = context;
  const pool = poolOf(wish.loadBalancerClass);
  warm.pool = wish.count > 0 ? pool : undefined;
  if (wish.count > 0) await check(context, call);
  else if (!featuresOf(await openstack.octaviaVersion(call), '').tags) return;

  const count = warm.claimsForbidden ? 0 : wish.count;
  const draft = count > 0 ? await warmDraft(context, wish, call) : undefined;
  const all = await listWarm(context, pool, [cluster.id, ...(cluster.adoptFrom ?? [])], call);
  const services = call.services?.();
  const fits = (one: Warm) =>
    isUsable(one) &&
    warmClusterOf(one.balancer) === cluster.id &&
    one.placement === (draft && placementOf(draft)) &&
    !isAbandoned(one, services);
  const staying = all.filter(fits).slice(0, count);

  const unlessTaken = (error: unknown) => {
    if (!isKind(error, 'conflict')) throw error;
  };
  const retired = await Promise.allSettled(
    all
      .filter((one) => !staying.includes(one))
      .map((one) => retireWarm(context, one, call).catch(unlessTaken)),
  );
  // One at a time, so that Services' own creates go first and the first refusal is the last.
  for (let have = staying.length; draft && have < count; have++)
    if (openstack.runtime.clock.now() >= warm.yieldsUntil) await sendCreate(context, draft, call);

  for (const result of retired) if (result.status === 'rejected') throw result.reason;
  if (wish.count === 0) return;
  if (warm.claimsForbidden) throw refusal("Neutron's policy forbids updating their VIP ports");
  const broken = all.find(({ balancer, port }) => !port || balancer.provisioning_status === 'ERROR');
  if (!broken) return;
  throw new FairleadError('failed', `warm load balancer ${broken.balancer.id} failed, and is replaced`, {
    fix: "If this lasts, ask the cloud's operator about Octavia's capacity.",
  });
}

/** A crash came between the claim and the mark, and the Service has since gone, or got another load balancer. */
function isAbandoned({ claim }: Warm, services: readonly Service[] | undefined): boolean {
  if (!claim || !services) return false;
  return !services.some((service) => service.metadata.uid === claim && !isPublished(service));
}

/** Placed as a Service with no annotations would be: on IPv4, unless there is no such subnet. */
async function warmDraft(context: Context, wish: WarmWish, call: Call): Promise<BalancerDraft> {
  const { cluster, openstack } = context;
  const minor = await openstack.octaviaVersion(call);
  async function placeOn(family: string) {
    const service = { metadata: { uid: 'warm', name: 'warm' }, spec: { ipFamilies: [family] } };
    const intent = readIntent(service, { cluster, capabilities, nodes: { all: wish.nodes } });
    const spec = parse(intent, openstack.config);
    const features = featuresOf(minor, providerFor(context, spec));
    return placedDraft(spec, features, await newPlacement(context, spec, features, call));
  }
  const placed = await placeOn('IPv4').catch((error: unknown) => {
    if (!isKind(error, 'refused')) throw error;
    return placeOn('IPv6').catch(() => Promise.reject(error));
  });
  return {
    ...placed,
    name: `fairlead_warm_${cluster.id}`,
    description: 'Kept warm for the next Kubernetes Service',
    tags: tagsToStrings({
      [CLUSTER_TAG]: cluster.id,
      [CLUSTER_NAME_TAG]: cluster.name,
      [WARM_TAG]: cluster.id,
      [POOL_TAG]: poolOf(wish.loadBalancerClass),
      [PLACEMENT_TAG]: placementOf(placed),
    }),
  };
}
