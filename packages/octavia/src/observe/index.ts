import { cidrContains, FairleadError, isOwned, type Call, type PassCall, type Problem } from '@fairlead/core';
import {
  attachedAddress,
  isPending,
  unlessForbidden,
  type SeenGroups,
  isUidElsewhere,
} from '@fairlead/openstack/internal';
import type { Balancer } from '@fairlead/openstack';
import { hostKeyOf } from '@fairlead/core/internal';
import type { SecurityGroup } from '@fairlead/openstack';
import { annotations } from '../annotations.ts';
import type { Context } from '../api/context.ts';
import {
  annotatedId,
  goesWithService,
  hasOtherUsers,
  type BalancerUse,
  type JudgedUse,
} from '../balancer-use.ts';
import type { Spec } from '../parse.ts';
import { observeLayout, type Layout } from './layout.ts';
import { locate, type Located } from './locate.ts';
import { observeParts, type Parts } from './tree.ts';

export interface Seen extends Located {
  /** Whether a floating IP can be marked. */
  taggable: boolean;
  groups: SeenGroups;
  /** On OVN, while a move is under way: the other cluster's groups, which admit clients to its members. */
  formerGroups: SecurityGroup[];
  problems: Problem[];
  /** The ids of load balancers that failed before they ever served. They go before anything else is done. */
  failedBuilds: string[];
  /** The load balancer takes no writes, so this round only narrows what Neutron holds. */
  stalled: boolean;
  /** For a deletion: the Service's parts on each load balancer that is not deleted in one call. */
  parts: Record<string, Parts>;
  /** Undefined for a deletion, while there are failed builds, and while a stalled one turns internal. */
  layout: Layout | undefined;
}

const NO_GROUPS: SeenGroups = { groups: [], holders: [], taggable: false };

