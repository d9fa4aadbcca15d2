import { connectTo, testService } from '@fairlead/simulator';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { providers } from '../src/providers/index.ts';
import { SIMULATOR_NAMES } from '../src/simulators.ts';
import { fairlead, manifest, world } from './support.ts';

const BLUE = { name: 'blue', id: 'id-of-blue' };
const GREEN = { name: 'green', id: 'id-of-green' };

type World = Awaited<ReturnType<typeof world>>;

/** With the cloud's credentials alone. */
const listOf = ({ cloud, cloudFlags }: World, ...args: string[]) =>
  fairlead(['list', ...cloudFlags, ...args], { env: cloud.env });

async function backendOf({ cloud }: World, cluster: typeof BLUE) {
  const opened = await connectTo(cloud, await providers[cloud.provider](), { cluster });
  onTestFinished(() => opened.close());
  return opened.loadBalancer!;
}

describe.each(SIMULATOR_NAMES)('on %s', (name) => {
  // This Neutron has no tags, so only names and descriptions tell.
  const hasMarks = name !== 'lbaas-v1';
  const shown = ({ name, id }: typeof BLUE) => (hasMarks ? { name, id } : { name });

  test("a row has the cluster, Service, address, size, health and age, and the cluster's rows are its own", async () => {
    const blue = await world(name, { cluster: BLUE });
    const [address] = await blue.serve(manifest('web'), manifest('gone'));
    blue.abandon('gone');
    blue.cloud.meddle.addStrangers(2);
    const { writes } = blue.cloud.stats();

    const { rows } = (await blue.run('list', '-o=json')).json();
    expect(rows).toMatchObject([
      ...(hasMarks ? [{ services: ['default/gone'], standing: 'orphaned' }] : []),
      {
        kind: 'load balancer',
        clusters: [BLUE],
        services: ['default/web'],
        ports: 1,
        health: 'healthy',
        createdAt: expect.stringMatching(/^\d{4}-.*Z$/),
      },
    ]);
    expect(rows.at(-1).addresses[0]).toBe(address);
    expect((await blue.run('list')).stdout).toMatch(
      new RegExp(`^blue \\(id-of-blue\\) +default/web +${address} +1 port.* +healthy +\\d+[sm]`, 'm'),
    );
    expect(blue.cloud.stats().writes).toBe(writes);
  });

  test('every cluster shows with no kubeconfig, by name and id, at a cost that does not grow', async () => {
    const blue = await world(name, { cluster: BLUE });
    await blue.serve(manifest('web'));
    async function list(...args: string[]) {
      const before = blue.cloud.stats().requests;
      const { rows } = (await listOf(blue, '-o=json', ...args)).json();
      return { rows, requests: blue.cloud.stats().requests - before };
    }
    const few = await list('--all-clusters');

    // On Azure a machine is in the pools of one public load balancer, so the second cluster gets its own.
    const [green, nodes] = [await backendOf(blue, GREEN), [blue.cloud.addNode()]];
    const services = Array.from({ length: 8 }, (_, index) => testService(`api-${index}`));
    await Promise.all(services.map((service) => green.ensureLoadBalancer(service, nodes)));
    blue.cloud.tune({ shuffleLists: true });
    const many = await list('--all-clusters');
    expect(many.rows).toMatchObject([
      { clusters: [shown(BLUE)], services: ['default/web'] },
      ...services.map(({ metadata }) => ({
        clusters: [shown(GREEN)],
        services: [`default/${metadata.name}`],
      })),
    ]);
    expect(many.requests).toBe(few.requests);
    expect((await list('--cluster=green')).rows).toEqual(many.rows.slice(1));
    if (hasMarks) expect((await list('--cluster=id-of-blue')).rows).toEqual(few.rows);
  });

  test.runIf(hasMarks)(
    'a kept address says whose it was, when nothing else of its cluster is left',
    async () => {
      const blue = await world(name, { cluster: BLUE });
      const [backend, nodes] = [await backendOf(blue, BLUE), blue.cloud.nodes()];
      const web = testService(
        'web',
        {},
        { annotations: { 'loadbalancer.openstack.org/keep-floatingip': 'true' } },
      );
      const { status } = await backend.ensureLoadBalancer(web, nodes);
      const address = status.ingress![0]!.ip!;
      // Elsewhere an address is kept once its Service has pinned it.
      const spec = name.includes('lbaas') ? web.spec : { ...web.spec, loadBalancerIP: address };
      const pinned = { ...web, spec, status: { loadBalancer: status } };
      await backend.ensureLoadBalancer(pinned, nodes);
      await backend.ensureLoadBalancerDeleted(pinned);

      expect((await listOf(blue, '-A', '-o=json')).json().rows).toMatchObject([
        {
          kind: 'address',
          standing: 'kept',
          clusters: [shown(BLUE)],
          services: ['default/web'],
          addresses: [address],
        },
      ]);
      expect((await listOf(blue, '-A')).stdout).toMatch(/was default\/web .* kept\n/);
    },
  );

  test("a program's load balancer shows under its owner", async () => {
    const blue = await world(name);
    const backend = await backendOf(blue, { name: 'billing', id: 'billing' });
    await backend.ensureLoadBalancer(
      testService('db', {}, { namespace: 'fairlead.library' }),
      blue.cloud.nodes(),
    );
    expect((await listOf(blue, '-A')).stdout).toMatch(/^billing \(program\) +db /m);
  });
});

test('a load balancer that the cloud has failed shows so', async () => {
  const blue = await world('octavia', { cluster: BLUE });
  await blue.serve(manifest('web'));
  const [{ id }] = (await blue.run('list', '-o=json')).json().rows;
  (blue.cloud as any).failLoadBalancer(id);
  expect((await blue.run('list')).stdout).toMatch(/failed .* ERROR.*1 load balancer \(1 failed\)/s);
});

test("Octavia's times, which name no zone, are UTC", async () => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => void vi.unstubAllEnvs());
  const blue = await world();
  await blue.serve(manifest('web'));
  const [{ createdAt }] = (await blue.run('list', '-o=json')).json().rows;
  expect(Math.abs(Date.parse(createdAt) - Date.now())).toBeLessThan(3_600_000);
});

test('a missing cluster, an unknown one and contradictory flags each say what to do', async () => {
  const blue = await world();
  expect(await listOf(blue, '--kubeconfig=/nowhere')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot be read.*--all-clusters/),
  });
  expect((await listOf(blue, '--cluster=bleu')).stdout).toMatch(/bleu has no load balancer.*--all-clusters/);
  expect(await listOf(blue, '-A', '--cluster=blue')).toMatchObject({ code: 1, stdout: '' });
});
