import { once } from 'node:events';
import { createServer } from 'node:http';
import { createOctaviaCloud } from '@fairlead/octavia';
import { connectTo } from '@fairlead/simulator';
import { expect, onTestFinished, test } from 'vitest';
import { SIMULATOR_NAMES } from '../src/simulators.ts';
import { fairlead, manifest, world } from './support.ts';

test('on lbaas-v1, whose Neutron has no tags, an abandoned Service is only listed', async () => {
  const { cloud, run, serve, abandon } = await world('lbaas-v1');
  const [address] = await serve(manifest('old'));
  abandon('old');
  const { writes } = cloud.stats();
  const { orphans, suspects } = (await run('gc', '--delete', '--yes', '-o=json')).json();
  expect([orphans, cloud.stats().writes]).toEqual([[], writes]);
  expect(suspects).toContainEqual(expect.objectContaining({ address }));
});

test.each(SIMULATOR_NAMES.filter((name) => name !== 'lbaas-v1'))(
  'on %s, an abandoned Service goes, and its neighbour and strangers stay',
  async (name) => {
    const { cloud, run, serve, abandon, reach } = await world(name);
    cloud.meddle.addStrangers(3);
    const [kept] = await serve(manifest('web'));
    const ids = () =>
      cloud
        .resources()
        .map(({ id }) => id)
        .sort();
    const before = ids();
    const [leaked] = await serve(manifest('old'));
    abandon('old');

    const { writes } = cloud.stats();
    expect(await run('gc', '--yes')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/default\/old.*Pass --delete/s),
    });
    expect(cloud.stats().writes).toBe(writes);
    expect(await run('gc', '--delete', '--yes')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('default/old: deleted'),
    });
    expect([ids(), reach(leaked).length, reach(kept).length]).toEqual([before, 0, 3]);
  },
);

test('a warm load balancer shows in list and gc, and is deleted only when asked for', async () => {
  const cluster = { name: 'blue', id: 'blue-id' };
  const { cloud, run } = await world('octavia', { cluster });
  const before = cloud.resources();
  const keeper = await connectTo(cloud, createOctaviaCloud, { cluster });
  onTestFinished(() => keeper.close());
  await keeper.loadBalancer!.warmPool!.keep({ count: 1, nodes: cloud.nodes() });

  const { rows } = (await run('list', '-o=json')).json();
  expect(rows).toMatchObject([{ standing: 'warm', clusters: [cluster], services: [], ports: 0 }]);
  expect((await run('list')).stdout).toMatch(/^blue .* warm$/m);
  const found = (await run('gc', '--delete', '--yes', '-o=json')).json();
  expect(found).toMatchObject({ warm: [{ id: rows[0].id }], orphans: [], suspects: [] });
  expect((await run('gc')).stdout).toMatch(/Warm load balancers.*fairlead_warm_blue-id/s);
  expect((await run('gc', '--delete', '--yes', '--warm')).code).toBe(0);
  expect(cloud.resources()).toEqual(before);
});

test.each([
  ['', 1],
  ['\n', 1],
  ['no\n', 1],
  ['y\n', 0],
])('the answer %j gives exit code %i', async (stdin, code) => {
  const { flags, serve, abandon, reach } = await world();
  const [address] = await serve(manifest('old'));
  abandon('old');
  expect(await fairlead(['gc', ...flags, '--delete'], { stdin })).toMatchObject({
    code,
    stderr: expect.stringContaining('[y/N]'),
  });
  expect(reach(address)).toHaveLength(code === 0 ? 0 : 3);
});

test('a load balancer with a live guest is spared', async () => {
  const { k8s, run, serve, abandon, reach } = await world();
  const key = 'loadbalancer.openstack.org/load-balancer-id';
  const [address] = await serve(manifest('owner'));
  await serve(
    manifest(
      'guest',
      { ports: [{ port: 81 }] },
      { [key]: k8s.getService('owner').metadata.annotations[key] },
    ),
  );
  abandon('owner');
  expect((await run('gc', '--delete', '--yes')).code).toBe(0);
  expect([reach(address, 80).length, reach(address, 81).length]).toEqual([0, 3]);
  expect((await run('gc', '-o', 'json')).json().orphans).toEqual([]);
});

