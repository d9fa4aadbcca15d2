import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { simulateCloudStack } from '@fairlead/simulator/cloudstack';
import { afterAll, afterEach, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { eventually, useKubernetes } from '../support/kubernetes.ts';
import { run } from '../support/rigs.ts';
import { podNetwork, startContainer, unpack, type Container } from './container.ts';
import { CHART, DEPLOY, helm } from './tools.ts';

const HOST = 'cloud.fairlead.test';
const ROOT = join(DEPLOY, '..');
const folder = await mkdtemp(join(tmpdir(), 'fairlead-image-'));
const read = (name: string) => readFile(join(folder, name), 'utf8');

// The archive stays in build/, since the release publishes the very one that passed here.
await run('bash', [join(ROOT, '.ci/install-buildah')]);
const built = await run(process.execPath, ['--conditions=fairlead-source', 'scripts/image.ts'], {
  cwd: ROOT,
});
const image = await unpack(built.stdout.trim(), folder);

const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=cloud -addext subjectAltName=DNS:${HOST}`;
await run('openssl', [...request.split(' '), '-keyout', 'key.pem', '-out', 'cert.pem'], { cwd: folder });
const [cert, key] = await Promise.all([read('cert.pem'), read('key.pem')]);

const kubernetes = await useKubernetes();
const cloud = await simulateCloudStack({ nodes: 1, delayMs: 10 });
const relayTo = (url: string) => (socket: Socket) =>
  pipeline(socket, connect(Number(new URL(url).port), '127.0.0.1'), socket, () => {});
const cloudFront = createServer({ cert, key }, relayTo(cloud.url));
const network = await podNetwork(HOST, {
  443: (socket) => cloudFront.emit('connection', socket),
  6443: relayTo(kubernetes.server),
});

const target = ['--kubeconfig', kubernetes.kubeconfig, '--namespace=kube-system'];
await kubernetes.reset();
await helm('install', 'fairlead', CHART, '--set=provider=cloudstack', ...target);
const deployment = await kubernetes.api('GET', '/apis/apps/v1/namespaces/kube-system/deployments/fairlead');
const { containers, serviceAccountName, securityContext } = deployment.spec.template.spec;
const [container] = containers;
const { cluster } = parse(await readFile(kubernetes.kubeconfig, 'utf8')).clusters[0];

afterEach(() => kubernetes.reset());
afterAll(async () => {
  network.close();
  await Promise.all([
    cloud.close(),
    helm('uninstall', 'fairlead', ...target),
    rm(folder, { recursive: true }),
  ]);
});

const TRUSTED = { '/etc/ssl/certs': { 'private-cloud.pem': cert } };

/** The chart's container, with what a kubelet gives it. */
async function startPod({ env, volumes, ...rest }: Container) {
  const pod = await startContainer(image, network.enter, {
    args: container.args,
    ...rest,
    env: { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: '6443', ...env },
    volumes: {
      [container.volumeMounts[0].mountPath]: {
        'cloud-config': cloud.cloudConfig.replace(new URL(cloud.url).origin, `https://${HOST}`),
      },
      '/var/run/secrets/kubernetes.io/serviceaccount': {
        token: await kubernetes.tokenOf('kube-system', serviceAccountName),
        'ca.crt': Buffer.from(cluster['certificate-authority-data'], 'base64').toString(),
        namespace: 'kube-system',
      },
      ...volumes,
    },
  });
  onTestFinished(async ({ task }) => {
    await pod.stop('SIGKILL');
    if (task.result?.state === 'fail') console.error(pod.output());
  });
  const says = (pattern: RegExp) =>
    eventually(String(pattern), () => {
      const found = pattern.exec(pod.output());
      if (!found && pod.child.exitCode !== null) throw new Error('the container exited');
      return found;
    });
  return { ...pod, says };
}

test("it has the chart's name and user, the public authorities, and its licences", async () => {
  expect(image.tags).toEqual([`docker.io/library/${container.image}`]);
  expect(image.config.User).toBe(`${securityContext.runAsUser}:${securityContext.runAsGroup}`);
  expect((await read('root/etc/ssl/certs/ca-certificates.crt')).split('BEGIN').length).toBeGreaterThan(100);
  expect(await read('root/usr/share/doc/fairlead/THIRD-PARTY-LICENSES.txt')).toMatch(
    /==== Node\.js.*\n\nNode\.js is licensed/,
  );
});

