import type { Outcome } from '@fairlead/core';
import type { AzureOptions } from '@fairlead/simulator/azure';
import { expect, test } from 'vitest';
import { addressOf, INSIDE, INTERNAL, NO_FLOATING, ports, service, useAzure } from './support.ts';

const pls = (settings: Record<string, string> = {}) =>
  Object.fromEntries(
    Object.entries({ create: 'true', ...settings }).map(([key, value]) => [`azure-pls-${key}`, value]),
  );
const inner = (settings?: Record<string, string>) => ({ [INTERNAL]: 'true', ...pls(settings) });
const said = ({ notices }: Outcome) =>
  notices.map(({ reason, message }) => `${reason}: ${message}`).join('\n');
const SUBSCRIPTION = '22222222-2222-4333-8444-555555555555';

async function useLinks(options: AzureOptions = {}) {
  const scene = await useAzure({ pool: 'nodeIPConfiguration', role: 'minimal', ...options });
  const { sim } = scene;
  const links = (): any[] =>
    sim.resources().flatMap(({ kind, id }) => (kind === 'private link service' ? [sim.call('GET', id)] : []));
  /** Someone's own Private Link service on the first internal frontend. */
  function addLink(name: string, tags = {}) {
    const subnet = { id: sim.id('virtualNetworks', 'vnet/subnets/frontends') };
    scene.change(subnet.id, ({ properties }) => (properties.privateLinkServiceNetworkPolicies = 'Disabled'));
    const [{ id }] = scene.read('loadBalancers', 'kubernetes-internal').properties.frontendIPConfigurations;
    const ipConfigurations = [{ name: 'nat', properties: { subnet, primary: true } }];
    const properties = { loadBalancerFrontendIpConfigurations: [{ id }], ipConfigurations };
    sim.call('PUT', sim.id('privateLinkServices', name), { location: 'eastus', tags, properties });
  }
  return {
    ...scene,
    links,
    addLink,
    through: (port = 80) => sim.reachThroughLink(links()[0].id, port).length,
  };
}

test.for([inner(), { [NO_FLOATING]: 'true', ...pls() }])(
  'a Private Link service is made once, and goes with its connections: %j',
  async (annotations) => {
    const { sim, create, ensure, remove, links, through, read, writesOf } = await useLinks();
    const web = await create('web', {}, annotations);
    const [link] = links();
    expect(link).toMatchObject({
      name: expect.stringMatching(/^pls-a[\da-f]{31}$/),
      tags: { 'k8s-azure-cluster-name': 'kubernetes', 'k8s-azure-owner-service': 'default/web' },
      properties: { ipConfigurations: [{ name: `nodes-${link.name}-dynamic-0` }] },
    });
    expect([through(), await writesOf(() => ensure(web))]).toEqual([3, 0]);
    expect(read('networkSecurityGroups', 'nsg').properties.subnets).toHaveLength(1);
    sim.connectEndpoint(link.id);
    sim.connectEndpoint(link.id);
    await remove(web);
    expect(sim.resources()).toEqual([]);
  },
);

test('every annotation is applied, and edits follow', async () => {
  const { create, ensure, links } = await useLinks();
  const web = await create(
    'web',
    {},
    inner({
      name: 'shop',
      'resource-group': 'addresses',
      'ip-configuration-subnet': 'frontends',
      'ip-configuration-ip-address-count': '3',
      'ip-configuration-ip-address': ' 10.1.0.20  10.1.0.10',
      fqdns: 'a.example.com b.example.com',
      'proxy-protocol': 'true',
      visibility: `${SUBSCRIPTION} *`,
      'auto-approval': SUBSCRIPTION,
    }),
  );
  const nats = () =>
    links()[0].properties.ipConfigurations.map(
      ({ name, properties }: any) => `${name} ${properties.primary}`,
    );
  expect(nats()).toEqual([
    'frontends-shop-static-10.1.0.20 true',
    'frontends-shop-static-10.1.0.10 false',
    'frontends-shop-dynamic-0 false',
  ]);
  expect(links()[0]).toMatchObject({
    id: expect.stringMatching(/addresses\/.*\/shop$/),
    properties: {
      fqdns: ['a.example.com', 'b.example.com'],
      enableProxyProtocol: true,
      visibility: { subscriptions: ['*'] },
      autoApproval: { subscriptions: [SUBSCRIPTION] },
    },
  });
  await ensure(
    web,
    {},
    pls({ 'ip-configuration-ip-address-count': '4', visibility: '', 'proxy-protocol': 'false' }),
  );
  const { properties } = links()[0];
  expect([nats().length, properties.visibility, properties.enableProxyProtocol]).toEqual([
    4,
    undefined,
    false,
  ]);
});

