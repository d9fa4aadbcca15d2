import assert from 'node:assert/strict';
import { isKind } from '@fairlead/core';
import { commonAnnotations } from '@fairlead/core/internal';
import { has, type Backend } from '../backend.ts';
import type { Check, Checks } from '../check.ts';
import { loseAddress, reasonsIn, TYPO } from '../scenarios.ts';
import { HTTP, HTTPS, type Spec } from '../spec.ts';
import type { Subject } from '../subject.ts';
import type { World } from '../world.ts';

/** A pass follows each change. `own` is the address that the Service got at first. */
type Change = (own: string, world: World) => Partial<Spec>;

const pinOwn: Change = (own) => ({ pinned: own });
const pinOther: Change = (_, world) => ({ pinned: world.ledger.reserveAddress() });
const unpin: Change = () => ({ pinned: undefined });
const keep: Change = () => ({ keep: true });
const unkeep: Change = () => ({ keep: false });
const hide: Change = () => ({ internal: true, pinned: undefined });

/** What becomes of a Service's first address once the Service is deleted. */
const FATES: [history: string, changes: Change[], fate: 'kept' | 'released'][] = [
  ['nothing', [], 'released'],
  ['pinning it', [pinOwn], 'kept'],
  ['pinning and unpinning it', [pinOwn, unpin], 'kept'],
  ['pinning another', [pinOther], 'released'],
  ['pinning another, and unpinning', [pinOther, unpin], 'released'],
  ['pinning it, and then another', [pinOwn, pinOther], 'kept'],
  ['asking to keep it', [keep], 'kept'],
  ['asking to keep it, and taking that back', [keep, unkeep], 'released'],
  ['asking to keep it, and pinning another', [keep, pinOther], 'kept'],
  ['pinning it, and taking back a wish to keep it', [keep, pinOwn, unkeep], 'kept'],
  ['turning internal', [hide], 'released'],
  ['pinning it, and turning internal', [pinOwn, hide], 'kept'],
  ['asking to keep it, and turning internal', [keep, hide], 'kept'],
];

function isPossible(backend: Backend, changes: Change[]): boolean {
  const uses = (...some: Change[]) => some.some((change) => changes.includes(change));
  return (
    (!uses(pinOwn, pinOther) || has(backend, 'pinnedAddress')) &&
    (!uses(keep) || backend.annotations.keepAddress !== undefined) &&
    (!uses(hide) || has(backend, 'internal'))
  );
}

/** Every backend is held to one table, so one history has one result on every cloud that can live it. */
export const histories: Checks = (check, backend) => {
  for (const [history, changes, fate] of FATES.filter(([, changes]) => isPossible(backend, changes))) {
    check(`after ${history}, the address is ${fate}`, async (world) => {
      const web = await world.create({}, { name: 'web' });
      const own = web.address ?? '';
      for (const change of changes) await world.apply(web.edit(change(own, world)));
      await world.apply(web.delete());
      assert.equal(world.ledger.isAllocated(own) ? 'kept' : 'released', fate);
      if (fate === 'kept') await expectInherited(world, own);
    });
  }
  reasons(check, backend);
};

async function expectInherited(world: World, own: string): Promise<void> {
  world.ledger.allowKeeping(own);
  if (!world.has('marks')) return;
  const stranger = await world.create({}, { name: 'other' });
  assert.notEqual(stranger.address, own, "promise 1: a Service got another's kept address");
  const heir = await world.create({}, { name: 'web' });
  assert.equal(heir.address, own, 'promise 1: a Service made again did not get its kept address');
}

function reasons(check: Check, backend: Backend): void {
  const told = (name: string, reason: string, arrange: (world: World, web: Subject) => unknown) =>
    check(`${name} is reported as ${reason}`, async (world) => {
      const web = await world.create({}, { nodePortOffset: 0 });
      await arrange(world, web);
      const results = await world.pass([web]);
      const { error } = results[0] ?? {};
      const said = isKind(error, 'invalid', 'refused', 'quota') ? [error.kind] : reasonsIn(results);
      assert.ok(said.includes(reason), `the Service was told: ${said.join() || String(error)}`);
    });

  told('a typo', 'invalid', (_, web) => web.edit({ annotations: TYPO }));
  told('a cluster with no nodes', 'NoNodes', (world) => (world.nodes = []));
  if (has(backend, 'severalPorts'))
    told('a second port with no node port', 'PortRefused', (_, web) =>
      web.edit({ ports: [HTTP, { ...HTTPS, nodePort: 0 }] }),
    );
  if (!has(backend, 'podTargets'))
    told('a wish for pods as members', 'refused', (_, web) =>
      web.edit({ annotations: { [commonAnnotations.targets.key]: 'pods' } }),
    );
  if (has(backend, 'pinnedAddress')) {
    told("pinning another namespace's address", 'AddressUnavailable', async (world, web) => {
      const other = await world.create({ ports: [HTTPS] }, { namespace: 'elsewhere' });
      web.edit({ pinned: other.address });
    });
    told('a move to another address', 'AddressChanged', (world, web) => web.edit(pinOther('', world)));
  }
  if (has(backend, 'listenerQuota', 'severalPorts')) {
    told('a port over quota', 'quota', (world, web) => {
      world.simulator.meddle.limitListeners?.(0);
      web.edit({ ports: [HTTP, HTTPS] });
    });
  }
  check('an address that was deleted by hand is replaced, and the change is announced', async (world) =>
    loseAddress(world, await world.create()),
  );
}
