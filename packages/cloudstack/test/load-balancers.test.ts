import { testNode, testService } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { addressOf, annotated, edited, start, startMisinformed, STRANGER, tcp, udp } from './support.ts';

test.for([
  ['isolated', ['assign 443', 'assign 80', 'associate address', 'open 443', 'open 80']],
  ['vpc', ['assign 443', 'assign 80', 'associate address']],
] as const)(
  "on %s, a Service gets upstream's names with the fewest router commands",
  async ([network, commands]) => {
    const { sim, ensure, reach } = await start({ network });
    const web = await ensure(
      testService('web', { ports: [tcp(80), tcp(443)] }, { uid: '01234567-89ab-cdef-0123-456789abcdef' }),
    );
    expect([...sim.state.rules.values()].map(({ name }) => name).sort()).toEqual([
      'a0123456789abcdef0123456789abcde-tcp-443',
      'a0123456789abcdef0123456789abcde-tcp-80',
    ]);
    expect(reach(addressOf(web), 443)).toEqual(['10.0.0.11:30443', '10.0.0.12:30443', '10.0.0.13:30443']);
    expect(
      sim
        .operations()
        .map(({ name }) => name)
        .sort(),
    ).toEqual(commands);
  },
);

test('a network never has two load balancer jobs at once, since their snapshots could land out of order', async () => {
  const { sim, ensure } = await start({ delayMs: 5 });
  let most = 0;
  sim.onChange(() => {
    most = Math.max(
      most,
      [...sim.state.rules.values()].filter(({ state, members }) => state === 'Add' && members.size > 0)
        .length,
    );
  });
  await Promise.all(
    ['a', 'b', 'c', 'd'].map((name) => ensure(testService(name, { ports: [tcp(80), tcp(443)] }))),
  );
  expect(most).toBe(1);
});

test("a VPC's tiers share a router, so they too take turns", async () => {
  const { sim, ensure } = await start({ network: 'vpc', delayMs: 30 });
  const tier = Object.assign(sim.addNetwork({ name: 'second' }), { vpcid: sim.network.vpcid });
  const far = sim.addMachine('far', [tier]);
  const applying = () =>
    [...sim.state.rules.values()].filter(({ state, members }) => state === 'Add' && members.size > 0);
  let most = 0;
  sim.onChange(() => void (most = Math.max(most, applying().length)));
  const ports = [80, 81, 82, 83].map((port) => tcp(port));
  await Promise.all([
    ensure(testService('near', { ports })),
    ensure(testService('far', { ports }), [testNode('far', far.nics[0]!.ipaddress)]),
  ]);
  expect(most).toBe(1);
});

test('a restart writes nothing, and takes at most 10 requests and one for each machine', async () => {
  const { sim, ensure, connect } = await start({ nodes: 10 });
  const services = await Promise.all(
    Array.from({ length: 25 }, (_, index) =>
      ensure(testService(`web-${index}`, { ports: [tcp(80), tcp(443)] })),
    ),
  );
  const before = sim.stats();
  const { lb } = await connect();
  await Promise.all(
    services.map((service) => lb.ensureLoadBalancer(service, sim.nodes(), { priority: 'background' })),
  );
  expect(sim.stats().writes).toBe(before.writes);
  expect(sim.stats().requests - before.requests).toBeLessThanOrEqual(10 + 10);
});

test('members follow the nodes when rules outnumber machines', async () => {
  const { sim, ensure, reach } = await start();
  const services = await Promise.all(
    ['a', 'b', 'c'].map((name) => ensure(testService(name, { ports: [tcp(80), tcp(443)] }))),
  );
  sim.addNode();
  await Promise.all(services.map((service) => ensure(service, sim.nodes().slice(2))));
  for (const service of services)
    expect(reach(addressOf(service))).toEqual(['10.0.0.13:30080', '10.0.0.14:30080']);
});

test('with more machines than a page or a job holds, every node matches, and no member is dropped', async () => {
  const { ensure, reach } = await start({ nodes: 1800 });
  const web = await ensure(testService('web'));
  expect((await ensure(web)).outcome.applied).toEqual([]);
  expect(reach(addressOf(web))).toHaveLength(1800);
});

