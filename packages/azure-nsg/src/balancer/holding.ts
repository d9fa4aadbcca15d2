import { familyOf, judgeMark, publishedAddresses, serviceRef, uidName } from '@fairlead/core';
import type { Cluster, IpFamily, Mark, Service, ServiceRef, Tags } from '@fairlead/core';
import { lower, nameOf, same } from '../arm/ids.ts';
import type { Balancer, Frontend, PublicIp, Rule } from '../arm/resources.ts';
import { canonical } from '../security/rule-table.ts';
import { marksOf, tagsOf } from '../tags.ts';
import { SIDES, type Side, type World } from './estate.ts';
import { baseIn } from './names.ts';

/** Lists, as `uid@cluster`, the Services whose resources this one took over. It tells them to stop. */
export const FORMER_TAG = 'fairlead-former-';
/** Names the frontends that an internal Service uses under another's name. */
export const FRONTEND_TAG = 'fairlead-frontend-';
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
  marked: boolean;
  /** Of the resources that carry its mark. */
  tags: Tags;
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
export const frontendOf = (rule: Rule) => lower(nameOf(rule.properties.frontendIPConfiguration.id));

export function frontendAddress({ properties }: Frontend, ips: World['ips']): string | undefined {
  return properties.privateIPAddress
    ? canonical(properties.privateIPAddress)
    : addressOf(ips.get(lower(properties.publicIPAddress?.id)));
}

export const allocatedBy = (ip: PublicIp, { uids }: Identity) =>
  uids.some((uid) => lower(ip.name).includes(`-${lower(uidName({ uid }))}`));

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

/** The names, in lower case, of the frontends that anyone else needs. */
export function frontendsOfOthers(balancer: Balancer, identity: Identity): Set<string> {
  const { loadBalancingRules, frontendIPConfigurations } = balancer.properties;
  const others = marksOf(balancer).filter(({ uid }) => !identity.uids.includes(uid));
  // A Service that has no rules yet holds the frontend that is named after it.
  const bases = new Set(others.map(uidName)).difference(
    new Set(others.length > 0 ? loadBalancingRules.map(({ name }) => baseIn(name)) : []),
  );
  return new Set([
    ...loadBalancingRules.filter(({ name }) => !identity.owns(name)).map(frontendOf),
    ...others.flatMap(({ uid }) => tagsOf(balancer)[FRONTEND_TAG + uid]?.split(',') ?? []),
    ...frontendIPConfigurations
      .filter(
        ({ name }) =>
          bases.has(baseIn(name) ?? '') || usedByOtherRules(balancer, 'frontendIPConfigurations', name),
      )
      .map(({ name }) => lower(name)),
  ]);
}

