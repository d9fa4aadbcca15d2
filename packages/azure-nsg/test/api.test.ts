import { expect, test } from 'vitest';
import { addressOf, INSIDE, INTERNAL, ports, service, useAzure } from './support.ts';

test.for([
  ['kubernetes', 'false'],
  ['kubernetes-internal', 'true'],
])('a create never replaces the load balancer %s, which a read has missed', async ([name, internal]) => {
  const { sim, start, create, reach, watch } = await useAzure();
  const web = await create('web', {}, { [INTERNAL]: internal });
  const twin = await start({ cluster: { name: 'kubernetes', id: 'twin' } });
  const seen = watch(() => reach(web, INSIDE));
  let hidden = true;
  sim.intercept(({ method, path }) => {
    if (!path.includes(`/loadBalancers/${name}?`)) return undefined;
    hidden &&= method === 'GET';
    return hidden ? { type: 'fail', status: 404 } : undefined;
  });
  const other = await twin.create('other', {}, { [INTERNAL]: internal });
  expect([seen(), reach(other, INSIDE)]).toEqual([[3], 3]);
});

test.for<Record<string, string>>([{}, { port_80_no_lb_rule: 'true' }, { [INTERNAL]: 'true' }])(
  'a load balancer that never got its first frontend goes with the Service: %o',
  async (annotations) => {
    const { sim, ensure, remove } = await useAzure();
    let puts = 0;
    sim.intercept(({ label }) =>
      label === 'PUT loadBalancers' && ++puts === 2 ? { type: 'fail', status: 403 } : undefined,
    );
    const web = service('web', {}, annotations);
    await expect(ensure(web)).rejects.toMatchObject({ kind: 'auth' });
    await remove(web);
    expect(sim.resources()).toEqual([]);
  },
);

test('any state but Succeeded, Failed and Canceled is waited out', async () => {
  const { sim, create, ensure, read } = await useAzure();
  const web = await create('web');
  const group = read('networkSecurityGroups', 'nsg');
  const body = JSON.stringify({
    ...group,
    properties: { ...group.properties, provisioningState: 'Accepted' },
  });
  let pending = 4;
  const pendingAtWrites = new Set<number>();
  sim.intercept(({ label }) => {
    if (label === 'PUT networkSecurityGroups') pendingAtWrites.add(pending);
    if (label !== 'GET networkSecurityGroups' || pending === 0) return undefined;
    pending--;
    return { type: 'reply', status: 200, body };
  });
  await ensure(web, { ports: ports(81) });
  expect([...pendingAtWrites]).toEqual([0]);
});

test('outbound and NAT rules count towards the 300 of a node', async () => {
  const { sim, create, change, writesOf } = await useAzure();
  await create('web');
  change(sim.id('loadBalancers', 'kubernetes'), ({ properties }) => {
    const [frontend, backendAddressPool] = [
      { id: properties.frontendIPConfigurations[0].id },
      { id: properties.backendAddressPools[0].id },
    ];
    properties.loadBalancingRules[0].properties.disableOutboundSnat = true;
    properties.outboundRules = [
      { name: 'out', properties: { frontendIPConfigurations: [frontend], backendAddressPool } },
    ];
    properties.inboundNatRules = [
      { name: 'ssh', properties: { frontendIPConfiguration: frontend, backendAddressPool } },
      { name: 'one-machine', properties: { frontendIPConfiguration: frontend } },
    ];
  });
  const wide = (count: number) =>
    create('wide', { ports: ports(...Array.from({ length: count }, (_, n) => n + 1)) });
  expect(await writesOf(() => expect(wide(298)).rejects.toThrow(/301 rules/))).toBe(0);
  await wide(297);
});

test("the network interfaces of a large pool do not push a write past ARM's 4 MB", async () => {
  const { sim, create, read, reach } = await useAzure({ pool: 'nodeIPConfiguration' });
  await create('web');
  const id = sim.id('loadBalancers', 'kubernetes');
  const stored = sim.call('GET', id) as any;
  stored.properties.backendAddressPools.push({ name: 'outbound' });
  sim.call('PUT', id, stored);
  const nics = Array.from({ length: 5000 }, (_, n) => ({
    id: `${sim.id('virtualMachineScaleSets', 's'.repeat(64), 'g'.repeat(90))}/virtualMachines/${n}/networkInterfaces/${'n'.repeat(80)}/ipConfigurations/ipconfig1`,
  }));
  sim.intercept(({ method, path }) => {
    if (method !== 'GET' || !path.startsWith(`${id}?`)) return undefined;
    const balancer = read('loadBalancers', 'kubernetes');
    balancer.properties.backendAddressPools.find(({ name }: any) => name === 'outbound').properties = {
      backendIPConfigurations: nics,
      loadBalancerBackendAddresses: nics.map((nic, n) => ({
        name: `nic-${n}`,
        properties: { networkInterfaceIPConfiguration: nic },
      })),
    };
    return { type: 'reply', status: 200, body: JSON.stringify(balancer) };
  });
  expect(reach(await create('next'))).toBe(3);
}, 30_000);

const STACK = { config: { disableAzureStackCloud: false }, pool: 'nodeIPConfiguration' } as const;

test("on Azure Stack Hub a probe has its API version's fields, and a second pass writes nothing", async () => {
  const { create, ensure, read, reach, writesOf } = await useAzure(STACK);
  const web = await create('web', {}, { 'azure-load-balancer-health-probe-num-of-probe': '4' });
  expect(read('loadBalancers', 'kubernetes').properties.probes).toMatchObject([
    { properties: { numberOfProbes: 4 } },
  ]);
  expect([reach(web), await writesOf(() => ensure(web))]).toEqual([3, 0]);
});

test('what Azure Stack Hub lacks is refused before any write', async () => {
  await expect(useAzure({ ...STACK, pool: 'nodeIP' })).rejects.toThrow(/Azure Stack Hub has no pools/);
  const { sim, create } = await useAzure({ ...STACK, dualStack: true });
  await expect(create('web', { ipFamilies: ['IPv6'] })).rejects.toThrow(/Azure Stack Hub has no IPv6/);
  expect(sim.stats().writes).toBe(0);
});

test("a pinned address stays though a long cluster name has cut its Service's UID from its name", async () => {
  const { sim, start } = await useAzure();
  const { create, ensure, remove } = await start({ cluster: { name: 'c'.repeat(63), id: 'long' } });
  const web = await create('web');
  await ensure(web, { loadBalancerIP: addressOf(web) });
  await remove(web);
  expect(sim.resources().map(({ kind }) => kind)).toEqual(['public IP']);
});

test('a 404 for an API version that is not served never reads as a missing machine', async () => {
  const { sim, cloud } = await useAzure();
  const body = JSON.stringify({
    error: { code: 'InvalidResourceType', message: 'not for this api version' },
  });
  sim.intercept(({ path }) =>
    path.includes('Microsoft.Compute') ? { type: 'reply', status: 404, body } : undefined,
  );
  await expect(cloud.instances!.instanceExists(sim.nodes()[0])).rejects.toThrow(/InvalidResourceType/);
});
