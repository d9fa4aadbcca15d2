import {
  ADDRESS_PART,
  cidrContains,
  FairleadError,
  familyOf,
  heldFields,
  isKind,
  isOwned,
} from '@fairlead/core';
import { problemFrom, problems, tagsFromStrings } from '@fairlead/core';
import type { Call, PassCall, Problem } from '@fairlead/core';
import {
  attachedAddress,
  findFloatingSource,
  isPending,
  unlessForbidden,
} from '@fairlead/openstack/internal';
import type { FloatingSource, MemberSubnet, SeenGroups } from '@fairlead/openstack/internal';
import { annotations } from '../annotations.ts';
import { checkCertificate } from '../api/certificates.ts';
import type { Context } from '../api/context.ts';
import { annotatedId, goesWithService, hasVip, type JudgedUse } from '../balancer-use.ts';
import { featuresOf, type Features } from '../features.ts';
import { monitorAsked, type Spec } from '../parse.ts';
import { locate, type Located } from './locate.ts';
import { checkPodRoutes, observeNodePorts, type NodePorts } from './nodes.ts';
import {
  memberSubnets,
  namesOtherSubnet,
  newPlacement,
  presentPlacement,
  type Placement,
} from './placement.ts';
import { observeParts, observeTree, type ActualTree, type Parts } from './tree.ts';

/** What serving a Service depends on, beyond whose everything is. */
export interface Layout {
  features: Features;
  placement: Placement;
  /** Where the load balancer that is to have a newly pinned VIP goes. */
  replacement: Placement | undefined;
  /** The Service names a subnet that would not have given this load balancer. */
  offSubnet: boolean;
  memberSubnets: MemberSubnet[];
  /** The Service's member subnet is what it was at the first mark, which spares the slow member lists. */
  sameMemberSubnet: boolean;
  tree: ActualTree;
  nodePorts: NodePorts;
  /** Undefined where no floating IP has to be allocated, or the choice of a network is a problem. */
  source: FloatingSource | undefined;
  /** Octavia rejected this Service's single-call create, or the provider is not known yet. */
  avoidsSingleCall: boolean;
  /** The most bytes that Octavia takes in a request. */
  bodyLimit: number;
}

export interface Seen extends Located {
  /** Whether a floating IP can be marked. */
  taggable: boolean;
  groups: SeenGroups;
  problems: Problem[];
  /** The ids of load balancers that failed before they ever served. They go before anything else is done. */
  failedBuilds: string[];
  /** For a deletion: the Service's parts on each load balancer that is not deleted in one call. */
  parts: Record<string, Parts>;
  /** Undefined for a deletion, and while there are failed builds. */
  layout: Layout | undefined;
}

const NO_GROUPS: SeenGroups = { groups: [], holders: [], taggable: false };

export async function observe(context: Context, spec: Spec, call: PassCall): Promise<Seen> {
  const located = await locateAtRest(context, spec, call);
  const { balancer, balancers } = located.ownerships;
  const deletes = spec.goal === 'absent';
  const failedBuilds = balancers.filter((one) => !deletes && isFailedBuild(context, spec, one, balancer));
  const builds = !deletes && failedBuilds.length === 0 && !located.ownerships.lost;
  if (builds) refuseIfUnusable(spec, balancer);
  const found: Problem[] = [];
  const [taggable, groups, parts, layout] = await Promise.all([
    context.floatingIps.taggable(call),
    observeGroups(context, spec, located, call),
    deletes ? observeDeparture(context, balancers, call) : {},
    builds ? observeLayout(context, spec, located, found, call) : undefined,
  ]);
  return {
    ...located,
    taggable,
    groups,
    parts,
    layout,
    problems: found,
    failedBuilds: failedBuilds.map(({ evidence }) => evidence.id),
  };
}

/** Waits out whatever change is under way, since Octavia takes one at a time. */
async function locateAtRest(context: Context, spec: Spec, call: PassCall): Promise<Located> {
  const located = await locate(context, spec, call);
  const busy = located.ownerships.balancers
    .filter((one) => isOwned(one) || (one.ownership === 'borrowed' && spec.goal === 'present'))
    .map(({ evidence }) => evidence.balancer)
    .filter((balancer) => isPending(balancer.provisioning_status));
  if (!busy[0] || call.dryRun) return located;
  call.waitingFor(`load balancer ${busy[0].id} to leave ${busy[0].provisioning_status}`);
  await Promise.all(busy.map((balancer) => context.inventory.settled(balancer, call)));
  return locateAtRest(context, spec, call);
}

