import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { connect } from '@fairlead/azure-nsg';
import { hurriedClock } from '@fairlead/simulator';
import type { AzureOptions } from '@fairlead/simulator/azure';
import { expect, onTestFinished, test } from 'vitest';
import { ANYONE, INSIDE, OFFICE, OFFICE_RANGE, useAzure } from './support.ts';

const listeners = [{ port: 80, targetPort: 8080 }];
const [A, B, C] = ['10.0.128.10', '10.0.128.11', '10.0.128.12'];

async function useLibrary(options: AzureOptions = {}) {
  const azure = await useAzure({ pool: 'nodeIPConfiguration', ...options });
  const { sim } = azure;
  const config = { ...JSON.parse(sim.cloudConfig), tags: { team: 'web' } };
  async function open(owner = 'billing') {
    const cloud = await connect({ owner, config, env: sim.env, runtime: { clock: hurriedClock } });
    onTestFinished(() => cloud.close());
    return cloud;
  }
  const apply = async (name: string, wanted: object) =>
    (await (await open()).loadBalancer(name).plan({ listeners, targets: [A], ...wanted })).apply();
  const arrivals = (to: string, from = ANYONE) => sim.reach({ from, to, port: 80, protocol: 'TCP' });
  return { ...azure, config, open, apply, arrivals };
}

test.for([false, true])(
  "the targets' addresses are enough, and a second run writes nothing (internal: %s)",
  async (internal) => {
    const { sim, open, apply, arrivals, rules } = await useLibrary();
    const [allowed, range] = internal ? ['10.7.0.1', '10.7.0.0/16'] : [OFFICE, OFFICE_RANGE];
    const wanted = { targets: [A, B], sourceRanges: [range], internal, settings: { idleMinutes: 9 } };
    const { address } = await apply('web', wanted);
    expect([arrivals(address, allowed), arrivals(address), arrivals(address, INSIDE)]).toEqual([
      [`${A}:8080`, `${B}:8080`],
      [],
      [],
    ]);

    const { writes } = sim.stats();
    expect([await apply('web', wanted), sim.stats().writes]).toMatchObject([
      { address, applied: [] },
      writes,
    ]);
    await apply('web', { ...wanted, targets: [C] });
    expect(arrivals(address, allowed)).toEqual([`${C}:8080`]);
    expect(JSON.stringify(rules())).not.toContain(A);

    const web = (await open()).loadBalancer('web');
    expect(await web.status()).toMatchObject({ address, health: 'healthy' });
    await web.delete();
    expect([await web.status(), sim.resources().map(({ name }) => name)]).toEqual([undefined, ['team']]);
  },
);

test('two load balancers of one owner have their own targets, and neither a cluster nor another owner sees them', async () => {
  const { open, apply, arrivals, balancer, rules } = await useLibrary();
  const [api, web] = await Promise.all([apply('api', { targets: [A] }), apply('web', { targets: [B] })]);
  expect([arrivals(api.address), arrivals(web.address)]).toEqual([[`${A}:8080`], [`${B}:8080`]]);
  expect(await (await open()).list()).toMatchObject([
    { name: 'api', address: api.address },
    { name: 'web', address: web.address },
  ]);
  expect([await (await open('shipping')).list(), await balancer.listOwned()]).toEqual([[], []]);

  await expect(apply('web', { targets: [A] })).rejects.toThrow(/Tcp\/8080 of 10.0.128.10 is in use/);
  await (await open()).loadBalancer('api').delete();
  expect([arrivals(web.address), JSON.stringify(rules()).includes(A)]).toEqual([[`${B}:8080`], false]);
});

test('a restriction holds for a target that has the group on its network interface alone', async () => {
  const { sim, apply, arrivals } = await useLibrary();
  sim.attachGroup(sim.idsOf('node-0').nic);
  const sourceRanges = [OFFICE_RANGE];
  await expect(apply('web', { targets: [A, B], sourceRanges })).rejects.toThrow(
    /network interface of 10.0.128.11/,
  );
  expect(arrivals((await apply('web', { sourceRanges })).address, OFFICE)).toEqual([`${A}:8080`]);
});

test('the monitor can be turned off', async () => {
  const { apply, read } = await useLibrary();
  const probes = () => read('loadBalancers', 'billing').properties.probes;
  await apply('web', {});
  expect(probes()).toMatchObject([{ properties: { port: 8080 } }]);
  await apply('web', { monitor: false });
  expect(probes()).toEqual([]);
});

const runProgram = (program: string, env = {}) =>
  promisify(execFile)(
    process.execPath,
    ['--conditions=fairlead-source', '--input-type=module', '-e', program],
    { cwd: import.meta.dirname, env },
  );

test('a program that forgets close() exits', async () => {
  const { sim, config } = await useLibrary();
  const program = `import { connect } from '@fairlead/azure-nsg';
    const cloud = await connect({ owner: 'billing', config: ${JSON.stringify(config)} });
    console.log(await cloud.list());`;
  expect((await runProgram(program, sim.env)).stdout).toBe('[]\n');
}, 120_000);

test('the pure layer loads nothing that logs in', async () => {
  const program = `import { registerHooks } from 'node:module';
    registerHooks({ resolve: (name, context, next) => (console.log(name), next(name, context)) });
    await import('@fairlead/azure-nsg/security-rules');`;
  const { stdout } = await runProgram(program);
  expect([stdout.includes('plan.ts'), /credentials|@azure/.test(stdout)]).toEqual([true, false]);
}, 120_000);
