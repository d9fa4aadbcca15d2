import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { addressOf, CLOUDS, edit, ELSEWHERE, ports, reasonsOf, setUp } from './support.ts';

describe.each(CLOUDS)('%s', (_, cloud) => {
  const open = { ...cloud, openDefaultGroup: true };

  test.each(['A', 'B'])(
    'an estate of generation %s keeps its parts and address, and goes whole',
    async (generation) => {
      const { sim, v1, ensure, remove, seed, reach, sent } = await setUp(open, {
        'manage-security-groups': false,
      });
      const old = seed(testService('web', { ports: v1 || generation === 'A' ? ports(80) : ports(80, 443) }), {
        generation,
      });
      const web = await ensure(old);
      expect(web.applied.filter(({ resource }) => !['port', 'floating IP'].includes(resource))).toEqual([]);
      expect([addressOf(web), reach(web).length]).toEqual([addressOf(old), 3]);
      expect(await sent(() => ensure(web), 'write')).toEqual([]);
      await remove(web);
      expect(sim.resources()).toEqual([]);
    },
  );

  test('an estate is removed whole although no pass ever adopted it', async () => {
    const { sim, remove, seed } = await setUp(cloud);
    await remove(seed(testService('web'), { monitor: true }));
    expect(sim.resources()).toEqual([]);
  });

  test.each([0, 2])("an address that may be a user's serves, and is left after %i passes", async (passes) => {
    const { sim, ensure, remove, seed } = await setUp(cloud);
    const old = seed(testService('web'), { handedOver: false });
    let web: any = old;
    for (let pass = 0; pass < passes; pass++) {
      web = await ensure(web);
      expect(addressOf(web)).toBe(addressOf(old));
      expect(reasonsOf(web).includes('LoadBalancerAddressBorrowed')).toBe(pass === 0);
    }
    await remove(web);
    expect(sim.resources()).toMatchObject([{ state: { floating_ip_address: addressOf(old) } }]);
  });

  test('what differs is reported, and changed only once that field is edited', async () => {
    const config = { 'lb-method': 'SOURCE_IP' };
    const { parts, connect, ensure, seed, vipPort } = await setUp(open, config);
    const old = seed(testService('web', { sessionAffinity: 'ClientIP', loadBalancerIP: '10.0.200.1' }), {
      monitor: true,
    });
    const state = () => JSON.stringify([parts.pools.all(), parts.monitors.all(), vipPort().fixed_ips]);
    const before = state();
    const web = await (await connect(config)).ensure(await ensure(old));
    expect(reasonsOf(web)).toEqual(Array(4).fill('AdoptedDifference'));
    expect(state()).toBe(before);

    const later = await (await connect({ 'lb-method': 'LEAST_CONNECTIONS' })).ensure(web);
    expect(JSON.stringify(parts.pools.all())).toContain('LEAST_CONNECTIONS');
    expect([later.notices.length, parts.monitors.size]).toEqual([3, 1]);
  });

  test('of two with the name, the one that serves stays and the other is named and removed', async () => {
    const { sim, parts, ensure, remove, seed, reach } = await setUp(open);
    const service = testService('web');
    seed(service, { floating: false });
    const [surplus] = (parts.loadBalancers ?? parts.pools).all();
    const old = seed(service);
    const web = await ensure(old);
    expect([addressOf(web), reach(web).length, parts.pools.size]).toEqual([addressOf(old), 3, 1]);
    expect(web.notices.find(({ reason }) => reason === 'SurplusRemoved')?.message).toContain(surplus.id);
    seed(service, { floating: false });
    await remove(web);
    expect(sim.resources()).toEqual([]);
  });

  test('start-up fails when every published address leads to something else', async () => {
    const { backend, seed } = await setUp(cloud);
    const old = seed(testService('web'));
    const copy = { ...testService('web'), status: old.status };
    await expect(backend.checkEstate!([copy])).rejects.toThrow(/default\/web.*leads to something other/);
    await expect(backend.checkEstate!([copy, old])).resolves.toBeUndefined();
  });
});

describe('the security groups of v2', () => {
  const restricted = { loadBalancerSourceRanges: ['192.0.2.0/24'] };

  test.each(['lb-sg-kubernetes-web', 'lb-sg-kubernetes-default-web', 'lb-sg-UID-default-web'])(
    '%s is taken over, loses its stale rules, and goes with the Service',
    async (name) => {
      const { sim, ensure, remove, seed, openGroup, reach, vipPort } = await setUp({ api: 'lbaas-v2' });
      const service = testService('web', restricted);
      const group = openGroup(name.replace('UID', service.metadata.uid!));
      const web = await ensure(seed(service, { group }));
      expect([reach(web).length, reach(web, 80, ELSEWHERE).length]).toEqual([3, 0]);
      expect(vipPort().security_groups).toEqual([group]);
      expect(
        sim.state.securityGroupRules
          .where('security_group_id', group)
          .filter((rule) => rule.direction === 'egress'),
      ).toHaveLength(2);
      await remove(web);
      expect(sim.resources()).toEqual([]);
    },
  );

  test('an old group that two namespaces share is parted, and the last to leave removes it', async () => {
    const { sim, ensure, remove, seed, openGroup, reach } = await setUp({ api: 'lbaas-v2' });
    const group = openGroup('lb-sg-kubernetes-web');
    const other = seed(testService('web', {}, { namespace: 'shop' }), { group });
    const web = await ensure(seed(testService('web', restricted), { group }));
    expect([reach(web, 80, ELSEWHERE).length, reach(other, 80, ELSEWHERE).length]).toEqual([0, 3]);
    await remove(edit(web, { ports: [] }));
    expect(reach(other)).toHaveLength(3);
    await remove(other);
    expect(sim.resources()).toEqual([]);
  });
});
