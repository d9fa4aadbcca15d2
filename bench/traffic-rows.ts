import { setTimeout as sleep } from 'node:timers/promises';
import { PREFIX, type Provider, type TrafficCluster } from '../e2e/traffic/cluster.ts';
import { POD_PORT, type Place } from '../e2e/traffic/pods.ts';
import { roll, TOOLS } from '../e2e/traffic/rolls.ts';

/** Upstream's documentation asks for a monitor on a Local Service; Fairlead needs no annotation. */
const MONITOR = { [`${PREFIX}enable-health-monitor`]: 'true' };

/** The annotations for a monitor with these timings, or none for the default. */
export function monitorTimings([delay, timeout = 1, failures = 1]: number[]): Record<string, string> {
  if (delay === undefined) return {};
  const values = { delay, timeout, 'max-retries': 1, 'max-retries-down': failures };
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [`${PREFIX}health-monitor-${name}`, String(value)]),
  );
}

export const SERVICES = {
  cluster: { policy: 'Cluster', protocol: 'TCP', forUpstream: {} },
  monitored: { policy: 'Cluster', protocol: 'TCP', forUpstream: MONITOR },
  internal: { policy: 'Cluster', protocol: 'TCP', forUpstream: MONITOR },
  local: { policy: 'Local', protocol: 'TCP', forUpstream: MONITOR },
  udp: { policy: 'Local', protocol: 'UDP', forUpstream: MONITOR },
} as const;

export interface Timing {
  /** Seconds from the announcement of a node's end to its power-off. */
  notice: number;
  /** Seconds that a terminating pod goes on serving. */
  grace: number;
}

export interface Row {
  service: keyof typeof SERVICES;
  /** On how many nodes a pod runs. With 0, one pod runs where no roll reaches it. */
  podNodes: number;
  /** The timing that the row depends on. It runs once for each value given. */
  varies?: keyof Timing;
  only?: Provider;
  event(cluster: TrafficCluster, timing: Timing): Promise<unknown>;
}

export const podPlaces = ({ nodes }: TrafficCluster, { podNodes }: Row): Place[] =>
  podNodes === 0 ? ['elsewhere'] : nodes.running.slice(0, podNodes);

/**
 * The node dies just after a heartbeat, which hides its death longest. Kubernetes marks it 50 s later, and it is
 * deleted once its machine is found to be gone.
 */
async function suddenDeath({ nodes }: TrafficCluster): Promise<void> {
  const [node = 0] = nodes.running;
  await nodes.nextHeartbeat(node);
  await nodes.powerOff(node);
  await sleep(50_000);
  await nodes.setCondition(node, 'Ready', 'Unknown', 'NodeStatusUnknown');
  await nodes.taint(node, 'node.kubernetes.io/unreachable', 'NoExecute');
  await sleep(5000);
  await nodes.remove(node);
}

/** A rolling update with one pod of surge: the old pod starts to terminate as soon as the new one is ready. */
async function movePod({ nodes, pods }: TrafficCluster, { grace }: Timing): Promise<void> {
  for (const next of nodes.running.slice(1)) {
    const [old = 0] = pods.places;
    await pods.start(next);
    await pods.terminate(old, grace);
    await sleep(5000);
  }
}

async function editService({ kubernetes, atRest, serving }: TrafficCluster, patch: unknown): Promise<void> {
  await kubernetes.patchService('web', patch);
  await atRest('web');
  await serving(await kubernetes.addressOf('web'));
}

async function moveNodePort(cluster: TrafficCluster): Promise<void> {
  const { spec } = await cluster.kubernetes.getService('web');
  const nodePort = spec.ports[0].nodePort === 30001 ? 30002 : 30001;
  await editService(cluster, { spec: { ports: [{ port: 80, targetPort: POD_PORT, nodePort }] } });
}

const rolls = Object.entries(TOOLS).map(([name, tool]): [string, Row] => [
  `roll/${name}`,
  {
    service: 'cluster',
    podNodes: 0,
    varies: 'notice',
    event: (cluster, { notice }) => roll(cluster, tool, { grace: 0, notice: () => sleep(notice * 1000) }),
  },
]);

/** Rows with the same kind of Service stand together, since they share its load balancer. */
export const ROWS: Record<string, Row> = {
  ...Object.fromEntries(rolls),
  'node-port': {
    service: 'cluster',
    podNodes: 0,
    event: moveNodePort,
  },
  'death/defaults': { service: 'cluster', podNodes: 0, event: suddenDeath },
  'death/monitored': { service: 'monitored', podNodes: 0, event: suddenDeath },
  'death/internal': { service: 'internal', podNodes: 0, only: 'ovn', event: suddenDeath },
  'local/steady': { service: 'local', podNodes: 2, event: () => sleep(5000) },
  'local/update': { service: 'local', podNodes: 1, varies: 'grace', event: movePod },
  'local/roll': {
    service: 'local',
    podNodes: 2,
    varies: 'grace',
    event: (cluster, { grace }) => roll(cluster, TOOLS['cluster-api'], { grace, notice: () => sleep(0) }),
  },
  'local/timeout': {
    service: 'local',
    podNodes: 1,
    only: 'amphora',
    event: (cluster) =>
      editService(cluster, { metadata: { annotations: { [`${PREFIX}timeout-client-data`]: '60000' } } }),
  },
  'local/udp': { service: 'udp', podNodes: 2, only: 'ovn', event: () => sleep(5000) },
};
