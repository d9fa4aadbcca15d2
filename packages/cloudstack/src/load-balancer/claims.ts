import { publishedAddresses, type Service } from '@fairlead/core';
import type { Network } from '../api/records.ts';
import { ownershipTerms } from './desired.ts';
import type { Site } from './inventory.ts';
import type { Owner } from './ownership.ts';
import { tagSteps, type Claim, type CloudStep } from './steps.ts';
import { CLAIM_TAG, pickTags } from './tags.ts';

export const claimTags = ({ ref }: Owner, ipaddress: string | undefined) =>
  ipaddress === undefined ? {} : { [CLAIM_TAG + ref.uid]: ipaddress };

const claimOn = ({ ref }: Owner, { address: { id, tags } }: Site): Claim => ({
  id,
  ipaddress: tags[CLAIM_TAG + ref.uid],
  rivals: Object.values(pickTags(tags, (key) => key.startsWith(CLAIM_TAG) && key !== CLAIM_TAG + ref.uid)),
});

/** The server hands out low addresses first, so nobody else is soon given the highest. */
export function leastSought(free: string[]): string | undefined {
  return free.toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true })).at(-1);
}

/** A claim reserves nothing: if its request never arrived, somebody else may have been given the address. */
export function wentToAnother(
  { ref }: Owner,
  { address: { ipaddress, isstaticnat }, rules, openings }: Site,
  services: readonly Service[],
): boolean {
  const namesIt = (service: Service) =>
    service.metadata.uid !== ref.uid &&
    [ownershipTerms(service).pinned, ...publishedAddresses(service)].includes(ipaddress);
  return isstaticnat || rules.length + openings.length > 0 || services.some(namesIt);
}

export function claimsOf(owner: Owner, sites: Site[]): Claim[] {
  return sites
    .filter(({ address }) => address.issourcenat)
    .map((site) => claimOn(owner, site))
    .filter(({ ipaddress }) => ipaddress !== undefined);
}

export function claimIn(network: Network, owner: Owner, sites: Site[]): Claim | undefined {
  const site = sites.find(
    ({ address: { issourcenat, vpcid, associatednetworkid } }) =>
      issourcenat && (network.vpcid ? vpcid === network.vpcid : associatednetworkid === network.id),
  );
  return site && claimOn(owner, site);
}

/** These follow the steps that mark the claimed address. */
export function withdrawClaims(owner: Owner, sites: Site[]): CloudStep[] {
  return claimsOf(owner, sites).flatMap((claim) =>
    tagSteps('PublicIpAddress', claim, 'of the source NAT', claimTags(owner, claim.ipaddress), {}),
  );
}
