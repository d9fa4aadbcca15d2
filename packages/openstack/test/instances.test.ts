import { testNode } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { createInstances } from '../src/compute/instances.ts';
import { Machines } from '../src/compute/machines.ts';
import { connect, failure, openCloud, record, reply, simulate } from './support.ts';

async function refresh({ instances }, nodes) {
  expect(await Promise.all(nodes.map((node) => instances.instanceExists(node)))).not.toContain(false);
  expect(await Promise.all(nodes.map((node) => instances.instanceShutdown(node)))).not.toContain(true);
  const found = await Promise.all(nodes.map((node) => instances.instanceMetadata(node)));
  expect(found.map(({ addresses }) => addresses)).toEqual(nodes.map(({ status }) => status.addresses));
}

const renamed = (nodes) => nodes.map((node, n) => ({ ...node, metadata: { name: `host${n}.example` } }));
const addresses = async (cloud, node) =>
  (await cloud.instances.instanceMetadata(node)).addresses.map(({ type, address }) => `${type} ${address}`);

test('100 nodes are refreshed in five requests, by id or by name', async () => {
  const sim = await simulate({ nodes: 100 });
  for (const nodes of [sim.nodes(), sim.nodes().map((node) => ({ ...node, spec: {} }))]) {
    const cloud = await openCloud(sim);
    const requests = record(sim);
    await refresh(cloud, nodes);
    expect(requests.length).toBeLessThanOrEqual(5);
  }
});

test('Nodes that are not named after their servers cost one more request, once', async () => {
  const sim = await simulate({ nodes: 100 });
  const cloud = await openCloud(sim);
  for (const most of [6, 4]) {
    const requests = record(sim);
    await refresh(cloud, renamed(sim.nodes()));
    expect(requests.length).toBeLessThanOrEqual(most);
  }
});

test("a small cluster in a project of 1,000 servers costs what the cluster's size costs", async () => {
  const sim = await simulate({ nodes: 5, pageSize: 20 });
  for (let n = 0; n < 1000; n++) sim.addServer({ name: n % 2 ? `node-${100 + n}` : `db-${n}` });
  for (const [nodes, most] of [
    [sim.nodes(), 5],
    [renamed(sim.nodes()), 11],
  ]) {
    const cloud = await openCloud(sim);
    const requests = record(sim);
    await refresh(cloud, nodes);
    expect(requests.length).toBeLessThanOrEqual(most);
  }
}, 30_000);

test('metadata has the id, type, zone and region', async () => {
  const sim = await simulate({ nodes: 2 });
  const [first, second] = sim.nodes();
  const server = Object.assign(sim.server('node-0'), { 'OS-EXT-AZ:availability_zone': ' Hall 1/(east)' });
  const { instances } = await openCloud(sim, {}, { OS_CCM_REGIONAL: 'true' });
  expect(await instances.instanceMetadata(first)).toMatchObject({
    providerID: `openstack://RegionOne/${server.id}`,
    instanceType: 'm1.small',
    zone: 'Hall-1-east',
    region: 'RegionOne',
  });

  server.flavor = { id: sim.state.flavors.add({ id: 'odd', name: '2 cores', vcpus: 2, ram: 1, disk: 1 }).id };
  sim.server('node-1').flavor = { id: 'deleted' };
  expect(await Promise.all([first, second].map((node) => instances.instanceMetadata(node)))).toMatchObject([
    { instanceType: 'odd' },
    { instanceType: 'deleted' },
  ]);
});

test("only Nova's own 404 by id means that a server is gone", async () => {
  const sim = await simulate({ nodes: 4 });
  const { instances } = await openCloud(sim);
  const nodes = sim.nodes();
  const exist = () =>
    Promise.all(nodes.map((node) => instances.instanceExists(node).catch((error) => error.kind)));
  sim.server('node-1').status = 'SHUTOFF';
  sim.removeNode('node-3');
  expect(await instances.instanceShutdown(nodes[1])).toBe(true);
  record(sim, ({ path }) => (path.includes('/detail') ? reply(200, { servers: [] }) : undefined));
  expect(await exist()).toEqual([true, true, true, false]);
  record(sim, ({ path }) => (path.includes('/detail') ? undefined : reply(404, '<html>')));
  expect(await exist()).toEqual([true, true, true, 'unavailable']);
});

test.each([
  ['SHELVED', true],
  ['SHELVED_OFFLOADED', true],
  ['SOFT_DELETED', true],
  ['REBOOT', false],
  ['ERROR', false],
])('a server that is %s exists, and counts as shut down: %s', async (status, down) => {
  const sim = await simulate({ nodes: 1 });
  const { instances } = await openCloud(sim);
  const [node] = sim.nodes();
  sim.server(node.metadata.name).status = status;
  expect([await instances.instanceExists(node), await instances.instanceShutdown(node)]).toEqual([
    true,
    down,
  ]);
});

test("a region's name is made a label value", async () => {
  const sim = await simulate({ nodes: 1 });
  const openstack = await connect(sim.config({}));
  openstack.config.region = 'Region One';
  const instances = createInstances(openstack, new Machines(openstack));
  expect(await instances.instanceMetadata(sim.nodes()[0])).toMatchObject({ region: 'Region-One' });
});

test.each([
  [{}, false],
  [{ 'address-sort-order': '10.0.0.0/8' }, true],
])('with [Networking] %o, the order of addresses is binding: %s', async (Networking, ordered) => {
  const sim = await simulate({ nodes: 1 });
  const { instances } = await openCloud(sim, { Networking });
  expect(await instances.instanceMetadata(sim.nodes()[0])).toMatchObject({ ordered });
});

