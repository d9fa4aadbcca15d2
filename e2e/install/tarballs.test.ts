import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { bin, expectDemo, newProject, PROGRAM, ROOT, run, scratchFolder, WORKSPACE } from './support.ts';

const scratch = await scratchFolder();
const libraries = WORKSPACE.filter((entry) => entry.exports);
const NPM_INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];

/** What a package may bring of ours, besides itself and core. */
const BRINGS: Record<string, string[]> = {
  '@fairlead/octavia': ['@fairlead/openstack'],
  '@fairlead/openstack-lbaas': ['@fairlead/openstack'],
  '@fairlead/operations': ['@fairlead/controller'],
};
const withNeeds = (name: string) => [...new Set([name, '@fairlead/core', ...(BRINGS[name] ?? [])])];

function tarball(name: string): string {
  const { version } = WORKSPACE.find((entry) => entry.name === name);
  return join(scratch, `${name.slice(1).replace('/', '-')}-${version}.tgz`);
}

beforeAll(async () => {
  const all = ['--recursive', '--filter=@fairlead/*', '--config.ignore-scripts=true'];
  await run(ROOT, bin('pnpm'), ...all, 'pack', '--pack-destination', scratch);
});

test.concurrent.each(WORKSPACE)('$name packs its build, licence and README only', async ({ name }) => {
  const paths = (await run(scratch, 'tar', '-tzf', tarball(name))).trim().split('\n');
  const top = new Set(paths.map((path) => path.split('/')[1]));
  top.delete('CHANGELOG.md');
  expect(top).toEqual(new Set(['LICENSE', 'README.md', 'dist', 'package.json']));
  await run(scratch, bin('publint'), 'run', '--strict', tarball(name));
});

describe.concurrent.each(libraries)('$name', ({ name, folder, exports }) => {
  test('has types that resolve', async () => {
    await run(scratch, bin('attw'), '--profile=esm-only', '--no-definitely-typed', tarball(name));
  });

  test('installs with only what it needs, type-checks, and runs its README example', async () => {
    const project = await newProject(join(scratch, name.split('/')[1]));
    await run(project, 'npm', ...NPM_INSTALL, ...withNeeds(name).map(tarball));
    const installed = await readdir(join(project, 'node_modules'));
    expect(installed.includes('@azure')).toBe(name === '@fairlead/azure-nsg');

    expect(installed.includes('fast-check')).toBe(name === '@fairlead/simulator');

    const entries = Object.keys(exports).map(
      (path, index) => `export * as e${index} from '${join(name, path)}';`,
    );
    await writeFile(join(project, 'entries.ts'), entries.join('\n'));
    await run(project, 'node', 'entries.ts');
    const nodeTypes = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')];
    await run(
      project,
      bin('tsc'),
      '--noEmit',
      '--strict',
      '--module',
      'nodenext',
      ...nodeTypes,
      'entries.ts',
    );

    const readme = await readFile(join(ROOT, folder, 'README.md'), 'utf8');
    const example = /^```js\n(.*?)^```/ms.exec(readme)?.[1] ?? '';
    expect(example).toContain(`from '${name}`);
    const imported = example.match(/(?<=from ')@fairlead\/[\w-]+/g) ?? [];
    await run(project, 'npm', ...NPM_INSTALL, ...new Set(imported.flatMap(withNeeds).map(tarball)));
    await writeFile(join(project, 'example.js'), example);
    expect(await run(project, 'node', 'example.js')).not.toBe('');
  });
});

test('a forgotten tarball fails the install, and is not fetched', async () => {
  const project = await newProject(join(scratch, 'forgetful'));
  await expect(run(project, 'npm', ...NPM_INSTALL, tarball('@fairlead/cloudstack'))).rejects.toThrow(
    'Invalid URL',
  );
});

test('the program installs from its tarball alone, and runs the demo', async () => {
  const prefix = join(scratch, 'global');
  await run(scratch, 'npm', 'install', '--global', '--offline', '--prefix', prefix, tarball(PROGRAM.name));
  const program = join(prefix, 'bin/fairlead');
  expect(await run(scratch, program, '--version')).toBe(`fairlead ${PROGRAM.version}\n`);
  const licences = join(prefix, 'lib/node_modules', PROGRAM.name, 'dist/THIRD-PARTY-LICENSES.txt');
  expect(await readFile(licences, 'utf8')).toMatch(
    /==== @azure\/identity .*==== undici .*Permission is hereby granted/s,
  );
  await expectDemo(program, 'octavia');
  await expectDemo(program, 'azure');
});
