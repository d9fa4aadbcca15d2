import assert from 'node:assert/strict';
import { isKind } from '@fairlead/core';
import { commonAnnotations } from '@fairlead/core/internal';
import { has } from '../backend.ts';
import { expectComplaint, type Checks } from '../check.ts';
import { expectNoMore } from '../ledger.ts';
import { HTTP, HTTPS, OFFICE, PARTNER } from '../spec.ts';

export const drift: Checks = (check, backend) => {
  const ranges = has(backend, 'sourceRanges') ? [OFFICE, PARTNER] : undefined;
  const damages = {
    dropMember: 'a member that was removed by hand comes back',
    deleteLoadBalancer: 'a load balancer that is gone comes back, on the same address where addresses last',
    openToAll: 'a restriction that was lifted by hand comes back',
  };
  for (const how of [
    'dropMember',
    'deleteLoadBalancer',
    ...(ranges ? ['openToAll' as const] : []),
  ] as const) {
    check(damages[how], async (world) => {
      const web = await world.create({ ranges });
      const needed = await world.ledger.census();
      world.meddle(how, web);
      assert.throws(
        () => world.referee.expectTraffic(web, world.nodes),
        `the simulator's ${how} did nothing`,
      );
      await world.apply(web);
      expectNoMore(await world.ledger.census(), needed);
    });
  }

  check('a mass rebuild is held and reported, until an annotation allows it', async (world) => {
    const many = Array.from({ length: 5 }, () => world.declare());
    await world.apply(...many);
    for (const subject of many) world.meddle('deleteLoadBalancer', subject);
    const held = (await world.pass(many)).filter(({ error }) => isKind(error, 'held'));
    assert.ok(held.length >= 2, `${many.length} load balancers vanished, and ${held.length} were held`);
    const annotations = { [commonAnnotations.rebuild.key]: 'true' };
    await world.apply(...many.map((subject) => subject.edit({ annotations })));
  });

  check('a paused Service gets no write, for an edit, a repair or deletion', async (world) => {
    const web = await world.create();
    world.meddle('dropMember', web);
    web.edit({ ...world.someEdit, annotations: { [commonAnnotations.paused.key]: 'true' } });
    await world.expectNoWrite('a paused Service', async () => {
      const [paused] = await world.pass([web]);
      assert.ok(paused?.outcome?.notices.length, 'nobody is told of the pause');
      await expectComplaint(world, web.delete());
    });
    web.edit({ annotations: {} });
  });

  check('lists and nodes in another order cause no write', async (world) => {
    const ports = world.has('severalPorts') ? [HTTP, HTTPS] : [HTTP];
    world.nodes = world.machines;
    const both = [await world.create({ ports, ranges }), await world.create({ ports })];
    world.simulator.tune({ shuffleLists: true });
    for (let round = 0; round < 4; round++) {
      world.nodes = world.nodes.toReversed();
      await world.expectNoWrite('a pass on reordered lists', () => world.apply(...both));
    }
  });
};
