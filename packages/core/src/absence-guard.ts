import type { Clock } from './clock.ts';

const ALWAYS_ALLOWED = 3;
const ALLOWED_SHARE = 0.25;
/** Longer than the drift sweep and the longest retry, so that a hold does not lapse between passes. */
const WINDOW_MS = 15 * 60_000;

/** When much seems to vanish at once, a wrong project or a sick API is likelier than real loss. */
export class AbsenceGuard {
  readonly #clock: Clock;
  readonly #missingAt = new Map<string, number>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  noteMissing(key: string): void {
    this.#missingAt.set(key, this.#clock.now());
  }

  /** For a false alarm. What was really missing goes on counting until the window passes. */
  notePresent(key: string): void {
    this.#missingAt.delete(key);
  }

  /** Whether over three, and over a quarter of the population, went missing within the window. */
  isMass(population: number): boolean {
    const oldest = this.#clock.now() - WINDOW_MS;
    for (const [key, at] of this.#missingAt) if (at < oldest) this.#missingAt.delete(key);
    return this.#missingAt.size > Math.max(ALWAYS_ALLOWED, population * ALLOWED_SHARE);
  }
}
