import { expect, test } from 'vitest';
import { IP, location, times, useArm, useBalancer } from './support.ts';

const route = (name: string, addressPrefix: string, nextHopIpAddress = '10.0.128.10') => ({
  name,
  properties: { addressPrefix, nextHopType: 'VirtualAppliance', nextHopIpAddress },
});

test.for<[string | undefined, object[]]>([
  [undefined, times(400, (n) => route(`r${n}`, `10.${100 + (n >> 8)}.${n & 255}.0/24`))],
  ['RouteCountLimitReached', times(401, (n) => route(`r${n}`, `10.${100 + (n >> 8)}.${n & 255}.0/24`))],
  ['RouteConflict', [route('a', '10.244.0.0/24'), route('b', '10.244.0.0/24')]],
  ['InvalidAddressPrefixFormat', [route('a', '10.244.0/24x')]],
  ['InvalidNextHopIpAddress', [route('a', 'fd00:244::/64')]],
  ['InvalidResourceName', [route('a'.repeat(81), '10.244.0.0/24')]],
])('a route table gets %s', async ([code, routes]) => {
  const { sim, send } = await useArm();
  expect(
    (await send('PUT', sim.id('routeTables', 'pods'), { location, properties: { routes } })).json.error?.code,
  ).toBe(code);
});

test('a prefix gives its addresses to public IPs of its zones, until it runs out', async () => {
  const { sim, send } = await useArm();
  const publicIPPrefix = { id: sim.addPrefix({ name: 'two', length: 31, zones: ['2'] }) };
  const results = [];
  for (const [at, zones] of [['1', '2', '3'], ['2'], ['2'], ['2']].entries()) {
    const id = sim.id('publicIPAddresses', `ip${at}`);
    const { json } = await send('PUT', id, {
      ...IP,
      zones,
      properties: { ...IP.properties, publicIPPrefix },
    });
    await sim.settled();
    results.push(json.error?.code ?? (await send('GET', id)).json.properties.ipAddress);
  }
  expect(results).toEqual([
    'PublicIpAndPublicIpPrefixDoNotMatch',
    '198.19.1.0',
    '198.19.1.1',
    'PublicIpPrefixOutOfIpAddressesForPublicIp',
  ]);
});

test("a subnet's PUT that leaves the security group out takes it off", async () => {
  const { sim, send, edit, group } = await useBalancer();
  const subnet = sim.id('virtualNetworks', 'vnet/subnets/nodes');
  const attached = async () => (await send('GET', group)).json.properties.subnets;
  await edit(subnet);
  expect(await attached()).toEqual([{ id: subnet }]);
  await edit(subnet, (old) => delete old.networkSecurityGroup);
  expect(await attached()).toBeUndefined();
});

test('a Private Link service needs its subnet prepared, carries traffic, and holds its frontend until it goes', async () => {
  const { sim, send, id, body, create, edit, join } = await useBalancer();
  const subnet = { id: sim.id('virtualNetworks', 'vnet/subnets/frontends') };
  body.properties.frontendIPConfigurations[0].properties = { subnet };
  create();
  await edit(sim.idsOf('node-0').nic, join());
  const link = sim.id('privateLinkServices', 'link');
  const nat = (name: string, primary: boolean) => ({
    name,
    properties: { subnet, primary, privateIPAllocationMethod: 'Dynamic' },
  });
  const properties = {
    loadBalancerFrontendIpConfigurations: [{ id: `${id}/frontendIPConfigurations/f` }],
    ipConfigurations: [nat('a', true), nat('b', false)],
  };
  const codeOf = async (...request: Parameters<typeof send>) => {
    const { json } = await send(...request);
    await sim.settled();
    return json?.error?.code ?? 'ok';
  };
  expect(await codeOf('PUT', link, { location, properties })).toBe(
    'PrivateLinkServiceCannotBeCreatedInSubnetThatHasNetworkPoliciesEnabled',
  );
  await edit(subnet.id, (old) => (old.privateLinkServiceNetworkPolicies = 'Disabled'));
  expect([await codeOf('PUT', link, { location, properties }), sim.reachThroughLink(link, 80)]).toEqual([
    'ok',
    ['10.0.128.10:80'],
  ]);

  sim.connectEndpoint(link);
  const [connection] = (await send('GET', link)).json.properties.privateEndpointConnections;
  expect([
    await codeOf('PUT', sim.id('privateLinkServices', 'second'), { location, properties }),
    await edit(link, (old) => old.ipConfigurations.pop()),
    await codeOf('DELETE', id),
    await codeOf('DELETE', link),
    await codeOf('DELETE', connection.id),
    await codeOf('DELETE', link),
    await codeOf('DELETE', id),
  ]).toEqual([
    'FrontendIPConfigurationInUseByPrivateLinkService',
    'PrivateLinkServiceIpConfigurationCannotBeRemoved',
    'CannotDeleteLoadBalancerWithPrivateLinkService',
    'PrivateLinkServiceWithPrivateEndpointConnectionsCannotBeDeleted',
    'ok',
    'ok',
    'ok',
  ]);
});
