import { uidName, type Service } from '@fairlead/core';
import { describe, expect, test } from 'vitest';
import { addressOf, INSIDE, INTERNAL, OFFICE_RANGE, ports, service, useAzure } from './support.ts';

const baseOf = ({ metadata }: Service) => uidName({ uid: metadata.uid! });
const STANDARD_IP = {
  location: 'eastus',
  sku: { name: 'Standard' },
  properties: { publicIPAllocationMethod: 'Static' },
};

test("everything has upstream's names, tags and defaults", async () => {
  const { create, read } = await useAzure({ config: { tags: 'team=web', tagsMap: { cost: 'a,b' } } });
  const web = await create(
    'web',
    { ports: [...ports(80), { protocol: 'UDP', port: 53, nodePort: 30053 }] },
    { 'azure-dns-label-name': 'shop', 'azure-pip-tags': 'tier=1' },
  );
  const base = baseOf(web);
  expect(read('publicIPAddresses', `kubernetes-${base}`)).toMatchObject({
    sku: { name: 'Standard' },
    zones: ['1', '2', '3'],
    tags: {
      'k8s-azure-service': 'default/web',
      'k8s-azure-cluster-name': 'kubernetes',
      'k8s-azure-dns-label-service': 'default/web',
      team: 'web',
      cost: 'a,b',
      tier: '1',
    },
    properties: { dnsSettings: { domainNameLabel: 'shop' } },
  });
  const tcp = {
    frontendPort: 80,
    backendPort: 80,
    enableFloatingIP: true,
    enableTcpReset: true,
    idleTimeoutInMinutes: 4,
    loadDistribution: 'Default',
  };
  expect(read('loadBalancers', 'kubernetes').properties).toMatchObject({
    frontendIPConfigurations: [{ name: base }],
    backendAddressPools: [{ name: 'kubernetes' }],
    loadBalancingRules: [{ name: `${base}-TCP-80`, properties: tcp }, { name: `${base}-UDP-53` }],
    probes: [
      {
        name: `${base}-TCP-80`,
        properties: { protocol: 'Tcp', port: 30080, intervalInSeconds: 5, probeThreshold: 2 },
      },
    ],
  });
});

test.for<[string, Service['spec'], Record<string, string>, object[]]>([
  [
    'appProtocol',
    { ports: [{ ...ports(80)[0], appProtocol: 'https' }] },
    { 'azure-load-balancer-health-probe-request-path': '/up' },
    [{ protocol: 'Https', requestPath: '/up' }],
  ],
  [
    "the port's annotations over the Service's",
    { ports: ports(80, 81) },
    {
      'azure-load-balancer-health-probe-protocol': 'http',
      'azure-load-balancer-health-probe-interval': '10',
      'port_81_health-probe_protocol': 'tcp',
      'port_81_health-probe_port': 'p80',
      'port_81_health-probe_num-of-probe': '3',
    },
    [
      { protocol: 'Http', requestPath: '/', intervalInSeconds: 10 },
      { protocol: 'Tcp', port: 30080, probeThreshold: 3 },
    ],
  ],
  [
    'the Local policy',
    { ports: ports(80, 81), externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 },
    {},
    [{ protocol: 'Http', port: 32000, requestPath: '/healthz' }],
  ],
  ['no_probe_rule', {}, { port_80_no_probe_rule: 'true' }, []],
])('probes follow an edit of %s, and back', async ([, spec, annotations, expected]) => {
  const { create, ensure, read } = await useAzure();
  const web = await create('web');
  const probes = () =>
    read('loadBalancers', 'kubernetes').properties.probes.map(({ properties }: any) => properties);
  const [plain, before] = [structuredClone(web), probes()];
  expect((await ensure(web, spec, annotations)).notices).toEqual([]);
  expect(probes()).toMatchObject(expected);
  await ensure(plain);
  expect(probes()).toEqual(before);
});

test('the shared probe stays while any Service uses it', async () => {
  const { create, remove, read } = await useAzure({
    config: { clusterServiceLoadBalancerHealthProbeMode: 'shared' },
  });
  const [first] = await Promise.all([create('a'), create('b')]);
  await remove(first);
  expect(read('loadBalancers', 'kubernetes').properties.probes).toMatchObject([
    { name: 'cluster-service-shared-health-probe', properties: { port: 10256 } },
  ]);
});

