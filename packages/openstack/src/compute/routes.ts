import {
  allFinished,
  Batcher,
  canonicalCidr,
  canonicalIp,
  cidrContains,
  FairleadError,
  familyOf,
  isCidr,
  isIp,
  isKind,
  printable,
} from '@fairlead/core';
import type { Call, Node, Route, Routes } from '@fairlead/core';
import type { OpenStack } from '../connection.ts';
import type { Port } from '../resources/network.ts';
import { AddressPairs, admits } from './address-pairs.ts';
import type { Machines } from './machines.ts';
import { holds, NextHops } from './next-hops.ts';
import { keyOf, RouteTable, type RouterRoute } from './route-table.ts';

function internalIps({ status }: Node): string[] {
  const internal = (status?.addresses ?? []).filter(
    ({ type, address }) => type === 'InternalIP' && isIp(address),
  );
  return internal.map(({ address }) => canonicalIp(address));
}

/** A route is two things: an entry on the router, and an address pair on the node's port. */
export class RouterRoutes implements Routes {
  readonly #machines: Machines;
  readonly #table: RouteTable;
  readonly #nextHops: NextHops;
  readonly #pairs: AddressPairs;
  readonly #deletions: Batcher<RouterRoute, undefined>;

  constructor(openstack: OpenStack, machines: Machines, routerId: string) {
    this.#machines = machines;
    this.#table = new RouteTable(openstack, routerId);
    this.#nextHops = new NextHops(openstack, this.#table);
    this.#pairs = new AddressPairs(openstack);
    const { clock } = openstack.runtime;
    this.#deletions = new Batcher({
      clock,
      run: (routes, call) => this.#delete(routes, call),
    });
  }

  async listRoutes(nodes: readonly Node[], call?: Call): Promise<Route[]> {
    const { routes, networkIds } = await this.#table.read(call);
    const owners = new Map(
      nodes.flatMap((node) => internalIps(node).map((address) => [address, node] as const)),
    );
    const listed = routes.map(async ({ destination, nexthop }) => {
      const node = owners.get(canonicalIp(nexthop));
      const route = {
        destination: canonicalCidr(destination),
        nextHop: canonicalIp(nexthop),
        nodeName: node?.metadata.name,
      };
      return node && (await this.#isHalfMade(route, node, networkIds, call)) ? [] : [route];
    });
    return (await Promise.all(listed)).flat();
  }

  async createRoute(node: Node, range: string, call?: Call): Promise<void> {
    const destination = canonicalCidr(range);
    const family = familyOf(destination);
    const { routes, networkIds } = await this.#table.read(call);
    const ports = await this.#routedPorts(node, networkIds, call);
    const nexthop = internalIps(node).find(
      (ip) => familyOf(ip) === family && ports.some((port) => holds(port, ip)),
    );
    const port = nexthop && ports.find((candidate) => holds(candidate, nexthop));
    if (!port) {
      const cause = `node ${printable(node.metadata.name)} has no ${family} InternalIP on a network of router ${this.#table.routerId}`;
      throw new FairleadError('refused', cause, {
        retryable: true,
        fix: "Connect the node's subnet to the router.",
      });
    }
    // A route that was there before is not ours to take back if its pair is refused.
    if (routes.some((route) => keyOf(route) === keyOf({ destination, nexthop })))
      return this.#pairs.add(port, destination, call);
    await this.#table.set({ destination, nexthop }, true, call);
    try {
      await this.#pairs.add(port, destination, call);
    } catch (error) {
      // If this fails too, the route counts as half made, and is made again.
      await this.#table.set({ destination, nexthop }, false, call).catch(() => {});
      throw error;
    }
  }

  nextHopExists({ nextHop }: Route, call?: Call): Promise<boolean> {
    return this.#nextHops.exists(nextHop, call);
  }

  async deleteRoute({ destination, nextHop }: Route, call?: Call): Promise<void> {
    await this.#deletions.submit(
      { destination: canonicalCidr(destination), nexthop: canonicalIp(nextHop) },
      call,
    );
  }

  async #delete(routes: RouterRoute[], call: Call): Promise<(Error | undefined)[]> {
    // The Node may be gone, so its port is found by its address.
    const { networkIds } = await this.#table.read(call);
    const ports = await this.#nextHops.portsAt(
      routes.map(({ nexthop }) => nexthop),
      networkIds,
      call,
    );
    const outcome = (work: Promise<unknown>) =>
      work.then(() => undefined).catch((error: unknown) => error as Error);
    // The pairs go first, since only the route leads to them.
    const unpair = ({ destination, nexthop }: RouterRoute) =>
      allFinished(
        ports
          .filter((port) => holds(port, nexthop))
          .map((port) => this.#pairs.remove(port, destination, call)),
      );
    const failures = await Promise.all(routes.map((route) => outcome(unpair(route))));
    return Promise.all(
      routes.map(async (route, at) => failures[at] ?? outcome(this.#table.set(route, false, call))),
    );
  }

  async #routedPorts(node: Node, networkIds: Set<string>, call?: Call): Promise<Port[]> {
    const { attached, trunked } = await this.#machines.portsOf(node, call);
    return [...attached, ...trunked].filter(({ network_id }) => networkIds.has(network_id));
  }

  async #isHalfMade(
    { destination, nextHop }: Route,
    node: Node,
    networkIds: Set<string>,
    call?: Call,
  ): Promise<boolean> {
    // A range that is not the node's own must stay in the list, to be deleted.
    const ranges = node.spec?.podCIDRs ?? [node.spec?.podCIDR ?? destination];
    const isOwn = ranges.some((range) => isCidr(range) && cidrContains(range, destination));
    if (!isOwn || !(await this.#pairs.available(call))) return false;
    try {
      return (await this.#routedPorts(node, networkIds, call)).some(
        (port) => holds(port, nextHop) && !admits(port, destination),
      );
    } catch (error) {
      // One node whose server cannot be told holds up no other.
      if (isKind(error, 'invalid', 'failed')) return false;
      throw error;
    }
  }
}
