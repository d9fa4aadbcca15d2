import { join } from 'node:path';
import { connectCluster } from '@fairlead/openstack/cluster';
import { afterAll, describe, expect, test } from 'vitest';
import { run, useOpenStack } from '../support/rigs.ts';

const root = join(import.meta.dirname, '../..');
const rig = await useOpenStack();

const name = `c${Date.now()}.example.test`;
const cloud = await connectCluster(
  { name, zones: ['nova'], router: { externalNetwork: 'public' } },
  { env: rig },
);
afterAll(() => cloud.close());
const { network, compute } = cloud;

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

  test('gives a server an address, and deletes its group', async () => {
    const group = await compute.serverGroups.create({ name: `${name}-masters`, policies: ['anti-affinity'] });
    const port = await network.ports.create({ network_id: rig.RIG_NETWORK_ID });
    const [server, address] = await Promise.all([
      compute.servers.create({
        name,
        flavorRef: rig.RIG_FLAVOR_ID,
        imageRef: rig.RIG_IMAGE_ID,
        networks: [{ port: port.id }],
        metadata: { k8s: name, KopsRole: 'Master' },
        'os:scheduler_hints': { group: group.id },
      }),
      network.floatingIps.create({ floating_network_id: rig.RIG_EXTERNAL_NETWORK_ID }),
    ]);
    await cloud.waitForServer(server.id);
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
  });
});
