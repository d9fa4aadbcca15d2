import { createEngine, FairleadError, problems, readKeepTags } from '@fairlead/core';
import { hurriedClock, testNode, testService } from '@fairlead/simulator';
import { expect, test, vi } from 'vitest';

const cluster = { name: 'kubernetes', id: 'here', adoptFrom: ['there'] };
const capabilities = {
  protocols: ['TCP'],
  families: ['IPv4'],
  sourceRanges: true,
  pinnedAddress: true,
  podTargets: false,
};
const loadBalancer = { ingress: [{ ip: '192.0.2.1' }] };
const nodes = [testNode('a', '10.0.0.1')];
const stepOf = (effect, more = {}) => ({
  action: 'update',
  resource: 'part',
  summary: effect,
  effect,
  op: 'private',
  ...more,
});
const step = stepOf('widen');
const live = (annotations = {}, spec = {}) => ({
  ...testService('web', spec, { annotations }),
  status: { loadBalancer },
});
const markOf = ({ uid, namespace, name }) => ({ uid, namespace, name, clusterId: cluster.id });

/** A backend that always finds `steps` to do, and writes them one by one. */
function backend(steps: any[] = [step], facts: any = () => ({}), clock: any = hurriedClock) {
  const observe = vi.fn<any>(async () => undefined);
  const diff = vi.fn<any>(() => ({ steps }));
  const write = vi.fn<any>(async () => {});
  const execute = vi.fn<any>(async (due, { perform }) => {
    for (const one of due) await perform(one, () => write(one.summary));
    return { status: loadBalancer };
  });
  const parts = {
    ...{ capabilities, parse: (intent) => intent, observe, diff, execute },
    facts: (spec) => ({
      balancers: [{ id: 'lb', label: 'the load balancer', marks: [markOf(spec)] }],
      addresses: [],
      wish: { pinned: [], keep: false },
      ...facts(spec),
    }),
  };
  const written = () => write.mock.calls.map(([summary]) => summary);
  return {
    observe,
    diff,
    write,
    written,
    execute,
    ...createEngine(parts as any, { cluster, runtime: { clock } }),
  };
}

const gone = () => ({ balancers: [] });

test("a dry run applies nothing, and shows only a step's public part", async () => {
  const { planLoadBalancer, execute } = backend();
  const { op, effect, ...shown } = step;
  const { steps } = await planLoadBalancer(testService('web'), nodes);
  expect(steps).toEqual([{ ...shown, breaksTraffic: false, changes: [] }]);
  expect(execute).not.toHaveBeenCalled();
});

test('a conflict is planned again, but not forever', async () => {
  const { ensureLoadBalancer, planLoadBalancer, write, observe, execute } = backend();
  write.mockRejectedValueOnce(new FairleadError('conflict', 'stale'));
  expect((await ensureLoadBalancer(live(), nodes)).applied).toHaveLength(1);
  expect(observe).toHaveBeenCalledTimes(2);
  observe.mockRejectedValueOnce(new FairleadError('conflict', 'changed while it was being read'));
  expect((await planLoadBalancer(live(), nodes)).steps).toHaveLength(1);
  write.mockRejectedValue(new FairleadError('conflict', 'stale'));
  await expect(ensureLoadBalancer(live(), nodes)).rejects.toThrow('stale');
  execute.mockResolvedValue('again');
  await expect(ensureLoadBalancer(live(), nodes)).rejects.toThrow(/still differs/);
});

test('what was planned and not written is not listed as applied', async () => {
  const { ensureLoadBalancer, execute } = backend();
  execute.mockResolvedValue({ status: loadBalancer });
  expect((await ensureLoadBalancer(live(), nodes)).applied).toEqual([]);
});

test('a pass uses the newest nodes', async () => {
  const { ensureLoadBalancer, diff } = backend();
  const newest = [testNode('new', '10.0.0.2')];
  await ensureLoadBalancer(testService('web'), nodes, { latestNodes: () => newest });
  expect(diff.mock.calls[0][0].nodes).toEqual([{ node: newest[0], state: 'active' }]);
});

