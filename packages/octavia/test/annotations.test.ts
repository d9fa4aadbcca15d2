import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import {
  addressOf,
  edit,
  INTERNAL,
  LOCAL,
  NEUTRON,
  OUTSIDE,
  ports,
  PREFIX,
  service,
  setUp,
} from './support.ts';

test("names, descriptions and annotations are the Go controller's", async () => {
  const { ensure, state } = await setUp({ config: { 'create-monitor': true } });
  const web = await ensure(service('web'));
  const name = 'kube_service_kubernetes_default_web';
  const [balancer] = state.loadBalancers.all();
  expect(balancer).toMatchObject({
    name,
    description: 'Kubernetes external service default/web from cluster kubernetes',
    tags: expect.arrayContaining([name]),
  });
  expect(state.listeners.all()).toMatchObject([
    { name: `listener_0_${name}`, tags: expect.arrayContaining([name]) },
  ]);
  expect([state.pools, state.monitors, state.members].map((table) => table.all()[0].name)).toEqual([
    `pool_0_${name}`,
    `monitor_0_${name}`,
    'node-0',
  ]);
  expect(state.floatingIps.all()).toMatchObject([
    { description: `Floating IP for ${balancer.description}`, port_id: balancer.vip_port_id },
  ]);
  expect(web.metadata.annotations).toEqual({
    [`${PREFIX}load-balancer-id`]: balancer.id,
    [`${PREFIX}load-balancer-address`]: addressOf(web),
  });
});

test('listener, pool and monitor settings are applied in place', async () => {
  const { ensure, state } = await setUp();
  const web = await ensure(service('web', {}, { 'enable-health-monitor': 'true' }));
  const edited = await ensure(
    edit(
      web,
      { sessionAffinity: 'ClientIP' },
      {
        'connection-limit': '9',
        'timeout-client-data': '1',
        'timeout-member-data': '2',
        'timeout-member-connect': '3',
        'timeout-tcp-inspect': '4',
        'lb-method': 'least_connections',
        'health-monitor-delay': '8',
        'health-monitor-timeout': '7',
        'health-monitor-max-retries': '6',
        'health-monitor-max-retries-down': '5',
      },
    ),
  );
  expect(edited.steps).toEqual(['update pool TCP:80', 'update monitor TCP:80', 'update listener TCP:80']);
  expect(state.listeners.all()).toMatchObject([
    {
      connection_limit: 9,
      timeout_client_data: 1,
      timeout_member_data: 2,
      timeout_member_connect: 3,
      timeout_tcp_inspect: 4,
    },
  ]);
  expect(state.pools.all()).toMatchObject([
    { lb_algorithm: 'LEAST_CONNECTIONS', session_persistence: { type: 'SOURCE_IP' } },
  ]);
  expect(state.monitors.all()).toMatchObject([{ delay: 8, timeout: 7, max_retries: 6, max_retries_down: 5 }]);
  expect((await ensure(edited)).steps).toEqual([]);
});

test.for([
  [{ [INTERNAL]: 'maybe' }, /internal-load-balancer: "maybe" is not true or false/],
  [{ 'proxy-protocol': 'v3' }, /not true, false, v1 or v2/],
  [{ 'proxy-protocol': 'true', 'x-forwarded-for': 'true' }, /exclude each other/],
  [{ hostname: 'https://web.example' }, /not a DNS name/],
  [{ hostname: '010.0.0.1' }, /not a DNS name/],
  [{ class: 'gold' }, /no class "gold"/],
  [{ 'health-monitor-max-retries': '11' }, /from 1 to 10/],
  [{ 'subnet-id': '11111111-1111-4111-8111-111111111111' }, /subnet .* does not exist/],
  [{ 'load-balancer-id': '11111111-1111-4111-8111-111111111111' }, /load balancer .* does not exist/],
  [{ 'floating-subnet': 'nothing*' }, /no subnet .* matches nothing/],
  [{ 'floating-subnet-id': 'elsewhere' }, /not on the external network/],
  [{ 'default-tls-container-ref': 'https://keys.invalid/v1/containers/absent' }, /Barbican has none/],
  [{ 'default-tls-container-ref': 'nonsense' }, /does not end in containers/],
  [{ 'lb-method': 'SOURCE_IP_PORT' }, /does not support the algorithm/],
] as const)('%o is refused before anything is made', async ([short, cause]) => {
  const { ensure, sim } = await setUp();
  await expect(ensure(service('web', {}, short))).rejects.toThrow(cause);
  expect(sim.stats().writes).toBe(0);
});

test('an internal annotation of "True" is internal', async () => {
  const { ensure, state } = await setUp();
  const web = await ensure(service('web', {}, { [INTERNAL]: 'True' }));
  expect(addressOf(web)).toBe(state.loadBalancers.all()[0].vip_address);
  expect(state.floatingIps.size).toBe(0);
});

