import type { ControllerOptions, PodRangeOptions } from '@fairlead/controller';
import { cidrContains, type Node } from '@fairlead/core';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { RangePool } from '../src/nodes/range-pool.ts';
import { startCluster, startReplica } from './harness.ts';

const node = (name: string, ...podCIDRs: string[]): Node => ({
  metadata: { name },
  spec: podCIDRs.length > 0 ? { podCIDR: podCIDRs[0], podCIDRs } : {},
});

async function start(
  nodes: Node[],
  podRanges: PodRangeOptions,
  more: Partial<ControllerOptions> = {},
  instances?: any,
) {
  const k8s = await startCluster(nodes);
  const cloud = { name: 'test', warnings: [], close: async () => {}, instances };
  const replicate = () => startReplica(k8s, { cloud, controllers: ['node-ipam'], podRanges, ...more });
  const rangesOf = (name: string) => k8s.until(() => k8s.getNode(name)?.spec?.podCIDRs);
  return { k8s, replicate, rangesOf };
}

test("gives one range of each family, in the cluster's order, that overlaps no Node's and no Service's", async () => {
  const { k8s, replicate, rangesOf } = await start(
    [node('a'), node('old', 'fd00:1::/63', '10.244.1.128/25'), node('outside', '192.168.0.0/24')],
    { clusterCidrs: ['fd00:1::/48', '10.244.0.0/16'], serviceCidrs: ['10.244.0.0/26', '10.96.0.0/12'] },
  );
  replicate();
  expect(await rangesOf('a')).toEqual(['fd00:1:0:2::/64', '10.244.2.0/24']);
  expect(k8s.getNode('a')!.spec!.podCIDR).toBe('fd00:1:0:2::/64');
  expect(k8s.requestCounts()['patch nodes']).toBe(1);
});

test('gives 5,000 Nodes a range each, with one write each', { timeout: 180_000 }, async () => {
  const names = Array.from({ length: 5000 }, (_, index) => `n${index}`);
  const { k8s, replicate } = await start(
    names.map((name) => node(name)),
    { clusterCidrs: ['10.0.0.0/8'] },
  );
  replicate();
  await expect
    .poll(() => k8s.nodes().every(({ spec }) => spec!.podCIDR), { timeout: 170_000, interval: 500 })
    .toBe(true);
  expect(new Set(k8s.nodes().map(({ spec }) => spec!.podCIDR)).size).toBe(5000);
  expect(k8s.requestCounts()['patch nodes']).toBe(5000);
});

test("says when none is left, and hands on a deleted Node's", async () => {
  const { k8s, replicate, rangesOf } = await start(
    [node('a', '10.244.0.0/24'), node('b', '10.244.1.0/24'), node('c')],
    { clusterCidrs: ['10.244.0.0/23'] },
  );
  replicate();
  expect(await k8s.until(() => k8s.events('c')[0])).toMatchObject({
    type: 'Warning',
    reason: 'CIDRNotAvailable',
  });
  k8s.deleteNode('b');
  expect(await rangesOf('c')).toEqual(['10.244.1.0/24']);
});

test('keeps a range for its Node while the write that gave it seems to have failed', async () => {
  const { k8s, replicate, rangesOf } = await start([node('a')], { clusterCidrs: ['10.244.0.0/23'] });
  k8s.intercept(({ verb, name }) => {
    if (name !== 'a') return undefined;
    if (verb === 'patch' && !k8s.getNode('a')!.spec!.podCIDR) return { type: 'lose-reply' };
    return { type: 'fail', status: 500 };
  });
  k8s.applyNode(node('b'));
  k8s.applyNode(node('c'));
  k8s.holdWatches();
  replicate();
  await k8s.until(
    () => k8s.events('a').some(({ count }) => count > 1) && k8s.events('c').some(({ count }) => count > 1),
  );
  expect([await rangesOf('a'), await rangesOf('b'), k8s.getNode('c')!.spec]).toEqual([
    ['10.244.0.0/24'],
    ['10.244.1.0/24'],
    {},
  ]);
});

test('a new leader gives no range again that its lagging watch has not shown', async () => {
  const leaderElection = { leaseDurationMs: 150_000, renewDeadlineMs: 100_000 };
  const { k8s, replicate, rangesOf } = await start(
    [node('b')],
    { clusterCidrs: ['10.244.0.0/16'] },
    { leaderElection },
  );
  k8s.intercept(({ label }) => {
    if (label !== 'create leases') return undefined;
    // The last leader's final act, between our first list and our taking the Lease.
    k8s.applyNode(node('a', '10.244.0.0/24'));
    return undefined;
  });
  k8s.holdWatches();
  replicate();
  expect(await rangesOf('b')).toEqual(['10.244.1.0/24']);
});

test("takes each Node's sizes from the cloud, and a bad one holds up only its Node", async () => {
  const masks: Record<string, object> = { a: { IPv4: 26 }, b: {}, c: { IPv4: 8 }, d: { IPv4: 23 } };
  const { k8s, replicate, rangesOf } = await start(
    Object.keys(masks).map((name) => node(name)),
    { clusterCidrs: ['10.244.0.0/16'], masksFromCloud: true },
    {},
    { podRangeMasks: async ({ metadata }: Node) => masks[metadata.name] },
  );
  replicate();
  expect((await Promise.all(['a', 'b', 'd'].map(rangesOf))).flat()).toEqual([
    '10.244.0.0/26',
    '10.244.1.0/24',
    '10.244.2.0/23',
  ]);
  expect((await k8s.until(() => k8s.events('c')[0])).message).toContain('needs a mask from 16 to 32, not 8');
});

test.each([
  [{ clusterCidrs: [] }, 'no cluster CIDR is given'],
  [{ clusterCidrs: ['10.244.0.0/25'] }, 'needs a mask from 25 to 32, not 24'],
  [{ clusterCidrs: ['10.244.0.0/16'], masksFromCloud: true }, 'does not set the sizes'],
])('refuses %j at start-up', async (podRanges, message) => {
  const { replicate } = await start([], podRanges);
  await expect(replicate().done).rejects.toThrow(message);
});

test.each([
  ['10.244.0.0/24', 24],
  ['fd00:ffff::ff00/120', 120],
  ['::/0', 0],
])(
  'the pool %s never gives a range that overlaps a taken one, and is empty only when it is full',
  (whole, prefix) =>
    fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.integer({ min: 1, max: 5 }), fc.option(fc.nat())), {
          maxLength: 60,
          size: 'max',
        }),
        (steps) => {
          const pool = new RangePool(whole);
          const taken: string[] = [];
          const give = (extraBits: number) => {
            const range = pool.next(prefix + extraBits);
            if (!range) return false;
            expect(cidrContains(whole, range)).toBe(true);
            expect(taken.filter((other) => cidrContains(other, range) || cidrContains(range, other))).toEqual(
              [],
            );
            pool.take(range);
            return taken.push(range);
          };
          for (const [extraBits, freed] of steps) {
            if (freed !== null && freed % 2 === 0)
              for (const range of taken.splice(freed % (taken.length + 1), 1)) pool.free(range);
            give(extraBits);
          }
          while (give(5));
          expect(taken.reduce((sum, range) => sum + 2 ** (prefix - Number(range.split('/')[1])), 0)).toBe(1);
        },
      ),
      { numRuns: 30 },
    ),
);
