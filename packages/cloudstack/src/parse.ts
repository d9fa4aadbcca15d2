import {
  familyOf,
  intersectRanges,
  parseAnnotations,
  problems,
  rangesIn,
  unknownAnnotations,
} from '@fairlead/core';
import type { AdoptionTable, Capabilities, Intent, Port } from '@fairlead/core';
import { annotations, PREFIX } from './annotations.ts';
import { ANYWHERE } from './api/records.ts';
import { ipv4 } from './ranges.ts';

export const capabilities: Capabilities = {
  protocols: ['TCP', 'UDP'],
  families: ['IPv4'],
  sourceRanges: true,
  pinnedAddress: true,
  podTargets: false,
  joining: 'address',
};

export const adoption: AdoptionTable = {
  address: {
    difference: 'the Service asks for another address than it has',
    edit: 'spec.loadBalancerIP or the address annotation',
  },
  proxy: {
    difference: 'the PROXY protocol is off, since upstream takes only the exact word "true"',
    edit: annotations.proxyProtocol.key,
  },
};

export interface Spec extends Intent {
  algorithm: 'roundrobin' | 'source';
  proxy: boolean;
  pinned: string | undefined;
  keep: boolean;
  /** Upstream's record that it allocated the pinned address. */
  allocatedByController: boolean;
  hostname: string | undefined;
  networkId: string | undefined;
  /** The spec's source ranges, which upstream puts in the firewall. */
  ranges: string[];
  /** The annotation's, which upstream puts on the rule. */
  cidrs: string[];
  /** Those in both. Empty admits nobody. */
  sources: string[];
}

export function parse(intent: Intent): Spec {
  const { service, listeners } = intent;
  const { values, problems: unreadable } = parseAnnotations(service, annotations);
  const pinned = values.address ?? intent.loadBalancerIP;
  const joined = intent.host && intent.loadBalancerIP;
  const [ranges, cidrs] = [rangesIn(intent, 'IPv4'), ipv4(values.sourceCidrs ?? [ANYWHERE]).sort()];
  const clashes = ({ protocol, port }: Port) =>
    protocol === 'UDP' && listeners.some((other) => other.port === port && other.protocol === 'TCP');
  const cause = 'an address takes one rule for each port number, and TCP has this one';
  return {
    ...intent,
    algorithm: intent.clientIpAffinity ? 'source' : 'roundrobin',
    proxy: values.proxyProtocol,
    pinned,
    keep: values.keepAddress,
    allocatedByController: values.allocatedByController,
    hostname: values.hostname,
    networkId: values.networkId,
    ranges,
    cidrs,
    sources: intersectRanges(ranges, cidrs),
    problems: [
      ...intent.problems,
      ...unreadable,
      ...listeners
        .filter(clashes)
        .map(({ port }) => problems.port(`UDP:${port}`, cause, 'Move it to a Service of its own.')),
      ...(joined && pinned !== joined
        ? [
            problems.address(
              `the Service to join has ${joined}, not ${pinned}`,
              `Remove the annotation ${annotations.address.key}.`,
            ),
          ]
        : []),
      ...(pinned && familyOf(pinned) === 'IPv6'
        ? [problems.address('CloudStack balances only IPv4', 'Ask for an IPv4 address.')]
        : []),
    ],
    notices: [...intent.notices, ...unknownAnnotations(service, annotations, [PREFIX])],
  };
}
