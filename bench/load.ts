import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '@fairlead/core';
import { isPublished } from '@fairlead/core/internal';
import type { Program } from '../e2e/support/program.ts';
import { cpuSecondsOf, memoryOf } from './arena.ts';
import { FIRST_PORT, inParallel, numbered } from './cluster.ts';
import { until, type Figures } from './measure.ts';
import { addNode, replaceNodes, warm, type Race } from './races.ts';

/** Five creates in a row, after four from which to learn how long the cloud takes. */
export const learnedCreate: Race = {
  nodes: 50,
  async run(arena, report) {
    await warm(arena);
    arena.simulator.tune({ delayMs: arena.cloud.buildMs });
    const creates: Figures[] = [];
    while (creates.length < 9) {
      let timed: Figures = {};
      const { requests, writes } = await arena.measureUntilQuiet(
        async () => (timed = await arena.create(1)),
        500,
      );
      creates.push({ ...timed, requests, writes });
    }
    const mean = (field: keyof Figures) =>
      creates.slice(4).reduce((sum, one) => sum + (one[field] ?? 0), 0) / 5;
    report('create 1 after four, mean of five', {
      ...{ seconds: mean('seconds'), floorSeconds: mean('floorSeconds') },
      ...{ requests: mean('requests'), writes: mean('writes') },
    });
  },
};

/** Replaces nodes under 100 Services: two with a rest after each, and then all 50, one a second. */
export const roll: Race = {
  nodes: 50,
  async run(arena, report) {
    const pools = 100 * arena.cloud.ports;
    await warm(arena);
    await arena.create(100);
    async function replace(scenario: string, counts: number[]) {
      const {
        seconds,
        requests,
        writes = 0,
      } = await arena.measureUntilQuiet(async () => {
        for (const count of counts) await replaceNodes(arena, count).then(() => arena.converged());
      }, 2000);
      const nodes = counts.reduce((sum, count) => sum + count);
      report(scenario, { seconds, requests, writes, writesPerPoolAndNode: writes / pools / nodes });
    }
    await replace('2 nodes, one after the other, no delay', [1, 1]);
    arena.simulator.tune({ delayMs: arena.cloud.updateMs });
    await replace('50 nodes, one a second', [50]);
  },
};

export const memory: Race = {
  nodes: 50,
  async run(arena, report) {
    const controller = await warm(arena);
    await arena.create(100);
    await addNode(arena).then(() => arena.converged());
    await arena.cluster.deleteServices();
    report('100 Services: create, add a node, delete', { peakMiB: memoryOf(controller).peakMiB });
  },
};

const PROBED = { NODE_OPTIONS: `--require "${join(import.meta.dirname, 'stall-probe.cjs')}"` };

/** Gives a function for the controller's figures from now on. Its start-up is not counted as a stall. */
function watch(controller: Program): () => Figures {
  const [from, cpu] = [controller.output().length, cpuSecondsOf(controller)];
  return () => {
    const stalls = [
      ...controller
        .output()
        .slice(from)
        .matchAll(/^stall (\S+) (\S+)$/gm),
    ];
    const longest = (column: number) => stalls.reduce((ms, one) => Math.max(ms, Number(one[column])), 0);
    const { peakMiB } = memoryOf(controller);
    return { peakMiB, cpuSeconds: cpuSecondsOf(controller) - cpu, stallMs: longest(1), busyMs: longest(2) };
  };
}

/** Runs a program on one core for 25 ms in every 100, as a CPU limit does, until the program ends. */
function limitToQuarterCore({ child: { pid } }: Program): void {
  const script = 'taskset -apc 0 $0; while kill -STOP $0; do sleep 0.075; kill -CONT $0; sleep 0.025; done';
  spawn('sh', ['-c', script, String(pid)], { stdio: 'ignore' });
}

/** A cloud may refuse Services that pass its limits. */
function isAnswered(service: Service): boolean {
  const { conditions = [] } = (service.status ?? {}) as { conditions?: { status: string; reason: string }[] };
  return (
    isPublished(service) ||
    conditions.some(
      ({ status, reason }) => status === 'False' && !['Provisioning', 'Updating'].includes(reason),
    )
  );
}

/** Services with one port on a cloud with no delay: their creation, a new node, and a restart with little CPU. */
export function large(services: number, nodes: number): Race {
  return {
    nodes,
    async run(arena, report) {
      const { cluster } = arena;
      let controller = await arena.start([], PROBED);
      await arena.quiet(2000);
      async function stage(scenario: string, work: () => Promise<unknown>) {
        const held = watch(controller);
        const { seconds, requests } = await arena.measure(work);
        const served = cluster.services().filter(isPublished).length;
        report(scenario, { seconds, requests, served, ...held() });
      }
      const settled = async () => {
        const answered = () => cluster.services().filter(isAnswered).length === services;
        await until('an answer for each Service', answered, 900_000);
        await arena.converged(900_000, cluster.services().filter(isPublished));
      };
      const ports = [{ port: FIRST_PORT }];
      const create = (name: string) => cluster.createService(name, { ports });
      await stage('create', () => inParallel(numbered('service', services), create).then(settled));
      await stage('add a node', () => addNode(arena).then(settled));

      await controller.stop();
      controller = await arena.start();
      limitToQuarterCore(controller);
      const [leader, begunAt] = [await cluster.holder(), performance.now()];
      const isLeading = async () => controller.child.exitCode === null && (await cluster.holder()) === leader;
      // Longer than the Lease lasts.
      await sleep(20_000);
      await addNode(arena).then(() => Promise.race([settled(), controller.exited]));
      if (!(await isLeading())) throw new Error(`The Lease was lost: ${controller.output().slice(-2000)}`);
      report('restart, and add a node after 20 s, on a quarter of a core: the Lease is kept', {
        seconds: (performance.now() - begunAt) / 1000,
        peakMiB: memoryOf(controller).peakMiB,
      });
    },
  };
}
