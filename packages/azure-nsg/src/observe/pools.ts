import { FairleadError, nodeAddresses, uidName } from '@fairlead/core';
import { isLibraryOwned } from '@fairlead/core/internal';
import type { IpFamily, Node, NodeAddress, ServiceRef } from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import type { Balancer, Member, Pool, Rule } from '../api/resources.ts';
import { holderOf, holdersIn } from '../compute/holders.ts';
import { FAMILIES, isPreconfigured, joinsByInterface, type Layout, type Side } from '../layout.ts';
import { memo } from '../memo.ts';
import { poolNames } from '../names.ts';
import { canonical } from '../security/rule-table.ts';
import { MADE_POOL_TAG, POOL_TAG, tagsOf } from '../tags.ts';
import { identityOf, owns } from './state.ts';

const byFamily = memo((addresses: NodeAddress[]) => {
  const node = { metadata: { name: '' }, status: { addresses } };
  const [v4, v6] = [nodeAddresses(node, 'IPv4'), nodeAddresses(node, 'IPv6')];
  return { IPv4: v4[0], IPv6: v6[0], all: [...v4, ...v6] };
});

export const memberAddress = ({ status }: Node, family: IpFamily) =>
  status?.addresses && byFamily(status.addresses)[family];

/** One for each family that it has. */
export const memberAddresses = (node: Node) =>
  FAMILIES.flatMap((family) => memberAddress(node, family) ?? []);

export const addressesOf = ({ status }: Node) => (status?.addresses ? byFamily(status.addresses).all : []);

export const findPool = (balancer: Balancer | undefined, name: string) =>
  balancer?.properties.backendAddressPools.find((pool) => same(pool.name, name));

export const poolOf = memo(({ properties }: Rule) => nameOf(properties.backendAddressPool?.id));

export const rulesUsing = (balancer: Balancer | undefined, pool: string) =>
  balancer?.properties.loadBalancingRules.filter((rule) => same(poolOf(rule), pool)) ?? [];

/** Its address, or else the id of its network interface or scale set instance. */
export const entryKey = ({ properties: { ipAddress, networkInterfaceIPConfiguration: nic } }: Member) =>
  nic ? holderOf(nic.id) : canonical(ipAddress ?? '');

const summarise = memo(({ properties }: Pool) => {
  const entries = properties.loadBalancerBackendAddresses ?? [];
  const byAddress = entries.filter(
    (entry) => entry.properties.ipAddress && !entry.properties.networkInterfaceIPConfiguration,
  );
  const down = entries.filter((entry) => same(entry.properties.adminState, 'Down'));
  return { addresses: byAddress.map(entryKey).sort(), down: down.map(entryKey).sort() };
});

export const addressesIn = (pool: Pool | undefined): readonly string[] =>
  pool ? summarise(pool).addresses : [];
/** The keys of the members that get no new connections. */
export const downIn = (pool: Pool | undefined): readonly string[] => (pool ? summarise(pool).down : []);

/** Two clusters of one name in one resource group share a load balancer, and must not share their nodes. */
export function poolFor(
  layout: Layout,
  side: Side,
  balancer: Balancer | undefined,
  service: ServiceRef,
  family: IpFamily,
): string {
  const { cluster } = layout;
  if (isLibraryOwned(service)) return uidName(service) + (family === 'IPv6' ? '-IPv6' : '');
  const { usual, own } = poolNames(cluster, family);
  if (isPreconfigured(layout, side)) return usual;
  const holder = tagsOf(balancer)[POOL_TAG] ?? cluster.id;
  // A Service that is taken over leaves the other cluster's pool, whose members we could never remove.
  if (holder !== cluster.id && cluster.adoptFrom?.includes(holder)) return own;
  const identity = identityOf(service);
  const inUse = balancer?.properties.loadBalancingRules
    .filter(({ name }) => owns(identity, name))
    .map(poolOf);
  const kept = [usual, own].find((name) => inUse?.some((used) => same(used, name)));
  return kept ?? (holder === cluster.id && !findPool(balancer, own) ? usual : own);
}

/** Whether Fairlead maintains a pool's members. A pre-configured pool that is missing is made and filled. */
export const fillsPool = (layout: Layout, side: Side, balancer: Balancer | undefined, name: string) =>
  !isPreconfigured(layout, side) ||
  !findPool(balancer, name) ||
  MADE_POOL_TAG + lower(name) in tagsOf(balancer);

/** Azure cannot mix the two kinds of member, and moving from one to the other would empty the pool. */
export function checkPoolType(
  layout: Layout,
  side: Side,
  balancer: Balancer | undefined,
  name: string,
): void {
  const pool = findPool(balancer, name);
  const differs = joinsByInterface(layout) ? addressesIn(pool).length > 0 : holdersIn(pool).size > 0;
  if (!differs || !fillsPool(layout, side, balancer, name)) return;
  const found = joinsByInterface(layout) ? 'nodeIP' : 'nodeIPConfiguration';
  throw new FairleadError(
    'refused',
    `the pool ${name} of ${balancer?.name} has members of the type ${found}`,
    {
      fix: `Set loadBalancerBackendPoolConfigurationType to "${found}", or migrate the pool first.`,
    },
  );
}
