import { cidrContains } from '@fairlead/core';
import { hurriedClock, testService } from '@fairlead/simulator';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addressOf, annotated, edited, OFFICE, PARTNER, start, STRANGER, tcp } from './support.ts';

const [OFFICES, PARTNERS] = ['198.51.100.0/24', '203.0.113.0/24'];
const from = (...loadBalancerSourceRanges: string[]) => ({ loadBalancerSourceRanges });

test('editing ranges never drops a source that stays, nor admits one that neither list has', async () => {
  const { sim, lb, ensure, reach, always } = await start();
  const ranges = [
    OFFICES,
    '198.51.100.0/25',
    '198.51.100.128/25',
    `${OFFICE}/32`,
    `${PARTNER}/32`,
    '192.0.2.0/31',
    `${STRANGER}/32`,
    '0.0.0.0/0',
  ];
  const probes = [OFFICE, '198.51.100.99', '198.51.100.200', PARTNER, '203.0.113.10', STRANGER, '192.0.2.0'];
  const admits = (list: string[], ip: string) => list.some((range) => cidrContains(range, ip));
  let web = await ensure(testService('web', from(OFFICES)));
  const gets = (ip: string) => reach(addressOf(web), 80, ip).length > 0;
  for (const next of await fc.sample(fc.subarray(ranges, { minLength: 1, maxLength: 4 }), {
    numRuns: 25,
    seed: 1,
  })) {
    const [old, service] = [web.spec.loadBalancerSourceRanges!, edited(web, from(...next))];
    const { steps } = await lb.planLoadBalancer(service, sim.nodes());
    expect(steps.filter(({ breaksTraffic }) => breaksTraffic)).toEqual([]);
    if (steps.length === 0) continue;
    const verify = always(() =>
      probes.every((ip) => admits(old, ip) !== admits(next, ip) || gets(ip) === admits(next, ip)),
    );
    web = await ensure(service);
    verify();
    expect(probes.filter(gets)).toEqual(probes.filter((ip) => admits(next, ip)));
    expect((await ensure(web)).outcome.applied).toEqual([]);
  }
});

test('an edit that needs a bridge survives a lost reply at each write', async () => {
  for (let lost = 1, writes = 1; writes >= lost - 1; lost++) {
    const { sim, ensure, reach, always } = await start();
    const web = await ensure(testService('web', from(OFFICES, PARTNERS)));
    const verify = always(() => reach(addressOf(web), 80, OFFICE).length === 3);
    writes = 0;
    sim.intercept(({ kind }) => (kind === 'write' && ++writes === lost ? { type: 'lose-reply' } : undefined));
    await ensure(edited(web, from(OFFICES))).catch(() => {});
    sim.intercept(undefined);
    await ensure(edited(web, from(OFFICES)));
    verify();
    expect([...sim.state.firewall.values()].map(({ cidrs }) => cidrs)).toEqual([[OFFICES]]);
  }
});

test('the plan declares the break when a single address must leave a rule that upstream made', async () => {
  const { sim, lb, ensure, reach, buildAsUpstream } = await start();
  const web = edited(
    await ensure(buildAsUpstream(testService('web', from(`${OFFICE}/32`, `${PARTNER}/32`)))),
    from(`${OFFICE}/32`),
  );
  expect((await lb.planLoadBalancer(web, sim.nodes())).steps.some(({ breaksTraffic }) => breaksTraffic)).toBe(
    true,
  );
  await ensure(web);
  expect([OFFICE, PARTNER].map((ip) => reach(addressOf(web), 80, ip).length)).toEqual([3, 0]);
});

