import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { connectKubernetes } from '@fairlead/controller';
import {
  FairleadError,
  type LoadBalancer,
  type Mark,
  type OwnedResource,
  type Service,
} from '@fairlead/core';
import { LIBRARY_NAMESPACE } from '@fairlead/core/internal';
import { deleteGarbage, findGarbage, listClusters, type GarbageOptions } from '@fairlead/operations';
import { hurriedClock } from '@fairlead/simulator';
import { simulateKubernetes } from '@fairlead/simulator/kubernetes';
import { expect, onTestFinished, test, vi } from 'vitest';

/** A simulated cluster, and a backend that is only a list of what it owns. */
async function setUp() {
  const k8s = await simulateKubernetes();
  const kubernetes = await connectKubernetes({
    kubeconfig: k8s.kubeconfigFile,
    runtime: { clock: hurriedClock },
  });
  onTestFinished(() => kubernetes.close().then(() => k8s.close()));
  let resources: OwnedResource[] = [];
  const loadBalancer = {
    listOwned: vi.fn(async () => [...resources]),
    ensureLoadBalancerDeleted: vi.fn(async ({ metadata }: Service) => {
      resources = resources.filter(({ marks }) => !marks.every(({ uid }) => uid === metadata.uid));
    }),
  };
  const mark = (name: string, clusterId = k8s.clusterId, uid = `uid-${name}`): Mark => ({
    uid,
    namespace: 'default',
    name,
    clusterId,
  });
  const options = (more: Partial<GarbageOptions> = {}) => ({
    loadBalancer: loadBalancer as unknown as LoadBalancer,
    clusterId: k8s.clusterId,
    kubernetes,
    ...more,
  });
  return {
    k8s,
    loadBalancer,
    mark,
    options,
    own: (id: string, marks: Mark[], more: Partial<OwnedResource> = {}) =>
      resources.push({ resource: 'load balancer', id, standing: 'owned', marks, ...more }),
    /** Makes a Service, and gives its mark. */
    live(name: string, { clusterId = k8s.clusterId, spec = {}, annotations = {} } = {}) {
      const manifest = {
        metadata: { name, annotations },
        spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
      };
      return mark(name, clusterId, k8s.applyService(manifest).metadata.uid);
    },
    collect: async (more?: Partial<GarbageOptions>) =>
      deleteGarbage(options(more), (await findGarbage(options(more))).orphans),
    deleted: () => loadBalancer.ensureLoadBalancerDeleted.mock.calls.map(([service]) => service.metadata.uid),
  };
}

test("only this cluster's marks without a Service are deleted, and finding deletes nothing", async () => {
  const { own, mark, live, options, collect, deleted } = await setUp();
  own('lb-1', [mark('gone')]);
  own('ip-1', [mark('gone')]);
  own('lb-2', [live('web')]);
  own('lb-3', [mark('theirs', 'other-cluster')]);
  own('lb-4', [live('classy', { spec: { loadBalancerClass: 'example.com/other' } })]);

  expect(await findGarbage(options())).toMatchObject({
    orphans: [{ service: 'default/gone', resources: [{ id: 'lb-1' }, { id: 'ip-1' }] }],
    spared: [],
    refusal: undefined,
  });
  expect(deleted()).toEqual([]);
  expect(await collect()).toEqual([{ service: 'default/gone', uid: 'uid-gone', result: 'deleted' }]);
  expect(deleted()).toEqual(['uid-gone']);
});

test('a Service is known by its UID: a namesake does not keep its predecessor alive, and is made known to the backend', async () => {
  const { own, mark, live, collect, loadBalancer } = await setUp();
  const successor = live('web');
  own('old', [mark('web')]);
  own('new', [successor]);
  await collect();
  const [[service, call], ...others] = loadBalancer.ensureLoadBalancerDeleted.mock.calls as any[];
  expect([service, others]).toEqual([
    { metadata: { uid: 'uid-web', namespace: 'default', name: 'web' }, spec: {} },
    [],
  ]);
  expect(call.services().map(({ metadata }: Service) => metadata.uid)).toEqual([successor.uid]);
});

