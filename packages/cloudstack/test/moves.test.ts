import type { Node } from '@fairlead/core';
import { testNode, testService } from '@fairlead/simulator';
import { expect, test } from 'vitest';
import { addressOf, annotated, start, tcp } from './support.ts';

async function offered() {
  const context = await start({}, { cluster: { name: 'old', id: 'blue' } });
  const old = await context.ensure(testService('web', {}, annotated({ 'fairlead/move-to': 'green' })));
  const { lb } = await context.connect({ cluster: { name: 'new', id: 'green' } });
  async function arrive(nodes: Node[], ports = old.spec.ports, more = {}) {
    const web = testService('web', { ports }, annotated({ 'fairlead/move-from': 'blue', ...more }));
    return lb.ensureLoadBalancer(web, nodes);
  }
  return { ...context, ip: addressOf(old), arrive };
}

test('a load balancer does not move to nodes on another network, and the Service is told why', async () => {
  const { sim, ip, arrive, reach, held, writesOf } = await offered();
  const { id, nics } = sim.addMachine('far', [sim.addNetwork({ name: 'elsewhere' })]);
  const before = reach(ip);
  const far = testNode('far', nics[0]!.ipaddress, `external-cloudstack://${id}`);
  const writes = await writesOf(() =>
    expect(arrive([far])).rejects.toThrow("is not associated with the nodes' network elsewhere"),
  );
  expect([writes, reach(ip), held()]).toEqual([[], before, [ip]]);
});

test("a move to another node port sends nothing to that port of the old cluster's machines", async () => {
  const { sim, ip, arrive, reach, record } = await offered();
  const node = sim.addNode();
  await arrive([node], [tcp(80, 31999)], { 'fairlead/move-with-break': 'true' });
  expect(reach(ip)).toEqual([`${node.status!.addresses![0]!.address}:31999`]);
  expect(record(ip).tags['fairlead-cluster-name']).toBe('new');
});

test('a Service that joins another and names a different address is refused', async () => {
  const { sim, ensure } = await start();
  const host = await ensure(testService('host'));
  const wishes = annotated({ 'fairlead/join': 'host', address: sim.meddle.reserveAddress() });
  const guest = testService('guest', { ports: [tcp(25)] }, wishes);
  await expect(ensure(guest, sim.nodes(), { services: () => [host, guest] })).rejects.toThrow(
    `the Service to join has ${addressOf(host)}`,
  );
});
