import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { values } from '@fairlead/core';
import setUpRigs from '../e2e/support/global-setup.ts';
import { chart } from './chart.ts';
import { openCluster } from './cluster.ts';
import { UPSTREAM_SETTINGS, type UpstreamSetting } from './contenders.ts';
import { medians, tables, type Result } from './results.ts';
import { DEFAULT_SUITES, suites } from './suites.ts';
import { benchTraffic } from './traffic.ts';

// It has a rig, flags and figures of its own.
if (process.argv[2] === 'traffic') {
  await benchTraffic(process.argv.slice(3));
  process.exit();
}

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    against: { type: 'string', default: 'shipped,tuned,unbounded' },
    seed: { type: 'string', default: '1' },
    runs: { type: 'string', default: '1' },
    minutes: { type: 'string', default: '20' },
    out: { type: 'string', default: 'build/bench' },
    help: { type: 'boolean', short: 'h' },
  },
});

async function save(all: Result[], details: object): Promise<void> {
  await mkdir(flags.out, { recursive: true });
  await writeFile(join(flags.out, 'results.json'), JSON.stringify({ ...details, results: all }, null, 2));
  await writeFile(join(flags.out, 'chart.svg'), chart(medians(all)));
  await writeFile(join(flags.out, 'tables.md'), `${tables(medians(all))}\n`);
}

if (positionals[0] === 'merge') {
  const read = async (directory: string) =>
    JSON.parse(await readFile(join(directory, 'results.json'), 'utf8')) as { results: Result[] };
  const parts = await Promise.all(positionals.slice(1).map(read));
  const all = parts.flatMap(({ results }) => results);
  await save(all, { merged: parts.map((part) => ({ ...part, results: undefined })) });
  console.log(tables(medians(all)));
  process.exit();
}

const wanted = positionals.length > 0 ? positionals : DEFAULT_SUITES;
const matches = (name: string, word: string) => `${name}/`.startsWith(`${word}/`);
const unknown = wanted.filter((word) => !Object.keys(suites).some((name) => matches(name, word)));
if (flags.help || unknown.length > 0) {
  if (unknown.length > 0) console.error(`No such suite: ${unknown.join(', ')}\n`);
  console.log(`npm run bench -- [suite ...] [--against shipped,tuned,unbounded] [--runs N] [--seed N] [--minutes N] [--out DIR]
npm run bench -- merge DIR ... [--out DIR]

Each figure is the median of its runs, and each run takes the next seed. \`merge\` joins the results of earlier commands.
Commands can run side by side, each with its own --out and with FAIRLEAD_RIGS unset or its own.

Suites (a name also takes those below it; the default is ${DEFAULT_SUITES.join(' ')}):
  ${Object.keys(suites).join('\n  ')}

\`npm run bench -- traffic --help\` describes the measurements with real packets.
Upstream runs where FAIRLEAD_UPSTREAM_OPENSTACK, _CLOUDSTACK or _AZURE holds the path of its binary.
FAIRLEAD_EXECUTABLE runs the single executable that \`npm run binary\` builds.`);
  process.exit(unknown.length > 0 ? 1 : 0);
}

const settings = {
  against: values
    .list(values.oneOf(...(Object.keys(UPSTREAM_SETTINGS) as UpstreamSetting[])))
    .parse(flags.against),
  seed: values.integer(0).parse(flags.seed),
  runs: values.integer(1).parse(flags.runs),
  minutes: values.integer(1).parse(flags.minutes),
};
const machine = `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
const results: Result[] = [];
const wallSeconds: Record<string, number> = {};
const stopRigs = await setUpRigs();
const cluster = await openCluster();
const cleanUp = async () => {
  await cluster.clear();
  cluster.close();
  await stopRigs?.();
};
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => void cleanUp().finally(() => process.exit(130)));

for (const [suite, run] of Object.entries(suites)) {
  if (!wanted.some((word) => matches(suite, word))) continue;
  const record = (result: Omit<Result, 'suite'>) => {
    results.push({ suite, ...result });
    console.error(
      JSON.stringify(results.at(-1), (_, value) => (typeof value === 'number' ? +value.toFixed(2) : value)),
    );
  };
  const begunAt = performance.now();
  for (let seed = settings.seed; seed < settings.seed + settings.runs; seed++) {
    await run({ ...settings, seed, cluster, record }).catch((error: unknown) => {
      console.error(`${suite} failed:`, error);
      process.exitCode = 1;
    });
    // A command that is stopped keeps the runs that it has finished.
    wallSeconds[suite] = Math.round((performance.now() - begunAt) / 1000);
    await save(results, { machine, ...settings, wallSeconds });
  }
}
await cleanUp();

console.log(tables(medians(results)));
console.log(`\n${machine}. The clouds are simulated, except in real-octavia and real-cloudstack.`);
// A race that failed may have left a wait running.
process.exit();
