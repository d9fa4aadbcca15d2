import { describe, expect, test } from 'vitest';
import { addressOf, edit, NEUTRON, OUTSIDE, ports, RESTRICTED, service, setUp } from './support.ts';

const several = (count: number) => Array.from({ length: count }, (_, index) => service(`s${index}`));

describe('lists by tag', () => {
  test.for([
    ['a short page limit', { pageSize: 5 }],
    ['a page limit that one of them fills', { pageSize: 2 }],
    ['a server that does not split tags at commas', { octaviaVersion: '2.13' }],
  ] as const)('find every load balancer with %s', async ([, options]) => {
    const { ensure, connect, state } = await setUp(options);
    const fresh = several(8);
    await Promise.all(fresh.map((one) => ensure(one)));
    // Nothing was written back, so the list is the only way to them.
    const restarted = await connect();
    const again = await Promise.all(fresh.map((one) => restarted.ensure(one)));
    expect([state.loadBalancers.size, again.flatMap(({ steps }) => steps)]).toEqual([8, []]);
  });

  test('learn the page limit once', async () => {
    const { ensure, sim } = await setUp();
    const services = await Promise.all(several(4).map((one) => ensure(one)));
    await Promise.all(services.map((one) => ensure(one)));
    const paths: string[] = [];
    sim.intercept(({ path }) => void paths.push(path));
    await Promise.all(services.map((one) => ensure(one)));
    expect(paths.length).toBeGreaterThan(0);
    expect(paths.filter((path) => path.includes('marker='))).toEqual([]);
  });
});

describe.each([
  ['tags of 60 characters', { neutronTagLength: 60 }],
  ['no tags', { hiddenExtensions: ['standard-attr-tag'] }],
])('a Neutron with %s', (_, neutron) => {
  const WALLABY = { octaviaVersion: '2.24', closedNodePorts: true, ...neutron };

  test('serves a Service, writes nothing after a restart, and leaves nothing behind', async () => {
    const { ensure, connect, sim, reach } = await setUp(WALLABY);
    const before = sim.resources();
    const web = await ensure(service('web'));
    expect(reach(web)).toHaveLength(3);
    const restarted = await connect();
    expect((await restarted.ensure(web)).steps).toEqual([]);
    await restarted.remove(web);
    expect(sim.resources()).toEqual(before);
  });

  test('loses no address to builds that fail', async () => {
    const { ensure, sim, state } = await setUp({ ...WALLABY, noCapacity: true });
    const web = service('web');
    for (let tries = 0; tries < 2; tries++) await expect(ensure(web)).rejects.toThrow(/ERROR/);
    sim.behaviour.noCapacity = false;
    const address = addressOf(await ensure(web));
    expect(state.floatingIps.all()).toMatchObject([{ floating_ip_address: address }]);
  });
});

test('a group comes off its ports on a Neutron that cannot list them by group', async () => {
  const hiddenExtensions = ['port-security-groups-filtering'];
  const { ensure, remove, sim } = await setUp({ closedNodePorts: true, hiddenExtensions });
  const before = sim.resources();
  await remove(await ensure(service('web')));
  expect(sim.resources()).toEqual(before);
});

