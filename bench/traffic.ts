import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { values } from '@fairlead/core';
import setUpRigs from '../e2e/support/global-setup.ts';
import { eventually } from '../e2e/support/kubernetes.ts';
import { FAIRLEAD } from '../e2e/support/program.ts';
import {
  NODE_COUNT,
  PROVIDERS,
  useTrafficCluster,
  type Provider,
  type TrafficCluster,
} from '../e2e/traffic/cluster.ts';
import { lossesDuring, type Losses } from '../e2e/traffic/measure.ts';
import { power } from '../e2e/traffic/namespaces.ts';
import { monitorTimings, podPlaces, ROWS, SERVICES, type Row, type Timing } from './traffic-rows.ts';

const USAGE = `npm run bench -- traffic [row ...] [--providers amphora,ovn] [--who fairlead,upstream]
                        [--notice 10,...] [--grace 15,...] [--monitor 2,1,2] [--runs 1] [--out DIR]

Rows (a name also takes those below it; the default is all):
  ${Object.keys(ROWS).join('\n  ')}

--notice is the seconds from the first sure sign of a node's end to its power-off.
--grace is the seconds that a terminating pod goes on serving.
--monitor replaces the default monitor's delay, time-out and number of failures.
Upstream runs where FAIRLEAD_UPSTREAM_OPENSTACK holds the path of its binary.`;

/** Long enough for upstream's monitors, at their default timings, to mark a node without a pod as down. */
const SETTLE_SECONDS = 20;

const MOST_TRIES = 3;

const INTERNAL = { 'service.beta.kubernetes.io/openstack-internal-load-balancer': 'true' };

type Who = 'fairlead' | 'upstream';

interface Trial {
  name: string;
  row: Row;
  timing: Timing;
  annotations?: Record<string, string>;
}

interface Result extends Losses {
  row: string;
  provider: Provider;
  who: Who;
  /** The machine's load average when the row ended. */
  load: number;
}

function readArguments(args: string[]) {
  const text = (fallback: string) => ({ type: 'string', default: fallback }) as const;
  const { values: flags, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      providers: text(PROVIDERS.join()),
      who: text(process.env.FAIRLEAD_UPSTREAM_OPENSTACK ? 'fairlead,upstream' : 'fairlead'),
      notice: text('10'),
      grace: text('15'),
      monitor: text(''),
      runs: text('1'),
      out: text('build/bench'),
      help: { type: 'boolean', short: 'h' },
    },
  });
  const matches = (name: string, word: string) => `${name}/`.startsWith(`${word}/`);
  const unknown = positionals.filter((word) => !Object.keys(ROWS).some((name) => matches(name, word)));
  if (unknown.length > 0) throw new Error(`No such row: ${unknown.join(', ')}\n\n${USAGE}`);
  const who = values.list(values.oneOf('fairlead', 'upstream')).parse(flags.who);
  if (who.includes('upstream') && !process.env.FAIRLEAD_UPSTREAM_OPENSTACK) {
    throw new Error("Set FAIRLEAD_UPSTREAM_OPENSTACK to the path of upstream's binary");
  }
  const seconds = values.list(values.integer(0));
  const timings = { notice: seconds.parse(flags.notice), grace: seconds.parse(flags.grace) };
  const trials = Object.entries(ROWS)
    .filter(([name]) => positionals.length === 0 || positionals.some((word) => matches(name, word)))
    .flatMap(([name, row]) => trialsOf(name, row, timings))
    .flatMap((trial) => Array<Trial>(values.integer(1).parse(flags.runs)).fill(trial))
    .map((trial) => ({
      ...trial,
      annotations: monitorTimings(flags.monitor ? seconds.parse(flags.monitor) : []),
    }));
  return { ...flags, who, trials, providers: values.list(values.oneOf(...PROVIDERS)).parse(flags.providers) };
}

function trialsOf(name: string, row: Row, timings: Record<keyof Timing, number[]>): Trial[] {
  const { varies } = row;
  const timing = { notice: 0, grace: 0 };
  if (!varies) return [{ name, row, timing }];
  return timings[varies].map((seconds) => ({
    name: `${name}, ${varies} ${seconds} s`,
    row,
    timing: { ...timing, [varies]: seconds },
  }));
}

/** An internal address is reached from a machine on the nodes' network that is not in the cluster. */
async function senderFor({ nodes }: TrafficCluster, { service }: Row): Promise<number | undefined> {
  const sender = service === 'internal' ? nodes.spare[0] : undefined;
  if (sender !== undefined) await power(sender, 'on');
  return sender;
}

