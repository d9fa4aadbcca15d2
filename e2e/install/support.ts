import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect } from 'vitest';
import { fromCondaForge } from '../../scripts/conda.ts';
import { startProgram } from '../support/program.ts';

export const ROOT = join(import.meta.dirname, '../..');
export const bin = (name: string) => join(ROOT, 'node_modules/.bin', name);

export const WORKSPACE = globSync('{packages,apps}/*/package.json', { cwd: ROOT }).map((file) => ({
  ...JSON.parse(readFileSync(join(ROOT, file), 'utf8')),
  folder: dirname(file),
}));
export const PROGRAM = WORKSPACE.find(({ name }) => name === '@fairlead/ccm');

const exec = promisify(execFile);
const npmSetting = async (key: string) => (await exec('npm', ['config', 'get', key])).stdout.trim();

/** A new user's machine: nothing of the checkout or of this user's home, but the way to the registry and its cache. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([key]) =>
      /^(NODE_EXTRA_CA_CERTS|SSL_CERT_|(https?|no)_proxy)/i.test(key),
    ),
  ),
  PATH: [dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter),
  HOME: await scratchFolder(),
  npm_config_registry: await npmSetting('registry'),
  npm_config_cache: await npmSetting('cache'),
};

/** Gives stdout. A failure shows stdout too, where checkers print their findings. */
export async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  const { stdout } = await exec(command, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** The oldest Node that the packages allow, from conda-forge on first use. */
export const oldestNode = async () => join(await fromCondaForge('nodejs=22.19'), 'bin/node');

/** A folder outside the checkout, until the file's tests end. */
export async function scratchFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'fairlead-install-'));
  afterAll(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** A loopback server that nothing should ask. It refuses, and fails the file's tests if it was asked. */
export async function tripwire(): Promise<string> {
  const asked: unknown[] = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(404).end();
  }).on('connect', (request, socket) => {
    asked.push(request.url);
    socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => {
    server.close();
    expect(asked).toEqual([]);
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** An empty project that cannot ask any registry for one of our names, as docs/install.md sets it up. */
export async function newProject(folder: string): Promise<string> {
  await mkdir(folder);
  await writeFile(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  await writeFile(join(folder, '.npmrc'), '@fairlead:registry=none\n');
  return folder;
}

/** The demo exits 0 only if traffic got through. */
export async function expectDemo(program: string, provider: string, env: Record<string, string> = {}) {
  const demo = startProgram([program, 'demo', '--once', '--delay=10ms', `--provider=${provider}`], env);
  const { code, stdout, stderr } = await demo.exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain(`simulated ${provider} cloud`);
}
