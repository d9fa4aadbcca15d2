import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import {
  addressOf,
  edit,
  idOf,
  INTERNAL,
  LBAAS,
  NEUTRON,
  OUTSIDE,
  ports,
  RESTRICTED,
  service,
  setUp,
} from './support.ts';

describe('two external networks, and no floating-network-id', () => {
  /** The nodes' router leads to the network that is listed second. */
  async function twoNetworks() {
    const cloud = await setUp({ twoExternalNetworks: true, config: { 'floating-network-id': undefined } });
    return { ...cloud, routed: cloud.sim.ids.externalNetwork };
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
    sim.behaviour.forbidden = ['/routers'];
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

describe('large pools', () => {
  const many = (count: number) =>
    Array.from({ length: count }, (_, n) =>
      testNode(`worker-${String(n).padStart(26, '0')}`, `10.0.${20 + (n >> 8)}.${n & 255}`),
    );

  test('two ports on 400 nodes are built in pieces', async () => {
    const { ensure, state, sim } = await setUp();
    await ensure(service('web', { ports: ports(80, 443) }), many(400));
    expect([state.members.size, sim.requestCounts()[`POST ${LBAAS}/loadbalancers`]]).toEqual([800, 1]);
  });

  test.for(['amphora', 'ovn'] as const)(
    'a pool of 850 follows its nodes on %s, and keeps a weight',
    async (lbProvider) => {
      const { ensure, state, sent } = await setUp({ lbProvider });
      const nodes = many(1000);
      const web = await ensure(service('web'), nodes.slice(0, 850));
      const [weighted] = state.members.all().slice(500);
      weighted.weight = 7;
      for (const [from, to, mostWrites] of [
        [2, 850, 2],
        [100, 1000, 2],
        [499, 502, 1],
      ]) {
        const writes = await sent(() => ensure(web, nodes.slice(from, to)), 'write');
        const names = nodes.slice(from, to).map((node) => node.metadata.name);
        expect(state.members.all().map(({ name }) => name)).toEqual(names);
        expect(writes.length).toBeLessThanOrEqual(mostWrites);
      }
      expect(state.members.all().map(({ weight }) => weight)).toEqual([1, 7, 1]);
    },
  );

  test('a lower limit is learnt from the first refusal', async () => {
    const { ensure, state } = await setUp({ octaviaBodyLimit: 16_000 });
    await ensure(service('web'), many(300));
    expect([state.members.size, state.loadBalancers.size]).toEqual([300, 1]);
  });
});

describe('allowed_cidrs', () => {
  test('is left out unless the Service is restricted, and cleared when it no longer is', async () => {
    const { ensure, state, reach } = await setUp();
    const web = await ensure(service('web'));
    expect(state.listeners.all()).toMatchObject([{ allowed_cidrs: null }]);
    await ensure(edit(await ensure(edit(web, RESTRICTED)), { loadBalancerSourceRanges: ['0.0.0.0/0'] }));
    expect([state.listeners.all()[0].allowed_cidrs, reach(web, 80, OUTSIDE).length]).toEqual([null, 3]);
  });

  test('a load balancer with vip_sg_ids takes an open guest, and refuses a restricted one', async () => {
    const { ensure, sim, state } = await setUp();
    const { loadbalancer } = sim.call('POST', `${LBAAS}/loadbalancers`, {
      loadbalancer: { vip_subnet_id: sim.ids.subnet, vip_sg_ids: [sim.ids.nodeSecurityGroup] },
    });
    sim.call('POST', `${NEUTRON}/floatingips`, {
      floatingip: { floating_network_id: sim.ids.externalNetwork, port_id: loadbalancer.vip_port_id },
    });
    const joins = { 'load-balancer-id': loadbalancer.id };
    await expect(ensure(service('restricted', RESTRICTED, joins))).rejects.toThrow(/vip_sg_ids/);
    expect(sim.stats().writes).toBe(0);
    expect([(await ensure(service('open', {}, joins))).reasons, state.listeners.size]).toEqual([[], 1]);
  });

  test('an open dual-stack Service works where ranges must be of the first family', async () => {
    const { ensure } = await setUp({ release: 'zed', dualStack: true });
    const web = await ensure(service('web', { ipFamilies: ['IPv4', 'IPv6'] }));
    expect(web.status?.loadBalancer?.ingress).toHaveLength(2);
  });

  test('a restricted Service leaks no port where a single call with ranges fails', async () => {
    const { ensure, remove, sim, reach } = await setUp({
      octaviaVersion: '2.27',
      rangesFailSingleCall: true,
    });
    const before = sim.resources();
    const web = await ensure(service('web', RESTRICTED));
    expect([reach(web).length, reach(web, 80, OUTSIDE).length]).toEqual([3, 0]);
    await remove(web);
    expect(sim.resources()).toEqual(before);
  });
});

describe('what a policy forbids', () => {
  const findings = async ({ backend, sim }: any) =>
    (await backend.check(sim.nodes())).flatMap(({ check, level }: any) =>
      level === 'ok' ? [] : `${level} ${check}`,
    );

  test('without tags a Service gets an address and a warning, and leaves nothing', async () => {
    const cloud = await setUp({ forbidTags: true, closedNodePorts: true });
    const { ensure, connect, sim, reach } = cloud;
    const before = sim.resources();
    const web = await ensure(service('web'));
    expect([reach(web).length, web.reasons]).toEqual([3, ['warning MarksUnavailable']]);
    expect(await ensure(web)).toMatchObject({ steps: [], reasons: ['warning MarksUnavailable'] });
    const restarted = await connect();
    expect(await findings({ sim, ...restarted })).toEqual(['warning tags']);
    expect(await restarted.ensure(web)).toMatchObject({
      status: web.status,
      reasons: ['warning MarksUnavailable'],
    });
    await (await connect()).remove(web);
    expect(sim.resources()).toEqual(before);
  });

  test('without tags a kept address still outlives its Service', async () => {
    const { ensure, connect, state } = await setUp({ forbidTags: true });
    const web = await ensure(service('web', {}, { 'keep-floatingip': 'true' }));
    await (await connect()).remove(web);
    const kept = [{ floating_ip_address: addressOf(web), description: expect.stringMatching(/^Kept from /) }];
    expect(state.floatingIps.all()).toMatchObject(kept);
    // A namesake that borrows it must not release it.
    const next = await connect();
    await next.remove(await next.ensure(service('web', { loadBalancerIP: addressOf(web) })));
    expect(state.floatingIps.all()).toMatchObject(kept);
  });

  test.for([
    ['/status$', 'false', []],
    ['/routers', 'false', ['warning routing']],
    ['/extensions', 'false', ['warning tags']],
    ['/quotas', 'false', ['warning quota', 'warning quota']],
    ['/providers', 'false', []],
    ['/security-group', 'false', []],
    ['/floatingips', 'true', ['error networks']],
    ['POST .*/healthmonitors', 'false', []],
  ] as const)('without %s a Service is served and deleted', async ([pattern, internal, found]) => {
    const cloud = await setUp({
      forbidden: [pattern],
      config: { 'provider-requires-serial-api-calls': true },
    });
    const { ensure, remove, sim, state } = cloud;
    const before = sim.resources();
    const web = await ensure(service('web', {}, { [INTERNAL]: internal }));
    sim.addNode();
    await ensure(web);
    expect([state.members.size, await findings(cloud)]).toEqual([4, found]);
    await remove(web);
    expect(sim.resources()).toEqual(before);
  });

  test('a public Service is not called internal while its floating IP cannot be seen', async () => {
    const { ensure, sim } = await setUp();
    const web = await ensure(service('web'));
    sim.behaviour.forbidden = ['/floatingips'];
    await expect(ensure(edit(web, {}, { [INTERNAL]: 'true' }))).rejects.toMatchObject({ status: 403 });
  });

  test('doctor finds groups that cannot be managed, and an OVN that cannot probe', async () => {
    const cloud = await setUp({ release: 'zed', lbProvider: 'ovn', forbidden: ['/security-groups'] });
    expect(await findings(cloud)).toEqual(['warning monitors', 'error security groups']);
  });
});

describe("OVN's monitors", () => {
  const MONITORED = { 'enable-health-monitor': 'true' };

  test('a listener that a new one leaves pending fails nothing', async () => {
    const { ensure, reach } = await setUp({ release: 'zed', lbProvider: 'ovn', delayMs: 20 });
    const web = await ensure(service('web', {}, MONITORED));
    expect([web.reasons, reach(web).length]).toEqual([[], 3]);
  });

  test.for([
    [MONITORED, 'refusal'],
    [{}, 'warning'],
  ] as const)('one that fails is reported, and not written again (%o)', async ([short, level]) => {
    const { ensure, sim, state, reach } = await setUp({
      release: 'zed',
      lbProvider: 'ovn',
      ovnMonitorsFail: true,
    });
    const web = await ensure(service('web', {}, short));
    const reasons = [`${level} HealthMonitorUnavailable`];
    expect([web.reasons, reach(web).length]).toEqual([reasons, 3]);
    expect(await ensure(web)).toMatchObject({ steps: [], reasons });
    sim.behaviour.ovnMonitorsFail = false;
    sim.call('DELETE', `${LBAAS}/healthmonitors/${state.monitors.all()[0].id}`);
    expect(await ensure(web)).toMatchObject({ steps: ['create monitor TCP:80'], reasons: [] });
  });
});
