import type { ValueType } from './values.ts';

/** One annotation or config key. The declaration drives its parser, its type and its reference page. */
export interface Setting<T = unknown> {
  key: string;
  type: ValueType<T>;
  /** Written as a user would write it. */
  default?: string;
  /** Other spellings that are read as this key. */
  aliases?: readonly string[];
  /** For an annotation: the safe value to go on with while its own cannot be read. Otherwise the default. */
  whenUnreadable?: string;
  /** For an annotation: a bad value freezes only this. Otherwise it freezes every addition and removal. */
  concerns?: 'address' | 'sourceRanges';
  doc: string;
}

/** Declare with `satisfies Settings`, so that each value keeps its own type. */
export type Settings = Record<string, Setting>;

export type SettingValues<S extends Settings> = {
  [Name in keyof S]:
    ReturnType<S[Name]['type']['parse']> | (S[Name] extends { default: string } ? never : undefined);
};

/** The values as a program gives them. Any may be left out. */
export type SettingInputs<S extends Settings> = {
  [Name in keyof S]?: ReturnType<S[Name]['type']['parse']> | undefined;
};

export function defaultValues<S extends Settings>(settings: S): SettingValues<S> {
  const entries = Object.entries(settings).map(([name, setting]) => [
    name,
    setting.default === undefined ? undefined : setting.type.parse(setting.default),
  ]);
  return Object.fromEntries(entries) as SettingValues<S>;
}

export function isUnset(setting: Setting, text: string): boolean {
  return text.trim() === '' && !setting.type.keepsBlank;
}

/** A Markdown table for a reference page. */
export function referenceTable(settings: Settings): string {
  const code = (text: string) => `\`${text}\``;
  // Keys that mean the same share a row.
  const alike = Map.groupBy(Object.values(settings), (one) => `${one.doc} ${one.default}`);
  const rows = [...alike.values()].map((group) => {
    const types = new Set(group.map(({ type }) => type.name));
    return [
      group.flatMap(({ key, aliases = [] }) => [key, ...aliases].map(code)).join(', '),
      types.size === 1 ? [...types].join() : '',
      group[0]?.default ? code(group[0].default) : '',
      group[0]?.doc ?? '',
    ];
  });
  return [['Key', 'Type', 'Default', 'Meaning'], Array<string>(4).fill('---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
}
