import { cidrContains, decideOwnership, isOwned, nodeAddresses, type Call } from '@fairlead/core';
import type { FloatingIp } from '@fairlead/openstack';
import { addressEvidence, clusterTag, floatingIpDescription, marksOn } from '@fairlead/openstack/internal';
import { mayBeMarkedFor, serviceTag, uniqueById, wasTakenFrom } from '@fairlead/openstack/internal';
import { NO_PARTS, type Balancer } from '../api/model.ts';
import type { Context } from '../context.ts';
import type { Spec } from '../parse.ts';
import type { Found } from '../seen.ts';

/** By the UID in the name. Failing that, or under `--adopt-from`, by the marks of this Service and its namesakes. */
async function findBalancers(context: Context, spec: Spec, call: Call): Promise<Balancer[]> {
  const { api, openstack } = context;
  const { cluster } = spec;
  const named = await api.named(spec.balancerName, call);
  const knownId = context.lastSeen.get(spec.uid);
  const known = knownId && !named.some(({ id }) => id === knownId) && (await api.withId(knownId, call));
  const balancers = [...named, ...(known ? [known] : [])];
  const others = cluster.adoptFrom ?? [];
  if (balancers.length > 0 && others.length === 0) return balancers;
  if (!(await openstack.networkExtensions(call)).has('standard-attr-tag')) return balancers;

  const own = spec.goal === 'absent' ? serviceTag(cluster, spec) : clusterTag(cluster.id);
  const markedPorts = async () =>
    (await context.portsByTag.find([own, ...others.map(clusterTag)], call)).filter(
      (port) => mayBeMarkedFor(port, spec) && !balancers.some(({ vip }) => vip?.portId === port.id),
    );
  let ports = await markedPorts();
  // Only this list shows a namesake's load balancer, and a stale one would cost a new Service that address.
  if (ports.length + balancers.length === 0 && spec.goal === 'present') ports = await markedPorts();
  const marked = await Promise.all(ports.map(({ id }) => api.onPort(id, call)));
  return uniqueById([...balancers, ...marked.flat()]);
}

/** Those of the addresses that lie in the subnet, and that no machine there has. */
export async function goneMachines(
  context: Context,
  addresses: readonly string[],
  subnetId: string,
  call: Call,
) {
  const { cidr } = await context.topology.subnet(subnetId, call);
  const live = await context.topology.machineAddresses(addresses, subnetId, call);
  return addresses.filter((address) => cidrContains(cidr, address) && !live.includes(address));
}

/** A namesake's load balancer that serves only live strangers is that of another cluster with this one's id. */
async function servesOtherNodes(
  context: Context,
  spec: Spec,
  found: Omit<Found, 'id' | 'label'>,
  call: Call,
) {
  const members = found.parts.pools.flatMap((pool) => pool.members.map(({ address }) => address));
  if (members.length === 0 || found.marks.every(({ uid }) => uid === spec.uid)) return false;
  const ours = spec.nodes.flatMap(({ node }) => [
    ...nodeAddresses(node, 'IPv4'),
    ...nodeAddresses(node, 'IPv6'),
  ]);
  if (members.some((address) => ours.includes(address))) return false;
  const subnetId = context.config.memberSubnetId ?? found.balancer.subnetId;
  return (await goneMachines(context, members, subnetId, call)).length < members.length;
}

async function readBalancer(
  context: Context,
  spec: Spec,
  balancer: Balancer,
  withParts: boolean,
  call: Call,
) {
  const [[port], parts] = await Promise.all([
    context.readPorts([balancer.vip?.portId], call),
    withParts ? context.api.partsOf(balancer, call, spec.balancerName) : NO_PARTS,
  ]);
  const found = { balancer, port, parts, marks: port ? marksOn(port) : [] };
  return { ...found, servesOtherNodes: await servesOtherNodes(context, spec, found, call) };
}

