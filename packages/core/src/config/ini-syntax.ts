import { configError } from '../errors.ts';

export interface IniEntry {
  key: string;
  /** Undefined for a bare key. */
  value: string | undefined;
  line: number;
  /** An unquoted `#` or `;` began a comment where it could as well be part of the value. */
  maybeCut: boolean;
}

export interface IniSection {
  name: string;
  subsection: string | undefined;
  line: number;
  entries: IniEntry[];
}

const MAX_LINES = 10_000;
const HEADER = /^\[\s*([a-z][\w-]*)(?:\s+"((?:[^"\\]|\\.)*)")?\s*\]\s*(?:[#;].*)?$/i;
const ASSIGNMENT = /^([a-z][\w-]*)\s*(?:=(.*)|[#;].*)?$/is;
const ESCAPES: Record<string, string> = { '\\': '\\', '"': '"', n: '\n', t: '\t' };

/** The git-config dialect of cloud.conf. Errors never quote the file, since any line may hold a secret. */
export function parseIni(text: string, file: string): IniSection[] {
  const lines = text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  if (lines.length > MAX_LINES) throw configError(file, undefined, `has more than ${MAX_LINES} lines`);
  const sections: IniSection[] = [];
  let line = 0;
  const fail = (cause: string, fix?: string): never => {
    throw configError(file, line, cause, fix);
  };

  while (line < lines.length) {
    const content = lines[line++]?.trim() ?? '';
    if (/^($|[#;])/.test(content)) continue;
    if (content.startsWith('[')) {
      const [, name = '', subsection] =
        HEADER.exec(content) ?? fail('this is not a section header', 'Write [Name] or [Name "label"].');
      sections.push({ name, subsection: subsection?.replace(/\\(.)/g, '$1'), line, entries: [] });
      continue;
    }
    const [, key = '', rest] =
      ASSIGNMENT.exec(content) ?? fail('expected key = value, a [section] or a comment');
    const section = sections.at(-1) ?? fail('a key comes before any section', 'Put [Global] above it.');
    const entry: IniEntry = { key, value: undefined, line, maybeCut: false };
    if (rest !== undefined)
      Object.assign(
        entry,
        scanValue(rest, () => lines[line++], fail),
      );
    section.entries.push(entry);
  }
  return sections;
}

function scanValue(
  first: string,
  nextLine: () => string | undefined,
  fail: (cause: string, fix?: string) => never,
): Pick<IniEntry, 'value' | 'maybeCut'> {
  let [text, value, spaces, quoted, begun] = [first, '', '', false, false];
  for (let at = 0; at < text.length; at++) {
    let char = text.charAt(at);
    if (!quoted && (char === '#' || char === ';')) {
      const touchesValue = begun ? spaces === '' && text[at - 1] !== '"' : /\S/.test(text.charAt(at + 1));
      return { value, maybeCut: touchesValue };
    }
    if (!quoted && /\s/.test(char)) {
      if (begun) spaces += char;
      continue;
    }
    if (char === '\\' && at === text.length - 1 && !quoted) {
      [text, at] = [nextLine() ?? '', -1];
      continue;
    }
    if (char === '"') {
      quoted = !quoted;
      char = '';
    } else if (char === '\\') {
      const escaped = text.charAt(++at);
      char =
        (quoted || escaped === '"' ? ESCAPES[escaped] : undefined) ??
        fail(
          'a backslash starts no known escape',
          'Put the value in double quotes, and write \\\\ for a backslash.',
        );
    }
    value += spaces + char;
    [spaces, begun] = ['', true];
  }
  if (quoted) fail('a double quote is never closed', 'Write \\" for a quote inside a value.');
  return { value, maybeCut: false };
}
