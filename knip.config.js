export default {
  workspaces: {
    '.': {
      entry: [
        'scripts/*.{ts,mjs}',
        'bench/{main.ts,probe.mjs}',
        'examples/*/main.ts',
        'e2e/**/{*.test,vitest.config,global-setup}.ts',
        'tsup.config.ts',
      ],
    },
  },
  ignoreExportsUsedInFile: true,
};
