import { setImmediate } from 'node:timers/promises';
import { systemClock, type Clock, type Service } from '@fairlead/core';
import { hurriedClock } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { INSIDE, INTERNAL, OFFICE, OFFICE_RANGE, ports, service, useAzure } from './support.ts';

const TAGS = 'azure-allowed-service-tags';
const times = <T>(count: number, make: (n: number) => T) => Array.from({ length: count }, (_, n) => make(n));

async function useCrowd(options: Parameters<typeof useAzure>[0] = {}) {
  const azure = await useAzure(options);
  const statuses: number[] = [];
  azure.sim.onWrite(({ status }) => statuses.push(status));
  return {
    ...azure,
    refusals: () => statuses.filter((status) => status === 400).length,
    addresses: () => azure.sim.resources().filter(({ kind }) => kind === 'public IP').length,
    /** The messages of those that fail. */
    async ensureAll(services: Service[]) {
      const results = await Promise.allSettled(services.map((one) => azure.ensure(one)));
      return results.flatMap((result) => (result.status === 'rejected' ? result.reason.message : []));
    },
  };
}

test('Services with a misspelt service tag hold no address, and cost nothing at the next node change', async () => {
  const { sim, ensureAll, addresses, refusals, reach, writesOf, rules } = await useCrowd();
  const bad = times(100, (n) => service(`bad-${n}`, {}, { [TAGS]: 'AzureClod' }, 'careless'));
  const good = service('good');
  const failures = await ensureAll([...bad, good]);
  expect(failures).toEqual(bad.map(() => expect.stringContaining('no service tag AzureClod')));
  expect([reach(good), addresses(), rules().length]).toEqual([3, 1, 1]);
  // One, unless a loaded machine spreads the burst.
  expect(refusals()).toBeLessThan(10);

  sim.addNode();
  expect(await writesOf(() => ensureAll([...bad, good]))).toBe(1);
  expect(reach(good)).toBe(4);
});

test('a corrected tag is served, and a refused one is tried again after an hour', async () => {
  let skipped = 0;
  const clock = { ...hurriedClock, now: () => hurriedClock.now() + skipped };
  const { start, refusals, addresses } = await useCrowd();
  const { ensure } = await start({ runtime: { clock } });
  const web = service('web', {}, { [TAGS]: 'AzureClod' });
  for (const [skip, refused] of [
    [0, 1],
    [0, 1],
    [3_600_001, 2],
  ]) {
    skipped += skip;
    await expect(ensure(web)).rejects.toThrow('no service tag AzureClod');
    expect([refusals(), addresses()]).toEqual([refused, 0]);
  }
  await ensure(web, {}, { [TAGS]: 'AzureCloud' });
  expect(addresses()).toBe(1);
});

test('a Service that serves keeps its address and its sources when it gets a misspelt tag', async () => {
  const { sim, create, ensure, reach } = await useCrowd();
  const web = await create('web', { loadBalancerSourceRanges: [OFFICE_RANGE] });
  await expect(ensure(web, {}, { [TAGS]: 'AzureClod' })).rejects.toThrow('AzureClod');
  sim.addNode();
  expect((await ensure(web)).notices).toMatchObject([{ reason: 'SourceRangesRefused' }]);
  expect([reach(web, OFFICE), reach(web)]).toEqual([4, 0]);
});

const subnet = (name: string) => ({ [INTERNAL]: 'true', 'azure-load-balancer-internal-subnet': name });

test.for([
  ['another misspelt tag each', (n: number) => [{}, { [TAGS]: `AzureClod${n}` }], {}],
  ['another missing subnet each', (n: number) => [{}, subnet(`missing-${n}`)], { [INTERNAL]: 'true' }],
  [
    'an address outside the subnet',
    (n: number) => [{ loadBalancerIP: `10.9.0.${n + 4}` }, { [INTERNAL]: 'true' }],
    { [INTERNAL]: 'true' },
  ],
] as [string, (n: number) => [Service['spec'], Record<string, string>], Record<string, string>][])(
  "another tenant's write waits for few of the refusals of 40 Services with %s",
  async ([, input, annotations]) => {
    const { sim, create, ensureAll, refusals, addresses, reach } = await useCrowd();
    const first = await create('first', {}, annotations);
    const before = addresses();
    const served = Promise.withResolvers<void>();
    const bad = times(40, (n) => service(`bad-${n}`, ...input(n), 'careless'));
    let refusedMeanwhile = 0;
    const narrowing = async () => {
      const from = refusals();
      await ensureAll([Object.assign(first, { spec: { ...first.spec, ports: ports(81) } })]);
      refusedMeanwhile = refusals() - from;
      served.resolve();
    };
    const stop = sim.onWrite(({ status }) => {
      if (status !== 400) return;
      stop();
      void narrowing();
    });
    expect(await ensureAll(bad)).toHaveLength(40);
    await served.promise;
    expect([reach(first, INSIDE, 81), addresses()]).toEqual([3, before]);
    expect(refusedMeanwhile).toBeLessThan(20);
    expect(refusals()).toBeLessThanOrEqual(40);
  },
);

