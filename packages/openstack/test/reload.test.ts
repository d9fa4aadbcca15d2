import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectOpenStack, createOpenStackCloud } from '@fairlead/openstack';
import { hurriedClock } from '@fairlead/simulator';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect, failure, folderWith, record, simulate } from './support.ts';

const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

function logged() {
  const lines = [];
  const log = (fields, message) => lines.push(`${message} ${JSON.stringify(fields)}`);
  return { text: () => lines.join('\n'), logger: { debug: log, info: log, warn: log, error: log } };
}

/** Changes as the kubelet changes a mounted Secret. */
function mountedSecret(first: string) {
  const folder = folderWith({});
  let version = 0;
  const swap = (text: string) => {
    mkdirSync(join(folder, `v${++version}`));
    writeFileSync(join(folder, `v${version}/cloud.conf`), text);
    symlinkSync(`v${version}`, join(folder, 'next'));
    renameSync(join(folder, 'next'), join(folder, '..data'));
  };
  swap(first);
  symlinkSync('..data/cloud.conf', join(folder, 'cloud.conf'));
  return { configFile: join(folder, 'cloud.conf'), swap };
}

test('a mounted Secret is followed, and the old credentials serve until the new ones work', async () => {
  const sim = await simulate({ nodes: 1 });
  const { configFile, swap } = mountedSecret(sim.cloudConfig);
  const { text, logger } = logged();
  const options = {
    configFile,
    env: {},
    cluster: { name: 'k', id: 'k' },
    runtime: { clock: hurriedClock, logger },
  };
  const cloud = await createOpenStackCloud(options, () => ({ name: 'test' }));
  onTestFinished(() => cloud.close());
  const works = async () => expect(await cloud.instances.instanceExists(sim.nodes()[0])).toBe(true);

  swap(sim.config({ Global: { password: 'not-yet-right' } }));
  await eventually(() => expect(text()).toMatch(/keeping the old one.*Keystone refused/));
  sim.meddle.expireTokens();
  await works();

  sim.rotateCredentials();
  swap(sim.cloudConfig);
  await eventually(() => expect(text()).toMatch(/reloaded the cloud config/));
  await works();
  expect([...sim.secrets(), 'not-yet-right'].filter((secret) => text().includes(secret))).toEqual([]);
}, 60_000);

test('secure.yaml is followed too', async () => {
  const sim = await simulate({ nodes: 1 });
  const secure = () => `clouds: { a: { auth: { password: "${sim.credentials.password}" } } }`;
  const clouds = `clouds: { a: { auth: { auth_url: "${sim.authUrl}", user_id: ${sim.credentials.userId}, project_id: ${sim.ids.project} } } }`;
  const { text, logger } = logged();
  const files = { 'clouds.yaml': clouds, 'secure.yaml': secure() };
  const os = await connect('[Global]\nuse-clouds\nclouds-file=@DIR@/clouds.yaml', {
    files,
    runtime: { logger },
  });
  os.watch();
  sim.rotateCredentials();
  writeFileSync(join(os.folder, 'secure.yaml'), secure());
  await eventually(() => expect(text()).toMatch(/reloaded/));
  expect(await os.compute.servers.all()).toHaveLength(1);
}, 60_000);

test('a switch of project or region is refused', async () => {
  const sim = await simulate({ nodes: 1 });
  const os = await connect(sim.cloudConfig);
  writeFileSync(
    os.configFile,
    `[Global]\nauth-url=${sim.authUrl}\nregion=RegionOne\ntoken=${sim.issueToken(sim.ids.otherProject)}`,
  );
  expect((await failure(os.reload())).message).toMatch(
    `now for project ${sim.ids.otherProject}, not ${sim.ids.project}`,
  );
  writeFileSync(os.configFile, sim.config({ Global: { region: 'RegionTwo' } }));
  expect((await failure(os.reload())).message).toMatch(/region has changed/);
  expect(await os.compute.servers.all()).toHaveLength(1);
});

test('a request that is open during a reload finishes, and other sections wait for a restart', async () => {
  const sim = await simulate({ nodes: 1 });
  const { text, logger } = logged();
  const os = await connect(sim.cloudConfig, { runtime: { logger } });
  const held = Promise.withResolvers();
  const requests = record(sim, ({ kind }) => (kind === 'write' ? held.promise : undefined));
  const creating = os.network.networks.create({ name: 'slow' });
  await eventually(() => expect(requests).toHaveLength(1));
  writeFileSync(os.configFile, sim.config({ LoadBalancer: { 'internal-lb': true } }));
  await os.reload();
  held.resolve(undefined);
  expect(await creating).toMatchObject({ name: 'slow' });
  expect(os.config.LoadBalancer.internalLb).toBe(false);
  expect(text()).toMatch(/apply after a restart.*LoadBalancer/);
});

test('a config that is given as text is read again, as a file is', async () => {
  const sim = await simulate();
  const os = await connectOpenStack({
    configText: async () => sim.cloudConfig,
    env: {},
    runtime: { clock: hurriedClock },
  });
  onTestFinished(() => os.close());
  os.watch();
  sim.rotateCredentials();
  await vi.waitFor(async () => expect(await os.compute.servers.all()).toHaveLength(3), { timeout: 20_000 });
  await expect(connectOpenStack({ configText: async () => '[Global', env: {} })).rejects.toThrow(
    /^the config:1: /,
  );
});
