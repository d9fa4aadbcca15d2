import { familyOf, judgeMark, publishedAddresses, serviceRef, uidName } from '@fairlead/core';
import type { Cluster, IpFamily, Mark, Service, ServiceRef, Tags } from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import type { Balancer, Frontend, PublicIp, Rule } from '../api/resources.ts';
import { memo } from '../memo.ts';
import { canonical } from '../security/rule-table.ts';
import { marksOf, tagsOf } from '../tags.ts';
import { SIDES, type Side, type World } from './estate.ts';
import { baseIn, isNamedAfter } from './names.ts';

/** Lists, as `uid@cluster`, the Services whose resources this one took over. It tells them to stop. */
export const FORMER_TAG = 'fairlead-former-';
/** Names the frontends that an internal Service uses under another's name. */
export const FRONTEND_TAG = 'fairlead-frontend-';
/**
 * On what a Service has left and Azure would not let go: the last frontend of a load balancer that stays, and
 * its public IP. It holds the frontend's name.
 */
const SPARE_TAG = 'fairlead-spare-';
export const UPSTREAM_TAGS = {
  services: ['k8s-azure-service', 'service'],
  cluster: ['k8s-azure-cluster-name', 'kubernetes-cluster-name'],
  dnsOwner: ['k8s-azure-dns-label-service', 'kubernetes-dns-label-service'],
} as const;

/** Who a Service is in the cloud. */
export interface Identity extends ServiceRef {
  /** Its own first. */
  uids: [string, ...string[]];
  formers: string[];
  /** Whether a frontend, rule or probe is named after it. */
  owns(name: string): boolean;
}

/** A frontend that the Service uses. */
export interface Seat {
  side: Side;
  frontend: Frontend;
  ip: PublicIp | undefined;
  address: string | undefined;
  family: IpFamily;
  rules: Rule[];
  shared: boolean;
}

/** What a Service has now. */
export interface Holding {
  identity: Identity;
  /** The cluster that has taken the Service's resources over. */
  takenBy: string | undefined;
  /** Of each resource that carries its mark. */
  markedTags: Tags[];
  /** Those that the cluster allocated; a borrowed one appears only in its seat. */
  ips: PublicIp[];
  seats: Seat[];
}

export function upstreamTag(ip: PublicIp, name: keyof typeof UPSTREAM_TAGS): string {
  const entries = Object.entries(tagsOf(ip));
  return (
    UPSTREAM_TAGS[name].map((key) => entries.find(([known]) => same(known, key))?.[1]).find(Boolean) ?? ''
  );
}

/** How upstream's tags name a Service. The encoding changes no valid name, and keeps a comma from splitting another. */
export const listingOf = ({ namespace, name }: ServiceRef) =>
  [namespace, name].map((part) => encodeURIComponent(part.toWellFormed())).join('/');

/** The Services, as `namespace/name`, that upstream's tag lists. */
export const listedOn = (ip: PublicIp) =>
  upstreamTag(ip, 'services')
    .split(',')
    .map((key) => key.trim())
    .filter(Boolean);
export const addressOf = (ip: PublicIp | undefined) =>
  ip?.properties.ipAddress ? canonical(ip.properties.ipAddress) : undefined;
export const ipFamily = (ip: PublicIp): IpFamily =>
  same(ip.properties.publicIPAddressVersion, 'IPv6') ? 'IPv6' : 'IPv4';
export const frontendOf = memo((rule: Rule) => lower(nameOf(rule.properties.frontendIPConfiguration.id)));

export function frontendAddress({ properties }: Frontend, ips: World['ips']): string | undefined {
  return properties.privateIPAddress
    ? canonical(properties.privateIPAddress)
    : addressOf(ips.get(lower(properties.publicIPAddress?.id)));
}

export const allocatedBy = (ip: PublicIp, { uids }: Identity) =>
  uids.some((uid) => isNamedAfter(ip.name, uid));

/** Whether other Services have a share in a public IP. */
export function hasOtherTenants(ip: PublicIp, identity: Identity): boolean {
  return (
    marksOf(ip).some(({ uid }) => !identity.uids.includes(uid)) ||
    listedOn(ip).some((key) => !same(key, listingOf(identity)))
  );
}

/** Whether an outbound or NAT rule names a frontend or a pool. */
export function usedByOtherRules({ properties }: Balancer, kind: string, name: string): boolean {
  const rules = [properties.outboundRules, properties.inboundNatRules, properties.inboundNatPools].flatMap(
    (list) => list ?? [],
  );
  return rules.length > 0 && lower(JSON.stringify(rules)).includes(lower(`/${kind}/${name}"`));
}

const rulesByFrontend = memo((rules: Rule[]) => Map.groupBy(rules, frontendOf));
export const rulesOn = ({ properties }: Balancer, { name }: Frontend) =>
  rulesByFrontend(properties.loadBalancingRules).get(lower(name)) ?? [];

