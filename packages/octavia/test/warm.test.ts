import type { Service } from '@fairlead/core';
import { describe, expect, test } from 'vitest';
import { edit, idOf, INTERNAL, LBAAS, NEUTRON, OUTSIDE, RESTRICTED, service, setUp } from './support.ts';

const FLAVOR = '1bf1a000-0000-4000-8000-000000000001';
const CLAIM = `PUT ${NEUTRON}/ports/{id}`;
const MARK = `PUT ${LBAAS}/loadbalancers/{id}`;

async function setUpPool(count: number, options?: Parameters<typeof setUp>[0]) {
  const world = await setUp(options);
  const { sim } = world;
  const all = (): any[] => sim.call('GET', `${LBAAS}/loadbalancers`).loadbalancers;
  const waiting = () => all().filter(({ name }) => name.startsWith('fairlead_warm_'));

  /** A controller that has begun to lead. */
  async function lead(count: number, ...settings: Parameters<typeof world.connect>) {
    const leader = await world.connect(...settings);
    const keep = (count: number, services?: Service[], loadBalancerClass?: string) =>
      leader.backend.warmPool!.keep(
        { count, nodes: sim.nodes(), loadBalancerClass },
        { services: services && (() => services) },
      );
    await keep(count);
    await sim.settled();
    return { ...leader, keep };
  }

  /** Holds back the first request with this label, until `release`. */
  function holdFirst(label: string) {
    const [reached, released] = [Promise.withResolvers<void>(), Promise.withResolvers<undefined>()];
    sim.intercept((request) => {
      if (request.label !== label) return undefined;
      sim.intercept(undefined);
      reached.resolve();
      return released.promise;
    });
    return { reached: reached.promise, release: () => released.resolve(undefined) };
  }
  return {
    ...world,
    ...(await lead(count)),
    lead,
    holdFirst,
    all,
    waiting,
    ids: () => waiting().map(({ id }) => id),
  };
}

describe.each(['amphora', 'ovn'] as const)('%s', (lbProvider) => {
  test('a new Service takes one, with its restrictions in force before its address, and the pool refills', async () => {
    const { ensure, keep, ids, sent, reach, sim, waiting } = await setUpPool(2, { lbProvider });
    const before = ids();
    expect(waiting()).toMatchObject(Array(2).fill({ listeners: [], pools: [] }));
    expect(sim.call('GET', `${NEUTRON}/floatingips`).floatingips).toEqual([]);

    let web!: Service;
    const writes = await sent(async () => (web = await ensure(service('web', RESTRICTED))), 'write');
    expect(before).toContain(idOf(web));
    expect(writes.filter((label) => !/ports|security-group/.test(label))).toEqual([
      'PUT /loadbalancers/{id}',
      'POST /listeners',
      'POST /pools',
      'PUT /pools/{id}/members',
      'POST /healthmonitors',
      'POST /floatingips',
      'PUT /floatingips/{id}/tags',
    ]);
    expect([reach(web).length, reach(web, 80, OUTSIDE)]).toEqual([3, []]);
    await keep(2);
    expect([ids().length, ids().includes(idOf(web))]).toEqual([2, false]);
    expect(await sent(() => keep(2), 'write')).toEqual([]);
  });
});

test('a taken one has the name, description and tags of a built one, which upstream goes by', async () => {
  const { ensure, remove, all, ids } = await setUpPool(1);
  const [warm] = ids();
  const web = service('web', {}, { 'load-balancer-tags': 'team=a' });
  const look = () => all().map(({ name, description, tags }) => ({ name, description, tags }));
  const taken = await ensure(web);
  const asTaken = look();
  expect(idOf(taken)).toBe(warm);
  await remove(taken);
  expect(all()).toEqual([]);
  await ensure(web);
  expect(look()).toEqual(asTaken);
});

test('only a Service whose placement and flavor match takes one', async () => {
  const { ensure, ids, sim } = await setUpPool(1, { dualStack: true });
  const before = ids();
  await ensure(service('flavor', {}, { 'flavor-id': FLAVOR }));
  await ensure(service('zone', {}, { 'availability-zone': 'az-1' }));
  await ensure(service('dual', { ipFamilies: ['IPv4', 'IPv6'] }));
  await ensure(service('v6', { ipFamilies: ['IPv6'] }));
  const vip = sim.nodes()[0].status!.addresses![0].address.replace(/\d+$/, '201');
  await ensure(service('pinned', { loadBalancerIP: vip }, { [INTERNAL]: 'true' }));
  await expect(ensure(service('typo', {}, { 'connection-limit': 'many' }))).rejects.toThrow(/many/);
  expect(ids()).toEqual(before);
  const same = service('same', {}, { 'subnet-id': sim.ids.subnet, [INTERNAL]: 'true' });
  expect([idOf(await ensure(same))]).toEqual(before);
});

