import { setTimeout as sleep } from 'node:timers/promises';
import { hurriedClock, testNode, testService } from '@fairlead/simulator';
import { expect, test, vi } from 'vitest';
import { addressOf, annotated, edited, OFFICE, start, STRANGER, tcp } from './support.ts';

test.for([
  ['on', 'false', 'true', 'tcp-proxy'],
  ['off', 'true', 'false', 'tcp'],
])(
  'proxy protocol that is switched %s while the router fails one command comes into force',
  async ([, from, to, protocol]) => {
    const { sim, ensure } = await start();
    const web = edited(
      await ensure(testService('web', {}, annotated({ 'proxy-protocol': from! }))),
      {},
      { 'proxy-protocol': to! },
    );
    sim.behaviour.routerFails = () => true;
    await expect(ensure(web)).rejects.toThrow('updateLoadBalancerRule failed');
    await expect(ensure(web)).rejects.toThrow('updateLoadBalancerRule failed');
    sim.behaviour.routerFails = undefined;
    await ensure(web);
    expect([...sim.state.rules.values()]).toMatchObject([{ live: { protocol } }]);
    expect((await ensure(web)).outcome.applied).toEqual([]);
  },
);

test('addresses are asked for one at a time, since each request locks the account', async () => {
  const lock = Promise.withResolvers<void>();
  const { sim, ensure, held } = await start({ accountLock: lock.promise });
  const all = Promise.all(Array.from({ length: 20 }, (_, index) => ensure(testService(`web-${index}`))));
  const claims = () => [...sim.state.addresses.values()].flatMap(({ tags }) => Object.keys(tags));
  await vi.waitFor(
    () => expect([claims().length, sim.requestCounts().associateIpAddress]).toEqual([3, 1]),
    60_000,
  );
  await hurriedClock.sleep(10_000);
  expect(sim.requestCounts().associateIpAddress).toBe(1);
  lock.resolve();
  await all;
  expect(held()).toHaveLength(20);
});

test("an address's rules are asked for one at a time, since each request locks the address", async () => {
  const { sim, ensure } = await start();
  let open = 0;
  const overlaps: number[] = [];
  sim.intercept(async ({ label }) => {
    if (label !== 'createLoadBalancerRule' && label !== 'createFirewallRule') return;
    overlaps.push(open++);
    await sleep(30);
    open--;
  });
  await ensure(testService('web', { ports: [tcp(80), tcp(81), tcp(82)] }));
  expect(overlaps).toEqual([0, 0, 0, 0, 0, 0]);
});

/** A gateway gives up on the first request for an address, which the server carries out once `finish` is called. */
async function startBehindGateway(afterMs: number) {
  let skippedMs = 0;
  const clock = { ...hurriedClock, now: () => skippedMs++ };
  const context = await start({}, { runtime: { clock } });
  const { sim, call } = context;
  const claims = () =>
    [...sim.state.addresses.values()]
      .filter((one) => one.issourcenat)
      .flatMap(({ tags }) => Object.values(tags));
  const cutOff = Promise.withResolvers<void>();
  sim.intercept(({ label }) => {
    if (label !== 'associateIpAddress') return undefined;
    sim.intercept(undefined);
    skippedMs += afterMs;
    cutOff.resolve();
    return { type: 'reply', status: 504, body: 'Gateway Timeout' };
  });
  const finish = (customjobid = claims()[0]) =>
    call('associateIpAddress', { networkid: sim.network.id, customjobid });
  return { ...context, claims, finish, cutOff: cutOff.promise };
}

test('while the account is locked for longer than a request may take, three Services take three addresses', async () => {
  const { sim, ensure, held, claims, finish, cutOff } = await startBehindGateway(60_000);
  const first = ensure(testService('a'));
  await cutOff;
  const [stuck] = claims();
  const others = ['b', 'c'].map((name) => ensure(testService(name)));
  await vi.waitFor(() => expect(claims()).toHaveLength(3), 60_000);
  await hurriedClock.sleep(10_000);
  expect(sim.requestCounts().associateIpAddress).toBe(1);
  finish(stuck);
  const served = await Promise.all([first, ...others]);
  expect([served.map(addressOf).sort(), claims()]).toEqual([held(), []]);
});

test('an address that a cut request takes after its retry has served is released by the later pass', async () => {
  const { ensure, held, claims, finish } = await startBehindGateway(0);
  const service = testService('web');
  await expect(ensure(service)).rejects.toThrow('504');
  const web = await ensure(service);
  expect(web.outcome.againAfterMs).toBeDefined();
  finish();
  expect(held()).toHaveLength(2);
  const { outcome } = await ensure(web);
  expect([held(), claims(), outcome.againAfterMs]).toEqual([[addressOf(web)], [], undefined]);
});

