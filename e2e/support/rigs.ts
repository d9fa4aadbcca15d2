import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePorts } from './ports.ts';

type RigName = 'kubernetes' | 'openstack';

export const run = promisify(execFile);

const PID_FILES = { kubernetes: 'kube-apiserver.pid', openstack: 'run/mariadb.pid' };

export function rigDirectory(name: RigName): string {
  if (!process.env.FAIRLEAD_RIGS) throw new Error('FAIRLEAD_RIGS names no folder for the servers');
  return join(process.env.FAIRLEAD_RIGS, name);
}

/** Runs the rig's script. A rig that comes up again keeps its ports and its data. */
export async function rig(
  name: RigName,
  verb: 'install' | 'up' | 'down' | 'env',
  env: Record<string, string> = {},
) {
  const directory = rigDirectory(name);
  const settings: Record<string, string> = {};
  if (verb === 'up') {
    const portFile = `${directory}.port`;
    await mkdir(join(directory, '..'), { recursive: true });
    if (!existsSync(portFile)) await writeFile(portFile, String(await freePorts(8)));
    Object.assign(settings, {
      RIG_BASE_PORT: await readFile(portFile, 'utf8'),
      RIG_DELAY: '0.2',
      RIG_TOKEN_CACHE: '2',
    });
  }
  const script = join(import.meta.dirname, '../rigs', name, 'rig.sh');
  const args = verb === 'install' ? [verb] : [verb, directory];
  const options = { env: { ...process.env, ...settings, ...env }, maxBuffer: 2 ** 26 };
  return (await run('bash', [script, ...args], options)).stdout.trim();
}

export function isUp(name: RigName): boolean {
  return existsSync(join(rigDirectory(name), PID_FILES[name]));
}

/** Installs and starts Keystone, Neutron, Octavia, Nova and Glance if need be. Gives the `OS_*` and `RIG_*` values. */
export async function useOpenStack(): Promise<Record<string, string>> {
  if (!isUp('openstack')) {
    await rig('openstack', 'install');
    await rig('openstack', 'up');
  }
  const exports = [...(await rig('openstack', 'env')).matchAll(/^export (\w+)='?(.*?)'?$/gm)];
  return Object.fromEntries(exports.map(([, key = '', value = '']) => [key, value]));
}
