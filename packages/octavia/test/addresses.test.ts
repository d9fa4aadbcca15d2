import { expect, test } from 'vitest';
import { addressOf, edit, idOf, INTERNAL, NEUTRON, service, setUp } from './support.ts';

const addressesIn = (state: any) => state.floatingIps.all().map((ip: any) => ip.floating_ip_address);

test("a server on a twin network with the VIP's address is never touched", async () => {
  const { ensure, remove, sim, state } = await setUp();
  const { id } = sim.addServer({ name: 'stranger', network: sim.ids.twinNetwork, address: '10.0.128.50' });
  const before = sim.resources();
  const web = await ensure(
    edit(
      await ensure(service('web', { loadBalancerIP: '10.0.128.50' }, { [INTERNAL]: 'true' })),
      { loadBalancerIP: '' },
      { [INTERNAL]: 'false' },
    ),
  );
  expect(state.floatingIps.all()).toMatchObject([
    { fixed_ip_address: '10.0.128.50', port_id: state.loadBalancers.get(idOf(web))!.vip_port_id },
  ]);
  await remove(web);
  expect([sim.resources(), state.ports.where('device_id', id).length]).toEqual([before, 1]);
});

test('a kept address outlives its Service and a later namesake that pins and unpins it', async () => {
  const { ensure, remove, state, backend } = await setUp();
  const first = await ensure(service('web', {}, { 'keep-floatingip': 'true' }));
  await remove({ metadata: { ...first.metadata, annotations: {} }, spec: {} });
  expect(await backend.listOwned()).toMatchObject([{ standing: 'kept', marks: [] }]);
  const later = await ensure(service('web', { loadBalancerIP: addressOf(first) }));
  await remove(await ensure(edit(later, { loadBalancerIP: undefined })));
  expect(addressesIn(state)).toEqual([addressOf(first)]);
});

test('an address that the Go controller kept is only borrowed', async () => {
  const { ensure, remove, seedUpstream, sim, state } = await setUp();
  const address = addressOf(seedUpstream(service('web')));
  sim.meddle.deleteLoadBalancer(address);
  await remove(
    await ensure(
      edit(await ensure(service('web', { loadBalancerIP: address })), { loadBalancerIP: undefined }),
    ),
  );
  expect(addressesIn(state)).toEqual([address]);
});

test('taking keep-floatingip back releases the address again', async () => {
  const { ensure, remove, state } = await setUp();
  await remove(
    await ensure(
      edit(
        await ensure(service('web', {}, { 'keep-floatingip': 'true' })),
        {},
        { 'keep-floatingip': undefined },
      ),
    ),
  );
  expect(addressesIn(state)).toEqual([]);
});

test('a kept address comes back after a time as an internal Service', async () => {
  const { ensure, reach } = await setUp();
  const web = await ensure(service('web', {}, { 'keep-floatingip': 'true' }));
  const internal = await ensure(edit(web, {}, { [INTERNAL]: 'true' }));
  expect(reach(web)).toEqual([]);
  expect(addressOf(await ensure(edit(internal, {}, { [INTERNAL]: 'false' })))).toBe(addressOf(web));
});

test('an address that is in use is never moved', async () => {
  const { ensure, reach, state } = await setUp();
  const [holder, live] = await Promise.all([ensure(service('holder')), ensure(service('live'))]);
  const spec = { loadBalancerIP: addressOf(holder) };
  await expect(ensure(service('new', spec))).rejects.toThrow(/belongs to Service default\/holder/);
  expect(await ensure(edit(live, spec))).toMatchObject({
    status: live.status,
    reasons: ['refusal AddressUnavailable'],
  });
  expect([reach(holder).length, state.loadBalancers.size]).toEqual([3, 2]);
});

