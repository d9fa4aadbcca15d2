import { setTimeout as sleep } from 'node:timers/promises';
import { publishedAddresses, type Service } from '@fairlead/core';
import { testNode } from '@fairlead/simulator';
import { memoryOf, type Arena } from './arena.ts';
import { FIRST_PORT, inParallel } from './cluster.ts';
import { until, type Report } from './measure.ts';
import { median } from './results.ts';

/** What a race needs besides its script: the number of machines. */
export interface Race {
  nodes: number;
  run(arena: Arena, report: Report): Promise<void>;
}

/** Starts the controller and lets it finish starting. */
export async function warm(arena: Arena, flags: string[] = []) {
  const controller = await arena.start(flags);
  await arena.quiet();
  return controller;
}

export async function addNode({ cluster, simulator }: Arena): Promise<void> {
  await cluster.createNode(simulator.addNode());
}

export async function replaceNodes(arena: Arena, count: number): Promise<void> {
  for (const [index, { metadata }] of arena.simulator.nodes().slice(0, count).entries()) {
    if (index > 0) await sleep(1000);
    arena.simulator.removeNode(metadata.name);
    await Promise.all([addNode(arena), arena.cluster.api('DELETE', `/api/v1/nodes/${metadata.name}`)]);
  }
}

export async function restrict(arena: Arena, services: Service[]): Promise<void> {
  const { cluster, simulator } = arena;
  const patch = { spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } };
  await inParallel(services, ({ metadata }) => cluster.patchService(metadata.name, patch));
  const open = (to: string) =>
    simulator.reach({ from: '198.51.100.1', to, port: FIRST_PORT, protocol: 'TCP' }).length > 0;
  await until('the ranges to hold', () => !services.flatMap(publishedAddresses).some(open));
  const admits = (to: string) =>
    simulator.reach({ from: '192.0.2.1', to, port: FIRST_PORT, protocol: 'TCP' }).length > 0;
  await until('the ranges to admit', () => services.flatMap(publishedAddresses).every(admits));
}

export type Stage = 'one' | 'create' | 'restart' | 'restrict' | 'add' | 'replace' | 'delete';

/** An estate's life. Without the `create` stage, the estate is built on a cloud with no delay. */
export function lifetime(services: number, stages: readonly Stage[]): Race {
  return {
    nodes: 50,
    async run(arena, report) {
      const { cloud, cluster, simulator } = arena;
      const emptyCloud = simulator.stats().resources;
      const pace = (delayMs: number) => simulator.tune({ delayMs });
      let controller = await warm(arena);
      if (stages.includes('one')) {
        pace(cloud.buildMs);
        report('create 1', await arena.create(1));
        pace(0);
        await cluster.deleteServices();
        await arena.quiet(1000);
      }
      if (stages.includes('create')) pace(cloud.buildMs);
      const creation = { ...(await arena.create(services)), peakMiB: memoryOf(controller).peakMiB };
      report(`create ${services}${stages.includes('create') ? '' : ', no delay'}`, creation);
      await arena.quiet();
      pace(cloud.buildMs);

      if (stages.includes('restart')) {
        await controller.stop();
        // The node refresh has a race of its own.
        const restart = async () => (controller = await arena.start(['--controllers=service']));
        report(`restart with ${services}`, await arena.measureUntilQuiet(restart));
        await controller.stop();
        controller = await arena.start();
        report('create 1 during a restart', await arena.create(1));
        await arena.quiet();
      }
      pace(cloud.updateMs);
      if (stages.includes('restrict')) {
        report(
          'edit all source ranges',
          await arena.measure(() => restrict(arena, cluster.services()).then(() => arena.converged())),
        );
        await arena.quiet();
      }
      if (stages.includes('add')) {
        const change = await arena.measure(() => addNode(arena).then(() => arena.converged()));
        const { requests = 0 } = await arena.measure(() => arena.quiet());
        report('add a node', { ...change, requests: (change.requests ?? 0) + requests });
      }
      if (stages.includes('replace')) {
        await replaceNodes(arena, 20);
        const { seconds } = await arena.measure(() => arena.converged());
        report('replace 20 nodes', { seconds });
        await arena.quiet();
      }
      if (stages.includes('delete')) {
        const deletion = await arena.measure(() => cluster.deleteServices());
        await until('the cloud to be empty', () => simulator.stats().resources <= emptyCloud, 60_000);
        report(`delete ${services}`, { ...deletion, peakMiB: memoryOf(controller).peakMiB });
      }
    },
  };
}

/** The second refresh, so that logging in and discovery are not counted. */
export const nodeRefresh: Race = {
  nodes: 100,
  async run(arena, report) {
    await warm(arena, ['--controllers=cloud-node', '--node-status-update-frequency=15s']);
    const { requests } = arena.simulator.stats();
    const begun = () => until('a refresh', () => arena.simulator.stats().requests > requests, 60_000);
    report('refresh 100 nodes', { requests: (await arena.measureUntilQuiet(begun)).requests });
  },
};

/** From SIGTERM until a Service that is created just then has its address, on a cloud with no delay. */
export const handOver: Race = {
  nodes: 3,
  async run(arena, report) {
    let leader = await warm(arena);
    const times: number[] = [];
    for (let run = 0; run < 10; run++) {
      const standby = arena.spawn();
      // Not a fixed time, or every run would meet the standby at the same point of its polling.
      await sleep(3000 + Math.random() * 2000);
      const stopped = await arena.measure(() => leader.stop());
      times.push((stopped.seconds ?? 0) + ((await arena.create(1)).seconds ?? 0));
      leader = standby;
    }
    report('hand over (median of 10)', { seconds: median(times) });
  },
};

/** A kubelet's list of images is most of a real Node's size. */
const images = Array.from({ length: 50 }, (_, n) => ({
  names: [
    `example.test/team/image-${n}@sha256:${'0123456789abcdef'.repeat(4)}`,
    `example.test/team/image-${n}:v1.2.${n}`,
  ],
  sizeBytes: 100_000_000 + n,
}));

/** 5,000 Nodes of which 50 are members, and 5,000 Services of which 100 are load balancers. */
export const bigCluster: Race = {
  nodes: 50,
  async run(arena, report) {
    const { cluster } = arena;
    const numbers = (count: number) => Array.from({ length: count }, (_, n) => n);
    await inParallel(numbers(4950), (n) => {
      const { metadata, status } = testNode(`other-${n}`, `10.200.${n >> 8}.${n & 255}`);
      const labels = { ...metadata.labels, 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
      return cluster.api('POST', '/api/v1/nodes', {
        metadata: { ...metadata, labels },
        status: { ...status, images },
      });
    });
    await inParallel(numbers(4900), (n) => cluster.createService(`inner-${n}`, { type: 'ClusterIP' }));
    // The cloud does not know the other nodes' machines, so the node controllers are off.
    const controller = await warm(arena, ['--controllers=service']);
    await arena.create(100);
    report('5,000 Nodes and Services', { peakMiB: memoryOf(controller).peakMiB });
  },
};
