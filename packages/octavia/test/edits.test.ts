import { describe, expect, test } from 'vitest';
import { addressOf, edit, NEUTRON, ports, service, setUp } from './support.ts';

const FIXED = ['refusal FieldFixed'];

const addSubnet = (sim: any, cidr: string, network_id = sim.ids.network) =>
  sim.call('POST', `${NEUTRON}/subnets`, { subnet: { name: cidr, cidr, ip_version: 4, network_id } }).subnet
    .id;
const memberSubnets = (state: any) => [...new Set(state.members.all().map((one: any) => one.subnet_id))];

describe('member-subnet-id', () => {
  test.for([false, true])(
    'is applied and taken back though no address changes (serial: %s)',
    async (serial) => {
      const { ensure, connect, sim, state, reach } = await setUp({
        config: { 'provider-requires-serial-api-calls': serial },
      });
      const other = addSubnet(sim, '10.9.0.0/24');
      const web = await ensure(await ensure(service('web')));
      state.members.all()[0].weight = 0;
      const reached = new Set<number>();
      sim.onChange(() => reached.add(reach(web).length));
      const moved = await ensure(edit(web, {}, { 'member-subnet-id': other }));
      expect([memberSubnets(state), (await ensure(moved)).steps]).toEqual([[other], []]);
      const back = await (await connect()).ensure(edit(moved, {}, { 'member-subnet-id': undefined }));
      expect([memberSubnets(state), (await ensure(back)).steps]).toEqual([[sim.ids.subnet], []]);
      expect(reached).toEqual(new Set([2]));
    },
  );

  test('is left as it was adopted, until it is edited', async () => {
    const { ensure, seedUpstream, sim, state } = await setUp();
    const [stale, wanted] = ['10.8.0.0/24', '10.9.0.0/24'].map((cidr) => addSubnet(sim, cidr));
    const web = await ensure(await ensure(seedUpstream(service('web', {}, { 'member-subnet-id': stale }))));
    expect(memberSubnets(state)).toEqual([sim.ids.subnet]);
    await ensure(edit(web, {}, { 'member-subnet-id': wanted }));
    expect(memberSubnets(state)).toEqual([wanted]);
  });
});

test("a refused subnet-id does not move the nodes' security group rules", async () => {
  const { ensure, sim, reach } = await setUp({ closedNodePorts: true, config: { 'subnet-id': undefined } });
  const web = await ensure(service('web', {}, { 'subnet-id': sim.ids.subnet }));
  const edited = await ensure(edit(web, {}, { 'subnet-id': addSubnet(sim, '10.9.0.0/24') }));
  expect([edited.reasons, edited.steps, reach(web).length]).toEqual([FIXED, [], 3]);
});

test('a class that moves the VIP is refused', async () => {
  const { connect, sim } = await setUp();
  const { ensure } = await connect(
    {},
    {
      'LoadBalancerClass "subnet"': { 'subnet-id': addSubnet(sim, '10.9.0.0/24') },
      'LoadBalancerClass "network"': { 'network-id': sim.ids.twinNetwork },
      'LoadBalancerClass "same"': { 'subnet-id': sim.ids.subnet },
    },
  );
  const web = await ensure(service('web'));
  const reasons = async (name: string) => (await ensure(edit(web, {}, { class: name }))).reasons;
  expect([await reasons('subnet'), await reasons('network'), await reasons('same')]).toEqual([
    FIXED,
    FIXED,
    [],
  ]);
});

test.for(['floating-subnet-id', 'floating-subnet', 'floating-subnet-tags'])(
  'a new %s is refused until it is undone, also after adoption',
  async (key) => {
    const { ensure, seedUpstream, sim } = await setUp();
    const [subnet] = sim.state.subnets.where('network_id', sim.ids.externalNetwork);
    const chosen = service('chosen', {}, { 'floating-subnet-id': subnet.id });
    for (const one of [
      service('plain'),
      chosen,
      seedUpstream(service('adopted', {}, { [key]: 'old', 'enable-health-monitor': 'false' })),
    ]) {
      const web = await ensure(one);
      const edited = await ensure(edit(web, {}, { [key]: 'new' }));
      expect([edited.reasons, addressOf(edited)]).toEqual([FIXED, addressOf(web)]);
      expect(await ensure(web)).toMatchObject({ reasons: [], steps: [] });
    }
  },
);

test('a port that is taken out closes on an Octavia without tags', async () => {
  const { ensure, state, reach } = await setUp({ octaviaVersion: '2.4' });
  const web = await ensure(
    edit(await ensure(service('web', { ports: ports(80, 443) })), { ports: ports(80) }),
  );
  expect([reach(web).length, reach(web, 443).length, state.pools.size]).toEqual([3, 0, 1]);
});

test('a flavor and a zone that this Octavia lacks stay a warning', async () => {
  const { ensure, sim } = await setUp({ octaviaVersion: '2.5' });
  const web = await ensure(
    service('web', {}, { 'flavor-id': sim.ids.lbFlavor, 'availability-zone': 'east' }),
  );
  expect((await ensure(web)).reasons).toEqual(['warning SettingIgnored', 'warning SettingIgnored']);
});

test('a subnet-id of the other family stands for its network on later passes too', async () => {
  const { ensure, sim } = await setUp({ dualStack: true });
  const web = await ensure(service('web', { ipFamilies: ['IPv6'] }, { 'subnet-id': sim.ids.subnet }));
  expect(await ensure(web)).toMatchObject({ steps: [], reasons: [] });
});
