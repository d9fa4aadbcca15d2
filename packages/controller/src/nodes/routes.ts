import {
  canonicalCidr,
  cidrContains,
  explain,
  FairleadError,
  familyOf,
  isCidr,
  nodeAddresses,
} from '@fairlead/core';
import type { Node, Route, Routes } from '@fairlead/core';
import { forAllNodes, isShutdown, logFailure, repeat, type Context } from '../context.ts';
import { timestamp } from '../describe.ts';
import { Writer } from '../kubernetes/writer.ts';

export function checkClusterCidrs(given: readonly string[] = []): string[] {
  const fix =
    'Pass --cluster-cidr with one range, or one of each IP family; or --configure-cloud-routes=false.';
  if (given.length === 0)
    throw new FairleadError('config', 'the cloud config asks for routes, and no cluster CIDR is given', {
      fix,
    });
  if (given.every(isCidr) && new Set(given.map(familyOf)).size === given.length)
    return given.map(canonicalCidr);
  throw new FairleadError('config', `"${given.join()}" cannot be the cluster CIDR`, { fix });
}

function podCidrsOf(node: Node | undefined): string[] {
  const { podCIDR, podCIDRs = podCIDR ? [podCIDR] : [] } = node?.spec ?? {};
  return podCIDRs.filter(isCidr).map(canonicalCidr);
}

/** Those in the cluster's range that fit no node. */
function staleRoutes(routes: Route[], nodes: Node[], clusterCidrs: string[]): Route[] {
  const owners = new Map(nodes.flatMap((node) => podCidrsOf(node).map((cidr) => [cidr, node] as const)));
  return routes.filter(({ destination, nodeName }) => {
    if (!clusterCidrs.some((cidr) => cidrContains(cidr, destination))) return false;
    const owner = owners.get(canonicalCidr(destination));
    // Without the node's address nobody can tell whether the next hop is right.
    return (
      !owner || (owner.metadata.name !== nodeName && nodeAddresses(owner, familyOf(destination)).length > 0)
    );
  });
}

/** Gives each node's pod range a route, and sets `NetworkUnavailable` to match. */
export function startRouteController(
  context: Context,
  cloud: Routes,
  clusterCidrs: string[],
  periodMs = 10_000,
): void {
  const { nodes, events, metrics, signal } = context;
  const writer = new Writer(context.client, nodes);

  /** Both resolve to whether it worked. */
  async function remove(route: Route): Promise<boolean> {
    try {
      await cloud.deleteRoute(route, { signal });
      context.runtime.logger.info({ ...route }, 'deleted a stale route');
      return true;
    } catch (error) {
      logFailure(context, error, 'cannot delete a stale route', route);
      return false;
    }
  }

  async function create(node: Node, destination: string): Promise<boolean> {
    try {
      await cloud.createRoute(node, destination, { signal });
      context.runtime.logger.info({ node: node.metadata.name, destination }, 'created a route');
      return true;
    } catch (error) {
      if (isShutdown(context, error)) throw error;
      events.record(
        node,
        'Warning',
        'FailedToCreateRoute',
        `Could not create route ${destination}: ${explain(error)}`,
      );
      return false;
    }
  }

  async function report(node: Node, routed: boolean): Promise<void> {
    const wanted = routed
      ? { status: 'False', reason: 'RouteCreated', message: 'RouteController created a route' }
      : { status: 'True', reason: 'NoRouteCreated', message: 'RouteController failed to create a route' };
    const type = 'NetworkUnavailable';
    if (node.status?.conditions?.some((known) => known.type === type && known.status === wanted.status))
      return;
    const condition = { type, ...wanted, lastTransitionTime: timestamp(), lastHeartbeatTime: timestamp() };
    await writer.patchStatus(node, { status: { conditions: [condition] } }, { signal });
  }

  async function round(): Promise<void> {
    metrics?.routesSynced();
    const all = nodes.all();
    const routes = (await cloud.listRoutes(all, { signal })).filter(({ destination }) => isCidr(destination));
    const removals = new Map(staleRoutes(routes, all, clusterCidrs).map((route) => [route, remove(route)]));
    const byDestination = Map.groupBy(routes, ({ destination }) => canonicalCidr(destination));

    async function ensure(node: Node, destination: string): Promise<boolean> {
      const present = byDestination.get(destination) ?? [];
      if (present.some(({ nodeName }) => nodeName === node.metadata.name)) return true;
      const cleared = await Promise.all(present.map(async (route) => (await removals.get(route)) ?? true));
      return cleared.every(Boolean) && create(node, destination);
    }
    const routable = all.filter(
      (node) =>
        podCidrsOf(node).length > 0 && node.status?.addresses?.some(({ type }) => type.endsWith('IP')),
    );
    const serve = async (node: Node) => {
      const results = await Promise.all(podCidrsOf(node).map((cidr) => ensure(node, cidr)));
      await report(node, results.every(Boolean));
    };
    await Promise.all([...removals.values(), forAllNodes(context, 'route a node', routable, serve)]);
  }

  const hurry = repeat(context, 'reconcile the routes', periodMs, round);
  const inputsOf = (node: Node | undefined) => JSON.stringify([podCidrsOf(node), node?.status?.addresses]);
  nodes.onChange(({ now, before }) => {
    if (inputsOf(now) !== inputsOf(before)) hurry();
  });
}
