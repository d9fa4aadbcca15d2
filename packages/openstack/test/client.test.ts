import { explain, Secrets } from '@fairlead/core';
import { hasCode, isBusy } from '@fairlead/openstack';
import { MAX_LIST_ITEMS } from '@fairlead/openstack/internal';
import { hurriedClock } from '@fairlead/simulator';
import { describe, expect, test, vi } from 'vitest';
import { connect, failure, openCloud, record, reply, simulate } from './support.ts';

async function setUp(options = {}, runtime = {}) {
  const sim = await simulate({ nodes: 1, ...options });
  return { sim, os: await connect(sim.cloudConfig, { runtime }) };
}

const addBalancer = (sim, fields) =>
  sim.call('POST', '/load-balancer/v2/lbaas/loadbalancers', {
    loadbalancer: { vip_subnet_id: sim.ids.subnet, ...fields },
  }).loadbalancer;
const logins = (requests) => requests.filter(({ kind }) => kind === 'login').length;

describe('tokens', () => {
  test('many calls with a dead token share one login, and a create is sent again', async () => {
    const { sim, os } = await setUp();
    sim.meddle.expireTokens();
    const requests = record(sim);
    await Promise.all([
      ...Array.from({ length: 20 }, () => os.network.ports.all()),
      os.network.networks.create({ name: 'new' }),
    ]);
    expect(logins(requests)).toBe(1);
    expect(sim.state.networks.where('name', 'new')).toHaveLength(1);
  });

  test('a 401 for a new token is an error, not a loop', async () => {
    const { sim, os } = await setUp();
    const requests = record(sim, ({ kind }) => (kind === 'read' ? { type: 'fail', status: 401 } : undefined));
    expect(await failure(os.network.ports.all())).toMatchObject({ kind: 'auth', status: 401 });
    expect(requests).toHaveLength(3);
  });

  test('a token is renewed before it ends, and calls do not wait for that', async () => {
    let skipped = 0;
    const { sim, os } = await setUp(
      {},
      { clock: { ...hurriedClock, now: () => hurriedClock.now() + skipped } },
    );
    const held = Promise.withResolvers();
    const requests = record(sim, ({ kind }) => (kind === 'login' ? held.promise : undefined));
    skipped = 0.7 * sim.behaviour.tokenTtlMs;
    await os.network.ports.all();
    expect(logins(requests)).toBe(0);
    skipped = 0.85 * sim.behaviour.tokenTtlMs;
    await Promise.all([os.network.ports.all(), os.network.ports.all()]);
    await vi.waitFor(() => expect(logins(requests)).toBe(1));
    held.resolve(undefined);
  });

  test('refused logins come ever more slowly', async () => {
    const pauses = [];
    const { sim, os } = await setUp(
      {},
      { clock: { ...hurriedClock, sleep: async (ms) => void pauses.push(ms) } },
    );
    sim.rotateCredentials();
    for (let n = 0; n < 4; n++) await expect(os.network.ports.all()).rejects.toThrow(/Keystone refused/);
    expect(pauses.map((ms) => 2 ** Math.floor(Math.log2(ms / 1000)))).toEqual([1, 2, 4]);
  });

  test('a server that echoes secrets does not get them into an error', async () => {
    const { sim, os } = await setUp({}, { secrets: new Secrets() });
    const inUse = sim
      .secrets()
      .filter((secret) => sim.cloudConfig.includes(secret) || secret === sim.secrets().at(-1));
    record(sim, () => reply(400, inUse.join(' ')));
    expect(explain(await failure(os.network.ports.all()))).toMatch(/400( \[redacted\]){2,}$/);
  });
});

