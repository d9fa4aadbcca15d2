import type { Endpoint, Node } from '@fairlead/core';
import { describe, expect, test } from 'vitest';
import { addressOf, edit, INSIDE, LOCAL, LBAAS, NEUTRON, service, setUp } from './support.ts';

const pods = (...given: [node: number, state?: Endpoint['state']][]) => ({
  endpoints: () =>
    given.map(([node, state = 'ready']): Endpoint => ({
      address: `10.244.${node}.5`,
      nodeName: `node-${node}`,
      ports: { '': 8080 },
      state,
    })),
});
const ending = (node: Node): Node => ({
  ...node,
  spec: { ...node.spec, taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] },
});

describe('monitors', () => {
  test('a new pool gets a quick one, and any timing that is set brings the documented ones', async () => {
    const { ensure, connect, state } = await setUp();
    const web = await ensure(service('web'));
    expect(state.monitors.all()).toMatchObject([{ type: 'TCP', delay: 2, timeout: 1, max_retries_down: 2 }]);
    await (await connect({}, { LoadBalancer: { 'monitor-delay': '5s' } })).ensure(web);
    expect(state.monitors.all()).toMatchObject([{ delay: 5, timeout: 3, max_retries_down: 3 }]);
    await ensure(edit(web, {}, { 'enable-health-monitor': 'false' }));
    expect(state.monitors.size).toBe(0);
    await ensure(web);
    expect(state.monitors.size).toBe(1);
  });

  test('an adopted pool without one is reported until the annotation asks', async () => {
    const { ensure, seedUpstream, state } = await setUp();
    const web = await ensure(await ensure(seedUpstream(service('web'))));
    expect([web.reasons, state.monitors.size]).toEqual([['warning AdoptedDifference'], 0]);
    const asked = await ensure(edit(web, {}, { 'enable-health-monitor': 'true' }));
    expect([asked.reasons, state.monitors.size]).toEqual([[], 1]);
  });

  test('a Service that did not ask for one is served when their quota is full', async () => {
    const { ensure, reach } = await setUp({ quotas: { health_monitor: 0 } });
    const web = await ensure(service('web'));
    expect([web.reasons, reach(web).length]).toEqual([['warning HealthMonitorUnavailable'], 3]);
  });
});

describe('externalTrafficPolicy Local', () => {
  test.for([false, true])('on amphora the nodes without a pod are backups (serial: %s)', async (serial) => {
    const { ensure, connect, state, sim } = await setUp({
      config: { 'provider-requires-serial-api-calls': serial },
    });
    const backups = () => state.members.all().map(({ backup }) => backup);
    const web = await ensure(service('web', LOCAL), sim.nodes(), pods([0]));
    expect(backups()).toEqual([false, true, true]);
    state.members.all()[2].weight = 5;
    const moved = await (await connect()).ensure(web, sim.nodes(), pods([0, 'terminating'], [1]));
    expect([backups(), moved.steps.length, state.members.all()[2].weight]).toEqual([
      [true, false, true],
      1,
      5,
    ]);
    await (await connect()).ensure(edit(web, { externalTrafficPolicy: 'Cluster' }));
    expect(backups()).toEqual([false, false, false]);
  });

  test('leaving it moves the monitor port, also when the pass ends with the old monitor deleted', async () => {
    const { ensure, connect, state, sim } = await setUp();
    const web = edit(await ensure(service('web', LOCAL)), { externalTrafficPolicy: 'Cluster' });
    sim.intercept(({ method }) => (method === 'PUT' ? { type: 'fail', status: 401 } : undefined));
    await expect(ensure(web)).rejects.toThrow();
    expect(state.monitors.size).toBe(0);
    sim.intercept(undefined);
    await (await connect()).ensure(web);
    expect(state.monitors.all()).toMatchObject([{ type: 'TCP' }]);
    expect(state.members.all().map(({ monitor_port }) => monitor_port)).toEqual([null, null, null]);
  });

  test('an edit is flagged as a break only while no backups cover the reload', async () => {
    const { ensure, backend, sim } = await setUp();
    const web = edit(
      await ensure(service('web', LOCAL), sim.nodes(), pods([0])),
      {},
      { 'timeout-client-data': '9' },
    );
    const breaks = async (call: object) =>
      (await backend.planLoadBalancer(web, sim.nodes(), call)).steps.some((step) => step.breaksTraffic);
    expect([await breaks(pods([0])), await breaks({})]).toEqual([false, true]);
  });

  test('on OVN only the nodes with a pod are members, and a move writes to no port', async () => {
    const { ensure, sim, sent, reach } = await setUp({ lbProvider: 'ovn' });
    const web = await ensure(service('web', LOCAL), sim.nodes(), pods([0], [1]));
    expect(reach(web)).toEqual(['10.0.0.10:30080', '10.0.0.11:30080']);
    expect(await sent(() => ensure(web, sim.nodes(), pods([1], [2])), 'write')).toEqual([
      'DELETE /pools/{id}/members/{id}',
      'POST /pools/{id}/members',
    ]);
    expect(reach(web)).toEqual(['10.0.0.11:30080', '10.0.0.12:30080']);
    const reached: number[] = [];
    sim.onChange(() => reached.push(reach(web).length));
    await ensure(web, sim.nodes(), pods([0]));
    expect([reach(web), reached.includes(0)]).toEqual([['10.0.0.10:30080'], false]);
  });
});

