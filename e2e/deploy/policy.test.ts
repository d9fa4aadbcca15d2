import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { annotations as azure } from '../../packages/azure-nsg/src/annotations.ts';
import { privateLinkAnnotations as link } from '../../packages/azure-nsg/src/private-link/annotations.ts';
import { annotations as cloudstack } from '../../packages/cloudstack/src/annotations.ts';
import { annotations as octavia } from '../../packages/octavia/src/annotations.ts';
import { annotations as lbaas } from '../../packages/openstack-lbaas/src/annotations.ts';
import { eventually, useKubernetes } from '../support/kubernetes.ts';
import { startController } from '../support/program.ts';
import { CHART, helm } from './tools.ts';

const kubernetes = await useKubernetes();
const { api, kubectl } = kubernetes;
const target = ['--kubeconfig', kubernetes.kubeconfig, '--namespace=kube-system'];
const RIGHTS = ['public', 'pin', 'join'] as const;
const TENANT = { 'impersonate-user': 'tenant' };
const SERVICES = '/api/v1/namespaces/default/services';
const INTERNAL = octavia.internal.key;
const ADDRESS = '192.0.2.9';

beforeAll(async () => {
  await kubernetes.reset();
  await kubectl('create', 'role', 'tenant', '--verb=*', '--resource=services,services/status');
  await kubectl('create', 'rolebinding', 'tenant', '--role=tenant', '--user=tenant');
});
afterAll(() => kubectl('delete', 'role,rolebinding', 'tenant').then(() => {}));

const service = (annotations: object = {}, spec: object = {}, name = 'trial') => ({
  metadata: { name, annotations },
  spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
});

/** The right that the policy says is missing, or `allowed`. Nothing is stored. */
const verdict = (method: string, path: string, body: object, who: object = TENANT) =>
  api(method, `${path}?dryRun=All`, body, { ...who }).then(
    () => 'allowed',
    (error: Error) => /: 403 .*add you to policy\.(\w+)/.exec(error.message)?.[1] ?? error.message,
  );
const create = (annotations?: object, spec?: object, who?: object) =>
  verdict('POST', SERVICES, service(annotations, spec), who);
const edit = (name: string, annotations: object, spec: object = {}) =>
  verdict('PATCH', `${SERVICES}/${name}`, { metadata: { annotations }, spec });
/** Each is named after its rights. */
const GROUPS = [...RIGHTS, 'public-pin', 'public-join', 'pin-join', 'public-pin-join'];
const holding = (...rights: string[]) => ({ ...TENANT, 'impersonate-group': rights.join('-') });

/** Installs the chart for the enclosing tests, over Services that were there before it. */
function withPolicy(values: Record<string, unknown>, existing: object[] = []) {
  const groups = RIGHTS.map((right) => [
    `policy.${right}.groups`,
    GROUPS.filter((name) => name.includes(right)),
  ]);
  const flags = [...groups, ...Object.entries({ 'policy.enabled': true, ...values })].map(
    ([key, value]) => `--set-json=${String(key)}=${JSON.stringify(value)}`,
  );
  const isInForce = async () => (await create({ 'fairlead/join': 'a/b' })) !== 'allowed';
  beforeAll(async () => {
    for (const one of existing) await api('POST', SERVICES, one);
    await helm('install', 'fairlead', CHART, ...flags, ...target);
    await eventually('the policy', isInForce);
    return async () => {
      await helm('uninstall', 'fairlead', ...target);
      await eventually('the policy to go', async () => !(await isInForce()));
      await kubernetes.reset();
    };
  });
}

const WAYS = {
  public: [
    ...[octavia.subnetId, octavia.networkId, octavia.class, octavia.portId, lbaas.subnetId],
    ...[azure.moreAddresses, link.create, link.visibility, link.autoApproval],
  ],
  pin: [
    ...[{ key: 'fairlead/move-to' }, { key: 'fairlead/move-from' }],
    ...[octavia.portId, octavia.keepFloatingIp, octavia.heldIp, lbaas.keep, lbaas.allocated, lbaas.held],
    ...[cloudstack.address, cloudstack.keepAddress, cloudstack.allocatedByController],
    ...[azure.IPv4, azure.IPv6, azure.ipName, azure.ipNameV6, azure.prefix, azure.prefixV6, azure.ipGroup],
    ...[azure.moreAddresses, link.addresses],
  ],
  join: [{ key: 'fairlead/join' }, octavia.loadBalancerId, octavia.loadBalancerAddress, octavia.guest],
};

