import { FairleadError, uidName } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import { satisfies } from '../api/changes.ts';
import { lower, nameOf, same } from '../api/ids.ts';
import type { Balancer, Frontend, Probe, Rule } from '../api/resources.ts';
import type { Layout } from '../layout.ts';
import { baseIn, SHARED_PROBE } from '../names.ts';
import { rulesOn, usedByOtherRules } from '../observe/frontends.ts';
import { owns, type Identity } from '../observe/state.ts';
import type { DesiredRule } from '../parse/index.ts';
import { countRules, MAX_RULES } from '../resources/capacity.ts';
import { marksOf } from '../tags.ts';

export interface RuleOptions {
  identity: Identity;
  /** The names of the Service's rules that stay as they are, since their removal is frozen. */
  keptRules?: string[] | undefined;
  /** A rule that exists keeps the probe that it was adopted with. */
  keepsProbes?: boolean | undefined;
  /** How many rules the other load balancer has; the nodes are in those too. */
  rulesElsewhere?: number | undefined;
}

/** Rules that lead from one frontend to one pool. */
export interface RuleSet {
  frontend: Frontend;
  pool: string;
  rules: DesiredRule[];
}

/** The existing child if it will do; else the wanted fields over its own. */
function upsert<C extends Rule | Probe>(children: C[], wanted: C, resets: object = {}): C {
  const old = children.find(({ name }) => same(name, wanted.name));
  if (old && satisfies(old.properties, wanted.properties)) return old;
  const fields = Object.entries(wanted.properties).map(([field, value]) => [field, value ?? undefined]);
  const properties = { ...old?.properties, ...resets, ...Object.fromEntries(fields) } as C['properties'];
  return { ...wanted, ...old, properties };
}

/** Why a rule cannot go on a frontend, if another's rule has its port there. */
export function portClash(
  balancer: Balancer | undefined,
  frontend: Frontend | undefined,
  identity: Identity,
  { properties: wanted }: DesiredRule,
) {
  const holds = ({ name, properties: { protocol, frontendPort } }: Rule) =>
    !owns(identity, name) &&
    ([protocol, wanted.protocol].some((one) => same(one, 'All')) ||
      (frontendPort === wanted.frontendPort && same(protocol, wanted.protocol)));
  const clash = rulesOn(balancer, frontend).find(holds);
  if (!clash) return undefined;
  const mark = marksOf(balancer).find((known) => uidName(known) === baseIn(clash.name));
  const holder = mark ? serviceKey(mark) : `the rule ${clash.name}`;
  return new FairleadError(
    'refused',
    `${wanted.protocol.toUpperCase()} port ${wanted.frontendPort} of the shared address is taken by ${holder}`,
    {
      fix: 'Use another port or another address.',
      retryable: true,
    },
  );
}

function checkRuleCount(balancer: Balancer, growth: number, elsewhere = 0): void {
  const total = countRules(balancer) + elsewhere + growth;
  if (total <= MAX_RULES || growth <= 0) return;
  throw new FairleadError('quota', `each node would be in ${total} rules, and Azure allows ${MAX_RULES}`, {
    fix: 'Use fewer ports or Services.',
  });
}

/** The load balancer's rules and probes, with the Service's own replaced by `sets`. */
export function replaceRules({ config }: Layout, balancer: Balancer, sets: RuleSet[], options: RuleOptions) {
  const { identity, keptRules = [], keepsProbes } = options;
  const { loadBalancingRules: all, probes } = balancer.properties;
  const before = all.filter(({ name }) => owns(identity, name));
  const oldProbes = probes.filter(({ name }) => owns(identity, name) || name === SHARED_PROBE);
  const reference = (kind: string, name: string) => ({ id: `${balancer.id}/${kind}/${name}` });
  const ownProbes = new Map<string, Probe>();

  function place({ frontend, pool }: RuleSet, rule: DesiredRule): Rule {
    const { name, probe } = rule;
    const clash = portClash(balancer, frontend, identity, rule);
    if (clash) throw clash;
    const adopted = keepsProbes ? before.find((known) => same(known.name, name)) : undefined;
    if (probe && !adopted) ownProbes.set(lower(probe.name), upsert(oldProbes, probe));
    const properties = {
      ...rule.properties,
      frontendIPConfiguration: reference('frontendIPConfigurations', frontend.name),
      backendAddressPool: reference('backendAddressPools', pool),
      probe: (adopted ? adopted.properties.probe : probe && reference('probes', probe.name)) ?? null,
      disableOutboundSnat:
        config.disableOutboundSNAT || usedByOtherRules(balancer, 'frontendIPConfigurations', frontend.name),
    };
    // Replies repeat the pool in this list, and Azure refuses a rule whose two spellings disagree.
    return upsert<Rule>(before, { name, properties }, { backendAddressPools: undefined });
  }

  const loadBalancingRules = [
    ...all.filter((rule) => !before.includes(rule) || keptRules.includes(rule.name)),
    ...sets.flatMap((set) => set.rules.map((rule) => place(set, rule))),
  ];
  checkRuleCount(balancer, loadBalancingRules.length - all.length, options.rulesElsewhere);
  const isUsed = ({ name }: Probe) =>
    loadBalancingRules.some(({ properties }) => same(nameOf(properties.probe?.id), name));
  const stays = (probe: Probe) =>
    !oldProbes.includes(probe) || (!ownProbes.has(lower(probe.name)) && isUsed(probe));
  return { loadBalancingRules, probes: [...probes.filter(stays), ...ownProbes.values()] };
}
