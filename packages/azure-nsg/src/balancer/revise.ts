import { FairleadError, serviceKey, uidName, type IpFamily, type Tags } from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import { withProperties, type Balancer, type Frontend, type Probe, type Rule } from '../api/resources.ts';
import { UPGRADE_BASIC } from '../config/parse.ts';
import type { Members } from '../compute/nic-pools.ts';
import { marksOf, mergeTags, tagsOf, untag, withTags } from '../tags.ts';
import { freeName, matchesFront, type Front } from './addresses.ts';
import type { Estate, Side } from './estate.ts';
import {
  FRONTEND_TAG,
  frontendOf,
  frontendsOf,
  isUsedByOthers,
  spareTag,
  usedByOtherRules,
  type Identity,
} from './holding.ts';
import { baseIn, poolNames, SHARED_PROBE } from './names.ts';
import { eligibleNodes, ensurePools, type Candidates, poolFor, prunePools, withPoolTag } from './pools.ts';

/** Every node is in every rule, and Azure lets a network interface be in no more. */
export const MAX_RULES = 300;

/** How many of them a load balancer takes. A NAT rule without a pool is for one machine. */
export function countRules(balancer: Balancer | undefined): number {
  if (!balancer) return 0;
  const { loadBalancingRules, outboundRules, inboundNatRules } = balancer.properties;
  const others = [...(outboundRules ?? []), ...(inboundNatRules ?? [])];
  return loadBalancingRules.length + others.filter(({ properties }) => properties?.backendAddressPool).length;
}

/** What one Service wants of one load balancer. */
export interface Intent extends Candidates, Members {
  estate: Estate;
  side: Side;
  identity: Identity;
  /** Empty to leave. */
  fronts: Front[];
  /**
   * - `prepare` adds private frontends and pools, and touches no rule.
   * - `serve` sets the rules. A private frontend that is left stays, since its address still has security entries.
   * - `release` lets that go too.
   */
  stage: 'prepare' | 'serve' | 'release';
  /** The Service's own tags, if this load balancer is where its mark lives. */
  mark: Tags;
  keepsProbes: boolean;
  /** How many rules the other load balancer has; the nodes are in those too. */
  rulesElsewhere: number;
  zones: string[];
}

/** What a Service wants of a load balancer that it leaves. */
export function leaving(who: Pick<Intent, 'estate' | 'side' | 'identity' | 'stage'>): Intent {
  return { ...who, nodes: () => [], fronts: [], mark: {}, keepsProbes: false, rulesElsewhere: 0, zones: [] };
}

/** Whether a child already has these fields. Undefined means any; ARM leaves out what is false. */
export function satisfies(properties: object, wanted: object): boolean {
  const plain = (field: string, value: unknown) => {
    const text = JSON.stringify((value as { id?: string } | null)?.id ?? (value || null));
    return field === 'requestPath' ? text : lower(text);
  };
  return Object.entries(wanted).every(
    ([field, value]) =>
      value === undefined ||
      plain(field, value) === plain(field, (properties as Record<string, unknown>)[field]),
  );
}

/** The existing child if it will do; else the wanted fields over its own. */
function upsert<C extends Rule | Probe>(children: C[], wanted: C, resets: object = {}): C {
  const old = children.find(({ name }) => same(name, wanted.name));
  if (old && satisfies(old.properties, wanted.properties)) return old;
  const fields = Object.entries(wanted.properties).map(([field, value]) => [field, value ?? undefined]);
  return {
    ...wanted,
    ...old,
    properties: { ...old?.properties, ...resets, ...Object.fromEntries(fields) } as C['properties'],
  };
}

function newFrontend(
  { ipId, subnetId = '', address, family }: Front,
  name: string,
  zones: string[],
): Frontend {
  if (ipId) return { name, properties: { publicIPAddress: { id: ipId } } };
  const allocation = { privateIPAllocationMethod: address ? 'Static' : 'Dynamic', privateIPAddress: address };
  // IPv4 is the default, and Azure Stack Hub's API version does not know the field.
  const privateIPAddressVersion = family === 'IPv6' ? family : undefined;
  return {
    name,
    zones: zones.length > 0 ? zones : undefined,
    properties: { subnet: { id: subnetId }, privateIPAddressVersion, ...allocation },
  };
}

