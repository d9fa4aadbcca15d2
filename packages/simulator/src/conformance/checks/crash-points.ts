import { explain } from '@fairlead/core';
import type { SimulatedRequest } from '../../cloud.ts';
import { has, type Capability } from '../backend.ts';
import type { Checks } from '../check.ts';
import { expectNoMore } from '../ledger.ts';
import { HTTP, HTTPS, MOVED_HTTP, OFFICE, PARTNER, SYSLOG, type Spec } from '../spec.ts';
import type { Subject } from '../subject.ts';
import type { Mishap, Saboteur, World } from '../world.ts';

/** Outlasts the HTTP client's own retries, and lets a poll recover in the end. */
const FAILURES_IN_A_ROW = 4;

/** The first request with this label once so many writes have been made. */
interface Point extends Pick<SimulatedRequest, 'label' | 'kind'> {
  writesBefore: number;
}

const CRASH: Mishap = { type: 'crash', applied: true };
const FAIL: Mishap = { type: 'fail', status: 500 };

interface Scenario {
  /** Brings the world to rest, and then asks for the change. */
  arrange: () => Promise<Subject>;
  /** What its owner does after the crash, before any pass resumes. */
  recant?: (subject: Subject) => unknown;
}

const EDITS: [name: string, needs: Capability[], from: Partial<Spec>, to: Partial<Spec>][] = [
  ['adding a port', ['severalPorts'], { ports: [HTTP] }, { ports: [HTTP, HTTPS] }],
  ['adding a UDP port', ['severalPorts', 'udp'], { ports: [HTTP] }, { ports: [HTTP, SYSLOG] }],
  ['removing a port', ['severalPorts'], { ports: [HTTP, HTTPS] }, { ports: [HTTPS] }],
  ['changing a port', [], { ports: [HTTP] }, { ports: [HTTPS] }],
  ['changing a node port', [], { ports: [HTTP] }, { ports: [MOVED_HTTP] }],
  ['changing affinity', ['clientIpAffinity'], { affinity: false }, { affinity: true }],
  ['changing the traffic policy', [], { local: false }, { local: true }],
  ['adding ranges', ['sourceRanges'], { ranges: undefined }, { ranges: [OFFICE] }],
  ['changing ranges', ['sourceRanges'], { ranges: [OFFICE] }, { ranges: [OFFICE, PARTNER] }],
  ['replacing ranges', ['sourceRanges'], { ranges: [OFFICE] }, { ranges: [PARTNER] }],
  ['lifting ranges', ['sourceRanges'], { ranges: [OFFICE] }, { ranges: undefined }],
  ['turning internal', ['internal'], { internal: false }, { internal: true }],
  ['turning public', ['internal'], { internal: true }, { internal: false }],
];

export const crashPoints: Checks = (check, backend) => {
  const restricted = { ranges: has(backend, 'sourceRanges') ? [OFFICE] : undefined };
  const anew = async (world: World) => {
    await world.deleteAll();
    return world.declare(restricted);
  };

  check('creating', (world) => tryEachPoint(world, { arrange: () => anew(world) }));
  check('creating, and then deleting', (world) =>
    tryEachPoint(world, { arrange: () => anew(world), recant: (web) => web.delete() }),
  );
  check('deleting', (world) =>
    tryEachPoint(world, { arrange: async () => (await world.create(restricted)).delete() }),
  );

  for (const [name, needs, from, to] of EDITS) {
    if (!has(backend, ...needs)) continue;
    const edit = (world: World) => {
      // With ranges in force, a part that serves too early shows as an exposure.
      const web = world.declare({ ...restricted, ...from });
      return { arrange: () => world.apply(web.edit(from)).then(() => web.edit(to)) };
    };
    check(name, (world) => tryEachPoint(world, edit(world)));
    check(`${name}, and then undoing it`, (world) =>
      tryEachPoint(world, { ...edit(world), recant: (web) => web.edit(from) }),
    );
  }

  check('changing nodes', (world) => {
    const web = world.declare(restricted);
    const arrange = async () => {
      world.nodes = world.machines.slice(0, 1);
      await world.apply(web);
      world.nodes = world.machines.slice(1, 2);
      return web;
    };
    return tryEachPoint(world, { arrange });
  });

  if (!has(backend, 'pinnedAddress')) return;
  check('pinning another address', (world) => {
    const pinned = world.ledger.reserveAddress();
    const arrange = async () => {
      await world.deleteAll();
      return (await world.create(restricted)).edit({ pinned });
    };
    return tryEachPoint(world, { arrange });
  });
};

async function tryEachPoint(world: World, { arrange, recant }: Scenario): Promise<void> {
  const points: Point[] = [];
  const rehearsed = await arrange();
  await world.pass([rehearsed], recordInto(points));
  recant?.(rehearsed);
  await world.converge();
  const needed = await world.ledger.census();

  for (const point of points) {
    for (const mishap of mishapsAt(point, recant !== undefined)) {
      try {
        const subject = await arrange();
        await world.pass([subject], strike(point, mishap));
        if (mishap !== CRASH) await world.restart();
        recant?.(subject);
        await world.converge();
        expectNoMore(await world.ledger.census(), needed);
      } catch (cause) {
        const where = `${mishap.type} at ${point.label}, after ${point.writesBefore} writes`;
        throw new Error(`${explain(cause)}\nCrash point: ${where}`, { cause });
      }
    }
  }
}

/** Notes each write, and each kind of read once between two writes: its repeats are polls. */
function recordInto(points: Point[]): Saboteur {
  const seen = new Set<string>();
  let writesBefore = 0;
  return ({ kind, label }) => {
    const read = `${label} ${writesBefore}`;
    if (kind === 'write' || !seen.has(read)) points.push({ kind, label, writesBefore });
    if (kind === 'write') writesBefore++;
    else seen.add(read);
    return undefined;
  };
}

/** A crash before a request, or at a read, leaves the cloud as a crash after the last write does. */
function mishapsAt({ kind }: Point, crashesOnly: boolean): Mishap[] {
  if (kind !== 'write') return crashesOnly ? [] : [FAIL];
  return crashesOnly ? [CRASH] : [CRASH, FAIL, { type: 'lose-reply' }];
}

function strike(point: Point, mishap: Mishap): Saboteur {
  let [writes, struck] = [0, 0];
  return ({ kind, label }) => {
    const isDue = label === point.label && writes >= point.writesBefore;
    if (kind === 'write') writes++;
    return isDue && ++struck <= (mishap === FAIL ? FAILURES_IN_A_ROW : 1) ? mishap : undefined;
  };
}
