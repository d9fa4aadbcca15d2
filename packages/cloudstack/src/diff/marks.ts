import { isOwned, listenerKey, markTags } from '@fairlead/core';
import { CLUSTER_NAME_TAG, CLUSTER_TAG, KEEP_TAG, KEPT_FOR_TAG, serviceKey } from '@fairlead/core/internal';
import type { DecidedAddress, Mark, Tags } from '@fairlead/core';
import type { FirewallRule, Rule } from '../api/records.ts';
import { balancerId, takenFromTags, type AddressFacts, type Decided } from '../facts.ts';
import type { Spec } from '../parse.ts';
import { isExactlyFor, type Share } from '../shares.ts';
import {
  CHOSEN_TAG,
  fairleadTags,
  marksOf,
  OPENS_TAG,
  opensTag,
  pickTags,
  SPARES_TAG,
  TAKEN_TAG,
  takenTag,
  tagsStarting,
} from '../tags.ts';
import { tagSteps, type Unplaced } from './ops.ts';

/** A share, cut down to what core has decided is the Service's, with its address. */
export interface OwnShare extends Share {
  address: DecidedAddress<AddressFacts>;
  /** The marks on its rules that are the Service's, or that the Service's replaces. */
  ownMarks: Mark[];
}

export function ownShare(
  address: DecidedAddress<AddressFacts>,
  { balancers }: Pick<Decided, 'balancers'>,
): OwnShare {
  const { share } = address.evidence;
  const balancer = balancers.find((one) => one.evidence.share === share && isOwned(one));
  const ownMarks = balancer?.ownMarks ?? [];
  // During a takeover back, a rule may still have the mark that this Service gave it before.
  const isOwn = (part: Rule | FirewallRule) =>
    balancer !== undefined &&
    marksOf(part).every((mark) => ownMarks.includes(mark) || !balancer.evidence.marks.includes(mark));
  return {
    site: share.site,
    address,
    ownMarks,
    rules: share.rules.filter(isOwn),
    firewall: share.firewall.filter(isOwn),
  };
}

export const firewallLabel = ({ protocol, startport = 0 }: FirewallRule) =>
  listenerKey({ protocol, port: startport });

const without = (tags: Tags, marks: readonly Mark[]) =>
  pickTags(fairleadTags(tags), (key) => !marks.some(({ uid }) => key.endsWith(`-${uid}`)));

/** A tag's value cannot be empty, and holds 255 characters. */
export const clusterNameTag = ({ cluster: { name } }: Spec): Tags =>
  name ? { [CLUSTER_NAME_TAG]: name.slice(0, 255) } : {};

/** The tags with the Service's mark in place of `replaced`. */
function withMark(spec: Spec, tags: Tags, replaced: readonly Mark[]): Tags {
  const [others, mark] = [
    without(tags, [...replaced, ...marksOf({ tags }).filter(({ uid }) => uid === spec.uid)]),
    markTags(spec.cluster, spec),
  ];
  const isCurrent = replaced.every(({ uid, clusterId }) => uid === spec.uid && clusterId === spec.cluster.id);
  // Services that share an address must not take turns rewriting its cluster tag.
  return {
    ...others,
    ...mark,
    ...(isCurrent && replaced.length > 0 ? tagsStarting(others, CLUSTER_TAG) : clusterNameTag(spec)),
  };
}

const withoutKeep = (tags: Tags) => pickTags(tags, (key) => key !== KEEP_TAG && key !== KEPT_FOR_TAG);

export const chosenTag = (spec: Spec): Tags => ({ [CHOSEN_TAG]: serviceKey(spec) });

/** Only a Service that still uses the address can take back its wish to keep it. */
export function addressTags(
  spec: Spec,
  { evidence, ownMarks, tagsInUse }: OwnShare['address'],
  inUse: boolean,
): Tags {
  const tags = withMark(spec, evidence.share.site.address.tags, ownMarks);
  const isChosen = evidence.marks.length === 0 && evidence.address !== spec.pinned;
  return { ...(inUse ? withoutKeep(tags) : tags), ...(isChosen && chosenTag(spec)), ...tagsInUse };
}

/** The last mark takes the rest of Fairlead's tags with it, but for those that say why the address is kept. */
export function tagsAfterLeaving(spec: Spec, address: OwnShare['address']): Tags {
  const tags = addressTags(spec, address, false);
  const others = withoutKeep(
    without(
      tags,
      marksOf({ tags }).filter(({ uid }) => uid === spec.uid),
    ),
  );
  const name = KEPT_FOR_TAG in address.tagsAfter && tagsStarting(tags, CLUSTER_NAME_TAG);
  return { ...(marksOf({ tags: others }).length > 0 && others), ...name, ...address.tagsAfter };
}

/** The address comes before the rules: once a rule is marked, upstream's rule for releasing is never applied again. */
export function markShare(spec: Spec, share: OwnShare, inUse: boolean): Unplaced[] {
  const { id, ipaddress, storedTags: from } = share.site.address;
  const address = { type: 'PublicIpAddress', id, from, to: addressTags(spec, share.address, inUse) } as const;
  const markFirewall = (one: FirewallRule) =>
    tagSteps(
      firewallLabel(one),
      { type: 'FirewallRule', id: one.id, from: one.tags, to: withMark(spec, one.tags, marksOf(one)) },
      balancerId(share),
    );
  return [
    ...(isOwned(share.address) ? tagSteps(ipaddress, address, id) : []),
    ...share.firewall.filter(({ state }) => state !== 'Deleting').flatMap(markFirewall),
  ];
}

/** Every rule of the Service has these, so that they outlive a change of port or address. */
export function commonRuleTags(spec: Spec, shares: OwnShare[], { deferred }: Decided): Tags {
  const formerOwners = shares
    .flatMap(({ ownMarks }) => ownMarks)
    .filter(({ clusterId }) => clusterId !== spec.cluster.id && spec.cluster.adoptFrom?.includes(clusterId))
    .map(({ uid, clusterId }) => takenTag(uid === spec.uid ? `${clusterId}/${uid}` : uid));
  const recorded = shares.flatMap(({ rules }) =>
    rules.flatMap(({ tags }) => Object.keys(tagsStarting(tags, TAKEN_TAG))),
  );
  const keys = [...recorded, ...formerOwners].filter((key) => !takenFromTags(spec).includes(key));
  return { ...Object.fromEntries(keys.map((key) => [key, 'true'])), ...deferred.tags };
}

/** A rule's mark, with the record of which firewall rules on its port are ours and which are not. */
export function ruleTags(
  spec: Spec,
  share: Share | undefined,
  rule: Pick<Rule, 'protocol' | 'publicport' | 'tags'>,
  opens: string[][],
): Tags {
  const foreign =
    share?.site.firewall.filter((one) => isExactlyFor(one, rule) && !share.firewall.includes(one)) ?? [];
  const records = [...opens.map(opensTag), ...foreign.map(({ id }) => SPARES_TAG + id)];
  const isRecord = (key: string) =>
    [OPENS_TAG, SPARES_TAG, TAKEN_TAG].some((prefix) => key.startsWith(prefix));
  const mark = pickTags(withMark(spec, rule.tags, marksOf(rule)), (key) => !isRecord(key));
  return { ...mark, ...Object.fromEntries(records.map((key) => [key, 'true'])) };
}
