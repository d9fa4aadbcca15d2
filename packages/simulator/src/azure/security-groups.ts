import { cidrContains, familyOf, isCidr, isIp } from '@fairlead/core';
import ipaddr from 'ipaddr.js';
import type { Packet } from '../cloud.ts';
import { checkChildNames, demand, either, lower, repeated, same } from './wire.ts';
import type { Body, Child, SecurityGroup, SecurityRule } from './wire.ts';

export const PROBE_SOURCE = '168.63.129.16';
const PRIVATE = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7'];
/** A few of Azure's service tags, with made-up ranges. */
const SERVICE_TAGS: Record<string, string> = {
  azurecloud: '20.0.0.0/8',
  'azurefrontdoor.backend': '147.243.0.0/16',
  azuretrafficmanager: '13.65.0.0/16',
  storage: '52.239.0.0/16',
  azureloadbalancer: `${PROBE_SOURCE}/32`,
};
const isTag = (text: string) =>
  ['*', 'internet', 'virtualnetwork', ...Object.keys(SERVICE_TAGS)].includes(lower(text));
const asRange = (text: string) => (isIp(text) ? `${text}/${familyOf(text) === 'IPv4' ? 32 : 128}` : text);

/** Private ranges count as the virtual network or its peers. */
export const isPrivate = (address: string) => PRIVATE.some((range) => cidrContains(range, address));

function defaultRule(name: string, priority: number, access: string, source: string, destination: string) {
  const ports = { protocol: '*', sourcePortRange: '*', destinationPortRange: '*', direction: 'Inbound' };
  const addresses = { sourceAddressPrefix: source, destinationAddressPrefix: destination };
  return { name, properties: { priority, access, ...ports, ...addresses } };
}

export const DEFAULT_RULES: Child<SecurityRule>[] = [
  defaultRule('AllowVnetInBound', 65000, 'Allow', 'VirtualNetwork', 'VirtualNetwork'),
  defaultRule('AllowAzureLoadBalancerInBound', 65001, 'Allow', 'AzureLoadBalancer', '*'),
  defaultRule('DenyAllInBound', 65500, 'Deny', '*', '*'),
];

export const sourcesOf = (rule: SecurityRule) => either(rule.sourceAddressPrefix, rule.sourceAddressPrefixes);
export const destinationsOf = (rule: SecurityRule) =>
  either(rule.destinationAddressPrefix, rule.destinationAddressPrefixes);

function overlaps(prefixes: string[]): boolean {
  const hex = (address: { toByteArray(): number[] }) => Buffer.from(address.toByteArray()).toString('hex');
  const spans = prefixes.map(asRange).map((range) => {
    const family = ipaddr[familyOf(range)];
    return {
      first: hex(family.networkAddressFromCIDR(range)),
      last: hex(family.broadcastAddressFromCIDR(range)),
    };
  });
  spans.sort((a, b) => (a.first < b.first ? -1 : 1));
  return spans.some(({ first }, at) => at > 0 && first <= (spans[at - 1]?.last ?? ''));
}

function checkSide(name: string, rule: SecurityRule, side: 'source' | 'destination'): void {
  const [one, several = []] = [rule[`${side}AddressPrefix`], rule[`${side}AddressPrefixes`]];
  const [port, ports = []] = [rule[`${side}PortRange`], rule[`${side}PortRanges`]];
  const given = [one, several.length, rule[`${side}ApplicationSecurityGroups`]?.length].filter(
    Boolean,
  ).length;
  const about = `Security rule ${name}, ${side}:`;
  demand(
    given > 0 && (port || ports.length > 0),
    'SecurityRuleParametersMissing',
    `${about} parameters are missing.`,
  );
  demand(
    given === 1 && !(port && ports.length > 0),
    'SecurityRuleParametersConflict',
    `${about} only one form may be given.`,
  );
  const misplaced = [...several, ...ports].find(isTag);
  demand(
    !misplaced,
    'SecurityRuleParameterContainsUnsupportedValue',
    `${about} ${misplaced} cannot be in a list.`,
  );
  const invalid = either(one, several).find((text) => !isTag(text) && !isCidr(asRange(text)));
  demand(
    invalid === undefined,
    'SecurityRuleInvalidAddressPrefix',
    `Security rule ${name} has invalid Address prefix. Value provided: ${invalid}`,
  );
  const validPort = (text: string) =>
    /^(\*|\d+(-\d+)?)$/.test(text) && !text.split('-').some((n) => Number(n) > 65535);
  demand(
    either(port, ports).every(validPort),
    'SecurityRuleInvalidPortRange',
    `${about} invalid port range.`,
  );
}

