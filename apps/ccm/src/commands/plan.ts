import { listEndpoints, loadKubeConfig } from '@fairlead/controller';
import { NO_CLUSTER_ID } from '@fairlead/controller/internal';
import { FairleadError } from '@fairlead/core';
import { asApplied, planServices, readManifests, readNamesakes } from '@fairlead/operations';
import { manifestsFlag } from '../flags/manifests.ts';
import { boolean } from '../flags/types.ts';
import { planLines } from '../terminal/plan.ts';
import { defineTool, EXAMPLE_FLAGS } from '../tool.ts';

export const command = defineTool({
  usage: 'plan [-f <manifests>] [--detailed] [flags]',
  description:
    'Shows what the controller would create, change and delete in the cloud, and what a reinstall would break. It never writes, to the cloud or to the cluster.',
  flags: {
    files: manifestsFlag(
      'Plan these Services, as if applied, instead of the live ones. Nodes in them replace the live Nodes. The cluster is read only if --kubeconfig, --master or $KUBECONFIG names it.',
    ),
    detailed: {
      key: '--detailed',
      type: boolean,
      default: 'false',
      doc: 'Show the tags that an adoption or a takeover would write, too.',
    },
  },
  examples: [
    `fairlead plan ${EXAMPLE_FLAGS} --kubeconfig=kubeconfig`,
    `fairlead plan ${EXAMPLE_FLAGS} -f web.yaml -f nodes.json -o json`,
  ],
  exitCodes: {
    0: 'No change',
    1: 'An error, or a Service that cannot be planned or is refused in part',
    2: 'There are changes',
  },

  async run(tool, { flags: { files, detailed }, signal }) {
    const context = files && tool.namesCluster ? await loadKubeConfig(tool.options.kubernetes) : undefined;
    const manifests = files && (await readManifests(files, context?.namespace));
    if (manifests?.services.length === 0)
      throw new FairleadError('invalid', `there is no Service in ${files?.join(', ')}`);
    const live = !manifests || tool.namesCluster ? await tool.readCluster() : undefined;
    const nodes = manifests?.nodes.length ? manifests.nodes : (live?.nodes ?? []);
    if (!live && nodes.length === 0) tool.note(NO_NODES, (line) => [line]);

    const base = manifests &&
      live && [...live.services, ...(await readNamesakes(live.client, manifests.services, { signal }))];
    const proposed = manifests && asApplied(manifests.services, base);
    const { cluster, loadBalancerClass } = tool.options;
    const report = await planServices({
      loadBalancer: await tool.loadBalancer({ ...cluster, id: live?.id ?? cluster.id ?? NO_CLUSTER_ID }),
      services: live?.services,
      proposed,
      nodes,
      endpointsOf: live && (await listEndpoints(live.client, proposed ?? live.services, { signal })),
      loadBalancerClass,
      unrecordedClusterId: cluster.id || manifests ? undefined : live?.id,
      signal,
      onProgress: tool.progress.counting('Planning'),
    });
    tool.print(report, (safe) => planLines(safe, detailed));
    if (report.summary.errors > 0) return 1;
    return report.services.some(({ steps }) => steps.length > 0) ? 2 : 0;
  },
});

const NO_NODES = 'warning: there are no Nodes to be members. Pass --kubeconfig, or Nodes with another -f.';
