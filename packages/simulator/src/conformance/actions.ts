import * as fc from 'fast-check';
import { commonAnnotations } from '@fairlead/core/internal';

import { has, type Backend, type Capability } from './backend.ts';
import { episodes } from './episodes.ts';
import { HTTP, HTTPS, MOVED_HTTP, OFFICE, PARTNER, SYSLOG, type Spec } from './spec.ts';
import { comeToRest, pending, slots, type Action } from './stage.ts';
import { SLOW_MS, type Mishap, type World } from './world.ts';

type Edit = [text: string, needs: Capability[], change: (world: World) => Partial<Spec>];

const EDITS: Edit[] = [
  ['port 80', [], () => ({ ports: [HTTP] })],
  ['port 443', [], () => ({ ports: [HTTPS] })],
  ['port 80 on another node port', [], () => ({ ports: [MOVED_HTTP] })],
  ['ports 80 and 443', ['severalPorts'], () => ({ ports: [HTTP, HTTPS] })],
  ['ports 443 and 80', ['severalPorts'], () => ({ ports: [HTTPS, HTTP] })],
  ['ports 80 and 514/UDP', ['severalPorts', 'udp'], () => ({ ports: [HTTP, SYSLOG] })],
  ['no ranges', ['sourceRanges'], () => ({ ranges: undefined })],
  [`range ${OFFICE}`, ['sourceRanges'], () => ({ ranges: [OFFICE] })],
  [`range ${PARTNER}`, ['sourceRanges'], () => ({ ranges: [PARTNER] })],
  [`ranges ${OFFICE} and ${PARTNER}`, ['sourceRanges'], () => ({ ranges: [OFFICE, PARTNER] })],
  ["the nodes' range", ['sourceRanges'], (world) => ({ ranges: [`${world.referee.insider}/32`, OFFICE] })],
  ['an internal address', ['internal'], () => ({ internal: true, pinned: undefined })],
  ['any public address', [], () => ({ internal: false, pinned: undefined })],
  ['a pinned address', ['pinnedAddress'], (world) => ({ internal: false, pinned: reserve(world) })],
  ['ClientIP affinity', ['clientIpAffinity'], () => ({ affinity: true })],
  ['no affinity', [], () => ({ affinity: false })],
  ['the Local policy', [], () => ({ local: true })],
  ['the Cluster policy', [], () => ({ local: false })],
];

const MISHAPS: Record<string, Mishap> = {
  ...Object.fromEntries(
    [409, 412, 429, 500, 503].map((status) => [`gets a ${status}`, { type: 'fail', status }]),
  ),
  'is dropped': { type: 'drop' },
  'loses its reply': { type: 'lose-reply' },
  'is never sent, in a crash': { type: 'crash', applied: false },
  'is the last before a crash': { type: 'crash', applied: true },
};

function reserve(world: World): string {
  world.simulator.meddle.limitAddresses(undefined);
  return world.ledger.reserveAddress();
}

function editing(backend: Backend): fc.Arbitrary<Action> {
  const possible = fc.constantFrom(...EDITS.filter(([, needs]) => has(backend, ...needs)));
  return fc.tuple(slots, fc.array(possible, { minLength: 1, maxLength: 2 })).map(([slot, edits]) => ({
    text: `${slot} asks for ${edits.map(([text]) => text).join(', ')}`,
    take(stage) {
      const change = edits.reduce<Partial<Spec>>((sum, [, , edit]) => ({ ...sum, ...edit(stage.world) }), {});
      if (stage.occupants.get(slot)?.edit(change)) return;
      // A long run loses many load balancers, and the hold on a mass rebuild has a check of its own.
      const annotations = { [commonAnnotations.rebuild.key]: 'true' };
      stage.occupants.set(slot, stage.world.declare({ ...change, annotations }, stage.placements[slot]));
    },
  }));
}

const deleting = slots.map<Action>((slot) => ({
  text: `${slot} is deleted`,
  take({ occupants }) {
    occupants.get(slot)?.delete();
    occupants.delete(slot);
  },
}));

const changingNodes = fc.subarray([0, 1, 2, 3], { minLength: 1 }).map<Action>((chosen) => ({
  text: `the nodes become ${chosen.join(', ')}`,
  take: ({ world }) => (world.nodes = world.machines.filter((_, index) => chosen.includes(index))),
}));

const mishap = fc.record({
  kind: fc.constantFrom('write', 'read'),
  number: fc.integer({ min: 1, max: 6 }),
  what: fc.constantFrom(...Object.keys(MISHAPS)),
});
const staleRead = fc.record({
  kind: fc.constant('read'),
  number: fc.integer({ min: 1, max: 10 }),
  what: fc.constant('is stale'),
});

const passing = fc
  .array(fc.oneof(mishap, mishap, mishap, staleRead), { maxLength: 2 })
  .map<Action>((mishaps) => ({
    text: ['a pass runs', ...mishaps.map(({ kind, number, what }) => `${kind} ${number} ${what}`)].join('; '),
    take({ world }) {
      const counts = { login: 0, read: 0, write: 0 };
      return world.pass(pending(world), ({ kind }) => {
        const number = ++counts[kind];
        const due = mishaps.find((one) => one.kind === kind && one.number === number);
        return due && (MISHAPS[due.what] ?? { type: 'stale' });
      });
    },
  }));

function drifting(backend: Backend): fc.Arbitrary<Action> {
  const damage = fc.constantFrom('dropMember', 'deleteLoadBalancer', 'openToAll');
  const possible = damage.filter((how) => how !== 'openToAll' || has(backend, 'sourceRanges'));
  return fc.tuple(slots, possible).map(([slot, how]) => ({
    text: `all comes to rest, and someone does ${how} to ${slot}`,
    async take({ world, occupants }) {
      await comeToRest(world);
      const subject = occupants.get(slot);
      if (subject && (how !== 'openToAll' || subject.spec.ranges)) world.meddle(how, subject);
    },
  }));
}

const SURROUNDINGS: Action[] = [
  { text: 'the controllers restart', take: ({ world }) => world.restart() },
  { text: 'tokens expire', take: ({ world }) => world.simulator.meddle.expireTokens() },
  { text: 'the address quota fills up', take: ({ world }) => world.simulator.meddle.limitAddresses(0) },
  { text: 'lists lose their order', take: ({ world }) => world.simulator.tune({ shuffleLists: true }) },
  { text: 'operations end at once', take: ({ world }) => world.simulator.tune({ delayMs: 0 }) },
  { text: 'operations take long', take: ({ world }) => world.simulator.tune({ delayMs: SLOW_MS }) },
  { text: 'a stranger moves in', take: ({ world }) => world.referee.addStrangers(1) },
];

export function actions(backend: Backend): fc.Arbitrary<Action> {
  const resting: Action = { text: 'all comes to rest', take: ({ world }) => comeToRest(world) };
  return fc.oneof(
    { weight: 7, arbitrary: editing(backend) },
    { weight: 6, arbitrary: passing },
    { weight: 3, arbitrary: fc.constant(resting) },
    { weight: 3, arbitrary: fc.constantFrom(...SURROUNDINGS) },
    { weight: 1, arbitrary: changingNodes },
    { weight: 1, arbitrary: deleting },
    { weight: 1, arbitrary: drifting(backend) },
    { weight: 2, arbitrary: episodes(backend, passing) },
  );
}