test('the plan refuses the ports that the router keeps for itself', async () => {
  const { sim, lb } = await start();
  const sourceNat = [...sim.state.addresses.values()].find(({ issourcenat }) => issourcenat)!.ipaddress;
  const web = testService('web', { loadBalancerIP: sourceNat, ports: [tcp(53), tcp(80), tcp(8081)] });
  const { steps, notices } = await lb.planLoadBalancer(web, sim.nodes());
  expect(JSON.stringify(steps)).not.toMatch(/TCP:(53|8081)/);
  expect(notices.map(({ message }) => message)).toEqual([
    expect.stringMatching(/TCP:53 .*DNS/),
    expect.stringMatching(/TCP:8081 .*statistics/),
  ]);
});

test('a port that becomes one that is refused goes on serving, and follows the nodes and the ranges', async () => {
  const { sim, ensure, reach } = await start();
  const web = await ensure(testService('web', { ports: [tcp(80), tcp(443)] }));
  sim.addNode();
  await ensure(
    edited(web, { ports: [tcp(8081, 30080), tcp(443)], loadBalancerSourceRanges: [`${OFFICE}/32`] }),
  );
  expect([OFFICE, STRANGER].map((from) => reach(addressOf(web), 80, from).length)).toEqual([4, 0]);
});

test('a rule whose replacement the server refuses is put back', async () => {
  const { sim, ensure, reach } = await start({ version: '4.18' });
  const web = await ensure(testService('web'));
  let creates = 0;
  sim.intercept(({ label }) =>
    label === 'createLoadBalancerRule' && ++creates === 1 ? { type: 'fail', status: 431 } : undefined,
  );
  await expect(ensure(edited(web, {}, { 'proxy-protocol': 'true' }))).rejects.toMatchObject({
    kind: 'refused',
  });
  expect([reach(addressOf(web)).length, [...sim.state.rules.values()][0]!.protocol]).toEqual([3, 'tcp']);
});

test.for(['isolated', 'vpc'] as const)(
  'on %s, ranges that come to admit no IPv4 address close the port',
  async (network) => {
    const { ensure, reach } = await start({ network });
    const web = await ensure(testService('web'));
    const { reasons } = await ensure(edited(web, { loadBalancerSourceRanges: ['2001:db8::/32'] }));
    expect([reasons, reach(addressOf(web))]).toEqual([['SourceRangesRefused'], []]);
    expect(reach(addressOf(await ensure(web)))).toHaveLength(3);
  },
);

test('a create does not wait behind the jobs of a node change', async () => {
  const { sim, ensure } = await start();
  const services = await Promise.all(
    Array.from({ length: 30 }, (_, index) => ensure(testService(`web-${index}`))),
  );
  const [before, created] = [sim.operations().length, Promise.withResolvers<void>()];
  const isBuilt = () => [...sim.state.firewall.values()].some(({ startport }) => startport === 443);
  // The first member job is held until the new Service's own is about to queue.
  sim.onChange(() => isBuilt() && created.resolve());
  sim.intercept(({ label }) =>
    label === 'assignToLoadBalancerRule' ? created.promise.then(() => undefined) : undefined,
  );
  sim.addNode();
  const following = Promise.all(services.map((service) => ensure(service)));
  await vi.waitFor(() => expect(sim.requestCounts().assignToLoadBalancerRule).toBe(31), 60_000);
  await Promise.all([ensure(testService('new', { ports: [tcp(443)] })), following]);
  const assignments = sim
    .operations()
    .slice(before)
    .map(({ name }) => name)
    .filter((name) => name.startsWith('assign'));
  expect(assignments.indexOf('assign 443')).toBe(1);
});

test('a node on another network is skipped, and holds up no other', async () => {
  const { sim, ensure, reach } = await start();
  const web = await ensure(testService('web'));
  const far = sim.addMachine('far', [sim.addNetwork({ name: 'elsewhere' })]);
  sim.addNode();
  const { reasons } = await ensure(web, [testNode('far', far.nics[0]!.ipaddress), ...sim.nodes()]);
  expect([reasons, reach(addressOf(web)).length]).toEqual([['NodesSkipped'], 4]);
});

test.for([
  ["that of the node's own address", true, 1],
  ['the one that balances', false, 0],
] as const)('of two networks that the nodes share, %s is taken', async ([, balances, nic]) => {
  const { sim, ensure, reach } = await start({ nodes: 0 });
  const { nics } = sim.addMachine('worker', [sim.addNetwork({ name: 'default', balances }), sim.network]);
  const web = await ensure(testService('web'), [testNode('worker', nics[nic]!.ipaddress)]);
  expect(reach(addressOf(web))).toEqual([`${nics[1]!.ipaddress}:30080`]);
});
