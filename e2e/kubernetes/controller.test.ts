import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { Agent, request } from 'undici';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { eventually, useKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { freePorts } from '../support/ports.ts';
import { startController, type Program } from '../support/program.ts';
import { rig, rigDirectory, run } from '../support/rigs.ts';
import { startProxy } from './proxy.ts';
import { CCM_USER, grant, grantStockRole } from './stock-role.ts';

// The real API server, the built program under upstream's stock role, and a simulated OpenStack.

const LEASE = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager';
const SHORT_LEASE = [
  '--leader-elect-lease-duration=6s',
  '--leader-elect-renew-deadline=5s',
  '--leader-elect-retry-period=1s',
];

let k8s: Kubernetes;
let cloud: Awaited<ReturnType<typeof simulateOpenStack>>;
let cloudConfig: string;
let revokeRole: () => Promise<void>;
let emptyCloud: number;

beforeAll(async () => {
  k8s = await useKubernetes();
  revokeRole = await grantStockRole(k8s.api);
});
afterAll(() => revokeRole().then(k8s.reset));
beforeEach(async () => {
  await k8s.reset();
  cloud = await simulateOpenStack({ nodes: 3, delayMs: 20 });
  emptyCloud = cloud.stats().resources;
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-'));
  await writeFile((cloudConfig = join(directory, 'cloud.conf')), cloud.cloudConfig);
  await Promise.all(cloud.nodes().map(k8s.createNode));
  return () => Promise.all([cloud.close(), rm(directory, { recursive: true })]);
});

function start(...flags: string[]) {
  const program = startController({
    provider: 'openstack',
    cloudConfig,
    kubeconfig: k8s.ccmKubeconfig,
    env: cloud.env,
    flags,
  });
  onTestFinished(async ({ task }) => {
    await program.stop('SIGKILL');
    if (task.result?.state === 'fail') console.log(program.output());
  });
  return program;
}

const logged = (program: Program, text: string) =>
  eventually(`"${text}" in the log`, () => program.output().includes(text), 60_000);
const backends = (to: string, port = 80) => cloud.reach({ from: '192.0.2.1', to, port, protocol: 'TCP' });
const reasons = async (name: string) =>
  (
    await k8s.api('GET', `/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=${name}`)
  ).items.map(({ reason }: any) => reason);

async function expectToServe(name: string) {
  await k8s.createService(name);
  const address = await k8s.addressOf(name);
  expect(backends(address)).toHaveLength(3);
  return address;
}

test('a Service is served, refused, edited, follows a node and is deleted, under the stock role', async () => {
  const program = start();
  const address = await expectToServe('web');
  const condition = async () => (await k8s.getService('web')).status.conditions[0];
  expect(await condition()).toMatchObject({ type: 'LoadBalancerReady', status: 'True' });
  expect((await k8s.getService('web')).metadata.annotations).toHaveProperty([
    'loadbalancer.openstack.org/load-balancer-id',
  ]);

  const internal = 'service.beta.kubernetes.io/openstack-internal-load-balancer';
  await k8s.patchService('web', { metadata: { annotations: { [internal]: 'maybe' } } });
  await eventually('the refusal', async () =>
    (await condition()).message.includes('"maybe" is not true or false'),
  );
  await k8s.patchService('web', {
    metadata: { annotations: { [internal]: null } },
    spec: { ports: [{ port: 443 }] },
  });
  await eventually('the new port', () => backends(address, 443).length === 3);
  await k8s.createNode(cloud.addNode());
  await eventually('the new member', async () => (await reasons('web')).includes('UpdatedLoadBalancer'));
  expect(backends(address, 443)).toHaveLength(4);
  expect(await reasons('web')).toEqual(
    expect.arrayContaining(['EnsuringLoadBalancer', 'EnsuredLoadBalancer', 'SyncLoadBalancerFailed']),
  );

  await k8s.deleteService('web');
  expect(cloud.stats().resources).toBe(emptyCloud);
  expect((await program.stop()).code).toBe(0);
  expect(program.output()).not.toMatch(/forbidden|cannot /i);
  for (const secret of cloud.secrets()) expect(program.output()).not.toContain(secret);
});

test('a Node is initialised, and deleted once its machine is gone, by the service account for nodes', async () => {
  const account = { kind: 'ServiceAccount', namespace: 'kube-system', name: 'node-controller' };
  const rules = [
    {
      apiGroups: [''],
      resources: ['nodes', 'nodes/status', 'events'],
      verbs: ['get', 'patch', 'delete', 'create'],
    },
  ];
  onTestFinished(await grant(k8s.api, 'fairlead-test-nodes', account, rules));
  start('--use-service-account-credentials', '--node-monitor-period=200ms');
  const machine = cloud.addNode();
  const { name } = machine.metadata;
  const taints = [
    { key: 'node.cloudprovider.kubernetes.io/uninitialized', value: 'true', effect: 'NoSchedule' },
  ];
  await k8s.createNode({ metadata: { name }, spec: { taints } });
  await eventually('the Event', async () => (await reasons(name)).includes('Synced'));
  const node = await k8s.api('GET', `/api/v1/nodes/${name}`);
  expect(node.spec).toEqual({
    providerID: machine.spec!.providerID,
    taints: [{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }],
  });
  expect(node.status.addresses).toContainEqual(
    machine.status!.addresses!.find(({ type }) => type === 'InternalIP'),
  );
  expect(node.metadata.labels).toHaveProperty(['node.kubernetes.io/instance-type']);
  expect(
    await k8s.api('GET', '/api/v1/namespaces/kube-system/serviceaccounts/node-controller'),
  ).toBeDefined();

  cloud.removeNode(name);
  await eventually('the Node to go', async () => !(await k8s.api('GET', `/api/v1/nodes/${name}`)));
  expect((await k8s.api('GET', '/api/v1/nodes')).items).toHaveLength(3);
});

test('each Node gets its own pod ranges, across a restart', async () => {
  const flags = [
    '--controllers=node-ipam',
    '--allocate-node-cidrs',
    '--cluster-cidr=10.244.0.0/16,fd00:1::/48',
  ];
  const ranges = async () =>
    (await k8s.api('GET', '/api/v1/nodes')).items.flatMap(({ spec }: any) => spec.podCIDRs ?? []);
  const first = start(...flags);
  await eventually('the ranges', async () => (await ranges()).length === 6);
  await first.stop();
  await k8s.createNode(cloud.addNode());
  start(...flags);
  await eventually("the new Node's ranges", async () => (await ranges()).length === 8);
  expect(new Set(await ranges()).size).toBe(8);
});

test('/healthz is open, and /metrics needs a token that RBAC allows', async () => {
  const accounts = '/api/v1/namespaces/default/serviceaccounts';
  async function tokenOf(name: string) {
    await k8s.api('POST', accounts, { metadata: { name } });
    onTestFinished(() => k8s.api('DELETE', `${accounts}/${name}`));
    return (await k8s.api('POST', `${accounts}/${name}/token`, { spec: {} })).status.token;
  }
  const [scraper, nobody] = [await tokenOf('scraper'), await tokenOf('nobody')];
  const rules = [{ nonResourceURLs: ['/metrics'], verbs: ['get'] }];
  onTestFinished(
    await grant(
      k8s.api,
      'fairlead-test-metrics',
      { kind: 'ServiceAccount', namespace: 'default', name: 'scraper' },
      rules,
    ),
  );
  const port = await freePorts();
  await logged(start(`--secure-port=${port}`), 'leading');
  const dispatcher = new Agent({ connect: { rejectUnauthorized: false } });
  async function get(path: string, token?: string) {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const { statusCode, body } = await request(`https://127.0.0.1:${port}${path}`, { dispatcher, headers });
    return { status: statusCode, text: await body.text() };
  }

  expect(await get('/healthz')).toEqual({ status: 200, text: 'ok' });
  // The stock role cannot create reviews, so nobody gets in.
  expect([(await get('/metrics')).status, (await get('/metrics', scraper)).status]).toEqual([403, 401]);
  onTestFinished(await grant(k8s.api, 'system:auth-delegator', CCM_USER));
  await eventually('the scraper to get in', async () => (await get('/metrics', scraper)).status === 200);
  const refused = await Promise.all([undefined, 'wrong', nobody].map((token) => get('/metrics', token)));
  expect(refused.map(({ status }) => status)).toEqual([403, 401, 403]);
  await expectToServe('web');
  const { text } = await get('/metrics', scraper);
  expect(text).toContain('openstack_api_requests_total{request="loadbalancer_create"} 1');
  expect(text).toContain('leader_election_master_status{name="cloud-controller-manager"} 1');
});

test('a Kubernetes token that is revoked is replaced from its file, and the Lease is kept', async () => {
  const accounts = '/api/v1/namespaces/default/serviceaccounts';
  const [tokenFile, kubeconfig] = ['token', 'kubeconfig'].map((name) => join(dirname(cloudConfig), name));
  const tokens: string[] = [];
  // An account that is made again has another UID, which voids its earlier tokens.
  async function reissue() {
    await k8s.api('DELETE', `${accounts}/rotating`);
    await k8s.api('POST', accounts, { metadata: { name: 'rotating' } });
    tokens.push((await k8s.api('POST', `${accounts}/rotating/token`, { spec: {} })).status.token);
    await writeFile(tokenFile, tokens.at(-1)!);
  }
  await reissue();
  onTestFinished(() => k8s.api('DELETE', `${accounts}/rotating`));
  const account = { kind: 'ServiceAccount', namespace: 'default', name: 'rotating' };
  const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
  onTestFinished(await grant(k8s.api, 'fairlead-test-rotating', account, rules));
  const config = parse(await readFile(k8s.ccmKubeconfig, 'utf8'));
  config.users[0].user = { tokenFile };
  await writeFile(kubeconfig, JSON.stringify(config));

  const program = start(`--kubeconfig=${kubeconfig}`, '-v=4');
  await expectToServe('before');
  await reissue();
  await logged(program, 'status=401');
  await expectToServe('after');
  expect((await k8s.api('GET', LEASE)).spec.leaseTransitions).toBe(0);
  expect((await program.stop()).code).toBe(0);
  for (const token of tokens) expect(program.output()).not.toContain(token);
});

test('the Lease and the watches outlast a restart of the API server', async () => {
  const program = start('--leader-elect-lease-duration=3m', '--leader-elect-renew-deadline=2m');
  await expectToServe('before');
  await rig('kubernetes', 'down');
  await rig('kubernetes', 'up');
  const address = await expectToServe('after');
  await k8s.deleteService('before');
  await k8s.createNode(cloud.addNode());
  await eventually('the new member', () => backends(address).length === 4);
  const { renewTime } = (await k8s.api('GET', LEASE)).spec;
  await eventually('a renewal', async () => (await k8s.api('GET', LEASE)).spec.renewTime !== renewTime);
  expect((await program.stop()).code).toBe(0);
});

test('after a restore of etcd the leader, and then the standby, work from what the cluster now holds', async () => {
  const flags = ['--leader-elect-lease-duration=3m', '--leader-elect-renew-deadline=2m'];
  const leader = start(...flags);
  const address = await expectToServe('web');
  const standby = start(...flags);
  await logged(standby, 'another replica leads');
  const port = Number(new URL(k8s.server).port);
  const [snapshot, data, peer] = [
    join(dirname(cloudConfig), 'snapshot'),
    join(rigDirectory('kubernetes'), 'etcd'),
    `http://127.0.0.1:${port + 2}`,
  ];
  const etcdctl = join(await rig('kubernetes', 'install'), 'etcdctl');
  await run(etcdctl, [`--endpoints=http://127.0.0.1:${port + 1}`, 'snapshot', 'save', snapshot], { env: {} });

  // Enough history that the restored server does not reach the old revision again during the test.
  const [first, second] = cloud.nodes().map(({ metadata }) => `/api/v1/nodes/${metadata.name}`);
  for (let edit = 0; edit < 400; edit++)
    await k8s.api('PATCH', first!, { metadata: { annotations: { edit: `${edit}` } } });
  await k8s.api('DELETE', second!);
  await eventually('the member to go', () => backends(address).length === 2);

  await rig('kubernetes', 'down');
  await rm(data, { recursive: true });
  const cluster = [`--initial-cluster=default=${peer}`, `--initial-advertise-peer-urls=${peer}`];
  await run(etcdctl, ['snapshot', 'restore', snapshot, `--data-dir=${data}`, ...cluster], { env: {} });
  await rig('kubernetes', 'up');
  await eventually('the member to come back', () => backends(address).length === 3);
  await leader.stop();
  await logged(standby, ' leading');
  await k8s.createNode(cloud.addNode());
  await eventually('the new member', () => backends(address).length === 4);
});

test('an annotation that a person applied is never rewritten, and our own is', async () => {
  const key = 'loadbalancer.openstack.org/load-balancer-address';
  const annotationOf = async (name: string) => (await k8s.getService(name)).metadata.annotations[key];
  const file = join(dirname(cloudConfig), 'service.json');
  const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
  await writeFile(
    file,
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'theirs', annotations: { [key]: '192.0.2.1' } },
      spec,
    }),
  );
  await k8s.kubectl('apply', '--server-side', '-f', file);
  await k8s.api(
    'POST',
    '/api/v1/namespaces/default/services?fieldManager=openstack-cloud-controller-manager',
    { metadata: { name: 'inherited', annotations: { [key]: '192.0.2.2' } }, spec },
  );
  start();
  const [, address] = await Promise.all(['theirs', 'inherited'].map((name) => k8s.addressOf(name)));
  expect([await annotationOf('theirs'), await annotationOf('inherited')]).toEqual(['192.0.2.1', address]);
  const { managedFields } = (await k8s.getService('inherited')).metadata;
  expect(managedFields.filter((entry: object) => JSON.stringify(entry).includes(key))).toMatchObject([
    { manager: 'fairlead', subresource: 'status' },
  ]);
  await k8s.kubectl('apply', '--server-side', '-f', file);
});

