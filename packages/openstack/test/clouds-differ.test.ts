import { FairleadError } from '@fairlead/core';
import { createOpenStackCloud } from '@fairlead/openstack';
import { chooseBackend } from '@fairlead/openstack/internal';
import { connectTo, hurriedClock, testService } from '@fairlead/simulator';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, failure, record, reply, simulate } from './support.ts';

const NO_SUCH_ID = '00000000-0000-4000-8000-000000000000';
const LONG = 'x'.repeat(200);

async function open(options = {}, runtime = {}) {
  const sim = await simulate(options);
  return { sim, os: await connect(sim.cloudConfig, { runtime }) };
}

describe('tags', () => {
  test('a long tag costs one request, and one more only the first time that it is refused', async () => {
    for (const [neutronTagLength, expected] of [
      [255, 2],
      [60, 3],
    ]) {
      const { sim, os } = await open({ neutronTagLength });
      const requests = record(sim);
      for (const id of [sim.ids.network, sim.ids.twinNetwork]) await os.network.networks.setTags(id, [LONG]);
      expect(requests.map(({ method }) => method)).toEqual(Array(expected).fill('PUT'));
    }
  });

  test.for(['newest', 'zed'])('on %s a resource that is gone is not-found', async (release) => {
    const { floatingIps } = (await open({ release })).os.network;
    expect(await failure(floatingIps.setTags(NO_SUCH_ID, ['a']))).toMatchObject({ kind: 'not-found' });
    expect(await failure(floatingIps.addTag(NO_SUCH_ID, 'a'))).toMatchObject({ kind: 'not-found' });
    await floatingIps.removeTag(NO_SUCH_ID, 'a');
  });

  test('a 500 for a resource that exists stays an outage', async () => {
    const { sim, os } = await open();
    record(sim, ({ kind }) => (kind === 'write' ? { type: 'fail', status: 500 } : undefined));
    const error = await failure(os.network.networks.removeTag(sim.ids.network, 'a'));
    expect(error.kind).toBe('unavailable');
  });

  test('a policy that forbids them is asked once an hour', async () => {
    let ahead = 0;
    const clock = { ...hurriedClock, now: () => hurriedClock.now() + ahead };
    const { sim, os } = await open({ forbidTags: true }, { clock });
    const tag = () => os.network.networks.trySetTags(sim.ids.network, ['a']);
    expect([await tag(), await tag(), sim.stats().writes]).toEqual([false, false, 1]);
    sim.behaviour.forbidTags = false;
    ahead = 3_600_001;
    expect([await tag(), sim.state.networks.get(sim.ids.network).tags]).toEqual([true, ['a']]);
  });
});

describe('sizes', () => {
  const rules = (security_group_id: string, count: number) =>
    Array.from({ length: count }, (_, n) => ({
      security_group_id,
      direction: 'ingress',
      remote_ip_prefix: `10.${n >> 8}.${n & 255}.0/24`,
    }));

  test("a bulk create learns a proxy's limit, and makes each item once", async () => {
    const { sim, os } = await open({ neutronBodyLimit: 9000 });
    const group = await os.network.securityGroups.create({ name: 'many' });
    expect(await os.network.securityGroupRules.createMany(rules(group.id, 300))).toHaveLength(300);
    expect(sim.state.securityGroupRules.where('security_group_id', group.id)).toHaveLength(302);
    expect(os.bodyLimit('network')).toBeLessThanOrEqual(9000);
    expect(os.bodyLimit('load-balancer')).toBe(114_688);
  });

  test('a 413 that no size cures is reported', async () => {
    const { sim, os } = await open();
    record(sim, () => reply(413, '<html><title>413 Request Entity Too Large</title></html>'));
    const error = await failure(os.network.securityGroupRules.createMany(rules(NO_SUCH_ID, 300)));
    expect(error).toMatchObject({ kind: 'refused', code: 'TooLarge', fix: expect.any(String) });
  });

  test('filters with many values, of several keys or of tags, fit their URLs', async () => {
    const { sim, os } = await open();
    const { networks } = os.network;
    const many = Array.from({ length: 300 }, (_, n) => `${NO_SUCH_ID}${n}`);
    await networks.setTags(sim.ids.network, ['wanted']);
    for (const filter of [
      { id: [...many, sim.ids.network], name: [...many, 'nodes'] },
      { 'tags-any': [...many, 'wanted'] },
      { name: 'nodes', 'not-tags-any': many },
    ])
      expect(await networks.all(filter)).toMatchObject([{ id: sim.ids.network }]);
  });

  test("a proxy's shorter URLs are learned from one refusal", async () => {
    const { sim, os } = await open({ longestUrl: 4094 });
    const id = [...Array.from({ length: 300 }, (_, n) => `${NO_SUCH_ID}${n}`), sim.ids.network];
    expect(await os.network.networks.all({ id })).toMatchObject([{ id: sim.ids.network }]);
    const requests = record(sim);
    await os.network.ports.all({ id });
    expect(requests.filter(({ path }) => path.length > 4094)).toEqual([]);
  });

  test('a token of 20 KiB works', async () => {
    const { os } = await open({ tokenLength: 20 * 1024 });
    expect(await os.compute.servers.all()).toHaveLength(3);
  });
});

test('a forbidden list of extensions reads as none, and is asked for again after an hour', async () => {
  let ahead = 0;
  const clock = { ...hurriedClock, now: () => hurriedClock.now() + ahead };
  const { sim, os } = await open({ forbidden: ['/extensions'] }, { clock });
  const requests = record(sim);
  expect([await os.networkExtensions(), await os.networkExtensions(), requests.length]).toEqual([
    new Set(),
    new Set(),
    1,
  ]);
  sim.behaviour.forbidden = [];
  ahead = 3_600_001;
  expect(await os.networkExtensions()).toContain('standard-attr-tag');
});

describe('start-up', () => {
  async function start(sim, build) {
    const cloud = await connectTo(sim, (options) => createOpenStackCloud(options, build));
    onTestFinished(() => cloud.close());
    return cloud;
  }

  test('with no load balancer API the nodes are served, and doctor names the lack', async () => {
    const sim = await simulate({ api: 'none' });
    const cloud = await start(sim, (openstack) => chooseBackend(openstack, () => expect.unreachable()));
    expect(await cloud.instances.instanceExists(sim.nodes()[0])).toBe(true);
    const lack = /no load-balancer endpoint/;
    await expect(cloud.loadBalancer.ensureLoadBalancerDeleted(testService('web'))).rejects.toMatchObject({
      kind: 'unavailable',
      message: expect.stringMatching(lack),
    });
    expect(await cloud.loadBalancer.check([])).toMatchObject([
      { level: 'error', message: expect.stringMatching(lack) },
    ]);
  });

  test('a choice that fails is made again on use, and once it holds it is kept', async () => {
    const sim = await simulate();
    let tries = 0;
    const { loadBalancer } = await start(sim, () => {
      if (++tries < 3) throw new FairleadError('unavailable', 'down');
      return { name: 'test', loadBalancer: { listOwned: async () => ['found'] } };
    });
    await expect(loadBalancer.listOwned()).rejects.toThrow('down');
    expect(await Promise.all([loadBalancer.listOwned(), loadBalancer.listOwned()])).toEqual([
      ['found'],
      ['found'],
    ]);
    expect([await loadBalancer.listOwned(), tries]).toEqual([['found'], 3]);
  });
});
