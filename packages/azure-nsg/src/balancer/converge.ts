import { allFinished, FairleadError, publishedAddresses, refusal, warning } from '@fairlead/core';
import type { IpFamily, Node, Service, Step } from '@fairlead/core';
import { collectionOf, nameOf, same } from '../arm/ids.ts';
import { isBusy } from '../arm/resources.ts';
import { destinationsFor, mergeDestinations, slot, type Destination } from '../security/access.ts';
import type { Claim } from '../security/claims.ts';
import { Ledger } from '../security/ledger.ts';
import { findOpenings, type Opening } from '../security/openings.ts';
import { marksOf, sharedMark, tagsOf } from '../tags.ts';
import { chooseFronts, matchesFront, type Front, type Situation } from './addresses.ts';
import { SIDES, type Estate, type Side } from './estate.ts';
import { addressesOfOthers, addressOf, frontendAddress, type Holding } from './holding.ts';
import { findHolds, type Holds } from './holds.ts';
import { eligibleNodes, findPool, memberAddress, poolFor } from './pools.ts';
import { leaveIp, reviseIp } from './public-ips.ts';
import { reviseBalancer, type Intent } from './revise.ts';
import type { Run } from './run.ts';
import { memberAddresses } from './steps.ts';

/** Stands in a plan for an address that Azure has yet to allocate. */
const UNKNOWN: Record<IpFamily, string> = { IPv4: '<new>', IPv6: '<new::>' };

/** All that leaving needs; it never reads the spec. */
export interface Tenancy {
  estate: Estate;
  service: Service;
  holding: Holding;
  nodes: () => readonly Node[];
}

const addressesOf = (nodes: readonly Node[], family: IpFamily) =>
  nodes.flatMap((node) => memberAddress(node, family) ?? []);

/** Where the rules that the Service has now send their traffic. */
function servedNow(run: Run, { holding, nodes }: Tenancy): Destination[] {
  const recorded = holding.identity.uids
    .flatMap((uid) => new Ledger(tagsOf(run.world.group)).of(uid))
    .filter((to) => to.nodes);
  const served = holding.seats.flatMap(({ side, address, family, rules }) =>
    rules.map(
      ({ properties: { protocol, enableFloatingIP, backendPort, frontendPort, backendAddressPool } }) => {
        const members = () => [
          ...memberAddresses(findPool(run.world[side], nameOf(backendAddressPool?.id))),
          ...addressesOf(nodes(), family),
        ];
        return {
          addresses: enableFloatingIP ? [address ?? []].flat() : members(),
          slots: [slot(protocol, backendPort ?? frontendPort)],
          nodes: !enableFloatingIP,
        };
      },
    ),
  );
  // A node that has left keeps its entries until it is out of the pool.
  const leaving = served.some((to) => to.nodes) ? recorded.map((to) => ({ ...to, slots: [] })) : [];
  return mergeDestinations([...served, ...leaving].filter(({ addresses }) => addresses.length > 0)).filter(
    ({ slots }) => slots.length > 0,
  );
}

/** The claim that leaves nothing of the Service in the group. */
function departure(run: Run, { estate, service, holding }: Tenancy, served: Destination[]): Claim {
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
    departing: [
      ...served,
      ...addresses.flatMap((address) => (address ? { addresses: [address], slots: [], nodes: false } : [])),
    ],
    shared: addressesOfOthers(run.world, identity),
    remembered: ips.flatMap((ip) => addressOf(ip) ?? []),
  };
}

function leaving({ estate, holding, nodes }: Tenancy, side: Side, stage: Intent['stage']): Intent {
  return {
    estate,
    side,
    stage,
    identity: holding.identity,
    fronts: [],
    mark: {},
    keepsProbes: false,
    zones: [],
    nodes,
  };
}

const edit = (run: Run, intent: Intent) =>
  run.editBalancer(intent.side, (current) => reviseBalancer(current, intent));

