import type { CloudFactory } from '@fairlead/core';
import { createOctaviaLoadBalancer } from '@fairlead/octavia';
import { createOpenStackCloud } from '@fairlead/openstack';
import { createLbaasLoadBalancer } from '@fairlead/openstack-lbaas';
import { chooseBackend } from '@fairlead/openstack/internal';
import { testService } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { addressOf, setUp } from './support.ts';

const BOTH = { api: 'octavia', alsoLbaasV2: true, openDefaultGroup: true } as const;
const [OCTAVIA, NEUTRON] = [{ 'use-octavia': true }, { 'use-octavia': false }];

function choosing(loaded: string[] = []): CloudFactory {
  return (options) =>
    createOpenStackCloud(options, (openstack) =>
      chooseBackend(openstack, async (api, standby) => {
        loaded.push(api);
        return api === 'octavia'
          ? createOctaviaLoadBalancer(openstack, options.cluster)
          : createLbaasLoadBalancer(openstack, options.cluster, { api, standby });
      }),
    );
}

test.each([
  [{ api: 'octavia' }, {}, ['octavia']],
  [{ api: 'octavia' }, { 'lb-version': 'v2' }, ['octavia']],
  [{ api: 'octavia' }, NEUTRON, ['octavia']],
  [{ api: 'lbaas-v2' }, { 'lb-version': undefined }, ['lbaas-v2']],
  [{ api: 'lbaas-v1' }, { 'lb-version': undefined }, ['lbaas-v1']],
  [BOTH, { 'manage-security-groups': true }, ['octavia', 'lbaas-v2']],
  [BOTH, NEUTRON, ['lbaas-v2', 'octavia']],
] as const)('on %o, the config %o loads %o and logs the first', async (options, config, expected) => {
  const [loaded, logged]: string[][] = [[], []];
  const { cloud, connect } = await setUp(options, config, choosing(loaded));
  expect([cloud.name, loaded]).toEqual([expected[0], expected]);
  const log = (_: unknown, message: string) => logged.push(message);
  await connect(config, {}, { logger: { debug() {}, info: log, warn() {}, error() {} } });
  expect(logged).toContainEqual(expect.stringContaining(`built on ${expected[0]}: `));
});

test.each([
  [{ api: 'lbaas-v2' }, OCTAVIA, /no public load-balancer endpoint/],
  [{ api: 'octavia' }, { 'lb-version': 'v1' }, /:\d+: lb-version: Neutron has no LBaaS/],
] as const)('on %o, the config %o is refused', async (options, config, message) => {
  await expect(setUp(options as any, config, choosing())).rejects.toThrow(message);
});

test.each([
  ['LBaaS v2', NEUTRON, OCTAVIA],
  ['Octavia', OCTAVIA, NEUTRON],
])('a Service on %s stays there when the choice changes, and leaves nothing', async (_, before, after) => {
  const { sim, ensure, connect, reach } = await setUp(BOTH, before, choosing());
  const old = await ensure(testService('web'));
  const counts = () => [sim.state.loadBalancers.size, sim.state.v2.loadBalancers.size];
  const built = counts();
  const switched = await connect(after);
  await switched.backend.checkEstate!([old]);
  const web = await switched.ensure(old, sim.nodes().slice(1));
  expect([counts(), addressOf(web), reach(web).length]).toEqual([built, addressOf(old), 2]);

  const fresh = await switched.ensure(testService('new'));
  expect(counts()).toEqual([1, 1]);
  const owned = await switched.backend.listOwned();
  expect(owned.map(({ resource }) => resource).sort()).toEqual([
    'floating IP',
    'floating IP',
    'load balancer',
    'load balancer',
  ]);
  for (const { metadata } of [web, fresh])
    await switched.remove({ metadata: { ...metadata, annotations: {} }, spec: {} });
  expect(sim.resources()).toEqual([]);
});

test('nothing is built while the other API cannot be asked', async () => {
  const { sim, ensure } = await setUp(BOTH, {}, choosing());
  sim.intercept(({ label }) =>
    label.includes('/network/v2.0/lbaas/') ? { type: 'fail', status: 500 } : undefined,
  );
  await expect(ensure(testService('web'))).rejects.toThrow();
  expect(sim.resources()).toEqual([]);
});

test('a load balancer that is deleted by hand comes back on the chosen API, at its address', async () => {
  const { sim, ensure, connect, reach } = await setUp(BOTH, NEUTRON, choosing());
  const old = await ensure(testService('web'));
  sim.meddle.deleteLoadBalancer(addressOf(old));
  const web = await (await connect(OCTAVIA)).ensure(old);
  expect([addressOf(web), reach(web).length, sim.state.loadBalancers.size]).toEqual([addressOf(old), 3, 1]);
});