test('an address that someone takes between our look and our write stays theirs', async () => {
  const { ensure, sim, state, reach } = await setUp();
  const web = await ensure(service('web'));
  const loadBalancerIP = sim.meddle.reserveAddress();
  const [wanted] = state.floatingIps.where('floating_ip_address', loadBalancerIP);
  const [port] = state.ports.where('device_id', sim.server('node-0').id);
  sim.intercept(
    ({ method, path }) =>
      void (
        method === 'PUT' &&
        path.endsWith(wanted.id) &&
        sim.call('PUT', `${NEUTRON}/floatingips/${wanted.id}`, { floatingip: { port_id: port.id } })
      ),
  );
  expect((await ensure(edit(web, { loadBalancerIP }))).reasons).toEqual(['refusal AddressUnavailable']);
  expect([wanted.port_id, reach(web).length]).toEqual([port.id, 3]);
});

test('an address outside the project is allocated and released where policy allows, and else nothing is built', async () => {
  const { ensure, remove, sim, state } = await setUp();
  const web = service('web', { loadBalancerIP: '198.18.7.7' });
  await expect(ensure(web)).rejects.toThrow(/not in this project/);
  expect(state.loadBalancers.size).toBe(0);
  sim.behaviour.mayChooseAddress = true;
  const served = await ensure(web);
  expect([addressOf(served), (await ensure(served)).steps]).toEqual(['198.18.7.7', []]);
  await remove(served);
  expect(addressesIn(state)).toEqual([]);
});

test("an internal Service's new loadBalancerIP serves before the old one goes", async () => {
  const { ensure, sim, state, reach } = await setUp();
  const web = await ensure(service('web', { loadBalancerIP: '10.0.128.50' }, { [INTERNAL]: 'true' }));
  const serving = new Set<boolean>();
  sim.onChange(() =>
    serving.add(['10.0.128.50', '10.0.128.60'].some((to) => reach(to, 80, '10.0.0.10').length === 3)),
  );
  const moved = await ensure(edit(web, { loadBalancerIP: '10.0.128.60' }));
  expect([addressOf(moved), state.loadBalancers.all().map(({ id }) => id), serving]).toEqual([
    '10.0.128.60',
    [idOf(moved)],
    new Set([true]),
  ]);
  expect((await ensure(edit(moved, { loadBalancerIP: '172.16.0.1' }))).reasons).toEqual([
    'refusal FieldFixed',
  ]);
});

test('a Service that was ClusterIP for a while gets a load balancer despite its old annotations', async () => {
  const { ensure, remove, reach } = await setUp();
  const web = await ensure(service('web'));
  await remove(web);
  expect(reach(await ensure({ ...web, status: {} }))).toHaveLength(3);
});

test('an address that a crash left unmarked on a failed build is used again', async () => {
  const { ensure, connect, state } = await setUp();
  const web = service('web');
  const address = addressOf(await ensure(web));
  state.floatingIps.all()[0].tags = [];
  state.loadBalancers.all()[0].provisioning_status = 'ERROR';
  const rebuilt = await (await connect()).ensure(web);
  expect([addressOf(rebuilt), addressesIn(state)]).toEqual([address, [address]]);
});

test.for([true, false])("a second copy's address goes with it (marked: %s)", async (marked) => {
  const { ensure, seedUpstream, state } = await setUp();
  const web = await ensure(service('web'));
  const copy = seedUpstream(service('web'));
  state.loadBalancers.get(idOf(copy))!.tags = [...state.loadBalancers.get(idOf(web))!.tags];
  const [own, other] = state.floatingIps.all();
  if (marked) other.tags = [...own.tags];
  await ensure(web);
  expect([state.loadBalancers.size, addressesIn(state)]).toEqual([1, [addressOf(web)]]);
});

test('a public Service that turns internal on a chosen VIP releases its address', async () => {
  const { ensure, state } = await setUp();
  const web = await ensure(
    edit(await ensure(service('web')), { loadBalancerIP: '10.0.128.60' }, { [INTERNAL]: 'true' }),
  );
  expect([addressOf(web), state.loadBalancers.size, addressesIn(state)]).toEqual(['10.0.128.60', 1, []]);
});