test("a Local Service's members follow its EndpointSlice, and a pod's readiness gate opens", async () => {
  const rules = [
    { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['list', 'watch'] },
    { apiGroups: [''], resources: ['pods'], verbs: ['list', 'watch'] },
    { apiGroups: [''], resources: ['pods/status'], verbs: ['patch'] },
  ];
  onTestFinished(await grant(k8s.api, 'fairlead-test-pods', CCM_USER, rules));
  const [pod, slice, account] = [
    '/api/v1/namespaces/default/pods',
    '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices',
    '/api/v1/namespaces/default/serviceaccounts',
  ];
  for (const collection of [pod, slice, account])
    onTestFinished(() => k8s.api('DELETE', `${collection}/web`));
  const endpointOn = (index: number, ready: boolean) => ({
    addresses: [`10.244.${index}.5`],
    nodeName: cloud.nodes()[index]!.metadata.name,
    conditions: { ready, serving: ready },
    targetRef: { kind: 'Pod', name: ready ? 'old' : 'web' },
  });
  const metadata = { name: 'web', labels: { 'kubernetes.io/service-name': 'web' } };
  await k8s.api('POST', slice, {
    metadata,
    addressType: 'IPv4',
    ports: [{ port: 8080 }],
    endpoints: [endpointOn(0, true)],
  });
  const program = start();
  await k8s.createService('web', { externalTrafficPolicy: 'Local' });
  const address = await k8s.addressOf('web');
  const servesOnly = (index: number) =>
    backends(address)
      .map((backend) => backend.split(':')[0])
      .join() === cloud.nodes()[index]!.status!.addresses![0]!.address;
  expect(servesOnly(0)).toBe(true);

  await k8s.api('POST', account, { metadata: { name: 'web' } });
  const readinessGates = [{ conditionType: 'fairlead/in-service' }];
  await k8s.api('POST', pod, {
    metadata,
    spec: { serviceAccountName: 'web', readinessGates, containers: [{ name: 'web', image: 'none' }] },
  });
  await k8s.api('PATCH', `${slice}/web`, { endpoints: [endpointOn(0, true), endpointOn(1, false)] });
  const conditions = [{ type: 'ContainersReady', status: 'True' }];
  await k8s.api('PATCH', `${pod}/web/status`, { status: { phase: 'Running', conditions } });
  const conditionsNow = async () => (await k8s.api('GET', `${pod}/web`)).status.conditions;
  await eventually('the gate to open', async () => (await conditionsNow()).length === 2);
  expect(await conditionsNow()).toContainEqual(
    expect.objectContaining({ type: 'fairlead/in-service', status: 'True', reason: 'InService' }),
  );

  await k8s.api('PATCH', `${slice}/web`, { endpoints: [endpointOn(1, true)] });
  await eventually('the traffic to move', () => servesOnly(1));
  expect(program.output()).not.toMatch(/forbidden|cannot |does not allow/i);
});

