import { testNode } from '@fairlead/simulator';
import type { SimulatedAzure } from '@fairlead/simulator/azure';
import { describe, expect, test } from 'vitest';
import { service, useAzure } from './support.ts';

const pool = 'nodeIPConfiguration';

/** Gives a function that lists the requests since, by label. */
function requestsFrom(sim: SimulatedAzure) {
  const labels: string[] = [];
  sim.intercept(({ label }) => void labels.push(label));
  return () => labels.splice(0);
}

/** The status of each write to an id from now on. */
function writesTo(sim: SimulatedAzure, target: string | undefined) {
  const statuses: number[] = [];
  sim.onWrite(({ id, status }) => void (id.toLowerCase() === target!.toLowerCase() && statuses.push(status)));
  return statuses;
}

describe.for([false, true])('scale set: %s', (scaleSet) => {
  test('100 nodes are refreshed in at most 5 requests', async () => {
    const { sim, cloud } = await useAzure({ nodes: 100, scaleSet });
    const { instanceExists, instanceShutdown, instanceMetadata } = cloud.instances!;
    const [first] = sim.nodes();
    sim.setPowerState(first.metadata.name, 'deallocated');
    const before = sim.stats().requests;
    const seen = await Promise.all(
      sim
        .nodes()
        .map(async (node) => [
          await instanceExists(node),
          await instanceShutdown(node),
          await instanceMetadata(node),
        ]),
    );
    expect(sim.stats().requests - before).toBeLessThanOrEqual(5);
    const addresses = [
      { type: 'InternalIP', address: '10.0.128.10' },
      { type: 'Hostname', address: first.metadata.name },
    ];
    expect(seen[0]).toEqual([
      true,
      true,
      {
        providerID: first.spec!.providerID,
        addresses,
        instanceType: 'Standard_D2s_v3',
        region: 'eastus',
        zone: 'eastus-1',
      },
    ]);
    expect(seen.filter(([, stopped]) => stopped)).toHaveLength(1);
  });

  test('a new Node is found by its name, and a destroyed machine is gone', async () => {
    const { sim, cloud } = await useAzure({ scaleSet, pageSize: 2 });
    const node = sim.nodes()[2];
    expect((await cloud.instances!.instanceMetadata({ metadata: node.metadata })).providerID).toBe(
      node.spec!.providerID,
    );
    sim.removeNode(node.metadata.name);
    expect(await cloud.instances!.instanceExists(node)).toBe(false);
  });

  test('a Node that is not Ready costs one read of its machine', async () => {
    const { sim, cloud } = await useAzure({ scaleSet });
    const [node] = sim.nodes();
    const requests = requestsFrom(sim);
    const look = async (call = {}) => [
      await cloud.instances!.instanceExists(node, call),
      await cloud.instances!.instanceShutdown(node, call),
    ];
    expect([await look(), requests()]).toEqual([
      [true, false],
      [expect.stringMatching(/^GET .*virtualMachines$/)],
    ]);
    sim.setPowerState(node.metadata.name, 'deallocated');
    expect(await look()).toEqual([true, true]);
  });

  test("upstream's documented role is enough for Nodes and for a Service", async () => {
    const { sim, cloud, create, remove, reach } = await useAzure({
      pool,
      scaleSet,
      nodes: 12,
      role: 'minimal',
    });
    const kind = { scaleSet: scaleSet ? 'edge' : undefined, publicIp: 'Standard' } as const;
    for (const { metadata } of [sim.addMachine(kind), sim.addMachine(kind)])
      sim.setPowerState(metadata.name, 'running');
    sim.setPowerState(sim.nodes()[0].metadata.name, 'stopped');
    const described = await Promise.all(sim.nodes().map((node) => cloud.instances!.instanceMetadata(node)));
    const stopped = await Promise.all(sim.nodes().map((node) => cloud.instances!.instanceShutdown(node)));
    expect(
      described.flatMap(({ addresses }) => addresses).filter(({ type }) => type === 'ExternalIP'),
    ).toHaveLength(2);
    expect(stopped.filter(Boolean)).toHaveLength(1);
    const before = sim.resources();
    const web = await create('web');
    expect(reach(web)).toBe(13);
    await remove(web);
    expect(sim.resources()).toEqual(before);
  });
});

