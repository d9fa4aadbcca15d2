const MIB = 2 ** 20;
/** What the process needs beside V8's heap. */
const BESIDE_HEAP_MIB = 40;
const SMALLEST_HEAP_MIB = 32;
/** From here up, Node's own choice suits. */
const AMPLE_MIB = 4096;

/**
 * Node allows a heap of 256 MiB or more in however small a container, so the kernel would kill the process before V8
 * tried hard to collect. The heap's size is fixed at start, so the process starts again with one that fits.
 */
export function fitHeapToContainer(): void {
  const limitMiB = process.constrainedMemory() / MIB;
  const { NODE_OPTIONS = '' } = process.env;
  const isChosen = /max[-_]old[-_]space[-_]size/.test([NODE_OPTIONS, ...process.execArgv].join());
  if (isChosen || !(limitMiB > 0 && limitMiB < AMPLE_MIB)) return;
  const heapMiB = Math.max(SMALLEST_HEAP_MIB, Math.floor((limitMiB - BESIDE_HEAP_MIB) * 0.8));
  const script = process.getBuiltinModule('node:sea').isSea()
    ? []
    : [...process.execArgv, ...process.argv.slice(1, 2)];
  process.execve?.(process.execPath, [process.execPath, ...script, ...process.argv.slice(2)], {
    ...process.env,
    NODE_OPTIONS: `${NODE_OPTIONS} --max-old-space-size=${heapMiB} --max-semi-space-size=1`,
  });
}
