import {
  FairleadError,
  nodeAddresses,
  type IpFamily,
  type Node,
  type NodeAddress,
  type Tags,
} from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import { withProperties, type Balancer, type Pool } from '../api/resources.ts';
import { isUnmanaged } from '../compute/machines.ts';
import { holdersIn } from '../compute/nic-pools.ts';
import { memo } from '../memo.ts';
import { canonical } from '../security/rule-table.ts';
import { pickTags, tagsOf } from '../tags.ts';
import { freeName } from './addresses.ts';
import type { Estate, Side } from './estate.ts';
import { identityOf, usedByOtherRules, type Identity } from './holding.ts';
import { POOL_TAG, poolNames } from './names.ts';
import { memberAddresses } from './steps.ts';

const FAMILIES = ['IPv4', 'IPv6'] as const;
const CONTROL_PLANE = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];

export function eligibleNodes({ connection }: Estate, nodes: readonly Node[]): Node[] {
  return nodes.filter((node) => {
    const labels = node.metadata.labels ?? {};
    const controls =
      CONTROL_PLANE.some((label) => label in labels) || labels['kubernetes.io/role'] === 'master';
    const excluded = 'node.kubernetes.io/exclude-from-external-load-balancers' in labels;
    return !isUnmanaged(node) && !excluded && !(controls && connection.config.excludeMasterFromStandardLB);
  });
}

const firstAddresses = memo((addresses: NodeAddress[]) => {
  const node = { metadata: { name: '' }, status: { addresses } };
  return { IPv4: nodeAddresses(node, 'IPv4')[0], IPv6: nodeAddresses(node, 'IPv6')[0] };
});

export const memberAddress = ({ status }: Node, family: IpFamily) =>
  status?.addresses && firstAddresses(status.addresses)[family];

export const findPool = (balancer: Balancer | undefined, name: string) =>
  balancer?.properties.backendAddressPools.find((pool) => same(pool.name, name));

/** Two clusters of one name in one resource group share a load balancer, and must not share their nodes. */
export function poolFor(
  estate: Estate,
  side: Side,
  balancer: Balancer | undefined,
  identity: Identity,
  family: IpFamily,
): string {
  const { usual, own } = poolNames(estate.cluster, family);
  const bornAs = identityOf(identity);
  const inUse = balancer?.properties.loadBalancingRules
    .filter(({ name }) => bornAs.owns(name))
    .map(({ properties }) => nameOf(properties.backendAddressPool?.id));
  const kept = [usual, own].find((name) => inUse?.some((used) => same(used, name)));
  const holder = tagsOf(balancer)[POOL_TAG] ?? estate.cluster.id;
  return estate.poolType(side) === 'preconfigured'
    ? usual
    : (kept ?? (holder === estate.cluster.id && !findPool(balancer, own) ? usual : own));
}

/** Azure cannot mix the two kinds of member, and moving from one to the other would empty the pool. */
export function checkPoolType(estate: Estate, side: Side, pool: Pool | undefined): void {
  const found =
    memberAddresses(pool).length > 0
      ? 'nodeIP'
      : holdersIn(pool).size > 0
        ? 'nodeIPConfiguration'
        : undefined;
  if (!found || [found, 'preconfigured'].includes(estate.poolType(side))) return;
  throw new FairleadError(
    'refused',
    `the pool ${pool?.name} of ${nameOf(estate.balancerId(side))} has members of the type ${found}`,
    {
      fix: `Set loadBalancerBackendPoolConfigurationType to "${found}", or migrate the pool first.`,
    },
  );
}

export interface Candidates {
  nodes: () => readonly Node[];
  /** The only addresses that may be added. Without it, all may. */
  mayJoin?: ReadonlySet<string> | undefined;
}

