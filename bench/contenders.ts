import { networkInterfaces } from 'node:os';
import { FAIRLEAD } from '../e2e/support/program.ts';
import type { BenchCloud } from './clouds.ts';

export interface Contender {
  name: string;
  command: string[];
  flags: string[];
}

const executable = process.env.FAIRLEAD_EXECUTABLE;

/** The single executable where FAIRLEAD_EXECUTABLE holds its path, and otherwise the build on this Node. */
export const fairlead: Contender = {
  name: 'fairlead',
  command: executable ? [executable] : FAIRLEAD,
  flags: [],
};

const workers = (count: number) => [
  `--concurrent-service-syncs=${count}`,
  '--kube-api-qps=200',
  '--kube-api-burst=400',
];

export const UPSTREAM_SETTINGS = { shipped: [], tuned: workers(10), unbounded: workers(100) };

export type UpstreamSetting = keyof typeof UPSTREAM_SETTINGS;

/** None unless the cloud's variable names upstream's binary. */
export function upstreams(
  { upstream }: Pick<BenchCloud, 'upstream'>,
  settings: UpstreamSetting[],
): Contender[] {
  const binary = upstream && process.env[upstream.variable];
  if (!upstream || !binary) return [];
  const interfaces = Object.values(networkInterfaces()).flat();
  if (upstream.loopbackOnly && interfaces.some((address) => !address?.internal)) {
    throw new Error(`With ${upstream.variable} set, run in a network namespace that has only loopback`);
  }
  return settings.map((name) => ({
    name,
    command: [binary],
    flags: [...upstream.flags, ...UPSTREAM_SETTINGS[name]],
  }));
}
