import type { Endpoint, Node, Service } from '@fairlead/core';
import { describe, expect, test } from 'vitest';
import {
  addressOf,
  ANYONE,
  INSIDE,
  INTERNAL,
  NO_FLOATING,
  OFFICE,
  OFFICE_RANGE,
  ports,
  useAzure,
} from './support.ts';

const ipOf = (node: Node) => node.status!.addresses![0].address;
const tainted = (node: Node, key = 'ToBeDeletedByClusterAutoscaler'): Node => ({
  ...node,
  spec: { ...node.spec, taints: [{ key, effect: 'NoSchedule' }] },
});

test.for([7, 13])(
  'with %i Services on the addresses of 100 nodes, every Service follows a roll of all nodes',
  async (count) => {
    const { sim, start, create, ensure, reach, watch } = await useAzure({ nodes: 100 });
    const restricted = await Promise.all(
      Array.from({ length: count }, (_, n) =>
        create(
          `s${n}`,
          { ports: ports(81 + n), loadBalancerSourceRanges: [OFFICE_RANGE] },
          { [NO_FLOATING]: 'true' },
        ),
      ),
    );
    const [plain, old] = [await create('plain'), sim.nodes()];
    const leaks = watch(() => reach(restricted[0], INSIDE, 81));
    for (let added = 0; added < 100; added++) sim.addNode();
    expect((await ensure(plain)).notices).toMatchObject([{ reason: 'NodesSkipped' }]);
    expect(reach(plain)).toBeGreaterThan(100);

    for (const { metadata } of old) sim.removeNode(metadata.name);
    const restarted = await start();
    await restarted.ensure(plain);
    expect([reach(plain), ...restricted.map((one, n) => reach(one, OFFICE, 81 + n))]).toEqual(
      Array(count + 1).fill(100),
    );
    expect([leaks(), (await restarted.ensure(restricted[0])).applied]).toEqual([[0], []]);
  },
  300_000,
);

test.for<Record<string, string>>([
  { [INTERNAL]: 'ture' },
  { 'azure-load-balancer-resource-group': 'missing' },
  { 'azure-pip-name': 'missing' },
  { 'azure-load-balancer-configurations': 'a' },
  { 'port_80_health-probe_port': 'nope' },
])('after the bad edit %o the members follow, and the ranges narrow', async (annotations) => {
  const { sim, create, ensure, reach } = await useAzure();
  const web = await create('web');
  for (const { metadata } of sim.nodes()) sim.removeNode(metadata.name);
  sim.addNode();
  const told = await ensure(web, { loadBalancerSourceRanges: [OFFICE_RANGE] }, annotations).then(
    ({ notices }) => notices.some(({ level }) => level === 'refusal'),
    () => true,
  );
  expect([told, reach(web, OFFICE), reach(web, ANYONE)]).toEqual([true, 1, 0]);
});

test('a refused address does not hide that a new port would be open to more sources', async () => {
  const { create, ensure, reach, addRule } = await useAzure();
  const web = await create('web', { loadBalancerSourceRanges: [OFFICE_RANGE] });
  addRule('wide', {
    priority: 200,
    sourceAddressPrefix: '*',
    destinationAddressPrefix: '*',
    destinationPortRange: '81',
  });
  const { notices } = await ensure(web, { ports: ports(80, 81) }, { 'azure-pip-name': 'missing' });
  expect([notices.map(({ reason }) => reason), reach(web, ANYONE, 81)]).toEqual([
    ['AddressUnavailable', 'SourceRangesRefused'],
    0,
  ]);
});

test('a port that is taken on a shared address is refused alone', async () => {
  const { create, ensure, reach } = await useAzure();
  const owner = await create('owner');
  const guest = await create('guest', { ports: ports(81), loadBalancerIP: addressOf(owner) });
  const { notices } = await ensure(guest, { ports: ports(80, 81, 82) });
  expect([notices, reach(guest, ANYONE, 82)]).toMatchObject([[{ reason: 'PortRefused' }], 3]);
});

test('a pass ends although a node joins during each of its writes', async () => {
  const { sim, create, ensure, reach } = await useAzure();
  const web = await create('web');
  sim.addNode();
  sim.intercept(({ kind }) => void (kind === 'write' && sim.addNode()));
  await ensure(web);
  expect(reach(web)).toBe(sim.nodes().length - 1);
});

