import { ADDRESS_PART, problemFrom, cidrContains, familyOf, isKind } from '@fairlead/core';
import { heldFields } from '@fairlead/core/internal';
import { problems, type Call, type Problem } from '@fairlead/core';
import { tagsFromStrings } from '@fairlead/core/internal';
import type { Pool } from '@fairlead/openstack';
import { attachedAddress, findFloatingSource } from '@fairlead/openstack/internal';
import type { FloatingSource, MemberSubnet } from '@fairlead/openstack/internal';
import { checkCertificate } from '../api/certificates.ts';
import type { Context } from '../api/context.ts';
import { goesWithService, hasVip, type JudgedUse } from '../balancer-use.ts';
import { featuresOf, type Features } from '../features.ts';
import { monitorAsked, type Spec } from '../parse.ts';
import type { Located } from './locate.ts';
import { checkPodRoutes, observeNodePorts, type NodePorts } from './nodes.ts';
import {
  memberSubnets,
  namesOtherSubnet,
  newPlacement,
  placedDraft,
  presentPlacement,
  providerFor,
  type Placement,
} from './placement.ts';
import { MONITORED_TAG, observeParts, observeTree, type ActualTree } from './tree.ts';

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

/** Adds to `found` whatever the reads show to be wrong. */
export async function observeLayout(
  context: Context,
  spec: Spec,
  located: Located,
  found: Problem[],
  call: Call,
): Promise<Layout> {
  const { balancer: chosen, addresses } = located.ownerships;
  const use = chosen?.evidence;
  const provider = use?.balancer.provider ?? providerFor(context, spec);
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
  const isArriving = chosen?.ownership === 'takenOver' && spec.cluster.move !== undefined;
  const moving =
    isArriving ||
    spec.cluster.move?.direction === 'to' ||
    (chosen?.ownMarks.some(({ move }) => move) ?? false);
  const wanting = {
    uid: spec.uid,
    mayGetMonitor: ({ tags }: Pool) =>
      monitorAsked(spec) ??
      (spec.local || (features.monitorsByDefault && (!features.tags || tags.includes(MONITORED_TAG)))),
    subnets: !sameMemberSubnet,
    moving,
  };
  const reading = observeNetworks(context, spec, chosen, features, attempt, call);
  const [networks, nodePorts, tree] = await Promise.all([
    reading,
    reading.then(({ memberSubnets }) => observeNodePorts(context, spec, memberSubnets, features, call)),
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
  const [source] = await Promise.all([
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
  const avoidsSingleCall = provider === '' || context.memories.get(spec.uid)?.rejected !== undefined;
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
    if (placed) await attempt(context.checkOffers(placedDraft(spec, features, placed), call));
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
