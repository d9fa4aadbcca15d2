import { describe, expect, test } from 'vitest';
import {
  addressOf,
  edit,
  idOf,
  INTERNAL,
  LBAAS,
  NEUTRON,
  OUTSIDE,
  ports,
  service,
  setUp,
} from './support.ts';

const guestOf = (id: string, name = 'guest', port = 81, namespace = 'default') =>
  service(name, { ports: ports(port) }, { 'load-balancer-id': id }, namespace);

describe('adoption', () => {
  test('the only write to Octavia is the mark, whatever the indexes in the names', async () => {
    const { ensure, seedUpstream, sent, remove, sim } = await setUp({ shuffleLists: true });
    const before = sim.resources();
    const web = seedUpstream(service('web', { ports: ports(80, 443) }), { firstIndex: 5 });
    expect(await sent(() => ensure(web), 'write')).toEqual([
      'PUT /loadbalancers/{id}',
      'PUT /floatingips/{id}/tags',
    ]);
    expect(await ensure(web)).toMatchObject({
      steps: [],
      reasons: ['warning AdoptedDifference'],
      status: web.status,
    });
    await remove(web);
    expect(sim.resources()).toEqual(before);
  });

  test('a legacy name needs no other proof, and is never changed', async () => {
    const { ensure, seedUpstream, state, remove } = await setUp();
    const web = service('web');
    const name = `a${web.metadata.uid!.replaceAll('-', '')}`.slice(0, 32);
    const seeded = seedUpstream(web, { name });
    expect(idOf(await ensure(web))).toBe(idOf(seeded));
    expect(state.loadBalancers.all()).toMatchObject([{ name }]);
    await remove(web);
    expect([state.loadBalancers.size, state.floatingIps.size]).toEqual([0, 0]);
  });

  test('a name alone proves nothing; the status does', async () => {
    const { ensure, seedUpstream, remove, state, connect } = await setUp();
    const theirs = seedUpstream(service('web'));
    const ours = await ensure(service('web'));
    expect(idOf(ours)).not.toBe(idOf(theirs));
    await remove(ours);
    expect(state.loadBalancers.all()).toMatchObject([
      { id: idOf(theirs), tags: ['kube_service_kubernetes_default_web'] },
    ]);
    const unannotated = edit(theirs, {}, { 'load-balancer-id': undefined });
    expect(idOf(await (await connect()).ensure(unannotated))).toBe(idOf(theirs));
  });

  test('restrictions that were ignored are enforced', async () => {
    const { ensure, seedUpstream, reach, state } = await setUp();
    const ranged = await ensure(
      seedUpstream(service('ranged', { loadBalancerSourceRanges: ['192.0.2.0/24'] })),
    );
    expect(reach(ranged, 80, OUTSIDE)).toEqual([]);
    const internal = await ensure(seedUpstream(service('internal', {}, { [INTERNAL]: 'True' })));
    expect([addressOf(internal).startsWith('10.'), state.floatingIps.size]).toEqual([true, 1]);
  });

  test('other differences are only reported, across restarts, until their field is edited', async () => {
    const { ensure, seedUpstream, sim, state, connect } = await setUp();
    const spec = {
      loadBalancerIP: sim.meddle.reserveAddress(),
      sessionAffinity: 'ClientIP',
      externalTrafficPolicy: 'Local',
      healthCheckNodePort: 32000,
    };
    const web = seedUpstream(
      service('web', spec, { 'proxy-protocol': 'True', 'flavor-id': sim.ids.lbFlavor }),
    );
    expect(await ensure(web)).toMatchObject({
      status: web.status,
      reasons: Array(5).fill('warning AdoptedDifference'),
    });
    const restarted = await connect();
    expect((await restarted.ensure(web)).steps).toEqual([]);

    const loadBalancerIP = sim.meddle.reserveAddress();
    const edited = await restarted.ensure(edit(web, { loadBalancerIP }, { 'enable-health-monitor': 'true' }));
    expect([addressOf(edited), state.monitors.size, edited.reasons]).toEqual([
      loadBalancerIP,
      1,
      [...Array(3).fill('warning AdoptedDifference'), 'warning AddressChanged'],
    ]);
    expect(state.pools.all()).toMatchObject([{ protocol: 'TCP', session_persistence: null }]);
  });

  test('a rebuild keeps the address in use, not a loadBalancerIP that was never applied', async () => {
    const { ensure, seedUpstream, sim } = await setUp();
    const adopted = await ensure(
      seedUpstream(service('web', { loadBalancerIP: sim.meddle.reserveAddress() })),
    );
    sim.meddle.deleteLoadBalancer(addressOf(adopted));
    const rebuilt = await ensure(await ensure(adopted));
    expect([addressOf(rebuilt), rebuilt.reasons]).toEqual([
      addressOf(adopted),
      ['warning AdoptedDifference'],
    ]);
    const cleared = await ensure(edit(rebuilt, { loadBalancerIP: undefined }));
    expect(addressOf(await ensure(edit(cleared, adopted.spec)))).toBe(adopted.spec.loadBalancerIP);
  });

  test("a guest of the Go controller's needs no consent, and releases the owner's address when it goes last", async () => {
    const { ensure, remove, seedUpstream, sim, state } = await setUp();
    const before = sim.resources();
    const owner = seedUpstream(service('owner'));
    const tag = 'kube_service_kubernetes_far_guest';
    state.loadBalancers.get(idOf(owner))!.tags.push(tag);
    sim.call('POST', `${LBAAS}/listeners`, {
      listener: { loadbalancer_id: idOf(owner), protocol: 'TCP', protocol_port: 81, tags: [tag] },
    });
    await remove(owner);
    const guest = await ensure(guestOf(idOf(owner), 'guest', 81, 'far'));
    expect([addressOf(guest), state.listeners.size]).toEqual([addressOf(owner), 1]);
    await remove(guest);
    expect(sim.resources()).toEqual(before);
  });
});