test('Services that name one missing subnet are refused together', async () => {
  const { ensureAll, refusals, reach } = await useCrowd();
  const good = service('good', {}, { [INTERNAL]: 'true' });
  const bad = times(50, (n) => service(`bad-${n}`, {}, subnet('missing')));
  expect(await ensureAll([...bad, good])).toEqual(bad.map(() => expect.stringContaining('subnets/missing')));
  expect(reach(good, INSIDE)).toBe(3);
  expect(refusals()).toBeLessThan(10);
});

test('a new Service whose rule Azure refuses leaves no address and no security rule', async () => {
  const { sim, create, addresses, rules } = await useCrowd();
  const body = JSON.stringify({ error: { code: 'InvalidRequestFormat', message: 'Cannot parse it.' } });
  await create('first', { ports: ports(81) });
  const before = rules();
  sim.intercept(({ label }) =>
    label === 'PUT loadBalancers' ? { type: 'reply', status: 400, body } : undefined,
  );
  await expect(create('web')).rejects.toThrow('Cannot parse it');
  expect([addresses(), rules().map(({ name }) => name)]).toEqual([1, before.map(({ name }) => name)]);
});

test('the Services beyond the rule limit are refused with no write of their own', async () => {
  const { ensureAll, addresses, refusals, writesOf } = await useCrowd();
  const all = times(100, (n) => service(`s-${n}`, { ports: ports(...times(10, (port) => 80 + port)) }));
  expect(await ensureAll(all)).toEqual(times(70, () => expect.stringContaining('Azure allows 300')));
  expect([addresses(), refusals()]).toEqual([30, 0]);
  expect(await writesOf(() => ensureAll(all))).toBe(0);
});

test("a pool's nodes are examined once for all the Services that look at the same time", async () => {
  const { sim, balancer, create } = await useCrowd({ pool: 'nodeIPConfiguration', scaleSet: true });
  const all = await Promise.all(times(40, (n) => create(`s-${n}`)));
  let looks = 0;
  const counted = sim.nodes().map((node) => {
    const { providerID } = node.spec!;
    return { ...node, spec: Object.defineProperty({}, 'providerID', { get: () => (looks++, providerID) }) };
  });
  const sweep = async (services: Service[]) => {
    const [nodes, before] = [{ all: counted }, looks];
    const call = { clusterNodes: () => nodes };
    await Promise.all(services.map((one) => balancer.ensureLoadBalancer(one, counted, call)));
    return looks - before;
  };
  const alone = await sweep(all.slice(0, 1));
  expect(await sweep(all)).toBeLessThan(alone * 10);
});

test("once a few creates have been seen, they take no more than upstream's 30 requests on average", async () => {
  // Time passes only in the client's pauses, and an operation ends after 1 to 3 seconds of it.
  let [now, endsAt, begun] = [0, 0, 0];
  const clock: Clock = {
    now: () => (now += 0.001),
    async sleep(ms, signal, options) {
      if (options?.idle) return systemClock.sleep(ms, signal, options);
      const end = now + ms;
      await setImmediate();
      now = Math.max(now, end);
    },
  };
  const { sim, start } = await useAzure({ delayMs: 3_600_000, throttle: false });
  sim.onWrite(() => (endsAt = now + 1000 + ((begun++ * 700) % 2000)));
  sim.intercept(() => void (now >= endsAt && sim.hurry()));
  const { create } = await start({ runtime: { clock } });
  const counts: number[] = [];
  for (let n = 0; n < 10; n++) {
    const before = sim.stats().requests;
    await create(`s-${n}`, { loadBalancerSourceRanges: [OFFICE_RANGE] });
    counts.push(sim.stats().requests - before);
  }
  expect(counts.slice(3).reduce((sum, count) => sum + count) / 7).toBeLessThanOrEqual(30);
});
