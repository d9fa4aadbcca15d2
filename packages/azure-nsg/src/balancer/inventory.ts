import { KEEP_TAG, serviceKey, serviceRef, uidName } from '@fairlead/core';
import type { Description, Mark, OwnedResource, Service, ServiceCall } from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import {
  hasFailed,
  isBusy,
  type Balancer,
  type Pool,
  type PublicIp,
  type Resource,
} from '../api/resources.ts';
import { holdersIn } from '../compute/nic-pools.ts';
import { Ledger } from '../security/ledger.ts';
import { canonical, destinationsOf, isManaged, portsOf, sourcesOf } from '../security/rule-table.ts';
import { marksOf, tagsOf } from '../tags.ts';
import { SIDES, type Estate, type World } from './estate.ts';
import {
  addressOf,
  findHolding,
  frontendAddress,
  frontendOf,
  FRONTEND_TAG,
  identityOf,
  FORMER_TAG,
  listedOn,
  upstreamTag,
  type Seat,
} from './holding.ts';
import { baseIn } from './names.ts';
import { findPool } from './pools.ts';

interface Scope {
  estate: Estate;
  inScope: (mark: Mark) => boolean;
  /** The base names and the `namespace/name` of the Services that exist. */
  live: Set<string>;
}

function listIp(ip: PublicIp, { estate, inScope, live }: Scope): OwnedResource[] {
  const item = {
    resource: 'public IP',
    id: ip.id,
    name: ip.name,
    address: addressOf(ip),
    marks: marksOf(ip),
  };
  const kept = KEEP_TAG in tagsOf(ip);
  const note = 'It was pinned or is in other use, so it outlives its Service.';
  if (item.marks.length > 0)
    return item.marks.some(inScope)
      ? [kept ? { ...item, standing: 'kept', note } : { ...item, standing: 'owned' }]
      : [];
  if (kept)
    return lower(ip.name).startsWith(lower(`${estate.cluster.name}-`))
      ? [{ ...item, standing: 'kept', note }]
      : [];
  const listed = listedOn(ip);
  const abandoned =
    listed.length > 0 && !live.has(baseIn(ip.name) ?? '') && !listed.some((key) => live.has(key));
  if (!abandoned || !same(upstreamTag(ip, 'cluster') || estate.cluster.name, estate.cluster.name)) return [];
  return [
    {
      ...item,
      standing: 'suspect',
      note: `Its tags name ${listed.join(', ')}, but it has no mark; it may be another cluster's.`,
    },
  ];
}

function listFrontends(world: World, balancer: Balancer, { inScope, live }: Scope): OwnedResource[] {
  return balancer.properties.frontendIPConfigurations.flatMap((frontend): OwnedResource[] => {
    const ip = world.ips.get(lower(frontend.properties.publicIPAddress?.id));
    const names = [
      frontend.name,
      ...balancer.properties.loadBalancingRules
        .filter((rule) => frontendOf(rule) === lower(frontend.name))
        .map(({ name }) => name),
    ];
    const tags = { ...tagsOf(ip), ...tagsOf(balancer) };
    const uses = (mark: Mark) => {
      const identity = identityOf(mark, tags[FORMER_TAG + mark.uid]?.split(','));
      return (
        names.some((name) => identity.owns(name)) ||
        tags[FRONTEND_TAG + mark.uid]?.split(',').includes(lower(frontend.name))
      );
    };
    const marks = [
      ...new Map(
        [...marksOf(ip), ...marksOf(balancer)].filter(uses).map((mark) => [mark.uid, mark]),
      ).values(),
    ];
    const item = {
      resource: 'frontend',
      id: `${balancer.id}/frontendIPConfigurations/${frontend.name}`,
      name: frontend.name,
      address: frontendAddress(frontend, world.ips),
      marks,
    };
    if (marks.length > 0) return marks.some(inScope) ? [{ ...item, standing: 'owned' }] : [];
    const bases = names.flatMap((name) => baseIn(name) ?? []);
    if (bases.length === 0 || bases.some((base) => live.has(base))) return [];
    return [
      {
        ...item,
        standing: 'suspect',
        note: 'It is named after a Service that this cluster does not have, and has no mark.',
      },
    ];
  });
}

export async function listOwned(
  estate: Estate,
  call: ServiceCall & { allClusters?: boolean | undefined },
): Promise<OwnedResource[]> {
  const world = await estate.observe(call, { everywhere: true });
  const refs = (call.services?.() ?? []).map(serviceRef);
  const uids = new Set(refs.map(({ uid }) => uid));
  const inScope = (mark: Mark) =>
    call.allClusters === true || mark.clusterId === estate.cluster.id || uids.has(mark.uid);
  const scope = { estate, inScope, live: new Set([...refs.map(uidName), ...refs.map(serviceKey)]) };
  const listed = [
    ...[...world.ips.values()].flatMap((ip) => listIp(ip, scope)),
    ...[world.public, world.internal].flatMap((balancer) =>
      balancer ? listFrontends(world, balancer, scope) : [],
    ),
  ];
  const seen = new Set(listed.flatMap(({ marks }) => marks.map(({ uid }) => uid)));
  const parts = (resource: string, home: Resource | undefined, marks: Mark[]) =>
    marks.filter(inScope).map((mark): OwnedResource => ({
      resource,
      id: `${home?.id}#${mark.uid}`,
      name: home?.name,
      standing: 'owned',
      marks: [mark],
    }));
  return [
    ...listed,
    ...SIDES.flatMap((side) =>
      parts(
        'load balancer mark',
        world[side],
        marksOf(world[side]).filter(({ uid }) => !seen.has(uid)),
      ),
    ),
    ...parts('security entries', world.group, marksOf(world.group)),
  ];
}

