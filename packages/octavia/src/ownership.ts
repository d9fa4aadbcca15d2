import {
  cutName,
  FairleadError,
  judgeMark,
  kubeServiceName,
  serviceKey,
  serviceRef,
  sharesWith,
  uidName,
} from '@fairlead/core';
import { commonAnnotations, type Cluster, type Mark, type Service, type ServiceRef } from '@fairlead/core';
import type { Balancer, Listener, Pool } from '@fairlead/openstack';
import { marksOn } from '@fairlead/openstack/load-balancing';
import { annotations } from './annotations.ts';

const SERVICE_PREFIX = 'kube_service_';
const UID_NAME = /^a[0-9a-f]{31}$/;

/** A Service's place on a load balancer. */
export interface Tenancy {
  balancer: Balancer;
  /** Its `kube_service_…` tag there, which keeps the cluster name that it was made under. */
  tag: string;
  /** Anyone else is a guest, and has only listeners and pools. */
  owner: boolean;
  /** The marks that are this Service's, or become so. */
  marks: Mark[];
}

export const balancerDescription = (clusterName: string, service: ServiceRef) =>
  cutName(`Kubernetes external service ${serviceKey(service)} from cluster ${clusterName}`);

/** One tag for each Service that uses it. */
export const userTags = ({ tags }: { tags: readonly string[] }) =>
  tags.filter((tag) => tag.startsWith(SERVICE_PREFIX));

/** Made by a controller, as opposed to one that a person made and lends. */
export const isControllerMade = ({ name }: Balancer) =>
  name.startsWith(SERVICE_PREFIX) || UID_NAME.test(name);

/** Kubernetes names hold no underscore, so the last two parts are unambiguous. */
export function parseServiceTag(tag: string) {
  const [, clusterName, namespace, name] = /^kube_service_(.*)_([^_]+)_([^_]+)$/.exec(tag) ?? [];
  return clusterName === undefined || !namespace || !name ? undefined : { clusterName, namespace, name };
}

/** The `load-balancer-id` annotation, whatever state the rest of the Service is in. */
export const annotatedId = ({ metadata }: Service) =>
  metadata.annotations?.[annotations.loadBalancerId.key]?.trim() || undefined;

function tenancyWith(balancer: Balancer, cluster: Cluster, service: ServiceRef, marks: Mark[]): Tenancy {
  const current = kubeServiceName(cluster.name, service);
  const former = userTags(balancer).find((tag) => tag.endsWith(`_${service.namespace}_${service.name}`));
  const tag = marks.length === 0 || balancer.tags.includes(current) ? current : (former ?? current);
  const described =
    UID_NAME.test(balancer.name) &&
    balancer.description.startsWith(`Kubernetes external service ${serviceKey(service)} from`);
  return { balancer, tag, marks, owner: described || [tag, uidName(service)].includes(balancer.name) };
}

/** `pointedTo`: the Service's id annotation or its status names this load balancer. */
export function findTenancy(
  balancer: Balancer,
  cluster: Cluster,
  service: ServiceRef,
  pointedTo: boolean,
): Tenancy | undefined {
  const judged = marksOn(balancer).map((mark) => ({ mark, claim: judgeMark(mark, cluster, service) }));
  const own = judged.filter(
    ({ claim }) => claim === 'ours' || claim === 'adoptable' || (claim === 'predecessor' && pointedTo),
  );
  const tenancy = tenancyWith(
    balancer,
    cluster,
    service,
    own.map(({ mark }) => mark),
  );
  if (own.length > 0) return tenancy;
  if (judged.some(({ claim }) => claim !== 'sibling')) return undefined;
  if (balancer.name === uidName(service)) return tenancy;
  const described =
    isControllerMade(balancer) && balancer.description === balancerDescription(cluster.name, service);
  return pointedTo && (tenancy.owner || described || balancer.tags.includes(tenancy.tag))
    ? tenancy
    : undefined;
}

/** Whether other Services use it too. */
export function hasOtherUsers({ balancer, tag, marks }: Tenancy): boolean {
  return userTags(balancer).some((one) => one !== tag) || marksOn(balancer).length > marks.length;
}

