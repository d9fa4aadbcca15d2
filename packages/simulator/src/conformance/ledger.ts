import assert from 'node:assert/strict';
import type { OwnedResource } from '@fairlead/core';
import type { SimulatedCloud, SimulatedResource } from '../cloud.ts';
import { isSame, keyOf, snapshot } from './referee.ts';

/** How many resources there are of each kind. */
type Census = Record<string, number>;

function holdsAddress({ state }: SimulatedResource, address: string | undefined): boolean {
  return JSON.stringify(state ?? null).includes(`"${address}"`);
}

interface Sources {
  simulator: SimulatedCloud;
  foreign: ReadonlyMap<string, string>;
  mayLeak: readonly string[];
  listOwned(): Promise<OwnedResource[]>;
}

/** Accounts for every resource in the cloud, to find duplicates and leaks. */
export class Ledger {
  readonly #sources: Sources;
  /** What was there before us, or is the user's. It may be used, and must end as it began. */
  readonly #borrowed: Map<string, string>;
  /** Kept addresses and declared leaks. */
  readonly #excused = new Set<string>();
  readonly #keepable = new Set<string>();
  /** How many were injected since the last census. */
  faults = 0;

  constructor(sources: Sources) {
    this.#sources = sources;
    this.#borrowed = snapshot(sources.simulator.resources());
  }

  reserveAddress(): string {
    const { simulator } = this.#sources;
    const address = simulator.meddle.reserveAddress();
    const holders = simulator.resources().filter((resource) => holdsAddress(resource, address));
    for (const [key, state] of snapshot(holders)) this.#borrowed.set(key, state);
    return address;
  }

  isAllocated(address: string | undefined): boolean {
    return this.#sources.simulator.resources().some((resource) => holdsAddress(resource, address));
  }

  /** Whether it is the user's: reserved by hand, or kept. */
  isBorrowed(address: string): boolean {
    return (
      this.#keepable.has(address) || this.#borrowed.values().some((state) => state.includes(`"${address}"`))
    );
  }

  /** The address may outlive its Service from now on. Only what is then still left of it is excused. */
  allowKeeping(address: string): void {
    this.#keepable.add(address);
  }

  /** The address is still allocated, and rightly so. */
  expectKept(address: string | undefined): void {
    const holders = this.#sources.simulator.resources().filter((resource) => holdsAddress(resource, address));
    assert.equal(holders.length, 1, `promise 1: ${address} must outlive its Service, with nothing on it`);
    for (const holder of holders) this.#excused.add(keyOf(holder));
  }

  /** Counts what the backend made, apart from declared leaks. Each needs a fault, and one fault excuses one. */
  async census(): Promise<Census> {
    const { simulator, foreign, mayLeak } = this.#sources;
    const isOurs = (key: string) => !this.#borrowed.has(key) && !foreign.has(key) && !this.#excused.has(key);
    const isKeepable = (resource: SimulatedResource) =>
      [...this.#keepable].some((address) => holdsAddress(resource, address));
    const ours = () => simulator.resources().filter((one) => isOurs(keyOf(one)) && !isKeepable(one));
    const candidates = this.faults > 0 ? ours().filter(({ kind }) => mayLeak.includes(kind)) : [];
    const listed = candidates.length > 0 ? await this.#sources.listOwned() : [];
    const suspects = listed.filter(({ standing }) => standing === 'suspect');
    const leaked = candidates.filter((resource) =>
      suspects.some(({ id, address }) => id === resource.id || holdsAddress(resource, address)),
    );
    assert.ok(
      leaked.length <= this.faults,
      `promise 4: ${this.faults} faults left ${leaked.length} suspects`,
    );
    for (const resource of leaked) this.#excused.add(keyOf(resource));
    this.faults = 0;

    const census: Census = {};
    for (const { kind } of ours()) census[kind] = (census[kind] ?? 0) + 1;
    return census;
  }

  async expectNothingLeft(): Promise<void> {
    for (const address of this.#keepable) this.expectKept(address);
    expectNoMore(await this.census(), {});
    const now = snapshot(this.#sources.simulator.resources());
    for (const [key, state] of this.#borrowed) {
      const message = `promise 1: ${key} was ${state}, and is left as ${now.get(key) ?? 'nothing'}`;
      assert.ok(isSame(now.get(key), state), message);
    }
  }
}

export function expectNoMore(actual: Census, needed: Census): void {
  const excess = Object.entries(actual)
    .filter(([kind, count]) => count > (needed[kind] ?? 0))
    .map(([kind, count]) => `${count} of ${kind} where ${needed[kind] ?? 0} would do`);
  assert.ok(excess.length === 0, `promise 4: duplicated or leaked: ${excess.join(', ')}`);
}