/** A load balancer in ERROR may still serve, so it goes only if no client can have been given its address. */
function isFailedBuild(
  { memories }: Context,
  spec: Spec,
  one: JudgedUse,
  chosen: JudgedUse | undefined,
): boolean {
  const { id, balancer, isHost } = one.evidence;
  if (balancer.provisioning_status !== 'ERROR' || !isHost || !goesWithService(one)) return false;
  if (memories.get(spec.uid)?.servedBy === id || one.ownMarks.some(({ uid }) => uid !== spec.uid))
    return false;
  const isAnnounced = spec.isPublished || spec.given.loadBalancerAddress !== undefined;
  return !isAnnounced || id !== (annotatedId(spec.service) ?? chosen?.evidence.id);
}

function refuseIfUnusable(spec: Spec, chosen: JudgedUse | undefined): void {
  if (chosen?.evidence.balancer.provisioning_status === 'ERROR') {
    throw new FairleadError(
      'failed',
      `${chosen.evidence.label} is in ERROR; it may still serve, so it is left as it is`,
      {
        fix: "Ask the cloud's operator to fail it over. Or delete it with --cascade, and it is rebuilt on the same address.",
      },
    );
  }
  const id = annotatedId(spec.service);
  const hadOwn =
    spec.given.guest === undefined && (spec.isPublished || spec.given.loadBalancerAddress !== undefined);
  if (chosen || !id || hadOwn) return;
  throw new FairleadError('not-found', `load balancer ${id} does not exist in this project`, {
    fix: `Correct the annotation ${annotations.loadBalancerId.key}, or remove it to get a new load balancer.`,
  });
}

/** The Service's group, and those of the Services whose place it takes. */
async function observeGroups({ groups, config }: Context, spec: Spec, { ownerships }: Located, call: Call) {
  if (!config.manageSecurityGroups && !ownerships.balancer && spec.goal === 'present') return NO_GROUPS;
  // A Service of another cluster that has the same UID has a group of the same name.
  const isTwins = ({ ownership, evidence }: JudgedUse) =>
    ownership === 'foreign' && evidence.marks.some(({ uid }) => uid === spec.uid);
  if (spec.goal === 'absent' && ownerships.balancers.some(isTwins)) return NO_GROUPS;
  const former = [...ownerships.balancers, ...ownerships.addresses].flatMap(({ ownMarks }) => ownMarks);
  const read = groups.observe([spec, ...former], call);
  return config.manageSecurityGroups ? read : ((await unlessForbidden(read)) ?? NO_GROUPS);
}

async function observeDeparture(context: Context, balancers: JudgedUse[], call: Call) {
  // In ERROR, Octavia refuses every write but the cascade.
  const cascades = ({ evidence }: JudgedUse) =>
    context.config.cascadeDelete || evidence.balancer.provisioning_status === 'ERROR';
  const byParts = balancers.filter((one) => isOwned(one) && !(goesWithService(one) && cascades(one)));
  return Object.fromEntries(
    await Promise.all(
      byParts.map(
        async ({ evidence }) => [evidence.id, await observeParts(context, evidence, call)] as const,
      ),
    ),
  );
}

/** Whether adoption has left this field as it is, which also decides what has to be read. */
function isRecorded(
  spec: Spec,
  { evidence, ownership, ownMarks }: JudgedUse,
  field: 'subnet' | 'placement',
): boolean {
  const tags = tagsFromStrings(evidence.balancer.tags);
  return (
    ownership === 'adopted' || ownMarks.some((mark) => field in heldFields(tags, mark, spec.adoptionInputs))
  );
}

