import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { simulateAzure } from '@fairlead/simulator/azure';
import { simulateCloudStack } from '@fairlead/simulator/cloudstack';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { Agent, request } from 'undici';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { grant } from '../kubernetes/stock-role.ts';
import { eventually, useKubernetes } from '../support/kubernetes.ts';
import { freePorts } from '../support/ports.ts';
import { FAIRLEAD, startProgram } from '../support/program.ts';
import { shippedQueries, startPrometheus } from './monitoring.ts';
import { CHART, DEPLOY, helm, PROVIDERS } from './tools.ts';

const UNINITIALIZED = { key: 'node.cloudprovider.kubernetes.io/uninitialized', effect: 'NoSchedule' };
const SIMULATORS = { openstack: simulateOpenStack, cloudstack: simulateCloudStack, azure: simulateAzure };

const kubernetes = await useKubernetes();
const { api, kubectl, tokenOf } = kubernetes;
const folder = await mkdtemp(join(tmpdir(), 'fairlead-deploy-'));
const firstPort = await freePorts(PROVIDERS.length + 2);
const ports = Object.fromEntries(PROVIDERS.map((provider, index) => [provider, firstPort + index]));

const ACCOUNTS = '/api/v1/namespaces/default/serviceaccounts';
await api('POST', ACCOUNTS, { metadata: { name: 'prometheus' } });
const scraper = { kind: 'ServiceAccount', name: 'prometheus', namespace: 'default' };
const revoke = await grant(api, 'metrics-reader', scraper, [
  { nonResourceURLs: ['/metrics'], verbs: ['get'] },
]);
const prometheus = await startPrometheus(folder, await tokenOf('default', 'prometheus'), ports);
afterAll(async () => {
  await Promise.all([prometheus.stop(), revoke(), api('DELETE', `${ACCOUNTS}/prometheus`)]);
  await rm(folder, { recursive: true });
});

/** Does the kubelet's part: the Deployment's arguments and service account, but on loopback. */
async function deployed(provider: (typeof PROVIDERS)[number], namespace: string, server?: string) {
  await kubernetes.reset();
  const cloud = await SIMULATORS[provider]({ nodes: 1, delayMs: 10 });
  onTestFinished(async () => void (await Promise.all([cloud.close(), kubernetes.reset()])));
  const pod = (await api('GET', `/apis/apps/v1/namespaces/${namespace}/deployments/fairlead`)).spec.template
    .spec;
  await api('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, {
    metadata: { name: 'trial' },
    spec: pod,
  });

  const kubeconfig = parse(await readFile(kubernetes.ccmKubeconfig, 'utf8'));
  kubeconfig.clusters[0].cluster.server = server;
  kubeconfig.users[0].user.token = await tokenOf(namespace, pod.serviceAccountName);
  await writeFile(join(folder, 'kubeconfig'), JSON.stringify(kubeconfig));
  await writeFile(join(folder, 'cloud-config'), cloud.cloudConfig);
  const [container] = pod.containers;

  function start(port: number) {
    const local = [
      `--cloud-config=${folder}/cloud-config`,
      '--bind-address=127.0.0.1',
      `--secure-port=${port}`,
      // A sweep counts the members.
      '--drift-interval=2s',
    ];
    const env = { ...cloud.env, KUBECONFIG: join(folder, 'kubeconfig') };
    const replica = startProgram([...FAIRLEAD, ...container.args, ...local], env);
    onTestFinished(async ({ task }) => {
      await replica.stop();
      if (task.result?.state === 'fail') console.error(replica.output());
    });
    return {
      ...replica,
      says: (word: string) => eventually(word, () => replica.output().includes(` ${word} `)),
    };
  }
  return { cloud, container, start };
}

test.each(PROVIDERS)(
  'the manifest for %s brings up a new cluster, and feeds the alerts and the dashboard',
  async (provider) => {
    const manifest = join(DEPLOY, 'manifests', `${provider}.yaml`);
    await kubectl('apply', '--warnings-as-errors', '-f', manifest);
    onTestFinished(async () => void (await kubectl('delete', '-f', manifest)));
    const { cloud, start } = await deployed(provider, 'kube-system', kubernetes.server);
    const { metadata, spec } = cloud.nodes()[0]!;
    await kubernetes.createNode({ metadata: { name: metadata.name }, spec: { taints: [UNINITIALIZED] } });
    const replica = start(ports[provider]!);

    await eventually('the node to be initialised', async () => {
      const node = await api('GET', `/api/v1/nodes/${metadata.name}`);
      return (
        node.spec.providerID === spec?.providerID && !JSON.stringify(node.spec).includes(UNINITIALIZED.key)
      );
    });
    await kubernetes.createService('web');
    const packet = {
      from: '198.51.100.7',
      to: await kubernetes.addressOf('web'),
      port: 80,
      protocol: 'TCP',
    } as const;
    await eventually('traffic', () => cloud.reach(packet).length === 1);

    const queries = await shippedQueries();
    async function withoutData() {
      const results = await Promise.all(queries.map(({ expr }) => prometheus.query(provider, expr)));
      return queries.filter(
        ({ labels }, at) => !results[at]!.some((series) => labels.every((label) => series[label])),
      );
    }
    await expect.poll(withoutData, { interval: 500, timeout: 60_000 }).toEqual([]);
    expect(await prometheus.query(provider, 'rest_client_requests_total{job="fairlead",code="403"}')).toEqual(
      [],
    );
    await kubernetes.deleteService('web');
    expect(replica.output()).not.toMatch(/forbidden|ERROR/i);
  },
);

test('the chart installs in another namespace, with an API address, and its replicas hand over', async () => {
  const target = ['--kubeconfig', kubernetes.kubeconfig, '--namespace=default'];
  const values = `--set=provider=openstack,apiServer=${kubernetes.server},monitoring.enabled=true,monitoring.dashboard=true`;
  await helm('install', 'fairlead', CHART, values, ...target);
  onTestFinished(async () => void (await helm('uninstall', 'fairlead', ...target)));
  // The kubeconfig names no server, so only the chart's argument can.
  const { cloud, container, start } = await deployed('openstack', 'default');
  await kubernetes.createNode(cloud.nodes()[0]!);
  const leader = start(firstPort + 3);
  await leader.says('leading');
  const standby = start(firstPort + 4);
  await standby.says('ready');

  const dispatcher = new Agent({ connect: { rejectUnauthorized: false } });
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
    const { scheme, path } = container[probe].httpGet;
    for (const port of [firstPort + 3, firstPort + 4])
      expect((await request(`${scheme}://127.0.0.1:${port}${path}`, { dispatcher })).statusCode).toBe(200);
  }
  await dispatcher.destroy();

  expect((await leader.stop()).code).toBe(0);
  await kubernetes.createService('web');
  await kubernetes.addressOf('web');
});
