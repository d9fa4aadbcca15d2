import { allFinished, warning, type IpFamily, type Node, type Step } from '@fairlead/core';
import { collectionOf, nameOf, same } from '../api/ids.ts';
import { isBusy } from '../api/resources.ts';
import { destinationsFor } from '../security/access.ts';
import type { Claim } from '../security/claims.ts';
import { Ledger } from '../security/ledger.ts';
import { marksOf, sharedMark, tagsOf } from '../tags.ts';
import { chooseFronts, matchesFront, type Front, type Situation } from './addresses.ts';
import { hasRestrictions, heldOutNotice } from './coverage.ts';
import {
  addressesOf,
  checkEnforced,
  departure,
  overlaps,
  servedNow,
  whileServing,
  wholeOf,
  type Tenancy,
} from './entries.ts';
import { SIDES, type Side } from './estate.ts';
import { addressOf, frontendAddress, type Seat } from './holding.ts';
import { findHolds, type Holds } from './holds.ts';
import { eligibleNodes, findPool, isAbandoned, memberAddress, poolFor } from './pools.ts';
import { leaveIp, reviseIp } from './public-ips.ts';
import { countRules, leaving, reviseBalancer, type Intent } from './revise.ts';
import type { Run } from './run.ts';
import { memberAddresses } from './steps.ts';

/** Stands in a plan for an address that Azure has yet to allocate. */
const UNKNOWN: Record<IpFamily, string> = { IPv4: '<new>', IPv6: '<new::>' };

const edit = (run: Run, intent: Intent) =>
  run.editBalancer(intent.side, (current) => reviseBalancer(current, intent));

const leave = (run: Run, { estate, holding: { identity } }: Tenancy, side: Side, stage: Intent['stage']) =>
  edit(run, leaving({ estate, side, identity, stage }));

/** Rules go first, so that nothing is ever open; then the security entries; and only then the addresses. */
async function tidy(run: Run, tenancy: Tenancy, claim: Claim, staying?: Intent): Promise<void> {
  const { identity, seats, ips } = tenancy.holding;
  const pending = run.changesGroup(claim);
  const isThere = (side: Side) =>
    seats.some((seat) => seat.side === side) ||
    marksOf(run.world[side]).some(({ uid }) => identity.uids.includes(uid));
  // A busy load balancer may still be taking the Service's rules out.
  const mayBeThere = (side: Side) => isThere(side) || ((pending || !staying) && isBusy(run.world[side]));
  const mayHaveBeen = (side: Side) => !staying || (side === 'public' && ips.length > 0);
  const left = SIDES.filter(
    (side) =>
      side !== staying?.side &&
      (mayBeThere(side) || (mayHaveBeen(side) && isAbandoned(tenancy.estate, side, run.world[side]))),
  );
  await allFinished(left.map((side) => leave(run, tenancy, side, pending ? 'serve' : 'release')));
  if (pending) await run.claim(claim);
  if (pending && left.includes('internal')) await leave(run, tenancy, 'internal', 'release');
  if (staying?.side === 'internal') await edit(run, { ...staying, stage: 'release' });
  const released = ips.filter(({ id }) => !staying?.fronts.some(({ ipId }) => same(ipId, id)));
  await allFinished(
    released.map(({ id }) =>
      run.editIp(id, (ip) => leaveIp(ip, tenancy.estate.cluster, identity, tenancy.service, run.world)),
    ),
  );
}

export async function withdraw(run: Run, tenancy: Tenancy): Promise<void> {
  const served = servedNow(run.world, tenancy);
  const claim = departure(run.world, tenancy, served);
  // Once the rules are gone, only the ledger can lead back to some of the entries.
  if (served.length > 0) await run.claim(whileServing(claim, served));
  await tidy(run, tenancy, claim);
}

