import { describe, expect, it } from 'vitest';
import { EVERY_NODE, NEUTRON, OCTAVIA, start } from './support.ts';
import { logIn, outcome, passwordLogin, send } from './wire/client.ts';

describe('meddling', () => {
  it('opens, thins and deletes a load balancer, and leaves its address', async () => {
    const { cloud, build, reach } = await start();
    const { address } = build({ listener: { allowed_cidrs: ['203.0.113.0/24'] } });
    const snapshot = cloud.resources();
    cloud.meddle.openToAll(address);
    expect(reach(address)).toEqual(EVERY_NODE);
    expect(cloud.resources()).not.toEqual(snapshot);
    cloud.meddle.dropMember(address);
    expect(reach(address)).toHaveLength(2);
    cloud.meddle.deleteLoadBalancer(address);
    expect(cloud.resources()).toMatchObject([
      { kind: 'floatingip', state: { floating_ip_address: address, port_id: null } },
    ]);
    expect(() => cloud.meddle.dropMember(address)).toThrow('no load balancer is behind');
  });

  it('opens an OVN load balancer through the group that restricts it', async () => {
    const { cloud, build, create, allow, reach } = await start({ lbProvider: 'ovn' });
    const { address } = build({ balancer: { provider: 'ovn' }, pool: { lb_algorithm: 'SOURCE_IP_PORT' } });
    const { id } = create(`${NEUTRON}/security-groups`, 'security_group', { name: 'managed' });
    allow(id, 30080, { remote_ip_prefix: '203.0.113.0/24' });
    cloud.state.ports.where('name', 'node-0')[0].security_groups = [id];
    expect(reach(address)).toEqual([]);
    cloud.meddle.openToAll(address);
    expect(reach(address)).toEqual([EVERY_NODE[0]]);
  });

  it('limits addresses from now on', async () => {
    const { meddle } = (await start()).cloud;
    meddle.reserveAddress();
    meddle.limitAddresses(1);
    meddle.reserveAddress();
    expect(() => meddle.reserveAddress()).toThrow('OverQuota');
    meddle.limitAddresses(undefined);
    expect(meddle.reserveAddress()).toMatch(/^198\.18\./);
  });

  it.for(['octavia', 'lbaas-v2', 'lbaas-v1'] as const)(
    'adds strangers on %s, and a machine at the next address',
    async (api) => {
      const { cloud, create } = await start({ api });
      expect(cloud.resources()).toEqual([]);
      cloud.meddle.addStrangers(4);
      expect(cloud.resources().filter(({ kind }) => kind === 'loadbalancer' || kind === 'vip')).toHaveLength(
        4,
      );
      expect(cloud.stats()).toMatchObject({ writes: 0, resources: cloud.resources().length });
      const [{ ip_address }] = create(`${NEUTRON}/ports`, 'port', {
        network_id: cloud.ids.network,
      }).fixed_ips;
      expect(cloud.call('GET', `${NEUTRON}/ports?fixed_ips=ip_address%3D${ip_address}`).ports).toHaveLength(
        2,
      );
    },
  );
});

describe('credentials', () => {
  it('expire, and rotate', async () => {
    const { cloud, client } = await start();
    const works = async (token: string) =>
      (await client.neutron('GET', '/networks', undefined, { 'x-auth-token': token })).status === 200;
    const login = async (password: string) =>
      (await send('POST', `${cloud.authUrl}/auth/tokens`, passwordLogin('k8s', password))).status;
    cloud.meddle.expireTokens();
    const [old, token] = [cloud.credentials.password, cloud.issueToken()];
    expect([await works(client.token), await works(token)]).toEqual([false, true]);
    cloud.rotateCredentials({ keepOld: true });
    expect(await login(old)).toBe(201);
    cloud.rotateCredentials();
    expect([await login(old), await works(token), await login(cloud.credentials.password)]).toEqual([
      401,
      false,
      201,
    ]);
    expect(cloud.cloudConfig).toContain(`password=${cloud.credentials.password}\n`);
    expect(cloud.secrets()).toEqual(expect.arrayContaining([old, token, client.token]));
    cloud.behaviour.tokenTtlMs = 0;
    expect(await works(cloud.issueToken())).toBe(false);
  });

  it('include a trust, for its trustee only', async () => {
    const { cloud } = await start();
    const { trustId, trusteeId, trusteePassword, userId, password } = cloud.credentials;
    const login = (id: string, password: string) =>
      send('POST', `${cloud.authUrl}/auth/tokens`, {
        auth: {
          identity: { methods: ['password'], password: { user: { id, password } } },
          scope: { 'OS-TRUST:trust': { id: trustId } },
        },
      });
    expect((await login(trusteeId, trusteePassword)).body.token.project.id).toBe(cloud.ids.project);
    expect((await login(userId, password)).status).toBe(403);
  });
});

