import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { simulateCloudStack, type CloudStackOptions } from '@fairlead/simulator/cloudstack';
import { onTestFinished } from 'vitest';
import { useKubernetes } from '../support/kubernetes.ts';
import { startController } from '../support/program.ts';

/** The real Kubernetes API with a Node for each machine of a simulated CloudStack. */
export async function useCluster(options: CloudStackOptions) {
  const kubernetes = await useKubernetes();
  await kubernetes.reset();
  const sim = await simulateCloudStack({ delayMs: 10, ...options });
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-'));
  const cloudConfig = join(directory, 'cloud-config');
  await writeFile(cloudConfig, sim.cloudConfig);
  for (const node of sim.nodes()) await kubernetes.createNode(node);
  onTestFinished(async () => {
    await Promise.all([sim.close(), rm(directory, { recursive: true }), kubernetes.reset()]);
  });

  function start(command?: string[]) {
    const setup = { provider: 'external-cloudstack', cloudConfig, kubeconfig: kubernetes.kubeconfig };
    const controller = startController({ ...setup, command, flags: ['--leader-elect=false'] });
    onTestFinished(async ({ task }) => {
      await controller.stop('SIGKILL');
      if (task.result?.state === 'fail') console.error(controller.output());
    });
    return controller;
  }
  const reach = (to: string, port = 80, from = '198.51.100.7') =>
    sim.reach({ from, to, port, protocol: 'TCP' });
  return { kubernetes, sim, start, reach };
}
