import assert from 'node:assert/strict';
import { commonAnnotations } from '@fairlead/core/internal';
import { has } from '../backend.ts';
import { deleteAsGc, expectRefusal, onWrite, type Check, type Checks } from '../check.ts';
import { expectNoMore } from '../ledger.ts';
import { withLabel } from '../node-watch.ts';
import { reasonsIn } from '../scenarios.ts';
import { HTTPS, OFFICE } from '../spec.ts';
import type { Subject } from '../subject.ts';
import type { World } from '../world.ts';

export const handOvers: Checks = (check, backend) => {
  if (has(backend, 'adoption')) takeovers(check);
  if (has(backend, 'marks')) inheritance(check);
  if (backend.sharesPools) check("others' machines stay in a shared pool", othersStay);
};

const MISTYPED = { [commonAnnotations.targets.key]: 'noeds' };

const adopter = (world: World) =>
  world.newController({ id: 'green', adoptFrom: [world.main.cluster.id] }).start();

function takeovers(check: Check): void {
  check(
    'where both clusters have a load balancer, both go on serving and the Service is told',
    async (world) => {
      const controller = await world.newController({ id: 'green' }).start();
      const blue = await world.create({}, { name: 'dns' });
      const green = await world.create({}, { name: 'dns', controller });
      controller.cluster = { ...controller.cluster, adoptFrom: [world.main.cluster.id] };
      await world.restart();
      const results = await world.expectNoWrite('a needless adoption', () => world.apply(green, blue));
      assert.ok(reasonsIn(results).includes('DuplicateLoadBalancer'), 'nobody is told');
      await world.apply(green.delete());
      await world.expectNoWrite("the other cluster's next pass", () => world.apply(blue));
    },
  );

  check(
    "deleting a namesake that took nothing over spares the other cluster's load balancer",
    async (world) => {
      const blue = await world.create({}, { name: 'dns' });
      const controller = await adopter(world);
      for (const copies of [false, true]) {
        const green = world.declare({}, { name: 'dns', controller });
        if (copies) green.copyRecordOf(blue);
        await world.expectNoWrite('deleting a namesake', () => world.apply(green.delete(), blue));
      }
    },
  );

  check('a plan shows each takeover with its owner, and each release', async (world) => {
    const blue = await world.create({}, { name: 'dns' });
    const green = world.declare({}, { name: 'dns', controller: await adopter(world) });
    const owners = (await world.planOf(green)).steps.flatMap(({ takesOverFrom }) => takesOverFrom ?? []);
    assert.deepEqual([...new Set(owners)], [`Service default/dns of cluster ${world.main.cluster.id}`]);
    if (!world.has('pinnedAddress')) return;
    const { steps } = await world.planOf(blue.edit({ pinned: world.ledger.reserveAddress() }));
    assert.ok(
      steps.some(({ releases, breaksTraffic }) => releases === blue.address && breaksTraffic),
      `no step releases ${blue.address} and flags the break`,
    );
  });

  check('a Service that is refused takes nothing over', async (world) => {
    const blue = await world.create({}, { name: 'dns' });
    const controller = await adopter(world);
    const green = world.declare({ annotations: MISTYPED }, { name: 'dns', controller });
    await world.expectNoWrite('a refused takeover', () => expectRefusal(world, green));
    await world.expectNoWrite("the other cluster's next pass", () => world.apply(blue));
  });

  check('a cluster takes nothing over until it has a node', async (world) => {
    const blue = await world.create({}, { name: 'dns' });
    const green = world.declare({}, { name: 'dns', controller: await adopter(world) });
    const { nodes } = world;
    world.nodes = [];
    await world.expectNoWrite('a takeover with no node', () => expectRefusal(world, green));
    world.nodes = nodes;
    await world.expectNoWrite("the other cluster's next pass", () => world.apply(blue));
  });

  check('a cluster that was restored with the same UIDs keeps what it took over', async (world) => {
    const blue = await world.create({}, { name: 'dns' });
    const { ref, nodePortOffset } = blue;
    const green = world.declare({}, { ...ref, controller: await adopter(world), nodePortOffset });
    await world.apply(green.copyRecordOf(blue));
    await world.expectNoWrite('the former owner', () => expectRefusal(world, blue));
    await world.expectNoWrite("the former owner's deletion", () => world.apply(blue.delete(), green));
  });

  check('a takeover that a crash cuts short is finished, and leaves nothing', (world) =>
    atEachWrite(world, async () => {
      const blue = await world.create({}, { name: 'dns' });
      const { nodePortOffset } = blue;
      const green = world.declare({}, { name: 'dns', controller: await adopter(world), nodePortOffset });
      green.restedAt = blue.address;
      return { heir: green, finish: () => world.apply(blue.delete()) };
    }),
  );
}

