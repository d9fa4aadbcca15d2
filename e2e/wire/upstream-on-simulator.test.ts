import { writeFile } from 'node:fs/promises';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { describe, expect, it, onTestFailed, onTestFinished } from 'vitest';
import { eventually, useKubernetes } from '../support/kubernetes.ts';
import { startController } from '../support/program.ts';
import { rigDirectory } from '../support/rigs.ts';

const upstream = process.env.FAIRLEAD_UPSTREAM_OPENSTACK;
const UNINITIALISED = {
  key: 'node.cloudprovider.kubernetes.io/uninitialized',
  value: 'true',
  effect: 'NoSchedule',
};

// A client that we did not write shows that the simulator speaks the real protocol.
describe.skipIf(!upstream)('upstream’s controller on the simulator', () => {
  it.for(['amphora', 'ovn'] as const)(
    'initialises nodes, and creates, edits and deletes a Service (%s)',
    async (lbProvider) => {
      const kubernetes = await useKubernetes();
      await kubernetes.reset();
      const cloud = await simulateOpenStack({
        lbProvider,
        closedNodePorts: true,
        delayMs: 100,
        shuffleLists: true,
      });
      cloud.meddle.addStrangers(3);
      const before = cloud.resources();
      const cloudConfig = `${rigDirectory('kubernetes')}.cloud.conf`;
      await writeFile(
        cloudConfig,
        cloud.config({ LoadBalancer: { 'create-monitor': true }, Route: { 'router-id': cloud.ids.router } }),
      );
      const join = (name: string, index: number) =>
        kubernetes.api('POST', '/api/v1/nodes', {
          metadata: { name },
          spec: { taints: [UNINITIALISED], podCIDR: `10.244.${index}.0/24` },
        });
      await Promise.all(cloud.nodes().map((node, index) => join(node.metadata.name, index)));
      const flags = [
        '--leader-elect=false',
        '--webhook-secure-port=0',
        '--allocate-node-cidrs',
        '--cluster-cidr=10.244.0.0/16',
      ];
      const controller = startController({
        command: [upstream!],
        provider: 'openstack',
        cloudConfig,
        kubeconfig: kubernetes.kubeconfig,
        flags,
      });
      onTestFailed(() => console.log(controller.output()));
      onTestFinished(async () => {
        await controller.stop();
        await Promise.all([cloud.close(), kubernetes.reset()]);
      });

      const node = await eventually('node-2 to be initialised', async () => {
        const found = await kubernetes.api('GET', '/api/v1/nodes/node-2');
        return found.status.addresses && found;
      });
      expect(node.spec.providerID).toBe(cloud.nodes()[2]?.spec?.providerID);
      expect(node.metadata.labels).toMatchObject({
        'node.kubernetes.io/instance-type': 'm1.small',
        'topology.kubernetes.io/zone': 'az-3',
      });

      await kubernetes.createService('web', { loadBalancerSourceRanges: ['192.0.2.0/24'] });
      const to = await kubernetes.addressOf('web');
      const reached = (port: number, from = '192.0.2.1') =>
        cloud.reach({ from, to, port, protocol: 'TCP' }).length;
      await eventually('traffic to every node', () => reached(80) === 3);
      expect(reached(80, '203.0.113.1')).toBe(0);

      await kubernetes.patchService('web', { spec: { ports: [{ port: 8080 }] } });
      await join(cloud.addNode().metadata.name, 3);
      await eventually('the new port and node', () => reached(8080) === 4 && reached(80) === 0);
      await eventually(
        'a route to each node',
        () => cloud.state.routers.get(cloud.ids.router)?.routes.length === 4,
      );

      await kubernetes.deleteService('web');
      expect(cloud.resources()).toEqual(before);
    },
  );
});