function reviseFrontends(balancer: Balancer, { identity, fronts, stage, side, zones }: Intent) {
  const find = (list: Frontend[], front: Front) =>
    list.find((frontend) => matchesFront(frontend, front, (name) => identity.owns(name)));
  const all = balancer.properties.frontendIPConfigurations;
  const staying = fronts.map((front) => find(all, front));
  const left = frontendsOf(balancer, identity).filter((frontend) => !staying.includes(frontend));
  const lets = stage === 'release' || (stage === 'serve' && side === 'public');
  // One that a user made is only borrowed.
  const goes = (frontend: Frontend) =>
    lets &&
    left.includes(frontend) &&
    !isUsedByOthers(balancer, frontend, identity) &&
    (identity.owns(frontend.name) || baseIn(frontend.name));
  const frontends = all.filter((frontend) => !goes(frontend));
  const chosen = fronts.map((front, at) => {
    const existing = staying[at];
    if (existing || (stage === 'prepare' && side === 'public')) return existing;
    // A private frontend that kept its name would keep its address too.
    const taken = side === 'internal' ? [...all, ...frontends] : frontends;
    const frontend = newFrontend(
      front,
      freeName(front.names.frontend, (name) => taken.some((other) => same(other.name, name))),
      zones,
    );
    frontends.push(frontend);
    return frontend;
  });
  return {
    frontends,
    chosen,
    held: [...chosen.filter((frontend) => frontend !== undefined), ...(lets ? [] : left)],
  };
}

function checkRules(balancer: Balancer, others: Rule[], own: Rule[], elsewhere: number): void {
  const growth = others.length + own.length - balancer.properties.loadBalancingRules.length;
  const total = countRules(balancer) + elsewhere + growth;
  if (total > MAX_RULES && growth > 0) {
    throw new FairleadError('quota', `each node would be in ${total} rules, and Azure allows ${MAX_RULES}`, {
      fix: 'Use fewer ports or Services.',
    });
  }
  for (const rule of own) {
    const { protocol, frontendPort } = rule.properties;
    const frontend = frontendOf(rule);
    const holds = ({ properties }: Rule) =>
      same(properties.protocol, 'All') ||
      (properties.frontendPort === frontendPort && same(properties.protocol, protocol));
    const clash = others.find((other) => frontendOf(other) === frontend && holds(other));
    if (!clash) continue;
    const mark = marksOf(balancer).find((known) => uidName(known) === baseIn(clash.name));
    throw new FairleadError(
      'refused',
      `${protocol.toUpperCase()} port ${frontendPort} of the shared address is taken by ${mark ? serviceKey(mark) : `the rule ${clash.name}`}`,
      {
        fix: 'Use another port or another address.',
        retryable: true,
      },
    );
  }
}

function reviseRules(
  balancer: Balancer,
  intent: Intent,
  frontends: (Frontend | undefined)[],
  pools: string[],
) {
  const { estate, side, identity, fronts, keepsProbes } = intent;
  const { true: before = [], false: others = [] } = Object.groupBy(
    balancer.properties.loadBalancingRules,
    ({ name }) => `${identity.owns(name)}` as const,
  );
  const { true: oldProbes = [], false: otherProbes = [] } = Object.groupBy(
    balancer.properties.probes,
    ({ name }) => `${identity.owns(name) || name === SHARED_PROBE}` as const,
  );
  const reference = (kind: string, name = '') => ({ id: `${estate.balancerId(side)}/${kind}/${name}` });
  const ownProbes = new Map<string, Probe>();
  const own = fronts.flatMap((front, at) => {
    const frontend = frontends[at]?.name ?? '';
    const disableOutboundSnat =
      estate.connection.config.disableOutboundSNAT ||
      usedByOtherRules(balancer, 'frontendIPConfigurations', frontend);
    return front.rules.map(({ name, properties, probe }) => {
      const held = keepsProbes ? before.find((rule) => same(rule.name, name)) : undefined;
      if (probe && !held) ownProbes.set(lower(probe.name), upsert(oldProbes, probe));
      const links = {
        frontendIPConfiguration: reference('frontendIPConfigurations', frontend),
        backendAddressPool: reference('backendAddressPools', pools[at]),
        probe: (held ? held.properties.probe : probe && reference('probes', probe.name)) ?? null,
      };
      // Replies repeat the pool in this list, and Azure refuses a rule whose two spellings disagree.
      return upsert<Rule>(
        before,
        { name, properties: { ...properties, ...links, disableOutboundSnat } },
        { backendAddressPools: undefined },
      );
    });
  });

  checkRules(balancer, others, own, intent.rulesElsewhere);
  const loadBalancingRules = [...others, ...own];
  const isUsed = ({ name }: Probe) =>
    loadBalancingRules.some(({ properties }) => same(nameOf(properties.probe?.id), name));
  const held = oldProbes.filter((probe) => !ownProbes.has(lower(probe.name)) && isUsed(probe));
  return { loadBalancingRules, probes: [...otherProbes, ...held, ...ownProbes.values()] };
}

