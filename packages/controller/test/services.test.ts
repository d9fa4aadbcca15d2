import { randomUUID } from 'node:crypto';
import { finalizerFor, listEligibleNodes, connectKubernetes } from '@fairlead/controller';
import { FairleadError, Secrets, systemClock, warning } from '@fairlead/core';
import { refusal } from '@fairlead/core/internal';
import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { FINALIZER, memoryCloud, service, startAll, startCluster, startReplica } from './harness.ts';

const gate = () => Promise.withResolvers<void>();

describe('a Service', () => {
  test('gets its finalizer before the cloud is asked, then status, annotations, condition and Events', async () => {
    const { k8s, cloud, condition, reasons } = await startAll();
    let during: unknown;
    cloud.before = () => {
      during = [k8s.getService('web')!.metadata.finalizers, condition('web')?.reason];
      return { annotations: { 'test/id': '7', 'test/old': null } };
    };
    k8s.applyService(service('web', {}, { 'test/old': 'x', mine: 'y' }));
    await k8s.until(() => reasons('web').length === 2);

    expect(during).toEqual([[FINALIZER], 'Provisioning']);
    expect(k8s.getService('web')!.status!.loadBalancer).toEqual({
      ingress: [{ ip: '198.51.100.1', ipMode: 'VIP' }],
    });
    expect(k8s.getService('web')!.metadata.annotations).toEqual({ 'test/id': '7', mine: 'y' });
    expect(condition('web')).toMatchObject({ status: 'True', reason: 'Ready' });
    expect(reasons('web')).toEqual(['EnsuringLoadBalancer', 'EnsuredLoadBalancer']);
    expect(k8s.requestCounts()['patch services/status']).toBe(2);
  });

  test('starts no pass for our own patches, or for fields that no backend uses', async () => {
    const { k8s, cloud, barrier } = await startAll();
    cloud.before = () => ({ annotations: { 'test/id': '7' } });
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    const lastApplied = { 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    k8s.patchService('web', {
      metadata: { labels: { a: 'b' }, annotations: lastApplied },
      spec: { selector: { a: 'b' } },
    });
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure']);
  });

  test.each([
    [{ spec: { sessionAffinity: 'ClientIP' } }],
    [{ spec: { loadBalancerIP: '198.51.100.9' } }],
    [{ spec: { loadBalancerSourceRanges: ['10.0.0.0/8'] } }],
    [{ spec: { externalTrafficPolicy: 'Local' } }],
    [{ spec: { ports: [{ port: 443 }] } }],
    [{ metadata: { annotations: { 'test/method': 'LEAST_CONNECTIONS' } } }],
  ])('passes the edit %j to the backend', async (patch) => {
    const { k8s, cloud } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    k8s.patchService('web', patch);
    expect((await k8s.until(() => cloud.calls[1])).service).toMatchObject(patch);
  });

  test('shows the next pass our own writes while the watch lags', async () => {
    const { k8s, cloud } = await startAll({ driftIntervalMs: 500 });
    let resume = () => {};
    cloud.before = () => {
      resume = k8s.holdWatches();
      return { annotations: { 'test/id': '7' } };
    };
    k8s.applyService(service('web'));
    const { service: seen } = await k8s.until(() => cloud.calls[2]);
    expect(seen.metadata.annotations).toEqual({ 'test/id': '7' });
    expect(seen.status?.loadBalancer?.ingress).toHaveLength(1);
    expect(k8s.requestCounts()['patch services/status']).toBe(2);
    resume();
  });

  test('keeps an annotation that a person edited during the pass', async () => {
    const { k8s, cloud } = await startAll();
    const building = gate();
    cloud.before = async ({ name, service }) => {
      if (name !== 'web' || service.metadata.annotations) return;
      await building.promise;
      return { annotations: { 'test/id': 'ours' } };
    };
    k8s.applyService(service('web'));
    await k8s.until(() => cloud.calls[0]);
    k8s.patchService('web', { metadata: { annotations: { 'test/id': 'theirs' } } });
    k8s.applyService(service('later'));
    await k8s.addressOf('later');
    building.resolve();
    await k8s.until(() => cloud.methods('web').length === 2);
    expect(k8s.getService('web')!.metadata.annotations).toEqual({ 'test/id': 'theirs' });
  });

  const managed = (manager: string, subresource?: string) => ({
    managedFields: [
      {
        manager,
        subresource,
        fieldsV1: { 'f:metadata': { 'f:annotations': { '.': {}, 'f:test/id': {}, 'f:test/old': {} } } },
      },
    ],
  });
  const applied = JSON.stringify({ metadata: { annotations: { 'test/id': 'old', 'test/old': 'x' } } });
  test.each<[string, any, boolean]>([
    ['server-side apply', managed('argocd-controller'), false],
    ['kubectl annotate', managed('kubectl-annotate'), false],
    [
      'kubectl apply',
      { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': applied } },
      false,
    ],
    ['upstream', managed('openstack-cloud-controller-manager'), true],
    ['a program that embeds Fairlead', managed('mine', 'status'), true],
  ])('with annotations that %s set, rewrites them: %#', async (_, metadata, rewritten) => {
    const { k8s, cloud } = await startAll();
    cloud.before = () => ({ annotations: { 'test/id': 'new', 'test/old': null, 'test/more': 'y' } });
    const annotations = { 'test/id': 'old', 'test/old': 'x', ...metadata.annotations };
    k8s.applyService({ ...service('web'), metadata: { name: 'web', ...metadata, annotations } });
    await k8s.addressOf('web');
    expect(k8s.getService('web')!.metadata.annotations).toEqual({
      ...(rewritten ? { 'test/id': 'new' } : annotations),
      'test/more': 'y',
    });
  });

  test('gets the later pass that the backend asks for, and no more', async () => {
    const { k8s, cloud, barrier } = await startAll();
    cloud.before = () => (cloud.calls.length < 3 ? { againAfterMs: 2000 } : {});
    k8s.applyService(service('web'));
    await k8s.until(() => cloud.calls.length === 3);
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure', 'update', 'update']);
  });

  test('never waits for another Service, nor for Events', async () => {
    const { k8s, cloud } = await startAll();
    const [all, events] = [gate(), gate()];
    k8s.intercept(({ resource }) =>
      resource === 'events' ? events.promise.then(() => undefined) : undefined,
    );
    cloud.before = () => (cloud.calls.length === 60 ? all.resolve() : all.promise);
    const names = Array.from({ length: 60 }, (_, index) => `web-${index}`);
    for (const name of names) k8s.applyService(service(name));
    expect(new Set(await Promise.all(names.map((name) => k8s.addressOf(name)))).size).toBe(60);
    expect(k8s.events()).toEqual([]);
    events.resolve();
  });

  test('is passed along with the other Services of type LoadBalancer', async () => {
    const { k8s, cloud } = await startAll();
    k8s.applyService(service('inside', { type: 'ClusterIP' }));
    k8s.applyService(service('theirs', { loadBalancerClass: 'example.com/other' }));
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    expect(cloud.calls.map(({ name }) => name)).toEqual(['web']);
    expect(cloud.calls[0]!.call.services!().map(({ metadata }) => metadata.name)).toEqual(['theirs', 'web']);
  });
});

describe('the condition', () => {
  const NARROWED = { spec: { loadBalancerSourceRanges: ['10.0.0.0/8'] } };
  async function stuck() {
    const all = await startAll();
    all.k8s.applyService(service('web'));
    await all.k8s.addressOf('web');
    const passes = [gate(), gate()];
    all.cloud.before = ({ name, call }) => {
      if (name !== 'web') return;
      call.onWaiting!('the load balancer to leave PENDING_UPDATE');
      return passes[all.cloud.methods('web').length - 2]?.promise;
    };
    return { ...all, passes };
  }

  test('leaves True as soon as an edit has to wait, and says for what', async () => {
    const { k8s, cloud, condition, passes } = await stuck();
    k8s.patchService('web', NARROWED);
    await k8s.until(() => condition('web')?.status === 'False');
    expect(condition('web')).toMatchObject({
      reason: 'Updating',
      message: 'Waiting for the load balancer to leave PENDING_UPDATE.',
    });
    cloud.calls[1]!.call.onWaiting!('the cloud to update listener TCP:80');
    await k8s.until(() => condition('web')?.message === 'Waiting for the cloud to update listener TCP:80.');
    passes[0]!.resolve();
    await k8s.until(() => condition('web')?.status === 'True');
  });

  test('stays True while members follow the nodes, but not once an edit waits behind them', async () => {
    const { k8s, cloud, condition, passes, barrier } = await stuck();
    k8s.deleteNode('b');
    await k8s.until(() => cloud.calls[1]);
    await barrier();
    expect(condition('web')!.status).toBe('True');

    k8s.patchService('web', NARROWED);
    await k8s.until(() => condition('web')?.status === 'False');
    const seen = new Set<string>();
    const stop = k8s.onChange(() => seen.add(condition('web')!.status));
    passes[0]!.resolve();
    await k8s.until(() => cloud.methods('web').length === 3);
    await barrier();
    stop();
    expect([...seen]).toEqual(['False']);
    passes[1]!.resolve();
    await k8s.until(() => condition('web')?.status === 'True');
  });

  test('is not written for an edit that needs no work', async () => {
    const { k8s, cloud, reasons } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    k8s.patchService('web', { metadata: { annotations: { team: 'shop' } } });
    await k8s.until(() =>
      k8s.events('web').some(({ reason, count }) => reason === 'EnsuredLoadBalancer' && count === 2),
    );
    expect([cloud.calls.length, reasons('web').length, k8s.requestCounts()['patch services/status']]).toEqual(
      [2, 2, 2],
    );
  });
});

describe('failures', () => {
  test('a refused Service is told the cause and the fix, holds up no other, and recovers when edited', async () => {
    const { k8s, cloud, condition } = await startAll({ runtime: { clock: systemClock } });
    cloud.before = ({ service }) => {
      if (service.metadata.annotations?.bad)
        throw new FairleadError('invalid', 'bad is set', { fix: 'Remove it.' });
    };
    k8s.applyService(service('bad', {}, { bad: 'yes' }));
    k8s.applyService(service('good'));
    await k8s.addressOf('good');
    const event = await k8s.until(() => k8s.events('bad').find(({ type }) => type === 'Warning'));
    await k8s.until(() => condition('bad')?.reason === 'InvalidService');
    expect(event).toMatchObject({ reason: 'SyncLoadBalancerFailed', message: 'bad is set. Remove it.' });
    expect(condition('bad')).toMatchObject({ status: 'False', message: 'bad is set. Remove it.' });
    expect(cloud.methods('bad')).toEqual(['ensure']);

    k8s.patchService('bad', { metadata: { annotations: { bad: null } } });
    await k8s.until(() => condition('bad')?.status === 'True');
  });

  test('retries back off, honour Retry-After, and raise the count of one Event', async () => {
    const pauses: number[] = [];
    const sleep = (ms: number, signal?: AbortSignal) => (pauses.push(ms), systemClock.sleep(1, signal));
    const { k8s, cloud } = await startAll({ runtime: { clock: { ...systemClock, sleep } } });
    cloud.before = () => {
      const retryAfterMs = cloud.calls.length === 4 ? 77_000 : undefined;
      if (cloud.calls.length < 5) throw new FairleadError('throttled', 'slow down', { retryAfterMs });
    };
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    // The controller's other timers are whole tens of seconds.
    const long = pauses.filter((ms) => ms >= 1000 && ms % 10_000 !== 0);
    expect(long.map((ms, index) => (index < 3 ? 2 ** Math.floor(Math.log2(ms / 1000)) : ms))).toEqual([
      1, 2, 4, 77_000,
    ]);
    await k8s.until(() => k8s.events('web').some(({ reason }) => reason === 'EnsuredLoadBalancer'));
    expect(k8s.events('web').filter(({ type }) => type === 'Warning')).toMatchObject([{ count: 4 }]);
  });

  test('a refusal that repeats with a fresh id is one Event, counted, with the latest message', async () => {
    const { k8s, cloud, reasons } = await startAll();
    const messages = Array.from(
      { length: 4 },
      () => `400 no such provider (req-${randomUUID()}) at ${new Date().toISOString()}`,
    );
    cloud.before = () => {
      if (cloud.calls.length <= 4) throw new FairleadError('failed', messages[cloud.calls.length - 1]!);
    };
    k8s.applyService(service('web'));
    await k8s.until(() => reasons('web').includes('EnsuredLoadBalancer'));
    expect(k8s.events('web').filter(({ type }) => type === 'Warning')).toMatchObject([
      { count: 4, message: messages[3] },
    ]);
  });

  test('notices of one pass that differ only in an id stay apart, and are counted when they repeat', async () => {
    const { k8s, cloud } = await startAll({ driftIntervalMs: 1000 });
    cloud.before = () => ({
      notices: [1, 2].map(() => warning('PortSkipped', `Port ${randomUUID()} is busy.`)),
    });
    k8s.applyService(service('web'));
    const warnings = () => k8s.events('web').filter(({ type }) => type === 'Warning');
    await k8s.until(() => warnings().some(({ count }) => count > 2));
    expect(warnings()).toHaveLength(2);
  });

  test('changes of Nodes do not cut short the back-off of a Service that has nothing to serve yet', async () => {
    const { k8s, cloud, barrier } = await startAll();
    cloud.before = ({ name }) => {
      if (name === 'web') throw new FairleadError('quota', 'no capacity', { retryAfterMs: 2 ** 30 });
    };
    k8s.applyService(service('web'));
    k8s.applyService(service('other'));
    for (const edit of [1, 2, 3]) {
      await barrier();
      k8s.patchNode('a', { metadata: { labels: { edit: `${edit}` } } });
      await k8s.until(() => cloud.methods('other').length > edit);
    }
    expect(cloud.methods('web')).toEqual(['ensure']);
  });

  test('members follow the nodes while a Service that serves is in back-off', async () => {
    const { k8s, cloud, condition } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    cloud.before = () =>
      Promise.reject(new FairleadError('quota', 'no more ports', { retryAfterMs: 2 ** 30 }));
    k8s.patchService('web', { spec: { ports: [{ port: 81 }] } });
    await k8s.until(() => condition('web')?.reason === 'QuotaExceeded');
    k8s.deleteNode('b');
    await k8s.until(() => cloud.calls.length === 3);
  });

  test('a flood of Events is thinned out', async () => {
    const sleep = (_: number, signal?: AbortSignal) => systemClock.sleep(1, signal);
    const { k8s, cloud, reasons } = await startAll({ runtime: { clock: { ...systemClock, sleep } } });
    cloud.before = () => {
      if (cloud.calls.length < 40) throw new Error(`failure ${cloud.calls.length}`);
    };
    k8s.applyService(service('web'));
    await k8s.until(() => reasons('web').includes('EnsuredLoadBalancer'));
    expect(reasons('web').filter((reason) => reason === 'SyncLoadBalancerFailed')).toHaveLength(25);
  });

  test('a refusal turns the condition false and keeps the address; notices are told once', async () => {
    const { k8s, cloud, condition, reasons } = await startAll({ driftIntervalMs: 500 });
    cloud.before = () => ({
      notices: [refusal('UdpRefused', 'No UDP here.'), warning('Odd', 'That is odd.')],
    });
    k8s.applyService(service('web'));
    await k8s.until(() => cloud.calls.length > 4 && reasons('web').length >= 4);
    expect(condition('web')).toMatchObject({
      status: 'False',
      reason: 'UdpRefused',
      message: 'No UDP here.',
    });
    expect(await k8s.addressOf('web')).toBe('198.51.100.1');
    expect(k8s.events('web').filter(({ type }) => type === 'Warning')).toMatchObject([
      { reason: 'UdpRefused', count: 1 },
      { reason: 'Odd', count: 1 },
    ]);
  });

  test('a lost status write is made again', async () => {
    const { k8s } = await startAll();
    let failures = 0;
    k8s.intercept(({ body }) =>
      JSON.stringify(body).includes('ingress') && failures++ < 6 ? { type: 'fail', status: 500 } : undefined,
    );
    k8s.applyService(service('web'));
    expect(await k8s.addressOf('web')).toBe('198.51.100.1');
  });

  test('no secret and no terminal control reaches an Event, the condition or the log', async () => {
    const secrets = new Secrets();
    secrets.protect('password', 'hunter2-secret');
    const { k8s, cloud, replica, condition, reasons } = await startAll({ runtime: { secrets } });
    cloud.before = () => {
      if (cloud.calls.length === 1) throw new Error(`\x1b[2J hunter2-secret ${k8s.token}`);
      return { notices: [refusal('Leaky', 'sent hunter2-secret')] };
    };
    const seen: unknown[] = [];
    k8s.onChange(() => seen.push(condition('web')));
    k8s.applyService(service('web'));
    await k8s.until(() => reasons('web').includes('EnsuredLoadBalancer'));
    for (const output of [seen, k8s.events(), replica.logs].map((part) => JSON.stringify(part))) {
      expect(output).toContain('[redacted]');
      expect(output).not.toMatch(new RegExp(`hunter2|u001b|${k8s.token}`));
    }
  });
});

describe('deletion', () => {
  test('keeps the finalizer until the retry of an interrupted deletion succeeds', async () => {
    const { k8s, cloud } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    const present: boolean[] = [];
    cloud.before = () => {
      if (present.push(Boolean(k8s.getService('web'))) < 3) throw new FairleadError('conflict', '409');
    };
    k8s.deleteService('web');
    await k8s.until(() => !k8s.getService('web'));
    expect(present).toEqual([true, true, true]);
    expect(cloud.balancers.size).toBe(0);
  });

  test('asks the backend even when the spec is invalid and no load balancer was ever published', async () => {
    const { k8s, cloud, condition, barrier } = await startAll({ runtime: { clock: systemClock } });
    cloud.before = ({ method, name }) => {
      if (method !== 'delete' && name === 'web') throw new FairleadError('invalid', 'no');
    };
    k8s.applyService(service('web'));
    await k8s.until(() => condition('web')?.reason === 'InvalidService');
    k8s.deleteService('web');
    await k8s.until(() => !k8s.getService('web'));
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure', 'delete']);
  });

  test("follows a change of type, and leaves others' finalizers and conditions", async () => {
    const { k8s, cloud } = await startAll();
    k8s.applyService({ ...service('web'), metadata: { name: 'web', finalizers: ['example.com/keep'] } });
    await k8s.addressOf('web');
    const conditions = [...k8s.getService('web')!.status!.conditions!, { type: 'Other', status: 'True' }];
    k8s.patchService('web', { spec: { type: 'ClusterIP' }, status: { conditions } });
    await k8s.until(() => k8s.getService('web')!.metadata.finalizers!.length === 1);
    expect(k8s.getService('web')!.metadata.finalizers).toEqual(['example.com/keep']);
    expect(k8s.getService('web')!.status).toEqual({
      loadBalancer: {},
      conditions: [{ type: 'Other', status: 'True' }],
    });
    expect(cloud.balancers.size).toBe(0);

    k8s.patchService('web', { spec: { type: 'LoadBalancer' } });
    expect(await k8s.addressOf('web')).toBe('198.51.100.2');
  });

  test('in the middle of a create lets the create end, publishes nothing, and removes it', async () => {
    const { k8s, cloud, barrier } = await startAll();
    const building = gate();
    cloud.before = ({ name, method }) =>
      name === 'web' && method === 'ensure' ? building.promise : undefined;
    let published = false;
    k8s.onChange(() => (published ||= Boolean(k8s.getService('web')?.status?.loadBalancer?.ingress)));
    k8s.applyService(service('web'));
    await k8s.until(() => cloud.calls[0]);
    k8s.deleteService('web');
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure']);
    building.resolve();
    await k8s.until(() => !k8s.getService('web'));
    expect([cloud.balancers.size, published]).toEqual([0, false]);
  });

  test('still happens when the finalizer is stripped', async () => {
    const { k8s, cloud } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    k8s.patchService('web', { metadata: { finalizers: null } });
    k8s.deleteService('web');
    await k8s.until(() => cloud.balancers.size === 0);
    expect(cloud.methods('web')).toEqual(['ensure', 'delete']);
  });

  test("a Service made again under its name does not get the old one's status, and what it did not inherit goes", async () => {
    const { k8s, cloud } = await startAll();
    const building = gate();
    cloud.before = () => building.promise;
    const old = k8s.applyService(service('web'));
    await k8s.until(() => cloud.calls[0]);
    const resume = k8s.holdWatches();
    k8s.patchService('web', { metadata: { finalizers: null } });
    k8s.deleteService('web');
    const namesake = k8s.applyService(service('web'));
    building.resolve();
    await k8s.until(() => k8s.requestCounts()['patch services/status'] === 2);
    expect(k8s.getService('web')).toEqual(namesake);

    resume();
    expect(await k8s.addressOf('web')).toBe('198.51.100.2');
    await k8s.until(() => cloud.balancers.size === 1);
    expect(cloud.calls.map(({ method, service }) => [method, service.metadata.uid])).toEqual([
      ['ensure', old.metadata.uid],
      ['ensure', namesake.metadata.uid],
      ['delete', old.metadata.uid],
    ]);
  });

  test.each([
    ['inherits its address', () => ({ status: { ingress: [{ ip: '198.51.100.1' }] } })],
    ['is refused', () => Promise.reject(new FairleadError('quota', 'no', { retryAfterMs: 2 ** 30 }))],
  ])('the load balancer of a Service that was forced away stays if its namesake %s', async (_, answer) => {
    const { k8s, cloud, barrier } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    cloud.before = ({ name }) => (name === 'web' ? answer() : undefined);
    k8s.silenceWatches();
    k8s.patchService('web', { metadata: { finalizers: null } });
    k8s.deleteService('web');
    k8s.applyService(service('web'));
    k8s.compact();
    k8s.dropWatches();
    await k8s.until(() => cloud.calls[1]);
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure', 'ensure']);
  });

  test.each([
    [1, 7],
    [8, 8],
  ])('when a new list lacks %i of 8 Services, %i load balancers stay', async (vanished, left) => {
    const { k8s, cloud, replica } = await startAll();
    const names = Array.from({ length: 8 }, (_, index) => `web-${index}`);
    await Promise.all(names.map((name) => (k8s.applyService(service(name)), k8s.addressOf(name))));
    k8s.silenceWatches();
    for (const name of names.slice(0, vanished)) {
      k8s.patchService(name, { metadata: { finalizers: null } });
      k8s.deleteService(name);
    }
    k8s.compact();
    k8s.dropWatches();
    const kept = () => replica.logs.filter((line) => line.includes('its load balancer is kept')).length;
    await k8s.until(() => kept() + 8 - cloud.balancers.size === vanished);
    expect(cloud.balancers.size).toBe(left);
  });
});

describe('what somebody takes off a Service', () => {
  test.each([
    [{ metadata: { finalizers: null } }],
    [{ metadata: { annotations: null, finalizers: null } }],
    [{ status: { loadBalancer: { ingress: null } } }],
    [{ status: { conditions: null } }],
  ])('comes back without a sweep after %j', async (patch) => {
    const { k8s, cloud, condition } = await startAll();
    cloud.before = () => ({ annotations: { 'test/id': '7' } });
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    const ours = () => {
      const { metadata, status } = k8s.getService('web')!;
      return JSON.stringify([
        metadata.finalizers,
        metadata.annotations,
        status?.loadBalancer,
        condition('web')?.status,
      ]);
    };
    const before = ours();
    k8s.patchService('web', patch);
    expect(ours()).not.toBe(before);
    await k8s.until(() => ours() === before, 'the repair', 10_000);
    expect(cloud.balancers.size).toBe(1);
  });

  test('an annotation that the API server will not store starts no endless passes', async () => {
    const { k8s, cloud, barrier } = await startAll();
    // The controller drops this one as it reads, so to it the write never lands.
    cloud.before = () => ({ annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 'x' } });
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure']);
  });

  test.each([[[FINALIZER]], [null]])(
    'a change of type while the controller is down is followed, with the finalizers %j',
    async (finalizers) => {
      const { k8s, cloud, replica, condition } = await startAll();
      k8s.applyService(service('web'));
      await k8s.addressOf('web');
      await replica.stop();
      k8s.patchService('web', { metadata: { finalizers }, spec: { type: 'ClusterIP' } });
      startReplica(k8s, { cloud: cloud.open });
      await k8s.until(() => !condition('web'), 'the clean-up', 10_000);
      expect(cloud.balancers.size).toBe(0);
    },
  );
});

describe('a paused Service', () => {
  test('gets no call of the backend, for edits, nodes or deletion, until it is resumed', async () => {
    const { k8s, cloud, condition, barrier } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    k8s.patchService('web', {
      metadata: { annotations: { 'fairlead/paused': 'True' } },
      spec: { ports: [{ port: 81 }] },
    });
    await k8s.until(() => condition('web')?.reason === 'LoadBalancerPaused');
    k8s.deleteNode('b');
    k8s.deleteService('web');
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure']);
    expect(await k8s.addressOf('web')).toBe('198.51.100.1');

    k8s.patchService('web', { metadata: { annotations: { 'fairlead/paused': null } } });
    await k8s.until(() => !k8s.getService('web'));
    expect(cloud.balancers.size).toBe(0);
  });

  test('has its running call aborted, without a warning of failure', async () => {
    const { k8s, cloud, condition, reasons } = await startAll();
    cloud.before = ({ call }) => systemClock.sleep(3_600_000, call.signal);
    k8s.applyService(service('web'));
    await k8s.until(() => cloud.calls[0]);
    k8s.patchService('web', { metadata: { annotations: { 'fairlead/paused': 'true' } } });
    await k8s.until(() => condition('web')?.reason === 'LoadBalancerPaused' && reasons('web').length === 2);
    expect(reasons('web')).toEqual(['EnsuringLoadBalancer', 'LoadBalancerPaused']);
    expect(cloud.balancers.size).toBe(0);
  });

  test.each(['true', 'ture'])(
    'keeps its load balancer when it is forced away with paused=%s',
    async (value) => {
      const { k8s, cloud, barrier } = await startAll();
      await Promise.all(
        ['web', 'later'].map((name) => (k8s.applyService(service(name)), k8s.addressOf(name))),
      );
      k8s.patchService('web', { metadata: { annotations: { 'fairlead/paused': value }, finalizers: null } });
      k8s.deleteService('web');
      k8s.patchService('later', { metadata: { finalizers: null } });
      k8s.deleteService('later');
      await k8s.until(() => !cloud.of('later'));
      await barrier();
      expect(cloud.balancers.size).toBe(1);
    },
  );
});

describe('members', () => {
  const EXCLUDE = 'node.kubernetes.io/exclude-from-external-load-balancers';

  test.each([
    [
      'address',
      { status: { addresses: [{ type: 'InternalIP', address: '10.0.0.9' }] } },
      ['10.0.0.1', '10.0.0.9'],
    ],
    ['exclusion label', { metadata: { labels: { [EXCLUDE]: '' } } }, ['10.0.0.1']],
    [
      "autoscaler's taint",
      { spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] } },
      ['10.0.0.1'],
    ],
  ])("follow a node's %s", async (_, patch, members) => {
    const { k8s, cloud, reasons } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    k8s.patchNode('b', patch);
    await k8s.until(() => reasons('web').includes('UpdatedLoadBalancer'));
    expect(cloud.of('web')!.members).toEqual(members);
    expect(cloud.methods('web')).toEqual(['ensure', 'update']);
  });

  test("follow a node's primary address when only the order changes", async () => {
    const { k8s, cloud } = await startAll();
    const addresses = ['10.0.0.1', '10.7.0.1'].map((address) => ({ type: 'InternalIP', address }));
    k8s.patchNode('a', { status: { addresses } });
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    k8s.patchNode('a', { status: { addresses: addresses.toReversed() } });
    await k8s.until(() => cloud.of('web')!.members.includes('10.7.0.1'));
  });

  test('stay, with no pass, when a node is cordoned or NotReady', async () => {
    const { k8s, cloud, barrier } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    const taints = [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }];
    k8s.patchNode('b', {
      spec: { unschedulable: true, taints },
      status: { conditions: [{ type: 'Ready', status: 'False' }] },
    });
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure']);
    k8s.applyNode(testNode('c', '10.0.0.3'));
    await k8s.until(() => cloud.of('web')!.members.includes('10.0.0.3'));
    expect(cloud.of('web')!.members).toEqual(['10.0.0.1', '10.0.0.2', '10.0.0.3']);
  });

  test('never go back to an older set when a slow node pass overlaps edits, and the changes merge', async () => {
    const { k8s, cloud, barrier } = await startAll();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    const slow = gate();
    cloud.before = ({ name }) => (name === 'web' ? slow.promise : undefined);
    k8s.deleteNode('a');
    const { call } = await k8s.until(() => cloud.calls[1]);
    for (let index = 10; index < 30; index++) k8s.applyNode(testNode(`n${index}`, `10.0.0.${index}`));
    k8s.patchService('web', { spec: { ports: [{ port: 81 }] } });
    await k8s.until(() => call.latestNodes!().length === 21);
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure', 'update']);
    slow.resolve();
    await k8s.until(() => cloud.of('web')!.ports[0] === 81);
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure', 'update', 'ensure']);
    expect(cloud.of('web')!.members).toHaveLength(21);
  });

  test('follow a thousand nodes that come at once and then all go, in a few passes', async () => {
    const { k8s, cloud, reasons } = await startAll({ runtime: { clock: systemClock } });
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    for (let index = 0; index < 1000; index++)
      k8s.applyNode(testNode(`n-${index}`, `10.1.${index >> 8}.${index % 256}`));
    await k8s.until(() => cloud.of('web')!.members.length === 1002);
    for (const { metadata } of k8s.nodes()) k8s.deleteNode(metadata.name);
    await k8s.until(() => reasons('web').includes('UnAvailableLoadBalancer'));
    expect(cloud.calls.length).toBeLessThan(200);
    expect(await k8s.addressOf('web')).toBe('198.51.100.1');
  });

  test("are excluded by any value of the label but Go's spellings of false", async () => {
    const values = ['', 'true', 'no', 'false', 'False', 'F', '0'];
    const k8s = await startCluster(
      values.map((value, index) => ({ metadata: { name: `n${index}`, labels: { [EXCLUDE]: value } } })),
    );
    const client = await connectKubernetes({ kubeconfig: k8s.kubeconfigFile, env: {} });
    const eligible = await listEligibleNodes(client).finally(() => client.close());
    expect(eligible.map(({ metadata }) => metadata.labels![EXCLUDE])).toEqual(['false', 'False', 'F', '0']);
  });
});

