import { explain } from '@fairlead/core';
import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { addressOf, CLOUDS, edit, ELSEWHERE, NEUTRON, ports, reasonsOf, setUp } from './support.ts';

const V2 = { api: 'lbaas-v2' } as const;
const RANGES = { loadBalancerSourceRanges: ['192.0.2.0/24'] };
const PORT_8080 = { ports: [{ protocol: 'TCP', port: 8080, nodePort: 30080 }] };
const PREFIX = 'loadbalancer.openstack.org/';

describe.each(CLOUDS)('%s', (_, cloud) => {
  test.each([
    [`${PREFIX}keep-floatingip`, 'ture'],
    ['service.beta.kubernetes.io/openstack-internal-load-balancer', 'yes please'],
    ['service.beta.kubernetes.io/load-balancer-source-ranges', '192.0.2.0/33'],
  ])('%s: "%s" is refused, and the members follow the nodes', async (key, value) => {
    const { sim, ensure, reach } = await setUp(cloud);
    const [first, ...others] = sim.nodes();
    const web = await ensure(testService('web'), [first]);
    await expect(ensure(edit(web, {}, { [key]: value }), others)).rejects.toThrow(key);
    expect(reach(web).sort()).toEqual(['10.0.0.11:30080', '10.0.0.12:30080']);
  });

  test.each([
    ['a port without a node port', { ports: [{ port: 80 }] }, {}, /no node port/],
    ['a missing subnet', {}, { [`${PREFIX}subnet-id`]: 'gone' }, /subnet gone does not exist/],
    ['a missing floating network', {}, { [`${PREFIX}floating-network-id`]: 'gone' }, /not an external/],
    ['an address off the subnet', { loadBalancerIP: '172.16.0.1' }, {}, /outside its subnet/],
  ])('nothing is built for %s', async (_, spec, annotations, message) => {
    const { sim, ensure } = await setUp(cloud);
    await expect(ensure(testService('web', spec, { annotations }))).rejects.toThrow(message);
    expect(sim.resources()).toEqual([]);
  });

  test('a spent port quota is a quota error', async () => {
    const { sim, ensure } = await setUp(cloud);
    sim.behaviour.quotas.port = 0;
    await expect(ensure(testService('web'))).rejects.toMatchObject({ kind: 'quota' });
  });

  test('a plan is JSON, and shows the address that a deletion releases', async () => {
    const { backend, ensure } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const { steps } = await backend.planLoadBalancerDeletion(web);
    expect(JSON.parse(JSON.stringify(steps))).toEqual(steps);
    expect(steps.flatMap(({ releases }) => releases ?? [])).toEqual([addressOf(web)]);
  });
});