test('a Service that is no longer a load balancer, and has no finalizer, has left garbage', async () => {
  const { own, live, collect, deleted } = await setUp();
  const changed = live('web', { spec: { type: 'NodePort' } });
  own('lb', [changed]);
  await collect();
  expect(deleted()).toEqual([changed.uid]);
});

test('kept addresses and look-alikes are listed apart and never deleted, even with all', async () => {
  const { own, mark, live, options, collect, deleted } = await setUp();
  own('kept', [mark('gone')], { standing: 'kept' });
  own('in-use', [live('web')], { standing: 'kept' });
  own('theirs', [mark('x', 'other-cluster')], { standing: 'kept' });
  own('look-alike', [], { standing: 'suspect' });
  expect(await findGarbage(options())).toMatchObject({
    orphans: [],
    kept: [{ id: 'kept' }],
    suspects: [{ id: 'look-alike' }],
  });
  await collect({ all: true, kubernetes: undefined });
  expect(deleted()).toEqual([]);
});

test.each([
  ['its id annotation', { annotations: { 'loadbalancer.openstack.org/load-balancer-id': 'LB-1' } }],
  ['loadBalancerIP', { spec: { loadBalancerIP: '192.0.2.1' } }],
  ['its status', {}],
])('a load balancer is spared for a guest with no mark that points to it by %s', async (how, guest) => {
  const { k8s, own, mark, live, options, collect, deleted } = await setUp();
  own('lb-1', [mark('owner')]);
  own('ip-1', [mark('owner')], { address: '192.0.2.1' });
  live('guest', guest);
  if (how === 'its status')
    k8s.patchService('guest', { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } });
  expect((await findGarbage(options())).spared).toMatchObject([
    { service: 'default/owner', reason: expect.stringContaining('default/guest') },
  ]);
  await collect();
  expect(deleted()).toEqual([]);
});

test('nothing that a live Service uses is listed, with or without a mark', async () => {
  const { k8s, own, mark, live, options } = await setUp();
  const { uid } = live('web', { annotations: { 'loadbalancer.openstack.org/load-balancer-id': 'by-id' } });
  live('proxied');
  live('pinned', { spec: { loadBalancerIP: '192.0.2.3' } });
  k8s.patchService('web', { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } });
  k8s.patchService('proxied', { status: { loadBalancer: { ingress: [{ hostname: '192.0.2.2.nip.io' }] } } });
  const standing = 'suspect' as const;
  own('by-id', [], { standing });
  for (const address of ['192.0.2.1', '192.0.2.2']) own(address, [], { standing, address });
  for (const name of [
    `lb-sg-${uid}-default-web`,
    `a${uid.replaceAll('-', '')}`.slice(0, 32),
    'kube_service_kubernetes_default_proxied',
  ])
    own(`id-${name}`, [], { standing, name });
  own('kept', [mark('gone')], { standing: 'kept', address: '192.0.2.3' });
  own('stray', [], { standing, name: 'kube_service_kubernetes_default_gone', address: '192.0.2.9' });
  expect(await findGarbage(options())).toMatchObject({ suspects: [{ id: 'stray' }], kept: [] });
});

test("a program's own load balancer is never garbage, even under the cluster's id", async () => {
  const { own, mark, options, collect, deleted } = await setUp();
  const library = { ...mark('web'), namespace: LIBRARY_NAMESPACE };
  own('lb', [library]);
  own('ip', [library], { standing: 'kept' });
  expect(await findGarbage(options())).toMatchObject({ orphans: [], kept: [] });
  await collect({ all: true, kubernetes: undefined });
  expect([deleted(), await listClusters(options().loadBalancer)]).toEqual([[], []]);
});

test('what a marked guest uses is shown as staying', async () => {
  const { own, mark, live, options } = await setUp();
  own('lb', [mark('owner'), live('guest', { spec: { loadBalancerIP: '192.0.2.1' } })]);
  own('ip', [mark('owner')], { address: '192.0.2.1' });
  own('group', [mark('owner')]);
  const [{ resources }] = (await findGarbage(options())).orphans;
  expect(resources.map(({ id, shared }) => [id, shared])).toEqual([
    ['lb', true],
    ['ip', true],
    ['group', false],
  ]);
});

