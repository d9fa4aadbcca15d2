import { uidName, type Service } from '@fairlead/core';
import { expect, test } from 'vitest';
import {
  addressOf,
  ANYONE,
  INSIDE,
  INTERNAL,
  OFFICE,
  OFFICE_RANGE,
  ports,
  service,
  useAzure,
} from './support.ts';

type Azure = Awaited<ReturnType<typeof useAzure>>;

/** A public Service on port 80 as upstream leaves it, with the older spelling of its tags. */
function seed(
  { sim, addRule }: Azure,
  web: Service,
  { probe = {}, ipName = '', tagged = true, uid = web.metadata.uid! } = {},
) {
  const base = uidName({ uid });
  const [ip, id] = [
    sim.id('publicIPAddresses', ipName || `kubernetes-${base}`),
    sim.id('loadBalancers', 'kubernetes'),
  ];
  const standard = { location: 'eastus', sku: { name: 'Standard' } };
  const tags = tagged ? { service: 'default/web', 'kubernetes-cluster-name': 'kubernetes' } : {};
  const { ipAddress } = (
    sim.call('PUT', ip, { ...standard, tags, properties: { publicIPAllocationMethod: 'Static' } }) as any
  ).properties;
  const links = {
    frontendIPConfiguration: { id: `${id}/frontendIPConfigurations/${base}`.toUpperCase() },
    backendAddressPool: { id: `${id}/backendAddressPools/kubernetes` },
    probe: { id: `${id}/probes/${base}-TCP-80` },
  };
  const rule = {
    protocol: 'Tcp',
    frontendPort: 80,
    backendPort: 80,
    enableFloatingIP: true,
    enableTcpReset: true,
    loadDistribution: 'Default',
    ...links,
  };
  sim.call('PUT', id, {
    ...standard,
    properties: {
      frontendIPConfigurations: [{ name: base, properties: { publicIPAddress: { id: ip } } }],
      backendAddressPools: [{ name: 'kubernetes' }],
      loadBalancingRules: [{ name: `${base}-TCP-80`, properties: rule }],
      probes: [
        {
          name: `${base}-TCP-80`,
          properties: { protocol: 'Tcp', port: 30080, intervalInSeconds: 5, probeThreshold: 2, ...probe },
        },
      ],
    },
  });
  const members = sim.nodes().map(({ metadata, status }) => ({
    name: metadata.name,
    properties: { ipAddress: status!.addresses![0].address },
  }));
  sim.call('PUT', links.backendAddressPool.id, {
    properties: {
      virtualNetwork: { id: sim.id('virtualNetworks', 'vnet') },
      loadBalancerBackendAddresses: members,
    },
  });
  const sourceAddressPrefix = web.spec.loadBalancerSourceRanges?.[0] ?? 'Internet';
  addRule('k8s-azure-lb_allow_IPv4_0', {
    priority: 500,
    sourceAddressPrefix,
    destinationAddressPrefix: ipAddress,
    destinationPortRanges: ['80'],
  });
  web.status = { loadBalancer: { ingress: [{ ip: ipAddress }] } };
  return web;
}

test('adoption writes marks and nothing else', async () => {
  const azure = await useAzure();
  const web = seed(azure, service('web'));
  const { applied, notices } = await azure.ensure(web);
  expect(
    applied.flatMap(({ changes = [] }) => changes.map(({ field }) => field.replace(/-[0-9a-f-]{36}$/, ''))),
  ).toEqual(['fairlead-cluster', 'fairlead-service', 'fairlead-pool']);
  expect([notices, (await azure.ensure(web)).applied]).toEqual([[], []]);
  await azure.remove(web);
  expect(azure.sim.resources()).toEqual([]);
});

test('a Service that was never adopted is deleted all the same', async () => {
  const azure = await useAzure();
  await azure.remove(seed(azure, service('web'), { ipName: 'renamed' }));
  expect(azure.sim.resources()).toEqual([]);
});

test('a working probe is left as it is, through a restart, until a probe setting is edited', async () => {
  const azure = await useAzure();
  const web = seed(azure, service('web'), { probe: { protocol: 'Http', requestPath: '/old' } });
  const probe = () => azure.read('loadBalancers', 'kubernetes').properties.probes[0].properties;
  await azure.ensure(web);
  const { ensure } = await azure.start();
  expect((await ensure(web, { sessionAffinity: 'ClientIP' })).notices).toMatchObject([
    { reason: 'AdoptedDifference' },
  ]);
  expect(probe()).toMatchObject({ protocol: 'Http', requestPath: '/old' });
  await ensure(web, {}, { 'azure-load-balancer-health-probe-interval': '6' });
  expect([probe().protocol, probe().requestPath]).toEqual(['Tcp', undefined]);
});

test('a probe of a port where nothing answers is replaced', async () => {
  const azure = await useAzure();
  await azure.ensure(seed(azure, service('web'), { probe: { port: 31999 } }));
  expect(azure.read('loadBalancers', 'kubernetes').properties.probes[0].properties.port).toBe(30080);
});

