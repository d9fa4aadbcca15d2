import { describe, expect, test } from 'vitest';
import { addressOf, INSIDE, INTERNAL, service, useAzure } from './support.ts';

describe.for([false, true])('scale set: %s', (scaleSet) => {
  test('a pool of network interfaces follows the nodes, is repaired, and is left clean', async () => {
    const { sim, balancer, create, ensure, remove, reach, writesOf } = await useAzure({
      pool: 'nodeIPConfiguration',
      scaleSet,
      delayMs: 3,
    });
    const all = await Promise.all([create('a'), create('b'), create('inner', {}, { [INTERNAL]: 'true' })]);
    const reached = () => all.map((one) => reach(one, INSIDE));
    expect([reached(), await writesOf(() => Promise.all(all.map((one) => ensure(one))))]).toEqual([
      [3, 3, 3],
      0,
    ]);

    sim.addNode();
    sim.meddle.dropMember(addressOf(all[0]));
    await Promise.all(all.map((one) => ensure(one)));
    expect(reached()).toEqual([4, 4, 4]);
    await balancer.updateLoadBalancer(all[0], sim.nodes().slice(1));
    expect(reached()).toEqual([3, 3, 4]);

    await Promise.all(all.map(remove));
    expect(sim.resources()).toEqual([]);
  });
});

test("a scale set's model names the pool, so that its next instance is a member at once", async () => {
  const { sim, create, reach } = await useAzure({ pool: 'nodeIPConfiguration', scaleSet: true });
  const web = await create('web');
  sim.addNode();
  expect(reach(web)).toBe(4);
});

test('a machine that Azure cannot update is reported, and the others serve', async () => {
  const failOperation = (id: string) => (id.endsWith('node-1-nic') ? 'InternalServerError' : undefined);
  const { ensure, reach } = await useAzure({ pool: 'nodeIPConfiguration', failOperation });
  const web = service('web');
  expect([(await ensure(web)).notices, reach(web)]).toMatchObject([[{ reason: 'MemberNotMoved' }], 2]);
});

test('control-plane and unmanaged nodes stay out, and no nodes never empty the pool', async () => {
  const { sim, balancer, reach } = await useAzure();
  const nodes = sim.nodes();
  nodes[0].metadata.labels = { 'node-role.kubernetes.io/control-plane': '' };
  nodes[1].metadata.labels = { 'kubernetes.azure.com/managed': 'false' };
  const web = service('web');
  web.status = { loadBalancer: (await balancer.ensureLoadBalancer(web, nodes)).status };
  expect([(await balancer.updateLoadBalancer(web, [])).notices, reach(web)]).toMatchObject([
    [{ reason: 'NoNodes' }],
    1,
  ]);
});

test('a member that an operator drained stays drained', async () => {
  const { sim, create, ensure, change, reach } = await useAzure();
  const web = await create('web');
  change(
    sim.id('loadBalancers', 'kubernetes/backendAddressPools/kubernetes'),
    (pool) => (pool.properties.loadBalancerBackendAddresses[0].properties.adminState = 'Down'),
  );
  sim.addNode();
  await ensure(web);
  expect(reach(web)).toBe(3);
});

