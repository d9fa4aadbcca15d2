import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { connectOpenStack, createOpenStackCloud } from '@fairlead/openstack';
import { connectTo, hurriedClock } from '@fairlead/simulator';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { onTestFinished } from 'vitest';

export async function simulate(options = {}) {
  const sim = await simulateOpenStack(options);
  onTestFinished(() => sim.close());
  return sim;
}

/** A new folder holding these files. `@DIR@` in them stands for the folder. */
export function folderWith(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), 'fairlead-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text.replaceAll('@DIR@', folder));
  }
  return folder;
}

export async function connect(config: string, { files = {}, env = {}, runtime = {} } = {}) {
  const folder = folderWith({ 'cloud.conf': config, ...files });
  const configFile = join(folder, 'cloud.conf');
  const openstack = await connectOpenStack({
    configFile,
    env: { HOME: folder, ...env },
    runtime: { clock: hurriedClock, ...runtime },
  });
  onTestFinished(() => openstack.close());
  return Object.assign(openstack, { folder, configFile });
}

/** Calls gather for their real few milliseconds, so that requests can be counted. */
export async function openCloud(sim, sections = {}, env = {}) {
  const clock = {
    ...hurriedClock,
    sleep: (ms, signal) => hurriedClock.sleep(ms < 50 ? ms * 50 : ms, signal),
  };
  const factory = (options) => createOpenStackCloud(options, () => ({ name: 'test' }));
  const cloud = await connectTo(sim, factory, { config: sim.config(sections), env, runtime: { clock } });
  onTestFinished(() => cloud.close());
  return cloud;
}

/** The requests from now on, each of which `answer` may turn into a fault. */
export function record(sim, answer?) {
  const requests = [];
  sim.intercept((request) => (requests.push(request), answer?.(request)));
  return requests;
}

export const reply = (status: number, body: unknown) => ({
  type: 'reply',
  status,
  body: typeof body === 'string' ? body : JSON.stringify(body),
});

export const failure = (work: Promise<unknown>) =>
  work.then(
    () => Promise.reject(new Error('it should have failed')),
    (error) => error,
  );
