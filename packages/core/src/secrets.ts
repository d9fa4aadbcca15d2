const SHORTEST_SECRET = 4;
const VALUES_PER_NAME = 4;

/** The secrets in use, so that text from a server or a library can be shown without them. */
export class Secrets {
  readonly #recent = new Map<string, string[]>();

  /** A name keeps its last few values, so rotating tokens do not pile up. */
  protect(name: string, value: string | undefined): void {
    if (value === undefined || value.length < SHORTEST_SECRET) return;
    const others = (this.#recent.get(name) ?? []).filter((known) => known !== value);
    this.#recent.set(name, [value, ...others].slice(0, VALUES_PER_NAME));
  }

  /** Runs a trial of other credentials. If it fails, those in use are the newest again, so that none is pushed out. */
  async during(trial: () => Promise<void>): Promise<void> {
    const inUse = [...this.#recent].map(([name, [value]]) => ({ name, value }));
    try {
      await trial();
    } catch (error) {
      for (const { name, value } of inUse) this.protect(name, value);
      throw error;
    }
  }

  redact(text: string): string {
    return [...this.#recent.values()]
      .flat()
      .flatMap(spellings)
      .sort((a, b) => b.length - a.length)
      .reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
  }
}

/** A server that echoes a request does so as it travelled: in a URL, a form or JSON. */
function spellings(secret: string): string[] {
  const inForm = new URLSearchParams({ v: secret }).toString().slice('v='.length);
  return [secret, encodeURIComponent(secret.toWellFormed()), inForm, JSON.stringify(secret).slice(1, -1)];
}