async function allocate(run: Run, situation: Situation, holds: Holds): Promise<Front[]> {
  const { spec, estate } = situation;
  const { ipGroup } = spec.settings;
  const fronts = chooseFronts(situation, holds.has('address'));
  const zones = await run.zones(spec.side === 'public' && fronts.some(({ address }) => !address));
  return allFinished(
    fronts.map(async (front) => {
      if (!front.ipId) return front;
      if (ipGroup && !same(collectionOf(front.ipId), estate.ipsPath(ipGroup))) {
        run.notices.push(
          warning(
            'AddressNotMoved',
            `The public IP stays in its resource group, since a new one in ${ipGroup} would have another address.`,
          ),
        );
      }
      const ip = await run.editIp(front.ipId, (current) =>
        reviseIp(current, situation, front, { zones, records: holds.records }),
      );
      return { ...front, address: addressOf(ip) };
    }),
  );
}

/** With floating IP off a node may join only once the group admits its ports, so one that comes meanwhile waits. */
function memberSource(run: Run, { estate, nodes }: Tenancy, { spec }: Situation) {
  const known = eligibleNodes(estate, nodes());
  const floats = spec.halves.every(({ family }) => spec.security.floats(family));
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

/** All Services share a pool, so while one is restricted, no pass adds a node that the group does not cover. */
async function screening(
  run: Run,
  tenancy: Tenancy,
  { spec }: Situation,
): Promise<Pick<Intent, 'screen' | 'mayJoin'>> {
  const { estate, holding, findUncovered } = tenancy;
  const { side, halves, security } = spec;
  const known = eligibleNodes(estate, tenancy.nodes());
  const addresses = (nodes: Node[]) => halves.flatMap(({ family }) => addressesOf(nodes, family));
  if (!security.narrows && !hasRestrictions(run.world, side, addresses(known))) return {};
  async function screen(newcomers: readonly Node[]) {
    const barred = await findUncovered(newcomers);
    if (barred.length > 0) run.notices.push(heldOutNotice(run.world.group, barred));
    return barred;
  }
  if (estate.poolType(side) !== 'nodeIP') return { screen };
  const pools = halves.map(({ family }) => poolFor(estate, side, run.world[side], holding.identity, family));
  const present = new Set(pools.flatMap((name) => memberAddresses(findPool(run.world[side], name))));
  const isNew = (node: Node) => addresses([node]).some((address) => !present.has(address));
  const barred = new Set(await screen(known.filter(isNew)));
  return { mayJoin: new Set(addresses(known.filter((node) => !barred.has(node)))) };
}

function locate(run: Run, { identity, side }: Intent, front: Front): string | undefined {
  if (front.address) return front.address;
  const frontend = run.world[side]?.properties.frontendIPConfigurations.find((known) =>
    matchesFront(known, front, (name) => identity.owns(name)),
  );
  return frontend && frontendAddress(frontend, run.world.ips);
}

async function place(run: Run, intent: Intent): Promise<void> {
  const { estate, side, identity, fronts } = intent;
  await edit(run, intent);
  if (estate.poolType(side) !== 'nodeIPConfiguration') return;
  for (const { family } of fronts.filter(({ rules }) => rules.length > 0)) {
    const name = poolFor(estate, side, run.world[side], identity, family);
    if (findPool(run.world[side], name)) await run.moveMembers(side, name, family, intent);
  }
}

function changesPool(run: Run, { estate, side, identity }: Intent, seat: Seat): boolean {
  const wanted = poolFor(estate, side, run.world[side], identity, seat.family);
  return (
    seat.side === side &&
    seat.rules.some(({ properties }) => !same(nameOf(properties.backendAddressPool?.id), wanted))
  );
}

function flagBreak(step: Step): void {
  const takesDown = step.action === 'delete' && step.resource === 'load balancer';
  step.breaksTraffic =
    takesDown || (step.action !== 'create' && ['frontend', 'rule'].includes(step.resource));
}

/** What the Service wants of its load balancer and of the group, once its public IPs exist. */
async function prepare(run: Run, situation: Situation, tenancy: Tenancy) {
  const { estate, spec, holding } = situation;
  const { side, security } = spec;
  const { identity, seats } = holding;
  const holds = findHolds(situation);
  run.notices.push(...holds.notices);
  const fronts = await allocate(run, situation, holds);
  const { guarded, addresses: nodeAddresses, members: nodes } = memberSource(run, tenancy, situation);
  const mark = { ...sharedMark(estate.cluster, identity), ...holds.records };
  const zones = await run.zones(
    side === 'internal' && fronts.some((front) => seats.every(({ address }) => address !== front.address)),
  );
  const isMarked = ({ ipId, borrowed }: Front) => Boolean(ipId) && !borrowed;
  const intent: Intent = {
    estate,
    side,
    identity,
    fronts,
    zones,
    nodes,
    ...(await screening(run, tenancy, situation)),
    stage: 'serve',
    mark: fronts.every(isMarked) ? {} : mark,
    keepsProbes: holds.has('probe'),
    rulesElsewhere: countRules(run.world[side === 'public' ? 'internal' : 'public']),
  };

  const served = servedNow(run.world, tenancy);
  const base = departure(run.world, tenancy, served);
  const addressFor = (front: Front) => locate(run, intent, front) ?? UNKNOWN[front.family];
  /** Ask again once a private address has been assigned. */
  const claim = (): Claim => ({
    ...base,
    mark,
    access: { ...security.access, deny: security.access.deny && !holds.has('deny') },
    destinations: fronts.flatMap((front) => destinationsFor(security, addressFor(front), nodeAddresses)),
    departing: [...base.departing, ...fronts.map(addressFor).map(wholeOf)],
    remembered: [...base.remembered, ...fronts.filter(isMarked).map(addressFor)],
    joining: { clusterId: estate.cluster.id, addresses: nodeAddresses },
  });
  return { intent, claim, served, guarded };
}

/** Brings the Service to its spec, and gives its addresses. */
export async function establish(run: Run, situation: Situation, tenancy: Tenancy): Promise<Front[]> {
  const { intent, claim, served, guarded } = await prepare(run, situation, tenancy);
  const { side, fronts } = intent;
  const { narrows } = situation.spec.security;
  const { seats } = situation.holding;

  // The public frontend would get the internal one's sources too, where both lead to the same node ports.
  const closesFirst =
    side === 'internal' &&
    seats.some((seat) => seat.side === 'public') &&
    served.some((to) => to.nodes && overlaps(to, claim().destinations));
  const needsAddress = narrows && side === 'internal' && fronts.some(({ address }) => !address);
  if (needsAddress || closesFirst) await edit(run, { ...intent, stage: 'prepare' });
  if (closesFirst) await leave(run, tenancy, 'public', 'serve');

  if (side === 'public' && !narrows && !guarded && seats.length === 0) {
    await allFinished([run.claim(claim()), place(run, intent)]);
  } else {
    await run.claim(whileServing(claim(), served));
    if (narrows) {
      const uncovered = await tenancy.findUncovered(intent.nodes());
      run.notices.push(...checkEnforced(run.world.group, claim(), served, uncovered));
    }
    if (seats.some((seat) => changesPool(run, intent, seat)))
      await place(run, { ...intent, stage: 'prepare' });
    await place(run, intent);
  }
  await tidy(run, tenancy, claim(), intent);

  const isLeft = ({ address, rules }: Seat) =>
    rules.length > 0 && fronts.every((front) => front.address !== address);
  if (seats.some(isLeft)) run.steps.forEach(flagBreak);
  if (intent.nodes().length === 0)
    run.notices.push(warning('NoNodes', 'No node is eligible, so the members stay as they are.'));
  return fronts.map((front) => ({ ...front, address: locate(run, intent, front) }));
}
