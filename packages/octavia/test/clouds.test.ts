import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { idOf, NEUTRON, service, setUp } from './support.ts';

describe('two external networks, and no floating-network-id', () => {
  /** The nodes' router leads to the network that is listed second. */
  async function twoNetworks() {
    const cloud = await setUp({ config: { 'floating-network-id': undefined } });
    const { sim, state } = cloud;
    const asAdmin = (path: string, body: object) => sim.call('POST', NEUTRON + path, body, { admin: true });
    const { network } = asAdmin('/networks', { network: { 'router:external': true } });
    asAdmin('/subnets', { subnet: { network_id: network.id, cidr: '203.0.113.0/24', ip_version: 4 } });
    for (const router of state.routers.all()) router.external_gateway_info!.network_id = network.id;
    return { ...cloud, routed: network.id };
  }

  test("the address comes from the router's, and doctor agrees", async () => {
    const { ensure, sent, state, routed, backend, sim } = await twoNetworks();
    const writes = await sent(() => ensure(service('web')), 'write');
    expect(state.floatingIps.all()).toMatchObject([{ floating_network_id: routed }]);
    expect(writes.filter((label) => label === 'POST /floatingips')).toHaveLength(1);
    expect((await backend.check!(sim.nodes())).filter(({ level }) => level !== 'ok')).toEqual([]);
  });

  test('where the routers cannot be listed, each network is tried', async () => {
    const { ensure, sim, state, routed } = await twoNetworks();
    sim.intercept(({ path }) => (path.includes('/routers') ? { type: 'fail', status: 403 } : undefined));
    await ensure(service('web'));
    expect(state.floatingIps.all()).toMatchObject([{ floating_network_id: routed }]);
  });
});

test("a Node that claims the address of a port which is no machine's gets no group onto it", async () => {
  const { ensure, sim, state, reach } = await setUp({ closedNodePorts: true });
  const { vip_address: vip } = state.loadBalancers.get(idOf(await ensure(service('other'))))!;
  const port = (fields: object) =>
    sim.call('POST', `${NEUTRON}/ports`, { port: { network_id: sim.ids.network, ...fields } }).port;
  const others = [
    port({ name: 'octavia-lb-vrrp-1', device_owner: 'compute:nova', device_id: 'amphora' }),
    port({ name: 'reserved' }),
  ];
  const addresses = [vip, ...others.map((one) => one.fixed_ips[0].ip_address)];
  const groups = () =>
    state.ports
      .all()
      .filter((one) => addresses.includes(one.fixed_ips[0]?.ip_address))
      .map((one) => [...one.security_groups]);
  const before = groups();
  const claimants = addresses.map((address, index) => testNode(`claimant-${index}`, address));
  const web = await ensure(service('web'), [...sim.nodes(), ...claimants]);
  expect([groups(), reach(web).length]).toEqual([before, 3]);
});

test('Services that name missing subnets share their look-ups', async () => {
  const { ensure, sent } = await setUp();
  const astray = Array.from({ length: 40 }, (_, n) => service(`s${n}`, {}, { 'subnet-id': `absent-${n}` }));
  const requests = await sent(() => Promise.allSettled(astray.map((one) => ensure(one))));
  expect(requests.filter((label) => label.includes('/subnets')).length).toBeLessThan(10);
});
