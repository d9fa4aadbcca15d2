import { expect, test } from 'vitest';
import { IP, times, useBalancer } from './support.ts';

type Scene = Awaited<ReturnType<typeof useBalancer>>;
const probeOf = (properties: object) => (balancer: any) => (balancer.probes[0].properties = properties);
const ruleWith = (changes: object) => (balancer: any) =>
  Object.assign(balancer.loadBalancingRules[0].properties, changes);
const subnetOf = ({ sim }: Scene) => ({ id: sim.id('virtualNetworks', 'vnet/subnets/nodes') });
const privateAt = (privateIPAddress: string) => (balancer: any, scene: Scene) =>
  (balancer.frontendIPConfigurations[0].properties = {
    subnet: subnetOf(scene),
    privateIPAllocationMethod: 'Static',
    privateIPAddress,
  });

test('the load balancer that the refusals below spoil is accepted', async () => {
  const { send, id, body } = await useBalancer();
  expect((await send('PUT', id, body)).status).toBe(201);
});

test.for<[string, (balancer: any, scene: Scene) => unknown]>([
  [
    'LoadBalancerWithoutFrontendIPCantHaveChildResources',
    (balancer) =>
      Object.assign(balancer, { frontendIPConfigurations: [], loadBalancingRules: [], probes: [] }),
  ],
  ['FrontendIPConfigHasNoSubnetOrPublicIP', ({ frontendIPConfigurations: list }) => list.push({ name: 'g' })],
  [
    'LoadBalancerFrontendIPConfigCannotHaveZoneWhenReferencingPublicIPAddress',
    ({ frontendIPConfigurations: list }) => (list[0].zones = ['1']),
  ],
  [
    'LoadBalancerCannotHaveBothPublicAndPrivateFrontends',
    ({ frontendIPConfigurations: list }, scene) =>
      list.push({ name: 'g', properties: { subnet: subnetOf(scene) } }),
  ],
  [
    'LoadBalancerFrontendIPConfigurationCountLimitReached',
    (balancer, scene) =>
      (balancer.frontendIPConfigurations = times(601, (n) => ({
        name: `f${n}`,
        properties: { subnet: subnetOf(scene) },
      }))),
  ],
  [
    'PublicIPReferencedByMultipleIPConfigs',
    ({ frontendIPConfigurations: list }) => list.push({ ...list[0], name: 'g' }),
  ],
  [
    'PublicIPAndLBSkuDoNotMatch',
    ({ frontendIPConfigurations: [{ properties }] }, { sim }) =>
      (properties.publicIPAddress = sim.call('PUT', sim.id('publicIPAddresses', 'basic'), {
        location: 'eastus',
      })),
  ],
  ['PrivateIPAddressInReservedRange', privateAt('10.0.0.3')],
  ['PrivateIPAddressInUse', privateAt('10.0.128.10')],
  ['PrivateIPAddressNotInSubnet', privateAt('10.1.0.9')],
  ['InvalidResourceReference', (balancer) => (balancer.probes = [])],
  [
    'RulesUseSameFrontendPortAndProtocol',
    ({ loadBalancingRules: list }, { rule }) => list.push(rule('s', 80)),
  ],
  [
    'RulesUseSameFrontendPortAndProtocol',
    (balancer, { rule }) => (balancer.inboundNatRules = [rule('nat', 80)]),
  ],
  [
    'RulesOfSameLoadBalancerTypeUseSameBackendPortProtocolAndIPConfig',
    ({ loadBalancingRules: list }, { rule }) => list.push(rule('s', 81, { backendPort: 80 })),
  ],
  ['PortValueIsOutOfRange', ruleWith({ frontendPort: 65535 })],
  ['PortValueIsOutOfRange', ruleWith({ frontendPort: 0 })],
  ['InvalidRequestFormat', ruleWith({ protocol: 'Sctp' })],
  ['HAPortsNotSupportedOnPublicLoadBalancer', ruleWith({ protocol: 'All', frontendPort: 0, backendPort: 0 })],
  [
    'FloatingIPNotSupportedOnInternalIPv6',
    (balancer, scene) => {
      balancer.frontendIPConfigurations[0].properties = {
        subnet: subnetOf(scene),
        privateIPAddressVersion: 'IPv6',
      };
      ruleWith({ enableFloatingIP: true })(balancer);
    },
  ],
  ['LoadBalancingRuleIdleTimeoutOutOfRange', ruleWith({ idleTimeoutInMinutes: 101 })],
  ['ProbeRequestPathIsRequired', probeOf({ protocol: 'Http', port: 80 })],
  ['ProbePortIsRestricted', probeOf({ protocol: 'Http', port: 25, requestPath: '/' })],
  [
    'ProbeIntervalIsOutOfRange',
    probeOf({ protocol: 'Tcp', port: 80, intervalInSeconds: 61, probeThreshold: 2 }),
  ],
  [
    'LoadBalancingRuleMustDisableSNATSinceSameFrontendIPConfigurationIsReferencedByOutboundRule',
    (balancer, { id }) =>
      (balancer.outboundRules = [
        { name: 'o', properties: { frontendIPConfigurations: [{ id: `${id}/frontendIPConfigurations/f` }] } },
      ]),
  ],
  [
    'LoadBalancerRuleCountLimitReachedForNic',
    (balancer, { rule }) => (balancer.inboundNatRules = times(300, (n) => rule(`n${n}`, 1000 + n))),
  ],
  [
    'LoadBalancerRuleCountLimitReached',
    (balancer, { rule }) =>
      (balancer.inboundNatRules = times(1500, (n) =>
        rule(`n${n}`, 1000 + n, { backendAddressPool: undefined }),
      )),
  ],
])('a load balancer is refused with %s', async ([code, spoil]) => {
  const scene = await useBalancer({ dualStack: true });
  spoil(scene.body.properties, scene);
  expect((await scene.send('PUT', scene.id, scene.body)).json.error?.code).toBe(code);
});

