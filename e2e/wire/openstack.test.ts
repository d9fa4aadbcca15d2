import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { logIn } from '../../packages/simulator/test/openstack/wire/client.ts';
import { wireExpectations } from '../../packages/simulator/test/openstack/wire/index.ts';
import { OPENSTACK_RELEASE, rigDirectory, useOpenStack } from '../support/rigs.ts';

wireExpectations(async () => {
  const env = await useOpenStack();
  const admin = await logIn(env.OS_AUTH_URL, 'admin', env.OS_PASSWORD);
  const file = (name: string) => join(rigDirectory('openstack'), name);
  return {
    release: OPENSTACK_RELEASE === 'zed' ? 'zed' : 'newest',
    authUrl: env.OS_AUTH_URL,
    passwords: { k8s: env.OS_PASSWORD, other: env.OS_PASSWORD },
    applicationCredential: {
      id: env.RIG_APPLICATION_CREDENTIAL_ID,
      secret: env.RIG_APPLICATION_CREDENTIAL_SECRET,
    },
    ids: {
      project: env.RIG_PROJECT_ID,
      network: env.RIG_NETWORK_ID,
      subnet: env.RIG_SUBNET_ID,
      twinNetwork: env.RIG_TWIN_NETWORK_ID,
      twinSubnet: env.RIG_TWIN_SUBNET_ID,
      externalNetwork: env.RIG_EXTERNAL_NETWORK_ID,
      externalSubnet: env.RIG_EXTERNAL_SUBNET_ID,
      router: env.RIG_ROUTER_ID,
    },
    async setQuota(service, name, limit) {
      const api = service === 'network' ? admin.neutron : admin.octavia;
      // The newest Neutron refuses a quota below its use unless it is forced.
      const force = (service === 'network' && OPENSTACK_RELEASE !== 'zed') || undefined;
      expect(
        (await api('PUT', `/quotas/${env.RIG_PROJECT_ID}`, { quota: { [name]: limit, force } })).status,
      ).toBeLessThan(300);
    },
    setSlow: (slow) => writeFile(file('delay'), slow ? '3' : '0.2'),
    setCapacity: (available) => (available ? rm(file('no-capacity')) : writeFile(file('no-capacity'), '')),
  };
});
