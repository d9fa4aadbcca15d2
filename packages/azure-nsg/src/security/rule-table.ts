import { hash } from 'node:crypto';
import { canonicalIp, FairleadError, familyOf, isIp, type IpFamily } from '@fairlead/core';
import { cached } from '@fairlead/core/internal';
import { lower, same } from '../api/ids.ts';
import { withProperties, type SecurityRule } from '../api/resources.ts';

const FIRST_PRIORITY = 500;
const LAST_PRIORITY = 4095;
export const LIMITS = { rules: 1000, sources: 4000, destinations: 4000, ports: 4000 };
const LEGACY_NAME = /^(a[0-9a-f]{31}|shared)-(.+-)?(TCP|UDP|SCTP)-\d+(-|$)/i;

/** All that a rule says, apart from its destinations. The lists are sorted as strings. */
export interface Shape {
  access: 'Allow' | 'Deny';
  protocol: string;
  sources: string[];
  ports: string[];
}

/** A rule that a Kubernetes controller wrote. Services with the same shape share it. */
export interface Row {
  shape: Shape;
  /** Equal for rules that differ only in destinations. Empty under a legacy name, so that it is replaced. */
  key: string;
  /** From the canonical address to the rule's own spelling. */
  destinations: Map<string, string>;
  rule: SecurityRule | undefined;
  priority: number | undefined;
  changed: boolean;
}

const either = (one: string | null | undefined, several: string[] | null | undefined) =>
  one ? [one] : (several ?? []);
export const destinationsOf = ({ properties: p }: SecurityRule) =>
  either(p.destinationAddressPrefix, p.destinationAddressPrefixes);
export const sourcesOf = ({ properties: p }: SecurityRule) =>
  either(p.sourceAddressPrefix, p.sourceAddressPrefixes);
export const portsOf = ({ properties: p }: SecurityRule) =>
  either(p.destinationPortRange, p.destinationPortRanges);
export const canonical = (address: string) =>
  address.includes(':') && isIp(address) ? canonicalIp(address) : address;

/** How much of each limit the rules take. */
export function totalsOf(rules: readonly SecurityRule[]): typeof LIMITS {
  const sum = (listOf: typeof portsOf) => rules.reduce((count, rule) => count + listOf(rule).length, 0);
  return {
    rules: rules.length,
    sources: sum(sourcesOf),
    destinations: sum(destinationsOf),
    ports: sum(portsOf),
  };
}

export const DENY_ALL: Shape = { access: 'Deny', protocol: '*', sources: ['*'], ports: ['*'] };
const content = ({ protocol, sources, ports }: Shape) => `${protocol}_${sources.join()}_${ports.join()}`;
export const keyOf = (shape: Shape, address: string) =>
  lower(`${shape.access} ${familyOf(address)} ${content(shape)}`);

export function isManaged(rule: SecurityRule): boolean {
  const { direction, priority, sourcePortRange } = rule.properties;
  const named = lower(rule.name).startsWith('k8s-azure-lb') || LEGACY_NAME.test(rule.name);
  const plain = sourcePortRange === '*' && sourcesOf(rule).length > 0 && destinationsOf(rule).length > 0;
  return named && plain && same(direction, 'Inbound') && priority >= FIRST_PRIORITY;
}

function toRow(rule: SecurityRule): Row {
  const { access, protocol, priority } = rule.properties;
  const shape: Shape = {
    access: same(access, 'Deny') ? 'Deny' : 'Allow',
    protocol,
    sources: sourcesOf(rule).toSorted(),
    ports: portsOf(rule).toSorted(),
  };
  const destinations = destinationsOf(rule);
  const key = LEGACY_NAME.test(rule.name) ? '' : keyOf(shape, destinations[0] ?? '');
  return {
    shape,
    key,
    rule,
    priority,
    changed: false,
    destinations: new Map(destinations.map((address) => [canonical(address), address])),
  };
}

function nameFor(shape: Shape, family: IpFamily): string {
  if (shape.access === 'Deny' && content(shape) === content(DENY_ALL))
    return `k8s-azure-lb_deny-all_${family}`;
  return `k8s-azure-lb_${lower(shape.access)}_${family}_${hash('md5', content(shape))}`;
}

function newRule(name: string, { access, protocol, sources, ports }: Shape): SecurityRule {
  const from =
    sources.length === 1 ? { sourceAddressPrefix: sources[0] } : { sourceAddressPrefixes: sources };
  const to = ports.includes('*') ? { destinationPortRange: '*' } : { destinationPortRanges: ports };
  return {
    name,
    properties: { access, direction: 'Inbound', priority: 0, protocol, sourcePortRange: '*', ...from, ...to },
  };
}

/** A group's rules as entries, each a shape at one address. An edit costs what it touches, not the group's size. */
export class RuleTable {
  readonly #original: readonly SecurityRule[];
  readonly #rows: Row[];
  readonly #byKey = new Map<string, Row>();
  readonly #byAddress = new Map<string, Set<Row>>();
  readonly #legacyByBase: Map<string, Row[]>;
  readonly #totals: typeof LIMITS;
  #undo: (() => void)[] = [];

  constructor(rules: readonly SecurityRule[]) {
    this.#original = rules;
    this.#rows = rules.filter(isManaged).map(toRow);
    this.#legacyByBase = Map.groupBy(
      this.#rows.filter(({ key }) => key === ''),
      ({ rule }) => lower(rule?.name.split('-')[0]),
    );
    for (const row of this.#rows) {
      if (!this.#byKey.has(row.key)) this.#byKey.set(row.key, row);
      for (const address of row.destinations.keys()) this.#rowsAt(address).add(row);
    }
    this.#totals = totalsOf(rules);
  }

