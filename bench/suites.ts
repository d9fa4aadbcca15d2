import { Arena } from './arena.ts';
import { flappingLabel, hungRead, nodeChange, outage, throttled, typos } from './bad-days.ts';
import { clouds, type BenchCloud } from './clouds.ts';
import type { Cluster } from './cluster.ts';
import { fairlead, upstreams, type Contender, type UpstreamSetting } from './contenders.ts';
import { endurance, probed } from './endurance.ts';
import { firstCall } from './first-call.ts';
import { throughLibrary } from './library.ts';
import { large, learnedCreate, memory, roll } from './load.ts';
import type { Report } from './measure.ts';
import { planningGroups } from './planning.ts';
import { bigCluster, handOver, lifetime, nodeRefresh, type Race } from './races.ts';
import { onRealCloudStack } from './real-cloudstack.ts';
import { onRealOctavia } from './real-octavia.ts';
import type { Result } from './results.ts';
import { slowBuilds } from './warm.ts';
import { idleSweep, shapes } from './wide.ts';

interface Context {
  cluster: Cluster;
  against: UpstreamSetting[];
  seed: number;
  minutes: number;
  record(result: Omit<Result, 'suite'>): void;
}

type Suite = (context: Context) => Promise<void>;

function reporter({ record }: Context, contender: string, prefix = ''): Report {
  return (scenario, figures) => record({ scenario: prefix + scenario, contender, ...figures });
}

function play(context: Context, cloud: BenchCloud, race: Race, contender: Contender, prefix?: string) {
  const { cluster, seed } = context;
  const report = reporter(context, contender.name, prefix);
  return Arena.run({ cluster, cloud, contender }, { nodes: race.nodes, seed }, (arena) =>
    race.run(arena, report),
  );
}

/** Fairlead, then upstream in each setting; or in one, where its workers make no difference or cannot be set. */
function racing(cloud: BenchCloud, race: Race, only?: UpstreamSetting): Suite {
  return async (context) => {
    for (const contender of [fairlead, ...upstreams(cloud, only ? [only] : context.against)]) {
      await play(context, cloud, race, contender);
    }
  };
}

function library(cloud: BenchCloud, count: number): Suite {
  return (context) => throughLibrary(cloud, count, reporter(context, 'library'));
}

function wide(name: string, base: BenchCloud): Suite {
  return async (context) => {
    for (const { label, cloud, race } of shapes(name, base))
      await play(context, cloud, race, fairlead, `${label}: `);
  };
}

function alone(cloud: BenchCloud, ...races: Race[]): Suite {
  return async (context) => {
    for (const race of races) await play(context, cloud, race, fairlead);
  };
}

const { octavia, cloudstack, azure } = clouds;
/** Enough to cover the longest build at the pace of that race. */
const WARM = 6;
const slowRouter = { ...cloudstack, buildMs: 1000, updateMs: 1000 };

function onEachCloud(family: string, suite: (cloud: BenchCloud) => Suite, router: BenchCloud = cloudstack) {
  const named = Object.entries({ octavia, cloudstack: router, azure });
  return Object.fromEntries(named.map(([name, cloud]) => [`${family}/${name}`, suite(cloud)]));
}

