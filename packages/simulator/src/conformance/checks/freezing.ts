import assert from 'node:assert/strict';
import { has } from '../backend.ts';
import { expectRefusal, type Check, type Checks } from '../check.ts';
import { addPortOverQuota, mistype, narrowBesideTypo, reasonsIn, typos } from '../scenarios.ts';
import { HTTP, OFFICE, PARTNER } from '../spec.ts';
import type { World } from '../world.ts';

const restricted = (world: World) => ({ ranges: world.has('sourceRanges') ? [OFFICE, PARTNER] : undefined });

/** A refusal, a typo or a quota freezes only what it concerns. */
export const freezing: Checks = (check, backend) => {
  for (const [where, typo] of Object.entries(typos(backend))) {
    check(`members follow the nodes despite a typo in ${where}`, async (world) => {
      await mistype(world, await world.create(restricted(world)), typo, world.machines.slice(2));
      if (!world.has('internal')) return;
      await mistype(world, await world.create({ internal: true }), typo, world.machines.slice(0, 2));
    });
  }

  check(
    'sources narrow, and the old port follows the nodes, despite a typo in the same edit',
    async (world) => {
      await narrowBesideTypo(world, await world.create(restricted(world)), world.machines.slice(2));
      await narrowBesideTypo(world, await world.create(), world.machines.slice(0, 2));
    },
  );

  if (has(backend, 'listenerQuota', 'severalPorts')) {
    for (const replaces of [false, true]) {
      check(
        `a port that is ${replaces ? 'changed' : 'added'} over quota holds nothing else up`,
        async (world) => {
          await addPortOverQuota(
            world,
            await world.create(restricted(world)),
            world.machines.slice(2),
            replaces,
          );
        },
      );
    }
  }

  check('a port with no node port is refused, and nothing is built for it', async (world) => {
    const web = world.declare({ ports: [{ ...HTTP, nodePort: 0 }] }, { nodePortOffset: 0 });
    const message = await world.expectNoWrite('a Service that cannot serve', () => expectRefusal(world, web));
    assert.match(message, /no node port/);
  });

  check('the Service hears what an edit waits for, and nothing when the cloud is right', async (world) => {
    const web = await world.create();
    const heard: string[] = [];
    const call = { ...world.callFor(), onWaiting: (what: string) => void heard.push(what) };
    const ensure = () => world.main.loadBalancer.ensureLoadBalancer(web.service, world.nodes, call);
    await ensure();
    assert.equal(heard.length, 0, `an idle pass waits for ${heard.join()}`);
    web.edit(world.someEdit);
    await ensure();
    assert.notDeepEqual(heard, []);
  });

  vanishingNodes(check);
};

function vanishingNodes(check: Check): void {
  const grow = async (world: World) => {
    world.nodes = [...world.machines, ...Array.from({ length: 8 }, () => world.simulator.addNode())];
    return { web: await world.create(), all: world.nodes };
  };

  check(
    'members stay when their Nodes vanish while the machines run, and go with the machines',
    async (world) => {
      const { web, all } = await grow(world);
      for (const left of [[], all.slice(0, 1)]) {
        world.watch.replace(left, { silently: true });
        await world.restart();
        await world.pass([web]);
        world.referee.expectTargets(web, all, `with ${left.length} of ${all.length} Nodes left`);
      }
      const held = await world.pass([web]);
      if (!world.backend.sharesPools) assert.ok(reasonsIn(held).includes('MembersHeld'), 'nobody is told');
      for (const { metadata } of all.slice(1)) world.simulator.removeNode(metadata.name);
      await world.converge();
    },
  );

  check('many members go at once when their machines are gone', async (world) => {
    const { web, all } = await grow(world);
    for (const { metadata } of all.slice(2)) world.simulator.removeNode(metadata.name);
    world.watch.replace(all.slice(0, 2), { silently: true });
    await world.restart();
    await world.apply(web);
  });
}
