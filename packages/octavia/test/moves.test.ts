import type { Service } from '@fairlead/core';
import { describe, expect, test } from 'vitest';
import {
  addressOf,
  edit,
  idOf,
  INSIDE,
  LBAAS,
  LOCAL,
  OUTSIDE,
  ports,
  RESTRICTED,
  service,
  setUp,
} from './support.ts';

const [TO_GREEN, FROM_BLUE] = [{ 'fairlead/move-to': 'green' }, { 'fairlead/move-from': 'ours' }];
const ELSEWHERE = { ports: [{ protocol: 'TCP', port: 80, nodePort: 31080 }] };

/** Blue has the first two nodes. Green has the others, and another cluster name. */
async function twoClusters(options: Parameters<typeof setUp>[0] = {}, sections?: object) {
  const world = await setUp({ nodes: 4, ...options });
  const other = await world.connect({ id: 'green', name: 'second' }, sections);
  const nodes = world.sim.nodes();
  const pods = nodes.slice(2).map(({ metadata }, index) => ({
    address: `10.244.${index}.5`,
    nodeName: metadata.name,
    ports: { '': 8080 },
    state: 'ready' as const,
  }));
  const list = (path: string): any[] => Object.values<any>(world.sim.call('GET', `${LBAAS}/${path}`))[0];
  const ports = (to: Service, port?: number) =>
    world.reach(to, port).map((target) => Number(target.split(':')[1]));
  return {
    ...world,
    other,
    list,
    nodePortsOf: (to: Service, port?: number) => ports(to, port).sort(),
    blue: (one: Service) => world.ensure(one, nodes.slice(0, 2)),
    green: (one: Service) => other.ensure(one, nodes.slice(2), { endpoints: () => pods }),
  };
}