test('a Node that is no Azure machine always exists; a missing resource group proves nothing', async () => {
  const { sim, cloud } = await useAzure();
  expect(await cloud.instances!.instanceExists(testNode('edge', '192.168.0.1', 'kind://edge'))).toBe(true);
  const lost = testNode('lost', '10.0.0.9', `azure://${sim.id('virtualMachines', 'lost', 'missing')}`);
  await expect(cloud.instances!.instanceExists(lost)).rejects.toThrow(/ResourceGroupNotFound/);
});

test('a machine without a zone gets no made-up fault domain while its status is unknown', async () => {
  const { sim, cloud, read } = await useAzure({ nodes: 1 });
  const machine = { ...read('virtualMachines', 'node-0'), zones: undefined };
  sim.intercept(({ label }) =>
    label === 'GET virtualMachines'
      ? { type: 'reply', status: 200, body: JSON.stringify(machine) }
      : undefined,
  );
  const metadata = () => cloud.instances!.instanceMetadata(sim.nodes()[0]);
  await expect(metadata()).rejects.toMatchObject({ kind: 'unavailable' });
  machine.properties.instanceView = { platformFaultDomain: 2 };
  expect(await metadata()).toMatchObject({ zone: '2' });
});

test("a machine's further addresses are known, and not published", async () => {
  const { sim, cloud, change } = await useAzure({ nodes: 1 });
  change(sim.idsOf('node-0').nic, ({ properties }) =>
    properties.ipConfigurations.push({ name: 'second', properties: { privateIPAddress: '10.0.7.7' } }),
  );
  const { addresses, otherAddresses } = await cloud.instances!.instanceMetadata(sim.nodes()[0]);
  expect([addresses.length, otherAddresses]).toEqual([2, [{ type: 'InternalIP', address: '10.0.7.7' }]]);
});

test('a Node within its grace period exists before its machine shows', async () => {
  const { sim, cloud } = await useAzure({ config: { nodeInstanceNotFoundGracePeriodInSeconds: 3600 } });
  const { metadata, spec } = testNode('late', '10.0.0.9', `azure://${sim.id('virtualMachines', 'late')}`);
  const existsAt = (age: number) =>
    cloud.instances!.instanceExists({
      metadata: { ...metadata, creationTimestamp: new Date(Date.now() - age * 1000).toISOString() },
      spec,
    });
  expect([await existsAt(60), await existsAt(7200)]).toEqual([true, false]);
});

test.for<[object, string]>([
  [{ scaleSet: 'set' }, 'virtualMachineScaleSets'],
  [{ scaleSet: 'set', flexible: true }, 'virtualMachineScaleSets'],
  [{ availabilitySet: 'set' }, 'availabilitySets'],
])("tags on a machine's set give the sizes of its pod ranges: %j", async ([kind, type]) => {
  const { sim, cloud } = await useAzure();
  const node = sim.addMachine(kind);
  const masksWith = (tags: object) => {
    sim.call('PUT', sim.id(type, 'set'), { location: 'eastus', tags });
    return cloud.instances!.podRangeMasks!(node, {});
  };
  expect(await cloud.instances!.podRangeMasks!(sim.nodes()[0], {})).toEqual({});
  expect(await masksWith({ kubernetesNodeCIDRMaskIPV4: '26', kubernetesNodeCIDRMaskIPV6: '80' })).toEqual({
    IPv4: 26,
    IPv6: 80,
  });
  await expect(masksWith({ kubernetesNodeCIDRMaskIPV4: '/26' })).rejects.toThrow(
    /kubernetesNodeCIDRMaskIPV4 of set is "\/26"/,
  );
});