describe('sweeps and restarts', () => {
  test('the sweep calls all Services together in the background, writes nothing, and repairs drift', async () => {
    const { k8s, cloud, reasons } = await startAll({ driftIntervalMs: 1000 });
    for (const name of ['a', 'b', 'c']) k8s.applyService(service(name));
    await k8s.until(() => k8s.events().length === 6);
    const [requests, from] = [k8s.requestCounts(), cloud.calls.length];
    await k8s.until(() => cloud.calls.length >= from + 9);
    expect(
      cloud.calls
        .slice(from, from + 9)
        .map(({ name, call }) => name + call.priority)
        .join(),
    ).toBe(Array(3).fill('abackground,bbackground,cbackground').join());
    expect(k8s.requestCounts()).toEqual(requests);

    cloud.of('b')!.members.pop();
    await k8s.until(() => reasons('b').includes('RepairedLoadBalancer'));
    expect(cloud.of('b')!.members).toHaveLength(2);
  });

  test.each([
    ['an ipMode that an old server drops', { status: { ingress: [{ ip: '192.0.2.1', ipMode: 'Proxy' }] } }],
    ['a message that is cut inside a character', { notices: [refusal('Odd', '😀'.repeat(600))] }],
    [
      'more refusals than a condition holds',
      {
        notices: Array.from({ length: 100 }, (_, port) =>
          refusal('PortRefused', `${port} ${'語'.repeat(900)}`),
        ),
      },
    ],
  ])('%s is written once', async (_, outcome: any) => {
    const { k8s, cloud, condition } = await startAll({ driftIntervalMs: 1000 });
    k8s.forgetIpMode();
    cloud.before = () => outcome;
    k8s.applyService(service('web'));
    await k8s.until(() => cloud.calls.length > 3);
    expect(k8s.requestCounts()['patch services/status']).toBe(2);
    expect(Buffer.byteLength(condition('web')!.message!)).toBeLessThanOrEqual(32_768);
  });

  test('a change of ipMode alone is written', async () => {
    const { k8s, cloud } = await startAll({ driftIntervalMs: 1000 });
    k8s.applyService(service('web'));
    const ip = await k8s.addressOf('web');
    for (const ipMode of ['Proxy', undefined]) {
      cloud.before = () => ({ status: { ingress: [{ ip, ipMode }] } });
      await k8s.until(
        () => k8s.getService('web')!.status!.loadBalancer!.ingress![0]!.ipMode === (ipMode ?? 'VIP'),
      );
    }
  });

  test('a sweep that cannot reach the cloud keeps the address, and makes the condition Unknown', async () => {
    const { k8s, cloud, condition } = await startAll({ driftIntervalMs: 500 });
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    let failures = 0;
    cloud.before = () => Promise.reject(new FairleadError('unavailable', `no route ${++failures}`));
    await k8s.until(() => failures > 2);
    expect(condition('web')).toMatchObject({ status: 'Unknown', reason: 'CloudUnavailable' });
    expect(await k8s.addressOf('web')).toBe('198.51.100.1');
    cloud.before = () => {};
    await k8s.until(() => condition('web')?.status === 'True');
  });

  test('a restart writes nothing, and finishes a deletion that came while it was down', async () => {
    const { k8s, cloud, replica } = await startAll();
    await Promise.all(['web', 'gone'].map((name) => (k8s.applyService(service(name)), k8s.addressOf(name))));
    await replica.stop();
    const [before, events] = [k8s.getService('web'), k8s.events('web')];
    k8s.deleteService('gone');
    const again = startReplica(k8s, { cloud: cloud.open });
    await k8s.until(() => !k8s.getService('gone'));
    await again.stop();
    expect(cloud.calls.findLast(({ name }) => name === 'web')!.call.priority).toBe('background');
    expect([k8s.getService('web'), k8s.events('web'), cloud.balancers.size]).toEqual([before, events, 1]);
  });
});