/** Brings the cluster to the row's starting point, and gives the Service's address. */
async function prepare(cluster: TrafficCluster, trial: Trial, who: Who, isNewKind: boolean): Promise<string> {
  const { row } = trial;
  const { kubernetes, nodes, pods } = cluster;
  const { policy, protocol, forUpstream } = SERVICES[row.service];
  if (isNewKind) await cluster.deleteService('web');
  for (const node of nodes.spare.slice(0, NODE_COUNT - nodes.running.length)) await nodes.join(node);
  await pods.moveTo(...podPlaces(cluster, row));
  if (isNewKind) {
    const annotations = {
      ...trial.annotations,
      ...(who === 'upstream' && forUpstream),
      ...(row.service === 'internal' && INTERNAL),
    };
    await cluster.createService('web', { externalTrafficPolicy: policy }, annotations, protocol);
  }
  const read = async () =>
    (await kubernetes.getService('web')).status.loadBalancer.ingress?.[0]?.ip as string;
  const address = await eventually('an address', read, 600_000);
  await cluster.atRest('web');
  // Some rows lose requests even at rest, so a Local Service is given time instead of being waited for.
  if (policy === 'Local') await sleep(SETTLE_SECONDS * 1000);
  else await cluster.serving(address, { count: 30, from: await senderFor(cluster, row) });
  return address;
}

/** Open vSwitch's userspace connection tracker can crash. That breaks connections whatever the controller does. */
async function switchCrashes({ env }: TrafficCluster): Promise<number> {
  const log = await readFile(`${env.RIG_DIR}/log/ovs-vswitchd.log`, 'utf8');
  return log.split(' crashes: ').length - 1;
}

async function* measure(
  cluster: TrafficCluster,
  provider: Provider,
  who: Who,
  trials: Trial[],
): AsyncGenerator<Result> {
  const upstream = {
    command: [process.env.FAIRLEAD_UPSTREAM_OPENSTACK ?? ''],
    flags: ['--webhook-secure-port=0'],
  };
  try {
    await cluster.startController(provider, who === 'upstream' ? upstream : { command: FAIRLEAD });
    let kind: Row['service'] | undefined;
    for (const trial of trials.filter(({ row }) => (row.only ?? provider) === provider)) {
      const { name, row, timing } = trial;
      for (let tries = 1; ; tries++) {
        const address = await prepare(cluster, trial, who, row.service !== kind);
        kind = row.service;
        const [from, crashes] = [await senderFor(cluster, row), await switchCrashes(cluster)];
        const udp = SERVICES[kind].protocol === 'UDP';
        const losses = await lossesDuring(cluster, address, () => row.event(cluster, timing), { udp, from });
        const crashed = (await switchCrashes(cluster)) > crashes;
        if (crashed && tries < MOST_TRIES) continue;
        const label = crashed ? `${name} (Open vSwitch crashed)` : name;
        yield { row: label, provider, who, ...losses, load: loadavg()[0] ?? 0 };
        break;
      }
    }
  } finally {
    await writeFile(`${cluster.env.RIG_DIR}.${who}.log`, cluster.output());
    await cluster.close();
  }
}

const HEADINGS = ['Row', 'Provider', 'Who', 'Failed', 'Slower than 1 s', 'Connections cut', 'Load'];
const line = (cells: unknown[]) => `| ${cells.join(' | ')} |`;

function describe({ row, provider, who, requests, failed, slow, held, cut, load }: Result): string {
  return line([
    row,
    provider,
    who,
    `${failed.length} of ${requests}`,
    slow,
    `${cut.length} of ${held}`,
    load.toFixed(1),
  ]);
}

/** Counts what clients lose while nodes and pods are replaced, on the rig that carries packets. */
export async function benchTraffic(args: string[]): Promise<void> {
  const { help, providers, who: contenders, trials, out } = readArguments(args);
  if (help) return console.log(USAGE);
  const results: Result[] = [];
  await mkdir(out, { recursive: true });
  const stopRigs = await setUpRigs();
  let cluster: TrafficCluster | undefined;
  const cleanUp = async () => {
    await cluster?.close();
    await stopRigs?.();
  };
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => void cleanUp().finally(() => process.exit(130)));
  }
  console.log(`${line(HEADINGS)}\n${line(HEADINGS.map(() => '---'))}`);
  try {
    for (const provider of providers) {
      for (const who of contenders) {
        cluster = await useTrafficCluster();
        for await (const result of measure(cluster, provider, who, trials)) {
          console.log(describe(result));
          results.push(result);
          await writeFile(join(out, 'traffic.json'), JSON.stringify(results, null, 2));
        }
      }
    }
  } finally {
    await stopRigs?.();
  }
}
