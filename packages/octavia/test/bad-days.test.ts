import { hurriedClock } from '@fairlead/simulator';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { addressOf, edit, idOf, INTERNAL, OUTSIDE, RESTRICTED, service, setUp } from './support.ts';

const COUNT = 100;
const missing = (n: number) => `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`;

test.each([
  ['subnet-id', /subnet .* does not exist/],
  ['member-subnet-id', /subnet .* does not exist/],
  ['network-id', /no IPv4 subnet/],
  ['port-id', /port .* does not exist/],
  ['flavor-id', /no flavor/],
  ['availability-zone', /no availability zone/],
  ['floating-network-id', /not an external network/],
  ['floating-subnet-id', /not on the external network/],
])('Services that each name another missing %s share their reads, and write nothing', async (key, cause) => {
  const { ensure, sent } = await setUp();
  const refused = (n: number) =>
    expect(ensure(service(`typo-${n}`, {}, { [key]: missing(n) }))).rejects.toThrow(cause);
  const labels = await sent(() => Promise.all(Array.from({ length: COUNT }, (_, n) => refused(n))));
  expect(labels.filter((label) => !label.startsWith('GET'))).toEqual([]);
  expect(labels.length).toBeLessThan(COUNT / 3);
});

test('where flavors cannot be listed, the create decides', async () => {
  const { ensure, reach } = await setUp({ forbidden: [/flavors/] });
  const web = service('web', {}, { 'flavor-id': '1bf1a000-0000-4000-8000-000000000001' });
  expect(reach(await ensure(web))).toHaveLength(3);
});

describe('a load balancer that takes no writes', () => {
  async function stalledIn(status: string, options?: Parameters<typeof setUp>[0], short = {}) {
    const world = await setUp(options);
    const web = await world.ensure(service('web', {}, short));
    const balancer = world.state.loadBalancers.get(idOf(web))!;
    balancer.provisioning_status = status;
    return { ...world, web, balancer, internal: edit(web, {}, { [INTERNAL]: 'true' }) };
  }

  test.each([{}, { 'keep-floatingip': 'true' }])('in ERROR still turns internal, with %j', async (short) => {
    const { ensure, reach, web, internal } = await stalledIn('ERROR', {}, short);
    expect(reach(web)).toHaveLength(3);
    await expect(ensure(internal)).rejects.toThrow(/is in ERROR/);
    expect(reach(web)).toEqual([]);
  });

  test('turns internal before it has left a pending state', async () => {
    const { ensure, reach, web, internal, balancer, sim } = await stalledIn('PENDING_UPDATE');
    const waiting = Promise.withResolvers<void>();
    const onWaiting = (what: string) => what.includes('PENDING_UPDATE') && waiting.resolve();
    const turned = ensure(internal, sim.nodes(), { onWaiting });
    await waiting.promise;
    expect(reach(web)).toEqual([]);
    balancer.provisioning_status = 'ACTIVE';
    expect(addressOf(await turned)).toBe(balancer.vip_address);
  });

  /** Makes a second pass with each request. */
  function hurry({ sim }: Awaited<ReturnType<typeof stalledIn>>) {
    let aheadMs = 0;
    const { now } = hurriedClock;
    const spy = vi.spyOn(hurriedClock, 'now').mockImplementation(() => now() + aheadMs);
    onTestFinished(() => spy.mockRestore());
    sim.intercept(() => void (aheadMs += 1000));
  }

  test.each(['an earlier', 'its own'])(
    'a pass that waits for %s change ends when the Service turns internal',
    async (whose) => {
      const world = await stalledIn(whose === 'its own' ? 'ACTIVE' : 'PENDING_UPDATE');
      const { ensure, web, internal, sim } = world;
      sim.tune({ delayMs: 3_600_000 });
      hurry(world);
      const waiting = ensure(web, sim.nodes().slice(1), { services: () => [internal] });
      await expect(waiting).rejects.toThrow(/still PENDING_UPDATE, so the Service's latest edit goes first/);
    },
  );

  test('on OVN narrows its ranges before it has left a pending state', async () => {
    const world = await stalledIn('PENDING_UPDATE', { lbProvider: 'ovn' });
    const { ensure, reach, web, balancer, sim } = world;
    hurry(world);
    const waiting = Promise.withResolvers<void>();
    const onWaiting = (what: string) => what.includes('PENDING_UPDATE') && waiting.resolve();
    const narrowed = ensure(edit(web, RESTRICTED), sim.nodes(), { onWaiting });
    await waiting.promise;
    expect([reach(web).length, reach(web, 80, OUTSIDE)]).toEqual([3, []]);
    balancer.provisioning_status = 'ACTIVE';
    expect((await narrowed).reasons).toEqual([]);
  });

  test('on OVN still narrows its ranges, which are in a security group', async () => {
    const { ensure, reach, web } = await stalledIn('ERROR', { lbProvider: 'ovn' });
    await expect(ensure(edit(web, RESTRICTED))).rejects.toThrow(/is in ERROR/);
    expect([reach(web).length, reach(web, 80, OUTSIDE)]).toEqual([3, []]);
  });
});