describe('other clusters', () => {
  test('two named kubernetes each have their own load balancer for one Service name', async () => {
    const { ensure, remove, connect, reach } = await setUp();
    const theirs = await (await connect({ id: 'other' })).ensure(service('web'));
    const ours = await ensure(service('web'));
    expect(idOf(ours)).not.toBe(idOf(theirs));
    await remove(ours);
    expect(reach(theirs)).toHaveLength(3);
  });

  test("an id annotation never takes over or renames another cluster's load balancer", async () => {
    const { ensure, remove, connect, seedUpstream, sim } = await setUp();
    const marked = await (await connect({ id: 'other' })).ensure(service('web'));
    const unmarked = seedUpstream(service('web'), { cluster: 'staging' });
    const namesake = seedUpstream(service('theirs'));
    const before = sim.resources();
    const cases = [
      [marked, /belongs to Service default\/web of cluster other/],
      [unmarked, /cluster named staging/],
      [namesake, /belongs to no Service of this cluster/],
    ] as const;
    for (const [target, cause] of cases) {
      const web = guestOf(idOf(target), 'web');
      await expect(ensure(web)).rejects.toThrow(cause);
      await remove(web);
    }
    expect(sim.resources()).toEqual(before);
  });

  test("an address in the status that has gone to a namesake cluster's load balancer does not make it ours", async () => {
    const { ensure, remove, sent, seedUpstream } = await setUp();
    const gone = await ensure(service('web'));
    await remove(gone);
    const outdated = { ...gone, status: seedUpstream(service('web')).status };
    const deleting = {
      ...outdated,
      metadata: { ...gone.metadata, deletionTimestamp: '2030-01-01T00:00:00Z' },
    };
    expect(await sent(() => remove(deleting), 'write')).toEqual([]);
  });

  test('--adopt-from takes the namesake over, and the old owner stops writing', async () => {
    const { ensure, remove, connect, sim } = await setUp();
    const old = await ensure(service('web'));
    const restored = await (
      await connect({ name: 'renamed', id: 'restored', adoptFrom: ['ours'] })
    ).ensure(service('web'));
    expect([idOf(restored), addressOf(restored), restored.steps.length]).toEqual([
      idOf(old),
      addressOf(old),
      2,
    ]);
    const before = sim.resources();
    await expect(ensure(edit(old, { ports: ports(81) }))).rejects.toThrow(
      /belongs to Service default\/web of cluster restored/,
    );
    await remove(old);
    expect(sim.resources()).toEqual(before);
  });

  test("taking a load balancer over removes its former Service's security group", async () => {
    const { ensure, connect, sim, reach } = await setUp({ closedNodePorts: true });
    const before = sim.resources();
    await ensure(service('web'));
    const restored = await connect({ id: 'restored', adoptFrom: ['ours'] });
    const web = await restored.ensure(service('web'));
    expect(reach(web)).toHaveLength(3);
    await restored.remove(web);
    expect(sim.resources()).toEqual(before);
  });

  test('start-up fails when the whole estate was made under another cluster name, and not for one Service', async () => {
    const { backend, seedUpstream } = await setUp();
    const astray = seedUpstream(service('web'), { cluster: 'staging' });
    await expect(backend.checkEstate!([astray, service('new')])).rejects.toThrow(/cluster named staging/);
    await expect(backend.checkEstate!([astray, seedUpstream(service('fine'))])).resolves.toBeUndefined();
  });

  test("a Service made again under its name inherits the old one's load balancer, whether or not it points to it", async () => {
    const { ensure, state } = await setUp();
    const old = await ensure(service('web'));
    const again = await ensure(service('web'));
    expect(state.loadBalancers.all().map(({ id }) => id)).toEqual([idOf(again)]);
    expect([state.floatingIps.size, idOf(again) === idOf(old)]).toEqual([1, true]);
    expect(addressOf(await ensure(service('web', {}, { 'load-balancer-id': idOf(again) })))).toBe(
      addressOf(again),
    );
  });
});

