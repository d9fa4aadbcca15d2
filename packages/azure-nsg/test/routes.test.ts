import type { Node } from '@fairlead/core';
import { testNode } from '@fairlead/simulator';
import type { AzureOptions } from '@fairlead/simulator/azure';
import { expect, test } from 'vitest';
import { useAzure } from './support.ts';

const rangeOf = (n: number) => `10.${244 + (n >> 8)}.${n & 255}.0/24`;
const withRanges = (node: Node, ...podCIDRs: string[]) => ({ ...node, spec: { ...node.spec, podCIDRs } });
const appliance = (name: string, addressPrefix: string, nextHopIpAddress: string) => ({
  name,
  properties: { addressPrefix, nextHopType: 'VirtualAppliance', nextHopIpAddress },
});

async function useRoutes(options: AzureOptions = {}, config: object = {}) {
  const scene = await useAzure({ ...options, config: { routeTableName: 'pods', ...config } });
  const { sim, cloud, read } = scene;
  const routes = cloud.routes!;
  const nodes = sim.nodes().map((node, at) => withRanges(node, rangeOf(at)));
  const id = sim.id('routeTables', 'pods');
  return {
    ...scene,
    id,
    routes,
    nodes,
    createAll: () => Promise.allSettled(nodes.map((node, at) => routes.createRoute(node, rangeOf(at)))),
    store: (...list: object[]) =>
      sim.call('PUT', id, {
        location: 'eastus',
        properties: { disableBgpRoutePropagation: true, routes: list },
      }),
    names: (): string[] => read('routeTables', 'pods').properties.routes.map(({ name }: any) => name),
  };
}

test('there are no routes without a table name', async () => {
  expect((await useAzure()).cloud.routes).toBeUndefined();
});

test("a missing table is made, with upstream's names and the config's tags", async () => {
  const { routes, nodes, read, writesOf } = await useRoutes(
    { dualStack: true, role: 'minimal' },
    { tags: 'team=shop' },
  );
  const node = withRanges(nodes[1], '10.244.1.0/24', 'fd00:244:1::/64');
  const create = () => Promise.all(node.spec.podCIDRs.map((range) => routes.createRoute(node, range)));
  expect([await routes.listRoutes([node]), await writesOf(create), await writesOf(create)]).toEqual([
    [],
    1,
    0,
  ]);
  expect(read('routeTables', 'pods')).toMatchObject({
    tags: { team: 'shop' },
    properties: {
      routes: [
        appliance('node-1____102441024', '10.244.1.0/24', '10.0.128.11'),
        appliance('node-1____fd00244164', 'fd00:244:1::/64', 'fd00:10::1:2'),
      ],
    },
  });
  expect((await routes.listRoutes([node])).map(({ nodeName }) => nodeName)).toEqual(['node-1', 'node-1']);
});

test('200 new Nodes take at most 3 writes, and a removal takes its own route alone', async () => {
  const { routes, nodes, createAll, names, writesOf } = await useRoutes({ nodes: 200, delayMs: 20 });
  expect(await writesOf(createAll)).toBeLessThanOrEqual(3);
  await routes.deleteRoute((await routes.listRoutes(nodes)).find(({ nodeName }) => nodeName === 'node-1')!);
  expect([names().length, names().includes('node-10____1024410024')]).toEqual([199, true]);
});

test("others' routes and settings survive, even one that is added during a write", async () => {
  const { sim, id, store, createAll, change, names, read } = await useRoutes({ nodes: 1 });
  store({ name: 'out', properties: { addressPrefix: 'AzureCloud', nextHopType: 'Internet' } });
  sim.intercept(({ kind }) => {
    if (kind !== 'write') return;
    sim.intercept(undefined);
    change(id, (table) => table.properties.routes.push(appliance('firewall', '0.0.0.0/0', '10.1.0.4')));
  });
  await createAll();
  expect([names(), read('routeTables', 'pods').properties.disableBgpRoutePropagation]).toEqual([
    ['out', 'firewall', 'node-0____102440024'],
    true,
  ]);
});

test('a full table fails only the routes that do not fit', async () => {
  const { store, createAll, names } = await useRoutes();
  store(...Array.from({ length: 398 }, (_, n) => appliance(`r${n}`, rangeOf(n + 10), '10.1.0.4')));
  const failed = (await createAll()).filter(({ status }) => status === 'rejected');
  expect([names().length, failed]).toMatchObject([400, [{ reason: { kind: 'quota' } }]]);
});

test("a route is a Node's by its next hop, and is given up only if a controller made it and that address is free", async () => {
  const { sim, routes, nodes, store, change } = await useRoutes();
  change(sim.idsOf('node-2').nic, ({ properties }) =>
    properties.ipConfigurations.push({ name: 'second', properties: { privateIPAddress: '10.0.7.7' } }),
  );
  store(
    appliance('node-0', rangeOf(0), '10.0.128.10'),
    appliance('node-1____102441024', rangeOf(1), '10.0.9.9'),
    appliance('node-2____102442024', rangeOf(2), '10.0.7.7'),
    appliance('by-hand', rangeOf(3), '10.0.128.10'),
    appliance('dead-by-hand', rangeOf(4), '10.0.9.9'),
    appliance('peer____102445024', rangeOf(5), '192.168.0.9'),
  );
  const listed = await routes.listRoutes(nodes);
  const exist = () => Promise.all(listed.map((route) => routes.nextHopExists!(route)));
  expect(listed.map(({ nodeName }) => nodeName)).toEqual([
    'node-0',
    undefined,
    'node-2',
    undefined,
    undefined,
    undefined,
  ]);
  expect(await exist()).toEqual([true, false, true, true, true, true]);
  sim.behaviour.role = 'minimal';
  expect(await exist()).not.toContain(false);
});

test('an unmanaged Node counts as routed, and a long name is cut to fit', async () => {
  const { routes, nodes, names } = await useRoutes();
  const edge = withRanges(testNode('edge', '192.168.0.1', 'kind://edge'), rangeOf(9));
  expect(await routes.listRoutes([edge])).toMatchObject([{ destination: rangeOf(9), nodeName: 'edge' }]);
  await routes.createRoute({ ...nodes[0], metadata: { name: 'n'.repeat(100) } }, rangeOf(0));
  await expect(routes.createRoute(nodes[1], 'fd00:244::/64')).rejects.toThrow(
    'the Node node-1 has no IPv6 address',
  );
  expect(names()).toEqual([`${'n'.repeat(67)}____102440024`]);
});
