import type { Network } from '../api/records.ts';
import type { Site } from './inventory.ts';
import type { Owner } from './ownership.ts';
import { tagSteps, type Claim, type CloudStep } from './steps.ts';
import { CLAIM_TAG } from './tags.ts';

export const claimTags = ({ ref }: Owner, ipaddress: string | undefined) =>
  ipaddress === undefined ? {} : { [CLAIM_TAG + ref.uid]: ipaddress };

const claimOn = ({ ref }: Owner, { address: { id, tags } }: Site): Claim => ({
  id,
  ipaddress: tags[CLAIM_TAG + ref.uid],
});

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
