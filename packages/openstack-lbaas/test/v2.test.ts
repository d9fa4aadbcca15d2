import { describeRule } from '@fairlead/openstack/internal';
import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { addressOf, CLOUDS, edit, ELSEWHERE, nameOf, NEUTRON, ports, setUp } from './support.ts';

const RANGES = { loadBalancerSourceRanges: ['192.0.2.0/24', '2001:db8::/32'] };

describe.each(CLOUDS.slice(0, 2))('%s', (_, cloud) => {
  test('several ports keep their own members through a reordering, a node change and deletion', async () => {
    const { sim, parts, ensure, remove, reach } = await setUp(cloud, { 'create-monitor': true });
    const web = await ensure(testService('web', { ports: ports(80, 443) }));
    expect(parts.listeners.all().map(({ name }: any) => name)).toEqual(
      [0, 1].map((at) => `listener_${nameOf(web)}_${at}`),
    );
    expect((await ensure(edit(web, { ports: ports(443, 80) }))).applied).toEqual([]);
    const later = await ensure(edit(web, { ports: ports(81, 443, 80) }), sim.nodes().slice(1));
    for (const port of [80, 81, 443])
      expect(reach(later, port).map((to) => to.split(':')[1])).toEqual([
        `${30000 + port}`,
        `${30000 + port}`,
      ]);
    await remove(later);
    expect(sim.resources()).toEqual([]);
  });

  test('the group has a rule for each port and range and both path-MTU rules, and opens the node ports', async () => {
    const { sim, ensure, reach, vipPort, sent } = await setUp({
      ...cloud,
      closedNodePorts: true,
      openDefaultGroup: true,
    });
    let web: any;
    const writes = await sent(async () => (web = await ensure(testService('web', RANGES))), 'write');
    expect(writes.indexOf('PUT /ports/{id}')).toBeLessThan(writes.indexOf('POST /lbaas/listeners'));
    expect([reach(web).length, reach(web, 80, ELSEWHERE).length]).toEqual([3, 0]);
    const [group] = vipPort().security_groups;
    const rules = (keep: (rule: any) => boolean) =>
      sim.state.securityGroupRules
        .all()
        .filter(keep)
        .map(describeRule as any)
        .sort();
    expect(rules((rule) => rule.security_group_id === group && rule.direction === 'ingress')).toEqual([
      'ingress icmp:2-0 from ::/0',
      'ingress icmp:3-4 from 0.0.0.0/0',
      'ingress tcp:80 from 192.0.2.0/24',
      'ingress tcp:80 from 2001:db8::/32',
    ]);
    await ensure(edit(web, { ports: ports(443) }));
    expect(rules((rule) => rule.remote_group_id === group)).toEqual(
      ['IPv4', 'IPv6'].map((family) => `ingress tcp:30443 from ${family} group ${group}`),
    );
  });
});

test("an operator's group stays on the port, and one that defeats the ranges is reported", async () => {
  const { sim, ensure, openGroup, vipPort } = await setUp({ api: 'lbaas-v2' });
  const web = await ensure(testService('web', RANGES));
  const add = (id: string) =>
    sim.call('PUT', `${NEUTRON}/ports/${vipPort().id}`, {
      port: { security_groups: [...vipPort().security_groups, id] },
    });
  add(openGroup('ssh', 22));
  expect(await ensure(web)).toMatchObject({ applied: [], notices: [] });
  add(openGroup('wide'));
  expect(await ensure(web)).toMatchObject({
    applied: [],
    notices: [{ level: 'refusal', message: expect.stringContaining('"wide"') }],
  });
});

test('a group error builds nothing, and never costs a live Service its load balancer', async () => {
  const { sim, ensure, connect, reach } = await setUp({ api: 'lbaas-v2' });
  const mistyped = await connect({ 'node-security-group': sim.ids.router });
  await expect(mistyped.ensure(testService('new'))).rejects.toThrow(/node-security-group .* does not exist/);
  expect(sim.resources()).toEqual([]);
  expect(await mistyped.backend.check!(sim.nodes())).toContainEqual(
    expect.objectContaining({ check: 'source ranges', level: 'error' }),
  );

  const web = await ensure(testService('web'));
  sim.behaviour.quotas.security_group_rule = 0;
  await expect(ensure(edit(web, { ports: ports(80, 443) }))).rejects.toThrow(/quota/i);
  expect(reach(web)).toHaveLength(3);
});

test('source ranges are refused without managed groups', async () => {
  const { sim, ensure } = await setUp({ api: 'lbaas-v2' }, { 'manage-security-groups': false });
  await expect(ensure(testService('web', RANGES))).rejects.toThrow(/without managed security groups/);
  expect(sim.resources()).toEqual([]);
});

test("someone else's listener is never changed or deleted", async () => {
  const { parts, post, ensure, remove, reach } = await setUp({ api: 'lbaas-v2' });
  const web = await ensure(testService('web'));
  post('lbaas/listeners', 'listener', {
    name: 'ssh',
    protocol: 'TCP',
    protocol_port: 22,
    loadbalancer_id: parts.loadBalancers.all()[0].id,
  });
  expect((await ensure(web)).applied).toEqual([]);
  expect(await ensure(edit(web, { ports: ports(80, 22) }))).toMatchObject({
    applied: [],
    notices: [{ level: 'refusal', message: expect.stringMatching(/TCP:22.*"ssh".*holds that port/) }],
  });
  await expect(remove(web)).rejects.toThrow(/"ssh".*cannot be deleted/);
  expect([parts.listeners.size, reach(web).length]).toEqual([2, 3]);
});

test('a member that an operator drained stays so', async () => {
  const { sim, parts, ensure } = await setUp({ api: 'lbaas-v2' });
  const web = await ensure(testService('web'));
  const [{ id, pool_id }] = parts.members.all();
  sim.call('PUT', `${NEUTRON}/lbaas/pools/${pool_id}/members/${id}`, {
    member: { weight: 0, admin_state_up: false },
  });
  expect((await ensure(web)).applied).toEqual([]);
});

test('a port that a group which is no longer managed would block is refused', async () => {
  const { ensure, connect } = await setUp({ api: 'lbaas-v2' });
  const web = await ensure(testService('web'));
  const unmanaged = await connect({ 'manage-security-groups': false });
  expect(await unmanaged.ensure(web)).toMatchObject({ applied: [], notices: [] });
  expect(await unmanaged.ensure(edit(web, { ports: ports(80, 443) }))).toMatchObject({
    applied: [],
    notices: [{ level: 'refusal', message: expect.stringContaining('TCP:443') }],
  });
});

test('a group that defeats the ranges is not passed to a new VIP, and the old one follows its nodes', async () => {
  const { sim, parts, ensure, openGroup, vipPort, reach } = await setUp({ api: 'lbaas-v2' });
  const web = await ensure(testService('web', RANGES));
  const security_groups = [...vipPort().security_groups, openGroup('wide')];
  sim.call('PUT', `${NEUTRON}/ports/${vipPort().id}`, { port: { security_groups } });
  const { notices } = await ensure(edit(web, { loadBalancerIP: '10.0.200.2' }), sim.nodes().slice(1));
  expect([notices[0].level, parts.loadBalancers.size, reach(web).length]).toEqual(['refusal', 1, 2]);
});

test('the group and the address go although the load balancer has gone already', async () => {
  const { sim, ensure, connect } = await setUp({ api: 'lbaas-v2' });
  const web = await ensure(testService('web', RANGES));
  sim.meddle.deleteLoadBalancer(addressOf(web));
  await (await connect()).remove(web);
  expect(sim.resources()).toEqual([]);
});
