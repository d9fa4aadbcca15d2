import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { FAIRLEAD, startProgram } from '../../../e2e/support/program.ts';
import { simulateAcme } from '../../../examples/custom-cloud/simulator.ts';
import { fairlead, manifest, scratch, world } from './support.ts';

const PROVIDER = join(import.meta.dirname, '../../../examples/custom-cloud/provider.ts');
const NODE = [process.execPath, '--conditions=fairlead-source'];

test.each(['its path', 'main'])('an outside cloud runs under the built program, by %s', async (way) => {
  const [acme, { write }] = [await simulateAcme(), await scratch()];
  onTestFinished(() => acme.close());
  const script = `import { main } from '${pathToFileURL(join(import.meta.dirname, '../dist/index.js'))}';
    import acme from '${pathToFileURL(PROVIDER)}';
    await main({ providers: [acme] });`;
  const program =
    way === 'main'
      ? [await write('main.mjs', script), 'plan', '--cloud-provider=acme']
      : [FAIRLEAD.at(-1)!, 'plan', `--cloud-provider=${PROVIDER}`];
  const nodes = acme.nodes().map((node) => ({ apiVersion: 'v1', kind: 'Node', ...node }));
  const items = [manifest('web'), manifest('bad', {}, { 'acme.example/idle-seconds': 'long' }), ...nodes];
  const files = [
    `--cloud-config=${await write('acme.conf', acme.cloudConfig)}`,
    '-f',
    await write('all.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
  ];
  const { code, stdout, stderr } = await startProgram([...NODE, ...program, ...files]).exited;
  expect([code, stderr]).toEqual([1, '']);
  // The provider has its own copy of core, and its errors keep their fix.
  expect(stdout).toMatch(/default\/bad.*idle-seconds.*fix:.*default\/web\n +\+ create balancer web/s);
});

const secret = (text: string, key = 'cloud-config') => ({
  metadata: { name: 'cloud', namespace: 'kube-system' },
  data: { [key]: Buffer.from(text).toString('base64') },
});

test.each(['octavia', 'cloudstack', 'azure'] as const)(
  'on %s, the config can come from a Secret',
  async (name) => {
    const { cloud, k8s } = await world(name);
    const flags = [
      `--cloud-provider=${cloud.provider}`,
      `--kubeconfig=${k8s.kubeconfigFile}`,
      '--cloud-config-secret-name=cloud',
    ];
    const plan = () => fairlead(['plan', ...flags], { env: cloud.env });
    expect((await plan()).stderr).toContain(
      'Secret kube-system/cloud[cloud-config]: there is no such Secret',
    );
    k8s.applySecret(secret(cloud.cloudConfig, 'other'));
    expect((await plan()).stderr).toContain('no such key; it has other');
    k8s.applySecret(secret(`\ufeff${cloud.cloudConfig}`));
    k8s.applyService(manifest('web'));
    expect(await plan()).toMatchObject({ code: 2 });
  },
);

test('the controller reloads a config that changes in its Secret', async () => {
  const { cloud, k8s } = await world();
  k8s.applySecret(secret(cloud.cloudConfig, 'cloud.conf'));
  const flags = [
    '--cloud-provider=openstack',
    `--kubeconfig=${k8s.kubeconfigFile}`,
    '--secure-port=0',
    '--leader-elect=false',
  ];
  const source = [
    '--cloud-config=',
    '--enable-dynamic-reloading',
    '--cloud-config-secret-name=cloud',
    '--cloud-config-key=cloud.conf',
  ];
  const program = startProgram([...FAIRLEAD, ...flags, ...source]);
  onTestFinished(async () => void (await program.stop('SIGKILL')));
  k8s.applyService(manifest('web'));
  await k8s.addressOf('web');
  k8s.applySecret(secret(`${cloud.cloudConfig}\n# edited\n`, 'cloud.conf'));
  await k8s.until(() => program.output().includes('reloaded the cloud config'));
  expect((await program.stop()).code).toBe(0);
});