/** Rules go first, so that nothing is ever open; then the security entries; and only then the addresses. */
async function finish(run: Run, tenancy: Tenancy, claim: Claim, staying?: Intent): Promise<void> {
  const { holding, service } = tenancy;
  const { identity } = holding;
  const isThere = (side: Side) =>
    holding.seats.some((seat) => seat.side === side) ||
    marksOf(run.world[side]).some(({ uid }) => identity.uids.includes(uid));
  const pending = run.changesGroup(claim);
  const left = SIDES.filter(
    (side) => side !== staying?.side && (isThere(side) || ((pending || !staying) && isBusy(run.world[side]))),
  );
  await allFinished(left.map((side) => edit(run, leaving(tenancy, side, pending ? 'serve' : 'release'))));
  if (pending) await run.claim(claim);
  if (pending && left.includes('internal')) await edit(run, leaving(tenancy, 'internal', 'release'));
  if (staying?.side === 'internal') await edit(run, { ...staying, stage: 'release' });
  const released = holding.ips.filter(({ id }) => !staying?.fronts.some(({ ipId }) => same(ipId, id)));
  await allFinished(
    released.map(({ id }) => run.editIp(id, (ip) => leaveIp(ip, identity, service, run.world))),
  );
}

export async function withdraw(run: Run, tenancy: Tenancy): Promise<void> {
  const served = servedNow(run, tenancy);
  const claim = departure(run, tenancy, served);
  // Once the rules are gone, only the ledger can lead back to some of the entries.
  if (served.length > 0 && run.changesGroup(claim)) await run.claim({ ...claim, destinations: served });
  await finish(run, tenancy, claim);
}

async function allocate(
  run: Run,
  situation: Situation,
  fronts: Front[],
  { records }: Holds,
): Promise<Front[]> {
  const { spec, estate } = situation;
  const zones = await run.zones(spec.side === 'public' && fronts.some(({ address }) => !address));
  return allFinished(
    fronts.map(async (front) => {
      if (!front.ipId) return front;
      if (spec.settings.ipGroup && !same(collectionOf(front.ipId), estate.ipsPath(spec.settings.ipGroup))) {
        run.notices.push(
          warning(
            'AddressNotMoved',
            `The public IP stays in its resource group, since a new one in ${spec.settings.ipGroup} would have another address.`,
          ),
        );
      }
      return {
        ...front,
        address: addressOf(
          await run.editIp(front.ipId, (ip) => reviseIp(ip, situation, front, { zones, records })),
        ),
      };
    }),
  );
}

/** What is not served yet is refused; what is served goes on, and its owner is told. */
function checkEnforced(run: Run, { access, destinations }: Claim, served: Destination[]): void {
  if (!access) return;
  const { group } = run.world;
  const loose = new FairleadError(
    'refused',
    `the security group ${group.name} is attached to no subnet or network interface, so it enforces nothing`,
    {
      fix: "Attach it to the nodes' subnet.",
      retryable: true,
    },
  );
  const everywhere = destinations.flatMap(({ addresses: [address = ''], slots }) =>
    slots.map((text): Opening => ({ address, slot: text, error: loose })),
  );
  const openings =
    group.properties.subnets?.length || group.properties.networkInterfaces?.length
      ? findOpenings(group, access, destinations)
      : everywhere;
  const fresh = openings.find(
    ({ address, slot: text }) =>
      !served.some(({ addresses, slots }) => addresses.includes(address) && slots.includes(text)),
  );
  if (fresh) throw fresh.error;
  const messages = new Set(openings.map(({ error }) => `${error.message}. ${error.fix}`));
  run.notices.push(...[...messages].map((message) => refusal('SourceRangesNotEnforced', message)));
}

/** With floating IP off a node may join only once the group admits its ports, so one that comes meanwhile waits. */
function memberSource(run: Run, { estate, nodes }: Tenancy, floats: boolean) {
  const known = eligibleNodes(estate, nodes());
  const guarded = !floats || new Ledger(tagsOf(run.world.group)).onNodes(estate.cluster.id).length > 0;
  const addresses = [...addressesOf(known, 'IPv4'), ...addressesOf(known, 'IPv6')];
  const isAdmitted = (node: Node) =>
    addresses.includes(memberAddress(node, 'IPv4') ?? memberAddress(node, 'IPv6') ?? '');
  return {
    guarded,
    addresses,
    members: () => eligibleNodes(estate, nodes()).filter((node) => !guarded || isAdmitted(node)),
  };
}

