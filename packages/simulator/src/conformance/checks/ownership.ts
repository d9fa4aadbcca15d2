import assert from 'node:assert/strict';
import { has } from '../backend.ts';
import { deleteAsGc, expectComplaint, type Check, type Checks } from '../check.ts';
import { expectNoMore } from '../ledger.ts';
import { HTTPS, OFFICE } from '../spec.ts';
import type { World } from '../world.ts';

export const ownership: Checks = (check, backend) => {
  neighbours(check);
  otherClusters(check);
  if (has(backend, 'pinnedAddress')) pinnedAddresses(check);
  if (backend.annotations.keepAddress) keptAddresses(check);
};

async function ownedBy(world: World, controller = world.main, allClusters = false) {
  const listed = await world.expectNoWrite('listOwned', () =>
    controller.loadBalancer.listOwned({ allClusters }),
  );
  return listed.filter(({ standing }) => standing === 'owned');
}

function neighbours(check: Check): void {
  check("strangers' resources are never changed, nor listed as ours", async (world) => {
    world.referee.addStrangers(3);
    const web = await world.create({}, { name: 'web' });
    world.referee.addStrangers(2);
    world.nodes = world.machines.slice(1);
    await world.apply(web.edit({ ports: [HTTPS], ranges: world.has('sourceRanges') ? [OFFICE] : undefined }));
    await world.apply(web.delete());
    assert.deepEqual(await ownedBy(world), []);
  });

  check('a repeated deletion spares whoever got the address in its status since', async (world) => {
    // Strangers come in several kinds.
    for (let round = 0; round < 3; round++) {
      const web = await world.create({}, { name: 'web' });
      await world.apply(web.delete());
      world.referee.addStrangers(1);
      await world.expectNoWrite('a repeated deletion', () => world.apply(web));
    }
  });

  check('what is listed as ours goes when deletion gets only its mark', async (world) => {
    const restricted = { ranges: world.has('sourceRanges') ? [OFFICE] : undefined };
    const [orphan, live] = [await world.create(restricted), await world.create(restricted)];
    await world.restart();
    const marks = async () => (await ownedBy(world)).flatMap((resource) => resource.marks);
    const mark = (await marks()).find(({ uid }) => uid === orphan.ref.uid);
    if (world.has('marks')) assert.deepEqual(mark, { ...orphan.ref, clusterId: world.main.cluster.id });
    await deleteAsGc(world, orphan, mark);
    const uids = new Set((await marks()).map(({ uid }) => uid));
    if (world.has('marks')) assert.deepEqual([...uids], [live.ref.uid]);
    else assert.ok(!uids.has(orphan.ref.uid));
  });
}

function otherClusters(check: Check): void {
  check('two clusters of one name each serve their own Service of one name', async (world) => {
    const controller = await world.newController({ id: 'other-cluster' }).start();
    const ours = await world.create({}, { name: 'web' });
    const theirs = await world.create({}, { name: 'web', controller });
    assert.notEqual(ours.address, theirs.address);
    await world.expectNoWrite('a second pass', () => world.apply(ours, theirs));
    await world.apply(ours.delete());
    assert.deepEqual(await ownedBy(world), []);
    if (!world.has('marks')) return;
    const everyone = (await ownedBy(world, world.main, true)).flatMap(({ marks }) => marks);
    assert.deepEqual(new Set(everyone.map(({ clusterId }) => clusterId)), new Set(['other-cluster']));
  });

  check("a copy of another cluster's Service, status and all, takes nothing from it", async (world) => {
    const controller = await world.newController({ id: 'other-cluster' }).start();
    const theirs = await world.create({}, { name: 'web', controller });
    const copy = world.declare({ ports: [HTTPS] }, { name: 'web' }).copyRecordOf(theirs);
    await world.pass([copy]);
    await world.apply(copy.delete());
    await world.expectNoWrite("the owner's next pass", () => world.apply(theirs));
  });

  check("a live Service's UID outranks a stale cluster id", async (world) => {
    const web = await world.create();
    const needed = await world.ledger.census();
    world.main.cluster = { ...world.main.cluster, id: 'renamed-cluster' };
    await world.restart();
    await world.apply(web);
    expectNoMore(await world.ledger.census(), needed);
    if (world.has('marks')) assert.notDeepEqual(await ownedBy(world), []);
  });

  check(
    'a restored cluster gets its address back only by adoption, and the old one then stops',
    async (world) => {
      const old = await world.create({}, { name: 'web' });
      const controller = await world
        .newController({ id: 'restored', adoptFrom: [world.main.cluster.id] })
        .start();
      const unrelated = await world.create({}, { name: 'other', controller });
      assert.notEqual(unrelated.address, old.address);
      const restored = await world.create(
        {},
        { name: 'web', controller, nodePortOffset: old.nodePortOffset },
      );
      assert.equal(
        restored.address === old.address,
        world.has('adoption'),
        'the address moves with adoption',
      );
      await world.expectNoWrite('the old owner', () => world.pass([old]));
      await world.apply(old.delete());
    },
  );
}

function pinnedAddresses(check: Check): void {
  check('a pinned address outlives its Service, and the old one is released only if ours', async (world) => {
    const web = await world.create();
    await world.apply(web.edit({ pinned: world.ledger.reserveAddress() }));
    await world.apply(web.edit({ pinned: world.ledger.reserveAddress() }));
    await world.apply(web.edit({ pinned: undefined }));
    await deleteAsGc(world, await world.create({ pinned: world.ledger.reserveAddress() }));
  });

  // Where Services share one load balancer, a neighbour keeps it and its tags alive.
  for (const company of ['alone', 'beside a neighbour'])
    check(
      `a load balancer deleted by hand, ${company}, returns to an address that was once pinned`,
      async (world) => {
        if (company !== 'alone') await world.create();
        const web = await world.create({ pinned: world.ledger.reserveAddress() });
        await world.apply(web.edit({ pinned: undefined }));
        world.meddle('deleteLoadBalancer', web);
        await world.converge();
      },
    );

  check('our own address, once pinned, outlives its Service and loses its mark', async (world) => {
    const web = await world.create();
    await world.apply(web.edit({ pinned: web.address }));
    await deleteAsGc(world, web);
    world.ledger.expectKept(web.address);
    assert.deepEqual(await ownedBy(world), []);
  });

  check("another namespace cannot join or take a Service's address unasked", async (world) => {
    const owner = await world.create();
    const guest = world.declare({ pinned: owner.address, ports: [HTTPS] }, { namespace: 'elsewhere' });
    await expectComplaint(world, guest);
    world.expectRest([owner]);
    await world.apply(guest.delete());
  });
}

function keptAddresses(check: Check): void {
  check('a kept address outlives its Service, and a later one that uses it', async (world) => {
    const web = await world.create();
    await world.apply(web.edit({ keep: true }));
    // Without marks, gc deletes nothing.
    await (world.has('marks') ? deleteAsGc(world, web) : world.apply(web.delete()));
    world.ledger.expectKept(web.address);
    assert.deepEqual(await ownedBy(world), []);
    if (!world.has('pinnedAddress')) return;
    const later = await world.create({ pinned: web.address });
    await world.apply(later.delete());
    world.ledger.expectKept(web.address);
  });

  check('an address that is no longer to be kept is released', async (world) => {
    const web = await world.create({ keep: true });
    await world.apply(web.edit({ keep: false }));
  });
}
