import { createOctaviaCloud } from '@fairlead/octavia';
import { connectTo, hurriedClock } from '@fairlead/simulator';
import { describe, expect, onTestFinished, test } from 'vitest';
import { addressOf, edit, idOf, INTERNAL, LBAAS, ports, service, setUp } from './support.ts';

test('children that stay PENDING_CREATE are noticed and finished one by one', async () => {
  const { ensure, state, reach } = await setUp({ stuckChildren: true });
  const web = await ensure(service('web', { ports: ports(80, 81) }, { 'enable-health-monitor': 'true' }));
  const parts = [state.listeners, state.pools, state.members, state.monitors].flatMap(
    (table) => table.all() as any[],
  );
  expect(new Set(parts.map((part) => part.provisioning_status))).toEqual(new Set(['ACTIVE']));
  expect([reach(web).length, reach(web, 81).length, (await ensure(web)).steps]).toEqual([3, 3, []]);
});

test("a burst of creates never outwaits a slow Octavia's project lock", async () => {
  const { sim } = await setUp();
  let skippedMs = 0;
  const clock = { ...hurriedClock, now: () => hurriedClock.now() + skippedMs };
  const cloud = await connectTo(sim, createOctaviaCloud, { runtime: { clock } });
  onTestFinished(() => cloud.close());
  // Each create holds the lock for 6 s on the backend's clock.
  const waits: number[] = [];
  let lock = Promise.resolve();
  sim.intercept(async ({ label }) => {
    if (label !== `POST ${LBAAS}/loadbalancers`) return undefined;
    const arrived = skippedMs;
    await (lock = lock.then(() => hurriedClock.sleep(1000)).then(() => void (skippedMs += 6000)));
    waits.push(skippedMs - arrived);
    return undefined;
  });
  const burst = Array.from({ length: 12 }, (_, n) => service(`web-${n}`));
  await Promise.all(burst.map((one) => cloud.loadBalancer!.ensureLoadBalancer(one, sim.nodes())));
  expect(waits).toHaveLength(12);
  expect(Math.max(...waits)).toBeLessThanOrEqual(4 * 6000);
});

describe('a load balancer in ERROR', () => {
  test('is built again if it never served, with one address throughout', async () => {
    const { ensure, sim, state, reach } = await setUp({ noCapacity: true });
    const web = service('web');
    for (let attempt = 0; attempt < 2; attempt++) await expect(ensure(web)).rejects.toThrow(/went to ERROR/);
    sim.behaviour.noCapacity = false;
    expect([reach(await ensure(web)).length, state.loadBalancers.size, state.floatingIps.size]).toEqual([
      3, 1, 1,
    ]);
  });

  test('is not deleted by a restored cluster that would take it over', async () => {
    const { ensure, sim, state, connect } = await setUp();
    const manifest = service('web');
    const id = idOf(await ensure(manifest));
    sim.failLoadBalancer(id);
    const restored = await connect({ id: 'restored', adoptFrom: ['ours'] });
    await expect(restored.ensure(manifest)).rejects.toThrow(/is in ERROR/);
    expect(state.loadBalancers.size).toBe(1);
  });

  test('is only reported if it served, and can still be deleted', async () => {
    const { ensure, sim, state, connect } = await setUp();
    const web = await ensure(service('web'));
    sim.failLoadBalancer(idOf(web));
    const restarted = await connect();
    await expect(restarted.ensure(web)).rejects.toThrow(/is in ERROR/);
    expect(state.loadBalancers.size).toBe(1);
    await restarted.remove(web);
    expect([state.loadBalancers.size, state.floatingIps.size]).toEqual([0, 0]);
  });

  test.for(['false', 'true'])(
    'is built again if it was a rebuild that failed (internal: %s)',
    async (internal) => {
      const { ensure, sim, connect } = await setUp();
      await ensure(service('earlier', {}, { [INTERNAL]: internal })).then((one) =>
        sim.meddle.deleteLoadBalancer(addressOf(one)),
      );
      const web = await ensure(service('web', {}, { [INTERNAL]: internal }));
      sim.meddle.deleteLoadBalancer(addressOf(web));
      sim.behaviour.noCapacity = true;
      await expect(ensure(web)).rejects.toThrow(/went to ERROR/);
      sim.behaviour.noCapacity = false;
      expect(addressOf(await (await connect()).ensure(web))).toBe(addressOf(web));
    },
  );
});

test('the port that a rejected create leaks is deleted, however often the create is retried', async () => {
  const { ensure, sim, backend, connect, reach } = await setUp({ quotas: { member: 1 } });
  const web = service('web');
  await expect(ensure(web)).rejects.toMatchObject({ kind: 'quota' });
  const restarted = await connect();
  await expect(restarted.ensure(web)).rejects.toMatchObject({ kind: 'quota' });
  await expect(ensure(web)).rejects.toMatchObject({ kind: 'quota' });
  sim.behaviour.quotas = {};
  expect(reach(await ensure(web))).toHaveLength(3);
  expect((await backend.listOwned()).filter(({ standing }) => standing === 'suspect')).toEqual([]);
});

