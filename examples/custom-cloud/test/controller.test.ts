import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { simulateKubernetes } from '@fairlead/simulator/kubernetes';
import { simulateAcme } from '../simulator.ts';

test('the example serves a Service from a command of its own', async () => {
  const cloud = await simulateAcme({ nodes: 2 });
  const k8s = await simulateKubernetes({ nodes: cloud.nodes() });
  const configFile = join(dirname(k8s.kubeconfigFile), 'cloud.conf');
  await writeFile(configFile, cloud.cloudConfig);
  const main = join(import.meta.dirname, '../main.ts');
  const controller = spawn(
    process.execPath,
    [
      '--conditions=fairlead-source',
      main,
      '--cloud-provider=acme',
      `--cloud-config=${configFile}`,
      `--kubeconfig=${k8s.kubeconfigFile}`,
      '--secure-port=0',
    ],
    {
      stdio: 'inherit',
    },
  );
  const exited = once(controller, 'exit');
  onTestFinished(async () => {
    controller.kill('SIGKILL');
    await Promise.all([cloud.close(), k8s.close()]);
  });

  k8s.applyService({
    metadata: { name: 'web' },
    spec: { type: 'LoadBalancer', ports: [{ port: 80, nodePort: 30080 }] },
  });
  const to = await k8s.addressOf('web');
  const reach = () => cloud.reach({ from: '192.0.2.1', to, port: 80, protocol: 'TCP' });
  expect(reach()).toEqual(['10.0.0.10:30080', '10.0.0.11:30080']);

  k8s.applyNode(cloud.addNode());
  await expect.poll(reach, { timeout: 30_000 }).toContain('10.0.0.12:30080');

  k8s.deleteService('web');
  await k8s.until(() => !k8s.getService('web'));
  expect(cloud.resources()).toEqual([]);

  controller.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
});
