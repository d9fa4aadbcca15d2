#!/usr/bin/env node
import { promisify } from 'node:util';
import { setFlagsFromString } from 'node:v8';

// V8's defaults spend about 60 MiB on a speed that a program which mostly waits does not need:
// a heap that grows before it is collected, and an optimising compile of the HTTP parser.
setFlagsFromString('--optimize-for-size');
setFlagsFromString('--semi-space-growth-factor=1');
setFlagsFromString('--no-wasm-tier-up');
setFlagsFromString('--no-wasm-dynamic-tiering');

const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.on(signal, () => (stop.signal.aborted ? process.exit(1) : stop.abort(new Error('interrupted'))));
}

const streams = [process.stdout, process.stderr];
for (const stream of streams) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    // A reader such as `head` may leave early.
    if (error.code !== 'EPIPE') throw error;
  });
}

void import('./cli.ts').then(async ({ runCli, reportCrash }) => {
  process.on('uncaughtException', (error) => {
    reportCrash(error);
    process.exit(1);
  });
  const code = await runCli(process.argv.slice(2), process.env, stop.signal);
  await Promise.allSettled(streams.map((stream) => promisify(stream.write.bind(stream))('')));
  // `process.exit` deadlocks if one of V8's compiler threads is waiting for a collection just then. So the
  // program ends by itself, and is forced only if something still keeps it alive once those threads are idle.
  process.exitCode = code;
  setTimeout(() => process.exit(), 500).unref();
});
