import { objectionToJoining, canonicalIp, decideOwnership, isOwned, kubeServiceName } from '@fairlead/core';
import { cutName } from '@fairlead/core/internal';
import { problems, serviceRef, uidName } from '@fairlead/core';
import { serviceKey, tagsFromStrings } from '@fairlead/core/internal';
import type { Evidence, Judged, Owner, Problem, Service, ServiceRef } from '@fairlead/core';
import type { Balancer, Listener, Pool } from '@fairlead/openstack';
import { marksOn } from '@fairlead/openstack/internal';
import { annotations } from './annotations.ts';

const SERVICE_PREFIX = 'kube_service_';
const UID_NAME = /^a[0-9a-f]{31}$/;

/** A Service's place on a load balancer, if core finds that it has one there. */
export interface BalancerUse extends Evidence {
  balancer: Balancer;
  /** Its `kube_service_…` tag there, which keeps the cluster name that it was made under. */
  tag: string;
  /** The load balancer was made for it. Any other Service is a guest, and has only listeners and pools. */
  isHost: boolean;
}

export type JudgedUse = Judged<BalancerUse>;

export const balancerDescription = (clusterName: string, service: ServiceRef) =>
  cutName(`Kubernetes external service ${serviceKey(service)} from cluster ${clusterName}`);

/** One tag for each Service that uses it. */
export const userTags = ({ tags }: { tags: readonly string[] }) =>
  tags.filter((tag) => tag.startsWith(SERVICE_PREFIX));

/** Made by a controller, as opposed to one that a person made and lends. */
export const isControllerMade = ({ name }: Balancer) =>
  name.startsWith(SERVICE_PREFIX) || UID_NAME.test(name);

/** On a load balancer that waits for a Service. It holds the cluster's id. */
export const WARM_TAG = 'fairlead-warm';

/** The id of the cluster that keeps it warm. Undefined once a Service has it. */
export const warmClusterOf = (balancer: Balancer): string | undefined =>
  userTags(balancer).length === 0 ? tagsFromStrings(balancer.tags)[WARM_TAG] : undefined;

/** Kubernetes names hold no underscore, so the last two parts are unambiguous. */
export function parseServiceTag(tag: string) {
  const [, clusterName, namespace, name] = /^kube_service_(.*)_([^_]+)_([^_]+)$/.exec(tag) ?? [];
  return clusterName === undefined || !namespace || !name ? undefined : { clusterName, namespace, name };
}

/** The `load-balancer-id` annotation, whatever state the rest of the Service is in. */
export const annotatedId = ({ metadata }: Service) =>
  metadata.annotations?.[annotations.loadBalancerId.key]?.trim() || undefined;

export function vipsOf({ vip_address, vip_subnet_id, additional_vips }: Balancer) {
  return [{ ip_address: vip_address, subnet_id: vip_subnet_id }, ...additional_vips].flatMap(
    ({ ip_address, subnet_id }) =>
      ip_address ? [{ address: canonicalIp(ip_address), subnetId: subnet_id }] : [],
  );
}

export const hasVip = (balancer: Balancer, ...addresses: (string | undefined)[]) =>
  vipsOf(balancer).some(({ address }) => addresses.includes(address));

/** What the load balancer's own names and tags say about a Service. */
export function useOf(balancer: Balancer, service: ServiceRef, clusterName: string): BalancerUse {
  const { id, name, description, tags } = balancer;
  const marks = marksOn(balancer);
  const current = kubeServiceName(clusterName, service);
  const former = userTags(balancer).find((tag) => tag.endsWith(`_${service.namespace}_${service.name}`));
  const isMarked = marks.some((mark) => serviceKey(mark) === serviceKey(service));
  const tag = isMarked && !tags.includes(current) ? (former ?? current) : current;
  const isHost =
    [tag, uidName(service)].includes(name) ||
    (UID_NAME.test(name) &&
      description.startsWith(`Kubernetes external service ${serviceKey(service)} from`));
  const isDescribed = isControllerMade(balancer) && description === balancerDescription(clusterName, service);
  const proof =
    name === uidName(service) ? 'uid' : isHost || isDescribed || tags.includes(tag) ? 'name' : undefined;
  return { id, label: `load balancer ${name || id}`, marks, proof, balancer, tag, isHost };
}

