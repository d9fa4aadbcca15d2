import {
  canonicalCidr,
  isCidr,
  cidrContains,
  FairleadError,
  familyOf,
  parseService,
  rangesIn,
  readAnnotations,
  refusal,
  unknownAnnotations,
  warning,
} from '@fairlead/core';
import type { Notice, Port, Service } from '@fairlead/core';
import { annotations, PREFIX } from '../annotations.ts';
import { ANYWHERE } from '../api/records.ts';

export interface WantedPort {
  transport: 'tcp' | 'udp';
  port: number;
  nodePort: number;
}

export interface Desired {
  ports: WantedPort[];
  algorithm: 'roundrobin' | 'source';
  proxy: boolean;
  pinned: string | undefined;
  hostname: string | undefined;
  /** The spec's source ranges, which upstream puts in the firewall. */
  ranges: string[];
  /** The annotation's, which upstream puts on the rule. */
  cidrs: string[];
  /** Those in both. Empty admits nobody. */
  sources: string[];
  notices: Notice[];
}

export const portLabel = ({ transport, port }: Pick<WantedPort, 'transport' | 'port'>) =>
  `${transport.toUpperCase()}:${port}`;

export const refusePort = (label: string, cause: string) =>
  refusal('PortRefused', `Port ${label} is not served: ${cause}`);

export const ipv4 = (ranges: readonly string[]) => ranges.filter((range) => familyOf(range) === 'IPv4');

/** Whether each of `inner` lies inside one of `outer`. */
export const covers = (outer: readonly string[], inner: readonly string[]) =>
  inner.every((range) => outer.some((wide) => cidrContains(wide, range)));

function intersect(a: string[], b: string[]): string[] {
  return [
    ...new Set([...a.filter((range) => covers(b, [range])), ...b.filter((range) => covers(a, [range]))]),
  ].sort();
}

function objection({ protocol, port, nodePort }: Port, all: Port[]): string | undefined {
  if (protocol === 'SCTP') return 'CloudStack does not balance SCTP.';
  if (!nodePort) return 'it has no node port. Set allocateLoadBalancerNodePorts to true.';
  const clashes = protocol === 'UDP' && all.some((other) => other.port === port && other.protocol === 'TCP');
  return clashes
    ? 'an address takes one rule for each port number, and TCP has this one. Move it to a Service of its own.'
    : undefined;
}

export function desire(service: Service): Desired {
  const parsed = parseService(service);
  const { proxyProtocol, hostname, sourceCidrs, address } = annotations;
  const given = readAnnotations(service, {
    proxyProtocol,
    hostname,
    sourceCidrs,
    address,
    keep: annotations.keepAddress,
  });
  const pinned = given.address ?? parsed.loadBalancerIP;
  if (!parsed.families.includes('IPv4') || (pinned && familyOf(pinned) === 'IPv6')) {
    throw new FairleadError('refused', 'CloudStack balances only IPv4', { fix: 'Ask for an IPv4 address.' });
  }
  const notices = unknownAnnotations(service, annotations, [PREFIX]);
  if (parsed.families.includes('IPv6'))
    notices.push(
      warning('IPv6NotServed', 'CloudStack balances only IPv4, so this Service gets no IPv6 address.'),
    );
  const ports = parsed.ports.flatMap((one): WantedPort[] => {
    const { protocol, port, nodePort = 0 } = one;
    const cause = objection(one, parsed.ports);
    if (cause) notices.push(refusePort(`${protocol}:${port}`, cause));
    return cause ? [] : [{ transport: protocol === 'UDP' ? 'udp' : 'tcp', port, nodePort }];
  });
  const [ranges, cidrs] = [rangesIn(parsed, 'IPv4'), ipv4(given.sourceCidrs ?? [ANYWHERE]).sort()];
  const algorithm = parsed.clientIpAffinity ? 'source' : 'roundrobin';
  return {
    ports,
    algorithm,
    proxy: given.proxyProtocol,
    pinned,
    hostname: given.hostname,
    ranges,
    cidrs,
    sources: intersect(ranges, cidrs),
    notices,
  };
}

/** What decides ownership. It never throws, since deletion needs it; a value in doubt keeps the address. */
export function ownershipTerms(service: Service) {
  const ranges = service.spec.loadBalancerSourceRanges?.map((range) => range.trim()).filter(isCidr) ?? [];
  const text = ({ key }: { key: string }) => service.metadata.annotations?.[key]?.trim() || undefined;
  return {
    pinned: text(annotations.address) ?? (service.spec.loadBalancerIP?.trim() || undefined),
    keep: !/^(false|no|off|0)$/i.test(text(annotations.keepAddress) ?? 'false'),
    allocatedByController: text(annotations.allocatedByController) === 'true',
    upstreamRanges: ranges.length > 0 ? ranges.map(canonicalCidr) : [ANYWHERE],
  };
}
