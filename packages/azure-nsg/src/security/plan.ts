import { canonicalIp, FairleadError, familyOf, parseService, serviceRef } from '@fairlead/core';
import { errorOf, serviceKey } from '@fairlead/core/internal';
import type { Notice, Service, Step } from '@fairlead/core';
import { withProperties, type SecurityGroup } from '../api/resources.ts';
import { destinationsFor, mergeDestinations, readSecuritySpec, slot } from './access.ts';
import { withEntries, type WantedEntries } from './entries.ts';
import { groupChanges } from './group.ts';
import { findOpenings, openingNotices } from './openings.ts';
import { canonical } from './rule-table.ts';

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

export function toWantedEntries({
  service,
  addresses,
  departing = [],
  nodeAddresses = [],
  shared = [],
}: Exposure): WantedEntries {
  const [present, gone, nodes] = [
    addresses.map(canonicalIp),
    departing.map(canonicalIp),
    nodeAddresses.map(canonicalIp),
  ];
  const spec = present.length > 0 ? readSecuritySpec(service, parseService(service)) : undefined;
  if (spec?.problems[0]) throw errorOf([spec.problems[0]]);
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

type Keyed = WantedEntries & { key: string };
type Refusals = SecurityGroupPlan['refused'];

/** Refuses the later of two Services that want one port. */
function withoutClashes(requests: Keyed[], refused: Refusals): Keyed[] {
  const taken = new Map<string, string>();
  return requests.filter(({ key, destinations }) => {
    const wanted = destinations.flatMap(({ addresses, slots }) =>
      addresses.flatMap((address) => slots.map((text) => `${text} on ${address}`)),
    );
    const clash = wanted.find((place) => taken.has(place));
    if (clash) refused.set(key, new FairleadError('refused', `${clash} is taken by ${taken.get(clash)}`));
    else for (const place of wanted) taken.set(place, key);
    return !clash;
  });
}

/** Tells each request what the others of this call do with its addresses. */
function withNeighbours(requests: Keyed[], users: Map<string, string[]>, refused: Refusals): Keyed[] {
  const byKey = new Map(requests.map((request) => [request.key, request]));
  const inUse: Record<string, string[]> = {};
  for (const [address, keys] of users) {
    if (keys.some((key) => refused.has(key) || byKey.get(key)?.shared.includes(address))) continue;
    const destinations = keys.flatMap((key) => byKey.get(key)?.destinations ?? []);
    inUse[address] = destinations.flatMap(({ addresses, slots }) =>
      addresses.includes(address) ? slots : [],
    );
  }
  return requests.map((request) => ({
    ...request,
    inUse,
    shared: [
      ...request.shared,
      ...request.departing
        .flatMap(({ addresses }) => addresses)
        .filter((address) => users.get(address)?.some((key) => key !== request.key)),
    ],
  }));
}

/** Pure: from a group and some Services to the new group and its changes. Everything foreign is carried through. */
export function planSecurityGroup(group: SecurityGroup, exposures: readonly Exposure[]): SecurityGroupPlan {
  const refused: Refusals = new Map();
  const users = new Map<string, string[]>();
  const keys = new Set<string>();
  const requests = exposures.flatMap((exposure) => {
    const key = serviceKey(exposure.service.metadata);
    if (keys.has(key)) throw new FairleadError('invalid', `Service ${key} is listed twice`);
    keys.add(key);
    for (const address of exposure.addresses.map(canonical))
      users.set(address, [...(users.get(address) ?? []), key]);
    try {
      return { ...toWantedEntries(exposure), key };
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      refused.set(key, error);
      return [];
    }
  });
  const keyed = withNeighbours(withoutClashes(requests, refused), users, refused);
  const next = withEntries(group, keyed, ({ key }, error) => refused.set(key, error));
  // What is learnt of a list of rules is remembered, and the caller may edit its own in place.
  const copy = withProperties(next, { securityRules: [...next.properties.securityRules] });
  const notices = keyed
    .map((request) => [request.key, openingNotices(findOpenings(copy, request))] as const)
    .filter(([, found]) => found.length > 0);
  return { group: next, changes: groupChanges(group, next), refused, notices: new Map(notices) };
}
