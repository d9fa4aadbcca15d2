import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { explain } from '@fairlead/core';
import { expectComplaint, type Checks } from '../check.ts';
import type { World } from '../world.ts';

const RELOAD_DEADLINE_MS = 30_000;

/** The world searches every error, notice and log for secrets, in each check. These provoke them. */
export const secrets: Checks = (check, backend) => {
  check('errors hold no secret, even where the server echoes it', async (world) => {
    const { simulator } = world;
    const configured = JSON.stringify([simulator.cloudConfig, simulator.env]);
    const unknowable = simulator.secrets().filter((secret) => !configured.includes(secret));
    await world.restart();
    const web = await world.create();
    const known = simulator.secrets().filter((secret) => !unknowable.includes(secret));
    assert.notDeepEqual(known, [], 'the simulator lists no secret that the backend holds');
    for (const status of [400, 401, 500]) {
      await expectComplaint(world, web, () => ({
        type: 'reply',
        status,
        body: `bad request: ${known.join(' ')}`,
      }));
    }
    await expectComplaint(world, web, () => ({ type: 'drop' }));
    await world.restart();
  });

  check('a redirect is not followed', async (world) => {
    const web = await world.create();
    const visits: unknown[] = [];
    const elsewhere = createServer((request, response) => response.end(String(visits.push(request.url))));
    await once(elsewhere.listen(0, '127.0.0.1'), 'listening');
    const headers = { location: `http://127.0.0.1:${(elsewhere.address() as AddressInfo).port}/` };
    try {
      for (const status of [302, 307]) {
        await expectComplaint(world, web, () => ({ type: 'reply', status, headers, body: '' }));
      }
    } finally {
      elsewhere.close().closeAllConnections();
    }
    assert.deepEqual(visits, []);
  });

  check('an expired token is replaced within the pass', async (world) => {
    const web = await world.create();
    world.simulator.meddle.expireTokens();
    await world.apply(web.edit(world.someEdit));
  });

  if (backend.rotateCredentials) check('changed credentials load without a restart', expectReload);
};

async function expectReload(world: World): Promise<void> {
  const web = await world.create();
  await writeFile(
    world.main.cloud.configFile,
    (await world.backend.rotateCredentials?.(world.simulator)) ?? '',
  );
  const deadline = performance.now() + RELOAD_DEADLINE_MS;
  for (;;) {
    const [{ error } = {}] = await world.pass([web.edit(world.someEdit)]);
    if (error === undefined) return world.expectRest([web]);
    assert.ok(performance.now() < deadline, `the old credentials are still in use: ${explain(error)}`);
    await sleep(50);
  }
}
