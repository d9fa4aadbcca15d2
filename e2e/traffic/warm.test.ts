import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { useTrafficCluster } from './cluster.ts';
import { ask, CLIENT, failures } from './probe.ts';

test('a warm amphora answers nobody, and serves once a Service has taken it', async () => {
  const cluster = await useTrafficCluster();
  onTestFailed(() => console.log(cluster.output()));
  onTestFinished(() => cluster.close());
  const { cloud, kubernetes } = cluster;
  const waiting = async () =>
    (await cloud.octavia.loadBalancers.all()).filter(({ name }) => name.startsWith('fairlead_warm_'));
  const built = async () => (await waiting()).find((one) => one.provisioning_status === 'ACTIVE');

  const controller = await cluster.startController('amphora', { flags: ['--warm-load-balancers=1'] });
  const warm = await eventually('a warm load balancer', built, 300_000);
  expect(await cloud.network.floatingIps.all()).toEqual([]);
  // Even with a public address, which Fairlead never gives it, it lets no request through.
  const floating_network_id = cluster.env.RIG_EXTERNAL_NETWORK_ID;
  const probe = await cloud.network.floatingIps.create({ floating_network_id, port_id: warm.vip_port_id });
  expect(failures(await ask(probe.floating_ip_address, { count: 2 }))).toHaveLength(2);
  await cloud.network.floatingIps.delete(probe.id);

  await cluster.createService('web', { loadBalancerSourceRanges: [`${CLIENT}/32`] });
  await cluster.serving(await kubernetes.addressOf('web'));
  expect((await cluster.balancerOf('web')).id).toBe(warm.id);
  expect((await eventually('the pool to refill', built, 300_000)).id).not.toBe(warm.id);

  await controller.stop();
  await cluster.startController('amphora');
  await cluster.deleteService('web');
  await eventually(
    'every load balancer to go',
    async () => (await cloud.octavia.loadBalancers.all()).length === 0,
  );
});
