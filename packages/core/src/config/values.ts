import { FairleadError } from '../errors.ts';
import { canonicalCidr, canonicalIp } from '../ip.ts';
import { printable } from '../text.ts';

/** How the text of an annotation, a config key or a flag becomes a value. */
export interface ValueType<T> {
  /** As the reference pages show it. */
  name: string;
  /** Throws an `invalid` error that names the cause. */
  parse(text: string): T;
  /** The text that `parse` reads as this value. The default suits text, numbers, booleans and lists of them. */
  format?(value: T): string;
  /** Blank text reaches `parse`. Otherwise it means "not set". */
  keepsBlank?: boolean;
  /** Never shown, and never cut at a comment mark. */
  secret?: boolean;
  /** Joins the values of a repeated key. Otherwise the last one wins. */
  merge?(earlier: T, later: T): T;
}

export function formatValue<T>(type: ValueType<T>, value: T): string {
  return type.format?.(value) ?? String(value);
}

function reject(text: string, expected: string): never {
  throw new FairleadError('invalid', `"${printable(text, 80)}" is not ${expected}`);
}

const UNIT_MS = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})(ns|us|µs|μs|ms|s|m|h)/gy;
/** Node's timers fire at once beyond this. */
const LONGEST_MS = 2 ** 31 - 1;

/** A Go duration, such as `1m30s`, in milliseconds. */
export function parseDuration(text: string): number {
  if (text === '0') return 0;
  const parts = [...text.matchAll(DURATION_PART)];
  if (text === '' || parts.map(([part]) => part).join('') !== text) {
    reject(text, 'a duration with a unit, such as 5s or 1m30s');
  }
  const ms = parts.reduce((sum, [, n, unit]) => sum + Number(n) * UNIT_MS[unit as keyof typeof UNIT_MS], 0);
  return ms <= LONGEST_MS ? ms : reject(text, 'a duration of 596h or less');
}

const text: ValueType<string> = { name: 'text', parse: (value) => value };

export const values = {
  text,
  /** Text where blank is a value, which overrides a default. */
  textOrBlank: { ...text, keepsBlank: true } as ValueType<string>,
  secret: { ...text, name: 'secret', secret: true } as ValueType<string>,
  duration: {
    name: 'duration',
    parse: (value) => parseDuration(value.trim()),
    format: (ms) => `${ms}ms`,
  } as ValueType<number>,
  ip: { name: 'IP address', parse: (value) => canonicalIp(value.trim()) } as ValueType<string>,
  cidr: { name: 'CIDR', parse: (value) => canonicalCidr(value.trim()) } as ValueType<string>,

  /** As a Service's status takes it. Kubernetes reads a name of digits and dots as an address, and refuses it. */
  hostname: {
    name: 'host name',
    parse(value) {
      const name = value.trim().toLowerCase();
      const labelsFit = name.split('.').every((label) => /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(label));
      return labelsFit && name.length <= 253 && !/^[\d.]+$/.test(name) ? name : reject(value, 'a DNS name');
    },
  } as ValueType<string>,

  boolean: {
    name: 'boolean',
    parse(value) {
      if (/^(true|yes|on|1)$/i.test(value.trim())) return true;
      return /^(false|no|off|0)$/i.test(value.trim()) ? false : reject(value, 'true or false');
    },
  } as ValueType<boolean>,

  url: {
    name: 'URL',
    parse(value) {
      const url = URL.parse(value.trim());
      if (url && /^https?:$/.test(url.protocol)) return value.trim();
      // The text is not shown: a URL can hold a password.
      throw new FairleadError('invalid', 'it is not an http:// or https:// URL');
    },
  } as ValueType<string>,

  integer: (min: number, max = 2 ** 31 - 1): ValueType<number> => ({
    name: 'integer',
    parse(value) {
      const number = /^[+-]?\d+$/.test(value.trim()) ? Number(value) : NaN;
      return number >= min && number <= max ? number : reject(value, `a whole number from ${min} to ${max}`);
    },
  }),

  /** Text of one form, which `name` names. */
  matching: (name: string, form: RegExp): ValueType<string> => ({
    name,
    parse: (value) => (form.test(value.trim()) ? value.trim() : reject(value, `a ${name}`)),
  }),

  /** Any letter case is read as the choice's own spelling. */
  oneOf: <const Choice extends string>(...choices: Choice[]): ValueType<Choice> => ({
    name: choices.join(', '),
    parse: (value) =>
      choices.find((choice) => choice.toLowerCase() === value.trim().toLowerCase()) ??
      reject(value, `one of ${choices.join(', ')}`),
  }),

  /** Comma-separated, without repeats. */
  list: <T>(item: ValueType<T>): ValueType<T[]> => ({
    name: `list of ${item.name}`,
    parse: (value) => [...new Set(value.split(',').map((part) => item.parse(part.trim())))],
  }),

  /** A config key that may be given several times. */
  repeated: <T>(item: ValueType<T>): ValueType<T[]> => ({
    name: `${item.name}, repeatable`,
    format: (items) => items.map((one) => formatValue(item, one)).join(),
    parse: (value) => [item.parse(value)],
    merge: (earlier, later) => [...earlier, ...later],
  }),
};
