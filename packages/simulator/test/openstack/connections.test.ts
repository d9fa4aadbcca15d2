import { describe, expect, it } from 'vitest';
import { EVERY_NODE, NEUTRON, NODES, OCTAVIA, PROBE, start } from './support.ts';

const OVN = { balancer: { provider: 'ovn' }, pool: { lb_algorithm: 'SOURCE_IP_PORT' } };
const UDP = { listener: { protocol: 'UDP' }, pool: { protocol: 'UDP' } };
const [FIRST, ...OTHERS] = EVERY_NODE;

async function serving(tree: Record<string, any> = {}, options = {}) {
  const scene = await start(options);
  const { cloud } = scene;
  const { lb, address, members } = scene.build(tree);
  const packet = { from: '192.0.2.1', to: address, port: 80, protocol: tree.listener?.protocol ?? 'TCP' };
  const first = `${members}/${lb.pools[0].members[0].id}`;
  return {
    ...scene,
    lb,
    packet,
    edit: (member: object) => cloud.call('PUT', first, { member }),
    drop: () => cloud.call('DELETE', first),
    state: () => [cloud.reach(packet).includes(FIRST), cloud.keepsOpen(packet, FIRST)],
    monitor: (fields = {}) =>
      scene.create(`${OCTAVIA}/healthmonitors`, 'healthmonitor', {
        ...PROBE,
        pool_id: lb.pools[0].id,
        ...fields,
      }),
  };
}

describe('new and open connections', () => {
  it.for([
    [
      'HAProxy',
      {},
      { weight: [false, true], backup: [false, true], disabled: [false, true], deleted: [false, true] },
    ],
    [
      'an amphora’s UDP',
      UDP,
      { weight: [false, true], backup: [true, true], disabled: [false, false], deleted: [false, false] },
    ],
    [
      'OVN',
      OVN,
      { weight: [true, true], backup: [true, true], disabled: [false, true], deleted: [false, true] },
    ],
  ] as const)('follow each way of taking a member out, on %s', async ([, tree, expected]) => {
    const { edit, drop, state } = await serving(tree);
    const after = (change: () => unknown) => (change(), state());
    expect({
      weight: after(() => edit({ weight: 0 })),
      backup: after(() => edit({ weight: 1, backup: true })),
      disabled: after(() => edit({ backup: false, admin_state_up: false })),
      deleted: after(drop),
    }).toEqual(expected);
  });

  it('end with the node’s security group, its machine or the listener', async () => {
    const { cloud, lb, packet } = await serving();
    const open = () => EVERY_NODE.map((backend) => cloud.keepsOpen(packet, backend));
    cloud.state.ports.where('device_id', cloud.server('node-0').id)[0].security_groups = [];
    cloud.removeNode('node-1');
    expect(open()).toEqual([false, false, true]);
    cloud.call('DELETE', `${OCTAVIA}/listeners/${lb.listeners[0].id}`);
    expect(open()).toEqual([false, false, false]);
  });

  it('cost one reload for each write to a part', async () => {
    const { cloud, lb, edit, drop } = await serving();
    edit({ weight: 0 });
    drop();
    cloud.call('PUT', `${OCTAVIA}/loadbalancers/${lb.id}`, { loadbalancer: { tags: ['a'] } });
    expect(cloud.reloads(lb.id)).toBe(2);
  });

  it('reach a pod only by a route and an address pair', async () => {
    const { cloud, build, reach, allow } = await start();
    const { address } = build({ pool: { members: [{ address: '10.244.0.5', protocol_port: 8080 }] } });
    allow(cloud.ids.nodeSecurityGroup, 8080, {});
    const routes = [{ destination: '10.244.0.0/24', nexthop: NODES[0] }];
    cloud.call('PUT', `${NEUTRON}/routers/${cloud.ids.router}`, { router: { routes } });
    expect(reach(address)).toEqual([]);
    const [port] = cloud.state.ports.where('device_id', cloud.server('node-0').id);
    port.allowed_address_pairs = [{ ip_address: '10.244.0.0/24' }];
    expect(reach(address)).toEqual(['10.244.0.5:8080']);
  });
});