test.for([
  ['4.18', true],
  ['4.22', false],
] as const)(
  'a VPC on %s enforces ranges by cidrlist; an edit breaks traffic: %s',
  async ([version, breaks]) => {
    const { ensure, reach } = await start({ network: 'vpc', version });
    const web = await ensure(testService('web', from(OFFICES)));
    const reached = () => [OFFICE, PARTNER, STRANGER].map((ip) => reach(addressOf(web), 80, ip).length);
    expect(reached()).toEqual([3, 0, 0]);
    const { outcome } = await ensure(edited(web, from(OFFICES, PARTNERS)));
    expect(outcome.applied.some(({ breaksTraffic }) => breaksTraffic)).toBe(breaks);
    expect(reached()).toEqual([3, 3, 0]);
  },
);

test.for([{ version: '4.17' }, { appliance: true }] as const)(
  'a VPC with %o refuses ranges, and a live Service still follows its nodes',
  async (options) => {
    const { sim, ensure, reach } = await start({ network: 'vpc', ...options });
    await expect(ensure(testService('new', from(OFFICES)))).rejects.toThrow('cannot be enforced');
    expect(sim.stats().writes).toBe(0);
    const web = await ensure(testService('web'));
    sim.addNode();
    const { reasons } = await ensure(edited(web, { ...from(OFFICES), ports: [tcp(80), tcp(443)] }));
    expect(reasons).toEqual(['SourceRangesRefused']);
    expect([reach(addressOf(web)).length, reach(addressOf(web), 443).length]).toEqual([4, 0]);
  },
);

test.for([{ version: '4.17' }, { version: '4.18' }, { version: '4.22' }, { network: 'vpc' }] as const)(
  'with %o, a source must pass both source-cidrs and the ranges',
  async (options) => {
    const { ensure, reach, always } = await start(options);
    const web = await ensure(
      testService(
        'web',
        from(OFFICES, '192.0.2.0/24'),
        annotated({ 'source-cidrs': `${OFFICE}/32, ${PARTNERS}` }),
      ),
    );
    const reached = () => [OFFICE, PARTNER, STRANGER].map((ip) => reach(addressOf(web), 80, ip).length);
    expect(reached()).toEqual([3, 0, 0]);
    const verify = always(() => reached()[2] === 0);
    await ensure(edited(web, from(OFFICES, PARTNERS), { 'source-cidrs': '0.0.0.0/0' }));
    verify();
    expect(reached()).toEqual([3, 3, 0]);
  },
);

/** As one text they are 256 characters, and the last would be cut to 192.0.2.0/2, which holds OFFICE. */
const TOO_MANY = [
  ...Array.from({ length: 17 }, (_, index) => `10.${index + 10}.${index < 6 ? 100 : 10}.0/24`),
  '192.0.2.0/24',
];

test("in a VPC, ranges that the rule's record would cut are refused, and those that fit are enforced", async () => {
  const { sim, ensure, reach } = await start({ network: 'vpc' });
  expect(TOO_MANY.join(' ')).toHaveLength(256);
  await expect(ensure(testService('web', from(...TOO_MANY)))).rejects.toThrow('255 characters');
  expect(sim.stats().writes).toBe(0);
  const web = await ensure(testService('web', from('10.10.10.0/24', ...TOO_MANY.slice(1))));
  expect((await ensure(edited(web, from(...TOO_MANY)))).reasons).toEqual(['SourceRangesRefused']);
  expect([STRANGER, OFFICE].map((ip) => reach(addressOf(web), 80, ip).length)).toEqual([3, 0]);
});

test.for(['4.18', '4.22'] as const)(
  'on %s, the firewall alone enforces source-cidrs that a rule cannot hold',
  async (version) => {
    const { ensure, reach } = await start({ version });
    const web = await ensure(
      testService('web', {}, annotated({ 'source-cidrs': [...TOO_MANY, PARTNERS].join() })),
    );
    expect([STRANGER, PARTNER, OFFICE].map((ip) => reach(addressOf(web), 80, ip).length)).toEqual([3, 3, 0]);
    expect((await ensure(web)).outcome.applied).toEqual([]);
  },
);

