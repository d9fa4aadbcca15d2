import type { ControllerOptions } from '@fairlead/controller';
import { FairleadError, type Cloud, type Node, type Route } from '@fairlead/core';
import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { memoryCloud, service, skippingClock, startAll, startCluster, startReplica } from './harness.ts';

const UNINITIALISED = {
  key: 'node.cloudprovider.kubernetes.io/uninitialized',
  value: 'true',
  effect: 'NoSchedule',
};
const SHUTDOWN = { key: 'node.cloudprovider.kubernetes.io/shutdown', effect: 'NoSchedule' };
const NOT_READY = { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };
const internal = (address: string) => ({ type: 'InternalIP', address });
const fleet = (count: number) =>
  Array.from({ length: count }, (_, index) => testNode(`n${index}`, `10.0.0.${index}`, `test:///n${index}`));
const fresh = (name: string, metadata = {}): Node => ({
  metadata: { name, ...metadata },
  spec: { taints: [UNINITIALISED] },
});

async function start(nodes: Node[], parts: any, options: Partial<ControllerOptions> = {}) {
  const k8s = await startCluster(nodes);
  const cloud: Cloud = { name: 'test', warnings: [], close: async () => {}, ...parts };
  return { k8s, replica: startReplica(k8s, { cloud, ...options }) };
}