describe('monitors', () => {
  const dead = { dead: [NODES[0]] };

  it.for([
    ['HAProxy', {}, 'TCP', 3 * (4 + 4)],
    ['an amphora’s UDP', UDP, 'UDP-CONNECT', 4 * (4 + 2)],
    ['OVN', OVN, 'TCP', 3 * (4 + 2)],
  ] as const)(
    'find a dead node on %s, in a time that their settings give',
    async ([, tree, type, seconds]) => {
      const { cloud, packet, monitor } = await serving(tree);
      expect([cloud.reach(packet, dead), cloud.monitorDelayMs(packet)]).toEqual([EVERY_NODE, undefined]);
      monitor({ type, delay: 4, timeout: 2 });
      expect([cloud.reach(packet, dead), cloud.monitorDelayMs(packet)]).toEqual([OTHERS, seconds * 1000]);
    },
  );

  it.for([
    [31000, OTHERS],
    [10256, EVERY_NODE],
  ] as const)(
    'find a node without pods only on the health check port (%i)',
    async ([monitor_port, expected]) => {
      const { cloud, packet, monitor, allow } = await serving({ member: { monitor_port } });
      allow(cloud.ids.nodeSecurityGroup, 10256, {});
      monitor({ type: 'HTTP' });
      expect(cloud.reach(packet, { withoutPods: [NODES[0]] })).toEqual(expected);
    },
  );

  it('miss a dead node on OVN over UDP, and on Zed behind a floating IP', async () => {
    const udp = await serving({ ...OVN, ...UDP, pool: { ...OVN.pool, ...UDP.pool } });
    udp.monitor({ type: 'UDP-CONNECT' });
    expect(udp.cloud.reach(udp.packet, dead)).toEqual(EVERY_NODE);
    const { cloud, packet, monitor, lb } = await serving(OVN, { release: 'zed' });
    monitor();
    expect(cloud.reach(packet, dead)).toEqual(EVERY_NODE);
    expect(cloud.reach({ ...packet, from: '10.0.0.5', to: lb.vip_address }, dead)).toEqual(OTHERS);
  });

  it('that OVN failed turn ACTIVE on an update, and probe nothing', async () => {
    const { cloud, packet, monitor, lb } = await serving(OVN, { ovnMonitorsFail: true, release: 'zed' });
    const path = `${OCTAVIA}/healthmonitors/${monitor().id}`;
    const status = () => cloud.call('GET', path).healthmonitor.provisioning_status;
    expect([status(), cloud.state.listeners.all()[0].provisioning_status]).toEqual([
      'ERROR',
      'PENDING_UPDATE',
    ]);
    cloud.call('PUT', path, { healthmonitor: { delay: 6 } });
    const inner = { ...packet, from: '10.0.0.5', to: lb.vip_address };
    expect([status(), cloud.reach(inner, dead)]).toEqual(['ACTIVE', EVERY_NODE]);
  });
});

describe('releases and faults', () => {
  it('refuse source ranges where those releases did', async () => {
    const { cloud, build } = await start({ dualStack: true, rangesFailSingleCall: true });
    const balancer = { additional_vips: [{ subnet_id: cloud.ids.subnetV6 }] };
    const both = () => build({ balancer, listener: { allowed_cidrs: ['0.0.0.0/0', '::/0'] } });
    expect(both).toThrow(/: 500 /);
    Object.assign(cloud.behaviour, { rangesFailSingleCall: false, rangesFollowFirstVip: true });
    expect(both).toThrow(/: 400 .*::\/0 IP version incompatible/);
    cloud.behaviour.rangesFollowFirstVip = false;
    expect(both().lb.listeners[0].allowed_cidrs).toHaveLength(2);
  });

  it('let only the VIP’s own groups open it, where it has some', async () => {
    const { create, build, reach, allow } = await start();
    const group = create(`${NEUTRON}/security-groups`, 'security_group', { name: 'vip' });
    const { address } = build({ balancer: { vip_sg_ids: [group.id] } });
    expect(reach(address)).toEqual([]);
    allow(group.id, 80, {});
    expect(reach(address)).toEqual(EVERY_NODE);
  });

  it('reject a secret in PEM, and any that Octavia cannot fetch', async () => {
    const { cloud, build } = await start();
    const terminate = (default_tls_container_ref: string) => () =>
      build({
        listener: { protocol: 'TERMINATED_HTTPS', default_tls_container_ref },
        pool: { protocol: 'HTTP' },
      });
    expect(terminate(cloud.addTlsRef('secrets', 'pem'))).toThrow(/400 .*PKCS12 bundle is unreadable/);
    expect(terminate(cloud.addTlsRef('secrets'))).not.toThrow();
    cloud.behaviour.secretsUnreadable = true;
    expect(terminate(cloud.addTlsRef('secrets'))).toThrow(/400 .*Could not retrieve certificate/);
  });

  it('keep a stuck load balancer serving, and refuse its writes', async () => {
    const { cloud, lb, edit, state } = await serving();
    const release = cloud.stickLoadBalancer(lb.id);
    expect(() => edit({ weight: 0 })).toThrow(/409 .*immutable/);
    expect(state()).toEqual([true, true]);
    release();
    edit({ weight: 0 });
    expect(state()).toEqual([false, true]);
  });
});
