import { cidrContains, uidName } from '@fairlead/core';
import { expect, test } from 'vitest';
import {
  addressOf,
  ANYONE,
  INSIDE,
  INTERNAL,
  NO_FLOATING,
  OFFICE,
  OFFICE_RANGE,
  ports,
  service,
  useAzure,
} from './support.ts';

const PREFIX = 'azure-pip-prefix-id';
const ALL_PORTS = 'azure-load-balancer-enable-high-availability-ports';
const MORE = 'azure-additional-public-ips';

test("a public IP comes from its prefix, in the prefix's zones, and moves with it", async () => {
  const { sim, create, ensure, remove, reach, read, balancer } = await useAzure();
  const [first, second] = [sim.addPrefix({ name: 'first', zones: ['2'] }), sim.addPrefix({ name: 'second' })];
  const rangeOf = (id: string) => (sim.call('GET', id) as any).properties.ipPrefix;
  const web = await create('web', { loadBalancerIP: '192.0.2.1' }, { [PREFIX]: first });
  const name = `kubernetes-${uidName({ uid: web.metadata.uid! })}-first`;
  expect([read('publicIPAddresses', name).zones, cidrContains(rangeOf(first), addressOf(web))]).toEqual([
    ['2'],
    true,
  ]);

  const old = addressOf(web);
  const { applied } = await ensure(web, { loadBalancerIP: undefined }, { [PREFIX]: second });
  expect(applied).toContainEqual(expect.objectContaining({ releases: old, breaksTraffic: true }));
  expect([cidrContains(rangeOf(second), addressOf(web)), reach(web)]).toEqual([true, 3]);
  expect((await ensure(web, {}, { [PREFIX]: '' })).applied).toEqual([]);
  await remove(web);
  expect(await balancer.listOwned()).toEqual([]);
});

test('a prefix that is missing leaves the Service on its address, and one that cannot be read is still used', async () => {
  const { sim, create, ensure, reach } = await useAzure();
  const web = await create('web');
  const address = addressOf(web);
  const { notices } = await ensure(web, {}, { [PREFIX]: sim.id('publicIPPrefixes', 'missing') });
  expect([notices, addressOf(web), reach(web)]).toMatchObject([
    [{ reason: 'AddressUnavailable' }],
    address,
    3,
  ]);
  sim.behaviour.denies = (action) => action.endsWith('publicIPPrefixes/read');
  await ensure(web, {}, { [PREFIX]: sim.addPrefix({ name: 'there' }) });
  expect([addressOf(web) === address, reach(web)]).toEqual([false, 3]);
});

test('IP tags go on a new public IP, and an edit of them never costs the address', async () => {
  const { sim, create, ensure } = await useAzure();
  const web = await create('web', {}, { 'azure-pip-ip-tags': 'RoutingPreference=Internet' });
  const before = sim.resources();
  expect(before.find(({ kind }) => kind === 'public IP')!.state).toMatchObject({
    properties: { ipTags: [{ ipTagType: 'RoutingPreference', tag: 'Internet' }] },
  });
  expect((await ensure(web)).notices).toEqual([]);
  const { notices } = await ensure(web, {}, { 'azure-pip-ip-tags': 'FirstPartyUsage=/x' });
  expect([notices, sim.resources()]).toMatchObject([[{ level: 'refusal' }], before]);
});