describe('on OpenStack', () => {
  const internal = { [INTERNAL]: 'true' };
  const claims = { 'fairlead/join': 'a/b', [octavia.portId.key]: 'port' };
  withPolicy({ provider: 'openstack', 'policy.exemptClasses': ['example.com/metal'] }, [
    service({ [INTERNAL]: 'True' }, {}, 'inner'),
    service({ [INTERNAL]: 'maybe' }, {}, 'typo'),
    service(claims, { loadBalancerIP: ADDRESS }, 'old'),
    service({}, { type: 'ClusterIP' }, 'plain'),
    service({ ...internal, 'fairlead/join': 'a/b' }, { type: 'ClusterIP' }, 'joiner'),
    service(internal, { type: 'ClusterIP', loadBalancerIP: ADDRESS }, 'pinner'),
  ]);

  test('a Service is public unless the controller would read it as internal', async () => {
    for (const value of ['true', 'True', ' YES ', 'on', '1'])
      expect(await create({ [INTERNAL]: value }), value).toBe('allowed');
    for (const value of ['false', 'No', '0', '', 'maybe', 'truer', 'yeſ'])
      expect(await create({ [INTERNAL]: value }), value).toBe('public');
    expect(await create()).toBe('public');
    expect(await create({ [azure.internal.key]: 'true' })).toBe('public');
    expect(await create({}, {}, holding('public'))).toBe('allowed');
    expect(await create({}, { type: 'ClusterIP' })).toBe('allowed');
  });

  test('another class is public, unless it is exempt', async () => {
    expect(await create(internal, { loadBalancerClass: 'example.com/other' })).toBe('public');
    expect(await create(claims, { loadBalancerClass: 'example.com/metal' })).toBe('allowed');
  });

  test.each(RIGHTS)('each annotation that needs the right %s, new or added', async (right) => {
    const others = holding(...RIGHTS.filter((other) => other !== right));
    for (const { key } of WAYS[right]) {
      const annotations = { ...internal, [key]: 'On' };
      expect(await create(annotations, {}, others), key).toBe(right);
      expect(await verdict('PATCH', `${SERVICES}/inner`, { metadata: { annotations } }, others)).toBe(right);
      expect(await create(annotations, {}, holding(...RIGHTS)), key).toBe('allowed');
      expect(await create({ ...internal, [key]: ' ' }), key).toBe('allowed');
    }
  });

  test('loadBalancerIP pins, and a switch that is off does not', async () => {
    expect(await create(internal, { loadBalancerIP: ADDRESS })).toBe('pin');
    expect(await create(internal, { loadBalancerIP: ADDRESS }, holding('pin'))).toBe('allowed');
    expect(await create({ ...internal, [octavia.keepFloatingIp.key]: 'False' })).toBe('allowed');
    expect(await create({ ...internal, [azure.ipName.key]: 'off' })).toBe('pin');
  });

  test('an edit cannot reach what a create may not', async () => {
    for (const value of [null, 'false', '', 'maybe'])
      expect(await edit('inner', { [INTERNAL]: value })).toBe('public');
    expect(await edit('typo', { [INTERNAL]: null })).toBe('public');
    expect(await edit('plain', {}, { type: 'LoadBalancer' })).toBe('public');
    expect(await edit('joiner', {}, { type: 'LoadBalancer' })).toBe('join');
    expect(await edit('pinner', {}, { type: 'LoadBalancer' })).toBe('pin');
    expect(await edit('inner', {}, { loadBalancerIP: ADDRESS })).toBe('pin');
    expect(await edit('old', {}, { loadBalancerIP: '192.0.2.10' })).toBe('pin');
    expect(await edit('old', { 'fairlead/join': 'a/c' })).toBe('join');
    // The clean-up reads the annotations of a Service that is no load balancer any more.
    expect(await edit('inner', { [lbaas.allocated.key]: ADDRESS }, { type: 'NodePort' })).toBe('pin');
  });

  test('nor can a write to the status', async () => {
    const write = (body: object) => verdict('PATCH', `${SERVICES}/inner/status`, body);
    expect(await write({ metadata: { annotations: { [INTERNAL]: null } } })).toBe('public');
    expect(await write({ status: { loadBalancer: { ingress: [{ ip: ADDRESS }] } } })).toMatch(/^(pin|join)$/);
    expect(await write({ metadata: { annotations: { note: 'a' } } })).toBe('allowed');
  });

  test('a Service keeps what it has, and can give it up', async () => {
    for (const name of ['inner', 'typo', 'old', 'joiner', 'pinner'])
      expect(await edit(name, { note: 'a' }, { ports: [{ port: 81 }] }), name).toBe('allowed');
    expect(await edit('old', { [INTERNAL]: 'false' })).toBe('allowed');
    expect(await edit('old', { ...internal, 'fairlead/join': null }, { loadBalancerIP: null })).toBe(
      'allowed',
    );
    expect(await edit('old', {}, { type: 'NodePort' })).toBe('allowed');
  });
});

