import { expect, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { INTERNAL, useCluster } from './support.ts';

test('Services are served, edited, follow the nodes, survive a restart and leave nothing', async () => {
  const { kubernetes, sim, start, reach, ready } = await useCluster({
    delayMs: 20,
    pool: 'nodeIPConfiguration',
  });
  const first = start();
  await kubernetes.createService('web');
  await kubernetes.createService(
    'inner',
    { loadBalancerSourceRanges: ['10.7.0.0/16'] },
    { annotations: INTERNAL },
  );
  const [web, inner] = await Promise.all(['web', 'inner'].map((name) => kubernetes.addressOf(name)));
  expect([reach(web), reach(inner, '10.7.0.1'), reach(inner, '10.8.0.1')]).toEqual([3, 3, 0]);

  await kubernetes.patchService('web', { spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } });
  await eventually('the restriction', () => reach(web) === 0);

  const { metadata } = sim.addNode();
  const taints = [
    { key: 'node.cloudprovider.kubernetes.io/uninitialized', value: 'true', effect: 'NoSchedule' },
  ];
  await kubernetes.createNode({
    metadata,
    spec: { taints },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
  await eventually('the new member', () => reach(web, '192.0.2.1') === 4 && reach(inner, '10.7.0.1') === 4);
  const node = await kubernetes.api('GET', `/api/v1/nodes/${metadata.name}`);
  expect([node.spec.providerID, node.metadata.labels['topology.kubernetes.io/zone']]).toEqual([
    sim.nodes()[3].spec!.providerID,
    'eastus-1',
  ]);

  await first.stop();
  const { writes } = sim.stats();
  for (const name of ['web', 'inner'])
    await kubernetes.api('PATCH', `/api/v1/namespaces/default/services/${name}/status`, {
      status: { conditions: null },
    });
  const second = start();
  await Promise.all(['web', 'inner'].map(ready));
  expect(sim.stats().writes).toBe(writes);

  await Promise.all(['web', 'inner'].map((name) => kubernetes.deleteService(name)));
  expect(sim.resources()).toEqual([]);
  for (const secret of sim.secrets()) expect(first.output() + second.output()).not.toContain(secret);
});
