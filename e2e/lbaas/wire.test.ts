import { expect } from 'vitest';
import { lbaasExpectations } from '../../packages/simulator/test/openstack/lbaas-wire.ts';
import { until } from '../../packages/simulator/test/openstack/wire/client.ts';
import { useNeutron } from './support.ts';

lbaasExpectations(async () => {
  const { env, setQuota, setDelay, setBroken, agentFailures, haproxy } = await useNeutron();
  return {
    authUrl: env.OS_AUTH_URL,
    password: env.OS_PASSWORD,
    subnet: env.RIG_SUBNET_ID,
    setQuota,
    setBroken,
    setSlow: (slow) => setDelay(slow ? 4 : 0),
    async afterFailedDeletion(send) {
      const before = await agentFailures();
      await send();
      await until(async () => expect(await agentFailures()).toBeGreaterThan(before));
    },
    inForce: async ({ id }) => (await haproxy(id))[80].map((server) => server.split(' ')[0]),
  };
});
