// Loaded into the controller. It prints each long turn of the event loop, by the clock and by the thread's CPU time.
const cpuMs = () => {
  const { user, system } = process.threadCpuUsage?.() ?? process.cpuUsage();
  return (user + system) / 1000;
};
let [at, cpu] = [performance.now(), cpuMs()];
setInterval(() => {
  const [stallMs, busyMs] = [performance.now() - at, cpuMs() - cpu];
  if (stallMs > 25) console.error(`stall ${stallMs} ${busyMs}`);
  [at, cpu] = [at + stallMs, cpu + busyMs];
}, 10).unref();
