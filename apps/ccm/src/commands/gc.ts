import { findClusterId } from '@fairlead/controller';
import { NO_CLUSTER_ID } from '@fairlead/controller/internal';
import { explain, FairleadError, type OwnedResource } from '@fairlead/core';
import { deleteGarbage, deleteWarm, findGarbage, listClusters } from '@fairlead/operations';
import type { ClusterFootprint, Garbage, Orphan, Removal } from '@fairlead/operations';
import { TEARDOWN_FIX } from '@fairlead/operations/internal';
import { flagError } from '../flags/parse.ts';
import { boolean } from '../flags/types.ts';
import { ask } from '../terminal/ask.ts';
import { problemLines } from '../terminal/problem.ts';
import { bold, count, dim, green, indent, red, yellow } from '../terminal/style.ts';
import { defineTool, EXAMPLE_FLAGS, type Tool } from '../tool.ts';

export const command = defineTool({
  usage: 'gc [--delete [--yes] [--warm]] [--all --cluster-id <id>] [--list-clusters] [flags]',
  description:
    "Lists what carries this cluster's mark and has no Service, and with --delete removes it. Unmarked look-alikes and kept addresses are listed apart, and never deleted.",
  flags: {
    remove: {
      key: '--delete',
      type: boolean,
      default: 'false',
      doc: 'Remove it, after asking and after checking again.',
    },
    yes: { key: '--yes', aliases: ['-y'], type: boolean, default: 'false', doc: 'Do not ask.' },
    all: {
      key: '--all',
      type: boolean,
      default: 'false',
      doc: 'For teardown: take everything that --cluster-id marked, with no cluster to confirm it. If --kubeconfig, --master or $KUBECONFIG names a cluster, its Services are still spared, and nothing is deleted unless it lists them.',
    },
    warm: {
      key: '--warm',
      type: boolean,
      default: 'false',
      doc: 'With --delete, remove the warm load balancers too, as --all does. A running controller builds them again.',
    },
    clusters: {
      key: '--list-clusters',
      type: boolean,
      default: 'false',
      doc: 'List the id of each cluster that has marked something. It needs no cluster.',
    },
  },
  examples: [
    `fairlead gc ${EXAMPLE_FLAGS} --kubeconfig=kubeconfig`,
    `fairlead gc ${EXAMPLE_FLAGS} --kubeconfig=kubeconfig --delete`,
    `fairlead gc ${EXAMPLE_FLAGS} --list-clusters`,
    `fairlead gc ${EXAMPLE_FLAGS} --all --cluster-id=old --delete`,
  ],
  exitCodes: { 0: 'Listed, or deleted', 1: 'An error, or a deletion that was refused, declined or failed' },

  async run(tool, { flags, signal }) {
    if (flags.clusters) {
      if (flags.remove) throw flagError('--list-clusters deletes nothing', TEARDOWN_FIX);
      const loadBalancer = await tool.loadBalancer({ name: flags.clusterName, id: NO_CLUSTER_ID });
      tool.print({ clusters: await listClusters(loadBalancer, { signal }) }, renderClusters);
      return 0;
    }

    const options = { ...(await connect(tool, flags.all, signal)), all: flags.all, signal };
    const garbage = await findGarbage(options);
    const warm = flags.warm || flags.all ? garbage.warm.length : 0;
    if (!flags.remove || garbage.refusal || garbage.orphans.length + warm === 0) {
      tool.print({ ...garbage, removals: [] }, (found) => [...garbageLines(found), ...verdict(found)]);
      return flags.remove && garbage.refusal ? 1 : 0;
    }

    if (flags.output === 'text') tool.print(garbage, garbageLines);
    else if (!flags.yes) tool.note(garbage, garbageLines);
    const doomed = [
      garbage.orphans.length > 0 && `what is left of ${count(garbage.orphans.length, 'Service')}`,
      warm > 0 && count(warm, 'warm load balancer'),
    ];
    const question = `Delete ${doomed.filter(Boolean).join(', and ')}? [y/N] `;
    if (!flags.yes && !/^y(es)?$/i.test((await ask(question, signal))?.trim() ?? '')) {
      throw new FairleadError('refused', 'nothing was deleted', { fix: 'Answer y, or pass --yes.' });
    }
    tool.allowCloudWrites();
    tool.progress.show('Checking again');
    const removals = await deleteGarbage(
      { ...options, onProgress: tool.progress.counting('Deleting') },
      garbage.orphans,
    );
    if (warm > 0) await deleteWarm(options, tool.options.loadBalancerClass);
    tool.print({ ...garbage, removals }, (done) => [
      ...done.removals.flatMap(removalLines),
      ...(warm > 0 ? [`${green('✓')} the warm load balancers are being deleted`] : []),
    ]);
    return removals.some(({ result }) => result === 'failed') ? 1 : 0;
  },
});

