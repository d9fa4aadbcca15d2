import { once } from 'node:events';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { values } from '@fairlead/core';
import { defineCommand } from '../command.ts';
import { blame, flagError } from '../flags/parse.ts';
import { folder } from '../flags/types.ts';
import { SIMULATOR_NAMES, simulators } from '../simulators.ts';
import { say } from '../terminal/style.ts';

export const command = defineCommand({
  usage: `simulate ${SIMULATOR_NAMES.join('|')} --dir <folder> [flags]`,
  description:
    'Serves a simulated cloud on a free loopback port until it is stopped. It writes cloud-config, nodes.json and, once it is ready, simulator.json: the URL, the provider, and the variables that a controller needs.',
  takesArgument: true,
  flags: {
    dir: { key: '--dir', type: folder, doc: 'Where the files go. Required.' },
    nodes: {
      key: '--nodes',
      type: values.integer(0, 10_000),
      default: '3',
      doc: 'How many machines the cloud has.',
    },
    delay: {
      key: '--delay',
      type: values.duration,
      default: '1s',
      doc: 'Each operation takes this long, ± 50%.',
    },
    latency: { key: '--latency', type: values.duration, default: '0', doc: 'Added to each request.' },
    seed: { key: '--seed', type: values.integer(0), default: '1', doc: 'Decides ids and delays.' },
  },
  examples: [
    'fairlead simulate octavia --dir sim --nodes 5 --delay 2s',
    'curl "$(jq -r .url sim/simulator.json)/_sim/stats"',
  ],
  exitCodes: { 0: 'Stopped by SIGTERM or Ctrl-C', 1: 'An error' },

  async run({ flags: { dir, nodes, delay, latency, seed }, argument, signal }) {
    if (!argument) throw flagError('name a cloud to simulate', `Give one of ${SIMULATOR_NAMES.join(', ')}.`);
    const name = blame('the cloud', () => values.oneOf(...SIMULATOR_NAMES).parse(argument));
    if (!dir) throw flagError('--dir is required');
    const [config, ready] = [join(dir, 'cloud-config'), join(dir, 'simulator.json')];
    await mkdir(dir, { recursive: true });
    // Scripts wait for this file, so it must be neither left from an earlier run nor half written.
    await rm(ready, { force: true });

    const cloud = await simulators[name]({ nodes, delayMs: delay, latencyMs: latency, seed });
    try {
      const { url, provider, env } = cloud;
      await writeFile(config, cloud.cloudConfig);
      await writeJson(join(dir, 'nodes.json'), { apiVersion: 'v1', kind: 'List', items: cloud.nodes() });
      await writeJson(`${ready}.new`, { url, provider, env });
      await rename(`${ready}.new`, ready);
      const variables = Object.entries(env).map(([key, value]) => `${key}=${value} `);
      say([
        `Simulating ${name} at ${url}, until Ctrl-C. Try:`,
        `  ${variables.join('')}fairlead plan --cloud-provider=${provider} --cloud-config=${config} -f ${join(dir, 'nodes.json')} -f service.yaml`,
      ]);
      if (!signal.aborted) await once(signal, 'abort');
      return 0;
    } finally {
      await rm(ready, { force: true });
      await cloud.close();
    }
  },
});

const writeJson = (file: string, value: unknown) => writeFile(file, `${JSON.stringify(value, null, 2)}\n`);
