import { commonAnnotations, parseAnnotations, unknownAnnotations } from '../annotations.ts';
import type { ClusterNodes, Endpoint } from '../cloud.ts';
import { anywhere, type IpFamily } from '../ip.ts';
import type { Service } from '../kubernetes.ts';
import type { Cluster } from '../marks.ts';
import type { Notice } from '../plan.ts';
import type { TargetSource } from '../rules/members.ts';
import { readMove } from '../rules/moves.ts';
import { standingOf, type NodeStanding } from '../rules/nodes.ts';
import { notices } from '../rules/notices.ts';
import type { Owner } from '../rules/ownership.ts';
import { problems, type Problem } from '../rules/problems.ts';
import { readJoin } from '../rules/sharing.ts';
import { isPublished, listenerKey, parseSpec, publishedAddresses, rangesIn } from '../service.ts';
import type { ParsedService, Port, Protocol } from '../service.ts';

/** What a backend can do on any cloud of its kind. Core refuses the rest, and the conformance suite reads it too. */
export interface Capabilities {
  protocols: readonly Protocol[];
  families: readonly IpFamily[];
  sourceRanges: boolean;
  pinnedAddress: boolean;
  podTargets: boolean;
  /** False where the cloud cannot keep a client on one target. */
  clientIpAffinity?: boolean | undefined;
  /** False where an address dies with its load balancer. */
  lastingAddresses?: boolean | undefined;
  /**
   * How `fairlead/join` works, if it does. With `address`, core pins the host's address. With `balancer`, the
   * backend joins the load balancer of the intent's `host`.
   */
  joining?: 'address' | 'balancer' | undefined;
  /** Some Services serve without node ports. The backend then refuses each port that does need one. */
  nodePortsOptional?: boolean | undefined;
}

/** What one Service asks for. A field that cannot be read has a problem, and the value that admits least. */
export interface Intent extends Owner, TargetSource, Omit<ParsedService, 'ports'> {
  /** For the backend's own annotations. A deletion may get only a UID, a namespace and a name. */
  service: Service;
  /** The ports that are not refused. */
  listeners: Port[];
  /** The Service that `fairlead/join` names, once that has an address and agrees. */
  host: Service | undefined;
  /** The addresses in the Service's status. */
  published: string[];
  /** Clients may rely on the load balancer, by address or by host name. */
  isPublished: boolean;
  problems: Problem[];
  notices: Notice[];
}

export interface IntentSources {
  cluster: Cluster;
  capabilities: Capabilities;
  goal?: Owner['goal'] | undefined;
  services?: readonly Service[] | undefined;
  nodes?: ClusterNodes | undefined;
  silentNodes?: TargetSource['silentNodes'];
  endpoints?: readonly Endpoint[] | undefined;
}

/** Every Service of a cluster asks about the same Nodes. */
const standings = new WeakMap<ClusterNodes, NodeStanding[]>();

function standingsOf(nodes: ClusterNodes): NodeStanding[] {
  const known =
    standings.get(nodes) ??
    nodes.all.filter(({ metadata }) => !nodes.drained?.has(metadata.name)).map(standingOf);
  standings.set(nodes, known);
  return known;
}

function portProblem(port: Port, needsNodePort: boolean, { protocols }: Capabilities): Problem | undefined {
  const refuse = (cause: string, fix: string) => problems.port(listenerKey(port), cause, fix);
  if (!protocols.includes(port.protocol))
    return refuse(`this cloud does not balance ${port.protocol}`, 'Use a NodePort Service for it.');
  if (needsNodePort && !port.nodePort)
    return refuse('it has no node port', 'Set allocateLoadBalancerNodePorts to true.');
  return undefined;
}

function serviceProblems(spec: ParsedService, pods: boolean, sources: IntentSources): Problem[] {
  const { capabilities } = sources;
  const offered = capabilities.families.join(' and ');
  const { key } = commonAnnotations.targets;
  return [
    !spec.families.some((family) => capabilities.families.includes(family)) &&
      problems.unsupported(`this cloud balances only ${offered}`, `Ask for an ${offered} address.`),
    spec.families.some((family) => !rangesIn(spec, family).includes(anywhere(family))) &&
      !capabilities.sourceRanges &&
      problems.sourceRanges('this cloud cannot filter sources', 'Remove the ranges.'),
    spec.loadBalancerIP !== undefined &&
      !capabilities.pinnedAddress &&
      problems.address('this cloud chooses every address itself', 'Remove spec.loadBalancerIP.'),
    spec.clientIpAffinity &&
      capabilities.clientIpAffinity === false &&
      problems.unsupported(
        'this cloud cannot keep a client on one node',
        'Set spec.sessionAffinity to None.',
      ),
    pods &&
      !capabilities.podTargets &&
      problems.unsupported(
        "this cloud cannot send traffic to pods' addresses",
        `Remove the annotation ${key}.`,
      ),
    pods &&
      capabilities.podTargets &&
      !sources.endpoints &&
      problems.unsupported(
        "the Service's pods are not known",
        `Let the controller list and watch EndpointSlices, or remove the annotation ${key}.`,
        { retryable: true },
      ),
  ].filter((problem) => problem !== false);
}

/** Never throws, unless the Service has no UID. */
export function readIntent(service: Service, sources: IntentSources): Intent {
  const { cluster, capabilities, goal = 'present', services, nodes, endpoints } = sources;
  const { problems: unreadable, ...spec } = parseSpec(service);
  const annotated = parseAnnotations(service, { targets: commonAnnotations.targets });
  const pods = annotated.values.targets === 'pods';
  const targetKind = pods && capabilities.podTargets ? 'pods' : 'nodes';
  const { ports, ...fields } = spec;
  const needsNodePorts = targetKind === 'nodes' && !capabilities.nodePortsOptional;
  const refusals = ports.map((port) => portProblem(port, needsNodePorts, capabilities));
  const moving = readMove(service, cluster);
  const joining = readJoin(service, spec, { services, joining: capabilities.joining });
  return {
    ...fields,
    loadBalancerIP: joining.address ?? fields.loadBalancerIP,
    host: joining.host,
    cluster: moving.cluster,
    goal,
    services,
    service,
    listeners: ports.filter((_, index) => !refusals[index]),
    targetKind,
    nodes: nodes ? standingsOf(nodes) : [],
    silentNodes: sources.silentNodes,
    endpoints,
    published: publishedAddresses(service),
    isPublished: isPublished(service),
    problems: [
      ...unreadable,
      ...annotated.problems,
      ...moving.problems,
      ...joining.problems,
      ...serviceProblems(spec, pods, sources),
      ...refusals.filter((problem) => problem !== undefined),
    ],
    notices: [
      ...unknownAnnotations(service, commonAnnotations, ['fairlead/']),
      ...spec.families
        .filter((family) => !capabilities.families.includes(family))
        .map((family) => notices.familyNotServed(family, 'this cloud does not balance it.')),
    ],
  };
}
