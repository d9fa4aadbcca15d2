// What first-call.ts times: node first-call-program.mjs PACKAGE CONFIG_FILE TARGET,TARGET
const [name, configFile, targets] = process.argv.slice(2);

async function timed(work) {
  const [begunAt, cpuBefore] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(cpuBefore);
  const seconds = (performance.now() - begunAt) / 1000;
  return [
    result,
    { seconds, cpuSeconds: (user + system) / 1e6, peakMiB: process.resourceUsage().maxRSS / 1024 },
  ];
}

const [{ connect }, imported] = await timed(() => import(name));
const [cloud, planned] = await timed(async () => {
  const connection = await connect({ configFile, owner: 'bench' });
  const listeners = [{ port: 80, targetPort: 30080 }];
  const { steps } = await connection.loadBalancer('web').plan({ listeners, targets: targets.split(',') });
  if (steps.length === 0) throw new Error('The first plan is empty');
  return connection;
});
await cloud.close();
console.log(JSON.stringify({ imported, planned }));
