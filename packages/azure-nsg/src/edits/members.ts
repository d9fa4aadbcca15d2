import { hash } from 'node:crypto';
import { lower } from '../api/ids.ts';
import { withProperties, type Balancer, type Member, type Pool } from '../api/resources.ts';
import { networkId, type Layout } from '../layout.ts';
import { memoBy } from '../memo.ts';
import { freeName } from '../names.ts';
import { addressesIn, downIn, entryKey, findPool } from '../observe/pools.ts';
import { DRAINING_TAG, listIn, pickTags, tagsOf, withTags } from '../tags.ts';

/** A change to the entries of one pool. Members are named as `entryKey` names them. */
export interface MembersEdit {
  stage: 'members';
  pool: string;
  add: { node: string; address: string }[];
  remove: string[];
  /** To `Down`, which stops new connections and keeps the open ones. */
  drain: string[];
  /** Back from `Down`, unless an operator set that. */
  restore: string[];
}

/** A resource's id is too long to list in a tag. */
const recordOf = (key: string) => (key.includes('/') ? hash('sha256', key).slice(0, 12) : key);

function withAdded(layout: Layout, pool: Pool, { add, remove }: MembersEdit): Pool {
  const present = new Set(addressesIn(pool));
  const added = add.filter(({ address }) => !present.has(address));
  if (added.length === 0 && !remove.some((key) => present.has(key))) return pool;
  const members = (pool.properties.loadBalancerBackendAddresses ?? []).filter(
    (entry) => !remove.includes(entryKey(entry)),
  );
  const names = new Set(members.map(({ name }) => lower(name)));
  // Azure wants the network on the pool or on each member, never on both.
  const network = { virtualNetwork: { id: networkId(layout) } };
  const onMembers = members.some(({ properties }) => properties.virtualNetwork ?? properties.subnet);
  for (const { node, address } of added) {
    const name = freeName(node.slice(0, 80).replace(/\W$/, '_'), (taken) => names.has(lower(taken)));
    names.add(lower(name));
    members.push({ name, properties: { ipAddress: address, ...(onMembers && network) } });
  }
  return withProperties(pool, { loadBalancerBackendAddresses: members, ...(!onMembers && network) });
}

function withAdminStates(pool: Pool, drain: string[], restore: string[]): Pool {
  if (drain.length + restore.length === 0) return pool;
  const set = (entry: Member) => {
    const key = entryKey(entry);
    const adminState = drain.includes(key) ? 'Down' : restore.includes(key) ? 'None' : undefined;
    return adminState ? withProperties(entry, { adminState }) : entry;
  };
  return withProperties(pool, {
    loadBalancerBackendAddresses: pool.properties.loadBalancerBackendAddresses?.map(set),
  });
}

const filledPools = memoBy<Pool>();

/** Pure. A member that stays is left as it is, so one that an operator drained stays drained. */
export function editMembers(
  layout: Layout,
  balancer: Balancer | undefined,
  edit: MembersEdit,
): Balancer | undefined {
  const old = findPool(balancer, edit.pool);
  if (!balancer || !old) return balancer;
  const tag = DRAINING_TAG + lower(edit.pool);
  const recorded = listIn(tagsOf(balancer), tag);
  const drain = edit.drain.filter((key) => !downIn(old).includes(key));
  const restore = downIn(old).filter((key) => edit.restore.includes(key) && recorded.includes(recordOf(key)));
  // Every Service on the pool plans the same edit, and each makes a pool of its own if there is none yet.
  const isBlank = Object.keys(old.properties).length === 0;
  const filled = filledPools([edit, isBlank ? undefined : old], '', () => withAdded(layout, old, edit));
  const pool = withAdminStates(isBlank && edit.add.length === 0 ? old : filled, drain, restore);
  if (pool === old && recorded.length === 0) return balancer;

  const isOurs = (key: string) => drain.includes(key) || recorded.includes(recordOf(key));
  const draining = downIn(pool).filter(isOurs).map(recordOf).sort().join();
  const backendAddressPools = balancer.properties.backendAddressPools.map((one) =>
    one === old ? pool : one,
  );
  const tags = { ...pickTags(tagsOf(balancer), (key) => key !== tag), ...(draining && { [tag]: draining }) };
  return withTags(withProperties(balancer, { backendAddressPools }), tags);
}