test('a UID that a cloned cluster has marked too is spared', async () => {
  const { own, mark, collect, deleted } = await setUp();
  own('ours', [mark('web')]);
  own('theirs', [mark('web', 'clone')]);
  await collect();
  expect(deleted()).toEqual([]);
});

test('a Service that is made while the cloud is being listed is not garbage', async () => {
  const { live, loadBalancer, options } = await setUp();
  loadBalancer.listOwned.mockImplementationOnce(async () => [
    { resource: 'load balancer', id: 'lb', standing: 'owned', marks: [live('new')] },
  ]);
  expect((await findGarbage(options())).orphans).toEqual([]);
});

test('the second look skips what gained a user or grew, and takes nothing that was not agreed', async () => {
  const { own, mark, live, options, deleted } = await setUp();
  for (const name of ['joined', 'grown', 'same']) own(`lb-${name}`, [mark(name)]);
  const { orphans } = await findGarbage(options());
  live('guest', { annotations: { id: 'lb-joined' } });
  own('ip', [mark('grown')]);
  own('lb-later', [mark('later')]);
  const results = (await deleteGarbage(options(), orphans)).map(({ uid, result }) => `${uid} ${result}`);
  expect(results).toEqual(['uid-grown skipped', 'uid-joined skipped', 'uid-same deleted']);
  expect(deleted()).toEqual(['uid-same']);
});

test('if the Services cannot be listed, at either look, only all with no cluster named deletes', async () => {
  const { k8s, own, mark, options, collect, deleted } = await setUp();
  own('lb', [mark('web')]);
  const { orphans } = await findGarbage(options());
  await k8s.close();
  await expect(findGarbage(options())).rejects.toThrow('the Services cannot be listed');
  await expect(findGarbage(options({ kubernetes: undefined }))).rejects.toThrow(
    'the Services cannot be listed',
  );
  await expect(deleteGarbage(options(), orphans)).rejects.toThrow('the Services cannot be listed');
  expect(deleted()).toEqual([]);
  const neverAnswered = await connectKubernetes({
    master: k8s.url,
    env: {},
    runtime: { clock: hurriedClock },
  });
  onTestFinished(() => neverAnswered.close());
  await expect(collect({ all: true, kubernetes: neverAnswered })).rejects.toThrow('cannot be listed');
  expect(deleted()).toEqual([]);
  await collect({ all: true, kubernetes: undefined });
  expect(deleted()).toEqual(['uid-web']);
});

test.each([
  { type: 'reply', status: 200, body: '<html>Sign in to this network</html>' },
  { type: 'reply', status: 200, body: '{"metadata":{"resourceVersion":"7"},"items":[{"meta' },
  { type: 'reply', status: 200, body: '{}' },
  { type: 'reply', status: 200, body: '' },
  { type: 'reply', status: 200, body: '{', headers: { 'content-length': '99', connection: 'close' } },
  { type: 'reply', status: 404, body: '<html></html>' },
  { type: 'drop' },
] as const)('with all, a live cluster that gives %j loses nothing', async (fault) => {
  const { k8s, own, live, collect, deleted } = await setUp();
  own('lb', [live('web')]);
  k8s.intercept(() => fault);
  await expect(collect({ all: true })).rejects.toThrow('the Services cannot be listed');
  expect(deleted()).toEqual([]);
});