export function findFrontend(
  { properties }: Balancer,
  address: string,
  ip: PublicIp | undefined,
): Frontend | undefined {
  return properties.frontendIPConfigurations.find(({ properties: frontend }) =>
    ip ? same(frontend.publicIPAddress?.id, ip.id) : canonical(frontend.privateIPAddress ?? '') === address,
  );
}

export function isUsedByOthers(balancer: Balancer, frontend: Frontend, identity: Identity): boolean {
  const name = lower(frontend.name);
  if (rulesOn(balancer, frontend).some((rule) => !identity.owns(rule.name))) return true;
  if (usedByOtherRules(balancer, 'frontendIPConfigurations', name)) return true;
  // A Service that has no rules yet holds the frontend that is named after it.
  const awaits = (mark: Mark) =>
    name.startsWith(uidName(mark)) &&
    balancer.properties.loadBalancingRules.every((rule) => baseIn(rule.name) !== uidName(mark));
  const holds = (mark: Mark) =>
    tagsOf(balancer)[FRONTEND_TAG + mark.uid]?.split(',').includes(name) ||
    (!identity.owns(name) && awaits(mark));
  return marksOf(balancer).some((mark) => !identity.uids.includes(mark.uid) && holds(mark));
}

/** So that a Service's cost does not grow with the number of other people's addresses. */
const indexOf = memo((ips: World['ips']) => {
  const all = [...ips.values()];
  const byKey = (keysOf: (ip: PublicIp) => string[]) => {
    const groups = Map.groupBy(
      all.flatMap((ip) => keysOf(ip).map((key) => ({ ip, key }))),
      ({ key }) => key,
    );
    return (key: string) => groups.get(key)?.map(({ ip }) => ip) ?? [];
  };
  return {
    byAddress: new Map(all.map((ip) => [addressOf(ip), ip])),
    markedFor: byKey((ip) => marksOf(ip).flatMap((mark) => [mark.uid, listingOf(mark)])),
    namedAfter: byKey((ip) => [baseIn(ip.name) ?? '']),
  };
});

export const spareTag = ({ uid }: ServiceRef, { name }: Frontend): Tags => ({
  [SPARE_TAG + uid]: lower(name),
});

export const sparesIn = memo((tags: Tags) =>
  Object.entries(tags).flatMap(([key, frontend]) =>
    key.startsWith(SPARE_TAG) ? { uid: key.slice(SPARE_TAG.length), frontend } : [],
  ),
);

/** The names of the frontends that the Service has left as spares. */
export const sparesOf = (balancer: Balancer | undefined, { uids }: Identity) =>
  sparesIn(tagsOf(balancer)).flatMap(({ uid, frontend }) => (uids.includes(uid) ? frontend : []));

/** The frontends that are named after the Service, carry its rules, or are recorded as its. */
export function frontendsOf(balancer: Balancer, identity: Identity): Frontend[] {
  const used = new Set([
    ...balancer.properties.loadBalancingRules.filter(({ name }) => identity.owns(name)).map(frontendOf),
    ...identity.uids.flatMap((uid) => tagsOf(balancer)[FRONTEND_TAG + uid]?.split(',') ?? []),
    ...sparesOf(balancer, identity),
  ]);
  return balancer.properties.frontendIPConfigurations.filter(
    ({ name }) => used.has(lower(name)) || identity.owns(name),
  );
}

export function seatsOf(world: World, identity: Identity): Seat[] {
  return SIDES.flatMap((side) => {
    const balancer = world[side];
    const frontends = balancer ? frontendsOf(balancer, identity) : [];
    if (!balancer || frontends.length === 0) return [];
    return frontends.flatMap((frontend) => {
      const rules = rulesOn(balancer, frontend).filter(({ name }) => identity.owns(name));
      const [address, shared] = [
        frontendAddress(frontend, world.ips),
        isUsedByOthers(balancer, frontend, identity),
      ];
      const ip = world.ips.get(lower(frontend.properties.publicIPAddress?.id));
      // A frontend keeps its name when its first Service leaves it to others.
      return shared && rules.length === 0
        ? []
        : { side, frontend, ip, address, family: familyOf(address ?? ''), rules, shared };
    });
  });
}

export function identityOf(ref: ServiceRef, formers: string[] = []): Identity {
  const uids: Identity['uids'] = [
    ref.uid,
    ...new Set(formers.map((former) => former.split('@')[0] ?? '').filter((uid) => uid !== ref.uid)),
  ];
  const pattern = new RegExp(
    `^(${uids.map((uid) => uidName({ uid }).replace(/\W/g, '\\$&')).join('|')})(-|$)`,
    'i',
  );
  return { ...ref, uids, formers, owns: (name) => pattern.test(name) };
}

/** Upstream's tag is a name alone, so the Service's status or rules must point to the address as well. */
function isUpstreams(ip: PublicIp, cluster: Cluster, ref: ServiceRef): boolean {
  const unclaimed = marksOf(ip).every((mark) => judgeMark(mark, cluster, ref) === 'sibling');
  return (
    unclaimed &&
    listedOn(ip).some((key) => same(key, listingOf(ref))) &&
    same(upstreamTag(ip, 'cluster') || cluster.name, cluster.name)
  );
}

