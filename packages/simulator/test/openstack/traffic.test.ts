import { describe, expect, it } from 'vitest';
import { EVERY_NODE, NEUTRON, OCTAVIA, PROBE, start } from './support.ts';

const OVN = { balancer: { provider: 'ovn' }, pool: { lb_algorithm: 'SOURCE_IP_PORT', healthmonitor: PROBE } };

describe('traffic through Octavia', () => {
  it('needs the right address, port, protocol and source', async () => {
    const { cloud, build, reach } = await start();
    const { lb, address } = build({ listener: { allowed_cidrs: ['192.0.2.0/24', '10.0.0.0/24'] } });
    expect(reach(address)).toEqual(EVERY_NODE);
    expect(reach(address, '198.51.100.1')).toEqual([]);
    expect(reach(address, '192.0.2.1', 81)).toEqual([]);
    expect(cloud.reach({ from: '192.0.2.1', to: address, port: 80, protocol: 'UDP' })).toEqual([]);
    expect(reach(lb.vip_address, '10.0.0.10')).toEqual(EVERY_NODE);
    expect(reach(lb.vip_address)).toEqual([]);
    cloud.call('PUT', `${NEUTRON}/floatingips/${cloud.state.floatingIps.all()[0].id}`, { floatingip: {} });
    expect(reach(address)).toEqual([]);
  });

  it('follows a change only once its operation is done', async () => {
    const { cloud, client, build, reach } = await start();
    const { lb, address } = build();
    const seen: [string, number][] = [];
    cloud.onChange(() =>
      seen.push([cloud.state.loadBalancers.get(lb.id)!.provisioning_status, reach(address).length]),
    );
    await client.octavia('PUT', `/listeners/${lb.listeners[0].id}`, {
      listener: { allowed_cidrs: ['203.0.113.0/24'] },
    });
    await cloud.settled();
    expect(seen).toEqual([
      ['PENDING_UPDATE', 3],
      ['ACTIVE', 0],
    ]);
    expect(cloud.operations()).toMatchObject([{ lane: lb.id, name: 'update listener web' }]);
  });

  it.for(['loadbalancer', 'listener', 'pool'])('stops at a disabled %s', async (kind) => {
    const { cloud, build, reach } = await start();
    const { lb, address } = build();
    cloud.call('PUT', `${OCTAVIA}/${kind}s/${(lb[`${kind}s`]?.[0] ?? lb).id}`, {
      [kind]: { admin_state_up: false },
    });
    expect(reach(address)).toEqual([]);
  });

  it('skips members that are drained, disabled, stopped or gone, and reports each', async () => {
    const { cloud, build, reach } = await start();
    const { lb, address, members } = build({ pool: { healthmonitor: PROBE } });
    const statuses = () => {
      const { operating_status, listeners } = cloud.call('GET', `${OCTAVIA}/loadbalancers/${lb.id}/status`)
        .statuses.loadbalancer;
      return [
        operating_status,
        ...listeners[0].pools[0].members.map((member: any) => member.operating_status),
      ];
    };
    const [first, second] = lb.pools[0].members;
    expect(statuses()).toEqual(['ONLINE', 'ONLINE', 'ONLINE', 'ONLINE']);
    cloud.call('PUT', `${members}/${first.id}`, { member: { weight: 0 } });
    cloud.call('PUT', `${members}/${second.id}`, { member: { admin_state_up: false } });
    expect(reach(address)).toEqual([EVERY_NODE[2]]);
    cloud.server('node-2').status = 'SHUTOFF';
    expect(reach(address)).toEqual([]);
    expect(statuses()).toEqual(['DEGRADED', 'DRAINING', 'OFFLINE', 'ERROR']);
    cloud.server('node-2').status = 'ACTIVE';
    cloud.removeNode('node-2');
    expect(reach(address)).toEqual([]);
  });

  it('does not find nodes through the twin network', async () => {
    const { cloud, build, reach } = await start();
    expect(reach(build({ member: { subnet_id: cloud.ids.twinSubnet } }).address)).toEqual([]);
  });

  it('needs the nodes to admit the amphora’s subnet, on the health check port too', async () => {
    const { cloud, build, allow, reach } = await start({ closedNodePorts: true });
    const { address } = build({
      member: { monitor_port: 31000 },
      pool: { healthmonitor: { ...PROBE, type: 'HTTP' } },
    });
    allow(cloud.ids.nodeSecurityGroup, 31000, { remote_ip_prefix: '192.0.2.0/24' });
    allow(cloud.ids.nodeSecurityGroup, 30080, { remote_ip_prefix: '10.0.0.0/16' });
    expect(reach(address)).toEqual([]);
    allow(cloud.ids.nodeSecurityGroup, 31000, { remote_ip_prefix: '10.0.0.0/16' });
    expect(reach(address)).toEqual(EVERY_NODE);
    cloud.setLocalEndpoints(31000, ['node-1']);
    expect(reach(address)).toEqual([EVERY_NODE[1]]);
  });

  it('shows the nodes the client’s address under OVN, whose checks skip security groups', async () => {
    const { cloud, build, allow, reach } = await start({ lbProvider: 'ovn' });
    const { address } = build(OVN);
    expect(reach(address)).toEqual([]);
    allow(cloud.ids.nodeSecurityGroup, 30080, { remote_ip_prefix: '192.0.2.0/24' });
    expect([reach(address), reach(address, '198.51.100.1')]).toEqual([EVERY_NODE, []]);
  });

  it('serves both families with an additional VIP', async () => {
    const { cloud, build, reach } = await start({ dualStack: true });
    const { lb, members } = build({
      balancer: { additional_vips: [{ subnet_id: cloud.ids.subnetV6 }] },
      listener: { allowed_cidrs: ['2001:db8::/48'] },
    });
    cloud.call('PUT', members, {
      members: [{ address: cloud.nodes()[0].status?.addresses?.[1].address, protocol_port: 30080 }],
    });
    const [{ ip_address }] = lb.additional_vips;
    expect([reach(ip_address, '2001:db8::1'), reach(ip_address, '2001:db8:1::1')]).toEqual([
      ['[fd00:10::a]:30080'],
      [],
    ]);
    expect(reach(lb.vip_address, '10.0.0.10')).toEqual([]);
  });
});