/** A member that stays is left as it is, so one that an operator drained stays drained. No nodes never empty it. */
function withMembers(estate: Estate, pool: Pool, { nodes, mayJoin }: Candidates, family: IpFamily): Pool {
  const present = new Set(memberAddresses(pool));
  const wanted = new Map(nodes().map((node) => [memberAddress(node, family) ?? '', node.metadata.name]));
  wanted.delete('');
  for (const address of mayJoin ? wanted.keys() : [])
    if (!present.has(address) && !mayJoin?.has(address)) wanted.delete(address);
  if (wanted.size === 0 || (present.size === wanted.size && present.isSubsetOf(wanted))) return pool;
  const old = pool.properties.loadBalancerBackendAddresses ?? [];
  const members = old.filter(({ properties }) => wanted.has(canonical(properties.ipAddress ?? '')));
  const names = new Set(members.map(({ name }) => lower(name)));
  // Azure wants the network on the pool or on each member, never on both.
  const network = { virtualNetwork: { id: estate.networkId } };
  const onMembers = members.some(({ properties }) => properties.virtualNetwork ?? properties.subnet);
  for (const [ipAddress, node] of wanted) {
    if (present.has(ipAddress)) continue;
    const name = freeName(node.slice(0, 80).replace(/\W$/, '_'), (taken) => names.has(lower(taken)));
    names.add(lower(name));
    members.push({ name, properties: { ipAddress, ...(onMembers && network) } });
  }
  return withProperties(pool, { loadBalancerBackendAddresses: members, ...(!onMembers && network) });
}

export interface PoolWish {
  name: string;
  family: IpFamily;
}

export function ensurePools(
  estate: Estate,
  side: Side,
  balancer: Balancer,
  wishes: PoolWish[],
  candidates: Candidates,
): Pool[] {
  return wishes.reduce((pools, { name, family }) => {
    const old = pools.find((pool) => same(pool.name, name));
    checkPoolType(estate, side, old);
    const pool = old ?? { name, properties: {} };
    const next = estate.poolType(side) === 'nodeIP' ? withMembers(estate, pool, candidates, family) : pool;
    return old ? pools.map((other) => (other === old ? next : other)) : [...pools, next];
  }, balancer.properties.backendAddressPools);
}

/** Whether a pool of the cluster's is left with no rule, as after its last frontend was removed by hand. */
export function isAbandoned(estate: Estate, side: Side, balancer: Balancer | undefined): boolean {
  if (!balancer) return false;
  const holds = tagsOf(balancer)[POOL_TAG] === estate.cluster.id;
  if (holds && balancer.properties.loadBalancingRules.length === 0) return true;
  const staying = prunePools(estate, side, balancer);
  return balancer.properties.backendAddressPools.some(
    (pool) =>
      !staying.includes(pool) && (holds || !usualNames(estate).some((usual) => same(usual, pool.name))),
  );
}

const usualNames = ({ cluster }: Estate) => FAMILIES.map((family) => poolNames(cluster, family).usual);

/** Without the cluster's pools that no rule uses any more. */
export function prunePools(estate: Estate, side: Side, balancer: Balancer): Pool[] {
  const { cluster } = estate;
  const holder = tagsOf(balancer)[POOL_TAG] ?? cluster.id;
  const ownsUsual = holder === cluster.id || cluster.adoptFrom?.includes(holder);
  const ours = [
    ...FAMILIES.map((family) => poolNames(cluster, family).own),
    ...(ownsUsual ? usualNames(estate) : []),
  ];
  const isUsed = (name: string) =>
    balancer.properties.loadBalancingRules.some(({ properties }) =>
      same(nameOf(properties.backendAddressPool?.id), name),
    );
  const stays = ({ name }: Pool) =>
    isUsed(name) ||
    !ours.some((own) => same(own, name)) ||
    usedByOtherRules(balancer, 'backendAddressPools', name);
  return balancer.properties.backendAddressPools.filter(
    (pool) => estate.poolType(side) === 'preconfigured' || stays(pool),
  );
}

export function withPoolTag(estate: Estate, side: Side, tags: Tags, pools: Pool[], wishes: PoolWish[]): Tags {
  const isUsual = ({ name }: { name: string }) => usualNames(estate).some((usual) => same(usual, name));
  if (wishes.some(isUsual) && estate.poolType(side) !== 'preconfigured')
    return { ...tags, [POOL_TAG]: estate.cluster.id };
  return pools.some(isUsual) ? tags : pickTags(tags, (key) => key !== POOL_TAG);
}