describe('sharing', () => {
  test("another namespace needs the owner's consent to join, and max-shared-lb holds for guests that race", async () => {
    const { ensure } = await setUp();
    const owner = await ensure(service('owner'));
    await expect(ensure(guestOf(idOf(owner), 'guest', 81, 'far'))).rejects.toThrow(/another namespace/);
    await ensure(edit(owner, {}, { 'fairlead/share-with': 'far' }));
    const results = await Promise.allSettled(
      [81, 82].map((port) => ensure(guestOf(idOf(owner), `g${port}`, port, 'far'))),
    );
    expect(results).toMatchObject([
      { status: 'fulfilled' },
      { reason: { message: expect.stringMatching(/already serves 2/) } },
    ]);
  });

  test('an HTTP guest cannot have a port that another holds over TCP, and an internal one cannot join', async () => {
    const { ensure, sim } = await setUp();
    const owner = await ensure(service('owner'));
    const before = sim.resources();
    await expect(
      ensure(edit(guestOf(idOf(owner), 'guest', 80), {}, { 'x-forwarded-for': 'true' })),
    ).rejects.toThrow(/TCP:80 .* is held by/);
    await expect(ensure(edit(guestOf(idOf(owner)), {}, { [INTERNAL]: 'true' }))).rejects.toThrow(
      /cannot be internal/,
    );
    expect(sim.resources()).toEqual(before);
  });

  test('guests keep working when the owner turns internal or is deleted', async () => {
    const { ensure, remove, sim, reach, backend } = await setUp();
    const before = sim.resources();
    const owner = await ensure(service('owner'));
    const guest = await ensure(guestOf(idOf(owner)));
    expect((await ensure(edit(owner, {}, { [INTERNAL]: 'true' }))).reasons).toEqual([
      'refusal InternalRefused',
    ]);
    await remove(owner);
    expect([reach(guest).length, reach(guest, 81).length, (await ensure(guest)).steps]).toEqual([0, 3, []]);
    expect((await backend.listOwned()).map(({ marks }) => marks.map(({ name }) => name))).toEqual([
      ['guest'],
      ['guest'],
    ]);
    await remove({ metadata: { ...guest.metadata, annotations: {} }, spec: {} });
    expect(sim.resources()).toEqual(before);
  });

  test('two sharers that gc deletes at once take their load balancer along', async () => {
    const { ensure, connect, sim } = await setUp();
    const before = sim.resources();
    const owner = await ensure(service('owner'));
    const sharers = [owner, await ensure(guestOf(idOf(owner)))];
    const { backend } = await connect();
    await Promise.all(
      sharers.map(({ metadata }) =>
        backend.ensureLoadBalancerDeleted({ metadata: { ...metadata, annotations: {} }, spec: {} }),
      ),
    );
    expect(sim.resources()).toEqual(before);
  });

  test('a guest never rebuilds a load balancer, and follows its owner to the new one', async () => {
    const { ensure, sim, reach } = await setUp();
    const owner = await ensure(service('owner'));
    const guest = await ensure(guestOf(idOf(owner)));
    sim.meddle.deleteLoadBalancer(addressOf(owner));
    await expect(ensure(guest)).rejects.toThrow(/does not exist/);
    await ensure(owner);
    // Its annotation may be in Git, so it is left as it was written.
    const followed = await ensure(guest);
    expect([idOf(followed), (await ensure(followed)).steps]).toEqual([idOf(owner), []]);
    expect(reach(owner, 81)).toHaveLength(3);
  });

  test("a person's load balancer, listener and address are borrowed and left as they were", async () => {
    const { ensure, remove, sim, reach } = await setUp();
    const listeners = [{ name: 'ssh', protocol: 'TCP', protocol_port: 22 }];
    const { loadbalancer } = sim.call('POST', `${LBAAS}/loadbalancers`, {
      loadbalancer: { name: 'mine', tags: ['team'], vip_subnet_id: sim.ids.subnet, listeners },
    });
    await expect(ensure(guestOf(loadbalancer.id))).rejects.toThrow(/has no floating IP/);
    sim.call('POST', `${NEUTRON}/floatingips`, {
      floatingip: { floating_network_id: sim.ids.externalNetwork, port_id: loadbalancer.vip_port_id },
    });
    const before = sim.resources();
    const guest = await ensure(guestOf(loadbalancer.id));
    expect(reach(guest, 81)).toHaveLength(3);
    await remove(guest);
    expect(sim.resources()).toEqual(before);
  });

  test("naming another Service's load balancer and address takes neither", async () => {
    const { ensure, remove, reach } = await setUp();
    const [one, other] = await Promise.all([ensure(service('one')), ensure(service('other'))]);
    const greedy = await ensure(
      edit(one, { loadBalancerIP: addressOf(other) }, { 'load-balancer-id': idOf(other) }),
    );
    expect(greedy).toMatchObject({
      status: one.status,
      reasons: ['refusal FieldFixed', 'refusal AddressUnavailable'],
    });
    await remove(greedy);
    expect(reach(other)).toHaveLength(3);
  });

  test('pointing a live Service at another load balancer is refused', async () => {
    const { ensure } = await setUp();
    const [one, other] = await Promise.all([ensure(service('one')), ensure(service('other'))]);
    const moved = await ensure(edit(one, {}, { 'load-balancer-id': idOf(other) }));
    expect(moved).toMatchObject({
      steps: [],
      status: one.status,
      reasons: ['refusal FieldFixed'],
    });
  });
});

