import { familyOf } from '@fairlead/core';
import type { ClusterNodes, Endpoint, LoadBalancer, Node, Service } from '@fairlead/core';
import { asksToMoveIn, isPublished } from '@fairlead/core/internal';
import { pause, type Context } from '../context.ts';
import { keyOf, type Informer } from '../kubernetes/informer.ts';
import { EndpointWatch, type Membership } from '../pods/endpoint-watch.ts';
import { READINESS_GATE } from '../pods/pods.ts';
import { ReadinessGate, type Delivery } from '../pods/readiness-gate.ts';
import { needsEndpoints, targetsPods } from '../pods/slices.ts';
import { Heartbeats } from './heartbeats.ts';
import { NodeSet, type NodeChange } from './node-set.ts';
import { wantsLoadBalancer } from './ownership.ts';
import type { Cause } from './state.ts';

/** Nodes and pods come and go in groups, and a moment's wait lets one pass take the group. */
const GATHER_MS = 25;

export interface TargetOptions {
  backend: LoadBalancer;
  services: Informer<Service>;
  loadBalancerClass?: string | undefined;
  nodeDrainMs?: number | undefined;
  readinessGateTimeoutMs?: number | undefined;
}

/** The Services that need a pass, in the order in which they should get it.  */
type Prompt = (due: { key: string; cause: Cause }[], nodesChangedAt: number | undefined) => void;

type NodeFilter = ((node: Node) => boolean) | undefined;

interface Gathered {
  nodesChangedAt: number | undefined;
  nodes: NodeChange[];
  /** A kubelet fell silent, or came back. */
  heartbeats: boolean;
  /** Services whose endpoints may have changed. */
  services: Set<string>;
}

/** All that a Service's members take from its endpoints. Under `Local` it does not matter which pod a node has. */
function relevantPart(service: Service, endpoints: readonly Endpoint[] | undefined): string {
  if (!endpoints || targetsPods(service))
    return JSON.stringify(endpoints?.map((one) => ({ ...one, state: one.state === 'terminating' })) ?? null);
  const hosts = endpoints
    .filter(({ state }) => state !== 'gated')
    .map(({ nodeName, state, address, ports }) =>
      [nodeName, state, familyOf(address), ...Object.keys(ports).sort()].join(),
    );
  return [...new Set(hosts)].sort().join(';');
}

/** Without a filter any change may matter. */
function concerns({ effect, before, now }: NodeChange, uses: NodeFilter): boolean {
  if (!uses) return true;
  const [was, is] = [before !== undefined && uses(before), now !== undefined && uses(now)];
  return effect === 'relabelled' ? was !== is : was || is;
}

/** Follows the Nodes and pods that traffic can go to, and says which Services each change concerns. */
export class Targets {
  readonly #context: Context;
  readonly #options: TargetOptions;
  readonly #prompt: Prompt;
  readonly #nodes: NodeSet;
  readonly #heartbeats: Heartbeats;
  readonly #filters = new WeakMap<Service, NodeFilter>();
  readonly #endpoints: EndpointWatch;
  readonly #gate: ReadinessGate;
  /** For each Service that follows its endpoints: what its last pass began with, and the pods that are in force. */
  readonly #followers = new Map<string, { seen: string; inForce: ReadonlySet<string> }>();
  #gathered: Gathered | undefined;

