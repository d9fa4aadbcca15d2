import { runInNewContext } from 'node:vm';
import { FairleadError, printable, type Call } from '@fairlead/core';
import type { Subnet } from '../resources/network.ts';
import type { Topology } from './topology.ts';

/** The `floating-*` keys of the config, a class or a Service. */
export interface FloatingChoice {
  floatingNetworkId?: string | undefined;
  floatingSubnetId?: string | undefined;
  floatingSubnet?: string | undefined;
  floatingSubnetTags?: string | undefined;
}

export interface FloatingSource {
  networkId: string;
  /** Tried in turn. Empty lets Neutron choose. */
  subnetIds: string[];
}

/** Where a new floating IP comes from. Undefined when none is named and the cloud has no external network. */
export async function findFloatingSource(
  topology: Topology,
  choice: FloatingChoice,
  call: Call,
): Promise<FloatingSource | undefined> {
  const { floatingSubnetId: subnetId, floatingSubnet: name, floatingSubnetTags: tags } = choice;
  const networkId = choice.floatingNetworkId || (await detectNetwork(topology, subnetId, call));
  if (!networkId) return undefined;
  if (subnetId) {
    const network = (await topology.externalNetworks(call)).find(({ id }) => id === networkId);
    if (network?.subnets.includes(subnetId)) return { networkId, subnetIds: [subnetId] };
    throw refused(`floating subnet ${subnetId} is not on the external network ${networkId}`);
  }
  if (!name && !tags) return { networkId, subnetIds: [] };
  const subnets = (await topology.subnetsOf(networkId, call)).filter(
    (subnet) =>
      subnet.ip_version === 4 && (!name || nameFits(name, subnet)) && (!tags || tagsFit(tags, subnet)),
  );
  if (subnets.length > 0) return { networkId, subnetIds: subnets.map(({ id }) => id) };
  const wanted = printable([name, tags].filter(Boolean).join(' and '), 200);
  throw refused(`no subnet of network ${networkId} that this project can see matches ${wanted}`);
}

function refused(message: string) {
  const fix = "Correct the floating-* settings of the Service's annotations, its class or the config.";
  return new FairleadError('refused', message, { fix, retryable: true });
}

async function detectNetwork(topology: Topology, subnetId: string | undefined, call: Call) {
  const networks = await topology.externalNetworks(call);
  const holder = networks.find(({ subnets }) => subnetId && subnets.includes(subnetId));
  if (holder) return holder.id;
  for (const { id, subnets } of networks) {
    // Tenants often cannot see an external network's subnets; one that is not known to be IPv6 will do.
    const ipv6 = (await topology.subnetsOf(id, call)).filter((subnet) => subnet.ip_version === 6);
    if (subnets.length > ipv6.length) return id;
  }
  return undefined;
}

function nameFits(pattern: string, { name }: Subnet): boolean {
  if (pattern.startsWith('!')) return !matches(pattern.slice(1), name);
  return matches(pattern, name);
}

function matches(pattern: string, name: string): boolean {
  const source = pattern.startsWith('~')
    ? pattern.slice(1)
    : pattern
        .replace(/[\\^$.+()[\]{}|]/g, '\\$&')
        .replaceAll('?', '.')
        .replace(/\*+/g, '.*');
  try {
    // The pattern is a Service's text, and must not be able to stall every other Service.
    return (
      runInNewContext('test.test(name)', { test: new RegExp(`^(?:${source})$`), name }, { timeout: 500 }) ===
      true
    );
  } catch {
    const cause = `floating-subnet "${printable(pattern, 80)}" is not a valid pattern, or is too costly to match`;
    throw new FairleadError('invalid', cause, { fix: 'Correct the pattern.' });
  }
}

function tagsFit(expression: string, subnet: Subnet): boolean {
  const [, not, and, list = ''] = /^(!?)(&?)(.*)$/s.exec(expression) ?? [];
  const held = list.split(',').map((tag) => subnet.tags.includes(tag.trim()));
  // As Neutron's filters: `!a,b` is not-tags, and `!&a,b` is not-tags-any.
  if (not) return and ? !held.includes(true) : held.includes(false);
  return and ? !held.includes(false) : held.includes(true);
}
