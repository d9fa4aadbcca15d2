import { FairleadError } from '../errors.ts';
import { closest, printable } from '../text.ts';
import type { IniSchema } from './ini.ts';
import type { Setting, SettingInputs, Settings } from './settings.ts';
import { formatValue } from './values.ts';

/** A config as a typed object: each section's keys, under the names that the declarations give them. */
export type IniInput<S extends IniSchema> = {
  [Name in keyof S['sections']]?: S['sections'][Name] extends { labelled: true }
    ? Record<string, SettingInputs<S['sections'][Name]['keys']>>
    : SettingInputs<S['sections'][Name]['keys']>;
};

/** Pairs each value that is set with its declaration. A name that nothing declares is an error. */
export function declaredEntries<D>(
  declared: Record<string, D>,
  given: object,
  where: string,
): [D, unknown, string][] {
  return Object.entries(given).flatMap(([name, value]: [string, unknown]): [D, unknown, string][] => {
    const declaration = Object.hasOwn(declared, name) ? declared[name] : undefined;
    if (declaration !== undefined) return value === undefined ? [] : [[declaration, value, name]];
    const guess = closest(name, Object.keys(declared));
    const fix = guess
      ? `Did you mean ${guess}?`
      : `It takes ${Object.keys(declared).join(', ') || 'nothing'}.`;
    throw new FairleadError('invalid', `${where} has no "${printable(name, 80)}"`, { fix });
  });
}

const quote = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

function linesOf(heading: string, keys: Settings, given: object): string[] {
  const line = ({ key, type }: Setting, value: unknown) => `${key} = ${quote(formatValue(type, value))}`;
  const lines = declaredEntries(keys, given, `the config's section ${heading}`).flatMap(([setting, value]) =>
    setting.type.merge && Array.isArray(value)
      ? value.map((one) => line(setting, [one]))
      : line(setting, value),
  );
  return [`[${heading}]`, ...lines];
}

/** The text that `readIni` reads as this object, so that both forms pass the same checks. */
export function writeIni<S extends IniSchema>(schema: S, config: IniInput<S>): string {
  return declaredEntries(schema.sections, config, 'the config')
    .flatMap(([{ keys, labelled }, section, name]) =>
      labelled
        ? Object.entries(section as Record<string, object>).flatMap(([label, given]) =>
            linesOf(`${name} ${quote(label)}`, keys, given),
          )
        : linesOf(name, keys, section as object),
    )
    .join('\n');
}
