import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { byRelease, fault, NO_SUCH_ID, outcome, until, type Client, type Session } from './client.ts';

const member = (host: number, fields = {}) => ({
  address: `10.0.0.${host}`,
  protocol_port: 30080,
  ...fields,
});
const MONITOR = { type: 'TCP', delay: 5, timeout: 3, max_retries: 1 };
const POOL = { name: 'pool', protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN' };
const LISTENER = { protocol: 'TCP', protocol_port: 80 };

export function octaviaExpectations(session: Session) {
  const octavia: Client['octavia'] = (...args) => session.client.octavia(...args);
  const neutron: Client['neutron'] = (...args) => session.client.neutron(...args);
  const attempt = async (...args: Parameters<Client['octavia']>) => fault(await octavia(...args));
  const get = async (path: string) => Object.values<any>((await octavia('GET', path)).body)[0];
  const settle = (id: string, state = 'ACTIVE') =>
    until(async () => {
      expect((await get(`/loadbalancers/${id}`)).provisioning_status).toBe(state);
      if (state !== 'ACTIVE') return;
      // The real worker marks the load balancer ACTIVE a moment before its pools and listeners.
      for (const path of [`/loadbalancers/${id}/status`, `/pools?loadbalancer_id=${id}`]) {
        expect(JSON.stringify((await octavia('GET', path)).body)).not.toContain('PENDING_');
      }
    });
  const post = (fields: object) =>
    octavia('POST', '/loadbalancers', {
      loadbalancer: { vip_subnet_id: session.target.ids.subnet, ...fields },
    });
  const gone = (id: string) =>
    until(async () => expect((await octavia('GET', `/loadbalancers/${id}`)).status).toBe(404));
  const vipPorts = async (): Promise<string[]> =>
    (await neutron('GET', '/ports?device_owner=Octavia')).body.ports.map((port: any) => port.id);

  describe('Octavia', () => {
    let lb: any, whilePending: string[], portsBefore: string[];
    const write = async (...args: Parameters<Client['octavia']>) => {
      const reply = await octavia(...args);
      expect(fault(reply)).toMatch(/^20\d$/);
      await settle(lb.id);
      return Object.values<any>(reply.body)[0];
    };
    const membersPath = () => `/pools/${lb.pools[0].id}/members`;

    beforeAll(async () => {
      portsBefore = await vipPorts();
      const default_pool = {
        ...POOL,
        members: [member(10, { name: 'a', weight: 5, monitor_port: 31000 }), member(11)],
        healthmonitor: MONITOR,
      };
      const listeners = [
        { ...LISTENER, default_pool, allowed_cidrs: ['192.0.2.7/24', '192.0.2.0/24', '198.51.100.1'] },
      ];
      await session.target.setSlow(true);
      lb = (await post({ name: 'wire-main', tags: ['wire', 'wire/k=v'], listeners })).body.loadbalancer;
      whilePending = await Promise.all([
        attempt('PUT', `/loadbalancers/${lb.id}`, { loadbalancer: { tags: [] } }),
        attempt('DELETE', `/loadbalancers/${lb.id}?cascade=true`),
        attempt('POST', '/listeners', {
          listener: { ...LISTENER, protocol_port: 81, loadbalancer_id: lb.id },
        }),
        attempt('PUT', membersPath(), { members: [] }),
      ]);
      await session.target.setSlow(false);
      await settle(lb.id);
    });

    afterAll(async () => {
      for (const { id } of (await octavia('GET', '/loadbalancers?tags=wire')).body.loadbalancers) {
        await until(async () =>
          expect(await attempt('DELETE', `/loadbalancers/${id}?cascade=true`)).toMatch(/^(204|404)/),
        );
        await gone(id);
      }
      for (const id of await vipPorts())
        if (!portsBefore.includes(id)) await neutron('DELETE', `/ports/${id}`);
      await session.client.cleanUp();
    });

    it('answers a single-call create with the whole tree, on Zed less the monitor', async () => {
      const pending = { provisioning_status: 'PENDING_CREATE' };
      expect(lb).toMatchObject({
        ...pending,
        operating_status: 'OFFLINE',
        provider: 'amphora',
        vip_network_id: session.target.ids.network,
        additional_vips: [],
        created_at: expect.stringMatching(/T[\d:]{8}$/),
        listeners: [
          {
            ...pending,
            default_pool_id: lb.pools[0].id,
            connection_limit: -1,
            timeout_client_data: 50000,
            insert_headers: {},
          },
        ],
        pools: [
          {
            ...pending,
            healthmonitor: byRelease<unknown>(session, { newest: MONITOR, zed: null }),
            session_persistence: null,
            members: [pending, pending],
          },
        ],
      });
      expect(await get(`/loadbalancers/${lb.id}`)).toMatchObject({
        listeners: [{ id: lb.listeners[0].id }],
        pools: [{ id: lb.pools[0].id }],
      });
      expect((await get(`/listeners/${lb.listeners[0].id}`)).allowed_cidrs.sort()).toEqual([
        '192.0.2.0/24',
        '198.51.100.1/32',
      ]);
      const monitor = await get(
        `/healthmonitors/${(await get(`/pools/${lb.pools[0].id}`)).healthmonitor_id}`,
      );
      expect(monitor).toMatchObject({
        ...MONITOR,
        max_retries_down: 3,
        url_path: null,
        pools: [{ id: lb.pools[0].id }],
      });
    });

    it('refuses every write while pending', () => {
      const invalidState = `409 Invalid state PENDING_CREATE of loadbalancer resource ${lb.id}`;
      const immutable = 'is immutable and cannot be updated.';
      expect(whilePending).toEqual([
        invalidState,
        invalidState,
        `409 Load Balancer ${lb.id} ${immutable}`,
        `409 Pool ${lb.pools[0].id} ${immutable}`,
      ]);
    });

    it('gives a status tree with members but no settings', async () => {
      const [listener] = (await get(`/loadbalancers/${lb.id}/status`)).loadbalancer.listeners;
      const common = ['id', 'name', 'operating_status', 'provisioning_status'];
      const extras = (node: object) =>
        Object.keys(node)
          .filter((key) => !common.includes(key))
          .sort();
      expect(extras(listener)).toEqual(['pools']);
      expect(extras(listener.pools[0])).toEqual(['health_monitor', 'members']);
      expect(extras(listener.pools[0].health_monitor)).toEqual(['type']);
      expect(extras(listener.pools[0].members[0])).toEqual(['address', 'protocol_port']);
    });

    it('filters without regard to case, and fails on a repeated or unknown filter', async () => {
      const found = async (query: string) =>
        (await octavia('GET', `/loadbalancers?fields=id&${query}`)).body.loadbalancers;
      for (const query of [
        'name=WIRE-MAIN%20',
        'tags=WIRE,wire/k%3Dv',
        'tags-any=wire,absent',
        `vip_port_id=${lb.vip_port_id}`,
      ])
        expect(await found(query), query).toEqual([{ id: lb.id }]);
      for (const query of ['name=wire', `id=${lb.id},${NO_SUCH_ID}`, 'tags=wire&tags=absent'])
        expect(await found(query), query).toEqual([]);
      expect(
        (await octavia('GET', '/loadbalancers?name=wire-main&fields=id,name')).body.loadbalancers,
      ).toEqual([{}]);
      expect((await octavia('GET', `/listeners?load_balancer_id=${lb.id}`)).body.listeners).toHaveLength(1);
      const statuses = {
        [`/loadbalancers?id=${lb.id}&id=${NO_SUCH_ID}`]: 500,
        '/loadbalancers?limit=0': byRelease(session, { newest: 200, zed: 500 }),
        '/loadbalancers?colour=red': 400,
        '/loadbalancers?tenant_id=abc': 400,
        '/loadbalancers?project_id=abc': 403,
        [`/loadbalancers?marker=${NO_SUCH_ID}`]: 400,
        [`/healthmonitors?loadbalancer_id=${lb.id}`]: 400,
        [`/pools?listener_id=${lb.listeners[0].id}`]: 400,
        '/members': 404,
        '/pools/-/members': 404,
      };
      for (const [path, status] of Object.entries(statuses))
        expect((await octavia('GET', path)).status, path).toBe(status);
      expect((await session.other.octavia('GET', `/loadbalancers/${lb.id}`)).status).toBe(403);
    });

    it('drops filters and fields from its paging links', async () => {
      const { loadbalancers_links } = (await octavia('GET', '/loadbalancers?tags=wire&fields=id&limit=1'))
        .body;
      expect(loadbalancers_links).toMatchObject([{ rel: 'next' }]);
      expect(Object.fromEntries(new URL(loadbalancers_links[0].href).searchParams)).toEqual({
        limit: '1',
        marker: lb.id,
      });
      const last = await octavia('GET', `/loadbalancers?tags=wire&limit=1&marker=${lb.id}`);
      expect(last.body).toEqual({ loadbalancers: [], loadbalancers_links: [] });
    });

    it('counts each tag that matches against the limit, and then gives no next link', async () => {
      const later = (await post({ name: 'wire-later', tags: ['wire'] })).body.loadbalancer;
      const page = async (more: string) =>
        (await octavia('GET', `/loadbalancers?tags-any=wire&tags-any=wire/k%3Dv&fields=id&${more}`)).body;
      expect(await page('limit=2')).toEqual({ loadbalancers: [{ id: lb.id }], loadbalancers_links: [] });
      const rest = await page(`marker=${lb.id}`);
      expect(rest.loadbalancers).toEqual([{ id: later.id }]);
      expect(rest.loadbalancers_links).toMatchObject([
        { rel: 'previous', href: expect.stringContaining('limit=1000') },
      ]);
      await settle(later.id);
      await octavia('DELETE', `/loadbalancers/${later.id}`);
      await gone(later.id);
    });

    it('leaks the VIP port of a create that is rejected for its children, and only then', async () => {
      const leaks = async (fields: object, refusal: RegExp) => {
        const before = (await vipPorts()).length;
        expect(fault(await post(fields))).toMatch(refusal);
        return (await vipPorts()).length - before;
      };
      expect(
        await leaks(
          { listeners: [{ ...LISTENER, allowed_cidrs: ['2001:db8::/32'] }] },
          /^400 .*IP version incompatible/,
        ),
      ).toBe(1);
      expect(await leaks({ pools: [POOL, POOL] }, /^400 .*Pool names must be unique/)).toBe(1);
      expect(await leaks({ listeners: [{ ...LISTENER, colour: 'red' }] }, /^400 Unknown attribute/)).toBe(0);
      expect(await leaks({ name: 'x'.repeat(256) }, /^400 Invalid input for field\/attribute name/)).toBe(0);
      expect(
        await leaks(
          { vip_address: lb.vip_address },
          byRelease(session, {
            newest: /^409 The VIP IP address is already in use: IP address .* already allocated/,
            zed: /^500 Provider 'amphora' reports error: IP address .* already allocated/,
          }),
        ),
      ).toBe(0);
      expect(await leaks({ vip_subnet_id: NO_SUCH_ID }, /^400 Subnet .* not found/)).toBe(0);
      expect(await leaks({ provider: 'absent' }, /^400 Provider 'absent' is not enabled/)).toBe(0);
      expect(await leaks({ flavor_id: NO_SUCH_ID }, /^400 .*Invalid flavor_id/)).toBe(0);
    });

    it('reports its own quota as 403, and Neutron’s as its provider’s error', async () => {
      const { target } = session;
      const refusal = async (service: 'network' | 'load-balancer', name: string) => {
        await target.setQuota(service, name, 1);
        return fault(await post({ tags: ['wire'] }).finally(() => target.setQuota(service, name, -1)));
      };
      expect(await refusal('load-balancer', 'load_balancer')).toBe(
        '403 Quota has been met for resources: Load Balancer',
      );
      expect(await refusal('network', 'port')).toMatch(
        byRelease(session, {
          newest: /^409 The VIP IP address is already in use: Quota exceeded for resources: \['port'\]/,
          zed: /^500 Provider 'amphora' reports error: Quota exceeded for resources: \['port'\]/,
        }),
      );
    });

    it('takes a body of at most 114,688 bytes, except on Zed', async () => {
      const sized = (bytes: number) => {
        const padding = bytes - JSON.stringify({ loadbalancer: { name: '' } }).length;
        return octavia('PUT', `/loadbalancers/${lb.id}`, { loadbalancer: { name: 'x'.repeat(padding) } });
      };
      expect((await sized(114_688)).status).toBe(400);
      expect(await sized(114_689)).toMatchObject(
        byRelease<object>(session, {
          newest: { status: 413, body: { message: expect.stringContaining('Request is too large') } },
          zed: { status: 400 },
        }),
      );
    });

    it('takes no source ranges beside the VIP’s own groups, which Zed lacks', async () => {
      const group = await session.client.create('security-group', { name: 'wire' });
      const reply = await post({ tags: ['wire'], vip_sg_ids: [group.id] });
      if (session.target.release === 'zed') return expect(fault(reply)).toMatch(/^400 Unknown attribute/);
      const { id, vip_sg_ids } = reply.body.loadbalancer;
      expect(vip_sg_ids).toEqual([group.id]);
      await settle(id);
      const listen = (allowed_cidrs: string[]) =>
        attempt('POST', '/listeners', { listener: { ...LISTENER, loadbalancer_id: id, allowed_cidrs } });
      expect(await listen(['0.0.0.0/0'])).toMatch(
        /^400 .*Allowed CIDRs are not allowed when using custom VIP/,
      );
      expect(await listen([])).toBe('201');
      await settle(id);
    });

    it('refuses nested, duplicate and mismatched children', async () => {
      const [loadbalancer_id, pool_id] = [lb.id, lb.pools[0].id];
      const listener = (fields: object) =>
        attempt('POST', '/listeners', {
          listener: { ...LISTENER, protocol_port: 81, loadbalancer_id, ...fields },
        });
      const pool = (fields: object) =>
        attempt('POST', '/pools', { pool: { ...POOL, loadbalancer_id, ...fields } });
      const monitor = (fields: object) =>
        attempt('POST', '/healthmonitors', { healthmonitor: { ...MONITOR, pool_id, ...fields } });
      expect(await listener({ default_pool: POOL })).toMatch(/^500 .*_sa_instance_state/);
      expect(await pool({ members: [member(10)] })).toMatch(/^500 .*_sa_instance_state/);
      expect(await listener({ protocol_port: 80 })).toBe(
        '409 Another Listener on this Load Balancer is already using protocol TCP and protocol_port 80',
      );
      expect(await listener({ protocol: 'UDP', default_pool_id: pool_id })).toMatch(
        /^400 .*pool protocol 'TCP' is invalid/,
      );
      expect(await listener({ protocol: 'TERMINATED_HTTPS' })).toMatch(
        /^400 .*certificate container reference must be provided/,
      );
      expect(await listener({ insert_headers: { 'X-Forwarded-For': 'true' } })).toMatch(
        /^400 .*not a valid option/,
      );
      expect(await pool({ listener_id: lb.listeners[0].id })).toBe(
        '409 This listener already has a default pool',
      );
      expect(await pool({ lb_algorithm: 'SOURCE_IP_PORT' })).toMatch(
        /^501 Provider 'amphora' does not support/,
      );
      expect(await monitor({})).toBe('409 This pool already has a health monitor');
      expect(await monitor({ type: 'UDP-CONNECT' })).toMatch(/^400 .*only supported for pools of type UDP/);
      expect(await attempt('PUT', `/pools/${pool_id}`, { pool: { protocol: 'PROXY' } })).toMatch(
        /^400 Unknown attribute/,
      );
      expect(await attempt('PUT', membersPath(), { members: [member(12), member(12)] })).toMatch(
        /^409 Another member/,
      );
      expect(
        await attempt('PUT', membersPath(), { members: [member(12, { subnet_id: NO_SUCH_ID })] }),
      ).toMatch(/^400 Subnet/);
      expect(await attempt('DELETE', `/loadbalancers/${lb.id}`)).toMatch(/^400 .*it has children/);
      expect(await attempt('PUT', `/loadbalancers/${lb.id}`, { loadbalancer: { tags: ['y', 'Y'] } })).toMatch(
        /^500 .*Duplicate entry/,
      );
      expect(await attempt('PUT', `/loadbalancers/${lb.id}/failover`)).toMatch(/^403/);
    });

    it('replaces members in a batch, resetting what is left out', async () => {
      const members = async () =>
        (await octavia('GET', membersPath())).body.members.sort((a: any, b: any) =>
          a.address.localeCompare(b.address),
        );
      const [{ id }] = await members();
      await write('PUT', `${membersPath()}/${id}`, { member: { admin_state_up: false } });
      await write('PUT', `${membersPath()}?additive_only=true`, { members: [member(12)] });
      expect(await members()).toMatchObject([
        { id, weight: 5, admin_state_up: false },
        member(11),
        member(12),
      ]);
      await write('PUT', membersPath(), { members: [member(10), member(12)] });
      expect(await members()).toMatchObject([
        { id, name: 'a', weight: 1, monitor_port: null, admin_state_up: true },
        member(12),
      ]);
    });

    it('builds a port step by step, and keeps a pool whose listener goes', async () => {
      const listener = await write('POST', '/listeners', {
        listener: { protocol: 'UDP', protocol_port: 80, loadbalancer_id: lb.id, allowed_cidrs: [] },
      });
      expect(listener).toMatchObject({
        allowed_cidrs: null,
        default_pool_id: null,
        loadbalancers: [{ id: lb.id }],
      });
      const session_persistence = { type: 'SOURCE_IP' };
      const pool = await write('POST', '/pools', {
        pool: { ...POOL, protocol: 'UDP', listener_id: listener.id, session_persistence },
      });
      expect(pool).toMatchObject({
        listeners: [{ id: listener.id }],
        session_persistence: { type: 'SOURCE_IP', cookie_name: null },
      });
      const monitor = await write('POST', '/healthmonitors', {
        healthmonitor: { ...MONITOR, type: 'HTTP', pool_id: pool.id },
      });
      expect(monitor).toMatchObject({ http_method: 'GET', url_path: '/', expected_codes: '200' });
      await write('DELETE', `/listeners/${listener.id}`);
      await write('PUT', `/pools/${pool.id}`, { pool: { session_persistence: null } });
      expect(await get(`/pools/${pool.id}`)).toMatchObject({ listeners: [], session_persistence: null });
      await write('DELETE', `/pools/${pool.id}`);
      expect((await octavia('GET', `/healthmonitors/${monitor.id}`)).status).toBe(404);
    });

    it('lets the tenant replace the VIP port’s group, and not put it back', async () => {
      const path = `/ports/${lb.vip_port_id}`;
      const { port } = (await neutron('GET', path)).body;
      expect(port).toMatchObject({
        name: `octavia-lb-${lb.id}`,
        device_id: `lb-${lb.id}`,
        admin_state_up: false,
        status: 'DOWN',
      });
      const own = await session.client.create('security-group', { name: 'wire' });
      const put = async (security_groups: string[]) =>
        outcome(await neutron('PUT', path, { port: { security_groups } }));
      expect(await put([...port.security_groups, own.id])).toBe('404 SecurityGroupNotFound');
      expect(await put([own.id])).toBe('200');
      expect(await put(port.security_groups)).toBe('404 SecurityGroupNotFound');
      const { ports } = (await neutron('GET', `/ports?network_id=${lb.vip_network_id}`)).body;
      const amphora = ports.find((each: any) => each.allowed_address_pairs[0]?.ip_address === lb.vip_address);
      expect(amphora).toMatchObject({
        name: expect.stringMatching(/^octavia-lb-vrrp-/),
        security_groups: port.security_groups,
      });
    });

    it('deletes in a cascade, and leaves the floating IP unbound', async () => {
      const floating = await session.client.create('floatingip', {
        floating_network_id: session.target.ids.externalNetwork,
        port_id: lb.vip_port_id,
      });
      expect(await attempt('DELETE', `/loadbalancers/${lb.id}?cascade=true`)).toBe('204');
      await gone(lb.id);
      expect((await neutron('GET', `/ports/${lb.vip_port_id}`)).status).toBe(404);
      expect((await neutron('GET', `/floatingips/${floating.id}`)).body.floatingip).toMatchObject({
        port_id: null,
        fixed_ip_address: null,
      });
      expect((await octavia('GET', `/loadbalancers?marker=${lb.id}`)).status).toBe(200);
    });

    it('ends in ERROR without capacity, and spares a VIP port that was brought', async () => {
      const port = await session.client.create('port', { network_id: session.target.ids.network });
      await session.target.setCapacity(false);
      const { id } = (await post({ tags: ['wire'], vip_port_id: port.id, listeners: [LISTENER] })).body
        .loadbalancer;
      await settle(id, 'ERROR').finally(() => session.target.setCapacity(true));
      expect((await get(`/loadbalancers/${id}/status`)).loadbalancer.listeners).toMatchObject([
        { provisioning_status: 'PENDING_CREATE' },
      ]);
      expect(await attempt('PUT', `/loadbalancers/${id}`, { loadbalancer: { name: 'x' } })).toMatch(
        /^409 Invalid state ERROR/,
      );
      expect(await attempt('DELETE', `/loadbalancers/${id}?cascade=true`)).toBe('204');
      await gone(id);
      expect((await neutron('GET', `/ports/${port.id}`)).status).toBe(200);
    });
  });
}
