import { readFileSync } from 'node:fs';
import { defineConfig } from 'tsup';

// Shared by every library: a package's `exports` are its entry points. tsc writes the declarations.
const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));

export default defineConfig({
  entry: Object.values<Record<string, string>>(exports).map((targets) => targets['fairlead-source']),
  format: 'esm',
  target: 'node22',
  removeNodeProtocol: false,
  clean: true,
});
