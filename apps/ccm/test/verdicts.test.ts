import { describe, expect, test } from 'vitest';
import { SIMULATOR_NAMES } from '../src/simulators.ts';
import { fairlead, manifest, world } from './support.ts';

const CLUSTER = { cluster: { name: 'blue', id: 'id-of-blue' } };
const LBAAS = '/load-balancer/v2/lbaas';
const NEUTRON = '/network/v2.0';
const OPENSTACK = 'loadbalancer.openstack.org/';

type World = Awaited<ReturnType<typeof world>>;

const findingsOf = async ({ run }: World, check: string) =>
  (await run('doctor', '-o=json')).json().findings.filter((finding: any) => finding.check === check);

/** The risks that plan gives, having checked that doctor warns of the same. */
async function risksOf(one: World) {
  const { reinstallRisks } = (await one.run('plan', '-o=json')).json();
  const warnings = await findingsOf(one, 'reinstall');
  expect(warnings.map(({ message }: any) => message)).toEqual(
    reinstallRisks.map(({ service, message }: any) => `${service}: ${message}`),
  );
  return reinstallRisks;
}

const isTheirs = (tag: string) => !/^(fairlead-|fl\.)/.test(tag);

function unmarkOpenStack(cloud: any, path: string, key: string) {
  for (const { id, tags } of cloud.call('GET', `${path}/${key}s`)[`${key}s`]) {
    const body = { tags: tags.filter(isTheirs) };
    if (path === LBAAS) cloud.call('PUT', `${path}/${key}s/${id}`, { [key]: body });
    else cloud.call('PUT', `${path}/${key}s/${id}/tags`, body);
  }
}

/** Each leaves the cloud's resources as upstream would have. */
const UNMARK = {
  octavia(cloud: any) {
    unmarkOpenStack(cloud, LBAAS, 'loadbalancer');
    unmarkOpenStack(cloud, NEUTRON, 'floatingip');
  },
  'lbaas-v2'(cloud: any) {
    for (const key of ['port', 'floatingip']) unmarkOpenStack(cloud, NEUTRON, key);
  },
  cloudstack(cloud: any) {
    const lists = {
      PublicIpAddress: 'PublicIpAddresses',
      LoadBalancer: 'LoadBalancerRules',
      FirewallRule: 'FirewallRules',
    };
    for (const [resourcetype, list] of Object.entries(lists)) {
      const items = Object.values(cloud.call(`list${list}`)).find(Array.isArray) ?? [];
      for (const { id, tags } of items)
        if (tags?.length) cloud.call('deleteTags', { resourcetype, resourceids: id });
    }
  },
  azure(cloud: any) {
    const ips = cloud.call('GET', cloud.id('publicIPAddresses', '').replace(/\/$/, '')).value;
    const shared = [cloud.id('loadBalancers', 'blue'), cloud.id('networkSecurityGroups', 'nsg')];
    for (const id of [...ips.map((ip: any) => ip.id), ...shared]) {
      const resource = cloud.call('GET', id);
      const tags = Object.entries(resource.tags ?? {}).filter(([key]) => isTheirs(key));
      cloud.call('PUT', id, { ...resource, tags: Object.fromEntries(tags) });
    }
  },
};

test.each(Object.keys(UNMARK) as (keyof typeof UNMARK)[])(
  'on %s an adoption that only marks takes one line',
  async (name) => {
    const blue = await world(name, CLUSTER);
    await blue.serve(manifest('a'), manifest('b'));
    UNMARK[name](blue.cloud);
    await blue.cloud.settled();
    expect((await blue.run('plan')).stdout).toBe(
      '2 Services: 2 adopted unchanged.\n\nOnly tags would be written.\n',
    );
  },
);

