import { canonicalCidr, cidrContains, familyOf, type IpFamily, type Protocol } from '@fairlead/core';
import { anywhere } from '@fairlead/core/internal';
import type { SecurityGroupRule, SecurityGroupRuleDraft } from '../resources/network.ts';

export type Rule = Omit<SecurityGroupRuleDraft, 'security_group_id'>;

const PROTOCOL_NAMES: Record<string, string> = {
  '1': 'icmp',
  '6': 'tcp',
  '17': 'udp',
  '58': 'icmp',
  '132': 'sctp',
  icmpv6: 'icmp',
  'ipv6-icmp': 'icmp',
};

export function ingressRule(protocol: Protocol, port: number, source: string): Rule {
  return {
    direction: 'ingress',
    ethertype: familyOf(source),
    protocol: protocol.toLowerCase(),
    port_range_min: port,
    port_range_max: port,
    remote_ip_prefix: source,
  };
}

function protocolOf({ protocol }: Rule): string {
  const given = protocol?.toLowerCase() ?? 'any';
  return PROTOCOL_NAMES[given] ?? given;
}

/** Undefined when the source is a group. */
export function sourceOf(rule: Rule): string | undefined {
  if (rule.remote_group_id || rule.remote_address_group_id) return undefined;
  return rule.remote_ip_prefix ? canonicalCidr(rule.remote_ip_prefix) : anywhere(rule.ethertype as IpFamily);
}

/** One text for all of Neutron's spellings of a rule. */
export function describeRule(rule: Rule): string {
  const { direction, ethertype, port_range_min: min, port_range_max: max } = rule;
  const ports = min == null ? '' : min === max ? `:${min}` : `:${min}-${max ?? ''}`;
  const peer = sourceOf(rule) ?? `${ethertype} group ${rule.remote_group_id ?? rule.remote_address_group_id}`;
  return `${direction} ${protocolOf(rule)}${ports} ${direction === 'ingress' ? 'from' : 'to'} ${peer}`;
}

export function diffRules(actual: readonly SecurityGroupRule[], wanted: readonly Rule[]) {
  const present = new Set(actual.map(describeRule));
  const needed = new Map(wanted.map((rule) => [describeRule(rule), rule]));
  return {
    add: [...needed].flatMap(([text, rule]) => (present.has(text) ? [] : [rule])),
    remove: actual.filter((rule) => !needed.has(describeRule(rule))),
  };
}

/** Whether the rule lets an address outside the ranges reach the port. */
export function admitsBeyond(
  rule: Rule,
  protocol: Protocol,
  port: number,
  ranges: readonly string[],
): boolean {
  const prefix = sourceOf(rule);
  return (
    rule.direction === 'ingress' &&
    ['any', '0', protocol.toLowerCase()].includes(protocolOf(rule)) &&
    port >= (rule.port_range_min ?? 0) &&
    port <= (rule.port_range_max ?? 65535) &&
    prefix !== undefined &&
    !ranges.some((range) => cidrContains(range, prefix))
  );
}
