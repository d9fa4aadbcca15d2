import {
  problemFrom,
  FairleadError,
  familyOf,
  intersectRanges,
  isCidr,
  isIp,
  problems,
  type IpFamily,
} from '@fairlead/core';
import { asRange, isLibraryOwned } from '@fairlead/core/internal';
import { same } from '../api/ids.ts';
import type { Rule } from '../api/resources.ts';
import { COVERAGE_FIX, coverageGap } from '../observe/coverage.ts';
import { isSharedAddress } from '../observe/frontends.ts';
import { addressesIn, findPool, memberAddress, poolOf } from '../observe/pools.ts';
import type { Spec } from '../parse/index.ts';
import { mergeDestinations, slot, type Access, type Destination } from '../security/access.ts';
import type { WantedEntries } from '../security/entries.ts';
import { readGroup } from '../security/group.ts';
import { admitsMore, findOpenings } from '../security/openings.ts';
import { sharedMark } from '../tags.ts';
import type { StepList } from './step-list.ts';

/** A rule for all ports gets entries for the Service's own, as upstream writes them. */
export function slotsOf(
  { security }: Spec,
  {
    protocol,
    backendPort,
    frontendPort,
  }: Pick<Rule['properties'], 'protocol' | 'backendPort' | 'frontendPort'>,
): string[] {
  if (same(protocol, 'All')) return security.ports.map((port) => slot(port.protocol, port.port));
  return [slot(protocol, backendPort ?? frontendPort)];
}

export const moreAddresses = ({ settings }: Spec, family: IpFamily) =>
  settings.moreAddresses?.filter((address) => familyOf(address) === family) ?? [];

/** The whole of a frontend's address, unless it is shared. */
const wholeOf = (address: string): Destination => ({ addresses: [address], slots: [], nodes: false });

/** Where the rules that the Service has now send their traffic. */
export function servedNow(
  { spec, state, frontends, identity }: StepList,
  among: (rule: Rule) => boolean = () => true,
): Destination[] {
  const { owners } = readGroup(state.group);
  const recorded = identity.uids
    .flatMap((uid) => owners.of(uid))
    .flatMap((to) => (to.nodes ? to.addresses : []));
  const served = frontends.flatMap(({ side, address, family, rules }) =>
    rules.filter(among).flatMap((rule) => {
      const slots = slotsOf(spec, rule.properties);
      const more = moreAddresses(spec, family).filter((one) => spec.published.includes(one));
      const at = (one: string) => ({ addresses: [one], slots, nodes: false });
      if (rule.properties.enableFloatingIP) return [...(address ? [address] : []), ...more].map(at);
      const own = recorded.filter((one) => familyOf(one) === family);
      // Upstream records nothing, and writes entries for every node.
      const nodes = () => spec.nodes.flatMap(({ node }) => memberAddress(node, family) ?? []);
      const addresses =
        own.length > 0 ? own : [...addressesIn(findPool(state[side], poolOf(rule))), ...nodes()];
      return [{ addresses, slots, nodes: true }, ...more.map(at)];
    }),
  );
  return mergeDestinations(served.filter(({ addresses }) => addresses.length > 0));
}

/** Entries at `destinations`, and none at any other address that the Service has, had or is about to have. */
export function entriesAt(
  list: StepList,
  access: Access | undefined,
  destinations: Destination[],
  coming: { address: string; marked: boolean }[] = [],
): WantedEntries {
  const { spec, seen, decided, identity } = list;
  const owned = decided.addresses.flatMap(({ evidence, ownMarks, ownership }) =>
    ownMarks.length > 0 || ownership === 'adopted' || ownership === 'ours' ? (evidence.address ?? []) : [],
  );
  const whole = [
    ...list.frontends.flatMap(({ address }) => address ?? []),
    ...owned,
    ...spec.published,
    ...coming.map(({ address }) => address),
  ];
  const recorded = identity.uids
    .flatMap((uid) => readGroup(seen.state.group).owners.of(uid))
    .flatMap((to) => (to.nodes ? [] : to.addresses));
  return {
    uids: identity.uids,
    mark: { ...sharedMark(spec.cluster, identity), ...list.records },
    access,
    destinations: mergeDestinations(destinations),
    departing: [...servedNow(list), ...[...new Set(whole)].map(wholeOf)],
    shared: [...new Set([...whole, ...recorded])].filter((address) =>
      isSharedAddress(seen.state, identity, address),
    ),
    remembered: [...owned, ...coming.flatMap(({ address, marked }) => (marked ? address : []))],
    nodeSet: spec.nodeSet,
  };
}