function reviseTags(balancer: Balancer, intent: Intent, held: Frontend[]): Tags {
  const { estate, identity, fronts, mark, side, stage } = intent;
  // The mark leads back to a private frontend for as long as that stays.
  if (fronts.length === 0 && stage !== 'release' && side === 'internal') return tagsOf(balancer);
  const { tags, tagsMap } = estate.connection.config;
  const guestOf =
    side === 'internal' ? held.flatMap(({ name }) => (identity.owns(name) ? [] : lower(name))) : [];
  return mergeTags(untag(tagsOf(balancer), identity.uids), {
    ...(fronts.length > 0 && { ...tags, ...tagsMap, ...mark }),
    ...(guestOf.length > 0 && { [FRONTEND_TAG + identity.uid]: guestOf.sort().join() }),
  });
}

function emptyBalancer(estate: Estate, side: Side): Balancer {
  const id = estate.balancerId(side);
  const properties = {
    frontendIPConfigurations: [],
    backendAddressPools: [],
    loadBalancingRules: [],
    probes: [],
  };
  return {
    id,
    name: nameOf(id),
    location: estate.connection.config.location,
    sku: { name: 'Standard' },
    properties,
  };
}

/** The public load balancer and its pool, ahead of the first frontend. One that is in use stays as it is. */
export function bareBalancer(estate: Estate, current: Balancer | undefined, family: IpFamily): Balancer {
  if (current && !estate.isBare(current)) return current;
  const before = current ?? emptyBalancer(estate, 'public');
  const wishes = [{ family, name: poolNames(estate.cluster, family).usual }];
  const nodes = () => eligibleNodes(estate, estate.newestNodes());
  const backendAddressPools = ensurePools(estate, 'public', before, wishes, { nodes });
  const { tags, tagsMap } = estate.connection.config;
  return withTags(
    withProperties(before, { backendAddressPools }),
    withPoolTag(
      estate,
      'public',
      mergeTags(tagsOf(before), { ...tags, ...tagsMap }),
      backendAddressPools,
      wishes,
    ),
  );
}

export function checkSku(balancer: Balancer | undefined): void {
  if (!balancer || same(balancer.sku?.name, 'Standard')) return;
  throw new FairleadError('refused', `the load balancer ${balancer.name} is of the Basic SKU`, {
    fix: UPGRADE_BASIC,
  });
}

/** Pure. Whatever is not the Service's is carried through. Undefined deletes a load balancer that holds nothing more. */
export function reviseBalancer(current: Balancer | undefined, intent: Intent): Balancer | undefined {
  const { estate, side, identity, fronts, stage } = intent;
  if (!current && fronts.length === 0) return undefined;
  if (fronts.length > 0) checkSku(current);
  const before = current ?? emptyBalancer(estate, side);
  const { frontends, chosen, held } = reviseFrontends(before, intent);
  const pools = fronts.map(({ family }) => ({
    family,
    name: poolFor(estate, side, current, identity, family),
  }));
  const wishes = pools.filter((_, at) => fronts[at]?.rules.length);

  // A pool is made ahead of the rules only for a Service that already has some to move there.
  const early =
    stage !== 'prepare' || before.properties.loadBalancingRules.some(({ name }) => identity.owns(name));
  const filled = withProperties(before, {
    frontendIPConfigurations: frontends,
    backendAddressPools: ensurePools(estate, side, before, early ? wishes : [], intent),
    ...(stage !== 'prepare' &&
      reviseRules(
        before,
        intent,
        chosen,
        pools.map(({ name }) => name),
      )),
  });
  const backendAddressPools =
    stage === 'prepare' ? filled.properties.backendAddressPools : prunePools(estate, side, filled);
  if (frontends.length === 0 && backendAddressPools.length === 0 && estate.poolType(side) !== 'preconfigured')
    return undefined;
  // Azure refuses to take the last frontend from a load balancer that stays.
  const spare = frontends.length === 0 ? before.properties.frontendIPConfigurations[0] : undefined;
  const tags = withPoolTag(
    estate,
    side,
    spare ? { ...tagsOf(before), ...spareTag(identity, spare) } : reviseTags(before, intent, held),
    backendAddressPools,
    early ? wishes : [],
  );
  const frontendIPConfigurations = spare ? [spare] : frontends;
  return withTags(withProperties(filled, { backendAddressPools, frontendIPConfigurations }), tags);
}
