import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

const app = join(import.meta.dirname, '../../apps/ccm');

const { FAIRLEAD_EXECUTABLE, FAIRLEAD_FROM_SOURCE } = process.env;
/** What Node is given to run the program. */
export const SCRIPT = FAIRLEAD_FROM_SOURCE
  ? ['--conditions=fairlead-source', join(app, 'src/main.ts')]
  : [join(app, 'dist/fairlead.js')];

/** The built program, unless one of those variables asks for an executable or for the source. */
export const FAIRLEAD = FAIRLEAD_EXECUTABLE ? [FAIRLEAD_EXECUTABLE] : [process.execPath, ...SCRIPT];

export type Program = ReturnType<typeof startProgram>;

/** The program gets `env` and nothing else of ours, so it cannot find real credentials or a proxy. */
export function startProgram([command = '', ...args]: string[], env: Record<string, string> = {}) {
  const child = spawn(command, args, {
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => (printed[stream] += text));
  }
  const exited = once(child, 'close').then(([code]) => ({ code: code as number | null, ...printed }));
  return {
    child,
    exited,
    output: () => printed.stdout + printed.stderr,
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
}

export interface ControllerSetup {
  provider: string;
  cloudConfig: string;
  kubeconfig: string;
  flags?: string[];
  env?: Record<string, string>;
  /** The default is Fairlead; upstream's binaries take the same flags. */
  command?: string[];
}

/** Any port that it serves is on loopback, and by default there is none. */
export function startController({
  provider,
  cloudConfig,
  kubeconfig,
  flags = [],
  env,
  command,
}: ControllerSetup) {
  const common = [
    `--cloud-provider=${provider}`,
    `--cloud-config=${cloudConfig}`,
    `--kubeconfig=${kubeconfig}`,
  ];
  return startProgram(
    [...(command ?? FAIRLEAD), ...common, '--bind-address=127.0.0.1', '--secure-port=0', ...flags],
    env,
  );
}
