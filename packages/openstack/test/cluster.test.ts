import { explain } from '@fairlead/core';
import { connectCluster, findOrCreate } from '@fairlead/openstack/cluster';
import { hurriedClock, testNode } from '@fairlead/simulator';
import { describe, expect, onTestFinished, test } from 'vitest';
import { clusterComputeResources, dnsResources, imageResource } from '../src/cluster/resources.ts';
import { failure, folderWith, record, reply, simulate } from './support.ts';

const variables = ({ authUrl, credentials, ids }) => ({
  OS_AUTH_URL: authUrl,
  OS_USER_ID: credentials.userId,
  OS_PASSWORD: credentials.password,
  OS_PROJECT_ID: ids.project,
});

async function open(spec, options) {
  const cloud = await connectCluster(
    { name: 'demo.k8s.local', ...spec },
    { runtime: { clock: hurriedClock }, ...options },
  );
  onTestFinished(() => cloud.close());
  return cloud;
}

async function setUp(spec = {}, options = {}) {
  const sim = await simulate({ nodes: 0, ...options });
  const cloud = await open(spec, { env: variables(sim) });
  const portOf = (server) => sim.state.ports.where('device_id', server.id)[0];
  const float = (port_id?: string) =>
    cloud.network.floatingIps.create({ floating_network_id: sim.ids.externalNetwork, port_id });
  return { sim, cloud, portOf, float };
}

/** The simulator has no server groups, so these answer for Nova, two to a page. */
function serveGroups(sim, groups, otherwise?) {
  return record(sim, (request) => {
    const [, id, offset = 0] = /os-server-groups(?:\/(.+)|\?offset=(\d+))?$/.exec(request.path) ?? [];
    if (!request.path.includes('os-server-groups')) return otherwise?.(request);
    if (!id) return reply(200, { server_groups: groups.slice(+offset, +offset + 2) });
    const at = groups.findIndex((group) => group.id === id);
    if (at < 0) return reply(404, { itemNotFound: { message: 'no such group' } });
    return reply(200, { server_group: request.method === 'DELETE' ? groups.splice(at, 1)[0] : groups[at] });
  });
}

describe('set-up', () => {
  test("kops' own file serves when the variables give no login", async () => {
    const sim = await simulate({ nodes: 0 });
    const file = (password) =>
      `[Default]\r\nidentity=${sim.authUrl}\r\nuser=k8s\r\npassword=${password}\r\ndomain_name=Default\r\ntenant_name=k8s\r\n[Global]\r\nregion=RegionOne\r\n[Swift]\r\nservice_type=object-store\r\n`;
    const HOME = folderWith({ '.openstack/config': file(sim.credentials.password), other: file('wrong') });
    const OPENSTACK_CREDENTIAL_FILE = `${HOME}/other`;
    expect(await open({}, { env: { HOME } })).toMatchObject({
      region: 'RegionOne',
      openstack: { projectId: sim.ids.project },
    });
    await expect(open({}, { env: { HOME, OPENSTACK_CREDENTIAL_FILE } })).rejects.toThrow(/Keystone refused/);
    expect(await open({}, { env: { ...variables(sim), OPENSTACK_CREDENTIAL_FILE } })).toMatchObject({
      region: 'RegionOne',
    });
  });

  test('no credentials, DNS for a gossip name, and a missing service are clear errors', async () => {
    expect(explain(await failure(open({}, { env: {} })))).toMatch(
      /no OpenStack credentials.*\.openstack\/config/,
    );
    const { sim, cloud } = await setUp();
    expect(() => cloud.dns()).toThrow(/gossip name/);
    expect(() => cloud.loadBalancing()).toThrow(/no load balancers/);
    expect(await Array.fromAsync(cloud.listLoadBalancers())).toEqual([]);
    const named = await open({ name: 'demo.example.test' }, { env: variables(sim) });
    await expect(named.dns().zones.all()).rejects.toThrow(/catalog has no public dns endpoint/);
  });

  test('a token from the environment that expires leads to a new login', async () => {
    const sim = await simulate({ nodes: 1 });
    const cloud = await open({}, { env: { ...variables(sim), OS_TOKEN: sim.issueToken() } });
    sim.meddle.expireTokens();
    expect(await cloud.compute.servers.all()).toHaveLength(1);
  });

  test('load balancer settings count without a router, and the spec is not changed', async () => {
    const loadBalancer = Object.freeze({
      useOctavia: false,
      floatingNetwork: 'public',
      floatingSubnet: 'twin',
    });
    const { sim, cloud } = await setUp({ loadBalancer });
    expect(cloud.loadBalancing().useOctavia).toBe(false);
    expect(await cloud.floatingNetworkId()).toBe(sim.ids.externalNetwork);
    expect(await cloud.floatingSubnet()).toMatchObject({ id: sim.ids.twinSubnet });
    expect([await cloud.externalNetwork(), await cloud.externalSubnet()]).toEqual([undefined, undefined]);
  });
});

