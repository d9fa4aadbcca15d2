import { testNode } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { start } from './support.ts';

test('100 nodes are refreshed from one list', async () => {
  const { sim, instances } = await start({ nodes: 100, role: 'user', project: true });
  const before = sim.stats().requests;
  await Promise.all(
    sim
      .nodes()
      .flatMap((node) => [
        instances.instanceExists(node),
        instances.instanceShutdown(node),
        instances.instanceMetadata(node),
      ]),
  );
  expect(sim.stats().requests - before).toBe(1);
});

test("a new Node gets upstream's provider id and labels, and never the hypervisor's name", async () => {
  const { sim, connect } = await start({ nodes: 0 });
  const machine = Object.assign(sim.addMachine('Worker'), { publicip: '198.18.9.9' });
  const { instances } = await connect({ config: `${sim.cloudConfig}region = EU West\n` });
  expect(await instances.instanceMetadata({ metadata: { name: 'worker.example.com' } })).toEqual({
    providerID: `external-cloudstack://${machine.id}`,
    addresses: [
      { type: 'InternalIP', address: '10.0.0.11' },
      { type: 'ExternalIP', address: '198.18.9.9' },
    ],
    otherAddresses: [],
    ...{ instanceType: 'MediumInstance', zone: 'zone-1', region: 'EU_West' },
  });
});

test("the kubelet's --node-ip may be on a second NIC, or a secondary address", async () => {
  const { sim, instances } = await start({ nodes: 0 });
  const machine = sim.addMachine('worker', [sim.network, sim.addNetwork({ name: 'storage' })]);
  machine.nics[0]!.secondaryip = [{ ipaddress: '10.0.9.9' }];
  expect(await instances.instanceMetadata({ metadata: { name: 'worker' } })).toMatchObject({
    addresses: [{ type: 'InternalIP', address: '10.0.0.11' }],
    otherAddresses: ['10.0.9.9', '10.1.0.11'].map((address) => ({ type: 'InternalIP', address })),
  });
});

test.for(['external-cloudstack://', 'cloudstack:///', 'cloudstack://eu/'])(
  'a provider id of the form %s is read and kept',
  async (prefix) => {
    const { sim, instances } = await start();
    const providerID = prefix + sim.addMachine('any').id;
    expect(await instances.instanceMetadata(testNode('other', '10.9.9.9', providerID))).toMatchObject({
      providerID,
    });
  },
);

test.for(['admin', 'user'] as const)(
  'for an %s, a destroyed machine is gone and a stopped one is shut down',
  async (role) => {
    const { sim, instances } = await start({ role, nodes: 4 });
    const [nodes, [, stopped, destroyed]] = [sim.nodes(), [...sim.state.machines.values()]];
    stopped!.state = 'Stopped';
    destroyed!.state = 'Destroyed';
    sim.removeNode('node-3');
    expect(await Promise.all(nodes.map((node) => instances.instanceExists(node)))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(await Promise.all(nodes.slice(0, 2).map((node) => instances.instanceShutdown(node)))).toEqual([
      false,
      true,
    ]);
  },
);

test('a machine is not gone because one list left it out, or because the API fails', async () => {
  const { sim, instances } = await start();
  const [node] = sim.nodes();
  let lists = 0;
  sim.intercept(() =>
    lists++ === 0 ? { type: 'reply', status: 200, body: '{"listvirtualmachinesresponse":{}}' } : undefined,
  );
  expect(await instances.instanceExists(node!)).toBe(true);
  for (const status of [404, 431, 530]) {
    sim.intercept(() => ({ type: 'fail', status }));
    await expect(instances.instanceExists(node!)).rejects.toThrow(String(status));
  }
});

test("namesakes are told apart by address, and another cloud's Node is never called gone", async () => {
  const { sim, instances } = await start();
  const twin = sim.addMachine('node-0', [sim.addNetwork({ name: 'elsewhere' })]);
  expect(
    (await instances.instanceMetadata(testNode('node-0', twin.nics[0]!.ipaddress))).providerID,
  ).toContain(twin.id);
  await expect(instances.instanceExists({ metadata: { name: 'node-0' } })).rejects.toThrow(
    '2 machines are named node-0',
  );
  await expect(instances.instanceExists(testNode('edge', '10.9.9.9', 'aws:///i-1'))).rejects.toThrow(
    "not CloudStack's",
  );
});
