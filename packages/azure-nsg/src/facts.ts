import { readKeepTags } from '@fairlead/core';
import { KEEP_TAG } from '@fairlead/core/internal';
import type { AddressEvidence, Evidence, Facts } from '@fairlead/core';
import { annotations } from './annotations.ts';
import { collectionOf, lower, same } from './api/ids.ts';
import type { PublicIp } from './api/resources.ts';
import { FAMILIES, ipsPath } from './layout.ts';
import type { Pin, Spec } from './parse/index.ts';
import { marksOf, tagsOf } from './tags.ts';
import { adoptionFacts } from './observe/adoption.ts';
import { frontendWithIp, isUsedByOthers } from './observe/frontends.ts';
import type { Findings } from './observe/index.ts';
import { memberAddress } from './observe/pools.ts';
import * as publicIps from './observe/public-ips.ts';
import { isNamedForService, type ServiceResources } from './observe/service-resources.ts';
import { identityOf, type NetworkState } from './observe/state.ts';

export interface BalancerEvidence extends Evidence {
  resources: ServiceResources;
}

export interface IpEvidence extends AddressEvidence {
  ip: PublicIp;
}

const idOf = ({ identity }: ServiceResources) => `frontends of ${identity.uid}`;

/** The public IP that a pin names: in the Service's resource group, or among those that the Service has. */
export function findPinned(
  spec: Spec,
  { state, found }: Findings,
  { address, name }: Pin,
): PublicIp | undefined {
  const path = ipsPath(spec, spec.settings.ipGroup);
  const inGroup = name
    ? state.ips.get(lower(`${path}/${name}`))
    : publicIps.indexIps(state.ips).byAddress.get(address);
  const inUse = found.flatMap(({ ips, frontends }) => [...ips, ...frontends.flatMap(({ ip }) => ip ?? [])]);
  return [
    ...(inGroup && (spec.host || same(collectionOf(inGroup.id), path)) ? [inGroup] : []),
    ...inUse,
  ].find((ip) => (!name || same(ip.name, name)) && (!address || publicIps.addressOf(ip) === address));
}

function balancerEvidence(spec: Spec, { pools }: Findings, resources: ServiceResources): BalancerEvidence[] {
  const { identity, mark, frontends, marksBalancer, ips } = resources;
  const isOwn = identity.uid === spec.uid;
  // An address that moves here can be on the other cluster's own load balancer, which is not read.
  const isArriving = spec.cluster.move?.direction === 'from' && mark !== undefined && ips.length > 0;
  // Entries that a namesake left in the security group are all that there is to inherit from it.
  if (frontends.length === 0 && !marksBalancer && !isArriving && (isOwn || ips.length > 0)) return [];
  const addresses = (
    frontends.length > 0 ? frontends.map(({ address }) => address) : ips.map(publicIps.addressOf)
  ).filter((address) => address !== undefined);
  const servesOtherNodes = () => {
    const nodes = new Set(
      spec.nodes.flatMap(({ node }) => FAMILIES.map((family) => memberAddress(node, family))),
    );
    const live = pools.flatMap(({ members }) => members.filter(({ machineGone }) => !machineGone));
    return live.length > 0 && !live.some(({ key }) => nodes.has(key));
  };
  const replacedUs = (former: string) =>
    isOwn ? former === `${spec.uid}@${spec.cluster.id}` : former.startsWith(`${spec.uid}@`);
  return [
    {
      id: idOf(resources),
      label: addresses.length > 0 ? `the frontend ${addresses.join(' and ')}` : 'the security rules',
      marks: mark ? [mark] : [],
      proof: isOwn ? 'uid' : undefined,
      pointedTo: addresses.some((address) => spec.published.includes(address)),
      takenFromUs: identity.formers.some(replacedUs),
      servesOtherNodes: !isOwn && frontends.length > 0 && servesOtherNodes(),
      resources,
    },
  ];
}

