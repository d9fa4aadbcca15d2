import { fileURLToPath } from 'node:url';
import { defineConfig } from 'tsup';
import { licences } from './licences.ts';

const yaml = fileURLToPath(new URL('browser/index.js', import.meta.resolve('yaml/package.json')));

// Everything is bundled, so the program installs with no dependencies. Each lazy import is its own chunk.
export default defineConfig({
  entry: { fairlead: 'src/main.ts', index: 'src/index.ts' },
  format: 'esm',
  target: 'node22',
  removeNodeProtocol: false,
  clean: true,
  splitting: true,
  minify: true,
  // The CommonJS libraries ask for Node's own modules by `require`.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  esbuildPlugins: [licences],
  esbuildOptions(options) {
    options.conditions = ['fairlead-source', 'module'];
    // Its ES module build. As a lazy chunk, the CommonJS one would lose its named exports.
    options.alias = { yaml };
  },
});