describe('monitors', () => {
  test('externalTrafficPolicy Local brings one on healthCheckNodePort, after the members', async () => {
    const { ensure, state, sim, reach } = await setUp();
    const local = await ensure(edit(await ensure(service('web')), LOCAL));
    expect(local.steps).toEqual([
      'delete monitor TCP:80',
      'set the members of TCP:80 (update 3)',
      'create monitor TCP:80',
    ]);
    expect(state.monitors.all()).toMatchObject([{ type: 'HTTP', url_path: '/healthz' }]);
    sim.setLocalEndpoints(32000, ['node-1']);
    expect(reach(local)).toEqual(['10.0.0.11:30080']);

    const moved = await ensure(edit(local, { healthCheckNodePort: 32001 }));
    expect(state.members.all().map((member) => member.monitor_port)).toEqual([32001, 32001, 32001]);
    await ensure(edit(moved, { externalTrafficPolicy: 'Cluster' }, { 'enable-health-monitor': 'true' }));
    expect(state.members.all().map((member) => member.monitor_port)).toEqual([null, null, null]);
    expect(state.monitors.all()).toMatchObject([{ type: 'TCP' }]);
  });

  test.for([
    [{ config: { 'create-monitor': false } }, 'TCP', []],
    [{ octaviaVersion: '2.15' }, 'UDP', ['UDP-CONNECT']],
    [{}, 'UDP', ['HTTP']],
    [{ lbProvider: 'ovn' }, 'TCP', ['TCP']],
    [{ lbProvider: 'ovn' }, 'SCTP', []],
  ] as const)('with %o, a Local %s port gets %j', async ([options, protocol, types]) => {
    const { ensure, state } = await setUp(options);
    const web = await ensure(service('web', { ...LOCAL, ports: [{ protocol, port: 80, nodePort: 30080 }] }));
    expect(state.monitors.all().map(({ type }) => type)).toEqual(types);
    expect((await ensure(web)).steps).toEqual([]);
  });
});

describe('protocols', () => {
  test('the PROXY pool is ready before the listener moves to it', async () => {
    const { ensure, sim, state, reach } = await setUp();
    const web = await ensure(service('web', {}, { 'enable-health-monitor': 'true' }));
    state.members.all()[0].weight = 0;
    const reached = new Set<number>();
    sim.onChange(() => reached.add(reach(web).length));
    const proxied = await ensure(edit(web, {}, { 'proxy-protocol': 'v2' }));
    expect(reached).toEqual(new Set([2]));
    expect(state.pools.all()).toMatchObject([{ protocol: 'PROXYV2' }]);
    expect(proxied.status?.loadBalancer).toEqual({ ingress: [{ ip: addressOf(web), ipMode: 'Proxy' }] });
  });

  test('TLS and X-Forwarded-For are switched on one port, and the plan declares the break', async () => {
    const { ensure, sim, state, reach, backend } = await setUp();
    const reference = sim.addTlsRef('containers');
    let web = await ensure(
      service('web', {
        ports: [...ports(80), { protocol: 'UDP', port: 80, nodePort: 30081 }],
        loadBalancerSourceRanges: ['192.0.2.0/24'],
      }),
    );
    const switches = [
      [{ 'x-forwarded-for': 'true' }, { protocol: 'HTTP', insert_headers: { 'X-Forwarded-For': 'true' } }],
      [
        { 'default-tls-container-ref': reference },
        { protocol: 'TERMINATED_HTTPS', default_tls_container_ref: reference },
      ],
      [{ 'default-tls-container-ref': '', 'x-forwarded-for': undefined }, { protocol: 'TCP' }],
    ] as const;
    for (const [short, listener] of switches) {
      const { steps } = await backend.planLoadBalancer(edit(web, {}, short), sim.nodes());
      expect(steps.filter((step) => step.breaksTraffic).map((step) => step.summary)).toEqual([
        'replace listener TCP:80',
      ]);
      web = await ensure(edit(web, {}, short));
      expect(state.listeners.all()).toMatchObject([{ protocol: 'UDP' }, listener]);
      expect([reach(web).length, reach(web, 80, OUTSIDE).length, state.pools.size]).toEqual([3, 0, 2]);
    }
  });

  test('a host name replaces the address in the status, and a rebuild still finds the address', async () => {
    const { ensure, sim, connect, reach } = await setUp({
      config: { 'enable-ingress-hostname': true, 'ingress-hostname-suffix': 'NIP.io' },
    });
    const web = await ensure(service('web', {}, { 'proxy-protocol': 'true' }));
    const address = web.metadata.annotations![`${PREFIX}load-balancer-address`];
    expect(web.status?.loadBalancer?.ingress).toEqual([{ hostname: `${address}.nip.io` }]);
    sim.meddle.deleteLoadBalancer(address);
    const named = await (await connect()).ensure(edit(web, {}, { hostname: 'web.example' }));
    expect(named.status?.loadBalancer?.ingress).toEqual([{ hostname: 'web.example' }]);
    expect(reach(address)).toHaveLength(3);
  });
});

