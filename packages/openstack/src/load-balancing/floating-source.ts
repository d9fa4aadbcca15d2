import { runInNewContext } from 'node:vm';
import { FairleadError, printable, type Call } from '@fairlead/core';
import type { Subnet } from '../resources/network.ts';
import { unlessForbidden } from '../client/failures.ts';
import type { Topology } from './topology.ts';

/** The `floating-*` keys of the config, a class or a Service. */
export interface FloatingChoice {
  floatingNetworkId?: string | undefined;
  floatingSubnetId?: string | undefined;
  floatingSubnet?: string | undefined;
  floatingSubnetTags?: string | undefined;
}

/** The places to allocate a floating IP from, tried in turn. Without a subnet, Neutron chooses one. */
export type FloatingSource = { networkId: string; subnetId?: string }[];

/** Where a new floating IP for a VIP on that subnet comes from. Empty when the cloud has no external network. */
export async function findFloatingSource(
  topology: Topology,
  choice: FloatingChoice,
  vipSubnetId: string | undefined,
  call: Call,
): Promise<FloatingSource> {
  const { floatingSubnetId: subnetId, floatingSubnet: name, floatingSubnetTags: tags } = choice;
  if (choice.floatingNetworkId) await checkExternal(topology, choice.floatingNetworkId, call);
  const networkIds = choice.floatingNetworkId
    ? [choice.floatingNetworkId]
    : await detectNetworks(topology, subnetId, vipSubnetId, call);
  const [first] = networkIds;
  if (!first) return [];
  if (subnetId) {
    const network = (await topology.externalNetworks(call)).find(({ id }) => id === first);
    if (network?.subnets.includes(subnetId)) return [{ networkId: first, subnetId }];
    throw refused(`floating subnet ${printable(subnetId, 80)} is not on the external network ${first}`);
  }
  if (!name && !tags) return networkIds.map((networkId) => ({ networkId }));
  const subnets = (await Promise.all(networkIds.map((id) => topology.subnetsOf(id, call))))
    .flat()
    .filter(
      (subnet) =>
        subnet.ip_version === 4 && (!name || nameFits(name, subnet)) && (!tags || tagsFit(tags, subnet)),
    );
  if (subnets.length > 0)
    return subnets.map(({ id, network_id }) => ({ networkId: network_id, subnetId: id }));
  const wanted = printable([name, tags].filter(Boolean).join(' and '), 200);
  throw refused(
    `no subnet of network ${networkIds.join(' or ')} that this project can see matches ${wanted}`,
  );
}

/** Neutron would say so too, but only after a load balancer has been built for nothing. */
async function checkExternal(topology: Topology, networkId: string, call: Call): Promise<void> {
  for (const fresh of [false, true]) {
    const networks = await unlessForbidden(topology.externalNetworks(call, { fresh }));
    if (!networks || networks.some(({ id }) => id === networkId)) return;
  }
  throw refused(`${printable(networkId, 80)} is not an external network that this project can see`);
}

function refused(message: string) {
  const fix = "Correct the floating-* settings of the Service's annotations, its class or the config.";
  return new FairleadError('refused', message, { fix, retryable: true });
}

/** The external network that the VIP's router leads to. Where no router can be seen, any of them may be it. */
async function detectNetworks(
  topology: Topology,
  floatingSubnetId: string | undefined,
  vipSubnetId: string | undefined,
  call: Call,
): Promise<string[]> {
  const networks = await topology.externalNetworks(call);
  const holder = networks.find(({ subnets }) => floatingSubnetId && subnets.includes(floatingSubnetId));
  if (holder) return [holder.id];
  const usable: string[] = [];
  for (const { id, subnets } of networks) {
    // Tenants often cannot see an external network's subnets; one that is not known to be IPv6 will do.
    const ipv6 = (await topology.subnetsOf(id, call)).filter((subnet) => subnet.ip_version === 6);
    if (subnets.length > ipv6.length) usable.push(id);
  }
  if (usable.length < 2 || !vipSubnetId) return usable;
  const routers = (await unlessForbidden(topology.routersOn(vipSubnetId, call))) ?? [];
  const routed = usable.filter((id) => routers.some((one) => one.external_gateway_info?.network_id === id));
  return routed.length > 0 ? routed : usable;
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
