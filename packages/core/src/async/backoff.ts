export interface Backoff {
  firstMs: number;
  maxMs: number;
  /** The default is 2. */
  factor?: number;
}

/** The pause after `failures` failures in a row, with up to a quarter added so callers spread out. */
export function backoffMs({ firstMs, maxMs, factor = 2 }: Backoff, failures: number): number {
  return Math.min(firstMs * factor ** (failures - 1), maxMs) * (1 + Math.random() / 4);
}
