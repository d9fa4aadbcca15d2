import {
  ADDRESS_PART,
  objectionToJoining,
  problemFrom,
  chooseAddress,
  familyOf,
  isOwned,
  notices,
  problems,
  serviceRef,
  uidName,
} from '@fairlead/core';
import { describeOwner, serviceKey } from '@fairlead/core/internal';
import type { DecidedAddress, Problem } from '@fairlead/core';
import { annotations } from '../annotations.ts';
import { collectionOf, lower, same } from '../api/ids.ts';
import type { Frontend, PublicIp } from '../api/resources.ts';
import { findFrontend, type DesiredFrontend } from '../edits/balancer.ts';
import { portClash } from '../edits/rules.ts';
import { ipsPath, subnetId } from '../layout.ts';
import { baseIn, freeName } from '../names.ts';
import { findPinned, type IpEvidence } from '../facts.ts';
import {
  frontendWithIp,
  frontendWithPrivate,
  isSharedAddress,
  rulesOn,
  type ActualFrontend,
} from '../observe/frontends.ts';
import {
  addressOf,
  hasOtherServices,
  ipFamily,
  isAttachedElsewhere,
  listedOn,
  listingOf,
  upstreamTag,
} from '../observe/public-ips.ts';
import type { FamilySpec, Pin } from '../parse/index.ts';
import { FRONTEND_TAG, listIn, marksOf, tagsOf } from '../tags.ts';
import { frontendToVacate } from './move.ts';
import type { StepList } from './step-list.ts';

/** The address on which one family of the Service is to be served. */
export interface FrontendPlan {
  desired: DesiredFrontend;
  /** Undefined for a private address, and for a public IP that is yet to be allocated. */
  ip?: DecidedAddress<IpEvidence> | undefined;
  /** The address exists, and the Service does not have it yet. */
  joins: boolean;
}

type Place = Pick<FrontendPlan, 'ip' | 'joins'> & Pick<DesiredFrontend, 'address' | 'ipId' | 'subnetId'>;

const unavailable = (cause: string, fix: string) => problems.address(cause, fix, { retryable: true });

/** Whether the Service's mark goes on the public IP. One that a user made is never tagged. */
export function marksIp({ identity }: StepList, { desired, ip }: FrontendPlan): boolean {
  return desired.ipId !== undefined && (!ip || isOwned(ip) || hasOtherServices(ip.evidence.ip, identity));
}

function objection(
  { spec, seen: { state }, identity }: StepList,
  address: string,
  ip: PublicIp | undefined,
): Problem | undefined {
  const balancer = state[spec.side];
  const frontend = ip ? frontendWithIp(state, ip.id) : frontendWithPrivate(state, address);
  const bases = new Set(rulesOn(balancer, frontend).flatMap(({ name }) => baseIn(name) ?? []));
  const uses = (mark: { uid: string }) =>
    bases.has(uidName(mark)) ||
    listIn(tagsOf(balancer), FRONTEND_TAG + mark.uid).includes(lower(frontend?.name));
  const marks = [...marksOf(ip), ...marksOf(balancer).filter(uses)].filter(
    ({ uid }) => !identity.uids.includes(uid),
  );
  const unmarked = bases.difference(new Set([...identity.bases, ...marks.map(uidName)]));
  const unmarkedUsers = spec.services?.filter((other) => unmarked.has(uidName(serviceRef(other)))) ?? [];
  if (unmarkedUsers.length < unmarked.size)
    return unavailable(
      `the address ${address} belongs to a Service that this cluster does not have`,
      'Use another address.',
    );
  const first = baseIn(ip?.name ?? '') ?? baseIn(frontend?.name ?? '');
  const host = [...marks, ...unmarkedUsers.map(serviceRef)].find((user) => uidName(user) === first);
  return objectionToJoining(spec, {
    label: `the address ${address}`,
    marks,
    unmarkedUsers,
    host: host && serviceKey(host),
  });
}

