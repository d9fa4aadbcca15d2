import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import type { Node } from '@fairlead/core';
import { commonAnnotations } from '@fairlead/core/internal';
import { has, type Backend } from './backend.ts';
import { addPortOverQuota, loseAddress, mistype, narrowBesideTypo, typos } from './scenarios.ts';
import { OFFICE } from './spec.ts';
import { comeToRest, slots, type Action, type Stage } from './stage.ts';
import type { Subject } from './subject.ts';

interface Scene extends Stage {
  slot: keyof Stage['placements'];
  subject: Subject;
  nodes: Node[];
  /** Runs a pass under faults. */
  stumble: () => unknown;
}

type Episode = [text: string, isPossible: boolean, play: (scene: Scene) => unknown];

const { moveTo, moveFrom } = commonAnnotations;
const SECOND = 'default/web in the second cluster';

async function makeAgain({ world, occupants, slot, subject, stumble }: Scene): Promise<void> {
  const ranges = world.has('sourceRanges') && !subject.spec.internal ? [OFFICE] : subject.spec.ranges;
  occupants.set(slot, world.makeAgain(subject, { ranges }));
  await stumble();
  await comeToRest(world);
}

async function pinOwnAddress({ world, subject }: Scene): Promise<void> {
  const { address, spec } = subject;
  if (!address || spec.internal || spec.pinned || world.ledger.isBorrowed(address)) return;
  await world.apply(subject.edit({ pinned: address }));
  world.ledger.allowKeeping(address);
}

/** The second cluster adopts from the first. It takes `default/web` only if it has none of its own. */
async function adopt({ world, occupants, placements, stumble }: Scene): Promise<void> {
  const controller = placements[SECOND].controller ?? assert.fail('there is no second cluster');
  const { cluster } = controller;
  const old = occupants.get('default/web');
  controller.cluster = { ...cluster, adoptFrom: [world.main.cluster.id] };
  await controller.start();
  if (old && !occupants.has(SECOND) && !old.spec.pinned) {
    const heir = world.declare(old.spec, { ...placements[SECOND], nodePortOffset: old.nodePortOffset });
    heir.restedAt = old.restedAt;
    heir.hasPredecessor = true;
    occupants.set(SECOND, heir).delete('default/web');
    await stumble();
    await world.converge([heir]);
    await world.apply(old.delete());
  }
  await world.converge();
  controller.cluster = cluster;
  await controller.start();
}

/** Moves `default/web` to the second cluster, if that has none of its own. Both have the same nodes. */
async function moveAway({ world, occupants, placements, stumble }: Scene): Promise<void> {
  const old = occupants.get('default/web');
  if (!old || occupants.has(SECOND) || old.spec.pinned) return;
  const { spec, nodePortOffset, restedAt } = old;
  const naming = (key: string, id = '') => ({ annotations: { ...spec.annotations, [key]: id } });
  await world.apply(old.edit(naming(moveTo.key, placements[SECOND].controller?.cluster.id)));
  const arriving = { ...spec, ...naming(moveFrom.key, world.main.cluster.id) };
  const heir = world.declare(arriving, { ...placements[SECOND], nodePortOffset });
  heir.restedAt = restedAt;
  heir.hasPredecessor = true;
  occupants.set(SECOND, heir).delete('default/web');
  await stumble();
  await world.converge([heir]);
  await world.apply(old.delete());
  await world.converge([heir.edit({ annotations: spec.annotations })]);
}

async function shareThePool({ world, subject, nodes }: Scene): Promise<void> {
  const machine = world.simulator.addNode();
  world.referee.bystanders.push(machine);
  world.simulator.meddle.addMember?.(subject.address ?? '', machine);
  world.nodes = nodes;
  await world.converge();
  // A Service whose ranges admit none of the referee's sources shows no member.
  if (world.referee.packetFor(subject).from)
    world.referee.expectTargets(subject, [...nodes, machine], "with another's machine in the pool");
  world.simulator.removeNode(machine.metadata.name);
  world.referee.bystanders.pop();
  await world.converge();
}

function episodesOf(backend: Backend): Episode[] {
  const hasQuota = has(backend, 'listenerQuota', 'severalPorts');
  const isOwnPublic = ({ world, subject: { spec, address = '' } }: Scene) =>
    !spec.internal && !spec.pinned && !world.ledger.isBorrowed(address);
  return [
    ...Object.entries(typos(backend)).map(([where, typo]): Episode => [
      `has a typo in ${where} while the nodes change`,
      true,
      ({ world, subject, nodes }) => mistype(world, subject, typo, nodes),
    ]),
    ['narrows beside a typo', true, ({ world, subject, nodes }) => narrowBesideTypo(world, subject, nodes)],
    ['adds a port over quota', hasQuota, (on) => addPortOverQuota(on.world, on.subject, on.nodes, false)],
    ['changes a port over quota', hasQuota, (on) => addPortOverQuota(on.world, on.subject, on.nodes, true)],
    ['is forced away and made again', has(backend, 'marks'), makeAgain],
    ['pins its own address', has(backend, 'pinnedAddress'), pinOwnAddress],
    ['loses its address', true, (on) => isOwnPublic(on) && loseAddress(on.world, on.subject)],
    ['sees the second cluster adopt from the first', has(backend, 'adoption'), adopt],
    ['sees default/web move to the second cluster', has(backend, 'adoption'), moveAway],
    ["gets another's machine in its pool", backend.sharesPools ?? false, shareThePool],
  ];
}

/** Longer steps of a run. Each brings all to rest, and then tells one story about one Service. */
export function episodes(backend: Backend, passing: fc.Arbitrary<Action>): fc.Arbitrary<Action> {
  const possible = fc.constantFrom(...episodesOf(backend).filter(([, isPossible]) => isPossible));
  const chosen = fc.subarray([0, 1, 2, 3], { minLength: 1 });
  return fc.tuple(slots, possible, chosen, passing).map(([slot, [text, , play], indexes, pass]) => ({
    text: `all comes to rest, and ${slot} ${text} (if needed: nodes ${indexes.join(', ')}; ${pass.text})`,
    async take(stage) {
      await comeToRest(stage.world);
      const subject = stage.occupants.get(slot);
      const nodes = stage.world.machines.filter((_, index) => indexes.includes(index));
      if (subject) await play({ ...stage, slot, subject, nodes, stumble: () => pass.take(stage) });
    },
  }));
}
