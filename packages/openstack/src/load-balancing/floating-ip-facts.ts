import { hash } from 'node:crypto';
import { readKeepTags } from '@fairlead/core';
import { cutName, serviceKey, tagsFromStrings } from '@fairlead/core/internal';
import type { AddressEvidence, Intent, Owner } from '@fairlead/core';
import type { FloatingIp } from '../resources/network.ts';
import { oldestFirst } from './lookup.ts';
import { marksOn } from './tags.ts';

/** On an address that was allocated for `loadBalancerIP`, as opposed to one that was pinned later. */
export const REQUESTED_TAG = 'fairlead-requested';

/** What leads to a Service's floating IPs. */
export interface AddressClues {
  owner: Owner & Pick<Intent, 'published'>;
  /** The id of the load balancer on each VIP port that may be the Service's. */
  vipPorts: Readonly<Record<string, string>>;
  /** Those that show an unmarked address to be made for the Service. Empty where Neutron has no descriptions. */
  descriptions: readonly string[];
  /** The public address that the Service asks for. */
  pinned?: string | undefined;
}

export interface FloatingIpEvidence extends AddressEvidence {
  ip: FloatingIp;
}

/** Upstream's, which other tools clean up by. */
export const floatingIpDescription = (owner: Owner, note = '') =>
  cutName(
    `Floating IP for Kubernetes external service ${serviceKey(owner)}${note} from cluster ${owner.cluster.name}`,
  );

/**
 * For an address that is allocated because the Service names it. Neutron takes no tag in a create, and after a
 * crash the plain description would not tell it from an address that an earlier Service kept.
 */
export const requestedDescription = (owner: Owner) =>
  floatingIpDescription(owner, ` (request ${hash('sha256', owner.uid).slice(0, 12)})`);

export interface AddressProofs {
  /** The ids of the load balancers that the Service may use. An address on any other port is in use by others. */
  usable: readonly string[];
  /** Addresses with no description that something else shows to be the Service's. */
  proven?: readonly string[] | undefined;
}

export function addressEvidence(
  ips: readonly FloatingIp[],
  { owner, vipPorts, descriptions, pinned }: AddressClues,
  { usable, proven = [] }: AddressProofs,
): FloatingIpEvidence[] {
  return oldestFirst(ips).map((ip) => {
    const { id, floating_ip_address: address, port_id: portId, description } = ip;
    const [tags, marks] = [tagsFromStrings(ip.tags), marksOn(ip)];
    const keeping = readKeepTags(tags);
    const attachedTo = portId === null ? undefined : vipPorts[portId];
    const isOnOurs = attachedTo !== undefined && usable.includes(attachedTo);
    const usedByOthers = portId !== null && !isOnOurs;
    const pointedTo = owner.published.includes(address) && (marks.length > 0 || !usedByOthers);
    const wasRequested = description === requestedDescription(owner);
    const isDescribed = descriptions.includes(description);
    const isProven = wasRequested || proven.includes(address) || (isDescribed && isOnOurs);
    const proof = isProven ? 'record' : isDescribed ? 'name' : undefined;
    return {
      ...keeping,
      id,
      ip,
      address,
      marks,
      attachedTo,
      usedByOthers,
      pointedTo,
      label: `floating IP ${address}`,
      proof: keeping.kept === undefined && marks.length === 0 ? proof : undefined,
      requested: isOnOurs || pointedTo || address === pinned,
      allocatedForPin: wasRequested || REQUESTED_TAG in tags,
    };
  });
}
