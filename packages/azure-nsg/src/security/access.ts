import { anywhere, FairleadError, familyOf, readAnnotations } from '@fairlead/core';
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

export function readSecuritySpec(service: Service, parsed: ParsedService) {
  const { internal, allowedRanges, serviceTags, denyAll, noFloatingIp, noSecurityRules } = readAnnotations(
    service,
    securityAnnotations,
  );
  if (allowedRanges && service.spec.loadBalancerSourceRanges?.length) {
    throw new FairleadError(
      'invalid',
      `spec.loadBalancerSourceRanges and ${securityAnnotations.allowedRanges.key} are both set`,
      { fix: 'Keep one of them.' },
    );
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
    throw new FairleadError(
      'refused',
      `the source restriction cannot be enforced while ${securityAnnotations.noSecurityRules.key} is true`,
      {
        fix: 'Remove the annotation, or move the restriction into your own security rules.',
      },
    );
  }
  const access: Access = { internal, restriction, deny: restriction !== undefined && (denyAll ?? narrows) };
  return {
    access,
    narrows,
    denyAll,
    writesRules: !noSecurityRules,
    ports: parsed.ports.filter(
      ({ port }) => !readAnnotations(service, { noRule: annotationsForPort(port).noRule }).noRule,
    ),
    /** Azure has no floating IP for internal IPv6. */
    floats: (family: IpFamily) => !noFloatingIp && !(internal && family === 'IPv6'),
  };
}

export function nodePortOf({ nodePort, protocol, port }: Port, purpose: string): number {
  if (nodePort) return nodePort;
  throw new FairleadError('invalid', `${protocol} port ${port} has no node port, which ${purpose} needs`, {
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
