import { listEndpoints } from '@fairlead/controller';
import { describeServices, type ServiceStatus } from '@fairlead/operations';
import { problemLines } from '../terminal/problem.ts';
import { bold, green, indent, red, yellow } from '../terminal/style.ts';
import { treeLines } from '../terminal/tree.ts';
import { defineTool, EXAMPLE_FLAGS } from '../tool.ts';

export const command = defineTool({
  usage: 'status [namespace/name] [flags]',
  description:
    'Shows each load balancer from its address down to its members, with their health and the reason for anything pending. It never writes. A name alone means the namespace default.',
  takesArgument: true,
  flags: {},
  examples: [
    `fairlead status ${EXAMPLE_FLAGS} --kubeconfig=kubeconfig`,
    `fairlead status shop/web ${EXAMPLE_FLAGS} -o json`,
  ],
  exitCodes: {
    0: 'The report is complete, whatever health it shows',
    1: 'No such Service, or the cluster or the cloud could not be read',
  },

  async run(tool, { argument, signal }) {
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
    tool.print({ services: found }, render);
    return found.some(({ error }) => error) ? 1 : 0;
  },
});

const COLOURS = { ready: green, pending: yellow, unsettled: yellow, deleting: yellow, unknown: red };

function render({ services }: { services: ServiceStatus[] }): string[] {
  if (services.length === 0) return ['There is no Service of type LoadBalancer for this controller.'];
  return services.flatMap(({ service, state, addresses, reason, tree, error }, index) => [
    ...(index > 0 ? [''] : []),
    [bold(service), COLOURS[state](state), ...addresses].join('  '),
    ...indent([
      ...(reason ? [reason] : []),
      ...(error ? problemLines(error) : []),
      ...(tree ? treeLines(tree) : []),
    ]),
  ]);
}
