import { describe, expect, test, vi } from 'vitest';
import { providers } from '../src/providers/index.ts';
import { fairlead, manifest, world } from './support.ts';

const kubernetesWrites = (k8s: any) =>
  Object.entries(k8s.requestCounts()).filter(([label]) => !/^(get|list|watch)\b|selfsubject/i.test(label));

describe('plan', () => {
  test('exits 2 for changes, 0 once they are made, and writes nothing', async () => {
    const { k8s, cloud, run, serve } = await world();
    k8s.applyService(manifest('web'));
    const first = await run('plan');
    expect(first).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/^1 Service: 1 to change\.\n\ndefault\/web\n {2}\+ .*2 to create/s),
    });
    expect([cloud.stats().writes, kubernetesWrites(k8s)]).toEqual([0, []]);
    await serve(manifest('web'));
    expect(await run('plan', `--cluster-id=${k8s.clusterId}`)).toMatchObject({
      code: 0,
      stdout: 'No change for 1 Service.\n',
    });
  });

  test('shows an edit field by field, and a deletion', async () => {
    const { k8s, run, serve } = await world();
    await serve(manifest('web'), manifest('old'));
    k8s.patchService('web', { spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } });
    k8s.deleteService('old');
    expect((await run('plan')).stdout).toMatch(
      /default\/old .* - delete .*default\/web .* allowed_cidrs: [^\n]* → \["192.0.2.0\/24"\]/s,
    );
    const { services } = (await run('plan', '-o', 'json')).json();
    expect(services).toMatchObject([{ goal: 'absent' }, { goal: 'present', steps: [{ action: 'update' }] }]);
  });

  test('a refusal is exit 1, even with no step', async () => {
    const { cloud, run, serve } = await world('azure');
    await serve(manifest('web', { loadBalancerSourceRanges: ['192.0.2.0/24'] }));
    const azure: any = cloud;
    const id = azure.id('networkSecurityGroups', 'nsg');
    const group = azure.call('GET', id);
    const [{ properties }] = group.properties.securityRules.filter(
      (rule) => rule.properties.access === 'Allow',
    );
    group.properties.securityRules.push({
      name: 'wide',
      properties: { ...properties, priority: 200, sourceAddressPrefix: '*' },
    });
    azure.call('PUT', id, group);
    expect(await run('plan')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/refused: .*the security rule wide .*\n\n1 error\.\n$/s),
    });
  });

  test('flags a step that breaks traffic', async () => {
    const { k8s, run, serve } = await world();
    await serve(manifest('web'));
    k8s.patchService('web', {
      metadata: { annotations: { 'loadbalancer.openstack.org/x-forwarded-for': 'true' } },
    });
    expect((await run('plan')).stdout).toMatch(/listener[^\n]* {2}BREAKS TRAFFIC\n.*would break traffic/s);
  });

  test('shows a release and a takeover, with the address and the owner', async () => {
    const [blue, green] = [await world(), await world()];
    const [address] = await blue.serve(manifest('dns'));
    green.k8s.applyService(manifest('dns'));
    const takeover = await blue.run(
      'plan',
      `--kubeconfig=${green.k8s.kubeconfigFile}`,
      `--adopt-from=${blue.k8s.clusterId}`,
    );
    expect(takeover.stdout).toMatch(
      new RegExp(
        `TAKES OVER from [^\\n]*default/dns[^\\n]*${blue.k8s.clusterId}.*would take something over`,
        's',
      ),
    );
    expect(takeover.stdout).not.toContain('RELEASES');
    blue.k8s.deleteService('dns');
    expect((await blue.run('plan')).stdout).toMatch(
      new RegExp(`RELEASES ${address}.*would release an address`, 's'),
    );
  });

  test("plans a Local Service's members from its EndpointSlices, as the controller does", async () => {
    const { k8s, run, serve } = await world();
    const podOn = (nodeName: string) =>
      k8s.applyEndpointSlice({
        metadata: { name: 'web', labels: { 'kubernetes.io/service-name': 'web' } },
        ports: [{ port: 8080 }],
        endpoints: [{ addresses: ['10.244.0.5'], nodeName }],
      });
    podOn('node-0');
    await serve(manifest('web', { externalTrafficPolicy: 'Local' }));
    expect((await run('plan')).code).toBe(0);
    podOn('node-1');
    expect((await run('plan')).code).toBe(2);
  });

  test('a bad Service is exit 1, holds up no other, and cannot steer the terminal', async () => {
    const { k8s, run } = await world();
    k8s.applyService(manifest('bad', {}, { 'fairlead/paused': '\x1b[2J\x9b31m\u202emaybe' }));
    k8s.applyService(manifest('good', {}, { 'fairlead/\x1b]0;x': '' }));
    const { code, stdout } = await run('plan');
    expect(code).toBe(1);
    expect(stdout).toMatch(/default\/bad\n {2}✗ annotation fairlead\/paused.*fix:.*default\/good\n {2}\+/s);
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  });

  test('-f compares a manifest with its live Service', async () => {
    const { run, serve, write } = await world();
    await serve(manifest('web'));
    const planOf = async (spec: object) =>
      run('plan', '-o=json', '-f', await write('web.json', JSON.stringify(manifest('web', spec))));
    expect((await planOf({})).code).toBe(0);
    expect((await planOf({ sessionAffinity: 'ClientIP' })).json().summary).toMatchObject({
      create: 0,
      update: 1,
      delete: 0,
    });
    expect((await planOf({ type: 'ClusterIP' })).json().services).toMatchObject([{ goal: 'absent' }]);
  });

  test('-f drops an annotation that the last apply set, and no other', async () => {
    const { k8s, run, serve, write } = await world();
    const key = 'service.beta.kubernetes.io/load-balancer-source-ranges';
    const restricted = manifest('web', {}, { [key]: '192.0.2.0/24' });
    await serve(restricted);
    const file = await write('web.json', JSON.stringify(manifest('web')));
    expect((await run('plan', '-f', file)).code).toBe(0);
    k8s.patchService('web', {
      metadata: {
        annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(restricted) },
      },
    });
    expect(await run('plan', '-f', file)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('["192.0.2.0/24"] →'),
    });
  });

  test('-f keeps what kubectl patch set, unless the manifest clears it', async () => {
    const { k8s, run, serve, write } = await world();
    const applied = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(manifest('web')) };
    const patched = { loadBalancerSourceRanges: ['192.0.2.0/24'], sessionAffinity: 'ClientIP' };
    await serve(manifest('web', patched, applied));
    const planOf = async (spec: object) =>
      run('plan', '-f', await write('web.json', JSON.stringify(manifest('web', spec))));
    expect((await planOf({})).code).toBe(0);
    const { stdout } = await planOf({ loadBalancerSourceRanges: null });
    expect(stdout).toContain('["192.0.2.0/24"] →');
    expect(stdout).toContain('0 to create, 1 to update, 0 to delete');
    expect(k8s.requestCounts()['patch services']).toBeUndefined();
  });

  test("-f puts a Service without a namespace in the kubeconfig's", async () => {
    const { k8s, cloudFlags, write } = await world();
    const kubeconfig = await write(
      'kubeconfig',
      k8s.kubeconfig.replace('user: simulator }', 'user: simulator, namespace: shop }'),
    );
    const file = await write('web.json', JSON.stringify(manifest('web')));
    const { json } = await fairlead([
      'plan',
      ...cloudFlags,
      `--kubeconfig=${kubeconfig}`,
      '-f',
      file,
      '-o=json',
    ]);
    expect(json().services).toMatchObject([{ service: 'shop/web' }]);
  });

  test('-f names the Service whose record of the last apply is broken', async () => {
    const { k8s, run, write } = await world();
    k8s.applyService(manifest('web', {}, { 'kubectl.kubernetes.io/last-applied-configuration': '{"cut' }));
    const { stderr } = await run('plan', '-f', await write('web.json', JSON.stringify(manifest('web'))));
    expect(stderr).toContain('of the Service default/web holds no manifest');
  });

  test('-f needs no cluster, and reads standard input', async () => {
    const { cloud, cloudFlags } = await world();
    const items = [manifest('web'), manifest('db', { type: 'ClusterIP' }), ...cloud.nodes()];
    const { code, json } = await fairlead(['plan', ...cloudFlags, '-ojson', '-f', '-'], {
      stdin: JSON.stringify({ kind: 'List', items }),
    });
    expect([code, json()]).toMatchObject([
      2,
      { services: [{ service: 'default/web' }], skipped: ['default/db'] },
    ]);
  });

  test('a backend that tries to write is stopped', async () => {
    const { k8s, cloud, run } = await world();
    const real = await providers.openstack();
    vi.spyOn(providers, 'openstack').mockResolvedValueOnce(async (options) => {
      const opened: any = await real(options);
      opened.loadBalancer.planLoadBalancer = (...args: unknown[]) =>
        opened.loadBalancer.ensureLoadBalancer(...args);
      return opened;
    });
    k8s.applyService(manifest('web'));
    expect(await run('plan')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('this command only reads'),
    });
    expect(cloud.stats().writes).toBe(0);
  });

  test('twenty Services cost about as many requests as two', async () => {
    const { cloud, run, serve } = await world();
    const cost = async () => {
      const before = cloud.stats().requests;
      expect((await run('plan')).code).toBe(0);
      return cloud.stats().requests - before;
    };
    await serve(manifest('a'), manifest('b'));
    const few = await cost();
    await serve(...Array.from({ length: 18 }, (_, index) => manifest(`web-${index}`)));
    expect(await cost()).toBeLessThan(few + 18 * 2);
  });
});

