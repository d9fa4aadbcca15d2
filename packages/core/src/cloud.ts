import type { ConfigSource } from './config/files.ts';
import type { Environment } from './http/dispatcher.ts';
import type {
  LoadBalancerStatus,
  Node,
  NodeAddress,
  NodeObject,
  Service,
  ServiceObject,
} from './kubernetes.ts';
import type { Cluster, Mark } from './marks.ts';
import type { Notice, Plan, Step } from './plan.ts';
import type { Call, Runtime } from './runtime.ts';

/** The Nodes as a controller watches them. Return the same object until something changes. */
export interface ClusterNodes {
  /** Every Node, whatever its state. */
  all: readonly Node[];
  /** The names of leaving Nodes whose drain period has ended. */
  drained?: ReadonlySet<string> | undefined;
  /** Nodes whose deletion was seen lately. */
  departed?: readonly Node[] | undefined;
}

/** One pod behind a Service, from its EndpointSlices. */
export interface Endpoint {
  address: string;
  nodeName: string | undefined;
  /** The pod's port for the name of each port of the Service. A port with no name is under "". */
  ports: Readonly<Record<string, number>>;
  /** `gated` is ready but for our readiness gate. `terminating` still answers. Leave out pods that do not. */
  state: 'ready' | 'gated' | 'terminating';
}

export interface ServiceCall extends Call {
  /**
   * The cluster's Services of type LoadBalancer, those being deleted too, for a backend whose resources
   * are shared. Without it the others are unknown, and a backend leaves alone whatever could be theirs.
   */
  services?: (() => readonly Service[]) | undefined;
  /** The newest eligible nodes. A step that runs after a long wait uses these, not the call's own. */
  latestNodes?: (() => readonly Node[]) | undefined;
  /**
   * Outranks the call's nodes and `latestNodes`. A caller's list of nodes is an order, but a watch can be
   * wrong, so with this a mass removal of members is held.
   */
  clusterNodes?: (() => ClusterNodes) | undefined;
  /**
   * The names of Nodes whose kubelet has missed a heartbeat, before Kubernetes says so. It is called only for a pool
   * that no monitor watches, so the caller need not follow heartbeats until then.
   */
  silentNodes?: (() => ReadonlySet<string>) | undefined;
  /** The Service's newest endpoints, or undefined where they cannot be read. */
  endpoints?: (() => readonly Endpoint[] | undefined) | undefined;
  /** Hears that the cloud does not match the Service yet, with a phrase that follows "waiting for". */
  onWaiting?: ((what: string) => void) | undefined;
  /** Gets each round's steps before the first of them runs, and throws to stop the call. */
  beforeSteps?: ((steps: Step[]) => void) | undefined;
  /** Hears of each step once it is done. */
  onStep?: ((step: Step) => void) | undefined;
}

/** Members by what the cloud's monitors say. One that no monitor reports on is `unknown`. */
export interface MemberCounts {
  up: number;
  down: number;
  unknown: number;
}

export interface Outcome {
  status: LoadBalancerStatus;
  /** To set on the Service; null removes one. */
  annotations: Record<string, string | null>;
  notices: Notice[];
  /** What this call wrote; empty when the cloud was already right. */
  applied: Step[];
  /** Asks for another call after this long, even if nothing changes. */
  againAfterMs?: number | undefined;
  /** The members of the Service's pools, as this call last saw them. */
  members?: MemberCounts | undefined;
}

/** Something in the cloud that Fairlead made, or may have made. */
export interface OwnedResource {
  resource: string;
  id: string;
  name?: string | undefined;
  address?: string | undefined;
  /**
   * `owned` goes when `ensureLoadBalancerDeleted` has run for each of its marks. `kept` is an address that
   * outlives its Service. `suspect` has no mark and only looks like ours. Those two are never deleted.
   * `warm` has no mark either, and waits in the cluster's `warmPool`.
   */
  standing: 'owned' | 'kept' | 'suspect' | 'warm';
  marks: Mark[];
  /** Why it is kept or suspect. */
  note?: string | undefined;
}

