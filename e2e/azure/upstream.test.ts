import { networkInterfaces } from 'node:os';
import { beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { INTERNAL, PREFIX, QUICK_ROUTES, ROUTE_FLAGS, useCluster } from './support.ts';
import { CLUSTERS, tour, upstreamShapesFile } from './tour.ts';

const binary = process.env.FAIRLEAD_UPSTREAM_AZURE ?? '';
const FLAGS = ['--cluster-name=kubernetes', '--controllers=service-lb-controller,node-route-controller'];

describe.skipIf(!binary)("upstream's controller", () => {
  // With one wrong setting it falls back to the metadata address or to Azure itself.
  beforeAll(() => {
    const outward = Object.entries(networkInterfaces()).filter(([, addresses]) =>
      addresses?.some(({ internal }) => !internal),
    );
    if (outward.length === 0) return;
    const names = outward.map(([name]) => name).join(', ');
    throw new Error(
      `this machine has ${names}; run the tests under: unshare -n sh -c 'ip link set lo up && ...'`,
    );
  });

  test.for([
    { pool: 'nodeIP', scaleSet: false },
    { pool: 'nodeIPConfiguration', scaleSet: true },
  ] as const)('creates and deletes a Service on the simulator: %j', async (options) => {
    const { kubernetes, sim, start, reach } = await useCluster(options);
    start([binary], FLAGS);
    await kubernetes.createService('web');
    expect(reach(await kubernetes.addressOf('web'))).toBe(3);
    await kubernetes.deleteService('web');
    expect(sim.resources()).toEqual([]);
  });

  // `vitest --update` writes the files again.
  test.for(CLUSTERS)('sends the shapes that are on file, with a pool of %s', async ([name, options]) => {
    const shapes = await tour(options, [binary], FLAGS);
    await expect(`${shapes.join('\n')}\n`).toMatchFileSnapshot(upstreamShapesFile(name));
  });

  test('hands an estate with routes and Private Link back and forth with no change', async () => {
    const config = { routeTableName: 'pods', ...QUICK_ROUTES };
    const { kubernetes, sim, start, ready, routed } = await useCluster(
      { pool: 'nodeIPConfiguration' },
      config,
    );
    async function build(serial: number) {
      const [name, node] = [`link-${serial}`, sim.nodes()[serial].metadata.name];
      const settings = {
        create: 'true',
        name,
        'ip-configuration-ip-address-count': '2',
        fqdns: 'a.example.com',
        visibility: '*',
      };
      const annotations = Object.fromEntries(
        Object.entries(settings).map(([key, value]) => [`${PREFIX}azure-pls-${key}`, value]),
      );
      await kubernetes.api('PATCH', `/api/v1/nodes/${node}`, { spec: { podCIDR: `10.244.${serial}.0/24` } });
      await kubernetes.createService(name, {}, { annotations: { ...INTERNAL, ...annotations } });
      await Promise.all([kubernetes.addressOf(name), routed(serial + 1)]);
    }
    const written: string[] = [];
    sim.onWrite(({ id }) => /routeTables|privateLink|subnets/.test(id) && written.push(id));
    const looksAtRoutes = async () => {
      const reads = () => sim.requestCounts()['GET routeTables'];
      const before = reads();
      await eventually('a look at the routes', () => reads() > before);
    };

    const upstream = start([binary], [...FLAGS, ...ROUTE_FLAGS]);
    await build(0);
    await upstream.stop('SIGKILL');
    written.length = 0;
    const fairlead = start(undefined, ROUTE_FLAGS);
    await Promise.all([ready('link-0'), looksAtRoutes()]);
    await looksAtRoutes();
    expect(written).toEqual([]);

    await build(1);
    await fairlead.stop();
    written.length = 0;
    const back = start([binary], [...FLAGS, ...ROUTE_FLAGS]);
    const ensured = () => (back.output().match(/EnsuredLoadBalancer/g) ?? []).length >= 2;
    await Promise.all([eventually('upstream to ensure both Services', ensured), looksAtRoutes()]);
    const reached = [0, 1].map(
      (n) => sim.reachThroughLink(sim.id('privateLinkServices', `link-${n}`), 80).length,
    );
    expect([written, reached]).toEqual([[], [3, 3]]);
    await Promise.all(['link-0', 'link-1'].map((name) => kubernetes.deleteService(name)));
    expect(sim.resources().filter(({ kind }) => kind !== 'tag')).toEqual([]);
  });

  test('builds an estate with its default pool type, which Fairlead adopts with marks alone, and takes it back', async () => {
    const { kubernetes, sim, start, reach, ready } = await useCluster({ pool: 'nodeIPConfiguration' });
    const reserved = sim.meddle.reserveAddress();
    const upstream = start([binary], FLAGS);
    const ports = [
      { name: 'a', port: 80, appProtocol: 'http' },
      { name: 'b', port: 53, protocol: 'UDP' },
    ];
    const annotations = {
      [`${PREFIX}azure-dns-label-name`]: 'shop',
      [`${PREFIX}azure-load-balancer-tcp-idle-timeout`]: '9',
    };
    await kubernetes.createService('plain', { ports, sessionAffinity: 'ClientIP' }, { annotations });
    const loadBalancerSourceRanges = ['198.51.100.0/25', '198.51.100.128/25', '203.0.113.1/32'];
    await kubernetes.createService('borrowed', {
      loadBalancerIP: reserved,
      loadBalancerSourceRanges,
      externalTrafficPolicy: 'Local',
    });
    const closed = {
      ...INTERNAL,
      [`${PREFIX}azure-load-balancer-internal-subnet`]: 'frontends',
      [`${PREFIX}azure-deny-all-except-load-balancer-source-ranges`]: 'true',
    };
    await kubernetes.createService(
      'inner',
      { loadBalancerSourceRanges: ['10.7.0.0/16'] },
      { annotations: closed },
    );
    await kubernetes.createService('guest', {
      ports: [{ port: 81 }],
      loadBalancerIP: await kubernetes.addressOf('plain'),
    });
    const names = ['plain', 'borrowed', 'inner', 'guest'];
    const addresses = () => Promise.all(names.map((name) => kubernetes.addressOf(name)));
    const built = await addresses();
    await upstream.stop('SIGKILL');
    await sim.settled();

    const withoutTags = () =>
      sim.resources().flatMap(({ kind, id, state }) =>
        kind === 'tag'
          ? []
          : {
              id,
              state: JSON.parse(JSON.stringify(state), (key, value) => (key === 'tags' ? undefined : value)),
            },
      );
    const traffic = () =>
      [
        reach(built[0]),
        reach(built[1]),
        reach(built[2], '10.7.0.1'),
        reach(built[3], undefined, 81),
        reach(built[1], '192.0.2.1'),
      ].join();
    const [estate, seen] = [withoutTags(), new Set<string>()];
    const stopWatching = sim.onChange(() => seen.add(traffic()));
    const fairlead = start();
    await Promise.all(names.map(ready));
    stopWatching();
    expect([await addresses(), [...seen]]).toEqual([built, ['3,3,3,3,0']]);
    expect(withoutTags()).toMatchObject(estate);

    await kubernetes.createService('ours');
    const ours = await kubernetes.addressOf('ours');
    await Promise.all(['borrowed', 'inner', 'plain'].map((name) => kubernetes.deleteService(name)));
    await fairlead.stop();

    const ids = () => sim.resources().flatMap(({ kind, id }) => (kind === 'tag' ? [] : id));
    const kept = ids();
    const back = start([binary], FLAGS);
    await eventually(
      'upstream to ensure both Services',
      () => (back.output().match(/EnsuredLoadBalancer/g) ?? []).length >= 2,
    );
    expect([ids(), reach(ours), reach(built[3], undefined, 81)]).toEqual([kept, 3, 3]);
  });
});