/** Crashes the heir's first pass at each of its writes in turn. */
async function atEachWrite(world: World, arrange: () => Promise<{ heir: Subject; finish?: () => unknown }>) {
  for (let write = 1, crashed = true; crashed; write++) {
    const { heir, finish } = await arrange();
    const needed = await world.ledger.census();
    const [result] = await world.pass([heir], onWrite(write, { type: 'crash', applied: true }));
    crashed = result?.error !== undefined;
    await world.converge([heir]);
    await finish?.();
    expectNoMore(await world.ledger.census(), needed);
    await world.deleteAll();
    assert.ok(write < 40, 'the pass never ends well');
  }
}

function inheritance(check: Check): void {
  check(
    'a Service made again inherits the address, and its own restrictions are in force first',
    async (world) => {
      const old = await world.create({}, { name: 'web' });
      const ranges = world.has('sourceRanges') ? [OFFICE] : undefined;
      const heir = world.makeAgain(old, { ranges, ports: [HTTPS] });
      const outsider = { ...world.referee.packetFor(old), from: '198.51.100.200', port: HTTPS.port };
      const reached: string[] = [];
      const stop = world.simulator.onChange(() => ranges && reached.push(...world.simulator.reach(outsider)));
      assert.ok(reasonsIn(await world.apply(heir)).includes('LoadBalancerInherited'), 'nobody is told');
      stop();
      assert.deepEqual(reached, [], 'promise 2: the new port served before its ranges were in force');
      await world.expectNoWrite("the old Service's late deletion", async () => {
        await world.main.loadBalancer.ensureLoadBalancerDeleted(old.service, world.callFor());
        await deleteAsGc(world, old);
      });
    },
  );

  check('no single stale read costs a Service that is made again its address', async (world) => {
    for (let number = 1, reads = Infinity; number <= reads; number++) {
      const heir = world.makeAgain(await world.create({}, { name: 'web' }));
      let count = 0;
      await world.pass([heir], ({ kind }) =>
        kind === 'read' && ++count === number ? { type: 'stale' } : undefined,
      );
      await world.converge([heir]);
      await world.apply(heir.delete());
      reads = count;
    }
  });

  check('a Service made again gets no traffic while its source ranges cannot be read', async (world) => {
    const old = await world.create({}, { name: 'web' });
    const heir = world.makeAgain(old, { ranges: ['198.51.100.0/33'] });
    const outsider = { ...world.referee.packetFor(old), from: '198.51.100.200' };
    const before = world.simulator.reach(outsider);
    await expectRefusal(world, heir);
    assert.deepEqual(world.simulator.reach(outsider), before, 'promise 2: the new node port is open to all');
    await world.apply(heir.edit({ ranges: undefined }));
  });

  check('a Service made again while no Node is listed keeps the address', async (world) => {
    const old = await world.create({}, { name: 'web' });
    const [heir, { nodes }] = [world.makeAgain(old), world];
    world.nodes = [];
    await world.pass([heir]);
    world.nodes = nodes;
    await world.converge([heir]);
    assert.equal(heir.address, old.address);
  });

  check('an inheritance that a crash cuts short is finished, and leaves nothing', (world) =>
    atEachWrite(world, async () => ({ heir: world.makeAgain(await world.create({}, { name: 'web' })) })),
  );
}

async function othersStay(world: World): Promise<void> {
  const web = await world.create();
  const [stranger, master] = [world.simulator.addNode(), world.simulator.addNode()];
  const labels = [
    'node-role.kubernetes.io/control-plane',
    'node.kubernetes.io/exclude-from-external-load-balancers',
  ];
  for (const machine of [stranger, master]) world.simulator.meddle.addMember?.(web.address ?? '', machine);
  const workers = world.machines.slice(2);
  world.nodes = [...workers, labels.reduce(withLabel, master)];
  await world.restart();
  await world.pass([web]);
  world.referee.expectTargets(web, [...workers, stranger, master], 'after a node change');
  for (const { metadata } of [stranger, master]) world.simulator.removeNode(metadata.name);
  world.nodes = workers;
  await world.converge();
}
