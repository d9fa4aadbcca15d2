import { readFile } from 'node:fs/promises';
import { connectOpenStack, createOpenStackCloud } from '@fairlead/openstack';
import { connectTo, testNode } from '@fairlead/simulator';
import { systemClock } from '@fairlead/core';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { useOpenStack } from '../support/rigs.ts';

const rig = await useOpenStack();
const operations = [];
const cloudConfig = `${await readFile(rig.RIG_CLOUD_CONF, 'utf8')}[Route]\nrouter-id=${rig.RIG_ROUTER_ID}\n`;
const runtime = { clock: systemClock, onRequest: ({ operation }) => operations.push(operation) };
const { instances, routes, close } = await connectTo(
  { cloudConfig, env: {} },
  (options) => createOpenStackCloud(options, () => ({ name: 'test' })),
  { runtime },
);
const openstack = await connectOpenStack({ env: rig });
afterAll(() => Promise.all([close(), openstack.close()]));

const addresses = rig.RIG_NODE_ADDRESSES.split(',');
const nodes = rig.RIG_NODE_SERVER_IDS.split(',').map((id, n) =>
  testNode(`node-${n}`, addresses[n], `openstack:///${id}`),
);

test('nodes are described from one list of each kind, by id or by name', async () => {
  for (const asked of [nodes, nodes.map((node) => ({ ...node, spec: {} }))]) {
    operations.length = 0;
    expect(await Promise.all(asked.map((node) => instances.instanceMetadata(node)))).toEqual(
      nodes.map(({ spec, status }) => ({
        providerID: spec.providerID,
        addresses: status.addresses,
        otherAddresses: [],
        ordered: false,
        instanceType: 'tiny',
        zone: 'nova',
        region: 'RegionOne',
      })),
    );
    expect(operations.filter((one) => one !== 'flavor_get')).toEqual(['server_list', 'port_list']);
  }
});

test('a server is gone only by its id, and names of any shape can share a list', async () => {
  const odd = ['a|b', 'x.y-z_1.example.test', 'node-0 (old)'].map((name) =>
    testNode(name, '', `openstack:///${crypto.randomUUID()}`),
  );
  expect(await Promise.all([...nodes, ...odd].map((node) => instances.instanceExists(node)))).toEqual([
    true,
    true,
    true,
    false,
    false,
    false,
  ]);
  expect(await instances.instanceShutdown(nodes[0])).toBe(false);
  await expect(instances.instanceExists(testNode('node.0', ''))).rejects.toThrow(/no server is named/);
});

test('routes and address pairs come and go together, beside a port with the same address', async () => {
  const { ports } = openstack.network;
  const range = (n: number) => `10.244.${n}.0/24`;
  const twin = await ports.create({
    network_id: rig.RIG_TWIN_NETWORK_ID,
    fixed_ips: [{ ip_address: addresses[0] }],
    allowed_address_pairs: [{ ip_address: range(0) }],
  });
  onTestFinished(() => ports.delete(twin.id));
  const pairs = () =>
    Promise.all(
      [...rig.RIG_NODE_PORT_IDS.split(','), twin.id].map(async (id) =>
        (await ports.get(id)).allowed_address_pairs.map(({ ip_address }) => ip_address),
      ),
    );

  operations.length = 0;
  await Promise.all(nodes.map((node, n) => routes.createRoute(node, range(n))));
  expect(operations.filter((one) => one === 'router_update')).toHaveLength(1);
  await routes.createRoute(nodes[0], range(0));
  expect(await pairs()).toEqual([[range(0)], [range(1)], [range(2)], [range(0)]]);
  const listed = await routes.listRoutes(nodes);
  expect(listed.toSorted((a, b) => a.nodeName.localeCompare(b.nodeName))).toEqual(
    nodes.map((_, n) => ({ destination: range(n), nextHop: addresses[n], nodeName: `node-${n}` })),
  );

  await Promise.all(listed.map((route) => routes.deleteRoute(route)));
  await routes.deleteRoute(listed[0]);
  expect([await routes.listRoutes(nodes), await pairs()]).toEqual([[], [[], [], [], [range(0)]]]);
});

test('a next hop exists while a port or an address pair has it, and beyond the gateway', async () => {
  const { ports } = openstack.network;
  const appliance = await ports.create({
    network_id: rig.RIG_NETWORK_ID,
    allowed_address_pairs: [{ ip_address: '10.0.9.8' }],
  });
  const exist = () =>
    Promise.all(
      [addresses[0], appliance.fixed_ips[0].ip_address, '10.0.9.8', '198.18.0.9'].map((nextHop) =>
        routes.nextHopExists({ destination: '10.244.9.0/24', nextHop }),
      ),
    );
  expect(await exist().finally(() => ports.delete(appliance.id))).toEqual([true, true, true, true]);
  expect(await exist()).toEqual([true, false, false, true]);
});

test('a long tag is written whole, and a resource that is gone is not-found', async () => {
  const { ports } = openstack.network;
  const { id } = await ports.create({ network_id: rig.RIG_NETWORK_ID });
  const tags = ['x'.repeat(200)];
  await ports.setTags(id, tags);
  expect((await ports.all({ 'tags-any': tags }).finally(() => ports.delete(id)))[0]).toMatchObject({
    id,
    tags,
  });
  await expect(ports.setTags(id, tags)).rejects.toMatchObject({ kind: 'not-found' });
});
