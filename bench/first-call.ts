import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { nodeAddresses } from '@fairlead/core';
import { NETWORK, type BenchCloud } from './clouds.ts';
import type { Figures, Report } from './measure.ts';

/** `strangers` are other people's load balancers in the same project. */
const SIZES = { small: { nodes: 3, strangers: 0 }, large: { nodes: 500, strangers: 100 } };

/** A program's first moments, in a new process and from the built package. */
export async function firstCall(name: string, cloud: BenchCloud, report: Report): Promise<void> {
  for (const [size, { nodes, strangers }] of Object.entries(SIZES)) {
    const simulator = await cloud.simulate({ ...NETWORK, nodes });
    const folder = await mkdtemp(join(tmpdir(), 'fairlead-bench-'));
    try {
      simulator.meddle.addStrangers(strangers);
      await writeFile(join(folder, 'config'), simulator.cloudConfig);
      const targets = simulator.nodes().map((node) => nodeAddresses(node, 'IPv4')[0]);
      const args = [
        join(import.meta.dirname, 'first-call-program.mjs'),
        name,
        join(folder, 'config'),
        targets.join(),
      ];
      const { stdout } = await promisify(execFile)(process.execPath, args, { env: simulator.env });
      const { imported, planned } = JSON.parse(stdout) as Record<'imported' | 'planned', Figures>;
      if (size === 'small') report('import', imported);
      report(`connect and plan, ${size}`, { ...planned, requests: simulator.stats().requests });
    } finally {
      await Promise.all([simulator.close(), rm(folder, { recursive: true })]);
    }
  }
}
