import type { ClusterNodes, Endpoint } from '../cloud.ts';
import { familyOf, type IpFamily } from '../ip.ts';
import type { Node } from '../kubernetes.ts';
import type { Port } from '../service.ts';
import { isControlPlane, silenced, standingOf, type NodeStanding, type TargetState } from './nodes.ts';

/** Where a Service's traffic can go. */
export interface TargetSource {
  targetKind: 'nodes' | 'pods';
  /** `externalTrafficPolicy: Local`. */
  local: boolean;
  /** Joining and leaving nodes too, but not those whose drain period has ended. */
  nodes: readonly NodeStanding[];
  /** Nodes that have missed a heartbeat, by name. Asking makes the controller follow heartbeats. */
  silentNodes?: (() => ReadonlySet<string>) | undefined;
  endpoints: readonly Endpoint[] | undefined;
}

export interface Target {
  /** How the cloud names the member: an address, or a machine's id. */
  key: string;
  /** Undefined for a pool that no one listener has. */
  port: number | undefined;
  /** A `standby` has no pod. Make it a backup member where the cloud has them, and otherwise an ordinary one. */
  state: TargetState | 'standby';
  /** Undefined for a pod. */
  node: Node | undefined;
}

export interface PoolFacts {
  /** Leave it out for a pool that Services share. Such a pool always holds nodes, whatever their pods. */
  listener?: Pick<Port, 'name' | 'nodePort'> | undefined;
  family: IpFamily;
  /** Undefined for a node that this pool cannot use. */
  keyOf: (node: Node) => string | undefined;
  /** The keys of its members now. */
  current: readonly string[];
  /** What the cloud's own monitor can tell: nothing, that a port is dead, or also that a node has no pod. */
  monitor: 'none' | 'port' | 'healthCheck';
}

export interface MemberPlan {
  /** They are to be members. */
  wanted: Target[];
  /** Members that must get no new connections. Drain them, or remove them where open connections outlive that. */
  leaving: Target[];
  /** Members that are no targets, and that stay exactly as they are. */
  kept: string[];
  remove: string[];
}

type NodeTarget = Target & Pick<NodeStanding, 'sign'> & { node: Node };

const firstFilled = <T>(...lists: T[][]) => lists.find((list) => list.length > 0) ?? [];

/** The best nodes that there are. A pool is never emptied for a sign, so the last leaving nodes go on serving. */
function ableNodes(targets: NodeTarget[], members: ReadonlySet<string>, watched: boolean): NodeTarget[] {
  const silent = targets.filter(({ sign }) => sign === 'silent');
  // When most kubelets fall silent together, the fault is likelier to be the API server's.
  const dropsSilent = !watched && silent.length * 2 <= targets.length;
  const stays = ({ key, state, sign }: NodeTarget) =>
    state === 'joining' && members.has(key) && !(sign === 'silent' && dropsSilent);
  const sound = targets.filter((target) => target.state === 'active' || stays(target));
  return firstFilled(
    sound.some(({ sign }) => sign !== 'silent') ? sound : [],
    targets.filter(({ key, sign }) => members.has(key) && sign !== 'off'),
    targets.filter(({ sign }) => sign === 'ending'),
    targets.filter(({ state }) => state === 'joining'),
  );
}

/** Under `Local` a node without a pod drops packets. Undefined where the endpoints say nothing useful. */
function nodesWithPods(
  source: TargetSource,
  pool: PoolFacts,
  targets: NodeTarget[],
): NodeTarget[] | undefined {
  if (!source.local || !pool.listener) return undefined;
  const having = (state: Endpoint['state']) => {
    const names = new Set(
      endpointsOf(source, pool).flatMap((one) => (one.state === state ? one.nodeName : [])),
    );
    const hosts = targets.filter(({ node }) => names.has(node.metadata.name));
    return ableNodes(hosts, new Set(pool.current), pool.monitor !== 'none');
  };
  const found = firstFilled(having('ready'), having('terminating'));
  return found.length > 0 ? found : undefined;
}

function endpointsOf({ endpoints = [] }: TargetSource, { listener, family }: PoolFacts): Endpoint[] {
  return endpoints.filter(
    ({ address, ports }) => familyOf(address) === family && (listener?.name ?? '') in ports,
  );
}