function hasOtherUsers(state: NetworkState, ip: PublicIp, identity: ServiceResources['identity']): boolean {
  const frontend = frontendWithIp(state, ip.id);
  return (
    publicIps.hasOtherServices(ip, identity) ||
    publicIps.isAttachedElsewhere(ip, state) ||
    Boolean(state.public && frontend && isUsedByOthers(state.public, frontend, identity))
  );
}

function ipEvidence(spec: Spec, { state, found }: Findings, ip: PublicIp, isAskedFor: boolean): IpEvidence {
  const user = found.find(({ frontends }) => frontends.some((one) => one.ip === ip));
  const holder = found.find(({ ips }) => ips.includes(ip));
  const identity = (holder ?? user)?.identity ?? identityOf(spec);
  const address = publicIps.addressOf(ip);
  const isAlone = marksOf(ip).length === 0 && !publicIps.hasOtherServices(ip, identity);
  const proof = isNamedForService(ip, identity) ? 'uid' : 'name';
  const tags = tagsOf(ip);
  const partOf = user ?? holder;
  return {
    id: lower(ip.id),
    label: `the public IP ${address ?? ip.name}`,
    address,
    name: ip.name,
    marks: marksOf(ip),
    proof: holder?.identity.uid === spec.uid ? proof : undefined,
    pointedTo:
      (address !== undefined && spec.published.includes(address)) ||
      (user?.identity.uid === spec.uid && user === holder),
    requested: isAskedFor || user !== undefined,
    takenFromUs:
      holder && holder.identity.uid !== spec.uid
        ? holder.identity.uids.includes(spec.uid)
        : holder?.identity.formers.includes(`${spec.uid}@${spec.cluster.id}`),
    attachedTo: partOf && idOf(partOf),
    // Earlier releases wrote "true" for an address that was pinned.
    ...readKeepTags(tags[KEEP_TAG] === 'true' ? { ...tags, [KEEP_TAG]: 'pinned' } : tags),
    // A guest names the address in order to join it, which is no reason to keep it.
    allocatedForPin: !publicIps.allocatedBy(ip, identity) && !isAlone,
    usedByOthers: hasOtherUsers(state, ip, identity),
    ip,
  };
}

/**
 * Once its frontend is deleted by hand, only the status leads to a borrowed address that is no longer pinned. The
 * Service's mark shows that it served here: on the load balancer, or in the security group if that is gone too.
 */
function lostBorrowedIps(spec: Spec, { state, found }: Findings): PublicIp[] {
  const own = found.find(({ identity }) => identity.uid === spec.uid);
  if (!own?.mark) return [];
  return spec.published
    .flatMap((address) => publicIps.indexIps(state.ips).byAddress.get(address) ?? [])
    .filter((ip) => marksOf(ip).length === 0 && !hasOtherUsers(state, ip, own.identity));
}

const PIN_KEYS = [annotations.IPv4, annotations.IPv6, annotations.ipName, annotations.ipNameV6].map(
  ({ key }) => key,
);

export function facts(spec: Spec, seen: Findings): Facts<BalancerEvidence, IpEvidence> {
  const { state, found, pools } = seen;
  const pinned = spec.byFamily.flatMap(({ pin }) => (pin && findPinned(spec, seen, pin)) ?? []);
  const requested = [...pinned, ...lostBorrowedIps(spec, seen)];
  const ips = new Set([
    ...found.flatMap(({ frontends }) => frontends.flatMap(({ ip }) => ip ?? [])),
    ...found.flatMap((resources) => resources.ips),
    ...publicIps.indexIps(state.ips).keptFor(`${spec.namespace}/${spec.name}`),
    ...requested,
  ]);
  return {
    balancers: found.flatMap((resources) => balancerEvidence(spec, seen, resources)),
    addresses: [...ips].map((ip) => ipEvidence(spec, seen, ip, requested.includes(ip))),
    wish: { pinned: pinned.flatMap((ip) => publicIps.addressOf(ip) ?? []), keep: false, pinKeys: PIN_KEYS },
    adoption: adoptionFacts(spec, seen),
    members: pools.length === 1 ? pools[0]?.members : pools.flatMap(({ members }) => members),
    problems: seen.problems,
  };
}
