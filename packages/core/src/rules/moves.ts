import { commonAnnotations, parseAnnotations } from '../annotations.ts';
import type { Node, Service } from '../kubernetes.ts';
import type { Cluster, Move } from '../marks.ts';
import type { Notice, Step } from '../plan.ts';
import type { MemberEvidence, TargetSource } from './members.ts';
import { notices } from './notices.ts';
import type { Owner, Ownerships } from './ownership.ts';
import type { Problem } from './problems.ts';

/** The clusters share nothing but the cloud, so each has to look there for the other's next step. */
const LOOK_AGAIN_MS = 5000;

const { moveTo, moveFrom, moveWithBreak } = commonAnnotations;

/** The cluster as one Service sees it. An annotation that names this cluster is idle, so both can share a manifest. */
export function readMove(service: Service, cluster: Cluster): { cluster: Cluster; problems: Problem[] } {
  const { values, problems } = parseAnnotations(service, { moveTo, moveFrom, moveWithBreak });
  const [to, from] = [values.moveTo, values.moveFrom].map((id) => (id === cluster.id ? undefined : id));
  // A Service that offers takes nothing. Otherwise two with both annotations would pass it back and forth.
  if (to) return { cluster: { ...cluster, move: { direction: 'to', clusterId: to } }, problems };
  if (!from) return { cluster, problems };
  const adoptFrom = [...new Set([...(cluster.adoptFrom ?? []), from])];
  return { cluster: { ...cluster, adoptFrom, move: { direction: 'from', clusterId: from } }, problems };
}

/** Whether a Service asks to take a load balancer from another cluster, for which it needs ready endpoints. */
export const asksToMoveIn = (service: Service) =>
  parseAnnotations(service, { moveFrom }).values.moveFrom !== undefined;

export interface MoveDecision {
  /** Nothing is written, and the Service is told this. */
  halt?: Notice | undefined;
  /** This round takes the load balancer from that cluster. */
  takesFrom?: string | undefined;
  /** To store beside the Service's mark. */
  record?: Move | undefined;
  /** The members that the other cluster left. No absence guard applies to them. */
  formerMembers: ReadonlySet<string>;
  /** They stay until a member of ours serves in each of their pools. */
  keepsFormerMembers: boolean;
  notices: Notice[];
  againAfterMs?: number | undefined;
}

interface Mover extends Owner, TargetSource {
  isPublished: boolean;
}

const NO_MOVE: MoveDecision = { formerMembers: new Set(), keepsFormerMembers: false, notices: [] };

const waitsFor = (clusterId: string, what: string): MoveDecision => ({
  ...NO_MOVE,
  halt: notices.movePending(clusterId, what),
  againAfterMs: LOOK_AGAIN_MS,
});

function decideOffer(
  mover: Mover,
  move: Move,
  { balancer, lost }: Ownerships,
  arrival: MoveDecision,
): MoveDecision {
  if (lost?.namesake?.clusterId === move.clusterId)
    return { ...NO_MOVE, halt: notices.moved(move.clusterId, mover.cluster.id) };
  const offered = balancer ? [notices.moveOffered(move.clusterId)] : [];
  // Whoever sends a load balancer back, because no member here serves, must not lose the members that do.
  const members = arrival.keepsFormerMembers ? arrival : NO_MOVE;
  return { ...members, record: move, notices: offered, againAfterMs: LOOK_AGAIN_MS * 2 };
}

function decideArrival(
  mover: Mover,
  from: Move,
  members: readonly MemberEvidence[],
  keysOf: (node: Node) => readonly string[],
): MoveDecision {
  const pods = mover.targetKind === 'pods' ? (mover.endpoints ?? []).map(({ address }) => address) : [];
  const ours = new Set([...mover.nodes.flatMap(({ node }) => keysOf(node)), ...pods]);
  const former = members.filter(({ key, shared }) => !shared && !ours.has(key));
  if (former.length === 0) return NO_MOVE;
  const serving = members.filter(({ key, health = 'up' }) => ours.has(key) && health === 'up');
  const servedPools = new Set(serving.map(({ pool }) => pool));
  const keeps = former.some(({ pool }) => !servedPools.has(pool));
  const what = "this cluster's members to pass the health monitor. That cluster's members stay until then.";
  return {
    record: from,
    formerMembers: new Set(former.map(({ key }) => key)),
    keepsFormerMembers: keeps,
    notices:
      keeps && members.some(({ key }) => ours.has(key)) ? [notices.movePending(from.clusterId, what)] : [],
    againAfterMs: LOOK_AGAIN_MS,
  };
}

/**
 * A move has three stages, and the cloud records each. The old cluster offers. The new one replaces the mark and
 * adds its members. Once those serve, it removes the old ones.
 */
export function decideMove(
  mover: Mover,
  ownerships: Ownerships,
  members: readonly MemberEvidence[],
  keysOf: (node: Node) => readonly string[],
): MoveDecision {
  const { balancer, lost } = ownerships;
  const { id, move } = mover.cluster;
  const arrival = (from: Move) => decideArrival(mover, from, members, keysOf);
  if (mover.goal === 'absent') return NO_MOVE;
  if (move?.direction === 'to') return decideOffer(mover, move, ownerships, arrival(move));
  if (move && !balancer && (lost || !mover.isPublished)) {
    const what = `its offer. Set ${moveTo.key}: "${id}" on the Service there, or remove ${moveFrom.key} here for a new address.`;
    return waitsFor(move.clusterId, what);
  }
  if (move && balancer?.ownership === 'takenOver' && balancer.namesake?.clusterId === move.clusterId) {
    if (!mover.nodes.some(({ state }) => state === 'active'))
      return waitsFor(move.clusterId, 'a node that is Ready.');
    if (mover.endpoints?.every(({ state }) => state !== 'ready'))
      return waitsFor(move.clusterId, 'a pod of this Service to be Ready.');
    return { ...arrival(move), takesFrom: move.clusterId };
  }
  // The record outlasts the annotation, so a move that has begun is always finished.
  const recorded = balancer?.ownMarks.find((mark) => mark.clusterId === id)?.move;
  return recorded?.direction === 'from' ? arrival(recorded) : NO_MOVE;
}

/** Why the first round of a move may not run, if it may not: it would lose traffic that the old cluster serves. */
export function objectionToMove(
  service: Service,
  clusterId: string,
  { steps, found }: { steps: readonly Step[]; found: readonly Problem[] },
): Notice | undefined {
  if (found.length > 0) return notices.movePending(clusterId, 'this Service to be accepted in full.');
  const breaking = steps.find(({ breaksTraffic }) => breaksTraffic);
  if (!breaking || parseAnnotations(service, { moveWithBreak }).values.moveWithBreak) return undefined;
  return notices.movePending(
    clusterId,
    `your consent, since this step interrupts traffic: ${breaking.summary}. ` +
      `Give the Service the ports, node ports and settings that it has there, or set ${moveWithBreak.key} to "true".`,
  );
}
