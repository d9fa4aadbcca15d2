import { FairleadError, familyOf, parseAnnotations, problems } from '@fairlead/core';
import { anywhere, isLibraryOwned } from '@fairlead/core/internal';
import type { IpFamily, ParsedService, Port, Service } from '@fairlead/core';
import { mergeCidr } from 'cidr-tools';
import { annotationsForPort, securityAnnotations } from '../annotations.ts';

/** Who may connect to a Service. */
export interface Access {
  internal: boolean;
  /** Undefined admits everyone. */
  restriction: { ranges: string[]; tags: string[] } | undefined;
  /** Whether the virtual network, which passes a group by default, is kept out. */
  deny: boolean;
}

/** Where a Service's packets are addressed when they meet the group. */
export interface Destination {
  /** Of one family. */
  addresses: string[];
  /** Such as `Tcp/443`. */
  slots: string[];
  /** The addresses are the nodes' own, so only the slots are the Service's. */
  nodes: boolean;
}

export const slot = (protocol: string, port: number | string) =>
  `${/^tcp$/i.test(protocol) ? 'Tcp' : /^udp$/i.test(protocol) ? 'Udp' : '*'}/${port}`;

export type SecuritySpec = ReturnType<typeof readSecuritySpec>;

/** Never throws: what cannot be read or enforced is among its problems. */
export function readSecuritySpec(
  service: Service,
  parsed: Pick<ParsedService, 'namespace' | 'sourceRanges' | 'families' | 'ports'>,
) {
  const { values, problems: found } = parseAnnotations(service, securityAnnotations);
  const { internal, allowedRanges, serviceTags, denyAll, noFloatingIp, noSecurityRules } = values;
  if (allowedRanges && service.spec.loadBalancerSourceRanges?.length) {
    const cause = `spec.loadBalancerSourceRanges and ${securityAnnotations.allowedRanges.key} are both set`;
    found.push(problems.invalid(cause, 'Keep one of them.', 'sourceRanges'));
  }
  const listed = [...(parsed.sourceRanges ?? []), ...(allowedRanges ?? [])];
  const restriction =
    listed.length > 0 || serviceTags
      ? { ranges: mergeCidr(listed).sort(), tags: serviceTags?.toSorted() ?? [] }
      : undefined;
  const narrows =
    restriction !== undefined &&
    !parsed.families.every((family) => restriction.ranges.includes(anywhere(family)));
  if (narrows && noSecurityRules) {
    const fix = 'Remove the annotation, or move the restriction into your own security rules.';
    found.push(problems.sourceRanges(`${securityAnnotations.noSecurityRules.key} is true`, fix));
  }
  const access: Access = { internal, restriction, deny: restriction !== undefined && (denyAll ?? narrows) };
  const ports = parsed.ports.filter(({ port }) => {
    const own = parseAnnotations(service, { noRule: annotationsForPort(port).noRule });
    found.push(...own.problems);
    return !own.values.noRule;
  });
  return {
    access,
    narrows,
    denyAll,
    writesRules: !noSecurityRules,
    ports,
    problems: found,
    /** Azure has no floating IP for internal IPv6, and a plain machine would not answer for the frontend's address. */
    floats: (family: IpFamily) =>
      !noFloatingIp && !isLibraryOwned(parsed) && !(internal && family === 'IPv6'),
  };
}

export function nodePortOf({ nodePort, protocol, port }: Port, purpose: string): number {
  if (nodePort) return nodePort;
  throw new FairleadError('refused', `${protocol} port ${port} has no node port, which ${purpose} needs`, {
    fix: 'Set spec.allocateLoadBalancerNodePorts to true.',
  });
}

export function backendPort(port: Port, floating: boolean): number {
  return floating ? port.port : nodePortOf(port, 'a rule without floating IP');
}

/** With floating IP the group sees the frontend's address and port; without it, the node's. */
export function destinationsFor(
  spec: SecuritySpec,
  address: string,
  nodeAddresses: readonly string[],
): Destination[] {
  const floating = spec.floats(familyOf(address));
  const addresses = floating
    ? [address]
    : nodeAddresses.filter((node) => familyOf(node) === familyOf(address));
  const slots = spec.ports.map((port) => slot(port.protocol, backendPort(port, floating)));
  return spec.writesRules && addresses.length > 0 && slots.length > 0
    ? [{ addresses, slots, nodes: !floating }]
    : [];
}

/** One destination for each frontend address, and one for the nodes of each family. */
export function mergeDestinations(destinations: readonly Destination[]): Destination[] {
  const union = (lists: string[][]) => [...new Set(lists.flat())].sort();
  const groups = Map.groupBy(destinations, ({ nodes, addresses: [first = ''] }) =>
    nodes ? familyOf(first) : first,
  );
  return [...groups.values()].map((group) => ({
    addresses: union(group.map(({ addresses }) => addresses)),
    slots: union(group.map(({ slots }) => slots)),
    nodes: group.some(({ nodes }) => nodes),
  }));
}

/** The sources of each allow rule. Azure takes one tag or a list of ranges, never both. */
export function sourceLists({ restriction, internal }: Access, family: IpFamily): string[][] {
  if (!restriction) return internal ? [] : [['Internet']];
  const ranges = restriction.ranges.filter((range) => familyOf(range) === family);
  return [...restriction.tags.map((tag) => [tag]), ...(ranges.length > 0 ? [ranges] : [])];
}