  constructor(context: Context, options: TargetOptions, prompt: Prompt) {
    this.#context = context;
    this.#options = options;
    this.#prompt = prompt;
    const onEndpoints = (key: string) => this.#followers.has(key) && void this.#gather().services.add(key);
    this.#nodes = new NodeSet(context, {
      drainMs: options.nodeDrainMs,
      isOnlyHost: (name) => this.#isOnlyHost(name),
      onChange: (change) => {
        const gathered = this.#gather();
        gathered.nodesChangedAt ??= context.runtime.clock.now();
        gathered.nodes.push(change);
      },
    });
    this.#heartbeats = new Heartbeats(context, () => (this.#gather().heartbeats = true));
    this.#endpoints = new EndpointWatch(context, {
      isGated: (key) => this.#gate.isGated(key),
      onChange: onEndpoints,
    });
    this.#gate = new ReadinessGate(context, {
      endpoints: this.#endpoints,
      timeoutMs: options.readinessGateTimeoutMs,
      deliveryTo: (membership) => this.#deliveryTo(membership),
      onGated: onEndpoints,
      onTimeout: (key, podName) => this.#reportTimeout(key, podName),
    });
  }

  start(): void {
    const { services, loadBalancerClass } = this.#options;
    this.#nodes.start();
    this.#gate.start();
    services.onChange(({ key, now }) => {
      const isServed = now && wantsLoadBalancer(now, loadBalancerClass);
      if (!isServed) this.#heartbeats.release(key);
      if (isServed && needsEndpoints(now)) return;
      this.#followers.delete(key);
      this.#endpoints.release(key);
    });
  }

  readonly eligibleNodes = (): readonly Node[] => this.#nodes.current.eligible;
  readonly clusterNodes = (): ClusterNodes => this.#nodes.current.cluster;

  endpointsOf(service: Service): Endpoint[] | undefined {
    return needsEndpoints(service) ? this.#endpoints.of(service) : undefined;
  }

  /** The heartbeats are followed for as long as each pass over the Service asks for them. */
  silentNodesFor(service: Service) {
    const { services, loadBalancerClass } = this.#options;
    const key = keyOf(service);
    let wasAsked = false;
    return {
      ask: (): ReadonlySet<string> => {
        const latest = services.get(key);
        wasAsked = latest !== undefined && wantsLoadBalancer(latest, loadBalancerClass);
        return wasAsked ? this.#heartbeats.use(key) : new Set();
      },
      passed: () => void (wasAsked || this.#heartbeats.release(key)),
    };
  }

  /** Call it before the backend is asked, and its result once the load balancer matches what the pass began with. */
  async beginPass(service: Service): Promise<() => void> {
    if (!needsEndpoints(service)) return () => this.#gate.look();
    const key = keyOf(service);
    const follower = this.#followers.get(key) ?? { seen: '', inForce: new Set<string>() };
    this.#followers.set(key, follower);
    const started = this.#endpoints.use(key);
    // A needless wait would put the most urgent Services behind the others.
    if (!this.#endpoints.isRunning) await started;
    const endpoints = this.endpointsOf(service);
    follower.seen = relevantPart(service, endpoints);
    const pods = new Set(
      endpoints?.flatMap(({ address, state }) => (state === 'terminating' ? [] : address)),
    );
    follower.inForce = pods.intersection(follower.inForce);
    return () => {
      if (targetsPods(service)) follower.inForce = pods;
      this.#gate.look();
    };
  }

  #gather(): Gathered {
    if (!this.#gathered) void pause(this.#context, GATHER_MS).then(() => this.flush());
    return (this.#gathered ??= {
      nodesChangedAt: undefined,
      nodes: [],
      heartbeats: false,
      services: new Set(),
    });
  }

  /** Prompts the Services that the gathered changes concern, those that can lose requests first. */
  flush(): void {
    const { services, loadBalancerClass } = this.#options;
    const gathered = this.#gathered;
    if (!gathered) return;
    this.#gathered = undefined;
    const mayConcernAll = gathered.nodes.length > 0 || gathered.heartbeats;
    const candidates = mayConcernAll
      ? services.all()
      : [...gathered.services].flatMap((key) => services.get(key) ?? []);
    const due = candidates
      .filter((service) => wantsLoadBalancer(service, loadBalancerClass))
      .flatMap((service) => {
        const rank = this.#rankOf(service, gathered);
        return rank === undefined ? [] : { key: keyOf(service), rank };
      })
      .sort((a, b) => a.rank - b.rank)
      .map(({ key, rank }) => ({
        key,
        cause: rank < 2 ? ('traffic-at-risk' as const) : ('targets' as const),
      }));
    this.#prompt(due, gathered.nodesChangedAt);
  }

  /** 0 if its pods moved or were on a lost node, 1 if a lost node was a member, 2 for any other change that concerns it. */
  #rankOf(service: Service, { nodes, heartbeats, services }: Gathered): number | undefined {
    const [key, endpoints] = [keyOf(service), this.endpointsOf(service)];
    if (services.has(key) && relevantPart(service, endpoints) !== this.#followers.get(key)?.seen) return 0;
    const changes = nodes.filter((change) => concerns(change, this.#filterOf(service)));
    const lost = new Set(changes.flatMap((change) => (change.effect === 'lost' ? change.key : [])));
    if (!isPublished(service)) return changes.length > 0 ? 2 : undefined;
    if (endpoints?.some(({ nodeName = '' }) => lost.has(nodeName))) return 0;
    if ((lost.size > 0 && !endpoints) || (heartbeats && this.#heartbeats.isUsedBy(key))) return 1;
    return changes.length > 0 ? 2 : undefined;
  }

  #filterOf(service: Service): NodeFilter {
    if (!this.#filters.has(service)) this.#filters.set(service, this.#options.backend.nodeFilter?.(service));
    return this.#filters.get(service);
  }

  #isOnlyHost(name: string): boolean {
    return [...this.#followers.keys()].some((key) => {
      const service = this.#options.services.get(key);
      const hosts = (service && this.endpointsOf(service))?.map(({ nodeName }) => nodeName) ?? [];
      return hosts.includes(name) && !hosts.some((host) => this.#nodes.isActive(host));
    });
  }

  /**
   * kube-proxy sends nothing to a pod that is not Ready. So where the members are nodes, the gate can wait
   * only for the way to the pod: a load balancer that has an address and, under `Local`, a node that can serve.
   */
  #deliveryTo({ service: key, address, nodeName }: Membership): Delivery {
    const service = this.#options.services.get(key);
    if (service?.spec.type !== 'LoadBalancer' || service.metadata.deletionTimestamp) return 'none';
    // It takes its load balancer from the other cluster only once a pod is Ready.
    if (asksToMoveIn(service) && !isPublished(service)) return 'delivers';
    const isLocal = service.spec.externalTrafficPolicy === 'Local';
    const delivers = targetsPods(service)
      ? this.#followers.get(key)?.inForce.has(address)
      : isPublished(service) && (!isLocal || this.#nodes.isActive(nodeName));
    return delivers ? 'delivers' : 'waits';
  }

  #reportTimeout(key: string, podName: string): void {
    const service = this.#options.services.get(key);
    if (!service || !wantsLoadBalancer(service, this.#options.loadBalancerClass)) return;
    const message = `The gate ${READINESS_GATE} of pod ${podName} was opened by its time limit, before the load balancer sent it traffic.`;
    this.#context.events.record(service, 'Warning', 'ReadinessGateTimedOut', message);
  }
}
