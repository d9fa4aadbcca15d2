import {
  diffFields,
  intersectRanges,
  isFrozen,
  listenerKey,
  uidName,
  type Effect,
  type Tags,
} from '@fairlead/core';
import { rangesCover } from '@fairlead/core/internal';
import { ANYWHERE, type Network, type Rule } from '../api/records.ts';
import { balancerId, type Decided } from '../facts.ts';
import type { Seen } from '../observe.ts';
import type { Spec } from '../parse.ts';
import {
  firewallFilters,
  fitsRule,
  ipv4,
  NOBODY,
  ruleFilters,
  ruleMayFilter,
  sameRanges,
} from '../ranges.ts';
import { admitsPort, isExactlyFor, nameParts, transportOf, type Share } from '../shares.ts';
import { fairleadTags } from '../tags.ts';
import { admittedBy, diffFirewall, type FirewallDiff } from './firewall.ts';
import { ruleTags } from './marks.ts';
import { wantedMembers } from './members.ts';
import { deleteRuleStep, NEW_ADDRESS, placed, routerOf, tagSteps, type Step, type Unplaced } from './ops.ts';

export interface DiffInput {
  spec: Spec;
  seen: Seen;
  decided: Decided;
  /** The tags that every rule of the Service has. */
  commonTags: Tags;
}

/** One port of one address. */
export interface PortInput extends DiffInput {
  network: Network;
  /** Undefined on an address that is still to be allocated. */
  share: Share | undefined;
  rule: Rule | undefined;
  listener: { name: string | undefined; protocol: 'tcp' | 'udp'; port: number; nodePort: number };
  /** The rule stays as it is, but for its members, its node port, and for sources that it must no longer admit. */
  frozen: boolean;
}

type Fields = Pick<Rule, 'name' | 'algorithm' | 'protocol' | 'publicport' | 'privateport' | 'cidrlist'>;

const fieldsOf = ({ name, algorithm, protocol, publicport, privateport, cidrlist }: Rule): Fields => ({
  name,
  algorithm,
  protocol,
  publicport,
  privateport,
  cidrlist,
});

const mayNarrow = ({ decided, listener }: PortInput) =>
  !isFrozen(decided.freezes, { effect: 'narrow', parts: [listenerKey(listener)] });

/** The rule's own `cidrlist`. Behind a firewall it is upstream's, and worth a break only if it shuts someone out. */
export function ruleSources(input: PortInput): string[] {
  const { spec, seen, network, rule, frozen } = input;
  const present = rule?.cidrlist ?? [ANYWHERE];
  if (!ruleMayFilter(seen.server, network) || (rule && !mayNarrow(input))) return present;
  if (firewallFilters(network)) {
    if (frozen || (rule && !seen.server.editsRules && rangesCover(present, spec.sources))) return present;
    const cidrs = fitsRule(spec.cidrs) && spec.cidrs.length > 0 ? spec.cidrs : [ANYWHERE];
    return rule && sameRanges(present, cidrs) ? present : cidrs;
  }
  const admitted = frozen ? intersectRanges(spec.sources, ipv4(present)) : spec.sources;
  const sources = admitted.length > 0 && fitsRule(admitted) ? admitted : [NOBODY];
  return rule && (sameRanges(present, sources) || (frozen && rangesCover(spec.sources, ipv4(present))))
    ? present
    : sources;
}

function wantedFields(input: PortInput): Fields {
  const { spec, decided, listener, rule, frozen } = input;
  const cidrlist = ruleSources(input);
  if (rule && frozen) return { ...fieldsOf(rule), privateport: listener.nodePort, cidrlist };
  const proxies = listener.protocol === 'tcp' && spec.proxy && !decided.deferred.fields.includes('proxy');
  const protocol = proxies ? 'tcp-proxy' : listener.protocol;
  const name = `${uidName(spec)}-${protocol}-${listener.port}`;
  return {
    name,
    algorithm: spec.algorithm,
    protocol,
    publicport: listener.port,
    privateport: listener.nodePort,
    cidrlist,
  };
}

