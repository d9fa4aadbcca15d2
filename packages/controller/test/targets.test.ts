import { requiredPermissions, type ControllerOptions } from '@fairlead/controller';
import { systemClock } from '@fairlead/core';
import { standingOf } from '@fairlead/core/internal';
import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { service, skippingClock, startAll, startCluster } from './harness.ts';

const GATE = 'fairlead/in-service';
const LOCAL = { externalTrafficPolicy: 'Local' };
const PODS = { 'fairlead/targets': 'pods' };
const tainted = (key: string) => ({ spec: { taints: [{ key, effect: 'NoSchedule' }] } });
const SCALED_AWAY = tainted('ToBeDeletedByClusterAutoscaler');

/** Pod `p<n>` at 10.244.0.<n>. */
const endpoint = (pod: number, nodeName: string, conditions: object = {}) => ({
  addresses: [`10.244.0.${pod}`],
  nodeName,
  conditions,
  targetRef: { kind: 'Pod', name: `p${pod}` },
});
const UNREADY = { ready: false, serving: false };
const ENDING = { ready: false, serving: true, terminating: true };
const slice = (owner: string, endpoints: object[], name = owner, port = 8080) => ({
  metadata: { name, labels: { 'kubernetes.io/service-name': owner } },
  ports: [{ name: '', port }],
  endpoints,
});

async function start(
  options: Partial<ControllerOptions> = {},
  cluster?: Awaited<ReturnType<typeof startCluster>>,
) {
  const all = await startAll(options, cluster);
  const { k8s, cloud } = all;
  const lastCall = (name: string) => cloud.calls.findLast((call) => call.name === name)!.call;
  return {
    ...all,
    lastCall,
    serve: (...given: Parameters<typeof service>) => (
      k8s.applyService(service(...given)),
      k8s.addressOf(given[0])
    ),
    /** Resolves to the call that a change brings about. */
    async passAfter(change: () => unknown, name = 'web') {
      const before = cloud.methods(name).length;
      change();
      await k8s.until(() => cloud.methods(name).length > before);
      return lastCall(name);
    },
  };
}

