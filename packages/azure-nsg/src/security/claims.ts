import { FairleadError, familyOf, uidName, type Step, type Tags } from '@fairlead/core';
import { withProperties, type SecurityGroup } from '../api/resources.ts';
import { childSteps, stepBetween } from '../api/steps.ts';
import { memo } from '../memo.ts';
import { tagsOf, withTags } from '../tags.ts';
import { mergeDestinations, slot, sourceLists, type Access, type Destination } from './access.ts';
import { Ledger } from './ledger.ts';
import { DENY_ALL, keyOf, RuleTable, type Row, type Shape } from './rule-table.ts';

/** What one Service asks of the group. */
export interface Claim {
  /** The Service's own first; then those of the Services that it took over. */
  uids: readonly [string, ...string[]];
  mark?: Tags | undefined;
  access: Access | undefined;
  destinations: Destination[];
  /** Where its entries stay as they are for now, and are only recorded. */
  frozen?: Destination[] | undefined;
  /** Where its entries go, if they are not at `destinations`. What the ledger holds for it is added. */
  departing: Destination[];
  /** Whether others have ports on an address too. If not, every entry is this Service's. */
  isShared: (address: string) => boolean;
  /** For a shared address all of whose Services are known: their slots. Any other entry there is stale. */
  inUse?: ReadonlyMap<string, ReadonlySet<string>> | undefined;
  /** Addresses that the caller can always name again, and that need no place in the ledger. */
  remembered: readonly string[];
  /** Nodes about to join the pool, which get the node-port entries of every Service of the cluster. */
  joining?: { clusterId: string; addresses: readonly string[] } | undefined;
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

function applyEntries(
  table: RuleTable,
  ledger: Ledger,
  claim: Claim,
  isShared: (address: string) => boolean,
): void {
  const { access } = claim;
  const frozen = new Set(claim.frozen?.flatMap(({ addresses }) => addresses));
  const byAddress = (list: Destination[]) =>
    Map.groupBy(
      list.flatMap((to) => to.addresses.map((address) => ({ address, to }))),
      ({ address }) => address,
    );
  const wanted = byAddress(claim.destinations);
  const all = byAddress([
    ...claim.destinations,
    ...claim.departing,
    ...claim.uids.flatMap((uid) => ledger.of(uid)),
  ]);
  for (const [address, uses] of all) {
    if (frozen.has(address)) continue;
    const to = wanted.get(address)?.[0]?.to;
    const alone = !isShared(address) && uses.every((use) => !use.to.nodes);
    const others = ledger.othersAt(address, claim.uids);
    const slots = new Set([
      ...uses.flatMap((use) => use.to.slots).filter((text) => !others?.has(text)),
      ...(to?.slots ?? []),
    ]);
    // A deny-all on a node's own address, as upstream writes it, stops probes and all other traffic to the node.
    if (to?.nodes && access?.deny) slots.add('*/*');
    const shapes = to && access ? wantedShapes(table, access, to, address, alone) : [];
    const inUse = claim.inUse?.get(address);
    const isStale = (text: string) =>
      inUse !== undefined && text !== '*/*' && !inUse.has(text) && !others?.has(text);
    clear(table, address, shapes, (text) => alone || slots.has(text) || isStale(text));
    for (const shape of shapes) table.add(shape, address);
  }
  for (const row of claim.uids.flatMap((uid) => table.legacyRows(uidName({ uid })))) {
    for (const address of [...row.destinations.keys()]) if (!frozen.has(address)) table.remove(row, address);
  }
}

/** Gives the records that follow from it. */
function extendToNewNodes(
  table: RuleTable,
  ledger: Ledger,
  { joining, uids }: Claim,
): [string, Destination[]][] {
  if (!joining?.addresses.length) return [];
  const extend = (to: Destination): Destination => {
    const [model = ''] = to.addresses;
    const added = joining.addresses.filter(
      (address) => to.nodes && familyOf(address) === familyOf(model) && !to.addresses.includes(address),
    );
    const rows = table
      .at(model)
      .filter(({ shape }) => shape.ports.every((port) => to.slots.includes(slot(shape.protocol, port))));
    for (const { shape } of rows) for (const address of added) table.add(shape, address);
    return { ...to, addresses: [...to.addresses, ...added] };
  };
  const others = ledger.onNodes(joining.clusterId).filter((uid) => !uids.includes(uid));
  return others.map((uid) => [uid, mergeDestinations(ledger.of(uid).map(extend))]);
}

/** The part of a claim that the ledger must hold. */
function toRecord(
  table: RuleTable,
  ledger: Ledger,
  claim: Claim,
  isShared: (address: string) => boolean,
): Destination[] {
  const { destinations, frozen = [], remembered, uids } = claim;
  const earlier = uids.flatMap((uid) => ledger.of(uid));
  // Another's arrival on an address is by itself no reason to write.
  const writesAnyway = table.touched || frozen.length > 0 || earlier.length > 0;
  const needsRecord = ({ addresses, slots, nodes }: Destination) =>
    addresses.some((address) => {
      const shared = nodes || isShared(address);
      const isOwn = ({ shape }: Row) =>
        !shared ||
        claim.access?.deny ||
        shape.ports.some((port) => slots.includes(slot(shape.protocol, port)));
      return table.at(address).some(isOwn) && (!remembered.includes(address) || (shared && writesAnyway));
    });
  const stillThere = earlier.filter(({ addresses }) =>
    frozen.some((to) => to.addresses.includes(addresses[0] ?? '')),
  );
  return mergeDestinations([...[...destinations, ...frozen].filter(needsRecord), ...stillThere]);
}

/** Changes the table's entries, and gives the rest of what the claim needs. */
function attempt(table: RuleTable, ledger: Ledger, claim: Claim) {
  const [uid, ...formers] = claim.uids;
  const isShared = (address: string) =>
    claim.isShared(address) || ledger.othersAt(address, claim.uids) !== undefined;
  const extended = table.transact(() => {
    applyEntries(table, ledger, claim, isShared);
    return extendToNewNodes(table, ledger, claim);
  });
  const records: Parameters<Ledger['set']>[] = [
    ...extended,
    ...formers.map((former): [string, Destination[]] => [former, []]),
    [uid, toRecord(table, ledger, claim, isShared), claim.mark],
  ];
  return {
    records,
    misplaced: claim.destinations.flatMap(({ addresses }) =>
      addresses.flatMap((address) => table.misplacedAt(address)),
    ),
  };
}

function applyClaim(table: RuleTable, ledger: Ledger, claim: Claim): void {
  const { records, misplaced } = attempt(table, ledger, claim);
  for (const row of misplaced) table.reorder(row);
  for (const record of records) ledger.set(...record);
}

const open = (group: SecurityGroup) => ({
  table: new RuleTable(group.properties.securityRules),
  ledger: new Ledger(tagsOf(group)),
});
const openOnce = memo(open);

/** Whether the claim would change nothing. A sweep asks this of every Service, so it costs only what the claim touches. */
export function isMet(group: SecurityGroup, claim: Claim): boolean {
  const { table, ledger } = openOnce(group);
  const { records, misplaced } = attempt(table, ledger, claim);
  const met = !table.touched && misplaced.length === 0 && records.every((record) => ledger.holds(...record));
  table.rollBack();
  return met;
}

/** The group with every claim that fits; `refuse` hears of the others. The same object if nothing changes. */
export function applyClaims<C extends Claim>(
  group: SecurityGroup,
  claims: readonly C[],
  refuse: (claim: C, error: FairleadError) => void,
): SecurityGroup {
  const before = group.properties.securityRules;
  const { table, ledger } = open(group);
  const fits = (claim: C) => {
    try {
      applyClaim(table, ledger, claim);
      return true;
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      refuse(claim, error);
      return false;
    }
  };
  // Departures go first, to make room.
  const applied = claims
    .toSorted((a, b) => Number(Boolean(a.access)) - Number(Boolean(b.access)))
    .filter(fits);
  // An early claim may have shared its address with a later one that has now left it.
  if (applied.length > 1 && ledger.edited) applied.forEach(fits);
  const securityRules = table.toRules();
  const untouched =
    securityRules.length === before.length && securityRules.every((rule, at) => rule === before[at]);
  return withTags(untouched ? group : withProperties(group, { securityRules }), ledger.toTags());
}

export function groupSteps(before: SecurityGroup | undefined, after: SecurityGroup | undefined): Step[] {
  if (before === after) return [];
  return [
    ...childSteps('security rule', before?.properties.securityRules, after?.properties.securityRules),
    ...stepBetween('security group tags', after?.name ?? '', tagsOf(before), tagsOf(after)),
  ];
}
