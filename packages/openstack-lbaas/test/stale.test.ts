import { createLbaasCloud } from '@fairlead/openstack-lbaas';
import { connectTo, testService, withOutcome } from '@fairlead/simulator';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { expect, onTestFinished, test } from 'vitest';

test('stale lists that still show a replaced VIP cause no write on v1', async () => {
  const sim = await simulateOpenStack({ api: 'lbaas-v1' });
  const cloud = await connectTo(sim, createLbaasCloud);
  onTestFinished(() => cloud.close().then(() => sim.close()));
  const ensure = async (service) =>
    withOutcome(service, await cloud.loadBalancer!.ensureLoadBalancer(service, sim.nodes()));
  // The simulator remembers answers only while it has an interceptor.
  sim.intercept(() => undefined);
  const old = await ensure(await ensure(testService('web')));
  const web = await ensure({ ...old, spec: { ...old.spec, ports: [{ port: 443, nodePort: 30443 }] } });

  const stale = new Set(['pools', 'vips']);
  sim.intercept(({ kind, label }) =>
    kind === 'read' && stale.delete(label.split('/').at(-1)!) ? { type: 'stale' } : undefined,
  );
  const { writes } = sim.stats();
  await ensure(web);
  expect([stale.size, sim.stats().writes]).toEqual([0, writes]);
});

test("one stale list does not hide a namesake's load balancer on v2", async () => {
  const sim = await simulateOpenStack({ api: 'lbaas-v2' });
  const cloud = await connectTo(sim, createLbaasCloud);
  onTestFinished(() => cloud.close().then(() => sim.close()));
  const ensure = (service) =>
    cloud.loadBalancer!.ensureLoadBalancer(service, sim.nodes(), { services: () => [service] });
  sim.intercept(() => undefined);
  const first = await ensure(testService('web'));

  const stale = new Set(['ports']);
  sim.intercept(({ kind, label }) =>
    kind === 'read' && stale.delete(label.split('/').at(-1)!) ? { type: 'stale' } : undefined,
  );
  const again = testService('web');
  again.metadata.uid = crypto.randomUUID();
  expect([(await ensure(again)).status, stale.size]).toEqual([first.status, 0]);
});
