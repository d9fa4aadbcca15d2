import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairlead');

/** The folder that holds these packages of conda-forge's. They are installed on first use. */
export async function fromCondaForge(...packages: string[]): Promise<string> {
  const prefix = join(CACHE, packages.join('+').replaceAll('=', '-'));
  const finished = join(prefix, 'finished');
  if (existsSync(finished)) return prefix;
  const create = ['create', '--quiet', '--yes', '--override-channels', '--channel', 'conda-forge'];
  await promisify(execFile)('micromamba', [...create, '--prefix', prefix, ...packages]).catch((error) => {
    throw new Error(`micromamba could not install ${packages.join(' and ')}: ${(error as Error).message}`);
  });
  await writeFile(finished, '');
  return prefix;
}
