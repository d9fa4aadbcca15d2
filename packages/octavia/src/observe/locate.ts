import { decideOwnership, familyOf, HttpError, isOwned, kubeServiceName, uidName } from '@fairlead/core';
import { commonAnnotations, hostKeyOf, serviceKey } from '@fairlead/core/internal';
import { serviceRef, unlessMissing, type Call, type Ownerships, type Service } from '@fairlead/core';
import type { Balancer, FloatingIp } from '@fairlead/openstack';
import { addressEvidence, clusterTag, floatingIpDescription, marksOn } from '@fairlead/openstack/internal';
import { mayBeMarkedFor, nodeTargets, oldestFirst, serviceTag } from '@fairlead/openstack/internal';
import {
  uniqueById,
  unlessForbidden,
  wasTakenFrom,
  type FloatingIpEvidence,
} from '@fairlead/openstack/internal';
import type { Context } from '../api/context.ts';
import {
  annotatedId,
  goesWithService,
  hasVip,
  isControllerMade,
  useOf,
  type BalancerUse,
} from '../balancer-use.ts';
import { featuresOf } from '../features.ts';
import type { Spec } from '../parse.ts';

/** Stands for the load balancer that is yet to be made on the port that `port-id` names. */
export const UNBUILT = 'unbuilt';

export interface Located {
  /** Core's verdict on the evidence, which tells what else to read. */
  ownerships: Ownerships<BalancerUse, FloatingIpEvidence>;
  /** Those that show an unmarked floating IP to be the Service's. A new one gets the first. */
  descriptions: string[];
  /** The N of Octavia's API 2.N. */
  minor: number;
}

/** Finds a Service's load balancers and floating IPs from its identity alone, whatever its spec says. */
export async function locate(context: Context, spec: Spec, call: Call): Promise<Located> {
  const { floatingIps, openstack } = context;
  const minor = await openstack.octaviaVersion(call);
  const { tags: tagged } = featuresOf(minor, '');

  const [found, named] = await Promise.all([
    findBalancers(context, spec, tagged, call),
    floatingIpsIfNeeded(spec, floatingIps.named(cluesOf(spec), call)),
  ]);
  const isPlain = found.length === 1 && isKnown(found[0], spec);
  const unseen = spec.published.filter((address) => !named.some((ip) => ip.floating_ip_address === address));
  const early = [
    ...named,
    ...(isPlain ? [] : await floatingIpsIfNeeded(spec, floatingIps.withAddress(unseen, call))),
  ];
  const uses = await weigh(context, spec, found, early, tagged, call);
  if (!uses.some(({ balancer }) => isKnown(balancer, spec)) && spec.goal === 'present')
    uses.push(...(await findByAddress(context, spec, early, uses, call)));

  return { ...(await locateAddresses(context, spec, uses, early, call)), minor };
}

const cluesOf = (spec: Spec) => ({
  owner: spec,
  descriptions: [floatingIpDescription(spec)],
  pinned: spec.pinnedFloatingIp,
});
const portsOf = (uses: BalancerUse[]) =>
  Object.fromEntries(uses.map(({ id, balancer }) => [balancer.vip_port_id, id]));

/** Whose an unmarked address is depends on whose load balancer it is on, so core is asked twice. */
async function locateAddresses(
  context: Context,
  spec: Spec,
  uses: BalancerUse[],
  known: FloatingIp[],
  call: Call,
) {
  const clues = cluesOf(spec);
  const sofar = addressEvidence(known, { ...clues, vipPorts: portsOf(uses) }, { usable: [] });
  const { balancers, balancer } = decideOwnership(spec, { balancers: uses, addresses: sofar });
  // An address on a load balancer that the Service merely names is in use by others.
  const usable = balancers.filter((one) =>
    spec.goal === 'absent' ? isOwned(one) : one === balancer || goesWithService(one),
  );
  const { portId } = spec.given;
  const unbuilt = portId && !balancer && spec.goal === 'present' ? { [portId]: UNBUILT } : undefined;
  const vipPorts = { ...portsOf(usable.map(({ evidence }) => evidence)), ...unbuilt };
  // A shared load balancer's address is described after its host, who may have left.
  const hosts = usable
    .filter(isOwned)
    .flatMap(({ evidence: { balancer } }) => (isControllerMade(balancer) && balancer.description) || []);
  const descriptions = [
    ...new Set([...clues.descriptions, ...hosts.map((text) => `Floating IP for ${text}`)]),
  ];
  // A Service that has been public is not internal until its floating IP is seen to be gone.
  const wasPublic = spec.published.some((address) => !uses.some((use) => hasVip(use.balancer, address)));
  const read = context.floatingIps.complete(known, { ...clues, vipPorts }, call);
  const ips = await (wasPublic && balancer ? read : floatingIpsIfNeeded(spec, read));
  const addresses = addressEvidence(
    ips,
    { ...clues, descriptions, vipPorts: { ...portsOf(uses), ...vipPorts } },
    { usable: Object.values(vipPorts) },
  );
  return { ownerships: decideOwnership(spec, { balancers: uses, addresses }), descriptions };
}