describe('amphora', () => {
  test('on API 2.0 a disabled member stays so while others come and go', async () => {
    const { ensure, sim, state, reach } = await setUp({ octaviaVersion: '2.0' });
    const web = await ensure(service('web'));
    state.members.all()[0].admin_state_up = false;
    sim.addNode();
    expect(reach(await ensure(web))).toHaveLength(3);
  });

  test('ranges are refused on a port that the amphora opens to everyone', async () => {
    const { ensure, reach, sim } = await setUp();
    await expect(ensure(service('mail', { ...RESTRICTED, ports: ports(1025) }))).rejects.toThrow(
      /TCP port 1025/,
    );
    expect(sim.stats().writes).toBe(0);
    const web = await ensure(edit(await ensure(service('web', RESTRICTED)), { ports: ports(80, 1026) }));
    expect(web.reasons).toEqual(['refusal SourceRangesRefused']);
    expect([reach(web).length, reach(web, 1026, OUTSIDE)]).toEqual([3, []]);
    expect(reach(await ensure(service('open', { ports: ports(1025) })), 1025)).toHaveLength(3);
  });

  test.for(['2.26', '2.30'])('on %s a VIP that is in use is a refusal', async (octaviaVersion) => {
    const { ensure } = await setUp({ octaviaVersion, config: { 'internal-lb': true } });
    await expect(ensure(service('web', { loadBalancerIP: '10.0.0.10' }))).rejects.toMatchObject({
      kind: 'refused',
    });
  });

  test.for([
    ['timeout-client-data', 2_073_600_000],
    ['connection-limit', 2 ** 31 - 1],
    ['health-monitor-delay', 2 ** 31 - 1],
  ] as const)('%s ends at %d', async ([key, most]) => {
    const { ensure, sim } = await setUp({ config: { 'create-monitor': true } });
    await expect(ensure(service('over', {}, { [key]: String(most + 1) }))).rejects.toThrow(key);
    expect(sim.stats().writes).toBe(0);
    expect((await ensure(service('web', {}, { [key]: String(most) }))).reasons).toEqual([]);
  });
});