describe.each(CLOUDS.slice(0, 2))('%s', (_, cloud) => {
  test.each([
    ['the pool quota is full', { quotas: { pool: 1 } }],
    ['the listener quota is full', { quotas: { listener: 1 } }],
    ['the agent fails a listener', { failingParts: ['listener'] }],
    ['the agent fails a monitor', { failingParts: ['healthmonitor'] }],
  ])('port 80 serves, narrows and follows its nodes until 8080 does, while %s', async (_, fault) => {
    const { sim, ensure, reach } = await setUp({ ...cloud, closedNodePorts: true });
    const web = await ensure(testService('web'), sim.nodes().slice(0, 1));
    const moved = edit(web, { ...PORT_8080, ...RANGES });
    const gaps: unknown[] = [];
    sim.onChange(() => void (reach(web).length + reach(web, 8080).length > 0 || gaps.push(sim.stats())));
    Object.assign(sim.behaviour, fault);
    for (let pass = 0; pass < 2; pass++) {
      await expect(ensure(moved)).rejects.toThrow(/quota|ERROR/i);
      expect([reach(web).length, reach(web, 80, ELSEWHERE).length]).toEqual([3, 0]);
    }
    Object.assign(sim.behaviour, { quotas: {}, failingParts: [] });
    const done = await ensure(moved);
    expect([reach(web).length, reach(web, 8080).length, gaps]).toEqual([0, 3, []]);
    expect((await ensure(done)).applied).toEqual([]);
  });

  test('a narrowing gets through a full rule quota', async () => {
    const { sim, ensure, reach } = await setUp(cloud);
    const web = await ensure(testService('web'));
    sim.behaviour.quotas.security_group_rule = sim.state.securityGroupRules.where(
      'project_id',
      sim.ids.project,
    ).length;
    await ensure(edit(web, RANGES));
    expect([reach(web).length, reach(web, 80, ELSEWHERE).length]).toEqual([3, 0]);
  });

  test('a narrowing does not wait for a load balancer that is stuck, and the call says what it waits for', async () => {
    const { sim, parts, backend, ensure, reach } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const [balancer] = parts.loadBalancers.all();
    balancer.provisioning_status = 'PENDING_UPDATE';
    const waits: string[] = [];
    const pass = backend.ensureLoadBalancer(edit(web, RANGES), sim.nodes(), {
      onWaiting: (what) => waits.push(what),
    });
    await expect.poll(() => waits.at(-1), { timeout: 30_000 }).toMatch(/to leave PENDING_UPDATE/);
    expect([reach(web).length, reach(web, 80, ELSEWHERE).length]).toEqual([3, 0]);
    balancer.provisioning_status = 'ACTIVE';
    await pass;
  });

  test('another address together with another port waits for that port', async () => {
    const { sim, ensure, reach } = await setUp(cloud);
    const web = await ensure(testService('web'));
    sim.behaviour.quotas.security_group_rule = 0;
    await expect(ensure(edit(web, { loadBalancerIP: '10.0.200.2', ...PORT_8080 }))).rejects.toThrow(/quota/i);
    expect(reach(web)).toHaveLength(3);
  });

  test('a second load balancer that cannot be finished leaves the address on the first', async () => {
    const { sim, ensure, reach, remove } = await setUp(cloud);
    const web = await ensure(testService('web'));
    sim.behaviour.quotas.pool = 1;
    const moved = edit(web, { loadBalancerIP: '10.0.200.2' });
    for (const nodes of [sim.nodes().slice(1), sim.nodes().slice(2)]) {
      await expect(ensure(moved, nodes)).rejects.toThrow(/quota/i);
      expect(reach(web)).toHaveLength(nodes.length);
    }
    await remove(moved);
    expect(sim.resources()).toEqual([]);
  });
});

describe('v1 deletes its VIP for another port', () => {
  test('only if the quota leaves room for a new one', async () => {
    const { sim, ensure, reach, parts } = await setUp({ api: 'lbaas-v1' });
    const web = await ensure(testService('web'));
    const [{ id }] = parts.vips.all();
    sim.behaviour.quotas.vip = 0;
    await expect(ensure(edit(web, { ports: ports(443) }), sim.nodes().slice(1))).rejects.toMatchObject({
      kind: 'quota',
    });
    expect([parts.vips.all()[0].id, reach(web).sort()]).toEqual([id, ['10.0.0.11:30080', '10.0.0.12:30080']]);
  });

  test('only if the agent works', async () => {
    const { sim, ensure, reach } = await setUp({ api: 'lbaas-v1' });
    const web = await ensure(testService('web'));
    sim.behaviour.failingParts = ['pool', 'vip'];
    await expect(ensure(edit(web, { ports: ports(443) }))).rejects.toThrow(/went to ERROR/);
    expect(reach(web)).toHaveLength(3);
    sim.behaviour.failingParts = [];
    expect(reach(await ensure(edit(web, { ports: ports(443) })), 443)).toHaveLength(3);
  });

  test('and puts it back if the new one is refused', async () => {
    const { sim, ensure, reach } = await setUp({ api: 'lbaas-v1' });
    const web = await ensure(testService('web'));
    let creates = 0;
    sim.intercept(({ label }) =>
      label === `POST ${NEUTRON}/lb/vips` && creates++ === 0 ? { type: 'fail', status: 400 } : undefined,
    );
    await expect(ensure(edit(web, { ports: ports(443) }))).rejects.toThrow(/TCP:443 is not served/);
    expect(reach(web).map((to) => to.split(':')[1])).toEqual(['30080', '30080', '30080']);
  });
});

