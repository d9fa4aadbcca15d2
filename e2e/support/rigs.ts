import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePorts } from './ports.ts';

export const run = promisify(execFile);

/** The `OS_*` and `RIG_*` values that a cloud's `rig.sh env` prints. `RIG_DIR` is its folder. */
export type RigValues = Record<string, string>;

interface Rig {
  script: string;
  settings: Record<string, string>;
}

const QUICK = { RIG_DELAY: '0.2', RIG_TOKEN_CACHE: '2' };

const RIGS = {
  kubernetes: { script: 'kubernetes', settings: {} },
  'second-kubernetes': { script: 'kubernetes', settings: {} },
  current: { script: 'openstack', settings: { ...QUICK, RIG_RELEASE: 'current' } },
  zed: { script: 'openstack', settings: { ...QUICK, RIG_RELEASE: 'zed' } },
  stein: { script: 'neutron-lbaas', settings: { ...QUICK, RIG_RELEASE: 'stein' } },
  pike: { script: 'neutron-lbaas', settings: { ...QUICK, RIG_RELEASE: 'pike' } },
  traffic: { script: 'openstack-traffic', settings: { RIG_NODES: '6' } },
} satisfies Record<string, Rig>;

/** `openstack` and `neutron-lbaas` stand for the release under test. */
type RigName = keyof typeof RIGS | 'openstack' | 'neutron-lbaas';

function chosen<Release extends string>(variable: string, ...releases: [Release, Release]): Release {
  const release = releases.find((one) => one === (process.env[variable] || releases[0]));
  if (!release) throw new Error(`${variable} must be ${releases.join(' or ')}`);
  return release;
}

export const OPENSTACK_RELEASE = chosen('FAIRLEAD_OPENSTACK_RELEASE', 'current', 'zed');
export const LBAAS_RELEASE = chosen('FAIRLEAD_LBAAS_RELEASE', 'stein', 'pike');

function resolve(name: RigName): keyof typeof RIGS {
  if (name === 'openstack') return OPENSTACK_RELEASE;
  return name === 'neutron-lbaas' ? LBAAS_RELEASE : name;
}

export function rigDirectory(name: RigName): string {
  if (!process.env.FAIRLEAD_RIGS) throw new Error('FAIRLEAD_RIGS names no folder for the servers');
  return join(process.env.FAIRLEAD_RIGS, resolve(name));
}

export function rigScript(name: RigName): string {
  return join(import.meta.dirname, '../rigs', RIGS[resolve(name)].script, 'rig.sh');
}

/** A rig that comes up again keeps its ports. */
async function basePort(directory: string): Promise<string> {
  const file = `${directory}.port`;
  await mkdir(join(directory, '..'), { recursive: true });
  if (!existsSync(file)) await writeFile(file, String(await freePorts(9)));
  return readFile(file, 'utf8');
}

/** Runs the rig's script. A rig that comes up again keeps its data. */
export async function rig(
  name: RigName,
  verb: 'install' | 'up' | 'status' | 'down' | 'env' | 'extras',
  env: Record<string, string> = {},
) {
  const directory = rigDirectory(name);
  const port = verb === 'up' ? { RIG_BASE_PORT: await basePort(directory) } : {};
  const args = verb === 'install' ? [verb] : [verb, directory];
  const options = {
    env: { ...process.env, ...RIGS[resolve(name)].settings, ...port, ...env },
    maxBuffer: 2 ** 26,
  };
  return (await run('bash', [rigScript(name), ...args], options)).stdout.trim();
}

/** Installs and starts a rig, unless it is up. */
export async function startRig(name: RigName): Promise<void> {
  try {
    await rig(name, 'status');
  } catch {
    await rig(name, 'install');
    await rig(name, 'up');
  }
}

export async function stopRigs(): Promise<void> {
  const names = Object.keys(RIGS) as RigName[];
  await Promise.all(names.filter((name) => existsSync(rigDirectory(name))).map((name) => rig(name, 'down')));
}

async function useCloud(name: RigName): Promise<RigValues> {
  await startRig(name);
  const exports = [...(await rig(name, 'env')).matchAll(/^export (\w+)='?(.*?)'?$/gm)];
  return Object.fromEntries(exports.map(([, key = '', value = '']) => [key, value]));
}

/** Keystone, Neutron, Octavia, Nova and Glance, without traffic. */
export const useOpenStack = (release = OPENSTACK_RELEASE) => useCloud(release);

/** Keystone, and Neutron with LBaaS v2, without traffic. */
export const useNeutronLbaas = (release = LBAAS_RELEASE) => useCloud(release);

/** OpenStack Zed with OVN, amphorae and Barbican, which carries packets. */
export const useTrafficRig = () => useCloud('traffic');
