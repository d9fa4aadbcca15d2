import {
  cidrContains,
  FairleadError,
  isPublished,
  publishedAddresses,
  refusal,
  serviceRef,
} from '@fairlead/core';
import type { Notice, Pass } from '@fairlead/core';
import type { Balancer } from '@fairlead/openstack';
import { isPending, marksOn } from '@fairlead/openstack/load-balancing';
import { annotations } from './annotations.ts';
import type { Context } from './context.ts';
import { locate, type Located } from './locate.ts';
import { admitGuest, annotatedId, hasOtherUsers, refuseIfForeign, type Tenancy } from './ownership.ts';
import { pinnedVip, presentPlacement, vipsOf } from './placement.ts';
import type { Spec } from './spec.ts';

/** Which load balancer a Service is to have. */
export interface Resolution {
  /** Undefined when one must be created. */
  tenancy: Tenancy | undefined;
  /** The Service is not on it yet. */
  joining?: boolean;
  /** To delete first: builds that failed. */
  failed: Balancer[];
  /** To delete last: copies from a repeated create, and one whose VIP is being replaced. */
  surplus: Balancer[];
  rebuilds?: boolean;
  notices: Notice[];
}

/** Waits out whatever change is under way, since Octavia takes one at a time. */
export async function locateAtRest(context: Context, pass: Pass): Promise<Located> {
  const located = await locate(context, pass.service, pass);
  const involved = [
    ...located.tenancies.map(({ balancer }) => balancer),
    ...(pass.goal === 'present' && located.named ? [located.named] : []),
  ];
  const busy = involved.filter((balancer) => isPending(balancer.provisioning_status));
  if (busy.length === 0 || pass.dryRun) return located;
  await Promise.all(busy.map((balancer) => context.inventory.settled(balancer, pass)));
  return locateAtRest(context, pass);
}

export async function resolve(
  context: Context,
  spec: Spec,
  { tenancies, named }: Located,
  pass: Pass,
): Promise<Resolution> {
  const disposable = (one: Tenancy) => one.owner && one.marks.length > 0 && !hasOtherUsers(one);
  const failed = tenancies.filter(
    (one) =>
      one.balancer.provisioning_status === 'ERROR' &&
      one.owner &&
      !hasOtherUsers(one) &&
      !hasServed(context, one, tenancies, pass),
  );
  const usable = tenancies.filter((one) => !failed.includes(one));
  const pinned = pinnedVip(spec);
  const tenancy =
    usable.find(({ balancer }) => vipsOf(balancer).some(({ address }) => address === pinned)) ?? usable[0];
  const base = {
    failed: failed.map(({ balancer }) => balancer),
    surplus: usable.filter((one) => one !== tenancy && disposable(one)).map(({ balancer }) => balancer),
    notices: [],
  };
  if (!tenancy)
    return { ...base, ...(failed.length > 0 ? { tenancy } : await resolveAbsent(context, named, pass)) };
  if (!named || named.id !== annotatedId(pass.service)) return { ...base, tenancy };
  const message = `A Service cannot move to another load balancer. Set ${annotations.loadBalancerId.key} back to ${tenancy.balancer.id}, or create the Service again.`;
  return { ...base, tenancy, notices: [refusal('LoadBalancerIdChanged', message)] };
}

/** Whether clients may ever have been given this load balancer's address. */
function hasServed(
  { memories }: Context,
  { balancer, marks }: Tenancy,
  all: Tenancy[],
  { service }: Pass,
): boolean {
  if (memories.get(serviceRef(service).uid)?.servedBy === balancer.id) return true;
  const id = annotatedId(service);
  const announced =
    isPublished(service) || service.metadata.annotations?.[annotations.loadBalancerAddress.key] !== undefined;
  if (marks.some(({ uid }) => uid !== service.metadata.uid)) return true;
  return announced && (id === undefined ? all[0]?.balancer === balancer : id === balancer.id);
}

/** The Service has no load balancer: it joins the one that it names, or gets a new one. */
async function resolveAbsent(context: Context, named: Balancer | undefined, pass: Pass) {
  const { cluster, config, memories, floatingIps, openstack } = context;
  const { service } = pass;
  const given = service.metadata.annotations ?? {};
  const id = annotatedId(service);
  const join = (balancer: Balancer) => ({
    joining: true,
    tenancy: admitGuest(balancer, service, {
      cluster,
      maxUsers: config.maxSharedLb,
      services: pass.services?.(),
    }),
  });
  if (named && named.id === id) return join(named);
  if (named) refuseIfForeign(named, cluster);

  const wasGuest = given[annotations.guest.key] !== undefined;
  if (id && wasGuest) {
    // Its owner rebuilds it on the same address, and the guest follows.
    const [ip] = await floatingIps.withAddress(publishedAddresses(service), pass);
    const [rebuilt] = ip?.port_id
      ? await openstack.octavia.loadBalancers.all({ vip_port_id: ip.port_id }, pass)
      : [];
    if (rebuilt && marksOn(rebuilt).length > 0) return join(rebuilt);
  }
  const hadOwn = isPublished(service) || given[annotations.loadBalancerAddress.key] !== undefined;
  if (id && (wasGuest || !hadOwn)) {
    throw new FairleadError('not-found', `load balancer ${id} does not exist in this project`, {
      fix: `Correct the annotation ${annotations.loadBalancerId.key}, or remove it to get a new load balancer.`,
    });
  }
  return {
    tenancy: undefined,
    rebuilds: isPublished(service) || memories.get(serviceRef(service).uid)?.servedBy !== undefined,
  };
}

/** A VIP is fixed, so a new private `loadBalancerIP` takes a new load balancer beside the old. */
export async function needsNewVip(
  context: Context,
  spec: Spec,
  tenancy: Tenancy,
  pass: Pass,
): Promise<boolean> {
  const pinned = pinnedVip(spec);
  if (!pinned || !tenancy.owner || hasOtherUsers(tenancy) || spec.given.portId) return false;
  if (vipsOf(tenancy.balancer).some(({ address }) => address === pinned)) return false;
  // The old one still holds the addresses that a dual-stack replacement would have to keep.
  const { subnets, families } = await presentPlacement(context, tenancy.balancer, pass);
  return families.length === 1 && subnets.some(({ cidr }) => cidrContains(cidr, pinned));
}
