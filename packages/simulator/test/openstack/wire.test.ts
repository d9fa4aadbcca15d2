import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { afterAll, describe } from 'vitest';
import { wireExpectations } from './wire/index.ts';

describe.each(['newest', 'zed'] as const)('%s', async (release) => {
  const cloud = await simulateOpenStack({ release });
  afterAll(() => cloud.close());

  wireExpectations(async () => ({
    release,
    authUrl: cloud.authUrl,
    passwords: { k8s: cloud.credentials.password, other: cloud.credentials.otherPassword },
    applicationCredential: {
      id: cloud.credentials.applicationCredentialId,
      secret: cloud.credentials.applicationCredentialSecret,
    },
    ids: cloud.ids,
    setQuota: (_service, name, limit) => (cloud.behaviour.quotas[name] = limit),
    setSlow: (slow) => cloud.tune({ delayMs: slow ? 3000 : 0 }),
    setCapacity: (available) => (cloud.behaviour.noCapacity = !available),
  }));
});