describe('errors', () => {
  test('reads try four times and writes five; a 4xx and a create are sent once', async () => {
    const { sim, cloud } = await setUp();
    const { networks } = cloud.network;
    const tries = async (status, work) => {
      const requests = record(sim, () => ({ type: 'fail', status }));
      await failure(work());
      return requests.length;
    };
    expect([
      await tries(503, () => networks.all()),
      await tries(503, () => networks.delete('x')),
      await tries(400, () => networks.all()),
      await tries(500, () => networks.create({})),
    ]).toEqual([4, 5, 1, 1]);
  });

  test('a create whose reply is lost is found, and one that failed is tried again', async () => {
    const { sim, cloud } = await setUp();
    for (const [name, fault] of Object.entries({
      lost: { type: 'lose-reply' },
      failed: { type: 'fail', status: 500 },
    })) {
      const faults = [fault];
      record(sim, ({ kind }) => (kind === 'write' ? faults.pop() : undefined));
      const { id } = await findOrCreate(cloud.network.networks, { name }, { name });
      expect(sim.state.networks.where('name', name)).toMatchObject([{ id }]);
    }
  });

  test('a failed network look-up keeps its kind and its cause', async () => {
    const { sim, cloud } = await setUp({
      router: { externalNetwork: 'nodes' },
      loadBalancer: { floatingNetwork: 'public' },
    });
    expect(await failure(cloud.externalNetwork())).toMatchObject({
      kind: 'not-found',
      message: 'there is no external network named "nodes"',
    });
    record(sim, () => reply(403, { NeutronError: { type: 'PolicyNotAuthorized', message: 'not for you' } }));
    expect(await failure(cloud.floatingNetworkId())).toMatchObject({
      kind: 'auth',
      message: expect.stringMatching(/not for you/),
    });
  });

  test("a server in ERROR ends the wait with Nova's reason", async () => {
    const { sim, cloud } = await setUp();
    const server = Object.assign(sim.addServer({ name: 'a', status: 'ERROR' }), {
      fault: { message: 'No valid host' },
    });
    await expect(cloud.waitForServer(server.id)).rejects.toThrow(/in ERROR: No valid host/);
  });
});

test('zones do not depend on list order, and none is an error', async () => {
  const { sim, cloud } = await setUp({ zones: ['a', 'b'] }, { shuffleLists: true });
  for (const n of [2, 3, 10])
    await cloud.network.subnets.create({
      network_id: sim.ids.network,
      cidr: `10.${n}.0.0/16`,
      ip_version: 4,
    });
  for (let round = 0; round < 5; round++) {
    const found = await cloud.subnetsWithZones(sim.ids.network);
    expect(found.map(({ cidr, zone }) => `${cidr} ${zone}`)).toEqual([
      '10.0.0.0/16 a',
      '10.2.0.0/16 b',
      '10.3.0.0/16 a',
      '10.10.0.0/16 b',
    ]);
  }
  await expect((await open({}, { env: variables(sim) })).subnetsWithZones(sim.ids.network)).rejects.toThrow(
    /no zones/,
  );
});

test('the default instance type is the smallest that is enough', async () => {
  const { sim, cloud } = await setUp();
  await expect(cloud.defaultInstanceType('node')).rejects.toThrow(/no flavor has the 2 vCPU and 4096 MB/);
  for (const [vcpus, ram] of [
    [4, 4096],
    [2, 16384],
    [2, 8192],
    [1, 32768],
    [1, 512],
  ])
    sim.state.flavors.add({ id: `${ram}`, name: `${vcpus}x${ram}`, vcpus, ram, disk: 1 });
  expect(
    await Promise.all(['master', 'node', 'bastion'].map((role) => cloud.defaultInstanceType(role))),
  ).toEqual(['1x32768', '2x8192', 'm1.small']);
});

