import { familyOf } from '@fairlead/core';
import type { Network } from './api/records.ts';

/** An empty `cidrlist` admits everyone, so a rule that must admit nobody lists an address that no client has. */
export const NOBODY = '0.0.0.0/32';
/** The server cuts a longer `cidrlist` without a word, which can turn its last `/24` into a `/2`. */
export const MOST_CIDR_CHARACTERS = 255;

export const fitsRule = (cidrs: readonly string[]) => cidrs.join(' ').length <= MOST_CIDR_CHARACTERS;

export const ipv4 = (ranges: readonly string[]) => ranges.filter((range) => familyOf(range) === 'IPv4');

export const sameRanges = (a: readonly string[], b: readonly string[]) => ipv4(a).join() === ipv4(b).join();

/** What the server's release and the account's role allow. */
export interface Server {
  /** From 4.18 a load balancer rule takes a `cidrlist`. */
  rulesHaveSources: boolean;
  /** From 4.22 an update can change a rule's sources and protocol. */
  editsRules: boolean;
  writesTags: boolean;
}

export const firewallFilters = ({ hasFirewall, vpcid }: Network) => hasFirewall && !vpcid;

/** Only the virtual router's HAProxy reads a rule's `cidrlist`. Where that may be the balancer, the list is kept right. */
export const ruleMayFilter = (server: Server, network: Network) =>
  server.rulesHaveSources && network.onRouter !== false;

/** The list is relied on only where the server names the router. */
export const ruleFilters = (server: Server, network: Network) =>
  server.rulesHaveSources && network.onRouter === true;

/** Why nothing on the network can filter sources, if nothing can. */
export function whyUnfiltered(server: Server, network: Network): string | undefined {
  if (firewallFilters(network) || ruleFilters(server, network)) return undefined;
  const lacking = `network ${network.name} has no firewall, and`;
  if (network.onRouter === false) return `${lacking} its appliance ignores a rule's sources`;
  return server.rulesHaveSources
    ? `${lacking} the server does not say whether the virtual router balances it`
    : `${lacking} a rule takes sources only where the server reports CloudStack 4.18 or later`;
}
