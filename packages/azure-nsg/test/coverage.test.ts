import { describe, expect, test } from 'vitest';
import { INSIDE, INTERNAL, ports, useAzure } from './support.ts';

const ALLOWED = '10.7.0.1';
const closed = () => ({ loadBalancerSourceRanges: ['10.7.0.0/16'] });
const internal = { [INTERNAL]: 'true' };

test("a group on another subnet than the nodes' refuses a restricted Service, and fails the checks", async () => {
  const { sim, create, balancer } = await useAzure();
  sim.attachGroup(sim.id('virtualNetworks', 'vnet/subnets/frontends'));
  const message = expect.stringMatching(/neither the subnet nor the network interface of .*node-0/);
  await expect(create('web', closed(), internal)).rejects.toMatchObject({ kind: 'refused', message });
  expect(sim.stats().writes).toBe(0);
  expect(await balancer.check!(sim.nodes())).toContainEqual(
    expect.objectContaining({ check: 'security group', level: 'error', message }),
  );
});

test.for([false, true])(
  "with no right to list subnets, a node's subnet is read from its interface (scale set: %s)",
  async (scaleSet) => {
    const { sim, create, reach } = await useAzure({ scaleSet });
    sim.intercept(({ path }) => (/subnets\?/.test(path) ? { type: 'fail', status: 403 } : undefined));
    expect(reach(await create('web', closed(), internal), ALLOWED)).toBe(3);
  },
);

test('an unrestricted Service reads nothing for it, even beside a restricted one', async () => {
  const { sim, create } = await useAzure();
  await create('closed', closed());
  const lists = () => sim.requestCounts()['LIST virtualNetworks/subnets'];
  expect(lists()).toBe(1);
  await create('open');
  expect(lists()).toBe(1);
});

describe.for([
  { pool: 'nodeIP' },
  { pool: 'nodeIPConfiguration' },
  { pool: 'nodeIPConfiguration', scaleSet: true },
] as const)('with the group on network interfaces (%j)', (options) => {
  async function useNics() {
    const azure = await useAzure(options);
    const { sim } = azure;
    const nics = (): string[] =>
      sim.nodes().map(({ spec }) => {
        const machine: any = sim.call('GET', spec!.providerID!.replace('azure://', ''));
        return machine.properties.networkProfile.networkInterfaces[0].id;
      });
    sim.attachGroup(...nics());
    return { ...azure, nics, web: await azure.create('web', closed(), internal) };
  }

  test('a node that loses it is reported, and no port is added', async () => {
    const { sim, nics, web, ensure, reach } = await useNics();
    expect([reach(web, ALLOWED), reach(web, INSIDE)]).toEqual([3, 0]);
    sim.attachGroup(...nics().slice(1));
    expect((await ensure(web)).notices).toMatchObject([{ level: 'refusal', reason: 'SourceRangesRefused' }]);
    expect((await ensure(web, { ports: ports(80, 81) })).notices).toMatchObject([{ level: 'refusal' }]);
    expect([reach(web, ALLOWED), reach(web, INSIDE), reach(web, INSIDE, 81)]).toEqual([3, 1, 0]);
  });

  test('a restart stays within 10 requests', async () => {
    const { sim, web, start } = await useNics();
    const before = sim.stats().requests;
    const restarted = await start();
    await restarted.balancer.checkEstate!([web]);
    await restarted.ensure(web);
    expect(sim.stats().requests - before).toBeLessThanOrEqual(10);
  });

  test('a new node joins only once it has it, whichever Service would add it', async () => {
    const { sim, nics, web, create, ensure, reach, watch } = await useNics();
    const open = await create('open', {}, internal);
    const seen = watch(() => reach(web, INSIDE));
    // A new instance would inherit the pool from its scale set, whatever a controller does.
    if ('scaleSet' in options) leaveModel(sim);
    sim.addNode();
    expect((await ensure(open)).notices).toMatchObject([{ reason: 'NodesSkipped' }]);
    await ensure(web);
    expect(reach(web, INSIDE)).toBe(0);
    sim.attachGroup(...nics());
    await ensure(open);
    expect([seen(), reach(web, ALLOWED)]).toEqual([[0], 4]);
  });
});

function leaveModel(sim: any) {
  const set = sim.call('GET', sim.id('virtualMachineScaleSets', 'workers'));
  const [nic] = set.properties.virtualMachineProfile.networkProfile.networkInterfaceConfigurations;
  nic.properties.ipConfigurations[0].properties.loadBalancerBackendAddressPools = [];
  sim.call('PUT', set.id, set);
}