export function firewallOn({ share, listener: { protocol, port: publicport } }: PortInput) {
  const ours = share?.firewall.filter((one) => isExactlyFor(one, { protocol, publicport })) ?? [];
  const admitting = share?.site.firewall.filter((one) => admitsPort(one, { protocol, publicport })) ?? [];
  return { ours, foreign: admitting.filter((one) => !ours.includes(one)) };
}

function firewallSteps(input: PortInput): FirewallDiff {
  const { spec, seen, network, share, rule, listener, frozen } = input;
  const { ours, foreign } = firewallOn(input);
  const admitted = admittedBy(ours);
  // Upstream splits the restriction between firewall and rule, which admits the same sources.
  const isAsUpstream =
    rule &&
    ruleFilters(seen.server, network) &&
    sameRanges(rule.cidrlist, spec.cidrs) &&
    sameRanges(admitted, spec.ranges);
  const isSound = ours.every(({ state }) => state !== 'Deleting');
  if (!network.hasFirewall || !mayNarrow(input) || (isAsUpstream && isSound))
    return { steps: [], created: [], remaining: ours.map(({ cidrlist }) => cidrlist) };
  const place = {
    ...listener,
    addressId: share?.site.address.id ?? NEW_ADDRESS,
    networkId: network.id,
    ours,
    foreign,
  };
  return diffFirewall(place, frozen ? intersectRanges(spec.sources, ipv4(admitted)) : spec.sources);
}

function memberSteps(input: PortInput, id: string, effect: Effect): Unplaced[] {
  const { spec, seen, decided, network, rule, listener } = input;
  // On the other cluster's machines, this cluster's node port is dead, or is another Service's.
  const startsEmpty = spec.cluster.move?.direction === 'from' && rule?.privateport !== listener.nodePort;
  const current = (startsEmpty ? undefined : seen.members.get(rule?.id ?? '')) ?? [];
  const pool = { networkId: network.id, listener, current };
  const { keep } = wantedMembers(pool, {
    targets: spec,
    fleet: seen.fleet,
    onRouter: network.onRouter,
    keptMembers: decided.keptMembers,
  });
  const isNew = id !== rule?.id;
  const [from, to] = [new Set(isNew ? [] : pool.current), new Set(keep)];
  const [add, remove] = [[...to.difference(from)], [...from.difference(to)]];
  if (add.length + remove.length === 0) return [];
  const counts = [add.length > 0 && `add ${add.length}`, remove.length > 0 && `remove ${remove.length}`];
  return [
    {
      action: 'update',
      resource: 'members',
      summary: `${counts.filter(Boolean).join(' and ')} of the members of ${listenerKey(listener)}`,
      changes: [{ field: 'members', from: [...from].sort(), to: keep.toSorted() }],
      effect,
      op: { kind: 'members', id, router: routerOf(network), pool, isNew, remove },
    },
  ];
}

/** When the router fails an update, the server rolls back all but the protocol. The name then shows the one in force. */
const protocolInDoubt = (rule: Rule) => (nameParts(rule).protocol ?? rule.protocol) !== rule.protocol;

function needsNewRule({ seen, frozen }: PortInput, rule: Rule, fields: Fields): boolean {
  if (
    rule.state === 'Deleting' ||
    rule.privateport !== fields.privateport ||
    transportOf(rule) !== transportOf(fields)
  )
    return true;
  const switches = rule.protocol !== fields.protocol || (protocolInDoubt(rule) && !frozen);
  return !seen.server.editsRules && (switches || rule.cidrlist !== fields.cidrlist);
}

