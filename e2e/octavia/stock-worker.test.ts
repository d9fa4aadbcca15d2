import { randomUUID } from 'node:crypto';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { rig } from '../support/rigs.ts';
import { useEstate, writesBy } from './support.ts';

test("children that Octavia 11's own worker leaves pending are finished one by one", async () => {
  const restart = async (env?: Record<string, string>) => {
    await rig('openstack', 'down');
    await rig('openstack', 'up', env);
  };
  const estate = await useEstate();
  onTestFailed(() => console.log(estate.output()));
  onTestFinished(() => estate.close().then(() => restart()), 300_000);
  const before = await estate.inventory();
  await estate.configure();
  await restart({ RIG_STOCK_WORKER: '1' });

  const agent = randomUUID();
  estate.start({ flags: [`--user-agent=${agent}`] });
  await estate.kubernetes.createService('stuck', { externalTrafficPolicy: 'Local' });
  await estate.kubernetes.addressOf('stuck');
  const { listener, state } = (await estate.treeOf('stuck')).ports['TCP:80'];
  const parts = [listener, state, state?.monitor, ...(state?.members ?? [])];
  expect(parts.map((part) => part?.provisioning_status)).toEqual(Array(5).fill('ACTIVE'));
  expect(await writesBy(agent)).toContain(`PUT /v2.0/lbaas/listeners/${listener.id}`);
  await estate.kubernetes.deleteService('stuck');
  expect(await estate.inventory()).toEqual(before);
});
