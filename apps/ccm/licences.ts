import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Options } from 'tsup';

export const LICENCES_FILE = 'THIRD-PARTY-LICENSES.txt';

async function notice(folder: string): Promise<string> {
  const { name, version, license } = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8'));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), 'utf8')));
  return [`==== ${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}

/** Writes, beside the bundle, the licence of each package that went into it. */
export const licences: NonNullable<Options['esbuildPlugins']>[number] = {
  name: 'licences',
  setup(build) {
    const folders = new Set<string>();
    build.onLoad({ filter: /node_modules/ }, ({ path }) => {
      const folder = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0];
      if (folder) folders.add(folder);
      return undefined;
    });
    build.onEnd(async () => {
      const { outdir = 'dist' } = build.initialOptions;
      const notices = await Promise.all([...folders].map(notice));
      await mkdir(outdir, { recursive: true });
      await writeFile(join(outdir, LICENCES_FILE), `${notices.sort().join('\n\n')}\n`);
    });
  },
};