test("a bare address in a rule's sources is seen, and taken out", async () => {
  const { sim, ensure, reach } = await start({ network: 'vpc' });
  const web = await ensure(testService('web', from(OFFICES)));
  for (const rule of sim.state.rules.values()) rule.cidrs.push(STRANGER);
  expect(reach(addressOf(web))).toHaveLength(3);
  expect(reach(addressOf(await ensure(web)))).toEqual([]);
});

test('a VPC whose server does not name its load balancer refuses ranges', async () => {
  const { sim, lb, ensure, call } = await start({ network: 'vpc', appliance: true });
  const body = JSON.stringify({ listnetworksresponse: call('listNetworks', {}) }, (key, value) =>
    key === 'provider' ? undefined : value,
  );
  sim.intercept(({ label }) => (label === 'listNetworks' ? { type: 'reply', status: 200, body } : undefined));
  await expect(ensure(testService('web', from(OFFICES)))).rejects.toThrow('does not say');
  expect(sim.stats().writes).toBe(0);
  expect(await lb.check!(sim.nodes())).toContainEqual(
    expect.objectContaining({ check: 'source ranges', level: 'warning' }),
  );
});

test("on an appliance, a rule's cidrlist does not make up for a wider foreign firewall rule", async () => {
  const { ensure, reach, open, buildAsUpstream } = await start({ appliance: true });
  const web = await ensure(buildAsUpstream(testService('web', {}, annotated({ 'source-cidrs': OFFICES }))));
  expect(reach(addressOf(web))).toEqual([]);
  open(addressOf(web), '0.0.0.0/0', 1, 1000);
  expect(reach(addressOf(web))).toHaveLength(3);
  expect((await ensure(web)).reasons).toEqual(['SourceRangesRefused']);
});

test('empty source-cidrs, and ranges with no IPv4 address, never open to all', async () => {
  const { sim, ensure } = await start();
  await expect(ensure(testService('web', {}, annotated({ 'source-cidrs': ' ' })))).rejects.toThrow(
    'ambiguous',
  );
  await expect(ensure(testService('web', from('2001:db8::/32')))).rejects.toThrow('admit no IPv4 address');
  expect(sim.stats().writes).toBe(0);
});

test('a wider foreign firewall rule is reported and left, and no new port opens behind it', async () => {
  const { sim, ensure, reach, open } = await start();
  const web = await ensure(testService('web', from(OFFICES)));
  const wide = open(addressOf(web), '0.0.0.0/0', 1, 1000);
  const { outcome } = await ensure(edited(web, { ports: [tcp(80), tcp(443)] }));
  expect(outcome.notices).toMatchObject([
    { level: 'refusal', reason: 'SourceRangesRefused', message: expect.stringContaining(wide) },
    { level: 'refusal', reason: 'PortRefused' },
  ]);
  expect(reach(addressOf(web), 443)).toEqual([]);
  expect(sim.state.firewall.has(wide)).toBe(true);
});

test('ranges that the database holds and the router refused are not called ready', async () => {
  // Long pauses pass at once, so the wait for the router ends; polls of jobs keep real time.
  let skippedMs = 0;
  const sleep = (ms: number) => {
    if (ms >= 100) skippedMs += 10_000;
    return hurriedClock.sleep(ms);
  };
  const clock = { now: () => hurriedClock.now() + skippedMs, sleep };
  const { sim, ensure } = await start({ network: 'vpc' }, { runtime: { clock } });
  const web = edited(await ensure(testService('web')), from(OFFICES));
  sim.behaviour.routerFails = () => true;
  await expect(ensure(web)).rejects.toThrow('updateLoadBalancerRule failed');
  await expect(ensure(web)).rejects.toThrow('updateLoadBalancerRule failed');
  // A management server that dies in the middle of the job rolls nothing back.
  for (const rule of sim.state.rules.values()) Object.assign(rule, { cidrs: [OFFICES], state: 'Add' });
  expect((await ensure(web)).outcome.notices).toMatchObject([{ level: 'refusal', reason: 'RouterBehind' }]);
});