test('a burst takes each once, and builds the rest', async () => {
  const { ensure, ids, all } = await setUpPool(3);
  const before = ids();
  const served = await Promise.all(Array.from({ length: 10 }, (_, n) => ensure(service(`web-${n}`))));
  expect(served.map(idOf)).toEqual(expect.arrayContaining(before));
  expect([new Set(served.map(idOf)).size, all().length]).toEqual([10, 10]);
});

test('a Service cannot join a waiting one by its id', async () => {
  const { ensure, ids, waiting } = await setUpPool(1);
  await expect(ensure(service('web', {}, { 'load-balancer-id': ids()[0] }))).rejects.toThrow(/kept warm/);
  expect(waiting()).toMatchObject([{ listeners: [] }]);
});

describe('two leaders', () => {
  test.each([CLAIM, MARK])('one that stalls at %s and another never get the same', async (label) => {
    const { ensure, lead, holdFirst, ids, reach, all } = await setUpPool(1);
    const [other, [warm]] = [await lead(1), ids()];
    const held = holdFirst(label);
    const first = ensure(service('first'));
    await held.reached;
    const second = await other.ensure(service('second'));
    held.release();
    const both = [await first, second];
    expect(both.map((one) => idOf(one) === warm)).toEqual([label === MARK, label === CLAIM]);
    expect([all().length, ...both.map((one) => reach(one).length)]).toEqual([2, 3, 3]);
  });

  test.each([CLAIM, `GET ${LBAAS}/loadbalancers/{id}`])(
    'one that empties the pool and stalls at %s deletes none that serves',
    async (label) => {
      const { keep, lead, holdFirst, reach, all } = await setUpPool(1);
      const other = await lead(1);
      const held = holdFirst(label);
      const emptying = keep(0);
      await held.reached;
      const web = await other.ensure(service('web'));
      held.release();
      await emptying;
      expect([all().length, reach(web).length]).toEqual([1, 3]);
    },
  );

  test('a Service whose claimed one is deleted under it gets another', async () => {
    const { ensure, lead, holdFirst, reach, all } = await setUpPool(1);
    const held = holdFirst(MARK);
    const web = ensure(service('web'));
    await held.reached;
    await lead(0);
    held.release();
    expect([reach(await web).length, all().length]).toEqual([3, 1]);
  });

  test('what both build at once is trimmed', async () => {
    const { keep, lead, ids } = await setUpPool(0);
    await Promise.all([keep(2), lead(2)]);
    await keep(2);
    expect(ids()).toHaveLength(2);
  });
});

describe('a crash', () => {
  /** Lets this many writes through, and ends the call at the next. */
  async function crash(
    { sim, backend }: Awaited<ReturnType<typeof setUpPool>>,
    web: Service,
    writes: number,
  ) {
    const stop = new AbortController();
    sim.intercept(({ kind }) => {
      if (kind !== 'write' || writes-- > 0) return undefined;
      stop.abort();
      return { type: 'drop' };
    });
    await expect(backend.ensureLoadBalancer(web, sim.nodes(), { signal: stop.signal })).rejects.toThrow();
    sim.intercept(undefined);
  }

  test.each([1, 2, 3, 4, 5, 6, 7])('after %i writes leaves it to the same Service', async (writes) => {
    const world = await setUpPool(1);
    const [[warm], web] = [world.ids(), service('web')];
    await crash(world, web, writes);
    const next = await world.lead(1);
    expect(idOf(await next.ensure(service('other')))).not.toBe(warm);
    const served = await next.ensure(web);
    expect([idOf(served), world.reach(served).length]).toEqual([warm, 3]);
  });

  test('after the claim costs the Service no quota, if it then asks for another flavor', async () => {
    const world = await setUpPool(1, { quotas: { load_balancer: 1 } });
    const web = service('web');
    await crash(world, web, 1);
    const served = await (await world.lead(1)).ensure(edit(web, {}, { 'flavor-id': FLAVOR }));
    expect([world.reach(served).length, world.ids()]).toEqual([3, []]);
  });

  test('after the claim leaks nothing when the Service goes', async () => {
    const world = await setUpPool(1);
    const [[claimed], web] = [world.ids(), service('web')];
    await crash(world, web, 1);
    const next = await world.lead(1);
    await next.keep(1, [web]);
    expect(world.ids()).toEqual([claimed]);
    await next.keep(1, []);
    expect([world.all().length, world.ids().includes(claimed)]).toEqual([1, false]);
  });
});