/** Whether the Service was about to get this address, so that a crash may have kept it from the status. */
function wasDue(spec: Spec, ip: FloatingIp): boolean {
  if (spec.internal || ip.floating_network_id !== spec.floatingNetworkId) return false;
  const publishedItsVip =
    spec.stored.held !== undefined && spec.published.includes(ip.fixed_ip_address ?? '');
  return !spec.isPublished || publishedItsVip;
}

/** The in-tree provider published a user's address just as it did its own, so the status proves nothing. */
function provenAddresses(
  spec: Spec,
  ips: FloatingIp[],
  portIds: string[],
  hasDescriptions: boolean,
): string[] {
  const isProven = (ip: FloatingIp) => {
    const [address, isOnVip] = [ip.floating_ip_address, portIds.includes(ip.port_id ?? '')];
    if (spec.stored.allocated === address) return isOnVip || spec.published.includes(address);
    return isOnVip && !hasDescriptions && wasDue(spec, ip);
  };
  return ips.filter((ip) => ip.description === '' && isProven(ip)).map((ip) => ip.floating_ip_address);
}

/** Finds the load balancers and floating IPs that may be the Service's, from its identity alone. */
export async function observeOwnership(context: Context, spec: Spec, call: Call, { withParts = true } = {}) {
  const { floatingIps, openstack } = context;
  const hasDescriptions = (await openstack.networkExtensions(call)).has('standard-attr-description');
  const descriptions = hasDescriptions ? [floatingIpDescription(spec)] : [];
  const [balancers, named] = await Promise.all([
    findBalancers(context, spec, call),
    floatingIps.named({ owner: spec, descriptions }, call),
  ]);
  const vipPorts = Object.fromEntries(
    balancers.flatMap(({ id, vip }) => (vip?.portId ? [[vip.portId, id]] : [])),
  );
  const published = [
    ...spec.published,
    ...balancers.flatMap(({ formerFloatingIp }) => formerFloatingIp ?? []),
  ];
  const clues = { owner: { ...spec, published }, descriptions, vipPorts };
  const [read, ips] = await Promise.all([
    Promise.all(balancers.map((balancer) => readBalancer(context, spec, balancer, withParts, call))),
    floatingIps.complete(named, clues, call),
  ]);
  // A user may have put another address in the place of the one that the annotation names.
  if (!ips.some((ip) => ip.floating_ip_address === spec.stored.allocated))
    ips.push(
      ...(await floatingIps.withAddress(
        spec.published.filter((one) => one === spec.stored.allocated),
        call,
      )),
    );

  const found = read.map((one): Found => {
    const { id, name, vip } = one.balancer;
    const floating = ips.find((ip) => ip.port_id === vip?.portId)?.floating_ip_address;
    const pointedTo = spec.published.some((address) => address === floating || address === vip?.address);
    // Only the in-tree provider publishes an address and leaves no record.
    const isInTree = pointedTo && spec.stored.held === undefined;
    const isNamed = name === spec.balancerName || (pointedTo && context.lastSeen.get(spec.uid) === id);
    const proof = isNamed ? (isInTree ? 'uid' : 'record') : undefined;
    const takenFromUs = one.port !== undefined && wasTakenFrom(one.port, spec);
    return { ...one, id, label: `load balancer ${id}`, pointedTo, proof, takenFromUs };
  });
  // These APIs do not say which is the oldest, so the one that is furthest along comes first.
  const rank = ({ id, balancer }: Found) => {
    const hasAddress = ips.some((ip) => ip.port_id === balancer.vip?.portId);
    return `${Number(!hasAddress)}${Number(balancer.isEmpty)}${id}`;
  };
  found.sort((a, b) => (rank(a) < rank(b) ? -1 : 1));

  const owned = decideOwnership(spec, { balancers: found, addresses: [] }).balancers.filter(isOwned);
  const proven = provenAddresses(spec, ips, Object.keys(vipPorts), hasDescriptions);
  const addresses = addressEvidence(ips, clues, { usable: owned.map(({ evidence }) => evidence.id), proven });
  return { found, addresses, descriptions, owners: decideOwnership(spec, { balancers: found, addresses }) };
}
