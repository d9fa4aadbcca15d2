import { createOctaviaCloud } from '@fairlead/octavia';
import { connectTo } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { addressOf, service, setUp } from './support.ts';

test('a description runs from the address down to the members', async () => {
  const { ensure, backend, sim } = await setUp({ nodes: 2 });
  const web = await ensure(service('web', { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 }));
  sim.setLocalEndpoints(32000, ['node-1']);
  const lines = (node: any): string[] => [
    `${node.resource} ${node.label.split(' ')[0]} ${node.health}`,
    ...(node.children ?? []).flatMap(lines),
  ];
  expect(lines(await backend.describeLoadBalancer!(web))).toEqual([
    `address ${addressOf(web)} degraded`,
    'load balancer kube_service_kubernetes_default_web degraded',
    'listener TCP:80 degraded',
    'pool pool_0_kube_service_kubernetes_default_web degraded',
    'monitor HTTP healthy',
    'member 10.0.0.10:30080 failed',
    'member 10.0.0.11:30080 healthy',
  ]);
  expect(await backend.describeLoadBalancer!(service('other'))).toBeUndefined();
});

test("listOwned tells ours from look-alikes and other clusters'", async () => {
  const { ensure, backend, connect, seedUpstream } = await setUp({ closedNodePorts: true });
  await ensure(service('web'));
  await (await connect({ id: 'other' })).ensure(service('theirs'));
  seedUpstream(service('old'));
  const summary = async (allClusters: boolean) =>
    (await backend.listOwned({ allClusters }))
      .map(({ standing, resource }) => `${standing} ${resource}`)
      .sort();
  expect(await summary(false)).toEqual([
    'owned floating IP',
    'owned load balancer',
    'owned security group',
    'suspect floating IP',
    'suspect load balancer',
  ]);
  expect(await summary(true)).toHaveLength(8);
});

test('check finds a subnet without a router, a wrong provider and a quota that is nearly used', async () => {
  const { backend, sim, connect } = await setUp();
  const problems = async (one: typeof backend) =>
    (await one.check!(sim.nodes()))
      .filter(({ level }) => level !== 'ok')
      .map(({ check, fix }) => [check, Boolean(fix)]);
  expect(await problems(backend)).toEqual([]);
  sim.behaviour.quotas = { floatingip: 1, load_balancer: 0 };
  const astray = await connect(
    {},
    { LoadBalancer: { 'subnet-id': sim.ids.twinSubnet, 'lb-provider': 'f5' } },
  );
  expect(await problems(astray.backend)).toEqual(
    ['provider', 'routing', 'quota', 'quota'].map((check) => [check, true]),
  );
  expect(sim.stats().writes).toBe(0);
});

test('lb-version v1 is refused with its line', async () => {
  const { sim } = await setUp();
  const config = sim.config({ LoadBalancer: { 'lb-version': 'v1' } });
  await expect(connectTo(sim, createOctaviaCloud, { config })).rejects.toThrow(
    /cloud-config:\d+: lb-version/,
  );
});
