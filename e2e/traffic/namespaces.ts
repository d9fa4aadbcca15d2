import { dirname, join } from 'node:path';
import { rigDirectory, rigScript, run } from '../support/rigs.ts';

type Namespace = 'cloud' | 'client' | `node-${number}`;

const rigCommand = (verb: string, ...args: string[]) => [
  rigScript('traffic'),
  verb,
  rigDirectory('traffic'),
  ...args,
];

/** The command line that runs a program in one of the rig's network namespaces, which have no way out. */
export const inside = (namespace: Namespace, ...command: string[]) => [
  'bash',
  ...rigCommand('exec', namespace, ...command),
];

/** The command line of one of the rig's Python programs. */
export const python = (file: string) => ['/usr/bin/python3', join(dirname(rigScript('traffic')), file)];

export const sharePort = (...ports: string[]) => run('bash', rigCommand('share', ...ports));

export const power = (node: number, state: 'on' | 'off') =>
  run('bash', rigCommand('power', String(node), state));

export function succeeds(namespace: Namespace, ...command: string[]): Promise<boolean> {
  return run('bash', rigCommand('exec', namespace, ...command)).then(
    () => true,
    () => false,
  );
}

/** A node's address on the rig's management network, which stands in for a pod network. */
export const podNetworkAddress = (node: number) => `192.0.2.${10 + node}`;