export interface HoldingOptions {
  /** Takes what `--adopt-from` allows. Deletion does not. */
  adopts: boolean;
  services: readonly Service[];
}

/** Which Services this one has taken over or may take over, and who has taken it over. */
function lineage(world: World, cluster: Cluster, ref: ServiceRef, adopts: boolean) {
  const homes = [world.public, world.internal, world.group, ...indexOf(world.ips).markedFor(listingOf(ref))];
  const formersOf = (uid: string) =>
    homes.flatMap((home) => tagsOf(home)[FORMER_TAG + uid]?.split(',') ?? []);
  const self = `${ref.uid}@${cluster.id}`;
  const namesakes = homes
    .flatMap(marksOf)
    .filter(({ name, namespace }) => name === ref.name && namespace === ref.namespace);
  const hasOwn = namesakes.some(({ uid, clusterId }) => uid === ref.uid && clusterId === cluster.id);
  const adopted =
    adopts && !hasOwn
      ? namesakes.filter(
          ({ clusterId }) => clusterId !== cluster.id && cluster.adoptFrom?.includes(clusterId),
        )
      : [];
  const replacesUs = ({ uid }: Mark) =>
    formersOf(uid).some((former) => (uid === ref.uid ? former === self : former.startsWith(`${ref.uid}@`)));
  const formers = [
    ...formersOf(ref.uid),
    ...adopted.flatMap(({ uid, clusterId }) => [`${uid}@${clusterId}`, ...formersOf(uid)]),
  ];
  return {
    formers: formers.filter((former) => former !== self),
    takenBy: adopted.length > 0 ? undefined : namesakes.find(replacesUs)?.clusterId,
  };
}

export function findHolding(
  world: World,
  cluster: Cluster,
  service: Service,
  options: HoldingOptions,
): Holding {
  const ref = serviceRef(service);
  const { formers, takenBy } = lineage(world, cluster, ref, options.adopts);
  const known = identityOf(ref, formers);
  const index = indexOf(world.ips);
  const carriesMark = (home: Balancer | PublicIp | undefined) =>
    marksOf(home).some(({ uid }) => known.uids.includes(uid));
  const markedBalancers = [world.public, world.internal].filter(carriesMark);
  // A mark on the load balancer says that the public IP was found to be borrowed.
  const pointedTo =
    markedBalancers.length > 0
      ? []
      : [...publishedAddresses(service), ...seatsOf(world, known).flatMap(({ address }) => address ?? [])];
  const ips = [
    ...new Set([
      ...known.uids.flatMap(index.markedFor),
      ...pointedTo
        .flatMap((address) => index.byAddress.get(address) ?? [])
        .filter((ip) => isUpstreams(ip, cluster, ref)),
      ...known.uids
        .flatMap((uid) => index.namedAfter(uidName({ uid })))
        .filter((ip) => isLeftover(ip, known)),
    ]),
  ];
  // After a restore, upstream's rules on the address are still named after the Service's earlier UID.
  const restored = ips
    .filter((ip) => !carriesMark(ip) && !hasOtherTenants(ip, known))
    .flatMap((ip) => baseIn(ip.name) ?? []);
  const orphans = restored.filter(
    (base) => !known.owns(base) && options.services.every((other) => uidName(serviceRef(other)) !== base),
  );
  const identity = identityOf(
    ref,
    [...new Set([...formers, ...orphans.map((base) => `${base.slice(1)}@`)])].sort(),
  );

  const markedHomes = [...markedBalancers, ...ips.filter(carriesMark)];
  return { identity, takenBy, markedTags: markedHomes.map(tagsOf), ips, seats: seatsOf(world, identity) };
}

/** An unmarked address that is named after the Service is its own, unless it was kept or left to others. */
function isLeftover(ip: PublicIp, identity: Identity): boolean {
  const listed = listedOn(ip);
  if (listed.length > 0) return listed.some((key) => same(key, listingOf(identity)));
  return Object.keys(tagsOf(ip)).every((key) => !key.startsWith('fairlead-'));
}

/** Whether the Service cannot be alone on an address. */
export function isOthers(world: World, identity: Identity, address: string): boolean {
  const ip = indexOf(world.ips).byAddress.get(address);
  if (ip && (hasOtherTenants(ip, identity) || isAttachedElsewhere(ip, world))) return true;
  const balancer = world[ip ? 'public' : 'internal'];
  const frontend = balancer && findFrontend(balancer, address, ip);
  return Boolean(balancer && frontend && isUsedByOthers(balancer, frontend, identity));
}

/** To something other than the cluster's public load balancer. */
export function isAttachedElsewhere(
  { properties: { ipConfiguration, natGateway } }: PublicIp,
  { publicId }: Pick<World, 'publicId'>,
): boolean {
  return (
    Boolean(natGateway) ||
    Boolean(ipConfiguration && !lower(ipConfiguration.id).startsWith(lower(`${publicId}/`)))
  );
}