type Trouble = (sim: SimulatedAzure, ids: ReturnType<SimulatedAzure['idsOf']>, name: string) => unknown;

describe.for<[string, string | undefined, Trouble, RegExp]>([
  [
    'an instance that stays Updating',
    'odd',
    (sim, { machine }) => sim.holdState(machine, 'Updating'),
    /Updating/,
  ],
  [
    'an instance that stays Deleting',
    'odd',
    (sim, { machine }) => sim.holdState(machine, 'Deleting'),
    /being deleted/,
  ],
  [
    'an instance that is being created',
    'odd',
    (sim, { machine }) => sim.holdState(machine, 'Creating'),
    /being created/,
  ],
  ['a deallocated instance', 'odd', (sim, _, name) => sim.setPowerState(name, 'deallocated'), /stopped/],
  [
    'a scale set that is being deleted',
    'odd',
    (sim, { scaleSet }) => sim.holdState(scaleSet!, 'Deleting'),
    /being deleted/,
  ],
  [
    'an instance in another load balancer',
    'odd',
    (sim, _, name) => sim.joinOtherBalancer(name),
    /load balancer other/,
  ],
  [
    'an interface in another load balancer',
    undefined,
    (sim, _, name) => sim.joinOtherBalancer(name),
    /load balancer other/,
  ],
  ['a Failed interface', undefined, (sim, { nic }) => sim.holdState(nic, 'Failed'), /Failed/],
  [
    'an interface that stays Updating',
    undefined,
    (sim, { nic }) => sim.holdState(nic, 'Updating'),
    /Updating/,
  ],
  [
    'a machine that is being deleted',
    undefined,
    (sim, { machine }) => sim.holdState(machine, 'Deleting'),
    /being deleted/,
  ],
])('%s', ([, scaleSet, makeTrouble, cause]) => {
  test('is skipped and reported, and gets no write', async () => {
    const { sim, ensure, reach } = await useAzure({ pool, scaleSet: true });
    const { name } = sim.addMachine({ scaleSet }).metadata;
    const ids = sim.idsOf(name);
    makeTrouble(sim, ids, name);
    const writes = writesTo(sim, scaleSet ? ids.machine : ids.nic);
    const all = [service('a'), service('b')];
    const outcomes = await Promise.all(all.map((one) => ensure(one)));
    expect([all.map((one) => reach(one)), writes]).toEqual([[3, 3], []]);
    for (const { notices } of outcomes) expect(notices?.map(({ message }) => message).join()).toMatch(cause);
  });
});

describe.for<[string, string | undefined, Trouble]>([
  ['a scale set that refuses the pool', 'odd', (sim, { scaleSet }) => sim.lock(scaleSet!, 'ReadOnly')],
  [
    'an interface that may not be written',
    undefined,
    (sim, { nic }) => (sim.behaviour.denies = (action, id) => id === nic && action.endsWith('/write')),
  ],
])('%s', ([, scaleSet, makeTrouble]) => {
  test('is reported, and not asked again by each Service', async () => {
    const { sim, ensure, reach } = await useAzure({ pool, scaleSet: true });
    const { name } = sim.addMachine({ scaleSet }).metadata;
    const ids = sim.idsOf(name);
    makeTrouble(sim, ids, name);
    const writes = writesTo(sim, scaleSet ? ids.machine : ids.nic);
    for (const one of ['a', 'b', 'c', 'd'].map((key) => service(key))) {
      const { notices } = await ensure(one);
      expect([reach(one), notices?.map(({ message }) => message).join()]).toEqual([
        3,
        expect.stringMatching(/ScopeLocked|AuthorizationFailed/),
      ]);
    }
    expect(writes).toHaveLength(2);
  });
});

