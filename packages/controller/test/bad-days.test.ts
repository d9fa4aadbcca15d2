import { FairleadError, notices, type Node } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import { testNode } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { service, startAll, startCluster, steppedClock } from './harness.ts';

const DOWN = new FairleadError('unavailable', 'the cloud is down');
const SCALED_AWAY = { spec: { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] } };
const label = (labels: object) => ({ metadata: { labels } });

async function start(
  count: number,
  { nodes, driftIntervalMs = 0 }: { nodes?: Node[]; driftIntervalMs?: number } = {},
) {
  const clock = steppedClock();
  const all = await startAll({ driftIntervalMs, runtime: { clock } }, await startCluster(nodes));
  const { k8s, condition } = all;
  const names = Array.from({ length: count }, (_, index) => `s${index}`);
  const allAre = (reason: string) =>
    k8s.until(() => names.every((name) => condition(name)?.reason === reason));
  for (const name of names) k8s.applyService(service(name));
  await allAre('Ready');
  const editAll = () => names.forEach((name) => k8s.applyService(service(name, { ports: [{ port: 81 }] })));
  const passes = () => all.cloud.calls.filter(({ name }) => names.includes(name)).length;
  return { ...all, clock, names, allAre, editAll, passes };
}

describe('an outage of the cloud', () => {
  async function afterTwoMinutes(count: number, error = DOWN) {
    const all = await start(count);
    all.cloud.before = () => Promise.reject(error);
    all.editAll();
    await all.allAre('CloudUnavailable');
    await all.clock.advance(120_000);
    return { ...all, tries: all.passes() - 2 * count };
  }

  test.each([1, 30])('is over for %i Services within 5 s of its end, and costs few tries', async (count) => {
    const { cloud, clock, allAre, tries } = await afterTwoMinutes(count);
    // Each backs off by itself, and one of them looks every 4 s.
    expect(tries).toBeLessThanOrEqual(6 * count + 30);
    cloud.before = () => {};
    await clock.advance(4500);
    await allAre('Ready');
  });

  test('is over for all once a long create has had a write taken', async () => {
    const { k8s, cloud, clock, passes } = await afterTwoMinutes(30);
    const [before, built] = [passes(), Promise.withResolvers<void>()];
    cloud.before = ({ call }) => (
      call.onStep!({ action: 'create', resource: 'balancer', summary: '' }),
      built.promise
    );
    await clock.advance(4500);
    await k8s.until(() => passes() === before + 30);
    built.resolve();
  });

  test('never ends a Retry-After early', async () => {
    const error = new FairleadError('unavailable', 'maintenance', { retryAfterMs: 150_000 });
    expect((await afterTwoMinutes(3, error)).tries).toBe(0);
  });

  test('is not taken to be over by a Service that it never touched', async () => {
    const { cloud, passes, barrier } = await afterTwoMinutes(3);
    const before = passes();
    cloud.before = ({ name }) => (name.startsWith('barrier') ? undefined : Promise.reject(DOWN));
    await barrier();
    expect(passes()).toBe(before);
  });
});

