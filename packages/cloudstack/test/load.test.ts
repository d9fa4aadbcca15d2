import { testService } from '@fairlead/simulator';
import { expect, test, vi } from 'vitest';
import { addressOf, edited, OFFICE, start, tcp } from './support.ts';

test('a create with two ports takes at most 28 requests where no job has to be waited for', async () => {
  const { sim, ensure } = await start();
  await ensure(testService('first'));
  sim.onChange(() => sim.hurry());
  const before = sim.stats().requests;
  await ensure(testService('web', { ports: [tcp(80), tcp(443)] }));
  expect(sim.stats().requests - before).toBeLessThanOrEqual(28);
});

test('a rule follows its node port while a typo freezes the rest of the edit', async () => {
  const { ensure, reach } = await start();
  const web = await ensure(
    testService('web', { ports: [tcp(80)], loadBalancerSourceRanges: [`${OFFICE}/32`] }),
  );
  const typo = edited(web, { ports: [tcp(80, 31999), tcp(443)] }, { 'proxy-protocol': 'ture' });
  await expect(ensure(typo)).rejects.toThrow('ture');
  const ip = addressOf(web);
  expect(reach(ip, 80, OFFICE)).toEqual(Array(3).fill(expect.stringMatching(/:31999$/)));
  expect([reach(ip, 80), reach(ip, 443, OFFICE)]).toEqual([[], []]);
});

/** Five Services on a router that ends a job only when `endJobs` is called. */
async function startHeld() {
  const context = await start();
  const { sim, ensure } = context;
  const services = await Promise.all([1, 2, 3, 4, 5].map((n) => ensure(testService(`web-${n}`))));
  sim.tune({ delayMs: 3_600_000 });
  const before = sim.operations().length;
  const jobs = () =>
    sim
      .operations()
      .slice(before)
      .map(({ name }) => name);
  const endJobs = () => (sim.tune({ delayMs: 0 }), sim.hurry());
  return { ...context, services, jobs, endJobs };
}

test('a narrowing waits for one job of the edits before it', async () => {
  const { sim, ensure, services, jobs, endJobs } = await startHeld();
  const [last, ...others] = services;
  const marks = sim.requestCounts().createLoadBalancerRule;
  const edits = others.map((web) => ensure(edited(web, { ports: [...web.spec.ports, tcp(443)] })));
  await vi.waitFor(() => {
    expect(sim.requestCounts().createLoadBalancerRule).toBe(marks + 4);
    expect(jobs()).toContain('open 443');
  }, 30_000);
  const marked = Promise.withResolvers<void>();
  const narrowing = ensure(edited(last, { loadBalancerSourceRanges: [`${OFFICE}/32`] }), sim.nodes(), {
    onStep: () => marked.resolve(),
  });
  await marked.promise;
  endJobs();
  await Promise.all([narrowing, ...edits]);
  expect(
    jobs()
      .filter((name) => name.startsWith('open'))
      .slice(0, 2),
  ).toEqual(['open 443', 'open 80']);
});

test('the job of a pass that was aborted still holds the router', async () => {
  const { sim, ensure, services, jobs, endJobs } = await startHeld();
  const stop = new AbortController();
  const polls = () => sim.requestCounts().queryAsyncJobResult;
  const morePolls = (from = polls()) => vi.waitFor(() => expect(polls()).toBeGreaterThan(from + 3), 30_000);
  sim.addNode();
  const aborted = ensure(services[0], sim.nodes(), { signal: stop.signal });
  await morePolls();
  stop.abort(new Error('edited'));
  await expect(aborted).rejects.toThrow('edited');
  const next = ensure(services[1]);
  await morePolls();
  expect(jobs()).toEqual(['assign 80']);
  endJobs();
  await next;
  expect(jobs()).toEqual(['assign 80', 'assign 80']);
});

test('a burst takes its addresses a few at a time, and a Service that stops waiting takes none', async () => {
  const { sim, ensure, jobs, endJobs } = await startHeld();
  const stop = new AbortController();
  const allocations = () => sim.requestCounts().associateIpAddress;
  const before = allocations();
  const burst = [1, 2, 3].map((n) => ensure(testService(`new-${n}`)));
  await vi.waitFor(() => expect(allocations()).toBe(before + 3), 30_000);
  const dropped = ensure(testService('dropped'), sim.nodes(), { signal: stop.signal });
  burst.push(ensure(testService('last')));
  const polls = sim.requestCounts().queryAsyncJobResult;
  await vi.waitFor(() => expect(sim.requestCounts().queryAsyncJobResult).toBeGreaterThan(polls + 15), 30_000);
  expect(jobs()).toHaveLength(3);
  stop.abort(new Error('deleted'));
  await expect(dropped).rejects.toThrow('deleted');
  endJobs();
  expect(new Set((await Promise.all(burst)).map(addressOf)).size).toBe(4);
  expect(allocations()).toBe(before + 4);
});
