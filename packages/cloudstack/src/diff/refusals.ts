import { listenerKey, notices, problems, type Notice, type Problem } from '@fairlead/core';
import { describeOwner, listSome, rangesCover } from '@fairlead/core/internal';
import { annotations } from '../annotations.ts';
import { ANYWHERE, type Network } from '../api/records.ts';
import { nicsOf } from '../machines.ts';
import type { Seen } from '../observe.ts';
import type { Spec } from '../parse.ts';
import {
  firewallFilters,
  fitsRule,
  ipv4,
  MOST_CIDR_CHARACTERS,
  ruleFilters,
  whyUnfiltered,
} from '../ranges.ts';
import { marksOf } from '../tags.ts';
import { firewallOn, ruleSources, type DiffInput, type PortInput } from './port.ts';

type NodesSeen = Pick<Seen, 'fleet' | 'network'>;

const RETRYABLE = { retryable: true };

/** Why no load balancer can be built for these nodes, if none can. */
export function networkProblem(nodes: Spec['nodes'], { fleet, network }: NodesSeen): Problem | undefined {
  if (network && !network.balances)
    return problems.unsupported(
      `the nodes' network ${network.name} has no load balancing service`,
      'Give it a network offering with the Lb service.',
    );
  if (network && (nodes.length === 0 || nodes.some(({ node }) => fleet.within(network.id, node))))
    return undefined;
  const groups = [...Map.groupBy(fleet.machinesOf(nodes), (machine) => nicsOf(machine)[0]?.networkid)];
  if (!network && groups.length > 1)
    return problems.unsupported(
      `the nodes are on different networks (${listSome(groups.map(([id, [machine]]) => `${machine?.name} is on ${id}`))}), and a load balancer serves one`,
      'Label the nodes of the other networks node.kubernetes.io/exclude-from-external-load-balancers.',
      RETRYABLE,
    );
  const unclear = nodes.find(({ node }) => fleet.namesakes(node).length > 1)?.node.metadata.name;
  if (!network && unclear)
    return problems.unsupported(
      `several machines match ${unclear}`,
      `Name the network with the setting networkId, or the annotation ${annotations.networkId.key}.`,
    );
  const names = listSome(nodes.map(({ node }) => node.metadata.name)) || 'a node, since there is none';
  return problems.unsupported(
    `no machine with a NIC in the load balancer's network matches ${names}`,
    'Check project-id, and that each Node has a provider id or the name of its machine.',
    RETRYABLE,
  );
}

export function nodeNotices(nodes: Spec['nodes'], { fleet, network }: NodesSeen): Notice[] {
  const able = nodes.filter(({ state }) => state !== 'leaving');
  const skipped = able
    .filter(({ node }) => network && !fleet.within(network.id, node))
    .map(({ node }) => node.metadata.name);
  return skipped.length > 0
    ? [notices.nodesSkipped(skipped, `no machine with a NIC in network ${network?.name} matches them`)]
    : [];
}

/** Why the source ranges cannot be put in force, if they cannot. */
export function rangesProblem({ spec, seen: { server } }: DiffInput, network: Network): Problem | undefined {
  const { sources } = spec;
  if (spec.problems.some(({ concerns }) => concerns === 'sourceRanges')) return undefined;
  const unfiltered = sources.includes(ANYWHERE) ? undefined : whyUnfiltered(server, network);
  if (unfiltered)
    return problems.sourceRanges(
      unfiltered,
      'Use an isolated network, or remove the ranges, which admits everyone.',
    );
  if (sources.length === 0)
    return problems.sourceRangesDefeated(
      'they admit no IPv4 address, so nobody can connect',
      'Add an IPv4 range.',
    );
  if (firewallFilters(network) || fitsRule(sources)) return undefined;
  return problems.sourceRanges(
    `they take more than the ${MOST_CIDR_CHARACTERS} characters that a load balancer rule holds`,
    'List fewer, or use an isolated network.',
  );
}

/** What the server would refuse in a new rule. */
function obstacle({ seen, network, share, listener }: PortInput): Problem | undefined {
  const { protocol, port } = listener;
  const refuse = (cause: string, fix = 'Use another port.', circumstances = {}) =>
    problems.port(listenerKey(listener), cause, fix, circumstances);
  const address = share?.site.address;
  if (network.onRouter && protocol === 'udp')
    return refuse(
      "CloudStack's virtual router does not balance UDP",
      'Use a network with an appliance that does, or a NodePort Service.',
    );
  if (network.onRouter && port === seen.statsPort)
    return refuse(
      "the virtual router keeps that port for HAProxy's statistics",
      'Use another port. If the operator has moved the statistics, set haproxy-stats-port in the cloud config.',
    );
  if (port === 53 && address?.issourcenat && network.hasDns)
    return refuse(
      "the network's DNS service has that port on its source NAT address",
      'Use another address.',
    );
  const rule = share?.site.rules.find(
    (one) => one.publicport === port && one.state !== 'Deleting' && !share.rules.includes(one),
  );
  const forwarding = seen.forwardings.find(
    ({ ipaddressid, publicport, publicendport = publicport }) =>
      ipaddressid === address?.id && publicport <= port && port <= publicendport,
  );
  const [owner] = rule ? marksOf(rule) : [];
  const holder = rule
    ? owner
      ? describeOwner(owner)
      : `load balancer rule ${rule.name}`
    : forwarding && `port forwarding rule ${forwarding.id}`;
  return holder
    ? refuse(`${holder} has that port on ${address?.ipaddress}`, 'Use another port or address.', RETRYABLE)
    : undefined;
}

/** A port that already serves goes on serving; a new one opens only with its restriction in force. */
export function portProblem(input: PortInput): Problem | undefined {
  const { spec, seen, network, rule, listener } = input;
  const isServed = rule !== undefined && (rule.protocol === 'udp') === (listener.protocol === 'udp');
  const refused = isServed ? undefined : obstacle(input);
  const isFiltered = rangesCover(
    spec.sources,
    ruleFilters(seen.server, network) ? ipv4(ruleSources(input)) : [ANYWHERE],
  );
  const wider = firewallOn(input).foreign.find(({ cidrlist }) => !rangesCover(spec.sources, ipv4(cidrlist)));
  if (refused || isFiltered || !wider) return refused;
  const [key, fix] = [listenerKey(listener), 'Narrow or delete it.'];
  const cause = `firewall rule ${wider.id}, which is not Fairlead's, admits ${wider.cidrlist.join(', ')}`;
  return isServed
    ? problems.sourceRangesDefeated(`on port ${key}, ${cause}`, fix, RETRYABLE)
    : problems.port(key, `${cause} and defeats the source ranges`, fix, RETRYABLE);
}
