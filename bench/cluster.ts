import { createInterface } from 'node:readline';
import type { Service } from '@fairlead/core';
import { isPublished } from '@fairlead/core/internal';
import { useKubernetes } from '../e2e/support/kubernetes.ts';
import { startController, type ControllerSetup, type Program } from '../e2e/support/program.ts';
import type { Contender } from './contenders.ts';
import { until } from './measure.ts';

export const FIRST_PORT = 9000;
const SERVICES = '/api/v1/namespaces/default/services';
const LEASE = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager';

export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: 16 }, worker));
}

export const numbered = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, n) => `${prefix}-${n}`);

export type Cluster = Awaited<ReturnType<typeof openCluster>>;

/** The real API server, with a watch on its load balancers so that waiting costs it nothing. */
export async function openCluster() {
  const kubernetes = await useKubernetes();
  await kubernetes.reset();
  const seen = new Map<string, Service>();
  const programs = new Set<Program>();
  const events = await kubernetes.watch(`${SERVICES}?watch=1&timeoutSeconds=86400`);
  createInterface(events)
    .on('error', () => {})
    .on('line', (line) => {
      const { type, object } = JSON.parse(line) as { type: string; object: Service };
      if (type === 'DELETED') seen.delete(object.metadata.name);
      else if (object.spec.type === 'LoadBalancer') seen.set(object.metadata.name, object);
    });

  const holder = async (): Promise<string | undefined> =>
    (await kubernetes.api('GET', LEASE))?.spec.holderIdentity;
  return {
    ...kubernetes,
    holder,
    services: () => [...seen.values()],

    spawn({ command, flags }: Contender, setup: Omit<ControllerSetup, 'kubeconfig'>): Program {
      const all = ['--configure-cloud-routes=false', ...flags, ...(setup.flags ?? [])];
      const program = startController({ ...setup, kubeconfig: kubernetes.kubeconfig, command, flags: all });
      programs.add(program);
      return program;
    },

    /** Upstream never gives up its Lease, so it is removed: only the hand-over race waits for one. */
    async lead(spawn: () => Program): Promise<Program> {
      await kubernetes.api('DELETE', LEASE);
      const program = spawn();
      await until('the controller to lead', async () => {
        if (program.child.exitCode !== null) throw new Error(`The controller exited: ${program.output()}`);
        return Boolean(await holder());
      });
      return program;
    },

    /** Resolves once each has an address. */
    async createServices(names: string[], portCount: number, spec: Service['spec'] = {}): Promise<void> {
      const ports = Array.from({ length: portCount }, (_, n) => ({
        name: `port-${n}`,
        port: FIRST_PORT + n,
      }));
      await inParallel(names, (name) => kubernetes.createService(name, { ports, ...spec }));
      const published = (service: Service | undefined) => service !== undefined && isPublished(service);
      await until('the addresses', () => names.every((name) => published(seen.get(name))));
    },

    async deleteServices(): Promise<void> {
      await inParallel([...seen.keys()], (name) => kubernetes.api('DELETE', `${SERVICES}/${name}`));
      await until('the Services to go', () => seen.size === 0);
    },

    async clear(): Promise<void> {
      await Promise.all([...programs].map((program) => program.stop('SIGKILL')));
      programs.clear();
      await kubernetes.reset();
      await until('the cluster to empty', () => seen.size === 0);
    },

    close: () => void events.destroy(),
  };
}
