import { ADDRESS_PART, isOwned, markTags, notices } from '@fairlead/core';
import { CLUSTER_NAME_TAG, holdTags, tagsFromStrings, tagsToStrings } from '@fairlead/core/internal';
import { uidName, withoutMark, type Diff, type Tags } from '@fairlead/core';
import type { BalancerDraft } from '@fairlead/openstack';
import {
  clusterTag,
  diffGroup,
  marksOn,
  giveUpAddress,
  markAddress,
  portKey,
  retagged,
  takenFromTags,
  withdrawAddresses,
} from '@fairlead/openstack/internal';
import { fitsInBody } from '@fairlead/openstack/internal';
import { balancerDescription, goesWithService, parseServiceTag, type JudgedUse } from '../balancer-use.ts';
import { withCustomTags } from '../custom-tags.ts';
import type { Seen } from '../observe/index.ts';
import { placedDraft, type Placement } from '../observe/placement.ts';
import { type Spec } from '../parse.ts';
import { diffAccess } from './access.ts';
import { addressSetting, diffAddress } from './address.ts';
import { findBypasses } from './bypasses.ts';
import { designOf, isRestricted, servedPorts, type Decided, type Design } from './design.ts';
import { findNotices, findProblems } from './limits.ts';
import { newListener } from './listeners.ts';
import { peerPortProblems } from './peer-ports.ts';
import { createStep, deletePart, deleteStep, tagSteps, type OctaviaStep, type Op } from './steps.ts';
import { diffTree } from './tree.ts';
import { wantedPort, type WantedPort } from './wanted.ts';

export function diff(spec: Spec, seen: Seen, decided: Decided): Diff<Op> {
  // Services that share a load balancer take turns on it.
  const locks = decided.balancers
    .filter(({ ownership }) => ownership !== 'foreign')
    .map(({ evidence }) => evidence.id);
  if (spec.goal === 'absent') return { steps: deletion(spec, seen, decided), locks };
  if (!seen.layout) {
    const setting = addressSetting(spec, seen, decided);
    return {
      steps: seen.stalled ? withdrawAddresses(setting) : clearFailedBuilds(spec, seen, decided),
      locks,
    };
  }
  const found = serve(designOf(spec, seen, seen.layout, decided));
  const isInNeutron = ({ op, effect }: OctaviaStep) =>
    op.on === 'group' && effect !== 'widen' && effect !== 'remove';
  return { ...found, steps: seen.stalled ? found.steps.filter(isInNeutron) : found.steps, locks };
}

function serve(design: Design): Diff<Op> {
  const { decided } = design;
  const served = servedPorts(design);
  const bypasses = findBypasses(design, served);
  const ports = served.map((port) => wantedPort(design, port, bypasses.barred));
  const [address, access] = [diffAddress(design), diffAccess(design, ports)];
  const { balancer } = decided;
  const whole = balancer ? undefined : singleCall(design, ports);
  const surplus = decided.surplus.filter((one) => goesWithService(one) && one.ownership !== 'adopted');
  const steps = [
    // The marks come first, so that a deletion finds whatever follows.
    ...access.first,
    ...(balancer ? markBalancer(design, balancer) : []),
    ...address.first,
    ...access.open,
    ...(balancer ? [] : [whole ?? createStep(balancerDraft(design, design.placement))]),
    ...(whole ? [] : diffTree(design, ports)),
    ...access.close,
    // The restrictions are in force by now. In a single call they are part of the create.
    ...(ports.length > 0 ? address.last : []),
    ...(balancer ? tagBalancer(design, balancer) : []),
    ...surplus.map(({ evidence }) => deleteStep(evidence)),
    ...replaceBalancer(design),
  ];
  return {
    steps,
    problems: [
      ...findProblems(design),
      ...peerPortProblems(design, served),
      ...bypasses.problems,
      ...address.problems,
    ],
    notices: [
      ...(address.notices ?? []),
      ...findNotices(design, ports),
      ...(surplus.length > 0 ? [notices.surplusRemoved(surplus.map(({ evidence }) => evidence.label))] : []),
    ],
  };
}

