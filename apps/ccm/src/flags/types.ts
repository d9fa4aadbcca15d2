import { FairleadError, values, type ValueType } from '@fairlead/core';
import { checkClusterId } from '@fairlead/core/internal';

/** Go's spellings too. A blank is refused: `--delete=` must not pass for either answer. */
export const boolean: ValueType<boolean> = {
  name: 'boolean',
  keepsBlank: true,
  parse: (text) => (/^[tf]$/i.test(text) ? /t/i.test(text) : values.boolean.parse(text)),
};

/** Comma-separated and repeatable. A blank is the empty list, not the default. */
export const list = <T>(item: ValueType<T>): ValueType<T[]> => ({
  name: `list of ${item.name}`,
  keepsBlank: true,
  parse: (text) => text.split(',').flatMap((part) => (part.trim() === '' ? [] : [item.parse(part.trim())])),
  merge: (earlier, later) => [...earlier, ...later],
});

export const file: ValueType<string> = { ...values.text, name: 'file' };
export const folder: ValueType<string> = { ...values.text, name: 'folder' };
export const clusterId: ValueType<string> = { name: 'id', parse: checkClusterId };

function aboveZero(name: string, parse: (text: string) => number): ValueType<number> {
  return {
    name,
    parse(text) {
      const value = parse(text);
      if (value > 0 && Number.isFinite(value)) return value;
      throw new FairleadError('invalid', `"${text}" is not a ${name} above zero`);
    },
  };
}

/** A prefix length. Go's flags take 0 for "not set". */
export const mask = (bits: number): ValueType<number | undefined> => ({
  name: 'integer',
  parse: (text) => values.integer(0, bits).parse(text) || undefined,
});

export const rate = aboveZero('number', Number);
export const period = aboveZero('duration', (text) => values.duration.parse(text));

/** For a flag that would narrow what the program may do, in a way that it cannot honour. */
export const refused = <T>(type: ValueType<T>, fix: string): ValueType<T> => ({
  ...type,
  parse(text) {
    const value = type.parse(text);
    if (value) throw new FairleadError('config', 'this is not supported, and is not safe to ignore', { fix });
    return value;
  },
});