test('as a confined PID 1, it finds its cloud by name, serves a Service, and exits 0 on SIGTERM', async () => {
  await kubernetes.createNode(cloud.nodes()[0]!);
  const pod = await startPod({ volumes: TRUSTED });
  await pod.says(/ leading /);
  const status = await pod.proc('status');
  expect(status).toMatch(/^NSpid:.*\t1$/m);
  expect(status).toMatch(/^Uid:(\t65532){4}$/m);
  expect(status).toMatch(/^CapEff:\t0+$/m);
  expect(await pod.proc('mounts')).toMatch(/^\S+ \/ \S+ ro\b/m);

  const [nsenter = '', ...enter] = network.enter;
  for (const { httpGet } of [container.livenessProbe, container.readinessProbe]) {
    const url = `${httpGet.scheme}://${httpGet.host}:${container.ports[0].containerPort}${httpGet.path}`;
    await run(nsenter, [...enter, 'curl', '--fail', '--insecure', '--noproxy', '*', url]);
  }

  await kubernetes.createService('web');
  const to = await kubernetes.addressOf('web');
  await eventually(
    'traffic',
    () => cloud.reach({ from: '198.51.100.7', to, port: 80, protocol: 'TCP' }).length === 1,
  );
  await kubernetes.deleteService('web');

  expect((await pod.signal('SIGTERM')).code).toBe(0);
  expect(pod.output()).not.toMatch(/forbidden|ERROR/i);
});

test('it refuses a cloud whose authority the system lacks', async () => {
  const pod = await startPod({});
  await pod.says(/self-signed certificate/);
  expect(pod.output()).not.toContain(' leading ');
});

test("its heap follows the container's limit, and a crash ends it with 1", async () => {
  const limit = String(120 * 2 ** 20);
  const crash = `process.on('SIGUSR2', () => { throw new Error('heap ' + require('node:v8').getHeapStatistics().heap_size_limit) })`;
  const pod = await startPod({
    env: { NODE_OPTIONS: '--require=/hook/crash.cjs' },
    volumes: {
      ...TRUSTED,
      '/hook': { 'crash.cjs': crash },
      // As the two versions of cgroups show a limit. Nothing enforces it here.
      '/sys/fs/cgroup': {
        'memory.max': limit,
        'memory.high': 'max\n',
        'memory/memory.limit_in_bytes': limit,
        'memory/memory.soft_limit_in_bytes': limit,
      },
    },
  });
  await pod.says(/ leading /);
  const { code, stderr } = await pod.signal('SIGUSR2');
  expect(code).toBe(1);
  const heapMiB = Number(/Error: heap (\d+)/.exec(stderr)?.[1]) / 2 ** 20;
  expect(heapMiB).toBeGreaterThan(48);
  expect(heapMiB).toBeLessThan(80);
});

const flags: string[] = container.args;
const inBash = (path: string) => ({
  command: [
    '/bin/bash',
    '-c',
    `set -o allexport\nif [[ -f /etc/api.env ]]; then source /etc/api.env; fi\nexec ${path} ${flags.join(' ')}`,
  ],
  args: [],
  volumes: { '/etc/pki/ca-trust/extracted/pem': { 'tls-ca-bundle.pem': cert } },
});

test.each<[string, Container]>([
  ["OpenStack's chart and manifests", { args: ['/bin/openstack-cloud-controller-manager', ...flags] }],
  ["a manifest with OpenStack's command", { command: ['/bin/openstack-cloud-controller-manager'] }],
  ["a manifest with CloudStack's command", { command: ['/app/cloudstack-ccm'] }],
  ["Azure's chart, Cluster API and Rancher", { command: ['cloud-controller-manager'] }],
  ['Gardener and kops', { command: ['/usr/local/bin/cloud-controller-manager'] }],
  ['OpenShift', inBash('/bin/azure-cloud-controller-manager')],
])('it starts the way of %s', async (_, way) => {
  const pod = await startPod({ volumes: TRUSTED, ...way });
  await pod.says(/ leading /);
  expect((await pod.signal('SIGTERM')).code).toBe(0);
});