describe('Nodes', () => {
  const ready = (status: string, message?: string) => ({
    status: { conditions: [{ type: 'Ready', status, message }] },
  });

  test.each([
    ['the autoscaler', SCALED_AWAY, 'ending'],
    ['Karpenter', tainted('karpenter.sh/disrupted'), 'ending'],
    [
      'Cluster API',
      { spec: { ...tainted('node.cluster.x-k8s.io/outdated-revision').spec, unschedulable: true } },
      'ending',
    ],
    ['Gardener', { status: { conditions: [{ type: 'Terminating', status: 'True' }] } }, 'ending'],
    ['a graceful shutdown', ready('False', 'node is shutting down'), 'ending'],
    ['out-of-service', tainted('node.kubernetes.io/out-of-service'), 'off'],
    ['a silent kubelet', ready('Unknown'), 'silent'],
  ])('the sign of %s reaches the backend, and so does its withdrawal', async (_, patch, sign) => {
    const { k8s, serve, passAfter } = await start();
    await serve('web');
    const call = await passAfter(() => k8s.patchNode('b', patch));
    expect([call.priority, standingOf(call.clusterNodes!().all[1]!).sign]).toEqual(['normal', sign]);
    const back = await passAfter(() => k8s.applyNode(testNode('b', '10.0.0.2')));
    expect(standingOf(back.clusterNodes!().all[1]!).state).toBe('active');
  });

  test('one that registers before it can serve starts a pass only once it can', async () => {
    const { k8s, cloud, serve, passAfter, barrier } = await start();
    await serve('web');
    const node = testNode('c', '10.0.0.3');
    k8s.applyNode({ ...node, status: { ...node.status, ...ready('False').status } });
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure']);
    expect((await passAfter(() => k8s.applyNode(node))).clusterNodes!().all).toHaveLength(3);
  });

  test('a deleted one is passed on as it last was', async () => {
    const { k8s, serve, passAfter } = await start();
    await serve('web');
    await passAfter(() => k8s.patchNode('b', SCALED_AWAY));
    const { all, departed } = (await passAfter(() => k8s.deleteNode('b'))).clusterNodes!();
    expect([all.length, departed]).toMatchObject([1, [{ metadata: { name: 'b' }, ...SCALED_AWAY }]]);
  });

  test("a leaving one has drained after the period, unless it has a Local Service's only pod", async () => {
    const { k8s, serve, lastCall } = await start({ nodeDrainMs: 1000 });
    const drained = () => [...lastCall('web').clusterNodes!().drained!];
    k8s.applyNode(testNode('c', '10.0.0.3'));
    k8s.applyEndpointSlice(slice('web', [endpoint(1, 'b')]));
    await serve('web', LOCAL);
    for (const name of ['b', 'c']) k8s.patchNode(name, SCALED_AWAY);
    await k8s.until(() => drained().length > 0);
    expect(drained()).toEqual(['c']);
    k8s.applyEndpointSlice(slice('web', [endpoint(2, 'a')]));
    await k8s.until(() => drained().length === 2);
    k8s.patchNode('a', SCALED_AWAY);
    await k8s.until(() => drained().length === 0);
  });

  test('changes merge, and the Services that lose traffic go first', async () => {
    // A moment for gathering that lasts until the test ends it.
    let gathering = Promise.withResolvers<void>();
    const sleep = (ms: number, signal?: AbortSignal) =>
      ms === 25 ? gathering.promise : systemClock.sleep(ms, signal);
    const { k8s, cloud, serve, lastCall } = await start({ runtime: { clock: { ...systemClock, sleep } } });
    k8s.applyEndpointSlice(slice('elsewhere', [endpoint(1, 'a')]));
    k8s.applyEndpointSlice(slice('there', [endpoint(2, 'b')]));
    for (const [name, spec] of [
      ['elsewhere', LOCAL],
      ['cluster', {}],
      ['there', LOCAL],
    ] as const)
      await serve(name, spec);
    await k8s.until(() => k8s.events().length === 6);
    k8s.patchNode('b', SCALED_AWAY);
    k8s.applyNode(testNode('c', '10.0.0.3'));
    await k8s.until(() => lastCall('there').clusterNodes!().all.length === 3);
    gathering.resolve();
    gathering = Promise.withResolvers();
    await k8s.until(() => cloud.calls.length === 6);
    expect(cloud.calls.slice(3).map(({ name }) => name)).toEqual(['there', 'cluster', 'elsewhere']);
  });
});