describe('a change of Nodes', () => {
  test('to their labels does not cut short the back-off of Services that serve', async () => {
    const { k8s, cloud, editAll, allAre, passes, barrier } = await start(20);
    cloud.nodeFilter = () => () => true;
    const full = new FairleadError('quota', 'no capacity');
    cloud.before = ({ name }) => (name.startsWith('barrier') ? undefined : Promise.reject(full));
    editAll();
    await allAre('QuotaExceeded');
    for (let turn = 0; turn < 3; turn++) {
      k8s.patchNode('a', label({ turn: String(turn) }));
      await barrier();
    }
    expect(passes()).toBe(40);
  });

  test('starts a pass only for the Services that may use the node', async () => {
    const { k8s, cloud, barrier } = await start(2);
    cloud.nodeFilter =
      ({ metadata }) =>
      (node) =>
        metadata.name !== 's0' || node.metadata.labels?.edge === 'yes';
    const passesAfter = async (change: () => unknown) => {
      const before = cloud.calls.length;
      change();
      await barrier();
      return cloud.calls.slice(before).flatMap(({ name }) => (name.startsWith('barrier') ? [] : name));
    };
    expect(await passesAfter(() => k8s.patchNode('a', label({ team: 'x' })))).toEqual([]);
    expect(await passesAfter(() => k8s.patchNode('a', label({ edge: 'yes' })))).toEqual(['s0']);
    expect(await passesAfter(() => k8s.applyNode(testNode('c', '10.0.0.3')))).toEqual(['s1']);
    expect(await passesAfter(() => k8s.patchNode('c', SCALED_AWAY))).toEqual(['s1']);
    expect(await passesAfter(() => k8s.patchNode('a', label({ edge: null })))).toEqual(['s0']);
    const controlPlane = label({ 'node-role.kubernetes.io/control-plane': '' });
    expect(await passesAfter(() => k8s.patchNode('b', controlPlane))).toEqual(['s1']);
  });

  test.each([
    [1, 10],
    [5, 2],
  ])('that replaces five, %i at a time, takes %i writes a pool', async (together, most) => {
    const node = (index: number) => testNode(`n${index}`, `10.0.0.${index + 1}`);
    const { k8s, cloud, names, barrier } = await start(10, { nodes: [0, 1, 2, 3, 4].map(node) });
    const before = cloud.writes.length;
    for (let first = 0; first < 5; first += together) {
      const group = Array.from({ length: together }, (_, index) => first + index);
      for (const change of [
        (index: number) => k8s.applyNode(node(index + 5)),
        (index: number) => k8s.patchNode(`n${index}`, SCALED_AWAY),
        (index: number) => k8s.deleteNode(`n${index}`),
      ]) {
        group.forEach(change);
        await barrier();
      }
    }
    const writes = (name: string) => cloud.writes.slice(before).filter((one) => one === name).length;
    expect(names.map(writes)).toEqual(names.map(() => most));
  });
});

test('edits and creates go before node changes and retries, and those before sweeps', async () => {
  const { k8s, cloud, clock, allAre, editAll, barrier } = await start(1, { driftIntervalMs: 60_000 });
  k8s.patchNode('b', SCALED_AWAY);
  await barrier();
  cloud.before = () => Promise.reject(DOWN);
  editAll();
  await allAre('CloudUnavailable');
  cloud.before = () => {};
  await barrier();
  await clock.advance(2000);
  await allAre('Ready');
  await barrier();
  await clock.advance(60_000);
  expect(cloud.calls.flatMap(({ name, call }) => (name === 's0' ? call.priority : []))).toEqual([
    'urgent',
    'normal',
    'urgent',
    'normal',
    'background',
  ]);
});

describe('whether a waiting pass gives way to an edit', () => {
  const edit = { ports: [{ port: 81 }] };
  const step = (action: 'create' | 'update') => ({ action, resource: 'members', summary: action });

  test.each([
    ['a node change with nothing to write', 'nodes', [], true],
    ['a node change with members to update', 'nodes', [step('update')], true],
    ['a node change with something to create', 'nodes', [step('create')], false],
    ['an edit with nothing to write', 'edit', [], true],
    ['an edit with something to update', 'edit', [step('update')], false],
  ])('for %s', async (_, cause, steps, givesWay) => {
    const { k8s, cloud, reasons, barrier } = await start(1);
    const end = Promise.withResolvers<void>();
    cloud.before = ({ call }) => {
      cloud.before = () => {};
      call.beforeSteps!(steps);
      call.onWaiting!('the router');
      return abortable(end.promise, call.signal);
    };
    if (cause === 'nodes') k8s.patchNode('b', SCALED_AWAY);
    else k8s.applyService(service('s0', { ports: [{ port: 79 }] }));
    await k8s.until(() => cloud.calls.length === 2);
    k8s.applyService(service('s0', edit));
    await barrier();
    expect(cloud.calls[1]!.call.signal!.aborted).toBe(givesWay);
    if (!givesWay) end.resolve();
    await k8s.until(() => cloud.of('s0')?.ports[0] === 81);
    expect(reasons('s0').filter((reason) => reason.endsWith('Failed'))).toEqual([]);
  });
});

test('a cluster with no nodes gives one Event', async () => {
  const { k8s, cloud, reasons } = await start(0, { nodes: [] });
  cloud.before = () => ({ notices: [notices.noNodes()] });
  k8s.applyService(service('web'));
  await k8s.until(() => reasons('web').includes('EnsuredLoadBalancer'));
  expect(reasons('web').sort()).toEqual([
    'EnsuredLoadBalancer',
    'EnsuringLoadBalancer',
    'UnAvailableLoadBalancer',
  ]);
});
