import { randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { systemClock } from '@fairlead/core';
import type { Clock, Cloud, CloudFactory, CloudOptions, Node, Service } from '@fairlead/core';
import type { SimulatedCloud } from './cloud.ts';

export { withOutcome } from '@fairlead/core';

/** Pauses take a fiftieth of their time while deadlines stay real, so tests are quick and never race. */
export const hurriedClock: Clock = {
  now: () => systemClock.now(),
  sleep: (ms, ...rest) => systemClock.sleep(ms / 50, ...rest),
};

/** A Service of type LoadBalancer as the API server would store it. The default port is 80 to 30080. */
export function testService(
  name: string,
  spec: Service['spec'] = {},
  metadata: Partial<Service['metadata']> = {},
): Service {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace: 'default', uid: randomUUID(), ...metadata },
    spec: {
      type: 'LoadBalancer',
      ports: [{ protocol: 'TCP', port: 80, nodePort: 30080 }],
      ipFamilies: ['IPv4'],
      ...spec,
    },
  };
}

export function testNode(name: string, address: string, providerID?: string): Node {
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name } },
    spec: { providerID },
    status: { addresses: [{ type: 'InternalIP', address }], conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export interface ConnectOptions extends Partial<Omit<CloudOptions, 'configFile'>> {
  /** Replaces the simulator's own config text. */
  config?: string;
}

/** Opens a backend on a simulated cloud, with the hurried clock and none of this process's variables. */
export async function connectTo(
  simulator: Pick<SimulatedCloud, 'cloudConfig' | 'env'>,
  factory: CloudFactory,
  { config = simulator.cloudConfig, ...options }: ConnectOptions = {},
): Promise<Cloud & { configFile: string }> {
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-'));
  const configFile = join(directory, 'cloud-config');
  const removeFiles = () => rm(directory, { recursive: true, force: true });
  try {
    await writeFile(configFile, config);
    const cloud = await factory({
      cluster: { name: 'kubernetes', id: 'test-cluster' },
      env: simulator.env,
      ...options,
      runtime: { clock: hurriedClock, ...options.runtime },
      configFile,
    });
    return { ...cloud, configFile, close: () => cloud.close().finally(removeFiles) };
  } catch (error) {
    await removeFiles();
    throw error;
  }
}