test.for<[Service['spec'], Record<string, string>, RegExp]>([
  [{}, { 'azure-load-balancer-configurations': 'a' }, /configurations is not supported/],
  [{}, { 'azure-load-balancer-tcp-idle-timeout': '3' }, /from 4 to 100/],
  [
    {},
    {
      'azure-load-balancer-health-probe-interval': '40',
      'azure-load-balancer-health-probe-num-of-probe': '3',
    },
    /120 s or more/,
  ],
  [{}, { 'port_80_health-probe_port': 'nope' }, /neither a port number/],
  [{}, { 'azure-load-balancer-resource-group': '../x' }, /not a valid resource group name/],
  [{}, { 'azure-load-balancer-resource-group': 'missing' }, /ResourceGroupNotFound/],
  [{}, { 'azure-pip-name': 'missing' }, /there is no public IP missing/],
  [{}, { 'azure-pip-name': 'basic' }, /Basic SKU/],
  [{}, { 'azure-pip-tags': 'fairlead-keep=true' }, /reserved/],
  [{ loadBalancerIP: '2001:db8::1' }, {}, /not of a family/],
  [{ ports: [{ protocol: 'SCTP', port: 9, nodePort: 30009 }] }, {}, /SCTP/],
  [{ ports: ports(65535) }, {}, /port 65535/],
  [
    {},
    { 'port_80_health-probe_port': '25', 'port_80_health-probe_protocol': 'http' },
    /no HTTP probe to port 25/,
  ],
  [{ ports: [{ port: 80 }] }, {}, /no node port/],
  [{ ports: ports(...Array.from({ length: 301 }, (_, n) => n + 1)) }, {}, /301 rules/],
])('nothing is half applied: %#', async ([spec, annotations, cause]) => {
  const { sim, create } = await useAzure();
  sim.call('PUT', sim.id('publicIPAddresses', 'basic'), { ...STANDARD_IP, sku: { name: 'Basic' } });
  await expect(create('web', spec, annotations)).rejects.toThrow(cause);
  expect(sim.stats().writes).toBe(0);
});

test.for(['LoadBalancerFrontendIPConfigurationCountLimitReached', 'LoadBalancerRuleCountLimitReachedForNic'])(
  'when the load balancer step meets %s and the Service is deleted, the public IP goes too',
  async (code) => {
    const { sim, ensure, remove } = await useAzure();
    const body = JSON.stringify({
      error: { code, message: 'full' },
    });
    sim.intercept(({ label }) =>
      label === 'PUT loadBalancers' ? { type: 'reply', status: 400, body } : undefined,
    );
    const web = service('web');
    await expect(ensure(web)).rejects.toMatchObject({ kind: 'quota' });
    await remove(web);
    expect(sim.resources()).toEqual([]);
  },
);

test('an address in another resource group is found at deletion, when nothing points there any more', async () => {
  const { sim, create, remove, read, reach } = await useAzure();
  const web = await create('web', {}, { 'azure-load-balancer-resource-group': 'addresses' });
  expect([
    read('publicIPAddresses', `kubernetes-${baseOf(web)}`, 'addresses').properties.ipAddress,
    reach(web),
  ]).toEqual([addressOf(web), 3]);
  sim.meddle.deleteLoadBalancer(addressOf(web));
  await remove({ metadata: { ...web.metadata, annotations: {} }, spec: {} });
  expect(sim.resources()).toEqual([]);
});

test('a named public IP is borrowed: never marked, and never released', async () => {
  const { sim, create, remove, reach } = await useAzure();
  sim.call('PUT', sim.id('publicIPAddresses', 'mine', 'addresses'), STANDARD_IP);
  const before = sim.resources();
  const web = await create(
    'web',
    {},
    { 'azure-pip-name': 'MINE', 'azure-load-balancer-resource-group': 'addresses' },
  );
  expect([reach(web), sim.requestCounts()['PUT publicIPAddresses']]).toEqual([3, undefined]);
  await remove({ metadata: { ...web.metadata, annotations: {} }, spec: {} });
  expect(sim.resources()).toEqual(before);
});

