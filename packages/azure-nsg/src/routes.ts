import {
  canonicalCidr,
  canonicalIp,
  FairleadError,
  familyOf,
  isCidr,
  isIp,
  nodeAddresses,
} from '@fairlead/core';
import type { Call, Node, Route, Routes } from '@fairlead/core';
import { isAddressFree } from './api/address-check.ts';
import { lower, nameOf, same } from './api/ids.ts';
import { routeTable, withProperties, type RouteTable, type TableRoute } from './api/resources.ts';
import { SharedResource } from './api/shared-resource.ts';
import { isUnmanaged, primaryNicId, type Machines } from './compute/machines.ts';
import { networkPath } from './connection.ts';
import { networkId } from './layout.ts';
import { mergeTags } from './tags.ts';

const MAX_NAME = 80;

interface Change extends Route {
  wanted: boolean;
}

/** Upstream's names end in the range without its punctuation, as in `node-1____102441024`. */
const nameEnding = (destination: string) => `____${destination.replace(/[.:/]/g, '')}`;

function toRoute({ properties: { addressPrefix, nextHopType, nextHopIpAddress } }: TableRoute) {
  return {
    destination: addressPrefix && isCidr(addressPrefix) ? canonicalCidr(addressPrefix) : '',
    nextHop: nextHopIpAddress && isIp(nextHopIpAddress) ? canonicalIp(nextHopIpAddress) : nextHopType,
  };
}

/** Routes cannot carry tags, so only the name shows that a controller made one. */
const isControllers = (route: TableRoute) =>
  lower(route.name).endsWith(nameEnding(toRoute(route).destination));

const podRangesOf = ({ spec }: Node) =>
  (spec?.podCIDRs ?? [spec?.podCIDR ?? '']).filter(isCidr).map(canonicalCidr);

/** Pure. Removals go first, since a range may have passed to another Node. */
function applyChanges(
  routes: TableRoute[],
  changes: Change[],
  refuse: (change: Change, error: Error) => void,
) {
  const keyOf = ({ destination, nextHop }: Omit<Route, 'nodeName'>) => `${destination} ${nextHop}`;
  const removed = new Set(changes.filter(({ wanted }) => !wanted).map(keyOf));
  const next = routes.filter((route) => !removed.has(keyOf(toRoute(route))));
  const hops = new Map(next.map(toRoute).map(({ destination, nextHop }) => [destination, nextHop]));
  for (const change of changes.filter(({ wanted }) => wanted)) {
    const { destination, nextHop, nodeName = '' } = change;
    const present = hops.get(destination);
    if (present === undefined) {
      const ending = nameEnding(destination);
      const properties = {
        addressPrefix: destination,
        nextHopType: 'VirtualAppliance',
        nextHopIpAddress: nextHop,
      };
      next.push({ name: nodeName.slice(0, MAX_NAME - ending.length) + ending, properties });
      hops.set(destination, nextHop);
    } else if (present !== nextHop) {
      refuse(change, new FairleadError('conflict', `${destination} is already routed to ${present}`));
    }
  }
  return next;
}

/** Each Node's pod ranges as routes in one table. All pending changes share one conditional write. */
export class TableRoutes implements Routes {
  readonly optional = true;
  readonly #machines: Machines;
  readonly #table: SharedResource<RouteTable, Change>;

