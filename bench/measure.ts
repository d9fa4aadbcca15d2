import { setTimeout as sleep } from 'node:timers/promises';
import { nodeAddresses, publishedAddresses, type Node, type Service } from '@fairlead/core';
import type { SimulatedCloud } from '@fairlead/simulator';
import type { BenchCloud } from './clouds.ts';

export interface Figures {
  seconds?: number | undefined;
  floorSeconds?: number | undefined;
  requests?: number | undefined;
  writes?: number | undefined;
  peakMiB?: number | undefined;
  cpuSeconds?: number | undefined;
  errors?: number | undefined;
  heapMiB?: number | undefined;
  sockets?: number | undefined;
  timers?: number | undefined;
  refusedPercent?: number | undefined;
  writesPerPoolAndNode?: number | undefined;
  /** How many Services have an address. */
  served?: number | undefined;
  /** The event loop's longest turn, by the clock and by its thread's CPU time. Turns under 25 ms count as 0. */
  stallMs?: number | undefined;
  busyMs?: number | undefined;
}

export type Report = (scenario: string, figures: Figures) => void;

/** Checks often, since the wait is part of what is timed. */
export async function until(what: string, done: () => boolean | Promise<boolean>, timeoutMs = 3_600_000) {
  const deadline = performance.now() + timeoutMs;
  while (!(await done())) {
    if (performance.now() > deadline) throw new Error(`The run does not count: gave up waiting for ${what}`);
    await sleep(20);
  }
}

/** Counts from the cloud's side. */
export async function measure(cloud: BenchCloud, simulator: SimulatedCloud, work: () => Promise<unknown>) {
  const before = { ...simulator.stats(), operations: simulator.operations().length };
  const begunAt = performance.now();
  await work();
  const seconds = (performance.now() - begunAt) / 1000;
  const { requests, writes } = simulator.stats();
  const floorSeconds = cloud.floorMs(simulator.operations().slice(before.operations)) / 1000 || undefined;
  return { seconds, floorSeconds, requests: requests - before.requests, writes: writes - before.writes };
}

/** Whether each port reaches these nodes and no others. */
export function serves(simulator: SimulatedCloud, service: Service, nodes: readonly Node[]): boolean {
  const wanted = nodes
    .map((node) => nodeAddresses(node, 'IPv4')[0])
    .sort()
    .join();
  const [to] = publishedAddresses(service);
  if (to === undefined) return false;
  return (service.spec.ports ?? []).every(({ port }) => {
    const backends = simulator.reach({ from: '192.0.2.1', to, port, protocol: 'TCP' });
    return (
      backends
        .map((backend) => backend.split(':')[0])
        .sort()
        .join() === wanted
    );
  });
}
