import { describe, expect, test } from 'vitest';
import {
  addressOf,
  ANYONE,
  DENY_ALL,
  INSIDE,
  INTERNAL,
  NO_FLOATING,
  OFFICE,
  OFFICE_RANGE,
  ports,
  service,
  useAzure,
} from './support.ts';

const office = { loadBalancerSourceRanges: [OFFICE_RANGE] };

test('several source ranges on one port are all allowed, and only they', async () => {
  const { create, reach } = await useAzure();
  const web = await create(
    'web',
    { loadBalancerSourceRanges: [OFFICE_RANGE, '203.0.113.0/24'] },
    { 'azure-allowed-service-tags': 'Storage' },
  );
  expect([OFFICE, '203.0.113.1', '52.239.0.1', ANYONE, INSIDE].map((from) => reach(web, from))).toEqual([
    3, 3, 3, 0, 0,
  ]);
});

test('narrowing from "anyone" closes the old opening, and leaves an open neighbour on the same port open', async () => {
  const { create, ensure, reach } = await useAzure();
  const [web, open] = await Promise.all([
    create('web', { ports: ports(443) }),
    create('open', { ports: ports(443) }),
  ]);
  await ensure(web, office);
  expect([reach(web, OFFICE, 443), reach(web, ANYONE, 443), reach(open, ANYONE, 443)]).toEqual([3, 0, 3]);
});

test('ranges that are added after the deny rule exists still come first', async () => {
  const { create, ensure, reach } = await useAzure();
  const web = await create('web', office);
  await ensure(web, { loadBalancerSourceRanges: [OFFICE_RANGE, '192.0.2.0/24'] });
  expect([reach(web, ANYONE), reach(web, INSIDE)]).toEqual([3, 0]);
});

test('with deny-all false, the virtual network passes a restriction', async () => {
  const { create, reach } = await useAzure();
  const web = await create('web', office, { [DENY_ALL]: 'false' });
  expect([OFFICE, INSIDE, ANYONE].map((from) => reach(web, from))).toEqual([3, 3, 0]);
});

describe.for(['false', 'true'])('two Services share an address (internal: %s)', (internal) => {
  test.for(['first', 'second'])(
    "the %s one's deny survives either's pass, and spares the other",
    async (which) => {
      const { sim, create, ensure, remove, reach, writesOf } = await useAzure();
      const closed = { loadBalancerSourceRanges: ['10.7.0.0/16'], ports: ports(80) };
      const specs = which === 'first' ? [closed, { ports: ports(81) }] : [{ ports: ports(81) }, closed];
      const owner = await create('owner', specs[0], { [INTERNAL]: internal });
      const guest = await create(
        'guest',
        { ...specs[1], loadBalancerIP: addressOf(owner) },
        { [INTERNAL]: internal },
      );
      expect(await writesOf(async () => [await ensure(owner), await ensure(guest)])).toBe(0);
      expect([reach(owner, '10.7.0.1'), reach(owner, INSIDE), reach(owner, INSIDE, 81)]).toEqual([3, 0, 3]);

      await remove(owner);
      expect([reach(guest, '10.7.0.1'), reach(guest, INSIDE), reach(guest, INSIDE, 81)]).toEqual(
        which === 'first' ? [0, 0, 3] : [3, 0, 0],
      );
      await remove(guest);
      expect(sim.resources()).toEqual([]);
    },
  );
});

test('deny-all with floating IP off lets probes and node traffic pass', async () => {
  const { sim, create, remove, reach } = await useAzure();
  const web = await create('web', office, { [NO_FLOATING]: 'true', [DENY_ALL]: 'true' });
  expect(sim.reach({ from: OFFICE, to: addressOf(web), port: 80, protocol: 'TCP' })).toContain(
    '10.0.128.11:30080',
  );
  expect([reach(web, OFFICE), reach(web, INSIDE), reach('10.0.128.11', INSIDE, 10250)]).toEqual([3, 0, 1]);
  await remove({ metadata: web.metadata, spec: {} });
  expect(sim.resources()).toEqual([]);
});

test("switching floating IP removes the old destination's rule, with no gap and no opening", async () => {
  const { create, ensure, reach, rules, watch } = await useAzure();
  const web = await create('web', office);
  const seen = watch(() => `${reach(web, OFFICE)} ${reach(web, INSIDE)}`);
  await ensure(web, {}, { [NO_FLOATING]: 'true' });
  expect(JSON.stringify(rules())).not.toContain(addressOf(web));
  await ensure(web, {}, { [NO_FLOATING]: 'false' });
  expect(JSON.stringify(rules())).not.toContain('10.0.128.');
  expect(seen()).toEqual(['3 0']);
});

test("a node gets every Service's node-port entries before it joins, whichever Service adds it", async () => {
  const { sim, create, ensure, reach, rules, watch } = await useAzure();
  const [web, other] = [
    await create('web', office, { [NO_FLOATING]: 'true' }),
    await create('other', { ports: ports(81) }),
  ];
  const seen = watch(() => reach(web, INSIDE));
  sim.addNode();
  sim.removeNode('node-1');
  await ensure(other);
  expect([seen(), reach(web, OFFICE)]).toEqual([[0], 3]);
  await ensure(web);
  expect(JSON.stringify(rules())).not.toContain('10.0.128.11');
});

