import assert from 'node:assert/strict';
import { commonAnnotations } from '@fairlead/core/internal';
import { has } from '../backend.ts';
import { expectRefusal, onWrite, type Check, type Checks } from '../check.ts';
import type { Controller } from '../controller.ts';
import { expectNoMore } from '../ledger.ts';
import { addressesOf, NodeWatch } from '../node-watch.ts';
import { reasonsIn } from '../scenarios.ts';
import { OFFICE } from '../spec.ts';
import type { Subject } from '../subject.ts';
import type { World } from '../world.ts';

export const moves: Checks = (check, backend) => {
  if (has(backend, 'adoption')) movesBetweenClusters(check);
};

const { moveTo, moveFrom, moveWithBreak, targets } = commonAnnotations;
const to = ({ cluster }: Controller) => ({ annotations: { [moveTo.key]: cluster.id } });
const from = ({ cluster }: Controller) => ({ annotations: { [moveFrom.key]: cluster.id } });

/** Blue serves. Green has other nodes, and a Service of the same name that asks for blue's load balancer. */
async function blueAndGreen(world: World, { spec = {}, sameNodePorts = true } = {}) {
  const controller = await world.newController({ id: 'green' }).start();
  controller.ownNodes = new NodeWatch();
  controller.ownNodes.replace(world.machines.slice(2));
  const blue = await world.create(spec, { name: 'dns' });
  const nodePortOffset = sameNodePorts ? blue.nodePortOffset : blue.nodePortOffset + 1;
  const green = world.declare({ ...spec, ...from(world.main) }, { name: 'dns', controller, nodePortOffset });
  return { blue, green };
}

async function expectWaiting(world: World, subject: Subject, cause: RegExp): Promise<void> {
  const message = await world.expectNoWrite('a move that has to wait', () => expectRefusal(world, subject));
  assert.match(message, cause);
}

/** Lets `arriving` take what `leaving` offers. The referee sees to it that the address never stops serving. */
async function move(world: World, leaving: Subject, arriving: Subject): Promise<void> {
  await world.apply(leaving.edit(to(arriving.controller)));
  arriving.edit(from(leaving.controller)).restedAt = leaving.address;
  await world.converge([arriving]);
  const results = await world.expectNoWrite('the former owner', () => world.pass([leaving]));
  assert.deepEqual(reasonsIn(results), ['LoadBalancerMoved']);
  assert.equal(leaving.address, arriving.address, 'the former owner dropped the address from its status');
}

function movesBetweenClusters(check: Check): void {
  check('a load balancer moves to another live cluster and back, and never stops serving', async (world) => {
    const ranges = world.has('sourceRanges') ? [OFFICE] : undefined;
    const { blue, green } = await blueAndGreen(world, { spec: { ranges } });
    await move(world, blue, green);
    await move(world, green, blue);
    await world.apply(green.delete(), blue);
    await world.converge([blue.edit({ annotations: undefined })]);
  });

  check('after a move, the old Service can go and the annotation can stay', async (world) => {
    const { blue, green } = await blueAndGreen(world);
    await move(world, blue, green);
    await world.apply(blue.delete());
    await world.restart();
    await world.expectNoWrite('a finished move', () => world.apply(green));
  });

  check('nothing moves, and nothing is built, until both clusters name each other', async (world) => {
    const { blue, green } = await blueAndGreen(world);
    await expectWaiting(world, green, /offer/);
    await world.apply(blue.edit({ annotations: { [moveTo.key]: 'a-third-cluster' } }));
    await expectWaiting(world, green, /offer/);
    await world.apply(blue.edit(to(green.controller)));
    await world.apply(blue.edit({ annotations: undefined }));
    await expectWaiting(world, green, /offer/);
    await world.expectNoWrite('giving up', () => world.apply(green.delete(), blue));
  });

  check('a copy of the Service with the same UID also waits for the offer', async (world) => {
    const { blue, green } = await blueAndGreen(world);
    world.subjects.delete(green);
    const { controller, nodePortOffset } = green;
    const copy = world.declare(green.spec, { ...blue.ref, controller, nodePortOffset }).copyRecordOf(blue);
    await expectWaiting(world, copy, /offer/);
    await move(world, blue, copy);
    await world.apply(blue.delete(), copy);
  });

  check('a move waits for a ready pod, and for a Service that is accepted', async (world) => {
    const { blue, green } = await blueAndGreen(world);
    await world.apply(blue.edit(to(green.controller)));
    green.endpoints = [];
    await expectWaiting(world, green, /pod/);
    green.endpoints = [{ address: '10.244.0.9', nodeName: undefined, ports: { p80: 8080 }, state: 'ready' }];
    green.edit({ annotations: { ...green.spec.annotations, [targets.key]: 'noeds' } });
    await expectWaiting(world, green, /noeds/);
    await move(world, blue, green);
    await world.apply(blue.delete());
  });

  check('a move to other node ports loses nothing, or waits for consent to the break', async (world) => {
    const { blue, green } = await blueAndGreen(world, { sameNodePorts: false });
    await world.apply(blue.edit(to(green.controller)));
    const plan = await world.planOf(green);
    if (plan.steps.length === 0) {
      await expectWaiting(world, green, /interrupts traffic/);
      green.edit({ annotations: { ...green.spec.annotations, [moveWithBreak.key]: 'true' } });
      blue.breakDeclared = green.breakDeclared = true;
    }
    green.restedAt = blue.address;
    await world.converge([green]);
    await world.apply(blue.delete());
  });

  check("the new cluster's nodes get traffic before the old one's stop", async (world) => {
    const { blue, green } = await blueAndGreen(world);
    const [packet, arriving] = [world.referee.packetFor(blue), addressesOf(world.nodesOf(green))];
    let fewest = Infinity;
    const stop = world.simulator.onChange(() => {
      fewest = Math.min(fewest, world.simulator.reach(packet).length);
    });
    await move(world, blue, green);
    stop();
    assert.ok(fewest >= arriving.length, `for a while only ${fewest} nodes served`);
    await world.apply(blue.delete());
  });

  check('a move that a crash cuts short is finished, and leaves nothing', async (world) => {
    for (let write = 1, crashed = true; crashed; write++) {
      const { blue, green } = await blueAndGreen(world);
      const needed = await world.ledger.census();
      await world.apply(blue.edit(to(green.controller)));
      green.restedAt = blue.address;
      const [result] = await world.pass([green], onWrite(write, { type: 'crash', applied: true }));
      crashed = result?.error !== undefined;
      await world.pass([blue]);
      await world.converge([green]);
      await world.apply(blue.delete(), green);
      expectNoMore(await world.ledger.census(), needed);
      await world.deleteAll();
      assert.ok(write < 40, 'the pass never ends well');
    }
  });
}
