import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { connect } from '@fairlead/cloudstack';
import { hurriedClock } from '@fairlead/simulator';
import type { CloudStackOptions } from '@fairlead/simulator/cloudstack';
import { expect, onTestFinished, test } from 'vitest';
import { OFFICE, start, STRANGER } from './support.ts';

const listeners = [{ port: 80, targetPort: 8080 }];

async function startLibrary(options: CloudStackOptions = {}) {
  const context = await start(options);
  async function open(owner = 'billing') {
    const cloud = await connect({
      owner,
      config: context.sim.credentials,
      env: {},
      runtime: { clock: hurriedClock },
    });
    onTestFinished(() => cloud.close());
    return cloud;
  }
  return { ...context, open };
}

test.for([{ project: true, role: 'user' }, { network: 'vpc' }] as const)(
  "with %o the targets' addresses are enough, and a second run writes nothing",
  async (options) => {
    const { sim, open, reach } = await startLibrary(options);
    const wanted = {
      listeners,
      targets: ['10.0.0.11', '10.0.0.12'],
      sourceRanges: [`${OFFICE}/32`],
      settings: { proxyProtocol: true },
    };
    const { address } = await (await (await open()).loadBalancer('web').plan(wanted)).apply();
    expect([reach(address, 80, OFFICE), reach(address, 80, STRANGER)]).toEqual([
      ['10.0.0.11:8080', '10.0.0.12:8080'],
      [],
    ]);
    expect([...sim.state.rules.values()]).toMatchObject([{ protocol: 'tcp-proxy' }]);

    const [web, { writes }] = [(await open()).loadBalancer('web'), sim.stats()];
    expect(await (await web.plan(wanted)).apply()).toMatchObject({ address, applied: [] });
    expect([await web.status(), sim.stats().writes]).toMatchObject([{ address, health: 'healthy' }, writes]);

    await (await (await open()).loadBalancer('web').plan({ ...wanted, targets: ['10.0.0.13'] })).apply();
    expect(reach(address, 80, OFFICE)).toEqual(['10.0.0.13:8080']);
    await (await web.planDeletion()).apply();
    expect([await web.status(), sim.resources()]).toEqual([undefined, []]);
  },
);

test('two load balancers of one owner have their own targets, and another owner sees neither', async () => {
  const { open, reach } = await startLibrary();
  const cloud = await open();
  const apply = async (name: string, target: string) =>
    (await cloud.loadBalancer(name).plan({ listeners, targets: [target] })).apply();
  const [api, web] = await Promise.all([apply('api', '10.0.0.11'), apply('web', '10.0.0.12')]);
  expect([reach(api.address), reach(web.address)]).toEqual([['10.0.0.11:8080'], ['10.0.0.12:8080']]);
  expect(await cloud.list()).toMatchObject([
    { name: 'api', address: api.address },
    { name: 'web', address: web.address },
  ]);
  expect(await (await open('shipping')).list()).toEqual([]);
});

test('the next load balancer of a name gets the address that was kept', async () => {
  const { open } = await startLibrary();
  const web = (await open()).loadBalancer('web');
  const apply = async () =>
    (await web.plan({ listeners, targets: ['10.0.0.11'], keepAddress: true })).apply();
  const { address } = await apply();
  await web.delete();
  expect([await web.status(), (await apply()).address]).toEqual([undefined, address]);
});

test('an address that machines of two networks have needs the network, and one that none has is refused', async () => {
  const { sim, open } = await startLibrary();
  const [twin, web] = [
    sim.addMachine('twin', [sim.addNetwork({ name: 'elsewhere' })]),
    (await open()).loadBalancer('web'),
  ];
  twin.nics[0]!.ipaddress = '10.0.0.11';
  await expect(web.plan({ listeners, targets: ['10.0.0.11'] })).rejects.toThrow(
    'several machines match 10.0.0.11',
  );
  await expect(web.plan({ listeners, targets: ['10.9.9.9'] })).rejects.toThrow(/no machine .* 10\.9\.9\.9/);
  await (
    await web.plan({ listeners, targets: ['10.0.0.11'], settings: { networkId: twin.nics[0]!.networkid } })
  ).apply();
  expect([...sim.state.rules.values()]).toMatchObject([{ members: new Set([twin.id]) }]);
});

test('targets on another network are refused, and no second load balancer is built', async () => {
  const { sim, open } = await startLibrary();
  const web = (await open()).loadBalancer('web');
  await (await web.plan({ listeners, targets: ['10.0.0.11'] })).apply();
  const far = sim.addMachine('far', [sim.addNetwork({ name: 'elsewhere' })]).nics[0]!.ipaddress;
  await expect(web.plan({ listeners, targets: [far] })).rejects.toThrow('is not associated with');
});

test('a program that forgets to close exits', async () => {
  const { sim } = await start();
  const program = `
    import { connect } from '@fairlead/cloudstack';
    const cloud = await connect({ owner: 'billing', config: ${JSON.stringify(sim.credentials)}, env: {} });
    const plan = await cloud.loadBalancer('web').plan({ listeners: [{ port: 80 }], targets: ['10.0.0.11'] });
    console.log((await plan.apply()).address);`;
  const flags = ['--conditions=fairlead-source', '--input-type=module', '--eval', program];
  const { stdout } = await promisify(execFile)(process.execPath, flags, { cwd: import.meta.dirname });
  expect(stdout).toBe('198.18.0.2\n');
});
