import {
  ADDRESS_PART,
  keepTagsFor,
  chooseAddress,
  isFrozen,
  isOwned,
  markTags,
  problems,
  type Problem,
} from '@fairlead/core';
import type { Address, Network } from '../api/records.ts';
import type { Decided } from '../facts.ts';
import { missingAddress, type Seen } from '../observe.ts';
import type { Spec } from '../parse.ts';
import { isEmpty } from '../shares.ts';
import { fairleadTags } from '../tags.ts';
import { addressTags, chosenTag, clusterNameTag, tagsAfterLeaving, type OwnShare } from './marks.ts';
import { routerOf, tagSteps, type Unplaced } from './ops.ts';

/** Where the Service is to serve. With neither an address nor an allocation, it can serve nowhere for now. */
interface AddressPlan {
  address?: OwnShare['address'] | undefined;
  allocation?: Unplaced | undefined;
  problem?: Problem | undefined;
}

function fits({ associatednetworkid, vpcid, state, isstaticnat }: Address, network: Network): boolean {
  if (isstaticnat) return false;
  if (associatednetworkid) return associatednetworkid === network.id;
  // An address joins its network only in the job that follows its allocation.
  return state === 'Allocating' || (vpcid !== undefined && vpcid === network.vpcid);
}

function addressProblem({ evidence, ownership }: OwnShare['address'], network: Network): Problem | undefined {
  const { address } = evidence.share.site;
  const fix =
    ownership === 'takenOver'
      ? "Put this cluster's nodes on the address's network."
      : 'Ask for another address, or for none.';
  const refuse = (cause: string) =>
    problems.address(`${address.ipaddress} ${cause}`, fix, {
      retryable: true,
    });
  if (address.isstaticnat) return refuse("is a machine's static NAT address");
  if (!fits(address, network)) return refuse(`is not associated with the nodes' network ${network.name}`);
  return (
    evidence.objection ??
    (ownership === 'foreign' ? refuse("is in use by another cluster's Service of this name") : undefined)
  );
}

function allocationStep(spec: Spec, seen: Seen, network: Network, pinned: string | undefined): Unplaced {
  const ipaddress = pinned ?? missingAddress({ ...spec, pinned }, seen.sites);
  // A free address takes no tag, so the claim goes on the network's source NAT address, which every pass reads anyway.
  const sourceNat = seen.sites.find(
    ({ address: { issourcenat, vpcid, associatednetworkid } }) =>
      issourcenat && (network.vpcid ? vpcid === network.vpcid : associatednetworkid === network.id),
  );
  const reserved = seen.reserved && pinned === spec.pinned;
  const tags = {
    ...markTags(spec.cluster, spec),
    ...clusterNameTag(spec),
    ...keepTagsFor(spec),
    ...(pinned === undefined && chosenTag(spec)),
  };
  const wanted = ipaddress === undefined ? undefined : { ipaddress, required: pinned !== undefined };
  return {
    action: 'create',
    resource: 'address',
    summary: `allocate ${ipaddress ? `address ${ipaddress}` : 'a public address'} on network ${network.name}`,
    effect: 'widen',
    parts: [ADDRESS_PART],
    op: {
      kind: 'allocate',
      network,
      wanted,
      claimOn: sourceNat?.address.id,
      reserved,
      tags: reserved ? {} : tags,
    },
  };
}

export function placeService(spec: Spec, seen: Seen, decided: Decided): AddressPlan {
  const { network } = seen;
  if (spec.goal === 'absent') return {};
  const pinned = decided.deferred.fields.includes('address') ? undefined : spec.pinned;
  // An address that only the status leads to, or that a namesake left, is of no use on another network.
  const usable = decided.addresses.filter(
    ({ evidence: { share, address } }) =>
      address === pinned || !isEmpty(share) || (network && fits(share.site.address, network)),
  );
  const balancerId = decided.balancer?.evidence.id;
  const chosen = chooseAddress(usable, { family: 'IPv4', pinned, balancerId });
  const problem = chosen && network && addressProblem(chosen, network);
  if (problem || !network || isFrozen(decided.freezes, { effect: 'widen', parts: [ADDRESS_PART] }))
    return { address: chooseAddress(usable, { family: 'IPv4', balancerId }), problem };
  return chosen ? { address: chosen } : { allocation: allocationStep(spec, seen, network, pinned) };
}

/** Whether the Service has anything there. It has not on an address that it may yet join, nor on a kept one that it left. */
export function isHeld(share: OwnShare): boolean {
  const { ownMarks, evidence } = share.address;
  const isOnlyClaimed = evidence.marks.length === 0 && !evidence.keptFor;
  return !isEmpty(share) || (isOwned(share.address) && (ownMarks.length > 0 || isOnlyClaimed));
}

export function releaseStep(
  { id, ipaddress, tags, vpcid, associatednetworkid }: Address,
  withRules: string[] = [],
): Unplaced {
  return {
    action: 'delete',
    resource: 'address',
    summary: `release address ${ipaddress}`,
    effect: 'remove',
    op: {
      kind: 'release',
      id,
      router: routerOf({ id: associatednetworkid ?? '', vpcid }),
      withRules,
      tags: fairleadTags(tags),
    },
  };
}

/** Carries out the address's fate, once the Service's rules on it are gone. */
export function leaveSteps(spec: Spec, seen: Seen, { site, address, rules, firewall }: OwnShare): Unplaced[] {
  const { id, ipaddress } = site.address;
  if (!isOwned(address)) return [];
  const from = seen.server.writesTags ? addressTags(spec, address, false) : site.address.tags;
  if (address.fate === 'release')
    return [
      {
        ...releaseStep(
          { ...site.address, tags: from },
          [...rules, ...firewall].map((one) => one.id),
        ),
        subject: id,
      },
    ];
  const summary = `unmark address ${ipaddress}, which ${address.fate === 'keep' ? 'is kept' : 'others use'}`;
  const steps = tagSteps(
    ipaddress,
    { type: 'PublicIpAddress', id, from, to: tagsAfterLeaving(spec, address) },
    id,
  );
  return steps.map((step) => ({ ...step, summary, effect: 'remove' }));
}
