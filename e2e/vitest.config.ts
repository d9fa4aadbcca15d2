import { defineConfig } from 'vitest/config';

export default defineConfig({
  ssr: { resolve: { conditions: ['fairlead-source', 'node'] } },
  test: {
    include: ['e2e/**/*.test.ts'],
    exclude: ['e2e/install/**', '**/node_modules/**'],
    globalSetup: 'e2e/support/global-setup.ts',
    // The files share one cluster and one cloud.
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 900_000,
  },
});
