// Loaded into the controller by the endurance run. SIGUSR2 makes it print what it still holds.
process.on('SIGUSR2', () => {
  globalThis.gc();
  const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  console.log(`probe ${JSON.stringify({ heapMiB: process.memoryUsage().heapUsed / 2 ** 20, timers })}`);
});
