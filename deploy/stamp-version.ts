// Gives the chart and the plain manifests the program's version, after `changeset version`.
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import program from '../apps/ccm/package.json' with { type: 'json' };

const manifests = await readdir(join(import.meta.dirname, 'manifests'));
for (const name of ['chart/Chart.yaml', ...manifests.map((manifest) => `manifests/${manifest}`)]) {
  const file = join(import.meta.dirname, name);
  const text = await readFile(file, 'utf8');
  await writeFile(
    file,
    text.replace(/(?<=^version: |^appVersion: |image: 'fairlead:)[^'\n]+/gm, program.version),
  );
}
