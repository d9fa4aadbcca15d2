import {
  canonicalCidr,
  canonicalIp,
  cidrContains,
  FairleadError,
  familyOf,
  isCidr,
  isIp,
  isKind,
  KeyedLock,
  printable,
  unlessMissing,
} from '@fairlead/core';
import type { Call, Node, Route, Routes } from '@fairlead/core';
import { editWithRevision } from '../client/revision.ts';
import type { OpenStack } from '../connection.ts';
import type { Port } from '../resources/network.ts';
import type { Machines } from './machines.ts';
import { RouteTable } from './router.ts';

type Pairs = Port['allowed_address_pairs'];

const internalIps = ({ status }: Node) =>
  (status?.addresses ?? [])
    .filter(({ type, address }) => type === 'InternalIP' && isIp(address))
    .map(({ address }) => canonicalIp(address));
const holds = (port: Port, address: string) =>
  port.fixed_ips.some(({ ip_address }) => canonicalIp(ip_address) === address);
const isPairFor = (range: string) => (pair: Pairs[number]) =>
  isCidr(pair.ip_address) && canonicalCidr(pair.ip_address) === range;
const admits = (port: Port, range: string) =>
  !port.port_security_enabled || port.allowed_address_pairs.some(isPairFor(range));

/** A route is two things: an entry on the router, and an address pair that lets the pods' packets through the port. */
export function createRoutes(openstack: OpenStack, machines: Machines, routerId: string): Routes {
  const table = new RouteTable(openstack, routerId);
  const { ports } = openstack.network;
  const lock = new KeyedLock();
  const hasPairs = async (call?: Call) =>
    (await openstack.networkExtensions(call)).has('allowed-address-pairs');

  async function routedPorts(node: Node, networkIds: Set<string>, call?: Call): Promise<Port[]> {
    const { attached, trunked } = await machines.portsOf(node, call);
    return [...attached, ...trunked].filter(({ network_id }) => networkIds.has(network_id));
  }

  function editPairs(port: Port, edit: (current: Port) => Pairs | undefined, call?: Call): Promise<void> {
    const changes = (current: Port) => {
      const pairs = edit(current);
      return pairs && { allowed_address_pairs: pairs };
    };
    // Where Neutron has no revisions, only a fresh read under the lock keeps two ranges from losing one.
    const fresh = async () => (port.revision_number === undefined ? ports.get(port.id, call) : port);
    return lock.run(port.id, async () => editWithRevision(ports, await fresh(), changes, call), call?.signal);
  }

  async function isHalfMade(
    { destination, nextHop }: Route,
    node: Node,
    networkIds: Set<string>,
    call?: Call,
  ) {
    // A range that is not the node's own must stay in the list, to be deleted.
    const ranges = node.spec?.podCIDRs ?? [node.spec?.podCIDR ?? destination];
    if (!ranges.some((range) => isCidr(range) && cidrContains(range, destination)) || !(await hasPairs(call)))
      return false;
    try {
      return (await routedPorts(node, networkIds, call)).some(
        (port) => holds(port, nextHop) && !admits(port, destination),
      );
    } catch (error) {
      // One node whose server cannot be told holds up no other.
      if (isKind(error, 'invalid', 'failed')) return false;
      throw error;
    }
  }

  return {
    async listRoutes(nodes, call) {
      const { routes, networkIds } = await table.read(call);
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
        return node && (await isHalfMade(route, node, networkIds, call)) ? [] : [route];
      });
      return (await Promise.all(listed)).flat();
    },

    async createRoute(node, range, call) {
      const destination = canonicalCidr(range);
      const candidates = await routedPorts(node, (await table.read(call)).networkIds, call);
      const { port, nexthop } = chooseHop(node, destination, candidates, routerId);
      await table.set({ destination, nexthop }, true, call);
      if (!(await hasPairs(call))) return;
      const withPair = (current: Port) =>
        admits(current, destination)
          ? undefined
          : [...current.allowed_address_pairs, { ip_address: destination }];
      await editPairs(port, withPair, call).catch(async (error: unknown) => {
        // If this fails too, the route counts as half made, and is made again.
        await table.set({ destination, nexthop }, false, call).catch(() => {});
        throw error;
      });
    },

    async deleteRoute(route, call) {
      const [destination, nexthop] = [canonicalCidr(route.destination), canonicalIp(route.nextHop)];
      const { networkIds } = await table.read(call);
      // The Node may be gone. An address is unique among the networks of one router.
      const found = await ports.all(
        { network_id: [...networkIds] },
        { ...call, query: { fixed_ips: `ip_address=${nexthop}` } },
      );
      const withoutPair = ({ allowed_address_pairs: pairs }: Port) =>
        pairs.some(isPairFor(destination))
          ? pairs.filter((pair) => !isPairFor(destination)(pair))
          : undefined;
      // The pair goes first, since only the route leads to it.
      for (const port of found)
        if (holds(port, nexthop)) await unlessMissing(editPairs(port, withoutPair, call));
      await table.set({ destination, nexthop }, false, call);
    },
  };
}

function chooseHop(node: Node, destination: string, candidates: Port[], routerId: string) {
  const family = familyOf(destination);
  for (const nexthop of internalIps(node).filter((address) => familyOf(address) === family)) {
    const port = candidates.find((candidate) => holds(candidate, nexthop));
    if (port) return { port, nexthop };
  }
  const cause = `node ${printable(node.metadata.name)} has no ${family} InternalIP on a network of router ${routerId}`;
  throw new FairleadError('refused', cause, {
    retryable: true,
    fix: "Connect the node's subnet to the router.",
  });
}
