// Does a container runtime's part, with util-linux alone. It needs root.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, writeFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { startProgram } from '../support/program.ts';
import { run } from '../support/rigs.ts';

export interface Image {
  root: string;
  tags: string[];
  config: { User: string; Env: string[]; Entrypoint: string[] };
}

export async function unpack(archive: string, folder: string): Promise<Image> {
  const read = async (name: string) => JSON.parse(await readFile(join(folder, name), 'utf8'));
  await run('tar', ['-xf', archive, '-C', folder]);
  const [{ Config, Layers, RepoTags }] = await read('manifest.json');
  const root = join(folder, 'root');
  await mkdir(root, { mode: 0o755 });
  for (const layer of Layers) await run('tar', ['-xf', join(folder, layer), '-C', root]);
  return { root, tags: RepoTags, config: (await read(Config)).config };
}

/** A pod's network. It reaches nothing but `ports`, each of which gets the connections to it. */
export async function podNetwork(host: string, ports: Record<number, (socket: Socket) => void>) {
  const script = [process.execPath, join(import.meta.dirname, 'pod-network.ts'), host, ...Object.keys(ports)];
  const holder = spawn('unshare', ['--net', ...script], { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  await once(holder, 'message');
  holder.on('message', (port, socket) => ports[Number(port)]?.(socket as Socket));
  return { enter: ['nsenter', `--net=/proc/${holder.pid}/ns/net`], close: () => holder.disconnect() };
}

export interface Container {
  /** In place of the image's entrypoint. */
  command?: string[];
  args?: string[];
  env?: Record<string, string>;
  /** By the folder that is mounted, its files. */
  volumes?: Record<string, Record<string, string>>;
}

const MOUNT_AND_RUN = `
  set -e; root=$1 volumes=$2; shift 2
  mount --bind -o ro "$root" "$root"
  mount -t proc proc "$root/proc"
  mount --bind /dev/null "$root/dev/null"
  mount --bind -o ro "$volumes/resolv.conf" "$root/etc/resolv.conf"
  while read -r path; do mount --bind -o ro "$volumes$path" "$root$path"; done <"$volumes/list"
  exec "$@"`;

/** Starts it as PID 1 of new namespaces, as the image's user with no capability, on a read-only root. */
export async function startContainer({ root, config }: Image, enterNetwork: string[], container: Container) {
  const { command = config.Entrypoint, args = [], env = {}, volumes = {} } = container;
  const sources = await mkdtemp(`${root}-volumes-`);
  const put = async (path: string, text: string) => {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  };
  for (const path of ['/proc', ...Object.keys(volumes)]) await mkdir(root + path, { recursive: true });
  for (const path of ['/dev/null', '/etc/resolv.conf']) await put(root + path, '');
  for (const [path, files] of Object.entries(volumes))
    for (const [name, text] of Object.entries(files)) await put(join(sources, path, name), text);
  await put(join(sources, 'resolv.conf'), 'nameserver 127.0.0.1\n');
  await put(
    join(sources, 'list'),
    Object.keys(volumes)
      .map((path) => `${path}\n`)
      .join(''),
  );

  const [user, group] = config.User.split(':');
  const program = startProgram([
    ...enterNetwork,
    ...['unshare', '--pid', '--mount', '--uts', '--ipc', '--cgroup', '--kill-child'],
    ...['sh', '-c', MOUNT_AND_RUN, 'sh', root, sources],
    ...[
      'setpriv',
      '--no-new-privs',
      'env',
      '-i',
      ...config.Env,
      ...Object.entries(env).map((pair) => pair.join('=')),
    ],
    ...['/usr/bin/unshare', `--root=${root}`, `--setgid=${group}`, `--setuid=${user}`, ...command, ...args],
  ]);
  const { pid } = program.child;
  /** Of the container's first process, as the host sees it. */
  const firstPid = () => Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));
  return {
    ...program,
    proc: (file: string) => readFile(`/proc/${firstPid()}/${file}`, 'utf8'),
    signal(signal: NodeJS.Signals) {
      process.kill(firstPid(), signal);
      return program.exited;
    },
  };
}