async function connect(tool: Tool, all: boolean, signal: AbortSignal) {
  const { name, id } = tool.options.cluster;
  const open = async (clusterId: string) => ({
    clusterId,
    loadBalancer: await tool.loadBalancer({ name, id: clusterId }),
  });
  if (all) {
    if (!id) throw flagError('--all needs --cluster-id', 'Find it with --list-clusters.');
    return { kubernetes: tool.namesCluster ? await tool.kubernetes() : undefined, ...(await open(id)) };
  }
  const unreadable = (error: unknown): never => {
    throw new FairleadError('refused', `the Services cannot be listed: ${explain(error)}`, {
      fix: TEARDOWN_FIX,
    });
  };
  tool.progress.show('Reading the cluster');
  const kubernetes = await tool.kubernetes().catch(unreadable);
  return {
    kubernetes,
    ...(await open(id ?? (await findClusterId(kubernetes, { signal }).catch(unreadable)))),
  };
}

function resourceLine({ resource, id, name, address, note }: OwnedResource): string {
  return [resource, address, name, id !== name && id !== address && dim(id), note && `(${note})`]
    .filter(Boolean)
    .join(' ');
}

function orphanLines({ service, resources }: Orphan): string[] {
  const lines = resources.map((resource) =>
    resource.shared
      ? `${yellow('~')} ${resourceLine(resource)}: in use, so only this Service's part goes`
      : `${red('-')} ${resourceLine(resource)}`,
  );
  return [service, ...indent(lines)];
}

function garbageLines({ clusterId, orphans, spared, kept, warm, suspects, unlisted }: Garbage): string[] {
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [bold(title), ...indent(lines), ''] : [];
  const sparedLines = spared.flatMap(({ service, reason, resources }) => [
    `${service}: ${reason}`,
    ...indent(resources.map(resourceLine)),
  ]);
  return [
    ...(unlisted
      ? [`${yellow('warning:')} the Services were not listed (${unlisted}), so none counts as alive.`, '']
      : []),
    ...section(`Marked by the cluster ${clusterId}, with no Service`, orphans.flatMap(orphanLines)),
    ...section('Spared', sparedLines),
    ...section('Kept addresses, never deleted', kept.map(resourceLine)),
    ...section('Warm load balancers, deleted only with --warm or --all', warm.map(resourceLine)),
    ...section('Unmarked look-alikes, never deleted', suspects.map(resourceLine)),
  ];
}

function verdict({ clusterId, orphans, refusal }: Garbage): string[] {
  if (refusal) return problemLines({ ...refusal, message: `Nothing can be deleted: ${refusal.message}` });
  if (orphans.length === 0) return [`The cluster ${clusterId} has nothing to delete.`];
  return [`${count(orphans.length, 'Service')} left something behind. Pass --delete to remove it.`];
}

function removalLines({ service, result, error }: Removal): string[] {
  if (error) return problemLines({ ...error, message: `${service}: ${error.message}` });
  return [
    result === 'deleted'
      ? `${green('✓')} ${service}: deleted`
      : `${yellow('!')} ${service}: skipped, since it changed after it was listed`,
  ];
}

function renderClusters({ clusters }: { clusters: ClusterFootprint[] }): string[] {
  if (clusters.length === 0) return ['No cluster has marked anything here.'];
  return clusters.map(({ clusterId, services, resources }) => {
    const sample = [...services.slice(0, 3), ...(services.length > 3 ? ['…'] : [])].join(', ');
    return `${bold(clusterId)}  ${count(resources, 'resource')} of ${count(services.length, 'Service')}: ${sample}`;
  });
}