describe('settings', () => {
  it('cap pages, and keep projects apart', async () => {
    const { cloud, client } = await start({ pageSize: 2, neutronPageSize: 2 });
    cloud.meddle.addStrangers(3);
    const other = await logIn(cloud.authUrl, 'other', cloud.credentials.otherPassword);
    for (const [api, path, key] of [
      ['octavia', '/loadbalancers', 'loadbalancers'],
      ['neutron', '/floatingips', 'floatingips'],
      ['nova', '/servers', 'servers'],
    ] as const) {
      const { body } = await client[api]('GET', path);
      expect([body[key].length, body[`${key}_links`][0].rel]).toEqual([2, 'next']);
      expect((await other[api]('GET', path)).body[key]).toEqual([]);
    }
  });

  it('hide extensions along with what they do', async () => {
    const { cloud, client } = await start({ hiddenExtensions: ['extraroute-atomic', 'standard-attr-tag'] });
    expect(JSON.stringify((await client.neutron('GET', '/extensions')).body)).not.toMatch(
      /extraroute-atomic|standard-attr-tag/,
    );
    expect(
      (
        await client.neutron('PUT', `/routers/${cloud.ids.router}/add_extraroutes`, {
          router: { routes: [] },
        })
      ).status,
    ).toBe(404);
    expect((await client.neutron('PUT', `/routers/${cloud.ids.router}/tags/a`)).status).toBe(404);
  });

  it('merge into the config text', async () => {
    const { cloud } = await start();
    const text = cloud.config({
      LoadBalancer: { 'subnet-id': undefined },
      Networking: { 'internal-network-name': ['a b', 'c'] },
    });
    expect(text).not.toContain('subnet-id');
    expect(text).toContain('[Networking]\ninternal-network-name="a b"\ninternal-network-name=c\n');
  });
});

it('shows a trunk’s subports on its parent port', async () => {
  const { cloud, create } = await start();
  const [parent] = cloud.state.ports.where('name', 'node-0');
  const { id: port_id } = create(`${NEUTRON}/ports`, 'port', { network_id: cloud.ids.twinNetwork });
  create(`${NEUTRON}/trunks`, 'trunk', {
    port_id: parent.id,
    sub_ports: [{ port_id, segmentation_id: 7, segmentation_type: 'vlan' }],
  });
  expect(cloud.call('GET', `${NEUTRON}/ports/${parent.id}`).port.trunk_details.sub_ports).toMatchObject([
    { port_id },
  ]);
});

it('labels requests without ids, and injects failures in each service’s format', async () => {
  const { cloud, client, build } = await start();
  const { lb } = build();
  cloud.intercept(() => ({ type: 'fail', status: 503 }));
  expect(outcome(await client.neutron('GET', '/ports'))).toBe('503 HTTPServiceUnavailable');
  expect((await client.octavia('DELETE', `/loadbalancers/${lb.id}`)).body.faultcode).toBe('Server');
  expect(cloud.requestCounts()).toEqual({
    'POST /identity/v3/auth/tokens': 1,
    [`GET ${NEUTRON}/ports`]: 1,
    [`DELETE ${OCTAVIA}/loadbalancers/{id}`]: 1,
  });
  expect(cloud.stats()).toMatchObject({ requests: 3, writes: 1 });
});