test('a load balancer may be made with no children, but then takes no pool, and never loses its last frontend', async () => {
  const { sim, send, id, pool, create } = await useBalancer();
  const empty = { ...IP, properties: {} };
  sim.call('PUT', id, empty);
  expect((await send('PUT', pool, {})).json.error.code).toBe(
    'LoadBalancerWithoutFrontendIPCantHaveChildResources',
  );
  create();
  expect((await send('PUT', id, empty)).json.error.code).toBe(
    'DeletingAllIpConfigsInLoadbalancerNotSupported',
  );
});

test("a public IP's ETag changes when a frontend takes it, and when it is dropped", async () => {
  const { sim, send, id, ip, body } = await useBalancer();
  const etags = new Set([(await send('GET', ip)).json.etag]);
  for (const method of ['PUT', 'PUT', 'DELETE']) {
    await send(method, id, method === 'PUT' ? body : undefined);
    await sim.settled();
    etags.add((await send('GET', ip)).json.etag);
  }
  expect(etags.size).toBe(3);
});

const members = (count: number) =>
  times(count, (n) => ({ name: `m${n}`, properties: { ipAddress: `10.0.${1 + (n >> 7)}.${n & 127}` } }));

test("members in a load balancer's own PUT are not applied", async () => {
  const { body, create } = await useBalancer();
  body.properties.backendAddressPools[0].properties = { loadBalancerBackendAddresses: members(1) };
  expect((create() as any).properties.backendAddressPools[0].properties.loadBalancerBackendAddresses).toEqual(
    [],
  );
});

test.for<[string, object[], { network?: string; rules?: number }]>([
  ['ok', members(5000), { rules: 2 }],
  ['BackendAddressPoolSizeLimitReached', members(5001), {}],
  ['BackendIPConfigurationCountLimitReached', members(101), { rules: 100 }],
  ['BackendAddressNotInVirtualNetwork', [{ name: 'm', properties: { ipAddress: '192.168.0.9' } }], {}],
  ['InvalidResourceReference', members(1), { network: 'none' }],
  ['InvalidRequestFormat', [{ name: 'm', properties: { ipAddress: '10.0.0.9', adminState: 'Drain' } }], {}],
])(
  'a pool of addresses gets %s',
  async ([code, loadBalancerBackendAddresses, { network = 'vnet', rules = 1 }]) => {
    const { sim, body, rule, create, pool, edit } = await useBalancer();
    body.properties.loadBalancingRules = times(rules, (n) => rule(`r${n}`, 80 + n));
    create();
    const virtualNetwork = { id: sim.id('virtualNetworks', network) };
    expect(
      await edit(pool, (old) => Object.assign(old, { virtualNetwork, loadBalancerBackendAddresses })),
    ).toBe(code);
  },
);

test('the admin state of an interface is set on its pool, needs a probe, and ends when it leaves', async () => {
  const { sim, id, pool, probe, body, create, edit, join } = await useBalancer({ nodes: 2 });
  body.properties.frontendIPConfigurations[0].properties = {
    subnet: { id: sim.id('virtualNetworks', 'vnet/subnets/nodes') },
  };
  create();
  const reach = () => sim.reach({ from: '10.1.0.9', to: '10.0.0.4', port: 80, protocol: 'TCP' });
  const drain = () =>
    edit(pool, (old) => (old.loadBalancerBackendAddresses[0].properties.adminState = 'Down'));
  const { nic } = sim.idsOf('node-0');
  await edit(nic, join());
  await edit(sim.idsOf('node-1').nic, join());
  expect(await edit(pool, (old) => old.loadBalancerBackendAddresses.pop())).toBe(
    'ModificationOfNICIpConfigBackendPoolNotSupported',
  );
  expect([await drain(), reach()]).toEqual(['ok', ['10.0.128.11:80']]);

  await edit(id, (old) => delete old.loadBalancingRules[0].properties.probe);
  expect(reach()).toHaveLength(2);
  await edit(id, (old) => (old.loadBalancingRules[0].properties.probe = { id: probe }));
  expect(reach()).toHaveLength(1);

  await edit(nic, (old) => (old.ipConfigurations[0].properties.loadBalancerBackendAddressPools = []));
  await edit(nic, join());
  expect(reach()).toHaveLength(2);
  await drain();
  create();
  expect(reach()).toHaveLength(2);
});