describe('OVN', () => {
  const ovn = (octaviaVersion: string, more = {}) => setUp({ lbProvider: 'ovn', octaviaVersion, ...more });
  const MONITORED = { 'enable-health-monitor': 'true' };

  test('is built part by part, and gets its address last', async () => {
    const { ensure, sent, reach } = await ovn('2.24');
    let web = service('web', {}, MONITORED);
    const writes = await sent(async () => (web = await ensure(web)), 'write');
    expect(writes.slice(writes.indexOf('POST /loadbalancers'), -1)).toEqual([
      'POST /loadbalancers',
      'POST /listeners',
      'POST /pools',
      'PUT /pools/{id}/members',
      'POST /healthmonitors',
      'POST /floatingips',
    ]);
    expect(reach(web)).toHaveLength(3);
  });

  test('serves without the monitor and the affinity that its release lacks, and says so', async () => {
    const { ensure, reach } = await ovn('2.23');
    const web = await ensure(service('web', { sessionAffinity: 'ClientIP' }, MONITORED));
    expect(web.reasons).toEqual(['warning HealthMonitorUnavailable', 'warning SettingIgnored']);
    expect(reach(web)).toHaveLength(3);
  });

  const STICKY = { sessionAffinity: 'ClientIP' };
  const inForce = (state) => state.loadBalancers.all()[0].ovnRows.TCP;

  test('affinity comes and goes, and the pools stay ACTIVE', async () => {
    const { ensure, state, reach } = await ovn('2.27');
    const sticky = await ensure(edit(await ensure(service('web', { ports: ports(80, 443) })), STICKY));
    expect(inForce(state).affinity).toBe(true);
    expect(await ensure(sticky)).toMatchObject({ steps: [], reasons: [] });
    const web = await ensure(edit(sticky, { sessionAffinity: 'None' }));
    expect([inForce(state).affinity, web.reasons, reach(web).length]).toEqual([false, [], 3]);
    expect(state.pools.all().map((pool) => pool.provisioning_status)).toEqual(['ACTIVE', 'ACTIVE']);
  });

  test('a new algorithm is put in force, and affinity outlasts it', async () => {
    const { ensure, state } = await ovn('2.28');
    const before = await ensure(service('web', STICKY));
    const web = await ensure(edit(before, {}, { 'lb-method': 'SOURCE_IP' }));
    expect(inForce(state)).toEqual({ algorithm: 'SOURCE_IP', affinity: true });
    expect(await ensure(web)).toMatchObject({ steps: [], reasons: [] });
  });

  test.for([1, 2, 3, 4])(
    'affinity outlasts a removed port, though the pass ends at write %d',
    async (last) => {
      const { ensure, connect, sim, state } = await ovn('2.28');
      const web = edit(await ensure(service('web', { ...STICKY, ports: ports(80, 443) })), {
        ports: ports(80),
      });
      let writes = 0;
      sim.intercept(({ kind }) =>
        kind === 'write' && ++writes >= last ? { type: 'fail', status: 403 } : undefined,
      );
      await expect(ensure(web)).rejects.toThrow();
      sim.intercept(undefined);
      await (await connect()).ensure(web);
      expect([inForce(state).affinity, state.pools.size]).toEqual([true, 1]);
    },
  );

  test('a VIP port that has lost its load balancer is a suspect', async () => {
    const { ensure, backend, state } = await ovn('2.28', { dualStack: true });
    await ensure(service('web', { ipFamilies: ['IPv4', 'IPv6'] }));
    const suspects = async () => (await backend.listOwned()).filter(({ resource }) => resource === 'port');
    expect(await suspects()).toEqual([]);
    state.loadBalancers.delete(state.loadBalancers.all()[0]);
    expect(await suspects()).toMatchObject([{ standing: 'suspect' }, { standing: 'suspect' }]);
  });

  test('has one family before 2.28', async () => {
    const { ensure, reach } = await ovn('2.27', { dualStack: true });
    const web = await ensure(service('web', { ipFamilies: ['IPv4', 'IPv6'] }));
    expect([web.reasons, reach(web).length]).toEqual([['warning IPFamilyNotServed'], 3]);
  });

  test('gives a Service that is IPv6 first a floating IP too', async () => {
    const { ensure, remove, reach, sim } = await ovn('2.28', { dualStack: true });
    const before = sim.resources();
    const web = await ensure(service('web', { ipFamilies: ['IPv6', 'IPv4'] }));
    const [v6, v4] = web.status!.loadBalancer!.ingress!.map(({ ip }) => ip!);
    expect([reach(v6, 80, '2001:db8::1').length, reach(v4).length]).toEqual([3, 3]);
    expect(await ensure(web)).toMatchObject({ steps: [], reasons: [] });
    await remove(web);
    expect(sim.resources()).toEqual(before);
  });

  test("names the members' subnet when the VIP is on another network", async () => {
    const { connect, sim, state } = await ovn('2.28');
    const network_id = sim.call('POST', `${NEUTRON}/networks`, { network: {} }).network.id;
    sim.call('POST', `${NEUTRON}/subnets`, { subnet: { network_id, cidr: '10.9.0.0/24', ip_version: 4 } });
    const config = { 'subnet-id': undefined, 'network-id': network_id, 'internal-lb': true };
    await (await connect({}, { LoadBalancer: config })).ensure(service('web'));
    expect(state.members.all().map(({ subnet_id }) => subnet_id)).toEqual(Array(3).fill(sim.ids.subnet));
  });

  test("makes a new pool's monitor once the listener is on it", async () => {
    const { ensure, sim } = await ovn('2.28');
    const web = await ensure(service('web', {}, MONITORED));
    const { steps } = await ensure(edit(web, {}, { 'member-subnet-id': sim.ids.twinSubnet }));
    expect(steps.filter((step) => /listener|monitor|delete pool/.test(step))).toEqual([
      'move listener TCP:80 to the new TCP pool',
      'delete pool TCP:80',
      'create monitor TCP:80',
    ]);
  });
});

describe("the cloud's default provider", () => {
  const config = { 'lb-provider': '', 'lb-method': undefined };

  test('may be OVN', async () => {
    const { ensure, remove, reach, sim } = await setUp({ lbProvider: 'ovn', defaultProvider: 'ovn', config });
    const before = sim.resources();
    const web = await ensure(service('web', RESTRICTED));
    expect([reach(web).length, reach(web, 80, OUTSIDE).length]).toEqual([3, 0]);
    await remove(web);
    expect(sim.resources()).toEqual(before);
  });

  test('gets single-call creates once it is known to be amphora', async () => {
    const { ensure, sent } = await setUp({ config });
    await ensure(service('first'));
    expect(await sent(() => ensure(service('second')), 'write')).toHaveLength(3);
  });
});
