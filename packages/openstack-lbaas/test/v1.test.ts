import { testService } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { addressOf, edit, nameOf, NEUTRON, ports, setUp } from './support.ts';

const V1 = { api: 'lbaas-v1' } as const;

test('a second port and source ranges are refused, and a range that admits anyone is not', async () => {
  const { ensure, reach } = await setUp(V1);
  const two = await ensure(edit(await ensure(testService('two')), { ports: ports(443, 80) }));
  expect(two).toMatchObject({
    applied: [],
    notices: [{ level: 'refusal', message: expect.stringMatching(/TCP:443.*one port on an address/) }],
  });
  await expect(ensure(testService('web', { loadBalancerSourceRanges: ['192.0.2.0/24'] }))).rejects.toThrow(
    /source ranges cannot be enforced/,
  );
  expect(reach(await ensure(testService('web', { loadBalancerSourceRanges: ['0.0.0.0/0'] })))).toHaveLength(
    3,
  );
});

test("another port replaces only the VIP, with the same addresses and the operator's groups", async () => {
  const { sim, parts, ensure, reach, vipPort, openGroup } = await setUp(V1);
  const web = await ensure(testService('web'));
  sim.call('PUT', `${NEUTRON}/ports/${vipPort().id}`, { port: { security_groups: [openGroup('tls', 443)] } });
  const lasting = () =>
    JSON.stringify([parts.pools.all()[0].id, vipPort().fixed_ips, vipPort().security_groups]);
  const before = lasting();
  const moved = await ensure(edit(web, { ports: ports(443) }));
  expect([lasting(), addressOf(moved), reach(moved, 443).length]).toEqual([before, addressOf(web), 3]);
  expect(moved.applied).toContainEqual(
    expect.objectContaining({ summary: 'create VIP TCP:443 in place of TCP:80', breaksTraffic: true }),
  );
});

test("a member that was given the VIP's port moves to the node port", async () => {
  const { parts, ensure, seed, reach } = await setUp(V1);
  const old = seed(testService('web'));
  parts.members.all()[0].protocol_port = 80;
  expect(reach(await ensure(old)).map((to) => to.split(':')[1])).toEqual(['30080', '30080', '30080']);
  expect(parts.members.size).toBe(3);
});

test("a pool without a VIP is found by its UID, and one with the Service's plain name is a stranger's", async () => {
  const { sim, parts, post, remove } = await setUp(V1);
  const web = testService('web');
  for (const name of [nameOf(web), 'web'])
    post('lb/pools', 'pool', { name, subnet_id: sim.ids.subnet, protocol: 'TCP', lb_method: 'ROUND_ROBIN' });
  await remove(web);
  expect(parts.pools.all()).toMatchObject([{ name: 'web' }]);
});

test('a monitor that another pool shares outlives the Service unchanged', async () => {
  const { sim, parts, post, remove, seed } = await setUp(V1);
  const web = seed(testService('web'), { monitor: true });
  const monitor = { ...parts.monitors.all()[0] };
  const pool = post('lb/pools', 'pool', {
    name: 'theirs',
    subnet_id: sim.ids.subnet,
    protocol: 'TCP',
    lb_method: 'ROUND_ROBIN',
  });
  post(`lb/pools/${pool.id}/health_monitors`, 'health_monitor', { id: monitor.id });
  await remove(web);
  expect([parts.monitors.all(), parts.pools.all()]).toMatchObject([
    [monitor],
    [{ health_monitors: [monitor.id] }],
  ]);
});

test("a nameless monitor that a crash left off its pool is found again, and a stranger's is not", async () => {
  const { sim, parts, post, ensure, remove } = await setUp(V1, { 'create-monitor': true });
  const stranger = post('lb/health_monitors', 'health_monitor', {
    type: 'TCP',
    delay: 5,
    timeout: 3,
    max_retries: 1,
  });
  const lose = (label: string) =>
    sim.intercept((request) => (request.label === label ? { type: 'lose-reply' } : undefined));
  const service = testService('web');
  lose(`POST ${NEUTRON}/lb/health_monitors`);
  await expect(ensure(service)).rejects.toThrow();
  const web = await ensure(service);
  expect(parts.monitors.size).toBe(2);

  // The detachment is repeated, and then answers 404.
  lose(`DELETE ${NEUTRON}/lb/pools/{id}/health_monitors/{child}`);
  await remove(web).catch(() => undefined);
  sim.intercept(undefined);
  await remove(web);
  expect(sim.resources().map(({ id }) => id)).toEqual([stranger.id]);
});

test('a monitor that a stale list of pools does not show goes with its Service', async () => {
  const { sim, ensure, remove, connect } = await setUp(V1);
  const plain = await (await connect({ 'create-monitor': false })).ensure(testService('web'));
  // The simulator remembers reads only while it has an interceptor.
  sim.intercept(() => undefined);
  const web = await ensure(plain);
  let lists = 0;
  sim.intercept(({ label }) =>
    label === `GET ${NEUTRON}/lb/pools` && ++lists === 1 ? { type: 'stale' } : undefined,
  );
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test("a vendor's driver gets the in-tree provider's plain requests for a monitor", async () => {
  const { sim, parts, ensure, connect, remove, sent } = await setUp(V1);
  const web = await (await connect({ 'create-monitor': false })).ensure(testService('web'));
  parts.pools.all()[0].provider = 'netscaler';
  const writes = await sent(() => ensure(web).then(remove), 'write');
  expect(writes.filter((label) => label.includes('monitors')).map((label) => label.split(' ')[0])).toEqual([
    'POST',
    'POST',
    'DELETE',
    'DELETE',
  ]);
  expect(sim.resources()).toEqual([]);
});