test("port-id never takes a node's port or another load balancer's", async () => {
  const { ensure, sim, state } = await setUp();
  const victim = await ensure(service('victim'));
  const before = sim.resources();
  for (const id of [
    state.loadBalancers.get(idOf(victim))!.vip_port_id,
    state.ports.where('device_id', sim.server('node-0').id)[0].id,
  ]) {
    await expect(ensure(service('web', {}, { 'port-id': id, [INTERNAL]: 'true' }))).rejects.toThrow(
      /is in use by/,
    );
  }
  expect(sim.resources()).toEqual(before);
});

test("an id that is another project's, or no id, is refused and does not block deletion", async () => {
  const { ensure, remove, sim, state } = await setUp();
  const { loadbalancer } = sim.call('POST', `${LBAAS}/loadbalancers`, {
    loadbalancer: { vip_subnet_id: sim.ids.subnet },
  });
  state.loadBalancers.get(loadbalancer.id)!.project_id = sim.ids.otherProject;
  for (const id of [loadbalancer.id, '..', 'a b/c']) {
    await expect(ensure(guestOf(id))).rejects.toThrow(/does not exist in this project/);
    await expect(remove(guestOf(id))).resolves.toBeUndefined();
  }
});

test("a late deletion leaves the load balancer that the Service's successor has taken over", async () => {
  const { ensure, remove, reach } = await setUp();
  const old = await ensure(service('web'));
  const successor = await ensure(service('web', {}, { 'load-balancer-id': idOf(old) }));
  await remove(old);
  expect(reach(successor)).toHaveLength(3);
});

