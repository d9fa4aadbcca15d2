import {
  cidrContains,
  FairleadError,
  familyOf,
  judgeMark,
  serviceKey,
  serviceRef,
  sharesWith,
  uidName,
} from '@fairlead/core';
import type { IpFamily, Service } from '@fairlead/core';
import { collectionOf, lower, nameOf, same } from '../api/ids.ts';
import type { Frontend, PublicIp } from '../api/resources.ts';
import { marksOf } from '../tags.ts';
import type { Estate, World } from './estate.ts';
import {
  addressOf,
  allocatedBy,
  frontendAddress,
  frontendOf,
  hasOtherTenants,
  ipFamily,
  isAttachedElsewhere,
  listedOn,
  listingOf,
  type Holding,
  type Seat,
} from './holding.ts';
import { baseIn } from './names.ts';
import type { Half, Pin, Spec } from './spec.ts';

/** Where one family of the Service is to be served. */
export interface Front extends Half {
  /** Undefined until Azure has allocated it. */
  address: string | undefined;
  /** Of the public IP; undefined for a private address. */
  ipId: string | undefined;
  subnetId: string | undefined;
  /** The public IP is not the cluster's, and is never marked or released. */
  borrowed: boolean;
  /** The address exists, and the Service does not use it yet. */
  joins: boolean;
}

export interface Situation {
  estate: Estate;
  world: World;
  service: Service;
  services: readonly Service[];
  spec: Spec;
  holding: Holding;
  /** Of an internal Service whose frontends are gone: the addresses in its status that lie in its subnet. */
  lostAddresses: readonly string[];
}

const refused = (message: string, fix: string) =>
  new FairleadError('refused', message, { fix, retryable: true });

export function currentSeat({ holding, spec }: Situation, family: IpFamily): Seat | undefined {
  return holding.seats
    .filter((seat) => seat.side === spec.side && seat.family === family)
    .sort((a, b) => b.rules.length - a.rules.length)[0];
}

/** Newly joining an address needs the consent of the Service that has it, or else of all that are on it. */
function checkConsent(
  { estate, world, service, services, holding, spec }: Situation,
  address: string,
  ip: PublicIp | undefined,
): void {
  const balancer = world[spec.side];
  const frontend = balancer?.properties.frontendIPConfigurations.find(
    (candidate) => frontendAddress(candidate, world.ips) === address,
  );
  const rules =
    balancer?.properties.loadBalancingRules.filter((rule) => frontendOf(rule) === lower(frontend?.name)) ??
    [];
  const marks = [...marksOf(ip), ...marksOf(balancer)];
  const present = new Set(
    [...marksOf(ip).map(uidName), ...rules.flatMap(({ name }) => baseIn(name) ?? [])].filter(
      (base) => !holding.identity.owns(base),
    ),
  );
  const first = baseIn(ip?.name ?? '') ?? baseIn(frontend?.name ?? '') ?? '';
  const foreign = marks.find(
    (mark) => present.has(uidName(mark)) && judgeMark(mark, estate.cluster, holding.identity) === 'foreign',
  );
  if (foreign && !services.some(({ metadata }) => metadata.uid === foreign.uid)) {
    throw refused(
      `the address ${address} belongs to ${serviceKey(foreign)} of the cluster ${foreign.clusterId}`,
      'Use another address, or take it over with --adopt-from.',
    );
  }
  for (const base of present.has(first) ? [first] : present) {
    const owner = services.find((other) => uidName(serviceRef(other)) === base);
    const ref = owner ? serviceRef(owner) : marks.find((mark) => uidName(mark) === base);
    if (owner ? sharesWith(owner, service) : ref?.namespace === holding.identity.namespace) continue;
    const fix = ref
      ? `Add ${serviceKey(holding.identity)} to that Service's fairlead/share-with annotation.`
      : 'Use another address.';
    throw refused(
      `the address ${address} belongs to ${ref ? serviceKey(ref) : 'a Service that this cluster does not have'}`,
      fix,
    );
  }
}

function findPinned(
  { estate, world, spec, holding }: Situation,
  { address, name }: Pin,
  family: IpFamily,
): PublicIp {
  const path = estate.ipsPath(spec.settings.ipGroup);
  const inUse = [...holding.ips, ...holding.seats.flatMap(({ ip }) => ip ?? [])];
  const candidates = [...[...world.ips.values()].filter(({ id }) => same(collectionOf(id), path)), ...inUse];
  const ip = candidates.find(
    (candidate) => (!name || same(candidate.name, name)) && (!address || addressOf(candidate) === address),
  );
  const wanted = [name, address].filter(Boolean).join(' with the address ');
  if (!ip)
    throw refused(
      `there is no public IP ${wanted} in ${path}`,
      'Create it, or name its group in the azure-load-balancer-resource-group annotation.',
    );
  if (!same(ip.sku?.name, 'Standard'))
    throw refused(`the public IP ${ip.name} is of the Basic SKU`, 'Upgrade it to Standard.');
  if (ipFamily(ip) !== family)
    throw refused(`the public IP ${ip.name} is not ${family}`, 'Name another one.');
  if (isAttachedElsewhere(ip, world)) {
    throw refused(
      `the public IP ${ip.name} is in use by ${(ip.properties.ipConfiguration ?? ip.properties.natGateway)?.id}`,
      'Use another address.',
    );
  }
  return ip;
}