test('the watches and the Lease outlast connections that go silent', async () => {
  const proxy = await startProxy(Number(new URL(k8s.server).port));
  onTestFinished(proxy.close);
  const program = start(`--master=https://127.0.0.1:${proxy.port}`);
  await expectToServe('before');
  proxy.silence();
  await expectToServe('after');
  expect(program.output()).toContain('a watch failed');
  expect(program.child.exitCode).toBeNull();
});

describe('with two replicas', () => {
  async function startPair(flags: string[]) {
    const leader = start(...flags);
    await expectToServe('before');
    const standby = start(...flags);
    await logged(standby, 'another replica leads');
    return { leader, standby };
  }

  test('SIGTERM hands over a Lease that is far from expiring, with no write to the cloud', async () => {
    const { leader, standby } = await startPair(['--leader-elect-lease-duration=1h']);
    const { writes } = cloud.stats();
    expect((await leader.stop()).code).toBe(0);
    await eventually('the standby to lead', () => /\bleading\b/.test(standby.output()));
    await expectToServe('after');
    expect(cloud.stats().writes).toBe(2 * writes);
    expect((await k8s.api('GET', LEASE)).spec.leaseTransitions).toBe(1);
  });

  test('the standby finishes what a killed leader began, with no duplicate', async () => {
    const { leader } = await startPair(SHORT_LEASE);
    const each = cloud.stats().resources - emptyCloud;
    cloud.intercept(({ kind }) => void (kind === 'write' && leader.child.kill('SIGKILL')));
    await Promise.all(['a', 'b', 'c'].map(expectToServe));
    expect(cloud.stats().resources - emptyCloud).toBe(4 * each);
    expect(leader.child.signalCode).toBe('SIGKILL');
  });

  test('a leader that was paused in mid-create, past its Lease, writes nothing more and exits', async () => {
    const { leader } = await startPair(SHORT_LEASE);
    cloud.intercept(({ kind }) => {
      if (kind !== 'write') return undefined;
      cloud.intercept(undefined);
      leader.child.kill('SIGSTOP');
      return undefined;
    });
    await expectToServe('during');
    await k8s.deleteService('before');
    const state = async () => [
      cloud.stats().writes,
      (await k8s.getService('during')).metadata.resourceVersion,
      (await k8s.api('GET', LEASE)).spec.holderIdentity,
    ];
    const settled = await state();
    leader.child.kill('SIGCONT');
    expect((await leader.exited).code).toBe(1);
    expect(leader.output()).toContain('lost the Lease');
    expect(await state()).toEqual(settled);
  });
});