/** An internal Service does without floating IPs where Neutron forbids or lacks them. */
async function floatingIpsIfNeeded({ internal }: Spec, read: Promise<FloatingIp[]>): Promise<FloatingIp[]> {
  const unlessAbsent = (error: unknown) => {
    if (error instanceof HttpError && error.code === 'HTTPNotFound') return [];
    throw error;
  };
  return (await (internal ? unlessForbidden(read) : read).catch(internal ? unlessAbsent : undefined)) ?? [];
}

/** Whether it is the Service's beyond doubt, so that no slower way of looking is needed. */
function isKnown(balancer: Balancer | undefined, spec: Spec): boolean {
  if (!balancer) return false;
  const { marks, proof } = useOf(balancer, spec, spec.cluster.name);
  const isNamed = proof === 'name' && balancer.id === annotatedId(spec.service);
  return marks.some(({ uid }) => uid === spec.uid) || proof === 'uid' || isNamed;
}

/** Whether it serves the Service that `fairlead/join` names. */
export const isHosts = (balancer: Balancer, { host, goal, cluster }: Spec) =>
  host !== undefined && goal === 'present' && balancer.tags.includes(serviceTag(cluster, serviceRef(host)));

function mayShare(spec: Spec): boolean {
  const id = annotatedId(spec.service);
  const isFellow = (other: Service) =>
    other.metadata.uid !== spec.uid &&
    ((id !== undefined && annotatedId(other) === id) ||
      (other.metadata.annotations?.[commonAnnotations.join.key] !== undefined &&
        hostKeyOf(other) === serviceKey(spec)));
  return (
    spec.host !== undefined || spec.given.guest !== undefined || (spec.services?.some(isFellow) ?? false)
  );
}

async function findBalancers(context: Context, spec: Spec, tagged: boolean, call: Call): Promise<Balancer[]> {
  const { openstack, inventory, memories } = context;
  const { cluster } = spec;
  const { loadBalancers } = openstack.octavia;
  const name = kubeServiceName(cluster.name, spec);
  const id = annotatedId(spec.service);
  const { balancerId, deletedId } = memories.get(spec.uid) ?? {};
  const host = spec.host && spec.goal === 'present' ? [serviceTag(cluster, serviceRef(spec.host))] : [];
  const tags = [name, serviceTag(cluster, spec), ...host, ...(cluster.adoptFrom ?? []).map(clusterTag)];
  const listed = (tagged ? await inventory.balancers.find(tags, call) : []).filter(
    (one) => one.id === id || one.tags.includes(name) || mayBeMarkedFor(one, spec) || isHosts(one, spec),
  );

  // A list may lag. That matters for one that we know of, and for tags that several Services write.
  const isShared = mayShare(spec);
  const unsure = [...new Set([id, balancerId, ...(isShared ? listed.map((one) => one.id) : [])])]
    .filter((one): one is string => /^[\w-]+$/.test(one ?? '') && one !== deletedId)
    .filter((one) => isShared || !listed.some((balancer) => balancer.id === one));
  // For a Service that has served, another project's load balancer means wrong credentials, not a wrong annotation.
  const isTrusted = spec.isPublished && !deletedId && !listed.some((one) => isKnown(one, spec));
  const unlessAstray = (error: unknown) => {
    if (!isTrusted && error instanceof HttpError && [400, 403].includes(error.status)) return undefined;
    throw error;
  };
  const fetched = await Promise.all(unsure.map((one) => loadBalancers.find(one, call).catch(unlessAstray)));
  const found = [
    ...listed.filter((one) => !unsure.includes(one.id)),
    ...fetched.filter((one) => one !== undefined),
  ];

  // Those from before tags can be found only by name.
  const isNew = !spec.isPublished && !spec.service.metadata.deletionTimestamp;
  const byName = !found.some((one) => isKnown(one, spec)) && !(tagged && (deletedId || isNew));
  const named = await Promise.all(
    (byName ? [name, uidName(spec)] : []).map((one) => loadBalancers.all({ name: one }, call)),
  );
  return oldestFirst(uniqueById([...found, ...named.flat()])).filter(
    (one) => one.provisioning_status !== 'DELETED',
  );
}