test('the deny rule is only reported, until the ranges are edited', async () => {
  const azure = await useAzure();
  const web = seed(azure, service('web', { loadBalancerSourceRanges: [OFFICE_RANGE] }));
  await azure.ensure(web);
  expect((await azure.ensure(web, { ports: ports(80, 81) })).notices).toMatchObject([
    { message: expect.stringContaining('virtual network still reaches') },
  ]);
  expect([OFFICE, INSIDE, ANYONE].map((from) => azure.reach(web, from))).toEqual([3, 3, 0]);
  await azure.ensure(web, { loadBalancerSourceRanges: ['198.51.100.0/25'] });
  await azure.ensure(web, { loadBalancerSourceRanges: [OFFICE_RANGE] });
  expect([OFFICE, INSIDE].map((from) => azure.reach(web, from))).toEqual([3, 0]);
});

test('an address that an operator swapped in is kept, and not released', async () => {
  const azure = await useAzure();
  const web = seed(azure, service('web'), { ipName: 'theirs', tagged: false });
  const address = addressOf(web);
  await azure.ensure(web);
  expect([(await azure.ensure(web)).notices.length, addressOf(web)]).toEqual([0, address]);
  await azure.remove(web);
  expect(azure.sim.resources().map(({ name }) => name)).toEqual(['theirs']);
});

test('another address than the one that the Service names is reported, until the name is edited', async () => {
  const azure = await useAzure();
  const [named, later] = [azure.sim.meddle.reserveAddress(), azure.sim.meddle.reserveAddress()];
  const web = seed(azure, service('web', { loadBalancerIP: named }));
  const address = addressOf(web);
  await azure.ensure(web);
  expect([(await azure.ensure(web)).notices, addressOf(web)]).toMatchObject([
    [{ reason: 'AdoptedDifference' }],
    address,
  ]);
  await azure.ensure(web, { loadBalancerIP: later });
  expect([addressOf(web), azure.reach(web)]).toEqual([later, 3]);
});

test("upstream's tag alone does not make an address ours; with the status it does", async () => {
  const azure = await useAzure();
  const earlier = seed(azure, service('web'));
  const stranger = await azure.create('web');
  expect(addressOf(stranger)).not.toBe(addressOf(earlier));
  await azure.remove(stranger);
  expect(await azure.balancer.listOwned(azure.call)).toMatchObject([
    { standing: 'suspect' },
    { standing: 'suspect' },
  ]);

  const restored = { ...service('web'), status: earlier.status };
  await azure.ensure(restored);
  expect([addressOf(restored), azure.reach(restored)]).toEqual([addressOf(earlier), 3]);
  await azure.remove(restored);
  expect(azure.sim.resources()).toEqual([]);
});

test.for([false, true])(
  '--adopt-from takes an internal address over with no gap, and the old cluster stops (same UID: %s)',
  async (sameUid) => {
    const { sim, start, create, ensure, remove, reach, watch } = await useAzure();
    const old = await create('web', { loadBalancerSourceRanges: ['10.7.0.0/16'] }, { [INTERNAL]: 'true' });
    const heir = await start({ cluster: { name: 'kubernetes', id: 'heir', adoptFrom: ['test-cluster'] } });
    const web = service('web', old.spec, { [INTERNAL]: 'true' });
    if (sameUid) web.metadata.uid = old.metadata.uid;
    const seen = watch(() => `${reach(old, '10.7.0.1')} ${reach(old, INSIDE)}`);
    await heir.ensure(web);
    await expect(ensure(old)).rejects.toThrow(/belongs to Service default\/web of cluster heir/);
    await remove(old);
    expect([addressOf(web), seen(), (await heir.ensure(web)).applied]).toEqual([addressOf(old), ['3 0'], []]);
    await heir.remove(web);
    expect(sim.resources()).toEqual([]);
  },
);

test('an inherited Service that cannot be served is refused alone, and left as it is', async () => {
  const azure = await useAzure();
  const web = seed(azure, service('web', {}, { 'azure-load-balancer-configurations': 'a' }));
  await azure.balancer.checkEstate!([web]);
  expect(await azure.writesOf(() => expect(azure.ensure(web)).rejects.toThrow(/not supported/))).toBe(0);
  expect([azure.reach(await azure.create('other')), azure.reach(web)]).toEqual([3, 3]);
});

test('an estate that cannot be maintained fails start-up', async () => {
  const azure = await useAzure();
  const { sim, start, balancer } = azure;
  const web = seed(azure, service('web'));
  await balancer.checkEstate!([web]);
  const under = async (changes: Record<string, unknown>) =>
    (await start({ config: sim.config(changes) })).balancer.checkEstate!([web]);
  await expect(under({ loadBalancerName: 'other' })).rejects.toThrow(
    /default\/web is on the load balancer kubernetes/,
  );
  await expect(under({ loadBalancerBackendPoolConfigurationType: 'nodeIPConfiguration' })).rejects.toThrow(
    /members of the type nodeIP$/,
  );

  sim.call('PUT', sim.id('loadBalancers', 'kubernetes-internal'), {
    location: 'eastus',
    sku: { name: 'Basic' },
  });
  await expect(balancer.checkEstate!([])).rejects.toMatchObject({
    message: expect.stringContaining('Basic SKU'),
    fix: expect.stringContaining('Upgrade'),
  });
});
