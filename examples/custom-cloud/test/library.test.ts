// The API for programs without Kubernetes, which every provider gets from core.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { FairleadError } from '@fairlead/core';
import { hurriedClock } from '@fairlead/simulator';
import provider from '../provider.ts';
import { simulateAcme } from '../simulator.ts';

const WEB = { listeners: [{ port: 80, targetPort: 8080 }], targets: ['10.0.0.10', '10.0.0.11'] };

async function start() {
  const simulator = await simulateAcme();
  onTestFinished(() => simulator.close());
  const config = { url: simulator.url, token: simulator.secrets()[0] };
  async function connect(owner = 'billing') {
    const cloud = await provider.connect({ config, owner, env: {}, runtime: { clock: hurriedClock } });
    onTestFinished(() => cloud.close());
    return cloud;
  }
  const reach = (to, port = 80, from = '192.0.2.1') => simulator.reach({ from, to, port, protocol: 'TCP' });
  return { simulator, config, connect, reach, web: (await connect()).loadBalancer('web') };
}

test('a second run of the same program writes nothing, and deletion leaves nothing', async () => {
  const { simulator, connect, reach, web } = await start();
  const heard: unknown[] = [];
  const plan = await web.plan(WEB);
  expect(simulator.stats().writes).toBe(0);
  const { address, applied } = await plan.apply({ onStep: (step) => heard.push(step) });
  expect([heard, applied]).toEqual([plan.steps, plan.steps]);
  expect(reach(address)).toEqual(['10.0.0.10:8080', '10.0.0.11:8080']);

  const { writes } = simulator.stats();
  const again = (await connect()).loadBalancer('web');
  expect(await (await again.plan(WEB)).apply()).toMatchObject({ address, applied: [] });
  expect(await again.status()).toMatchObject({ address });
  expect(simulator.stats().writes).toBe(writes);
  await again.delete();
  expect([await again.status(), simulator.resources()]).toEqual([undefined, []]);
});

test('an owner lists and deletes only its own', async () => {
  const { connect, web, reach } = await start();
  const { address } = await (await web.plan(WEB)).apply();
  const other = await connect('shop');
  await (await other.loadBalancer('web').plan(WEB)).apply();
  await other.loadBalancer('web').delete();
  expect(await other.list()).toEqual([]);
  expect(await (await connect()).list()).toMatchObject([{ name: 'web', address }]);
  expect(reach(address)).toHaveLength(2);
});

test("ranges and the cloud's own settings are options", async () => {
  const { simulator, web, reach } = await start();
  const options = { ...WEB, sourceRanges: ['198.51.100.0/24'], settings: { idleSeconds: 5 } };
  const { address } = await (await web.plan(options)).apply();
  expect([reach(address).length, reach(address, 80, '198.51.100.1').length]).toEqual([0, 2]);
  expect(simulator.resources()).toContainEqual(
    expect.objectContaining({ state: expect.objectContaining({ idleSeconds: 5 }) }),
  );
});

test.for<[object, RegExp]>([
  [{ listeners: [] }, /listeners must list/],
  [{ listeners: [{ port: 70000 }] }, /port: "70000"/],
  [{ listeners: [{ port: 80, targetport: 1 }] }, /no "targetport"/],
  [{ listeners: [{ port: 80 }, { port: 9, protocol: 'SCTP' }] }, /does not balance SCTP/],
  [{ targets: [] }, /targets must list/],
  [{ targets: ['db.example'] }, /targets: "db.example" is not an IP address/],
  [{ sourceRanges: [] }, /sourceRanges must list/],
  [{ sourceRange: ['192.0.2.0/24'] }, /no "sourceRange"/],
  [{ internal: true }, /no option internal/],
  [{ address: '192.0.2.7' }, /chooses every address/],
  [{ settings: { idleSeconds: 0 } }, /idleSeconds: "0"/],
])('%j throws, and nothing is written', async ([change, message]) => {
  const { simulator, web } = await start();
  await expect(web.plan({ ...WEB, ...change })).rejects.toThrow(message);
  expect(simulator.stats().writes).toBe(0);
});

test('apply stops rather than delete what the plan did not show', async () => {
  const { web, reach } = await start();
  const stale = await web.plan(WEB);
  const { address } = await (await web.plan({ ...WEB, listeners: [{ port: 443 }] })).apply();
  await expect(stale.apply()).rejects.toMatchObject({
    kind: 'conflict',
    applied: [],
    message: /delete listener TCP:443/,
  });
  expect(reach(address, 443)).toHaveLength(2);
});

test('an error and a cancellation say what was applied', async () => {
  const { simulator, web } = await start();
  simulator.meddle.limitListeners?.(0);
  const failed = (await web.plan(WEB)).apply();
  await expect(failed).rejects.toMatchObject({ kind: 'quota', applied: [{ resource: 'balancer' }] });
  simulator.meddle.limitListeners?.(undefined);
  const stop = new AbortController();
  const plan = await web.plan({ ...WEB, listeners: [{ port: 80 }, { port: 443 }] });
  const cancelled = plan.apply({ signal: stop.signal, onStep: () => stop.abort() });
  await expect(cancelled).rejects.toMatchObject({
    cancelled: true,
    applied: [{ summary: 'create listener TCP:80' }],
  });
});

test("another copy of core's error is recognised", () => {
  const foreign = Object.assign(new Error('x'), { [Symbol.for('fairlead.error')]: true });
  expect([foreign instanceof FairleadError, new Error('x') instanceof FairleadError]).toEqual([true, false]);
});

test('a program that forgets close() exits', async () => {
  const { config } = await start();
  const program = `
    import provider from ${JSON.stringify(new URL('../provider.ts', import.meta.url).href)};
    const cloud = await provider.connect({ config: ${JSON.stringify(config)}, owner: 'billing', env: {} });
    console.log((await cloud.list()).length);`;
  const args = ['--conditions=fairlead-source', '--input-type=module', '--eval', program];
  expect((await promisify(execFile)(process.execPath, args, { timeout: 50_000 })).stdout).toBe('0\n');
});
