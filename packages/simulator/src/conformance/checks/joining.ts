import assert from 'node:assert/strict';
import { commonAnnotations } from '@fairlead/core/internal';
import { expectRefusal, type Checks } from '../check.ts';
import { HTTPS } from '../spec.ts';
import type { Subject } from '../subject.ts';
import type { World } from '../world.ts';

const { join, shareWith, rebuild } = commonAnnotations;
const guestOf = (host: string) => ({ ports: [HTTPS], annotations: { [join.key]: host } });

/** The referee takes each address for one Service's, so these checks look at the traffic themselves. */
async function expectSharing(world: World, host: Subject, guest: Subject): Promise<void> {
  for (const subject of [host, guest, host, guest]) {
    subject.disturbed = true;
    await world.pass([subject]);
  }
  assert.equal(guest.address, host.address);
  for (const subject of [host, guest])
    world.referee.expectTargets(subject, world.nodes, 'on a shared address');
  await world.expectNoWrite('Services that share', () => world.pass([host, guest]));
}

export const joining: Checks = (check, backend) => {
  if (!backend.capabilities?.joining) {
    return check('joining another Service is refused', async (world) => {
      await world.create({}, { name: 'host' });
      const guest = world.declare(guestOf('default/host'));
      assert.match(await world.expectNoWrite('a guest', () => expectRefusal(world, guest)), /share/);
    });
  }

  check('a Service joins another by name, once that one has an address', async (world) => {
    const guest = world.declare(guestOf('default/host'));
    assert.match(await world.expectNoWrite('a guest', () => expectRefusal(world, guest)), /no Service/);
    const host = world.declare({}, { name: 'host' });
    assert.match(await world.expectNoWrite('a guest', () => expectRefusal(world, guest)), /yet/);
    await expectSharing(world, host, guest);
  });

  check('a guest from another namespace needs an invitation', async (world) => {
    const host = await world.create({}, { name: 'host' });
    const guest = world.declare(guestOf('default/host'), { namespace: 'tenant' });
    assert.match(await world.expectNoWrite('a guest', () => expectRefusal(world, guest)), /share-with/);
    await expectSharing(world, host.edit({ annotations: { [shareWith.key]: 'tenant' } }), guest);
  });

  check('a guest keeps the address when its host goes, and releases it when it goes too', async (world) => {
    const [host, guest] = [await world.create({}, { name: 'host' }), world.declare(guestOf('host'))];
    await expectSharing(world, host, guest);
    const { address } = guest;
    await world.pass([host.delete()]);
    await world.pass([guest]);
    world.referee.expectTargets(guest, world.nodes, 'after its host went');
    await world.apply(guest.edit({ annotations: undefined }));
    assert.equal(guest.address, address);
  });

  check('a guest follows its host onto a load balancer that is built again', async (world) => {
    const host = await world.create({ annotations: { [rebuild.key]: 'true' } }, { name: 'host' });
    const guest = world.declare(guestOf('host'));
    await expectSharing(world, host, guest);
    world.meddle('deleteLoadBalancer', host);
    await expectSharing(world, host, guest);
  });
};
