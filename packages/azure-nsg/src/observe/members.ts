import { familyOf, type Call, type IpFamily, type MemberEvidence, type Node } from '@fairlead/core';
import { abortable, isControlPlane, isLibraryOwned } from '@fairlead/core/internal';
import { isUnmanaged } from '../compute/machines.ts';
import { holdersIn } from '../compute/holders.ts';
import { joinsByInterface, poolId, type Side } from '../layout.ts';
import { memoBy } from '../memo.ts';
import type { Spec } from '../parse/index.ts';
import type { AzureResources } from '../resources/index.ts';
import { canonical } from '../security/rule-table.ts';
import { addressesIn, fillsPool, findPool, memberAddress } from './pools.ts';
import type { NetworkState } from './state.ts';

export interface PoolRef {
  side: Side;
  name: string;
  family: IpFamily;
}

/** A machine as a pool of network interfaces knows it. */
export interface Interface {
  /** The id of the network interface or scale set instance that has to be written. */
  holder?: string | undefined;
  /** Why it cannot join or leave now. */
  obstacle?: string | undefined;
}

export interface ObservedPool extends PoolRef {
  /** False for a pool that someone else maintains. */
  filled: boolean;
  byInterface: boolean;
  /** Their keys are their addresses, in both kinds of pool. */
  members: MemberEvidence[];
  /** By address, for the nodes and the members. Empty for a pool of addresses. */
  interfaces: ReadonlyMap<string, Interface>;
}

/** Whether a node may be added to a pool. A control-plane node that is a member already stays one. */
export const mayJoin = ({ config }: Pick<Spec, 'config'>, node: Node) =>
  !isUnmanaged(node) && !(config.excludeMasterFromStandardLB && isControlPlane(node));

type Found = { key: string; machineGone?: boolean | undefined }[];

async function observeInterfaces(
  azure: AzureResources,
  spec: Spec,
  state: NetworkState,
  pool: PoolRef,
  call: Call,
) {
  const { side, name, family } = pool;
  const present = holdersIn(findPool(state[side], name));
  const interfaces = new Map<string, Interface>();
  const locate = async (node: Node) => {
    const address = memberAddress(node, family);
    if (address && mayJoin(spec, node))
      interfaces.set(address, await azure.membership.locate(node, poolId(spec, side, name), present, call));
  };
  await Promise.all(spec.nodes.map(({ node }) => locate(node)));
  const addresses = new Map([...interfaces].map(([address, { holder }]) => [holder, address]));
  const identify = async (holder: string) => {
    const known = addresses.get(holder);
    if (known) return { key: known };
    const all = await azure.membership.addressesOf(holder, call);
    const key = canonical(all?.find((address) => familyOf(address) === family) ?? holder);
    if (!interfaces.has(key)) interfaces.set(key, { holder });
    return { key, machineGone: all === undefined };
  };
  const found: Found = await Promise.all([...present].map(identify));
  return { found, interfaces };
}

/**
 * Installers and other controllers fill the cluster's pool too, and nothing in it says who added a member. So only
 * a worker Node is known to be ours, and core asks for evidence before any other member goes.
 */
async function readPool(
  azure: AzureResources,
  spec: Spec,
  state: NetworkState,
  pool: PoolRef,
  call: Call,
): Promise<ObservedPool> {
  const { side, name, family } = pool;
  const byInterface = joinsByInterface(spec);
  if (!fillsPool(spec, side, state[side], name))
    return { ...pool, filled: false, byInterface, members: [], interfaces: new Map() };
  const nodes = new Map(spec.nodes.map(({ node }) => [memberAddress(node, family), node]));
  const isShared = (key: string) => {
    const node = nodes.get(key);
    return !isLibraryOwned(spec) && (!node || isControlPlane(node));
  };
  const byAddress = async () => {
    const check = async (key: string) => ({
      key,
      machineGone: !nodes.has(key) && isShared(key) && (await azure.isAddressFree(key, call)),
    });
    const found: Found = await Promise.all(addressesIn(findPool(state[side], name)).map(check));
    return { found, interfaces: new Map<string, Interface>() };
  };
  const { found, interfaces } = await (byInterface
    ? observeInterfaces(azure, spec, state, pool, call)
    : byAddress());
  const members = found.map((member) => ({
    ...member,
    pool: `${side}/${name}`,
    shared: isShared(member.key),
  }));
  return { ...pool, filled: true, byInterface, members, interfaces };
}

const poolsRead = memoBy<Promise<ObservedPool>>();

/** The Services that have seen the same replies and nodes share the result, so no caller's signal may end it. */
export function observePool(
  azure: AzureResources,
  spec: Spec,
  state: NetworkState,
  pool: PoolRef,
  { signal, priority }: Call,
): Promise<ObservedPool> {
  const read = () => readPool(azure, spec, state, pool, { priority });
  const keys = [state.group, state[pool.side], spec.nodes];
  return abortable(poolsRead(keys, JSON.stringify(pool), read), signal);
}