describe('quota', () => {
  const special = () => service('web', {}, { 'flavor-id': FLAVOR });

  test('one gives way to a Service that cannot use it, and the pool leaves the room free', async () => {
    const { ensure, remove, keep, ids, reach } = await setUpPool(2, { quotas: { load_balancer: 2 } });
    const web = await ensure(special());
    expect([reach(web).length, ids().length]).toEqual([3, 1]);
    await remove(web);
    await keep(2);
    expect(ids()).toHaveLength(1);
  });

  test('one gives way where ports are short', async () => {
    const { ensure, ids, reach, sim } = await setUpPool(1);
    const { ports } = sim.call('GET', `${NEUTRON}/ports`);
    sim.behaviour.quotas = { port: ports.filter((port: any) => port.project_id === sim.ids.project).length };
    expect([reach(await ensure(special())).length, ids()]).toEqual([3, []]);
  });

  test('none goes for a quota that it does not use', async () => {
    const { ensure, ids } = await setUpPool(1, { quotas: { member: 0 } });
    await expect(ensure(special())).rejects.toMatchObject({ kind: 'quota' });
    expect(ids()).toHaveLength(1);
  });

  test('a Service waits for one that is still being built, if there is no room for its own', async () => {
    const { ensure, keep, ids, sim } = await setUpPool(0, { quotas: { load_balancer: 1 } });
    sim.tune({ delayMs: 3_600_000 });
    await keep(1);
    sim.tune({ delayMs: 0 });
    const before = ids();
    sim.intercept(({ label }) => void (label === `GET ${LBAAS}/loadbalancers/{id}` && sim.hurry()));
    expect([idOf(await ensure(service('web')))]).toEqual(before);
  });

  test('one that holds the private address that a Service asks for gives it up', async () => {
    const { ensure, waiting } = await setUpPool(2);
    const [{ vip_address: ip }, { id }] = waiting();
    const web = await ensure(service('web', { loadBalancerIP: ip }, { [INTERNAL]: 'true' }));
    expect([web.status!.loadBalancer!.ingress![0].ip, waiting()]).toMatchObject([ip, [{ id }]]);
  });

  test('a pool that does not fit keeps what it has, and says why', async () => {
    const { keep, ids } = await setUpPool(0, { quotas: { load_balancer: 2 } });
    await expect(keep(5)).rejects.toMatchObject({ kind: 'quota' });
    expect(ids()).toHaveLength(2);
  });
});

describe('keeping', () => {
  test("a lower count deletes the rest, and none that serves or is another cluster's or class's", async () => {
    const { ensure, keep, lead, ids, reach, sim } = await setUpPool(4);
    const web = await ensure(service('web'));
    await keep(1);
    expect(ids()).toHaveLength(1);
    await lead(1, { id: 'theirs' });
    await keep(1, [], 'example.com/class');
    await lead(0);
    expect([ids().length, reach(web).length]).toEqual([2, 3]);
    await lead(0, { adoptFrom: ['theirs'] });
    await keep(0, [], 'example.com/class');
    await sim.settled();
    expect(ids()).toEqual([]);
  });

  test('without a pool, a create does not look for one', async () => {
    const { ensure, sim } = await setUpPool(0);
    const paths: string[] = [];
    sim.intercept(({ path }) => void paths.push(path));
    await ensure(service('web'));
    expect(paths.filter((path) => path.includes('warm'))).toEqual([]);
  });

  test('a changed config replaces them', async () => {
    const { lead, waiting } = await setUpPool(2);
    await lead(2, {}, { LoadBalancer: { 'flavor-id': FLAVOR } });
    expect(waiting()).toMatchObject(Array(2).fill({ flavor_id: FLAVOR }));
  });

  test('one that failed is not taken, and is replaced', async () => {
    const { ensure, keep, waiting, sim, ids } = await setUpPool(1, { noCapacity: true });
    sim.behaviour.noCapacity = false;
    expect(ids()).not.toContain(idOf(await ensure(service('web'))));
    await expect(keep(1)).rejects.toThrow(/failed, and is replaced/);
    await sim.settled();
    expect(waiting()).toMatchObject([{ provisioning_status: 'ACTIVE' }]);
  });

  test('one that a person has put a listener on is neither taken nor deleted', async () => {
    const { ensure, keep, ids, sim } = await setUpPool(1);
    const [id] = ids();
    sim.call('POST', `${LBAAS}/listeners`, {
      listener: { loadbalancer_id: id, protocol: 'TCP', protocol_port: 22 },
    });
    await ensure(service('web'));
    await keep(0);
    expect(ids()).toEqual([id]);
  });

  test('where claims are forbidden, Services are built as usual and the pool is emptied, with the cause', async () => {
    const { ensure, keep, ids, reach } = await setUpPool(1, { forbidden: [/^PUT .*\/ports\//] });
    expect(reach(await ensure(service('web')))).toHaveLength(3);
    await expect(keep(1)).rejects.toThrow(/policy forbids/);
    expect(ids()).toEqual([]);
  });

  test.each([
    [{ octaviaVersion: '2.4' }, /no tags/],
    [{ hiddenExtensions: ['revision-if-match'] }, /given out twice/],
  ])('a cloud with %j is refused', async (options, cause) => {
    const { backend, keep, all } = await setUpPool(0, options);
    await expect(backend.warmPool!.check()).rejects.toMatchObject({ kind: 'config' });
    await expect(keep(1)).rejects.toThrow(cause);
    expect(all()).toEqual([]);
  });
});