/** One row of `fairlead list`: a load balancer with its address, or an address that is on none. */
export interface ListedBalancer {
  kind: 'load balancer' | 'address';
  id: string;
  name?: string | undefined;
  /** The public one first. */
  addresses: string[];
  /** One for each Service on it. With none, and no `keptFor` or `warmFor`, it only looks like a controller's. */
  marks: Mark[];
  /** For a kept address: whose it was. */
  keptFor?: Omit<Mark, 'uid'> | undefined;
  /** For a warm load balancer: the id of the cluster whose next Service gets it. */
  warmFor?: string | undefined;
  /** An address that outlives its Service. */
  kept?: boolean | undefined;
  /** A person made it, so it outlives the Services on it. */
  borrowed?: boolean | undefined;
  /** The `namespace/name` of the Services that upstream's names and tags say that it is for. */
  namedFor?: string[] | undefined;
  /** From the tag `fairlead-cluster-name`. */
  clusterName?: string | undefined;
  /** The cluster name in upstream's names and tags, which a takeover or a rename leaves as it was. */
  madeByCluster?: string | undefined;
  /** How many ports it listens on. */
  ports?: number | undefined;
  /** What the cloud prices it by, such as a flavor or a SKU. */
  flavor?: string | undefined;
  health: Description['health'];
  /** The cloud's own words for its state. */
  detail?: string | undefined;
  /** In ISO 8601, where the cloud tells. */
  createdAt?: string | undefined;
}

export interface Quota {
  /** In the plural, such as `floating IPs`. */
  resource: string;
  used: number;
  /** Infinity where there is none. */
  limit: number;
}

/** A tree from an address down to its members. */
export interface Description {
  resource: string;
  label: string;
  health: 'healthy' | 'pending' | 'degraded' | 'failed' | 'unknown';
  /** The cloud's own state, or the reason that it is not healthy. */
  detail?: string | undefined;
  /** The cloud's own work on this part has not ended, or has failed. A member that is only down has neither. */
  provisioning?: 'busy' | 'failed' | undefined;
  children?: Description[] | undefined;
}

export interface Finding {
  /** What was checked, such as `credentials` or `quota`. */
  check: string;
  level: 'ok' | 'warning' | 'error';
  message: string;
  fix?: string | undefined;
}

export interface WarmWish {
  count: number;
  nodes: readonly Node[];
  /** Each class has a pool of its own. */
  loadBalancerClass?: string | undefined;
}

/** Load balancers that are built ahead, so that a new Service need not wait for one. */
export interface WarmPool {
  /** Throws a `config` error that names the cause, if this cloud cannot keep any. It never writes. */
  check(call?: Call): Promise<void>;
  /** Builds or deletes until `count` wait, and does not wait for the builds. New Services take from them from then on. */
  keep(wish: WarmWish, call?: ServiceCall): Promise<void>;
}

/** The contract of a backend. Every method may be repeated, and called for many Services at once. */
export interface LoadBalancer<S = Service, N = Node> {
  getLoadBalancerName(service: S): string;
  /** Undefined when there is none. It never writes. */
  getLoadBalancer(service: S, call?: ServiceCall): Promise<LoadBalancerStatus | undefined>;
  /** Creates, edits or repairs, and resolves once the address serves. */
  ensureLoadBalancer(service: S, nodes: readonly N[], call?: ServiceCall): Promise<Outcome>;
  /** After a node change. It takes the same path as `ensureLoadBalancer`. */
  updateLoadBalancer(service: S, nodes: readonly N[], call?: ServiceCall): Promise<Outcome>;
  /** Tells the nodes that the Service may use, without a request. Where it is missing, any label may matter. */
  nodeFilter?(service: S): ((node: Node) => boolean) | undefined;
  /** Removes every part. It needs only the Service's UID, namespace and name, and succeeds if nothing is there. */
  ensureLoadBalancerDeleted(service: S, call?: ServiceCall): Promise<void>;
  /** What `ensureLoadBalancer` would write. */
  planLoadBalancer(service: S, nodes: readonly N[], call?: ServiceCall): Promise<Plan>;
  /** What `ensureLoadBalancerDeleted` would write. */
  planLoadBalancerDeletion(service: S, call?: ServiceCall): Promise<Plan>;
  /** What this cluster marked, or any cluster with `allClusters`; and the suspects. */
  listOwned(call?: ServiceCall & { allClusters?: boolean | undefined }): Promise<OwnedResource[]>;
  /** For `list`: what every cluster has in the project, in a few requests however much that is. */
  listBalancers?(call?: Call): Promise<ListedBalancer[]>;
  /** The limits that new Services count against. One that the cloud will not show is left out. */
  readQuotas?(call?: Call): Promise<Quota[]>;
  /** Undefined when there is none. */
  describeLoadBalancer?(service: S, call?: ServiceCall): Promise<Description | undefined>;
  /** For `doctor`: endpoints, networks, routing and quota. It never writes. */
  check?(nodes: readonly N[], call?: ServiceCall): Promise<Finding[]>;
  /** Runs before the Lease is taken, and throws if the backend could not maintain what exists. */
  checkEstate?(services: readonly S[], call?: Call): Promise<void>;
  warmPool?: WarmPool | undefined;
}