describe('status', () => {
  test('shows a tree from the address to the members, and why a Service is pending', async () => {
    const { k8s, cloud, run, serve } = await world();
    const [address] = await serve(manifest('web'));
    k8s.applyService(manifest('new'));
    k8s.applyService(manifest('bad', { loadBalancerIP: 'nonsense' }));
    const { writes } = cloud.stats();

    expect((await run('status', '-o', 'json')).json().services).toMatchObject([
      {
        service: 'default/bad',
        state: 'pending',
        reason: expect.stringContaining('"nonsense" is not an IP address'),
      },
      {
        service: 'default/new',
        state: 'pending',
        reason: expect.stringContaining('check that it is running'),
      },
      { service: 'default/web', state: 'ready', addresses: [address] },
    ]);
    const { code, stdout } = await run('status', 'web');
    expect(code).toBe(0);
    expect(stdout).toMatch(
      new RegExp(
        `^1 Service: no problem.\n\ndefault/web  ready  ${address}\n.*listener.*pool.*├─ . member.*└─ . member`,
        's',
      ),
    );
    expect(cloud.stats().writes).toBe(writes);
  });

  test('a Service that is not there, or is of another class, is exit 1', async () => {
    const { k8s, run } = await world();
    k8s.applyService(manifest('web', { loadBalancerClass: 'example.com/x' }));
    expect(await run('status', 'shop/web')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no Service shop/web'),
    });
    expect(await run('status', 'web')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--load-balancer-class=example.com/x'),
    });
  });
});

