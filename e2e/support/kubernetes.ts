import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { waitFor, systemClock, type Node, type Service } from '@fairlead/core';
import { Agent, request } from 'undici';
import { parse } from 'yaml';
import { rig, rigDirectory, run, startRig } from './rigs.ts';

/** Polls until `check` gives something truthy. */
export function eventually<T>(what: string, check: () => T | Promise<T>, timeoutMs = 120_000) {
  const options = { what, timeoutMs, clock: systemClock, maxIntervalMs: 500 };
  return waitFor(async () => (await check()) || undefined, options) as Promise<NonNullable<T>>;
}

export type Kubernetes = Awaited<ReturnType<typeof useKubernetes>>;

/** Installs and starts etcd and kube-apiserver if need be, and acts on them as the administrator. */
export async function useKubernetes(name: 'kubernetes' | 'second-kubernetes' = 'kubernetes') {
  const programs = await rig('kubernetes', 'install');
  await startRig(name);
  const kubeconfig = join(rigDirectory(name), 'kubeconfig');
  const { clusters, users } = parse(await readFile(kubeconfig, 'utf8'));
  const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
  const dispatcher = new Agent({ connect: { ca: Buffer.from(ca, 'base64') } });
  const authorization = `Bearer ${users[0].user.token}`;

  /** A PATCH is a merge patch. A 404 gives undefined, except to a POST. */
  async function api(method: string, path: string, body?: unknown, more: object = {}): Promise<any> {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { authorization, 'content-type': type, ...more };
    const reply = await request(server + path, { dispatcher, method, headers, body: JSON.stringify(body) });
    const text = await reply.body.text();
    if (reply.statusCode === 404 && method !== 'POST') return undefined;
    if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${reply.statusCode} ${text}`);
    return JSON.parse(text);
  }

  const services = (namespace = 'default') => `/api/v1/namespaces/${namespace}/services`;
  const getService = (name: string, namespace?: string) => api('GET', `${services(namespace)}/${name}`);
  return {
    kubeconfig,
    /** The user `cloud-controller-manager`, who has no rights until a role is bound. */
    ccmKubeconfig: join(rigDirectory(name), 'ccm.kubeconfig'),
    server: server as string,
    api,
    /** The body of a watch: one event a line. */
    watch: async (path: string) =>
      (await request(server + path, { dispatcher, headers: { authorization }, bodyTimeout: 0 })).body,
    kubectl: async (...args: string[]) =>
      (await run(join(programs, 'kubectl'), ['--kubeconfig', kubeconfig, ...args])).stdout,
    getService,
    tokenOf: async (namespace: string, account: string): Promise<string> =>
      (await api('POST', `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`, { spec: {} }))
        .status.token,
    createNode: (node: Node) => api('POST', '/api/v1/nodes', node),
    createService: (name: string, spec: Service['spec'] = {}, metadata: Partial<Service['metadata']> = {}) =>
      api('POST', services(metadata.namespace), {
        metadata: { name, ...metadata },
        spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
      }),
    patchService: (name: string, patch: unknown, namespace?: string) =>
      api('PATCH', `${services(namespace)}/${name}`, patch),
    /** Waits for the status to hold an IP address. */
    addressOf: (name: string, namespace?: string): Promise<string> =>
      eventually(
        `${name}'s address`,
        async () => (await getService(name, namespace))?.status.loadBalancer.ingress?.[0]?.ip,
      ),
    /** Waits for the finalizer to go. */
    async deleteService(name: string, namespace?: string) {
      await api('DELETE', `${services(namespace)}/${name}`);
      await eventually(`${name} to go`, async () => !(await getService(name, namespace)));
    },
    /** Removes every Service but the API's own, and every Node, Event and controller Lease. */
    async reset() {
      for (const { metadata } of (await api('GET', '/api/v1/services')).items) {
        if (metadata.name === 'kubernetes') continue;
        const path = `${services(metadata.namespace)}/${metadata.name}`;
        if (metadata.finalizers) await api('PATCH', path, { metadata: { finalizers: null } });
        await api('DELETE', path);
      }
      await api('DELETE', '/api/v1/nodes');
      await api('DELETE', '/api/v1/namespaces/default/events');
      await api(
        'DELETE',
        '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases?labelSelector=!apiserver.kubernetes.io/identity',
      );
    },
  };
}