test('a class has its own Services, finalizer and Lease, beside the default controller', async () => {
  const k8s = await startCluster();
  const [usual, ours] = [memoryCloud(), memoryCloud()];
  const loadBalancerClass = 'example.com/Fair_lead';
  const instances: any = new Proxy({}, { get: () => expect.unreachable('a class leaves Nodes alone') });
  const election = { leaderElection: {}, runtime: { clock: systemClock } };
  startReplica(k8s, { ...election, cloud: usual.open });
  const replica = startReplica(k8s, {
    ...election,
    cloud: (context) => ({ ...ours.open(context), instances }),
    loadBalancerClass,
  });
  k8s.applyService(service('plain'));
  k8s.applyService(service('classy', { loadBalancerClass }));
  await Promise.all([k8s.addressOf('plain'), k8s.addressOf('classy')]);

  expect([usual, ours].map(({ calls }) => calls.map(({ name }) => name))).toEqual([['plain'], ['classy']]);
  const suffix = /^fairlead\/cleanup-(example-com-fair-lead-[0-9a-f]{8})$/.exec(
    finalizerFor(loadBalancerClass),
  )![1];
  expect(k8s.getService('classy')!.metadata.finalizers).toEqual([finalizerFor(loadBalancerClass)]);
  expect(k8s.getLease(`fairlead-${suffix}`)!.spec.holderIdentity).not.toBe(
    k8s.getLease()!.spec.holderIdentity,
  );
  expect(replica.logs.filter((line) => line.startsWith('warn'))).toEqual([]);
});

