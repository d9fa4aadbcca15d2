import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { runControllers } from '@fairlead/controller';
import { connectTo, hurriedClock, type SimulatedCloud } from '@fairlead/simulator';
import { simulateKubernetes } from '@fairlead/simulator/kubernetes';
import { onTestFinished, vi } from 'vitest';
import { runCli } from '../src/cli.ts';
import { providers } from '../src/providers/index.ts';
import { simulators } from '../src/simulators.ts';

/** Runs a command line in this process, which costs a tenth of starting the program. One at a time. */
export async function fairlead(args: string[], { stdin = '', env = {} } = {}) {
  const printed = { stdout: '', stderr: '' };
  const spies = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([stdin]) as any),
    ...(['stdout', 'stderr'] as const).map((stream) =>
      vi.spyOn(process[stream], 'write').mockImplementation((text) => Boolean((printed[stream] += text))),
    ),
  ];

  try {
    return {
      code: await runCli(args, env, new AbortController().signal),
      ...printed,
      json: () => JSON.parse(printed.stdout),
    };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

export async function scratch() {
  const folder = await mkdtemp(join(tmpdir(), 'fairlead-cli-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const write = (name: string, text: string) =>
    writeFile(join(folder, name), text).then(() => join(folder, name));
  return { folder, write };
}

export const manifest = (name: string, spec = {}, annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, annotations },
  spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
});

/** A simulated cloud and cluster, and the flags that name them. `shared` is the cloud of another world. */
export async function world(
  name: keyof typeof simulators = 'octavia',
  { shared, cluster }: { shared?: SimulatedCloud; cluster?: { name: string; id?: string } } = {},
) {
  const cloud = shared ?? (await simulators[name]({}));
  const k8s = await simulateKubernetes({ nodes: cloud.nodes() });
  onTestFinished(() => Promise.all([shared ? undefined : cloud.close(), k8s.close()]).then(() => {}));

  const { write } = await scratch();
  const cloudFlags = [
    `--cloud-provider=${cloud.provider}`,
    `--cloud-config=${await write('cloud.conf', cloud.cloudConfig)}`,
  ];
  const flags = [...cloudFlags, `--kubeconfig=${k8s.kubeconfigFile}`];
  if (cluster) flags.push(`--cluster-name=${cluster.name}`);
  if (cluster?.id) flags.push(`--cluster-id=${cluster.id}`);
  return {
    cloud,
    k8s,
    write,
    cloudFlags,
    flags,
    run: (command: string, ...args: string[]) => fairlead([command, ...flags, ...args], { env: cloud.env }),

    /** Runs a controller until the Services have their addresses. */
    async serve(...manifests: ReturnType<typeof manifest>[]): Promise<string[]> {
      for (const service of manifests) k8s.applyService(service);
      const stop = new AbortController();
      const factory = await providers[cloud.provider]();
      const running = runControllers({
        cloud: (context) => connectTo(cloud, factory, context),
        kubernetes: { kubeconfig: k8s.kubeconfigFile },
        cluster,
        controllers: ['service'],
        runtime: { clock: hurriedClock },
        driftIntervalMs: 0,
        leaderElection: false,
        signal: stop.signal,
      });
      const addresses = await Promise.race([
        Promise.all(manifests.map(({ metadata }) => k8s.addressOf(metadata.name))),
        running.then(() => []),
      ]);
      stop.abort();
      await running;
      return addresses;
    },

    /** Deletes a Service behind the controller's back. */
    abandon(service: string) {
      k8s.patchService(service, { metadata: { finalizers: null } });
      k8s.deleteService(service);
    },
    reach: (to: string, port = 80) => cloud.reach({ from: '203.0.113.7', to, port, protocol: 'TCP' }),
  };
}
