import { listenerKey } from '@fairlead/core';
import { rangesCover } from '@fairlead/core/internal';
import type { FirewallRule } from '../api/records.ts';
import { closeStep, type Unplaced } from './ops.ts';

/** Each rule costs a router command, so a longer list of single addresses shares one. */
const MOST_SEPARATE_ADDRESSES = 8;

interface FirewallPort {
  addressId: string;
  networkId: string;
  protocol: 'tcp' | 'udp';
  port: number;
  ours: FirewallRule[];
  /** The others that admit the port. */
  foreign: FirewallRule[];
}

export interface FirewallDiff {
  steps: Unplaced[];
  /** The sources of each rule that the steps create. */
  created: string[][];
  /** The sources of each of our rules once they have run. */
  remaining: string[][];
}

const isSingleAddress = (cidr: string) => cidr.endsWith('/32');

function halves(cidr: string): string[] {
  const [address = '', length] = cidr.split('/');
  const bit = Number(length);
  const upper = address
    .split('.')
    .map((octet, index) => Number(octet) | (index === bit >> 3 ? 0x80 >> (bit % 8) : 0));
  return [address, upper.join('.')].map((start) => `${start}/${bit + 1}`);
}

/** A single address has no other spelling that could carry it across an edit, so it gets a rule to itself. */
function intoRules(cidrs: string[]): string[][] {
  const singles = cidrs.filter(isSingleAddress);
  const groups =
    singles.length > MOST_SEPARATE_ADDRESSES
      ? [cidrs]
      : [cidrs.filter((cidr) => !isSingleAddress(cidr)), ...singles.map((cidr) => [cidr])];
  return groups.filter((group) => group.length > 0);
}

const listedIn = (rules: FirewallRule[], cidr: string) =>
  rules.some(({ cidrlist }) => cidrlist.includes(cidr));

/** The sources that our rules on a port admit. */
export const admittedBy = (ours: FirewallRule[]) =>
  [...new Set(ours.flatMap(({ cidrlist, state }) => (state === 'Deleting' ? [] : cidrlist)))].sort();

function openStep(
  { addressId, networkId, protocol, port, ours }: FirewallPort,
  cidrlist: string[],
): Unplaced {
  const fields = { protocol, startport: port, endport: port, cidrlist };
  return {
    action: 'create',
    resource: 'firewall rule',
    summary: `create firewall rule ${listenerKey({ protocol, port })} from ${cidrlist.join(', ')}`,
    effect: rangesCover(admittedBy(ours), cidrlist) ? 'narrow' : 'widen',
    op: { kind: 'open', name: nameOf({ addressId, port }, cidrlist), addressId, networkId, fields },
  };
}

const nameOf = ({ addressId, port }: Pick<FirewallPort, 'addressId' | 'port'>, cidrlist: string[]) =>
  `new firewall rule ${addressId} ${port} ${cidrlist.join()}`;

/**
 * A firewall rule cannot be edited, and two rules on a port may not list the same range. So a range that must
 * move to a new rule is carried meanwhile by a bridge: a rule with its two halves, which admit the same sources.
 */
export function diffFirewall(place: FirewallPort, sources: string[]): FirewallDiff {
  const { ours, foreign, networkId } = place;
  const good = ours.filter(
    ({ cidrlist, state }) => state !== 'Deleting' && cidrlist.every((cidr) => sources.includes(cidr)),
  );
  const bad = ours.filter((rule) => !good.includes(rule));
  const staying = [...good, ...foreign.filter(({ startport }) => startport !== undefined)].flatMap(
    ({ cidrlist }) => cidrlist,
  );
  const missing = sources.filter((cidr) => !staying.includes(cidr));
  const blocking = bad.filter(({ cidrlist }) => cidrlist.some((cidr) => missing.includes(cidr)));
  const lingering = bad.filter((rule) => !blocking.includes(rule));
  const blocked = missing.filter((cidr) => listedIn(blocking, cidr));
  const free = missing.filter((cidr) => !listedIn(blocking, cidr));

  // Undefined stands for a single address that nothing can carry.
  const carry = (cidr: string): (string | undefined)[] => {
    if (rangesCover([...staying, ...free], [cidr]) || listedIn(lingering, cidr)) return [];
    if (!listedIn(blocking, cidr)) return [cidr];
    return isSingleAddress(cidr) ? [undefined] : halves(cidr).flatMap(carry);
  };
  const carried = blocked.flatMap(carry);
  const bridge = [...new Set(carried.filter((cidr) => cidr !== undefined))];
  const [early, bridges, late] = [intoRules(free), bridge.length > 0 ? [bridge] : [], intoRules(blocked)];

  const open = (cidrlist: string[]) => openStep(place, cidrlist);
  const close = (rule: { id: string; cidrlist: string[] }) => closeStep(rule, listenerKey(place), networkId);
  return {
    steps: [
      ...[...early, ...bridges].map(open),
      ...blocking.map((rule) => ({ ...close(rule), breaksTraffic: carried.includes(undefined) })),
      ...late.map(open),
      ...[...lingering, ...bridges.map((cidrlist) => ({ id: nameOf(place, cidrlist), cidrlist }))].map(close),
    ],
    created: [...early, ...bridges, ...late],
    remaining: [...good.map(({ cidrlist }) => cidrlist), ...early, ...late],
  };
}