function updateSteps(
  { network, listener }: PortInput,
  rule: Rule,
  fields: Fields,
  effect: Effect,
): Unplaced[] {
  const changes = diffFields(rule, fields);
  if (changes.length === 0) return [];
  const changed = Object.fromEntries(changes.map(({ field }) => [field, fields[field as keyof Fields]]));
  // The server takes an algorithm or a protocol that is left out for changed, and only then reconfigures the router.
  const protocol =
    protocolInDoubt(rule) && rule.protocol === fields.protocol ? {} : { protocol: fields.protocol };
  return [
    {
      action: 'update',
      resource: 'load balancer rule',
      summary: `update load balancer rule ${listenerKey(listener)}`,
      changes,
      effect,
      op: {
        kind: 'updateRule',
        id: rule.id,
        router: routerOf(network),
        fields: { ...changed, algorithm: fields.algorithm, ...protocol },
      },
    },
  ];
}

function createSteps(
  input: PortInput,
  made: { name: string; fields: Fields; tags: Tags },
  effect: Effect,
): Unplaced[] {
  const { seen, network, share, rule, listener } = input;
  const request = ({ cidrlist, ...rest }: Fields) => ({
    ...rest,
    ...(seen.server.rulesHaveSources && { cidrlist }),
    networkid: network.id,
    openfirewall: false,
  });
  // A rule that admits more than the Service now allows is not put back.
  const restores =
    rule && rule.state !== 'Deleting' && rangesCover(made.fields.cidrlist, ipv4(rule.cidrlist));
  const replaced = restores && {
    fields: request(fieldsOf(rule)),
    tags: fairleadTags(rule.tags),
    current: seen.members.get(rule.id) ?? [],
  };
  const addressId = share?.site.address.id ?? NEW_ADDRESS;
  const create: Unplaced = {
    action: 'create',
    resource: 'load balancer rule',
    summary: `create load balancer rule ${listenerKey(listener)} to node port ${listener.nodePort}`,
    changes: diffFields(rule ?? {}, made.fields),
    effect,
    op: {
      kind: 'createRule',
      ...made,
      fields: request(made.fields),
      addressId,
      network,
      ...(replaced && { replaced }),
    },
  };
  return rule ? [{ ...deleteRuleStep(rule, network.vpcid), effect, breaksTraffic: true }, create] : [create];
}

export function diffPort(input: PortInput): Step[] {
  const { spec, share, rule, listener, commonTags } = input;
  const [label, fields, firewall] = [listenerKey(listener), wantedFields(input), firewallSteps(input)];
  const reused = rule && !needsNewRule(input, rule, fields) ? rule : undefined;
  const thread = `${share?.site.address.id ?? NEW_ADDRESS} ${label}`;
  const id = reused?.id ?? `new rule ${thread}`;
  const tagsWith = (opens: string[][]) => ({
    ...ruleTags(spec, share, { ...fields, tags: reused?.tags ?? {} }, opens),
    ...commonTags,
  });
  const [during, after] = [
    tagsWith([...firewall.remaining, ...firewall.created]),
    tagsWith(firewall.remaining),
  ];
  const onlyNarrows =
    rule && rule.state !== 'Deleting' && diffFields(rule, fields).every(({ field }) => field === 'cidrlist');
  const narrows = input.frozen || (onlyNarrows && rangesCover(rule.cidrlist, fields.cidrlist));
  const followsNodePort = input.frozen && rule?.privateport !== fields.privateport;
  const effect = followsNodePort ? 'members' : narrows ? 'narrow' : 'widen';

  const build = reused
    ? tagSteps(label, { type: 'LoadBalancer', id, from: reused.tags, to: during }, share && balancerId(share))
    : createSteps(input, { name: id, fields, tags: during }, effect);
  const traffic = reused
    ? [...updateSteps(input, reused, fields, effect), ...memberSteps(input, id, 'members')]
    : memberSteps(input, id, effect);
  return [
    ...placed('rule', build, thread),
    ...placed('firewall', firewall.steps, thread),
    ...placed('traffic', traffic, thread),
    ...placed('tidy', tagSteps(label, { type: 'LoadBalancer', id, from: during, to: after }), thread),
  ].map((step) => ({ ...step, parts: [label] }));
}
