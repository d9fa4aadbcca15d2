import { explain, FairleadError, printable, Secrets, type Environment } from '@fairlead/core';
import manifest from '../package.json' with { type: 'json' };
import type { Command } from './command.ts';
import { helpText } from './flags/help.ts';
import { parseFlags } from './flags/parse.ts';
import type { NamedCloud } from './providers/index.ts';
import { say } from './terminal/style.ts';

interface Entry {
  summary: string;
  load(): Promise<{ command: Command }>;
}

const commands = new Map<string, Entry>([
  ['list', { summary: 'List load balancers and kept addresses', load: () => import('./commands/list.ts') }],
  ['plan', { summary: 'Show what the controller would change', load: () => import('./commands/plan.ts') }],
  ['status', { summary: 'Show load balancers and their health', load: () => import('./commands/status.ts') }],
  ['doctor', { summary: 'Check config, cloud and cluster', load: () => import('./commands/doctor.ts') }],
  ['gc', { summary: 'Find and remove what has no Service', load: () => import('./commands/gc.ts') }],
  ['demo', { summary: 'Watch it work, with no cluster or cloud', load: () => import('./commands/demo.ts') }],
  ['simulate', { summary: 'Serve a simulated cloud', load: () => import('./commands/simulate.ts') }],
]);

/** Upstream's manifests put the program's path first in `args`, since its image has no entrypoint. */
const UPSTREAM_PROGRAM = /(^|\/)([a-z]+-)?(cloud-controller-manager|ccm)$/;

async function chooseCommand(argv: string[]): Promise<{ command: Command; rest: string[]; isRoot: boolean }> {
  const [first = '', ...rest] = argv;
  if (first === 'help') return chooseCommand([...rest, '--help']);
  const entry = commands.get(first);
  if (entry) return { ...(await entry.load()), rest, isRoot: false };

  const isPath = UPSTREAM_PROGRAM.test(first);
  if (!isPath && /^[^-]/.test(first)) {
    throw new FairleadError('config', `unknown command "${first}"`, {
      fix: `The commands are ${[...commands.keys()].join(', ')}.`,
    });
  }
  return { ...(await import('./commands/controller.ts')), rest: isPath ? rest : argv, isRoot: true };
}

const secrets = new Secrets();

/** Node's own report of a crash would print whatever the error holds. */
export function reportCrash(error: unknown): void {
  const report = secrets.redact((error instanceof Error && error.stack) || explain(error));
  say(
    report.split('\n').map((line) => printable(line)),
    process.stderr,
  );
}

/** Resolves with the exit code. */
export async function runCli(
  argv: string[],
  env: Environment,
  signal: AbortSignal,
  providers: readonly NamedCloud[] = [],
): Promise<number> {
  try {
    const { command, rest, isRoot } = await chooseCommand(argv);
    const { flags, argument, asks } = parseFlags(rest, command, isRoot ? [...commands.keys()] : []);
    if (asks === 'help') say([helpText(command, isRoot ? commands : undefined)]);
    else if (asks === 'version') say([`fairlead ${manifest.version}`]);
    else return await command.run({ flags, argument, env, signal, secrets, providers });
    return 0;
  } catch (error) {
    say([`fairlead: ${printable(secrets.redact(explain(error)))}`], process.stderr);
    return 1;
  }
}