function stateOf(resource: Resource | undefined): Pick<Description, 'health' | 'detail'> {
  const health = hasFailed(resource) ? 'failed' : isBusy(resource) ? 'pending' : 'healthy';
  return { health, detail: resource?.properties.provisioningState ?? undefined };
}

/** ARM does not say which members pass their probe. */
function describePool(pool: Pool | undefined): Description {
  const byAddress = (pool?.properties.loadBalancerBackendAddresses ?? []).filter(
    ({ properties }) => properties.ipAddress,
  );
  const children = [
    ...byAddress.map(({ name, properties }): Description => {
      const drained = same(properties.adminState, 'Down');
      return {
        resource: 'member',
        label: `${properties.ipAddress} (${name})`,
        health: drained ? 'degraded' : 'unknown',
        detail: drained ? 'drained by an operator' : undefined,
      };
    }),
    ...[...holdersIn(pool)].map((id): Description => ({
      resource: 'member',
      label: id.split('/').slice(8).join('/'),
      health: 'unknown',
    })),
  ].sort((a, b) => a.label.localeCompare(b.label));
  const empty = children.length === 0;
  return {
    resource: 'pool',
    label: pool?.name ?? 'none',
    health: empty ? 'degraded' : 'healthy',
    detail: empty ? 'no members' : undefined,
    children,
  };
}

function describeSeat(world: World, { side, address, ip, frontend, rules }: Seat, uid: string): Description {
  const balancer = world[side];
  const ruleTrees = rules.map(({ properties: rule }): Description => {
    const probe = balancer?.properties.probes.find(({ name }) =>
      same(name, nameOf(rule.probe?.id)),
    )?.properties;
    return {
      resource: 'rule',
      label: `${rule.protocol.toUpperCase()}:${rule.frontendPort}`,
      health: stateOf(balancer).health,
      detail: probe ? `probe ${probe.protocol} ${probe.port}${probe.requestPath ?? ''}` : 'no probe',
      children: [describePool(findPool(balancer, nameOf(rule.backendAddressPool?.id)))],
    };
  });
  const nodeSlots = new Ledger(tagsOf(world.group))
    .of(uid)
    .flatMap(({ nodes, slots }) => (nodes ? slots : []));
  const entries = world.group.properties.securityRules
    .filter(
      (rule) =>
        isManaged(rule) &&
        (destinationsOf(rule).some((to) => canonical(to) === address) ||
          portsOf(rule).some((port) => nodeSlots.includes(`${rule.properties.protocol}/${port}`))),
    )
    .map((rule): Description => {
      const label = `${rule.properties.access} ${rule.properties.protocol}:${portsOf(rule).join()} from ${sourcesOf(rule).join(', ')}`;
      return { resource: 'security rule', label, health: stateOf(world.group).health };
    });
  const state =
    rules.length === 0
      ? { health: 'pending' as const, detail: 'no rules yet' }
      : stateOf(hasFailed(ip) || isBusy(ip) ? ip : balancer);
  return {
    resource: ip ? 'public IP' : 'frontend',
    label: address ?? frontend.name,
    ...state,
    children: [...ruleTrees, ...entries],
  };
}

export async function findSeats(estate: Estate, service: Service, call: ServiceCall) {
  const world = await estate.observe(call);
  const holding = findHolding(world, estate.cluster, service, {
    adopts: false,
    services: call.services?.() ?? [],
  });
  return holding.takenBy ? { world, seats: [], ips: [] } : { world, seats: holding.seats, ips: holding.ips };
}

export async function describe(
  estate: Estate,
  service: Service,
  call: ServiceCall,
): Promise<Description | undefined> {
  const { world, seats, ips } = await findSeats(estate, service, call);
  const loose = ips.filter((ip) => seats.every((seat) => seat.ip !== ip));
  const trees = [
    ...seats.map((seat) => describeSeat(world, seat, serviceRef(service).uid)),
    ...loose.map((ip): Description => ({
      resource: 'public IP',
      label: addressOf(ip) ?? ip.name,
      health: hasFailed(ip) ? 'failed' : 'pending',
      detail: 'on no load balancer yet',
    })),
  ];
  if (trees.length <= 1) return trees[0];
  const health = trees.find((tree) => tree.health !== 'healthy')?.health ?? 'healthy';
  return {
    resource: 'addresses',
    label: trees.map(({ label }) => label).join(', '),
    health,
    children: trees,
  };
}