function publicFront(situation: Situation, half: Half, stays: boolean): Front {
  const { estate, holding, spec, world } = situation;
  const seat = currentSeat(situation, half.family);
  const mayStay = (ip: PublicIp) =>
    ipFamily(ip) === half.family &&
    (allocatedBy(ip, holding.identity) || !hasOtherTenants(ip, holding.identity));
  const own = holding.ips.filter(mayStay);
  const ip =
    (stays && seat?.ip) ||
    (half.pin
      ? findPinned(situation, half.pin, half.family)
      : (own.find((known) => known === seat?.ip) ?? own[0]));
  const isOwn = ip !== undefined && holding.ips.includes(ip);
  const joins = ip !== undefined && !isOwn && ip !== seat?.ip;
  if (joins) checkConsent(situation, addressOf(ip) ?? ip.name, ip);
  const siblings =
    ip && (marksOf(ip).length > 0 || listedOn(ip).some((key) => !same(key, listingOf(holding.identity))));
  // The usual name can be held by an address that this Service once had, and that was kept.
  const usual = `${estate.ipsPath(spec.settings.ipGroup)}/${half.names.publicIp(estate.cluster)}`;
  const ipId = ip?.id ?? freeName(usual, (id) => world.ips.has(lower(id)));
  return {
    ...half,
    address: addressOf(ip),
    ipId,
    subnetId: undefined,
    borrowed: ip !== undefined && !isOwn && !siblings,
    joins,
  };
}

function privateFront(situation: Situation, half: Half, stays: boolean): Front {
  const { estate, world, holding, spec, lostAddresses } = situation;
  const subnetId = estate.subnetId(spec.settings.subnet);
  const front = { ...half, ipId: undefined, subnetId, borrowed: false, joins: false };
  if (stays) return { ...front, address: currentSeat(situation, half.family)?.address };
  const existing = (address: string) =>
    world.internal?.properties.frontendIPConfigurations.find(
      (frontend) => frontendAddress(frontend, world.ips) === address,
    );
  const seats = holding.seats.filter(({ side, family }) => side === 'internal' && family === half.family);
  const pinned = half.pin?.address;
  if (pinned) {
    const joins = seats.every(({ address }) => address !== pinned);
    if (joins && existing(pinned)) checkConsent(situation, pinned, undefined);
    return { ...front, address: pinned, joins };
  }
  const mayStay = ({ frontend, shared }: Seat) =>
    same(frontend.properties.subnet?.id, subnetId) && (holding.identity.owns(frontend.name) || !shared);
  const seat = seats.filter(mayStay).sort((a, b) => b.rules.length - a.rules.length)[0];
  return {
    ...front,
    address:
      seat?.address ??
      lostAddresses.find((address) => familyOf(address) === half.family && !existing(address)),
  };
}

/** With `stays`, the address in use wins over what the Service asks for. */
export function chooseFronts(situation: Situation, stays: boolean): Front[] {
  const choose = situation.spec.side === 'public' ? publicFront : privateFront;
  return situation.spec.halves.map((half) =>
    choose(situation, half, stays && currentSeat(situation, half.family) !== undefined),
  );
}

export function matchesFront(
  { name, properties }: Frontend,
  front: Front,
  owns: (name: string) => boolean,
): boolean {
  if (front.ipId) return same(properties.publicIPAddress?.id, front.ipId);
  if (front.address) return frontendAddress({ name, properties }, new Map()) === front.address;
  return (
    owns(name) &&
    same(properties.subnet?.id, front.subnetId) &&
    same(properties.privateIPAddressVersion ?? 'IPv4', front.family)
  );
}

export function freeName(usual: string, isTaken: (name: string) => boolean): string {
  const cut = usual.length - Math.max(0, nameOf(usual).length - 77);
  let name = usual;
  for (let copy = 2; isTaken(name); copy++) name = `${usual.slice(0, cut)}-${copy}`;
  return name;
}

export const inRanges = (address: string, ranges: readonly string[]) =>
  ranges.some((range) => cidrContains(range, address));
