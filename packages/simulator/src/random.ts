import { hash } from 'node:crypto';

/** Seeded values. A labelled draw does not depend on the order in which requests arrive. */
export class Random {
  readonly #seed: number;
  #draws = 0;

  constructor(seed: number) {
    this.#seed = seed;
  }

  hex(label = `#${this.#draws++}`): string {
    return hash('md5', `${this.#seed}/${label}`);
  }

  /** From 0 up to 1. */
  fraction(label?: string): number {
    return parseInt(this.hex(label).slice(0, 12), 16) / 16 ** 12;
  }

  uuid(): string {
    return this.hex().replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, rank: this.fraction() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  }
}