/** Our mark, and what adoption leaves as it is. */
function ownTags({ spec, decided, sameMemberSubnet }: Design): Tags {
  const fields = [...decided.deferred.fields, ...(sameMemberSubnet ? ['subnet'] : [])];
  const held = Object.entries(spec.adoptionInputs).filter(([field]) => fields.includes(field));
  return { ...markTags(spec.cluster, spec), ...holdTags(spec, Object.fromEntries(held)) };
}

const othersTags = ({ evidence, ownMarks }: JudgedUse) =>
  ownMarks.reduce(withoutMark, tagsFromStrings(evidence.balancer.tags));

function markedTags(design: Design, one: JudgedUse): string[] {
  const use = one.evidence;
  const { name } = design.spec.cluster;
  const { [CLUSTER_NAME_TAG]: shownName, ...others } = othersTags(one);
  const isNamedOtherwise = (parseServiceTag(use.balancer.name)?.clusterName ?? name) !== name;
  const clusterName = use.isHost ? isNamedOtherwise && name : shownName;
  const ours = {
    ...others,
    ...(clusterName && { [CLUSTER_NAME_TAG]: clusterName }),
    ...ownTags(design),
    ...takenFromTags(use.balancer, design.spec, one.ownMarks),
  };
  return withClusterTags([...retagged(use.balancer, ours), use.tag]);
}

/** While the Services on a shared load balancer move, two clusters must each find it by their tag. */
function withClusterTags(tags: string[]): string[] {
  const others = tags.filter((tag) => !tag.startsWith(clusterTag('')));
  return [...new Set([...others, ...marksOn({ tags }).map(({ clusterId }) => clusterTag(clusterId))])];
}

function markBalancer(design: Design, one: JudgedUse): OctaviaStep[] {
  // The mark is how a guest joins, so one that is refused must not write it.
  const effect = one.ownership === 'borrowed' ? 'widen' : 'mark';
  return design.features.tags ? tagSteps(one.evidence, effect, markedTags(design, one)) : [];
}

/** Custom tags are a late write of their own, so that they hold up neither the mark nor a narrowing. */
function tagBalancer(design: Design, one: JudgedUse): OctaviaStep[] {
  const { spec, features } = design;
  const marked = markedTags(design, one);
  const use = { ...one.evidence, balancer: { ...one.evidence.balancer, tags: marked } };
  const tags = withCustomTags(marked, spec, spec.given.loadBalancerTags);
  return features.tags ? tagSteps(use, 'widen', tags, 'tag') : [];
}

function balancerDraft(design: Design, placement: Placement): BalancerDraft {
  const { spec, features, tag } = design;
  const tags = withCustomTags([tag, ...tagsToStrings(ownTags(design))], spec, spec.given.loadBalancerTags);
  return {
    ...placedDraft(spec, features, placement),
    name: features.tags ? tag : uidName(spec),
    description: balancerDescription(spec.cluster.name, spec),
    tags: features.tags ? tags : undefined,
  };
}

/**
 * The whole tree in one create, where that is safe. OVN calls a load balancer ACTIVE before it has made the children,
 * and a create that Octavia rejects, as it may for a certificate, leaks a port.
 */
function singleCall(design: Design, ports: WantedPort[]): OctaviaStep | undefined {
  const { spec, features } = design;
  const isRisky = features.ovn || spec.tlsRef || (isRestricted(design) && !features.rangesInSingleCall);
  if (isRisky || design.avoidsSingleCall || spec.config.providerRequiresSerialApiCalls) return undefined;
  const listeners = ports.flatMap((port) => {
    if (!port.drafts) return [];
    const { listener, pool, monitor } = port.drafts;
    return {
      ...newListener(design, port, listener, ports),
      default_pool: { ...pool, members: port.members, healthmonitor: monitor },
    };
  });
  const draft = { ...balancerDraft(design, design.placement), listeners };
  const contents = listeners.map(({ protocol, protocol_port, allowed_cidrs, default_pool: pool }) => ({
    field: `listener ${portKey({ protocol, protocol_port })}`,
    to: { protocol, allowed_cidrs, members: pool.members.length, monitor: pool.healthmonitor?.type },
  }));
  return fitsInBody(draft, design.bodyLimit) ? createStep(draft, contents) : undefined;
}

