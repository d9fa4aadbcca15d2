import { familyOf } from '@fairlead/core';
import type { SecurityGroup } from '../api/resources.ts';
import { mergeDestinations, slot, type Destination } from './access.ts';
import { closeGroup, openGroup, readGroup } from './group.ts';
import { LIMITS, totalsOf, type Row, type RuleTable } from './rule-table.ts';

/**
 * With floating IP off, a Service has entries on each node's address. All Services share the pool, so whichever
 * of them moves a node moves the entries of all.
 */
export interface NodeEntriesChange {
  nodeSet: string;
  add: string[];
  remove: string[];
}

const rowsOf = (table: RuleTable, { slots }: Destination, address: string): Row[] =>
  table
    .at(address)
    .filter(({ shape }) => shape.ports.every((port) => slots.includes(slot(shape.protocol, port))));

const lacks = ({ nodes, addresses }: Destination, address: string) =>
  nodes && familyOf(address) === familyOf(addresses[0] ?? '') && !addresses.includes(address);

/** Sorts the addresses into those that still need entries and fit, and those for which the group has no room. */
export function fitNodes(group: SecurityGroup, nodeSet: string, addresses: readonly string[]) {
  const { table, owners } = readGroup(group);
  const records = owners.onNodes(nodeSet).flatMap((uid) => owners.of(uid));
  const [add, noRoom]: [string[], string[]] = [[], []];
  if (records.length === 0) return { add, noRoom };
  let room = LIMITS.destinations - totalsOf(group.properties.securityRules).destinations;
  for (const address of addresses) {
    const missing = records.filter((to) => lacks(to, address));
    const cost = missing.flatMap((to) => rowsOf(table, to, to.addresses[0] ?? '')).length;
    if (missing.length === 0) continue;
    (cost <= room ? add : noRoom).push(address);
    if (cost <= room) room -= cost;
  }
  return { add, noRoom };
}

/** A new node's entries are copied from an older node's, so each Service keeps those of at least one. */
export function withNodeEntries(group: SecurityGroup, change: NodeEntriesChange): SecurityGroup {
  const { table, owners } = openGroup(group);
  const move = (to: Destination): Destination => {
    if (!to.nodes) return to;
    const added = change.add.filter((address) => lacks(to, address));
    for (const { shape } of rowsOf(table, to, to.addresses[0] ?? ''))
      for (const address of added) table.add(shape, address);
    const all = [...to.addresses, ...added];
    const removed = all.filter((address) => change.remove.includes(address)).slice(0, all.length - 1);
    for (const address of removed) for (const row of rowsOf(table, to, address)) table.remove(row, address);
    return { ...to, addresses: all.filter((address) => !removed.includes(address)) };
  };
  table.transact(() => {
    for (const uid of owners.onNodes(change.nodeSet))
      owners.set(uid, mergeDestinations(owners.of(uid).map(move)));
  });
  return closeGroup(group, table, owners);
}