describe('doctor', () => {
  const problems = ({ json }: { json(): any }) => json().findings.filter(({ level }: any) => level !== 'ok');

  test('a sound set-up passes, with no write', async () => {
    const { k8s, cloud, run } = await world();
    expect(await run('doctor')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /config.*credentials.*quota.*rbac.*if the controller runs as another.*0 errors, 0 warnings/s,
      ),
    });
    expect([cloud.stats().writes, kubernetesWrites(k8s)]).toEqual([0, []]);
  });

  test('a bad config and an unreachable cluster are both reported, each with a fix', async () => {
    const { k8s, run, write } = await world();
    const kubeconfig = await write('kubeconfig', k8s.kubeconfig);
    await k8s.close();
    await write('cloud.conf', '[Global]\nauth-url\n');
    const result = await run('doctor', '-o', 'json', `--kubeconfig=${kubeconfig}`);
    expect([result.code, problems(result)]).toMatchObject([
      1,
      [
        { check: 'config', message: expect.stringContaining('cloud.conf:2:'), fix: expect.any(String) },
        { check: 'kubernetes', fix: expect.any(String) },
      ],
    ]);
  });

  test('refused credentials are reported, and not shown', async () => {
    const { cloud, run, write } = await world();
    await write(
      'cloud.conf',
      cloud.secrets().reduce((text, secret) => text.replaceAll(secret, 'planted-secret'), cloud.cloudConfig),
    );
    const result = await run('doctor', '-o', 'json');
    expect(problems(result)).toMatchObject([{ check: 'credentials', level: 'error' }]);
    expect(result.stdout + result.stderr).not.toContain('planted-secret');
  });

  test('a missing right comes with its rule, unless the flags make it needless', async () => {
    const { k8s, run, write } = await world();
    const token = k8s.addUser(
      'ccm',
      ({ resource, verb }: any) => !(resource === 'leases' && verb === 'update'),
    );
    const kubeconfig = `--kubeconfig=${await write('kubeconfig', k8s.kubeconfig.replace(k8s.token, token))}`;
    expect(problems(await run('doctor', '-o', 'json', kubeconfig))).toMatchObject([
      {
        check: 'rbac',
        level: 'error',
        fix: expect.stringContaining('resources: ["leases"], verbs: ["update"]'),
      },
    ]);
    expect((await run('doctor', kubeconfig, '--leader-elect=false')).code).toBe(0);
  });

  test('says what the right to read EndpointSlices would bring, and passes without it', async () => {
    const { k8s, run, write } = await world();
    const token = k8s.addUser('ccm', ({ resource }: any) => resource !== 'endpointslices');
    const result = await run(
      'doctor',
      '-o',
      'json',
      `--kubeconfig=${await write('kubeconfig', k8s.kubeconfig.replace(k8s.token, token))}`,
    );
    const finding = {
      level: 'warning',
      message: expect.stringContaining('only to nodes that have its pods'),
    };
    expect([result.code, problems(result)]).toMatchObject([0, [finding, finding]]);
  });

  test("checks a Node's machine, unless no node controller runs", async () => {
    const { cloud, run } = await world();
    cloud.removeNode('node-0');
    expect(problems(await run('doctor', '-o', 'json'))).toContainEqual(
      expect.objectContaining({ check: 'machines', level: 'error' }),
    );
    expect((await run('doctor', '--controllers=service')).stdout).not.toContain('machines');
  });

  test('the default cluster name is a warning once another cluster shows', async () => {
    const { k8s, run, serve, abandon } = await world();
    await serve(manifest('web'));
    expect(problems(await run('doctor', '-o', 'json', `--cluster-id=${k8s.clusterId}`))).toEqual([]);
    abandon('web');
    expect(problems(await run('doctor', '-o', 'json', '--cluster-id=second'))).toMatchObject([
      { check: 'cluster name', level: 'warning' },
    ]);
    expect(
      problems(await run('doctor', '-o', 'json', '--cluster-id=second', '--cluster-name=second')),
    ).toEqual([]);
  });
});
