import { familyOf } from '@fairlead/core';
import { asCidr, normalCidr } from '../addresses.ts';
import { fixed, is, named, omit, optional, required } from '../fields.ts';
import { refuse, type Call } from '../http.ts';
import type { NeutronRecord, SecurityGroup, SecurityGroupRule } from '../records.ts';
import type { Infrastructure } from '../infrastructure.ts';
import * as kinds from './kinds.ts';
import { checkQuota, find, revise, type Resource } from './resource.ts';

type RuleInput = Omit<SecurityGroupRule, keyof NeutronRecord | 'normalized_cidr'>;

const PROTOCOLS: Record<string, string> = { 1: 'icmp', 6: 'tcp', 17: 'udp', 58: 'ipv6-icmp', 132: 'sctp' };
const NAMES = [...Object.values(PROTOCOLS), 'icmpv6', 'ah', 'esp', 'gre', 'ipip', 'vrrp'];
const ANY = {
  protocol: null,
  port_range_min: null,
  port_range_max: null,
  remote_ip_prefix: null,
  remote_group_id: null,
};

export const protocolName = (protocol: string) => PROTOCOLS[protocol] ?? protocol;

/** The rule as Neutron stores and echoes it. */
function normalise(rule: RuleInput): RuleInput {
  let protocol = rule.protocol === null ? null : String(rule.protocol).toLowerCase();
  if (rule.ethertype === 'IPv6' && (protocol === 'icmp' || protocol === 'icmpv6')) protocol = 'ipv6-icmp';
  const everyPort = rule.port_range_min === 1 && rule.port_range_max === 65535;
  const remote_ip_prefix = rule.remote_ip_prefix && asCidr(rule.remote_ip_prefix);
  return {
    ...rule,
    protocol,
    remote_ip_prefix,
    ...(everyPort && { port_range_min: null, port_range_max: null }),
  };
}

function identity(rule: RuleInput): string {
  const prefix = rule.remote_ip_prefix?.endsWith('/0') ? null : rule.remote_ip_prefix;
  const { direction, ethertype, protocol, port_range_min, port_range_max, remote_group_id } = rule;
  return [
    direction,
    ethertype,
    protocolName(protocol ?? ''),
    port_range_min,
    port_range_max,
    prefix,
    remote_group_id,
  ].join();
}

function checkRule(world: Infrastructure, call: Call, rule: RuleInput): void {
  const { ethertype, remote_ip_prefix: prefix, port_range_min: min, port_range_max: max } = rule;
  const protocol = rule.protocol && protocolName(rule.protocol);
  const bad = (type: string, message: string) => refuse(400, message, `SecurityGroup${type}`);
  if (rule.remote_group_id) find(kinds.securityGroups(world), rule.remote_group_id, call);
  if (prefix && rule.remote_group_id)
    bad(
      'MultipleRemoteEntites',
      'Only one of remote_ip_prefix or remote_group_id or remote_address_group_id may be provided.',
    );
  if (ethertype === 'IPv4' && (protocol === 'ipv6-icmp' || protocol === 'icmpv6'))
    bad('EthertypeConflictWithProtocol', `Invalid ethertype ${ethertype} for protocol ${protocol}.`);
  if (prefix && familyOf(prefix) !== ethertype)
    bad('RuleParameterConflict', `Conflicting value ethertype ${ethertype} for CIDR ${prefix}`);
  if (min === null && max === null) return;
  if (!protocol) bad('ProtocolRequiredWithPorts', 'Must also specify protocol if port range is given.');
  else if (protocol.includes('icmp')) {
    if (min === null)
      bad(
        'MissingIcmpType',
        `ICMP code (port-range-max) ${max} is provided but ICMP type (port-range-min) is missing.`,
      );
    else if (Math.max(min, max ?? 0) > 255)
      bad('InvalidIcmpValue', 'Invalid value for ICMP type or code. It must be 0 to 255.');
  } else if (min === 0 || max === 0) bad('InvalidPortValue', 'Invalid value for port 0');
  else if (min === null || max === null || min > max)
    bad('InvalidPortRange', 'For TCP/UDP protocols, port_range_min must be <= port_range_max');
}

export function addRule(
  world: Infrastructure,
  group: SecurityGroup,
  input: Partial<RuleInput>,
): SecurityGroupRule {
  const rule = normalise({
    ...ANY,
    direction: 'ingress',
    ethertype: 'IPv4',
    ...input,
    security_group_id: group.id,
  });
  const normalized_cidr = rule.remote_ip_prefix && normalCidr(rule.remote_ip_prefix);
  revise(group);
  return world.securityGroupRules.add({ ...world.owned(group.project_id), ...rule, normalized_cidr });
}