test('a kept address that a later Service reuses outlives that one too', async () => {
  const { balancer, create, ensure, remove } = await useAzure();
  const first = await create('first');
  await ensure(first, { loadBalancerIP: addressOf(first) });
  await remove(first);
  await remove({ metadata: first.metadata, spec: {} });
  await remove(await create('second', { loadBalancerIP: addressOf(first) }));
  expect(await balancer.listOwned()).toMatchObject([
    { standing: 'kept', address: addressOf(first), marks: [] },
  ]);
});

describe.for(['false', 'true'])('a shared address (internal: %s)', (internal) => {
  const annotations = { [INTERNAL]: internal };

  test('needs fairlead/share-with across namespaces, and a free port', async () => {
    const { create, ensure, reach } = await useAzure();
    const owner = await create('owner', {}, annotations);
    const guest = service('guest', { loadBalancerIP: addressOf(owner) }, annotations, 'other');
    await expect(ensure(guest)).rejects.toMatchObject({
      message: expect.stringContaining('in use by Service default/owner'),
      fix: expect.stringContaining('fairlead/share-with'),
    });
    await ensure(owner, {}, { 'fairlead/share-with': 'other' });
    await expect(ensure(guest)).rejects.toThrow(/TCP port 80 of the shared address is taken/);
    await ensure(guest, { ports: ports(81) });
    await ensure(owner, {}, { 'fairlead/share-with': '' });
    await ensure(guest, { ports: ports(81, 82) });
    expect([80, 81, 82].map((port) => reach(owner, INSIDE, port))).toEqual([3, 3, 3]);
  });

  test('goes with the last of its Services, when all leave at once', async () => {
    const { sim, create, remove } = await useAzure({ delayMs: 2 });
    const owner = await create('owner', { loadBalancerSourceRanges: [OFFICE_RANGE] }, annotations);
    const guests = await Promise.all(
      [81, 82].map((port) =>
        create(`g${port}`, { ports: ports(port), loadBalancerIP: addressOf(owner) }, annotations),
      ),
    );
    await Promise.all([owner, ...guests].map(({ metadata }) => remove({ metadata, spec: {} })));
    expect(sim.resources()).toEqual([]);
  });

  test('stays with its guest when the owner moves away', async () => {
    const { sim, create, ensure, remove, reach } = await useAzure();
    const owner = await create('owner', {}, annotations);
    const guest = await create('guest', { ports: ports(81), loadBalancerIP: addressOf(owner) }, annotations);
    await ensure(owner, { loadBalancerIP: internal === 'true' ? '10.0.0.99' : sim.meddle.reserveAddress() });
    expect([reach(owner, INSIDE), reach(guest, INSIDE), reach(guest, INSIDE, 81)]).toEqual([3, 0, 3]);
    await remove(guest);
    await remove(owner);
    expect(sim.resources().map(({ name }) => name)).toEqual(internal === 'true' ? [] : ['reserved-0']);
  });
});

test("AKS's outbound rule, pool and frontend are carried through, and keep the load balancer", async () => {
  const { sim, create, remove, reach } = await useAzure();
  const id = sim.id('loadBalancers', 'kubernetes');
  const loadBalancerIP = sim.meddle.reserveAddress();
  const outbound = {
    frontendIPConfigurations: [{ id: `${id}/frontendIPConfigurations/out` }],
    backendAddressPool: { id: `${id}/backendAddressPools/aksOutboundBackendPool` },
  };
  sim.call('PUT', id, {
    ...STANDARD_IP,
    properties: {
      frontendIPConfigurations: [
        { name: 'out', properties: { publicIPAddress: { id: sim.id('publicIPAddresses', 'reserved-0') } } },
      ],
      backendAddressPools: [{ name: 'aksOutboundBackendPool' }],
      outboundRules: [{ name: 'aksOutboundRule', properties: outbound }],
    },
  });
  const before = sim.resources();
  const both = await Promise.all([create('own'), create('on-outbound', { loadBalancerIP })]);
  expect(both.map((served) => reach(served))).toEqual([3, 3]);
  await Promise.all(both.map(remove));
  expect(sim.resources()).toEqual(before);
});

test('an internal frontend that was deleted comes back on its address', async () => {
  const { sim, create, ensure, remove, reach } = await useAzure();
  const [first, web] = [
    await create('first', {}, { [INTERNAL]: 'true' }),
    await create('web', {}, { [INTERNAL]: 'true' }),
  ];
  await remove(first);
  sim.meddle.deleteLoadBalancer('10.0.0.5');
  await ensure(web);
  expect([addressOf(web), reach(web, INSIDE)]).toEqual(['10.0.0.5', 3]);
});

