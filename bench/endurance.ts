import { readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { SCRIPT, type Program } from '../e2e/support/program.ts';
import { memoryOf } from './arena.ts';
import { fairlead, type Contender } from './contenders.ts';
import { until } from './measure.ts';
import { replaceNodes, type Race } from './races.ts';

const SAMPLES = 4;

/** It runs on Node, since the single executable takes none of Node's flags. */
export const probed: Contender = {
  ...fairlead,
  command: [process.execPath, '--expose-gc', '--import', join(import.meta.dirname, 'probe.mjs'), ...SCRIPT],
};

async function probe(controller: Program) {
  const answers = () => [...controller.output().matchAll(/^probe (.*)$/gm)];
  const before = answers().length;
  controller.child.kill('SIGUSR2');
  await until('the probe', () => answers().length > before, 30_000);
  const files = `/proc/${controller.child.pid}/fd`;
  const sockets = readdirSync(files).filter((fd) =>
    readlinkSync(join(files, fd)).startsWith('socket:'),
  ).length;
  const held = JSON.parse(answers().at(-1)?.[1] ?? '') as { heapMiB: number; timers: number };
  return { ...held, sockets, peakMiB: memoryOf(controller).peakMiB };
}

/** Creates, edits and deletes Services and replaces nodes in rounds, while one read in fifty fails. */
export function endurance(minutes: number): Race {
  return {
    nodes: 10,
    async run(arena, report) {
      const { cluster, simulator } = arena;
      simulator.tune({ delayMs: 50 });
      const controller = await arena.start(['--drift-interval=10s']);
      // Reads only: a create that fails may leak by the cloud's fault, which is not what is measured here.
      simulator.intercept(({ kind }) =>
        kind === 'read' && Math.random() < 0.02 ? { type: 'drop' } : undefined,
      );
      const samples = [];
      let [rounds, deadline] = [0, performance.now()];
      for (let sample = 1; sample <= SAMPLES; sample++) {
        deadline += (minutes * 60_000) / SAMPLES;
        for (; performance.now() < deadline; rounds++) {
          await arena.create(10);
          for (const { metadata } of cluster.services()) {
            await cluster.patchService(metadata.name, { spec: { sessionAffinity: 'ClientIP' } });
          }
          await replaceNodes(arena, 1);
          await arena.converged();
          simulator.meddle.expireTokens();
          await cluster.deleteServices();
          await arena.quiet(2000);
        }
        const held = await probe(controller);
        samples.push(held);
        report(`after ${(minutes * sample) / SAMPLES} min, ${rounds * 10} Services`, held);
      }
      const [first, last] = [samples[0], samples.at(-1)];
      if (!first || !last) return;
      if (
        last.heapMiB > first.heapMiB * 1.2 ||
        last.timers > first.timers + 5 ||
        last.sockets > first.sockets + 32
      ) {
        throw new Error('The controller holds more at the end of the run than near its start');
      }
    },
  };
}
