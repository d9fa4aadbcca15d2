import { readFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '@fairlead/core';
import type { SimulatedCloud, SimulatorOptions } from '@fairlead/simulator';
import { FAIRLEAD, startProgram, type Program } from '../e2e/support/program.ts';
import { NETWORK, type BenchCloud } from './clouds.ts';
import { inParallel, type Cluster } from './cluster.ts';
import type { Contender } from './contenders.ts';
import { measure, serves, until, type Figures } from './measure.ts';

/** One contender, alone with an empty cluster and a fresh simulated cloud. */
export class Arena {
  readonly cluster: Cluster;
  readonly cloud: BenchCloud;
  readonly simulator: SimulatedCloud;
  readonly #contender: Contender;
  readonly #configFile: string;
  #servicesMade = 0;

  static async run(
    { cluster, cloud, contender }: { cluster: Cluster; cloud: BenchCloud; contender: Contender },
    options: SimulatorOptions,
    scenario: (arena: Arena) => Promise<void>,
  ): Promise<void> {
    const simulator = await cloud.simulate({ ...NETWORK, ...options });
    const directory = await mkdtemp(join(tmpdir(), 'fairlead-bench-'));
    try {
      await writeFile(join(directory, 'cloud-config'), simulator.cloudConfig);
      await inParallel(simulator.nodes(), (node) => cluster.createNode(node));
      await scenario(new Arena(cluster, cloud, simulator, contender, join(directory, 'cloud-config')));
    } finally {
      await cluster.clear();
      await simulator.close();
      await rm(directory, { recursive: true });
    }
  }

  constructor(
    cluster: Cluster,
    cloud: BenchCloud,
    simulator: SimulatedCloud,
    contender: Contender,
    configFile: string,
  ) {
    this.cluster = cluster;
    this.cloud = cloud;
    this.simulator = simulator;
    this.#contender = contender;
    this.#configFile = configFile;
  }

  spawn(flags: string[] = [], variables: Record<string, string> = {}): Program {
    const { provider } = this.simulator;
    const env = { ...this.simulator.env, ...variables };
    return this.cluster.spawn(this.#contender, { provider, env, cloudConfig: this.#configFile, flags });
  }

  /** Resolves as soon as the controller leads. */
  async start(flags: string[] = [], variables: Record<string, string> = {}): Promise<Program> {
    return this.cluster.lead(() => this.spawn(flags, variables));
  }

  /** Runs one of Fairlead's operator commands to its end. */
  async command(name: string): Promise<void> {
    const { provider, env } = this.simulator;
    const flags = [
      `--cloud-provider=${provider}`,
      `--cloud-config=${this.#configFile}`,
      `--kubeconfig=${this.cluster.kubeconfig}`,
    ];
    const { code, stdout, stderr } = await startProgram([...FAIRLEAD, name, ...flags, '-o', 'json'], env)
      .exited;
    if (code !== 0) throw new Error(`fairlead ${name} exited ${code}: ${stderr}${stdout.slice(0, 2000)}`);
  }

  measure(work: () => Promise<unknown>): Promise<Figures> {
    return measure(this.cloud, this.simulator, work);
  }

  /** From the first Service created to the last status written. */
  async create(count: number, spec: Service['spec'] = {}): Promise<Figures> {
    const names = Array.from({ length: count }, () => `service-${this.#servicesMade++}`);
    const figures = await this.measure(() => this.cluster.createServices(names, this.cloud.ports, spec));
    await this.converged(60_000);
    return figures;
  }

  /** Waits until every port of every Service reaches exactly the present nodes. */
  async converged(timeoutMs?: number, services = this.cluster.services()): Promise<void> {
    const nodes = this.simulator.nodes();
    const waiting = [...services];
    const done = () => {
      while (waiting[0] && serves(this.simulator, waiting[0], nodes)) waiting.shift();
      return waiting.length === 0;
    };
    await until('every Service to reach every node', done, timeoutMs);
  }

  /** Waits until the cloud is idle and has had no request for a while. Gives the time of the last one. */
  async quiet(forMs = 4000): Promise<number> {
    let [seen, lastAt] = [-1, 0];
    do {
      await this.simulator.settled();
      const requests = Object.values(this.simulator.requestCounts()).reduce((sum, count) => sum + count, 0);
      if (requests !== seen) [seen, lastAt] = [requests, performance.now()];
      await sleep(25);
    } while (performance.now() - lastAt < forMs);
    return lastAt;
  }

  /** Measures `work` and all the requests that follow from it. */
  async measureUntilQuiet(work: () => Promise<unknown>, quietMs?: number): Promise<Figures> {
    const begunAt = performance.now();
    let lastAt = begunAt;
    const { requests, writes } = await this.measure(async () => {
      await work();
      lastAt = await this.quiet(quietMs);
    });
    return { seconds: (lastAt - begunAt) / 1000, requests, writes };
  }
}

export function memoryOf({ child }: Program): { peakMiB: number; nowMiB: number } {
  const status = readFileSync(`/proc/${child.pid}/status`, 'utf8');
  const field = (name: string) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)?.[1]) / 1024;
  return { peakMiB: field('VmHWM'), nowMiB: field('VmRSS') };
}

export function cpuSecondsOf({ child }: Program): number {
  const [user, system] =
    readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1]?.split(' ').slice(11) ?? [];
  return (Number(user) + Number(system)) / 100;
}
