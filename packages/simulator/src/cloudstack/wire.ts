import { createHmac } from 'node:crypto';
import { isCidr } from '@fairlead/core';

/** The HTTP status of a CloudStack error is its error code. */
export class ApiError extends Error {
  readonly code: number;

  constructor(code: number, text: string) {
    super(text);
    this.code = code;
  }
}

export function fail(code: number, text: string): never {
  throw new ApiError(code, text);
}

/** Inside the wrapper that is named after the command. */
export function envelope(command: string, content: object, status = 200): Response {
  return Response.json({ [`${command.toLowerCase()}response`]: content }, { status });
}

export function errorReply(command: string, { code, message }: ApiError): Response {
  return envelope(command, { uuidList: [], errorcode: code, cserrorcode: 9999, errortext: message }, code);
}

export const timestamp = (ms: number) => new Date(ms).toISOString().replace(/\.\d+Z$/, '+0000');

/** The database layer cuts a longer text, and says nothing. */
export const stored = (text: string) => text.slice(0, 255);

/** A request's parameters. Their names match in any letter case. */
export class Parameters {
  readonly #sent: [string, string][];
  readonly #values: Map<string, string>;

  constructor(sent: Iterable<[string, string]>) {
    this.#sent = [...sent];
    this.#values = new Map(this.#sent.map(([name, value]) => [name.toLowerCase(), value]));
  }

  text(name: string, maxLength = 255): string | undefined {
    const value = this.#values.get(name);
    if (value === undefined) return undefined;
    if (/\p{Cc}/u.test(value))
      fail(431, `Received value containing illegal ASCII non-printable characters for ${name}`);
    return value.length > maxLength
      ? fail(431, `Value greater than max allowed length ${maxLength} for param: ${name}`)
      : value;
  }

  /** About what the record of a job takes to hold them. */
  get size(): number {
    return JSON.stringify(Object.fromEntries(this.#sent)).length;
  }

  required(name: string): string {
    return this.text(name) ?? fail(431, `Unable to execute API command due to missing parameter ${name}`);
  }

  flag(name: string): boolean | undefined {
    const value = this.text(name);
    return value === undefined ? undefined : value.toLowerCase() === 'true';
  }

  integer(name: string): number | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    return /^-?\d+$/.test(value) ? Number(value) : fail(431, `Unable to parse ${name}=${value} as a number`);
  }

  port(name: string): number {
    this.required(name);
    const port = this.integer(name) ?? 0;
    return port >= 1 && port <= 65535 ? port : fail(431, `${name} is an invalid value: ${port}`);
  }

  list(name: string): string[] | undefined {
    return this.text(name, Infinity)?.split(',').filter(Boolean);
  }

  cidrs(): string[] | undefined {
    return this.list('cidrlist')?.map((cidr) =>
      isCidr(cidr.trim()) ? cidr.trim() : fail(431, `Source cidrs formatting error ${cidr}`),
    );
  }

  /** `tags[0].key`, `tags[0].value` and so on. */
  tags(): [string, string | undefined][] {
    return [...this.#values.keys()]
      .filter((name) => /^tags\[\d+\]\.key$/.test(name))
      .map((name) => [
        stored(this.text(name, Infinity) ?? ''),
        this.text(name.replace(/key$/, 'value'), Infinity),
      ]);
  }

  /** Java's `URLEncoder` on the values, after sorting by the names as they were sent. */
  signature(secret: string): string {
    const escape = (byte: number) => {
      const character = String.fromCharCode(byte);
      return /[\w.*-]/.test(character) ? character : `%${byte.toString(16).padStart(2, '0')}`;
    };
    const signed = this.#sent
      .filter(([name]) => name.toLowerCase() !== 'signature')
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, value]) => `${name}=${Array.from(Buffer.from(value), escape).join('')}`);
    return createHmac('sha1', secret).update(signed.join('&').toLowerCase()).digest('base64');
  }
}
