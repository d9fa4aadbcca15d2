/** No reply counts as slow or as overdue before this. */
const LEAST_MS = 1000;
const SLOW_FACTOR = 4;
const OVERDUE_FACTOR = 3;

/** How long each kind of request has taken lately. */
export class Latencies {
  /** The shortest falls at once and rises slowly, so it follows the unloaded server. The longest does the reverse. */
  readonly #known = new Map<string, { shortest: number; longest: number }>();

  /** Notes a reply, and says whether it was much slower than an unloaded server's. */
  noteReply(operation: string, ms: number): { isSlow: boolean } {
    const { shortest, longest } = this.#known.get(operation) ?? { shortest: ms, longest: ms };
    const towards = (old: number) => old + (ms - old) / 20;
    this.#known.set(operation, {
      shortest: Math.min(ms, towards(shortest)),
      longest: Math.max(ms, towards(longest)),
    });
    return { isSlow: ms > Math.max(LEAST_MS, shortest * SLOW_FACTOR) };
  }

  /** After this long, a request is likelier to hang than to be answered. */
  overdueMs(operation: string): number {
    return Math.max(LEAST_MS, (this.#known.get(operation)?.longest ?? 0) * OVERDUE_FACTOR);
  }
}
