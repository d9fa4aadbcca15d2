import { expect, test } from 'vitest';
import { useBalancer } from './support.ts';

const [A, B] = ['10.0.128.10', '10.0.128.11'];

/** An internal load balancer with TCP and UDP on port 80, and the first two machines as members. */
async function useServing(kind: 'addresses' | 'interfaces' | 'instances' = 'addresses') {
  const scene = await useBalancer({ scaleSet: kind === 'instances' });
  const { sim, body, rule, pool, edit, join } = scene;
  const subnet = { id: sim.id('virtualNetworks', 'vnet/subnets/nodes') };
  body.properties.frontendIPConfigurations[0].properties = { subnet };
  body.properties.loadBalancingRules.push(rule('udp', 80, { protocol: 'Udp' }));
  scene.create();
  const loadBalancerBackendAddresses = [A, B].map((ipAddress, n) => ({
    name: `m${n}`,
    properties: { ipAddress },
  }));
  const virtualNetwork = { id: sim.id('virtualNetworks', 'vnet') };
  if (kind === 'addresses')
    sim.call('PUT', pool, { properties: { virtualNetwork, loadBalancerBackendAddresses } });
  else
    for (const { metadata } of sim.nodes().slice(0, 2))
      await edit(sim.idsOf(metadata.name)[kind === 'instances' ? 'machine' : 'nic'], join());
  const tcp = { from: '10.1.0.9', to: '10.0.0.4', port: 80, protocol: 'TCP' } as const;
  return { ...scene, tcp, udp: { ...tcp, protocol: 'UDP' } as const };
}

test.for(['addresses', 'interfaces', 'instances'] as const)(
  'in a pool of %s, Down keeps TCP connections, and removal cuts them',
  async (kind) => {
    const { sim, pool, edit, tcp, udp } = await useServing(kind);
    await edit(pool, (old) => (old.loadBalancerBackendAddresses[1].properties.adminState = 'Down'));
    expect([sim.reach(tcp), sim.keepsOpen!(tcp, `${B}:80`), sim.keepsOpen!(udp, `${B}:80`)]).toEqual([
      [`${A}:80`],
      true,
      false,
    ]);
    sim.meddle.dropMember(tcp.to);
    expect([sim.keepsOpen!(tcp, `${A}:80`), sim.keepsOpen!(tcp, `${B}:80`)]).toEqual([true, false]);
    sim.meddle.addMember!(tcp.to, sim.nodes()[2]);
    expect(sim.reach(tcp)).toEqual([`${A}:80`, '10.0.128.12:80']);
  },
);

test('a probe finds a dead node, and only a health check finds one without pods', async () => {
  const { sim, id, pool, edit, tcp } = await useServing();
  const seen = () => [
    sim.reach(tcp, { dead: [A] }).length,
    sim.reach(tcp, { withoutPods: [A] }).length,
    sim.monitorDelayMs!(tcp),
  ];
  expect(seen()).toEqual([1, 2, 30_000]);
  const healthCheck = {
    protocol: 'Http',
    port: 31000,
    requestPath: '/healthz',
    intervalInSeconds: 5,
    probeThreshold: 2,
  };
  await edit(id, (old) => (old.probes[0].properties = healthCheck));
  expect(seen()).toEqual([1, 1, 15_000]);
  await edit(pool, (old) => (old.loadBalancerBackendAddresses[0].properties.adminState = 'Up'));
  expect(seen()).toEqual([2, 2, 15_000]);
  await edit(id, (old) => delete old.loadBalancingRules[0].properties.probe);
  expect(seen()).toEqual([2, 2, undefined]);
});

test('a quota on rules refuses new ones only', async () => {
  const { sim, id, rule, edit } = await useServing();
  sim.meddle.limitListeners!(0);
  expect([await edit(id), await edit(id, (old) => old.loadBalancingRules.push(rule('new', 81)))]).toEqual([
    'ok',
    'LoadBalancerRuleCountLimitReached',
  ]);
});

test('a released address goes to a stranger, and takes a load balancer that has no other along', async () => {
  const { sim, create, edit, join } = await useBalancer({ scaleSet: true });
  create();
  const { scaleSet } = sim.idsOf('workers000000');
  await edit(scaleSet!, join());
  sim.meddle.releaseAddress!('198.18.0.1');
  expect(sim.resources()).toMatchObject([
    { name: expect.stringMatching(/^taken-/), state: { properties: { ipAddress: '198.18.0.1' } } },
  ]);
  expect(await edit(scaleSet!)).toBe('ok');
});