test.for([
  ['4.17', true],
  ['4.18', true],
  ['4.22', false],
] as const)(
  'on %s a switch of proxy protocol reaches the router; it breaks traffic: %s',
  async ([version, breaks]) => {
    const { sim, ensure } = await start({ version });
    const rules = () =>
      [...sim.state.rules.values()].map(({ name, live }) => [name.slice(32), live!.protocol]);
    const off = await ensure(testService('web', {}, annotated({ 'proxy-protocol': 'false' })));
    const on = await ensure(edited(off, {}, { 'proxy-protocol': 'true' }));
    expect(rules()).toEqual([['-tcp-proxy-80', 'tcp-proxy']]);
    expect(on.outcome.status).toEqual({ ingress: [{ ip: addressOf(off), ipMode: 'Proxy' }] });
    expect(on.outcome.applied.some(({ breaksTraffic }) => breaksTraffic)).toBe(breaks);
    await ensure(edited(on, {}, { 'proxy-protocol': 'false' }));
    expect(rules()).toEqual([['-tcp-80', 'tcp']]);
  },
);

test('session affinity sets the algorithm in place', async () => {
  const { sim, ensure, writesOf } = await start();
  const web = await ensure(testService('web'));
  expect(await writesOf(() => ensure(edited(web, { sessionAffinity: 'ClientIP' })))).toEqual([
    'updateLoadBalancerRule',
  ]);
  expect([...sim.state.rules.values()]).toMatchObject([{ algorithm: 'source' }]);
});

test('the hostname annotation replaces the address in the status', async () => {
  const { lb, ensure } = await start();
  const web = await ensure(testService('web', {}, annotated({ hostname: 'Web.example.com' })));
  expect(web.outcome.status).toEqual({ ingress: [{ hostname: 'web.example.com' }] });
  expect(await lb.getLoadBalancer(web)).toEqual(web.outcome.status);
  await expect(ensure(edited(web, {}, { hostname: 'not a name' }))).rejects.toThrow('not a DNS name');
});

test('when assigning members fails, the other port keeps the address and the next pass assigns them', async () => {
  const { sim, ensure, reach, held } = await start({ routerFails: (name) => name === 'assign 443' });
  const web = testService('web', { ports: [tcp(80), tcp(443)] });
  await expect(ensure(web)).rejects.toMatchObject({ kind: 'failed', retryable: true });
  const [address] = held() as [string];
  expect(reach(address)).toHaveLength(3);
  sim.behaviour.routerFails = undefined;
  expect(addressOf(await ensure(web))).toBe(address);
  expect(reach(address, 443)).toHaveLength(3);
});

test('a rule whose deletion failed on the router is deleted by the next pass', async () => {
  const { sim, ensure, lb } = await start({ routerFails: (name) => name.startsWith('delete rule') });
  const web = await ensure(testService('web'));
  await expect(lb.ensureLoadBalancerDeleted(web)).rejects.toThrow('deleteLoadBalancerRule failed');
  sim.behaviour.routerFails = undefined;
  await lb.ensureLoadBalancerDeleted(web);
  expect(sim.resources()).toEqual([]);
});

test.for([
  ['delete rule', 'rules'],
  ['close', 'firewall'],
] as const)('after a failed "%s", a port that is wanted again gets a new rule', async ([command, table]) => {
  const { sim, ensure } = await start({ routerFails: (name) => name.startsWith(command) });
  const web = await ensure(testService('web', { ports: [tcp(80), tcp(443)] }));
  await expect(ensure(edited(web, { ports: [tcp(80)] }))).rejects.toThrow('failed');
  sim.behaviour.routerFails = undefined;
  await ensure(edited(web, { sessionAffinity: 'ClientIP' }));
  expect([...sim.state[table].values()].map(({ state }) => state)).toEqual(['Active', 'Active']);
});

test.for(['4.17', '4.22'] as const)(
  'on %s, UDP on the virtual router is refused and the TCP ports work',
  async (version) => {
    const { ensure, reach, held } = await start({ version });
    await expect(ensure(testService('dns', { ports: [udp(53)] }))).rejects.toThrow(/UDP:53 is not served/);
    expect(held()).toEqual([]);
    const web = await ensure(testService('web', { ports: [tcp(80), udp(53)] }));
    expect(web.outcome.notices).toMatchObject([
      { level: 'refusal', message: expect.stringContaining('UDP:53') },
    ]);
    expect(reach(addressOf(web))).toHaveLength(3);
  },
);

