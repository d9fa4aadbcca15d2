import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Secrets } from '@fairlead/core';
import { connectOpenStack } from '@fairlead/openstack';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { OPENSTACK_RELEASE, useOpenStack } from '../support/rigs.ts';

const rig = await useOpenStack();
const folder = await mkdtemp(join(tmpdir(), 'fairlead-'));
const configFile = join(folder, 'cloud.conf');
const write = (lines: string) =>
  writeFile(configFile, `[Global]\nauth-url=${rig.OS_AUTH_URL.replace('/v3', '')}\n${lines}`);

async function keystone(method: string, path: string, body?: object, headers = {}) {
  const reply = await fetch(rig.OS_AUTH_URL + path, {
    method,
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
  expect(reply.ok).toBe(true);
  return { value: reply.headers.get('x-subject-token'), ...JSON.parse((await reply.text()) || '{}') };
}

function tokenFor(name: string) {
  const named = { name, domain: { id: 'default' } };
  const identity = { methods: ['password'], password: { user: { ...named, password: rig.OS_PASSWORD } } };
  return keystone('POST', '/auth/tokens', { auth: { identity, scope: { project: named } } });
}

const [own, other] = await Promise.all([tokenFor('k8s'), tokenFor('other')]);
const asOwner = { 'x-auth-token': own.value };
const delegation = {
  trustor_user_id: own.token.user.id,
  trustee_user_id: other.token.user.id,
  project_id: rig.RIG_PROJECT_ID,
};
const { trust } = await keystone(
  'POST',
  '/OS-TRUST/trusts',
  { trust: { ...delegation, impersonation: false, roles: [{ name: 'member' }] } },
  asOwner,
);
afterAll(() =>
  Promise.all([
    keystone('DELETE', `/OS-TRUST/trusts/${trust.id}`, undefined, asOwner),
    rm(folder, { recursive: true }),
  ]),
);

const password = `username=k8s\npassword=${rig.OS_PASSWORD}\ndomain-name=Default\ntenant-name=k8s\n`;
const secret = `application-credential-secret=${rig.RIG_APPLICATION_CREDENTIAL_SECRET}\n`;

async function connect(lines: string, options = {}) {
  await write(lines);
  const openstack = await connectOpenStack({ configFile, env: {}, ...options });
  onTestFinished(() => openstack.close());
  expect(await openstack.network.networks.get(rig.RIG_NETWORK_ID)).toMatchObject({
    project_id: openstack.projectId,
  });
  return openstack;
}

test.each(
  Object.entries({
    'a password': `${password}os-endpoint-type=internal\nregion=RegionOne`,
    'an application credential': `${secret}application-credential-id=${rig.RIG_APPLICATION_CREDENTIAL_ID}\ntenant-name=k8s`,
    'an application credential by name': `${secret}application-credential-name=k8s\nusername=k8s\nuser-domain-id=default`,
    'a trust': `trust-id=${trust.id}\ntrustee-id=${other.token.user.id}\ntrustee-password=${rig.OS_PASSWORD}`,
    'a token': `token=${own.value}\ntenant-id=${rig.RIG_PROJECT_ID}`,
    'a token with no scope': `token=${own.value}`,
    'a password after a dead token': `token=dead\n${password}`,
    'clouds.yaml': `use-clouds=true\nclouds-file=${rig.RIG_CLOUDS_YAML}\ncloud=k8s-appcred`,
  }),
)('logs in with %s', (_, lines) => connect(lines));

test('logs in with OS_* variables, and reads the versions', async () => {
  const openstack = await connect('', { env: rig });
  expect(await openstack.octaviaVersion()).toBe(OPENSTACK_RELEASE === 'zed' ? 26 : 30);
  expect(await openstack.networkExtensions()).toContain('revision-if-match');
});

test('a reload keeps the old login when the new one is refused, or is for another project', async () => {
  const openstack = await connect(password);
  await write(`${secret}application-credential-id=unknown`);
  await expect(openstack.reload()).rejects.toMatchObject({ kind: 'auth' });
  await write(password.replaceAll('k8s', 'other'));
  await expect(openstack.reload()).rejects.toThrow(/now for project/);
  expect(await openstack.network.routers.find(rig.RIG_ROUTER_ID)).toBeDefined();
});

test('a revoked token is replaced', async () => {
  const secrets = new Secrets();
  const protect = vi.spyOn(secrets, 'protect');
  const statuses = [];
  const openstack = await connect(password, {
    runtime: { secrets, onRequest: ({ status }) => statuses.push(status) },
  });
  const [, token] = protect.mock.lastCall;
  await keystone('DELETE', '/auth/tokens', undefined, { 'x-auth-token': token, 'x-subject-token': token });
  // Neutron trusts a token that it has checked for a little longer.
  while (!statuses.includes(401)) {
    expect(await openstack.network.routers.find(rig.RIG_ROUTER_ID)).toBeDefined();
    await sleep(200);
  }
});
