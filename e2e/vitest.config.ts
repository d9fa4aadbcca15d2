import { defineConfig } from 'vitest/config';

const tests = (...folders: string[]) => folders.map((folder) => `e2e/${folder}/**/*.test.ts`);

const WITH_A_REAL_CLOUD = {
  openstack: tests('cluster', 'octavia', 'operations', 'wire'),
  lbaas: tests('lbaas'),
  traffic: tests('traffic'),
};

/** Only Zed's rig has Cinder and Designate, and only its Octavia has the worker that leaves children pending. */
const ONLY_ON_ZED = ['e2e/cluster/client.test.ts', 'e2e/octavia/stock-worker.test.ts'];

/** The files that need the same servers. `--project NAME` runs one group. */
function group(name: string, include: string[], { exclude = [] as string[], env = {} } = {}) {
  return {
    ssr: { resolve: { conditions: ['fairlead-source', 'node'] } },
    test: {
      name,
      include,
      exclude: [...exclude, 'e2e/install/**', '**/node_modules/**'],
      env,
      testTimeout: 300_000,
      hookTimeout: 900_000,
      // The files share one cluster and one cloud.
      fileParallelism: false,
    },
  };
}

export default defineConfig({
  test: {
    globalSetup: 'e2e/support/global-setup.ts',
    projects: [
      group('kubernetes', ['e2e/**/*.test.ts'], { exclude: Object.values(WITH_A_REAL_CLOUD).flat() }),
      group('openstack', WITH_A_REAL_CLOUD.openstack, { exclude: ONLY_ON_ZED }),
      group('zed', ['e2e/wire/openstack.test.ts', ...ONLY_ON_ZED], {
        env: { FAIRLEAD_OPENSTACK_RELEASE: 'zed' },
      }),
      group('lbaas', WITH_A_REAL_CLOUD.lbaas),
      group('traffic', WITH_A_REAL_CLOUD.traffic),
    ],
  },
});