describe('services', () => {
  test('Nova and Neutron never wait for Octavia', async () => {
    const { sim, os } = await setUp();
    const held = Promise.withResolvers();
    record(sim, ({ path }) => (path.includes('/lbaas/') ? held.promise : undefined));
    const stuck = Promise.all(Array.from({ length: 50 }, () => os.octavia.loadBalancers.all()));
    expect(await os.compute.servers.all()).toHaveLength(1);
    expect(await os.network.routers.all()).toHaveLength(1);
    held.resolve(undefined);
    await stuck;
  });

  test('a failed version request is an error, and only a good answer is kept', async () => {
    const { sim, os } = await setUp();
    for (const fault of [{ type: 'fail', status: 500 }, reply(200, { versions: [] }), reply(200, '<html>')]) {
      record(sim, () => fault);
      expect(await failure(os.octaviaVersion())).toMatchObject({ kind: 'unavailable' });
    }
    const requests = record(sim);
    expect([await os.octaviaVersion(), await os.octaviaVersion(), requests.length]).toEqual([30, 30, 1]);
  });

  test.each([
    ['network', '/v2.0/', '/v2.0'],
    ['network', '/v1/neutron', '/v1/neutron/v2.0'],
    ['load-balancer', '/v2', '/v2.0'],
    ['compute', '/compute', '/compute/v2.1'],
    ['compute', '/v2/p1', '/v2/p1'],
    ['volume', '/v3', '/v3'],
    ['volume', '', '/v3/p1'],
  ])('the %s entry %j is used as %s', async (type, listed, used) => {
    const sim = await simulate({ nodes: 0 });
    const catalog = [
      { type, endpoints: [{ interface: 'public', region: 'RegionOne', url: sim.url + listed }] },
    ];
    const token = { expires_at: '2999-01-01T00:00:00Z', project: { id: 'p1' }, catalog };
    record(sim, () => ({ ...reply(201, { token }), headers: { 'x-subject-token': 'token' } }));
    expect((await connect(sim.cloudConfig)).endpoint(type)).toBe(sim.url + used);
  });

  test('a mistyped region fails at the start, and names the choices', async () => {
    const error = await failure(openCloud(await simulate(), { Global: { region: 'Region1' } }));
    expect(explain(error)).toMatch(/no public network endpoint in region "Region1".*public in RegionOne/);
  });

  test("requests carry the Go controller's metric labels", async () => {
    const labels = [];
    const { sim, os } = await setUp({}, { onRequest: ({ operation }) => labels.push(operation) });
    await os.octavia.listeners.all();
    await os.octavia.monitors.find('none');
    await os.network.floatingIps.create({ floating_network_id: sim.ids.externalNetwork });
    await os.network.securityGroupRules.delete('none');
    await os.networkExtensions();
    expect(labels.slice(1)).toEqual([
      'loadbalancer_listener_list',
      'loadbalancer_healthmonitor_get',
      'floating_ip_create',
      'security_group_rule_delete',
      'network_extension_list',
    ]);
  });
});

describe('lists', () => {
  test("Octavia's later pages keep the filter and the fields", async () => {
    const { sim, os } = await setUp({ pageSize: 2 });
    for (let n = 0; n < 10; n++) addBalancer(sim, { name: `lb${n}`, tags: [n % 2 ? 'odd' : 'even'] });
    const requests = record(sim);
    expect(await os.octavia.loadBalancers.select('name').all({ tags: ['odd'] })).toEqual(
      [1, 3, 5, 7, 9].map((n) => ({ name: `lb${n}` })),
    );
    expect(requests.map(({ path }) => /tags=odd&fields=id&fields=name/.test(path))).toEqual([
      true,
      true,
      true,
    ]);
  });

  test('a filter that the server blurs or ignores is applied here', async () => {
    const { sim, os } = await setUp({ alsoLbaasV2: true });
    const [web, , db] = ['web', 'WEB', 'db'].map((name) => addBalancer(sim, { name }));
    expect(await os.octavia.loadBalancers.all({ name: 'web' })).toMatchObject([{ id: web.id }]);
    expect(await os.octavia.loadBalancers.all({ id: [web.id, db.id] })).toHaveLength(2);
    await os.lbaas.loadBalancers.create({ name: 'old', vip_subnet_id: sim.ids.subnet });
    expect(await os.lbaas.loadBalancers.all({ tags: ['ours'] })).toEqual([]);
    expect(await os.lbaas.loadBalancers.all()).toMatchObject([{ name: 'old' }]);
  });

  test('an empty filter or id is refused before any request', async () => {
    const { sim, os } = await setUp();
    const requests = record(sim);
    for (const filter of [{ port_id: '' }, { port_id: undefined }, { port_id: null }, { tags: [] }]) {
      expect(await failure(os.network.floatingIps.all(filter))).toMatchObject({ kind: 'invalid' });
    }
    expect(await failure(os.network.ports.delete(''))).toMatchObject({ kind: 'invalid' });
    expect([await os.network.ports.all({ id: [] }), requests]).toEqual([[], []]);
  });

  test('a long list of ids is split to fit the URL', async () => {
    const { sim, os } = await setUp({ neutronPageSize: 1, nodes: 3 });
    const ids = [
      ...Array.from({ length: 300 }, () => crypto.randomUUID()),
      ...sim.state.servers.all().map(({ id }) => id),
    ];
    const requests = record(sim);
    expect(await os.network.ports.all({ device_id: ids })).toHaveLength(3);
    expect(Math.max(...requests.map(({ path }) => path.length))).toBeLessThan(8000);
  });

  test('a list starts over when the item that marked its place is deleted', async () => {
    const { sim, os } = await setUp({ pageSize: 2 });
    for (const name of 'abcde') addBalancer(sim, { name });
    const names = [];
    for await (const { id, name } of os.octavia.loadBalancers.list()) {
      names.push(name);
      if (name === 'b') sim.call('DELETE', `/load-balancer/v2/lbaas/loadbalancers/${id}`);
    }
    expect(names.join('')).toBe('abcde');
  });

  test('a next link or a redirect never takes the token to another host', async () => {
    const [{ sim, os }, other] = await Promise.all([setUp(), simulate({ nodes: 0 })]);
    const href = `${other.url}/network/v2.0/networks?marker=a`;
    record(sim, ({ path }) =>
      reply(
        200,
        path.includes('marker=a')
          ? { networks: [{ id: 'b' }] }
          : { networks: [{ id: 'a' }], networks_links: [{ rel: 'next', href }] },
      ),
    );
    expect(await os.network.networks.all()).toMatchObject([{ id: 'a' }, { id: 'b' }]);
    record(sim, () => ({ ...reply(307, ''), headers: { location: href } }));
    await expect(os.network.networks.all()).rejects.toThrow(/redirect/);
    expect(other.stats().requests).toBe(0);
  });

  test.each([
    [
      'that goes round',
      { networks: [{ id: 'a' }], networks_links: [{ rel: 'next', href: '/?marker=a' }] },
      /circle/,
    ],
    ['without end', { networks: Array(MAX_LIST_ITEMS + 1).fill({ id: 'a' }) }, /over 100000 items/],
    ['with no list in it', {}, /holds no list of networks/],
    ['with a wrong item', { networks: [{ id: 7 }] }, /unexpected item in the network list, at "id"/],
    ['that is cut short', '{"networks": [', /cut short/],
  ])('a reply %s is an error', async (_, body, message) => {
    const { sim, os } = await setUp();
    record(sim, () => reply(200, body));
    await expect(os.network.networks.all()).rejects.toThrow(message);
  });

  test('pages without end are an error', async () => {
    const { os } = await setUp();
    let pages = 0;
    os.request = async () => {
      const networks_links = [{ rel: 'next', href: `/?marker=${++pages}` }];
      return { status: 200, headers: {}, source: '', text: JSON.stringify({ networks: [], networks_links }) };
    };
    await expect(os.network.networks.all()).rejects.toThrow('has over 10000 pages');
  });

  test('a 404 for a list, a path or from a proxy never means "gone"', async () => {
    const { sim, os } = await setUp();
    expect(await failure(os.lbaas.loadBalancers.find('x'))).toMatchObject({ kind: 'unavailable' });
    record(sim, () => reply(404, { faultstring: 'Not Found' }));
    expect(await failure(os.octavia.loadBalancers.all())).toMatchObject({ kind: 'unavailable' });
    for (const body of [
      '<html>',
      { message: 'no route' },
      { error: { message: 'no route' } },
      { fault: { message: 'no route' } },
    ]) {
      record(sim, () => reply(404, body));
      expect(await failure(os.compute.servers.find('x'))).toMatchObject({ kind: 'unavailable' });
    }
  });
});

