import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { CLOUDS, edit, ELSEWHERE, NEUTRON, setUp } from './support.ts';

const RANGES = { loadBalancerSourceRanges: ['192.0.2.0/24'] };

describe.each(CLOUDS)('%s', (_, cloud) => {
  test('members that the agent fails to load are reported, displace none, and are written again', async () => {
    const { sim, ensure, connect, reach } = await setUp(cloud);
    const [first, ...rest] = sim.nodes();
    const web = await ensure(testService('web'), [first]);
    const before = reach(web);
    sim.behaviour.failingParts = ['member'];
    for (const attempt of [ensure, (await connect()).ensure]) {
      await expect(attempt(web, rest)).rejects.toThrow(/member .* went to ERROR/);
      expect(reach(web)).toEqual(before);
    }
    sim.behaviour.failingParts = [];
    await ensure(web, rest);
    expect(reach(web)).toHaveLength(2);
    expect((await ensure(web, rest)).applied).toEqual([]);
  });
});

describe.each(CLOUDS.slice(0, 2))('%s', (_, cloud) => {
  test.each(['listener', 'pool', 'healthmonitor'])(
    'a %s in ERROR under an ACTIVE load balancer is reported and written again',
    async (part) => {
      const { sim, parts, ensure } = await setUp(
        { ...cloud, failingParts: [part] },
        { 'create-monitor': true },
      );
      const web = testService('web');
      await expect(ensure(web)).rejects.toThrow(/went to ERROR/);
      sim.behaviour.failingParts = [];
      await ensure(web);
      const all = [parts.listeners, parts.pools, parts.monitors].flatMap((table) => table.all());
      expect(all.map((one) => one.provisioning_status)).toEqual(['ACTIVE', 'ACTIVE', 'ACTIVE']);
    },
  );

  test('a held affinity goes back without the null cookie name that it is read with', async () => {
    const { sim, parts, seed, ensure, connect } = await setUp(cloud);
    const old = seed(testService('web'));
    const session_persistence = { type: 'SOURCE_IP' };
    sim.call('PUT', `${NEUTRON}/lbaas/pools/${parts.pools.all()[0].id}`, { pool: { session_persistence } });
    const web = await ensure(old);
    await (await connect({ 'lb-method': 'LEAST_CONNECTIONS' })).ensure(web);
    expect(parts.pools.all()).toMatchObject([{ lb_algorithm: 'LEAST_CONNECTIONS', session_persistence }]);
  });
});

test("source ranges are refused on a provider whose traffic passes the VIP's port by", async () => {
  const { parts, ensure, reach } = await setUp({ api: 'lbaas-v2' }, { 'lb-provider': 'octavia' });
  const closed = testService('closed', RANGES);
  await expect(ensure(closed)).rejects.toThrow(/ranges cannot be enforced: .*provider "octavia"/);
  expect(parts.loadBalancers.size).toBe(0);

  const open = await ensure(testService('open'));
  expect(reach(open, 80, ELSEWHERE)).toHaveLength(3);
  expect((await ensure(edit(open, RANGES))).notices).toMatchObject([{ level: 'refusal' }]);
});

test('a load balancer that names no VIP port is refused, and can be deleted', async () => {
  const { parts, seed, ensure, remove } = await setUp({ api: 'lbaas-v2' });
  const web = testService('web');
  seed(web, { floating: false });
  parts.loadBalancers.all()[0].vip_port_id = null;
  await expect(ensure(web)).rejects.toThrow(/names no port for its VIP/);
  await remove(web);
  expect(parts.loadBalancers.size).toBe(0);
});

describe('v1', () => {
  test.each([0, 1, 2])(
    'a monitor added to a live pool takes effect, with a crash at its PUT %i',
    async (crash) => {
      const { sim, parts, ensure, connect } = await setUp({ api: 'lbaas-v1', delayMs: 5 });
      const web = await (await connect({ 'create-monitor': false })).ensure(testService('web'));
      let puts = 0;
      sim.intercept(({ label }) =>
        label.startsWith(`PUT ${NEUTRON}/lb/health_monitors`) && ++puts >= crash && crash > 0
          ? { type: 'fail', status: 403 }
          : undefined,
      );
      if (crash > 0) await expect(ensure(web)).rejects.toThrow();
      sim.intercept(undefined);
      await ensure(web);
      await expect
        .poll(() => [...sim.state.v1Attachments.get(parts.pools.all()[0].id)!.values()])
        .toEqual([{ status: 'ACTIVE', loaded: true }]);
      expect((await ensure(web)).applied).toEqual([]);
    },
  );

  test('gc lists a TCP monitor that is on no pool as a suspect', async () => {
    const { post, backend, ensure } = await setUp({ api: 'lbaas-v1' }, { 'create-monitor': true });
    await ensure(testService('web'));
    const [tcp] = ['TCP', 'HTTP'].map((type) =>
      post('lb/health_monitors', 'health_monitor', { type, delay: 5, timeout: 3, max_retries: 1 }),
    );
    const listed = await backend.listOwned!();
    expect(listed.filter(({ resource }) => resource === 'monitor')).toMatchObject([
      { id: tcp.id, standing: 'suspect' },
    ]);
  });
});