describe('a move', () => {
  test('keeps the old members on their own node ports and in their group, until the new ones are up', async () => {
    const { blue, green, nodePortsOf, list, sent, sim } = await twoClusters({ closedNodePorts: true });
    const old = await blue(service('web', { ...LOCAL, ports: ports(80) }, TO_GREEN));
    const spec = { ...LOCAL, ...ELSEWHERE, healthCheckNodePort: 32001 };
    const [{ id: monitorId }] = list('healthmonitors');
    const stages = new Set<string>();
    sim.onChange(() => stages.add(nodePortsOf(old).join()));
    const web = await green(await green(service('web', spec, FROM_BLUE)));
    expect([...stages]).toEqual(['30080,30080', '30080,30080,31080,31080', '31080,31080']);

    const [pool] = list('pools');
    expect(nodePortsOf(web)).toEqual([31080, 31080]);
    expect(list(`pools/${pool.id}/members`)).toMatchObject(Array(2).fill({ monitor_port: 32001 }));
    expect(await sent(() => green(web), 'write')).toEqual([]);
    expect(list('healthmonitors')).toMatchObject([{ id: monitorId }]);
    expect(list('loadbalancers')[0].tags).toContain('fairlead-cluster-name=second');
  });

  test('keeps the old members and their group while the new ones are down', async () => {
    const sections = { LoadBalancer: { 'manage-security-groups': false } };
    const { blue, green, nodePortsOf } = await twoClusters({ closedNodePorts: true }, sections);
    await blue(service('web', { ports: ports(80) }, TO_GREEN));
    const web = await green(await green(service('web', ELSEWHERE, FROM_BLUE)));
    expect([nodePortsOf(web), web.reasons]).toEqual([[30080, 30080], [expect.stringMatching(/Move/)]]);
  });

  test.each(['amphora', 'ovn'])(
    'leaves the connections to the old nodes open until the old Service goes, on %s',
    async (provider) => {
      const config = { 'lb-provider': provider, 'manage-security-groups': true };
      const { blue, green, remove, sim, nodePortsOf } = await twoClusters({ closedNodePorts: true, config });
      const old = await blue(service('web', { ports: ports(80) }, TO_GREEN));
      const packet = { from: INSIDE, to: addressOf(old), port: 80, protocol: 'TCP' } as const;
      const backends = sim.reach(packet);
      const areOpen = () => backends.map((backend) => sim.keepsOpen(packet, backend));
      const web = await green(await green(service('web', ELSEWHERE, FROM_BLUE)));
      expect([nodePortsOf(web), areOpen()]).toEqual([Array(2).fill(31080), [true, true]]);
      await remove(old);
      expect([nodePortsOf(web), areOpen()]).toEqual([Array(2).fill(31080), [false, false]]);
    },
  );

  test('holds the old members to the new source ranges, on OVN', async () => {
    const config = { 'lb-provider': 'ovn', 'manage-security-groups': true };
    const { blue, green, reach, nodePortsOf } = await twoClusters({ closedNodePorts: true, config });
    await blue(service('web', { ports: ports(80) }, TO_GREEN));
    // With no member of its own, green never drops blue's.
    const nowhere = { ...FROM_BLUE, 'node-selector': 'pool=none' };
    const web = await green(await green(service('web', ELSEWHERE, nowhere)));
    expect(reach(web, 80, OUTSIDE)).toHaveLength(2);
    await green(edit(web, RESTRICTED));
    expect([nodePortsOf(web), reach(web, 80, OUTSIDE)]).toEqual([[30080, 30080], []]);
  });

  test('ends where Octavia reports on no member', async () => {
    const { blue, green, nodePortsOf } = await twoClusters({ config: { 'create-monitor': false } });
    await blue(service('web', { ports: ports(80) }, TO_GREEN));
    expect(nodePortsOf(await green(await green(service('web', ELSEWHERE, FROM_BLUE))))).toEqual([
      31080, 31080,
    ]);
  });

  test("swaps the old Service's custom tags for the new one's", async () => {
    const { blue, green, list } = await twoClusters();
    await blue(service('web', { ports: ports(80) }, { ...TO_GREEN, 'pool-tags': 'blue' }));
    await green(service('web', ELSEWHERE, { ...FROM_BLUE, 'pool-tags': 'green' }));
    expect(list('pools')[0].tags.filter((tag: string) => /^(blue|green)$/.test(tag))).toEqual(['green']);
  });

  test.each([
    ['a port less', { ports: ports(80) }, {}],
    ['another traffic policy', LOCAL, {}],
    ['the PROXY protocol', {}, { 'proxy-protocol': 'true' }],
  ])('to a Service with %s waits for consent', async (_, spec, short) => {
    const { blue, green, sent } = await twoClusters();
    await blue(service('web', { ports: ports(80, 443) }, TO_GREEN));
    const web = service('web', { ports: ports(80, 443), ...spec }, { ...FROM_BLUE, ...short });
    expect(await sent(() => green(web), 'write')).toEqual([]);
    expect((await green(edit(web, {}, { 'fairlead/move-with-break': 'true' }))).steps).not.toEqual([]);
  });

  test('takes the Services of a shared load balancer one at a time', async () => {
    const { blue, green, nodePortsOf, sent, remove, other, list } = await twoClusters();
    const join = { 'fairlead/join': 'host' };
    const oldHost = await blue(service('host', { ports: ports(80) }, TO_GREEN));
    let oldGuest = await blue(service('guest', { ports: ports(81) }, join));
    let host = service('host', ELSEWHERE, FROM_BLUE);
    for (let pass = 0; pass < 3; pass++) host = await green(host);
    await remove(oldHost);
    expect([nodePortsOf(host), nodePortsOf(host, 81)]).toEqual([Array(2).fill(31080), Array(2).fill(30081)]);
    expect(await sent(() => blue(oldGuest).then(() => green(host)), 'write')).toEqual([]);

    oldGuest = await blue(edit(oldGuest, {}, { ...TO_GREEN, 'fairlead/join': undefined }));
    let guest = service(
      'guest',
      { ports: [{ protocol: 'TCP', port: 81, nodePort: 31081 }] },
      { ...FROM_BLUE, ...join },
    );
    for (let pass = 0; pass < 3; pass++) guest = await green(guest);
    await remove(oldGuest);
    expect([addressOf(guest), nodePortsOf(guest, 81)]).toEqual([addressOf(host), [31081, 31081]]);
    for (const one of [host, guest]) await other.remove(one);
    expect(list('loadbalancers')).toEqual([]);
  });
});

describe('fairlead/join', () => {
  const join = { 'fairlead/join': 'host' };

  test('writes no id back', async () => {
    const { ensure } = await setUp();
    const host = await ensure(service('host'));
    const guest = await ensure(service('guest', { ports: ports(81) }, join));
    expect([addressOf(guest), idOf(guest)]).toEqual([addressOf(host), undefined]);
  });

  test('is refused beside an id of another load balancer, and on a Service that has its own', async () => {
    const { ensure, sent } = await setUp();
    const [, other] = [await ensure(service('host')), await ensure(service('other', { ports: ports(82) }))];
    const torn = service('guest', { ports: ports(81) }, { ...join, 'load-balancer-id': idOf(other) });
    const writes = await sent(async () => {
      await expect(ensure(torn)).rejects.toThrow(/different load balancers/);
      const moved = await ensure(edit(other, {}, join)).then(({ reasons }) => reasons.join(), String);
      expect(moved).toMatch(/refusal|fairlead\/join/);
    }, 'write');
    expect(writes).toEqual([]);
  });

  test('a guest builds nothing while its host has no load balancer', async () => {
    const { ensure, sent, sim } = await setUp();
    const host = await ensure(service('host'));
    const guest = await ensure(service('guest', { ports: ports(81) }, join));
    sim.meddle.deleteLoadBalancer(addressOf(host));
    expect(await sent(() => expect(ensure(guest)).rejects.toThrow(/no load balancer/), 'write')).toEqual([]);
  });
});
