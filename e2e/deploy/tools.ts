import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parseAllDocuments } from 'yaml';

const run = promisify(execFile);
const PACKAGES = ['kubernetes-helm=4.2.0', 'actionlint=1.7.12'];
const CACHE = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const PREFIX = join(CACHE, 'fairlead', `tools-${PACKAGES.map((spec) => spec.split('=')[1]).join('-')}`);

export const DEPLOY = join(import.meta.dirname, '../../deploy');
export const CHART = join(DEPLOY, 'chart');
export const PROVIDERS = ['openstack', 'cloudstack', 'azure'] as const;

/** The path of a program from conda-forge, installed on first use. */
export async function tool(name: 'helm' | 'actionlint'): Promise<string> {
  const path = join(PREFIX, 'bin', name);
  const create = ['create', '--quiet', '--yes', '--override-channels', '--channel', 'conda-forge'];
  if (!existsSync(path)) await run('micromamba', [...create, '--prefix', PREFIX, ...PACKAGES]);
  return path;
}

/** Debian's package, unpacked on first use, since conda-forge's has no promtool. */
export async function prometheusTool(name: 'prometheus' | 'promtool'): Promise<string> {
  const cwd = join(CACHE, 'fairlead/prometheus');
  const path = join(cwd, 'usr/bin', name);
  if (existsSync(path)) return path;
  await mkdir(cwd, { recursive: true });
  const download = () => run('apt-get', ['download', '-qq', 'prometheus'], { cwd });
  await download().catch(() => run('apt-get', ['update', '-qq']).then(download));
  await run('sh', ['-c', 'dpkg-deb --extract prometheus_*.deb . && rm prometheus_*.deb'], { cwd });
  return path;
}

/** Helm gets no kubeconfig but the one in `args`. */
export async function helm(...args: string[]): Promise<string> {
  return (await run(await tool('helm'), args, { env: { HOME: PREFIX } })).stdout;
}

export const objectsIn = (text: string): any[] =>
  parseAllDocuments(text).flatMap((part) => part.toJS() ?? []);
