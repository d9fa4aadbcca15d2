// A controller for the made-up cloud: node main.ts CLOUD_CONFIG [KUBECONFIG]
import { runControllers } from '@fairlead/controller';
import { explain } from '@fairlead/core';
import provider from './provider.ts';

const [configFile, kubeconfig] = process.argv.slice(2);
const stopping = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());

try {
  if (!configFile) throw new Error('Usage: node main.ts CLOUD_CONFIG [KUBECONFIG]');
  await runControllers({
    cloud: ({ cluster, runtime }) => provider.createCloud({ configFile, cluster, runtime }),
    kubernetes: { kubeconfig },
    controllers: ['service'],
    signal: stopping.signal,
  });
} catch (error) {
  console.error(explain(error));
  process.exitCode = 1;
}
