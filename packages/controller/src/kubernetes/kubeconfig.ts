import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { FairleadError, readConfigFile, type Environment, type TlsOptions } from '@fairlead/core';
import {
  readKubeconfigFile,
  type ClusterEntry,
  type KubeconfigFile,
  type UserEntry,
} from './kubeconfig-file.ts';

export interface KubernetesOptions {
  /** Without it: the files in `KUBECONFIG`, the pod's service account, `master` alone, `~/.kube/config`. */
  kubeconfig?: string | undefined;
  /** Replaces the API server's address. */
  master?: string | undefined;
  /** The default is the process's environment. */
  env?: Environment | undefined;
  /** Requests a second, for each controller. The default is 200; 0 or less lifts the limit. */
  qps?: number | undefined;
  /** The default is 400. */
  burst?: number | undefined;
  userAgent?: string | undefined;
  /** The longest that one watch lasts, which bounds how long a dead one goes unnoticed. The default is 20 s. */
  watchTimeoutMs?: number | undefined;
  /** Where a pod's `token` and `ca.crt` are mounted. */
  serviceAccountDirectory?: string | undefined;
}

export interface KubeConfig {
  /** The files that it came from, or `in-cluster`. */
  source: string;
  /** Without a closing slash. */
  server: string;
  tls: TlsOptions;
  proxyUrl?: string | undefined;
  user: UserEntry;
  /** The context's, which kubectl gives to a manifest that names none. */
  namespace?: string | undefined;
  /** What the cluster's entry holds for an exec plugin. */
  execConfig?: unknown;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export async function loadKubeConfig(options: KubernetesOptions = {}): Promise<KubeConfig> {
  const { kubeconfig, master, env = process.env, serviceAccountDirectory = SERVICE_ACCOUNT } = options;
  if (kubeconfig) return fromFiles([kubeconfig], master);
  if (env.KUBECONFIG) {
    const listed = env.KUBECONFIG.split(delimiter).filter(Boolean);
    const present = listed.filter((file) => existsSync(file));
    return fromFiles(present.length > 0 ? present : listed, master);
  }
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  if (host) {
    const address = master || `${host.includes(':') && !host.startsWith('[') ? `[${host}]` : host}:${port}`;
    return {
      source: 'in-cluster',
      server: serverUrl(address, refuse),
      tls: { ca: await readConfigFile(join(serviceAccountDirectory, 'ca.crt')) },
      user: { tokenFile: join(serviceAccountDirectory, 'token') },
    };
  }
  if (master) return { source: '--master', server: serverUrl(master, refuse), tls: {}, user: {} };
  const usual = env.HOME && join(env.HOME, '.kube', 'config');
  if (usual && existsSync(usual)) return fromFiles([usual], undefined);
  throw new FairleadError('config', 'no Kubernetes credentials were found', {
    fix: 'Pass --kubeconfig, set KUBECONFIG, or run in a pod with a service account.',
  });
}

/**
 * Reads the config again at each call. The last good one stays while the files are half written, or name
 * another cluster: a change of context must not move a running controller.
 */
export function rereader(first: KubeConfig, options: KubernetesOptions): () => Promise<KubeConfig> {
  let last = first;
  return async () => {
    const fresh = await loadKubeConfig(options).catch(() => last);
    if (fresh.server === last.server && (fresh.tls.ca || !last.tls.ca)) last = fresh;
    return last;
  };
}

const refuse = (cause: string) => new FairleadError('config', cause);

function serverUrl(address: string, fail: (cause: string) => Error): string {
  const url = URL.parse(address.includes('://') ? address.trim() : `https://${address.trim()}`);
  if (!url || !/^https?:$/.test(url.protocol))
    throw fail("the API server's address is not an http:// or https:// URL");
  return (url.origin + url.pathname).replace(/\/$/, '');
}

/** As with kubectl, the first file that defines a name wins. */
function lookUp<Section extends 'clusters' | 'users' | 'contexts'>(
  files: KubeconfigFile[],
  section: Section,
  name: string | undefined,
) {
  for (const file of files) {
    const entries: NonNullable<KubeconfigFile[Section]>[number][] = file[section] ?? [];
    const index = entries.findIndex((entry) => entry.name === name);
    const entry = entries[index];
    if (!entry) continue;
    const again = entries.findLastIndex((other) => other.name === name);
    if (again !== index) throw file.errorAt([section, again], `"${name}" is in ${section} twice`);
    const field = section.slice(0, -1);
    return {
      entry,
      errorAt: (key: string, cause: string) => file.errorAt([section, index, field, key], cause),
    };
  }
  return undefined;
}

async function fromFiles(paths: string[], master: string | undefined): Promise<KubeConfig> {
  const files = await Promise.all(paths.map(readKubeconfigFile));
  const chooser = files.find((file) => file['current-context']) ?? files[0];
  if (!chooser) throw refuse('KUBECONFIG names no file');
  const current = chooser['current-context'];
  const context = lookUp(files, 'contexts', current);
  if (!context) {
    const cause = current ? `context "${current}" is not defined` : 'current-context is not set';
    throw chooser.errorAt(['current-context'], cause, 'Choose one with kubectl config use-context.');
  }
  const names = context.entry.context;
  const cluster = lookUp(files, 'clusters', names.cluster);
  if (!cluster) throw context.errorAt('cluster', `cluster "${names.cluster ?? ''}" is not defined`);
  const user = lookUp(files, 'users', names.user);
  if (names.user && !user) throw context.errorAt('user', `user "${names.user}" is not defined`);

  const entry = cluster.entry.cluster;
  const server = master
    ? serverUrl(master, refuse)
    : serverUrl(entry.server ?? '', (cause) => cluster.errorAt('server', cause));
  const tls = await tlsOf(entry);
  if (tls.insecure && tls.ca !== undefined)
    throw cluster.errorAt(
      'insecure-skip-tls-verify',
      'a CA is given, and verifying is turned off; remove one',
    );
  return {
    source: paths.join(delimiter),
    server,
    tls,
    proxyUrl: entry['proxy-url'],
    user: user?.entry.user ?? {},
    namespace: names.namespace,
    execConfig: entry.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}

async function tlsOf(cluster: ClusterEntry): Promise<TlsOptions> {
  const caFile = cluster['certificate-authority'];
  return {
    ca: cluster['certificate-authority-data'] ?? (caFile && (await readConfigFile(caFile))),
    serverName: cluster['tls-server-name'],
    insecure: cluster['insecure-skip-tls-verify'],
  };
}
