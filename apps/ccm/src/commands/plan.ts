import { listEndpoints, loadKubeConfig } from '@fairlead/controller';
import { NO_CLUSTER_ID } from '@fairlead/controller/internal';
import { FairleadError, type FieldChange, type Notice, type Step } from '@fairlead/core';
import { asApplied, planServices, readManifests, readNamesakes } from '@fairlead/operations';
import type { PlanReport, ServicePlan } from '@fairlead/operations';
import { hasError } from '@fairlead/operations/internal';
import { manifestsFlag } from '../flags/manifests.ts';
import { problemLines } from '../terminal/problem.ts';
import { bold, count, dim, green, indent, red, yellow } from '../terminal/style.ts';
import { defineTool, EXAMPLE_FLAGS } from '../tool.ts';

export const command = defineTool({
  usage: 'plan [-f <manifests>] [flags]',
  description:
    'Shows what the controller would create, change and delete in the cloud. It never writes, to the cloud or to the cluster.',
  flags: {
    files: manifestsFlag(
      'Plan these Services, as if applied, instead of the live ones. Nodes in them replace the live Nodes. The cluster is read only if --kubeconfig, --master or $KUBECONFIG names it.',
    ),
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

  async run(tool, { flags: { files }, signal }) {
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
      signal,
      onProgress: tool.progress.counting('Planning'),
    });
    tool.print(report, render);
    if (report.summary.errors > 0) return 1;
    return report.services.some(({ steps }) => steps.length > 0) ? 2 : 0;
  },
});

const NO_NODES = 'warning: there are no Nodes to be members. Pass --kubeconfig, or Nodes with another -f.';
const SIGNS = { create: () => green('+'), update: () => yellow('~'), delete: () => red('-') };

function render({ services, skipped, estateError, summary }: PlanReport): string[] {
  const notable = services.filter(({ steps, notices, error }) => steps.length + notices.length > 0 || error);
  const changed = services.filter(({ steps }) => steps.length > 0).length;
  const unchanged = services.filter((plan) => plan.steps.length === 0 && !hasError(plan)).length;
  const sentences = [
    changed > 0 &&
      `${count(changed, 'Service')} would change: ${summary.create} to create, ${summary.update} to update, ${summary.delete} to delete.`,
    summary.takeovers > 0 && yellow(`${count(summary.takeovers, 'step')} would take something over.`),
    summary.releases > 0 && red(`${count(summary.releases, 'step')} would release an address for good.`),
    summary.breaksTraffic > 0 && red(`${count(summary.breaksTraffic, 'step')} would break traffic.`),
    summary.errors > 0 && red(`${count(summary.errors, 'error')}.`),
    (unchanged > 0 || services.length === 0) && `No change for ${count(unchanged, 'Service')}.`,
  ];
  return [
    ...notable.flatMap((plan) => [...serviceLines(plan), '']),
    ...(estateError
      ? [bold('The controller would not start'), ...indent(problemLines(estateError)), '']
      : []),
    ...(skipped.length > 0 ? [dim(`Skipped, for their type or class: ${skipped.join(', ')}`)] : []),
    sentences.filter(Boolean).join(' '),
  ];
}

function serviceLines({ service, goal, addresses, steps, notices, error }: ServicePlan): string[] {
  const title = [bold(service), ...addresses, ...(goal === 'absent' ? ['(its load balancer is to go)'] : [])];
  const body = [
    ...steps.flatMap(stepLines),
    ...notices.map(noticeLine),
    ...(error ? problemLines(error) : []),
  ];
  return [title.join('  '), ...indent(body)];
}

function stepLines({
  action,
  summary,
  breaksTraffic,
  releases,
  takesOverFrom,
  changes = [],
}: Step): string[] {
  const flags = [
    takesOverFrom && yellow(`TAKES OVER from ${takesOverFrom}`),
    releases && red(`RELEASES ${releases}`),
    breaksTraffic && red(bold('BREAKS TRAFFIC')),
  ];
  return [
    [`${SIGNS[action]()} ${summary}`, ...flags.filter(Boolean)].join('  '),
    ...changes.map((change) => `    ${changeLine(change, action)}`),
  ];
}

function changeLine({ field, from, to }: FieldChange, action: Step['action']): string {
  const show = (value: unknown) => (value == null ? 'none' : JSON.stringify(value));
  if (action === 'create' && from == null) return `${dim(`${field}:`)} ${show(to)}`;
  return `${dim(`${field}:`)} ${show(from)} → ${show(to)}`;
}

function noticeLine({ level, message }: Notice): string {
  return `${{ info: dim('note:'), warning: yellow('warning:'), refusal: red('refused:') }[level]} ${message}`;
}
