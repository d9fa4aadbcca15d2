import { isCidr, isIp } from '@fairlead/core';

export type Json = Record<string, unknown>;
type Check = (value: unknown) => boolean;

export interface Field {
  check: Check;
  /** The value when a create leaves it out. */
  initial?: unknown;
  required?: boolean;
  /** The one kind of request that may hold it. */
  only?: 'create' | 'update';
  /** The Octavia minor version that brought it. */
  since?: number;
}

export type Fields = Record<string, Field>;

export const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const textThat = (check: (text: string) => boolean) => (value: unknown) =>
  typeof value === 'string' && check(value);

export const is = {
  text: textThat((text) => text.length <= 255),
  uuid: textThat((text) => /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(text)),
  ip: textThat(isIp),
  range: textThat((text) => isCidr(text) || isIp(text)),
  boolean: (value: unknown) => typeof value === 'boolean',
  object: isObject,
  integer:
    (min: number, max = 2 ** 31 - 1): Check =>
    (value) =>
      Number.isInteger(value) && Number(value) >= min && Number(value) <= max,
  oneOf: (...values: unknown[]): Check => values.includes.bind(values),
  listOf:
    (check: Check): Check =>
    (value) =>
      Array.isArray(value) && value.every((item) => check(item)),
  nullOr:
    (check: Check): Check =>
    (value) =>
      value === null || check(value),
};

export const optional = (check: Check, initial?: unknown, since?: number): Field => ({
  check,
  initial,
  since,
});
export const required = (check: Check): Field => ({ check, required: true });
export const fixed = (field: Field): Field => ({ ...field, only: 'create' });

export const named = { name: optional(is.text, ''), description: optional(is.text, '') };
export const adminState = { admin_state_up: optional(is.boolean, true) };

/** How a service words its refusals of a body. */
export interface Dialect {
  unknown(key: string): never;
  misplaced(key: string, mode: 'create' | 'update'): never;
  missing(key: string): never;
  invalid(key: string, value: unknown): never;
  /** Null asks for the default, instead of being a value. */
  nullResets?: boolean;
  version?: number;
}

/** Checks a body against its fields. A create gets the initial values of what it leaves out. */
export function accept<T>(input: Json, fields: Fields, mode: 'create' | 'update', dialect: Dialect): T {
  const result: Json = {};
  for (const [key, value] of Object.entries(input)) {
    const field = Object.hasOwn(fields, key) ? fields[key] : undefined;
    if (!field || (field.since ?? 0) > (dialect.version ?? 0)) return dialect.unknown(key);
    if (field.only && field.only !== mode) dialect.misplaced(key, mode);
    if (value === null && dialect.nullResets) {
      if (field.initial !== undefined) result[key] = field.initial;
    } else result[key] = field.check(value) ? value : dialect.invalid(key, value);
  }
  if (mode === 'update') return result as T;
  for (const key in fields) {
    const field = fields[key];
    if (!field || key in result) continue;
    if (field.required) dialect.missing(key);
    if (field.initial !== undefined) result[key] = field.initial;
  }
  return result as T;
}

export function pick(record: object, keys: readonly string[]): Json {
  const result: Json = {};
  for (const key of keys) if (Object.hasOwn(record, key)) result[key] = (record as Json)[key];
  return result;
}

export function omit(record: object, keys: readonly string[]): Json {
  const result: Json = {};
  for (const key in record) if (!keys.includes(key)) result[key] = (record as Json)[key];
  return result;
}

export const references = (records: { id: string }[]) => records.map(({ id }) => ({ id }));
