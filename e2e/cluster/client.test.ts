import { join } from 'node:path';
import { connectCluster } from '@fairlead/openstack/cluster';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { rigDirectory, run, useOpenStack } from '../support/rigs.ts';

const root = join(import.meta.dirname, '../..');
const rig = await useOpenStack();
await run('bash', [join(root, 'e2e/rigs/openstack/rig.sh'), 'extras', rigDirectory('openstack')]);

const name = `c${Date.now()}.example.test`;
const cloud = await connectCluster(
  { name, zones: ['nova'], router: { externalNetwork: 'public' } },
  { env: rig },
);
afterAll(() => cloud.close());
const { network, compute, storage } = cloud;

async function inventory() {
  const { loadBalancers, listeners, pools, monitors } = cloud.openstack.octavia;
  const { extensions: _, ...neutron } = network;
  const kinds = Object.entries({
    ...neutron,
    servers: compute.servers,
    groups: compute.serverGroups,
    loadBalancers,
    listeners,
    pools,
    monitors,
  });
  return Object.fromEntries(
    await Promise.all(
      kinds.map(async ([kind, resource]) => [kind, (await resource.all()).map(({ id }) => id).sort()]),
    ),
  );
}

test('the example builds a cluster, and leaves the project as it found it', async () => {
  const before = await inventory();
  const example = (...flags: string[]) =>
    run(
      process.execPath,
      [
        '--conditions=fairlead-source',
        join(root, 'examples/openstack-cluster/main.ts'),
        '--image=blank',
        ...flags,
      ],
      { env: rig },
    );
  expect((await example('--flavor=tiny')).stdout).toMatch(
    /control-plane: 10\.42\.0\.\d+\nnodes: 10\.42\.0\.\d+, 10\.42\.0\.\d+\nAPI at 198\.18\.\d+\.\d+\nremoved\n$/,
  );
  await expect(example('--flavor=none')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no flavor named "none"/),
  });
  expect(await inventory()).toEqual(before);
});

