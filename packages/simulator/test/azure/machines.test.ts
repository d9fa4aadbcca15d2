import { expect, test } from 'vitest';
import { times, useBalancer } from './support.ts';

const INSTANCE = 'workers000000';

test.for([
  [false, false, 'NetworkInterfaceUsesMultipleLoadBalancersOfSameType'],
  [false, true, 'AnotherInternalLoadBalancerExists'],
  [true, false, 'VMScaleSetCannotUseMultipleLoadBalancersOfSameType'],
] as const)(
  'a machine has one load balancer of each type (scale set %s, internal %s)',
  async ([scaleSet, internal, code]) => {
    const { sim, body, create, edit, join } = await useBalancer({ scaleSet });
    const subnet = { id: sim.id('virtualNetworks', 'vnet/subnets/nodes') };
    if (internal) body.properties.frontendIPConfigurations[0].properties = { subnet };
    create();
    const results = [];
    for (const [at, { metadata }] of sim.nodes().slice(0, 2).entries()) {
      sim.joinOtherBalancer(metadata.name, { internal: at === 0 ? internal : !internal });
      results.push(await edit(sim.idsOf(metadata.name)[scaleSet ? 'machine' : 'nic'], join()));
    }
    expect(results).toEqual([code, 'ok']);
  },
);

test.for([
  [undefined, 'DifferentSkuLoadBalancersAndPublicIPAddressNotAllowed'],
  ['edge', 'DifferentSkuLoadBalancerAndPublicIPAddressNotAllowedInVMSS'],
] as const)('a machine with a Basic public IP cannot join (scale set %s)', async ([scaleSet, code]) => {
  const { sim, create, edit, join } = await useBalancer();
  create();
  const ids = sim.idsOf(sim.addMachine({ scaleSet, publicIp: 'Basic' }).metadata.name);
  expect(await edit(ids.scaleSet ?? ids.nic, join())).toBe(code);
});

test('a scale set cannot join a Basic load balancer', async () => {
  const { sim, body, create, edit, join } = await useBalancer({ scaleSet: true });
  body.sku = { name: 'Basic' };
  body.properties.frontendIPConfigurations[0].properties = {
    subnet: { id: sim.id('virtualNetworks', 'vnet/subnets/nodes') },
  };
  create();
  expect(await edit(sim.idsOf(INSTANCE).scaleSet!, join())).toBe(
    'VMScaleSetCannotReferenceLoadbalancerWhenLargeScaleOrCrossAZ',
  );
});

test('an interface cannot join pools that have more than 300 rules together, or a frontend that is full', async () => {
  const { sim, id, body, rule, create, edit, join } = await useBalancer({ nodes: 51 });
  const second = { id: `${id}/backendAddressPools/q` };
  body.properties.backendAddressPools.push({ name: 'q' });
  body.properties.loadBalancingRules = times(301, (n) =>
    rule(`r${n}`, 80 + n, n < 200 ? {} : { backendAddressPool: second }),
  );
  create();
  const results = [];
  for (const { metadata } of sim.nodes()) results.push(await edit(sim.idsOf(metadata.name).nic, join()));
  expect(results).toEqual([...times(50, () => 'ok'), 'BackendIPConfigurationCountLimitReached']);
  expect(await edit(sim.idsOf('node-0').nic, join(second.id))).toBe(
    'LoadBalancerRuleCountLimitReachedForNic',
  );
});

test.for([
  [true, 'machine', 'Updating', 'machine', 'Conflict'],
  [true, 'machine', 'Creating', 'machine', 'Conflict'],
  [true, 'machine', 'Deleting', 'machine', 'InvalidParameter'],
  [true, 'scaleSet', 'Deleting', 'machine', 'OperationNotAllowed'],
  [true, 'scaleSet', 'Deleting', 'scaleSet', 'OperationNotAllowed'],
  [false, 'nic', 'Updating', 'nic', 'AnotherOperationInProgress'],
  [false, 'nic', 'Failed', 'nic', 'InternalServerError'],
  [false, 'machine', 'Deleting', 'nic', 'OperationNotAllowed'],
] as const)(
  'scale set %s: with the %s held in %s, a write of the %s gets %s',
  async ([scaleSet, held, state, written, code]) => {
    const { sim, send, create, edit, join } = await useBalancer({ scaleSet });
    create();
    const ids = sim.idsOf(sim.nodes()[0].metadata.name);
    sim.holdState(ids[held]!, state);
    expect((await send('GET', ids[held]!)).json.properties.provisioningState).toBe(state);
    expect(await edit(ids[written]!, join())).toBe(code);
    sim.holdState(ids[held]!, undefined);
    expect(await edit(ids[written]!)).toBe('ok');
  },
);

test('a scale set with a broken extension takes the change, and stays Failed', async () => {
  const { sim, send, pool, create, edit, join } = await useBalancer({ scaleSet: true });
  create();
  const { scaleSet } = sim.idsOf(INSTANCE);
  sim.holdState(scaleSet!, 'Failed');
  expect(await edit(scaleSet!, join())).toBe('VMExtensionProvisioningError');
  expect((await send('GET', scaleSet!)).json.properties.provisioningState).toBe('Failed');
  sim.addNode();
  expect((await send('GET', pool)).json.properties.backendIPConfigurations).toHaveLength(1);
});