export function createGroup(
  world: Infrastructure,
  project: string,
  input: Partial<SecurityGroup>,
): SecurityGroup {
  const group = world.securityGroups.add({ ...world.owned(project), ...input });
  for (const ethertype of ['IPv4', 'IPv6']) addRule(world, group, { direction: 'egress', ethertype });
  return group;
}

const ruleView = (rule: SecurityGroupRule) => omit(rule, ['name', 'tags']);

export const groupResource = (world: Infrastructure): Resource<SecurityGroup> => ({
  ...kinds.securityGroups(world),
  path: '/security-groups',
  key: 'security_group',
  fields: { ...named, stateful: optional(is.boolean, true) },
  view: (group) => ({
    ...group,
    shared: false,
    security_group_rules: world.engine
      .unordered(world.securityGroupRules.where('security_group_id', group.id))
      .map(ruleView),
  }),
  create(input, { project }) {
    if (input.name === 'default')
      refuse(409, 'Default security group already exists.', 'SecurityGroupDefaultAlreadyExists');
    checkQuota(world, 'security_group_rule', world.securityGroupRules, project, 2);
    return createGroup(world, project, input);
  },
  update: (group, input) => void world.securityGroups.update(group, input),
  remove(group) {
    const rules = world.securityGroupRules;
    if (world.ports.all().some((port) => port.security_groups.includes(group.id)))
      refuse(409, `Security Group ${group.id} in use.`, 'SecurityGroupInUse');
    if (group.name === 'default')
      refuse(
        409,
        'Insufficient rights for removing default security group.',
        'SecurityGroupCannotRemoveDefault',
      );
    // Rules of other groups that name this one go with it.
    for (const rule of [
      ...rules.where('security_group_id', group.id),
      ...rules.where('remote_group_id', group.id),
    ])
      rules.delete(rule);
    world.securityGroups.delete(group);
  },
});

const isProtocol = (value: unknown) =>
  NAMES.includes(String(value).toLowerCase()) || (/^\d+$/.test(String(value)) && Number(value) < 256);

export const ruleResource = (world: Infrastructure): Resource<SecurityGroupRule, RuleInput> => ({
  table: world.securityGroupRules,
  missing: (id) => refuse(404, `Security group rule ${id} does not exist`, 'SecurityGroupRuleNotFound'),
  path: '/security-group-rules',
  key: 'security_group_rule',
  fields: {
    description: named.description,
    security_group_id: fixed(required(is.uuid)),
    direction: fixed(required(is.oneOf('ingress', 'egress'))),
    ethertype: fixed(optional(is.oneOf('IPv4', 'IPv6'), 'IPv4')),
    protocol: fixed(optional(is.nullOr(isProtocol), null)),
    port_range_min: fixed(optional(is.nullOr(is.integer(0, 65535)), null)),
    port_range_max: fixed(optional(is.nullOr(is.integer(0, 65535)), null)),
    remote_ip_prefix: fixed(optional(is.nullOr(is.range), null)),
    remote_group_id: fixed(optional(is.nullOr(is.uuid), null)),
  },
  view: ruleView,
  checkAll(inputs, call) {
    const [id = '', ...others] = new Set(inputs.map((rule) => rule.security_group_id));
    if (others.length > 0)
      refuse(
        400,
        'Only allowed to update rules for one security profile at a time',
        'SecurityGroupNotSingleGroupRules',
      );
    find(kinds.securityGroups(world), id, call);
    const rules = inputs.map(normalise);
    for (const rule of rules) checkRule(world, call, rule);
    const wanted = new Set(rules.map(identity));
    if (wanted.size < rules.length)
      refuse(409, 'Duplicate Security Group Rule in POST.', 'DuplicateSecurityGroupRuleInPost');
    const twin = world.securityGroupRules
      .where('security_group_id', id)
      .find((rule) => wanted.has(identity(rule)));
    if (twin)
      refuse(409, `Security group rule already exists. Rule id is ${twin.id}.`, 'SecurityGroupRuleExists');
  },
  create: (input, call) =>
    addRule(world, find(kinds.securityGroups(world), input.security_group_id, call), input),
  remove(rule, call) {
    revise(find(kinds.securityGroups(world), rule.security_group_id, call));
    world.securityGroupRules.delete(rule);
  },
});
