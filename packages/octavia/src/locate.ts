import {
  HttpError,
  isIp,
  isPublished,
  judgeMark,
  kubeServiceName,
  publishedAddresses,
  serviceRef,
  uidName,
} from '@fairlead/core';
import type { Mark, Service, ServiceCall } from '@fairlead/core';
import type { Balancer } from '@fairlead/openstack';
import {
  clusterTag,
  marksOn,
  mayBeMarkedFor,
  oldestFirst,
  serviceTag,
  uniqueById,
} from '@fairlead/openstack/load-balancing';
import { annotations } from './annotations.ts';
import type { Context } from './context.ts';
import { featuresOf } from './features.ts';
import { annotatedId, findTenancy, type Tenancy } from './ownership.ts';
import { vipsOf } from './placement.ts';

export interface Located {
  /** The one that serves comes first. Any others are left from a repeated create, or a changed VIP. */
  tenancies: Tenancy[];
  /** One that the Service points to, and has no place on. */
  named: Balancer | undefined;
  /** Earlier Services of this name whose deletion never ran, or so their marks say. */
  predecessors: { mark: Mark; balancer: Balancer }[];
}

/** A status that holds only a host name hides the address; the written-back annotation still has it. */
export function withKnownAddress(service: Service): Service {
  const ip = service.metadata.annotations?.[annotations.loadBalancerAddress.key] ?? '';
  if (!isPublished(service) || publishedAddresses(service).length > 0 || !isIp(ip)) return service;
  return { ...service, status: { ...service.status, loadBalancer: { ingress: [{ ip }] } } };
}

/** Finds a Service's load balancers from its identity alone, whatever its spec says. */
export async function locate(context: Context, service: Service, call: ServiceCall): Promise<Located> {
  const { cluster, floatingIps } = context;
  const ref = serviceRef(service);
  const id = annotatedId(service);
  const found = oldestFirst(await candidates(context, service, call)).filter(
    (one) => one.provisioning_status !== 'DELETED',
  );

  const addresses = publishedAddresses(service);
  const unclear = found.length > 1 || found.some((one) => !findTenancy(one, cluster, ref, one.id === id));
  const ports = unclear ? (await floatingIps.withAddress(addresses, call)).map((ip) => ip.port_id) : [];
  const serving = (one: Balancer) =>
    ports.includes(one.vip_port_id) || vipsOf(one).some(({ address }) => addresses.includes(address));
  // A namesake that is live came after this Service, not before it.
  const isEarlier = (mark: Mark) => !call.services?.().some(({ metadata }) => metadata.uid === mark.uid);
  const namesakes = (one: Balancer) =>
    marksOn(one).filter((mark) => judgeMark(mark, cluster, ref) === 'predecessor');
  // Once the annotated one is gone, its address may have passed to another cluster of this name.
  const outdated = id !== undefined && !found.some((one) => one.id === id);
  const hasAddress = (one: Balancer) => serving(one) && !(outdated && marksOn(one).length === 0);
  const pointedTo = (one: Balancer) => (one.id === id || hasAddress(one)) && namesakes(one).every(isEarlier);

  const tenancies = found.flatMap((one) => findTenancy(one, cluster, ref, pointedTo(one)) ?? []);
  const rank = ({ balancer, marks }: Tenancy) =>
    4 * Number(serving(balancer)) + 2 * Number(marks.length > 0) + Number(balancer.id === id);
  const others = found.filter((one) => !tenancies.some(({ balancer }) => balancer === one));
  return {
    tenancies: tenancies.toSorted((a, b) => rank(b) - rank(a)),
    named: others.find((one) => one.id === id) ?? others.find((one) => ports.includes(one.vip_port_id)),
    predecessors: others.flatMap((balancer) =>
      namesakes(balancer)
        .filter(isEarlier)
        .map((mark) => ({ mark, balancer })),
    ),
  };
}

async function candidates(context: Context, service: Service, call: ServiceCall): Promise<Balancer[]> {
  const { cluster, openstack, inventory, memories } = context;
  const { loadBalancers } = openstack.octavia;
  const ref = serviceRef(service);
  const name = kubeServiceName(cluster.name, ref);
  const id = annotatedId(service);
  const { tags: tagged } = featuresOf(await openstack.octaviaVersion(call), '');
  const tags = [name, serviceTag(cluster, ref), ...(cluster.adoptFrom ?? []).map(clusterTag)];
  const listed = tagged ? await inventory.balancers.find(tags, call) : [];
  const deletedId = memories.get(ref.uid)?.deletedId;
  const relevant = listed.filter(
    (one) => one.id === id || one.tags.includes(name) || mayBeMarkedFor(one, ref),
  );

  // A list may lag. That matters for one that we know of, and for tags that several Services write.
  const shared =
    id && call.services?.().some((other) => other.metadata.uid !== ref.uid && annotatedId(other) === id);
  const known = [...new Set([id, memories.get(ref.uid)?.balancerId])].filter((one): one is string =>
    /^[\w-]+$/.test(one ?? ''),
  );
  const unsure = known.filter(
    (one) => one !== deletedId && (shared || !relevant.some((balancer) => balancer.id === one)),
  );
  // For a Service that has served, another project's load balancer means wrong credentials, not a wrong annotation.
  const trusted =
    isPublished(service) && !deletedId && !relevant.some((one) => findTenancy(one, cluster, ref, false));
  const unlessAstray = (error: unknown) => {
    if (!trusted && error instanceof HttpError && [400, 403].includes(error.status)) return undefined;
    throw error;
  };
  const fetched = await Promise.all(unsure.map((one) => loadBalancers.find(one, call).catch(unlessAstray)));
  const found = [
    ...relevant.filter((one) => !unsure.includes(one.id)),
    ...fetched.filter((one) => one !== undefined),
  ];
  if (found.some((one) => findTenancy(one, cluster, ref, one.id === id))) return found;
  if (tagged && (deletedId || (!isPublished(service) && !service.metadata.deletionTimestamp))) return found;

  // Those from before tags can be found only by name.
  const named = await Promise.all([name, uidName(ref)].map((one) => loadBalancers.all({ name: one }, call)));
  return uniqueById([...found, ...named.flat()]);
}
