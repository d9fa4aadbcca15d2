import type { Provider } from '@fairlead/core';

export interface MainOptions {
  /** Each is chosen by `--cloud-provider=<its name>`, and outranks a built-in cloud of that name. */
  providers?: readonly Pick<Provider, 'name' | 'createCloud'>[] | undefined;
}

/** Runs the `fairlead` command on the process's arguments, and ends the process with its exit code. */
export function main(options?: MainOptions): Promise<void>;
