// Packs every package with the docs that its README links to, so that the links work once it is installed.
// With --in-place it prepares the checkout's own folders instead, for a release job that then publishes them.
import { execFileSync } from 'node:child_process';
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { PACKAGES, ROOT, type Package } from './workspace.ts';

const LINK = /(!?)\[([^\]]*)\]\((?![a-z]+:|#)([^)#\s]+)(#[^)\s]*)?\)/g;

/** The project's address is known only where it is released. */
const { GITHUB_SERVER_URL, GITHUB_REPOSITORY, GITHUB_SHA = 'HEAD' } = process.env;
const home = GITHUB_SERVER_URL && GITHUB_REPOSITORY && `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}`;

/** Writes the README and each page of docs/ that it leads to. A link to any other file goes to the repository. */
function addDocs({ folder }: Package, target: string): void {
  const placeOf = new Map([[join(folder, 'README.md'), 'README.md']]);
  for (const [page, place] of placeOf) {
    const relink = (_: string, image: string, label: string, link: string, anchor = '') => {
      const linked = join(dirname(page), link);
      if (/^docs\/.*\.(md|svg)$/.test(linked)) placeOf.set(linked, linked);
      const packed = placeOf.get(linked);
      if (packed) return `${image}[${label}](${relative(dirname(place), packed)}${anchor})`;
      return home ? `${image}[${label}](${home}/blob/${GITHUB_SHA}/${linked}${anchor})` : label;
    };
    const text = readFileSync(join(ROOT, page), 'utf8');
    // Odd parts are code blocks, where brackets are no links.
    const parts = text
      .split(/(^```.*?^```)/ms)
      .map((part, at) => (at % 2 ? part : part.replace(LINK, relink)));
    mkdirSync(dirname(join(target, place)), { recursive: true });
    writeFileSync(join(target, place), parts.join(''));
  }
}

function addRepository({ folder }: Package, target: string): void {
  if (!home) return;
  const file = join(target, 'package.json');
  const repository = { type: 'git', url: `git+${home}.git`, directory: folder };
  const manifest = JSON.parse(readFileSync(file, 'utf8')) as object;
  writeFileSync(file, `${JSON.stringify({ ...manifest, repository }, null, 2)}\n`);
}

function prepare(one: Package, target: string): void {
  addDocs(one, target);
  addRepository(one, target);
}

function pack(out: string): void {
  const all = ['--recursive', '--filter=@fairlead/*', '--config.ignore-scripts=true'];
  execFileSync(join(ROOT, 'node_modules/.bin/pnpm'), [...all, 'pack', '--pack-destination', out], {
    cwd: ROOT,
  });
  for (const one of PACKAGES) {
    const tarball = join(out, `${one.name.slice(1).replace('/', '-')}-${one.version}.tgz`);
    const cwd = mkdtempSync(join(tmpdir(), 'fairlead-pack-'));
    const packed = execFileSync('tar', ['-tzf', tarball], { encoding: 'utf8' }).trim().split('\n');
    execFileSync('tar', ['-xzf', tarball], { cwd });
    prepare(one, join(cwd, 'package'));
    const docs = globSync('package/docs/**/*.*', { cwd });
    execFileSync('tar', ['-czf', tarball, ...packed, ...docs], { cwd });
    rmSync(cwd, { recursive: true });
    console.log(tarball);
  }
}

const { values } = parseArgs({ options: { out: { type: 'string' }, 'in-place': { type: 'boolean' } } });
if (values['in-place']) {
  for (const one of PACKAGES) prepare(one, join(ROOT, one.folder));
} else {
  const usual = join(ROOT, 'build/tarballs');
  // Tarballs of an earlier version would match the patterns that the docs install by.
  if (!values.out) rmSync(usual, { recursive: true, force: true });
  pack(resolve(values.out ?? usual));
}
