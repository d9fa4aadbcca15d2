import { createHmac } from 'node:crypto';

/** Java's `URLEncoder`, with `%20` for a space. It differs from `encodeURIComponent` in these five characters. */
function encode(value: string): string {
  return encodeURIComponent(value.toWellFormed()).replace(
    /[!'()~]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  );
}

/** The server sorts by the names as they were sent, and encodes only the values. */
export function sign(parameters: Readonly<Record<string, string>>, secretKey: string): string {
  const pairs = Object.entries(parameters)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, value]) => `${name}=${encode(value)}`);
  return createHmac('sha1', secretKey).update(pairs.join('&').toLowerCase()).digest('base64');
}