export function hasOtherUsers({ evidence: { balancer, tag, marks }, ownMarks }: JudgedUse): boolean {
  return userTags(balancer).some((one) => one !== tag) || marks.length > ownMarks.length;
}

/** Whether it goes when the Service does. */
export const goesWithService = (one: JudgedUse) =>
  isOwned(one) && !hasOtherUsers(one) && (one.evidence.isHost || isControllerMade(one.evidence.balancer));

/** Why a load balancer that a Service names is not this cluster's to use, if it is not. */
export function foreignness(
  { balancer, label, marks }: BalancerUse,
  { cluster }: Owner,
): Problem | undefined {
  const remove = `Remove the annotation ${annotations.loadBalancerId.key} to get a new one`;
  const other = marks.find(({ clusterId }) => clusterId !== cluster.id)?.clusterId;
  if (other)
    return refuse(
      `${label} belongs to cluster ${other}`,
      `${remove}. To get this one, move it with fairlead/move-to, or, only if cluster ${other} is gone, use --adopt-from=${other}.`,
    );
  const madeFor =
    parseServiceTag(balancer.name)?.clusterName ??
    /^Kubernetes external service .* from cluster (.*)$/.exec(balancer.description)?.[1];
  if (marks.length > 0 || madeFor === undefined || madeFor === cluster.name) return undefined;
  return refuse(
    `${label} was made for a cluster named ${madeFor}`,
    `Correct --cluster-name, or remove the annotation ${annotations.loadBalancerId.key} to get a new one with a new address.`,
  );
}

const refuse = (cause: string, fix: string) => problems.unsupported(cause, fix, { retryable: true });

/** Why the Service may not newly join the load balancer as a guest, if it may not. */
export function objectionToGuest(use: BalancerUse, guest: Owner, maxUsers: number): Problem | undefined {
  const { balancer, label, marks } = use;
  const foreign = foreignness(use, guest);
  const users = userTags(balancer).length;
  if (foreign) return foreign;
  if (warmClusterOf(balancer))
    return refuse(
      `${label} is kept warm for whichever Service comes next`,
      `Remove the annotation ${annotations.loadBalancerId.key}.`,
    );
  if (users >= maxUsers)
    return refuse(
      `${label} already serves ${users} Services`,
      'Raise max-shared-lb in the config, or use another load balancer.',
    );
  if (!isControllerMade(balancer)) return undefined;

  // An unmarked load balancer may be a namesake cluster's. Only a Service of ours that points to it shows otherwise.
  const unmarkedUsers = (guest.services ?? []).filter((service) => {
    if (!service.metadata.uid || annotatedId(service) !== balancer.id) return false;
    const owner = { ...guest, ...serviceRef(service) };
    const theirs = { ...useOf(balancer, owner, guest.cluster.name), pointedTo: true };
    return decideOwnership(owner, { balancers: [theirs], addresses: [] }).balancer?.ownership === 'adopted';
  });
  if (marks.length + unmarkedUsers.length === 0)
    return refuse(
      `${label} belongs to no Service of this cluster`,
      `Correct the annotation ${annotations.loadBalancerId.key}.`,
    );
  const host = /^Kubernetes external service (\S+) from/.exec(balancer.description)?.[1];
  return objectionToJoining(guest, { label, marks, host, unmarkedUsers });
}

/** An untagged listener is the host's if a controller named it. */
export function ownsListener({ balancer, tag, isHost }: BalancerUse, listener: Listener): boolean {
  if (listener.tags.includes(tag)) return true;
  const named = [balancer.name, tag].some((name) => listener.name.includes(name.slice(0, 200)));
  return isHost && userTags(listener).length === 0 && named;
}

/** A pool that no listener uses is left over from a change that was cut short. */
export function ownsStrayPool({ tag }: BalancerUse, pool: Pool): boolean {
  const named = userTags(pool).length === 0 && pool.name.replace(/^pool_\d+_/, '') === tag;
  return pool.listeners.length === 0 && (pool.tags.includes(tag) || named);
}
