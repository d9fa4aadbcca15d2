import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Node } from '@fairlead/core';
import type { Policy } from './access.ts';
import { Api, type KubernetesInterceptor } from './api.ts';
import { clusterHelpers } from './cluster.ts';

export type { Attributes, Policy } from './access.ts';
export type { KubernetesFault, KubernetesInterceptor, KubernetesRequest } from './api.ts';
export type { ClusterEvent, Lease, Manifest } from './cluster.ts';

export interface KubernetesSimulatorOptions {
  nodes?: readonly Node[] | undefined;
  /** Added to each request. The default is 0. */
  latencyMs?: number | undefined;
}

export type SimulatedKubernetes = Awaited<ReturnType<typeof simulateKubernetes>>;

function kubeconfigFor(url: string, token: string): string {
  return `apiVersion: v1
kind: Config
current-context: simulator
clusters:
  - name: simulator
    cluster:
      server: ${url}
users:
  - name: simulator
    user:
      token: ${token}
contexts:
  - name: simulator
    context: { cluster: simulator, user: simulator }
`;
}

/** The part of the Kubernetes API that a cloud controller uses, on a free loopback port. */
export async function simulateKubernetes({ nodes = [], latencyMs = 0 }: KubernetesSimulatorOptions = {}) {
  const api = new Api();
  api.latencyMs = latencyMs;
  const { store, reads, access } = api;
  const cluster = clusterHelpers(store);
  const own = cluster.applyService({
    metadata: { name: 'kubernetes' },
    spec: { ports: [{ name: 'https', port: 443 }] },
  });
  for (const node of nodes) cluster.applyNode(node);

  const server = createServer(
    { keepAliveTimeout: 120_000 },
    (request, response) => void api.handle(request, response),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const token = access.addUser('admin', () => true);
  const kubeconfig = kubeconfigFor(url, token);
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-'));
  const kubeconfigFile = join(directory, 'kubeconfig');
  await writeFile(kubeconfigFile, kubeconfig);

  return {
    ...cluster,
    url,
    /** The administrator's. */
    token,
    kubeconfig,
    /** Holds `kubeconfig` until `close`. */
    kubeconfigFile,
    clusterId: own.metadata.uid ?? '',

    /** Returns a new token. Without a policy the user may do anything. */
    addUser: (name: string, policy: Policy = () => true) => access.addUser(name, policy),
    revokeToken: (revoked: string) => access.revoke(revoked),
    /** By label, such as `patch services/status`. */
    requestCounts: () => ({ ...api.counts }),
    /** Replaces the last interceptor. */
    intercept: (interceptor: KubernetesInterceptor | undefined) => void (api.interceptor = interceptor),

    /** Forgets the history: a watch or a page token from before now gets 410. */
    compact: () => store.compact(),
    /** Returns the way to restore this moment as from a backup of etcd: versions go back, and watches are cut. */
    snapshot() {
      const restore = store.snapshot();
      return () => {
        restore();
        reads.drop();
      };
    },
    /** From now on `ipMode` is dropped from a status, as before Kubernetes 1.30. */
    forgetIpMode: () => void (store.knowsIpMode = false),
    openWatches: () => reads.openWatches,
    /** Cuts the connection of each open watch. */
    dropWatches: () => reads.drop(),
    /** The open watches never send another byte, and never end. */
    silenceWatches: () => reads.silence(),
    /** Watch events wait, in order, until the returned function is called. */
    holdWatches: () => reads.hold(),
    sendBookmarks: () => reads.sendBookmarks(),

    async close() {
      if (!server.listening) return;
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await Promise.all([closed, rm(directory, { recursive: true, force: true })]);
    },
  };
}
