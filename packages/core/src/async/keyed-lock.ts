import { abortable } from './abort.ts';

/** Runs work under one key in order of arrival; different keys never wait for each other. Not re-entrant. */
export class KeyedLock {
  readonly #tails = new Map<string, Promise<unknown>>();

  async run<T>(key: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const before = this.#tails.get(key) ?? Promise.resolve();
    const mine = Promise.withResolvers<void>();
    const tail: Promise<unknown> = before
      .then(() => mine.promise)
      .then(() => this.#tails.get(key) === tail && this.#tails.delete(key));
    this.#tails.set(key, tail);
    try {
      await abortable(before, signal);
      return await work();
    } finally {
      mine.resolve();
    }
  }
}