test.each([
  ['is silent', () => {}],
  ['stalls in its answer', (response: ServerResponse) => response.write('{"items":[')],
])('with all, a cluster that %s is not taken for gone', async (_, respond) => {
  const { own, mark, collect, deleted } = await setUp();
  own('lb', [mark('web')]);
  const server = createServer((_, response) => respond(response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const master = `http://127.0.0.1:${(server.address() as any).port}`;
  const runtime = { clock: hurriedClock, firstReplyMs: 20 };
  const kubernetes = await connectKubernetes({ master, env: {}, runtime });
  onTestFinished(() => kubernetes.close().then(() => void server.close().closeAllConnections()));
  const request = kubernetes.request.bind(kubernetes);
  kubernetes.request = (given) => request({ ...given, timeoutMs: 100 });
  await expect(collect({ all: true, kubernetes })).rejects.toThrow('cannot be listed');
  expect(deleted()).toEqual([]);
});

test('with all, a cluster that answered at the first look and not at the second loses nothing', async () => {
  const { k8s, own, mark, live, options, deleted } = await setUp();
  own('lb-1', [mark('gone')]);
  own('lb-2', [live('web')]);
  const { orphans } = await findGarbage(options({ all: true }));
  await k8s.close();
  await expect(deleteGarbage(options({ all: true }), orphans)).rejects.toThrow('cannot be listed');
  expect(deleted()).toEqual([]);
});

test('an explicit id that no Service confirms deletes nothing without all', async () => {
  const { own, mark, live, options, collect, deleted } = await setUp();
  own('lb-1', [mark('web', 'prod')]);
  own('lb-2', [live('web')]);
  expect((await findGarbage(options({ clusterId: 'prod' }))).refusal?.message).toContain(
    'confirms the id prod',
  );
  await expect(collect({ clusterId: 'prod' })).rejects.toThrow('confirms the id prod');
  expect(deleted()).toEqual([]);
  await collect({ clusterId: 'prod', all: true });
  expect(deleted()).toEqual(['uid-web']);
});

test('one live Service with the mark confirms an explicit id, and is spared even with all', async () => {
  const { own, mark, live, options, collect, deleted } = await setUp();
  own('lb-1', [mark('gone', 'prod')]);
  own('lb-2', [live('web', { clusterId: 'prod' })]);
  await collect({ clusterId: 'prod' });
  expect(deleted()).toEqual(['uid-gone']);
  expect((await findGarbage(options({ clusterId: 'prod', all: true }))).spared).toMatchObject([
    { service: 'default/web' },
  ]);
});

test('all deletions begin at once, even those that share a resource', async () => {
  const { own, mark, collect, loadBalancer } = await setUp();
  own(
    'lb',
    Array.from({ length: 100 }, (_, index) => mark(`old-${index}`)),
  );
  const held = Promise.withResolvers<void>();
  loadBalancer.ensureLoadBalancerDeleted.mockReturnValue(held.promise);
  const collecting = collect();
  await vi.waitFor(() => expect(loadBalancer.ensureLoadBalancerDeleted).toHaveBeenCalled(), 20_000);
  expect(loadBalancer.ensureLoadBalancerDeleted).toHaveBeenCalledTimes(100);
  held.resolve();
  await collecting;
});

test('one failed deletion holds up no other', async () => {
  const { own, mark, collect, loadBalancer } = await setUp();
  for (const name of ['a', 'b']) own(name, [mark(name)]);
  loadBalancer.ensureLoadBalancerDeleted.mockRejectedValueOnce(new FairleadError('failed', 'stuck'));
  expect(await collect()).toMatchObject([
    { result: 'failed', error: { message: 'stuck' } },
    { result: 'deleted' },
  ]);
});

test('a deletion that leaves its resource behind counts as failed', async () => {
  const { own, mark, collect, loadBalancer } = await setUp();
  own('lb', [mark('a')]);
  loadBalancer.ensureLoadBalancerDeleted.mockResolvedValueOnce();
  expect(await collect()).toMatchObject([
    { result: 'failed', error: { message: 'load balancer lb is still there' } },
  ]);
});

test('clusters are listed with their Services', async () => {
  const { own, mark, options } = await setUp();
  own('lb', [mark('a', 'one'), mark('b', 'one')]);
  own('ip', [mark('a', 'one')]);
  own('other', [mark('a', 'two')]);
  expect(await listClusters(options().loadBalancer)).toEqual([
    { clusterId: 'one', services: ['default/a', 'default/b'], resources: 2 },
    { clusterId: 'two', services: ['default/a'], resources: 1 },
  ]);
});
