import { connect } from '@fairlead/octavia';
import { expect, onTestFinished, test } from 'vitest';
import { useEstate } from './support.ts';

test('a program with no Kubernetes builds a load balancer, finds it again, and deletes it', async () => {
  const estate = await useEstate();
  onTestFinished(() => estate.close());
  const { env } = estate;
  const before = await estate.inventory();
  const login = { username: 'k8s', password: env.OS_PASSWORD, tenantName: 'k8s', domainName: 'Default' };
  const config = { Global: { authUrl: env.OS_AUTH_URL, ...login } };
  const options = {
    listeners: [{ port: 80, targetPort: 8080 }],
    targets: env.RIG_NODE_ADDRESSES.split(',').slice(0, 2),
  };
  async function run() {
    const cloud = await connect({ config, owner: 'billing', env: {} });
    onTestFinished(() => cloud.close());
    const web = cloud.loadBalancer('web');
    return { cloud, web, ...(await (await web.plan(options)).apply()) };
  }

  const { address } = await run();
  const { cloud, web, ...second } = await run();
  expect(second).toMatchObject({ address, applied: [] });
  expect(await cloud.list()).toMatchObject([{ name: 'web', address }]);
  await web.delete();
  expect(await estate.inventory()).toEqual(before);
});
