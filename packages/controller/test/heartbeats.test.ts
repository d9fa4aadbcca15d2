import { requiredPermissions } from '@fairlead/controller';
import { testNode } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { service, startAll, startCluster, steppedClock } from './harness.ts';

const MONITORED = { monitored: 'true' };

/** Every Service without that annotation asks for the silent nodes, as a pool with no monitor does. */
async function start(count = 3) {
  const names = Array.from({ length: count }, (_, index) => `n${index}`);
  const k8s = await startCluster(names.map((name, index) => testNode(name, `10.0.0.${index + 1}`)));
  for (const name of names) k8s.renewNodeLease(name);
  const clock = steppedClock();
  const all = await startAll({ runtime: { clock } }, k8s);
  let silent: ReadonlySet<string> | undefined;
  all.cloud.before = ({ service, call }) => {
    if (!service.metadata.annotations?.monitored) silent = call.silentNodes!();
  };
  const requests = (verb: string) => k8s.requestCounts()[`${verb} leases`] ?? 0;
  return {
    ...all,
    clock,
    names,
    requests,
    silent: () => [...(silent ?? [])],
    async serve(name: string, annotations?: Record<string, string>) {
      k8s.applyService(service(name, {}, annotations));
      await k8s.addressOf(name);
    },
    /** Resolves once the controller has seen them. */
    async renew(...kubelets: string[]) {
      await k8s.until(() => requests('watch') > 0);
      for (const name of kubelets) k8s.renewNodeLease(name);
      await all.barrier();
    },
  };
}

test('a node is silent 15 s after its last heartbeat and back with its next, for the Services that ask', async () => {
  const { k8s, cloud, clock, serve, renew, silent, requests } = await start();
  await Promise.all([serve('web'), serve('watched', MONITORED)]);
  await renew('n0', 'n1', 'n2');
  await clock.advance(10_000);
  await renew('n0', 'n1');
  await clock.advance(5000);
  expect([silent(), requests('get')]).toEqual([[], 0]);
  await clock.advance(500);
  await k8s.until(() => cloud.methods('web').length === 2);
  expect([silent(), requests('get')]).toEqual([['n2'], 1]);
  await renew('n2');
  await k8s.until(() => cloud.methods('web').length === 3);
  expect([silent(), cloud.methods('watched')]).toEqual([[], ['ensure']]);
});

test('the Leases are watched only while a Service asks', async () => {
  const { k8s, cloud, clock, serve, requests } = await start();
  await serve('watched', MONITORED);
  const watches = k8s.openWatches();
  expect(requests('list')).toBe(0);
  await serve('web');
  await k8s.until(() => requests('watch') === 1);
  k8s.patchService('web', { metadata: { annotations: MONITORED } });
  await k8s.until(() => cloud.methods('web').length === 2);
  await clock.advance(1000);
  await k8s.until(() => k8s.openWatches() === watches);
});

test('a watch that lags makes no node silent', async () => {
  const { k8s, clock, names, serve, renew, silent, requests, barrier } = await start();
  await serve('web');
  await renew(...names);
  const release = k8s.holdWatches();
  for (const name of names) k8s.renewNodeLease(name);
  await clock.advance(15_500);
  await k8s.until(() => requests('get') === 3);
  await clock.advance(30_000);
  release();
  await barrier();
  expect(silent()).toEqual([]);
});

test('after the API server was away, every kubelet gets its full time again', async () => {
  const { k8s, replica, clock, names, serve, renew, silent, requests } = await start();
  await serve('web');
  await renew(...names);
  k8s.intercept(() => ({ type: 'fail', status: 503 }));
  await clock.advance(15_500);
  await k8s.until(
    () => replica.logs.filter((line) => line.includes("cannot read a Node's Lease")).length === 3,
  );
  await clock.advance(20_000);
  k8s.intercept(undefined);
  await renew('n0', 'n1');
  await clock.advance(10_000);
  await renew('n0', 'n1');
  expect([silent(), requests('get')]).toEqual([[], 3]);
  await clock.advance(5500);
  await k8s.until(() => silent().join() === 'n2');
});

test('many that fall silent together, and one that was never heard, are left to Kubernetes', async () => {
  const { clock, names, serve, renew, silent, requests } = await start(12);
  await serve('web');
  await renew(...names.slice(1));
  for (let round = 0; round < 5; round++) {
    await clock.advance(10_000);
    await renew(...names.slice(5));
  }
  await renew(...names.slice(1));
  expect([silent(), requests('get')]).toEqual([[], 0]);
});

test('without the right Services are served, the log says so once, and doctor can name it', async () => {
  const { k8s, replica, clock, serve, requests } = await start();
  k8s.intercept(({ label }) => (label === 'list leases' ? { type: 'fail', status: 403 } : undefined));
  await serve('web');
  await k8s.until(() => replica.logs.some((line) => line.includes("watching the Nodes' Leases")));
  await clock.advance(60_000);
  expect(requests('list')).toBe(1);
  const leases = requiredPermissions().filter(({ resource }) => resource === 'leases');
  expect(leases.map(({ verb, namespace, optional }) => [verb, namespace, optional].join())).toEqual([
    'get,kube-node-lease,true',
    'list,kube-node-lease,true',
    'watch,kube-node-lease,true',
    'get,kube-system,',
    'update,kube-system,',
    'create,kube-system,',
  ]);
});