/** Whether the cluster's load balancer can have a public IP. */
const isWithinReach = (list: StepList, ip: PublicIp) =>
  !isAttachedElsewhere(ip, list.state) || frontendToVacate(list, ip) !== undefined;

function pinnedIp(list: StepList, pin: Pin, { family }: FamilySpec): { ip: PublicIp } | Problem {
  const { spec, seen } = list;
  const ip = findPinned(spec, seen, pin);
  const wanted = [pin.name, pin.address].filter(Boolean).join(' with the address ');
  const fix = 'Name its group in the azure-load-balancer-resource-group annotation, or create it.';
  if (!ip)
    return unavailable(`there is no public IP ${wanted} in ${ipsPath(spec, spec.settings.ipGroup)}`, fix);
  if (!same(ip.sku?.name, 'Standard'))
    return unavailable(
      `the public IP ${ip.name} is of the Basic SKU`,
      'Name another one, or upgrade it to Standard.',
    );
  if (ipFamily(ip) !== family)
    return unavailable(`the public IP ${ip.name} is not ${family}`, 'Name another one.');
  const [[mark], [listed]] = [marksOf(ip), listedOn(ip)];
  const attachment = ip.properties.ipConfiguration ?? ip.properties.natGateway;
  const user = mark ? describeOwner(mark) : listed ? `Service ${listed}` : attachment?.id;
  return isWithinReach(list, ip)
    ? { ip }
    : unavailable(`the public IP ${ip.name} is in use by ${user}`, 'Use another address.');
}

function onIp({ decided, frontends }: StepList, found: PublicIp): Place {
  const ip = decided.addresses.find(({ evidence }) => evidence.ip === found);
  const joins = !(ip && isOwned(ip)) && frontends.every((frontend) => frontend.ip !== found);
  return { ip, joins, ipId: found.id, address: addressOf(found) };
}

/** Other IP tags would take another address, which an edit of a tag should never cost. */
function ipTagsProblem({ spec }: StepList, { name, properties }: PublicIp): Problem | undefined {
  const wanted = spec.settings.routingTags;
  const actual = (properties.ipTags ?? []).map(({ ipTagType, tag }) => lower(`${ipTagType}=${tag}`));
  const asked = Object.entries(wanted ?? {}).map((pair) => lower(pair.join('=')));
  if (!wanted || actual.sort().join() === asked.sort().join()) return undefined;
  const fix = `Undo the edit of ${annotations.routingTags.key}, or name a public IP that has those tags in ${annotations.ipName.key}.`;
  return problems.address(`the public IP ${name} has other IP tags, and Azure cannot change them`, fix);
}

function publicPlace(list: StepList, wanted: FamilySpec): Place | Problem {
  const { spec, decided, state } = list;
  const { family, pin, prefixId } = wanted;
  if (pin) {
    const pinned = pinnedIp(list, pin, wanted);
    if ('concerns' in pinned) return pinned;
    const found = pinned.ip;
    const place = onIp(list, found);
    return (place.joins && objection(list, place.address ?? found.name, found)) || place;
  }
  const usable = decided.addresses.filter(
    ({ evidence: { ip } }) =>
      ipFamily(ip) === family &&
      isWithinReach(list, ip) &&
      (!prefixId || same(ip.properties.publicIPPrefix?.id, prefixId)),
  );
  const chosen = chooseAddress(usable, { family, balancerId: decided.balancer?.evidence.id });
  if (chosen) return ipTagsProblem(list, chosen.evidence.ip) ?? onIp(list, chosen.evidence.ip);
  // The usual name can be held by an address that this Service once had, and that was left to others.
  const usual = `${ipsPath(spec, spec.settings.ipGroup)}/${wanted.ipName}`;
  return { joins: false, ipId: freeName(usual, (id) => state.ips.has(lower(id))) };
}

