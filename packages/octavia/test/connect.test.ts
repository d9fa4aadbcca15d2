import { connect } from '@fairlead/octavia';
import { hurriedClock } from '@fairlead/simulator';
import { simulateOpenStack, type OpenStackOptions } from '@fairlead/simulator/openstack';
import { describe, expect, onTestFinished, test } from 'vitest';

const WEB = { listeners: [{ port: 80, targetPort: 8080 }], targets: ['10.0.0.10', '10.0.0.11'] };

async function start(options: OpenStackOptions = {}) {
  const sim = await simulateOpenStack({ closedNodePorts: true, ...options });
  onTestFinished(() => sim.close());
  const { username, password, projectName: tenantName, domainName } = sim.credentials;
  const config = {
    Global: { authUrl: sim.authUrl, username, password, tenantName, domainName },
    LoadBalancer: {
      manageSecurityGroups: true,
      ...(options.lbProvider && { lbProvider: options.lbProvider }),
    },
  };
  async function open(owner = 'billing') {
    const cloud = await connect({ config, owner, env: {}, runtime: { clock: hurriedClock } });
    onTestFinished(() => cloud.close());
    return cloud;
  }
  /** Each call is another run of a program. */
  const apply = async (name: string, given: any = WEB) =>
    (await (await open()).loadBalancer(name).plan(given)).apply();
  const reach = (to: string, from = '192.0.2.7') => sim.reach({ from, to, port: 80, protocol: 'TCP' }).sort();
  return { sim, open, apply, reach };
}

describe.each(['amphora', 'ovn'] as const)('connect on %s', (lbProvider) => {
  test('a second run writes nothing, and a deletion leaves nothing', async () => {
    const { sim, open, apply, reach } = await start({ lbProvider });
    const before = sim.resources();
    const { address } = await apply('web');
    expect(reach(address)).toEqual(['10.0.0.10:8080', '10.0.0.11:8080']);
    expect(await apply('web')).toMatchObject({ address, applied: [] });
    const web = (await open()).loadBalancer('web');
    expect(await web.status()).toMatchObject({ address, health: 'healthy' });
    await web.delete();
    expect([sim.resources(), await web.status()]).toEqual([before, undefined]);
  });

  test('each load balancer has its own targets and ranges, and an owner lists only its own', async () => {
    const { open, apply, reach } = await start({ lbProvider });
    const web = await apply('web');
    const api = await apply('api', {
      listeners: [{ port: 80 }],
      targets: ['10.0.0.12'],
      sourceRanges: ['192.0.2.0/24'],
    });
    expect([reach(api.address), reach(api.address, '203.0.113.1')]).toEqual([['10.0.0.12:80'], []]);
    expect(await (await open()).list()).toMatchObject([
      { name: 'api', address: api.address },
      { name: 'web', address: web.address },
    ]);
    expect(await (await open('other')).list()).toEqual([]);
  });
});

test('settings are typed values, and a kept address comes back', async () => {
  const { sim, open, apply } = await start();
  const options = {
    ...WEB,
    keepAddress: true,
    settings: { proxyProtocol: 'PROXYV2', timeoutClientData: 1234 },
  };
  const { address } = await apply('web', options);
  expect(JSON.stringify(sim.resources())).toMatch(/"PROXYV2"/);
  expect(JSON.stringify(sim.resources())).toMatch(/"timeout_client_data":1234/);
  await (await open()).loadBalancer('web').delete();
  expect((await apply('web', options)).address).toBe(address);
});