test('a member that is Failed blocks its load balancer', async () => {
  const { sim, id, create, edit, join } = await useBalancer();
  create();
  const { nic } = sim.idsOf('node-0');
  await edit(nic, join());
  sim.holdState(nic, 'Failed');
  expect(await edit(id)).toBe('ReferencedResourceNotProvisioned');
});

test('what a scale set uses stays: its pool, its backend port and its probe', async () => {
  const { sim, send, id, probe, rule, create, edit, join } = await useBalancer({ scaleSet: true });
  create();
  await edit(sim.idsOf(INSTANCE).scaleSet!, (set) => {
    join()(set);
    set.virtualMachineProfile.networkProfile.healthProbe = { id: probe };
  });
  expect([
    (await send('DELETE', id)).json.error.code,
    await edit(id, (old) => old.loadBalancingRules.push(rule('s', 81, { backendPort: 80 }))),
    await edit(id, (old) => (old.loadBalancingRules = [])),
  ]).toEqual([
    'LoadBalancerInUseByVirtualMachineScaleSet',
    'RulesOfSameLoadBalancerTypeUseSameBackendPortProtocolAndVmssIPConfig',
    'CannotUseInactiveHealthProbe',
  ]);
});

test("a scale set's instances can be of ten models", async () => {
  const { sim, edit } = await useBalancer({ scaleSet: true, nodes: 1 });
  const results = [];
  for (let model = 1; model <= 10; model++) {
    const change = (set: any) =>
      (set.virtualMachineProfile.networkProfile.networkInterfaceConfigurations[0].properties.enableIPForwarding =
        model % 2 === 1);
    results.push(await edit(sim.idsOf(INSTANCE).scaleSet!, change));
    sim.addNode();
  }
  expect(results).toEqual([...times(9, () => 'ok'), 'VMScaleSetActiveModelsCountLimitReached']);
});

test("a Flexible scale set's model needs its API version, and gives its pools to new machines", async () => {
  const { sim, send, pool, create, edit, join } = await useBalancer();
  create();
  const add = () => sim.idsOf(sim.addMachine({ scaleSet: 'flex', flexible: true }).metadata.name);
  const scaleSet = add().scaleSet!;
  expect(await edit(scaleSet, join())).toBe('InvalidParameter');
  await edit(scaleSet, (set) => {
    join()(set);
    set.virtualMachineProfile.networkProfile.networkApiVersion = '2020-11-01';
  });
  const { nic } = add();
  expect((await send('GET', pool)).json.properties.backendIPConfigurations).toEqual([
    { id: `${nic}/ipConfigurations/ipconfig1` },
  ]);

  const list = `${sim.id('virtualMachines', '').slice(0, -1)}?$expand=instanceView`;
  expect((await send('GET', list)).status).toBe(400);
  expect(
    (await send('GET', `${list}&$filter='virtualMachineScaleSet/id' eq '${scaleSet}'`)).json.value,
  ).toHaveLength(2);
});

test('Compute throttles the updates of one scale set, and no other resource', async () => {
  const { sim, send } = await useBalancer({ scaleSet: true, throttle: true, contention: 'supersede' });
  const { scaleSet, machine } = sim.idsOf(INSTANCE);
  const replies = await Promise.all(times(20, () => send('PUT', scaleSet!, { location: 'eastus' })));
  const refused = replies.filter(({ status }) => status !== 200);
  expect(refused.length).toBe(sim.throttled());
  expect(refused.length).toBeLessThanOrEqual(8);
  expect(refused[0]).toMatchObject({
    status: 429,
    retryAfter: expect.stringMatching(/^\d+$/),
    json: { error: { code: 'OperationNotAllowed', details: [{ code: 'TooManyRequests' }] } },
  });
  expect((await send('PUT', machine, {})).status).toBe(200);
});

test.for([
  ['contributor', [200, 200, 200, 200, 200]],
  ['group', [200, 200, 200, 200, 403]],
  ['minimal', [200, 200, 200, 403, 403]],
] as const)('what the role %s may read', async ([role, expected]) => {
  const { sim, send } = await useBalancer({ scaleSet: true, role });
  const { machine, nic, scaleSet } = sim.idsOf(INSTANCE);
  const compute = `${machine.split('/resourceGroups')[0]}/providers/Microsoft.Compute`;
  const paths = [
    compute,
    nic,
    `${machine}/instanceView`,
    `${scaleSet}/networkInterfaces`,
    `${compute}/virtualMachines`,
  ];
  expect(await Promise.all(paths.map(async (path) => (await send('GET', path)).status))).toEqual(expected);
});

test('a write needs its own right, the right to join what it names, and no lock', async () => {
  const { sim, send, id, ip, create, edit, join } = await useBalancer();
  create();
  const { nic } = sim.idsOf('node-0');
  sim.behaviour.denies = (action, target) => action.endsWith('/write') && target === nic;
  expect([await edit(nic, join()), await edit(sim.idsOf('node-1').nic, join())]).toEqual([
    'AuthorizationFailed',
    'ok',
  ]);
  sim.behaviour.denies = (action) =>
    action === 'Microsoft.Network/loadBalancers/backendAddressPools/join/action';
  expect([await edit(nic, join()), await edit(id)]).toEqual(['LinkedAuthorizationFailed', 'ok']);

  sim.lock(id, 'CanNotDelete');
  expect([await edit(id), (await send('DELETE', id)).json.error.code]).toEqual(['ok', 'ScopeLocked']);
  sim.lock(ip.split('/providers')[0], 'ReadOnly');
  expect(await edit(ip)).toBe('ScopeLocked');
});