test.for([
  { edit: 'a new node port', nodePort: 31000, node: 0, breaksTraffic: true },
  { edit: 'a new node port on other nodes', nodePort: 31000, node: 1, breaksTraffic: true },
  { edit: 'other nodes alone', nodePort: 30080, node: 1, breaksTraffic: false },
])('the plan says whether $edit is a break', async ({ nodePort, node, breaksTraffic }) => {
  const { ensure, backend, sim } = await setUp();
  const before = await ensure(service('web', { ports: [{ port: 80, nodePort: 30080 }] }), [sim.nodes()[0]]);
  const web = edit(before, { ports: [{ port: 80, nodePort }] });
  const { steps } = await backend.planLoadBalancer(web, [sim.nodes()[node]]);
  expect(steps).toMatchObject([{ resource: 'members', breaksTraffic }]);
});

test('a new node port is a break too when the pool is replaced with it', async () => {
  const { ensure, backend, sim } = await setUp();
  const ports = [{ port: 80, nodePort: 31000 }];
  const web = edit(await ensure(service('web')), { ports }, { 'proxy-protocol': 'true' });
  const { steps } = await backend.planLoadBalancer(web, sim.nodes());
  expect(steps.filter((step) => step.breaksTraffic)).toMatchObject([{ resource: 'members' }]);
  expect(steps).toContainEqual(expect.objectContaining({ action: 'create', resource: 'pool' }));
});

describe('on OVN, a new node port', () => {
  const MOVED = { ports: [{ port: 80, nodePort: 31000 }] };
  const aboutMonitors = (steps: string[]) => steps.filter((step) => /monitor|members/.test(step));

  test('is written while the pool has no monitor to slow it', async () => {
    const { ensure, reach } = await setUp({ lbProvider: 'ovn' });
    const web = await ensure(edit(await ensure(service('web')), MOVED));
    expect(aboutMonitors(web.steps).join()).toMatch(/^delete monitor.*set the members.*create monitor/);
    expect([reach(web), (await ensure(web)).steps]).toEqual([
      Array(3).fill(expect.stringMatching(/:31000$/)),
      [],
    ]);
  });

  test('leaves a monitor that nothing would bring back after a crash', async () => {
    const { ensure, sim } = await setUp({ lbProvider: 'ovn' });
    const web = await ensure(service('web'));
    const [{ id }] = sim.call('GET', `${LBAAS}/pools`).pools;
    sim.call('PUT', `${LBAAS}/pools/${id}`, { pool: { tags: [] } });
    expect(aboutMonitors((await ensure(edit(web, MOVED))).steps)).toEqual([expect.stringMatching(/members/)]);
  });
});

test("an amphora's UDP flows to a leaving node last, and the node can come back", async () => {
  const { ensure, sim, reach } = await setUp({ closedNodePorts: true });
  const web = await ensure(service('web', { ports: [{ protocol: 'UDP', port: 53, nodePort: 30053 }] }));
  const [first, ...rest] = sim.nodes();
  const all = [ending(first), ...rest];
  await ensure(web, rest, { clusterNodes: () => ({ all }) });
  const packet = { from: INSIDE, to: addressOf(web), port: 53, protocol: 'UDP' } as const;
  expect([sim.reach(packet).length, sim.keepsOpen!(packet, '10.0.0.10:30053')]).toEqual([2, true]);
  await ensure(web);
  expect(reach(web, 53, INSIDE, 'UDP')).toHaveLength(3);
});

describe('fairlead/targets: pods', () => {
  const direct = () => service('web', { ports: [{ port: 80 }] }, { 'fairlead/targets': 'pods' });
  function routePods(sim: any) {
    const routes = [0, 1, 2].map((node) => ({
      destination: `10.244.${node}.0/24`,
      nexthop: `10.0.0.1${node}`,
    }));
    sim.call('PUT', `${NEUTRON}/routers/${sim.state.routers.all()[0].id}`, { router: { routes } });
    routes.forEach(({ destination }, node) => {
      const [{ id }] = sim.state.ports.where('device_id', sim.server(`node-${node}`).id);
      sim.call('PUT', `${NEUTRON}/ports/${id}`, {
        port: { allowed_address_pairs: [{ ip_address: destination }] },
      });
    });
  }

  test('is refused until the pod ranges are routed, and then follows the pods', async () => {
    const { ensure, sim, reach } = await setUp({ closedNodePorts: true });
    await expect(ensure(direct(), sim.nodes(), pods([0]))).rejects.toThrow(/no route of the cloud leads/);
    expect(sim.stats().writes).toBe(0);
    routePods(sim);
    const web = await ensure(direct(), sim.nodes(), pods([0]));
    expect(reach(web)).toEqual(['10.244.0.5:8080']);
    await ensure(web, sim.nodes(), pods([0, 'terminating'], [1]));
    expect(reach(web)).toEqual(['10.244.1.5:8080']);
    expect(
      sim.keepsOpen!({ from: INSIDE, to: addressOf(web), port: 80, protocol: 'TCP' }, '10.244.0.5:8080'),
    ).toBe(true);
  });

  test('is switched on and off on a live Service with no break', async () => {
    const { ensure, sim, reach } = await setUp({ closedNodePorts: true });
    routePods(sim);
    const web = await ensure(service('web'));
    const reached: number[] = [];
    sim.onChange(() => reached.push(reach(web).length));
    await ensure(edit(web, {}, { 'fairlead/targets': 'pods' }), sim.nodes(), pods([0], [1]));
    expect(reach(web)).toEqual(['10.244.0.5:8080', '10.244.1.5:8080']);
    await ensure(web);
    expect([reach(web).length, reached.includes(0)]).toEqual([3, false]);
  });

  test('is refused on OVN', async () => {
    const { ensure, sim } = await setUp({ lbProvider: 'ovn' });
    await expect(ensure(direct(), sim.nodes(), pods([0]))).rejects.toThrow(
      /OVN provider does not support pods/,
    );
  });
});
