import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'vitest';
import { expectDemo, newProject, ROOT, run, scratchFolder } from './support.ts';

const { packageManager } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8'));
const scratch = await scratchFolder();

test('the program installs from a git URL, and runs the demo', async () => {
  const project = await newProject(join(scratch, 'project'));
  const url = `git+file://${ROOT}`;
  await writeFile(join(project, 'pnpm-workspace.yaml'), `allowBuilds: { '@fairlead/ccm@${url}': true }\n`);
  await run(project, 'npx', '--yes', packageManager, 'add', `${url}#path:apps/ccm`);
  const program = join(project, 'node_modules/.bin/fairlead');
  await expectDemo(program, 'octavia');
  await expectDemo(program, 'azure');
});