describe('what the services are strict about', () => {
  test('only a soft policy asks for a microversion that Nova lacks before Mitaka', async () => {
    const asked: unknown[] = [];
    const { serverGroups } = clusterComputeResources({
      async request(_, { headers }) {
        asked.push(headers['x-openstack-nova-api-version']);
        throw new Error('sent');
      },
    });
    for (const policy of ['anti-affinity', 'soft-anti-affinity'])
      await expect(serverGroups.create({ name: 'a', policies: [policy] })).rejects.toThrow('sent');
    expect(asked).toEqual([undefined, '2.15']);
  });

  test('a filter that Glance or Designate would refuse is not sent', async () => {
    const sent: unknown[] = [];
    const api = {
      filterLimit: () => 5500,
      async request(_, { query }) {
        sent.push(query);
        throw new Error('sent');
      },
    };
    const lists = [
      () => imageResource(api).all({ name: 'debian' }),
      () => imageResource(api).all({ name: 'debian:12' }),
      () => dnsResources(api).zones.all({ id: 'z' }),
      () => dnsResources(api).recordSets('z').all({ type: 'A', action: 'NONE', zone_id: 'z' }),
    ];
    for (const list of lists) await expect(list()).rejects.toThrow('sent');
    expect(sent).toEqual([{ name: ['debian'] }, {}, {}, { type: ['A'] }]);
  });

  test('a deletion that the cloud defers ends the wait', async () => {
    const { sim, cloud } = await setUp({}, { nodes: 1, softDelete: true });
    const [server] = sim.state.servers.all();
    await cloud.deleteServer(server.id);
    expect([server.status, await cloud.compute.servers.all()]).toEqual(['SOFT_DELETED', []]);
  });
});

describe('instance groups', () => {
  test('each has its own server group and Nodes, and a vanished member is skipped', async () => {
    const { sim, cloud } = await setUp();
    const [fresh, stale] = ['2', '1'].map((ig_generation) =>
      sim.addServer({ name: ig_generation, metadata: { cluster_generation: '7', ig_generation } }),
    );
    serveGroups(sim, [
      { id: 'g1', name: 'demo.k8s.local-a', members: [fresh.id, 'vanished', stale.id] },
      { id: 'g2', name: 'other-a', members: [] },
      { id: 'g3', name: 'demo.k8s.local-b', members: [] },
    ]);
    const node = testNode('n', '', `openstack:///${fresh.id}`);
    const wanted = ['a', 'b', 'absent'].map((name) => ({ name, minSize: 3, generation: 2 }));
    expect(await cloud.instanceGroups(wanted, { nodes: [node], clusterGeneration: 7 })).toMatchObject([
      {
        name: 'a',
        serverGroupId: 'g1',
        targetSize: 3,
        members: [
          { node, needsUpdate: false },
          { server: { id: stale.id }, node: undefined, needsUpdate: true },
        ],
      },
      { name: 'b', serverGroupId: 'g3', members: [] },
    ]);
  });

  test('deletion takes exactly its own servers, ports and addresses, wherever it is interrupted', async () => {
    for (let failAt = 1, finished = false; !finished; failAt++) {
      const { sim, cloud, portOf, float } = await setUp();
      const port = async (name, tags) => {
        const { id } = await cloud.network.ports.create({ name, network_id: sim.ids.network });
        await cloud.network.ports.setTags(id, tags);
      };
      await float(portOf(sim.addServer({ name: 'nodes-1-demo-k8s-local-2' })).id);
      await port('port-nodes-1-demo-k8s-local', ['KubernetesCluster=other', 'KopsInstanceGroup=nodes']);
      const everything = () =>
        ['servers', 'ports', 'floatingIps'].map((table) => sim.state[table].all().map(({ id }) => id));
      const before = everything();

      const own = sim.addServer({ name: 'nodes-1' });
      await float(portOf(own).id);
      await port('never-attached', cloud.groupPortTags('nodes'));
      const groups = [{ id: 'g', name: 'demo.k8s.local-nodes', members: ['vanished', own.id] }];
      let writes = 0;
      serveGroups(sim, groups, ({ kind }) =>
        kind === 'write' && ++writes === failAt ? { type: 'fail', status: 400 } : undefined,
      );
      const remove = () => cloud.deleteGroup({ name: 'nodes', serverGroupId: 'g' });
      finished = await remove().then(
        () => true,
        () => false,
      );
      await remove();
      expect([everything(), groups]).toEqual([before, []]);
    }
  }, 30_000);
});

