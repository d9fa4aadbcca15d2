import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Node } from '@fairlead/core';
import { testNode } from '@fairlead/simulator';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { SIMULATOR_NAMES } from '../../apps/ccm/src/simulators.ts';
import { logIn } from '../../packages/simulator/test/openstack/wire/client.ts';
import { eventually, useKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { FAIRLEAD, startController, startProgram } from '../support/program.ts';
import { useOpenStack } from '../support/rigs.ts';

let kubernetes: Kubernetes;
beforeAll(async () => void (kubernetes = await useKubernetes()));
beforeEach(() => kubernetes.reset());
afterAll(() => kubernetes.reset());

interface Site {
  provider: string;
  cloudConfig: string;
  env?: Record<string, string>;
  nodes: Node[];
  /** The cloud has nowhere to keep a mark, so gc only lists. */
  unmarked?: boolean;
  /** How much the cloud holds, asked of the cloud itself. */
  count(): Promise<number>;
}

/** What a new user does: doctor, plan, run, status, list; then a Service goes while the controller is down, and gc. */
async function walk({ nodes, count, unmarked, ...cloud }: Site) {
  const { kubeconfig } = kubernetes;
  async function fairlead(expectedCode: number, ...args: string[]) {
    const flags = [
      `--cloud-provider=${cloud.provider}`,
      `--cloud-config=${cloud.cloudConfig}`,
      ...(args.includes('--all-clusters') ? [] : [`--kubeconfig=${kubeconfig}`]),
    ];
    const { code, stdout, stderr } = await startProgram(
      [...FAIRLEAD, ...args, ...flags, '-o', 'json'],
      cloud.env,
    ).exited;
    expect(code, stdout + stderr).toBe(expectedCode);
    return JSON.parse(stdout);
  }
  await Promise.all(nodes.map(kubernetes.createNode));
  await kubernetes.createService('web');
  const empty = await count();

  await fairlead(0, 'doctor');
  expect((await fairlead(2, 'plan')).summary.create).toBeGreaterThan(0);
  expect(await count()).toBe(empty);

  const controller = startController({ ...cloud, kubeconfig });
  onTestFinished(async () => void (await controller.stop('SIGKILL')));
  const address = await kubernetes.addressOf('web');
  expect((await controller.stop()).code, controller.output()).toBe(0);

  const [, status, untouched] = await Promise.all([
    fairlead(0, 'plan'),
    fairlead(0, 'status', 'default/web'),
    fairlead(0, 'gc', '--delete', '--yes'),
  ]);
  expect(status.services).toMatchObject([{ state: 'ready', addresses: [address] }]);
  expect(JSON.stringify(status.services[0].tree).match(/"member"/g)).toHaveLength(nodes.length);
  expect(untouched.removals).toEqual([]);

  const [own, all] = await Promise.all([fairlead(0, 'list'), fairlead(0, 'list', '--all-clusters')]);
  const row = {
    kind: 'load balancer',
    clusters: [expect.objectContaining({ name: 'kubernetes' })],
    services: ['default/web'],
    addresses: expect.arrayContaining([address]),
    ports: 1,
    createdAt: expect.any(String),
  };
  expect(own.rows).toMatchObject([row]);
  expect(all.rows).toContainEqual(expect.objectContaining(row));
  expect(Math.abs(Date.now() - Date.parse(own.rows[0].createdAt))).toBeLessThan(30 * 60_000);

  await kubernetes.patchService('web', { metadata: { finalizers: null } });
  await kubernetes.deleteService('web');
  const { orphans, suspects } = await fairlead(0, 'gc');
  if (unmarked)
    return expect([orphans, suspects]).toEqual([
      [],
      expect.arrayContaining([expect.objectContaining({ address })]),
    ]);
  expect((await fairlead(0, 'list')).rows).toMatchObject([{ standing: 'orphaned' }]);
  expect(orphans).toMatchObject([{ service: 'default/web' }]);
  expect(orphans[0].resources).toContainEqual(expect.objectContaining({ address }));
  expect(await count()).toBeGreaterThan(empty);
  expect((await fairlead(0, 'gc', '--delete', '--yes')).removals).toMatchObject([{ result: 'deleted' }]);
  expect(await count()).toBe(empty);
}

test.each(SIMULATOR_NAMES)('doctor, plan, run, status, list and gc on simulated %s', async (name) => {
  const dir = await mkdtemp(join(tmpdir(), 'fairlead-walk-'));
  const simulator = startProgram([
    ...FAIRLEAD,
    'simulate',
    name,
    '--dir',
    dir,
    '--nodes',
    '3',
    '--delay',
    '20ms',
  ]);
  onTestFinished(() => simulator.stop().then(() => rm(dir, { recursive: true })));
  await eventually(
    'the simulator',
    () => existsSync(join(dir, 'simulator.json')) || simulator.child.exitCode !== null,
  );
  expect(simulator.child.exitCode, simulator.output()).toBeNull();
  const read = async (file: string) => JSON.parse(await readFile(join(dir, file), 'utf8'));
  const { url, provider, env } = await read('simulator.json');
  await walk({
    provider,
    env,
    cloudConfig: join(dir, 'cloud-config'),
    nodes: (await read('nodes.json')).items,
    unmarked: name === 'lbaas-v1',
    count: async () => (await (await fetch(`${url}/_sim/stats`)).json()).resources,
  });
});

test('doctor, plan, run, status, list and gc on real OpenStack', async () => {
  const env = await useOpenStack();
  const { neutron, octavia } = await logIn(env.OS_AUTH_URL, env.OS_USERNAME, env.OS_PASSWORD);
  const servers = env.RIG_NODE_SERVER_IDS.split(',');
  await walk({
    provider: 'openstack',
    cloudConfig: env.RIG_CLOUD_CONF,
    nodes: env.RIG_NODE_ADDRESSES.split(',').map((address, index) =>
      testNode(`node-${index}`, address, `openstack:///${servers[index]}`),
    ),
    async count() {
      const lists = [
        neutron('GET', '/floatingips'),
        neutron('GET', '/ports'),
        octavia('GET', '/loadbalancers'),
      ];
      const [{ floatingips }, { ports }, { loadbalancers }] = (await Promise.all(lists)).map(
        ({ body }) => body,
      );
      return floatingips.length + ports.length + loadbalancers.length;
    },
  });
});

test("doctor lists what a user without a role lacks, and the real API server's answers decide", async () => {
  const { RIG_CLOUD_CONF } = await useOpenStack();
  const flags = [
    '--cloud-provider=openstack',
    `--cloud-config=${RIG_CLOUD_CONF}`,
    `--kubeconfig=${kubernetes.ccmKubeconfig}`,
  ];
  const { code, stdout } = await startProgram([...FAIRLEAD, 'doctor', ...flags]).exited;
  expect(code).toBe(1);
  expect(stdout).toContain('Add {apiGroups: [""], resources: ["services/status"], verbs: ["patch"]}');
});
