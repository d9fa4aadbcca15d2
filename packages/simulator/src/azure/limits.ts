import type { Estate } from './estate.ts';
import { demand, lower, nameOf, poolsOf, same } from './wire.ts';
import type { LoadBalancer, Nic, Ref } from './wire.ts';

const RULES_PER_NIC = 300;
const MEMBERS = { pool: 5000, balancer: 20_000 };
const RULES_TIMES_MEMBERS = { frontend: 10_000, balancer: 500_000 };

/** Every rule that has a pool, of whatever kind, with its frontends. */
function pooledRules(balancer: LoadBalancer): { pool: string; frontends: Ref[] }[] {
  const inbound = [...balancer.loadBalancingRules, ...balancer.inboundNatRules].map(
    ({ properties: rule }) => ({
      pool: lower(rule.backendAddressPool?.id),
      frontends: [rule.frontendIPConfiguration],
    }),
  );
  const outbound = balancer.outboundRules.map(({ properties: rule }) => ({
    pool: lower(rule.backendAddressPool?.id),
    frontends: rule.frontendIPConfigurations,
  }));
  return [...inbound, ...outbound].filter(({ pool }) => pool !== '');
}

function tally(entries: [key: string, amount: number][]): Map<string, number> {
  const totals = new Map<string, number>();
  for (const [key, amount] of entries) totals.set(key, (totals.get(key) ?? 0) + amount);
  return totals;
}

const sum = (amounts: Iterable<number>) => [...amounts].reduce((total, amount) => total + amount, 0);

const demandRulesFit = (count: number) =>
  demand(
    count <= RULES_PER_NIC,
    'LoadBalancerRuleCountLimitReachedForNic',
    `A network interface would be in ${count} rules, and can be in ${RULES_PER_NIC}.`,
  );

function checkNicsFit(balancers: LoadBalancer[], nics: Nic[]): void {
  const rulesByPool = tally(balancers.flatMap(pooledRules).map(({ pool }) => [pool, 1]));
  for (const nic of nics) demandRulesFit(sum(poolsOf(nic).map(({ id }) => rulesByPool.get(lower(id)) ?? 0)));
}

/** For an interface that joins a pool: it is in every rule of all its pools. */
export function checkRulesOfNic(estate: Estate, nic: Nic): void {
  checkNicsFit(
    estate.loadBalancers.all().map(({ body }) => body.properties),
    [nic],
  );
}

function checkRulesPerNic(estate: Estate, id: string, balancer: LoadBalancer): void {
  const others = estate.loadBalancers
    .all()
    .flatMap((other) => (same(other.id, id) ? [] : other.body.properties));
  const all = [balancer, ...others];
  checkNicsFit(
    all,
    estate.nics.all().map(({ body }) => body.properties),
  );
  // A pool of addresses names no interfaces, so pools of one name stand for the same nodes.
  const byName = tally(all.flatMap(pooledRules).map(({ pool }) => [nameOf(pool).replace(/-ipv6$/, ''), 1]));
  for (const count of byName.values()) demandRulesFit(count);
}

/** `sizeOf` gives the number of members of a pool, by its id in lower case. */
export function checkMemberLimits(
  id: string,
  balancer: LoadBalancer,
  sizeOf: (pool: string) => number,
): void {
  const sizes = balancer.backendAddressPools.map(({ name }) =>
    sizeOf(lower(`${id}/backendAddressPools/${name}`)),
  );
  demand(
    sizes.every((size) => size <= MEMBERS.pool) && sum(sizes) <= MEMBERS.balancer,
    'BackendAddressPoolSizeLimitReached',
    'A pool can have 5000 members, and a load balancer 20000.',
  );
  const byFrontend = tally(
    pooledRules(balancer).flatMap(({ pool, frontends }) =>
      frontends.map((frontend): [string, number] => [lower(frontend.id), sizeOf(pool)]),
    ),
  );
  demand(
    [...byFrontend.values()].every((count) => count <= RULES_TIMES_MEMBERS.frontend) &&
      sum(byFrontend.values()) <= RULES_TIMES_MEMBERS.balancer,
    'BackendIPConfigurationCountLimitReached',
    'Rules times members can be 10000 for a frontend, and 500000 for a load balancer.',
  );
}

/** Whether the limits on members would hold even with this many in every pool. It saves counting them. */
export function hasRoomFor(balancer: LoadBalancer, members: number): boolean {
  const uses = pooledRules(balancer).flatMap(({ frontends }) => frontends);
  const busiest = Math.max(0, ...tally(uses.map(({ id }) => [lower(id), 1])).values());
  return (
    members <= MEMBERS.pool &&
    members * balancer.backendAddressPools.length <= MEMBERS.balancer &&
    members * busiest <= RULES_TIMES_MEMBERS.frontend &&
    members * uses.length <= RULES_TIMES_MEMBERS.balancer
  );
}

export function checkRuleLimits(estate: Estate, id: string, balancer: LoadBalancer): void {
  const { loadBalancingRules, inboundNatRules, outboundRules } = balancer;
  checkRulesPerNic(estate, id, balancer);
  demand(
    loadBalancingRules.length + inboundNatRules.length <= 1500 && outboundRules.length <= 600,
    'LoadBalancerRuleCountLimitReached',
    'A load balancer can have 1500 inbound rules and 600 outbound ones.',
  );
}

/** A quota that a test has set, on top of Azure's limits. */
export function spendRuleQuota(estate: Estate, before: LoadBalancer | undefined, after: LoadBalancer): void {
  const had = new Set(before?.loadBalancingRules.map(({ name }) => lower(name)));
  const made = after.loadBalancingRules.filter(({ name }) => !had.has(lower(name))).length;
  demand(made <= estate.rulesLeft, 'LoadBalancerRuleCountLimitReached', 'No more rules can be made.');
  estate.rulesLeft -= made;
}