test('a shared load balancer goes once its owner and its guest are both gone', async () => {
  const { cloud, k8s, run, serve, abandon } = await world();
  const empty = cloud.stats().resources;
  await serve(manifest('owner'));
  await serve(manifest('guest', { ports: [{ port: 81 }] }, k8s.getService('owner').metadata.annotations));
  abandon('owner');
  abandon('guest');
  expect([(await run('gc', '--delete', '--yes')).code, cloud.stats().resources]).toEqual([0, empty]);
});

test.each(SIMULATOR_NAMES)('on %s, a Service that was made again keeps serving', async (name) => {
  const { run, serve, abandon, reach } = await world(name);
  await serve(manifest('web'));
  abandon('web');
  const [address] = await serve(manifest('web'));
  expect([(await run('gc', '--delete', '--yes')).code, reach(address).length]).toEqual([0, 3]);
  expect((await run('gc', '-o', 'json')).json()).toMatchObject({ orphans: [], spared: [] });
});

test('a kept address outlives gc', async () => {
  const { cloud, run, serve, abandon } = await world();
  const [address] = await serve(
    manifest('old', {}, { 'loadbalancer.openstack.org/keep-floatingip': 'true' }),
  );
  abandon('old');
  const { kept, removals } = (await run('gc', '--delete', '--yes', '-o', 'json')).json();
  expect([kept, removals]).toMatchObject([[{ address }], [{ result: 'deleted' }]]);
  expect(JSON.stringify(cloud.resources())).toContain(address);
});

test("the wrong cluster's kubeconfig deletes nothing, whatever --cluster-id and --adopt-from say", async () => {
  const [{ cloud, k8s, run, serve }, elsewhere] = [await world(), await world()];
  await serve(manifest('web'));
  const { writes } = cloud.stats();
  const wrong = [`--kubeconfig=${elsewhere.k8s.kubeconfigFile}`, '--delete', '--yes'];
  expect(await run('gc', ...wrong, `--cluster-id=${k8s.clusterId}`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('confirms the id'),
  });
  expect((await run('gc', ...wrong, `--adopt-from=${k8s.clusterId}`)).code).toBe(0);
  expect(cloud.stats().writes).toBe(writes);
});

test('teardown needs no cluster, and needs --all', async () => {
  const { cloud, k8s, cloudFlags, serve } = await world();
  const empty = cloud.stats().resources;
  await serve(manifest('a'), manifest('b'));
  await k8s.close();
  const gc = (...args: string[]) => fairlead(['gc', ...cloudFlags, ...args]);
  const [{ clusterId, services }] = (await gc('--list-clusters', '-o', 'json')).json().clusters;
  expect([clusterId, services]).toEqual([k8s.clusterId, ['default/a', 'default/b']]);

  const remove = [`--cluster-id=${clusterId}`, '--delete', '--yes'];
  expect(await gc(...remove, `--kubeconfig=${k8s.kubeconfigFile}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('pass --all'),
  });
  expect(cloud.stats().resources).toBeGreaterThan(empty);
  expect((await gc(...remove, '--all')).code).toBe(0);
  expect(cloud.stats().resources).toBe(empty);
});

test.each([401, 403, 404])(
  'teardown deletes nothing if the cluster that is named answers %i',
  async (status) => {
    const { cloud, k8s, cloudFlags, serve } = await world();
    await serve(manifest('web'));
    const server = createServer((_, response) => response.writeHead(status).end('{}'));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    const { writes } = cloud.stats();
    const master = `--master=http://127.0.0.1:${(server.address() as any).port}`;
    const teardown = ['--all', `--cluster-id=${k8s.clusterId}`, '--delete', '--yes'];
    expect(await fairlead(['gc', ...cloudFlags, master, ...teardown])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(new RegExp(`${status}.*without a cluster, name none`, 's')),
    });
    expect(cloud.stats().writes).toBe(writes);
  },
);

test('a deletion that fails is exit 1', async () => {
  const { cloud, run, serve, abandon } = await world();
  await serve(manifest('old'));
  abandon('old');
  cloud.intercept(({ kind }) => (kind === 'write' ? { type: 'fail', status: 403 } : undefined));
  expect(await run('gc', '--delete', '--yes')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/✗ default\/old: .*403/),
  });
});
