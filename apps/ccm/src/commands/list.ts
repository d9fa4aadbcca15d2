import { findClusterId, listServices } from '@fairlead/controller';
import { NO_CLUSTER_ID } from '@fairlead/controller/internal';
import { explain, FairleadError, values } from '@fairlead/core';
import { listFleet, type FleetRow, type Holder, type ListOptions } from '@fairlead/operations';
import { flagError } from '../flags/parse.ts';
import { boolean } from '../flags/types.ts';
import { count, dim, green, red, yellow } from '../terminal/style.ts';
import { tableLines } from '../terminal/table.ts';
import { defineTool, EXAMPLE_FLAGS, type Tool } from '../tool.ts';

export const command = defineTool({
  usage: 'list [--all-clusters | --cluster <name or id>] [flags]',
  description:
    'Lists the load balancers and kept addresses of this cluster, or of every cluster in the project, with their Services, size, health and age. It never writes.',
  flags: {
    allClusters: {
      key: '--all-clusters',
      aliases: ['-A'],
      type: boolean,
      default: 'false',
      doc: "List those of every cluster and program. It needs only the cloud's credentials.",
    },
    only: {
      key: '--cluster',
      type: values.text,
      doc: "List those of the cluster with this name or id. It needs only the cloud's credentials.",
    },
  },
  examples: [
    `fairlead list ${EXAMPLE_FLAGS} --kubeconfig=kubeconfig`,
    `fairlead list ${EXAMPLE_FLAGS} --all-clusters`,
    `fairlead list ${EXAMPLE_FLAGS} --cluster=blue -o json`,
  ],
  exitCodes: { 0: 'Listed, whatever health it shows', 1: 'The cluster or the cloud could not be read' },

  async run(tool, { flags: { allClusters, only }, signal }) {
    if (allClusters && only !== undefined)
      throw flagError('--all-clusters and --cluster contradict each other', 'Give one of them.');
    const scope = allClusters || only !== undefined ? { only } : await ownScope(tool, signal);
    const loadBalancer = await tool.loadBalancer({ name: tool.options.cluster.name, id: NO_CLUSTER_ID });
    const rows = await listFleet({ ...scope, loadBalancer, signal });
    const whose = allClusters ? undefined : (scope.only ?? scope.live?.clusterId);
    tool.print({ cluster: whose, rows }, render);
    return 0;
  },
});

async function ownScope(tool: Tool, signal: AbortSignal): Promise<Pick<ListOptions, 'only' | 'live'>> {
  const { id } = tool.options.cluster;
  if (id && !tool.namesCluster) return { only: id };
  tool.progress.show('Reading the cluster');
  try {
    const client = await tool.kubernetes();
    const [clusterId, services] = await Promise.all([
      id ?? findClusterId(client, { signal }),
      listServices(client, { signal }),
    ]);
    return { live: { clusterId, services } };
  } catch (error) {
    throw new FairleadError('refused', `the cluster cannot be read: ${explain(error)}`, {
      fix: 'With --all-clusters or --cluster, list needs none.',
    });
  }
}

const COLOURS = { healthy: green, pending: yellow, degraded: yellow, failed: red, unknown: dim };
const NOTES = {
  marked: '',
  orphaned: 'its Service is gone: see fairlead gc',
  kept: 'kept',
  warm: 'warm',
  unmarked: 'unmarked',
};

/** A UUID's first part tells clusters apart. The totals give it whole. */
function holderCell({ id, name, isProgram }: Holder): string {
  if (isProgram) return `${name} (program)`;
  const short = id?.replace(/^([0-9a-f]{8})-[0-9a-f-]{27}$/, '$1');
  return name && short && name !== short ? `${name} (${short})` : (name ?? short ?? '');
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** As kubectl writes it. */
function ageOf(createdAt: string): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(createdAt)) / 1000);
  const [unit, length] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

function cells(row: FleetRow): string[] {
  const { kind, standing, clusters, services, addresses, ports, flavor, health, detail, createdAt } = row;
  const named = services.slice(0, 2).join(', ') + (services.length > 2 ? ` +${services.length - 2}` : '');
  const size = kind === 'address' ? ['address'] : [ports !== undefined && count(ports, 'port'), flavor];
  return [
    clusters.map(holderCell).join(', '),
    standing === 'kept' && named ? `was ${named}` : named,
    addresses[0] ?? '',
    size.filter(Boolean).join(', '),
    kind === 'address' ? '' : COLOURS[health](health),
    createdAt ? ageOf(createdAt) : '',
    [
      NOTES[standing],
      row.move && `moving ${row.move.direction} ${row.move.clusterId}`,
      health !== 'healthy' && detail,
    ]
      .filter(Boolean)
      .join('; ') || ' ',
  ];
}

function totals(rows: FleetRow[]): string {
  const balancers = rows.filter(({ kind }) => kind === 'load balancer');
  const failed = balancers.filter(({ health }) => health === 'failed').length;
  const addresses = rows.length - balancers.length;
  return [
    count(balancers.length, 'load balancer') + (failed > 0 ? red(` (${failed} failed)`) : ''),
    ...(addresses > 0 ? [`${count(addresses, 'address', 'addresses')} on none`] : []),
  ].join(', ');
}

function render({ rows, cluster: whose }: { rows: FleetRow[]; cluster: string | undefined }): string[] {
  if (rows.length === 0)
    return whose === undefined
      ? ['No cluster has a load balancer or a kept address here.']
      : [`The cluster ${whose} has no load balancer or kept address here. Try --all-clusters.`];
  const table = tableLines(
    ['CLUSTER', 'SERVICE', 'ADDRESS', 'SIZE', 'HEALTH', 'AGE', 'NOTE'],
    rows.map(cells),
  );
  return [...table, '', ...totalLines(rows)];
}

function totalLines(rows: FleetRow[]): string[] {
  const held = rows.flatMap((row) =>
    row.clusters.flatMap(({ id, name, isProgram }) => (id && !isProgram ? { id, name, row } : [])),
  );
  const clusters = [...Map.groupBy(held, ({ id }) => id)].map(([id, own]) => ({
    title: own[0]?.name ? `${own[0].name} (${id})` : id,
    own: own.map(({ row }) => row),
  }));
  const lines = clusters.map(({ title, own }) => `Cluster ${title}: ${totals(own)}.`);
  const isAllSaid = clusters.length === 1 && held.length === rows.length;
  return isAllSaid ? lines : [...lines, `In all: ${totals(rows)}.`];
}
