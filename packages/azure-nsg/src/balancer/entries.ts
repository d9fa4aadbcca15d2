import { publishedAddresses, type IpFamily, type Node, type Notice, type Service } from '@fairlead/core';
import { nameOf } from '../api/ids.ts';
import type { SecurityGroup } from '../api/resources.ts';
import { mergeDestinations, slot, type Destination } from '../security/access.ts';
import type { Claim } from '../security/claims.ts';
import { Ledger } from '../security/ledger.ts';
import { findOpenings, openingNotices, type Opening } from '../security/openings.ts';
import { sharedMark, tagsOf } from '../tags.ts';
import { coverageError, type FindUncovered } from './coverage.ts';
import type { Estate, World } from './estate.ts';
import { addressOf, isOthers, type Holding } from './holding.ts';
import { findPool, memberAddress } from './pools.ts';
import { memberAddresses } from './steps.ts';

/** All that leaving needs; it never reads the spec. */
export interface Tenancy {
  estate: Estate;
  service: Service;
  holding: Holding;
  nodes: () => readonly Node[];
  findUncovered: FindUncovered;
}

export const addressesOf = (nodes: readonly Node[], family: IpFamily) =>
  nodes.flatMap((node) => memberAddress(node, family) ?? []);

/** The whole of a frontend's address, unless it is shared. */
export const wholeOf = (address: string): Destination => ({ addresses: [address], slots: [], nodes: false });

/** Where the rules that the Service has now send their traffic. */
export function servedNow(world: World, { holding, nodes }: Tenancy): Destination[] {
  const served = holding.seats.flatMap(({ side, address, family, rules }) =>
    rules.map(({ properties: rule }) => {
      const pool = findPool(world[side], nameOf(rule.backendAddressPool?.id));
      const addresses = rule.enableFloatingIP
        ? [address ?? []].flat()
        : [...memberAddresses(pool), ...addressesOf(nodes(), family)];
      return {
        addresses,
        slots: [slot(rule.protocol, rule.backendPort ?? rule.frontendPort)],
        nodes: !rule.enableFloatingIP,
      };
    }),
  );
  // A node that has left keeps its entries until it is out of the pool.
  const ledger = served.some((to) => to.nodes) ? new Ledger(tagsOf(world.group)) : undefined;
  const recorded = holding.identity.uids
    .flatMap((uid) => ledger?.of(uid) ?? [])
    .flatMap((to) => (to.nodes ? { ...to, slots: [] } : []));
  return mergeDestinations([...served, ...recorded].filter(({ addresses }) => addresses.length > 0)).filter(
    ({ slots }) => slots.length > 0,
  );
}

/** The claim that leaves nothing of the Service in the group. */
export function departure(world: World, { estate, service, holding }: Tenancy, served: Destination[]): Claim {
  const { identity, seats, ips } = holding;
  const addresses = [
    ...seats.map(({ address }) => address),
    ...ips.map(addressOf),
    ...publishedAddresses(service),
  ];
  return {
    uids: identity.uids,
    mark: sharedMark(estate.cluster, identity),
    access: undefined,
    destinations: [],
    departing: [...served, ...addresses.filter((address) => address !== undefined).map(wholeOf)],
    isShared: (address) => isOthers(world, identity, address),
    remembered: ips.flatMap((ip) => addressOf(ip) ?? []),
  };
}

export const overlaps = (to: Destination, others: readonly Destination[]) =>
  others.some(({ addresses }) => addresses.some((address) => to.addresses.includes(address)));

/** The claim for as long as the old rules serve too. What is being left keeps its entries, and gains none. */
export function whileServing(claim: Claim, served: Destination[]): Claim {
  const staying = served.filter((to) => overlaps(to, claim.destinations));
  return {
    ...claim,
    destinations: mergeDestinations([...claim.destinations, ...staying]),
    frozen: served.filter((to) => !staying.includes(to)),
  };
}

const everywhere = (destinations: readonly Destination[], error: Opening['error']): Opening[] =>
  destinations.flatMap(({ addresses: [address = ''], slots }) =>
    slots.map((text) => ({ address, slot: text, error })),
  );

/** Where a restriction does not hold, what is not served yet is refused; what is served goes on, and its owner is told. */
export function checkEnforced(
  group: SecurityGroup,
  claim: Claim,
  served: Destination[],
  uncovered: readonly Node[],
): Notice[] {
  const gap = coverageError(group, uncovered);
  const openings = [...(gap ? everywhere(claim.destinations, gap) : []), ...findOpenings(group, claim)];
  const fresh = openings.find(
    (opening) =>
      !served.some(
        ({ addresses, slots }) => addresses.includes(opening.address) && slots.includes(opening.slot),
      ),
  );
  if (fresh) throw fresh.error;
  return openingNotices(openings);
}
