import { fileURLToPath } from 'node:url';
import { defineConfig, type Options } from 'tsup';
import { licences } from './licences.ts';

const yaml = fileURLToPath(new URL('browser/index.js', import.meta.resolve('yaml/package.json')));

/** undici's index loads all that it has: fetch, WebSocket, caches and mocks. The program uses only `request` and agents. */
const slimUndici: NonNullable<Options['esbuildPlugins']>[number] = {
  name: 'slim-undici',
  setup(build) {
    build.onResolve({ filter: /^\.\/lib\/(web|mock|cache|interceptor)\// }, ({ importer }) =>
      /undici[\\/]index\.js$/.test(importer) ? { path: 'unused', namespace: 'slim-undici' } : undefined,
    );
    // The index makes an instance of this one class.
    const contents = 'exports.CacheStorage = class {};';
    build.onLoad({ filter: /^/, namespace: 'slim-undici' }, () => ({ contents }));
  },
};

/** V8 keeps a script's text, at two bytes a character if any needs them. esbuild escapes all but those in patterns. */
const asciiOnly: NonNullable<Options['plugins']>[number] = {
  name: 'ascii-only',
  renderChunk: (code) => ({
    code: code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  }),
};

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
  plugins: [asciiOnly],
  esbuildPlugins: [slimUndici, licences],
  esbuildOptions(options) {
    options.conditions = ['fairlead-source', 'module'];
    // Its ES module build. As a lazy chunk, the CommonJS one would lose its named exports.
    options.alias = { yaml };
  },
});
