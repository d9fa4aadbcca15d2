import { FairleadError } from '@fairlead/core';
import { expect, test } from 'vitest';
import { memoryCloud, service, startCluster, startReplica, steppedClock } from './harness.ts';

async function start(warmLoadBalancers: number, failures: { check?: Error; keep?: Error | undefined } = {}) {
  const [k8s, cloud, clock] = [await startCluster(), memoryCloud(), steppedClock()];
  const kept: number[] = [];
  cloud.warmPool = {
    check: async () => (failures.check ? Promise.reject(failures.check) : undefined),
    keep: async ({ count }) => (kept.push(count), failures.keep ? Promise.reject(failures.keep) : undefined),
  };
  const replica = startReplica(k8s, { cloud: cloud.open, warmLoadBalancers, runtime: { clock } });
  return { k8s, cloud, clock, kept, replica };
}

test('the leader fills the pool at the start, after a Service gets its address, and every minute', async () => {
  const { k8s, clock, kept, replica } = await start(2, { check: new FairleadError('unavailable', 'down') });
  await replica.leading();
  expect(kept).toEqual([2]);
  k8s.applyService(service('web'));
  await k8s.until(() => kept.length === 2);
  await clock.advance(60_000);
  expect(kept).toEqual([2, 2, 2]);
});

test('with none wanted it is emptied once, and a failure holds up no Service', async () => {
  const failures = { keep: new FairleadError('unavailable', 'down') as Error | undefined };
  const { k8s, clock, kept } = await start(0, failures);
  k8s.applyService(service('web'));
  await k8s.addressOf('web');
  expect(kept).toEqual([0]);
  failures.keep = undefined;
  await clock.advance(300_000);
  expect(kept).toEqual([0, 0]);
});

test('a cloud that cannot keep any stops the start', async () => {
  const { replica } = await start(1, { check: new FairleadError('config', 'no tags') });
  await expect(replica.done).rejects.toThrow('no tags');
  const without = startReplica(await startCluster(), { cloud: memoryCloud().open, warmLoadBalancers: 1 });
  await expect(without.done).rejects.toThrow('memory has no load balancers that are built ahead');
});
