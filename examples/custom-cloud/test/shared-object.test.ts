import { expect, onTestFinished, test } from 'vitest';
import { connectTo, testService } from '@fairlead/simulator';
import { createAcmeCloud } from '../backend.ts';
import { simulateAcme } from '../simulator.ts';

async function start() {
  const simulator = await simulateAcme();
  const cloud = await connectTo(simulator, createAcmeCloud);
  onTestFinished(() => cloud.close().then(() => simulator.close()));
  const ensure = (name: string) =>
    cloud.loadBalancer!.ensureLoadBalancer(testService(name), simulator.nodes());
  return { simulator, ensure };
}

test('100 Services at once share one write', async () => {
  const { simulator, ensure } = await start();
  await Promise.all(Array.from({ length: 100 }, (_, index) => ensure(`web-${index}`)));
  expect(simulator.stats()).toMatchObject({ writes: 1, resources: 100 });
});

test("another writer's change between our read and our write is not lost", async () => {
  const { simulator, ensure } = await start();
  simulator.intercept(({ kind }) => {
    if (kind === 'write' && simulator.stats().writes === 1) simulator.meddle.addStrangers(1);
    return undefined;
  });
  await ensure('web');
  expect(simulator.stats()).toMatchObject({ writes: 2, resources: 2 });
});

test('a Service that fails the shared write fails alone', async () => {
  const { simulator, ensure } = await start();
  simulator.meddle.limitAddresses(2);
  const results = await Promise.allSettled(['a', 'b', 'c'].map(ensure));
  expect(results).toMatchObject([
    { status: 'fulfilled' },
    { status: 'fulfilled' },
    { reason: { kind: 'quota' } },
  ]);
});
