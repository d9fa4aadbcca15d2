import type { Clock } from './clock.ts';

const ALWAYS_ALLOWED = 3;
const ALLOWED_SHARE = 0.25;
const QUARTER_HOUR_MS = 15 * 60_000;

export interface AbsenceOptions {
  /** Absences that began this close together count as one event. */
  windowMs?: number;
  /** How long after an absence began it is believed, however many came with it. */
  holdMs?: number;
}

interface Absence {
  firstAt: number;
  lastAt: number;
  /** It was acted on. It still counts towards a mass, and a new absence under its key starts afresh. */
  settled: boolean;
}

/** When much seems to vanish at once, a wrong project or a sick API is likelier than real loss. */
export class AbsenceGuard {
  readonly #clock: Clock;
  readonly #windowMs: number;
  readonly #holdMs: number;
  readonly #absences = new Map<string, Absence>();

  constructor(clock: Clock, { windowMs = QUARTER_HOUR_MS, holdMs = QUARTER_HOUR_MS }: AbsenceOptions = {}) {
    this.#clock = clock;
    this.#windowMs = windowMs;
    this.#holdMs = holdMs;
  }

  /** Call it at every look that finds the thing missing, and for all such things before asking about any. */
  noteMissing(key: string): void {
    const now = this.#clock.now();
    const known = this.#absences.get(key);
    const goesOn = known && !known.settled && !this.#isStale(known, now);
    this.#absences.set(key, { firstAt: goesOn ? known.firstAt : now, lastAt: now, settled: false });
  }

  /** For a false alarm, or an absence that other evidence explains. It no longer counts. */
  notePresent(key: string): void {
    this.#absences.delete(key);
  }

  /** The absence was acted on, and the thing may come back under the same key. */
  noteSettled(key: string): void {
    const known = this.#absences.get(key);
    if (known) known.settled = true;
  }

  /**
   * How much longer an absence is not believed, or 0 if it is. It is held when over three things, and over a
   * quarter of the population, went missing together.
   */
  heldForMs(key: string, population: number): number {
    const now = this.#clock.now();
    const own = this.#absences.get(key);
    if (!own) return 0;
    let together = 0;
    for (const [other, absence] of this.#absences) {
      if (this.#isStale(absence, now)) this.#absences.delete(other);
      else if (Math.abs(absence.firstAt - own.firstAt) <= this.#windowMs) together++;
    }
    const isMass = together > Math.max(ALWAYS_ALLOWED, population * ALLOWED_SHARE);
    return isMass ? Math.max(0, own.firstAt + this.#holdMs - now) : 0;
  }

  #isStale({ lastAt }: Absence, now: number): boolean {
    return now - lastAt > this.#windowMs + this.#holdMs;
  }
}
