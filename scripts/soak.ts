// Runs the conformance suite's model-based test at length, for each backend that has one.
import { spawnSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { explain, values } from '@fairlead/core';

const root = join(import.meta.dirname, '..');
const suites = new Map(
  globSync('{packages,examples}/*/test/conformance.test.ts', { cwd: root })
    .sort()
    .map((file) => [basename(dirname(dirname(file))), file]),
);

const USAGE = `Usage: npm run soak -- [--steps N] [--seed N] [--backend NAME]...

  --steps    Steps for each backend, shared by its configurations (default 100000)
  --seed     Seed of the first run (default 1). With --steps 1, it replays one run
  --backend  ${[...suites.keys()].join(', ')} (default all)
             openstack-lbaas holds two backends, v1 and v2`;

function readFlags() {
  const { values: flags } = parseArgs({
    options: {
      steps: { type: 'string', default: '100000' },
      seed: { type: 'string', default: '1' },
      backend: { type: 'string', multiple: true, default: [...suites.keys()] },
      help: { type: 'boolean', short: 'h' },
    },
  });
  const count = (name: 'steps' | 'seed') => {
    try {
      return String(values.integer(1).parse(flags[name]));
    } catch (error) {
      throw new Error(`--${name}: ${explain(error)}`, { cause: error });
    }
  };
  const files = flags.backend.map((name) => {
    const file = suites.get(name);
    if (!file) throw new Error(`--backend: there is no backend "${name}"`);
    return file;
  });
  return { help: flags.help, files, steps: count('steps'), seed: count('seed') };
}

function soak({ files, steps, seed }: ReturnType<typeof readFlags>): number {
  console.error(`Running ${steps} steps from seed ${seed} for each backend in: ${files.join(', ')}`);
  const vitest = join(root, 'node_modules/vitest/vitest.mjs');
  const env = { ...process.env, FAIRLEAD_MODEL_STEPS: steps, FAIRLEAD_MODEL_SEED: seed };
  const args = [
    vitest,
    'run',
    ...files,
    '--testNamePattern=model: random',
    '--reporter=verbose',
    '--hideSkippedTests',
  ];
  return spawnSync(process.execPath, args, { cwd: root, env, stdio: 'inherit' }).status ?? 1;
}

try {
  const flags = readFlags();
  if (flags.help) console.log(USAGE);
  else process.exitCode = soak(flags);
} catch (error) {
  console.error(`${explain(error)}\n\n${USAGE}`);
  process.exitCode = 2;
}
