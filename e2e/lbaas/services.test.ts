import type { Service } from '@fairlead/core';
import { connect as connectLibrary } from '@fairlead/openstack-lbaas';
import { testService } from '@fairlead/simulator';
import { afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { replay } from '../../packages/openstack-lbaas/test/stored/replay.ts';
import { addressOf, edit, ports } from '../../packages/openstack-lbaas/test/support.ts';
import { connect, useNeutron, type Neutron } from './support.ts';

const RANGES = { loadBalancerSourceRanges: ['192.0.2.0/24'] };

let neutron: Neutron, empty: string[];
beforeAll(async () => {
  neutron = await useNeutron();
  empty = await neutron.inventory();
});
afterEach(async () => {
  await Promise.all([neutron.setBroken(false), neutron.setDelay(0)]);
  expect(await neutron.inventory()).toEqual(empty);
});

/** The load balancer that a Service's floating IP leads to. */
async function balancerOf(service: Service) {
  const [{ port_id }] = await neutron.list(`/floatingips?floating_ip_address=${addressOf(service)}`);
  return (await neutron.list(`/lbaas/loadbalancers?vip_port_id=${port_id}`))[0];
}

const servers = async (service: Service) => neutron.haproxy((await balancerOf(service)).id);

/** By port, the last part of each member's address, and its node port. */
async function members(service: Service) {
  const short = (server: string) => /\d+:\d+/.exec(server)![0];
  return Object.fromEntries(Object.entries(await servers(service)).map(([at, all]) => [at, all.map(short)]));
}

/** What the groups on the VIP's port let in over TCP, and the node ports that they may reach. */
async function access(service: Service) {
  const [{ security_groups }] = await neutron.list(`/ports?id=${(await balancerOf(service)).vip_port_id}`);
  const rules = await neutron.list('/security-group-rules?direction=ingress&protocol=tcp&ethertype=IPv4');
  const text = (keep: (rule: any) => boolean) =>
    rules.filter(keep).map((rule) => `${rule.port_range_min} ${rule.remote_ip_prefix ?? 'node'}`);
  return text((rule) =>
    [rule.security_group_id, rule.remote_group_id].some((id) => security_groups.includes(id)),
  ).sort();
}

test('a restricted Service is built, edited, moved to another VIP and deleted', async () => {
  const { backend, ensure, remove } = await connect(neutron);
  const web = await ensure(testService('web', { ports: ports(80, 443), ...RANGES }));
  expect(await members(web)).toEqual({ 80: ['10:30080', '11:30080'], 443: ['10:30443', '11:30443'] });
  expect((await servers(web))[80][0]).toMatch(/ check inter \d+s fall 3$/);
  expect(await access(web)).toEqual(['30080 node', '30443 node', '443 192.0.2.0/24', '80 192.0.2.0/24']);
  expect((await (await connect(neutron)).ensure(web)).applied).toEqual([]);
  expect(
    (await backend.listOwned()).map(({ resource, standing }) => `${resource}: ${standing}`).sort(),
  ).toEqual(['floating IP: owned', 'load balancer: owned', 'security group: owned']);
  expect(JSON.stringify(await backend.describeLoadBalancer!(web))).toContain('10.0.0.11:30443');

  const change = {
    ports: ports(80),
    sessionAffinity: 'ClientIP',
    loadBalancerSourceRanges: ['198.51.100.0/24'],
  };
  const edited = await ensure(edit(web, change), neutron.nodes.slice(1, 3));
  expect(await members(edited)).toEqual({ 80: ['11:30080', '12:30080'] });
  expect(await access(edited)).toEqual(['30080 node', '80 198.51.100.0/24']);
  expect(await neutron.list('/lbaas/pools')).toMatchObject([{ session_persistence: { type: 'SOURCE_IP' } }]);

  const moved = await ensure(edit(edited, { loadBalancerIP: '10.0.9.9' }), neutron.nodes.slice(0, 1));
  expect([addressOf(moved), (await balancerOf(moved)).vip_address]).toEqual([addressOf(web), '10.0.9.9']);
  expect(await access(moved)).toEqual(['30080 node', '80 198.51.100.0/24']);
  await remove(moved);
});

test('what is removed is out of HAProxy before the call ends, and a failure there is reported', async () => {
  const { ensure, remove } = await connect(neutron);
  const web = await ensure(testService('web'));
  const one = neutron.nodes.slice(0, 1);
  await neutron.setBroken(true);
  await expect(ensure(web, one)).rejects.toThrow(/went to ERROR/);
  await neutron.setBroken(false);
  await (await connect(neutron)).ensure(web, one);
  expect(await members(web)).toEqual({ 80: ['10:30080'] });

  await neutron.setDelay(1);
  await ensure(edit(web, { ports: [{ port: 80, nodePort: 31000 }] }), one);
  expect(await members(web)).toEqual({ 80: ['10:31000'] });
  await neutron.setDelay(0);
  await remove(web);
});

test('port 80 serves and follows its nodes until port 8080 does', async () => {
  const { ensure, remove } = await connect(neutron);
  const web = await ensure(testService('web'), neutron.nodes.slice(0, 1));
  const moved = edit(web, { ports: [{ port: 8080, nodePort: 30080 }] });
  const next = neutron.nodes.slice(1, 2);
  const serving = async () => [(await members(web))[80], (await access(web)).includes('80 0.0.0.0/0')];

  await neutron.setQuota('pool', 1);
  await expect(ensure(moved, next).finally(() => neutron.setQuota('pool', -1))).rejects.toThrow(/quota/i);
  expect(await serving()).toEqual([['11:30080'], true]);
  await neutron.setBroken(true);
  await expect(ensure(moved, next)).rejects.toThrow(/went to ERROR/);
  expect(await serving()).toEqual([['11:30080'], true]);

  await neutron.setBroken(false);
  await ensure(moved, next);
  expect([await members(web), await access(web)]).toEqual([
    { 8080: ['11:30080'] },
    ['30080 node', '8080 0.0.0.0/0'],
  ]);
  await remove(moved);
});

test('a create that keeps failing is reported in the same words each time', async () => {
  const { ensure, remove } = await connect(neutron);
  const web = testService('web');
  const attempt = () => ensure(web).catch((error) => error.message);
  await neutron.setBroken(true);
  const messages = [await attempt(), await attempt()];
  expect(messages).toEqual([expect.stringContaining('ERROR'), messages[0]]);
  await remove(web);
});

test('doctor finds an unknown provider, and nothing wrong otherwise', async () => {
  const faults = async (keys: string[]) =>
    (await (await connect(neutron, keys)).backend.check!(neutron.nodes)).filter(
      ({ level }) => level !== 'ok',
    );
  expect(await faults([])).toEqual([]);
  expect(await faults(['lb-provider=amphora'])).toMatchObject([
    { level: 'error', message: expect.stringContaining('amphora'), fix: expect.stringContaining('haproxy') },
  ]);
});

test('a Service that is made again inherits the load balancer and its address, and restricts them', async () => {
  const { ensure, remove } = await connect(neutron);
  const one = neutron.nodes.slice(0, 1);
  const first = await ensure(testService('web'), one);
  const heir = testService('web', RANGES);
  await neutron.setBroken(true);
  await expect(ensure(heir, one)).rejects.toThrow(/load balancer .* went to ERROR/);
  await neutron.setBroken(false);
  const second = await (await connect(neutron, ['monitor-delay=4s'])).ensure(heir, one);
  expect((await servers(second))[80]).toEqual(['10.0.0.10:30080 weight 1 check inter 4s fall 3']);
  expect(addressOf(second)).toBe(addressOf(first));
  expect(await access(second)).toEqual(['30080 node', '80 192.0.2.0/24']);
  await remove(second);
});

test('a program balances plain machines, and its second run writes nothing', async () => {
  const options = { listeners: [{ port: 80, targetPort: 8080 }], targets: ['10.0.0.10'] };
  const cloud = await connectLibrary({ configFile: neutron.env.RIG_CLOUD_CONF, owner: 'billing', env: {} });
  onTestFinished(() => cloud.close());
  const web = cloud.loadBalancer('web');
  const { address } = await (await web.plan(options)).apply();
  expect(await members({ status: { loadBalancer: { ingress: [{ ip: address }] } } } as Service)).toEqual({
    80: ['10:8080'],
  });
  expect([(await web.plan(options)).steps, await cloud.list()]).toMatchObject([
    [],
    [{ name: 'web', address }],
  ]);
  await web.delete();
});

test('what release 14a2f9b built is served at the same addresses, and deleted', async () => {
  const { env, tenant, list } = neutron;
  const ids = {
    subnet: env.RIG_SUBNET_ID,
    externalNetwork: env.RIG_EXTERNAL_NETWORK_ID,
    nodeSecurityGroup: env.RIG_NODE_SECURITY_GROUP_ID,
    defaultGroup: (await list('/security-groups?name=default'))[0].id,
  };
  const { web } = await replay('v2', ids, (...write) => sendWhenIdle(...write), 17);
  async function sendWhenIdle(method: string, path: string, body: unknown) {
    const pending = () => list('/lbaas/loadbalancers?fields=provisioning_status').then(JSON.stringify);
    await expect.poll(pending, { timeout: 60_000 }).not.toContain('PENDING');
    const reply = await tenant.neutron(method, path, body);
    expect(reply.status, JSON.stringify(reply.body)).toBeLessThan(300);
    return reply.body;
  }
  const { ensure, remove } = await connect(neutron);
  const served = await ensure(web, neutron.nodes.slice(0, 3));
  expect([addressOf(served), (await members(served))[443].length]).toEqual([addressOf(web), 3]);
  await remove(served);
});