describe.for(['nodeIP', 'nodeIPConfiguration'] as const)('a pre-configured pool (%s)', (pool) => {
  const config = { preConfiguredBackendPoolLoadBalancerTypes: 'external' };
  const findings = async ({ balancer, sim }: Awaited<ReturnType<typeof useAzure>>) =>
    (await balancer.check!(sim.nodes())).filter(({ level }) => level !== 'ok');

  test('that is missing is made and filled, follows the nodes, and goes with the last Service', async () => {
    const azure = await useAzure({ pool, config });
    const { sim, create, ensure, remove, reach } = azure;
    expect(await findings(azure)).toMatchObject([{ message: expect.stringContaining('is missing') }]);
    const web = await create('web');
    sim.addNode();
    await ensure(web);
    expect(reach(web)).toBe(4);
    await remove(web);
    expect(sim.resources()).toEqual([]);
  });

  test('that exists is left alone, and stays', async () => {
    const azure = await useAzure({ pool, config });
    const { sim, create, ensure, remove, reach } = azure;
    sim.meddle.reserveAddress();
    const frontend = {
      name: 'api',
      properties: { publicIPAddress: { id: sim.id('publicIPAddresses', 'reserved-0') } },
    };
    sim.call('PUT', sim.id('loadBalancers', 'kubernetes'), {
      location: 'eastus',
      sku: { name: 'Standard' },
      properties: { frontendIPConfigurations: [frontend], backendAddressPools: [{ name: 'kubernetes' }] },
    });
    const before = sim.resources();
    expect(await findings(azure)).toMatchObject([
      { level: 'error', message: expect.stringContaining('is empty') },
    ]);
    const web = await create('web');
    await ensure(web);
    expect(reach(web)).toBe(0);
    await remove(web);
    expect(sim.resources()).toEqual(before);
  });
});

test('two clusters of one name each send traffic to their own nodes', async () => {
  const { sim, start, balancer, reach } = await useAzure();
  const twin = await start({ cluster: { name: 'kubernetes', id: 'twin' } });
  const outcomes = await Promise.all([
    balancer.ensureLoadBalancer(service('web'), sim.nodes().slice(0, 1)),
    twin.balancer.ensureLoadBalancer(service('web'), sim.nodes().slice(1)),
  ]);
  expect(outcomes.map(({ status }) => reach(status.ingress![0].ip!))).toEqual([1, 2]);
});

test("a takeover moves a scale set's Service to the new cluster's pool with no gap", async () => {
  const { sim, start, create, reach, watch } = await useAzure({
    pool: 'nodeIPConfiguration',
    scaleSet: true,
  });
  const old = await create('web');
  const seen = watch(() => reach(old));
  await (
    await start({ cluster: { name: 'kubernetes', id: 'heir', adoptFrom: ['test-cluster'] } })
  ).create('web');
  expect([seen(), sim.resources().filter(({ kind }) => kind === 'pool').length]).toEqual([[3], 1]);
});

test('a load balancer whose last frontend was removed by hand goes with its Service', async () => {
  const { sim, create, remove } = await useAzure({ pool: 'nodeIPConfiguration', scaleSet: true });
  const web = await create('web');
  sim.meddle.deleteLoadBalancer(addressOf(web));
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test.for([0, 1])(
  'the pool of namesake cluster %i goes with a Service whose frontend was removed by hand',
  async (at) => {
    const first = await useAzure();
    const clusters = [first, await first.start({ cluster: { name: 'kubernetes', id: 'twin' } })];
    const webs = [await clusters[0].create('web'), await clusters[1].create('web')];
    first.sim.meddle.deleteLoadBalancer(addressOf(webs[at]));
    await clusters[at].remove(webs[at]);
    await clusters[1 - at].remove(webs[1 - at]);
    expect(first.sim.resources()).toEqual([]);
  },
);

test('a public load balancer whose last frontend was removed by hand goes when its Service turns internal', async () => {
  const { sim, create, ensure } = await useAzure({ pool: 'nodeIPConfiguration', scaleSet: true });
  const web = await create('web');
  sim.meddle.deleteLoadBalancer(addressOf(web));
  await ensure(web, {}, { 'azure-load-balancer-internal': 'true' });
  expect(sim.resources().filter(({ kind }) => kind === 'load balancer')).toHaveLength(1);
});

test('a cluster stays with its own pool after its namesake has left', async () => {
  const { sim, start, create, remove } = await useAzure();
  const twin = await start({ cluster: { name: 'kubernetes', id: 'twin' } });
  const first = await create('web');
  await twin.create('web');
  await remove(first);
  await twin.create('next');
  expect(sim.resources().filter(({ kind }) => kind === 'pool')).toHaveLength(1);
});