test('a name that fits no server or several, or a foreign id, is an error for that node alone', async () => {
  const sim = await simulate({ nodes: 0 });
  for (const name of ['twin', 'twin', 'Upper', 'axb']) sim.addServer({ name });
  const { instances } = await openCloud(sim);
  const nodes = [
    ['twin'],
    ['upper'],
    ['a.b'],
    ['x', 'aws:///zone/i-1'],
    ['x', 'openstack://RegionTwo/1'],
  ].map(([name, id]) => testNode(name, '', id));
  expect(
    await Promise.all(nodes.map((node) => instances.instanceExists(node).catch((error) => error.message))),
  ).toEqual([
    expect.stringMatching(/several servers \(.+, .+\) are named twin/),
    true,
    'no server is named a.b',
    expect.stringMatching(/not an OpenStack provider id/),
    expect.stringMatching(/not in the configured region/),
  ]);
});

test('addresses follow [Networking]', async () => {
  const sim = await simulate({ nodes: 1, dualStack: true });
  const [node] = sim.nodes();
  const server = Object.assign(sim.server('node-0'), {
    accessIPv4: '203.0.113.9',
    metadata: { hostname: 'zero' },
  });
  const [port] = sim.state.ports.where('device_id', server.id);
  sim.attach('node-0', { network: sim.ids.twinNetwork, address: '10.0.0.9' });
  const floatingip = {
    floating_network_id: sim.ids.externalNetwork,
    port_id: port.id,
    fixed_ip_address: '10.0.0.10',
  };
  const floating = `ExternalIP ${sim.call('POST', '/network/v2.0/floatingips', { floatingip }).floatingip.floating_ip_address}`;
  const [v4, v6, twin, access, host] = [
    'InternalIP 10.0.0.10',
    'InternalIP fd00:10::a',
    'InternalIP 10.0.0.9',
    'ExternalIP 203.0.113.9',
    'Hostname zero',
  ];
  const under = async (Networking) => addresses(await openCloud(sim, { Networking }), node);

  expect((await under({})).toSorted()).toEqual([v4, v6, twin, access, host, floating].toSorted());
  expect(await under({ 'internal-network-name': 'nodes' })).toEqual([v4, v6, access, host, floating]);
  expect(await under({ 'public-network-name': 'twin', 'ipv6-support-disabled': true })).toEqual([
    v4,
    access,
    host,
    floating,
    'ExternalIP 10.0.0.9',
  ]);
  expect(await under({ 'address-sort-order': 'fd00::/8, 10.0.0.0/8' })).toEqual([
    v6,
    twin,
    v4,
    access,
    host,
    floating,
  ]);
});

test("a trunk's subports give addresses", async () => {
  const sim = await simulate({ nodes: 1 });
  const [parent] = sim.state.ports.where('device_id', sim.server('node-0').id);
  const { port } = sim.call('POST', '/network/v2.0/ports', {
    port: { network_id: sim.ids.twinNetwork, fixed_ips: [{ ip_address: '10.0.7.7' }] },
  });
  sim.call('POST', '/network/v2.0/trunks', {
    trunk: {
      port_id: parent.id,
      sub_ports: [{ port_id: port.id, segmentation_type: 'vlan', segmentation_id: 7 }],
    },
  });
  const cloud = await openCloud(sim, { Networking: { 'public-network-name': 'twin' } });
  expect(await addresses(cloud, sim.nodes()[0])).toEqual(['InternalIP 10.0.0.10', 'ExternalIP 10.0.7.7']);
});

test('with load balancers off, nodes are still served', async () => {
  const sim = await simulate({ nodes: 1 });
  const cloud = await openCloud(sim, { LoadBalancer: { enabled: false } });
  expect(cloud).toMatchObject({ name: 'openstack', routes: undefined });
  expect(
    await failure(cloud.instances.instanceMetadata(testNode('x', '', 'openstack:///gone'))),
  ).toMatchObject({ kind: 'not-found' });
});

test('addresses that are not published are still reported, for --node-ip', async () => {
  const sim = await simulate({ nodes: 1, dualStack: true });
  sim.attach('node-0', { network: sim.ids.twinNetwork, address: '10.0.7.7' }).status = 'DOWN';
  const Networking = { 'internal-network-name': 'nodes', 'ipv6-support-disabled': true };
  const { instances } = await openCloud(sim, { Networking });
  const { addresses, otherAddresses } = await instances.instanceMetadata(sim.nodes()[0]);
  expect(addresses).toEqual([{ type: 'InternalIP', address: '10.0.0.10' }]);
  expect(otherAddresses.map(({ address }) => address).sort()).toEqual(['10.0.7.7', 'fd00:10::a']);
});

test('where lists of servers and flavors are forbidden, Nodes with a provider id are still served', async () => {
  const sim = await simulate({ nodes: 5, forbidden: ['/servers/detail', '/flavors/detail'] });
  sim.server('node-1').flavor = {
    id: sim.state.flavors.add({ id: '3', name: 'big', vcpus: 8, ram: 1, disk: 1 }).id,
  };
  const cloud = await openCloud(sim);
  const byName = failure(cloud.instances.instanceExists({ ...sim.nodes()[0], spec: {} }));
  await refresh(cloud, sim.nodes());
  expect(await byName).toMatchObject({ status: 403 });
});