describe('placement', () => {
  test('a class chooses the floating network and subnet, ahead of annotations', async () => {
    const { sim, connect } = await setUp();
    const add = (name: string, cidr: string, tags: string[]) => {
      const { subnet } = sim.call('POST', `${NEUTRON}/subnets`, {
        subnet: { name, cidr, ip_version: 4, network_id: sim.ids.externalNetwork },
      });
      sim.call('PUT', `${NEUTRON}/subnets/${subnet.id}/tags`, { tags });
      return subnet.id;
    };
    sim.state.networks.get(sim.ids.externalNetwork)!.project_id = sim.ids.project;
    const red = add('ext-red', '203.0.113.0/26', ['red', 'fast']);
    add('ext-blue', '203.0.113.64/26', ['blue', 'fast']);
    const { ensure } = await connect({}, { 'LoadBalancerClass "red"': { 'floating-subnet-id': red } });
    const colour = async (short: Record<string, string>) =>
      Number(
        /^203\.0\.113\.(\d+)$/.exec(
          addressOf(await ensure(service(`s${sim.stats().writes}`, {}, short))),
        )![1],
      ) < 64
        ? 'red'
        : 'blue';

    expect(await colour({ class: 'red', 'floating-subnet': '*-blue' })).toBe('red');
    expect(await colour({ 'floating-subnet': '*-blue' })).toBe('blue');
    expect(await colour({ 'floating-subnet': '~ext-(blue|green)' })).toBe('blue');
    expect(await colour({ 'floating-subnet': '!*-red', 'floating-subnet-tags': 'fast' })).toBe('blue');
    expect(await colour({ 'floating-subnet-tags': '&fast,blue' })).toBe('blue');
    expect(await colour({ 'floating-subnet': 'ext-*', 'floating-subnet-tags': '!&red,green' })).toBe('blue');
    await expect(colour({ 'floating-subnet': '~(' })).rejects.toThrow(/not a valid pattern/);
  });

  test("with nothing configured, the subnet is the nodes' own and not its twin", async () => {
    const { ensure, sim, state, reach } = await setUp({
      config: { 'subnet-id': undefined, 'floating-network-id': undefined },
    });
    sim.addServer({ name: 'stranger', network: sim.ids.twinNetwork, address: '10.0.0.10' });
    const web = await ensure(service('web', {}, { 'flavor-id': sim.ids.lbFlavor }));
    expect(state.loadBalancers.all()).toMatchObject([
      { vip_subnet_id: sim.ids.subnet, flavor_id: sim.ids.lbFlavor },
    ]);
    expect(reach(web)).toHaveLength(3);
  });

  test('a node with two addresses joins with the one on the member subnet', async () => {
    const { ensure, state } = await setUp();
    const node = testNode('two', '172.16.0.5');
    node.status!.addresses!.push({ type: 'InternalIP', address: '10.0.0.12' });
    await ensure(service('web'), [node, testNode('same', '10.0.0.12')]);
    expect(state.members.all()).toMatchObject([{ address: '10.0.0.12' }]);
  });

  test('a node selector picks the members; no nodes at all, or none that it picks, leaves them', async () => {
    const { ensure, reach } = await setUp();
    const web = await ensure(
      service('web', {}, { 'node-selector': 'kubernetes.io/hostname=node-1, kubernetes.io/hostname' }),
    );
    expect(reach(web)).toEqual(['10.0.0.11:30080']);
    expect(await ensure(web, [])).toMatchObject({ steps: [], reasons: ['warning NoNodes'] });
    const astray = await ensure(edit(web, {}, { 'node-selector': 'absent' }));
    expect([astray.reasons, reach(web)]).toEqual([['warning NoNodes'], ['10.0.0.11:30080']]);
  });

  test('an edit to a fixed field is refused, and the rest is applied', async () => {
    const { ensure, sim, reach } = await setUp();
    const edited = await ensure(
      edit(await ensure(service('web')), { ports: ports(81) }, { 'flavor-id': sim.ids.lbFlavor }),
    );
    expect(edited.reasons).toEqual(['refusal FieldFixed']);
    expect(reach(edited, 81)).toHaveLength(3);
  });

  test('dual-stack is one load balancer, and a family without a range admits nobody', async () => {
    const { ensure, state, reach } = await setUp({ dualStack: true });
    const web = await ensure(service('web', { ipFamilies: ['IPv6', 'IPv4'] }));
    const [v6, v4] = web.status!.loadBalancer!.ingress!.map(({ ip }) => ip!);
    expect([state.loadBalancers.size, reach(v6, 80, '2001:db8::1').length, reach(v4).length]).toEqual([
      1, 3, 3,
    ]);
    const narrowed = await ensure(edit(web, { loadBalancerSourceRanges: ['192.0.2.0/24'] }));
    expect([reach(v6, 80, '2001:db8::1').length, reach(v4).length]).toEqual([0, 3]);
    expect((await ensure(narrowed)).steps).toEqual([]);
  });

  test('without a second subnet a dual-stack Service is told, and IPv6 alone is refused', async () => {
    const { ensure } = await setUp();
    expect((await ensure(service('both', { ipFamilies: ['IPv4', 'IPv6'] }))).reasons).toEqual([
      'warning IPFamilyNotServed',
    ]);
    await expect(ensure(service('six', { ipFamilies: ['IPv6'] }))).rejects.toThrow(/no IPv6 subnet/);
  });
});
