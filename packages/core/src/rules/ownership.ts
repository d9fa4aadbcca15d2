import type { Service } from '../kubernetes.ts';
import type { Cluster, Mark } from '../marks.ts';
import { serviceKey, type ServiceRef } from '../service.ts';
import type { NodeStanding } from './nodes.ts';

/** The Service that a pass is for. */
export interface Owner extends ServiceRef {
  cluster: Cluster;
  /** `absent` is deletion, which must work whatever the spec says. */
  goal: 'present' | 'absent';
  /** The cluster's Services, where the caller knows them. */
  services: readonly Service[] | undefined;
  /** Empty for a deletion. */
  nodes: readonly NodeStanding[];
}

/** What a backend saw of a load balancer or an address that may be this Service's. */
export interface Evidence {
  /** Unique among one pass's load balancers and addresses. */
  id: string;
  /** For people, such as "floating IP 192.0.2.7". */
  label: string;
  marks: readonly Mark[];
  /**
   * What speaks for the Service where there is no mark. `record`: something else that Fairlead stored shows that
   * it made or adopted this. `uid`: its name holds the Service's UID. `name`: it has the name, description or tag
   * that upstream gives to a Service of this name in a cluster of this name.
   */
  proof?: 'record' | 'uid' | 'name' | undefined;
  /** The Service's status, or an annotation that was written back, leads to it. */
  pointedTo?: boolean | undefined;
  /** The Service asks to use it, or uses it and never owned it. */
  requested?: boolean | undefined;
  /** It records that the cluster of its mark took it over from this Service. */
  takenFromUs?: boolean | undefined;
  /** Its members are live machines, and none is a node of ours. Two clusters may have been given one id. */
  servesOtherNodes?: boolean | undefined;
  /** For an address: the id of the load balancer that it is on. */
  attachedTo?: string | undefined;
  /** For a kept address that its Service has left: whose it was. */
  keptFor?: Omit<Mark, 'uid'> | undefined;
}

/**
 * - `ours`: it has this Service's mark.
 * - `adopted`: upstream made it for this Service.
 * - `inherited`: an earlier Service of this name left it, in this cluster.
 * - `takenOver`: it is a namesake's, in a cluster that `--adopt-from` names or that offers it.
 * - `borrowed`: the Service may use it, and never deletes it.
 * - `foreign`: it is not touched.
 */
export type Ownership = 'ours' | 'adopted' | 'inherited' | 'takenOver' | 'borrowed' | 'foreign';

export interface Judged<E extends Evidence = Evidence> {
  evidence: E;
  ownership: Ownership;
  /** The marks that are this Service's, or that its own replaces. */
  ownMarks: Mark[];
  /** The namesake that has it, or had it until now. */
  namesake: Omit<Mark, 'uid'> | undefined;
}

export interface Ownerships<B extends Evidence = Evidence, A extends Evidence = Evidence> {
  balancers: Judged<B>[];
  addresses: Judged<A>[];
  /** The load balancer that serves the Service, or is to. */
  balancer: Judged<B> | undefined;
  /** The Service's other load balancers, which go once that one serves. */
  surplus: Judged<B>[];
  /** What the Service relies on and another cluster has. Then nothing may be written. */
  lost: Judged | undefined;
}

export const isOwned = ({ ownership }: Pick<Judged, 'ownership'>) =>
  ownership !== 'borrowed' && ownership !== 'foreign';

export const describeOwner = (mark: Omit<Mark, 'uid'>) =>
  `Service ${serviceKey(mark)} of cluster ${mark.clusterId}`;

/** `rival` is a namesake that nothing lets us take from: it is live, or of a cluster that is not adopted from. */
type Relation = 'ours' | 'inherited' | 'takenOver' | 'rival' | 'sibling' | 'stranger';

function relationOf(mark: Omit<Mark, 'uid'> & { uid?: string }, evidence: Evidence, owner: Owner): Relation {
  const isHere = mark.clusterId === owner.cluster.id;
  const isNamed = !isHere && (owner.cluster.adoptFrom?.includes(mark.clusterId) ?? false);
  // A cluster that a move names is live, so it has to agree.
  const isOffered = mark.move?.direction === 'to' && mark.move.clusterId === owner.cluster.id;
  const mayTake = isNamed && (isOffered || owner.cluster.move?.clusterId !== mark.clusterId);
  // The UID outranks the cluster id, so that a changed --cluster-id loses nothing.
  if (mark.uid === owner.uid && (isHere || !(isNamed || evidence.takenFromUs))) return 'ours';
  if (mark.namespace !== owner.namespace || mark.name !== owner.name) return isHere ? 'sibling' : 'stranger';
  if (!isHere) return mayTake ? 'takenOver' : 'rival';
  const isLive = mark.uid !== undefined && owner.services?.some(({ metadata }) => metadata.uid === mark.uid);
  // With no Node listed, every member looks like a stranger's. Believing that would cost the Service its address.
  const servesStrangers = evidence.servesOtherNodes && !evidence.pointedTo && owner.nodes.length > 0;
  return isLive || servesStrangers ? 'rival' : 'inherited';
}

