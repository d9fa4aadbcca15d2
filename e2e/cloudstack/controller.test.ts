import { expect, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { useCluster } from './support.ts';

test('the controller serves a Service through an edit, a new node and a restart, and leaves nothing', async () => {
  const { kubernetes, sim, start, reach } = await useCluster({
    role: 'user',
    project: true,
    enforcePost: true,
  });
  const first = start();
  await kubernetes.createService('web');
  const address = await kubernetes.addressOf('web');
  expect(reach(address)).toHaveLength(3);

  const { spec } = await kubernetes.getService('web');
  const ports = [
    { ...spec.ports[0], name: 'http' },
    { name: 'https', port: 443 },
  ];
  await kubernetes.patchService('web', { spec: { ports, loadBalancerSourceRanges: ['198.51.100.0/24'] } });
  await eventually(
    'the edit',
    () => reach(address, 443).length === 3 && reach(address, 80, '192.0.2.1').length === 0,
  );

  const node = sim.addNode();
  const taints = [
    { key: 'node.cloudprovider.kubernetes.io/uninitialized', value: 'true', effect: 'NoSchedule' },
  ];
  await kubernetes.createNode({ ...node, spec: { taints } });
  await eventually('the new member', () => reach(address).length === 4 && reach(address, 443).length === 4);
  const providerId = async () =>
    (await kubernetes.api('GET', `/api/v1/nodes/${node.metadata.name}`)).spec.providerID;
  expect(await eventually('the provider id', providerId)).toBe(node.spec?.providerID);

  await first.stop();
  const second = start();
  await kubernetes.createService('dns', {
    ports: [
      { name: 'udp', port: 53, protocol: 'UDP' },
      { name: 'tcp', port: 80 },
    ],
  });
  expect(reach(await kubernetes.addressOf('dns'))).toHaveLength(4);
  const events = async () => JSON.stringify(await kubernetes.api('GET', '/api/v1/namespaces/default/events'));
  await eventually('the Event about UDP', async () => (await events()).includes('does not balance UDP'));
  expect(await kubernetes.addressOf('web')).toBe(address);

  await Promise.all([kubernetes.deleteService('web'), kubernetes.deleteService('dns')]);
  expect(sim.resources()).toEqual([]);
  for (const secret of sim.secrets()) expect(first.output() + second.output()).not.toContain(secret);
});
