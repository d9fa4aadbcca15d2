import { ADDRESS_PART, keepTagsFor, chooseAddress, diffFields, isOwned } from '@fairlead/core';
import { cutName, describeOwner, KEEP_TAG, serviceKey } from '@fairlead/core/internal';
import { markTags, problems } from '@fairlead/core';
import { KEPT_FOR_TAG, tagsFromStrings } from '@fairlead/core/internal';
import { withoutMark } from '@fairlead/core';
import { tagsToStrings } from '@fairlead/core/internal';
import type { DecidedAddress, Effect, Mark, PlannedStep, Problem, Tags } from '@fairlead/core';
import { REQUESTED_TAG, requestedDescription } from './floating-ip-facts.ts';
import type { AddressClues, FloatingIpEvidence } from './floating-ip-facts.ts';
import type { FloatingSource } from './floating-source.ts';
import { readDescription } from './listing.ts';
import { retagged } from './tags.ts';

/** Holds the `subnetChoice` that an address was first marked under. Neutron does not show an address's subnet. */
const SUBNET_TAG = 'fairlead-subnet';

const KEPT_FROM = 'Kept from ';

export type DecidedIp = DecidedAddress<FloatingIpEvidence>;

export type AddressOp = { on: 'address' } & (
  | { do: 'allocate'; source: FloatingSource; description?: string; tags: string[]; address?: string }
  | { do: 'tag'; id: string; tags: string[] }
  /** Without an `id`, the one just allocated. `from` is the port that it is on now. */
  | { do: 'attach'; id?: string; from: string | null; replaces?: string }
  | { do: 'detach'; id: string; from: string | null }
  | { do: 'release'; id: string; revision?: number }
  | { do: 'disown'; id: string; description: string }
);
export type AddressStep = PlannedStep<AddressOp>;

export interface AddressSetting extends Pick<AddressClues, 'owner' | 'descriptions'> {
  addresses: readonly DecidedIp[];
  /** The load balancer that serves the Service, if there is one yet. */
  balancerId: string | undefined;
  taggable: boolean;
  /** The Service's own choice of a floating subnet, in any form that fits a tag. */
  subnetChoice?: string | undefined;
}

export interface AddressDiff {
  /** Safe at any time, and due before the load balancer is marked or built. */
  first: AddressStep[];
  /** Once the restrictions are in force. */
  last: AddressStep[];
  problems: Problem[];
}

export const attachedAddress = <A extends { evidence: FloatingIpEvidence }>({
  addresses,
  balancerId,
}: {
  addresses: readonly A[];
  balancerId: string | undefined;
}) => addresses.find(({ evidence }) => balancerId !== undefined && evidence.attachedTo === balancerId);

/** Whether the Service has chosen a subnet since it got this address. */
export const predatesSubnetChoice = ({ evidence, ownMarks }: DecidedIp, choice: string | undefined) =>
  choice !== undefined && ownMarks.length > 0 && tagsFromStrings(evidence.ip.tags)[SUBNET_TAG] !== choice;

function step({ evidence }: DecidedIp, effect: Effect, op: AddressOp): AddressStep {
  return {
    action: op.do === 'release' ? 'delete' : 'update',
    resource: 'floating IP',
    summary: `${op.do} ${evidence.label}`,
    subject: evidence.id,
    parts: [ADDRESS_PART],
    effect,
    op,
  };
}

function retag(one: DecidedIp, effect: Effect, ours: Tags, { taggable }: AddressSetting): AddressStep[] {
  const { ip } = one.evidence;
  const tags = retagged(ip, ours);
  const changes = diffFields(ip, { tags });
  if (!taggable || changes.length === 0) return [];
  return [{ ...step(one, effect, { on: 'address', do: 'tag', id: ip.id, tags }), changes }];
}

function othersTags({ evidence, ownMarks }: DecidedIp): Tags {
  const { [KEEP_TAG]: kept, [KEPT_FOR_TAG]: keptFor, ...tags } = tagsFromStrings(evidence.ip.tags);
  return ownMarks.reduce(withoutMark, tags);
}

const tagIf = (key: string, value: string | false | undefined): Tags => (value ? { [key]: value } : {});

export function markAddress(one: DecidedIp, setting: AddressSetting): AddressStep[] {
  const { ip, marks, allocatedForPin } = one.evidence;
  const { owner, descriptions, subnetChoice } = setting;
  const tags = tagsFromStrings(ip.tags);
  if (!isOwned(one)) {
    // On the port, its description would make a borrowed address pass for our own.
    const isLookalike = Object.keys(tags).length === 0 && descriptions.includes(ip.description);
    return isLookalike ? retag(one, 'mark', { [KEEP_TAG]: 'pinned' }, setting) : [];
  }
  const ours = {
    ...markTags(owner.cluster, owner),
    ...tagIf(SUBNET_TAG, marks.length > 0 ? tags[SUBNET_TAG] : subnetChoice),
    ...tagIf(REQUESTED_TAG, allocatedForPin && 'true'),
  };
  return retag(one, 'mark', { ...othersTags(one), ...ours, ...one.tagsInUse }, setting);
}