export async function observe(context: Context, spec: Spec, call: PassCall): Promise<Seen> {
  const located = await locateAtRest(context, spec, call);
  const { balancer, balancers } = located.ownerships;
  const deletes = spec.goal === 'absent';
  const failedBuilds = balancers.filter((one) => !deletes && isFailedBuild(context, spec, one, balancer));
  const builds = !deletes && failedBuilds.length === 0 && !located.ownerships.lost;
  const turnsInternal = builds && isTurningInternal(spec, located);
  const status = balancer?.evidence.balancer.provisioning_status;
  const narrowsInNeutron = turnsInternal || (builds && hasRangesInGroup(spec, located) && !call.dryRun);
  const stalled = narrowsInNeutron && (status === 'ERROR' || (isPending(status) && !call.dryRun));
  if (builds && !stalled) refuseIfUnusable(spec, balancer);
  const found: Problem[] = [];
  const [taggable, groups, formerGroups, parts, layout] = await Promise.all([
    context.floatingIps.taggable(call),
    observeGroups(context, spec, located, call),
    builds ? observeFormerGroups(context, spec, balancer, call) : [],
    deletes ? observeDeparture(context, balancers, call) : {},
    builds && !(stalled && turnsInternal) ? observeLayout(context, spec, located, found, call) : undefined,
  ]);
  return {
    ...located,
    stalled,
    taggable,
    groups,
    formerGroups,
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
  if (!busy[0] || call.dryRun || isTurningInternal(spec, located)) return located;
  const chosen = busy.find(({ id }) => id === located.ownerships.balancer?.evidence.id);
  if (!chosen || !hasRangesInGroup(spec, located)) await awaitRest(context, busy, call);
  else if (!(await context.inventory.restsSoon(chosen, call))) return locate(context, spec, call);
  return locateAtRest(context, spec, call);
}

export async function awaitRest({ inventory }: Context, busy: Balancer[], call: PassCall): Promise<void> {
  call.waitingFor(`load balancer ${busy[0]?.id} to leave ${busy[0]?.provisioning_status}`);
  await Promise.all(busy.map((balancer) => inventory.settled(balancer, undefined, call)));
}

const hasRangesInGroup = ({ config, isPublished, goal }: Spec, { ownerships: { balancer } }: Located) =>
  balancer?.evidence.balancer.provider === 'ovn' &&
  config.manageSecurityGroups &&
  isPublished &&
  goal === 'present';

/** Whether it still has a floating IP to lose, and is known as the Service's without that. */
function isTurningInternal(spec: Spec, { ownerships: { balancer, addresses } }: Located): boolean {
  if (!spec.internal || spec.goal === 'absent' || !balancer?.evidence.isHost || hasOtherUsers(balancer))
    return false;
  const { id } = balancer.evidence;
  const isKnown =
    balancer.ownership === 'ours' || (balancer.ownership === 'adopted' && id === annotatedId(spec.service));
  return isKnown && attachedAddress({ addresses, balancerId: id }) !== undefined;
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
  const wasAnothers = one.ownership === 'takenOver' || one.ownMarks.some(({ uid }) => uid !== spec.uid);
  if (wasAnothers || memories.get(spec.uid)?.servedBy === id) return false;
  const isAnnounced = spec.isPublished || spec.given.loadBalancerAddress !== undefined;
  return !isAnnounced || id !== (annotatedId(spec.service) ?? chosen?.evidence.id);
}

export const inError = ({ label }: BalancerUse) =>
  new FairleadError('failed', `${label} is in ERROR; it may still serve, so it is left as it is`, {
    fix: "Ask the cloud's operator to fail it over. Or delete it with --cascade, and it is rebuilt on the same address.",
  });

function refuseIfUnusable(spec: Spec, chosen: JudgedUse | undefined): void {
  if (chosen?.evidence.balancer.provisioning_status === 'ERROR') throw inError(chosen.evidence);
  const hostKey = hostKeyOf(spec.service);
  if (!chosen && hostKey && (spec.host ?? spec.given.guest)) {
    throw new FairleadError('not-found', `Service ${hostKey} has no load balancer with its mark to join`, {
      fix: 'Wait for it, or see its Events. Sharing needs Octavia 2.5 or newer.',
    });
  }
  const id = annotatedId(spec.service);
  const hadOwn =
    spec.given.guest === undefined && (spec.isPublished || spec.given.loadBalancerAddress !== undefined);
  if (chosen || !id || hadOwn) return;
  throw new FairleadError('not-found', `load balancer ${id} does not exist in this project`, {
    fix: `Correct the annotation ${annotations.loadBalancerId.key}, or remove it to get a new load balancer.`,
  });
}

/**
 * The Service's group, and those of the Services whose place it takes. The old Service of a move is live, and keeps its
 * group until it is deleted, since the connections that are open to its nodes need it.
 */
async function observeGroups(context: Context, spec: Spec, { ownerships }: Located, call: Call) {
  const { groups, config, openstack } = context;
  if (!config.manageSecurityGroups && !ownerships.balancer && spec.goal === 'present') return NO_GROUPS;
  if (spec.goal === 'absent' && isUidElsewhere(spec, ownerships.balancers)) return NO_GROUPS;
  const marks = [...ownerships.balancers, ...ownerships.addresses].flatMap(({ ownMarks }) => ownMarks);
  const notLive = marks.filter(({ clusterId }) => clusterId !== spec.cluster.move?.clusterId);
  // A group with no mark could not be found again to narrow it, so it is taken.
  const leavesGroup = notLive.length < marks.length && (await openstack.network.securityGroups.mayTag(call));
  const former = leavesGroup ? notLive : marks;
  const read = groups.observe([spec, ...former], call);
  return config.manageSecurityGroups ? read : ((await unlessForbidden(read)) ?? NO_GROUPS);
}

async function observeFormerGroups(context: Context, spec: Spec, chosen: JudgedUse | undefined, call: Call) {
  if (chosen?.evidence.balancer.provider !== 'ovn' || !context.config.manageSecurityGroups) return [];
  const [mark] = chosen.ownMarks;
  const other = chosen.ownership === 'takenOver' ? spec.cluster.move : mark?.move;
  return other ? context.groups.ofNamesake(spec, other.clusterId, call) : [];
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