test('a load balancer in the state Failed is written again', async () => {
  const { sim, create, ensure, read, reach } = await useAzure();
  const web = await create('web');
  sim.behaviour.failOperation = () => 'InternalServerError';
  await expect(ensure(web, { sessionAffinity: 'ClientIP' })).rejects.toMatchObject({
    kind: 'failed',
    retryable: true,
  });
  sim.behaviour.failOperation = undefined;
  const { applied } = await ensure(web, { sessionAffinity: 'None' });
  expect([
    applied[0].summary,
    read('loadBalancers', 'kubernetes').properties.provisioningState,
    reach(web),
  ]).toEqual([expect.stringContaining('repair'), 'Succeeded', 3]);
});

test('more internal Services than Azure has tags all keep their marks, and go by them', async () => {
  const { sim, balancer, create, remove } = await useAzure();
  await Promise.all(
    Array.from({ length: 52 }, (_, n) =>
      create(`s${n}`, { loadBalancerSourceRanges: ['10.7.0.0/16'] }, { [INTERNAL]: 'true' }),
    ),
  );
  const marks = (await balancer.listOwned())
    .filter(({ resource }) => resource === 'frontend')
    .flatMap((item) => item.marks);
  expect(marks).toHaveLength(52);
  await Promise.all(marks.map((metadata) => remove({ metadata, spec: {} })));
  expect(sim.resources()).toEqual([]);
}, 60_000);

test('deletions share their reads', async () => {
  const { sim, create, remove } = await useAzure();
  const all = await Promise.all(Array.from({ length: 20 }, (_, n) => create(`s${n}`)));
  const gets = () => sim.requestCounts()['GET publicIPAddresses'] ?? 0;
  const before = gets();
  await Promise.all(all.map(remove));
  expect(gets() - before).toBeLessThan(20);
  expect(sim.resources()).toEqual([]);
});

test('100 Services share their writes, their edits and the reads of a restart', async () => {
  const { sim, start, create, ensure, writesOf } = await useAzure({ delayMs: 20 });
  const all = await Promise.all(Array.from({ length: 100 }, (_, n) => create(`s${n}`)));
  expect(sim.requestCounts()['PUT publicIPAddresses']).toBe(100);
  expect(sim.stats().writes).toBeLessThanOrEqual(115);
  expect(
    await writesOf(() =>
      Promise.all(all.map((one, n) => ensure(one, { loadBalancerSourceRanges: [`9.9.${n}.0/24`] }))),
    ),
  ).toBeLessThanOrEqual(3);

  const before = sim.stats();
  const restarted = await start();
  await restarted.balancer.checkEstate!(all);
  // As on a loaded machine, the passes take longer to begin than a read waits for company.
  const latestNodes = () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    return sim.nodes();
  };
  await Promise.all(
    all.map((one) => restarted.balancer.ensureLoadBalancer(one, sim.nodes(), { latestNodes })),
  );
  expect(sim.stats().writes).toBe(before.writes);
  expect(sim.stats().requests - before.requests).toBeLessThanOrEqual(8);
}, 60_000);

test('the tree goes from the address to the members, and the checks see the quota', async () => {
  const { sim, balancer, create } = await useAzure({ nodes: 1, pageSize: 2 });
  sim.meddle.addStrangers(5);
  const web = await create('web');
  const pool = { resource: 'pool', children: [{ label: '10.0.128.10 (node-0)' }] };
  expect(await balancer.describeLoadBalancer!(web)).toMatchObject({
    label: addressOf(web),
    health: 'healthy',
    children: [
      { label: 'TCP:80', detail: 'probe Tcp 30080', children: [pool] },
      { label: 'Allow Tcp:80 from Internet' },
    ],
  });
  sim.meddle.limitAddresses(0);
  expect((await balancer.check!(sim.nodes())).filter(({ level }) => level !== 'ok')).toMatchObject([
    { check: 'quota', message: '6 of 6 public IPs are in use' },
  ]);
});

test('the limit of rules for a node counts both load balancers', async () => {
  const { create } = await useAzure();
  const many = (count: number) => ({ ports: ports(...Array.from({ length: count }, (_, n) => n + 1)) });
  await create('outer', many(200));
  await expect(create('inner', many(101), { [INTERNAL]: 'true' })).rejects.toThrow(
    /each node would be in 301 rules/,
  );
});

