// Writes docs/api from the built declarations. With --check it only compares, so that a change of a package's
// public surface fails until its page is written again and reviewed.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import ts from 'typescript';
import { PACKAGES, ROOT, type Package } from './workspace.ts';

const entriesOf = ({ name, folder, exports = {} }: Package) =>
  Object.entries(exports).flatMap(([path, { types }]) =>
    path === './internal' || !types ? [] : { name: posix.join(name, path), file: join(ROOT, folder, types) },
  );

const program = ts.createProgram(
  PACKAGES.flatMap(entriesOf).map(({ file }) => file),
  { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ESNext, strict: true, types: ['node'] },
);
const checker = program.getTypeChecker();
const IN_FULL: ts.TypeFormatFlags = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.InTypeAlias;

const resolved = (symbol: ts.Symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
const statementOf = (node: ts.Declaration) => (ts.isVariableDeclaration(node) ? node.parent.parent : node);
const byName = (a: ts.Symbol, b: ts.Symbol) => a.name.localeCompare(b.name, 'en');

function exportsOf(file: string): ts.Symbol[] {
  const source = program.getSourceFile(file);
  const module = source && checker.getSymbolAtLocation(source);
  if (!module) throw new Error(`${file} is missing; run: npm run build`);
  return checker.getExportsOfModule(module).sort(byName);
}

/** A type that is inferred from a schema or a function says nothing as written, so it is spelled out. */
const isInferred = (node: ts.Node): node is ts.TypeAliasDeclaration =>
  ts.isTypeAliasDeclaration(node) && !node.typeParameters && /<typeof /.test(node.type.getText());

const spellOut = (node: ts.TypeAliasDeclaration) =>
  checker.typeToString(checker.getTypeAtLocation(node), undefined, IN_FULL);

const shapeOf = (fields: string[]) => fields.toSorted().join();

/** The inferred object types, by their fields. A few fields alone could be another type's by chance. */
const NAMES_BY_SHAPE = new Map(
  program
    .getSourceFiles()
    .filter(({ fileName }) => !fileName.includes('/node_modules/'))
    .flatMap(({ statements }) => statements.filter(isInferred))
    .flatMap((node) => {
      const fields = checker
        .getTypeAtLocation(node)
        .getProperties()
        .map(({ name }) => name);
      return fields.length < 5 ? [] : [[shapeOf(fields), node.name.text] as const];
    }),
);

/** Inference loses the names of the types inside, and this puts them back. */
function spellOutWithNames(alias: ts.TypeAliasDeclaration): string {
  const source = ts.createSourceFile('type.ts', `type T = ${spellOut(alias)}`, ts.ScriptTarget.Latest, true);
  let [text, position] = ['', 'type T = '.length];
  function visit(node: ts.Node): void {
    const fields = ts.isTypeLiteralNode(node)
      ? node.members.map(({ name }) => name?.getText().replace(/["']/g, '') ?? '')
      : [];
    const name = NAMES_BY_SHAPE.get(shapeOf(fields));
    if (!name || name === alias.name.text) return void node.forEachChild(visit);
    text += source.text.slice(position, node.getStart()) + name;
    position = node.end;
  }
  visit(source);
  return text + source.text.slice(position);
}

function textOf(node: ts.Node): string {
  const comment = ts.getJSDocCommentsAndTags(node).at(-1)?.getText() ?? '';
  const code = isInferred(node)
    ? `type ${node.name.text} = ${spellOutWithNames(node)};`
    : node.getText().replace(/^(export )?(default )?/, '');
  return `${comment}\n${code}`
    .replace(/import\("[^"]*"\)\./g, '')
    .replace(/^\s*#private;\n/m, '')
    .trim();
}

/** Adds the package's own declarations that a declaration names. They are part of its surface too. */
function addMentioned(node: ts.Node, folder: string, found: Set<ts.Symbol>): void {
  if (isInferred(node)) return;
  const named = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined;
  const symbol = named && resolved(named);
  const statement = symbol?.declarations?.[0] && statementOf(symbol.declarations[0]);
  const source = statement?.parent;
  if (symbol && source && ts.isSourceFile(source) && source.fileName.startsWith(join(ROOT, folder, 'dist')))
    found.add(symbol);
  node.forEachChild((child) => addMentioned(child, folder, found));
}

const statementsOf = (symbol: ts.Symbol) => (resolved(symbol).declarations ?? []).map(statementOf);

function section(symbol: ts.Symbol, { folder }: Package): string {
  const statements = statementsOf(symbol);
  const file = statements[0]?.getSourceFile().fileName ?? '';
  const origin = PACKAGES.find((other) => file.startsWith(join(ROOT, other.folder, 'dist')));
  const body =
    origin && origin.folder !== folder
      ? `From [\`${origin.name}\`](${pageName(origin)}).`
      : `\`\`\`ts\n${statements.map(textOf).join('\n')}\n\`\`\``;
  return `### ${symbol.name}\n\n${body}`;
}

const pageName = ({ name }: Package) => `${name.split('/')[1]}.md`;

function page(one: Package): string {
  const entries = entriesOf(one).map(({ name, file }) => ({ name, symbols: exportsOf(file) }));
  const exported = new Set(entries.flatMap(({ symbols }) => symbols.map(resolved)));
  const surface = new Set(exported);
  for (const symbol of surface)
    for (const node of statementsOf(symbol)) addMentioned(node, one.folder, surface);
  const supporting = {
    name: 'Declarations that these use',
    symbols: [...surface.difference(exported)].sort(byName),
  };
  return [
    `# API of ${one.name}`,
    '`npm run docs` writes this page from the declarations. What `/internal` exports is left out, and can change in any release.',
    ...[...entries, supporting]
      .filter(({ symbols }) => symbols.length > 0)
      .flatMap(({ name, symbols }) => [`## ${name}`, ...symbols.map((symbol) => section(symbol, one))]),
  ].join('\n\n');
}

const { values } = parseArgs({ options: { check: { type: 'boolean' } } });
for (const one of PACKAGES.filter((each) => entriesOf(each).length > 0)) {
  const filepath = join(ROOT, 'docs/api', pageName(one));
  const text = await format(page(one), { ...(await resolveConfig(filepath)), filepath });
  if (existsSync(filepath) && readFileSync(filepath, 'utf8') === text) continue;
  if (values.check) {
    console.error(
      `The public API of ${one.name} has changed. Run npm run docs, review docs/api, and add a changeset.`,
    );
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(filepath), { recursive: true });
    writeFileSync(filepath, text);
  }
}
