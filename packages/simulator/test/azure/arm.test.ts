import { simulateAzure, type AzureOptions } from '@fairlead/simulator/azure';
import { expect, onTestFinished, test } from 'vitest';

const location = 'eastus';
const IP = { location, sku: { name: 'Standard' }, properties: { publicIPAllocationMethod: 'Static' } };
const NEVER = 3_600_000;

async function useArm(options: AzureOptions = {}) {
  const sim = await simulateAzure(options);
  onTestFinished(() => sim.close());
  const authorization = `Bearer ${sim.issueToken()}`;
  async function send(method: string, target: string, body?: object, headers: Record<string, string> = {}) {
    const url = target.startsWith('http') ? target : `${sim.url}${target}?api-version=2025-05-01`;
    const reply = await fetch(url, {
      method,
      headers: { authorization, ...headers },
      body: body && JSON.stringify(body),
    });
    const json: any = await reply.json().catch(() => undefined);
    return {
      status: reply.status,
      json,
      operation: reply.headers.get('azure-asyncoperation') ?? '',
      retryAfter: reply.headers.get('retry-after'),
    };
  }
  return { sim, send, ip: sim.id('publicIPAddresses', 'ip'), group: sim.id('networkSecurityGroups', 'nsg') };
}

test('a new address is pending until its operation ends, and then its ETag changes again', async () => {
  const { sim, send, ip } = await useArm({ delayMs: 10 });
  const created = await send('PUT', ip, IP, { 'if-none-match': '*' });
  expect([
    created.status,
    created.retryAfter,
    created.json.properties.provisioningState,
    created.json.properties.ipAddress,
  ]).toEqual([201, '1', 'Updating', undefined]);
  await sim.settled();
  expect([
    (await send('GET', created.operation)).json.status,
    (await send('GET', ip)).json.properties.ipAddress,
  ]).toEqual(['Succeeded', '198.18.0.1']);
  const stale = await send('PUT', ip, IP, { 'if-match': created.json.etag });
  expect([stale.status, stale.json.error.details[0].code]).toEqual([412, 'PreconditionFailedEtagMismatch']);
});

test.for([
  ['conflict', 409, 'AnotherOperationInProgress', 'InProgress'],
  ['retry', 429, 'RetryableError', 'InProgress'],
  ['supersede', 200, undefined, 'Canceled'],
] as const)('a second write during an operation: %s', async ([contention, ...expected]) => {
  const { send, ip } = await useArm({ delayMs: NEVER, contention });
  const [first, second] = [await send('PUT', ip, IP), await send('PUT', ip, IP)];
  expect([second.status, second.json.error?.code, (await send('GET', first.operation)).json.status]).toEqual(
    expected,
  );
});

test('a rule is in force only once its operation has ended', async () => {
  const { sim, send, group } = await useArm({ delayMs: NEVER });
  await send('PUT', group, { location, properties: { securityRules: [rule('closed', { access: 'Deny' })] } });
  expect(sim.reach({ from: '10.0.0.9', to: '10.0.128.10', port: 80, protocol: 'TCP' })).toHaveLength(1);
});

test("reads beyond ARM's bucket are throttled", async () => {
  const { send, group } = await useArm({ throttle: true });
  let refused;
  while (!refused)
    refused = (await Promise.all(Array.from({ length: 100 }, () => send('GET', group)))).find(
      ({ status }) => status !== 200,
    );
  expect(refused).toMatchObject({
    status: 429,
    retryAfter: '1',
    json: { error: { code: 'SubscriptionRequestsThrottled' } },
  });
}, 60_000);

function rule(name: string, changes: object = {}) {
  const usual = {
    access: 'Allow',
    direction: 'Inbound',
    protocol: 'Tcp',
    priority: 100,
    sourcePortRange: '*',
    destinationPortRange: '80',
  };
  return {
    name,
    properties: { ...usual, sourceAddressPrefix: '*', destinationAddressPrefix: '*', ...changes },
  };
}
const from = (...sourceAddressPrefixes: string[]) => ({
  sourceAddressPrefix: undefined,
  sourceAddressPrefixes,
});

