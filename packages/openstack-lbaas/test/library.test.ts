import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { connect, isKind, type LbaasConfig } from '@fairlead/openstack-lbaas';
import { hurriedClock } from '@fairlead/simulator';
import { simulateOpenStack, type OpenStackOptions } from '@fairlead/simulator/openstack';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CLOUDS, ELSEWHERE, OFFICE } from './support.ts';

const WEB = { listeners: [{ port: 80, targetPort: 30080 }], targets: ['10.0.0.10', '10.0.0.11'] };

async function start(options: OpenStackOptions) {
  const sim = await simulateOpenStack({ closedNodePorts: options.api === 'lbaas-v2', ...options });
  onTestFinished(() => sim.close());
  const { username, password, projectName: tenantName, domainName } = sim.credentials;
  const config: LbaasConfig = {
    Global: { authUrl: sim.authUrl, username, password, tenantName, domainName },
    LoadBalancer: {
      subnetId: sim.ids.subnet,
      floatingNetworkId: sim.ids.externalNetwork,
      manageSecurityGroups: true,
      nodeSecurityGroup: sim.ids.nodeSecurityGroup,
    },
  };
  /** Each call is another run of a program. */
  async function open(owner = 'billing') {
    const cloud = await connect({ config, owner, env: {}, runtime: { clock: hurriedClock } });
    onTestFinished(() => cloud.close());
    return cloud;
  }
  const apply = async (name: string, given: any = WEB) =>
    (await (await open()).loadBalancer(name).plan(given)).apply();
  const reach = (to: string, port = 80, from = OFFICE) =>
    sim.reach({ from, to, port, protocol: 'TCP' }).sort();
  return { sim, config, open, apply, reach };
}

describe.each(CLOUDS)('connect on %s', (_, options) => {
  test('a second run writes nothing, and a deletion leaves nothing', async () => {
    const { sim, open, apply, reach } = await start(options);
    const { address } = await apply('web');
    expect(reach(address)).toEqual(['10.0.0.10:30080', '10.0.0.11:30080']);
    expect(await apply('web')).toMatchObject({ address, applied: [], notices: [] });
    const web = (await open()).loadBalancer('web');
    expect(await web.status()).toMatchObject({ address, health: 'healthy' });
    await web.delete();
    expect([sim.resources(), await web.status()]).toEqual([[], undefined]);
  });

  test('each load balancer has its own targets, and an owner lists only its own', async () => {
    const { open, apply, reach } = await start(options);
    const [web, api] = [
      await apply('web'),
      await apply('api', { ...WEB, targets: ['10.0.0.12'], monitor: false }),
    ];
    expect([reach(web.address).length, reach(api.address)]).toEqual([2, ['10.0.0.12:30080']]);
    expect(api.applied.map(({ resource }) => resource)).not.toContain('monitor');
    expect(await (await open()).list()).toMatchObject([
      { name: 'api', address: api.address },
      { name: 'web', address: web.address },
    ]);
    expect(await (await open('other')).list()).toEqual([]);
  });

  test('another port keeps the address, wherever the run is cut short', async () => {
    const moved = { ...WEB, listeners: [{ port: 443, targetPort: 30080 }], monitor: false };
    for (let writes = 0, done = false; !done; writes++) {
      const { sim, open, apply, reach } = await start(options);
      const { address } = await apply('web', { ...WEB, monitor: false });
      let left = writes;
      sim.intercept(({ kind }) =>
        kind === 'write' && left-- <= 0 ? { type: 'fail', status: 403 } : undefined,
      );
      done = await apply('web', moved).then(Boolean, () => false);
      sim.intercept(undefined);
      expect([(await apply('web', moved)).address, reach(address, 443).length]).toEqual([address, 2]);
      await (await open()).loadBalancer('web').delete();
      expect(sim.resources()).toEqual([]);
    }
  }, 300_000);

  test('source ranges are enforced or refused', async () => {
    const { sim, apply, reach } = await start(options);
    const result = await apply('web', { ...WEB, sourceRanges: ['192.0.2.0/24'] }).catch((error) => error);
    if (options.api === 'lbaas-v1') expect([isKind(result, 'refused'), sim.resources()]).toEqual([true, []]);
    else expect([reach(result.address).length, reach(result.address, 80, ELSEWHERE)]).toEqual([2, []]);
  });
});

test('a plan for another private address flags the break', async () => {
  const { open, apply } = await start({ api: 'lbaas-v2' });
  await apply('web');
  const { steps } = await (await open()).loadBalancer('web').plan({ ...WEB, address: '10.0.200.2' });
  expect(steps).toContainEqual(expect.objectContaining({ resource: 'load balancer', breaksTraffic: true }));
});

test('a program that forgets close() exits', async () => {
  const { sim, config } = await start({ api: 'lbaas-v2' });
  const program = `
    import { connect } from '@fairlead/openstack-lbaas';
    const cloud = await connect({ config: ${JSON.stringify(config)}, owner: 'billing', env: {} });
    console.log((await (await cloud.loadBalancer('web').plan(${JSON.stringify(WEB)})).apply()).address);`;
  const args = ['--conditions=fairlead-source', '--input-type=module', '--eval', program];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname });
  expect(stdout.trim()).toBe(sim.state.floatingIps.all()[0].floating_ip_address);
}, 120_000);