describe('the cloud-node controller', () => {
  const options = { controllers: ['cloud-node' as const] };
  const machine = {
    providerID: 'test:///x',
    addresses: [
      internal('10.0.0.1'),
      internal('fd00::1'),
      internal('10.0.1.1'),
      { type: 'ExternalIP', address: '203.0.113.1' },
    ],
  };

  test('writes addresses, provider id and labels, and lifts only its own taint, despite a conflict', async () => {
    const other = { key: 'other', effect: 'NoExecute', timeAdded: '2026-01-01T00:00:00Z' };
    const labels = { rack: '7', mine: 'cloud', 'node.kubernetes.io/role': 'x', 'k8s.io/x': 'x' };
    const instances = {
      instanceMetadata: async () => ({ ...machine, instanceType: 'm1', zone: 'z1', region: '', labels }),
    };
    const { k8s } = await start([], { instances }, options);
    k8s.intercept(({ label }) => {
      if (label === 'patch nodes' && k8s.requestCounts()[label] === 1)
        k8s.patchNode('x', { spec: { taints: [UNINITIALISED, other] } });
      return undefined;
    });
    const hostname = { type: 'Hostname', address: 'x' };
    k8s.applyNode({ ...fresh('x', { labels: { mine: 'node' } }), status: { addresses: [hostname] } });
    await k8s.until(() => k8s.events('x').some(({ reason }) => reason === 'Synced'));

    const node = k8s.getNode('x')!;
    expect(node.spec).toEqual({ providerID: 'test:///x', taints: [other] });
    expect(node.status!.addresses).toEqual([...machine.addresses, hostname]);
    expect(node.metadata.labels).toEqual({
      rack: '7',
      mine: 'node',
      'node.kubernetes.io/instance-type': 'm1',
      'beta.kubernetes.io/instance-type': 'm1',
      'topology.kubernetes.io/zone': 'z1',
      'failure-domain.beta.kubernetes.io/zone': 'z1',
    });
  });

  test("puts the kubelet's addresses first, and keeps the taint while they are not the machine's", async () => {
    const provided = (ips: string) => ({ annotations: { 'alpha.kubernetes.io/provided-node-ip': ips } });
    const { k8s } = await start(
      [fresh('x', provided('10.9.9.9'))],
      { instances: { instanceMetadata: async () => machine } },
      options,
    );
    expect((await k8s.until(() => k8s.events('x')[0])).message).toMatch(
      /10.9.9.9 is not among the machine's addresses/,
    );
    expect(k8s.getNode('x')!.spec).toEqual({ taints: [UNINITIALISED] });

    k8s.patchNode('x', { metadata: provided('fd00:0::1,10.0.1.1') });
    await k8s.until(() => k8s.getNode('x')!.spec!.providerID);
    expect(k8s.getNode('x')!.status!.addresses!.map(({ address }) => address)).toEqual([
      'fd00::1',
      '10.0.1.1',
      '203.0.113.1',
    ]);
  });

  test("takes the kubelet's address from a NIC that the cloud would not publish", async () => {
    const node = fresh('x', { annotations: { 'alpha.kubernetes.io/provided-node-ip': '10.2.0.1' } });
    const instanceMetadata = async () => ({
      ...machine,
      otherAddresses: [internal('10.3.0.1'), internal('10.2.0.1')],
    });
    const { k8s } = await start([node], { instances: { instanceMetadata } }, options);
    await k8s.until(() => k8s.getNode('x')!.spec!.providerID);
    expect(k8s.getNode('x')!.status!.addresses!.map(({ address }) => address)).toEqual([
      '10.2.0.1',
      '203.0.113.1',
    ]);
  });

  test.each([
    ['the kubelet', { 'alpha.kubernetes.io/provided-node-ip': 'fd00::1,10.0.0.1' }, false],
    ['the cloud config', {}, true],
  ])(
    'reorders the addresses of a running Node when %s asks for an order',
    async (_, annotations, ordered) => {
      const addresses = [internal('fd00::1'), internal('10.0.0.1')];
      const node = { metadata: { name: 'x', annotations }, status: { addresses: addresses.toReversed() } };
      const { k8s } = await start(
        [node],
        { instances: { instanceMetadata: async () => ({ addresses, ordered }) } },
        options,
      );
      await k8s.until(() => k8s.getNode('x')!.status!.addresses![0]!.address === 'fd00::1');
    },
  );

  test('asks about all nodes together, and writes only a real change', async () => {
    const nodes = fleet(120);
    const [all, answers] = [
      Promise.withResolvers<void>(),
      new Map([
        ['n1', [] as any[]],
        ['n2', [internal('10.0.0.2'), internal('10.7.0.2')]],
      ]),
    ];
    nodes[2]!.status!.addresses = answers.get('n2')!.toReversed();
    nodes[3]!.metadata.labels = { 'failure-domain.beta.kubernetes.io/zone': 'z9' };
    let calls = 0;
    async function instanceMetadata(node: Node) {
      if (++calls === nodes.length) all.resolve();
      await all.promise;
      return { addresses: answers.get(node.metadata.name) ?? node.status!.addresses };
    }
    const { k8s } = await start(
      nodes,
      { instances: { instanceMetadata } },
      { ...options, nodeStatusUpdateMs: 1000 },
    );
    await k8s.until(() => calls > 2 * nodes.length);
    expect(k8s.requestCounts()['patch nodes/status']).toBeUndefined();
    expect(k8s.getNode('n3')!.metadata.labels!['topology.kubernetes.io/zone']).toBe('z9');
    answers.set('n1', [internal('10.5.5.5')]);
    await k8s.until(() => k8s.getNode('n1')!.status!.addresses![0]!.address === '10.5.5.5');
  });

  test('does not wait for the load balancer API', async () => {
    const k8s = await startCluster();
    const [balancers, stuck] = [memoryCloud(), Promise.withResolvers<void>()];
    balancers.before = () => stuck.promise;
    const instances: any = {
      instanceMetadata: async () => machine,
      instanceExists: async () => true,
      instanceShutdown: async () => false,
    };
    startReplica(k8s, { cloud: (context) => ({ ...balancers.open(context), instances }) });
    k8s.applyService(service('web'));
    await k8s.until(() => balancers.calls[0]);
    k8s.applyNode(fresh('x'));
    expect(await k8s.until(() => k8s.getNode('x')!.spec!.providerID)).toBe('test:///x');
    stuck.resolve();
  });
});