function locate(run: Run, { identity, side }: Intent, front: Front): string | undefined {
  const frontend = run.world[side]?.properties.frontendIPConfigurations.find((known) =>
    matchesFront(known, front, (name) => identity.owns(name)),
  );
  return front.address ?? (frontend && frontendAddress(frontend, run.world.ips));
}

async function place(run: Run, intent: Intent): Promise<void> {
  const { estate, side, identity, fronts, nodes } = intent;
  await edit(run, intent);
  if (estate.poolType(side) !== 'nodeIPConfiguration') return;
  for (const { family } of fronts.filter(({ rules }) => rules.length > 0)) {
    const name = poolFor(estate, side, run.world[side], identity, family);
    if (findPool(run.world[side], name)) await run.moveMembers(side, name, family, nodes);
  }
}

function flagBreaks(steps: Step[]): void {
  for (const step of steps)
    step.breaksTraffic =
      step.action !== 'create' &&
      ['frontend', 'rule', 'load balancer'].includes(step.resource) &&
      !step.changes?.some(({ field }) => field.startsWith('fairlead-'));
}

/** Brings the Service to its spec, and gives its addresses. */
export async function establish(run: Run, situation: Situation, tenancy: Tenancy): Promise<Front[]> {
  const { estate, spec, holding } = situation;
  const { side, security } = spec;
  const { identity, seats } = holding;
  const holds = findHolds(situation);
  run.notices.push(...holds.notices);
  const fronts = await allocate(run, situation, chooseFronts(situation, holds.has('address')), holds);

  const source = memberSource(
    run,
    tenancy,
    fronts.every(({ family }) => security.floats(family)),
  );
  const mark = { ...sharedMark(estate.cluster, identity), ...holds.records };
  const zones = await run.zones(
    side === 'internal' && fronts.some((front) => !seats.some(({ address }) => address === front.address)),
  );
  const markedIps = fronts.every(({ ipId, borrowed }) => ipId && !borrowed);
  const intent: Intent = {
    estate,
    side,
    identity,
    fronts,
    zones,
    stage: 'serve',
    mark: markedIps ? {} : mark,
    keepsProbes: holds.has('probe'),
    nodes: source.members,
  };
  const served = servedNow(run, tenancy);
  const base = departure(run, tenancy, served);
  const claim = (alsoAt: Destination[]): Claim => {
    const addresses = fronts.map((front) => locate(run, intent, front) ?? UNKNOWN[front.family]);
    return {
      ...base,
      mark,
      access: { ...security.access, deny: security.access.deny && !holds.has('deny') },
      destinations: mergeDestinations([
        ...addresses.flatMap((address) => destinationsFor(security, address, source.addresses)),
        ...alsoAt,
      ]),
      departing: [
        ...base.departing,
        ...addresses.map((address) => ({ addresses: [address], slots: [], nodes: false })),
      ],
      remembered: [
        ...base.remembered,
        ...addresses.filter((_, at) => fronts[at]?.ipId && !fronts[at].borrowed),
      ],
      joining: { clusterId: estate.cluster.id, addresses: source.addresses },
    };
  };

  if (security.narrows && side === 'internal' && fronts.some(({ address }) => !address))
    await edit(run, { ...intent, stage: 'prepare' });
  const opening = claim(security.writesRules ? served : []);
  if (!security.narrows && seats.length === 0 && !source.guarded && side === 'public') {
    await allFinished([run.claim(opening), place(run, intent)]);
  } else {
    await run.claim(opening);
    if (security.narrows) checkEnforced(run, claim([]), served);
    const movesPool = seats.some(
      (seat) =>
        seat.side === side &&
        seat.rules.some(
          ({ properties }) =>
            !same(
              nameOf(properties.backendAddressPool?.id),
              poolFor(estate, side, run.world[side], identity, seat.family),
            ),
        ),
    );
    if (movesPool) await place(run, { ...intent, stage: 'prepare' });
    await place(run, intent);
  }
  await finish(run, tenancy, claim([]), intent);

  if (
    seats.some(({ address, rules }) => rules.length > 0 && fronts.every((front) => front.address !== address))
  )
    flagBreaks(run.steps);
  if (source.members().length === 0)
    run.notices.push(warning('NoNodes', 'No node is eligible, so the members stay as they are.'));
  return fronts.map((front) => ({ ...front, address: locate(run, intent, front) }));
}
