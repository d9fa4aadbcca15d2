import type { Notice } from '../plan.ts';
import { decideAddress, type AddressEvidence, type AddressWish, type DecidedAddress } from './addresses.ts';
import { deferChanges, type AdoptionFacts, type AdoptionTable, type DeferredChanges } from './deferral.ts';
import type { Freeze } from './gate.ts';
import type { MemberEvidence } from './members.ts';
import { notices } from './notices.ts';
import { decideOwnership, describeOwner, type Evidence, type Owner, type Ownerships } from './ownership.ts';
import type { Problem } from './problems.ts';

/** What a backend saw, in the terms that the rules use. */
export interface Facts<B extends Evidence = Evidence, A extends AddressEvidence = AddressEvidence> {
  /** The Service's share of the cloud that serves on one address or address pair, oldest first. */
  balancers: readonly B[];
  addresses: readonly A[];
  wish: AddressWish;
  adoption?: AdoptionFacts | undefined;
  /** The members of the pools that the Service uses. */
  members?: readonly MemberEvidence[] | undefined;
  /** What the reads showed to be wrong, such as a subnet that is not there. */
  problems?: readonly Problem[] | undefined;
}

/** What the rules make of one pass's facts. */
export interface Rulings<
  B extends Evidence = Evidence,
  A extends AddressEvidence = AddressEvidence,
> extends Ownerships<B, A> {
  addresses: DecidedAddress<A>[];
  deferred: DeferredChanges;
  notices: Notice[];
}

export interface Decisions<
  B extends Evidence = Evidence,
  A extends AddressEvidence = AddressEvidence,
> extends Rulings<B, A> {
  /** For `planMembers`. */
  keptMembers: ReadonlySet<string>;
  /** For `isFrozen`. A part whose removal is frozen must go on following its targets and its source ranges. */
  freezes: readonly Freeze[];
}

function ownershipNotices(owner: Owner, { balancer, balancers, addresses }: Ownerships): Notice[] {
  const adoptsFrom = (clusterId: string) => owner.cluster.adoptFrom?.includes(clusterId);
  return [...balancers, ...(balancer ? [] : addresses)].flatMap((one) => {
    const { evidence, ownership, namesake } = one;
    if (!namesake) return [];
    if (ownership === 'takenOver') return notices.takenOver(evidence.label, describeOwner(namesake));
    if (ownership === 'inherited') return notices.inherited(evidence.label);
    if (ownership !== 'foreign' || !balancers.includes(one)) return [];
    if (adoptsFrom(namesake.clusterId)) return notices.twoLoadBalancers(evidence.label, namesake.clusterId);
    const sharesId = evidence.servesOtherNodes && namesake.clusterId === owner.cluster.id;
    return sharesId ? notices.namesakeLeft(evidence.label, namesake.clusterId) : [];
  });
}

/** Applies every rule that needs nothing but the facts. */
export function decide<B extends Evidence, A extends AddressEvidence>(
  owner: Owner,
  facts: Facts<B, A>,
  table: AdoptionTable = {},
): Rulings<B, A> {
  const ownerships = decideOwnership(owner, facts);
  const adoption = facts.adoption ?? { inputs: {}, differing: [], record: {} };
  const deferred = deferChanges(owner, ownerships.balancer, table, adoption);
  return {
    ...ownerships,
    addresses: ownerships.addresses.map((one) => decideAddress(one, facts.wish, owner)),
    deferred,
    notices: owner.goal === 'present' ? [...ownershipNotices(owner, ownerships), ...deferred.notices] : [],
  };
}