async function observeLayout(
  context: Context,
  spec: Spec,
  located: Located,
  found: Problem[],
  call: Call,
): Promise<Layout> {
  const { balancer: chosen, addresses } = located.ownerships;
  const use = chosen?.evidence;
  const provider =
    use?.balancer.provider ??
    (spec.config.lbProvider || (spec.flavorId ? '' : (context.defaults.provider ?? '')));
  const features = featuresOf(located.minor, provider);
  /** What the Service names wrongly must not stop its members from following. */
  const attempt: Attempt = (read, concerns) =>
    read.catch((error: unknown) => {
      const isAstray =
        isKind(error, 'not-found') && problems.unsupported(error.message, error.fix, { retryable: true });
      return void found.push(isAstray || problemFrom(error, concerns));
    });
  // A host stays unmarked only where Octavia has no tags; there, naming a subnet must count as an edit.
  const isUnrecorded = !chosen?.ownMarks.length && !(use?.isHost && spec.own.memberSubnetId);
  const sameMemberSubnet = isUnrecorded || (chosen !== undefined && isRecorded(spec, chosen, 'subnet'));
  const wanting = { uid: spec.uid, monitored: monitorAsked(spec) ?? spec.local, subnets: !sameMemberSubnet };
  const [networks, tree] = await Promise.all([
    observeNetworks(context, spec, chosen, features, attempt, call),
    use
      ? observeParts(context, use, call).then((parts) => observeTree(context, use, parts, wanting, call))
      : { listeners: [], pools: [], otherListeners: [] },
  ]);

  const current = attachedAddress({ addresses, balancerId: use?.id })?.evidence.address;
  const allocates =
    !spec.internal && (use?.isHost ?? true) && (!current || current !== (spec.pinnedFloatingIp ?? current));
  const vipSubnet = networks.placement.subnets.find(({ cidr }) => familyOf(cidr) === 'IPv4');
  const isNewCertificate = !tree.listeners.some(
    (listener) => listener.default_tls_container_ref === spec.tlsRef,
  );
  const [nodePorts, source] = await Promise.all([
    observeNodePorts(context, spec, networks.memberSubnets, features, call),
    allocates && networks.placement.families.includes('IPv4')
      ? attempt(findFloatingSource(context.topology, spec.floating, vipSubnet?.id, call), {
          part: ADDRESS_PART,
        })
      : undefined,
    spec.tlsRef && isNewCertificate && attempt(checkCertificate(context, spec.tlsRef, call)),
    spec.targetKind === 'pods' &&
      features.amphora &&
      attempt(checkPodRoutes(context, spec, networks.placement, call)),
  ]);
  const avoidsSingleCall = provider === '' || context.memories.get(spec.uid)?.rejected === true;
  return {
    ...networks,
    features,
    sameMemberSubnet,
    tree,
    nodePorts,
    source,
    avoidsSingleCall,
    bodyLimit: context.openstack.bodyLimit('load-balancer'),
  };
}

type Attempt = <T>(read: Promise<T>, concerns?: Problem['concerns']) => Promise<T | undefined>;

async function observeNetworks(
  context: Context,
  spec: Spec,
  chosen: JudgedUse | undefined,
  features: Features,
  attempt: Attempt,
  call: Call,
) {
  if (!chosen) {
    const placed = await attempt(newPlacement(context, spec, features, call));
    const subnets = placed && (await attempt(memberSubnets(context, spec, placed, features, call)));
    const placement = placed ?? { families: spec.families, subnets: [], draft: {} };
    return { placement, replacement: undefined, offSubnet: false, memberSubnets: subnets ?? [] };
  }
  const { balancer, isHost } = chosen.evidence;
  const placement = await presentPlacement(context, balancer, call);
  const offSubnet = isHost && (await namesOtherSubnet(context, spec, balancer, call));
  const on = (memberSubnetId: string | undefined) =>
    memberSubnets(context, { ...spec, memberSubnetId }, placement, features, call);
  // A subnet that is refused for the VIP must not move the members, or the rules that admit it to them.
  const isRefused = offSubnet && spec.membersFollowVip && !isRecorded(spec, chosen, 'placement');
  const subnets =
    (await attempt(on(isRefused ? balancer.vip_subnet_id : spec.memberSubnetId))) ?? (await on(undefined));

  // The old one still holds the addresses that a dual-stack replacement would have to keep.
  const { pinnedVip } = spec;
  const canMove = isHost && goesWithService(chosen) && !spec.given.portId && placement.families.length === 1;
  const moves =
    pinnedVip &&
    canMove &&
    !hasVip(balancer, pinnedVip) &&
    placement.subnets.some(({ cidr }) => cidrContains(cidr, pinnedVip));
  const replacement = moves
    ? { ...placement, draft: { vip_subnet_id: balancer.vip_subnet_id, vip_address: pinnedVip } }
    : undefined;
  return { placement, replacement, offSubnet, memberSubnets: subnets };
}

/** Only the members' own subnet can show that a machine is gone. */
export async function findGoneMachines(
  { topology }: Context,
  addresses: readonly string[],
  { layout }: Seen,
  call: Call,
) {
  const ids = new Set(
    [...(layout?.memberSubnets ?? []), ...(layout?.placement.subnets ?? [])].flatMap(({ id }) => id ?? []),
  );
  const gone = [...ids].map(async (id) => {
    const { cidr } = await topology.subnet(id, call);
    const inside = addresses.filter((address) => cidrContains(cidr, address));
    const live = await unlessForbidden(topology.machineAddresses(inside, id, call));
    return live ? inside.filter((address) => !live.includes(address)) : [];
  });
  return (await Promise.all(gone)).flat();
}
