/** Records by id, in the order of their creation. */
export class Table<T extends { id: string }> {
  readonly #records = new Map<string, T>();
  readonly #indexes = new Map<keyof T, Map<unknown, Set<T>>>();
  readonly #ranks = new Map<string, number>();

  constructor(...indexed: (keyof T)[]) {
    for (const key of indexed) this.#indexes.set(key, new Map());
  }

  get size(): number {
    return this.#records.size;
  }

  all(): T[] {
    return [...this.#records.values()];
  }

  get(id: string | null | undefined): T | undefined {
    return this.#records.get(id ?? '');
  }

  /** Its place in the order of creation, which outlives it as a marker for paging. */
  rank(id: string): number | undefined {
    return this.#ranks.get(id);
  }

  where<K extends keyof T>(key: K, value: T[K]): T[] {
    const index = this.#indexes.get(key);
    return index ? [...(index.get(value) ?? [])] : this.all().filter((record) => record[key] === value);
  }

  /** No fewer than the records that a query can match, found by index where it names one. */
  candidates(query: URLSearchParams): T[] {
    if (query.has('id')) return [...new Set(query.getAll('id'))].flatMap((id) => this.get(id) ?? []);
    for (const [key, index] of this.#indexes) {
      const values = new Set(query.getAll(String(key)));
      if (values.size > 0) return [...values].flatMap((value) => [...(index.get(value) ?? [])]);
    }
    return this.all();
  }

  add(record: T): T {
    this.#records.set(record.id, record);
    this.#ranks.set(record.id, this.#ranks.size);
    this.#index(record);
    return record;
  }

  /** The way to change a key that points to another record, such as a floating IP's `port_id`. */
  update(record: T, changes: Partial<T>): T {
    const moves = [...this.#indexes.keys()].some((key) => key in changes && changes[key] !== record[key]);
    if (moves) this.#unindex(record);
    Object.assign(record, changes);
    if (moves) this.#index(record);
    return record;
  }

  delete(record: T): void {
    this.#records.delete(record.id);
    this.#unindex(record);
  }

  #index(record: T): void {
    for (const [key, index] of this.#indexes)
      index.set(record[key], (index.get(record[key]) ?? new Set<T>()).add(record));
  }

  #unindex(record: T): void {
    for (const [key, index] of this.#indexes) {
      const records = index.get(record[key]);
      records?.delete(record);
      if (records?.size === 0) index.delete(record[key]);
    }
  }
}