test('a Local Service and a UDP port need no node port', async () => {
  const { create, reach } = await useAzure();
  const local = await create('local', {
    ports: [{ port: 80 }],
    externalTrafficPolicy: 'Local',
    healthCheckNodePort: 32000,
  });
  const dns = await create('dns', { ports: [{ port: 53, protocol: 'UDP' }] });
  expect([reach(local), reach(dns, ANYONE, 53, 'UDP')]).toEqual([3, 3]);
});

test('without the right to check addresses a Node that is seen to go leaves, and doctor says what is lost', async () => {
  const { sim, create, ensure, balancer } = await useAzure({
    denies: (action) => /checkIpAddress/i.test(action),
  });
  const web = await create('web');
  sim.removeNode('node-0');
  await ensure(web);
  expect(sim.resources().find(({ kind }) => kind === 'pool')!.state).toHaveLength(2);
  expect(await balancer.check!(sim.nodes())).toContainEqual(
    expect.objectContaining({ check: 'pools', level: 'warning' }),
  );
});

describe.for([
  { pool: 'nodeIP' },
  { pool: 'nodeIPConfiguration' },
  { pool: 'nodeIPConfiguration', scaleSet: true },
] as const)('draining (%j)', (options) => {
  async function useDraining() {
    const azure = await useAzure(options);
    const { sim, balancer } = azure;
    const pass = (target: Service, all: Node[], endpoints?: Endpoint[], drained?: Set<string>) =>
      balancer.ensureLoadBalancer(target, all, {
        clusterNodes: () => ({ all, drained }),
        endpoints: () => endpoints,
      });
    return { ...azure, pass, nodes: sim.nodes() };
  }

  test('a node keeps its connections and its security rules until its drain period ends', async () => {
    const {
      sim,
      create,
      pass,
      reach,
      rules,
      nodes: [a, b, c],
    } = await useDraining();
    const web = await create('web', { loadBalancerSourceRanges: [OFFICE_RANGE] }, { [NO_FLOATING]: 'true' });
    const isOpen = () =>
      sim.keepsOpen!({ from: OFFICE, to: addressOf(web), port: 80, protocol: 'TCP' }, `${ipOf(a)}:30080`);
    await pass(web, [tainted(a), b, c]);
    // Another Service's write to the load balancer must not bring the node back.
    await pass({ ...web, spec: { ...web.spec, sessionAffinity: 'ClientIP' } }, [tainted(a), b, c]);
    expect([reach(web, OFFICE), isOpen()]).toEqual([2, true]);
    await pass(web, [tainted(a), b, c], undefined, new Set([a.metadata.name]));
    expect([reach(web, OFFICE), isOpen(), JSON.stringify(rules()).includes(ipOf(a))]).toEqual([
      2,
      false,
      false,
    ]);
    await pass(web, [tainted(a), b, c], undefined, new Set([a.metadata.name]));
    expect(JSON.stringify(sim.resources())).not.toContain('draining');
  });

  test("no Service drains a node that has a Local Service's only pod", async () => {
    const {
      create,
      pass,
      reach,
      writesOf,
      nodes: [a, b, c],
    } = await useDraining();
    const plain = await create('plain');
    const local = await create('local', { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 });
    const pod = (node: Node): Endpoint => ({
      address: '10.244.0.1',
      nodeName: node.metadata.name,
      ports: { '': 80 },
      state: 'ready',
    });
    const all = [tainted(a), b, c];
    expect(
      await writesOf(async () => [
        await pass(plain, all),
        await pass(local, all, [pod(a)]),
        await pass(plain, all),
      ]),
    ).toBe(0);
    await pass(local, all, [pod(a), pod(b)]);
    expect([reach(plain), await writesOf(() => pass(plain, all))]).toEqual([2, 0]);
    await pass(local, all, [pod(a)]);
    expect([reach(local), await writesOf(() => pass(plain, all))]).toEqual([3, 0]);
  });

  test('a dead node leaves a pool in which a rule has no probe', async () => {
    const {
      create,
      pass,
      reach,
      nodes: [a, b, c],
    } = await useDraining();
    const dns = await create('dns', { ports: [{ port: 53, protocol: 'UDP', nodePort: 30053 }] });
    await pass(dns, [
      { ...a, status: { ...a.status, conditions: [{ type: 'Ready', status: 'Unknown' }] } },
      b,
      c,
    ]);
    expect(reach(dns, ANYONE, 53, 'UDP')).toBe(2);
    await pass(dns, [a, b, c]);
    expect(reach(dns, ANYONE, 53, 'UDP')).toBe(3);
  });
});
