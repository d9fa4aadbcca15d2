import { canonicalCidr, explain, isCidr } from '@fairlead/core';
import type { Node, Route, Routes } from '@fairlead/core';
import { forAllNodes, isShutdown, logFailure, repeat, type Context } from '../context.ts';
import { timestamp } from '../describe.ts';
import { Writer } from '../kubernetes/writer.ts';
import { podCidrsOf } from './pod-ranges.ts';
import { StaleRoutes } from './stale-routes.ts';

/** Gives each node's pod range a route, and sets `NetworkUnavailable` to match. */
export class RouteController {
  readonly #context: Context;
  readonly #cloud: Routes;
  readonly #writer: Writer<Node>;
  readonly #stale: StaleRoutes;

  constructor(context: Context, cloud: Routes, clusterCidrs: string[]) {
    this.#context = context;
    this.#cloud = cloud;
    this.#writer = new Writer(context.client, context.nodes);
    this.#stale = new StaleRoutes(context, cloud, clusterCidrs);
  }

  start(periodMs = 10_000): void {
    const hurry = repeat(this.#context, 'reconcile the routes', periodMs, () => this.#round());
    const inputsOf = (node: Node | undefined) => JSON.stringify([podCidrsOf(node), node?.status?.addresses]);
    this.#context.nodes.onChange(({ now, before }) => {
      if (inputsOf(now) !== inputsOf(before)) hurry();
    });
  }

  async #round(): Promise<void> {
    const { nodes, metrics, signal } = this.#context;
    metrics?.routesSynced();
    const all = nodes.all();
    const routes = (await this.#cloud.listRoutes(all, { signal })).filter(({ destination }) =>
      isCidr(destination),
    );
    const stale = await this.#stale.among(routes, all);
    const removals = new Map(stale.map((route) => [route, this.#remove(route)]));
    const byDestination = Map.groupBy(routes, ({ destination }) => canonicalCidr(destination));

    const ensure = async (node: Node, destination: string): Promise<boolean> => {
      const present = byDestination.get(destination) ?? [];
      if (present.some(({ nodeName }) => nodeName === node.metadata.name)) return true;
      const foreign = present.find((route) => !removals.has(route));
      if (foreign) return this.#fail(node, destination, inTheWay(foreign));
      const cleared = await Promise.all(present.flatMap((route) => removals.get(route) ?? []));
      return cleared.every(Boolean) && this.#create(node, destination);
    };
    const routable = all.filter(
      (node) =>
        podCidrsOf(node).length > 0 && node.status?.addresses?.some(({ type }) => type.endsWith('IP')),
    );
    const serve = async (node: Node) => {
      const results = await Promise.all(podCidrsOf(node).map((cidr) => ensure(node, cidr)));
      await this.#report(node, results.every(Boolean));
    };
    await Promise.all([...removals.values(), forAllNodes(this.#context, 'route a node', routable, serve)]);
  }

  /** Resolves to whether it worked. */
  async #remove(route: Route): Promise<boolean> {
    try {
      await this.#cloud.deleteRoute(route, { signal: this.#context.signal });
      this.#context.runtime.logger.info({ ...route }, 'deleted a stale route');
      return true;
    } catch (error) {
      logFailure(this.#context, error, 'cannot delete a stale route', route);
      return false;
    }
  }

  /** Resolves to whether it worked. */
  async #create(node: Node, destination: string): Promise<boolean> {
    try {
      await this.#cloud.createRoute(node, destination, { signal: this.#context.signal });
      this.#context.runtime.logger.info({ node: node.metadata.name, destination }, 'created a route');
      return true;
    } catch (error) {
      if (isShutdown(this.#context, error)) throw error;
      return this.#fail(node, destination, explain(error));
    }
  }

  #fail(node: Node, destination: string, cause: string): false {
    this.#context.events.record(
      node,
      'Warning',
      'FailedToCreateRoute',
      `Could not create route ${destination}: ${cause}`,
    );
    return false;
  }

  async #report(node: Node, routed: boolean): Promise<void> {
    const wanted = routed
      ? { status: 'False', reason: 'RouteCreated', message: 'RouteController created a route' }
      : { status: 'True', reason: 'NoRouteCreated', message: 'RouteController failed to create a route' };
    const type = 'NetworkUnavailable';
    if (node.status?.conditions?.some((known) => known.type === type && known.status === wanted.status))
      return;
    const condition = { type, ...wanted, lastTransitionTime: timestamp(), lastHeartbeatTime: timestamp() };
    await this.#writer.patchStatus(
      node,
      { status: { conditions: [condition] } },
      { signal: this.#context.signal },
    );
  }
}

const inTheWay = ({ nextHop }: Route) =>
  `that range is routed to ${nextHop}, which is not known to be gone. If that route is left over, delete it in the cloud.`;
