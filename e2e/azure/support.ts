import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { simulateAzure, type AzureOptions } from '@fairlead/simulator/azure';
import { onTestFinished } from 'vitest';
import { eventually, useKubernetes } from '../support/kubernetes.ts';
import { startController } from '../support/program.ts';

export const PREFIX = 'service.beta.kubernetes.io/';
export const INTERNAL = { [`${PREFIX}azure-load-balancer-internal`]: 'true' };

export const ROUTE_FLAGS = [
  '--configure-cloud-routes=true',
  '--cluster-cidr=10.244.0.0/16',
  '--route-reconciliation-period=1s',
];
/** Upstream otherwise waits 30 seconds before a write of routes, and 30 after it. */
export const QUICK_ROUTES = { routeUpdateIntervalInSeconds: 1, routeUpdateWaitingInSeconds: 1 };

/** The real Kubernetes API with a Node for each machine of a simulated Azure. */
export async function useCluster(options: AzureOptions, config: Record<string, unknown> = {}) {
  const kubernetes = await useKubernetes();
  await kubernetes.reset();
  const sim = await simulateAzure(options);
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-'));
  const cloudConfig = join(directory, 'azure.json');
  await writeFile(cloudConfig, sim.config(config));
  for (const node of sim.nodes()) await kubernetes.createNode(node);
  onTestFinished(async () => {
    await Promise.all([sim.close(), rm(directory, { recursive: true }), kubernetes.reset()]);
  });

  /** The simulator's variables place both ARM and the identity endpoint on loopback. */
  function start(command?: string[], more: string[] = []) {
    const flags = ['--leader-elect=false', '--configure-cloud-routes=false', ...more];
    const controller = startController({
      provider: 'azure',
      cloudConfig,
      kubeconfig: kubernetes.kubeconfig,
      env: sim.env,
      command,
      flags,
    });
    onTestFinished(async ({ task }) => {
      await controller.stop('SIGKILL');
      if (task.result?.state === 'fail') console.error(controller.output().slice(-6000));
    });
    return controller;
  }
  const reach = (to: string, from = '198.51.100.7', port = 80) =>
    sim.reach({ from, to, port, protocol: 'TCP' }).length;
  const isReady = async (name: string) =>
    (await kubernetes.getService(name)).status.conditions?.some(
      ({ type, status }: any) => type === 'LoadBalancerReady' && status === 'True',
    );
  return {
    kubernetes,
    sim,
    cloudConfig,
    start,
    reach,
    routed: (count: number) =>
      eventually(`${count} routes`, () => {
        const { value } = sim.call('GET', sim.id('routeTables', '').slice(0, -1)) as any;
        return (
          value[0]?.properties.provisioningState === 'Succeeded' &&
          value[0].properties.routes.length === count
        );
      }),
    ready: (name: string) => eventually(`${name} to be ready`, () => isReady(name)),
  };
}
