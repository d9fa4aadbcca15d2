export default {
  workspaces: {
    '.': {
      entry: [
        'scripts/*.{ts,mjs}',
        'bench/{main.ts,probe.mjs}',
        'examples/*/main.ts',
        'e2e/**/{*.test,vitest.config,global-setup}.ts',
      ],
    },
  },
  // Run by the launcher and by tests, not imported.
  ignoreDependencies: ['@arethetypeswrong/cli', 'dependency-cruiser', 'pnpm', 'postject', 'publint'],
  ignoreBinaries: ['micromamba', 'openssl'],
  ignoreExportsUsedInFile: true,
};