test('two clusters share a group, and neither erases the other', async () => {
  const { sim, start, create, ensure, remove, reach } = await useAzure();
  const other = await start({ cluster: { name: 'other', id: 'other' }, config: sim.config({}) });
  const [ours, theirs] = await Promise.all([create('web'), other.create('web')]);
  await ensure(ours, office);
  await remove(ours);
  expect([reach(theirs), (await other.ensure(theirs)).applied]).toEqual([3, []]);
});

test('a Service that would break a limit of the group is refused alone, before anything is created', async () => {
  const { sim, create, reach } = await useAzure();
  const loadBalancerSourceRanges = Array.from(
    { length: 4001 },
    (_, n) => `9.${n >> 7}.${(n & 127) * 2}.0/24`,
  );
  const web = create('web');
  await expect(create('greedy', { loadBalancerSourceRanges })).rejects.toMatchObject({ kind: 'quota' });
  expect([reach(await web), sim.resources().filter(({ kind }) => kind === 'public IP').length]).toEqual([
    3, 1,
  ]);
});

test("someone else's wider rule refuses a new restricted Service, and is reported to a live one", async () => {
  const { sim, create, ensure, addRule } = await useAzure();
  const live = await create('live', office);
  addRule('wide', {
    priority: 200,
    sourceAddressPrefix: 'Internet',
    destinationAddressPrefix: '*',
    destinationPortRange: '80',
  });
  const before = sim.stats().writes;
  await expect(create('new', office)).rejects.toThrow(/security rule wide .* admits more sources/);
  expect((await ensure(live)).notices).toMatchObject([{ level: 'refusal', reason: 'SourceRangesRefused' }]);
  expect(sim.stats().writes).toBe(before);
});

test('a group that is attached to nothing refuses a restricted Service', async () => {
  const { sim, start } = await useAzure();
  sim.call('PUT', sim.id('networkSecurityGroups', 'loose'), { location: 'eastus' });
  const { create, balancer } = await start({ config: sim.config({ securityGroupName: 'loose' }) });
  await expect(create('web', office)).rejects.toThrow(/attached to no subnet/);
  expect(await balancer.check!([])).toContainEqual(
    expect.objectContaining({ check: 'security group', level: 'error' }),
  );
});

test("disable-nsg-rule removes the Service's entries", async () => {
  const { create, ensure, rules } = await useAzure();
  await ensure(await create('web'), {}, { 'azure-disable-load-balancer-nsg-rule': 'true' });
  expect(rules()).toEqual([]);
});

test('a restricted internal Service moves to another subnet, and is never open there or here', async () => {
  const { sim, ensure, reach, rules, watch } = await useAzure();
  const web = service('web', { loadBalancerSourceRanges: ['10.7.0.0/16'] }, { [INTERNAL]: 'true' });
  const addresses = ['10.0.0.4', '10.1.0.4'];
  const leaks = watch(() => addresses.some((address) => reach(address, INSIDE) > 0));
  await ensure(web);
  const { applied } = await ensure(web, {}, { 'azure-load-balancer-internal-subnet': 'frontends' });
  expect([addressOf(web), reach(web, '10.7.0.1'), leaks()]).toEqual([addresses[1], 3, [false]]);
  expect(applied.some(({ breaksTraffic }) => breaksTraffic)).toBe(true);
  expect(JSON.stringify([rules(), sim.resources()])).not.toContain(addresses[0]);
});

test('a dual-stack Service has an address and rules in each family', async () => {
  const { sim, create, remove, reach } = await useAzure({ dualStack: true });
  for (const internal of ['false', 'true']) {
    const web = await create(
      'web',
      { ipFamilies: ['IPv6', 'IPv4'], loadBalancerSourceRanges: ['fd77::/16'] },
      { [INTERNAL]: internal },
    );
    expect([reach(web, 'fd77::1'), reach(web, 'fd78::1'), reach(addressOf(web, 1), INSIDE)]).toEqual([
      3, 0, 0,
    ]);
    expect(
      sim
        .resources()
        .filter(({ kind }) => kind === 'pool')
        .map(({ name }) => name),
    ).toEqual(['kubernetes', 'kubernetes-IPv6']);
    await remove(web);
    expect(sim.resources()).toEqual([]);
  }
});

test.for(['false', 'true'])(
  'a Service that turns internal never opens its public address to its new sources (floating IP off: %s)',
  async (off) => {
    const { create, ensure, reach, watch } = await useAzure();
    const web = await create('web', { loadBalancerSourceRanges: ['192.0.2.0/24'] }, { [NO_FLOATING]: off });
    const outer = addressOf(web);
    const seen = watch(() => reach(outer, OFFICE) + reach(outer, INSIDE));
    await ensure(web, { loadBalancerSourceRanges: [OFFICE_RANGE, '10.7.0.0/16'] }, { [INTERNAL]: 'true' });
    expect([seen(), reach(web, '10.7.0.1'), reach(web, INSIDE)]).toEqual([[0], 3, 0]);
  },
);
