import { deleteAsGc, expectComplaint, onWrite, type Check, type Checks } from '../check.ts';
import { expectNoMore } from '../ledger.ts';
import { OFFICE } from '../spec.ts';
import type { World } from '../world.ts';

export const resuming: Checks = (check) => {
  creation(check);
  deletion(check);
};

/** What one plain Service needs, and the labels of the writes that build it. */
async function rehearse(world: World) {
  const [web, writes] = [world.declare(), new Set<string>()];
  await world.pass([web], ({ kind, label }) => void (kind === 'write' && writes.add(label)));
  const needed = await world.ledger.census();
  await world.deleteAll();
  return { needed, writes };
}

function creation(check: Check): void {
  check('a create that times out and succeeds later is found, not made twice', async (world) => {
    const { needed } = await rehearse(world);
    const web = world.declare();
    await world.pass([web], onWrite(1, { type: 'crash', applied: true }));
    await world.converge();
    expectNoMore(await world.ledger.census(), needed);
  });

  check('retries that each lose the same reply never multiply a leak', async (world) => {
    const { needed, writes } = await rehearse(world);
    for (const write of writes) {
      const web = world.declare();
      for (let retry = 0; retry < 3; retry++) {
        await world.pass([web], ({ label }) => (label === write ? { type: 'lose-reply' } : undefined));
      }
      await world.converge();
      // However many replies were lost, they count as one fault.
      world.ledger.faults = 1;
      expectNoMore(await world.ledger.census(), needed);
      await world.deleteAll();
    }
  });

  check('a create that meets a quota says so, then finishes or leaves nothing', async (world) => {
    const live = await world.create();
    world.simulator.meddle.limitAddresses(0);
    const [waiting, abandoned] = [world.declare(), world.declare()];
    for (const subject of [waiting, abandoned]) await expectComplaint(world, subject);
    const first = await world.ledger.census();
    await expectComplaint(world, waiting);
    expectNoMore(await world.ledger.census(), first);
    await world.apply(live, abandoned.delete());
    world.simulator.meddle.limitAddresses(undefined);
    await world.apply(waiting);
  });
}

function deletion(check: Check): void {
  const restricted = (world: World) => ({ ranges: world.has('sourceRanges') ? [OFFICE] : undefined });

  check('deletion removes the rest when the load balancer was deleted by hand', async (world) => {
    world.meddle('deleteLoadBalancer', await world.create(restricted(world)));
  });

  check('deletion that a 409 or 412 interrupts is finished by the retry', async (world) => {
    for (const [write, status] of [
      [1, 412],
      [2, 409],
    ] as const) {
      const web = await world.create(restricted(world));
      await world.pass([web.delete()], onWrite(write, { type: 'fail', status }));
      await world.deleteAll();
    }
  });

  check('deletion works whatever the spec now says', async (world) => {
    const web = await world.create(restricted(world));
    const { internal = 'internal' } = world.backend.annotations;
    web.edit({ ports: [], ranges: ['nonsense'], annotations: { [internal]: 'perhaps' } });
  });

  check('a Service made again under its name ends with one load balancer', async (world) => {
    const first = await world.create({}, { name: 'web' });
    const needed = await world.ledger.census();
    const second = world.declare({}, { name: 'web' });
    await world.apply(first.delete(), second);
    expectNoMore(await world.ledger.census(), needed);

    // As when the finalizer is stripped, and `gc` comes later.
    if (!world.has('marks')) second.delete();
    const third = world.has('marks') ? world.makeAgain(second) : world.declare({}, { name: 'web' });
    await world.apply(third);
    await deleteAsGc(world, second);
    await world.apply(third);
    expectNoMore(await world.ledger.census(), needed);
  });
}