  constructor(machines: Machines, tableName: string) {
    const { arm, config } = machines.connection;
    const group = config.routeTableResourceGroup ?? config.resourceGroup;
    const id = `${networkPath(config, group)}/routeTables/${tableName}`;
    const tags = same(group, config.resourceGroup) ? { ...config.tags, ...config.tagsMap } : {};
    const empty: RouteTable = { id, name: nameOf(id), location: config.location, properties: { routes: [] } };
    this.#machines = machines;
    this.#table = new SharedResource(arm, {
      id,
      schema: routeTable,
      differs: (current, next) => current !== next,
      revise(current, changes, refuse) {
        const before = current ?? empty;
        const routes = applyChanges(before.properties.routes, changes, refuse);
        const isSame =
          routes.length === before.properties.routes.length &&
          routes.every((route, at) => route === before.properties.routes[at]);
        return isSame
          ? current
          : { ...withProperties(before, { routes }), tags: mergeTags(before.tags ?? {}, tags) };
      },
    });
  }

  async listRoutes(nodes: readonly Node[], call: Call = {}): Promise<Route[]> {
    const managed = nodes.filter((node) => !isUnmanaged(node));
    const byRange = new Map(
      managed.flatMap((node) => podRangesOf(node).map((range) => [range, node] as const)),
    );
    const byAddress = new Map(
      managed.flatMap((node) =>
        [...nodeAddresses(node, 'IPv4'), ...nodeAddresses(node, 'IPv6')].map(
          (address) => [address, node] as const,
        ),
      ),
    );
    const stored = (await this.#table.read(call))?.properties.routes ?? [];
    const listed = await Promise.all(
      stored.map(async (entry) => {
        const route = toRoute(entry);
        const [owner, hop] = [byRange.get(route.destination), byAddress.get(route.nextHop)];
        // A person's route through a Node is not that Node's to lose, unless it is for the Node's own range.
        if (hop)
          return {
            ...route,
            nodeName: hop === owner || isControllers(entry) ? hop.metadata.name : undefined,
          };
        const serves = owner && (await this.#machineHas(owner, route.nextHop, call));
        return { ...route, nodeName: serves ? owner.metadata.name : undefined };
      }),
    );
    // Something else connects a Node that is no Azure machine, so it counts as routed.
    const elsewhere = nodes
      .filter(isUnmanaged)
      .flatMap((node) =>
        podRangesOf(node).map((destination) => ({ destination, nextHop: '', nodeName: node.metadata.name })),
      );
    return [...listed.filter(({ destination }) => destination !== ''), ...elsewhere];
  }

  async createRoute(node: Node, range: string, call: Call = {}): Promise<void> {
    if (isUnmanaged(node)) return;
    const { name: nodeName } = node.metadata;
    const [nextHop] = nodeAddresses(node, familyOf(range));
    if (!nextHop) {
      const fix = "Give the node's network interface an address of that family.";
      throw new FairleadError('refused', `the Node ${nodeName} has no ${familyOf(range)} address`, {
        retryable: true,
        fix,
      });
    }
    await this.#table.submit({ destination: canonicalCidr(range), nextHop, nodeName, wanted: true }, call);
  }

  async deleteRoute(route: Route, call: Call = {}): Promise<void> {
    await this.#table.submit(
      { ...route, destination: canonicalCidr(route.destination), wanted: false },
      call,
    );
  }

  /** False only for a controller's route to an address that Azure says is free. */
  async nextHopExists({ destination, nextHop }: Route, call: Call = {}): Promise<boolean> {
    const stored = (await this.#table.read(call))?.properties.routes ?? [];
    const entry = stored.find((route) => toRoute(route).destination === canonicalCidr(destination));
    const { arm, config } = this.#machines.connection;
    if (!entry || !isControllers(entry) || !isIp(nextHop) || !config.vnetName) return true;
    return !(await isAddressFree(arm, networkId({ config }), nextHop, call));
  }

  /** Upstream routes to a machine's first address, which need not be the one that its Node publishes. */
  async #machineHas(node: Node, address: string, call: Call): Promise<boolean> {
    const machine = isIp(address) ? await this.#machines.find(node, call) : undefined;
    const id = machine && primaryNicId(machine);
    const configurations = (id ? await this.#machines.nics.find(id, call) : undefined)?.properties
      .ipConfigurations;
    return configurations?.some(({ properties }) => properties.privateIPAddress === address) ?? false;
  }
}
