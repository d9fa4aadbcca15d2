import { describe, expect, test } from 'vitest';
import {
  addressOf,
  edit,
  idOf,
  INTERNAL,
  LBAAS,
  OUTSIDE,
  ports,
  RESTRICTED,
  service,
  setUp,
} from './support.ts';

function replaceNodes(sim: any) {
  const old = sim.nodes();
  sim.addNode();
  for (const { metadata } of old) sim.removeNode(metadata.name);
}

test.for([
  { 'keep-floatingip': 'ture' },
  { [INTERNAL]: 'ture' },
  { 'enable-health-monitor': 'ture' },
  { 'member-subnet-id': 'absent' },
  { class: 'absent' },
  { 'lb-method': 'SOURCE_IP_PORT' },
  { 'fairlead/targets': 'pod' },
  { 'default-tls-container-ref': 'nonsense' },
])('with %o the members still follow, and the ranges still narrow', async (short) => {
  const { ensure, sim, reach } = await setUp({ closedNodePorts: true });
  const web = await ensure(service('web'));
  replaceNodes(sim);
  await expect(ensure(edit(web, RESTRICTED, short))).rejects.toThrow();
  expect([reach(web).length, reach(web, 80, OUTSIDE).length]).toEqual([1, 0]);
});

test.for(['listener', 'pool', 'member', 'security_group_rule'])(
  'a port whose replacement is over the %s quota goes on following its nodes',
  async (kind) => {
    const { ensure, sim, reach } = await setUp({ closedNodePorts: true });
    const web = await ensure(service('web'));
    sim.behaviour.quotas = { [kind]: 1 };
    replaceNodes(sim);
    const moved = edit(web, { ports: ports(81) });
    await expect(ensure(moved)).rejects.toMatchObject({ kind: 'quota' });
    expect(reach(web)).toHaveLength(1);
    sim.behaviour.quotas = {};
    await ensure(moved);
    expect([reach(web).length, reach(web, 81).length]).toEqual([0, 1]);
  },
);

describe('switching TLS on', () => {
  test.for(['pem', 'unreadable'])(
    'with a secret that Octavia rejects (%s) never touches the old listener',
    async (fault) => {
      const { ensure, sim, state, reach } = await setUp({ secretsUnreadable: fault === 'unreadable' });
      const web = await ensure(service('web'));
      const [{ id }] = state.listeners.all();
      const reference = sim.addTlsRef('secrets', fault === 'pem' ? 'pem' : undefined);
      sim.addNode();
      await expect(ensure(edit(web, {}, { 'default-tls-container-ref': reference }))).rejects.toThrow(
        /PKCS12|certificate/,
      );
      expect([state.listeners.all().map((one) => one.id), state.pools.size, reach(web).length]).toEqual([
        [id],
        1,
        4,
      ]);
    },
  );

  test('puts the old listener back if the new one fails all the same', async () => {
    const { ensure, sim, state, reach } = await setUp();
    const web = await ensure(service('web', RESTRICTED));
    let creates = 0;
    sim.intercept(({ label }) =>
      label === `POST ${LBAAS}/listeners` && ++creates === 2 ? { type: 'fail', status: 400 } : undefined,
    );
    await expect(ensure(edit(web, {}, { 'default-tls-container-ref': sim.addTlsRef() }))).rejects.toThrow();
    expect(state.listeners.all()).toMatchObject([{ protocol: 'TCP' }]);
    expect([reach(web).length, reach(web, 80, OUTSIDE).length]).toEqual([3, 0]);
    await ensure(web);
    expect(state.pools.size).toBe(1);
  });
});

test('the host of a shared load balancer is made again, and has the same address', async () => {
  const { ensure, remove, connect, sim, reach } = await setUp();
  const before = sim.resources();
  const host = await ensure(service('host'));
  const guest = await ensure(service('guest', { ports: ports(81) }, { 'load-balancer-id': idOf(host) }));
  await remove(host);
  const again = await (await connect()).ensure(service('host'));
  expect([addressOf(again), idOf(again), reach(again).length, reach(guest, 81).length]).toEqual([
    addressOf(host),
    idOf(host),
    3,
    3,
  ]);
  await remove(guest);
  expect([reach(again).length, (await ensure(again)).steps]).toEqual([3, []]);
  await remove(again);
  expect(sim.resources()).toEqual(before);
});

test('a restored cluster with the same UIDs takes over, and the former one neither writes nor deletes', async () => {
  const { ensure, remove, connect, sim, reach } = await setUp({ closedNodePorts: true });
  const before = sim.resources();
  const web = await ensure(service('web'));
  const restored = await connect({ id: 'restored', adoptFrom: ['ours'] });
  expect(addressOf(await restored.ensure(web))).toBe(addressOf(web));
  const taken = sim.resources();
  await expect(ensure(edit(web, { ports: ports(81) }))).rejects.toThrow(/of cluster restored/);
  await remove(web);
  expect([sim.resources(), reach(web).length, (await restored.ensure(web)).steps]).toEqual([taken, 3, []]);
  await restored.remove(web);
  expect(sim.resources()).toEqual(before);
});

test('a pass says that it waits for a load balancer that is stuck', async () => {
  const { ensure, sim, reach } = await setUp();
  const web = await ensure(service('web'));
  const release = sim.stickLoadBalancer(idOf(web));
  const waits: string[] = [];
  await ensure(edit(web, RESTRICTED), sim.nodes(), {
    onWaiting: (what) => void (waits.push(what) === 1 && release()),
  });
  expect([waits[0], reach(web, 80, OUTSIDE)]).toEqual([
    `load balancer ${idOf(web)} to leave PENDING_UPDATE`,
    [],
  ]);
});

test.for([true, false])(
  'a crash before a requested address is tagged does not leave it kept (resumed: %s)',
  async (resumed) => {
    const { ensure, connect, sim } = await setUp({ mayChooseAddress: true });
    const before = sim.resources();
    const web = service('web', { loadBalancerIP: '198.18.7.7' });
    sim.intercept(({ path }) => (path.endsWith('/tags') ? { type: 'fail', status: 500 } : undefined));
    await expect(ensure(web)).rejects.toThrow();
    sim.intercept(undefined);
    const restarted = await connect();
    await restarted.remove(resumed ? await restarted.ensure(web) : web);
    expect(sim.resources()).toEqual(before);
  },
);

describe("an amphora's peer ports", () => {
  test('never reach a restricted port, however often listeners are replaced', async () => {
    const { ensure, reach } = await setUp();
    let web = await ensure(service('web', { ...RESTRICTED, ports: ports(1045, 100) }));
    for (let port = 101; web.reasons.length === 0 && port < 130; port++) {
      web = await ensure(edit(web, { ports: ports(1045, port) }));
      expect([reach(web, 1045).length, reach(web, 1045, OUTSIDE).length]).toEqual([3, 0]);
    }
    expect(web.reasons).toEqual(['refusal SourceRangesRefused']);
  });

  test("a guest's listeners never open its host's restricted port", async () => {
    const { ensure, reach } = await setUp();
    const host = await ensure(service('host', { ...RESTRICTED, ports: ports(1027) }));
    const guest = await ensure(service('guest', { ports: ports(81) }, { 'load-balancer-id': idOf(host) }));
    expect((await ensure(edit(guest, { ports: ports(81, 82) }))).reasons).toEqual(['refusal PortRefused']);
    expect([reach(host, 1027, OUTSIDE), reach(guest, 81).length]).toEqual([[], 3]);
  });
});
