import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stopRigs } from './rigs.ts';

/** With FAIRLEAD_RIGS set, the servers live in that folder and stay up for the next run. */
export default async function setup() {
  if (process.env.FAIRLEAD_RIGS) return undefined;
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-rigs-'));
  process.env.FAIRLEAD_RIGS = directory;
  return async () => {
    await stopRigs();
    await rm(directory, { recursive: true, force: true });
  };
}
