import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { logIn, outcome, until, type Client } from './wire/client.ts';

/** A Neutron with LBaaS v2 and HAProxy's agent: the simulator, or the real servers. */
export interface LbaasTarget {
  authUrl: string;
  /** Of the user `k8s`. */
  password: string;
  subnet: string;
  /** -1 lifts it. */
  setQuota(name: string, limit: number): unknown;
  /** While slow, the agent takes seconds over each change. */
  setSlow(slow: boolean): unknown;
  /** While broken, the agent fails to load anything. */
  setBroken(broken: boolean): unknown;
  /** Resolves once the agent has dealt with `send`'s deletion, which the API does not show. */
  afterFailedDeletion(send: () => Promise<void>): Promise<void>;
  /** The `address:port` of each member that HAProxy sends port 80 to. */
  inForce(balancer: { id: string; vip_address: string }): Promise<string[]> | string[];
}

const LISTENER = { protocol: 'TCP', protocol_port: 80 };
const POOL = { protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN' };
const MONITOR = { type: 'TCP', delay: 5, timeout: 3, max_retries: 3 };

/** What LBaaS v2 says on the wire. Where the simulator and the real servers differ, the servers are right. */
export function lbaasExpectations(open: () => Promise<LbaasTarget>) {
  let target: LbaasTarget, client: Client;
  let lb: any, listener: any, pool: any, monitor: any, members: any[], whilePending: string;
  const keyOf = (path: string) => /(\w+)s(\/[\da-f-]{36})?$/.exec(path)![1];
  const send = (method: string, path: string, fields?: object) =>
    client.neutron(method, `/lbaas${path}`, fields && { [keyOf(path)]: fields });
  const attempt = async (...args: Parameters<typeof send>) => outcome(await send(...args));
  const get = async (path: string) => Object.values<any>((await send('GET', path)).body)[0];
  const status = async () => (await get(`/loadbalancers/${lb.id}`)).provisioning_status;
  const settle = () => until(async () => expect(await status()).toBe('ACTIVE'));
  const poolStatus = async () =>
    (await get(`/loadbalancers/${lb.id}/statuses`)).loadbalancer.listeners[0].pools[0];
  const inForce = async () => (await target.inForce(lb)).toSorted();
  const membersPath = () => `/pools/${pool.id}/members`;
  const member = (host: number) => ({
    address: `10.0.0.${host}`,
    protocol_port: 30080,
    subnet_id: target.subnet,
  });
  async function write(...args: Parameters<typeof send>) {
    const reply = await send(...args);
    expect(outcome(reply), JSON.stringify(reply.body)).toMatch(/^20\d$/);
    await settle();
    return Object.values<any>(reply.body)[0];
  }

  describe('Neutron LBaaS v2', () => {
    beforeAll(async () => {
      target = await open();
      client = await logIn(target.authUrl, 'k8s', target.password);
      await target.setSlow(true);
      lb = (await send('POST', '/loadbalancers', { name: 'wire', vip_subnet_id: target.subnet })).body
        .loadbalancer;
      whilePending = await attempt('POST', '/listeners', { ...LISTENER, loadbalancer_id: lb.id });
      await target.setSlow(false);
      await settle();
      listener = await write('POST', '/listeners', { ...LISTENER, loadbalancer_id: lb.id });
      const session_persistence = { type: 'SOURCE_IP' };
      pool = await write('POST', '/pools', { ...POOL, listener_id: listener.id, session_persistence });
      members = [];
      for (const host of [10, 11]) members.push(await write('POST', membersPath(), member(host)));
      monitor = await write('POST', '/healthmonitors', { ...MONITOR, pool_id: pool.id });
    });
    afterAll(() => target?.setBroken(false));

    it('shows a tenant its extensions and providers', async () => {
      const aliases = (await client.neutron('GET', '/extensions')).body.extensions.map((e: any) => e.alias);
      expect(aliases).toEqual(
        expect.arrayContaining(['lbaasv2', 'shared_pools', 'hm_max_retries_down', 'standard-attr-tag']),
      );
      expect((await client.neutron('GET', '/service-providers')).body.service_providers).toContainEqual({
        service_type: 'LOADBALANCERV2',
        name: 'haproxy',
        default: true,
      });
      const unknown = { vip_subnet_id: target.subnet, provider: 'amphora' };
      expect(await attempt('POST', '/loadbalancers', unknown)).toBe('400 ServiceProviderNotFound');
    });

    it('answers a create with the VIP and its port, and refuses writes until the agent is done', async () => {
      expect(lb).toMatchObject({ provisioning_status: 'PENDING_CREATE', provider: 'haproxy' });
      expect(whilePending).toBe('409 StateInvalid');
      expect((await client.neutron('GET', `/ports/${lb.vip_port_id}`)).body.port).toMatchObject({
        name: `loadbalancer-${lb.id}`,
        device_owner: 'neutron:LOADBALANCERV2',
        fixed_ips: [{ ip_address: lb.vip_address }],
        security_groups: [expect.any(String)],
      });
      const taken = { vip_subnet_id: target.subnet, vip_address: lb.vip_address };
      expect(await attempt('POST', '/loadbalancers', taken)).toBe('409 IpAddressAlreadyAllocated');
    });

    it('ends a tag at 60 characters', async () => {
      const tag = async (length: number) =>
        (await client.neutron('PUT', `/ports/${lb.vip_port_id}/tags`, { tags: ['x'.repeat(length)] })).status;
      expect([await tag(60), await tag(61)]).toEqual([200, 400]);
    });

    it('filters by what it stores, and ignores other keys', async () => {
      const count = async (path: string) => (await get(path)).length;
      expect(await count(`/loadbalancers?name=wire&name=other`)).toBe(1);
      expect(await count(`/loadbalancers?vip_port_id=${lb.vip_port_id}`)).toBe(1);
      expect(await count(`/listeners?id=${listener.id}&id=${pool.id}`)).toBe(1);
      expect(await count(`/pools?id=${listener.id}`)).toBe(0);
      expect(await count(`/healthmonitors?id=${monitor.id}&pool_id=${lb.id}`)).toBe(1);
    });

    it("has its children's statuses only in the tree", async () => {
      expect(await get(`/pools/${pool.id}`)).not.toHaveProperty('provisioning_status');
      expect(await poolStatus()).toMatchObject({
        provisioning_status: 'ACTIVE',
        healthmonitor: { id: monitor.id, type: 'TCP', provisioning_status: 'ACTIVE' },
        members: Array(2).fill({ protocol_port: 30080, provisioning_status: 'ACTIVE' }),
      });
    });

    it('shows a null cookie name, refuses one, and keeps what a PUT leaves out', async () => {
      const { session_persistence } = await write('PUT', `/pools/${pool.id}`, { name: 'x' });
      expect(session_persistence).toEqual({ type: 'SOURCE_IP', cookie_name: null });
      expect((await send('PUT', `/pools/${pool.id}`, { session_persistence })).status).toBe(400);
    });

    it('names each conflict', async () => {
      expect([
        await attempt('POST', '/listeners', { ...LISTENER, loadbalancer_id: lb.id }),
        await attempt('POST', '/pools', { ...POOL, listener_id: listener.id }),
        await attempt('POST', membersPath(), member(10)),
        await attempt('POST', '/healthmonitors', { ...MONITOR, pool_id: pool.id }),
        await attempt('DELETE', `/pools/${pool.id}`),
        await attempt('DELETE', `/loadbalancers/${lb.id}?cascade=true`),
      ]).toEqual([
        '409 LoadBalancerListenerProtocolPortExists',
        '409 ListenerDefaultPoolAlreadySet',
        '409 MemberExists',
        '409 OneHealthMonitorPerPool',
        '409 EntityInUse',
        '409 EntityInUse',
      ]);
    });

    it('counts pools against a quota', async () => {
      await target.setQuota('pool', 1);
      const answer = await attempt('POST', '/pools', { ...POOL, loadbalancer_id: lb.id });
      await target.setQuota('pool', -1);
      expect(answer).toBe('409 OverQuota');
    });

    it('leaves out a member that the agent failed to load, until it is written again', async () => {
      await target.setBroken(true);
      const { id } = await write('POST', membersPath(), member(12));
      await target.setBroken(false);
      await write('PUT', `/pools/${pool.id}`, { name: 'y' });
      expect((await poolStatus()).members.find((one: any) => one.id === id).provisioning_status).toBe(
        'ERROR',
      );
      expect(await inForce()).toEqual(['10.0.0.10:30080', '10.0.0.11:30080']);
      await write('PUT', `${membersPath()}/${id}`, {});
      expect(await inForce()).toHaveLength(3);
    });

    it('ends the ERROR of a listener or a monitor at a PUT that changes nothing', async () => {
      const writes = async () => {
        await write('PUT', `/listeners/${listener.id}`, { admin_state_up: true });
        await write('PUT', `/healthmonitors/${monitor.id}`, { delay: MONITOR.delay });
        const tree = JSON.stringify(await get(`/loadbalancers/${lb.id}/statuses`));
        return tree.split('"provisioning_status":"ERROR"').length - 1;
      };
      await target.setBroken(true);
      const failed = await writes();
      await target.setBroken(false);
      expect([failed > 1, await writes()]).toEqual([true, 0]);
    });

    it('reports a deletion done although the agent failed, and a PUT of the pool shows the truth', async () => {
      await target.setBroken(true);
      await target.afterFailedDeletion(async () => {
        expect(await attempt('DELETE', `${membersPath()}/${members[0].id}`)).toBe('204');
        expect([await status(), (await poolStatus()).members.length]).toEqual(['ACTIVE', 2]);
      });
      await write('PUT', `/pools/${pool.id}`, { name: 'z' });
      expect([(await poolStatus()).provisioning_status, (await inForce()).length]).toEqual(['ERROR', 3]);
      await target.setBroken(false);
      await write('PUT', `/pools/${pool.id}`, { name: 'z' });
      expect(await inForce()).toEqual(['10.0.0.11:30080', '10.0.0.12:30080']);
    });

    it('deletes from the leaves up without waiting for the agent', async () => {
      const parts = { healthmonitors: monitor, pools: pool, listeners: listener, loadbalancers: lb };
      for (const [kind, { id }] of Object.entries(parts))
        expect(await attempt('DELETE', `/${kind}/${id}`)).toBe('204');
      expect(await attempt('GET', `/loadbalancers/${lb.id}`)).toBe('404 EntityNotFound');
      expect(outcome(await client.neutron('GET', `/ports/${lb.vip_port_id}`))).toBe('404 PortNotFound');
    });
  });
}
