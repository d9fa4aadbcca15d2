import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parseAllDocuments } from 'yaml';
import { CACHE, fromCondaForge } from '../../scripts/conda.ts';

const run = promisify(execFile);
const PACKAGES = ['kubernetes-helm=4.2.0', 'actionlint=1.7.12'];

export const DEPLOY = join(import.meta.dirname, '../../deploy');
export const CHART = join(DEPLOY, 'chart');
export const PROVIDERS = ['openstack', 'cloudstack', 'azure'] as const;

/** The path of a program from conda-forge, installed on first use. */
export async function tool(name: 'helm' | 'actionlint'): Promise<string> {
  return join(await fromCondaForge(...PACKAGES), 'bin', name);
}

/** Debian's package, unpacked on first use, since conda-forge's has no promtool. */
export async function prometheusTool(name: 'prometheus' | 'promtool'): Promise<string> {
  const cwd = join(CACHE, 'prometheus');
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
  return (await run(await tool('helm'), args, { env: { HOME: join(CACHE, 'helm') } })).stdout;
}

export const objectsIn = (text: string): any[] =>
  parseAllDocuments(text).flatMap((part) => part.toJS() ?? []);
