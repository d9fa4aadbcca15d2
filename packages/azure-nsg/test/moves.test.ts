import { expect, test } from 'vitest';
import { addressOf, INSIDE, INTERNAL, ports, service, useAzure } from './support.ts';

/** Blue serves and offers `dns`, and green asks for it. Green has the last machine, and blue the other two. */
async function useClusters(
  greenName: string,
  options: Parameters<typeof useAzure>[0] = {},
  annotations = {},
) {
  const azure = await useAzure(options);
  const { sim, start } = azure;
  const nodes = sim.nodes();
  const blue = await start({ cluster: { name: 'kubernetes', id: 'blue' } }, () => nodes.slice(0, 2));
  const green = await start({ cluster: { name: greenName, id: 'green' } }, () => nodes.slice(2));
  const leaving = await blue.create('dns', {}, annotations);
  await blue.ensure(leaving, {}, { 'fairlead/move-to': 'green' });
  const arriving = service('dns', {}, { ...annotations, 'fairlead/move-from': 'blue' });
  return { ...azure, blue, green, leaving, arriving, address: addressOf(leaving) };
}

const messagesOf = ({ notices }: { notices: { message: string }[] }) =>
  notices.map(({ message }) => message).join();

test.for(['false', 'true'])(
  "the address is in the new Service's status before its rules lead to the new nodes (internal: %s)",
  async (internal) => {
    const { sim, blue, green, leaving, arriving, address, reach } = await useClusters(
      'kubernetes',
      {},
      { [INTERNAL]: internal },
    );
    const first = await green.ensure(arriving);
    expect([addressOf(arriving), reach(address, INSIDE), first.againAfterMs]).toEqual([address, 2, 3000]);
    expect(first.notices).toContainEqual(expect.objectContaining({ reason: 'MovePending' }));

    await green.ensure(arriving);
    expect(reach(address, INSIDE)).toBe(1);
    await blue.remove(leaving);
    expect(reach(address, INSIDE)).toBe(1);
    await green.remove(arriving);
    expect(sim.resources()).toEqual([]);
  },
);

test.for([{ pool: 'nodeIP' }, { pool: 'nodeIPConfiguration' }] as const)(
  'a move to another load balancer waits for consent to the break, and can be taken back (%o)',
  async (options) => {
    const { sim, blue, green, leaving, arriving, address, reach, writesOf } = await useClusters(
      'other',
      options,
    );
    const waiting = async () =>
      expect(messagesOf(await green.ensure(arriving))).toContain('interrupts traffic');
    expect([await writesOf(waiting), reach(address)]).toEqual([0, 2]);

    const consent = { 'fairlead/move-with-break': 'true' };
    await green.ensure(arriving, {}, consent);
    expect([addressOf(arriving), reach(address)]).toEqual([address, 1]);
    expect(await writesOf(() => Promise.all([green.ensure(arriving), blue.ensure(leaving)]))).toBe(0);

    await green.ensure(arriving, {}, { 'fairlead/move-to': 'blue' });
    await blue.ensure(leaving, {}, { 'fairlead/move-to': 'blue', 'fairlead/move-from': 'green', ...consent });
    expect([addressOf(leaving), reach(address)]).toEqual([address, 2]);
    await green.remove(arriving);
    expect(reach(address)).toBe(2);
    await blue.remove(leaving);
    expect(sim.resources()).toEqual([]);
  },
);

test("Services that move together share their writes to the other cluster's load balancer", async () => {
  const { sim, blue, green, reach } = await useClusters('other');
  const names = Array.from({ length: 20 }, (_, n) => `s${n}`);
  const offer = { 'fairlead/move-to': 'green' };
  await Promise.all(names.map(async (name) => blue.ensure(await blue.create(name), {}, offer)));
  const before = sim.requestCounts()['PUT loadBalancers'];
  const asks = { 'fairlead/move-from': 'blue', 'fairlead/move-with-break': 'true' };
  const moved = await Promise.all(names.map((name) => green.create(name, {}, asks)));
  expect(moved.map((one) => reach(one))).toEqual(names.map(() => 1));
  expect(sim.requestCounts()['PUT loadBalancers'] - before).toBeLessThan(names.length);
});

test('an address that other Services share does not leave their load balancer', async () => {
  const { blue, green, arriving, address, reach, writesOf } = await useClusters('other');
  await blue.create('guest', { ports: ports(81) }, { 'fairlead/join': 'dns' });
  const refused = () =>
    expect(green.ensure(arriving, {}, { 'fairlead/move-with-break': 'true' })).rejects.toThrow(
      'share the public IP',
    );
  expect([await writesOf(refused), reach(address), reach(address, INSIDE, 81)]).toEqual([0, 2, 2]);
});

test.for([{ [INTERNAL]: 'true' }, { 'azure-load-balancer-resource-group': 'addresses' }])(
  "a guest joins its host's address, which goes with the last of them (%o)",
  async (annotations) => {
    const { sim, create, remove, reach } = await useAzure();
    const host = await create('host', {}, annotations);
    const side = { [INTERNAL]: String(INTERNAL in annotations) };
    const guest = await create('guest', { ports: ports(81) }, { ...side, 'fairlead/join': 'host' });
    await remove(host);
    expect([addressOf(guest), reach(guest, INSIDE, 81)]).toEqual([addressOf(host), 3]);
    await remove(guest);
    expect(sim.resources()).toEqual([]);
  },
);

test('a guest that also names another address is refused', async () => {
  const { create } = await useAzure();
  await create('host');
  await expect(
    create('guest', { ports: ports(81) }, { 'fairlead/join': 'host', 'azure-pip-name': 'mine' }),
  ).rejects.toThrow('both choose the address');
});