describe('the lifecycle controller', () => {
  const options = { controllers: ['cloud-node-lifecycle' as const], nodeMonitorPeriodMs: 250 };

  async function startWith(count: number, notReady: number, exists: (name: string, look: number) => boolean) {
    const looks: Record<string, number> = {};
    const instances = {
      instanceExists: async ({ metadata: { name } }: Node) =>
        exists(name, (looks[name] = (looks[name] ?? 0) + 1)),
      instanceShutdown: async () => false,
    };
    const nodes = fleet(count).map((node, index) => (index < notReady ? { ...node, ...NOT_READY } : node));
    const clock = skippingClock();
    return { looks, clock, ...(await start(nodes, { instances }, { ...options, runtime: { clock } })) };
  }

  test('deletes a Node whose machine stays gone', async () => {
    const { k8s, looks } = await startWith(3, 1, (name) => name !== 'n0');
    await k8s.until(() => !k8s.getNode('n0') && k8s.events('n0')[0]);
    expect(looks.n0).toBeGreaterThanOrEqual(3);
    expect(k8s.events('n0')[0]!.reason).toBe('DeletingNode');
    expect(k8s.nodes()).toHaveLength(2);
  });

  test.each([
    ['briefly says that a machine is gone', () => true],
    [
      'fails between its denials',
      () => {
        throw new FairleadError('unavailable', 'down');
      },
    ],
  ])('deletes no Node when the compute API %s', async (_, third) => {
    const { k8s, looks } = await startWith(
      3,
      1,
      (name, look) => name !== 'n0' || (look % 3 === 0 && third()),
    );
    await k8s.until(() => looks.n0! > 9);
    expect(k8s.nodes()).toHaveLength(3);
  });

  test.each([
    ['many machines vanish at once', 8, 5, (name: string) => name > 'n4'],
    ['the cloud denies the machines of Ready nodes too', 3, 1, () => false],
  ])('holds and reports deletion when %s', async (_, count, notReady, exists) => {
    const { k8s, looks } = await startWith(count, notReady, exists);
    await k8s.until(() => looks.n0! > 8 && k8s.events().length === notReady);
    expect(k8s.nodes()).toHaveLength(count);
    expect(k8s.events('n0')).toMatchObject([{ reason: 'DeletingNodeHeld', type: 'Warning', count: 1 }]);
  });

  test('deletes every Node in the end when one machine in 20 is destroyed every 2 minutes', async () => {
    const destroyed = new Set<string>();
    const { k8s, looks, clock } = await startWith(20, 0, (name) => !destroyed.has(name));
    for (let index = 0; index < 15; index++) {
      const name = `n${index}`;
      destroyed.add(name);
      k8s.patchNode(name, NOT_READY);
      const before = looks[name] ?? 0;
      await k8s.until(() => !k8s.getNode(name) || looks[name]! > before + 3);
      clock.skip(120_000);
    }
    await k8s.until(() => !k8s.getNode('n6'));
    clock.skip(15 * 60_000);
    await k8s.until(() => k8s.nodes().length === 5);
  });

  test('never deletes a Node while the cloud denies the machines of Ready nodes too', async () => {
    const { k8s, looks, clock } = await startWith(3, 1, () => false);
    await k8s.until(() => k8s.events('n0')[0]);
    clock.skip(20 * 60_000);
    const before = looks.n0!;
    await k8s.until(() => looks.n0! > before + 4);
    expect(k8s.nodes()).toHaveLength(3);
  });

  test('does not hold a scale-down that the autoscaler announced', async () => {
    const { k8s } = await startWith(8, 5, (name) => name > 'n4');
    await k8s.until(() => k8s.events().length === 5);
    const taints = [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }];
    for (const name of ['n0', 'n1', 'n2', 'n3']) k8s.patchNode(name, { spec: { taints } });
    await k8s.until(() => k8s.nodes().length === 4);
    expect(k8s.getNode('n4')).toBeDefined();
  });

  test('never deletes a namesake that registered in the meantime', async () => {
    const { k8s } = await startWith(3, 1, (name) => name !== 'n0');
    let replacement: Node | undefined;
    k8s.intercept(({ label }) => {
      if (label === 'delete nodes') replacement ??= (k8s.deleteNode('n0'), k8s.applyNode(fleet(1)[0]!));
      return undefined;
    });
    await k8s.until(() => replacement && k8s.events('n0')[0]);
    expect(k8s.getNode('n0')).toEqual(replacement);
  });

  test('taints a Node whose machine is off, until it is Ready again', async () => {
    const instances = { instanceExists: async () => true, instanceShutdown: async () => true };
    const { k8s } = await start(fleet(2), { instances }, options);
    k8s.patchNode('n0', NOT_READY);
    expect(await k8s.until(() => k8s.getNode('n0')!.spec!.taints)).toEqual([SHUTDOWN]);
    k8s.patchNode('n0', { status: { conditions: [{ type: 'Ready', status: 'True' }] } });
    await k8s.until(() => k8s.getNode('n0')!.spec!.taints!.length === 0);
    expect(k8s.getNode('n1')!.spec!.taints).toBeUndefined();
  });
});

