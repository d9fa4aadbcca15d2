import assert from 'node:assert/strict';
import { commonAnnotations } from '@fairlead/core/internal';
import { has } from '../backend.ts';
import { expectRefusal, type Check, type Checks } from '../check.ts';
import { HTTP, HTTPS, OFFICE, PARTNER, type Spec } from '../spec.ts';
import type { World } from '../world.ts';

const RANGES_ANNOTATION = commonAnnotations.sourceRanges.key;

export const restrictions: Checks = (check, backend) => {
  const { internal } = backend.annotations;
  if (has(backend, 'sourceRanges')) sourceRanges(check);
  else check('source ranges are refused', (world) => expectFailsClosed(world, { ranges: [OFFICE] }));

  check('an invalid range gives a new Service no address, and does not widen a live one', async (world) => {
    await expectFailsClosed(world, { ranges: [OFFICE, '192.0.2.0/33'] });
    const message = await expectFailsClosed(world, {
      annotations: { [RANGES_ANNOTATION]: 'office\x1b[2J\n!' },
    });
    assert.match(message, /office/, 'the message names the cause');
    assert.doesNotMatch(message, /\p{Cc}/u, 'the message could steer a terminal');
  });

  if (!internal) return;
  if (has(backend, 'internal')) internalServices(check, internal);
  else check('an internal Service is refused', (world) => expectFailsClosed(world, { internal: true }));
};

/** A new Service with this change gets nothing, and a live one stays as it was. Returns the message. */
async function expectFailsClosed(world: World, change: Partial<Spec>): Promise<string> {
  const fresh = world.declare(change);
  await expectRefusal(world, fresh);
  assert.equal(fresh.address, undefined, 'a refused Service got an address');
  assert.deepEqual(world.referee.servingAddresses(), []);
  await world.apply(fresh.delete());

  const live = await world.create({ ranges: world.has('sourceRanges') ? [PARTNER] : undefined });
  const before = live.spec;
  const message = await expectRefusal(world, live.edit({ ranges: undefined, ...change }));
  live.history = [before];
  world.referee.expectTraffic(live, world.nodes, before);
  await world.apply(live.delete());
  return message;
}

function sourceRanges(check: Check): void {
  check('source ranges are in force before an address serves, and through each edit', async (world) => {
    const web = await world.create({ ranges: [OFFICE] });
    if (world.has('severalPorts')) await world.apply(web.edit({ ports: [HTTP, HTTPS] }));
    for (const ranges of [[OFFICE, PARTNER], [PARTNER], [OFFICE], undefined, [PARTNER]]) {
      await world.apply(web.edit({ ranges }));
    }
  });

  check('ranges may overlap, repeat and have host bits', async (world) => {
    const web = await world.create({ ranges: [OFFICE, '198.51.100.9/28', OFFICE] });
    await world.expectNoWrite('a second pass', () => world.apply(web));
  });

  check('a restriction holds beside an open Service on the same port', async (world) => {
    const open = await world.create();
    const restricted = await world.create({ ranges: [OFFICE] });
    const alike = await world.create({ ranges: [OFFICE] });
    await world.apply(alike.edit({ ranges: [PARTNER] }), open.delete());
    world.expectRest([restricted]);
  });

  check('ranges of the other IP family alone admit nobody', async (world) => {
    const ranges = ['2001:db8::/32'];
    await world.pass([world.declare({ ranges })]);
    assert.deepEqual(world.referee.servingAddresses(), []);
    // A refusal or a closed address will both do; the referee sees to it that nobody new gets in.
    const live = await world.create({ ranges: [OFFICE] });
    await world.pass([live.edit({ ranges })]);
  });
}

function internalServices(check: Check, key: string): void {
  check('an internal Service never has a public address, and can turn public and back', async (world) => {
    const web = await world.create({ internal: true });
    await world.apply(web.edit({ internal: false }));
    await world.apply(web.edit({ internal: true }));
    if (!world.has('sourceRanges')) return;
    await world.apply(web.edit({ internal: false, ranges: [OFFICE] }));
    await world.apply(web.edit({ internal: true, ranges: undefined }));
    await world.apply(web.edit({ internal: false, ranges: [PARTNER] }));
    // The new ranges are for the new address alone, while the public one is on its way out.
    await world.apply(web.edit({ internal: true, ranges: [OFFICE] }));
    await world.apply(web.edit({ ranges: [`${world.referee.insider}/32`] }));
  });

  check('"True" means internal, and a value that is no boolean is refused', async (world) => {
    await expectFailsClosed(world, { internal: true, annotations: { [key]: 'private' } });
    await world.create({ internal: true, annotations: { [key]: 'True' } });
  });
}
