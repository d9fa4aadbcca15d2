import { configError, FairleadError } from '../errors.ts';
import { closest } from '../text.ts';
import { parseIni, type IniEntry } from './ini-syntax.ts';
import { defaultValues, isUnset, type Setting, type Settings, type SettingValues } from './settings.ts';

export interface SectionSchema {
  keys: Settings;
  /** Written `[Name "label"]`, any number of times. */
  labelled?: true;
}

export interface IniSchema {
  /** By the name that the file uses. */
  sections: Record<string, SectionSchema>;
  /** Sections (`BlockStorage`) and keys (`Global.secret-name`) that old files hold and nothing reads. */
  retired?: readonly string[];
}

export interface IniConfig<S extends IniSchema> {
  sections: {
    [Name in keyof S['sections']]: S['sections'][Name] extends { labelled: true }
      ? Map<string, SettingValues<S['sections'][Name]['keys']>>
      : SettingValues<S['sections'][Name]['keys']>;
  };
  /** Each begins with the file, and the line where it has one. */
  warnings: string[];
  /** Where a key was given a value; undefined if it was not. */
  lineOf(section: keyof S['sections'] & string, key: string): number | undefined;
}

type Values = Record<string, unknown>;

const fold = (name: string) => name.toLowerCase().replaceAll('_', '-');

function didYouMean(name: string, known: Iterable<string>): string {
  const guess = closest(name, known);
  return guess === undefined ? '' : `; did you mean ${guess}?`;
}

/** Reads cloud.conf text against its declared keys. A bad value throws; an unknown key warns. */
export function readIni<const S extends IniSchema>(text: string, file: string, schema: S): IniConfig<S> {
  const declared = Object.entries(schema.sections);
  const sections: Record<string, Values | Map<string, Values>> = Object.fromEntries(
    declared.map(([name, { keys, labelled }]) => [name, labelled ? new Map() : defaultValues(keys)]),
  );
  const warnings: string[] = [];
  const lines = new Map<string, number>();
  const retiredNames = new Set(schema.retired?.map(fold));
  const retiredSeen = new Set<string>();
  const ignore = (line: number, name: string, warning: string) =>
    retiredNames.has(fold(name)) ? retiredSeen.add(name) : warnings.push(`${file}:${line}: ${warning}`);

  for (const { name: written, subsection, line, entries } of parseIni(text, file)) {
    const [name, section] = declared.find(([known]) => fold(known) === fold(written)) ?? [];
    if (name === undefined || !section) {
      ignore(
        line,
        written,
        `unknown section [${written}] is ignored${didYouMean(written, Object.keys(sections))}`,
      );
      continue;
    }
    if ((subsection === undefined) === Boolean(section.labelled)) {
      throw configError(file, line, `write this section as [${name}${section.labelled ? ' "name"' : ''}]`);
    }
    const target = valuesOf(sections[name] ?? {}, subsection ?? '', section.keys);
    const settings = Object.entries(section.keys);
    for (const entry of entries) {
      const [field, setting] =
        settings.find(([, { key, aliases = [] }]) => [key, ...aliases].map(fold).includes(fold(entry.key))) ??
        [];
      if (field === undefined || !setting) {
        const hint = didYouMean(
          entry.key,
          settings.map(([, { key }]) => key),
        );
        ignore(entry.line, `${name}.${entry.key}`, `unknown key ${entry.key} in [${name}] is ignored${hint}`);
        continue;
      }
      const value = readValue(entry, setting, file);
      if (value === undefined) continue;
      const place = `${name}.${setting.key}`;
      const earlier = lines.has(place) ? target[field] : undefined;
      target[field] =
        earlier !== undefined && setting.type.merge ? setting.type.merge(earlier, value) : value;
      lines.set(place, entry.line);
    }
  }
  if (retiredSeen.size > 0)
    warnings.push(`${file}: retired settings are ignored: ${[...retiredSeen].join(', ')}`);
  return {
    sections: sections as IniConfig<S>['sections'],
    warnings,
    lineOf: (section, key) => lines.get(`${section}.${key}`),
  };
}

function valuesOf(section: Values | Map<string, Values>, label: string, keys: Settings): Values {
  if (!(section instanceof Map)) return section;
  const values = section.get(label) ?? defaultValues(keys);
  section.set(label, values);
  return values;
}

function readValue({ value, line, maybeCut }: IniEntry, setting: Setting, file: string): unknown {
  const { key, type } = setting;
  if (maybeCut && type.secret) {
    const cause = `${key} holds an unquoted # or ;, which could be part of the secret or start a comment`;
    throw configError(file, line, cause, 'Put the value in double quotes.');
  }
  if (value === undefined && type.name !== 'boolean') throw configError(file, line, `${key} has no value`);
  const text = value ?? 'true';
  try {
    return isUnset(setting, text) ? undefined : type.parse(text);
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    throw configError(file, line, `${key}: ${error.message}`, error.fix);
  }
}
