import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { simulateKubernetes, type SimulatedKubernetes } from '@fairlead/simulator/kubernetes';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { expect, onTestFinished, test } from 'vitest';
import { startController } from '../support/program.ts';

// The program's peak memory in a large simulated cluster. It takes minutes, so it runs only with FAIRLEAD_MEMORY=1.

const [NODES, SERVICES, PODS_EACH, BALANCED] = [5000, 5000, 10, 5];
const GATE = 'fairlead/in-service';
const LONG_MS = 900_000;
/** Stands for the fields that a real object has and Fairlead drops: images, managed fields, the pod's spec. */
const bulk = (kib: number) =>
  Array.from({ length: kib * 10 }, (_, index) => ({ names: [`${index}`.padEnd(90, 'x')] }));

function addWorkload(k8s: SimulatedKubernetes, index: number, nodeNames: string[], usesPods: boolean) {
  const [name, namespace] = [`web-${index}`, `team-${index % 100}`];
  const isBalanced = index < BALANCED;
  const endpoints = Array.from({ length: PODS_EACH }, (_, replica) => {
    const number = index * PODS_EACH + replica;
    const [podName, nodeName] = [`${name}-${replica}`, nodeNames[number % NODES]];
    const readinessGates = usesPods && isBalanced ? [{ conditionType: GATE }] : undefined;
    k8s.applyPod({
      metadata: { name: podName, namespace },
      spec: { nodeName, readinessGates, containers: bulk(3) },
      status: { phase: 'Running', conditions: [{ type: 'ContainersReady', status: 'True' }] },
    });
    const conditions = { ready: !readinessGates || replica > 0, serving: !readinessGates || replica > 0 };
    const targetRef = { kind: 'Pod', name: podName, namespace, uid: randomUUID() };
    return { addresses: [`10.244.${number >> 8}.${number % 256}`], nodeName, conditions, targetRef };
  });
  const labels = { 'kubernetes.io/service-name': name };
  k8s.applyEndpointSlice({ metadata: { name, namespace, labels }, ports: [{ port: 8080 }], endpoints });
  const balanced = { type: 'LoadBalancer', externalTrafficPolicy: usesPods ? 'Local' : 'Cluster' };
  const annotations = { 'loadbalancer.openstack.org/node-selector': 'pool=edge' };
  k8s.applyService({
    metadata: { name, namespace, annotations },
    spec: { ...(isBalanced && balanced), ports: [{ port: 80 }] },
  });
}

test.runIf(process.env.FAIRLEAD_MEMORY).each([
  ['no Service follows its pods', false],
  ['EndpointSlices and pods are watched', true],
])(
  'memory stays under 256 MiB with 5,000 Nodes, 5,000 Services and 50,000 pods when %s',
  async (what, usesPods) => {
    const [cloud, k8s] = [await simulateOpenStack({ nodes: NODES }), await simulateKubernetes()];
    onTestFinished(() => Promise.all([cloud.close(), k8s.close()]).then(() => {}));
    const nodes = cloud.nodes();
    for (const [index, node] of nodes.entries()) {
      const extra = Array.from({ length: 10 }, (_, label) => [
        `example.com/label-${label}`,
        `value-${label}`,
      ]);
      const labels = {
        ...node.metadata.labels,
        ...Object.fromEntries(extra),
        pool: index < 100 ? 'edge' : 'inner',
      };
      k8s.applyNode({
        ...node,
        metadata: { ...node.metadata, labels },
        status: { ...node.status, images: bulk(8) },
      } as any);
    }
    const nodeNames = nodes.map(({ metadata }) => metadata.name);
    for (let index = 0; index < SERVICES; index++) addWorkload(k8s, index, nodeNames, usesPods);

    const cloudConfig = join(k8s.kubeconfigFile, '../cloud.conf');
    await writeFile(cloudConfig, cloud.cloudConfig);
    const flags = ['--leader-elect=false'];
    const program = startController({
      provider: 'openstack',
      cloudConfig,
      kubeconfig: k8s.kubeconfigFile,
      env: cloud.env,
      flags,
    });
    onTestFinished(() => program.stop('SIGKILL').then(() => {}));
    const isServed = (index: number) =>
      k8s.getService(`web-${index}`, `team-${index}`)?.status?.loadBalancer?.ingress;
    await k8s.until(() => [...Array(BALANCED).keys()].every(isServed), 'the addresses', LONG_MS);
    const isOpen = () => JSON.stringify(k8s.getPod('web-0-0', 'team-0')!.status).includes(GATE);
    await k8s.until(
      () => (usesPods ? isOpen() : k8s.requestCounts()['watch nodes']! > 1),
      'the watches',
      LONG_MS,
    );

    const peakMib =
      Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${program.child.pid}/status`, 'utf8'))![1]) / 1024;
    console.log(`${what}: ${Math.round(peakMib)} MiB at the peak`, k8s.requestCounts());
    expect(peakMib).toBeLessThan(256);
  },
  LONG_MS,
);
