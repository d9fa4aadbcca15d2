import { cidrContains, familyOf, isCidr, isIp, type NodeAddress } from '@fairlead/core';
import type { NetworkingSettings } from '../config/schema.ts';
import type { Server } from '../resources/compute.ts';
import type { Port } from '../resources/network.ts';

export interface NamedAddress {
  network: string;
  address: string;
  floating: boolean;
}

/** The Go controller's addresses in its order, since a Node's first InternalIP must survive a swap. */
export function nodeAddresses(
  server: Server,
  ports: Port[],
  trunked: NamedAddress[],
  settings: NetworkingSettings,
): NodeAddress[] {
  const { ipv6SupportDisabled, publicNetworkNames, internalNetworkNames, addressSortOrder = '' } = settings;
  let addresses: NodeAddress[] = [];
  const add = (type: string, address = '') => {
    const unwanted =
      address === '' || (ipv6SupportDisabled && type !== 'Hostname' && familyOf(address) === 'IPv6');
    if (!unwanted && !addresses.some((one) => one.type === type && one.address === address))
      addresses.push({ type, address });
  };

  for (const { status, fixed_ips } of ports) {
    if (status === 'ACTIVE') for (const { ip_address } of fixed_ips) add('InternalIP', ip_address);
  }
  add('ExternalIP', server.accessIPv4);
  add('ExternalIP', server.accessIPv6);
  add('Hostname', server.metadata.hostname);

  const fromNova = Object.entries(server.addresses).flatMap(([network, listed]) =>
    listed.map((one) => ({ network, address: one.addr, floating: one['OS-EXT-IPS:type'] === 'floating' })),
  );
  const named = [...fromNova, ...trunked].sort((a, b) => compareText(a.network, b.network));
  const internal = (network: string) => internalNetworkNames?.includes(network) ?? true;
  for (const { network, address, floating } of named) {
    const isPublic = publicNetworkNames?.includes(network);
    // Two networks can give one address, and the unwanted one must not take it from the internal one.
    const needed = () => named.some((other) => other.address === address && internal(other.network));
    if (!floating && (isPublic || !needed())) addresses = addresses.filter((one) => one.address !== address);
    if (floating || isPublic) add('ExternalIP', address);
    else if (internal(network)) add('InternalIP', address);
  }
  return sortByRanges(
    addresses,
    addressSortOrder
      .split(',')
      .map((range) => range.trim())
      .filter(isCidr),
  );
}

/** What the machine has besides: on a port that is down, or left out by `[Networking]`. */
export function unpublishedAddresses(server: Server, ports: Port[], published: NodeAddress[]): NodeAddress[] {
  const fromNeutron = ports.flatMap(({ fixed_ips }) => fixed_ips.map(({ ip_address }) => ip_address));
  const fromNova = Object.values(server.addresses).flatMap((listed) => listed.map(({ addr }) => addr));
  const shown = new Set(published.map(({ address }) => address));
  const others = new Set([...fromNeutron, ...fromNova]).difference(shown);
  return [...others].map((address) => ({ type: 'InternalIP', address }));
}

function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function sortByRanges(addresses: NodeAddress[], ranges: string[]): NodeAddress[] {
  const rank = ({ address }: NodeAddress) =>
    ranges.findIndex((range) => isIp(address) && cidrContains(range, address));
  const ranked = addresses.filter((one) => rank(one) >= 0);
  ranked.sort((a, b) => rank(a) - rank(b) || compareText(sortKey(a.address), sortKey(b.address)));
  return [...ranked, ...addresses.filter((one) => rank(one) < 0)];
}

/** Text that sorts as the address's bytes do. */
function sortKey(address: string): string {
  const [head = [], tail = []] = address
    .toLowerCase()
    .split('::')
    .map((half) => half.split(/[.:]/));
  const gap = Array<string>(Math.max(0, 8 - head.length - tail.length)).fill('');
  return [...head, ...gap, ...tail].map((group) => group.padStart(4, '0')).join('');
}
