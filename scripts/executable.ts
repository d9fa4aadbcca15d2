// Puts the built program into a copy of Node.
import { execFileSync } from 'node:child_process';
import { existsSync, globSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, normalize, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build as convert } from 'esbuild';
import { build, type Options } from 'tsup';
import { LICENCES_FILE } from '../apps/ccm/licences.ts';
import config from '../apps/ccm/tsup.config.ts';
import { fromCondaForge } from './conda.ts';

export const ROOT = join(import.meta.dirname, '..');
const SHIPPED_NODE = 'nodejs=24.16.0';
/** Node looks for a program in its executable only if the digit after this text is 1. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

export const run = (command: string, args: string[], cwd?: string) =>
  execFileSync(command, args, { cwd, stdio: 'pipe', encoding: 'utf8' });

export const shippedNode = async () => join(await fromCondaForge(SHIPPED_NODE), 'bin/node');

/** Those from nodejs.org are. Debian's and conda-forge's are stubs beside shared libraries. */
export const isSelfContained = async (node: string) => (await readFile(node)).includes(FUSE);

/** The paths of the shared libraries that a program loads: those that came with it, and the system's. */
export function librariesOf(program: string) {
  const paths = [...run('ldd', [program]).matchAll(/(\/.*) \(0x/g)].map(([, path = '']) => normalize(path));
  const isOwn = (path: string) => path.startsWith(join(program, '../../lib/'));
  return { own: paths.filter(isOwn), system: paths.filter((path) => !isOwn(path)) };
}

/** An executable cannot import ES modules from itself, so the chunks are CommonJS. Gives each one's path by its name. */
async function bundle(outDir: string): Promise<Record<string, string>> {
  const { banner, ...shared } = config as Options;
  await build({
    ...shared,
    config: false,
    entry: { fairlead: join(ROOT, 'apps/ccm/src/main.ts') },
    silent: true,
    outDir,
  });
  const chunks = globSync(join(outDir, '*.js'));
  await convert({
    entryPoints: chunks,
    outdir: outDir,
    allowOverwrite: true,
    format: 'cjs',
    minify: true,
    supported: { 'dynamic-import': false },
    logLevel: 'error',
  });
  return Object.fromEntries(chunks.map((path) => [basename(path), path]));
}

/** The fuse is in one of the libraries, where postject does not look. */
async function copyLibraries(libraries: string[], folder: string): Promise<void> {
  for (const path of libraries) {
    const content = await readFile(path);
    const fuse = content.indexOf(`${FUSE}:0`);
    if (fuse >= 0) content.write(`${FUSE}:1`, fuse);
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, basename(path)), content);
  }
}

/** Node's own licence, and for conda-forge's that of each package that a library came from. */
async function licencesOf(node: string, libraries: string[]): Promise<string[]> {
  const prefix = join(node, '../..');
  if (libraries.length === 0) {
    const file = join(prefix, 'LICENSE');
    const text = existsSync(file)
      ? await readFile(file, 'utf8')
      : 'https://github.com/nodejs/node/blob/main/LICENSE\n';
    return [`==== Node.js\n\n${text}`];
  }
  const notices: string[] = [];
  for (const record of globSync(join(prefix, 'conda-meta/*.json')).sort()) {
    const { name, version, license, files, extracted_package_dir } = JSON.parse(
      await readFile(record, 'utf8'),
    );
    if (!files.some((file: string) => libraries.includes(join(prefix, file)))) continue;
    notices.push(`==== ${name === 'nodejs' ? 'Node.js' : name} ${version} (${license})`);
    for (const entry of globSync(join(extracted_package_dir, 'info/licenses/**'), { withFileTypes: true }))
      if (entry.isFile()) notices.push(await readFile(join(entry.parentPath, entry.name), 'utf8'));
  }
  return notices;
}

/** `libraries` is the folder for those that Node needs: `lib`, beside the executable or beside its folder. */
export async function makeExecutable(
  node: string,
  to: { executable: string; libraries: string; licences: string },
  work: string,
): Promise<void> {
  if (process.platform !== 'linux') throw new Error('the executable is built on Linux only');
  const assets = await bundle(join(work, 'chunks'));
  const main = join(import.meta.dirname, 'executable-main.cjs');
  const sea = {
    main: basename(main),
    assets,
    output: 'blob',
    disableExperimentalSEAWarning: true,
  };
  await copyFile(main, join(work, sea.main));
  await writeFile(join(work, 'sea.json'), JSON.stringify(sea));
  run(node, ['--experimental-sea-config', 'sea.json'], work);

  const libraries = (await isSelfContained(node)) ? [] : librariesOf(node).own;
  // postject refuses a file that has no fuse.
  const parts = [await readFile(node), ...(libraries.length > 0 ? [`${FUSE}:0`] : [])];
  await writeFile(join(work, 'fairlead'), parts, { mode: 0o755 });
  const postject = join(ROOT, 'node_modules/.bin/postject');
  run(postject, ['fairlead', 'NODE_SEA_BLOB', 'blob', '--sentinel-fuse', FUSE], work);

  for (const folder of [dirname(to.executable), to.licences]) await mkdir(folder, { recursive: true });
  await copyFile(join(work, 'fairlead'), to.executable);
  await copyLibraries(libraries, to.libraries);
  const notices = [
    await readFile(join(work, 'chunks', LICENCES_FILE), 'utf8'),
    ...(await licencesOf(node, libraries)),
  ];
  await writeFile(join(to.licences, LICENCES_FILE), notices.join('\n\n'));
}

/** Runs a script that makes one file, which is `usual` unless `--out` names another. */
export async function runBuilder(usual: string, make: (output: string, work: string) => Promise<void>) {
  const work = await mkdtemp(join(tmpdir(), 'fairlead-build-'));
  try {
    const { out } = parseArgs({ options: { out: { type: 'string' } } }).values;
    const output = out ? resolve(process.env.INIT_CWD ?? '.', out) : join(ROOT, usual);
    await make(output, work);
    console.log(output);
  } catch (error) {
    console.error(`${basename(process.argv[1] ?? '', '.ts')}: ${(error as Error).message}`);
    process.exitCode = 1;
  } finally {
    await rm(work, { recursive: true });
  }
}