test.for<[string, object[]]>([
  [
    'SecurityRuleCountLimitReached',
    Array.from({ length: 1001 }, (_, n) => rule(`r${n}`, { priority: 100 + n })),
  ],
  [
    'SecurityRuleAddressesOrPortsPerSecurityGroupLimitReached',
    [rule('a', from(...Array.from({ length: 4001 }, (_, n) => `9.9.${n >> 8}.${n & 255}`)))],
  ],
  ['SecurityRuleInvalidPriority', [rule('a', { priority: 4097 })]],
  ['SecurityRuleConflict', [rule('a'), rule('b')]],
  ['InvalidResourceName', [rule('a-')]],
  ['InvalidRequestFormat', [rule('a'), rule('A', { priority: 101 })]],
  ['SecurityRuleParameterContainsUnsupportedValue', [rule('a', from('Internet', '9.9.9.9'))]],
  [
    'ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies',
    [rule('a', from('9.9.9.9', '2001:db8::/32'))],
  ],
  ['OverlappingSubnetsNotPermittedInSecurityRule', [rule('a', from('9.9.9.9', '9.0.0.0/8'))]],
  ['SecurityRuleInvalidAddressPrefix', [rule('a', { sourceAddressPrefix: '9.9.9' })]],
  ['SecurityRuleInvalidPortRange', [rule('a', { destinationPortRange: '80,443' })]],
  ['SecurityRuleParametersMissing', [rule('a', from())]],
])('a group is refused whole with %s', async ([code, securityRules]) => {
  const { sim, send, group } = await useArm();
  const { status, json } = await send('PUT', group, { location, properties: { securityRules } });
  expect([status, json.error.code, sim.resources()]).toEqual([400, code, []]);
});

test.for<[string, (balancer: any, id: string) => unknown]>([
  [
    'InvalidResourceReference',
    (balancer, id) => (balancer.loadBalancingRules[0].properties.probe = { id: `${id}/probes/none` }),
  ],
  [
    'PublicIPReferencedByMultipleIPConfigs',
    ({ frontendIPConfigurations: list }) => list.push({ ...list[0], name: 'g' }),
  ],
  [
    'RulesUseSameFrontendPortAndProtocol',
    ({ loadBalancingRules: list }) => list.push({ ...list[0], name: 's' }),
  ],
  [
    'RulesOfSameLoadBalancerTypeUseSameBackendPortProtocolAndIPConfig',
    ({ loadBalancingRules: list }) =>
      list.push({ name: 's', properties: { ...list[0].properties, frontendPort: 81 } }),
  ],
  [
    'ProbeRequestPathIsRequired',
    (balancer) => (balancer.probes = [{ name: 'h', properties: { protocol: 'Http', port: 80 } }]),
  ],
  [
    'LoadBalancingRuleMustDisableSNATSinceSameFrontendIPConfigurationIsReferencedByOutboundRule',
    (balancer, id) =>
      (balancer.outboundRules = [
        { name: 'o', properties: { frontendIPConfigurations: [{ id: `${id}/frontendIPConfigurations/f` }] } },
      ]),
  ],
])('a load balancer is refused with %s', async ([code, spoil]) => {
  const { sim, send, ip } = await useArm();
  sim.call('PUT', ip, IP);
  const id = sim.id('loadBalancers', 'lb');
  const properties = {
    frontendIPConfigurations: [{ name: 'f', properties: { publicIPAddress: { id: ip } } }],
    loadBalancingRules: [
      {
        name: 'r',
        properties: {
          protocol: 'Tcp',
          frontendPort: 80,
          backendPort: 80,
          frontendIPConfiguration: { id: `${id}/frontendIPConfigurations/f` },
        },
      },
    ],
  };
  spoil(properties, id);
  expect((await send('PUT', id, { ...IP, properties })).json.error.code).toBe(code);
});

test("members in a load balancer's own PUT are not applied", async () => {
  const { sim } = await useArm();
  const pool = {
    name: 'p',
    properties: { loadBalancerBackendAddresses: [{ name: 'm', properties: { ipAddress: '10.0.128.10' } }] },
  };
  const reply: any = sim.call('PUT', sim.id('loadBalancers', 'lb'), {
    ...IP,
    properties: { backendAddressPools: [pool] },
  });
  expect(reply.properties.backendAddressPools[0].properties.loadBalancerBackendAddresses).toEqual([]);
});
