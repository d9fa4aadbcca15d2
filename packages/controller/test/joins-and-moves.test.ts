import { FairleadError, notices } from '@fairlead/core';
import { expect, test } from 'vitest';
import { service, startAll, steppedClock } from './harness.ts';

test('a guest gets a pass, even in back-off, when its host appears, changes or goes', async () => {
  const { k8s, cloud, condition, barrier } = await startAll({ runtime: { clock: steppedClock() } });
  const noHost = new FairleadError('refused', 'no host yet', { retryable: true });
  cloud.before = ({ name }) =>
    name === 'guest' && !k8s.getService('host')?.status?.loadBalancer?.ingress
      ? Promise.reject(noHost)
      : undefined;
  k8s.applyService(service('guest', {}, { 'fairlead/join': 'host' }));
  await k8s.until(() => condition('guest')?.reason === 'Refused');
  k8s.applyService(service('host'));
  await k8s.addressOf('guest');
  await barrier();
  const passes = cloud.methods('guest').length;
  k8s.patchService('host', { metadata: { labels: { team: 'shop' } } });
  await barrier();
  expect(cloud.methods('guest')).toHaveLength(passes);
  k8s.patchService('host', { metadata: { annotations: { 'fairlead/share-with': 'other' } } });
  await k8s.until(() => cloud.methods('guest').length > passes);
  k8s.deleteService('host');
  await k8s.until(() => condition('guest')?.reason === 'Refused');
});

test('a move that waits is told once, and its later stages are no drift', async () => {
  const clock = steppedClock();
  const { k8s, cloud, condition, reasons, barrier } = await startAll({
    driftIntervalMs: 60_000,
    runtime: { clock },
  });
  const pending = {
    status: {},
    applied: [],
    notices: [notices.movePending('blue', 'its offer.')],
    againAfterMs: 5000,
  };
  cloud.before = ({ name }) => (name === 'web' ? pending : undefined);
  k8s.applyService(service('web', {}, { 'fairlead/move-from': 'blue' }));
  await k8s.until(() => condition('web')?.reason === 'MovePending');
  await barrier();
  const version = k8s.getService('web')!.metadata.resourceVersion;
  await clock.advance(20_000);
  await barrier();
  expect(cloud.methods('web').length).toBeGreaterThan(3);
  expect(k8s.getService('web')!.metadata.resourceVersion).toBe(version);
  expect(reasons('web').sort()).toEqual(['EnsuringLoadBalancer', 'MovePending']);

  cloud.before = () => ({ againAfterMs: 600_000 });
  await clock.advance(5000);
  await k8s.addressOf('web');
  await barrier();
  cloud.before = () => ({
    applied: [{ action: 'update', resource: 'members', summary: 'remove the old members' }],
  });
  await clock.advance(35_000);
  await k8s.until(() => reasons('web').includes('UpdatedLoadBalancer'));
  expect(reasons('web')).not.toContain('RepairedLoadBalancer');
});
