import { FairleadError, isPublished, KeyedLock, publishedAddresses, warning } from '@fairlead/core';
import type { Applied, Draft, Pass, Reconciler } from '@fairlead/core';
import { strayAnnotations } from '../annotations.ts';
import { lower } from '../api/ids.ts';
import { publicIp } from '../api/resources.ts';
import { inRanges, type Front } from './addresses.ts';
import { Company } from './company.ts';
import { establish, withdraw } from './converge.ts';
import { coverageOf } from './coverage.ts';
import type { Tenancy } from './entries.ts';
import type { Estate, World } from './estate.ts';
import { addressOf, findHolding, type Holding } from './holding.ts';
import { usualIpName } from './names.ts';
import { Room } from './room.ts';
import { Run } from './run.ts';
import { Spares } from './spares.ts';
import { readSpec, type Spec } from './spec.ts';

interface AzureDraft extends Draft {
  /** Walks the stages in earnest. Undefined if others were in the way, and it has to be planned again. */
  perform(): Promise<Applied | undefined>;
  /** Addresses that the Service joins or leaves. */
  moving: string[];
  /** Whether one of them can have other Services on it. */
  contested: boolean;
}

/** The deletions that have found their Service's address, and need not ask for it by name afterwards. */
const listed = new WeakSet<Pass>();

/** A list can lag behind a create, and a deletion that believed it would leave the address behind. */
async function observeForDeletion(
  estate: Estate,
  pass: Pass,
  find: (world: World) => Holding,
): Promise<World> {
  const world = await estate.observe(pass, { everywhere: true });
  const { ips, seats, identity } = find(world);
  if (ips.length > 0 && ips.length >= (pass.service.spec.ipFamilies?.length ?? 1)) listed.add(pass);
  if (listed.has(pass) || ips.length > 0 || seats.some(({ side, ip }) => side === 'internal' || ip))
    return world;
  const ids = ['', '-IPv6'].map(
    (suffix) => `${estate.ipsPath()}/${usualIpName(estate.cluster, identity)}${suffix}`,
  );
  const found = await Promise.all(ids.map((id) => estate.connection.arm.get(id, publicIp, pass)));
  return {
    ...world,
    ips: new Map([...world.ips, ...found.flatMap((ip) => (ip ? [[lower(ip.id), ip] as const] : []))]),
  };
}

async function lostAddresses(
  estate: Estate,
  pass: Pass,
  spec: Spec,
  { seats, ips }: Holding,
): Promise<string[]> {
  if (spec.side === 'public' || seats.length + ips.length > 0 || !isPublished(pass.service)) return [];
  const { addressPrefix, addressPrefixes } =
    (await estate.readSubnet(spec.settings.subnet, pass))?.properties ?? {};
  return publishedAddresses(pass.service).filter((address) =>
    inRanges(address, addressPrefix ? [addressPrefix] : (addressPrefixes ?? [])),
  );
}

function checkComplete({ seats, takenBy }: Holding, pass: Pass): void {
  if (takenBy && pass.goal === 'present') {
    throw new FairleadError('refused', `the cluster ${takenBy} has taken this Service's address over`, {
      fix: `Delete the Service here, or take the address back with --adopt-from=${takenBy}.`,
    });
  }
  const unread = seats.find(({ side, ip }) => side === 'public' && !ip);
  if (unread && !takenBy)
    throw new FairleadError(
      'conflict',
      `the public IP of the frontend ${unread.frontend.name} is not listed`,
    );
}

/** The notices that a rehearsal cannot give. */
const FROM_WRITES = ['MemberNotMoved', 'AddressNotReleased'];

function result(pass: Pass, fronts: Front[], run: Run): Applied {
  const ingress = fronts.flatMap(({ address }) => (address ? { ip: address } : []));
  const lost = publishedAddresses(pass.service).filter((address) =>
    ingress.every(({ ip }) => ip !== address),
  );
  const moved =
    fronts.length > 0 && lost.length > 0
      ? [warning('AddressChanged', `The Service no longer has the address ${lost.join(' and ')}.`)]
      : [];
  return fronts.length === 0
    ? {}
    : {
        status: { ingress },
        notices: [...moved, ...run.notices.filter(({ reason }) => FROM_WRITES.includes(reason))],
      };
}

