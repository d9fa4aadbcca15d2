import { canonicalCidr, familyOf, type IpFamily } from '@fairlead/core';

interface Span {
  first: bigint;
  last: bigint;
}

export const BITS = { IPv4: 32, IPv6: 128 };
export const prefixOf = (cidr: string) => Number(cidr.split('/')[1]);

/** An address is written in groups of these many bits, in this base. */
const NOTATION = {
  IPv4: { separator: '.', groupBits: 8n, radix: 10, groups: 4 },
  IPv6: { separator: ':', groupBits: 16n, radix: 16, groups: 8 },
};

function spanOf(cidr: string): Span {
  const family = familyOf(cidr);
  const { separator, groupBits, radix, groups } = NOTATION[family];
  const [address = ''] = canonicalCidr(cidr).split('/');
  const [head = [], tail = []] = address.split('::').map((half) => half.split(separator).filter(Boolean));
  const zeros = Array<string>(groups - head.length - tail.length).fill('0');
  const first = [...head, ...zeros, ...tail].reduce(
    (sum, group) => (sum << groupBits) + BigInt(parseInt(group, radix)),
    0n,
  );
  return { first, last: first + (1n << BigInt(BITS[family] - prefixOf(cidr))) - 1n };
}

function cidrAt(first: bigint, prefix: number, family: IpFamily): string {
  const { separator, groupBits, radix, groups } = NOTATION[family];
  const groupAt = (index: number) => (first >> (groupBits * BigInt(groups - 1 - index))) % (1n << groupBits);
  const address = Array.from({ length: groups }, (_, index) => groupAt(index).toString(radix)).join(
    separator,
  );
  return canonicalCidr(`${address}/${prefix}`);
}

/** Hands out parts of one range, of any size, that overlap nothing that is taken. */
export class RangePool {
  readonly cidr: string;
  readonly family: IpFamily;
  readonly #whole: Span;
  /** Sorted by their first address. They may overlap, and a range that two hold is here twice. */
  readonly #taken: Span[] = [];
  /** The search goes on from the last range given, so that a freed one rests while its routes and pods go. */
  #cursor: bigint;

  constructor(cidr: string) {
    this.cidr = cidr;
    this.family = familyOf(cidr);
    this.#whole = spanOf(cidr);
    this.#cursor = this.#whole.first;
  }

  /** A range of the other family, or outside the pool, is in nobody's way. */
  take(cidr: string): void {
    if (familyOf(cidr) !== this.family) return;
    const span = spanOf(cidr);
    this.#taken.splice(this.#taken.findLastIndex(({ first }) => first <= span.first) + 1, 0, span);
  }

  free(cidr: string): void {
    if (familyOf(cidr) !== this.family) return;
    const span = spanOf(cidr);
    const index = this.#taken.findLastIndex(({ first, last }) => first === span.first && last === span.last);
    if (index >= 0) this.#taken.splice(index, 1);
  }

  /** A free range with this prefix length, which is not taken yet. Undefined when there is none. */
  next(prefix: number): string | undefined {
    const size = 1n << BigInt(BITS[this.family] - prefix);
    const first = this.#gapFrom(this.#cursor, size) ?? this.#gapFrom(this.#whole.first, size);
    if (first === undefined) return undefined;
    this.#cursor = first + size;
    return cidrAt(first, prefix, this.family);
  }

  #gapFrom(start: bigint, size: bigint): bigint | undefined {
    const aligned = (address: bigint) => ((address + size - 1n) / size) * size;
    let candidate = aligned(start);
    for (const { first, last } of this.#taken) {
      if (last < candidate) continue;
      if (first >= candidate + size) break;
      candidate = aligned(last + 1n);
    }
    return candidate + size - 1n <= this.#whole.last ? candidate : undefined;
  }
}