/** Judges one resource as if there were no other. */
function judgeAlone<E extends Evidence>(evidence: E, owner: Owner): Judged<E> {
  const { marks, keptFor, proof, pointedTo, requested } = evidence;
  const related = (...wanted: Relation[]) =>
    marks.filter((mark) => wanted.includes(relationOf(mark, evidence, owner)));
  const [namesake] = related('inherited', 'takenOver', 'rival');
  const judged = (ownership: Ownership, ownMarks: Mark[] = []) => ({
    evidence,
    ownership,
    ownMarks,
    namesake,
  });

  if (related('ours').length > 0) return judged('ours', related('ours', 'inherited', 'takenOver'));
  for (const relation of ['inherited', 'takenOver'] as const)
    if (related(relation).length > 0) return judged(relation, related(relation));
  if (namesake) return judged('foreign');
  if (keptFor) {
    const relation = relationOf(keptFor, evidence, owner);
    if (marks.length === 0 && (relation === 'inherited' || relation === 'takenOver'))
      return { ...judged(relation), namesake: keptFor };
  } else if (related('stranger').length === 0) {
    if (proof === 'record') return judged('ours');
    if (proof === 'uid' || (proof === 'name' && pointedTo)) return judged('adopted');
  }
  return judged(requested ? 'borrowed' : 'foreign');
}

const isOwn = ({ ownership }: Judged) => ownership === 'ours' || ownership === 'adopted';

const disowned = <E extends Evidence>(one: Judged<E>): Judged<E> => ({
  ...one,
  ownership: one.evidence.requested && one.ownMarks.length === 0 ? 'borrowed' : 'foreign',
  ownMarks: [],
});

/** The one other cluster to take from. There is none once the Service has a load balancer of its own. */
function takeoverSource(balancers: Judged[], addresses: Judged[]): string | undefined {
  const hasOwn =
    balancers.some((one) => isOwn(one) || one.ownership === 'inherited') ||
    addresses.some((one) => isOwn(one) && one.evidence.pointedTo);
  const offered = [...balancers, ...addresses].filter(({ ownership }) => ownership === 'takenOver');
  const source = offered.find(({ evidence }) => evidence.pointedTo) ?? offered[0];
  return hasOwn ? undefined : source?.namesake?.clusterId;
}

/**
 * Says whose each resource is. List the load balancers oldest first. A load balancer and its addresses change
 * hands together, so a hand-over that a crash cut short is finished by whoever began it.
 */
export function decideOwnership<B extends Evidence, A extends Evidence>(
  owner: Owner,
  seen: { balancers: readonly B[]; addresses: readonly A[] },
): Ownerships<B, A> {
  const alone = {
    balancers: seen.balancers.map((evidence) => judgeAlone(evidence, owner)),
    addresses: seen.addresses.map((evidence) => judgeAlone(evidence, owner)),
  };
  const all: Judged[] = [...alone.balancers, ...alone.addresses];
  const linkedTo = ({ evidence: { id, attachedTo } }: Judged) =>
    all.filter(({ evidence }) => evidence.id === attachedTo || evidence.attachedTo === id);
  const isRivals = (one: Judged) => one.ownership === 'foreign' && one.namesake !== undefined;
  const source = owner.goal === 'present' ? takeoverSource(alone.balancers, alone.addresses) : undefined;

  function settle<E extends Evidence>(one: Judged<E>): Judged<E> {
    if (!isOwned(one)) return one;
    const rival = linkedTo(one).find(isRivals);
    if (rival) return { ...disowned(one), namesake: rival.namesake };
    if (isOwn(one) || linkedTo(one).some(isOwn)) return one;
    // A Service that is deleted before it took anything over must not take the other's load balancer with it.
    if (owner.goal === 'absent') return disowned(one);
    return one.ownership === 'inherited' || one.namesake?.clusterId === source ? one : disowned(one);
  }
  const [balancers, addresses] = [alone.balancers.map(settle), alone.addresses.map(settle)];

  const rank = (one: Judged) =>
    4 * Number(isOwned(one)) + 2 * Number(Boolean(one.evidence.pointedTo)) + Number(one.ownership === 'ours');
  const [balancer, ...others] = balancers
    .filter(({ ownership }) => ownership !== 'foreign')
    .sort((a, b) => rank(b) - rank(a));
  const reliedOn = (one: Judged) => one.evidence.pointedTo || one.evidence.takenFromUs;
  const lost = [...balancers, ...addresses].find((one) => isRivals(one) && reliedOn(one));
  return {
    balancers,
    addresses,
    balancer,
    surplus: others.filter(isOwned),
    lost: balancer ? undefined : lost,
  };
}
