import { openSecurityGroup } from '@fairlead/azure-nsg';
import { hurriedClock } from '@fairlead/simulator';
import type { AzureOptions } from '@fairlead/simulator/azure';
import { expect, onTestFinished, test } from 'vitest';
import { ports, rule, service, useAzure } from './support.ts';

async function useWriter(options: AzureOptions = {}) {
  const azure = await useAzure(options);
  const writer = await openSecurityGroup({
    configFile: azure.cloud.configFile,
    env: azure.sim.env,
    runtime: { clock: hurriedClock },
  });
  onTestFinished(() => writer.close());
  const expose = (n: number, annotations = {}) =>
    writer.apply({
      service: service(`s${n}`, { ports: ports(80 + n) }, annotations),
      addresses: [`1.1.1.${n}`],
    });
  const exposed = () =>
    azure
      .rules()
      .map(({ properties }) => properties.destinationAddressPrefix)
      .sort();
  return { ...azure, writer, expose, exposed };
}

const SSH = {
  priority: 500,
  sourceAddressPrefix: '*',
  destinationAddressPrefix: '9.9.9.9',
  destinationPortRange: '22',
};

test('pending Services share one PUT', async () => {
  const { expose, rules, writesOf } = await useWriter();
  expect(await writesOf(() => Promise.all(Array.from({ length: 50 }, (_, n) => expose(n))))).toBe(1);
  expect(rules()).toHaveLength(50);
});

test("Services on one address keep each other's rules, through edits and departures", async () => {
  const { writer, sim, rules } = await useWriter();
  const [web, ssh] = [service('web', { ports: ports(443) }), service('ssh', { ports: ports(22) })];
  const addresses = ['198.18.0.1'];
  const open = () =>
    [22, 443, 8443].filter((port) =>
      sim.admits({ from: '192.0.2.7', to: addresses[0], port, protocol: 'TCP' }),
    );
  await writer.apply({ service: web, addresses });
  await writer.apply({ service: ssh, addresses });
  expect(open()).toEqual([22, 443]);
  await writer.apply({ service: { ...web, spec: { ports: ports(8443) } }, addresses });
  expect(open()).toEqual([22, 8443]);
  await writer.apply({ service: ssh, addresses: [], departing: addresses });
  expect(open()).toEqual([8443]);
  await writer.apply({ service: web, addresses: [], departing: addresses });
  expect([rules(), sim.resources()]).toEqual([[], []]);
});

test('a change by another writer between our read and our write is not lost', async () => {
  const { sim, expose, exposed, addRule } = await useWriter();
  sim.intercept(({ kind }) => {
    if (kind !== 'write') return undefined;
    sim.intercept(undefined);
    addRule('ssh', SSH);
    return undefined;
  });
  await expose(1);
  expect([exposed(), sim.stats().writes]).toEqual([['1.1.1.1', '9.9.9.9'], 2]);
});

test('a superseded operation is planned again', async () => {
  const { sim, expose, exposed, groupId } = await useWriter({ delayMs: 20 });
  const stop = sim.onChange(() => {
    stop();
    sim.call('PUT', groupId, { location: 'eastus', properties: { securityRules: [rule('ssh', SSH)] } });
  });
  await expose(1);
  expect(exposed()).toEqual(['1.1.1.1', '9.9.9.9']);
});

test.for([
  [409, 'AnotherOperationInProgress'],
  [429, 'RetryableError'],
  [429, 'SubscriptionRequestsThrottled'],
] as const)('a write that meets %i %s is sent again', async ([status, code]) => {
  const { sim, expose, exposed } = await useWriter();
  let refusals = 3;
  sim.intercept(({ kind }) =>
    kind === 'write' && refusals-- > 0
      ? { type: 'reply', status, body: JSON.stringify({ error: { code, message: 'busy' } }) }
      : undefined,
  );
  await expose(1);
  expect(exposed()).toEqual(['1.1.1.1']);
});

test('a Service that Azure rejects fails alone', async () => {
  const { expose, exposed } = await useWriter();
  const results = await Promise.allSettled([
    expose(1),
    expose(2, { 'azure-allowed-service-tags': 'NoSuchTag' }),
    expose(3),
    expose(4),
  ]);
  expect(results.map((result) => (result.status === 'rejected' ? result.reason.code : 'ok'))).toEqual([
    'ok',
    'SecurityRuleInvalidAddressPrefix',
    'ok',
    'ok',
  ]);
  expect(exposed()).toEqual(['1.1.1.1', '1.1.1.3', '1.1.1.4']);
});

test('a Service whose operation fails is taken out again, and the group is healed', async () => {
  const failOperation = (_: string, body: object) =>
    JSON.stringify(body).includes('1.1.1.2') ? 'InternalServerError' : undefined;
  const { expose, exposed, read } = await useWriter({ failOperation });
  const results = await Promise.allSettled([expose(1), expose(2), expose(3)]);
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect([exposed(), read('networkSecurityGroups', 'nsg').properties.provisioningState]).toEqual([
    ['1.1.1.1', '1.1.1.3'],
    'Succeeded',
  ]);
});

test("others' rules and the group's own fields survive, with what we do not model", async () => {
  const { expose, addRule, change, groupId, rules, read } = await useWriter();
  addRule('asg', {
    priority: 500,
    description: 'ours',
    sourceApplicationSecurityGroups: [{ id: 'a' }],
    destinationApplicationSecurityGroups: [{ id: 'b' }],
    destinationPortRange: '22',
    novel: [1],
  });
  change(groupId, (group) =>
    Object.assign(group, {
      tags: { team: 'net' },
      properties: { ...group.properties, flushConnection: true },
    }),
  );
  const [{ properties: before }] = rules();
  await expose(1);
  expect(rules()[0].properties).toEqual(before);
  expect(read('networkSecurityGroups', 'nsg')).toMatchObject({
    tags: { team: 'net' },
    properties: { flushConnection: true },
  });
});
