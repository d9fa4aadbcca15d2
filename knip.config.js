export default {
  workspaces: {
    '.': {
      entry: [
        'scripts/*.{ts,mjs,cjs}',
        'bench/{main.ts,*.mjs,*.cjs}',
        'e2e/deploy/pod-network.ts',
        'examples/*/main.ts',
        'e2e/**/{*.test,vitest.config,global-setup}.ts',
      ],
      // Compiled and run outside the checkout, by the install tests.
      ignore: ['e2e/install/fixtures/**'],
    },
  },
  // Run by the launcher and by tests, not imported.
  ignoreDependencies: ['@arethetypeswrong/cli', 'dependency-cruiser', 'pnpm', 'postject', 'publint'],
  ignoreBinaries: ['ip', 'micromamba', 'openssl', 'unshare'],
  ignoreExportsUsedInFile: true,
};
