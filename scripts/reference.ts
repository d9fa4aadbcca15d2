// Fills each reference block of the docs from the declarations that it names. With --check, only compares.
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { IniSchema, Settings } from '@fairlead/core';
import { referenceTable } from '@fairlead/core/internal';
import { format } from 'prettier';

const BLOCK = /(<!-- reference: (\S+) (\S+) -->)\n.*?(<!-- \/reference -->)/gs;

function render(declared: Settings | IniSchema): string {
  if (!('sections' in declared) || 'key' in declared.sections) return referenceTable(declared as Settings);
  const { sections, retired = [] } = declared as IniSchema;
  const tables = Object.entries(sections).map(
    ([name, { keys, labelled }]) => `### [${name}${labelled ? ' "name"' : ''}]\n\n${referenceTable(keys)}`,
  );
  const ignored = `Retired, and ignored with one warning: ${retired.map((name) => `\`${name}\``).join(', ')}.`;
  return [...tables, ...(retired.length > 0 ? [ignored] : [])].join('\n\n');
}

async function fill(page: string): Promise<string> {
  let filled = page;
  for (const [block, open, module = '', path = '', close] of page.matchAll(BLOCK)) {
    let declared = await import(module.startsWith('@') ? module : `../${module}`);
    for (const name of path.split('.')) declared = declared?.[name];
    if (!declared) throw new Error(`${module} does not export ${path}`);
    const tables = await format(render(declared), { parser: 'markdown' });
    filled = filled.replace(block, () => `${open}\n\n${tables}\n${close}`);
  }
  return filled;
}

const { values, positionals } = parseArgs({
  options: { check: { type: 'boolean' } },
  allowPositionals: true,
});
for (const file of positionals.length > 0 ? positionals : globSync('docs/**/*.md')) {
  const page = readFileSync(file, 'utf8');
  const filled = await fill(page);
  if (filled === page) continue;
  if (values.check) {
    console.error(`${file} is stale; run: npm run docs`);
    process.exitCode = 1;
  } else {
    writeFileSync(file, filled);
  }
}