describe('the route controller', () => {
  const withPods = (index: number, ...podCIDRs: string[]) => ({
    ...fleet(index + 1)[index]!,
    spec: { podCIDRs },
  });
  const network = (node?: Node) =>
    node?.status?.conditions?.find(({ type }) => type === 'NetworkUnavailable');

  function router(initial: Record<string, string>) {
    const table = new Map(Object.entries(initial));
    const state = { table, lists: 0, writes: 0, refuses: '', machines: new Set<string>() };
    const hopOf = (node: Node) => node.status?.addresses?.[0]?.address ?? '';
    const routes = {
      async listRoutes(nodes: Node[]) {
        state.lists++;
        return [...table].map(([destination, nextHop]) => ({
          destination,
          nextHop,
          nodeName: nodes.find((node) => hopOf(node) === nextHop)?.metadata.name,
        }));
      },
      async createRoute(node: Node, destination: string) {
        if (table.has(destination) || state.refuses === destination) throw new Error('refused');
        state.writes++;
        table.set(destination, hopOf(node));
      },
      nextHopExists: async ({ nextHop }: Route) => state.machines.has(nextHop),
      deleteRoute: async ({ destination }: Route) => void (state.writes++, table.delete(destination)),
    };
    return { state, routes };
  }

  test("routes each pod range, removes stale routes within the cluster's range alone, and then rests", async () => {
    const { state, routes } = router({
      '10.244.1.0/24': '10.0.0.99',
      '10.244.9.0/24': '10.0.0.9',
      '10.244.2.0/24': '10.0.0.2',
      '10.0.0.0/8': '10.0.0.9',
      '192.168.0.0/24': '10.0.0.9',
    });
    const nodes = [
      withPods(0, '10.244.0.0/24', 'fd00:1::/64'),
      withPods(1, '10.244.1.0/24'),
      { ...withPods(2, '10.244.2.0/24'), status: {} },
    ];
    const { k8s } = await start(
      nodes,
      { routes },
      { routes: { clusterCidrs: ['10.244.0.0/16', 'fd00::/16'], periodMs: 250 } },
    );
    await k8s.until(() => state.lists > 4);
    expect(Object.fromEntries(state.table)).toEqual({
      '10.244.0.0/24': '10.0.0.0',
      'fd00:1::/64': '10.0.0.0',
      '10.244.1.0/24': '10.0.0.1',
      '10.244.2.0/24': '10.0.0.2',
      '10.0.0.0/8': '10.0.0.9',
      '192.168.0.0/24': '10.0.0.9',
    });
    expect(network(k8s.getNode('n0'))).toMatchObject({ status: 'False', reason: 'RouteCreated' });
    expect(k8s.getNode('n0')!.status!.conditions).toHaveLength(2);
    expect([state.writes, k8s.requestCounts()['patch nodes/status']]).toEqual([5, 2]);
  });

  /** Eight machines that run, each with its route. */
  async function routed(nodeCount: number) {
    const indexes = [...Array(8).keys()];
    const { state, routes } = router(
      Object.fromEntries(indexes.map((index) => [`10.244.${index}.0/24`, `10.0.0.${index}`])),
    );
    state.machines = new Set(state.table.values());
    const clock = skippingClock();
    const nodes = indexes.slice(0, nodeCount).map((index) => withPods(index, `10.244.${index}.0/24`));
    const { k8s } = await start(
      nodes,
      { routes },
      { routes: { clusterCidrs: ['10.244.0.0/16'], periodMs: 250 }, runtime: { clock } },
    );
    async function rounds() {
      const { lists } = state;
      await k8s.until(() => state.lists > lists + 5);
    }
    await rounds();
    return { k8s, state, clock, rounds };
  }

  test.each([0, 1])(
    'deletes no route of a running machine for a cluster that shows %i of its 8 Nodes',
    async (count) => {
      const { state, clock, rounds } = await routed(count);
      clock.skip(20 * 60_000);
      await rounds();
      expect(state.writes).toBe(0);
      state.machines.delete('10.0.0.7');
      await rounds();
      expect(state.table.size).toBe(8 - count);
    },
  );

  test('keeps the route of a leaving Node, and deletes it soon after the Node', async () => {
    const { k8s, state, clock, rounds } = await routed(8);
    k8s.patchNode('n3', {
      spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] },
    });
    await rounds();
    expect(state.writes).toBe(0);
    k8s.deleteNode('n3');
    await rounds();
    clock.skip(60_000);
    await k8s.until(() => !state.table.has('10.244.3.0/24'));
    expect(state.table.size).toBe(7);
  });

  test('holds the routes of Nodes that are deleted all at once while their machines run, until the hold lapses', async () => {
    const { k8s, state, clock, rounds } = await routed(8);
    for (const { metadata } of k8s.nodes()) k8s.deleteNode(metadata.name);
    await rounds();
    clock.skip(5 * 60_000);
    k8s.applyNode(withPods(0, '10.244.0.0/24'));
    await rounds();
    expect(state.writes).toBe(0);
    clock.skip(15 * 60_000);
    await k8s.until(() => state.table.size === 1);
  });

  test("leaves a running stranger's route to a Node's range, and says so", async () => {
    const { k8s, state } = await routed(0);
    k8s.applyNode(withPods(20, '10.244.0.0/24'));
    expect((await k8s.until(() => k8s.events('n20')[0])).message).toContain('routed to 10.0.0.0');
    expect(state.writes).toBe(0);
  });

  test('serves a new node without waiting for its period, and reports a route that fails', async () => {
    const { state, routes } = router({});
    state.refuses = '10.244.1.0/24';
    const { k8s, replica } = await start(
      [],
      { routes },
      { routes: { clusterCidrs: ['10.244.0.0/16'], periodMs: 2 ** 30 } },
    );
    await replica.leading();
    k8s.applyNode(withPods(0, '10.244.0.0/24'));
    k8s.applyNode(withPods(1, '10.244.1.0/24'));
    await k8s.until(() => k8s.nodes().every(network) && k8s.events('n1')[0]);
    expect(k8s.nodes().map((node) => network(node)!.reason)).toEqual(['RouteCreated', 'NoRouteCreated']);
    expect(k8s.events('n1')[0]!.reason).toBe('FailedToCreateRoute');
  });

  test.each([[[]], [['10.244.0.0']], [['10.1.0.0/16', '10.2.0.0/16']]])(
    'refuses the cluster CIDRs %j before the Lease',
    async (clusterCidrs) => {
      const { k8s, replica } = await start([], router({}), { routes: { clusterCidrs }, leaderElection: {} });
      await expect(replica.done).rejects.toMatchObject({
        kind: 'config',
        fix: expect.stringContaining('--cluster-cidr'),
      });
      expect(k8s.getLease()).toBeUndefined();
    },
  );
});

test('routes that are asked of a cloud without any get a warning', async () => {
  const { replica } = await startAll({ routes: { clusterCidrs: ['10.244.0.0/16'] } });
  expect(replica.logs).toContainEqual(expect.stringMatching(/^warn no pod routes/));
});

test('a route table that every config names needs no cluster CIDR, and gets a warning', async () => {
  const { replica } = await start([], { routes: { optional: true } });
  await replica.leading();
  expect(replica.logs).toContainEqual(
    expect.stringMatching(/^warn no pod routes are made, since no cluster CIDR/),
  );
});
