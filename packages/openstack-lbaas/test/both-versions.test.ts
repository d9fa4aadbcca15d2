import { isKind, systemClock } from '@fairlead/core';
import { testNode, testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { addressOf, CLOUDS, edit, LIBERTY, nameOf, NEUTRON, ports, setUp } from './support.ts';

const MONITORED = { 'create-monitor': true };

describe.each(CLOUDS)('%s', (_, cloud) => {
  test('a Service is built, kept without a write, and removed with nothing left', async () => {
    const { sim, parts, ensure, connect, sent, reach } = await setUp(cloud, MONITORED);
    const web = await ensure(testService('web'));
    expect(reach(web)).toHaveLength(3);
    expect(parts.monitors.all()).toMatchObject([{ type: 'TCP', delay: 2, timeout: 2, admin_state_up: true }]);
    expect(sim.state.floatingIps.all()[0].description === '').toBe(cloud === LIBERTY);
    const restarted = await connect();
    expect(await sent(() => restarted.ensure(web), 'write')).toEqual([]);
    expect(await restarted.backend.getLoadBalancer(web)).toEqual(web.status.loadBalancer);
    await restarted.remove(web);
    expect(sim.resources()).toEqual([]);
  });

  test('affinity, the method and the monitor are updated in place, and none clears another', async () => {
    const { v1, parts, ensure, connect } = await setUp(cloud, MONITORED);
    const web = await ensure(edit(await ensure(testService('web')), { sessionAffinity: 'ClientIP' }));
    const changed = await connect({ ...MONITORED, 'lb-method': 'LEAST_CONNECTIONS', 'monitor-delay': '7s' });
    expect((await changed.ensure(web)).applied.map(({ action }) => action)).toEqual(['update', 'update']);
    const [pool] = parts.pools.all();
    expect(pool.lb_method ?? pool.lb_algorithm).toBe('LEAST_CONNECTIONS');
    expect((v1 ? parts.vips.all()[0] : pool).session_persistence).toEqual({ type: 'SOURCE_IP' });
    expect(parts.monitors.all()).toMatchObject([{ delay: 7 }]);
    await (await connect({ 'create-monitor': false })).ensure(web);
    expect(parts.monitors.all()).toEqual([]);
  });

  test('loadBalancerIP is the private VIP, and an edit moves it under the same floating IP', async () => {
    const { sim, ensure, remove, reach, vipPort } = await setUp(cloud);
    const web = await ensure(testService('web', { loadBalancerIP: '10.0.200.1' }));
    expect(vipPort().fixed_ips[0].ip_address).toBe('10.0.200.1');
    const count = sim.resources().length;
    const moved = await ensure(edit(web, { loadBalancerIP: '10.0.200.2' }));
    expect([addressOf(moved), vipPort().fixed_ips[0].ip_address]).toEqual([addressOf(web), '10.0.200.2']);
    expect(moved.applied.some(({ breaksTraffic }) => breaksTraffic)).toBe(true);
    expect([reach(moved).length, sim.resources().length]).toEqual([3, count]);

    const taken = edit(moved, { loadBalancerIP: sim.nodes()[0].status!.addresses![0].address });
    expect((await ensure(taken)).notices).toMatchObject([
      { level: 'refusal', message: expect.stringMatching(/10\.0\.0\.\d+ of spec.loadBalancerIP is in use/) },
    ]);
    expect(reach(moved)).toHaveLength(3);
    await remove(taken);
    expect(sim.resources()).toEqual([]);
  });

  test('without a floating network the status is the VIP, and deletion needs no floating IP', async () => {
    const { sim, ensure, remove, vipPort } = await setUp(cloud, { 'floating-network-id': undefined });
    const web = await ensure(testService('web'));
    expect(addressOf(web)).toBe(vipPort().fixed_ips[0].ip_address);
    await remove(web);
    expect(sim.resources()).toEqual([]);
  });

  test("our floating IP is released after the key is unset, and a user's never is", async () => {
    const { sim, post, ensure, connect, vipPort } = await setUp(cloud);
    const plain = await connect({ 'floating-network-id': undefined });
    await plain.remove(await ensure(testService('first')));
    expect(sim.resources()).toEqual([]);

    const web = await plain.ensure(testService('web'));
    const { id, floating_ip_address } = post('floatingips', 'floatingip', {
      floating_network_id: sim.ids.externalNetwork,
      port_id: vipPort().id,
    });
    const later = await plain.ensure(await plain.ensure(web));
    expect(addressOf(later)).toBe(floating_ip_address);
    await plain.remove(later);
    expect(sim.resources().map((resource) => resource.id)).toEqual([id]);
  });

  test("when a user's address takes the place of ours, ours is released and theirs is not", async () => {
    const { sim, post, ensure, remove, vipPort } = await setUp(cloud);
    const web = await ensure(testService('web'));
    sim.call('PUT', `${NEUTRON}/floatingips/${sim.state.floatingIps.all()[0].id}`, {
      floatingip: { port_id: null },
    });
    const { id } = post('floatingips', 'floatingip', {
      floating_network_id: sim.ids.externalNetwork,
      port_id: vipPort().id,
    });
    const { metadata, ...later } = await ensure(web);
    await remove({ ...later, metadata: { ...metadata, annotations: {} } });
    expect(sim.resources().map((resource) => resource.id)).toEqual([id]);
  });

  test("a machine with the VIP's address on another network, and strangers' parts, are untouched", async () => {
    const { sim, ensure, remove, reach } = await setUp(cloud, MONITORED);
    sim.meddle.addStrangers(2);
    const twin = sim.addServer({ name: 'twin', network: sim.ids.twinNetwork, address: '10.0.200.1' });
    const state = () => JSON.stringify([sim.resources(), sim.state.ports.where('device_id', twin.id)]);
    const before = state();
    const web = await ensure(testService('web', { loadBalancerIP: '10.0.200.1' }));
    expect(reach(web)).toHaveLength(3);
    await remove(web);
    await remove(testService('never-built'));
    expect(state()).toBe(before);
  });

  test('an address whose reply was lost as the Service turned public is still released', async () => {
    const { sim, ensure, remove } = await setUp(cloud);
    const key = 'service.beta.kubernetes.io/openstack-internal-load-balancer';
    const web = edit(await ensure(edit(testService('web'), {}, { [key]: 'true' })), {}, { [key]: 'false' });
    sim.intercept(({ label }) => (/^POST .*floatingips$/.test(label) ? { type: 'lose-reply' } : undefined));
    await expect(ensure(web)).rejects.toThrow();
    await remove(await ensure(web));
    expect(sim.resources()).toEqual([]);
  });

  test('a VIP without a port id matches no floating IP', async () => {
    const { sim, v1, parts, seed, remove } = await setUp(cloud);
    const web = seed(testService('web'), { floating: false });
    const loose = sim.meddle.reserveAddress();
    (v1 ? parts.vips : parts.loadBalancers).all()[0][v1 ? 'port_id' : 'vip_port_id'] = '';
    await remove(web);
    expect(sim.resources()).toMatchObject([{ state: { floating_ip_address: loose } }]);
  });

  test('members are chosen by subnet, counted once, added first, and never all dropped', async () => {
    const { sim, parts, ensure, sent } = await setUp(cloud);
    const [first, second, third] = sim.nodes();
    const ip = (node: any) => node.status.addresses[0].address;
    const homed = {
      ...first,
      status: { addresses: [{ type: 'InternalIP', address: '172.16.0.5' }, ...first.status!.addresses!] },
    } as any;
    const bare = { ...third, status: {} };
    const members = () => parts.members.all().map((one: any) => `${one.address}:${one.protocol_port}`);
    const web = await ensure(testService('web'), [homed, testNode('alias', ip(first)), bare]);
    expect(members()).toEqual([`${ip(first)}:30080`]);
    expect(web.notices).toMatchObject([
      { reason: 'NodesSkipped', message: expect.stringContaining(third.metadata.name) },
    ]);

    sim.server(second.metadata.name).status = 'SHUTOFF';
    const writes = await sent(() => ensure(web, [second]), 'write');
    expect(writes.map((label) => label.split(' ')[0])).toEqual(['POST', 'PUT', 'DELETE', 'PUT']);
    await ensure(web, [bare]);
    expect(members()).toEqual([`${ip(second)}:30080`]);
  });

  test('a member that vanishes just before its removal is no error', async () => {
    const { sim, v1, parts, ensure, reach } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const { id, pool_id } = parts.members.all()[0];
    sim.intercept(({ label }) => {
      if (label.startsWith('DELETE') && parts.members.size === 3)
        sim.call('DELETE', `${NEUTRON}/${v1 ? 'lb' : `lbaas/pools/${pool_id}`}/members/${id}`);
      return undefined;
    });
    expect(reach(await ensure(web, sim.nodes().slice(1)))).toHaveLength(2);
  });

  test('one that ends in ERROR fails with the cause, never multiplies, and is mended', async () => {
    const { sim, parts, v1, ensure, reach } = await setUp({ ...cloud, noCapacity: true });
    const web = testService('web');
    for (let tries = 0; tries < 2; tries++)
      await expect(ensure(web)).rejects.toThrow(/went to ERROR|no LBaaS agent/);
    expect((v1 ? parts.pools : parts.loadBalancers).size).toBe(1);
    sim.behaviour.noCapacity = false;
    const served = await ensure(web);
    expect(reach(served)).toHaveLength(3);

    if (v1) parts.vips.all()[0].status = 'ERROR';
    else sim.failLoadBalancer(parts.loadBalancers.all()[0].id);
    const mended = await ensure(served, sim.nodes().slice(1));
    expect(mended.applied.filter(({ action }) => action !== 'update')).toEqual([]);
    expect(JSON.stringify((v1 ? parts.vips : parts.loadBalancers).all())).not.toContain('ERROR');
    expect(reach(served)).toHaveLength(2);
  });

  test('a load balancer that stays pending times out on the monotonic clock', async () => {
    const { parts, v1, ensure, connect } = await setUp(cloud);
    const web = await ensure(testService('web'));
    Object.assign((v1 ? parts.vips : parts.loadBalancers).all()[0], {
      [v1 ? 'status' : 'provisioning_status']: 'PENDING_UPDATE',
    });
    let skipped = 0;
    const clock = {
      now: () => systemClock.now() + skipped,
      sleep: (ms: number, signal?: AbortSignal) => (
        (skipped += ms === 100 ? 400_000 : 0),
        systemClock.sleep(ms / 50, signal)
      ),
    };
    const error = await (await connect({}, {}, { clock })).ensure(web).catch((cause) => cause);
    expect(isKind(error, 'timeout') && error.message).toMatch(/waiting for load balancer/);
  });

  test('a list that answers 404 is an error, not an absence', async () => {
    const { sim, ensure, remove } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const body = JSON.stringify({ NeutronError: { type: 'HTTPNotFound', message: 'not found', detail: '' } });
    sim.intercept(({ label }) =>
      /^GET .*\/(loadbalancers|vips)$/.test(label)
        ? { type: 'reply', status: 404, headers: { 'content-type': 'application/json' }, body }
        : undefined,
    );
    await expect(ensure(web)).rejects.toThrow(/not found/);
    await expect(remove(web)).rejects.toThrow(/not found/);
  });

  test('a live Service with a refused port goes on following its nodes', async () => {
    const { sim, ensure, reach } = await setUp(cloud);
    const mixed = { ports: [...ports(80), { protocol: 'UDP', port: 53, nodePort: 30053 }] };
    await expect(ensure(testService('dns', { ports: mixed.ports.slice(1) }))).rejects.toThrow(
      /UDP:53 is not served/,
    );
    expect(sim.resources()).toEqual([]);
    const web = await ensure(edit(await ensure(testService('web')), mixed), sim.nodes().slice(1));
    expect(web.notices[0]).toMatchObject({ level: 'refusal' });
    expect(reach(web)).toHaveLength(2);
  });

  test("gc is shown this cluster's load balancer as owned only by its mark, and never another's", async () => {
    const { ensure, connect, backend, seed } = await setUp(cloud);
    const ours = await ensure(testService('web'));
    const theirs = await (await connect({}, { id: 'theirs' })).ensure(testService('web'));
    const unmarked = seed(testService('old'));
    const standings = async (call = {}) =>
      Object.fromEntries(
        (await backend.listOwned(call))
          .filter(({ resource }) => resource === 'load balancer')
          .map((one) => [one.name, one.standing]),
      );
    const marked =
      cloud === LIBERTY || cloud.api === 'lbaas-v1'
        ? { [nameOf(ours)]: 'suspect', [nameOf(theirs)]: 'suspect' }
        : { [nameOf(ours)]: 'owned' };
    expect(await standings()).toEqual({ ...marked, [nameOf(unmarked)]: 'suspect' });
    expect(await standings({ services: () => [unmarked] })).toEqual(marked);
  });

  test('twenty Services share their reads', async () => {
    const { ensure, connect, sent, v1 } = await setUp(cloud);
    const all = await Promise.all(
      Array.from({ length: 20 }, (_, at) => ensure(testService(`web-${at}`, { ports: ports(80 + at) }))),
    );
    const restarted = await connect();
    const labels = await sent(() => Promise.all(all.map((service) => restarted.ensure(service))));
    const trees = labels.filter((label) => label.endsWith('{id}/statuses')).length;
    expect(trees).toBe(v1 ? 0 : 20);
    // A busy machine splits the batches. Unshared, each Service would read seven lists or so.
    expect(labels.length - trees).toBeLessThan(2 * all.length);
    const sweep = await sent(() => Promise.all(all.map((service) => restarted.ensure(service))));
    expect(sweep.length).toBeLessThan(2 * all.length);
  });
});

test.each([
  [
    'lbaas-v2',
    { 'node-security-group': undefined },
    /:\d+: manage-security-groups: .*needs node-security-group/,
  ],
  ['lbaas-v2', { 'lb-method': 'SOURCE_IP_PORT' }, /:\d+: lb-method/],
  ['lbaas-v2', { 'monitor-delay': '500ms' }, /:\d+: .*monitor-delay/],
  ['lbaas-v2', { 'lb-version': 'v1' }, /:\d+: lb-version: Neutron has lbaas-v2/],
  ['lbaas-v1', { 'monitor-timeout': '9s' }, /:\d+: monitor-timeout: .*at least/],
] as const)('%s refuses %o at the start', async (api, config, message) => {
  await expect(setUp({ api }, config)).rejects.toThrow(message);
});
