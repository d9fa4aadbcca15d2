import { listEndpoints } from '@fairlead/controller';
import { listSome } from '@fairlead/core/internal';
import { describeServices, type ServiceStatus } from '@fairlead/operations';
import { boolean } from '../flags/types.ts';
import { problemLines } from '../terminal/problem.ts';
import { bold, count, green, indent, red, yellow } from '../terminal/style.ts';
import { treeLines } from '../terminal/tree.ts';
import { defineTool, EXAMPLE_FLAGS } from '../tool.ts';

export const command = defineTool({
  usage: 'status [namespace/name] [--problems] [flags]',
  description:
    'Sums up the Services, then shows each load balancer from its address down to its members, with the cause of any problem. It never writes. A name alone means the namespace default.',
  takesArgument: true,
  flags: {
    onlyProblems: {
      key: '--problems',
      type: boolean,
      default: 'false',
      doc: 'Show only the Services that are not ready or not healthy. The summary still counts all.',
    },
  },
  examples: [
    `fairlead status ${EXAMPLE_FLAGS} --kubeconfig=kubeconfig --problems`,
    `fairlead status shop/web ${EXAMPLE_FLAGS} -o json`,
  ],
  exitCodes: {
    0: 'The report is complete, whatever health it shows',
    1: 'No such Service, or the cluster or the cloud could not be read',
  },

  async run(tool, { argument, flags, signal }) {
    const { client, id, services, nodes } = await tool.readCluster();
    const endpointsOf = await listEndpoints(client, services, { signal });
    const { cluster, loadBalancerClass } = tool.options;
    const loadBalancer = await tool.loadBalancer({ ...cluster, id });
    const only = argument === undefined || argument.includes('/') ? argument : `default/${argument}`;
    const onProgress = tool.progress.counting('Describing');
    const found = await describeServices(
      { loadBalancer, services, nodes, endpointsOf, loadBalancerClass, signal, onProgress },
      only,
    );
    const shown = flags.onlyProblems ? found.filter(({ cause }) => cause) : found;
    tool.print({ summary: summarize(found), services: shown }, render);
    return found.some(({ error }) => error) ? 1 : 0;
  },
});

const COLOURS = {
  ready: green,
  moved: green,
  pending: yellow,
  unsettled: yellow,
  deleting: yellow,
  unknown: red,
};

const CAUSES = {
  cloud: 'in the cloud',
  config: "in the controller's config",
  controller: 'waiting for the controller',
  spec: "in the Service's spec",
  members: 'with members down',
};

function summarize(services: ServiceStatus[]) {
  const namesWith = (wanted: string) =>
    services.filter(({ cause }) => cause === wanted).map(({ service }) => service);
  return {
    total: services.length,
    healthy: services.filter(({ cause }) => !cause).length,
    problems: Object.fromEntries(Object.keys(CAUSES).map((cause) => [cause, namesWith(cause)])),
  };
}

function summaryLines({ total, healthy, problems }: ReturnType<typeof summarize>): string[] {
  const verdict =
    healthy === total ? green('no problem') : `${healthy} well, ${red(count(total - healthy, 'problem'))}`;
  const byCause = Object.entries(CAUSES).flatMap(([cause, where]) => {
    const names = problems[cause] ?? [];
    return names.length > 0 ? `${names.length} ${where}: ${listSome(names)}` : [];
  });
  return [`${count(total, 'Service')}: ${verdict}.`, ...indent(byCause)];
}

function serviceLines({ service, state, addresses, reason, tree, error }: ServiceStatus): string[] {
  return [
    [bold(service), COLOURS[state](state), ...addresses].join('  '),
    ...indent([
      ...(reason ? [reason] : []),
      ...(error ? problemLines(error) : []),
      ...(tree ? treeLines(tree) : []),
    ]),
  ];
}

function render({
  summary,
  services,
}: {
  summary: ReturnType<typeof summarize>;
  services: ServiceStatus[];
}): string[] {
  if (summary.total === 0) return ['There is no Service of type LoadBalancer for this controller.'];
  // An outage gives every Service the same error, which is said once.
  const alike = Map.groupBy(services, ({ error, service }) => error?.message ?? service);
  const blocks = [...alike.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const service = listSome([first, ...others].map((one) => one.service));
    return others.length > 0 ? { ...first, service, addresses: [], reason: undefined } : first;
  });
  const problemsFirst = blocks.toSorted((a, b) => Number(!a.cause) - Number(!b.cause));
  return [...summaryLines(summary), ...problemsFirst.flatMap((one) => ['', ...serviceLines(one)])];
}
