import { describe, expect, test } from 'vitest';
import { edit, LBAAS, NEUTRON, OUTSIDE, ports, RESTRICTED, service, setUp } from './support.ts';

describe('API versions', () => {
  test.for(['2.0', '2.5', '2.11', '2.12'])('a Service lives and goes on %s', async (octaviaVersion) => {
    const { ensure, sim, reach, connect } = await setUp({ octaviaVersion });
    const before = sim.resources();
    const web = await ensure(service('web'));
    sim.addNode();
    expect(reach(await ensure(web))).toHaveLength(4);
    const restarted = await connect();
    expect((await restarted.ensure(web)).steps).toEqual([]);
    await restarted.remove({ metadata: { ...web.metadata, annotations: {} }, spec: {} });
    expect(sim.resources()).toEqual(before);
  });

  test('a failed version request assumes no feature missing', async () => {
    const { ensure, sim, connect, reach } = await setUp();
    const web = await ensure(service('web', RESTRICTED));
    const restarted = await connect();
    sim.intercept(({ path }) =>
      /^\/load-balancer\/?$/.test(path) ? { type: 'fail', status: 503 } : undefined,
    );
    await expect(restarted.ensure(web)).rejects.toMatchObject({ kind: 'unavailable' });
    sim.intercept(undefined);
    expect((await restarted.ensure(web)).steps).toEqual([]);
    expect(reach(web, 80, OUTSIDE)).toEqual([]);
  });

  test('where ranges cannot be enforced, a new Service gets nothing and a live one only follows its nodes', async () => {
    const { ensure, sim, reach } = await setUp({ octaviaVersion: '2.11' });
    await expect(ensure(service('new', RESTRICTED))).rejects.toThrow(/older than 2.12/);
    expect(sim.stats().writes).toBe(0);
    const web = await ensure(service('web'));
    sim.addNode();
    const refused = await ensure(edit(web, { ...RESTRICTED, ports: ports(80, 81) }));
    expect(refused.reasons).toEqual(['refusal SourceRangesRefused']);
    expect([reach(web).length, reach(web, 81).length]).toEqual([4, 0]);
  });

  test('ranges that are all of another family never open the listener', async () => {
    const { ensure, reach } = await setUp();
    const web = await ensure(
      edit(await ensure(service('web', RESTRICTED)), { loadBalancerSourceRanges: ['2001:db8::/32'] }),
    );
    expect(web.reasons).toEqual(['refusal SourceRangesRefused']);
    expect(reach(web, 80, OUTSIDE)).toEqual([]);
  });
});

describe('OVN', () => {
  test('with no lb-method it gets an algorithm that it accepts, and what it lacks is refused', async () => {
    const { ensure, state } = await setUp({ lbProvider: 'ovn', config: { 'lb-method': undefined } });
    await ensure(service('web'));
    expect(state.pools.all()).toMatchObject([{ lb_algorithm: 'SOURCE_IP_PORT' }]);
    await expect(ensure(service('proxy', {}, { 'proxy-protocol': 'true' }))).rejects.toThrow(
      /OVN provider does not support the PROXY/,
    );
  });

  test('ranges are enforced by the managed group, and refused once a wider group defeats it', async () => {
    const { ensure, sim, reach } = await setUp({ lbProvider: 'ovn' });
    const web = await ensure(service('web', RESTRICTED));
    expect([reach(web).length, reach(web, 80, OUTSIDE).length]).toEqual([3, 0]);
    const rule = {
      security_group_id: sim.ids.nodeSecurityGroup,
      direction: 'ingress',
      protocol: 'tcp',
      port_range_min: 30000,
      port_range_max: 32767,
    };
    sim.call('POST', `${NEUTRON}/security-group-rules`, { security_group_rule: rule });
    expect((await ensure(web)).reasons).toEqual(['refusal SourceRangesRefused']);
    await expect(ensure(service('new', { ...RESTRICTED, ports: ports(81) }))).rejects.toThrow(
      /wider rule "ingress tcp:30000-32767 from 0.0.0.0\/0"/,
    );
  });

  test('a new node that would defeat the ranges does not become a member', async () => {
    const { ensure, sim, state, reach } = await setUp({ lbProvider: 'ovn' });
    const web = await ensure(service('web', RESTRICTED));
    const [careless] = [sim.addNode(), sim.addNode()];
    const [port] = state.ports.where('device_id', sim.server(careless.metadata.name).id);
    sim.call('PUT', `${NEUTRON}/ports/${port.id}`, {
      port: { security_groups: [], port_security_enabled: false },
    });
    expect((await ensure(web)).reasons).toEqual(['refusal SourceRangesRefused']);
    expect([reach(web).length, reach(web, 80, OUTSIDE).length]).toEqual([4, 0]);
  });

  test('ranges are refused without managed groups', async () => {
    const { ensure } = await setUp({ lbProvider: 'ovn', config: { 'manage-security-groups': false } });
    await expect(ensure(service('web', RESTRICTED))).rejects.toThrow(/needs managed security groups/);
  });
});

