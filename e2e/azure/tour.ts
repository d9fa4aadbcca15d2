import type { AzureOptions } from '@fairlead/simulator/azure';
import { eventually } from '../support/kubernetes.ts';
import { shapesOf } from './shapes.ts';
import { INTERNAL, PREFIX, QUICK_ROUTES, ROUTE_FLAGS, useCluster } from './support.ts';

type Cluster = Awaited<ReturnType<typeof useCluster>>;

const OFFICE = ['198.51.100.0/25', '203.0.113.1/32'];
const INSIDE = '10.7.0.1';

/** The clusters that the tour is made on, by the name of the file that holds upstream's shapes. */
export const CLUSTERS: [string, AzureOptions][] = [
  ['addresses', { pool: 'nodeIP' }],
  ['interfaces', { pool: 'nodeIPConfiguration' }],
  ['instances', { pool: 'nodeIPConfiguration', scaleSet: true }],
];

export const upstreamShapesFile = (name: string) => `${import.meta.dirname}/upstream-writes/${name}.txt`;

const annotated = (annotations: Record<string, string>, more = {}) => ({
  annotations: {
    ...Object.fromEntries(
      Object.entries(annotations).map(([key, value]) => [`${PREFIX}azure-${key}`, value]),
    ),
    ...more,
  },
});

const PRIVATE_LINK = {
  'pls-create': 'true',
  'pls-ip-configuration-ip-address-count': '2',
  'pls-ip-configuration-ip-address': '10.0.0.20',
  'pls-fqdns': 'shop.example.com',
  'pls-proxy-protocol': 'true',
  'pls-visibility': '*',
  'pls-auto-approval': '22222222-2222-4333-8444-555555555555',
  'pls-name': 'link',
};

async function createServices({ kubernetes, sim }: Cluster, withLink: boolean): Promise<string[]> {
  const ports = [
    { name: 'a', port: 80 },
    { name: 'b', port: 53, protocol: 'UDP' },
  ];
  const services: Parameters<typeof kubernetes.createService>[] = [
    ['web', { ports }, annotated({ 'dns-label-name': 'shop' })],
    [
      'local',
      { externalTrafficPolicy: 'Local', sessionAffinity: 'ClientIP', loadBalancerSourceRanges: OFFICE },
    ],
    [
      'borrowed',
      { loadBalancerIP: sim.meddle.reserveAddress() },
      annotated({ 'allowed-service-tags': 'AzureCloud' }),
    ],
    ['translated', {}, annotated({ 'disable-load-balancer-floating-ip': 'true' })],
    [
      'inner',
      { loadBalancerSourceRanges: ['10.7.0.0/16'] },
      annotated({ 'deny-all-except-load-balancer-source-ranges': 'true' }, INTERNAL),
    ],
    [
      'pinned',
      { loadBalancerIP: '10.1.0.9' },
      annotated({ 'load-balancer-internal-subnet': 'frontends' }, INTERNAL),
    ],
    ['linked', {}, annotated(withLink ? PRIVATE_LINK : {}, INTERNAL)],
  ];
  for (const service of services) {
    await kubernetes.createService(...service);
    await kubernetes.addressOf(service[0]);
  }
  await kubernetes.createService('guest', {
    ports: [{ port: 81 }],
    loadBalancerIP: await kubernetes.addressOf('web'),
  });
  await kubernetes.addressOf('guest');
  return ['guest', ...services.map(([name]) => name)];
}

async function editService({ kubernetes, reach }: Cluster): Promise<void> {
  const web = await kubernetes.addressOf('web');
  await kubernetes.patchService('web', {
    metadata: annotated({ 'load-balancer-tcp-idle-timeout': '9', 'dns-label-name': 'store' }),
    spec: {
      ports: [
        { name: 'a', port: 80, appProtocol: 'http' },
        { name: 'c', port: 443 },
      ],
      loadBalancerSourceRanges: OFFICE,
    },
  });
  await eventually('the edit', () => reach(web, undefined, 443) === 3 && reach(web, '192.0.2.1') === 0);
}

async function editLink({ kubernetes, sim }: Cluster): Promise<void> {
  const id = sim.id('privateLinkServices', 'link');
  await sim.settled();
  sim.connectEndpoint(id);
  await kubernetes.patchService('linked', { metadata: annotated({ 'pls-fqdns': 'store.example.com' }) });
  await eventually('the new name', () => JSON.stringify(sim.call('GET', id)).includes('store.example.com'));
}

async function replaceNode({ kubernetes, sim, reach, routed }: Cluster): Promise<void> {
  const [web, inner] = await Promise.all(['web', 'inner'].map((name) => kubernetes.addressOf(name)));
  const served = (count: number) => reach(web) === count && reach(inner, INSIDE) === count;
  const [{ metadata, status }] = sim.nodes();
  const added = sim.addNode();
  await kubernetes.createNode({ ...added, spec: { ...added.spec, podCIDR: '10.244.1.0/24' } });
  await routed(1);
  await kubernetes.api('PATCH', `/api/v1/nodes/${metadata.name}`, { spec: { podCIDR: '10.244.0.0/24' } });
  await routed(2);
  await eventually('the new member', () => served(4));

  const labels = { 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
  await kubernetes.api('PATCH', `/api/v1/nodes/${metadata.name}`, { metadata: { labels } });
  await eventually('the old member to stop', () => served(3));
  await kubernetes.api('DELETE', `/api/v1/nodes/${metadata.name}`);
  const backend = `${status!.addresses![0].address}:80`;
  const carries = (from: string, to: string) =>
    sim.keepsOpen!({ from, to, port: 80, protocol: 'TCP' }, backend);
  await eventually('the old member to leave', () => !carries('198.51.100.7', web) && !carries(INSIDE, inner));
  sim.removeNode(metadata.name);
  await routed(1);
}

/** Has a controller create, edit and delete Services of every kind. Gives the shapes of its writes, sorted. */
export async function tour(
  options: AzureOptions,
  command?: string[],
  flags: string[] = [],
): Promise<string[]> {
  const cluster = await useCluster(options, { tags: 'team=shop', routeTableName: 'pods', ...QUICK_ROUTES });
  const withLink = options.pool === 'nodeIPConfiguration';
  // Upstream crashes if the config has tags and the table is missing.
  cluster.sim.call('PUT', cluster.sim.id('routeTables', 'pods'), { location: 'eastus' });
  const shapes = new Set<string>();
  cluster.sim.onWrite((write) => shapesOf(write).forEach((shape) => shapes.add(shape)));
  cluster.start(command, [...flags, ...ROUTE_FLAGS]);
  const names = await createServices(cluster, withLink);
  if (withLink) await editLink(cluster);
  await editService(cluster);
  await replaceNode(cluster);
  for (const name of names) await cluster.kubernetes.deleteService(name);
  return [...shapes].sort();
}