describe.concurrent('the client', () => {
  test('pages through Nova, Neutron and Glance', async () => {
    const one = { query: { limit: 1 } };
    expect(
      (await compute.servers.all({ name: ['node-0', 'node-2'] }, one)).map((server) => server.name).sort(),
    ).toEqual(['node-0', 'node-2']);
    expect(await network.ports.all({ id: rig.RIG_NODE_PORT_IDS.split(',') }, one)).toHaveLength(3);
    expect(await cloud.images.all({}, one)).toEqual([await cloud.imageNamed('blank')]);
    expect(await cloud.images.find(crypto.randomUUID())).toBeUndefined();
    await expect(cloud.imageNamed('none')).rejects.toMatchObject({ kind: 'not-found' });
  });

  test('finds networks and zones', async () => {
    expect(await cloud.externalNetwork()).toMatchObject({ id: rig.RIG_EXTERNAL_NETWORK_ID });
    expect(await cloud.networkOfSubnet(rig.RIG_SUBNET_ID)).toMatchObject({ id: rig.RIG_NETWORK_ID });
    expect(await cloud.subnetsWithZones(rig.RIG_NETWORK_ID)).toContainEqual({
      id: rig.RIG_SUBNET_ID,
      cidr: '10.0.0.0/20',
      zone: 'nova',
    });
    expect(await compute.zones.all()).toEqual([{ zoneName: 'nova', zoneState: { available: true } }]);
    expect(await cloud.storageZone('elsewhere')).toBe('nova');
    await expect(cloud.defaultInstanceType('bastion')).rejects.toMatchObject({ kind: 'not-found' });
  });

  test('keeps key pairs, and tells a missing one by its type', async () => {
    const key = {
      name: `key ${Date.now()}`,
      public_key: `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)}`,
    };
    await compute.keyPairs.create(key);
    expect(await compute.keyPairs.all({ name: key.name })).toEqual([await compute.keyPairs.get(key.name)]);
    await compute.keyPairs.delete(key.name);
    await expect(compute.keyPairs.get(key.name)).rejects.toMatchObject({ kind: 'not-found' });
  });

  test('reads etcd clusters from volume tags', async () => {
    const tagged = (member: string, cluster = name) => ({
      KubernetesCluster: cluster,
      'k8s.io/role/master': '1',
      'k8s.io/etcd/main': `${member}/a,b`,
    });
    const made = await Promise.all(
      [tagged('b'), { old: 'tag' }, tagged('a', 'other')].map((metadata) =>
        storage.volumes.create({ size: 1, metadata }),
      ),
    );
    const [b, a] = made.map(({ id }) => id);
    await Promise.all(made.map(({ id }) => cloud.waitForVolume(id, 'available')));
    expect((await storage.volumes.update(a, { metadata: tagged('a') })).metadata).toEqual(tagged('a'));
    expect(await storage.volumes.all({ id: [a, b] }, { query: { limit: 1 } })).toHaveLength(2);
    expect(await cloud.etcdClusters()).toEqual([
      {
        name: 'main',
        members: [
          { name: 'a', volumeId: a },
          { name: 'b', volumeId: b },
        ],
      },
    ]);
    await storage.volumes.update(a, { metadata: tagged('c') });
    await expect(cloud.etcdClusters()).rejects.toThrow(`volume ${a} has k8s.io/etcd/main=c/a,b`);
    await expect(storage.volumes.create({ size: 100_000 })).rejects.toMatchObject({ kind: 'quota' });
    await Promise.all(
      made.map(({ id }) => storage.volumes.delete(id).then(() => cloud.waitForVolume(id, 'deleted'))),
    );
  });

  test('changes DNS records', async () => {
    const { zones, recordSets, changeRecordSets } = cloud.dns();
    const zone = await zones.create({ name: `${name}.`, email: 'admin@example.test' });
    const record = (host: string, ...records: string[]) => ({ name: `${host}.${name}`, type: 'A', records });
    await changeRecordSets(zone.id, {
      upsert: [record('api', '192.0.2.1'), record('old', '192.0.2.2'), record('back', '192.0.2.3')],
    });
    await changeRecordSets(zone.id, {
      upsert: [record('API', '192.0.2.4')],
      remove: [record('old'), record('back'), record('never')],
    });
    await changeRecordSets(zone.id, { upsert: [record('back', '192.0.2.5')] });
    const listed = async () =>
      (await recordSets(zone.id).all({ type: 'A' }, { query: { limit: 1 } }))
        .map((set) => `${set.name} ${set.records}`)
        .sort();
    await vi.waitFor(
      async () => expect(await listed()).toEqual([`api.${name}. 192.0.2.4`, `back.${name}. 192.0.2.5`]),
      { timeout: 60_000, interval: 500 },
    );
    expect(await zones.all({ name: `${name}.` })).toMatchObject([{ id: zone.id }]);
    expect(await zones.find(crypto.randomUUID())).toBeUndefined();
    await zones.delete(zone.id);
  });

  test('gives a server a volume and an address, and deletes its group', async () => {
    const group = await compute.serverGroups.create({ name: `${name}-masters`, policies: ['anti-affinity'] });
    const port = await network.ports.create({ network_id: rig.RIG_NETWORK_ID });
    const [server, volume, address] = await Promise.all([
      compute.servers.create({
        name,
        flavorRef: rig.RIG_FLAVOR_ID,
        imageRef: rig.RIG_IMAGE_ID,
        networks: [{ port: port.id }],
        metadata: { k8s: name, KopsRole: 'Master' },
        'os:scheduler_hints': { group: group.id },
      }),
      storage.volumes.create({ size: 1 }),
      network.floatingIps.create({ floating_network_id: rig.RIG_EXTERNAL_NETWORK_ID }),
    ]);
    await Promise.all([cloud.waitForServer(server.id), cloud.waitForVolume(volume.id, 'available')]);
    expect(await cloud.attachVolume(server.id, volume.id)).toEqual(
      await cloud.attachVolume(server.id, volume.id),
    );
    expect(await compute.attachments(server.id).all()).toMatchObject([{ volumeId: volume.id }]);
    await cloud.associateFloatingIp(server.id, address.id);
    expect(await cloud.apiAddresses()).toEqual([address.floating_ip_address]);
    await network.ports.addTag(port.id, 'a=b c');
    await network.ports.addTag(port.id, 'kept');
    await network.ports.removeTag(port.id, 'a=b c');
    expect((await network.ports.get(port.id)).tags).toEqual(['kept']);

    const [found] = await cloud.instanceGroups([{ name: 'masters', minSize: 1 }]);
    expect(found).toMatchObject({
      serverGroupId: group.id,
      members: [{ server: { id: server.id }, needsUpdate: true }],
    });
    await cloud.deleteGroup(found);
    const left = [
      compute.servers.find(server.id),
      compute.serverGroups.find(group.id),
      network.ports.find(port.id),
      network.floatingIps.find(address.id),
    ];
    expect(await Promise.all(left)).toEqual([undefined, undefined, undefined, undefined]);
    await cloud.waitForVolume(volume.id, 'available');
    await storage.volumes.delete(volume.id);
  });
});