/** A VIP is fixed, so a new private address takes a new load balancer. Later rounds fill it and delete the old one. */
function replaceBalancer(design: Design): OctaviaStep[] {
  const { replacement, spec } = design;
  if (!replacement || !spec.pinnedVip) return [];
  const step = createStep(balancerDraft(design, replacement));
  return [
    {
      ...step,
      summary: `${step.summary}, to replace the present one`,
      parts: [ADDRESS_PART],
      breaksTraffic: true,
    },
  ];
}

/** They may hold the very addresses that the next build needs, so they get a round of their own. */
function clearFailedBuilds(spec: Spec, seen: Seen, decided: Decided): OctaviaStep[] {
  const setting = addressSetting(spec, seen, decided);
  // An unmarked address is known as ours only while it is on the port, or while the Service names it.
  const rescues = decided.addresses
    .filter(
      ({ evidence }) => seen.failedBuilds.includes(evidence.attachedTo ?? '') && evidence.marks.length === 0,
    )
    .flatMap((one) => {
      const isNamed = one.evidence.pointedTo || one.evidence.address === spec.loadBalancerIP;
      return seen.taggable ? markAddress(one, setting) : isNamed ? [] : giveUpAddress(one, setting);
    });
  const failed = decided.balancers.filter(({ evidence }) => seen.failedBuilds.includes(evidence.id));
  return [...rescues, ...failed.map(({ evidence }) => deleteStep(evidence))];
}

/** The addresses go first: an unmarked one is known as ours only while it is on the load balancer's port. */
function deletion(spec: Spec, seen: Seen, decided: Decided): OctaviaStep[] {
  const setting = addressSetting(spec, seen, decided);
  const owned = decided.balancers.filter(isOwned);
  const addresses = decided.addresses.flatMap((one) => {
    const staying = owned.find((use) => use.evidence.id === one.evidence.attachedTo && !goesWithService(use));
    return giveUpAddress(
      one,
      setting,
      staying?.evidence.marks.filter((mark) => !staying.ownMarks.includes(mark)),
    );
  });
  const groups = diffGroup(seen.groups, spec, undefined);
  return [
    ...groups.first,
    ...addresses,
    ...owned.flatMap((one) => departure(spec, seen, one)),
    ...groups.close,
  ];
}

function departure(spec: Spec, seen: Seen, one: JudgedUse): OctaviaStep[] {
  const use = one.evidence;
  const parts = seen.parts[use.id];
  if (!parts) return [deleteStep(use)];
  const { listeners, pools, otherListeners } = parts;
  const portOf = (poolId: string) =>
    listeners.filter((listener) => listener.default_pool_id === poolId).map(portKey)[0];
  const steps = [
    ...pools.map((pool) => deletePart(portOf(pool.id) ?? pool.name, 'remove', 'pool', pool)),
    ...listeners.map((listener) => deletePart(portKey(listener), 'remove', 'listener', listener)),
  ].map((step) => ({ ...step, op: { ...step.op, balancerId: use.id } }));
  if (goesWithService(one))
    return [...steps, deleteStep(use, otherListeners.length > 0 || pools.length < use.balancer.pools.length)];
  const unmarked = retagged(use.balancer, othersTags(one)).filter((tag) => tag !== use.tag);
  return [...steps, ...tagSteps(use, 'remove', withCustomTags(withClusterTags(unmarked), spec), 'unmark')];
}