/** Adds what the Service says about each load balancer. */
function weigh(
  context: Context,
  spec: Spec,
  found: Balancer[],
  ips: FloatingIp[],
  tagged: boolean,
  call: Call,
) {
  const id = annotatedId(spec.service);
  const ports = ips.filter((ip) => spec.published.includes(ip.floating_ip_address)).map((ip) => ip.port_id);
  // Once the annotated one is gone, its address may have passed to another cluster of this name.
  const isOutdated = id !== undefined && !found.some((one) => one.id === id);
  const serving = found.filter(
    (one) =>
      (ports.includes(one.vip_port_id) || hasVip(one, ...spec.published)) &&
      !(isOutdated && marksOn(one).length === 0),
  );
  // A VIP is fixed, so a new private address takes a new load balancer. That one then outranks the old.
  const successor = found.find((one) => hasVip(one, spec.pinnedVip) && isKnown(one, spec));
  return Promise.all(
    found.map(async (balancer): Promise<BalancerUse> => {
      const use = useOf(balancer, spec, context.cluster.name);
      // Of two copies with our mark, the one that clients use stays.
      const isNamed =
        balancer.id === id &&
        !(
          use.marks.some(({ uid }) => uid === spec.uid) &&
          serving.some((one) => one !== balancer && isKnown(one, spec))
        );
      const pointedTo = successor ? balancer === successor : isNamed || serving.includes(balancer);
      const isNamesakes = use.marks.some(
        (mark) =>
          mark.uid !== spec.uid &&
          mark.clusterId === spec.cluster.id &&
          serviceKey(mark) === serviceKey(spec),
      );
      return {
        ...use,
        // Without tags, a name that holds the UID is our mark.
        proof: use.proof === 'uid' && !tagged ? 'record' : use.proof,
        pointedTo,
        requested: balancer.id === id || isHosts(balancer, spec),
        takenFromUs: wasTakenFrom(balancer, spec),
        servesOtherNodes:
          isNamesakes && !pointedTo && (await servesOtherNodes(context, balancer, spec, call)),
      };
    }),
  );
}

/** A mark cannot tell this cluster from one that was given the same id; the members can. */
async function servesOtherNodes(
  { openstack, topology }: Context,
  balancer: Balancer,
  spec: Spec,
  call: Call,
) {
  if (spec.goal === 'absent') return false;
  for (const pool of balancer.pools) {
    const members = await openstack.octavia.members(pool.id).select('address', 'subnet_id').all({}, call);
    const [first] = members;
    const subnet =
      first && (await unlessMissing(topology.subnet(first.subnet_id ?? balancer.vip_subnet_id, call)));
    if (!subnet) continue;
    const live = await topology.machineAddresses(
      members.map(({ address }) => address),
      subnet.id,
      call,
    );
    const nodes = nodeTargets(
      spec.nodes.map(({ node }) => node),
      { family: familyOf(subnet.cidr), cidr: subnet.cidr },
    );
    // Addresses repeat between networks, so the node's port must be on the members' network too.
    const ports = await topology.portsOf(
      nodes.filter(({ address }) => live.includes(address)),
      subnet.id,
      call,
    );
    return (
      live.length > 0 &&
      spec.nodes.length > 0 &&
      !ports.values().some((port) => port.network_id === subnet.network_id)
    );
  }
  return false;
}

/**
 * Two kinds of Service have no tag on their load balancer, and find it by its floating IP: a guest whose host has
 * rebuilt it, and a host that is made again while its guests still use it.
 */
async function findByAddress(
  context: Context,
  spec: Spec,
  ips: FloatingIp[],
  known: BalancerUse[],
  call: Call,
) {
  const id = annotatedId(spec.service);
  if (known.some((use) => use.id === id)) return [];
  const isGuest = id !== undefined && spec.given.guest !== undefined;
  const ip = ips.find(({ floating_ip_address: address, description, ...rest }) =>
    isGuest
      ? spec.published.includes(address)
      : !spec.internal &&
        description === floatingIpDescription(spec) &&
        (spec.pinnedFloatingIp ?? address) === address &&
        marksOn(rest).some(
          (mark) => mark.clusterId === spec.cluster.id && serviceKey(mark) !== serviceKey(spec),
        ),
  );
  if (!ip?.port_id || known.some(({ balancer }) => balancer.vip_port_id === ip.port_id)) return [];
  const found = await context.openstack.octavia.loadBalancers.all({ vip_port_id: ip.port_id }, call);
  return found.flatMap((balancer): BalancerUse[] => {
    const use = useOf(balancer, spec, spec.cluster.name);
    if (use.marks.length === 0) return [];
    return isGuest ? [{ ...use, requested: true }] : use.isHost ? [{ ...use, proof: 'record' }] : [];
  });
}
