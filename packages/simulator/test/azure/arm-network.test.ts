import { NetworkManagementClient } from '@azure/arm-network';
import { simulateAzure, type AzureOptions } from '@fairlead/simulator/azure';
import { expect, onTestFinished, test } from 'vitest';

const location = 'eastus';
const IP = { location, sku: { name: 'Standard' }, publicIPAllocationMethod: 'Static' };
const QUICKLY = { updateIntervalInMs: 5 };

/** Microsoft's own client. It has no credential, so it can ask nobody for a token. */
async function useClient(options: AzureOptions = {}) {
  const sim = await simulateAzure(options);
  onTestFinished(() => sim.close());
  const token = sim.issueToken();
  const credential = { getToken: () => Promise.reject(new Error('unused')) };
  const client = new NetworkManagementClient(credential, JSON.parse(sim.cloudConfig).subscriptionId, {
    endpoint: sim.url,
    allowInsecureConnection: true,
    retryOptions: { maxRetries: 0 },
  });
  // Its own policy sends a token over TLS only.
  client.pipeline.removePolicy({ name: 'bearerTokenAuthenticationPolicy' });
  client.pipeline.removePolicy({ name: 'proxyPolicy' });
  client.pipeline.addPolicy({
    name: 'token',
    sendRequest(request, next) {
      request.headers.set('authorization', `Bearer ${token}`);
      return next(request);
    },
  });
  return { sim, client };
}

test("Microsoft's client builds a load balancer that carries traffic, and removes it", async () => {
  const { sim, client } = await useClient({ delayMs: 5 });
  const ip = await client.publicIPAddresses.createOrUpdate('cluster', 'ip', IP, QUICKLY);
  const id = sim.id('loadBalancers', 'lb');
  const links = {
    frontendIPConfiguration: { id: `${id}/frontendIPConfigurations/f` },
    backendAddressPool: { id: `${id}/backendAddressPools/p` },
    probe: { id: `${id}/probes/h` },
  };
  const balancer = await client.loadBalancers.createOrUpdate(
    'CLUSTER',
    'lb',
    {
      location,
      sku: { name: 'Standard' },
      frontendIPConfigurations: [{ name: 'f', publicIPAddress: { id: ip.id } }],
      backendAddressPools: [{ name: 'p' }],
      probes: [{ name: 'h', protocol: 'Tcp', port: 30080 }],
      loadBalancingRules: [{ name: 'r', protocol: 'Tcp', frontendPort: 80, backendPort: 30080, ...links }],
    },
    QUICKLY,
  );
  expect([balancer.provisioningState, balancer.probes?.[0].loadBalancingRules?.length]).toEqual([
    'Succeeded',
    1,
  ]);
  const members = [
    { name: 'node-0', ipAddress: '10.0.128.10', virtualNetwork: { id: sim.id('virtualNetworks', 'vnet') } },
  ];
  await client.loadBalancerBackendAddressPools.createOrUpdate(
    'cluster',
    'lb',
    'p',
    { loadBalancerBackendAddresses: members },
    QUICKLY,
  );

  const reach = () => sim.reach({ from: '192.0.2.1', to: ip.ipAddress!, port: 80, protocol: 'TCP' });
  expect(reach()).toEqual([]);
  const group = await client.networkSecurityGroups.get('cluster', 'nsg');
  const allow = {
    access: 'Allow',
    direction: 'Inbound',
    protocol: 'Tcp',
    priority: 100,
    sourcePortRange: '*',
    sourceAddressPrefix: 'Internet',
  };
  group.securityRules?.push({
    name: 'web',
    ...allow,
    destinationAddressPrefix: 'VirtualNetwork',
    destinationPortRange: '30000-32767',
  });
  await client.networkSecurityGroups.createOrUpdate('cluster', 'nsg', group, QUICKLY);
  expect(reach()).toEqual(['10.0.128.10:30080']);

  await expect(client.publicIPAddresses.delete('cluster', 'ip', QUICKLY)).rejects.toMatchObject({
    statusCode: 400,
    code: 'PublicIPAddressCannotBeDeleted',
  });
  await client.loadBalancers.delete('cluster', 'lb', QUICKLY);
  await client.publicIPAddresses.delete('cluster', 'ip', QUICKLY);
  expect(sim.resources().map(({ kind }) => kind)).toEqual(['security rule']);
}, 60_000);

test("Microsoft's client follows pages, and reads refusals and failed operations", async () => {
  const { sim, client } = await useClient({ pageSize: 2 });
  const reserved = Array.from({ length: 5 }, () => sim.meddle.reserveAddress());
  expect(
    await Array.fromAsync(client.publicIPAddresses.list('cluster'), ({ ipAddress }) => ipAddress),
  ).toEqual(reserved);
  await expect(client.loadBalancers.get('cluster', 'none')).rejects.toMatchObject({
    statusCode: 404,
    code: 'ResourceNotFound',
  });
  await expect(client.loadBalancers.get('nowhere', 'none')).rejects.toMatchObject({
    code: 'ResourceGroupNotFound',
  });
  sim.behaviour.failOperation = () => 'InternalServerError';
  await expect(client.publicIPAddresses.createOrUpdate('cluster', 'ip', IP, QUICKLY)).rejects.toThrow(
    /InternalServerError/,
  );
  sim.meddle.expireTokens();
  await expect(client.networkSecurityGroups.get('cluster', 'nsg')).rejects.toMatchObject({
    statusCode: 401,
    code: 'ExpiredAuthenticationToken',
  });
}, 60_000);
