import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { eventually, useKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { FAIRLEAD, startProgram } from '../support/program.ts';
import { rig, rigDirectory } from '../support/rigs.ts';
import { annotated, INTERNAL, useEstate, type Estate } from './support.ts';

const RESTORED = ['web', 'private', 'third', 'fourth'];

/** Its cluster is the new one. */
let estate: Estate;
let old: Kubernetes;
let before: string[];
let directory: string;
let runbooks: string;
let programs: string;
let oldId = '';
let controllerFlags: string[] = [];

beforeAll(async () => {
  [estate, old] = await Promise.all([useEstate(), useKubernetes('second-kubernetes')]);
  await Promise.all([old.reset(), estate.configure()]);
  before = await estate.inventory();
  directory = await mkdtemp(join(tmpdir(), 'fairlead-runbooks-'));
  programs = await rig('kubernetes', 'install');
  const read = (name: string) =>
    readFile(join(import.meta.dirname, `../../docs/runbooks/${name}.md`), 'utf8');
  runbooks = (await read('restore')) + (await read('stuck'));
});
beforeEach(({ onTestFailed }) => onTestFailed(() => console.log(estate.output())));
afterAll(() => Promise.all([estate.close(), old.reset(), rm(directory, { recursive: true })]));

/** Runs the runbooks' code block that holds `words`, as it is written, and answers yes to a question. */
async function follow(words: string, { kubeconfig } = estate.kubernetes, expectedCode = 0): Promise<string> {
  const blocks = [...runbooks.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);
  const found = blocks.filter((block) => block.includes(words));
  expect(found).toHaveLength(1);
  const flags = [
    '--cloud-provider=openstack',
    `--cloud-config=${estate.cloudConfig}`,
    `--kubeconfig=${kubeconfig}`,
    ...controllerFlags,
  ];
  const script = `cd ${directory}
    fairlead() { ${FAIRLEAD.join(' ')} "$1" ${flags.join(' ')} "\${@:2}" <<<y; }
    kubectl() { ${programs}/kubectl --kubeconfig=${kubeconfig} "$@"; }
    ${found[0]}`;
  const { code, stdout, stderr } = await startProgram(['bash', '-ec', script], {
    HOME: directory,
    old_id: oldId,
  }).exited;
  expect(code, stdout + stderr).toBe(expectedCode);
  return stdout;
}

const addresses = (cluster: Kubernetes) => Promise.all(RESTORED.map((name) => cluster.addressOf(name)));
/** By name, since an id annotation that came from a manifest is never rewritten. */
const balancerId = async (name: string) =>
  (await estate.cloud.octavia.loadBalancers.all({ name: `kube_service_kubernetes_default_${name}` }))[0].id;
const isReady = async (name: string) =>
  (await estate.kubernetes.getService(name)).status.conditions?.[0].status === 'True';

async function deleteBalancer(id: string) {
  const { loadBalancers } = estate.cloud.octavia;
  await loadBalancers.delete(id, { query: { cascade: true } });
  await eventually('the load balancer to go', async () => !(await loadBalancers.find(id)));
}

test('restore: a new cluster takes the addresses from a backup, and the rest is deleted', async () => {
  await estate.addNode(2, old);
  const doomed = estate.start({ cluster: old });
  const ranges = { loadBalancerSourceRanges: ['192.0.2.0/24'] };
  await Promise.all([
    old.createService('private', ranges, annotated({ [INTERNAL]: 'true' })),
    ...['web', 'third', 'fourth', 'forgotten'].map((name) => old.createService(name)),
  ]);
  const [served] = await Promise.all([addresses(old), old.addressOf('forgotten')]);
  oldId = await follow('kubectl get service kubernetes', old);
  await writeFile(
    join(directory, 'services.yaml'),
    await old.kubectl('get', 'service', ...RESTORED, '-oyaml'),
  );
  await doomed.stop('SIGKILL');

  const listed = await follow('fairlead list');
  for (const text of [oldId, 'default/forgotten', ...served]) expect(listed).toContain(text);
  const planned = await follow('fairlead plan', estate.kubernetes, 2);
  for (const name of RESTORED) expect(planned).toContain(`TAKES OVER from Service default/${name} `);

  controllerFlags = [`--adopt-from=${oldId}`];
  const adopting = estate.start({ flags: controllerFlags });
  await follow('kubectl apply');
  expect(await addresses(estate.kubernetes)).toEqual(served);
  expect((await estate.treeOf('private')).ports['TCP:80']).toMatchObject({
    listener: { allowed_cidrs: ranges.loadBalancerSourceRanges },
    members: estate.nodeAddresses.slice(0, 2).sort(),
  });

  expect(await follow('fairlead gc --all')).toContain('default/forgotten');
  const left = await estate.cloud.octavia.loadBalancers.all();
  expect(left.map(({ id }) => id)).toEqual(
    expect.arrayContaining(await Promise.all(RESTORED.map(balancerId))),
  );
  expect(left.filter(({ name }) => name.endsWith('_forgotten'))).toEqual([]);
  await adopting.stop();
  controllerFlags = [];
});

test('stuck: one in ERROR is named, and after a delete it is rebuilt on its floating IP', async () => {
  const [id, address] = await Promise.all([balancerId('web'), estate.kubernetes.addressOf('web')]);
  const noCapacity = join(rigDirectory('openstack'), 'no-capacity');
  await writeFile(noCapacity, '');
  try {
    const path = `/lbaas/loadbalancers/${id}/failover`;
    await estate.admin.request('load-balancer', { method: 'PUT', path, operation: 'failover' });
    const status = async () => (await estate.cloud.octavia.loadBalancers.get(id)).provisioning_status;
    await eventually('the failover to fail', async () => (await status()) === 'ERROR');
  } finally {
    await rm(noCapacity);
  }
  estate.start();
  await estate.told('web', /is in ERROR/);
  // The last command is doctor, which exits with 1 when it finds an error.
  const told = await follow('fairlead status --problems', estate.kubernetes, 1);
  expect(told).not.toMatch(/it asks for/);
  expect(told).toMatch(/1 in the cloud: default\/web.*SyncLoadBalancerFailed.*✗ services +default\/web/s);

  await deleteBalancer(id);
  await follow('retry=');
  await eventually('the rebuild', () => isReady('web'));
  expect(await balancerId('web')).not.toBe(id);
  expect(await estate.kubernetes.addressOf('web')).toBe(address);
});

test('stuck: a held rebuild goes ahead for the Service that is annotated', async () => {
  await estate.stopAll();
  const address = await estate.kubernetes.addressOf('web');
  await Promise.all(RESTORED.map(async (name) => deleteBalancer(await balancerId(name))));
  estate.start();
  const isHeld = async (name: string) =>
    /Held/.test((await estate.kubernetes.getService(name)).status.conditions[0].reason);
  await eventually('the hold', async () => (await Promise.all(RESTORED.map(isHeld))).every(Boolean));

  await follow('fairlead/rebuild=true');
  expect(await balancerId('web')).toBeDefined();
  expect([await estate.kubernetes.addressOf('web'), await isHeld('third')]).toEqual([address, true]);
});

test('stuck: a Service that will not delete loses its finalizer, and gc leaves nothing', async () => {
  await Promise.all(RESTORED.slice(1).map((name) => estate.kubernetes.deleteService(name)));
  await estate.stopAll();
  await estate.kubernetes.kubectl('delete', 'service', 'web', '--wait=false');
  await follow('"finalizers":null');
  expect(await estate.inventory()).toEqual(before);
});
