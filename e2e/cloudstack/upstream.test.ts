import { describe, expect, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { useCluster } from './support.ts';

const binary = process.env.FAIRLEAD_UPSTREAM_CLOUDSTACK ?? '';
const PREFIX = 'service.beta.kubernetes.io/cloudstack-load-balancer-';

describe.skipIf(!binary)("upstream's controller", () => {
  test.for(['isolated', 'vpc'] as const)(
    'creates and deletes a Service on the simulator: %s',
    async (network) => {
      const { kubernetes, sim, start, reach } = await useCluster({ network, delayMs: 0, latencyMs: 5 });
      start([binary]);
      await kubernetes.createService('web');
      expect(reach(await kubernetes.addressOf('web'))).toHaveLength(3);
      await kubernetes.deleteService('web');
      expect(sim.resources()).toEqual([]);
    },
  );

  test('builds an estate that Fairlead adopts with marks alone, and takes it back', async () => {
    const { kubernetes, sim, start, reach } = await useCluster({ delayMs: 0, latencyMs: 5 });
    const reserved = sim.meddle.reserveAddress();
    const upstream = start([binary]);
    await kubernetes.createService('plain', {
      ports: [
        { name: 'a', port: 80 },
        { name: 'b', port: 443 },
      ],
      sessionAffinity: 'ClientIP',
    });
    await kubernetes.createService('borrowed', {
      loadBalancerIP: reserved,
      loadBalancerSourceRanges: ['198.51.100.0/24'],
    });
    const annotations = { [`${PREFIX}proxy-protocol`]: 'true', [`${PREFIX}source-cidrs`]: '198.51.100.0/24' };
    await kubernetes.createService('named', { loadBalancerIP: '198.18.0.12' }, { annotations });
    const names = ['plain', 'borrowed', 'named'];
    const addresses = () => Promise.all(names.map((name) => kubernetes.addressOf(name)));
    const built = await addresses();
    await upstream.stop('SIGKILL');
    const ids = () => sim.resources().map(({ id }) => id);
    const [estate, commands] = [ids(), sim.operations().length];

    const fairlead = start();
    const isReady = async (name: string) =>
      (await kubernetes.getService(name)).status.conditions?.some(
        ({ type, status }: any) => type === 'LoadBalancerReady' && status === 'True',
      );
    for (const name of names) await eventually(`${name} to be adopted`, () => isReady(name));
    expect([await addresses(), ids(), sim.operations().length]).toEqual([built, estate, commands]);
    expect([...sim.state.rules.values()].map(({ tags }) => 'fairlead-cluster' in tags)).toEqual([
      true,
      true,
      true,
      true,
    ]);

    await kubernetes.createService('ours');
    const ours = await kubernetes.addressOf('ours');
    await Promise.all(['borrowed', 'named'].map((name) => kubernetes.deleteService(name)));
    await fairlead.stop();

    const [kept, reads] = [ids(), sim.requestCounts().listFirewallRules ?? 0];
    start([binary]);
    await eventually(
      'upstream to look at each port',
      () => (sim.requestCounts().listFirewallRules ?? 0) >= reads + 3,
    );
    expect([ids(), reach(ours).length]).toEqual([kept, 3]);
    await Promise.all(['plain', 'ours'].map((name) => kubernetes.deleteService(name)));
    expect(sim.resources().map(({ name }) => name)).toEqual([reserved]);
  });
});
