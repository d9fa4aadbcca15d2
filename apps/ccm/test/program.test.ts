import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { FAIRLEAD, startProgram } from '../../../e2e/support/program.ts';
import { SIMULATOR_NAMES } from '../src/simulators.ts';
import { fairlead, manifest, scratch, world } from './support.ts';

function start(args: string[]) {
  const program = startProgram([...FAIRLEAD, ...args]);
  onTestFinished(async () => void (await program.stop('SIGKILL')));
  return program;
}

describe('the controller', () => {
  test('serves a Service, logs JSON without secrets, and hands over on SIGTERM', async () => {
    const { cloud, k8s, flags, reach } = await world();
    const program = start([
      '/bin/openstack-cloud-controller-manager',
      ...flags,
      '--secure-port=0',
      '--logging-format=json',
      '-v=4',
    ]);
    k8s.applyService(manifest('web'));
    expect(reach(await k8s.addressOf('web'))).toHaveLength(3);
    expect(k8s.getLease().spec.holderIdentity).toBeTruthy();

    const { code, stdout, stderr } = await program.stop();
    expect([code, stdout, k8s.getLease().spec.holderIdentity || '']).toEqual([0, '', '']);
    expect(
      stderr
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toContainEqual(expect.objectContaining({ level: 'debug', api: 'openstack' }));
    for (const secret of cloud.secrets()) expect(stderr).not.toContain(secret);
  });

  test('a bad config ends it with file, line and cause, before it takes the Lease', async () => {
    const { k8s, flags, write } = await world();
    const file = await write('cloud.conf', '[LoadBalancer]\n\ncreate-monitor = perhaps\n');
    const { code, stderr } = await fairlead([...flags, '--secure-port=0']);
    expect([code, k8s.getLease()]).toEqual([1, undefined]);
    expect(stderr).toContain(`ERROR ${file}:3: create-monitor: "perhaps" is not true or false`);
  });
});

test('simulate writes its files, answers, and takes simulator.json away when stopped', async () => {
  const { folder, write } = await scratch();
  const dir = join(folder, 'new');
  const read = async (name: string) => JSON.parse(await readFile(join(dir, name), 'utf8'));
  const program = start(['simulate', 'octavia', '--dir', dir, '--nodes', '2', '--delay', '10ms']);
  const { url, ...rest } = await vi.waitFor(() => read('simulator.json'), { timeout: 50_000 });
  expect([url, rest]).toEqual([
    expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
    { provider: 'openstack', env: {} },
  ]);
  expect(await read('nodes.json')).toMatchObject({
    apiVersion: 'v1',
    kind: 'List',
    items: [{ kind: 'Node' }, { kind: 'Node' }],
  });

  const files = [
    '-f',
    join(dir, 'nodes.json'),
    '-f',
    await write('web.json', JSON.stringify(manifest('web'))),
  ];
  expect(
    (
      await fairlead([
        'plan',
        '--cloud-provider=openstack',
        `--cloud-config=${join(dir, 'cloud-config')}`,
        ...files,
      ])
    ).code,
  ).toBe(2);
  expect(await (await fetch(`${url}/_sim/stats`)).json()).toMatchObject({
    requests: expect.any(Number),
    writes: 0,
  });
  expect((await program.stop()).code).toBe(0);
  await expect(read('simulator.json')).rejects.toThrow('ENOENT');
});

describe('demo', () => {
  test.each(SIMULATOR_NAMES)('on %s, traffic follows a node change and nothing is left', async (provider) => {
    const { code, stdout, stderr } = await fairlead(['demo', '--once', '--provider', provider, '--delay=0']);
    expect([code, stderr]).toEqual([0, '']);
    const [, added, removed, afterwards] = /Add (\S+) and remove (\S+)\n(.*)/s.exec(stdout) ?? [];
    expect(afterwards).toContain(`Hello from ${added}`);
    expect(afterwards).not.toContain(`Hello from ${removed}`);
    expect(afterwards).toContain('Nothing is left');
    expect(stdout).not.toContain('\x1b');
  });

  const demoOf = async (...services: object[]) =>
    fairlead([
      'demo',
      '--delay=0',
      '-f',
      await (await scratch()).write('own.json', JSON.stringify(services)),
    ]);

  test("a user's restricted and internal Services are reached from where they allow", async () => {
    const { code, stdout } = await demoOf(
      manifest('office', {
        loadBalancerSourceRanges: ['192.0.2.0/24'],
        ports: [
          { name: 'a', port: 443 },
          { name: 'b', port: 53, protocol: 'UDP' },
        ],
      }),
      manifest('inside', {}, { 'service.beta.kubernetes.io/openstack-internal-load-balancer': 'true' }),
    );
    expect(code).toBe(0);
    expect(stdout).toMatch(/port 443 drops 203.0.113.7.* the client is 192.0.2.0/);
    expect(stdout).toMatch(/port 80 drops 203.0.113.7.* the client is 10\./);
  });

  test('a Service may keep its address, publish a host name and choose its nodes', async () => {
    const annotations = {
      'loadbalancer.openstack.org/keep-floatingip': 'true',
      'loadbalancer.openstack.org/hostname': 'web.example',
      'loadbalancer.openstack.org/node-selector': 'kubernetes.io/hostname=node-1',
    };
    const { code, stdout } = await demoOf(manifest('web', {}, annotations));
    expect([code, new Set(stdout.match(/Hello from \S+/g))]).toEqual([0, new Set(['Hello from node-1'])]);
    expect(stdout).toMatch(/web\.example.*→ 198\.18\..*asked to keep/s);
  });

  test.each([
    [{ loadBalancerIP: 'nonsense' }, /default\/web got no address: .*"nonsense"/],
    [{ allocateLoadBalancerNodePorts: false }, /no traffic got through|got no address/],
    [{ type: 'ClusterIP' }, /no Service of type LoadBalancer/],
  ])('with %j it exits 1', async (spec, message) => {
    expect(await demoOf(manifest('web', spec))).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});
