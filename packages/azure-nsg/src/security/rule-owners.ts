import { type Mark, type Tags } from '@fairlead/core';
import { cached, isLibraryOwned } from '@fairlead/core/internal';
import { marksOf, untag } from '../tags.ts';
import type { Destination } from './access.ts';

const ENTRIES = 'fairlead-entries-';

export const nodeSetOf = (mark: Mark) => (isLibraryOwned(mark) ? mark.uid : mark.clusterId);

const encode = (destinations: readonly Destination[]) =>
  destinations
    .map(
      ({ nodes, addresses, slots }) => `${nodes ? 'nodes' : 'address'}|${addresses.join()}|${slots.join()}`,
    )
    .sort()
    .join(' ');

function decode(text: string): Destination[] {
  return text.split(' ').map((part) => {
    const [kind, addresses = '', slots = ''] = part.split('|');
    return { nodes: kind === 'nodes', addresses: addresses.split(','), slots: slots.split(',') };
  });
}

/**
 * Whose entries are where, for those that nothing else would lead back to: node ports, and private, borrowed
 * or shared addresses. It lives in the group's tags, so it changes in the same write as the entries.
 */
export class RuleOwners {
  readonly #tags: Tags;
  readonly #records = new Map<string, Destination[]>();
  readonly #edits = new Map<string, Tags | undefined>();
  readonly #holders = new Map<string, Map<string, string[]>>();

  constructor(tags: Tags) {
    this.#tags = tags;
    for (const [key, value] of Object.entries(tags)) {
      if (key.startsWith(ENTRIES)) this.#index(key.slice(ENTRIES.length), decode(value));
    }
  }

  get edited(): boolean {
    return this.#edits.size > 0;
  }

  of(uid: string): Destination[] {
    return this.#records.get(uid) ?? [];
  }

  /** The slots that other Services hold at an address. Undefined when none is there. */
  othersAt(address: string, uids: readonly string[]): Set<string> | undefined {
    const others = [...(this.#holders.get(address) ?? [])].filter(([uid]) => !uids.includes(uid));
    return others.length > 0 ? new Set(others.flatMap(([, slots]) => slots)) : undefined;
  }

  /** The Services that have entries on a set of nodes. A cluster's id names its set, and a program's UID its targets. */
  onNodes(nodeSet: string): string[] {
    return marksOf({ tags: this.#tags }).flatMap((mark) =>
      nodeSetOf(mark) === nodeSet && this.of(mark.uid).some(({ nodes }) => nodes) ? mark.uid : [],
    );
  }

  nodeAddresses(nodeSet: string): string[] {
    const records = this.onNodes(nodeSet).flatMap((uid) => this.of(uid));
    return [...new Set(records.flatMap(({ nodes, addresses }) => (nodes ? addresses : [])))];
  }

  holds(uid: string, destinations: Destination[], mark: Tags = {}): boolean {
    if (destinations.length === 0) return this.of(uid).length === 0;
    return Object.entries({ ...mark, [ENTRIES + uid]: encode(destinations) }).every(
      ([key, value]) => this.#tags[key] === value,
    );
  }

  /** Without `mark`, the Service keeps the one that it has. */
  set(uid: string, destinations: Destination[], mark?: Tags): void {
    if (destinations.length === 0 && !this.#records.has(uid)) return;
    for (const address of this.of(uid).flatMap(({ addresses }) => addresses))
      this.#holders.get(address)?.delete(uid);
    this.#index(uid, destinations);
    this.#edits.set(
      uid,
      destinations.length === 0
        ? undefined
        : { ...this.#edits.get(uid), ...mark, [ENTRIES + uid]: encode(destinations) },
    );
  }

  toTags(): Tags {
    if (!this.edited) return this.#tags;
    const leaving = [...this.#edits].flatMap(([uid, tags]) => (tags ? [] : uid));
    return Object.assign({}, untag(this.#tags, leaving), ...this.#edits.values()) as Tags;
  }

  #index(uid: string, destinations: Destination[]): void {
    this.#records.set(uid, destinations);
    for (const { addresses, slots } of destinations) {
      for (const address of addresses)
        cached(this.#holders, address, () => new Map<string, string[]>()).set(uid, slots);
    }
  }
}
