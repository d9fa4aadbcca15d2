import { canonicalIp, familyOf, isIp, type IpFamily } from '../ip.ts';
import { KEEP_TAG, KEPT_FOR_TAG, type Tags } from '../marks.ts';
import { isOwned, type Evidence, type Judged, type Owner } from './ownership.ts';

/** What a backend saw of an address that can outlive a load balancer. */
export interface AddressEvidence extends Evidence {
  /** Canonical. Undefined while the cloud has yet to assign it. */
  address: string | undefined;
  /** Where a Service can pin it by name too. */
  name?: string | undefined;
  /** The value of its `fairlead-keep` tag. */
  kept?: string | undefined;
  /** It was allocated because the Service named it, so naming it is no reason to keep it. */
  allocatedForPin?: boolean | undefined;
  /** Something that has no mark uses it too, such as a machine's port or a person's rule. */
  usedByOthers?: boolean | undefined;
}

export interface AddressWish {
  /** The addresses that the Service names, in its spec or in an annotation. */
  pinned: readonly string[];
  /** The Service asks for its address to outlive it. */
  keep: boolean;
  /** The annotations by which a Service pins an address, so that one is not released while another waits for it. */
  pinKeys?: readonly string[] | undefined;
}

/** `keep` leaves it allocated with nobody's mark. `detach` leaves it to its owner or its other users. */
export type AddressFate = 'keep' | 'release' | 'detach';

export interface DecidedAddress<A extends AddressEvidence = AddressEvidence> extends Judged<A> {
  /** What becomes of it when the Service gives it up. */
  fate: AddressFate;
  /** Its `fairlead-keep` and `fairlead-kept-for` tags while the Service uses it. Remove any that is not here. */
  tagsInUse: Tags;
  /** The same tags once the Service has given it up. */
  tagsAfter: Tags;
}

/** Kept for good. Any other value of the tag is a wish that the Service can take back. */
const FOR_GOOD = 'pinned';
const ASKED = 'annotation';

/** What an address's tags say about keeping it, to spread into its evidence. */
export function readKeepTags(tags: Tags): Pick<AddressEvidence, 'kept' | 'keptFor'> {
  const [clusterId, namespace = '', name = ''] = tags[KEPT_FOR_TAG]?.split('/') ?? [];
  return { kept: tags[KEEP_TAG], keptFor: clusterId ? { clusterId, namespace, name } : undefined };
}

/** The tags for an address that is about to be allocated. */
export const keepTagsFor = ({ keep }: Pick<AddressWish, 'keep'>): Tags => (keep ? { [KEEP_TAG]: ASKED } : {});

function isAwaited({ address, name }: AddressEvidence, { pinKeys = [] }: AddressWish, owner: Owner): boolean {
  const namesIt = (pin: string | undefined) => {
    const text = pin?.trim().toLowerCase() ?? '';
    return isIp(text) ? canonicalIp(text) === address : text === name?.toLowerCase();
  };
  return (owner.services ?? []).some(
    ({ metadata: { uid, deletionTimestamp, annotations }, spec }) =>
      uid !== owner.uid &&
      !deletionTimestamp &&
      (namesIt(spec.loadBalancerIP) || pinKeys.some((key) => namesIt(annotations?.[key]))),
  );
}

/** We release only what we allocated, and not if it was pinned later, is asked for, or has other users. */
export function decideAddress<A extends AddressEvidence>(
  judged: Judged<A>,
  wish: AddressWish,
  owner: Owner,
): DecidedAddress<A> {
  const { address, kept, keptFor, marks, allocatedForPin, usedByOthers } = judged.evidence;
  const keepTag = (value: string | undefined): Tags => (value === undefined ? {} : { [KEEP_TAG]: value });
  const keptForTag = ({ clusterId, namespace, name }: NonNullable<typeof keptFor>) => ({
    [KEPT_FOR_TAG]: `${clusterId}/${namespace}/${name}`,
  });
  if (!isOwned(judged)) {
    const unchanged = { ...keepTag(kept), ...(keptFor && keptForTag(keptFor)) };
    return { ...judged, fate: 'detach', tagsInUse: unchanged, tagsAfter: unchanged };
  }

  const hasOtherMarks = marks.length > judged.ownMarks.length;
  const pinnedLater =
    address !== undefined && wish.pinned.includes(address) && !allocatedForPin && !hasOtherMarks;
  // An address that has outlived one Service is somebody's to count on, so it is kept for good too.
  const forGood = kept === FOR_GOOD || keptFor !== undefined || pinnedLater;
  const asked = forGood ? FOR_GOOD : wish.keep ? (kept ?? ASKED) : undefined;
  const tagsInUse = keepTag(asked ?? (hasOtherMarks && kept !== owner.uid ? kept : undefined));
  if (hasOtherMarks)
    return { ...judged, fate: 'detach', tagsInUse, tagsAfter: keepTag(asked ? FOR_GOOD : kept) };

  // The stored wish counts here, since a deletion may get no annotations.
  const reason =
    asked ?? kept ?? (!usedByOthers && isAwaited(judged.evidence, wish, owner) ? FOR_GOOD : undefined);
  if (reason === undefined)
    return { ...judged, fate: usedByOthers ? 'detach' : 'release', tagsInUse, tagsAfter: {} };
  const former = keptForTag({ ...owner, clusterId: owner.cluster.id });
  return { ...judged, fate: 'keep', tagsInUse, tagsAfter: { ...keepTag(reason), ...former } };
}

export interface AddressChoice {
  family: IpFamily;
  /** Leave it out while adoption defers it. */
  pinned?: string | undefined;
  /** The id of the load balancer that is to have it. */
  balancerId?: string | undefined;
}

/**
 * The address to use: the pinned one, whoever has it; else the one that the Service has or had; else another of
 * its own. Undefined means that one has to be allocated. So removing a pin never moves a Service.
 */
export function chooseAddress<D extends Judged<AddressEvidence>>(
  addresses: readonly D[],
  { family, pinned, balancerId }: AddressChoice,
): D | undefined {
  if (pinned !== undefined) return addresses.find(({ evidence }) => evidence.address === pinned);
  const ofFamily = addresses.filter(({ evidence: { address } }) => !address || familyOf(address) === family);
  const usable = ofFamily.filter(({ ownership }) => ownership !== 'foreign');
  const free = usable.filter((one) => isOwned(one) && !one.evidence.usedByOthers);
  return (
    ofFamily.find(({ evidence }) => balancerId !== undefined && evidence.attachedTo === balancerId) ??
    usable.find(({ evidence }) => evidence.pointedTo) ??
    free.find(({ evidence }) => !evidence.keptFor) ??
    free[0]
  );
}