/** The frontends that are named after the Service, carry its rules, or are recorded as its. */
export function frontendsOf(balancer: Balancer, identity: Identity): Frontend[] {
  const used = new Set([
    ...balancer.properties.loadBalancingRules.filter(({ name }) => identity.owns(name)).map(frontendOf),
    ...identity.uids.flatMap((uid) => tagsOf(balancer)[FRONTEND_TAG + uid]?.split(',') ?? []),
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
    const others = frontendsOfOthers(balancer, identity);
    return frontends.flatMap((frontend) => {
      const rules = balancer.properties.loadBalancingRules.filter(
        (rule) => identity.owns(rule.name) && frontendOf(rule) === lower(frontend.name),
      );
      const [address, shared] = [frontendAddress(frontend, world.ips), others.has(lower(frontend.name))];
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
  const bases = uids.map((uid) => lower(uidName({ uid })));
  return { ...ref, uids, formers, owns: (name) => bases.includes(lower(name.split('-', 1)[0])) };
}

/** Upstream's tag is a name alone, so the Service's status or rules must point to the address as well. */
function isUpstreams(
  ip: PublicIp,
  cluster: Cluster,
  ref: ServiceRef,
  pointedTo: readonly (string | undefined)[],
): boolean {
  if (!addressOf(ip) || !pointedTo.includes(addressOf(ip))) return false;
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

export function findHolding(
  world: World,
  cluster: Cluster,
  service: Service,
  { adopts, services }: HoldingOptions,
): Holding {
  const ref = serviceRef(service);
  const ips = [...world.ips.values()];
  const homes = [world.public, world.internal, world.group, ...ips].filter(
    (home) => marksOf(home).length > 0,
  );
  const formersOf = (uid: string) =>
    homes.flatMap((home) => tagsOf(home)[FORMER_TAG + uid]?.split(',') ?? []);
  const label = ({ uid, clusterId }: Mark) => `${uid}@${clusterId}`;
  const namesakes = homes
    .flatMap(marksOf)
    .filter((mark) => mark.name === ref.name && mark.namespace === ref.namespace);
  const hasOwn = namesakes.some(({ uid, clusterId }) => uid === ref.uid && clusterId === cluster.id);
  const adopted = namesakes.filter(
    ({ clusterId }) =>
      adopts && !hasOwn && clusterId !== cluster.id && cluster.adoptFrom?.includes(clusterId),
  );
  const replacesUs = (mark: Mark) =>
    formersOf(mark.uid).some((former) =>
      mark.uid === ref.uid ? former === `${ref.uid}@${cluster.id}` : former.startsWith(`${ref.uid}@`),
    );
  const takenBy = adopted.length > 0 ? undefined : namesakes.find(replacesUs)?.clusterId;
  const formers = [
    ...formersOf(ref.uid),
    ...adopted.flatMap((mark) => [label(mark), ...formersOf(mark.uid)]),
  ];
  const known = identityOf(ref, formers);

  const carriesMark = (home: Balancer | PublicIp | undefined) =>
    marksOf(home).some(({ uid }) => known.uids.includes(uid));
  const markedBalancers = [world.public, world.internal].filter(carriesMark);
  // A mark on the load balancer says that the public IP was found to be borrowed.
  const pointedTo =
    markedBalancers.length > 0
      ? []
      : [...publishedAddresses(service), ...seatsOf(world, known).map(({ address }) => address)];
  const owned = ips.filter(
    (ip) =>
      carriesMark(ip) ||
      isUpstreams(ip, cluster, ref, pointedTo) ||
      (allocatedBy(ip, known) && isLeftover(ip, known)),
  );
  const restored = owned
    .filter((ip) => !carriesMark(ip) && !hasOtherTenants(ip, known))
    .flatMap((ip) => baseIn(ip.name) ?? []);
  const orphans = restored.filter(
    (base) => !known.owns(base) && services.every((other) => uidName(serviceRef(other)) !== base),
  );
  const kept = [...formers, ...orphans.map((base) => `${base.slice(1)}@`)].filter(
    (former) => former !== `${ref.uid}@${cluster.id}`,
  );
  const identity = identityOf(ref, [...new Set(kept)].sort());

  const markedHomes = [...markedBalancers, ...owned.filter(carriesMark)];
  const tags = Object.assign({}, ...markedHomes.map(tagsOf)) as Tags;
  return {
    identity,
    takenBy,
    marked: markedHomes.length > 0,
    tags,
    ips: owned,
    seats: seatsOf(world, identity),
  };
}

/** An unmarked address that is named after the Service is its own, unless it was kept or left to others. */
function isLeftover(ip: PublicIp, identity: Identity): boolean {
  const listed = listedOn(ip);
  if (listed.length > 0) return listed.some((key) => same(key, listingOf(identity)));
  return Object.keys(tagsOf(ip)).every((key) => !key.startsWith('fairlead-'));
}

/** The addresses on which the Service cannot be alone. */
export function addressesOfOthers(world: World, identity: Identity): string[] {
  const onFrontends = SIDES.flatMap((side) => {
    const balancer = world[side];
    const others = balancer && frontendsOfOthers(balancer, identity);
    return balancer?.properties.frontendIPConfigurations.filter(({ name }) => others?.has(lower(name))) ?? [];
  });
  const ips = [...world.ips.values()].filter(
    (ip) => hasOtherTenants(ip, identity) || isAttachedElsewhere(ip, world),
  );
  return [
    ...onFrontends.map((frontend) => frontendAddress(frontend, world.ips)),
    ...ips.map(addressOf),
  ].filter((address) => address !== undefined);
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
