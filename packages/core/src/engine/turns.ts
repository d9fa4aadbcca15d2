import { KeyedLock } from '../async/keyed-lock.ts';

/** Sorted, so that two passes never wait for each other. */
const namesOf = ({ locks }: { locks: readonly string[] }) => [...new Set(locks)].sort();

/** Lets passes take turns on what their Services share, and tells each whether its reads are still good. */
export class Turns {
  readonly #lock = new KeyedLock();
  /** For each look that is under way: the names under which others have finished writing since it began. */
  readonly #looks = new Set<Set<string>>();

  /** Plans with no lock, so that waiting for the cloud holds nobody up, and runs the plan under the locks it names. */
  async planAndRun<Plan extends { locks: readonly string[] }, Result>(
    plan: () => Promise<Plan>,
    run: (plan: Plan) => Promise<Result>,
    signal: AbortSignal | undefined,
  ): Promise<Result> {
    const written = new Set<string>();
    this.#looks.add(written);
    try {
      let planned = await plan();
      for (;;) {
        const held = namesOf(planned);
        const work = async () => {
          if (held.some((name) => written.has(name))) {
            written.clear();
            planned = await plan();
          }
          if (namesOf(planned).join() !== held.join()) return undefined;
          this.#looks.delete(written);
          return { result: await run(planned).finally(() => this.#noteWritten(planned.locks)) };
        };
        const done = await held.reduceRight(
          (inner, name) => () => this.#lock.run(name, inner, signal),
          work,
        )();
        if (done) return done.result;
      }
    } finally {
      this.#looks.delete(written);
    }
  }

  #noteWritten(names: readonly string[]): void {
    for (const name of names) for (const look of this.#looks) look.add(name);
  }
}