describe('errors', () => {
  test.for([
    ['2.30', 409],
    ['2.26', 500],
  ])('on %s every quota is a quota, sent once', async ([version, portStatus]) => {
    const { sim, os } = await setUp();
    sim.behaviour.octaviaVersion = version;
    const balancer = () => os.octavia.loadBalancers.create({ vip_subnet_id: sim.ids.subnet });
    const address = () => os.network.floatingIps.create({ floating_network_id: sim.ids.externalNetwork });
    for (const [quota, create, status] of [
      ['load_balancer', balancer, 403],
      ['port', balancer, portStatus],
      ['floatingip', address, 409],
    ]) {
      sim.behaviour.quotas = { [quota]: 0 };
      expect(await failure(create())).toMatchObject({ kind: 'quota', status, outcomeUnknown: false });
    }
    expect(sim.stats().writes).toBe(3);
  });

  test("Octavia's texts tell an address in use, a duplicate and a busy load balancer apart", async () => {
    const { sim, os } = await setUp();
    const taken = await failure(
      os.octavia.loadBalancers.create({ vip_subnet_id: sim.ids.subnet, vip_address: '10.0.0.10' }),
    );
    expect(taken).toMatchObject({ kind: 'refused', code: 'IpAddressInUse', outcomeUnknown: false });
    const listener = { protocol: 'TCP', protocol_port: 80 };
    const { id } = addBalancer(sim, { listeners: [listener] });
    const again = () => failure(os.octavia.listeners.create({ ...listener, loadbalancer_id: id }));
    expect([hasCode(await again(), 'Duplicate'), isBusy(await again())]).toEqual([true, false]);
    sim.failLoadBalancer(id);
    expect(isBusy(await again())).toBe(true);
  });

  test('a stale If-Match is a conflict, and changes nothing', async () => {
    const { sim, os } = await setUp();
    const [port] = await os.network.ports.all({ name: 'node-0' });
    await os.network.ports.update(port.id, { name: 'first' }, { ifMatch: port.revision_number });
    expect(
      await failure(os.network.ports.update(port.id, { name: 'second' }, { ifMatch: port.revision_number })),
    ).toMatchObject({ kind: 'conflict', status: 412 });
    expect(sim.state.ports.get(port.id).name).toBe('first');
  });
});

test('a tag with a slash is added and removed like any other', async () => {
  const { sim, os } = await setUp();
  const { networks } = os.network;
  for (const tag of ['plain', 'k8s.io/a', 'k8s.io/b', 'k8s.io/b'])
    await networks.addTag(sim.ids.network, tag);
  await networks.removeTag(sim.ids.network, 'k8s.io/a');
  expect((await networks.get(sim.ids.network)).tags.toSorted()).toEqual(['k8s.io/b', 'plain']);
});