test('high-availability ports are one rule, under the restriction of the Service', async () => {
  const { create, ensure, remove, reach, read, sim } = await useAzure();
  const web = await create('web', { ports: ports(80, 81) }, { [INTERNAL]: 'true', [ALL_PORTS]: 'true' });
  const name = `${uidName({ uid: web.metadata.uid! })}-TCP-80`;
  expect(read('loadBalancers', 'kubernetes-internal').properties).toMatchObject({
    loadBalancingRules: [
      { name, properties: { protocol: 'All', frontendPort: 0, backendPort: 0, enableFloatingIP: true } },
    ],
    probes: [{ name, properties: { port: 30080 } }],
  });
  expect(reach(web, INSIDE, 5000, 'UDP')).toBe(3);
  await expect(
    create('guest', { ports: ports(82), loadBalancerIP: addressOf(web) }, { [INTERNAL]: 'true' }),
  ).rejects.toThrow(/is taken/);

  await ensure(web, { loadBalancerSourceRanges: ['10.7.0.0/16'] });
  expect([reach(web, '10.7.0.1', 81), reach(web, INSIDE, 81), reach(web, INSIDE, 5000)]).toEqual([3, 0, 0]);
  expect((await ensure(web)).applied).toEqual([]);
  await expect(ensure(web, {}, { [NO_FLOATING]: 'true' })).rejects.toThrow(/need floating IP/);
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test("additional addresses get the Service's rules and status, and lose them again", async () => {
  const { sim, create, ensure, remove } = await useAzure();
  const to = '203.0.113.9';
  const admits = () => [OFFICE, ANYONE].map((from) => sim.admits({ from, to, port: 80, protocol: 'TCP' }));
  const web = await create('web', {}, { [MORE]: to });
  expect([addressOf(web, 1), admits()]).toEqual([to, [true, true]]);
  await ensure(web, { loadBalancerSourceRanges: [OFFICE_RANGE] });
  expect([admits(), (await ensure(web)).applied]).toEqual([[true, false], []]);
  await ensure(web, {}, { [MORE]: '' });
  expect([addressOf(web, 1), admits()]).toEqual(['', [false, false]]);
  await ensure(web, {}, { [MORE]: to });
  await remove({ metadata: { ...web.metadata, annotations: {} }, spec: {} });
  expect(sim.resources()).toEqual([]);
});

test("an additional address cannot be another Service's", async () => {
  const { create, reach } = await useAzure();
  const closed = await create(
    'closed',
    { loadBalancerSourceRanges: [OFFICE_RANGE] },
    { [MORE]: '203.0.113.9' },
  );
  for (const address of [addressOf(closed), addressOf(closed, 1)])
    await expect(create('open', {}, { [MORE]: address }, 'other')).rejects.toThrow(/in use by another/);
  expect(reach(closed)).toBe(0);
});

test.for([
  [undefined, ['aks-pool', 'stray', 'team']],
  ['AKS-, other', ['aks-pool', 'team']],
] as const)('the configured tags go on every resource; systemTags: %s', async ([systemTags, expected]) => {
  const { sim, create, ensure, remove, change, groupId } = await useAzure({
    config: { tags: 'team=web', systemTags },
  });
  const web = await create('web', { loadBalancerSourceRanges: [OFFICE_RANGE] }, { [NO_FLOATING]: 'true' });
  const ids = [
    groupId,
    ...sim
      .resources()
      .filter(({ kind }) => ['public IP', 'load balancer'].includes(kind))
      .map(({ id }) => id),
  ];
  for (const id of ids) change(id, (body) => Object.assign(body.tags, { stray: '1', 'aks-pool': '2' }));
  await ensure(web);
  const keysOf = (id: string) =>
    Object.keys((sim.call('GET', id) as any).tags)
      .filter((key) => !/^(fairlead|k8s)-/.test(key))
      .sort();
  expect([ids.map(keysOf), (await ensure(web)).applied]).toEqual([[expected, expected, expected], []]);
  await remove({ metadata: web.metadata, spec: {} });
  expect(sim.resources().map(({ name }) => name)).toEqual(expected);
});

test.each(['azure-load-balancer-ipv4', 'azure-pip-name'])(
  'an address is not released while another Service waits for it by %s',
  async (key) => {
    const { create, balancer, read } = await useAzure();
    const web = await create('web');
    const name = `kubernetes-${uidName({ uid: web.metadata.uid! })}`;
    const next = service('next', {}, { [key]: key.endsWith('name') ? name.toUpperCase() : addressOf(web) });
    await balancer.ensureLoadBalancerDeleted(web, { services: () => [next] });
    expect(read('publicIPAddresses', name).properties.ipAddress).toBe(addressOf(web));
  },
);
