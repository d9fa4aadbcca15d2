import type { Node, Protocol } from '@fairlead/core';

export interface SimulatorOptions {
  /** How many machines to start with. The default is 3. */
  nodes?: number | undefined;
  /** Each operation takes this long, ± 50%. The default is 0. */
  delayMs?: number | undefined;
  /** Added to each request. The default is 0. */
  latencyMs?: number | undefined;
  /** Added for each item that a list returns. The default is 0. */
  listItemMs?: number | undefined;
  /** Decides ids and delays. The default is 1. */
  seed?: number | undefined;
  /** Lists come back in a different order each time, where the cloud promises none. */
  shuffleLists?: boolean | undefined;
}

export interface Packet {
  from: string;
  to: string;
  port: number;
  protocol: Protocol;
}

/** What is wrong on the nodes, by their addresses, and has been for long enough that any monitor has noticed. */
export interface NodeHealth {
  /** They answer nothing. */
  dead?: readonly string[] | undefined;
  /** They accept connections on every port but fail the Service's health check, and drop a `Local` Service's packets. */
  withoutPods?: readonly string[] | undefined;
}

export interface SimulatedRequest {
  method: string;
  /** With its query. */
  path: string;
  /** What it is, without ids: `POST /v2.0/floatingips`, or a CloudStack command. */
  label: string;
  kind: 'login' | 'read' | 'write';
}

export type Fault =
  /** Not applied; answered in the cloud's own error format. */
  | { type: 'fail'; status: number }
  /** Not applied; the connection is cut. */
  | { type: 'drop' }
  /** Applied; the connection is cut before the reply. */
  | { type: 'lose-reply' }
  /** Not applied; answered with exactly this, as a proxy might. */
  | { type: 'reply'; status: number; body: string; headers?: Record<string, string> }
  /** A read is answered with what the same read got the time before, if there was one. */
  | { type: 'stale' };

/** May wait, to hold a request back. Undefined lets the request through. */
export type Interceptor = (request: SimulatedRequest) => Fault | undefined | Promise<Fault | undefined>;

/** Something that the cloud took time over. */
export interface Operation {
  /** Operations in one lane cannot overlap: a load balancer, a router, an Azure resource. */
  lane: string;
  name: string;
  /** The delay that was drawn for it. */
  durationMs: number;
  /** On `performance.now()`. */
  acceptedAt: number;
}

export interface SimulatedResource {
  kind: string;
  id: string;
  name: string;
  /** Its settings, without what changes by itself (timestamps, revisions, ETags, pending states). */
  state: unknown;
}

/** What every simulated cloud offers to tests, the demo and benchmarks. */
export interface SimulatedCloud {
  url: string;
  /** The value for `--cloud-provider`. */
  provider: string;
  /** The text of a config file for this cloud, with whatever source ranges need turned on. */
  cloudConfig: string;
  /** Variables that a controller needs. */
  env: Record<string, string>;
  /** Every secret that the cloud accepts or has issued, to search output for. */
  secrets(): string[];

  /** The machines as initialised, Ready Nodes. */
  nodes(): Node[];
  addNode(): Node;
  /** Destroys the machine. */
  removeNode(name: string): void;

  /** `resources` is the length of `resources()`. Logins are not writes. */
  stats(): { requests: number; writes: number; resources: number };
  /** Everything that a load balancer can consist of or leak. Machines and networks are not listed. */
  resources(): SimulatedResource[];
  /**
   * The `ip:port` of each node that a new connection can be sent to; empty if it is dropped. A node in `health` is
   * left out only if a monitor of the cloud's can tell what is wrong with it.
   */
  reach(packet: Packet, health?: NodeHealth): string[];
  /** Whether a connection that `reach` sent to this `ip:port` earlier is still carried. */
  keepsOpen?(packet: Packet, backend: string): boolean;
  /** The longest that the cloud goes on sending this packet to a dead node. Undefined if no monitor watches. */
  monitorDelayMs?(packet: Packet): number | undefined;
  /** Requests by label. */
  requestCounts(): Record<string, number>;
  operations(): readonly Operation[];
  /** Resolves once no operation is pending. */
  settled(): Promise<void>;
  /** Ends the pending operations now. */
  hurry(): void;

  /** Replaces the last interceptor. */
  intercept(interceptor: Interceptor | undefined): void;
  /** Called after each write and each finished operation. Returns the way to stop. */
  onChange(listener: () => void): () => void;
  /** Changes timing from now on. */
  tune(options: Pick<SimulatorOptions, 'delayMs' | 'latencyMs' | 'listItemMs' | 'shuffleLists'>): void;
  meddle: Meddling;
  close(): Promise<void>;
}

/** What people and other programs do to a cloud behind the controller's back. */
export interface Meddling {
  /** Deletes the load balancer behind an address, and leaves a public address allocated. */
  deleteLoadBalancer(address: string): void;
  /** Removes one member from behind an address. */
  dropMember(address: string): void;
  /** Opens an address to every source, by editing its own restriction. */
  openToAll(address: string): void;
  /** Allocates a public address as a user would, for `loadBalancerIP`. */
  reserveAddress(): string;
  /** Adds someone else's load balancers, addresses and rules, some with names like a controller's. */
  addStrangers(count: number): void;
  /** Lets only this many more public addresses be allocated; undefined lifts the quota. */
  limitAddresses(count: number | undefined): void;
  /** Lets only this many more listeners, pools or rules be made; undefined lifts the quota. */
  limitListeners?: (count: number | undefined) => void;
  /** Gives a public address back to the cloud, with whatever has to go with it. A stranger then has it. */
  releaseAddress?: (address: string) => void;
  /** Puts a machine into the shared pool behind an address, as an installer does for the API servers. */
  addMember?: (address: string, machine: Node) => void;
  expireTokens(): void;
}