  at(address: string): Row[] {
    return [...(this.#byAddress.get(address) ?? [])];
  }

  /** The legacy rules whose names begin with a Service's base name. */
  legacyRows(base: string): Row[] {
    return this.#legacyByBase.get(base) ?? [];
  }

  add(shape: Shape, address: string): void {
    const key = keyOf(shape, address);
    if (this.at(address).some((row) => row.key === key)) return;
    let row = this.#byKey.get(key);
    if (!row) {
      row = { shape, key, destinations: new Map(), rule: undefined, priority: undefined, changed: true };
      this.#byKey.set(key, row);
      this.#rows.push(row);
    }
    this.#set(row, address, address);
  }

  remove(row: Row, address: string): void {
    if (row.destinations.has(address)) this.#set(row, address, undefined);
  }

  /** Whether the last `transact` changed anything. */
  get touched(): boolean {
    return this.#undo.length > 0;
  }

  /** Keeps none of the edits if they throw, or push the group over one of Azure's limits. */
  transact<T>(edits: () => T): T {
    const before = { ...this.#totals };
    this.#undo = [];
    try {
      const result = edits();
      for (const [name, limit] of Object.entries(LIMITS) as [keyof typeof LIMITS, number][]) {
        if (this.#totals[name] <= Math.max(limit, before[name])) continue;
        throw new FairleadError(
          'quota',
          `the security group would have ${this.#totals[name]} ${name}, and Azure allows ${limit}`,
          {
            fix: 'Use fewer source ranges or ports, or remove rules from the group.',
          },
        );
      }
      return result;
    } catch (error) {
      this.rollBack();
      throw error;
    }
  }

  /** Takes back the last `transact`. */
  rollBack(): void {
    for (const undo of this.#undo.splice(0).reverse()) undo();
  }

  /** Whichever of a deny rule and a later allow rule is out of its place. */
  misplacedAt(address: string): Row[] {
    const { Deny = [], Allow = [] } = Object.groupBy(this.at(address), ({ shape }) => shape.access);
    // New allows count up from the first priority, and new denies down from the last; neither can pass the middle.
    const middle = (FIRST_PRIORITY + LAST_PRIORITY) / 2;
    return Deny.flatMap((deny) => {
      const priority = deny.priority ?? middle;
      const late = Allow.filter((allow) => (allow.priority ?? middle - 1) > priority);
      return priority < middle && late.length > 0 ? [deny] : late;
    });
  }

  /** The row gets a new priority, as if it were new. */
  reorder(row: Row): void {
    Object.assign(row, { priority: undefined, changed: true });
  }

  /** The group's rules in their old order, then the new ones. An untouched rule is the same object. */
  toRules(): SecurityRule[] {
    const rows = new Map(this.#rows.map((row) => [row.rule, row]));
    const staying = this.#original.filter((rule) => rows.get(rule)?.destinations.size !== 0);
    const names = new Set(staying.map(({ name }) => lower(name)));
    const used = new Set(
      staying
        .filter(({ properties }) => same(properties.direction, 'Inbound'))
        .map(({ properties }) => properties.priority),
    );
    const next = { Allow: FIRST_PRIORITY, Deny: LAST_PRIORITY };
    const finish = (row: Row): SecurityRule => {
      const { access } = row.shape;
      while (row.priority === undefined && used.has(next[access]))
        next[access] += access === 'Allow' ? 1 : -1;
      const priority = row.priority ?? next[access];
      used.add(priority);
      const addresses = [...row.destinations.values()].sort();
      const rule =
        row.rule ?? newRule(freeName(nameFor(row.shape, familyOf(addresses[0] ?? '')), names), row.shape);
      const [one, several] = addresses.length === 1 ? [addresses[0], []] : [undefined, addresses];
      return withProperties(rule, {
        priority,
        destinationAddressPrefix: one,
        destinationAddressPrefixes: several,
      });
    };
    const kept = staying.map((rule) => {
      const row = rows.get(rule);
      return row?.changed ? finish(row) : rule;
    });
    return [
      ...kept,
      ...this.#rows.filter(({ rule, destinations }) => !rule && destinations.size > 0).map(finish),
    ];
  }

  #rowsAt(address: string): Set<Row> {
    return cached(this.#byAddress, address, () => new Set());
  }

  #set(row: Row, address: string, spelling: string | undefined): void {
    const [before, changed] = [row.destinations.get(address), row.changed];
    const sign = spelling ? 1 : -1;
    if (row.destinations.size === (spelling ? 0 : 1)) this.#count(row.shape, sign);
    this.#totals.destinations += sign;
    if (spelling) row.destinations.set(address, spelling);
    else row.destinations.delete(address);
    this.#rowsAt(address)[spelling ? 'add' : 'delete'](row);
    row.changed = true;
    this.#undo.push(() => {
      this.#set(row, address, before);
      row.changed = changed;
    });
  }

  #count({ sources, ports }: Shape, sign: number): void {
    this.#totals.rules += sign;
    this.#totals.sources += sign * sources.length;
    this.#totals.ports += sign * ports.length;
  }
}

/** A rule that someone edited can hold the name of content that it no longer has. */
function freeName(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let copy = 2; taken.has(lower(name)); copy++) name = `${wanted}_${copy}`;
  taken.add(lower(name));
  return name;
}
