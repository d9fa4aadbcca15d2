import { writeFile } from 'node:fs/promises';
import { inspect } from 'node:util';
import { systemClock } from '@fairlead/core';
import { testService } from '@fairlead/simulator';
import { expect, test, vi } from 'vitest';
import { sign } from '../src/api/signing.ts';
import { addressOf, start, tcp } from './support.ts';

test('the signature matches a known vector', () => {
  const parameters = {
    'tags[0].key': 'A b*~',
    signatureVersion: '3',
    response: 'json',
    expires: '2030-01-01T00:00:00Z',
    command: 'listTags',
    apiKey: 'key',
  };
  expect(sign(parameters, 'secret')).toBe('V2LKdm2eQN5UmGaSE+1L2BNnZLI=');
});

test('a user in a project works on a strict server, with awkward text in tags', async () => {
  const { sim, lb, ensure, reach } = await start({
    role: 'user',
    project: true,
    enforcePost: true,
  });
  const services = await Promise.all(["it's (ü)! ~*&=+", 'plain'].map((name) => ensure(testService(name))));
  expect(services.map((service) => reach(addressOf(service)).length)).toEqual([3, 3]);
  await Promise.all(services.map((service) => lb.ensureLoadBalancerDeleted(service)));
  expect(sim.resources()).toEqual([]);
});

test("every list is paged, at the operator's page size", async () => {
  const { lb, ensure, writesOf } = await start({ pageSize: 2, nodes: 5 });
  const services = await Promise.all(['a', 'b', 'c', 'd', 'e', 'f'].map((name) => ensure(testService(name))));
  expect(await writesOf(() => Promise.all(services.map((service) => ensure(service))))).toEqual([]);
  expect(await lb.listOwned()).toHaveLength(18);
});

test('a page with far more items than were asked for ends in the limit on lists', async () => {
  const { sim, instances } = await start();
  await instances.instanceExists(sim.nodes()[0]!);
  const virtualmachine = Array(200_001).fill({ id: 'a', name: 'a', state: 'Running' });
  const body = JSON.stringify({ listvirtualmachinesresponse: { virtualmachine } });
  sim.intercept(() => ({ type: 'reply', status: 200, body }));
  await expect(instances.instanceExists({ metadata: { name: 'other' } })).rejects.toThrow(
    'more than 200000 items',
  );
});

test('a list that shrinks between its pages hides nothing', async () => {
  const { sim, instances } = await start({ pageSize: 2, nodes: 5 });
  await instances.instanceExists(sim.nodes()[0]!);
  let pages = 0;
  sim.intercept(() => void (++pages === 2 && sim.removeNode('node-0')));
  expect(await instances.instanceExists({ metadata: { name: 'node-2' } })).toBe(true);
});

test('a rule that two pages show is not taken for a duplicate of itself', async () => {
  const { sim, ensure, reach, writesOf } = await start({ pageSize: 2 });
  await ensure(testService('api', { ports: [tcp(81)] }));
  const web = await ensure(testService('web', { ports: [tcp(80), tcp(443)] }));
  const rules = sim.call('listLoadBalancerRules', { page: 1, pagesize: 2 }) as any;
  const repeated = { count: 3, loadbalancerrule: rules.loadbalancerrule.slice(1) };
  const body = JSON.stringify({ listloadbalancerrulesresponse: repeated });
  let pages = 0;
  sim.intercept(({ label }) =>
    label === 'listLoadBalancerRules' && ++pages === 2 ? { type: 'reply', status: 200, body } : undefined,
  );
  expect(await writesOf(() => ensure(web))).toEqual([]);
  expect([reach(addressOf(web)).length, reach(addressOf(web), 443).length]).toEqual([3, 3]);
});

test('a throttled account gets its load balancers all the same', async () => {
  const { ensure, reach } = await start(
    { role: 'user', throttle: { max: 40, intervalMs: 1000 } },
    { runtime: { clock: systemClock } },
  );
  const services = await Promise.all(['a', 'b', 'c', 'd'].map((name) => ensure(testService(name))));
  expect(services.map((service) => reach(addressOf(service)).length)).toEqual([3, 3, 3, 3]);
});

test('an unreachable API, or a proxy that quotes the request, shows neither key nor signature', async () => {
  const { sim, ensure } = await start();
  const body = `Bad request: apiKey=${sim.credentials.apiKey}&signature=c2lnbmVk`;
  sim.intercept(() => ({ type: 'reply', status: 400, body }));
  const quoted = inspect(await ensure(testService('web')).catch((error) => error));
  await sim.close();
  const unreachable = inspect(await ensure(testService('web')).catch((error) => error));
  expect(unreachable).toMatch(/listVirtualMachines: POST http:.*\/client\/api: /);
  for (const secret of [...sim.secrets(), 'signature=']) expect(quoted + unreachable).not.toContain(secret);
});

test.for(['{}', '{"errorresponse":{"errorcode":530}}', '<html></html>'])(
  'the reply %s is an error, not an empty list',
  async (body) => {
    const { sim, lb } = await start();
    sim.intercept(() => ({ type: 'reply', status: 200, body }));
    await expect(lb.ensureLoadBalancerDeleted(testService('web'))).rejects.toMatchObject({
      kind: 'unavailable',
    });
  },
);

test('a config file works as people save it, and a bad one names the cause', async () => {
  const { sim, connect } = await start();
  const { apiUrl, apiKey, secretKey } = sim.credentials;
  const { cloud } = await connect({
    config: `\uFEFF[global]\r\nAPI-URL="${apiUrl}"\r\napi_key = ${apiKey}\r\nsecret-key="${secretKey}"\r\nproject-id=\r\nssl-no-verify=False\r\nregoin=x\r\n`,
  });
  expect(cloud.warnings).toEqual([expect.stringContaining(':7: unknown key regoin')]);
  await expect(connect({ config: `[Global]\napi-url=${apiUrl}\napi-key=${apiKey}` })).rejects.toThrow(
    'has no secret-key',
  );
  await expect(connect({ config: `${sim.cloudConfig}secret-key = a#b` })).rejects.toThrow(
    ':5: secret-key holds an unquoted #',
  );
  await expect(connect({ config: `${sim.cloudConfig}secret-key = wrong` })).rejects.toMatchObject({
    kind: 'auth',
  });
});

test('a reload never moves to another project', async () => {
  const error = vi.fn();
  const { sim, cloud, instances } = await start(
    { project: true },
    { runtime: { logger: { debug() {}, info() {}, warn() {}, error } } },
  );
  await instances.instanceExists(sim.nodes()[0]!);
  await writeFile(cloud.configFile, sim.cloudConfig.replace(/project-id.*/, ''));
  await vi.waitFor(() => expect(inspect(error.mock.calls)).toContain('project-id changed'), 30_000);
  expect(await instances.instanceExists(sim.nodes()[0]!)).toBe(true);
});
