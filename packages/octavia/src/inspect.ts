import { isOwned, kubeServiceName } from '@fairlead/core';
import { readIntent } from '@fairlead/core/internal';
import type { Description, LoadBalancerStatus, OwnedResource, Service, ServiceCall } from '@fairlead/core';
import type { Balancer } from '@fairlead/openstack';
import { attachedAddress, describeTree, marksOn, unlessForbidden } from '@fairlead/openstack/internal';
import type { Context } from './api/context.ts';
import { isControllerMade, parseServiceTag, warmClusterOf } from './balancer-use.ts';
import { locate } from './observe/locate.ts';
import { observeParts } from './observe/tree.ts';
import { capabilities, parse } from './parse.ts';
import { addressesOf, statusOf } from './status.ts';

export async function locateService(context: Context, service: Service, call: ServiceCall) {
  const intent = readIntent(service, { cluster: context.cluster, capabilities, services: call.services?.() });
  const spec = parse(intent, context.openstack.config);
  return { spec, ...(await locate(context, spec, call)) };
}

async function find(context: Context, service: Service, call: ServiceCall) {
  const { spec, ownerships } = await locateService(context, service, call);
  if (!ownerships.balancer || !isOwned(ownerships.balancer)) return undefined;
  const use = ownerships.balancer.evidence;
  const ip = attachedAddress({ addresses: ownerships.addresses, balancerId: use.id })?.evidence.ip;
  return { spec, use, addresses: addressesOf(use.balancer, ip, spec.families) };
}

export async function getStatus(
  context: Context,
  service: Service,
  call: ServiceCall,
): Promise<LoadBalancerStatus | undefined> {
  const found = await find(context, service, call);
  return found && statusOf(found.addresses, found.spec);
}

export async function describe(
  context: Context,
  service: Service,
  call: ServiceCall,
): Promise<Description | undefined> {
  const found = await find(context, service, call);
  if (!found) return undefined;
  const [tree, { listeners }] = await Promise.all([
    context.openstack.octavia.statusTree(found.use.id, call),
    observeParts(context, found.use, call),
  ]);
  return describeTree(found.addresses.join(', '), tree, listeners);
}

export const nameOf = ({ cluster }: Context, { metadata: { namespace = 'default', name } }: Service) =>
  kubeServiceName(cluster.name, { namespace, name });

/** Only the name tells: OVN sets no owner on its ports, except in the newest releases. */
const VIP_PORT = /^(octavia-lb|ovn-lb-vip(-additional-\d+)?)-[0-9a-f-]{36}$/;

/** Suspects carry no mark to filter by, so this alone reads the whole project. */
export async function listOwned(
  context: Context,
  allClusters: boolean,
  call: ServiceCall,
): Promise<OwnedResource[]> {
  const { openstack, cluster, floatingIps, groups } = context;
  // Ports first: a load balancer that is made between the two lists then has no port without an owner.
  const ports = await openstack.network.ports.all({}, call);
  const [balancers, ...others] = await Promise.all([
    openstack.octavia.loadBalancers.all({}, call),
    unlessForbidden(floatingIps.listOwned(cluster, allClusters, call)),
    unlessForbidden(groups.listOwned(allClusters, call)),
  ]);
  const ids = new Set(balancers.map(({ id }) => id));
  const leaked = ports
    .filter(({ name }) => VIP_PORT.test(name) && !ids.has(name.slice(-36)))
    .map(({ id, name, fixed_ips }): OwnedResource => ({
      resource: 'port',
      id,
      name,
      address: fixed_ips[0]?.ip_address,
      standing: 'suspect',
      marks: [],
      note: 'A VIP port without a load balancer, as a create that Octavia rejects leaves behind.',
    }));
  const own = balancers
    .filter((one) => one.provisioning_status !== 'DELETED')
    .flatMap((one) => asOwned(context, one, allClusters));
  return [...own, ...others.flatMap((list) => list ?? []), ...leaked];
}

function asOwned({ cluster }: Context, balancer: Balancer, allClusters: boolean): OwnedResource[] {
  const { id, name, vip_address: address } = balancer;
  const marks = marksOn(balancer);
  const warmFor = warmClusterOf(balancer);
  if (warmFor !== undefined) {
    const warm: OwnedResource = { resource: 'load balancer', id, name, address, standing: 'warm', marks };
    return allClusters || warmFor === cluster.id ? [warm] : [];
  }
  // One that a person made stays; only what its guests put on it is ours.
  const resource = isControllerMade(balancer) ? 'load balancer' : 'listeners on load balancer';
  if (marks.some(({ clusterId }) => allClusters || clusterId === cluster.id)) {
    return [{ resource, id, name, address, standing: 'owned', marks }];
  }
  const madeFor = parseServiceTag(name)?.clusterName;
  if (
    marks.length > 0 ||
    !isControllerMade(balancer) ||
    !(allClusters || madeFor === undefined || madeFor === cluster.name)
  )
    return [];
  return [
    { resource, id, name, address, standing: 'suspect', marks, note: "No mark, and a controller's name." },
  ];
}
