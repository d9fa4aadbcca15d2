import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { addressOf, CLOUDS, edit, NEUTRON, ports, reasonsOf, setUp } from './support.ts';

const V1 = { api: 'lbaas-v1' } as const;

/** Lets some writes through, and fails all from then on. */
function crashAfter(sim: any, writes: number) {
  sim.intercept(({ kind }: any) =>
    kind === 'write' && writes-- <= 0 ? { type: 'fail', status: 403 } : undefined,
  );
}

describe.each(CLOUDS)('%s', (_, cloud) => {
  test('members follow the nodes while the new loadBalancerIP is taken', async () => {
    const { sim, ensure, reach, remove } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const taken = edit(web, { loadBalancerIP: sim.nodes()[0].status!.addresses![0].address });
    expect(reasonsOf(await ensure(taken, sim.nodes().slice(1)))).toEqual(['AddressUnavailable']);
    expect(reach(web)).toHaveLength(2);
    expect(reach(await ensure(web))).toHaveLength(3);
    await remove(web);
    expect(sim.resources()).toEqual([]);
  });

  test('another floating network for a live Service is refused', async () => {
    const { sim, ensure } = await setUp(cloud);
    const web = await ensure(testService('web'));
    const asking = (id: string) =>
      ensure(edit(web, {}, { 'loadbalancer.openstack.org/floating-network-id': id }));
    expect((await asking(sim.ids.externalNetwork)).notices).toEqual([]);
    expect(await asking(sim.ids.twinNetwork)).toMatchObject({ applied: [], notices: [{ level: 'refusal' }] });
  });
});

test('members follow the nodes while a new port is over quota', async () => {
  const { sim, ensure, reach } = await setUp({ api: 'lbaas-v2' });
  const web = await ensure(testService('web'));
  sim.behaviour.quotas.security_group_rule = 0;
  await expect(ensure(edit(web, { ports: ports(443, 80) }), sim.nodes().slice(1))).rejects.toThrow(/quota/i);
  expect(reach(web)).toHaveLength(2);
});

test.each([
  ['a new port on v1', V1, {}, { ports: ports(443) }],
  ['a new address on v1', V1, {}, { loadBalancerIP: '10.0.200.2' }],
  [
    'a new address on v2',
    { api: 'lbaas-v2' },
    { 'manage-security-groups': false },
    { loadBalancerIP: '10.0.200.2' },
  ],
  ['a new address with managed groups', { api: 'lbaas-v2' }, {}, { loadBalancerIP: '10.0.200.2' }],
] as const)(
  "%s keeps the addresses and the operator's groups, wherever it is cut short",
  async (_, cloud, config, change: any) => {
    for (let writes = 0, done = false; !done; writes++) {
      const { sim, parts, ensure, connect, reach, vipPort, openGroup } = await setUp(
        { ...cloud, nodes: 1, openDefaultGroup: true },
        config,
      );
      const first = await ensure(testService('web', { loadBalancerIP: '10.0.200.1' }));
      const security_groups = [openGroup('office', change.ports?.[0].port)];
      sim.call('PUT', `${NEUTRON}/ports/${vipPort().id}`, { port: { security_groups } });
      const web = await ensure(edit(first, { loadBalancerIP: undefined }));
      const groups = vipPort().security_groups.toSorted();

      crashAfter(sim, writes);
      done = await ensure(edit(web, change)).then(
        () => true,
        () => false,
      );
      if (change.ports && parts.vips.all()[0]?.admin_state_up)
        expect(vipPort().security_groups).toEqual(groups);
      sim.intercept(undefined);
      const restarted = await connect();
      const later = await restarted.ensure(edit(web, change));
      expect([
        addressOf(later),
        vipPort().fixed_ips[0].ip_address,
        vipPort().security_groups.toSorted(),
      ]).toEqual([addressOf(web), change.loadBalancerIP ?? '10.0.200.1', groups]);
      expect(reach(later, change.ports?.[0].port)).toHaveLength(1);
      expect(parts.pools.all()).toMatchObject([{ description: '' }]);
      expect((await restarted.ensure(later)).applied).toEqual([]);
    }
  },
  120_000,
);

test("a v1 monitor of a type that no controller makes is the operator's", async () => {
  const { parts, post, ensure, remove } = await setUp(V1);
  const web = await ensure(testService('web'));
  const { id } = post('lb/health_monitors', 'health_monitor', {
    type: 'HTTP',
    delay: 9,
    timeout: 2,
    max_retries: 3,
  });
  post(`lb/pools/${parts.pools.all()[0].id}/health_monitors`, 'health_monitor', { id });
  expect((await ensure(web)).applied).toEqual([]);
  await remove(web);
  expect(parts.monitors.all()).toMatchObject([{ id, delay: 9, admin_state_up: true }]);
});
