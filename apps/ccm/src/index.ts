import { promisify } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import type { MainOptions } from '../types.d.ts';

const EXIT_CODE = 'FAIRLEAD_EXIT_CODE';

/**
 * Ends at once. `process.exit` waits for V8's threads, and so for ever if one of them is waiting for a collection;
 * and a container's first process cannot kill itself. So the process becomes a fresh copy that only exits.
 */
function end(code: number): never {
  // The copy runs the same script, which may be someone's own and need its conditions and environment to load.
  const loading = process.execArgv.filter((flag) => flag.startsWith('--conditions='));
  const args = [process.execPath, ...loading, ...process.argv.slice(1, 2)];
  if (process.platform !== 'win32')
    process.execve?.(process.execPath, args, { ...process.env, NODE_OPTIONS: '', [EXIT_CODE]: String(code) });
  process.exit(code);
}

/** The package is one bundle, so its published types are written by hand, in types.d.ts. */
export async function main({ providers = [] }: MainOptions = {}): Promise<void> {
  if (process.env[EXIT_CODE]) {
    process.exitCode = process.env[EXIT_CODE];
    return;
  }
  // V8's defaults spend about 60 MiB on a speed that a program which mostly waits does not need:
  // a heap that grows before it is collected, and an optimising compile of the HTTP parser.
  setFlagsFromString('--optimize-for-size');
  setFlagsFromString('--heap-growing-percent=15');
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--no-wasm-tier-up');
  setFlagsFromString('--no-wasm-dynamic-tiering');

  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => (stop.signal.aborted ? end(1) : stop.abort(new Error('interrupted'))));
  }

  const streams = [process.stdout, process.stderr];
  for (const stream of streams) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      // A reader such as `head` may leave early.
      if (error.code !== 'EPIPE') throw error;
    });
  }

  const { runCli, reportCrash } = await import('./cli.ts');
  process.on('uncaughtException', (error) => {
    reportCrash(error);
    end(1);
  });
  const code = await runCli(process.argv.slice(2), process.env, stop.signal, providers);
  await Promise.allSettled(streams.map((stream) => promisify(stream.write.bind(stream))('')));
  process.exitCode = code;
  setTimeout(() => end(code), 500).unref();
}
