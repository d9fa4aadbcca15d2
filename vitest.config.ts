import { defineConfig } from 'vitest/config';

export default defineConfig({
  ssr: { resolve: { conditions: ['fairlead-source', 'node'] } },
  test: {
    include: ['{packages,apps}/*/test/**/*.test.ts', '{examples,bench,deploy}/**/*.test.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
  },
});