test('serial mode makes an empty load balancer, then one part at a time', async () => {
  const { ensure, sent, sim, state, reach } = await setUp({
    nodes: 2,
    config: { 'provider-requires-serial-api-calls': true, 'cascade-delete': false },
  });
  let web = service('web', { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 });
  const member = 'POST /pools/{id}/members';
  expect(await sent(async () => (web = await ensure(web)), 'write')).toEqual([
    'POST /loadbalancers',
    'POST /listeners',
    'POST /pools',
    member,
    member,
    'POST /healthmonitors',
    'POST /floatingips',
    'PUT /floatingips/{id}/tags',
  ]);
  expect(state.members.all()[0]).toMatchObject({
    name: 'member_node-0_10.0.0.10_30080',
    monitor_port: 32000,
  });
  sim.addNode();
  sim.removeNode('node-0');
  expect(await sent(() => ensure(web), 'write')).toEqual([member, 'DELETE /pools/{id}/members/{id}']);
  expect(reach(web)).toHaveLength(2);
});

test('without cascade-delete the children go first', async () => {
  const { ensure, remove, sent, sim } = await setUp({ config: { 'cascade-delete': false } });
  const before = sim.resources();
  const web = await ensure(service('web'));
  expect(await sent(() => remove(web), 'write')).toEqual([
    'DELETE /floatingips/{id}',
    'DELETE /pools/{id}',
    'DELETE /listeners/{id}',
    'DELETE /loadbalancers/{id}',
  ]);
  expect(sim.resources()).toEqual(before);
});

describe('managed security groups', () => {
  const groupsOn = (sim: any, address: string) =>
    sim.state.ports
      .all()
      .find((port: any) => port.network_id === sim.ids.network && port.fixed_ips[0].ip_address === address)
      .security_groups;

  test('Services that add groups to one port at once all land, even from two clusters', async () => {
    const { ensure, connect, sim, reach } = await setUp({ closedNodePorts: true, latencyMs: 4 });
    const other = await connect({ id: 'other' });
    const all = await Promise.all(
      [1, 2, 3, 4, 5, 6].map((n) => (n % 2 ? ensure : other.ensure)(service(`s${n}`, { ports: ports(n) }))),
    );
    expect(all.map((one, index) => reach(one, index + 1).length)).toEqual([3, 3, 3, 3, 3, 3]);
    expect(groupsOn(sim, '10.0.0.10')).toHaveLength(7);
  });

  test('rules and ports are reconciled both ways, and the group goes when the option does', async () => {
    const { ensure, connect, sim, state } = await setUp({ closedNodePorts: true });
    const stranger = sim.addServer({ name: 'stranger', network: sim.ids.twinNetwork, address: '10.0.0.10' });
    const strangersPorts = structuredClone(state.ports.where('device_id', stranger.id));
    const web = await ensure(edit(await ensure(service('web')), { ports: ports(81) }), sim.nodes().slice(1));
    const [group] = state.securityGroups.where('name', `lb-sg-${web.metadata.uid}-default-web`);
    expect(state.securityGroupRules.where('security_group_id', group.id)).toMatchObject([
      { port_range_min: 30081, remote_ip_prefix: '10.0.0.0/16' },
    ]);
    expect(['10.0.0.10', '10.0.0.11'].map((address) => groupsOn(sim, address).includes(group.id))).toEqual([
      false,
      true,
    ]);
    expect(state.ports.where('device_id', stranger.id)).toEqual(strangersPorts);

    await (await connect({}, { LoadBalancer: { 'manage-security-groups': false } })).ensure(web);
    expect(state.securityGroups.get(group.id)).toBeUndefined();
  });

  test('a step that runs late uses the newest nodes, and opens their ports first', async () => {
    const { ensure, backend, sim, state, reach } = await setUp({ closedNodePorts: true });
    const web = await ensure(service('web', { ports: ports(80, 81) }));
    sim.addNode();
    let late = false;
    sim.intercept(({ label }) => {
      if (label === `PUT ${LBAAS}/pools/{id}/members` && !late) late = Boolean(sim.addNode());
      return undefined;
    });
    const unreachable: number[] = [];
    sim.onChange(() => unreachable.push(state.members.size - reach(web).length - reach(web, 81).length));
    await backend.ensureLoadBalancer(web, [], { latestNodes: () => sim.nodes() });
    expect([reach(web).length, reach(web, 81).length, unreachable.at(-1)]).toEqual([5, 5, 0]);
  });
});
