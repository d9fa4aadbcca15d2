import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { afterAll } from 'vitest';
import { lbaasExpectations } from './lbaas-wire.ts';

const cloud = await simulateOpenStack({ api: 'lbaas-v2', openDefaultGroup: true });
afterAll(() => cloud.close());

lbaasExpectations(async () => ({
  authUrl: cloud.authUrl,
  password: cloud.credentials.password,
  subnet: cloud.ids.subnet,
  setQuota: (name, limit) => (cloud.behaviour.quotas[name] = limit),
  setSlow: (slow) => (cloud.tune({ delayMs: slow ? 600_000 : 0 }), cloud.hurry()),
  setBroken: (broken) =>
    (cloud.behaviour.failingParts = broken ? ['member', 'pool', 'listener', 'healthmonitor'] : []),
  afterFailedDeletion: (send) => send().then(() => cloud.settled()),
  inForce: ({ vip_address }) => cloud.reach({ from: '10.0.0.1', to: vip_address, port: 80, protocol: 'TCP' }),
}));
