// Follows docs/runbooks/gitops.md, with its own files and commands.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CHART, DEPLOY, helm } from '../deploy/tools.ts';
import { eventually } from '../support/kubernetes.ts';
import { FAIRLEAD, startController, startProgram } from '../support/program.ts';
import { useEstate } from './support.ts';

const estate = await useEstate();
const { kubernetes, cloudConfig } = estate;
const { api, kubectl } = kubernetes;
const folder = await mkdtemp(join(tmpdir(), 'fairlead-gitops-'));
const file = (name: string) => join(folder, name);
const target = ['--kubeconfig', kubernetes.kubeconfig, '--namespace=kube-system'];

const runbook = await readFile(join(DEPLOY, '../docs/runbooks/gitops.md'), 'utf8');
for (const [, name, text] of runbook.matchAll(/```yaml\n +# (\S+)\n(.*?) +```/gs))
  await writeFile(file(name), text.replace(/^ {3}/gm, ''));
const services = ['-f', file('services.yaml')];

afterAll(async () => {
  await helm('uninstall', 'fairlead', ...target);
  await Promise.all([estate.close(), rm(folder, { recursive: true })]);
});

test('two tenants share an address with no id in their files, and a third may not go public', async ({
  onTestFinished,
}) => {
  await estate.configure();
  const before = await estate.inventory();
  for (const name of ['edge', 'shop'])
    await api('POST', '/api/v1/namespaces', { metadata: { name } }).catch(() => {});
  await helm('upgrade', '--install', 'fairlead', CHART, '--values', file('values.yaml'), ...target);
  const stranger = { metadata: { name: 'web' }, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } };
  await eventually('the policy', () =>
    api('POST', '/api/v1/namespaces/default/services?dryRun=All', stranger).then(
      () => false,
      (error) => /policy\.public/.test(error.message),
    ),
  );

  const deployment = await api('GET', '/apis/apps/v1/namespaces/kube-system/deployments/fairlead');
  const flags = deployment.spec.template.spec.containers[0].args.filter((arg) =>
    arg.startsWith('--cluster-'),
  );
  const plan = () =>
    startProgram([
      ...[...FAIRLEAD, 'plan', ...services, ...flags, '--cloud-provider=openstack'],
      ...[`--cloud-config=${cloudConfig}`, `--kubeconfig=${kubernetes.kubeconfig}`],
    ]).exited;
  const preview = await plan();
  expect(preview.code, preview.stdout + preview.stderr).toBe(2);

  const login = parse(await readFile(kubernetes.ccmKubeconfig, 'utf8'));
  login.users[0].user.token = await kubernetes.tokenOf('kube-system', 'fairlead');
  await writeFile(file('kubeconfig'), JSON.stringify(login));
  const controller = startController({
    ...{ provider: 'openstack', cloudConfig, kubeconfig: file('kubeconfig') },
    flags: [...flags, '--controllers=service'],
  });
  onTestFinished(() => controller.stop().then(() => {}));

  await kubectl('apply', '--server-side', ...services);
  await kubectl('wait', ...services, '--for=condition=LoadBalancerReady', '--timeout=4m');
  const live = async () => JSON.parse(await kubectl('get', ...services, '--output=json')).items;
  const [owner, guest] = await live();
  expect(guest.status.loadBalancer).toEqual(owner.status.loadBalancer);
  expect(await estate.cloud.octavia.loadBalancers.all()).toHaveLength(1);

  // A second sync neither conflicts with what the controller wrote nor removes it.
  await kubectl('apply', '--server-side', ...services);
  expect((await live()).map(({ metadata }) => metadata.annotations)).toEqual(
    [owner, guest].map(({ metadata }) => metadata.annotations),
  );
  const settled = await plan();
  expect(settled.code, settled.stdout + settled.stderr).toBe(0);

  await kubectl('delete', ...services, '--timeout=4m');
  expect(await estate.inventory()).toEqual(before);
});
