import type { Environment, Secrets, SettingValues } from '@fairlead/core';
import type { Flags } from './flags/parse.ts';
import type { NamedCloud } from './providers/index.ts';

export interface Invocation<F extends Flags> {
  flags: SettingValues<F>;
  /** The one positional argument, for a command that takes it. */
  argument: string | undefined;
  env: Environment;
  /** Aborts on SIGTERM and on Ctrl-C. */
  signal: AbortSignal;
  secrets: Secrets;
  /** Those that were passed to `main`. */
  providers: readonly NamedCloud[];
}

export interface Command<F extends Flags = Flags> {
  /** What follows `fairlead`. */
  usage: string;
  description: string;
  takesArgument?: boolean;
  flags: F;
  /** The flags that `--help` lists. The default is all. */
  listed?: Flags;
  examples: string[];
  exitCodes: Record<number, string>;
  /** Resolves with the exit code. A throw is exit code 1. */
  run(invocation: Invocation<F>): Promise<number>;
}

export const defineCommand = <F extends Flags>(command: Command<F>): Command => command;
