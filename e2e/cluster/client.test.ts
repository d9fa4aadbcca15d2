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
const { compute, storage } = cloud;

describe.concurrent('the client on Cinder and Designate', () => {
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

  test('attaches a volume once, however often it is asked', async () => {
    expect(await cloud.storageZone('elsewhere')).toBe('nova');
    const [server, volume] = await Promise.all([
      compute.servers.create({
        name,
        flavorRef: rig.RIG_FLAVOR_ID,
        imageRef: rig.RIG_IMAGE_ID,
        networks: [{ uuid: rig.RIG_NETWORK_ID }],
      }),
      storage.volumes.create({ size: 1 }),
    ]);
    await Promise.all([cloud.waitForServer(server.id), cloud.waitForVolume(volume.id, 'available')]);
    expect(await cloud.attachVolume(server.id, volume.id)).toEqual(
      await cloud.attachVolume(server.id, volume.id),
    );
    expect(await compute.attachments(server.id).all()).toMatchObject([{ volumeId: volume.id }]);
    await cloud.deleteServer(server.id);
    await cloud.waitForVolume(volume.id, 'available');
    await storage.volumes.delete(volume.id);
  });
});
