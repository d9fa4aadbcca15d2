import { canonicalIp, FairleadError, familyOf, parseService, serviceKey, serviceRef } from '@fairlead/core';
import type { Notice, Service, Step } from '@fairlead/core';
import type { SecurityGroup } from '../arm/resources.ts';
import { destinationsFor, mergeDestinations, readSecuritySpec, slot } from './access.ts';
import { applyClaims, groupSteps, type Claim } from './claims.ts';
import { findOpenings, openingNotices } from './openings.ts';

/** A Service, and the addresses under which its traffic arrives. Only entries for these are ever changed. */
export interface Exposure {
  service: Service;
  /** Its frontend addresses. With none, as for a deleted Service, it gets no entry. */
  addresses: readonly string[];
  /** Addresses that it no longer has. */
  departing?: readonly string[] | undefined;
  /** Needed when floating IP is off. */
  nodeAddresses?: readonly string[] | undefined;
  /** Addresses that a Service outside this call uses too. */
  shared?: readonly string[] | undefined;
}

export interface SecurityGroupPlan {
  /** The group that was given, if nothing changes. */
  group: SecurityGroup;
  changes: Step[];
  /** By `namespace/name`: the Services that are invalid or do not fit. Their entries are as they were. */
  refused: Map<string, FairleadError>;
  /** By `namespace/name`: where someone else's rule defeats a restriction. */
  notices: Map<string, Notice[]>;
}

export function toClaim({
  service,
  addresses,
  departing = [],
  nodeAddresses = [],
  shared = [],
}: Exposure): Claim {
  const [present, gone, nodes] = [
    addresses.map(canonicalIp),
    departing.map(canonicalIp),
    nodeAddresses.map(canonicalIp),
  ];
  const spec = present.length > 0 ? readSecuritySpec(service, parseService(service)) : undefined;
  if (spec?.writesRules && nodes.length === 0 && present.some((address) => !spec.floats(familyOf(address)))) {
    throw new FairleadError('invalid', 'floating IP is off, so the rules need nodeAddresses');
  }
  const slots = (service.spec.ports ?? []).map(({ protocol = 'TCP', port }) => slot(protocol, port));
  return {
    uids: [serviceRef(service).uid],
    access: spec?.access,
    destinations: spec
      ? mergeDestinations(present.flatMap((address) => destinationsFor(spec, address, nodes)))
      : [],
    departing: [...present, ...gone].map((address) => ({ addresses: [address], slots, nodes: false })),
    shared: shared.map(canonicalIp),
    remembered: present,
  };
}

/** Tells each claim which of its addresses the others use, and refuses the later of two that want one port. */
function shareOut(
  claims: Map<string, Claim>,
  addressesOf: (key: string) => readonly string[],
  refused: Map<string, FairleadError>,
): void {
  const users = Map.groupBy(
    [...claims.keys(), ...refused.keys()].flatMap((key) =>
      addressesOf(key).map((address) => ({ key, address })),
    ),
    ({ address }) => address,
  );
  const taken = new Map<string, string>();
  for (const [key, claim] of claims) {
    const wanted = claim.destinations.flatMap(({ addresses, slots }) =>
      addresses.flatMap((address) => slots.map((text) => `${text} on ${address}`)),
    );
    const clash = wanted.find((place) => taken.has(place));
    if (clash) {
      refused.set(key, new FairleadError('refused', `${clash} is taken by ${taken.get(clash)}`));
      claims.delete(key);
      continue;
    }
    for (const place of wanted) taken.set(place, key);
    const shared = claim.departing
      .flatMap(({ addresses }) => addresses)
      .filter((address) => users.get(address)?.some((user) => user.key !== key));
    claim.shared = [...claim.shared, ...shared];
  }
}

/** Pure: from a group and some Services to the new group and its changes. Everything foreign is carried through. */
export function planSecurityGroup(group: SecurityGroup, exposures: readonly Exposure[]): SecurityGroupPlan {
  const refused = new Map<string, FairleadError>();
  const claims = new Map<string, Claim>();
  const addresses = new Map<string, string[]>();
  for (const exposure of exposures) {
    const key = serviceKey(exposure.service.metadata);
    if (addresses.has(key)) throw new FairleadError('invalid', `Service ${key} is listed twice`);
    addresses.set(key, []);
    try {
      addresses.set(key, exposure.addresses.map(canonicalIp));
      claims.set(key, toClaim(exposure));
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      refused.set(key, error);
    }
  }
  shareOut(claims, (key) => addresses.get(key) ?? [], refused);
  const keyed = [...claims].map(([key, claim]) => ({ ...claim, key }));
  const next = applyClaims(group, keyed, ({ key }, error) => refused.set(key, error));
  const notices = keyed
    .map((claim) => [claim.key, openingNotices(findOpenings(next, claim))] as const)
    .filter(([, found]) => found.length > 0);
  return { group: next, changes: groupSteps(group, next), refused, notices: new Map(notices) };
}