test('a paused Service keeps its status and is neither changed nor deleted', async () => {
  const { ensureLoadBalancer, ensureLoadBalancerDeleted, observe } = backend();
  const paused = live({ 'fairlead/paused': 'True' });
  expect(await ensureLoadBalancer(paused, [])).toMatchObject({
    status: loadBalancer,
    notices: [{ reason: 'LoadBalancerPaused' }],
  });
  await expect(ensureLoadBalancerDeleted(paused)).rejects.toThrow('deletion is paused');
  const mistyped = live({ 'fairlead/paused': 'ture' });
  await expect(ensureLoadBalancer(mistyped, [])).rejects.toThrow(/is not true or false/);
  await expect(ensureLoadBalancerDeleted(mistyped)).rejects.toThrow('deletion is paused');
  expect(observe).not.toHaveBeenCalled();
});

const ALL = [
  stepOf('mark'),
  stepOf('narrow'),
  stepOf('widen', { summary: 'add 443', parts: ['TCP:443'] }),
  stepOf('members'),
  stepOf('widen', { summary: 'move', parts: ['address'] }),
  stepOf('remove'),
];

test.for<[string, any, string]>([
  ['a bad annotation', live({ 'fairlead/targets': 'x' }), 'mark narrow members'],
  ['a bad range', live({}, { loadBalancerSourceRanges: ['x'] }), 'mark members'],
  ['a bad address', live({}, { loadBalancerIP: 'x' }), 'mark narrow add 443 members remove'],
])('%s freezes only what it concerns, and is thrown once the rest is done', async ([, service, done]) => {
  const { ensureLoadBalancer, written } = backend(ALL);
  await expect(ensureLoadBalancer(service, nodes)).rejects.toMatchObject({ kind: 'invalid' });
  expect(written().join(' ')).toBe(done);
});

const leftBy = (clusterId) => (spec) => ({
  balancers: [{ id: 'lb', label: 'the load balancer', marks: [{ ...markOf(spec), uid: 'old', clusterId }] }],
});

test('a refused Service takes nothing over', async () => {
  const { ensureLoadBalancer, written } = backend(ALL, leftBy('there'));
  for (const status of [undefined, { loadBalancer }]) {
    const mistyped = { ...live({ 'fairlead/targets': 'x' }), status };
    await expect(ensureLoadBalancer(mistyped, nodes)).rejects.toMatchObject({ kind: 'invalid' });
  }
  expect(written()).toEqual([]);
  await ensureLoadBalancer(live(), nodes);
  expect(written()).toHaveLength(ALL.length);
});

test('an inherited load balancer does not lead to a new Service that is refused', async () => {
  const { ensureLoadBalancer, written } = backend(ALL, leftBy(cluster.id));
  const mistyped = testService('web', { loadBalancerSourceRanges: ['x'] });
  await expect(ensureLoadBalancer(mistyped, nodes)).rejects.toMatchObject({ kind: 'invalid' });
  expect(written()).toEqual(['mark']);
});

test.for(['mark', 'narrow'])('nor does it after the cloud has failed to %s it', async (effect) => {
  const { ensureLoadBalancer, write, written } = backend(ALL, leftBy(cluster.id));
  write.mockImplementation(async (summary) => {
    if (summary === effect) throw new FairleadError('failed', 'it broke');
  });
  await expect(ensureLoadBalancer(testService('web'), nodes)).rejects.toThrow('it broke');
  expect(written()).not.toContain('members');
});

test('after a quota error the rest goes on, nothing is removed, and the error is thrown', async () => {
  const { ensureLoadBalancer, write, written } = backend(ALL.slice(2));
  write.mockRejectedValueOnce(new FairleadError('quota', 'no more pools'));
  await expect(ensureLoadBalancer(live(), nodes)).rejects.toThrow('no more pools');
  expect(written()).toEqual(['add 443', 'members', 'move']);
});

test("the cloud's refusal of one port is a notice, and the others serve", async () => {
  const { ensureLoadBalancer, write } = backend(ALL.slice(2));
  write.mockRejectedValueOnce(new FairleadError('refused', 'the router keeps that port'));
  const { notices } = await ensureLoadBalancer(live(), nodes);
  expect(notices).toMatchObject([{ level: 'refusal', reason: 'PortRefused', message: /TCP:443.*router/ }]);
});

