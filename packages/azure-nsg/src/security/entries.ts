import { FairleadError, familyOf, uidName, type Tags } from '@fairlead/core';
import type { SecurityGroup } from '../api/resources.ts';
import { closeGroup, openGroup, readGroup } from './group.ts';
import { mergeDestinations, slot, sourceLists, type Access, type Destination } from './access.ts';
import type { RuleOwners } from './rule-owners.ts';
import { DENY_ALL, keyOf, type RuleTable, type Row, type Shape } from './rule-table.ts';

/** What one Service asks of the group, as plain data. An entry is one address in one rule. */
export interface WantedEntries {
  /** The Service's own first; then those of the Services whose resources it has now. */
  uids: readonly [string, ...string[]];
  mark?: Tags | undefined;
  /** Undefined for a Service that leaves. */
  access?: Access | undefined;
  destinations: Destination[];
  /** Where its entries stay as they are for now, and are only recorded. */
  frozen?: Destination[] | undefined;
  /** Where its entries are removed, unless they are at `destinations`. What is recorded for it is added. */
  departing: Destination[];
  /** Addresses on which others have ports too. On any other, every entry is this Service's. */
  shared: readonly string[];
  /** The slots in use, for each shared address all of whose Services are known. Any other entry there is stale. */
  inUse?: Readonly<Record<string, readonly string[]>> | undefined;
  /** Addresses that the caller can always name again, so that they need no record. */
  remembered: readonly string[];
  /**
   * With it, entries on nodes also cover every node that is recorded for this set. Otherwise a request that
   * waited could take the restriction from a node that joined meanwhile.
   */
  nodeSet?: string | undefined;
}

const isDenyAll = (key: string, address: string) => key === keyOf(DENY_ALL, address);

function shapesFor(access: 'Allow' | 'Deny', sources: string[], slots: readonly string[]): Shape[] {
  return [...Map.groupBy(slots, (text) => text.split('/')[0] ?? '')].map(([protocol, group]) => ({
    access,
    protocol,
    sources,
    ports: group.map((text) => text.slice(protocol.length + 1)).sort(),
  }));
}

/** The entries that a Service needs at one address. `alone` means that nobody else has a port there. */
function wantedShapes(
  table: RuleTable,
  access: Access,
  { slots, nodes }: Destination,
  address: string,
  alone: boolean,
): Shape[] {
  const allow = (sources: string[]) => shapesFor('Allow', sources, slots);
  const allows = sourceLists(access, familyOf(address)).flatMap(allow);
  const keys = table.at(address).map(({ key }) => key);
  const underDenyAll = !alone && keys.some((key) => isDenyAll(key, address));
  // Another Service's deny-all must not keep the virtual network from this one.
  if (!access.deny) return underDenyAll ? [...allows, ...allow(['VirtualNetwork'])] : allows;

  const byPort = shapesFor('Deny', ['*'], slots);
  if (nodes) return [...allows, ...allow(['AzureLoadBalancer']), ...byPort];
  if (byPort.every((shape) => keys.includes(keyOf(shape, address)))) return [...allows, ...byPort];
  return [...allows, ...(alone || underDenyAll ? [DENY_ALL] : byPort)];
}

/** Takes an address out of the rules that are not wanted, for the slots that `owns` accepts. */
function clear(table: RuleTable, address: string, wanted: Shape[], owns: (slot: string) => boolean): void {
  const keys = new Set(wanted.map((shape) => keyOf(shape, address)));
  for (const row of table.at(address).filter(({ key }) => !keys.has(key))) {
    const ports = row.shape.ports.filter((port) => !owns(slot(row.shape.protocol, port)));
    if (ports.length === row.shape.ports.length) continue;
    table.remove(row, address);
    if (ports.length > 0) table.add({ ...row.shape, ports }, address);
  }
}

function writeRows(
  table: RuleTable,
  owners: RuleOwners,
  request: WantedEntries,
  isShared: (address: string) => boolean,
): void {
  const { access } = request;
  const frozen = new Set(request.frozen?.flatMap(({ addresses }) => addresses));
  const byAddress = (list: Destination[]) =>
    Map.groupBy(
      list.flatMap((to) => to.addresses.map((address) => ({ address, to }))),
      ({ address }) => address,
    );
  const wanted = byAddress(request.destinations);
  const all = byAddress([
    ...request.destinations,
    ...request.departing,
    ...request.uids.flatMap((uid) => owners.of(uid)),
  ]);
  for (const [address, uses] of all) {
    if (frozen.has(address)) continue;
    const to = wanted.get(address)?.[0]?.to;
    const alone = !isShared(address) && uses.every((use) => !use.to.nodes);
    const others = owners.othersAt(address, request.uids);
    const slots = new Set([
      ...uses.flatMap((use) => use.to.slots).filter((text) => !others?.has(text)),
      ...(to?.slots ?? []),
    ]);
    // A deny-all on a node's own address, as upstream writes it, stops probes and all other traffic to the node.
    if (to?.nodes && access?.deny) slots.add('*/*');
    const shapes = to && access ? wantedShapes(table, access, to, address, alone) : [];
    const inUse = request.inUse?.[address];
    const isStale = (text: string) =>
      inUse !== undefined && text !== '*/*' && !inUse.includes(text) && !others?.has(text);
    clear(table, address, shapes, (text) => alone || slots.has(text) || isStale(text));
    for (const shape of shapes) table.add(shape, address);
  }
  for (const row of request.uids.flatMap((uid) => table.legacyRows(uidName({ uid })))) {
    for (const address of [...row.destinations.keys()]) if (!frozen.has(address)) table.remove(row, address);
  }
}