test('a Failed interface that blocks the load balancer is written again, or else named', async () => {
  const { sim, create, reach } = await useAzure({ pool });
  await create('first');
  const { nic } = sim.idsOf('node-1');
  sim.behaviour.failOperation = () => 'InternalServerError';
  const headers = { authorization: `Bearer ${sim.issueToken()}` };
  await fetch(`${sim.url}${nic}?api-version=2025-05-01`, {
    method: 'PUT',
    headers,
    body: JSON.stringify(sim.call('GET', nic)),
  });
  await sim.settled();
  sim.behaviour.failOperation = undefined;
  const writes = writesTo(sim, nic);
  expect([reach(await create('second')), writes]).toEqual([3, [200]]);

  sim.holdState(nic, 'Failed');
  await expect(create('third')).rejects.toThrow(/while the network interface node-1-nic is Failed/);
  expect(writes.length).toBeLessThanOrEqual(3);
});

test('doctor names the machines that cannot join, and the lists that the role forbids', async () => {
  const { sim, balancer } = await useAzure({ pool, scaleSet: true, role: 'minimal' });
  sim.holdState(sim.idsOf('workers000000').machine, 'Updating');
  sim.joinOtherBalancer('workers000001');
  const findings = (await balancer.check!(sim.nodes())).filter(({ level }) => level === 'warning');
  expect(findings.map(({ message }) => message)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/workers_0 is in the state Updating; .*workers_1 is in the load balancer other/),
      expect.stringMatching(/may not list .*workers\/networkInterfaces/),
    ]),
  );
});

test('a busy instance joins as soon as it is free', async () => {
  const { sim, create, ensure, reach } = await useAzure({ pool, scaleSet: true });
  const { machine } = sim.idsOf('workers000000');
  sim.holdState(machine, 'Updating');
  const web = await create('web');
  sim.holdState(machine, undefined);
  await ensure(web);
  expect(reach(web)).toBe(3);
});

test("a machine in someone else's internal load balancer still joins the public one", async () => {
  const { sim, create, reach } = await useAzure({ pool });
  sim.joinOtherBalancer('node-0', { internal: true });
  expect(reach(await create('web'))).toBe(3);
});

test('a scale set that stays Failed because of an extension is written once', async () => {
  const { sim, create, ensure, remove, reach } = await useAzure({ pool, scaleSet: true });
  const { scaleSet, machine } = sim.idsOf('workers000000');
  for (const id of [scaleSet!, machine]) sim.holdState(id, 'Failed');
  const writes = [writesTo(sim, scaleSet), writesTo(sim, machine)];
  const web = await create('web');
  expect([(await ensure(web)).notices ?? [], reach(web), writes]).toEqual([[], 3, [[200], [200]]]);
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test('the last Service is deleted without the right to list scale sets', async () => {
  const { sim, create, remove } = await useAzure({ pool, denies: (action) => /ScaleSets/.test(action) });
  await remove(await create('web'));
  expect(sim.resources()).toEqual([]);
});

test('the last Service is deleted while an instance is deallocated', async () => {
  const { sim, create, remove } = await useAzure({ pool, scaleSet: true });
  const web = await create('web');
  sim.setPowerState('workers000000', 'deallocated');
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test('a network interface keeps the spelling of its name', async () => {
  const { sim, balancer, create, read } = await useAzure({ pool });
  sim.addMachine({ nicName: 'Prod-NIC' });
  const writes = writesTo(sim, sim.id('networkInterfaces', 'prod-nic'));
  await balancer.updateLoadBalancer(await create('web'), sim.nodes());
  expect([read('networkInterfaces', 'prod-nic').name, writes]).toEqual(['Prod-NIC', [200]]);
});

test("a Flexible scale set's model names the pool, and lets it go", async () => {
  const { sim, create, remove, reach } = await useAzure({ pool, nodes: 0, config: { vmType: 'vmssflex' } });
  const add = () => sim.addMachine({ scaleSet: 'flex', flexible: true });
  add();
  const web = await create('web');
  add();
  expect(reach(web)).toBe(2);
  await remove(web);
  expect(sim.resources()).toEqual([]);
});