test('a restriction that cannot be enforced stops a new Service, and is reported on a live one', async () => {
  const { ensureLoadBalancer, written } = backend([step], () => ({
    problems: [problems.internal('it is shared', 'Move it.')],
  }));
  await expect(ensureLoadBalancer(testService('web'), nodes)).rejects.toThrow('cannot be internal');
  expect((await ensureLoadBalancer(live(), nodes)).notices).toMatchObject([{ reason: 'InternalRefused' }]);
  expect(written()).toEqual([]);
});

test('a backend cannot release an address that the rules keep', async () => {
  const address = (tags) => (spec) => ({
    addresses: [
      { id: 'ip', label: 'the address', address: '192.0.2.1', marks: [markOf(spec)], ...readKeepTags(tags) },
    ],
  });
  const release = [stepOf('remove', { action: 'delete', subject: 'ip' })];
  const kept = backend(release, address({ 'fairlead-keep': 'pinned' }));
  await expect(kept.ensureLoadBalancerDeleted(live())).rejects.toThrow('the rules forbid');
  expect(kept.written()).toEqual([]);
  const { steps } = await backend(release, address({})).planLoadBalancer(live(), nodes);
  expect(steps).toMatchObject([{ releases: '192.0.2.1', breaksTraffic: true }]);
});

test('passes that name one lock write in turn, and the later one looks again first', async () => {
  const { ensureLoadBalancer, diff, observe, write } = backend();
  const log: string[] = [];
  diff.mockReturnValue({ steps: [step], locks: ['192.0.2.1'] });
  observe.mockImplementation(async ({ name }) => void log.push(`${name} looks`));
  write.mockImplementation(() => hurriedClock.sleep(100).then(() => log.push('written')));
  await Promise.all(['a', 'b'].map((name) => ensureLoadBalancer(testService(name), nodes)));
  expect(log).toEqual(['a looks', 'b looks', 'written', 'b looks', 'written']);
});

test('one false sighting rebuilds nothing', async () => {
  const facts = vi.fn(() => ({})).mockImplementationOnce(gone);
  const { ensureLoadBalancer, diff } = backend([], facts);
  diff.mockReturnValueOnce({ steps: [step] });
  expect((await ensureLoadBalancer(live(), nodes)).applied).toEqual([]);
});

const published = (count, loadBalancerClass?) =>
  Array.from({ length: count }, (_, n) => ({
    ...testService(`${loadBalancerClass}-${n}`, { loadBalancerClass }),
    status: { loadBalancer },
  }));
const rebuild = (made, some, services) =>
  Promise.all(
    some.map((one) =>
      made.ensureLoadBalancer(one, nodes, { services: () => services }).then(
        () => 'rebuilt',
        (e) => e.kind,
      ),
    ),
  );

test('a few are rebuilt; a mass is held until an operator says so, or an hour has passed', async () => {
  const services = published(10);
  expect(await rebuild(backend([step], gone), services.slice(0, 3), services)).toEqual(
    Array(3).fill('rebuilt'),
  );
  let now = 0;
  const all = backend([step], gone, { ...hurriedClock, now: () => now });
  for (; now < 3_600_000; now += 600_000)
    expect(await rebuild(all, services, services)).toEqual(Array(10).fill('held'));
  expect(await rebuild(all, [live({ 'fairlead/rebuild': 'true' })], services)).toEqual(['rebuilt']);
  expect(await rebuild(all, services, services)).toEqual(Array(10).fill('rebuilt'));
});

test("another class's Services do not dilute a mass rebuild", async () => {
  const ours = published(5, 'fairlead');
  expect(await rebuild(backend([step], gone), ours, [...ours, ...published(95)])).toEqual(
    Array(5).fill('held'),
  );
});

test.for([
  ['nothing at all', [[], []]],
  ['everything at once', [[step], []]],
  ['what its first look missed', [[], [step], []]],
  ['one part after another', [[step], [step], [step], []]],
])('a deletion that finds %s goes on until a later look finds nothing', async ([, looks]) => {
  const { ensureLoadBalancerDeleted, diff, execute } = backend();
  for (const steps of looks) diff.mockReturnValueOnce({ steps });
  await ensureLoadBalancerDeleted(testService('web'));
  expect(execute.mock.calls.map(([steps]) => steps)).toEqual(looks);
});

test('a deletion whose parts never go is not reported as done', async () => {
  await expect(backend().ensureLoadBalancerDeleted(testService('web'))).rejects.toThrow(/still differs/);
});
