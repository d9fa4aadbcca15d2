import { configError, readConfigFile } from '@fairlead/core';
import { checkYamlShape } from '@fairlead/core/internal';
import { isScalar, LineCounter, parseDocument, visit } from 'yaml';

export type YamlMap = Record<string, unknown>;

export function isMap(value: unknown): value is YamlMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Scalars stay text, so an id of digits keeps them all. Errors never quote the file: it holds secrets. */
export async function readYaml(file: string): Promise<YamlMap> {
  const text = await readConfigFile(file);
  await checkYamlShape(text, file);
  const lineCounter = new LineCounter();
  const fail = (offset: number, cause: string, fix?: string) =>
    configError(file, lineCounter.linePos(offset).line, cause, fix);
  const options = {
    schema: 'failsafe',
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'error',
  } as const;
  const document = parseDocument(text, { ...options, customTags: ['null'], lineCounter });
  const quoteIt = 'If a value begins with a symbol or holds ": ", put it in quotes.';
  const [problem] = [
    ...document.errors,
    ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
  ];
  if (problem) {
    throw fail(
      problem.pos[0],
      `this is not valid YAML (${problem.code.toLowerCase().replaceAll('_', ' ')})`,
      quoteIt,
    );
  }
  visit(document, {
    Alias(_, alias, parents) {
      const target = alias.resolve(document);
      if (!target || parents.includes(target))
        throw fail(alias.range?.[0] ?? 0, 'this alias has no anchor before it', quoteIt);
    },
    Scalar(_, { anchor, value, range }) {
      if (anchor && value === null) throw fail(range?.[0] ?? 0, 'this value is only an anchor', quoteIt);
    },
    Map(_, { items, range }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) throw fail(range?.[0] ?? 0, 'a key must be text', quoteIt);
        if (seen.has(key.value)) throw fail(key.range?.[0] ?? 0, 'this key is given twice');
        seen.add(key.value);
      }
    },
  });
  let content: unknown;
  try {
    content = document.toJS() ?? {};
  } catch {
    throw configError(file, undefined, 'its aliases expand too far, or merge what is not a map');
  }
  if (!isMap(content)) throw configError(file, undefined, 'is not a YAML map');
  return content;
}