function nodeTargets(source: TargetSource, pool: PoolFacts): Target[] {
  const members = new Set(pool.current);
  const silent = pool.monitor === 'none' ? source.silentNodes?.() : undefined;
  const all = source.nodes.flatMap((standing): NodeTarget[] => {
    const { node, state, sign } = silent?.has(standing.node.metadata.name) ? silenced(standing) : standing;
    const key = pool.keyOf(node);
    return key === undefined ? [] : [{ key, port: pool.listener?.nodePort, state, sign, node }];
  });
  const able = new Set(ableNodes(all, members, pool.monitor !== 'none'));
  const hosts = nodesWithPods(source, pool, all);
  const serving = hosts ? new Set(hosts) : able;
  // Where the monitor sees pods, the other nodes stay, so that a pod can move while the controller is stopped.
  const standsBy = (target: NodeTarget) => pool.monitor === 'healthCheck' && able.has(target);
  return all.map((target) => {
    const { key, port, node } = target;
    const state = serving.has(target) ? 'active' : standsBy(target) ? 'standby' : 'leaving';
    return { key, port, node, state };
  });
}

function podTargets(source: TargetSource, pool: PoolFacts): Target[] {
  const pods = endpointsOf(source, pool);
  const anyReady = pods.some(({ state }) => state !== 'terminating');
  return pods.map(({ address, ports, state }) => ({
    key: address,
    port: ports[pool.listener?.name ?? ''],
    state: state === 'terminating' && anyReady ? 'leaving' : 'active',
    node: undefined,
  }));
}

/** Says what one pool should hold. `keptMembers` comes from the pass's decisions. It never empties a pool of nodes. */
export function planMembers(
  source: TargetSource,
  pool: PoolFacts,
  keptMembers: ReadonlySet<string>,
): MemberPlan {
  const onPods = source.targetKind === 'pods' && pool.listener !== undefined;
  const targets = new Map((onPods ? podTargets : nodeTargets)(source, pool).map((one) => [one.key, one]));
  const wanted = [...targets.values()].filter(({ state }) => state !== 'leaving');
  // A pod's address soon goes to another pod, so it leaves even if it is the last.
  const keepsAll = onPods ? source.endpoints === undefined : wanted.length === 0;
  const others = [...new Set(pool.current)].filter(
    (key) => (targets.get(key)?.state ?? 'leaving') === 'leaving',
  );
  const stays = (key: string) => keepsAll || keptMembers.has(key);
  const going = others.filter((key) => !stays(key));
  return {
    wanted,
    leaving: going.flatMap((key) => targets.get(key) ?? []),
    kept: others.filter(stays),
    remove: going.filter((key) => !targets.has(key)),
  };
}

/** What a backend saw of one member of the Service's pools. */
export interface MemberEvidence {
  key: string;
  /** Others fill this pool too, and nothing records that we added the member. */
  shared?: boolean | undefined;
  /** Set it where the reads show this anyway. */
  machineGone?: boolean | undefined;
  /** Tells the Service's pools apart, where it has several. */
  pool?: string | undefined;
  /** What the cloud's monitor says of it. Leave it out where there is none, or the reads do not show it. */
  health?: 'up' | 'down' | 'pending' | undefined;
}

export function countMembers(members: readonly MemberEvidence[]) {
  const count = (wanted: MemberEvidence['health']) =>
    members.filter(({ health }) => health === wanted).length;
  const [up, down] = [count('up'), count('down')];
  return { up, down, unknown: members.length - up - down };
}

/**
 * Sorts out the members that may not simply follow the targets. `unproven` ones are not ours to remove. `vanished`
 * ones have lost their Node, and go unless the absence guard holds them.
 */
export function judgeMembers(
  members: readonly MemberEvidence[],
  { all, departed = [] }: ClusterNodes,
  keysOf: (node: Node) => readonly string[],
): { unproven: string[]; vanished: string[] } {
  const index = (nodes: readonly Node[]) =>
    new Map(nodes.flatMap((node) => keysOf(node).map((key) => [key, node] as const)));
  const [present, gone] = [index(all), index(departed)];
  // Installers label the control plane from the start, and put it in the pool for the API servers' sake.
  const isSeenToLeave = (node: Node) => {
    const { state, sign } = standingOf(node);
    return state === 'leaving' && !(sign === 'excluded' && isControlPlane(node));
  };
  const [unproven, vanished] = [new Set<string>(), new Set<string>()];
  for (const { key, shared, machineGone } of members) {
    const [node, former] = [present.get(key), gone.get(key)];
    if (machineGone) continue;
    if (shared && (node ? !isSeenToLeave(node) : !former)) unproven.add(key);
    else if (!node && !(former && isSeenToLeave(former))) vanished.add(key);
  }
  return { unproven: [...unproven], vanished: [...vanished] };
}