function refuse(balancer: Balancer, cause: string, fix: string): never {
  throw new FairleadError('refused', `load balancer ${balancer.id} ${cause}`, { fix, retryable: true });
}

export function refuseIfForeign(balancer: Balancer, cluster: Cluster): void {
  const remove = `Remove the annotation ${annotations.loadBalancerId.key} to get a new one`;
  const foreign = marksOn(balancer).find(({ clusterId }) => clusterId !== cluster.id);
  if (foreign) {
    refuse(
      balancer,
      `belongs to cluster ${foreign.clusterId}`,
      `${remove}, or take it over with --adopt-from=${foreign.clusterId}.`,
    );
  }
  const madeBy =
    parseServiceTag(balancer.name)?.clusterName ??
    /^Kubernetes external service .* from cluster (.*)$/.exec(balancer.description)?.[1];
  if (marksOn(balancer).length === 0 && madeBy !== undefined && madeBy !== cluster.name) {
    refuse(balancer, `was made for a cluster named ${madeBy}`, `${remove}, or correct --cluster-name.`);
  }
}

interface Admission {
  cluster: Cluster;
  maxUsers: number;
  /** Undefined when the caller does not know the other Services. */
  services: readonly Service[] | undefined;
}

/**
 * Who may let a guest in: the owner, or every user once the owner has left. An unmarked load balancer may be
 * a namesake cluster's, and only a Service of ours that points to it shows otherwise.
 */
function hostsOf(balancer: Balancer, cluster: Cluster, services: readonly Service[]): Service[] {
  const marked = marksOn(balancer).map(({ uid, namespace, name }) => ({
    metadata: { uid, namespace, name },
    spec: {},
  }));
  const users = [...services.filter(({ metadata }) => metadata.uid), ...marked].flatMap((service) => {
    const tenancy = findTenancy(balancer, cluster, serviceRef(service), annotatedId(service) === balancer.id);
    return tenancy ? [{ service, owner: tenancy.owner }] : [];
  });
  const owners = users.filter(({ owner }) => owner);
  return (owners.length > 0 ? owners : users).map(({ service }) => service);
}

/** Lets a Service newly join a load balancer, or throws. */
export function admitGuest(
  balancer: Balancer,
  guest: Service,
  { cluster, maxUsers, services = [] }: Admission,
): Tenancy {
  const ref = serviceRef(guest);
  refuseIfForeign(balancer, cluster);
  const users = userTags(balancer);
  if (users.length >= maxUsers) {
    refuse(
      balancer,
      `already serves ${users.length} Services`,
      'Raise max-shared-lb in the config, or use another load balancer.',
    );
  }
  if (isControllerMade(balancer)) {
    const hosts = hostsOf(balancer, cluster, services);
    if (hosts.length === 0)
      refuse(
        balancer,
        'belongs to no Service of this cluster',
        `Correct the annotation ${annotations.loadBalancerId.key}.`,
      );
    if (!hosts.some((host) => sharesWith(host, guest))) {
      const host = serviceKey(hosts[0]?.metadata ?? ref);
      refuse(
        balancer,
        `belongs to Service ${host}, in another namespace`,
        `Set the annotation ${commonAnnotations.shareWith.key} to "${ref.namespace}" on ${host}.`,
      );
    }
  }
  return { ...tenancyWith(balancer, cluster, ref, []), owner: false };
}

/** An untagged listener is the owner's if a controller named it. */
export function ownsListener({ balancer, tag, owner }: Tenancy, listener: Listener): boolean {
  if (listener.tags.includes(tag)) return true;
  const named = [balancer.name, tag].some((name) => listener.name.includes(name.slice(0, 200)));
  return owner && userTags(listener).length === 0 && named;
}

/** A pool that no listener uses is left over from a change that was cut short. */
export function ownsStrayPool({ tag }: Tenancy, pool: Pool): boolean {
  const named = userTags(pool).length === 0 && pool.name.replace(/^pool_\d+_/, '') === tag;
  return pool.listeners.length === 0 && (pool.tags.includes(tag) || named);
}