function checkRule({ name, properties: rule }: Child<SecurityRule>): void {
  const about = `Security rule ${name}`;
  const known = /^(allow|deny) (in|out)bound (tcp|udp|icmp|esp|ah|\*)$/i.test(
    `${rule.access} ${rule.direction} ${rule.protocol}`,
  );
  demand(known, 'InvalidRequestFormat', `${about} has an invalid access, direction or protocol.`);
  demand(
    rule.priority >= 100 && rule.priority <= 4096,
    'SecurityRuleInvalidPriority',
    `${about} has an invalid priority.`,
  );
  demand(
    (rule.description ?? '').length <= 140,
    'SecurityRuleDescriptionTooLong',
    `${about} has too long a description.`,
  );
  checkSide(name, rule, 'source');
  checkSide(name, rule, 'destination');
  const families = new Set(
    [...sourcesOf(rule), ...destinationsOf(rule)].filter((text) => !isTag(text)).map(familyOf),
  );
  demand(
    families.size <= 1,
    'ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies',
    `${about} mixes address families.`,
  );
  const overlap = [rule.sourceAddressPrefixes, rule.destinationAddressPrefixes].some((list = []) =>
    overlaps(list),
  );
  demand(!overlap, 'OverlappingSubnetsNotPermittedInSecurityRule', `${about} has overlapping prefixes.`);
}

export function acceptSecurityGroup(body: Body<Partial<SecurityGroup>>): Body<SecurityGroup> {
  const rules = body.properties.securityRules ?? [];
  demand(rules.length <= 1000, 'SecurityRuleCountLimitReached', 'A group can have at most 1000 rules.');
  checkChildNames(rules);
  rules.forEach(checkRule);
  const clash = repeated(rules, ({ properties }) => `${lower(properties.direction)} ${properties.priority}`);
  demand(
    !clash,
    'SecurityRuleConflict',
    `Security rule ${clash?.name} has another rule's priority and direction.`,
  );
  const portsOf = (rule: SecurityRule) => either(rule.destinationPortRange, rule.destinationPortRanges);
  for (const listOf of [sourcesOf, destinationsOf, portsOf]) {
    const total = rules.reduce((sum, { properties }) => sum + listOf(properties).length, 0);
    const message = `A group can have at most 4000 addresses or ports; this one has ${total}.`;
    demand(total <= 4000, 'SecurityRuleAddressesOrPortsPerSecurityGroupLimitReached', message);
  }
  const applicationGroups = rules.flatMap(({ properties: rule }) => [
    ...(rule.sourceApplicationSecurityGroups ?? []),
    ...(rule.destinationApplicationSecurityGroups ?? []),
  ]);
  demand(
    applicationGroups.length <= 100,
    'ApplicationSecurityGroupsPerSecurityGroupLimitReached',
    "A group's rules can name at most 100 application security groups.",
  );
  const lists = {
    sourcePortRanges: [],
    destinationPortRanges: [],
    sourceAddressPrefixes: [],
    destinationAddressPrefixes: [],
  };
  const securityRules = rules.map(({ name, properties }) => ({
    name,
    properties: { ...lists, ...properties },
  }));
  return { ...body, properties: { ...body.properties, securityRules } };
}

function matches(prefix: string, address: string, inNetwork: boolean): boolean {
  if (prefix === '*' || prefix === address) return true;
  if (same(prefix, 'VirtualNetwork')) return inNetwork;
  if (same(prefix, 'Internet')) return address !== PROBE_SOURCE && !isPrivate(address);
  const range = SERVICE_TAGS[lower(prefix)] ?? prefix;
  return (range.includes('/') || range.includes(':')) && cidrContains(asRange(range), address);
}

/** The lowest matching priority decides. Whatever reaches a NIC, a frontend's address too, is in the network. */
export function admits({ securityRules }: SecurityGroup, { from, to, port, protocol }: Packet): boolean {
  const holdsPort = (range: string) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return range === '*' || (port >= first && port <= last);
  };
  const fromInside = from !== PROBE_SOURCE && isPrivate(from);
  const [decisive] = [...securityRules, ...DEFAULT_RULES]
    .map(({ properties }) => properties)
    .filter(
      (rule) =>
        same(rule.direction, 'Inbound') &&
        (rule.protocol === '*' || same(rule.protocol, protocol)) &&
        either(rule.destinationPortRange, rule.destinationPortRanges).some(holdsPort) &&
        destinationsOf(rule).some((prefix) => matches(prefix, to, true)) &&
        sourcesOf(rule).some((prefix) => matches(prefix, from, fromInside)),
    )
    .sort((a, b) => a.priority - b.priority);
  return same(decisive?.access, 'Allow');
}
