import { explain } from '@fairlead/core';
import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { addressOf, CLOUDS, edit, OFFICE, ports, reasonsOf, setUp } from './support.ts';

describe.each(CLOUDS)('%s', (_, cloud) => {
  test('an old node port closes only once a slow agent has dropped its members', async () => {
    const { sim, ensure, reach } = await setUp({ ...cloud, closedNodePorts: cloud.api === 'lbaas-v2' });
    const web = await ensure(testService('web'));
    const packet = { from: OFFICE, to: addressOf(web), port: 80, protocol: 'TCP' } as const;
    const lagsAtClosing: number[] = [];
    sim.tune({ delayMs: 30 });
    sim.intercept(
      ({ label }) => void (/^DELETE .*rules/.test(label) && lagsAtClosing.push(sim.state.staleConfigs.size)),
    );
    await ensure(edit(web, { ports: [{ port: 80, nodePort: 31000 }] }));
    expect(lagsAtClosing).toEqual(cloud.api === 'lbaas-v2' ? [0, 0] : []);
    expect(sim.reach(packet).map((to) => to.split(':')[1])).toEqual(['31000', '31000', '31000']);
    expect(reach(web)).toHaveLength(3);
  });

  test('a removal that the agent failed is reported, and put in force by the next controller', async () => {
    const { sim, ensure, connect, reach } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const two = sim.nodes().slice(1);
    sim.behaviour.failingParts = ['member', 'pool'];
    await expect(ensure(web, two)).rejects.toThrow(/pool .* went to ERROR/);
    expect(reach(web)).toHaveLength(3);
    sim.behaviour.failingParts = [];
    await (await connect()).ensure(web, two);
    expect(reach(web)).toHaveLength(2);
  });

  test('a reload that was not sent after a deletion is sent by the next controller', async () => {
    const { sim, parts, ensure, connect, reach } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const two = sim.nodes().slice(1);
    sim.behaviour.failingParts = ['member'];
    const descriptions = () => parts.pools.all().map(({ description }) => description);
    const before = descriptions();
    let deleted = false;
    sim.intercept(({ method }) => {
      deleted ||= method === 'DELETE';
      return deleted && method === 'PUT' ? { type: 'fail', status: 403 } : undefined;
    });
    await expect(ensure(web, two)).rejects.toThrow();
    expect([parts.members.size, reach(web).length]).toEqual([2, 3]);
    sim.intercept(undefined);
    const next = await connect();
    await next.ensure(web, two);
    expect([reach(web).length, (await next.ensure(web, two)).applied, descriptions()]).toEqual([
      2,
      [],
      before,
    ]);
  });

  test('a monitor that the agent failed to drop is gone when the call ends', async () => {
    const { sim, ensure, connect } = await setUp(cloud);
    const web = await ensure(testService('web'));
    sim.behaviour.failingParts = cloud.api === 'lbaas-v2' ? ['healthmonitor'] : [];
    await (await connect({ 'create-monitor': false })).ensure(web);
    expect(
      sim.monitorDelayMs({ from: OFFICE, to: addressOf(web), port: 80, protocol: 'TCP' }),
    ).toBeUndefined();
  });

  test.each([
    [{}, { delay: 2, timeout: 2, max_retries: 3 }],
    [{ 'monitor-max-retries-down': 5 }, { max_retries: 5 }],
    [{ 'monitor-max-retries': 2 }, { max_retries: 2 }],
    [{ 'monitor-max-retries': 1, 'monitor-max-retries-down': 4 }, { max_retries: 4 }],
    [{ 'monitor-delay': '10s' }, { delay: 10, timeout: 3 }],
  ])('with %o, HAProxy checks by %o', async (config, monitor) => {
    const { parts, ensure } = await setUp(cloud, config);
    expect((await ensure(await ensure(testService('web')))).applied).toEqual([]);
    expect(parts.monitors.all()).toMatchObject([monitor]);
  });

  test('an adopted pool without a monitor is only reported, until create-monitor is set', async () => {
    const { parts, ensure, connect, seed } = await setUp(cloud);
    const web = await ensure(await ensure(seed(testService('web'))));
    expect([reasonsOf(web), parts.monitors.size]).toEqual([['AdoptedDifference'], 0]);
    const asked = await (await connect({ 'create-monitor': true })).ensure(web);
    expect([reasonsOf(asked), parts.monitors.size]).toEqual([[], 1]);
  });

  test('a create that keeps failing is reported in the same words each time', async () => {
    const { sim, ensure } = await setUp({ ...cloud, noCapacity: true });
    const web = testService('web');
    const attempts = async () =>
      new Set([await ensure(web).catch(explain), await ensure(web).catch(explain)]);
    expect([...(await attempts())]).toEqual([expect.stringMatching(/went to ERROR|no LBaaS agent/)]);
    sim.intercept(({ label }) => {
      const message = `No eligible agent found for loadbalancer ${crypto.randomUUID()}.`;
      const body = JSON.stringify({ NeutronError: { type: 'NoEligibleLbaasAgent', message, detail: '' } });
      return /^POST .*(loadbalancers|lb\/pools)$/.test(label)
        ? { type: 'reply', status: 404, body }
        : undefined;
    });
    expect([...(await attempts())]).toEqual([expect.stringContaining('no LBaaS agent')]);
  });

  test('doctor finds an unknown provider, and does without the list of providers', async () => {
    const { sim, connect } = await setUp(cloud);
    const verdict = async (name: string) =>
      (await (await connect({ 'lb-provider': name })).backend.check!(sim.nodes())).find(
        ({ check }) => check === 'provider',
      );
    expect(await verdict('HAProxy')).toMatchObject({ level: 'ok' });
    expect(await verdict('amphora')).toMatchObject({
      level: 'error',
      fix: expect.stringContaining('haproxy'),
    });
    sim.behaviour.forbidden = [/service-providers/];
    expect(await verdict('amphora')).toMatchObject({ level: 'ok' });
  });

  test('no default is sent that Neutron would apply anyway', async () => {
    const { sim, ensure } = await setUp(cloud);
    const [bodies, answer] = [[] as string[], sim.fetch];
    sim.fetch = async (request) => (bodies.push(await request.clone().text()), answer(request));
    await ensure(testService('web'));
    expect(bodies.join()).toContain('lb_');
    expect(bodies.join()).not.toMatch(/null|provider|max_retries_down|connection_limit|weight/);
  });
});

test('a port that the agent failed to close is closed when the call ends', async () => {
  const { sim, ensure, reach, sent } = await setUp(
    { api: 'lbaas-v2', openDefaultGroup: true },
    { 'manage-security-groups': false },
  );
  const web = await ensure(testService('web', { ports: ports(80, 443) }));
  sim.behaviour.failingParts = ['listener'];
  const writes = await sent(() => ensure(edit(web, { ports: ports(80) })), 'write');
  expect(writes.at(-1)).toMatch(/^PUT \/lbaas\/pools/);
  expect([reach(web).length, reach(web, 443).length]).toEqual([3, 0]);
});

test('doctor warns that another provider cannot enforce source ranges', async () => {
  const { sim, backend } = await setUp({ api: 'lbaas-v2' }, { 'lb-provider': 'octavia' });
  expect(await backend.check!(sim.nodes())).toContainEqual(
    expect.objectContaining({ check: 'source ranges', level: 'warning' }),
  );
});