describe.each(SIMULATOR_NAMES)('on %s', (name) => {
  test('doctor and plan refuse the same Services for the same causes, and plan repeats itself', async () => {
    const blue = await world(name, CLUSTER);
    const [ranges, ports] = [['192.0.2.0/24'], [{ port: 80 }, { port: 443 }]];
    const noFloating = { 'service.beta.kubernetes.io/azure-disable-load-balancer-floating-ip': 'true' };
    await blue.serve(manifest('web'), manifest('local', { externalTrafficPolicy: 'Local' }, noFloating));
    blue.k8s.applyService(manifest('typo', { loadBalancerIP: 'nonsense' }));
    blue.k8s.applyService(manifest('ranges', { loadBalancerSourceRanges: ranges }));
    blue.k8s.applyService(
      manifest('ports', { ports: ports.map((port) => ({ ...port, name: `p${port.port}` })) }),
    );
    blue.k8s.applyService(manifest('sctp', { ports: [{ port: 9, protocol: 'SCTP' }] }));
    blue.cloud.tune({ shuffleLists: true });

    const plan = await blue.run('plan', '-o=json');
    const refusals = plan
      .json()
      .services.flatMap(({ service, notices, error }: any) =>
        [...notices.filter(({ level }: any) => level === 'refusal'), ...(error ? [error] : [])].map(
          ({ message }) => `${service}: ${message}`,
        ),
      );
    const doctor = await blue.run('doctor', '-o=json');
    const errors = doctor.json().findings.filter(({ level }: any) => level === 'error');
    expect(refusals).toContainEqual(expect.stringContaining('default/typo'));
    expect(errors.map(({ message }: any) => message)).toEqual(refusals);
    expect([plan.code, doctor.code, plan.json().reinstallRisks]).toEqual([1, 1, []]);
    expect((await blue.run('plan', '-o=json')).stdout).toBe(plan.stdout);

    const file = await blue.write('new.json', JSON.stringify(manifest('new')));
    expect((await blue.run('plan', '-f', file)).stdout).toBe((await blue.run('plan', '-f', file)).stdout);
  });
});

test('plan fails on what doctor finds wrong with the cloud, once something is to be created', async () => {
  const blue = await world('octavia', CLUSTER);
  await blue.write(
    'cloud.conf',
    blue.cloud.cloudConfig.replace('[LoadBalancer]', '[LoadBalancer]\nlb-provider=f6'),
  );
  blue.k8s.applyService(manifest('web'));
  const [{ message }] = await findingsOf(blue, 'provider');
  expect(await blue.run('plan')).toMatchObject({ code: 1, stdout: expect.stringContaining(message) });
});

test("a migration's plan counts what is adopted unchanged, and shows only the rest", async () => {
  const blue = await world('octavia', CLUSTER);
  await blue.serve(...['a', 'b', 'c', 'edited', 'sticky'].map((name) => manifest(name)));
  UNMARK.octavia(blue.cloud);
  await blue.cloud.settled();
  blue.k8s.patchService('edited', { spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } });
  blue.k8s.patchService('sticky', { spec: { sessionAffinity: 'ClientIP' } });

  const { code, stdout } = await blue.run('plan');
  expect([code, stdout]).toEqual([
    2,
    expect.stringMatching(/^5 Services: 4 adopted unchanged, 1 to change\.\n/),
  ]);
  expect(stdout).toMatch(
    /default\/edited .*allowed_cidrs.*next reinstall\n {2}default\/sticky: .*sessionAffinity/s,
  );
  expect(stdout).not.toMatch(/default\/a|fairlead-service/);
  expect((await blue.run('plan', '--detailed')).stdout).toMatch(/default\/a .*fairlead-service/s);
  expect(await risksOf(blue)).toMatchObject([{ service: 'default/sticky' }]);
});

describe('a reinstall', () => {
  test('would release an address that was allocated for a pin, unless it is kept', async () => {
    const blue = await world('cloudstack', CLUSTER);
    const [address] = await blue.serve(manifest('web', { loadBalancerIP: '198.18.0.9' }));
    expect(await risksOf(blue)).toMatchObject([{ message: expect.stringContaining(address!) }]);
    const keep = { 'service.beta.kubernetes.io/cloudstack-load-balancer-keep-ip': 'true' };
    blue.k8s.patchService('web', { metadata: { annotations: keep } });
    expect(await risksOf(blue)).toEqual([]);
  });

  test("would trip on a load balancer's id in the manifest, but not on the one written back", async () => {
    const blue = await world('octavia', CLUSTER);
    await blue.serve(manifest('web'));
    expect(await risksOf(blue)).toEqual([]);
    const [{ id }] = (await blue.run('list', '-o=json')).json().rows;
    const applied = JSON.stringify(manifest('web', {}, { [`${OPENSTACK}load-balancer-id`]: id }));
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': applied };
    blue.k8s.patchService('web', { metadata: { annotations } });
    expect(await risksOf(blue)).toMatchObject([{ fix: expect.stringContaining('Remove the annotation') }]);
  });

  test('would be refused where the config no longer lets it be built', async () => {
    const blue = await world('octavia', CLUSTER);
    await blue.serve(manifest('web'));
    const config = blue.cloud.cloudConfig.replace(/^floating-network-id.*$/m, '');
    await blue.write('cloud.conf', config.replace('[LoadBalancer]', '[LoadBalancer]\nfloating-subnet=gone'));
    expect(await risksOf(blue)).toMatchObject([{ message: expect.stringMatching(/would be refused.*gone/) }]);
  });

  test('of the cluster needs its id, until a flag records it', async () => {
    const { k8s, run, serve } = await world();
    await serve(manifest('web'));
    const flag = `--cluster-id=${k8s.clusterId}`;
    for (const command of ['plan', 'doctor']) {
      expect(await run(command)).toMatchObject({ code: 0, stdout: expect.stringContaining(flag) });
      expect((await run(command, flag)).stdout).not.toContain('reinstall');
    }
  });
});

