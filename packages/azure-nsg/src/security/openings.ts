import { cidrContains, explain, FairleadError, familyOf, isCidr, isIp, type Notice } from '@fairlead/core';
import { asRange, refusal } from '@fairlead/core/internal';
import { same } from '../api/ids.ts';
import type { SecurityGroup, SecurityRule } from '../api/resources.ts';
import { memo } from '../memo.ts';
import { sourceLists, type Access } from './access.ts';
import type { WantedEntries } from './entries.ts';
import { canonical, destinationsOf, isManaged, portsOf, sourcesOf } from './rule-table.ts';

function holdsSlot(rule: SecurityRule, slot: string): boolean {
  const [protocol, port] = slot.split('/');
  const holdsPort = (range: string) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return range === '*' || (Number(port) >= first && Number(port) <= last);
  };
  const theirs = rule.properties.protocol;
  return (theirs === '*' || same(theirs, protocol)) && portsOf(rule).some(holdsPort);
}

function holdsAddress(prefix: string, address: string, isPrivate: boolean): boolean {
  if (!isCidr(prefix)) return prefix === '*' || same(prefix, isPrivate ? 'VirtualNetwork' : 'Internet');
  return isIp(address)
    ? cidrContains(prefix, address)
    : prefix.endsWith('/0') && familyOf(prefix) === familyOf(address);
}

/** Whether an allow rule lets in a source that `access` does not. */
export function admitsMore(sources: string[], access: Access, address: string): boolean {
  const allowed = [
    ...sourceLists(access, familyOf(address)).flat(),
    'AzureLoadBalancer',
    ...(access.deny ? [] : ['VirtualNetwork']),
  ];
  const within = (source: string) => (own: string) =>
    same(own, source) || (isCidr(own) && isCidr(source) && cidrContains(own, source));
  const applies = (source: string) => !isCidr(source) || familyOf(source) === familyOf(address);
  return sources.map(asRange).some((source) => applies(source) && !allowed.some(within(source)));
}

const isAllow = (rule: SecurityRule) => same(rule.properties.access, 'Allow');

/** Finds the rules that could decide for an address, other than the allows that Services write for themselves. */
const candidatesIn = memo((rules: SecurityRule[]) => {
  const inbound = rules.filter(({ properties }) => same(properties.direction, 'Inbound'));
  const relevant = inbound.filter(
    (rule) => !(isAllow(rule) && isManaged(rule) && destinationsOf(rule).every(isAddress)),
  );
  const places = relevant.flatMap((rule) => destinationsOf(rule).map((to) => ({ rule, to })));
  const byPlace = Map.groupBy(places, ({ to }) => (isAddress(to) ? canonical(to) : '*'));
  return (address: string, isPrivate: boolean) => {
    const wide = byPlace.get('*')?.filter(({ to }) => holdsAddress(to, address, isPrivate)) ?? [];
    return [...(byPlace.get(address) ?? []), ...wide]
      .map(({ rule }) => rule)
      .sort((a, b) => a.properties.priority - b.properties.priority);
  };
});

/** Where someone else's rule lets in more than a restriction does. Pass the group with the Service's entries in it. */
export function findOpenings(group: SecurityGroup, { access, destinations }: WantedEntries): FairleadError[] {
  if (!access?.restriction) return [];
  const candidatesFor = candidatesIn(group.properties.securityRules);
  const openingAt = (address: string, slot: string, isPrivate: boolean): FairleadError[] => {
    const decides = (rule: SecurityRule) =>
      isAllow(rule) ? admitsMore(sourcesOf(rule), access, address) : sourcesOf(rule).includes('*');
    const rule = candidatesFor(address, isPrivate).find(
      (candidate) => holdsSlot(candidate, slot) && decides(candidate),
    );
    if (!rule || !isAllow(rule)) return [];
    const message = `the security rule ${rule.name} of ${group.name} admits more sources to ${slot} than this Service allows`;
    const fix = "Narrow that rule's sources, ports or destinations.";
    return [new FairleadError('refused', message, { retryable: true, fix })];
  };
  return destinations.flatMap(({ addresses, slots, nodes }) =>
    addresses.flatMap((address) =>
      slots.flatMap((slot) => openingAt(address, slot, nodes || access.internal)),
    ),
  );
}

/** True too for the stand-in of an address that a plan has yet to allocate. */
const isAddress = (text: string) => isIp(text) || text.startsWith('<');

export function openingNotices(openings: readonly FairleadError[]): Notice[] {
  const messages = new Set(openings.map(explain));
  return [...messages].map((message) => refusal('SourceRangesNotEnforced', message));
}
