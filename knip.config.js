export default {
  workspaces: {
    '.': {
      entry: [
        'scripts/*.{ts,mjs}',
        'bench/{main.ts,*.mjs}',
        'examples/*/main.ts',
        'e2e/**/{*.test,vitest.config,global-setup}.ts',
      ],
      // Compiled and run outside the checkout, by the install tests.
      ignore: ['e2e/install/fixtures/**'],
    },
  },
  // Run by the launcher and by tests, not imported.
  ignoreDependencies: [
    '@arethetypeswrong/cli',
    'dependency-cruiser',
    'esbuild',
    'pnpm',
    'postject',
    'publint',
  ],
  ignoreBinaries: ['micromamba', 'openssl'],
  ignoreExportsUsedInFile: true,
};
