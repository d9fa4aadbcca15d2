import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { failure, openCloud, record, reply, simulate } from './support.ts';

const podRange = (n: number) => `10.244.${n}.0/24`;

async function setUp(options = {}) {
  const sim = await simulate(options);
  const { routes } = await openCloud(sim, { Route: { 'router-id': sim.ids.router } });
  const nodes = sim.nodes().map((node, n) => ({ ...node, spec: { ...node.spec, podCIDRs: [podRange(n)] } }));
  const portOf = (name) => sim.state.ports.where('device_id', sim.server(name).id)[0];
  const pairs = (name) => portOf(name).allowed_address_pairs.map(({ ip_address }) => ip_address);
  return { sim, routes, nodes, portOf, pairs, table: () => sim.state.routers.get(sim.ids.router).routes };
}

describe.each([[[]], [['extraroute-atomic']]])('without the extensions %j', (hiddenExtensions) => {
  test("concurrent changes share a write, and leave others' routes", async () => {
    const { sim, routes, nodes, pairs, table } = await setUp({ nodes: 30, hiddenExtensions });
    const foreign = { destination: '192.0.2.0/24', nexthop: '10.0.9.9' };
    sim.call('PUT', `/network/v2.0/routers/${sim.ids.router}`, { router: { routes: [foreign] } });
    const requests = record(sim);
    const routerWrites = () =>
      requests.filter(({ kind, path }) => kind === 'write' && path.includes('/routers/')).length;

    await Promise.all(nodes.map((node, n) => routes.createRoute(node, podRange(n))));
    expect([routerWrites(), pairs('node-7')]).toEqual([1, [podRange(7)]]);
    const listed = await routes.listRoutes(nodes);
    expect(listed).toHaveLength(31);
    expect(listed).toContainEqual({ destination: podRange(7), nextHop: '10.0.0.17', nodeName: 'node-7' });

    await Promise.all(listed.filter(({ nodeName }) => nodeName).map((route) => routes.deleteRoute(route)));
    expect([table(), pairs('node-7'), routerWrites()]).toEqual([[foreign], [], 2]);
  });

  test('a refused route fails alone', async () => {
    const { routes, nodes, portOf, table } = await setUp({ nodes: 6, hiddenExtensions });
    portOf('node-2').fixed_ips[0].ip_address = '172.16.0.1';
    nodes[2].status.addresses[0].address = '172.16.0.1';
    const results = await Promise.allSettled(nodes.map((node, n) => routes.createRoute(node, podRange(n))));
    expect(results.map(({ reason }) => reason?.kind)).toEqual([
      undefined,
      undefined,
      'refused',
      undefined,
      undefined,
      undefined,
    ]);
    expect(table()).toHaveLength(5);
  });
});

test("another writer's change between our read and our write is kept", async () => {
  const { sim, routes, nodes, pairs, portOf, table } = await setUp({
    hiddenExtensions: ['extraroute-atomic'],
  });
  const changes = new Map([
    [
      `/network/v2.0/routers/${sim.ids.router}`,
      { router: { routes: [{ destination: '192.0.2.0/24', nexthop: '10.0.9.9' }] } },
    ],
    [
      `/network/v2.0/ports/${portOf('node-0').id}`,
      { port: { allowed_address_pairs: [{ ip_address: '10.0.9.9' }] } },
    ],
  ]);
  record(sim, ({ method, path }) => {
    if (method !== 'PUT' || !changes.has(path)) return;
    sim.call('PUT', path, changes.get(path));
    changes.delete(path);
  });
  await routes.createRoute(nodes[0], podRange(0));
  expect([table().length, pairs('node-0')]).toEqual([2, ['10.0.9.9', podRange(0)]]);
});

test('a server with the same address on another network is never touched, nor routed to', async () => {
  const { sim, routes, nodes, pairs, portOf, table } = await setUp();
  const twin = sim.addServer({ name: 'twin', network: sim.ids.twinNetwork, address: '10.0.0.10' });
  sim.call('PUT', `/network/v2.0/ports/${portOf('twin').id}`, {
    port: { allowed_address_pairs: [{ ip_address: podRange(0) }] },
  });
  await routes.createRoute(nodes[0], podRange(0));
  expect(pairs('node-0')).toEqual([podRange(0)]);
  const [orphan] = await routes.listRoutes([]);
  expect(orphan.nodeName).toBeUndefined();
  await routes.deleteRoute(orphan);
  expect([pairs('node-0'), pairs('twin')]).toEqual([[], [podRange(0)]]);

  const error = await failure(
    routes.createRoute(testNode('twin', '10.0.0.10', `openstack:///${twin.id}`), podRange(9)),
  );
  expect(error.message).toMatch(/no IPv4 InternalIP on a network of router/);
  expect(table()).toEqual([]);
});