describe('EndpointSlices', () => {
  test('are watched only while a Service needs them, and all pods only once one lists the gate', async () => {
    const k8s = await startCluster();
    const watches: string[] = [];
    k8s.intercept(
      ({ verb, resource, query }) =>
        void (verb === 'watch' && watches.push(`${resource} ${query.get('fieldSelector') ?? ''}`.trim())),
    );
    const { serve } = await start({}, k8s);
    await serve('web');
    await k8s.until(() => k8s.openWatches() === 3);
    expect(new Set(watches)).toEqual(new Set(['nodes', 'services', 'pods status.phase=Pending']));
    k8s.patchService('web', { spec: LOCAL });
    await k8s.until(() => k8s.openWatches() === 4);
    k8s.deleteService('web');
    await k8s.until(() => k8s.openWatches() === 3);
  });

  test('give the union of the slices, without pods that do not answer', async () => {
    const { k8s, serve, lastCall } = await start();
    const gone = { ...UNREADY, terminating: true };
    k8s.applyEndpointSlice(
      slice('web', [
        endpoint(1, 'a'),
        endpoint(2, 'a', ENDING),
        endpoint(3, 'b', UNREADY),
        endpoint(4, 'b', gone),
      ]),
    );
    k8s.applyEndpointSlice(
      slice(
        'web',
        [endpoint(1, 'a'), endpoint(5, 'b', { ready: true, serving: false }), { addresses: ['example.com'] }],
        'web-2',
      ),
    );
    k8s.applyEndpointSlice(slice('other', [endpoint(6, 'b')]));
    k8s.applyEndpointSlice({ ...slice('web', [], 'web-3'), endpoints: null, ports: null });
    await serve('web', LOCAL);
    expect(lastCall('web').endpoints!()).toEqual([
      { address: '10.244.0.1', nodeName: 'a', ports: { '': 8080 }, state: 'ready' },
      { address: '10.244.0.2', nodeName: 'a', ports: { '': 8080 }, state: 'terminating' },
      { address: '10.244.0.5', nodeName: 'b', ports: { '': 8080 }, state: 'ready' },
    ]);
  });

  test('start a pass when a pod of a Local Service moves, and none when its node gets another', async () => {
    const { k8s, cloud, serve, passAfter, lastCall, barrier } = await start();
    k8s.applyEndpointSlice(slice('web', [endpoint(1, 'a')]));
    await Promise.all([serve('web', LOCAL), serve('plain')]);
    k8s.applyEndpointSlice(slice('web', [endpoint(1, 'a'), endpoint(2, 'a')]));
    k8s.applyEndpointSlice(slice('plain', [endpoint(3, 'a')]));
    await k8s.until(() => lastCall('web').endpoints!()!.length === 2);
    await barrier();
    expect([cloud.methods('web'), cloud.methods('plain')]).toEqual([['ensure'], ['ensure']]);
    const call = await passAfter(() =>
      k8s.applyEndpointSlice(slice('web', [endpoint(1, 'a', ENDING), endpoint(4, 'b')])),
    );
    expect(call.priority).toBe('normal');
    expect((await passAfter(() => k8s.deleteEndpointSlice('web'))).endpoints!()).toEqual([]);
  });

  test('start a pass for each pod and port under fairlead/targets: pods', async () => {
    const { k8s, serve, passAfter } = await start();
    await serve('web', {}, PODS);
    await passAfter(() => k8s.applyEndpointSlice(slice('web', [endpoint(1, 'a')])));
    await passAfter(() => k8s.applyEndpointSlice(slice('web', [endpoint(2, 'a')])));
    const call = await passAfter(() => k8s.applyEndpointSlice(slice('web', [endpoint(2, 'a')], 'web', 9090)));
    expect(call.endpoints!()).toMatchObject([{ address: '10.244.0.2', ports: { '': 9090 } }]);
  });

  test('are done without while the role forbids them, and are used once it allows them', async () => {
    const [k8s, clock] = [await startCluster(), skippingClock()];
    const required = requiredPermissions()
      .filter(({ optional }) => !optional)
      .map(({ resource }) => resource);
    let isGranted = false;
    k8s.intercept(({ resource }) =>
      isGranted || required.includes(resource) ? undefined : { type: 'fail', status: 403 },
    );
    const { serve, lastCall, passAfter, replica, condition } = await start({ runtime: { clock } }, k8s);
    await Promise.all([serve('web', LOCAL), serve('more', LOCAL)]);
    expect([lastCall('web').endpoints!(), condition('web')!.status]).toEqual([undefined, 'True']);
    expect(replica.logs.filter((line) => /^(warn|error)/.test(line))).toEqual([]);
    expect(replica.logs.filter((line) => line.includes('EndpointSlices'))).toHaveLength(1);

    isGranted = true;
    clock.skip(5 * 60_000);
    expect((await passAfter(() => k8s.deleteNode('b'))).endpoints!()).toEqual([]);
    await k8s.until(() => lastCall('more').endpoints!());
    isGranted = false;
    const call = await passAfter(() => k8s.dropWatches());
    await k8s.until(() => call.endpoints!() === undefined);
  });
});

