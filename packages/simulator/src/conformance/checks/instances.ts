import assert from 'node:assert/strict';
import { nodeAddresses, type Instances, type Node } from '@fairlead/core';
import { has } from '../backend.ts';
import { onReads, type Checks } from '../check.ts';
import type { World } from '../world.ts';
import { BROKEN_REPLIES } from './serving.ts';

function instancesOf(world: World): Instances {
  return (
    world.main.cloud.instances ??
    assert.fail('the cloud has no `instances`, and does not list that in `lacks`')
  );
}

export const instances: Checks = (check, backend) => {
  if (!has(backend, 'instances')) {
    check('none are offered', (world) => assert.equal(world.main.cloud.instances, undefined));
    return;
  }

  check('a machine is found by provider id, or by name while its Node is new', async (world) => {
    const describe = async (machine: Node) => {
      for (const node of [machine, { metadata: { name: machine.metadata.name } }]) {
        const { providerID, addresses } = await instancesOf(world).instanceMetadata(node);
        assert.equal(providerID, machine.spec?.providerID);
        assert.equal(
          addresses.find(({ type }) => type === 'InternalIP')?.address,
          nodeAddresses(machine, 'IPv4')[0],
        );
      }
      assert.equal(await instancesOf(world).instanceExists(machine), true);
      assert.equal(await instancesOf(world).instanceShutdown(machine), false);
    };
    await world.expectNoWrite('a look at machines', async () => {
      await Promise.all(world.machines.map(describe));
      await describe(world.simulator.addNode());
    });
  });

  check('many nodes share their requests', async (world) => {
    const nodes = Array.from({ length: 40 }, () => world.simulator.addNode());
    const before = world.simulator.stats().requests;
    await Promise.all(nodes.map((node) => instancesOf(world).instanceMetadata(node)));
    const requests = world.simulator.stats().requests - before;
    assert.ok(requests <= 10, `${nodes.length} nodes took ${requests} requests`);
  });

  check('a destroyed machine is gone, and a broken API never says so of a running one', async (world) => {
    const [running, destroyed] = [world.simulator.addNode(), world.simulator.addNode()];
    world.simulator.removeNode(destroyed.metadata.name);
    for (const [what, fault] of Object.entries(BROKEN_REPLIES)) {
      const asking = () => world.attempt(instancesOf(world).instanceExists(running));
      const { value } = await world.sabotaged(onReads(fault), asking);
      assert.notEqual(value, false, `${what} reads as a machine that is gone`);
    }
    assert.equal(await instancesOf(world).instanceExists(destroyed), false);
  });
};
