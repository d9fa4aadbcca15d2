import { expect, onTestFinished, test } from 'vitest';
import { PREFIX } from './cluster.ts';
import { mainCases, readiness, web } from './main-cases.ts';

const MONITORED = { [`${PREFIX}enable-health-monitor`]: 'true' };

mainCases('ovn', MONITORED, () => {
  test('a monitor is created without a failed pass', async () => {
    const { cloud, kubernetes, balancerOf } = web.cluster;
    const pools = await cloud.octavia.pools.all({ loadbalancer_id: (await balancerOf('web')).id });
    expect(pools.map((pool) => pool.healthmonitor_id)).toEqual([expect.any(String)]);
    const { items } = await kubernetes.api('GET', '/api/v1/namespaces/default/events');
    expect(items.filter(({ reason }) => reason === 'SyncLoadBalancerFailed')).toEqual([]);
  });

  test('a monitor that has no port to probe from is reported', async () => {
    const { cluster } = web;
    const { ports } = cluster.admin.network;
    const device_owner = 'network:distributed';
    const [port] = await ports.all({ device_owner, network_id: cluster.env.RIG_NETWORK_ID });
    await ports.update(port.id, { device_owner: 'test:hidden' });
    onTestFinished(async () => {
      await ports.update(port.id, { device_owner });
      await cluster.deleteService('unprobed');
    }, 300_000);
    await cluster.createService('unprobed', {}, MONITORED);
    await cluster.kubernetes.addressOf('unprobed');
    await cluster.atRest('unprobed');
    expect(await readiness('unprobed')).toMatchObject({
      status: 'False',
      message: expect.stringMatching(/monitor/i),
    });
  });
});
