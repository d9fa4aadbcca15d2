import { createMetrics, runControllers } from '@fairlead/controller';
import { connectTo, hurriedClock } from '@fairlead/simulator';
import { expect, onTestFinished, test } from 'vitest';
import { providers } from '../src/providers/index.ts';
import { SIMULATOR_NAMES } from '../src/simulators.ts';
import { manifest, world } from './support.ts';

const NEVER_MS = 2 ** 30;
const PATIENCE = { timeout: 30_000 };

test.each(SIMULATOR_NAMES)(
  'on %s each Service and quota has series, and a scrape costs no request',
  async (name) => {
    const { cloud, k8s, serve } = await world(name);
    await serve(manifest('web'));
    k8s.applyService(manifest('typo', { loadBalancerIP: 'nonsense' }));
    cloud.meddle.limitAddresses(2);
    const [metrics, stop, factory] = [
      await createMetrics(),
      new AbortController(),
      await providers[cloud.provider](),
    ];
    const running = runControllers({
      cloud: (context) => connectTo(cloud, factory, context),
      kubernetes: { kubeconfig: k8s.kubeconfigFile },
      controllers: ['service'],
      runtime: { clock: hurriedClock },
      driftIntervalMs: NEVER_MS,
      leaderElection: false,
      signal: stop.signal,
      metrics,
    });
    onTestFinished(() => (stop.abort(), running));

    const lines = async () => (await metrics.render()).split('\n');
    await expect
      .poll(lines, PATIENCE)
      .toEqual(
        expect.arrayContaining([
          'fairlead_service_ready{namespace="default",name="web",status="True",reason="Ready"} 1',
          'fairlead_service_ready{namespace="default",name="typo",status="False",reason="InvalidService"} 0',
          expect.stringMatching(
            /^fairlead_service_members\{namespace="default",name="web",state="(up|unknown)"\} 3$/,
          ),
          expect.stringMatching(
            /^fairlead_quota_headroom\{resource="(floating IPs|public IPs|public addresses)"\} 2$/,
          ),
        ]),
      );
    k8s.deleteService('typo');
    await expect.poll(() => metrics.render(), PATIENCE).not.toContain('name="typo"');

    stop.abort();
    await running;
    const { requests } = cloud.stats();
    expect(await metrics.render()).toContain('fairlead_quota_limit{');
    expect(cloud.stats().requests).toBe(requests);
  },
);

test('the series are bounded, and the bound drops healthy Services first', async () => {
  const metrics = await createMetrics();
  const members = { up: 3, down: 0, unknown: 0 };
  const well = { namespace: 'shop', status: 'True', reason: 'Ready', members };
  metrics.servicesSeen([
    ...Array.from({ length: 1500 }, (_, index) => ({ ...well, name: `web-${index}` })),
    { ...well, name: 'refused', status: 'False', reason: 'Refused' },
    { ...well, name: 'dark', members: { up: 0, down: 3, unknown: 0 } },
  ]);
  const text = await metrics.render();
  expect(text.match(/^fairlead_service_(ready|members)\{/gm)).toHaveLength(4000);
  for (const part of ['name="refused"', 'name="dark"', 'fairlead_services_omitted 502'])
    expect(text).toContain(part);
});