describe('with marks', () => {
  test('two clusters that each serve the Service both go on, under --adopt-from and when one is deleted', async () => {
    const { ensure, connect, reach } = await setUp(V2);
    const blue = await ensure(testService('dns'));
    const first = await (await connect({}, { id: 'green' })).ensure(testService('dns'));
    const adopting = await connect({}, { id: 'green', adoptFrom: ['ours'] });
    const green = await adopting.ensure(first);
    expect([green.applied, reasonsOf(green), reach(green).length]).toEqual([
      [],
      ['DuplicateLoadBalancer'],
      3,
    ]);
    await adopting.remove(green);
    await adopting.remove(testService('dns'));
    expect(reach(blue)).toHaveLength(3);
  });

  test.each([
    ['made again', {}, 'LoadBalancerInherited'],
    ['taken over', { id: 'green', adoptFrom: ['ours'] }, 'LoadBalancerTakenOver'],
  ])(
    'a Service that is %s keeps the address, restricts it, and leaves nothing',
    async (_, cluster, reason) => {
      const { sim, parts, ensure, connect, reach } = await setUp(V2);
      const first = await ensure(testService('web'));
      const heir = await connect({}, cluster);
      const web = await heir.ensure(testService('web', RANGES));
      expect([addressOf(web), reasonsOf(web), parts.loadBalancers.size]).toEqual([
        addressOf(first),
        [reason],
        1,
      ]);
      expect([reach(web).length, reach(web, 80, ELSEWHERE).length]).toEqual([3, 0]);
      await heir.remove(web);
      expect(sim.resources()).toEqual([]);
    },
  );

  test('where the policy forbids them, the Service is served with a warning, takes edits, and goes whole', async () => {
    const { sim, parts, ensure, connect, reach } = await setUp({ ...V2, forbidTags: true });
    const web = await ensure(testService('web', RANGES));
    expect([reasonsOf(web), reach(web).length]).toEqual([['MarksUnavailable'], 3]);
    const restarted = await connect();
    const sticky = await restarted.ensure(edit(web, { sessionAffinity: 'ClientIP' }));
    expect(parts.pools.all()).toMatchObject([{ session_persistence: { type: 'SOURCE_IP' } }]);
    await (await connect()).remove(sticky);
    expect(sim.resources()).toEqual([]);
  });

  test('gc lists nothing that a live Service of the in-tree provider uses', async () => {
    const { backend, seed, openGroup } = await setUp(V2);
    const service = testService('web');
    const web = seed(service, { group: openGroup(`lb-sg-${service.metadata.uid}-default-web`) });
    expect(await backend.listOwned({ services: () => [web], allClusters: true })).toEqual([]);
  });
});

test('without managed groups, a Service is served and deleted although groups may not be read', async () => {
  const { sim, ensure, remove, reach } = await setUp(
    { ...V2, openDefaultGroup: true, forbidden: [/security-group/] },
    { 'manage-security-groups': false },
  );
  const web = await ensure(await ensure(testService('web')));
  expect(reach(web)).toHaveLength(3);
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test('a default provider that cannot enforce the ranges gets no listener', async () => {
  const { sim, parts, ensure } = await setUp(V2);
  const web = testService('web', RANGES);
  sim.behaviour.quotas.listener = 0;
  await expect(ensure(web)).rejects.toThrow(/quota/i);
  sim.behaviour.quotas = {};
  parts.loadBalancers.all()[0].provider = 'octavia';
  expect(await ensure(web).catch(explain)).toMatch(/provider "octavia"/);
  expect([parts.listeners.size, sim.state.floatingIps.size]).toEqual([0, 0]);
});

test("a restored cluster with the same UIDs keeps its group when the former one's Service is deleted", async () => {
  const { ensure, remove, connect, sim } = await setUp({ ...V2, closedNodePorts: true });
  const before = sim.resources();
  const web = await ensure(testService('web', RANGES));
  const restored = await connect(undefined, { id: 'restored', adoptFrom: ['ours'] });
  expect(addressOf(await restored.ensure(web))).toBe(addressOf(web));
  await expect(ensure(web)).rejects.toThrow(/of cluster restored/);
  await remove(web);
  expect((await restored.ensure(web)).applied).toEqual([]);
  await restored.remove(web);
  expect(sim.resources()).toEqual(before);
});