describe('on Azure, with a class', () => {
  const [internal, own] = [{ [azure.internal.key]: 'true' }, { loadBalancerClass: 'example.com/fairlead' }];
  withPolicy({ provider: 'azure', ...own });

  test('only its own annotation and class make a Service internal', async () => {
    expect(await create(internal, own)).toBe('allowed');
    expect(await create(internal)).toBe('public');
    expect(await create({ [INTERNAL]: 'true' }, own)).toBe('public');
  });

  test('to name an address is also to join it', async () => {
    const named = { ...internal, [azure.IPv4.key]: ADDRESS };
    expect(await create(named, own, holding('pin'))).toBe('join');
    expect(await create(named, own, holding('pin', 'join'))).toBe('allowed');
  });
});

describe('on CloudStack, with rights for namespaces', () => {
  withPolicy({
    provider: 'cloudstack',
    'policy.public.namespaces': ['default'],
    'policy.pin.namespaces': ['*'],
  });

  test('a right holds in its namespaces, and binds an administrator elsewhere', async () => {
    expect(await create({ [cloudstack.keepAddress.key]: 'true' })).toBe('allowed');
    expect(await create({}, { loadBalancerIP: ADDRESS })).toBe('join');
    const elsewhere = '/api/v1/namespaces/kube-public/services';
    expect(await verdict('POST', elsewhere, service({ [INTERNAL]: 'true' }), {})).toBe('public');
  });
});

describe('with the controller', () => {
  withPolicy({ provider: 'openstack' }, [service({}, {}, 'old')]);

  test('its write-backs and finalizers pass, and the tenant can edit and delete beside them', async () => {
    const cloud = await simulateOpenStack({ nodes: 1, delayMs: 10 });
    const folder = await mkdtemp(join(tmpdir(), 'fairlead-policy-'));
    const [kubeconfig, cloudConfig] = [join(folder, 'kubeconfig'), join(folder, 'cloud.conf')];
    const login = parse(await readFile(kubernetes.ccmKubeconfig, 'utf8'));
    login.users[0].user.token = await kubernetes.tokenOf('kube-system', 'fairlead');
    await Promise.all([
      writeFile(kubeconfig, JSON.stringify(login)),
      writeFile(cloudConfig, cloud.cloudConfig),
    ]);
    await kubernetes.createNode(cloud.nodes()[0]!);
    const empty = cloud.stats().resources;
    const controller = startController({ provider: 'openstack', kubeconfig, cloudConfig, env: cloud.env });
    onTestFinished(async () => {
      await controller.stop();
      await Promise.all([cloud.close(), rm(folder, { recursive: true })]);
    });

    await api('POST', SERVICES, service({ [INTERNAL]: 'true' }, {}, 'inner'), TENANT);
    for (const name of ['old', 'inner']) {
      await kubernetes.addressOf(name);
      const { metadata } = await kubernetes.getService(name);
      expect(metadata.annotations).toHaveProperty([octavia.loadBalancerId.key]);
      expect(await edit(name, { note: 'a' })).toBe('allowed');
      await kubernetes.deleteService(name);
    }
    expect(cloud.stats().resources).toBe(empty);
    expect(controller.output()).not.toMatch(/forbidden|policy/i);
  });
});