test('it goes when the annotations do, even from another resource group and after a restart', async () => {
  const { create, start, links, reach } = await useLinks();
  const web = await create('web', {}, inner({ 'resource-group': 'addresses' }));
  web.metadata.annotations = service('web', {}, { [INTERNAL]: 'true' }).metadata.annotations;
  await (await start()).ensure(web);
  expect([links(), reach(web, INSIDE)]).toEqual([[], 3]);
});

test.for<[Record<string, string>, RegExp]>([
  [{ name: 'other' }, /cannot change the name/],
  [{ 'resource-group': 'addresses' }, /cannot change the resource group/],
  [{ 'ip-configuration-subnet': 'frontends' }, /cannot change the subnet/],
  [{ 'ip-configuration-ip-address-count': '1' }, /cannot change the NAT addresses/],
  [{ 'ip-configuration-ip-address-count': '9' }, /ip-address-count/],
  [{ 'ip-configuration-ip-address': '10.0.0.20 10.0.0.21 10.0.0.22' }, /3 static addresses are more than 2/],
  [{ 'ip-configuration-subnet': 'none' }, /subnets\/none does not exist/],
  [{ create: 'ture' }, /azure-pls-create/],
])('the edit %j is refused, and everything serves on', async ([edit, cause]) => {
  const { sim, create, ensure, remove, links, through } = await useLinks();
  const web = await create('web', {}, inner({ 'ip-configuration-ip-address-count': '2' }));
  const before = links();
  sim.addNode();
  expect(said(await ensure(web, {}, pls(edit)))).toMatch(cause);
  expect([links(), through()]).toEqual([before, 4]);
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test.for<[AzureOptions, Record<string, string>, RegExp]>([
  [{}, pls(), /internal Service, or floating IP off/],
  [{ pool: 'nodeIP' }, inner(), /pool of network interfaces/],
  [{ denies: (action) => /privateLink/.test(action) }, inner(), /AuthorizationFailed/],
])('where there can be none, the Service is served and told: %j', async ([options, annotations, cause]) => {
  const { sim, ensure, remove, links, reach } = await useLinks(options);
  const web = service('web', {}, annotations);
  expect([said(await ensure(web)), links(), reach(web, INSIDE)]).toEqual([
    expect.stringMatching(cause),
    [],
    3,
  ]);
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test("a user's own is never changed or deleted", async () => {
  const { sim, create, ensure, remove, links, addLink } = await useLinks();
  const web = await create('web', {}, { [INTERNAL]: 'true' });
  addLink('theirs');
  const before = links();
  expect(said(await ensure(web, {}, pls()))).toMatch(/theirs, which someone else made/);
  expect(said(await ensure(service('next', {}, inner({ name: 'theirs' }))))).toMatch(/theirs exists already/);
  await expect(remove(web)).rejects.toThrow(/someone else's Private Link service theirs/);
  expect(links()).toEqual(before);
  sim.call('DELETE', before[0].id);
  await remove(web);
});

test('one that upstream left behind goes with the Service', async () => {
  const { sim, create, remove, addLink } = await useLinks();
  const web = await create('web', {}, { [INTERNAL]: 'true' });
  addLink('left', { 'k8s-azure-cluster-name': 'kubernetes', 'k8s-azure-owner-service': 'default/web' });
  await remove(web);
  expect(sim.resources()).toEqual([]);
});

test('Services that share a frontend share its Private Link service, until the last that wants it leaves', async () => {
  const { sim, create, ensure, remove, links, through } = await useLinks();
  const owner = await create('owner', {}, inner({ fqdns: 'a.example.com' }));
  const joining = (port: number) => ({ loadBalancerIP: addressOf(owner), ports: ports(port) });
  const guest = await create('guest', joining(81), inner());
  const plain = await create('plain', joining(82), { [INTERNAL]: 'true' });
  expect(said(await ensure(guest, {}, pls({ fqdns: 'b.example.com' })))).toMatch(/belongs to default\/owner/);
  await remove(owner);
  await ensure(guest);
  expect([through(81), links()[0].properties.fqdns]).toEqual([3, ['b.example.com']]);
  await remove(guest);
  expect(links()).toEqual([]);
  await remove(plain);
  expect(sim.resources()).toEqual([]);
});

test('it follows the Service to another frontend, and the plan flags the break', async () => {
  const { sim, balancer, call, create, ensure, through, links } = await useLinks();
  const web = await create('web', {}, inner({ name: 'shop' }));
  web.spec.loadBalancerIP = '10.0.0.99';
  const { steps } = await balancer.planLoadBalancer(web, sim.nodes(), call);
  expect(steps.filter(({ resource }) => resource === 'Private Link service')).toMatchObject([
    { action: 'delete', breaksTraffic: true },
    { action: 'create' },
  ]);
  await ensure(web);
  expect([addressOf(web), links().length, through()]).toEqual(['10.0.0.99', 1, 3]);
});

test.for<[string, number, RegExp]>([
  ['10.7.0.0/16', 0, /comes from 10.0.0.0\/16.*can be dropped/],
  ['10.0.0.0/16', 3, /every approved endpoint gets in/],
])(
  'with the source range %s it reaches %i nodes, and the Service is told',
  async ([range, count, message]) => {
    const { ensure, through } = await useLinks();
    const outcome = await ensure(service('web', { loadBalancerSourceRanges: [range] }, inner()));
    expect([through(), said(outcome)]).toEqual([count, expect.stringMatching(message)]);
  },
);

test('with the proxy protocol, a Local Service is probed on its node port', async () => {
  const { create, read } = await useLinks();
  await create(
    'web',
    { externalTrafficPolicy: 'Local', healthCheckNodePort: 31000 },
    inner({ 'proxy-protocol': 'true' }),
  );
  expect(read('loadBalancers', 'kubernetes-internal').properties.probes).toMatchObject([
    { properties: { protocol: 'Tcp', port: 30080 } },
  ]);
});

test('a dual-stack Service gets it on IPv4', async () => {
  const { create, through } = await useLinks({ dualStack: true });
  await create('web', { ipFamilies: ['IPv6', 'IPv4'] }, inner());
  expect(through()).toBe(3);
});

test('a Service without one never asks for the list', async () => {
  const { sim, create, ensure, remove } = await useLinks();
  await ensure(await create('inner', {}, { [INTERNAL]: 'true' }));
  await remove(await create('web'));
  expect(Object.keys(sim.requestCounts()).join()).not.toMatch(/privateLink/);
});

test('a ninth Service is served without one, and takes the place that another leaves', async () => {
  const { sim, ensure, remove, links, reach, writesOf } = await useLinks();
  const all = Array.from({ length: 9 }, (_, n) => service(`s${n}`, {}, inner()));
  const outcomes = await Promise.all(all.map((one) => ensure(one)));
  expect(all.map((one) => reach(one, INSIDE))).toEqual(Array(9).fill(3));
  expect(sim.requestCounts()['PUT virtualNetworks/subnets']).toBe(1);
  const ninth = all[outcomes.findIndex((outcome) => said(outcome) !== '')];
  const refused = async () => expect(said(await ensure(ninth))).toMatch(/PrivateLinkRefused.*has 8 already/);
  expect([links().length, await writesOf(refused)]).toEqual([8, 0]);
  await remove(all.find((one) => one !== ninth)!);
  expect([said(await ensure(ninth)), links().length]).toEqual(['', 8]);
});
