import { uidName, type Service } from '@fairlead/core';
import { expect, test } from 'vitest';
import { addressOf, INSIDE, INTERNAL, ports, useAzure } from './support.ts';

/** A Service on a load balancer that must stay, since someone else has a pool there. */
async function useLastService(internal = 'false') {
  const azure = await useAzure();
  const { sim, balancer, create, change } = azure;
  const annotations = { [INTERNAL]: internal };
  const web = await create('web', { loadBalancerSourceRanges: ['10.0.0.0/8'] }, annotations);
  change(sim.id('loadBalancers', internal === 'true' ? 'kubernetes-internal' : 'kubernetes'), (body) =>
    body.properties.backendAddressPools.push({ name: 'theirs' }),
  );
  return {
    ...azure,
    web,
    annotations,
    owners: async () => [
      ...new Set((await balancer.listOwned()).flatMap(({ marks }) => marks.map(({ name }) => name))),
    ],
    /** The kinds of resource that are named after a Service. */
    partsOf: ({ metadata: { uid } }: Service) =>
      sim
        .resources()
        .filter(({ name }) => name.includes(uid!) || name.includes(uidName({ uid: uid! })))
        .map(({ kind }) => kind),
  };
}

test.for(['false', 'true'])(
  'the last frontend closes, and goes when another Service comes (internal: %s)',
  async (internal) => {
    const { sim, web, annotations, create, ensure, remove, reach, rules, writesOf, owners, partsOf } =
      await useLastService(internal);
    await remove(web);
    expect([reach(web, INSIDE), rules(), await owners()]).toEqual([0, [], ['web']]);
    expect(await writesOf(() => remove(web))).toBe(0);

    const next = await create('next', {}, annotations);
    expect([reach(next, INSIDE), partsOf(web), await owners()]).toEqual([3, [], ['next']]);
    expect(sim.resources().map(({ name }) => name)).toContain('theirs');
    expect(await writesOf(() => ensure(next))).toBe(0);
  },
);

test.for(['before', 'after'])(
  'its address goes when the next Service plans during the deletion, and gets its frontend %s the end of it',
  async (order) => {
    const { sim, web, create, remove, partsOf } = await useLastService();
    const [planned, deleted] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    let coming: Promise<Service> | undefined;
    // The deletion tags its address last. That is held until the next Service has planned, or has finished.
    sim.intercept(async ({ label }) => {
      if (label === 'PUT publicIPAddresses' && !coming) {
        coming = create('next');
        await (order === 'before' ? coming : planned.promise);
      } else if (label === 'PUT loadBalancers' && coming && order === 'after') {
        planned.resolve();
        await deleted.promise;
      }
      return undefined;
    });
    await remove(web);
    deleted.resolve();
    await coming;
    expect(partsOf(web)).toEqual([]);
  },
);

test('a release that was cut short is finished by the next pass of any Service', async () => {
  const { sim, web, create, ensure, remove, reach, partsOf } = await useLastService();
  await remove(web);
  let locked = true;
  const body = JSON.stringify({ error: { code: 'ScopeLocked', message: 'locked' } });
  sim.intercept(({ method }) =>
    locked && method === 'DELETE' ? { type: 'reply', status: 409, body } : undefined,
  );
  const next = await create('next');
  expect([reach(next), partsOf(web)]).toEqual([3, ['public IP']]);
  expect((await ensure(next)).notices).toMatchObject([{ reason: 'AddressNotReleased' }]);
  locked = false;
  await ensure(next);
  expect(partsOf(web)).toEqual([]);
});

test.for(['false', 'true'])('a Service that comes back keeps it (internal: %s)', async (internal) => {
  const { web, annotations, create, ensure, remove, reach } = await useLastService(internal);
  const address = addressOf(web);
  await remove(web);
  await ensure(web);
  await create('next', {}, annotations);
  expect([addressOf(web), reach(web, INSIDE)]).toEqual([address, 3]);
});

test('a Service that asks for the address keeps it', async () => {
  const { web, create, ensure, remove, reach, owners } = await useLastService();
  await remove(web);
  const heir = await create('heir', { loadBalancerIP: addressOf(web) });
  await create('next');
  await ensure(heir);
  expect([reach(addressOf(web)), (await owners()).sort()]).toEqual([3, ['heir', 'next']]);
});

test('a pinned address is detached, and stays', async () => {
  const { web, create, ensure, remove, partsOf } = await useLastService();
  await ensure(web, { loadBalancerIP: addressOf(web) });
  await remove(web);
  await create('next');
  expect(partsOf(web)).toEqual(['public IP']);
});

test("it goes too when the last to leave was a guest on another's address", async () => {
  const { web, create, remove, partsOf } = await useLastService();
  const guest = await create('guest', { loadBalancerIP: addressOf(web), ports: ports(81) });
  await remove(web);
  await remove(guest);
  await create('next');
  expect([partsOf(web), partsOf(guest)]).toEqual([[], []]);
});

test("another cluster's Service releases it too", async () => {
  const { web, start, remove, partsOf } = await useLastService();
  await remove(web);
  await (await start({ cluster: { name: 'kubernetes', id: 'twin' } })).create('next');
  expect(partsOf(web)).toEqual([]);
});

test.for(['false', 'true'])(
  "it goes with the load balancer when another cluster's pool was all that held it (internal: %s)",
  async (internal) => {
    const first = await useAzure({ pool: 'nodeIPConfiguration' });
    const twin = await first.start({ cluster: { name: 'kubernetes', id: 'twin' } });
    const annotations = { [INTERNAL]: internal };
    const [web, other] = [
      await first.create('web', {}, annotations),
      await twin.create('web', {}, annotations),
    ];
    first.sim.meddle.deleteLoadBalancer(addressOf(other));
    await first.remove(web);
    await twin.remove(other);
    expect(first.sim.resources()).toEqual([]);
  },
);

test.for(['false', 'true'])(
  'two clusters that leave at once leave nothing (internal: %s)',
  async (internal) => {
    const first = await useAzure({ pool: 'nodeIPConfiguration', scaleSet: true });
    const clusters = [first, await first.start({ cluster: { name: 'kubernetes', id: 'twin' } })];
    const webs: Service[] = [];
    for (const { create } of clusters) webs.push(await create('web', {}, { [INTERNAL]: internal }));
    await Promise.all(clusters.map(({ remove }, at) => remove(webs[at])));
    expect(first.sim.resources()).toEqual([]);
  },
);
