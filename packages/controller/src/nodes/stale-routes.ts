import { canonicalCidr, cidrContains, familyOf, nodeAddresses } from '@fairlead/core';
import { AbsenceGuard } from '@fairlead/core/internal';
import type { Node, Route, Routes } from '@fairlead/core';
import { logFailure, type Context } from '../context.ts';
import { podCidrsOf } from './pod-ranges.ts';

/** Nodes are deleted one by one even when all go, so only a little later can the guard tell how many went. */
const SETTLE_MS = 60_000;

const keyOf = ({ destination, nextHop }: Omit<Route, 'nodeName'>) =>
  `${canonicalCidr(destination)} ${nextHop}`;

/** The keys of the routes that could serve a Node. */
function routeKeysOf(node: Node | undefined): string[] {
  return podCidrsOf(node).flatMap((destination) =>
    (node ? nodeAddresses(node, familyOf(destination)) : []).map((nextHop) =>
      keyOf({ destination, nextHop }),
    ),
  );
}

/** Those that fit no Node. Without a Node's address or ranges, nobody can tell whether its route fits. */
function misfits(routes: Route[], nodes: Node[]): Route[] {
  const owners = new Map(nodes.flatMap((node) => podCidrsOf(node).map((cidr) => [cidr, node] as const)));
  const withRanges = new Set([...owners.values()].map(({ metadata }) => metadata.name));
  return routes.filter(({ destination, nodeName }) => {
    const owner = owners.get(canonicalCidr(destination));
    if (!owner) return nodeName === undefined || withRanges.has(nodeName);
    return owner.metadata.name !== nodeName && nodeAddresses(owner, familyOf(destination)).length > 0;
  });
}

/**
 * Decides which routes may go. Others fill the route table too, and our list of Nodes may be the wrong cluster's,
 * so to fit no Node is not enough. The next hop must be a Node with other ranges, a machine that is gone, or a
 * Node that we saw leave.
 */
export class StaleRoutes {
  readonly #context: Context;
  readonly #cloud: Routes;
  readonly #clusterCidrs: string[];
  readonly #guard: AbsenceGuard;
  /** The routes of Nodes that a watch saw leave, or change their address, and when. */
  readonly #left = new Map<string, number>();
  #heldCount = 0;

  constructor(context: Context, cloud: Routes, clusterCidrs: string[]) {
    this.#context = context;
    this.#cloud = cloud;
    this.#clusterCidrs = clusterCidrs;
    this.#guard = new AbsenceGuard(context.runtime.clock);
    context.nodes.onChange(({ now, before, inferred }) => {
      // A Node that a list lacks may only be newer than the backup that etcd was restored from.
      if (!inferred) for (const key of routeKeysOf(before)) this.#left.set(key, context.runtime.clock.now());
      for (const key of routeKeysOf(now)) {
        this.#left.delete(key);
        this.#guard.notePresent(key);
      }
    });
  }

  async among(listed: Route[], nodes: Node[]): Promise<Route[]> {
    const routes = listed.filter(({ destination }) =>
      this.#clusterCidrs.some((cidr) => cidrContains(cidr, destination)),
    );
    const keys = new Set(routes.map(keyOf));
    for (const key of this.#left.keys()) if (!keys.has(key)) this.#left.delete(key);
    const doubtful = misfits(routes, nodes).filter(
      (route) => nodes.length > 0 || this.#left.has(keyOf(route)),
    );
    const proofs = await Promise.all(
      doubtful.map(async (route) => route.nodeName !== undefined || this.#isGone(route)),
    );
    const proven = doubtful.filter((_, index) => proofs[index]);
    for (const route of proven) this.#guard.notePresent(keyOf(route));
    const left = doubtful.filter((route, index) => !proofs[index] && this.#left.has(keyOf(route)));
    return [...proven, ...this.#believed(left, nodes, routes.length)];
  }

  /** Of the routes whose Node has left while its machine may run, those that can go now. */
  #believed(left: Route[], nodes: Node[], population: number): Route[] {
    const now = this.#context.runtime.clock.now();
    for (const route of left) this.#guard.noteMissing(keyOf(route));
    const held = new Set(left.filter((route) => this.#guard.heldForMs(keyOf(route), population) > 0));
    this.#reportHold(held.size);
    const hasSettled = (route: Route) => now - (this.#left.get(keyOf(route)) ?? now) >= SETTLE_MS;
    // A range that the cluster has given to another Node cannot wait.
    const claimed = new Set(nodes.flatMap(podCidrsOf));
    return left.filter(
      (route) => claimed.has(canonicalCidr(route.destination)) || (hasSettled(route) && !held.has(route)),
    );
  }

  async #isGone(route: Route): Promise<boolean> {
    try {
      return (await this.#cloud.nextHopExists?.(route, { signal: this.#context.signal })) === false;
    } catch (error) {
      logFailure(this.#context, error, "cannot check a route's next hop", route);
      return false;
    }
  }

  #reportHold(count: number): void {
    if (count > this.#heldCount)
      this.#context.runtime.logger.warn(
        { routes: count },
        'many Nodes went at once while their machines run, so their routes stay for now',
      );
    this.#heldCount = count;
  }
}