test('an appliance balances UDP, except on a port number that TCP has', async () => {
  const { ensure, reach } = await start({ appliance: true });
  const dns = await ensure(testService('dns', { ports: [udp(53), udp(80), tcp(80)] }));
  expect(reach(addressOf(dns), 53, STRANGER, 'UDP')).toHaveLength(3);
  expect(reach(addressOf(dns), 80)).toHaveLength(3);
  expect(dns.outcome.notices).toMatchObject([{ message: expect.stringMatching(/UDP:80.*TCP has this one/) }]);
});

test('a port that the server rejects, or that someone forwards, does not hold up the others', async () => {
  const { sim, ensure, reach, call, record } = await startMisinformed();
  const ip = sim.meddle.reserveAddress();
  call('createPortForwardingRule', { ipaddressid: record(ip).id, publicport: 22, protocol: 'tcp' });
  const web = await ensure(testService('web', { loadBalancerIP: ip, ports: [tcp(22), tcp(80), tcp(8081)] }));
  expect(web.outcome.notices.map(({ message }) => message).sort()).toEqual([
    expect.stringMatching(/TCP:22 .*port forwarding rule/),
    expect.stringMatching(/TCP:8081 .*cannot support/),
  ]);
  expect(reach(ip)).toHaveLength(3);
});

test('nodes match by provider id, else by name within the network', async () => {
  const { sim, ensure, reach } = await start({ nodes: 1 });
  const elsewhere = sim.addNetwork({ name: 'elsewhere' });
  sim.addMachine('worker', [elsewhere]);
  const machines = [
    sim.addMachine('worker'),
    sim.addMachine('Upper'),
    sim.addMachine('renamed', [elsewhere, sim.network]),
  ];
  const bare = sim.addMachine('bare', []);
  const web = await ensure(testService('web'), [
    ...sim.nodes(),
    testNode('worker.example.com', '192.168.0.1'),
    testNode('UPPER', '192.168.0.2'),
    testNode('other-name', '192.168.0.3', `cloudstack:///${machines[2]!.id}`),
    testNode('bare', '192.168.0.4', `cloudstack://region/${bare.id}`),
  ]);
  expect(reach(addressOf(web))).toEqual(
    ['10.0.0.11', ...machines.map(({ nics }) => nics.at(-1)!.ipaddress)].map((ip) => `${ip}:30080`),
  );
  expect(web.outcome.notices).toMatchObject([
    { reason: 'NodesSkipped', message: expect.stringContaining('bare') },
  ]);
});

test('nodes on different networks are a clear error, and nothing is created', async () => {
  const { sim, ensure } = await start();
  const far = sim.addMachine('far', [sim.addNetwork({ name: 'elsewhere' })]);
  const nodes = [...sim.nodes(), testNode('far', far.nics[0]!.ipaddress)];
  await expect(ensure(testService('web'), nodes)).rejects.toThrow(
    /different networks \(node-0 is on .*, far is on/,
  );
  expect(sim.stats().writes).toBe(0);
});

test('a machine list that comes back empty never empties a rule', async () => {
  const { sim, ensure, reach } = await start();
  const web = await ensure(testService('web'));
  const body = '{"listvirtualmachinesresponse":{}}';
  sim.intercept(({ label }) =>
    label === 'listVirtualMachines' ? { type: 'reply', status: 200, body } : undefined,
  );
  await expect(ensure(web)).rejects.toThrow('no machine');
  expect((await ensure(web, [])).reasons).toEqual(['NoNodes']);
  expect(reach(addressOf(web))).toHaveLength(3);
});

test('IPv6 is refused alone, and reported beside IPv4', async () => {
  const { ensure } = await start();
  await expect(ensure(testService('six', { ipFamilies: ['IPv6'] }))).rejects.toThrow('only IPv4');
  expect((await ensure(testService('both', { ipFamilies: ['IPv6', 'IPv4'] }))).reasons).toEqual([
    'IPFamilyNotServed',
  ]);
});

test('the description goes from the address down to each member', async () => {
  const { sim, lb, ensure } = await start({ nodes: 2 });
  const web = await ensure(testService('web'));
  [...sim.state.machines.values()][1]!.state = 'Stopped';
  expect(await lb.describeLoadBalancer!(web)).toMatchObject({
    label: addressOf(web),
    health: 'degraded',
    children: [
      {
        label: 'TCP:80',
        children: [
          { label: 'from 0.0.0.0/0' },
          { label: 'node-0:30080', health: 'healthy' },
          { detail: 'Stopped', health: 'failed' },
        ],
      },
    ],
  });
});