describe('a Service that gains a class while the controller is down', () => {
  const loadBalancerClass = 'example.com/other';
  async function reclassed() {
    const all = await startAll();
    all.k8s.applyService(service('web'));
    await all.k8s.addressOf('web');
    await all.replica.stop();
    all.k8s.patchService('web', { spec: { type: 'ClusterIP' } });
    all.k8s.patchService('web', { spec: { type: 'LoadBalancer', loadBalancerClass } });
    return all;
  }

  test("loses its load balancer once, and keeps its new controller's address and finalizer", async () => {
    const { k8s, cloud, condition, barrier } = await reclassed();
    k8s.patchService('web', { status: { loadBalancer: { ingress: [{ ip: '192.0.2.9' }] } } });
    startReplica(k8s, { cloud: cloud.open });
    await barrier();
    expect(cloud.of('web')).toBeUndefined();
    await k8s.until(() => !k8s.getService('web')!.metadata.finalizers?.length);
    expect([condition('web'), await k8s.addressOf('web')]).toEqual([undefined, '192.0.2.9']);

    k8s.patchService('web', { metadata: { finalizers: [FINALIZER] } });
    await barrier();
    expect(cloud.methods('web')).toEqual(['ensure', 'delete']);
    expect(k8s.getService('web')!.metadata.finalizers).toEqual([FINALIZER]);
  });

  test('keeps a load balancer that the Fairlead of that class has taken over', async () => {
    const { k8s, cloud, barrier } = await reclassed();
    startReplica(k8s, { cloud: cloud.open, loadBalancerClass });
    await k8s.addressOf('web');
    startReplica(k8s, { cloud: cloud.open });
    await barrier();
    expect(cloud.methods('web')).not.toContain('delete');
  });
});