/** The part of a request that must be recorded. */
function toRecord(
  table: RuleTable,
  owners: RuleOwners,
  request: WantedEntries,
  isShared: (address: string) => boolean,
): Destination[] {
  const { destinations, frozen = [], remembered, uids } = request;
  const earlier = uids.flatMap((uid) => owners.of(uid));
  // Another's arrival on an address is by itself no reason to write.
  const writesAnyway = table.touched || frozen.length > 0 || earlier.length > 0;
  const needsRecord = ({ addresses, slots, nodes }: Destination) =>
    addresses.some((address) => {
      const shared = nodes || isShared(address);
      const isOwn = ({ shape }: Row) =>
        !shared ||
        request.access?.deny ||
        shape.ports.some((port) => slots.includes(slot(shape.protocol, port)));
      return table.at(address).some(isOwn) && (!remembered.includes(address) || (shared && writesAnyway));
    });
  const stillThere = earlier.filter(({ addresses }) =>
    frozen.some((to) => to.addresses.includes(addresses[0] ?? '')),
  );
  return mergeDestinations([...[...destinations, ...frozen].filter(needsRecord), ...stillThere]);
}

function withRecordedNodes(owners: RuleOwners, request: WantedEntries): WantedEntries {
  const { nodeSet, destinations } = request;
  if (!nodeSet || !destinations.some(({ nodes }) => nodes)) return request;
  const recorded = owners.nodeAddresses(nodeSet);
  const widen = (to: Destination) => {
    const family = familyOf(to.addresses[0] ?? '');
    const addresses = [...to.addresses, ...recorded.filter((address) => familyOf(address) === family)];
    return to.nodes ? { ...to, addresses } : to;
  };
  return { ...request, destinations: mergeDestinations(destinations.map(widen)) };
}

/** Changes the table's entries, and gives the rest of what the request needs. */
function attempt(table: RuleTable, owners: RuleOwners, given: WantedEntries) {
  const request = withRecordedNodes(owners, given);
  const [uid, ...formers] = request.uids;
  const isShared = (address: string) =>
    request.shared.includes(address) || owners.othersAt(address, request.uids) !== undefined;
  table.transact(() => writeRows(table, owners, request, isShared));
  const records: Parameters<RuleOwners['set']>[] = [
    ...formers.map((former): [string, Destination[]] => [former, []]),
    [uid, toRecord(table, owners, request, isShared), request.mark],
  ];
  return {
    records,
    misplaced: request.destinations.flatMap(({ addresses }) =>
      addresses.flatMap((address) => table.misplacedAt(address)),
    ),
  };
}

function applyWanted(table: RuleTable, owners: RuleOwners, request: WantedEntries): void {
  const { records, misplaced } = attempt(table, owners, request);
  for (const row of misplaced) table.reorder(row);
  for (const record of records) owners.set(...record);
}

/** Whether the request would change nothing. A sweep asks this of every Service, so it costs only what the request touches. */
export function isMet(group: SecurityGroup, request: WantedEntries): boolean {
  const { table, owners } = readGroup(group);
  const { records, misplaced } = attempt(table, owners, request);
  const met = !table.touched && misplaced.length === 0 && records.every((record) => owners.holds(...record));
  table.rollBack();
  return met;
}

/** The group with every request that fits; `refuse` hears of the others. The same object if nothing changes. */
export function withEntries<C extends WantedEntries>(
  group: SecurityGroup,
  requests: readonly C[],
  refuse: (request: C, error: FairleadError) => void,
): SecurityGroup {
  const { table, owners } = openGroup(group);
  const fits = (request: C) => {
    try {
      applyWanted(table, owners, request);
      return true;
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      refuse(request, error);
      return false;
    }
  };
  // Departures go first, to make room.
  const applied = requests
    .toSorted((a, b) => Number(Boolean(a.access)) - Number(Boolean(b.access)))
    .filter(fits);
  // An early request may have shared its address with a later one that has now left it.
  if (applied.length > 1 && owners.edited) applied.forEach(fits);
  return closeGroup(group, table, owners);
}