test("a leaked port stays where another's could be mistaken for it, and gc lists both", async () => {
  const { ensure, sim, backend } = await setUp({ quotas: { member: 1 } });
  sim.intercept(({ label }) => {
    if (label !== `POST ${LBAAS}/loadbalancers`) return;
    sim.intercept(undefined);
    const name = 'lb-11111111-1111-4111-8111-111111111111';
    const port = {
      name: `octavia-${name}`,
      device_id: name,
      network_id: sim.ids.network,
      admin_state_up: false,
    };
    sim.call('POST', '/network/v2.0/ports', { port });
    return undefined;
  });
  await expect(ensure(service('web'))).rejects.toMatchObject({ kind: 'quota' });
  expect((await backend.listOwned()).filter(({ resource }) => resource === 'port')).toHaveLength(2);
});

test('a create that times out and lands later is found, not made twice', async () => {
  const { connect, sim, state } = await setUp();
  const { ensure } = await connect({}, { Metadata: { 'request-timeout': '1s' } });
  const gaveUp = Promise.withResolvers<undefined>();
  let creating = false;
  sim.intercept(({ label }) => {
    if (label === `POST ${LBAAS}/loadbalancers`) return ((creating = true), gaveUp.promise);
    if (creating) gaveUp.resolve(undefined);
    return undefined;
  });
  await ensure(service('web'));
  expect([state.loadBalancers.size, sim.requestCounts()[`POST ${LBAAS}/loadbalancers`]]).toEqual([1, 1]);
});

test('a second copy with our mark goes, and the published one stays', async () => {
  const { ensure, sim, state } = await setUp();
  const web = await ensure(service('web'));
  const { name, tags } = state.loadBalancers.get(idOf(web))!;
  sim.call('POST', `${LBAAS}/loadbalancers`, { loadbalancer: { name, tags, vip_subnet_id: sim.ids.subnet } });
  await ensure(edit(web, {}, { 'load-balancer-id': undefined }));
  expect(state.loadBalancers.all()).toMatchObject([{ id: idOf(web) }]);
});

test("an operator's drained and disabled members, and own listener, are left alone", async () => {
  const { ensure, sim, state } = await setUp({ nodes: 4 });
  const web = await ensure(service('web'));
  const [drained, disabled] = state.members.all();
  sim.call('PUT', `${LBAAS}/pools/${drained.pool_id}/members/${drained.id}`, { member: { weight: 0 } });
  sim.call('PUT', `${LBAAS}/pools/${drained.pool_id}/members/${disabled.id}`, {
    member: { admin_state_up: false },
  });
  sim.call('POST', `${LBAAS}/listeners`, {
    listener: { name: 'ssh', loadbalancer_id: idOf(web), protocol: 'TCP', protocol_port: 22 },
  });
  expect((await ensure(web)).steps).toEqual([]);
  for (const leaving of [[], ['node-2', 'node-3']]) {
    sim.addNode();
    leaving.forEach((name) => sim.removeNode(name));
    await ensure(web);
  }
  expect(state.members.all()).toMatchObject([
    { weight: 0 },
    { admin_state_up: false },
    { weight: 1 },
    { weight: 1 },
  ]);
});

test("members follow a node's address, and stay when it is cordoned", async () => {
  const { ensure, sim, state } = await setUp({ nodes: 2 });
  const web = await ensure(service('web'));
  const [cordoned, moved] = structuredClone(sim.nodes());
  cordoned.spec!.unschedulable = true;
  moved.status!.addresses = [{ type: 'InternalIP', address: '10.0.0.99' }];
  await ensure(web, [cordoned, moved]);
  expect(state.members.all().map(({ address }) => address)).toEqual(['10.0.0.10', '10.0.0.99']);
});

test('deletion finishes with a broken spec, a load balancer gone by hand, and conflicts on the way', async () => {
  const { ensure, remove, sim } = await setUp({ closedNodePorts: true });
  const before = sim.resources();
  const web = await ensure(service('web'));
  sim.meddle.deleteLoadBalancer(addressOf(web));
  const failed = new Set<string>();
  sim.intercept(({ kind, label, method }) =>
    kind === 'write' && !failed.has(label) && failed.add(label)
      ? { type: 'fail', status: method === 'PUT' ? 412 : 409 }
      : undefined,
  );
  await remove(
    edit(web, { ports: [], loadBalancerSourceRanges: ['nonsense'] }, { class: 'gone', [INTERNAL]: 'maybe' }),
  );
  expect(sim.resources()).toEqual(before);
});