/** Carries out the fate of an address of ours. With `heirs` its load balancer stays, and it passes to them. */
export function giveUpAddress(
  one: DecidedIp,
  setting: AddressSetting,
  heirs?: readonly Mark[],
): AddressStep[] {
  const { id, ip, usedByOthers } = one.evidence;
  if (!isOwned(one)) return [];
  if (heirs) {
    const marks = heirs.flatMap((heir) => Object.entries(markTags({ name: '', id: heir.clusterId }, heir)));
    const kept = tagIf(KEEP_TAG, KEEP_TAG in one.tagsAfter && 'pinned');
    return retag(one, 'remove', { ...Object.fromEntries(marks), ...kept }, setting);
  }
  if (one.fate === 'release')
    return [step(one, 'remove', { on: 'address', do: 'release', id, revision: ip.revision_number })];
  if (setting.taggable) return retag(one, 'remove', { ...othersTags(one), ...one.tagsAfter }, setting);
  // Without tags, only another description can stop a later Service from taking it for its own.
  const { owner } = setting;
  const description = cutName(
    `${KEPT_FROM}Kubernetes external service ${serviceKey(owner)} from cluster ${owner.cluster.name}`,
  );
  if (usedByOthers || !ip.description || ip.description.startsWith(KEPT_FROM)) return [];
  return [step(one, 'remove', { on: 'address', do: 'disown', id, description })];
}

/** For a Service that turned internal. A kept address stays marked, so that it comes back with the Service. */
export function withdrawAddresses(setting: AddressSetting): AddressStep[] {
  return setting.addresses.flatMap((one): AddressStep[] => {
    const { id, ip, keptFor } = one.evidence;
    const staysOurs = one.fate === 'keep' && !keptFor;
    const steps = staysOurs ? markAddress(one, setting) : giveUpAddress(one, setting);
    if (one !== attachedAddress(setting)) return steps;
    const detach = step(one, 'narrow', { on: 'address', do: 'detach', id, from: ip.port_id });
    if (one.fate !== 'release') return [...steps, { ...detach, breaksTraffic: true }];
    return steps.map((release) => ({ ...release, effect: 'narrow', breaksTraffic: true }));
  });
}

/** Why the Service cannot take an address that is not on its port. */
function obstacleTo(one: DecidedIp, current: DecidedIp | undefined): string | undefined {
  const { ip, marks, usedByOthers } = one.evidence;
  if (one === current) return undefined;
  if (!isOwned(one) && marks[0]) return `it belongs to ${describeOwner(marks[0])}`;
  if (usedByOthers) {
    const [service] = isOwned(one) ? [] : (readDescription(ip.description).namedFor ?? []);
    return service ? `it is in use by Service ${service}` : `it is in use on port ${ip.port_id}`;
  }
  const isElsewhere = current && current.evidence.ip.floating_network_id !== ip.floating_network_id;
  return isElsewhere ? 'it is on another external network than the present address' : undefined;
}

export interface PublicWish {
  pinned: string | undefined;
  keep: boolean;
  /** Nothing is allocated from an empty one. */
  source: FloatingSource;
}

/** Gives the VIP port a public address: the pinned one, else the one that it has or had, else a new one. */
export function diffPublicAddress(setting: AddressSetting, wish: PublicWish): AddressDiff {
  const { addresses, balancerId } = setting;
  const { pinned } = wish;
  const current = attachedAddress(setting);
  const offered = pinned ? addresses : addresses.filter((one) => !obstacleTo(one, current));
  const chosen = chooseAddress(offered, { family: 'IPv4', pinned, balancerId });
  const obstacle = chosen && obstacleTo(chosen, current);
  if (obstacle) {
    const fix =
      'Set spec.loadBalancerIP to a free address, or remove it. To share this one, use the annotation fairlead/join.';
    const cause = `${chosen.evidence.label} cannot be used: ${obstacle}`;
    const first = current ? markAddress(current, setting) : [];
    return { first, last: [], problems: [problems.address(cause, fix, { retryable: true })] };
  }
  if (!chosen && wish.source.length === 0) return { first: [], last: [], problems: [] };

  const replaces = current?.evidence.id;
  const attach: AddressStep = {
    action: 'update',
    resource: 'floating IP',
    summary: `attach floating IP ${chosen?.evidence.address ?? pinned}`,
    changes: current && [{ field: 'address', from: current.evidence.address, to: pinned }],
    breaksTraffic: current !== undefined,
    effect: 'widen',
    parts: [ADDRESS_PART],
    op: {
      on: 'address',
      do: 'attach',
      id: chosen?.evidence.id,
      from: chosen?.evidence.ip.port_id ?? null,
      replaces,
    },
  };
  const allocation = chosen ? [] : [allocate(setting, wish)];
  // Neutron may well refuse a particular address, so it is asked for before anything is built.
  const first = chosen ? markAddress(chosen, setting) : pinned ? allocation : [];
  const serve = chosen || pinned ? (chosen && chosen === current ? [] : [attach]) : allocation;
  const others = addresses.filter((one) => one !== chosen).flatMap((one) => giveUpAddress(one, setting));
  // An address that is swapped out is known as ours only by its mark, once it is off the port.
  const swapped = current && current !== chosen && isOwned(current) ? markAddress(current, setting) : [];
  return { first: [...swapped, ...first], last: [...serve, ...others], problems: [] };
}

function allocate(setting: AddressSetting, { pinned, keep, source }: PublicWish): AddressStep {
  const { owner, descriptions, subnetChoice, taggable } = setting;
  const tags = {
    ...markTags(owner.cluster, owner),
    ...tagIf(REQUESTED_TAG, pinned && 'true'),
    ...tagIf(SUBNET_TAG, subnetChoice),
    ...keepTagsFor({ keep }),
  };
  const description = descriptions[0] && pinned ? requestedDescription(owner) : descriptions[0];
  return {
    action: 'create',
    resource: 'floating IP',
    summary: `allocate floating IP ${pinned ?? ''}`.trim(),
    effect: 'widen',
    parts: [ADDRESS_PART],
    op: {
      on: 'address',
      do: 'allocate',
      source,
      description,
      tags: taggable ? tagsToStrings(tags) : [],
      address: pinned,
    },
  };
}
