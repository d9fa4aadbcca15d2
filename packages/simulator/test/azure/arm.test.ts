import { expect, test } from 'vitest';
import { IP, location, NEVER, useArm } from './support.ts';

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
  [
    'ApplicationSecurityGroupsPerSecurityGroupLimitReached',
    [
      rule('a', {
        ...from(),
        sourceApplicationSecurityGroups: Array.from({ length: 101 }, (_, n) => ({ id: `g${n}` })),
      }),
    ],
  ],
  ['SecurityRuleParametersMissing', [rule('a', from())]],
])('a group is refused whole with %s', async ([code, securityRules]) => {
  const { sim, send, group } = await useArm();
  const { status, json } = await send('PUT', group, { location, properties: { securityRules } });
  expect([status, json.error.code, sim.resources()]).toEqual([400, code, []]);
});

test('a PUT respells the name, and cannot move a resource', async () => {
  const { sim, send } = await useArm();
  sim.call('PUT', sim.id('publicIPAddresses', 'Prod'), IP);
  const lowered = sim.id('publicIPAddresses', 'prod');
  expect((await send('GET', lowered)).json.name).toBe('Prod');
  expect((await send('PUT', lowered, { ...IP, location: 'westus' })).json.error.code).toBe(
    'InvalidResourceLocation',
  );
  expect((await send('PUT', lowered, IP)).json.name).toBe('prod');
});

test.for<[string, object]>([
  ['InvalidAvailabilityZone', { zones: ['4'] }],
  ['StandardSkuPublicIPAddressesMustBeStatic', { properties: {} }],
  ['PublicIPIdleTimeoutIsOutOfRange', { properties: { ...IP.properties, idleTimeoutInMinutes: 31 } }],
  ['InvalidDomainNameLabel', { properties: { ...IP.properties, dnsSettings: { domainNameLabel: '1a' } } }],
  ['DuplicateTagName', { tags: { team: 'a', Team: 'b' } }],
])('a new public IP is refused with %s', async ([code, changes]) => {
  const { send, ip } = await useArm();
  expect((await send('PUT', ip, { ...IP, ...changes })).json.error.code).toBe(code);
});

test.for<[string, object]>([
  ['ResourceAvailabilityZonesCannotBeModified', { zones: ['1'] }],
  ['PublicIPAddressSkuCannotBeChangedOnUpdate', { sku: { name: 'Standard', tier: 'Global' } }],
  [
    'IpTagsCannotBeModified',
    { properties: { ...IP.properties, ipTags: [{ ipTagType: 'RoutingPreference', tag: 'Internet' }] } },
  ],
])('a change to a public IP is refused with %s', async ([code, changes]) => {
  const { sim, send, ip } = await useArm();
  sim.call('PUT', ip, IP);
  expect((await send('PUT', ip, { ...IP, ...changes })).json.error.code).toBe(code);
});

test('a virtual network says whether an address is free', async () => {
  const { sim, send } = await useArm();
  const ask = async (address: string) =>
    (
      await send(
        'GET',
        `${sim.id('virtualNetworks', 'vnet')}/CheckIPAddressAvailability?ipAddress=${address}`,
      )
    ).json;
  expect(await ask('10.0.128.10')).toEqual({ available: false });
  sim.removeNode('node-0');
  expect(await ask('10.0.128.10')).toEqual({ available: true });
  expect((await ask('192.168.0.9')).error.code).toBe('PrivateIPAddressNotInAnySubnet');
});

test('a listener hears of each write, with the state that it met', async () => {
  const { sim, send, ip } = await useArm();
  const heard: unknown[] = [];
  sim.onWrite(({ method, status, before }) => heard.push([method, status, (before as any)?.name]));
  await send('PUT', ip, IP);
  await send('PUT', ip, IP, { 'if-match': 'old' });
  expect(heard).toEqual([
    ['PUT', 201, undefined],
    ['PUT', 412, 'ip'],
  ]);
});

test("the subscription's resources of one type are listed with their age, to a role that may see them", async () => {
  const { sim, send, ip } = await useArm();
  sim.call('PUT', ip, IP);
  const subscription = ip.split('/resourceGroups/')[0];
  const url = `${subscription}/resources?$filter=resourceType eq 'Microsoft.Network/publicIPAddresses'&$expand=createdTime`;
  expect((await send('GET', url)).json.value).toMatchObject([{ id: ip, createdTime: expect.any(String) }]);
  sim.behaviour.role = 'group';
  expect((await send('GET', url)).status).toBe(403);
});
