import { FairleadError } from '../errors.ts';

/** A template tag that keeps each value inside its own path segment: path`/ports/${id}`. */
export function path(literals: TemplateStringsArray, ...values: (string | number)[]): string {
  const segments = values.map((value) => {
    // These would address the collection or its parent, not one of its items.
    if (/^\.{0,2}$/.test(String(value))) {
      throw new FairleadError('invalid', `"${value}" is not an id, in ${literals.join('…')}`);
    }
    return encodeURIComponent(String(value).toWellFormed());
  });
  return String.raw({ raw: literals }, ...segments);
}

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

/** A list repeats its parameter; undefined leaves it out. */
export function withQuery(address: string | URL, query: Query = {}): URL {
  const url = new URL(address);
  for (const [name, value] of Object.entries(query)) {
    for (const item of [value ?? []].flat()) url.searchParams.append(name, String(item));
  }
  return url;
}

/** Resolves a link from a reply. Credentials go with it, so it must stay on the trusted origin. */
export function trustedLink(link: string, trusted: string | URL): URL {
  const { origin } = new URL(trusted);
  const url = URL.parse(link, String(trusted));
  if (url?.origin !== origin) {
    const target = url?.origin ?? 'an invalid address';
    throw new FairleadError('refused', `${origin} sent a link to ${target}; credentials are not sent there`);
  }
  return url;
}