/** What the passes of all Services share. */
interface Shared {
  estate: Estate;
  room: Room;
  company: Company;
  spares: Spares;
}

async function plan({ estate, room, company, spares }: Shared, pass: Pass): Promise<AzureDraft> {
  const { settled } = room;
  const { service } = pass;
  const spec = pass.goal === 'present' ? readSpec(service, estate.connection.config) : undefined;
  const services = pass.services?.() ?? [];
  const find = (world: World) =>
    findHolding(world, estate.cluster, service, { adopts: spec !== undefined, services });
  const world = spec
    ? await estate.observe(pass, { ipGroup: spec.side === 'public' ? spec.settings.ipGroup : undefined })
    : await observeForDeletion(estate, pass, find);
  const holding = find(world);
  checkComplete(holding, pass);
  const tenancy: Tenancy = {
    estate,
    service,
    holding,
    nodes: () => (pass.dryRun && spec ? pass.nodes() : estate.newestNodes()),
    findUncovered: coverageOf(estate, world.group, pass),
  };
  const situation = spec && {
    estate,
    world,
    service,
    services,
    spec,
    holding,
    lostAddresses: await lostAddresses(estate, pass, spec, holding),
  };

  async function walk(mode: 'rehearse' | 'write') {
    const run = new Run(estate, company, world, { signal: pass.signal, priority: pass.priority }, mode);
    if (holding.takenBy) return { run, fronts: [] };
    const fronts = situation ? await establish(run, situation, tenancy) : [];
    if (!situation) await withdraw(run, tenancy);
    await spares.release(run, holding.identity, mode === 'write' && situation !== undefined);
    return { run, fronts };
  }

  const rehearsal = await walk('rehearse');
  const { run, fronts } = rehearsal;
  const joined = fronts.filter(({ joins }) => joins);
  const isLeft = (address: string | undefined) => fronts.every((front) => front.address !== address);
  const left = [...holding.seats.map(({ address }) => address), ...holding.ips.map(addressOf)].filter(isLeft);
  return {
    steps: run.steps,
    notices: [
      ...(spec ? strayAnnotations(service) : []),
      ...new Map(run.notices.map((notice) => [notice.message, notice])).values(),
    ],
    rebuilds: spec && isPublished(service) && holding.seats.length === 0 && run.steps.length > 0,
    moving: [...new Set([...joined.map(({ address }) => address), ...left])]
      .filter((address) => address !== undefined)
      .sort(),
    contested: joined.length > 0 || holding.seats.some(({ shared, address }) => shared && isLeft(address)),
    async perform() {
      const demand = { settled, before: world, after: run.world };
      const walked = run.hasWork ? await room.admit(demand, () => walk('write'), pass) : rehearsal;
      return walked && result(pass, walked.fronts, walked.run);
    },
  };
}

export function createReconciler(estate: Estate): Reconciler<AzureDraft> {
  const addresses = new KeyedLock();
  const shared = { estate, room: new Room(), company: new Company(estate), spares: new Spares(estate) };
  const begun = new WeakSet<Pass>();
  return {
    plan(pass) {
      if (pass.goal === 'present' && !pass.dryRun && !begun.has(pass))
        estate.newestNodes = () => pass.nodes();
      begun.add(pass);
      return plan(shared, pass);
    },
    /** Services join and leave an address one at a time, so that the last to leave knows that it is the last. */
    apply(draft, pass) {
      const work = async () => {
        let applied = draft.contested ? undefined : await draft.perform();
        while (!applied) applied = await (await plan(shared, pass)).perform();
        return applied;
      };
      return draft.moving.reduceRight(
        (inner, address) => () => addresses.run(address, inner, pass.signal),
        work,
      )();
    },
  };
}