export const suites: Record<string, Suite> = {
  'octavia/estate': racing(octavia, lifetime(100, ['one', 'create', 'restart', 'add', 'replace', 'delete'])),
  'octavia/library': library(octavia, 100),
  'octavia/nodes': racing(octavia, nodeRefresh, 'shipped'),
  'octavia/hand-over': racing(octavia, handOver, 'shipped'),
  ...Object.fromEntries(
    [200, 1000, 3000].map((ms) => [
      `cloudstack/jobs-${ms}ms`,
      racing({ ...cloudstack, buildMs: ms }, lifetime(20, ['one', 'create'])),
    ]),
  ),
  'cloudstack/estate': racing(
    { ...cloudstack, buildMs: 1000 },
    lifetime(100, ['one', 'restart']),
    'unbounded',
  ),
  'cloudstack/library': library(cloudstack, 20),
  'cloudstack/nodes': racing(cloudstack, nodeRefresh, 'shipped'),
  // Upstream refuses to start with more than one worker.
  'azure/estate': racing(azure, lifetime(100, ['one', 'create', 'restart']), 'shipped'),
  'azure/edits': (context) =>
    play(context, azure, lifetime(100, ['create', 'restrict', 'add', 'delete']), fairlead),
  'azure/planning': (context) => Promise.resolve(planningGroups(reporter(context, 'library'))),
  'azure/library': library(azure, 100),
  // Upstream ships with this controller off; a program on each node does its work.
  'azure/nodes': (context) => play(context, azure, nodeRefresh, fairlead),
  // These APIs add one member at a time, so fifty nodes would only time the cloud.
  'lbaas/v2': racing(clouds['lbaas-v2'], {
    ...lifetime(50, ['create', 'restart', 'add', 'delete']),
    nodes: 3,
  }),
  'lbaas/v1': racing(clouds['lbaas-v1'], {
    ...lifetime(50, ['create', 'restart', 'add', 'delete']),
    nodes: 3,
  }),
  ...Object.fromEntries(
    Object.entries({ octavia, 'openstack-lbaas': clouds['lbaas-v2'], cloudstack, 'azure-nsg': azure }).map(
      ([name, cloud]): [string, Suite] => [
        `first-call/${name}`,
        (context) => firstCall(`@fairlead/${name}`, cloud, reporter(context, 'library')),
      ],
    ),
  ),
  // Workers make no difference to one Service.
  ...onEachCloud('one-create', (cloud) => racing(cloud, learnedCreate, 'shipped'), slowRouter),
  ...onEachCloud('bad-day/hung-read', (cloud) => alone(cloud, hungRead), slowRouter),
  'bad-day/typos/octavia': alone(
    octavia,
    typos(500, { 'loadbalancer.openstack.org/subnet-id': '00000000-0000-4000-8000-000000000000' }),
  ),
  'bad-day/typos/azure': alone(
    azure,
    typos(100, { 'service.beta.kubernetes.io/azure-allowed-service-tags': 'AzureFrontDor' }),
  ),
  'bad-day/node-change/cloudstack': alone(slowRouter, nodeChange),
  ...onEachCloud('bad-day/flapping-label', (cloud) => alone(cloud, flappingLabel)),
  'bad-day/outage/octavia': alone(
    octavia,
    outage(({ path }) => path.includes('/lbaas/')),
  ),
  'bad-day/outage/keystone': alone(
    octavia,
    outage(({ kind }) => kind === 'login'),
  ),
  ...onEachCloud('throttled', (cloud) => alone(cloud, throttled(12), throttled(60))),
  ...onEachCloud('roll', (cloud) => alone(cloud, roll)),
  ...onEachCloud('large/1000-services', (cloud) => alone(cloud, large(1000, 5))),
  ...onEachCloud('large/1000-nodes', (cloud) => alone(cloud, large(300, 1000))),
  ...onEachCloud('memory', (cloud) => racing(cloud, memory, cloud === azure ? 'shipped' : 'unbounded')),
  async warm(context) {
    await play(context, octavia, slowBuilds(WARM), fairlead);
    await play(context, octavia, slowBuilds(0), { ...fairlead, name: 'fairlead, none warm' });
    for (const upstream of upstreams(octavia, ['unbounded']))
      await play(context, octavia, slowBuilds(0), upstream);
  },
  'big-cluster': racing(octavia, bigCluster, 'unbounded'),
  ...Object.fromEntries(
    Object.entries({ octavia, cloudstack, azure }).flatMap(([name, cloud]): [string, Suite][] => [
      [`wide/${name}`, wide(name, cloud)],
      [`sweep/${name}`, (context) => play(context, cloud, idleSweep, fairlead)],
    ]),
  ),
  endurance: (context) => play(context, octavia, endurance(context.minutes), probed),
  async 'real-octavia'(context) {
    for (const contender of [fairlead, ...upstreams(octavia, context.against)]) {
      await onRealOctavia(context.cluster, contender, reporter(context, contender.name));
    }
  },
  async 'real-cloudstack'(context) {
    for (const contender of [fairlead, ...upstreams(cloudstack, context.against)]) {
      await onRealCloudStack(context.cluster, contender, reporter(context, contender.name));
    }
  },
};

export const DEFAULT_SUITES = ['octavia', 'cloudstack', 'azure', 'lbaas'];