/** A backend as a program calls it: with our own objects, or with those of `@kubernetes/client-node`. */
export type LoadBalancerClient = LoadBalancer<ServiceObject, NodeObject>;

export interface InstanceMetadata {
  providerID: string;
  addresses: NodeAddress[];
  /** What the machine has beyond `addresses`. One is published only if the kubelet's `--node-ip` names it. */
  otherAddresses?: NodeAddress[] | undefined;
  /** The operator chose the order of the addresses, so a Node that has them in another is rewritten. */
  ordered?: boolean | undefined;
  instanceType?: string | undefined;
  zone?: string | undefined;
  region?: string | undefined;
  labels?: Record<string, string> | undefined;
}

/** Callers ask about many nodes at once, and an implementation shares its lists between them. */
export interface Instances {
  /** True for a stopped machine too. False gets the Node deleted, so any doubt must throw. */
  instanceExists(node: Node, call?: Call): Promise<boolean>;
  instanceShutdown(node: Node, call?: Call): Promise<boolean>;
  instanceMetadata(node: Node, call?: Call): Promise<InstanceMetadata>;
  /** The prefix lengths that the cloud sets for the node's pod ranges, for `CloudAllocator`. */
  podRangeMasks?(node: Node, call?: Call): Promise<{ IPv4?: number | undefined; IPv6?: number | undefined }>;
}

export interface Route {
  destination: string;
  nextHop: string;
  /** Undefined when the next hop is no node's. */
  nodeName: string | undefined;
}

export interface Routes {
  /** The config names a route table whether or not routes are wanted, so without a cluster CIDR none are made. */
  optional?: boolean | undefined;
  /** Leaves out a node's route that is only half made, so that it is created again. */
  listRoutes(nodes: readonly Node[], call?: Call): Promise<Route[]>;
  createRoute(node: Node, destination: string, call?: Call): Promise<void>;
  deleteRoute(route: Route, call?: Call): Promise<void>;
  /** Whether anything has the route's next hop. False gets a route deleted, so doubt is true, or throws. */
  nextHopExists?(route: Route, call?: Call): Promise<boolean>;
}

/** What one config file gives a controller. A part that the config turns off is absent. */
export interface Cloud {
  /** The backend in use, such as `octavia`. */
  name: string;
  loadBalancer?: LoadBalancerClient | undefined;
  instances?: Instances | undefined;
  routes?: Routes | undefined;
  /** What the config files deserve a warning for. The factory also logs them. */
  warnings: readonly string[];
  /** Closes connections and stops watching the config. */
  close(): Promise<void>;
}

export interface CloudOptions extends ConfigSource {
  cluster: Cluster;
  runtime?: Partial<Runtime> | undefined;
  /** The default is the process's environment. */
  env?: Environment | undefined;
  userAgent?: string | undefined;
}

/** Reads the config and logs in. A bad config or refused credentials reject. */
export type CloudFactory = (options: CloudOptions) => Promise<Cloud>;
