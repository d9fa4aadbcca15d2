// Makes build/fairlead: the program and Node in one executable.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build, type Options } from 'tsup';
import { LICENCES_FILE } from '../apps/ccm/licences.ts';
import config from '../apps/ccm/tsup.config.ts';

const root = join(import.meta.dirname, '..');
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
const NODE_VERSION = '24.24.0';
const NODE_SHA512: Record<string, string> = {
  x64: 'xYN4A7XAcYxmqIBttSk7fqc+bJzsZoID7vOkRt0Q15P21Sjc9NdoOQWk94YYs8LQNaCUhN7P0Kz0quC7Q6+/TA==',
  arm64: 'pxQg6NSyNSbDkc/kp1M+AiVWL5piml+GwA7qVlho/cwdJ/7EHbxWGlyM4rnaDtsSN6opRIRQb3mt0tzoslDotQ==',
};

const run = (command: string, args: string[], cwd: string) =>
  execFileSync(command, args, { cwd, stdio: 'pipe' });

/** Debian's and conda-forge's `node` is a stub beside a shared library, and cannot carry a program. */
async function selfContainedNode(work: string): Promise<string> {
  if ((await readFile(process.execPath)).includes(FUSE)) return process.execPath;
  const name = `node-linux-${process.arch}`;
  const expected = NODE_SHA512[process.arch];
  if (!expected) throw new Error(`${process.execPath} is not self-contained; use a Node from nodejs.org`);
  console.error(`${process.execPath} is not self-contained; using the npm package ${name}@${NODE_VERSION}`);
  run('npm', ['pack', '--prefer-offline', '--loglevel=error', `${name}@${NODE_VERSION}`], work);
  const tarball = join(work, `${name}-${NODE_VERSION}.tgz`);
  if (hash('sha512', await readFile(tarball), 'base64') !== expected)
    throw new Error(`${name}@${NODE_VERSION} does not have the pinned checksum`);
  run('tar', ['-xzf', tarball, 'package/bin/node', 'package/LICENSE'], work);
  return join(work, 'package/bin/node');
}

/** An executable holds one CommonJS script, so each lazy import becomes a lazy function in it. */
function bundle(outDir: string): Promise<void> {
  const { banner, esbuildOptions, ...shared } = config as Options;

  return build({
    ...shared,
    config: false,
    entry: { fairlead: join(root, 'apps/ccm/src/main.ts') },
    silent: true,
    outDir,
    format: 'cjs',
    splitting: false,
    shims: true,
    esbuildOptions(options, context) {
      esbuildOptions?.(options, context);
      // `import()` does not work in a script that has a code cache.
      options.supported = { 'dynamic-import': false };
    },
  });
}

async function licencesWithNode(work: string, node: string): Promise<string> {
  const file = join(node, '../../LICENSE');
  const text = existsSync(file)
    ? await readFile(file, 'utf8')
    : 'https://github.com/nodejs/node/blob/main/LICENSE\n';
  return `${await readFile(join(work, LICENCES_FILE), 'utf8')}\n==== Node.js\n\n${text}`;
}

async function makeExecutable(output: string, work: string): Promise<void> {
  if (process.platform !== 'linux') throw new Error('the single executable is built on Linux only');
  await bundle(work);
  const node = await selfContainedNode(work);
  const sea = {
    main: 'fairlead.cjs',
    output: 'blob',
    useCodeCache: true,
    disableExperimentalSEAWarning: true,
  };
  await writeFile(join(work, 'sea.json'), JSON.stringify(sea));
  run(node, ['--experimental-sea-config', 'sea.json'], work);
  await copyFile(node, join(work, 'fairlead'));
  await chmod(join(work, 'fairlead'), 0o755);
  const postject = join(root, 'node_modules/.bin/postject');
  run(postject, ['fairlead', 'NODE_SEA_BLOB', 'blob', '--sentinel-fuse', FUSE], work);
  await mkdir(dirname(output), { recursive: true });
  await copyFile(join(work, 'fairlead'), output);
  await writeFile(join(dirname(output), LICENCES_FILE), await licencesWithNode(work, node));
}

const work = await mkdtemp(join(tmpdir(), 'fairlead-binary-'));
try {
  const { out } = parseArgs({ options: { out: { type: 'string' } } }).values;
  const output = out ? resolve(process.env.INIT_CWD ?? '.', out) : join(root, 'build/fairlead');
  await makeExecutable(output, work);
  console.log(output);
} catch (error) {
  console.error(`binary: ${(error as Error).message}`);
  process.exitCode = 1;
} finally {
  await rm(work, { recursive: true });
}