function privatePlace(list: StepList, { family, pin }: FamilySpec): Place | Problem {
  const { spec, state, seen } = list;
  const subnet = subnetId(spec, spec.settings.subnet);
  const had = list.frontends.filter((one) => one.side === 'internal' && one.family === family);
  if (pin?.address) {
    const joins = had.every(({ address }) => address !== pin.address);
    return (
      (joins && objection(list, pin.address, undefined)) || { joins, subnetId: subnet, address: pin.address }
    );
  }
  const current = had.find(({ frontend }) => same(frontend.properties.subnet?.id, subnet));
  const lost = seen.lostAddresses.find(
    (address) =>
      familyOf(address) === family &&
      !spec.settings.moreAddresses?.includes(address) &&
      !frontendWithPrivate(state, address),
  );
  return { joins: false, subnetId: subnet, address: current?.address ?? lost };
}

const currentPlace = (list: StepList, { ip, address, frontend }: ActualFrontend): Place =>
  ip ? onIp(list, ip) : { joins: false, address, subnetId: frontend.properties.subnet?.id };

/** The label of a shared public IP belongs to whoever set it first. */
function labelProblem({ spec, identity, seen }: StepList, { ip: decided, desired }: FrontendPlan): Problem[] {
  const [ip, label] = [decided?.evidence.ip, spec.settings.dnsLabel];
  const now = ip?.properties.dnsSettings?.domainNameLabel;
  if (!ip || !now || label === undefined || same(label, now)) return [];
  const owner = upstreamTag(ip, 'dnsOwner');
  if (same(owner, listingOf(identity)) || !isSharedAddress(seen.state, identity, desired.address ?? ''))
    return [];
  const fix = `Remove the annotation ${annotations.dnsLabel.key}, or give it that value.`;
  return [
    problems.unsupported(
      `the shared public IP ${ip.name} has the DNS label ${now}${owner && ` for ${owner}`}`,
      fix,
    ),
  ];
}

/** A port that is taken on an address that the Service has is refused alone. On a new one it stops the move. */
function clashProblems({ spec, identity, state }: StepList, { desired, joins }: FrontendPlan): Problem[] {
  const balancer = state[spec.side];
  const frontend: Frontend | undefined = findFrontend(
    balancer?.properties.frontendIPConfigurations,
    desired,
    identity,
  );
  return desired.rules.flatMap((rule) => {
    const clash = portClash(balancer, frontend, identity, rule);
    return clash ? problemFrom(clash, { part: joins ? ADDRESS_PART : rule.listener }) : [];
  });
}

/** While the address that it asks for is refused or deferred, the Service stays where it is. */
export function placeFrontends(list: StepList): FrontendPlan[] {
  const { spec, decided } = list;
  const mayMove = list.allows('widen', ADDRESS_PART);
  return spec.byFamily.flatMap((wanted) => {
    const { family, frontendName: name } = wanted;
    const current = list.frontends.find((one) => one.side === spec.side && one.family === family);
    if (!current && !mayMove) return [];
    const stays = current && (!mayMove || decided.deferred.fields.includes('address'));
    const place = stays
      ? currentPlace(list, current)
      : (spec.side === 'public' ? publicPlace : privatePlace)(list, wanted);
    if ('concerns' in place) {
      list.problems.push(place);
      return [];
    }
    const { ip, joins, ...where } = place;
    const rules = wanted.rules.filter(({ listener }) => list.allows('widen', listener));
    const placement = { ip, joins, desired: { family, name, rules, ...where } };
    list.problems.push(...labelProblem(list, placement), ...clashProblems(list, placement));
    const { ipGroup } = spec.settings;
    if (ipGroup && where.ipId && !same(collectionOf(where.ipId), ipsPath(spec, ipGroup)))
      list.notices.push(
        notices.ignored(
          `The annotation ${annotations.ipGroup.key}`,
          `a new public IP in ${ipGroup} would have another address.`,
        ),
      );
    return placement;
  });
}
