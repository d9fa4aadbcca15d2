import { existsSync, globSync } from 'node:fs';
import { cp, mkdtemp, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { simulateAcme } from '../../examples/custom-cloud/simulator.ts';
import {
  bin,
  expectDemo,
  newProject,
  oldestNode,
  PROGRAM,
  ROOT,
  run,
  scratchFolder,
  WORKSPACE,
} from './support.ts';

const scratch = await scratchFolder();
const node22 = await oldestNode();
const libraries = WORKSPACE.filter((entry) => entry.exports && entry !== PROGRAM);
const BACKENDS = ['octavia', 'openstack-lbaas', 'cloudstack', 'azure-nsg'].map((name) => `@fairlead/${name}`);
/** As docs/install.md gives them. */
const BUNDLING = [
  '--bundle',
  '--platform=node',
  '--format=esm',
  "--banner:js=import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
];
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

beforeAll(() => run(ROOT, 'node', 'scripts/pack.ts', '--out', scratch));

/** Compiles under the settings of a strict project. The result runs on a Node that has no `await using`. */
function compile(project: string, ...args: string[]) {
  const settings =
    '--strict --exactOptionalPropertyTypes --module nodenext --target es2023 --types node --outDir out';
  return run(
    project,
    bin('tsc'),
    ...settings.split(' '),
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
    ...args,
  );
}

async function expectLinksToWork(folder: string) {
  for (const page of globSync(['README.md', 'docs/**/*.md'], { cwd: folder })) {
    const prose = (await readFile(join(folder, page), 'utf8')).replace(/^```.*?^```/gms, '');
    const links = [...prose.matchAll(/\]\((?![a-z]+:|#)([^)#\s]+)/g)].map(([, link]) =>
      join(folder, dirname(page), link),
    );
    expect(
      links.filter((file) => !file.startsWith(folder) || !existsSync(file)),
      page,
    ).toEqual([]);
  }
}

test.concurrent.each(WORKSPACE)('$name packs its build, licence and docs only', async ({ name, folder }) => {
  const unpacked = await mkdtemp(join(scratch, 'unpacked-'));
  await run(unpacked, 'tar', '-xzf', tarball(name), '--strip-components=1');
  const top = (await readdir(unpacked)).filter(
    (entry) => !['CHANGELOG.md', 'docs', 'types.d.ts'].includes(entry),
  );
  expect(top.sort()).toEqual(['LICENSE', 'README.md', 'dist', 'package.json']);
  await expectLinksToWork(unpacked);
  const manifest = JSON.parse(await readFile(join(unpacked, 'package.json'), 'utf8'));
  expect(manifest.repository.directory).toBe(folder);
  expect(manifest.dependencies ?? {}).not.toHaveProperty(['@fairlead/core']);
  await run(scratch, bin('publint'), 'run', '--strict', tarball(name));
});

describe.concurrent.each(libraries)('$name', ({ name, folder, exports }) => {
  test('has types that resolve', async () => {
    await run(scratch, bin('attw'), '--profile=esm-only', '--no-definitely-typed', tarball(name));
  });

  test('installs with only what it needs, and its README compiles and runs on each Node', async () => {
    const project = await newProject(join(scratch, name.split('/')[1]));
    await run(project, 'npm', ...NPM_INSTALL, ...withNeeds(name).map(tarball));
    const installed = await readdir(join(project, 'node_modules'));
    expect(installed.includes('@azure')).toBe(name === '@fairlead/azure-nsg');
    expect(installed.includes('fast-check')).toBe(name === '@fairlead/simulator');

    const entries = Object.keys(exports).map(
      (path, index) => `export * as e${index} from '${join(name, path)}';`,
    );
    await writeFile(join(project, 'entries.ts'), entries.join('\n'));
    await compile(project, 'entries.ts');
    await run(project, node22, 'out/entries.js');

    // Every block with imports is a whole program. The first needs no real cloud, so it is run too.
    const readme = await readFile(join(ROOT, folder, 'README.md'), 'utf8');
    const examples = [...readme.matchAll(/^```[jt]s\n(import .*?)^```/gms)].map(([, code]) => code);
    expect(examples[0]).toContain(`from '${name}`);
    const imported = examples.join().match(/(?<=from ')@fairlead\/[\w-]+/g) ?? [];
    await run(project, 'npm', ...NPM_INSTALL, ...new Set(imported.flatMap(withNeeds).map(tarball)));
    const files = examples.map((_, index) => `example${index}.ts`);
    await Promise.all(files.map((file, index) => writeFile(join(project, file), examples[index])));
    await compile(project, '--skipLibCheck', ...files);
    for (const node of ['node', node22]) expect(await run(project, node, 'out/example0.js')).not.toBe('');

    if (!BACKENDS.includes(name)) return;
    const bundle = join(scratch, `${name.split('/')[1]}.mjs`);
    await run(project, bin('esbuild'), 'out/example0.js', ...BUNDLING, `--outfile=${bundle}`);
    expect(await run(scratch, node22, bundle)).not.toBe('');
  });
});

test('the calls take the objects of @kubernetes/client-node', async () => {
  const project = await newProject(join(scratch, 'client-node'));
  const ours = [...withNeeds('@fairlead/octavia'), '@fairlead/simulator'].map(tarball);
  await run(project, 'npm', ...NPM_INSTALL, ...ours, '@kubernetes/client-node@1');
  await cp(join(import.meta.dirname, 'fixtures/client-node.ts'), join(project, 'main.ts'));
  await compile(project, '--skipLibCheck', 'main.ts');
  expect(JSON.parse(await run(project, 'node', 'out/main.js'))).toEqual({
    reached: ['10.0.0.10:30080'],
    stepsOnRepeat: 0,
    refusals: ['invalid', 'invalid', 'invalid', 'invalid'],
    left: 0,
  });
});

test('the example provider, copied out, builds, passes the suite and runs under the program', async () => {
  const project = join(scratch, 'my-cloud');
  await cp(join(ROOT, 'examples/custom-cloud'), project, { recursive: true });
  await writeFile(join(project, '.npmrc'), '@fairlead:registry=none\n');
  const ours = ['core', 'simulator', 'ccm'].map((name) => tarball(`@fairlead/${name}`));
  await run(project, 'npm', ...NPM_INSTALL, '--no-save', ...ours);
  await run(project, 'npm', 'run', 'build');
  expect(await run(project, 'npm', 'test')).toMatch(/\d+ passed/);

  const acme = await simulateAcme();
  onTestFinished(() => acme.close());
  const service = { metadata: { name: 'web' }, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } };
  await writeFile(join(project, 'cloud.conf'), acme.cloudConfig);
  await writeFile(
    join(project, 'service.json'),
    JSON.stringify({ apiVersion: 'v1', kind: 'Service', ...service }),
  );
  const flags = ['--cloud-provider=./dist/provider.js', '--cloud-config=cloud.conf', '-f', 'service.json'];
  // A plan with changes exits with 2.
  const plan = await run(
    project,
    'sh',
    '-c',
    `node_modules/.bin/fairlead plan ${flags.join(' ')}; test $? = 2`,
  );
  expect(plan).toContain('default/web');
  expect(acme.stats().writes).toBe(0);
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
  await expectDemo(program, 'azure', { PATH: dirname(node22) });
});