export const overlaps = (to: Destination, others: readonly Destination[]) =>
  others.some(({ addresses }) => addresses.some((address) => to.addresses.includes(address)));

/** The entries for as long as the old rules serve too. What is being left keeps its entries, and gains none. */
export function whileServing(wanted: WantedEntries, served: Destination[]): WantedEntries {
  const staying = served.filter((to) => overlaps(to, wanted.destinations));
  const destinations = mergeDestinations([...wanted.destinations, ...staying]);
  return { ...wanted, destinations, frozen: served.filter((to) => !staying.includes(to)) };
}

export function wantedAccess({ spec, decided }: StepList): Access {
  const { access } = spec.security;
  return { ...access, deny: access.deny && !decided.deferred.fields.includes('deny') };
}

/** Takes from the ports that serve now every source that the Service no longer allows, and adds none. */
export function narrowSources(list: StepList): void {
  const wanted = wantedAccess(list);
  const served = servedNow(list);
  if (!wanted.restriction || !list.spec.security.narrows || served.length === 0) return;
  const { table } = readGroup(list.state.group);
  const places = served.flatMap(({ addresses, slots }) =>
    addresses.map((address) => {
      const shapes = table.at(address).map(({ shape }) => shape);
      const own = shapes.filter(({ protocol, ports }) =>
        ports.some((port) => port === '*' || slots.includes(slot(protocol, port))),
      );
      const sources = own.flatMap((shape) => (shape.access === 'Allow' ? shape.sources : []));
      return { address, sources, denies: own.some((shape) => shape.access === 'Deny') };
    }),
  );
  if (
    !places.some(
      ({ address, sources, denies }) => (wanted.deny && !denies) || admitsMore(sources, wanted, address),
    )
  )
    return;

  const sources = [...new Set(places.flatMap((place) => place.sources))];
  const isInternal = list.frontends.some(({ side, rules }) => side === 'internal' && rules.length > 0);
  const isOpen =
    sources.some((source) => /^(internet|\*|virtualnetwork)$/i.test(source)) ||
    (isInternal && places.some(({ denies }) => !denies));
  const inForce = sources.filter((source) => isCidr(source) || isIp(source)).map(asRange);
  const { ranges, tags } = wanted.restriction;
  const restriction = isOpen
    ? wanted.restriction
    : { ranges: intersectRanges(ranges, inForce), tags: tags.filter((tag) => sources.includes(tag)) };
  const access = { ...wanted, restriction, deny: wanted.deny || places.every(({ denies }) => denies) };
  try {
    list.add({ kind: 'group', edit: entriesAt(list, access, served) }, { effect: 'narrow' });
  } catch (error) {
    list.problems.push(problemFrom(error));
  }
}

/** Nothing in Azure keeps two Services off one port of a target or of an additional address, so this does. */
export function checkTaken({ spec, state, identity }: StepList, { destinations }: WantedEntries): void {
  const { owners } = readGroup(state.group);
  const more = spec.settings.moreAddresses ?? [];
  const used = more.find((address) => isSharedAddress(state, identity, address));
  const places = destinations
    .filter(({ nodes, addresses: [first = ''] }) => (nodes ? isLibraryOwned(spec) : more.includes(first)))
    .flatMap(({ addresses, slots }) =>
      addresses.flatMap((address) => slots.map((text) => ({ address, text }))),
    );
  const taken = places.find(({ address, text }) => owners.othersAt(address, identity.uids)?.has(text));
  const what = taken ? `${taken.text} of ${taken.address}` : used;
  if (!what) return;
  throw new FairleadError('refused', `${what} is in use by another load balancer`, {
    fix: 'Use another port or address.',
    retryable: true,
  });
}

/** Reports where the group, once it has these entries, would not enforce the Service's restriction. */
export function checkEnforced(list: StepList, entries: WantedEntries): void {
  if (!list.spec.security.narrows) return;
  const { group } = list.state;
  const gap = coverageGap(group, list.seen.uncovered);
  const defeats = [...(gap ? [{ message: gap, fix: COVERAGE_FIX }] : []), ...findOpenings(group, entries)];
  for (const { message, fix } of defeats)
    list.problems.push(problems.sourceRangesDefeated(message, fix, { retryable: true }));
}