describe('of Services that fit alone but not together, one is refused before it has an address', () => {
  const count = (length: number) => Array.from({ length }, (_, n) => n);
  const ranges = (first: number) => count(1500).map((n) => `${first}.${n >> 7}.${(n % 128) * 2}.0/24`);

  test.for<[string, (n: number) => Service['spec'], RegExp]>([
    ['rules', () => ({ ports: ports(...count(110).map((n) => n + 1)) }), /330 rules/],
    ['sources', (n) => ({ loadBalancerSourceRanges: ranges(20 + n) }), /450\d sources/],
  ])('%s', async ([, specOf, cause]) => {
    const { sim, create } = await useAzure({ delayMs: 5 });
    const results = await Promise.allSettled(count(3).map((n) => create(`s${n}`, specOf(n))));
    expect(results.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { kind: 'quota', message: expect.stringMatching(cause) } },
    ]);
    expect(sim.requestCounts()['PUT publicIPAddresses']).toBe(2);
  });

  test('unless they share the rule that takes the room', async () => {
    const { create, reach } = await useAzure({ delayMs: 5 });
    const all = await Promise.all(
      count(3).map((n) => create(`s${n}`, { loadBalancerSourceRanges: ranges(20) })),
    );
    expect(all.map((one) => reach(one, '20.0.0.1'))).toEqual([3, 3, 3]);
  });
});

describe('in a first burst, the load balancer is made beside the addresses', () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];

  test('with nothing in it, since Azure allows no pool without a frontend', async () => {
    const { sim, create, reach } = await useAzure({ delayMs: 20 });
    const bodies: any[] = [];
    sim.onWrite(({ id, body }) => void (id.endsWith('/loadBalancers/kubernetes') && bodies.push(body)));
    const all = await Promise.all(names.map((name) => create(name)));
    expect(Object.values(bodies[0].properties).flat()).toEqual([]);
    expect(all.map((one) => reach(one))).toEqual(names.map(() => 3));
  });

  test.for(['refused', 'failed'])('and does not stay if they are all %s', async (how) => {
    const { sim, create } = await useAzure();
    if (how === 'refused') sim.meddle.limitAddresses(0);
    else
      sim.behaviour.failOperation = (id) =>
        id.includes('publicIP') ? 'PublicIPCountLimitReached' : undefined;
    const results = await Promise.allSettled(names.map((name) => create(name)));
    expect(results).toMatchObject(names.map(() => ({ reason: { kind: 'quota' } })));
    expect(sim.resources()).toEqual([]);
    expect('PUT loadBalancers' in sim.requestCounts()).toBe(how === 'failed');
  });

  test('and a Service that makes the next write fail still fails alone', async () => {
    const { sim, create, ensure, reach } = await useAzure();
    const bad = service('bad');
    sim.behaviour.failOperation = (id, body) =>
      id.includes('loadBalancers') && JSON.stringify(body).includes(baseOf(bad)) ? 'InvalidRule' : undefined;
    const [all] = await Promise.all([
      Promise.all(names.map((name) => create(name))),
      expect(ensure(bad)).rejects.toThrow(/InvalidRule/),
    ]);
    expect(all.map((one) => reach(one))).toEqual(names.map(() => 3));
  });
});

test("a first Service that fails on someone else's empty load balancer holds up no other", async () => {
  const { sim, create, ensure, reach } = await useAzure();
  sim.call('PUT', sim.id('loadBalancers', 'kubernetes'), { ...STANDARD_IP, properties: {} });
  const bad = service('bad');
  sim.behaviour.failOperation = (_, body) =>
    JSON.stringify(body).includes(`${baseOf(bad)}-TCP`) ? 'InvalidRule' : undefined;
  await expect(ensure(bad)).rejects.toThrow(/InvalidRule/);
  expect(reach(await create('web'))).toBe(3);
});

test('an SCTP port that is left out of the load balancer holds up no other port', async () => {
  const { create, reach } = await useAzure();
  const spec = { ports: [...ports(80), { name: 'signal', protocol: 'SCTP', port: 9, nodePort: 30009 }] };
  expect(reach(await create('web', spec, { port_9_no_lb_rule: 'true' }))).toBe(3);
});