test("a person's listener on our load balancer is not taken over by a new port", async () => {
  const { ensure, sim } = await setUp();
  const web = await ensure(service('web'));
  const listener = { loadbalancer_id: idOf(web), name: 'ssh', protocol: 'TCP', protocol_port: 22 };
  sim.call('POST', `${LBAAS}/listeners`, { listener });
  const before = sim.resources();
  expect((await ensure(edit(web, { ports: ports(80, 22) }))).reasons).toEqual(['refusal PortRefused']);
  expect(sim.resources()).toEqual(before);
});

test("port-id never takes someone's floating IP off that port", async () => {
  const { ensure, sim } = await setUp();
  const { port } = sim.call('POST', `${NEUTRON}/ports`, { port: { network_id: sim.ids.network } });
  const { floatingip } = sim.call('POST', `${NEUTRON}/floatingips`, {
    floatingip: { floating_network_id: sim.ids.externalNetwork, port_id: port.id },
  });
  const web = service('web', {}, { 'port-id': port.id });
  const loadBalancerIP = sim.meddle.reserveAddress();
  const before = sim.resources();
  for (const one of [edit(web, {}, { [INTERNAL]: 'true' }), edit(web, { loadBalancerIP })])
    await expect(ensure(one)).rejects.toThrow(/has the floating IP/);
  expect(sim.resources()).toEqual(before);
  expect(addressOf(await ensure(web))).toBe(floatingip.floating_ip_address);
});

test("an id that was edited to another project's does not block deletion", async () => {
  const { ensure, remove, sim, state } = await setUp();
  const { loadbalancer } = sim.call('POST', `${LBAAS}/loadbalancers`, {
    loadbalancer: { vip_subnet_id: sim.ids.subnet },
  });
  state.loadBalancers.get(loadbalancer.id)!.project_id = sim.ids.otherProject;
  await remove(edit(await ensure(service('web')), {}, { 'load-balancer-id': loadbalancer.id }));
  expect([state.loadBalancers.size, state.floatingIps.size]).toEqual([1, 0]);
});

test("two clusters that were given one id leave each other's namesakes, and are told", async () => {
  const { ensure, connect, sim, reach } = await setUp();
  const [first, ...rest] = sim.nodes();
  const theirs = await (await connect()).ensure(service('web'), rest);
  const ours = await ensure(service('web'), [first]);
  expect([reach(theirs).length, reach(ours).length]).toEqual([2, 1]);
  expect(await ensure(ours, [first])).toMatchObject({ steps: [], reasons: ['warning LoadBalancerNamesake'] });
});