describe('status', () => {
  test('opens with a summary, blames the cloud for what it holds up, and can show only problems', async () => {
    const blue = await world('octavia', CLUSTER);
    const cloud: any = blue.cloud;
    await blue.serve(manifest('failed'), manifest('stuck'), manifest('well'));
    const [failed, stuck] = (await blue.run('list', '-o=json')).json().rows;
    cloud.failLoadBalancer(failed.id);
    cloud.stickLoadBalancer(stuck.id);
    blue.k8s.patchService('stuck', { spec: { sessionAffinity: 'ClientIP' } });
    blue.k8s.applyService(manifest('new'));
    blue.k8s.applyService(manifest('typo', { loadBalancerIP: 'nonsense' }));

    const { stdout } = await blue.run('status', '--problems');
    expect(stdout.split('\n').slice(0, 4)).toEqual([
      '5 Services: 1 well, 4 problems.',
      '  2 in the cloud: default/failed, default/stuck',
      '  1 waiting for the controller: default/new',
      "  1 in the Service's spec: default/typo",
    ]);
    expect(stdout).toMatch(/cloud has failed .*ERROR.*cloud is still working .*PENDING_UPDATE/s);
    expect(stdout).not.toContain('default/well');
  });

  test('blames the members, and not the cloud, when none answers', async () => {
    const blue = await world('octavia', CLUSTER);
    await blue.serve(manifest('web', { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 }));
    (blue.cloud as any).setLocalEndpoints(32000, []);
    expect((await blue.run('status', '-o=json')).json().services).toMatchObject([
      { state: 'ready', cause: 'members', reason: expect.stringContaining('3 of 3 members are down') },
    ]);
  });

  test('says once that the cloud does not answer', async () => {
    const blue = await world('octavia', CLUSTER);
    await blue.serve(manifest('a'), manifest('b'));
    blue.cloud.intercept(({ path }) =>
      path.includes('/loadbalancers') ? { type: 'fail', status: 503 } : undefined,
    );
    const { code, stdout } = await blue.run('status');
    expect([code, stdout.match(/503/g)]).toEqual([1, ['503']]);
    expect(stdout).toContain('2 in the cloud: default/a, default/b');
  });
});

test.each(['octavia', 'cloudstack', 'azure'] as const)(
  'on %s a guest is planned together with its new host, with or without a cluster',
  async (name) => {
    const blue = await world(name, CLUSTER);
    const guest = (port: number) => manifest('guest', { ports: [{ port }] }, { 'fairlead/join': 'host' });
    async function verdicts(flags: string[], ...items: object[]) {
      const list = { apiVersion: 'v1', kind: 'List', items };
      const file = await blue.write('services.json', JSON.stringify(list));
      const { json } = await fairlead(['plan', ...flags, '-f', file, '-o=json'], { env: blue.cloud.env });
      return json().services.map(({ verdict }: any) => verdict);
    }
    const nodes = blue.cloud.nodes().map((node) => ({ apiVersion: 'v1', kind: 'Node', ...node }));
    for (const flags of [blue.flags, blue.cloudFlags]) {
      expect(await verdicts(flags, guest(25), manifest('host'), ...nodes)).toEqual(['changed', 'changed']);
      expect(await verdicts(flags, guest(80), manifest('host'), ...nodes)).toEqual(['refused', 'changed']);
      const badHost = manifest('host', { loadBalancerIP: 'nonsense' });
      expect(await verdicts(flags, guest(25), badHost, ...nodes)).toEqual(['refused', 'refused']);
    }
  },
);