describe('the readiness gate', () => {
  const pod = (phase: string, conditions: Record<string, string> = {}, gates = [GATE]) => ({
    metadata: { name: 'p1' },
    spec: { readinessGates: gates.map((conditionType) => ({ conditionType })) },
    status: { phase, conditions: Object.entries(conditions).map(([type, status]) => ({ type, status })) },
  });
  const WAITING = { ContainersReady: 'True', Ready: 'False' };

  async function gated(options: Partial<ControllerOptions> = {}) {
    const [k8s, clock] = [await startCluster(), skippingClock()];
    k8s.applyPod(pod('Pending'));
    k8s.applyEndpointSlice(slice('web', [endpoint(1, 'a', UNREADY)]));
    const all = await start({ runtime: { clock }, ...options }, k8s);
    const gate = () => (k8s.getPod('p1')!.status as any).conditions.find(({ type }: any) => type === GATE);
    return { ...all, clock, gate };
  }

  test('opens only once the pod is a member, which it stays while the kubelet catches up', async () => {
    const { k8s, cloud, serve, passAfter, barrier, gate } = await gated();
    await serve('web', {}, PODS);
    const adding = Promise.withResolvers<void>();
    cloud.before = ({ name }) => (name === 'web' ? adding.promise : undefined);
    const waiting = pod('Running', WAITING);
    Object.assign(waiting.status.conditions[1]!, { reason: 'ReadinessGatesNotReady' });
    const call = await passAfter(() => k8s.applyPod(waiting));
    expect(call.endpoints!()).toMatchObject([{ address: '10.244.0.1', state: 'gated' }]);
    await barrier();
    expect(gate()).toBeUndefined();

    adding.resolve();
    expect(await k8s.until(gate)).toMatchObject({ status: 'True', reason: 'InService' });
    await barrier();
    expect(call.endpoints!()).toHaveLength(1);
    expect((k8s.getPod('p1')!.status as any).conditions).toHaveLength(3);

    // A lost node leaves ContainersReady as it was.
    await passAfter(() => k8s.applyPod(pod('Running', { ...WAITING, [GATE]: 'True' })));
    expect(call.endpoints!()).toEqual([]);
  });

  test('sends nothing to a pod that another gate holds', async () => {
    const { k8s, serve, lastCall, barrier, gate } = await gated();
    await serve('web', {}, PODS);
    k8s.applyPod(pod('Running', WAITING, [GATE, 'example.com/warm']));
    await barrier();
    expect([lastCall('web').endpoints!(), gate()]).toEqual([[], undefined]);
    k8s.applyPod(pod('Running', { ...WAITING, 'example.com/warm': 'True' }, [GATE, 'example.com/warm']));
    await k8s.until(gate);
  });

  test.each([{}, LOCAL])(
    'with nodes as members and %j, opens once the Service has an address',
    async (spec) => {
      const { k8s, cloud, gate } = await gated();
      const building = Promise.withResolvers<void>();
      cloud.before = ({ name }) => (name === 'web' ? building.promise : undefined);
      k8s.applyService(service('web', spec));
      await k8s.until(() => cloud.calls[0]);
      k8s.applyPod(pod('Running', WAITING));
      await k8s.until(() => k8s.requestCounts()['watch endpointslices']);
      expect(gate()).toBeUndefined();
      building.resolve();
      expect((await k8s.until(gate)).reason).toBe('InService');
    },
  );

  test('opens at the time limit, with a warning', async () => {
    const { k8s, cloud, clock, serve, passAfter, reasons, gate } = await gated();
    await serve('web', {}, PODS);
    cloud.before = () => Promise.reject(new Error('down'));
    await passAfter(() => k8s.applyPod(pod('Running', WAITING)));
    clock.skip(5 * 60_000);
    expect((await k8s.until(gate)).reason).toBe('TimedOut');
    await k8s.until(() => reasons('web').includes('ReadinessGateTimedOut'));
  });

  test('opens for a pod that no load balancer serves', async () => {
    const { k8s, clock, gate } = await gated();
    k8s.applyPod(pod('Running', WAITING));
    await k8s.until(() => k8s.requestCounts()['watch endpointslices']);
    clock.skip(10_000);
    expect((await k8s.until(gate)).reason).toBe('NoLoadBalancer');
  });

  test('opens for a pod that began to wait while no controller ran', async () => {
    const k8s = await startCluster();
    k8s.applyPod(pod('Running', WAITING));
    k8s.applyEndpointSlice(slice('web', [endpoint(1, 'a', UNREADY)]));
    k8s.applyService(service('web'));
    await start({}, k8s);
    await k8s.until(() => JSON.stringify(k8s.getPod('p1')).includes('InService'));
  });
});