describe('what Octavia refuses', () => {
  it('depends on the provider', async () => {
    const { build } = await start();
    expect(() => build({ balancer: OVN.balancer })).toThrow(/501.*ROUND_ROBIN/);
    expect(() => build({ ...OVN, listener: { allowed_cidrs: ['192.0.2.0/24'] } })).toThrow(
      /501.*allowed_cidrs/,
    );
    expect(() => build({ ...OVN, member: { monitor_port: 31000 } })).toThrow(/501.*monitor options/);
    expect(() => build({ ...OVN, pool: { ...OVN.pool, protocol: 'PROXY' } })).toThrow(/501.*PROXY/);
  });

  it('depends on the API version', async () => {
    const { cloud, build } = await start({ octaviaVersion: '2.4' });
    expect(cloud.call('GET', '/load-balancer').versions.at(-1)).toMatchObject({
      id: 'v2.4',
      status: 'CURRENT',
    });
    expect(build().lb).not.toHaveProperty('tags');
    expect(() => build({ balancer: { tags: ['a'] } })).toThrow(/400.*tags/);
    expect(() => cloud.call('GET', `${OCTAVIA}/loadbalancers?tags=a`)).toThrow(/400/);
    expect(() => build({ listener: { allowed_cidrs: [] } })).toThrow(/400.*allowed_cidrs/);
    expect(() => build({ pool: { protocol: 'PROXYV2' } })).toThrow(/400.*PROXYV2/);
  });

  it('includes a certificate that Barbican does not hold', async () => {
    const { cloud, build, reach } = await start();
    const ref = cloud.addTlsRef();
    const tls = (default_tls_container_ref: string) =>
      build({
        listener: { protocol: 'TERMINATED_HTTPS', default_tls_container_ref },
        pool: { protocol: 'HTTP' },
      });
    expect(cloud.call('GET', new URL(ref).pathname).container_ref).toBe(ref);
    expect(reach(tls(ref).address)).toEqual(EVERY_NODE);
    expect(() => cloud.call('GET', `${new URL(ref).pathname}0`)).toThrow(/404/);
    expect(() => tls(`${ref}0`)).toThrow(/Could not retrieve certificate/);
  });

  it('includes everything, for ever, after a batch that repeats an existing member', async () => {
    const { cloud, build } = await start();
    const { lb, members } = build();
    const member = { address: '10.0.0.10', protocol_port: 30080 };
    cloud.call('PUT', members, { members: [member, member] });
    await cloud.settled();
    expect(() => cloud.call('DELETE', `${OCTAVIA}/loadbalancers/${lb.id}?cascade=true`)).toThrow(
      /409.*PENDING_UPDATE/,
    );
  });

  it('includes member writes to stuck children, until listener and pool are written', async () => {
    const { cloud, build, reach } = await start({ stuckChildren: true });
    const { lb, address, members } = build();
    const replace = () =>
      cloud.call('PUT', members, { members: [{ address: '10.0.0.10', protocol_port: 30080 }] });
    expect(lb).toMatchObject({
      provisioning_status: 'ACTIVE',
      listeners: [{ provisioning_status: 'PENDING_CREATE' }],
    });
    expect(reach(address)).toEqual([]);
    expect(replace).toThrow(/409.*Pool .* is immutable/);
    for (const kind of ['listener', 'pool'])
      cloud.call('PUT', `${OCTAVIA}/${kind}s/${lb[`${kind}s`][0].id}`, { [kind]: {} });
    replace();
    expect(reach(address)).toEqual([EVERY_NODE[0]]);
  });
});