describe('addresses', () => {
  test("the API is at the load balancer's floating IP, else its VIP, and never at a stray address", async () => {
    const { sim, cloud, float } = await setUp({ loadBalancer: {} });
    const { id, vip_address, vip_port_id } = await cloud
      .loadBalancing()
      .loadBalancers.create({ name: 'api.demo.k8s.local', vip_subnet_id: sim.ids.subnet });
    await float();
    expect(await cloud.apiAddresses()).toEqual([vip_address]);
    const { floating_ip_address } = await float(vip_port_id);
    expect(await cloud.apiAddresses()).toEqual([floating_ip_address]);
    sim.state.loadBalancers.get(id).vip_port_id = null;
    expect(await cloud.apiAddresses()).toEqual([vip_address]);
  });

  test('without load balancers it is at the control plane, with no wait for a floating IP', async () => {
    const { sim, cloud, portOf, float } = await setUp({ router: {} });
    const add = (address, k8s, KopsRole) =>
      sim.addServer({ name: address, address, metadata: { k8s, KopsRole } });
    const [first, second] = [
      add('10.0.1.1', 'demo.k8s.local', 'Master'),
      add('10.0.1.2', 'demo.k8s.local', 'Master'),
      add('10.0.1.3', 'demo.k8s.local', 'Node'),
      add('10.0.1.4', 'other', 'Master'),
    ];
    const { floating_ip_address: outer } = await float(portOf(first).id);
    expect((await cloud.apiAddresses()).toSorted()).toEqual(['10.0.1.2', outer]);
    expect((await (await open({}, { env: variables(sim) })).apiAddresses()).toSorted()).toEqual([
      '10.0.1.1',
      '10.0.1.2',
      outer,
    ]);
    expect(await failure(cloud.waitForFloatingIps(second.id, { timeoutMs: 10 }))).toMatchObject({
      kind: 'timeout',
    });
  });

  test('a floating IP is bound and deleted through Neutron, and never taken from another server', async () => {
    const { sim, cloud, float } = await setUp();
    const [mine, theirs] = ['a', 'b'].map((name) => sim.addServer({ name }).id);
    const { id } = await float();
    const waiting = cloud.waitForFloatingIps(mine);
    await cloud.associateFloatingIp(mine, id);
    await cloud.associateFloatingIp(mine, id);
    await expect(cloud.associateFloatingIp(theirs, id)).rejects.toThrow(/is in use/);
    expect(await waiting).toMatchObject([{ id }]);
    await cloud.network.floatingIps.delete(id);
    expect(sim.state.floatingIps.size).toBe(0);
  });
});

test.each([{ api: 'octavia' }, { api: 'lbaas-v2' }, { api: 'lbaas-v2', liberty: true }])(
  'a slow load balancer is built and removed on %j, and a member is added once',
  async (options) => {
    const { sim, cloud } = await setUp({ loadBalancer: {} }, { ...options, delayMs: 10 });
    const {
      loadBalancers,
      listeners,
      pools,
      monitors,
      members,
      whenActive,
      addMember,
      deleteWithParts,
      waitForActive,
    } = cloud.loadBalancing();
    const before = sim.resources();
    const { id } = await loadBalancers.create({ vip_subnet_id: sim.ids.subnet });
    const listener = await whenActive(id, () =>
      listeners.create({ loadbalancer_id: id, protocol: 'TCP', protocol_port: 443 }),
    );
    const pool = await whenActive(id, () =>
      pools.create({ listener_id: listener.id, protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN' }),
    );
    await Promise.all([
      whenActive(id, () =>
        monitors.create({ pool_id: pool.id, type: 'TCP', delay: 5, timeout: 3, max_retries: 1 }),
      ),
      ...[443, 443, 8443].map((protocol_port) =>
        addMember(id, pool.id, { address: '10.0.0.5', protocol_port, subnet_id: sim.ids.subnet }),
      ),
    ]);
    expect(await members(pool.id).all()).toHaveLength(2);
    expect((await cloud.loadBalancing().statusTree(id)).listeners).toMatchObject([
      { pools: [{ monitor: { type: 'TCP' } }] },
    ]);

    sim.failLoadBalancer(id);
    await expect(waitForActive(id)).rejects.toThrow(/is in ERROR/);
    await deleteWithParts(id);
    await deleteWithParts(id);
    expect(sim.resources()).toEqual(before);
  },
);
