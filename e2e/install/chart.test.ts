import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { requiredPermissions, type Permission } from '@fairlead/controller';
import { format, resolveConfig } from 'prettier';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { CHART, DEPLOY, helm, objectsIn, PROVIDERS, tool } from '../deploy/tools.ts';
import { PROGRAM, ROOT, run } from './support.ts';

const HEADER =
  '# Generated from the chart by `npm run test:install -- chart --update`. See docs/install.md.\n';

function template(values: object): Promise<string> {
  const settings = Object.entries({ provider: 'openstack', ...values });
  const flags = settings.map(([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`);
  return helm('template', 'fairlead', CHART, '--namespace=kube-system', ...flags);
}

async function render(values: object = {}) {
  const objects = objectsIn(await template(values));
  const of = (kind: string) => objects.find((object) => object.kind === kind);
  const pod = of('Deployment').spec.template.spec;
  return { objects, of, pod, container: pod.containers[0] };
}

test.each(PROVIDERS)("the plain manifest for %s is the chart's", async (provider) => {
  const filepath = join(DEPLOY, 'manifests', `${provider}.yaml`);
  const text = HEADER + (await template({ provider })).replace(/^---\n/, '').replace(/^# Source: .*\n/gm, '');
  await expect(await format(text, { ...(await resolveConfig(filepath)), filepath })).toMatchFileSnapshot(
    filepath,
  );
});

test("the chart is clean, and has the program's version", async () => {
  await helm('lint', '--strict', CHART, '--set=provider=azure');
  const { version } = PROGRAM;
  expect(parse(await helm('show', 'chart', CHART))).toMatchObject({ version, appVersion: version });
});

test.each<any>([
  {},
  ...['service', 'cloud-node', 'cloud-node-lifecycle', 'route'].map((name) => ({ controllers: [name] })),
  { controllers: ['node-ipam'], clusterCidr: '10.244.0.0/16' },
  { loadBalancerClass: 'example.com/fairlead' },
  { loadBalancerClass: 'load-balancers.a-rather-long-domain.example.com/Inner_Net' },
])('grants exactly what the controller needs, with %j', async (values) => {
  const granted = (await render(values)).objects.flatMap(({ metadata, rules = [] }) =>
    rules.flatMap(({ apiGroups, resources, resourceNames = [], verbs }: any) =>
      verbs.map((verb: string) => [apiGroups, resources, verb, metadata.namespace, resourceNames].join(' ')),
    ),
  );
  const line = ({ group, resource, subresource, verb, namespace, name }: Permission) =>
    [group, subresource ? `${resource}/${subresource}` : resource, verb, namespace, name].join(' ');
  expect(granted.sort()).toEqual(
    requiredPermissions({ ...values, serving: true, podRanges: values.clusterCidr && { clusterCidrs: [] } })
      .map(line)
      .sort(),
  );
});

test('a pod can start on the one node of a new cluster, and be replaced there', async () => {
  const { of, pod, container } = await render();
  expect(pod).toMatchObject({ hostNetwork: true, dnsPolicy: 'Default' });
  for (const key of [
    'node.cloudprovider.kubernetes.io/uninitialized',
    'node.kubernetes.io/not-ready',
    'node.kubernetes.io/network-unavailable',
    'node-role.kubernetes.io/control-plane',
  ])
    expect(pod.tolerations).toContainEqual({ key, operator: 'Exists' });
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe'])
    expect(container[probe].httpGet.host).toBe('127.0.0.1');
  expect(container.ports).toMatchObject([{ hostPort: 10258 }]);
  expect(of('Deployment').spec.strategy.rollingUpdate).toEqual({ maxSurge: 0, maxUnavailable: '100%' });
});

test.each([
  [{}, '127.0.0.1', '127.0.0.1'],
  [{ 'monitoring.enabled': true }, '0.0.0.0', '127.0.0.1'],
  [{ hostNetwork: false }, '0.0.0.0', undefined],
])('with %j it binds %s, where the probes find it', async (values, address, probed) => {
  const { container } = await render(values);
  expect(container.args).toContain(`--bind-address=${address}`);
  expect(container.livenessProbe.httpGet.host).toBe(probed);
});

test('takes a provider of your own', async () => {
  const { pod, container } = await render({ provider: '@acme/fairlead' });
  expect(container.args.slice(0, 2)).toEqual([
    '--cloud-provider=@acme/fairlead',
    '--cloud-config=/etc/config/cloud.conf',
  ]);
  expect(pod.volumes[0].secret.secretName).toBe('cloud-config');
});

test('without the readiness gate, grants nothing on pods', async () => {
  expect(await template({ readinessGate: false })).not.toMatch(/resources: \[pods/);
});

test("the pod runs as the image's user, on a read-only root", async () => {
  const { pod, container } = await render();
  const { runAsUser, runAsGroup } = pod.securityContext;
  expect(await readFile(join(ROOT, 'deploy/Containerfile'), 'utf8')).toContain(
    `\nUSER ${runAsUser}:${runAsGroup}\n`,
  );
  expect(container.securityContext.readOnlyRootFilesystem).toBe(true);
});

test('every addition lands in its place', async () => {
  const [labels, mount] = [{ team: 'net' }, { name: 'ca', mountPath: '/ca' }];
  const { of, pod, container } = await render({
    ...Object.fromEntries(
      ['podLabels', 'podAnnotations', 'serviceAccountAnnotations', 'nodeSelector'].map((key) => [
        key,
        labels,
      ]),
    ),
    clusterCidr: '10.244.0.0/16,fd00::/56',
    clusterId: 'blue',
    adoptFrom: ['red', 'green'],
    warmLoadBalancers: 2,
    tolerations: [{ operator: 'Exists' }],
    extraArgs: ['--v=4'],
    extraEnv: [{ name: 'A', value: 'b' }],
    extraVolumes: [{ name: 'ca', configMap: { name: 'ca' } }],
    extraVolumeMounts: [mount],
    extraTolerations: [{ key: 'mine', operator: 'Exists' }],
    image: { repository: 'example.com/fairlead', tag: 'edge', pullSecrets: ['pull'] },
    cloudConfig: { secretName: 'mine', key: 'my.conf' },
    monitoring: { enabled: true, prometheusOperator: true, dashboard: true, labels },
  });
  const args = [
    '--cloud-config=/etc/config/my.conf',
    '--cluster-cidr=10.244.0.0/16,fd00::/56',
    '--cluster-id=blue',
    '--adopt-from=red,green',
    '--warm-load-balancers=2',
    '--v=4',
  ];
  expect(container).toMatchObject({
    image: 'example.com/fairlead:edge',
    args: expect.arrayContaining(args),
    env: [{ name: 'A' }],
    volumeMounts: [{ name: 'cloud-config' }, mount],
  });
  expect(pod).toMatchObject({
    nodeSelector: { ...labels, 'kubernetes.io/os': 'linux' },
    imagePullSecrets: [{ name: 'pull' }],
    volumes: [{ secret: { secretName: 'mine' } }, { name: 'ca' }],
  });
  expect(pod.tolerations.slice(-2)).toEqual([{ operator: 'Exists' }, { key: 'mine', operator: 'Exists' }]);
  expect(of('Deployment').spec.template.metadata).toMatchObject({ labels, annotations: labels });
  expect(of('ServiceAccount').metadata.annotations).toEqual(labels);
  expect(of('ServiceMonitor').metadata.labels).toMatchObject(labels);
  expect(of('Service').metadata.labels[of('ServiceMonitor').spec.jobLabel]).toBe('fairlead');
  expect(of('PrometheusRule').spec).toEqual(parse(await readFile(join(CHART, 'files/alerts.yaml'), 'utf8')));
  expect(JSON.parse(of('ConfigMap').data['fairlead.json']).title).toBe('Fairlead');
});

test.each([
  [{ provider: '' }, 'provider'],
  [{ controllers: ['node-ipam'] }, 'needs clusterCidr'],
  [{ clustername: 'typo' }, 'clustername'],
  [{ apiServer: 'http://192.0.2.1' }, 'apiServer'],
  [{ 'policy.public.namespaces': ['team-*'] }, 'namespaces'],
  [{ 'policy.pin.namespace': ['web'] }, 'namespace'],
  [{ maxUnavailable: 0 }, 'maxUnavailable'],
  [{ 'monitoring.prometheusOperator': true }, 'needs monitoring.enabled'],
])('refuses %j', (values, cause) =>
  expect(template(values)).rejects.toThrow(new RegExp(`Error: .*${cause}`, 's')),
);

test('the workflows pass actionlint', async () => {
  expect(await run(ROOT, await tool('actionlint'))).toBe('');
});