test('a half-made route is not listed, unless it is stale', async () => {
  const { routes, nodes, portOf } = await setUp();
  await Promise.all([routes.createRoute(nodes[0], podRange(0)), routes.createRoute(nodes[0], podRange(9))]);
  portOf('node-0').allowed_address_pairs = [];
  expect(await routes.listRoutes(nodes)).toMatchObject([{ destination: podRange(9) }]);
  await routes.createRoute(nodes[0], podRange(0));
  expect(await routes.listRoutes(nodes)).toHaveLength(2);
});

test('a route whose pair is refused is undone', async () => {
  const { sim, routes, nodes, table } = await setUp();
  const refusal = reply(400, {
    NeutronError: { type: 'AllowedAddressPairExhausted', message: 'too many pairs' },
  });
  record(sim, ({ method, path }) => (method === 'PUT' && path.includes('/ports/') ? refusal : undefined));
  await expect(routes.createRoute(nodes[0], podRange(0))).rejects.toThrow(/too many pairs/);
  expect(table()).toEqual([]);
});

test('both families land on one port, and a port without security needs no pair', async () => {
  const { routes, nodes, pairs, portOf } = await setUp({
    dualStack: true,
    hiddenExtensions: ['revision-if-match'],
  });
  portOf('node-1').port_security_enabled = false;
  await Promise.all([
    routes.createRoute(nodes[0], podRange(0)),
    routes.createRoute(nodes[0], 'FD00:244:0::/64'),
    routes.createRoute(nodes[1], podRange(1)),
  ]);
  expect([pairs('node-0').toSorted(), pairs('node-1')]).toEqual([[podRange(0), 'fd00:244::/64'], []]);
  expect(await routes.listRoutes(nodes)).toContainEqual({
    destination: 'fd00:244::/64',
    nextHop: 'fd00:10::a',
    nodeName: 'node-0',
  });
  expect(await routes.listRoutes(nodes)).toHaveLength(3);
});

test('a wrong router or a missing extension is named', async () => {
  const { sim, routes } = await setUp({ hiddenExtensions: ['extraroute', 'extraroute-atomic'] });
  await expect(routes.listRoutes([])).rejects.toThrow(/no extraroute extension/);
  await expect(
    (await openCloud(sim, { Route: { 'router-id': 'typo' } })).routes.listRoutes([]),
  ).rejects.toThrow(/router typo does not exist/);
});

test('a next hop is gone only where the project can see that nothing has its address', async () => {
  const { sim, routes, portOf } = await setUp({ dualStack: true });
  sim.addServer({ name: 'twin', network: sim.ids.twinNetwork, address: '10.0.0.11' });
  sim.removeNode('node-1');
  sim.server('node-2').status = 'SHUTOFF';
  portOf('node-0').allowed_address_pairs = [{ ip_address: '10.0.9.9' }, { ip_address: '0.0.0.0/0' }];
  const expected = {
    '10.0.0.10': true,
    'FD00:10:0::A': true,
    '10.0.0.11': false,
    'fd00:10::b': false,
    '10.0.0.12': true,
    '10.0.9.9': true,
    '198.18.0.9': true,
  };
  const exists = (nextHop) => routes.nextHopExists({ destination: podRange(0), nextHop });
  expect(await Promise.all(Object.keys(expected).map(exists))).toEqual(Object.values(expected));

  record(sim, ({ path }) => (path.includes('/ports') ? { type: 'fail', status: 503 } : undefined));
  await expect(exists('10.0.0.11')).rejects.toMatchObject({ kind: 'unavailable' });
});

test('the next hops of 400 nodes are checked in a few requests', async () => {
  const { sim, routes, nodes } = await setUp({ nodes: 400 });
  const requests = record(sim);
  const found = await Promise.all(
    nodes.map(({ status }) => routes.nextHopExists({ nextHop: status.addresses[0].address })),
  );
  expect(found).not.toContain(false);
  expect(requests.length).toBeLessThan(12);
});

test('where pairs are forbidden, a route that others made stays, and a wider pair is enough', async () => {
  const { sim, routes, nodes, portOf, table } = await setUp({ forbidden: ['PUT /network/v2.0/ports'] });
  const existing = { destination: podRange(0), nexthop: '10.0.0.10' };
  sim.call('PUT', `/network/v2.0/routers/${sim.ids.router}`, { router: { routes: [existing] } });
  await expect(routes.createRoute(nodes[0], podRange(0))).rejects.toMatchObject({ status: 403 });
  expect(table()).toEqual([existing]);

  portOf('node-0').allowed_address_pairs = [
    { ip_address: '10.244.0.0/16', mac_address: 'fa:16:3e:00:00:00' },
  ];
  portOf('node-1').allowed_address_pairs = [{ ip_address: '10.244.0.0/16' }];
  await routes.createRoute(nodes[1], podRange(1));
  const listed = await routes.listRoutes(nodes);
  expect(listed).toMatchObject([{ nodeName: 'node-1' }]);
  await routes.deleteRoute(listed[0]);
  expect([table(), portOf('node-1').allowed_address_pairs.length]).toEqual([[existing], 1]);
});
