import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const ROOT = join(import.meta.dirname, '..');

export interface Package {
  name: string;
  version: string;
  /** From the repository's root. */
  folder: string;
  exports?: Record<string, { types?: string }>;
}

export const PACKAGES: Package[] = globSync('{packages,apps}/*/package.json', { cwd: ROOT })
  .sort()
  .map((file) => ({
    ...(JSON.parse(readFileSync(join(ROOT, file), 'utf8')) as Package),
    folder: dirname(file),
  }));
