import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { selfSignedPair } from '../src/serving/self-signed.ts';

/** Two pairs for `localhost`, each its own CA. */
export const [first, second] = await Promise.all([selfSignedPair(), selfSignedPair()]);

/** A folder for this test. Resolves to a function that writes a file there, and gives its path. */
export async function scratch() {
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-'));
  onTestFinished(() => rm(directory, { recursive: true }));
  const write = async (name: string, text: string) => (
    await writeFile(join(directory, name), text),
    join(directory, name)
  );
  return Object.assign(write, { directory });
}
