import { testService } from '@fairlead/simulator';
import type { CloudStackOptions } from '@fairlead/simulator/cloudstack';
import { describe, expect, test, vi } from 'vitest';
import { addressOf, annotated, edited, start } from './support.ts';

async function startWithCrashes(options: CloudStackOptions = {}) {
  const context = await start(options);
  const { sim, connect } = context;
  const addresses = () => [...sim.state.addresses.values()];
  return {
    ...context,
    addresses,
    tags: () => addresses().flatMap(({ tags }) => Object.keys(tags)),
    /** A process of its own, which gets no further than the first `command`. */
    async crash(service: any, type: 'lose-reply' | 'drop' = 'lose-reply', command = 'associateIpAddress') {
      const { lb } = await connect();
      let dead = false;
      sim.intercept(({ label }) => {
        if (dead) return { type: 'fail', status: 432 };
        dead = label === command;
        return dead ? { type } : undefined;
      });
      await expect(lb.ensureLoadBalancer(service, sim.nodes())).rejects.toThrow();
      sim.intercept(undefined);
    },
  };
}

describe.for([{ version: '4.17', role: 'user', project: true }, { network: 'vpc' }] as const)(
  'with %o',
  (options) => {
    test.for(['served', 'deleted'])(
      'a lost reply and a crash leak nothing once the Service is %s',
      async (end) => {
        const { sim, lb, ensure, crash, held, tags } = await startWithCrashes(options);
        const web = testService('web');
        await crash(web);
        const [[lost], reserved] = [held(), sim.meddle.reserveAddress()];
        if (end === 'served')
          expect([addressOf(await ensure(web)), held()]).toEqual([lost, [lost, reserved]]);
        await lb.ensureLoadBalancerDeleted({ metadata: web.metadata, spec: {} });
        expect([held(), tags()]).toEqual([[reserved], []]);
      },
    );
  },
);

test('an address that is still Allocating, which no ordinary list shows, is waited for', async () => {
  const { ensure, crash, held } = await startWithCrashes({ delayMs: 200 });
  const web = testService('web');
  await crash(web);
  expect([addressOf(await ensure(web))]).toEqual(held());
});

test('an address that the Service named goes with it, even if the reply was lost', async () => {
  const { lb, ensure, crash, held } = await startWithCrashes();
  const web = testService('web', { loadBalancerIP: '198.18.0.9' });
  await crash(web);
  await lb.ensureLoadBalancerDeleted(await ensure(web));
  expect(held()).toEqual([]);
});

test('crashes with an edit of the address between them leak nothing', async () => {
  const { ensure, crash, held } = await startWithCrashes();
  const web = testService('web');
  for (const loadBalancerIP of ['198.18.0.7', '198.18.0.8', '198.18.0.9'])
    await crash(edited(web, { loadBalancerIP }));
  expect([addressOf(await ensure(web))]).toEqual(held());
});

test('after a request that never arrived, the address that somebody else got stays theirs', async () => {
  const { sim, lb, ensure, crash, held, tags } = await startWithCrashes();
  const web = testService('web');
  await crash(web, 'drop');
  const theirs = sim.meddle.reserveAddress();
  await lb.ensureLoadBalancerDeleted(await ensure(web));
  expect([held(), tags()]).toEqual([[theirs], []]);
});

test('a lost address that was released and allocated again is not taken for ours', async () => {
  const { sim, lb, crash, held, call, record } = await startWithCrashes();
  const web = testService('web');
  await crash(web);
  const [lost] = held() as [string];
  call('disassociateIpAddress', { id: record(lost).id });
  expect(sim.meddle.reserveAddress()).toBe(lost);
  record(lost).allocated = new Date(Date.now() + 1000).toISOString();
  await lb.ensureLoadBalancerDeleted(web);
  expect(held()).toEqual([lost]);
});

test('a claim does not outlive the mark of an address that is kept', async () => {
  const { lb, crash, held, tags } = await startWithCrashes();
  const web = testService('web', {}, annotated({ 'keep-ip': 'true' }));
  await crash(web, 'drop', 'deleteTags');
  await lb.ensureLoadBalancerDeleted(web);
  await lb.ensureLoadBalancerDeleted({ metadata: web.metadata, spec: {} });
  expect([held().length, tags()]).toEqual([
    1,
    ['fairlead-cluster-name', 'fairlead-keep', 'fairlead-kept-for'],
  ]);
});

test('once the server has forgotten the job, its address is a suspect and is left alone', async () => {
  const { sim, lb, ensure, crash, held, tags } = await startWithCrashes();
  const web = testService('web');
  await crash(web);
  const [lost] = held();
  sim.state.jobs.clear();
  await lb.ensureLoadBalancerDeleted(await ensure(web));
  expect(await lb.listOwned()).toMatchObject([{ standing: 'suspect', address: lost }]);
  expect(tags()).toEqual([]);
});

test('on a network without source NAT, the process itself remembers the job', async () => {
  const { sim, ensure, held, addresses } = await startWithCrashes();
  sim.state.addresses.get(addresses().find(({ issourcenat }) => issourcenat)!.id)!.owner = 'other';
  sim.behaviour.role = 'user';
  const web = testService('web');
  sim.intercept(({ label }) => (label === 'associateIpAddress' ? { type: 'lose-reply' } : undefined));
  await expect(ensure(web)).rejects.toThrow();
  expect([addressOf(await ensure(web))]).toEqual(held());
});

test('a refused request leaves no claim', async () => {
  const { sim, ensure, held, tags } = await startWithCrashes();
  sim.meddle.limitAddresses(0);
  await expect(ensure(testService('web'))).rejects.toMatchObject({ kind: 'quota' });
  expect([held(), tags()]).toEqual([[], []]);
});

test('an address that a failed job left Allocating is listed, and released by the next pass', async () => {
  const { sim, lb, ensure, held, tags, addresses } = await startWithCrashes({ delayMs: 200 });
  const web = testService('web');
  const stop = sim.onChange(() => held().length > 0 && sim.meddle.limitAddresses(0));
  await expect(ensure(web)).rejects.toThrow('associateIpAddress failed');
  stop();
  await vi.waitFor(() => expect(addresses().filter(({ state }) => state === 'Allocating')).toHaveLength(1));
  expect(await lb.listOwned()).toMatchObject([{ address: held()[0] }]);
  await expect(ensure(web)).rejects.toMatchObject({ kind: 'quota' });
  expect([held(), tags()]).toEqual([[], []]);
});

test('a failed job that frees its address leaves no tag behind', async () => {
  const { lb, ensure, tags } = await startWithCrashes({ delayMs: 20, routerFails: () => true });
  const web = testService('web');
  await expect(ensure(web)).rejects.toThrow('associateIpAddress failed');
  await lb.ensureLoadBalancerDeleted(web);
  expect(tags()).toEqual([]);
});

test('an address that the account has reserved is borrowed, and outlives the Service', async () => {
  const { lb, ensure, call, record, held, reach } = await startWithCrashes();
  const ip = '198.18.0.9';
  call('reserveIpAddress', { id: record(ip).id });
  const web = await ensure(testService('web', { loadBalancerIP: ip }));
  expect([reach(ip).length, web.outcome.annotations]).toEqual([3, {}]);
  await lb.ensureLoadBalancerDeleted(web);
  expect(held()).toEqual([ip]);
});
