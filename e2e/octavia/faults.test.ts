import { randomUUID } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { OPENSTACK_RELEASE, rigDirectory } from '../support/rigs.ts';
import { accessLog, annotated, useEstate, type Estate } from './support.ts';

let estate: Estate;
let before: string[];

beforeAll(async () => {
  estate = await useEstate();
  before = await estate.inventory();
  await estate.configure();
});
afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') console.log(estate.output());
  await estate.stopAll();
});
afterAll(() => estate?.close());

async function deleteAll(...names: string[]) {
  await Promise.all(names.map((name) => estate.kubernetes.deleteService(name)));
  expect(await estate.inventory()).toEqual(before);
}

const balancersOf = (name: string) =>
  estate.cloud.octavia.loadBalancers.all({ name: `kube_service_kubernetes_default_${name}` });

test('SIGKILL during a burst leaves no duplicate and no leak', async () => {
  const { kubernetes, cloud } = estate;
  const names = ['a', 'b', 'c', 'd'];
  await Promise.all(names.map((name) => kubernetes.createService(name)));
  const doomed = estate.start();
  await eventually(
    'the first create',
    async () => (await Promise.all(names.map(balancersOf))).flat().length > 0,
  );
  await doomed.stop('SIGKILL');

  estate.start({ flags: ['--drift-interval=5s'] });
  expect(new Set(await Promise.all(names.map((name) => kubernetes.addressOf(name)))).size).toBe(4);
  await eventually('one load balancer and one marked address each', async () => {
    const descriptions = names.map(
      (name) => `Floating IP for Kubernetes external service default/${name} from cluster kubernetes`,
    );
    const ips = await cloud.network.floatingIps.all({ description: descriptions });
    return (
      (await Promise.all(names.map(balancersOf))).flat().length === 4 &&
      ips.length === 4 &&
      ips.every((ip) => ip.tags.length > 0)
    );
  });
  await deleteAll(...names);
});

test('no capacity and exhausted quotas are reported, and the Services get addresses once they end', async () => {
  const { kubernetes, admin, env } = estate;
  const noCapacity = join(rigDirectory('openstack'), 'no-capacity');
  const setQuota = (service: 'network' | 'load-balancer', quota: object) => {
    const path = `${service === 'network' ? '' : '/lbaas'}/quotas/${env.RIG_PROJECT_ID}`;
    return admin.request(service, { method: 'PUT', path, json: { quota }, operation: 'quota_update' });
  };
  const lift = () =>
    Promise.all([
      rm(noCapacity, { force: true }),
      setQuota('network', { floatingip: -1 }),
      setQuota('load-balancer', { member: -1 }),
    ]);
  estate.start();
  try {
    await writeFile(noCapacity, '');
    await kubernetes.createService('unlucky');
    await estate.told('unlucky', /went to ERROR/);
    await lift();
    await kubernetes.addressOf('unlucky');
    expect(await balancersOf('unlucky')).toMatchObject([{ provisioning_status: 'ACTIVE' }]);

    await Promise.all([
      setQuota('network', { floatingip: 0, force: OPENSTACK_RELEASE !== 'zed' || undefined }),
      setQuota('load-balancer', { member: 0 }),
    ]);
    await kubernetes.createService('poor');
    await estate.told('poor', /members: 403 Quota has been met/);
    await estate.stopAll();
    estate.start();
    await setQuota('load-balancer', { member: -1 });
    await estate.told('poor', /Quota exceeded.*floatingip/);
  } finally {
    await lift();
  }
  await kubernetes.addressOf('poor');

  await Promise.all(['unlucky', 'poor'].map((name) => kubernetes.deleteService(name)));
  // That includes the port which Octavia leaked when it rejected a create.
  expect(await estate.inventory()).toEqual(before);
});

test('a revoked token and rotated credentials need no restart', async () => {
  const { kubernetes, env } = estate;
  const keystone = (method: string, path: string, token: string, body?: object) =>
    fetch(env.OS_AUTH_URL + path, {
      method,
      headers: { 'content-type': 'application/json', 'x-auth-token': token },
      body: JSON.stringify(body),
    });
  const named = { name: 'admin', domain: { id: 'default' } };
  const identity = { methods: ['password'], password: { user: { ...named, password: env.OS_PASSWORD } } };
  const token = (
    await keystone('POST', '/auth/tokens', '', { auth: { identity, scope: { project: named } } })
  ).headers.get('x-subject-token')!;
  const asAdmin = async (method: string, path: string, body?: object): Promise<any> => {
    const reply = await keystone(method, path, token, body);
    expect(reply.status).toBeLessThan(300);
    return reply.status === 204 ? undefined : reply.json();
  };
  const [password, rotated] = [randomUUID(), randomUUID()];
  const { user } = await asAdmin('POST', '/users', {
    user: { name: `rotating-${randomUUID()}`, domain_id: 'default', password },
  });
  for (const role of (await asAdmin('GET', '/roles')).roles.filter(({ name }: any) =>
    name.endsWith('member'),
  )) {
    await asAdmin('PUT', `/projects/${env.RIG_PROJECT_ID}/users/${user.id}/roles/${role.id}`);
  }
  const configure = (secret: string) =>
    estate.configure([], [`user-id=${user.id}`, `password=${secret}`, `tenant-id=${env.RIG_PROJECT_ID}`]);
  // Keystone's log, since either Octavia or Neutron may be the first to ask about the token.
  const refusals = async () =>
    (await accessLog('keystone')).filter((line) => /GET \/v3\/auth\/tokens\S* \S+ 404 /.test(line)).length;
  await configure(password);
  const controller = estate.start({ flags: ['--drift-interval=1s'] });
  await kubernetes.createService('steady');
  await kubernetes.addressOf('steady');

  // Setting a password revokes the user's tokens, even when it is the same one.
  for (const [secret, limit] of [
    [password, 100],
    [rotated, 200],
  ] as const) {
    const seen = await refusals();
    await asAdmin('PATCH', `/users/${user.id}`, { user: { password: secret } });
    await eventually('the token to be refused', async () => (await refusals()) > seen);
    await configure(secret);
    await kubernetes.patchService('steady', { metadata: annotated({ 'connection-limit': String(limit) }) });
    await estate.shaped(
      'steady',
      'the edit',
      (tree) => tree.ports['TCP:80'].listener.connection_limit === limit,
    );
  }
  await deleteAll('steady');
  expect(controller.output()).not.toMatch(new RegExp(`${password}|${rotated}`));
  await asAdmin('DELETE', `/users/${user.id}`);
  await estate.configure();
});
