import assert from 'node:assert/strict';
import { has, type Capability } from '../backend.ts';
import { expectRefusal, type Checks } from '../check.ts';
import { snapshot } from '../referee.ts';
import { HTTP, HTTPS, MOVED_HTTP, SYSLOG, type Spec } from '../spec.ts';
import type { World } from '../world.ts';

const ASKING_FOR: [Capability, (world: World) => Partial<Spec>][] = [
  ['severalPorts', () => ({ ports: [HTTP, HTTPS] })],
  ['clientIpAffinity', () => ({ affinity: true })],
  ['udp', () => ({ ports: [HTTP, SYSLOG] })],
  ['pinnedAddress', (world) => ({ pinned: world.ledger.reserveAddress() })],
];

export const edits: Checks = (check, backend) => {
  if (has(backend, 'clientIpAffinity'))
    check('session affinity is applied, both ways', async (world) => {
      const web = await world.create();
      for (const affinity of [true, false]) {
        const before = snapshot(world.simulator.resources());
        await world.apply(web.edit({ affinity }));
        assert.notDeepEqual(snapshot(world.simulator.resources()), before, 'the edit changed nothing');
      }
    });

  check('a plan flags a new node port as a break, and other nodes as none', async (world) => {
    const all = world.nodes;
    world.nodes = all.slice(0, 1);
    const web = await world.create();
    const breaksOn = async (nodes: World['nodes']) => {
      world.nodes = nodes;
      return (await world.planOf(web)).steps.some(({ breaksTraffic }) => breaksTraffic);
    };
    assert.equal(await breaksOn(all.slice(1)), false, 'other nodes are flagged as a break');
    web.edit({ ports: [MOVED_HTTP] });
    for (const nodes of [all.slice(1), all.slice(0, 1)])
      assert.ok(await breaksOn(nodes), 'promise 3: no step flags the new node port as a break');
  });

  check('an unknown annotation gets a warning that names it', async (world) => {
    const keys = [`${backend.annotations.prefix}no-such-thing`, 'fairlead/no-such-thing'];
    const annotations = Object.fromEntries([...keys, 'example.com/team'].map((key) => [key, 'x']));
    const [result] = await world.apply(world.declare({ annotations }));
    const said = result?.outcome?.notices.map(({ message }) => message).join('\n') ?? '';
    for (const key of keys) assert.ok(said.includes(key), `no warning names ${key}`);
    assert.doesNotMatch(said, /example\.com/);
  });

  check('a bad Service is refused before any write, and holds up no other', async (world) => {
    const bad = [world.declare({ ports: [] }), world.declare({ pinned: 'an address' })];
    for (const subject of bad)
      await world.expectNoWrite('a bad Service', () => expectRefusal(world, subject));
    const good = world.declare();
    await world.pass([...bad, good]);
    world.expectRest([good]);
  });

  for (const [capability, ask] of ASKING_FOR) {
    if (has(backend, capability)) continue;
    check(`a Service that needs ${capability} is refused, and a live one keeps serving`, async (world) => {
      await expectRefusal(world, world.declare(ask(world)));
      const live = await world.create();
      const before = live.spec;
      await expectRefusal(world, live.edit(ask(world)));
      world.referee.expectTraffic(live, world.nodes, before);
    });
  }
};
