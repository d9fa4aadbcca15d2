import { findClusterId, listServices, type KubernetesClient } from '@fairlead/controller';
import { explain, FairleadError } from '@fairlead/core';
import { isLibraryOwned, serviceKey } from '@fairlead/core/internal';
import type { Call, LoadBalancer, Service } from '@fairlead/core';
import { sortOut, type Orphan, type Sorted } from './orphans.ts';
import { together, toProblem, type Problem, type Inquiry } from './inquiry.ts';

export interface GarbageOptions extends Pick<Inquiry, 'signal' | 'onProgress'> {
  /** Opened for `clusterId` and without `adoptFrom`, which would let a deletion reach other clusters' resources. */
  loadBalancer: LoadBalancer;
  clusterId: string;
  /** Only `all` can do without. */
  kubernetes: KubernetesClient | undefined;
  /** For teardown: go on although no cluster confirms the id. Live Services are still spared, and a cluster that will not list them is an error. */
  all?: boolean | undefined;
}

export interface Garbage extends Sorted {
  clusterId: string;
  /** Why nothing may be deleted. */
  refusal?: Problem | undefined;
  /** With `all`: why the Services could not be listed. */
  unlisted?: string | undefined;
}

export interface Removal {
  service: string;
  uid: string;
  /** `skipped` was no longer the same garbage at the second look. */
  result: 'deleted' | 'skipped' | 'failed';
  error?: Problem;
}

/** It never writes. */
export async function findGarbage(options: GarbageOptions): Promise<Garbage> {
  return (await look(options)).garbage;
}

async function look(options: GarbageOptions): Promise<{ garbage: Garbage; services: Service[] }> {
  const { loadBalancer, clusterId, signal, all = false } = options;
  const before = await readServices(options);
  const call = { signal, services: () => before };
  const [resources, everything] = await Promise.all([
    loadBalancer.listOwned(call),
    loadBalancer.listOwned({ ...call, allClusters: true }),
  ]);
  // A Service exists before its mark does, so only a list from after the marks can show that one is gone.
  const services = await readServices(options);

  const marks = everything.flatMap((resource) => resource.marks);
  const sorted = sortOut({ clusterId, services, resources, marks }, all);
  const marked = new Set<string | undefined>(
    marks.filter((mark) => mark.clusterId === clusterId).map(({ uid }) => uid),
  );
  const isSafe =
    all ||
    sorted.orphans.length === 0 ||
    services.some(({ metadata }) => marked.has(metadata.uid)) ||
    (await isOwnId(options));
  const refusal = isSafe ? undefined : unconfirmed(clusterId);
  const unlisted = options.kubernetes ? undefined : 'no cluster was given';
  return { garbage: { clusterId, ...sorted, refusal, unlisted }, services };
}

export const TEARDOWN_FIX =
  'If the cluster is gone for good, pass --all with its --cluster-id, and name no cluster.';

const unconfirmed = (clusterId: string): Problem => ({
  message: `no Service of this cluster confirms the id ${clusterId}, so these resources may be another cluster's, and in use`,
  fix: `Check --kubeconfig and --cluster-id. ${TEARDOWN_FIX}`,
});

const NAME_NONE_FIX =
  'The cluster may be alive, so check its address and the right to list its Services. For teardown without a cluster, name none: drop --kubeconfig and --master, and unset KUBECONFIG.';

/** A cluster that is named and does not answer may be alive, so its silence is an error even with `all`. */
async function readServices({ kubernetes, all, signal }: GarbageOptions): Promise<Service[]> {
  if (all && !kubernetes) return [];
  try {
    if (!kubernetes) throw new Error('no cluster was given');
    return await listServices(kubernetes, { signal });
  } catch (error) {
    signal?.throwIfAborted();
    throw new FairleadError('refused', `the Services cannot be listed: ${explain(error)}`, {
      fix: all ? NAME_NONE_FIX : TEARDOWN_FIX,
    });
  }
}

async function isOwnId({ kubernetes, clusterId, signal }: GarbageOptions): Promise<boolean> {
  return kubernetes !== undefined && (await findClusterId(kubernetes, { signal })) === clusterId;
}

/** Looks again, removes those of `agreed` that are still garbage and have not grown, and checks that they went. */
export async function deleteGarbage(options: GarbageOptions, agreed: readonly Orphan[]): Promise<Removal[]> {
  const { loadBalancer, signal } = options;
  const { garbage, services } = await look(options);
  if (garbage.refusal) throw new FairleadError('refused', garbage.refusal.message, garbage.refusal);
  const current = new Map(garbage.orphans.map((orphan) => [orphan.mark.uid, orphan]));
  const call = { signal, services: () => services };

  const removals = await together(agreed, options, async ({ service, mark, resources }): Promise<Removal> => {
    const { uid, namespace, name } = mark;
    const wasShown = ({ id, shared }: Orphan['resources'][number]) =>
      resources.some((shown) => shown.id === id && (shared || !shown.shared));
    if (!current.get(uid)?.resources.every(wasShown)) return { service, uid, result: 'skipped' };
    try {
      const bare = { metadata: { uid, namespace, name }, spec: {} };
      await loadBalancer.ensureLoadBalancerDeleted(bare, call);
      return { service, uid, result: 'deleted' };
    } catch (error) {
      return { service, uid, result: 'failed', error: toProblem(error) };
    }
  });

  const left = (await loadBalancer.listOwned(call)).filter(({ standing }) => standing === 'owned');
  const marksLeft = new Set(left.flatMap(({ id, marks }) => marks.map(({ uid }) => `${id} ${uid}`)));
  return removals.map((removal) => {
    if (removal.result !== 'deleted') return removal;
    const stayed = current
      .get(removal.uid)
      ?.resources.find(({ id, shared }) => !shared && marksLeft.has(`${id} ${removal.uid}`));
    const error = stayed && {
      message: `${stayed.resource} ${stayed.id} is still there`,
      fix: 'Run gc again, or remove it by hand.',
    };
    return error ? { ...removal, result: 'failed', error } : removal;
  });
}

/** Deletes the cluster's warm load balancers of one class. None serves, and a running controller builds them again. */
export async function deleteWarm(
  { loadBalancer, signal }: GarbageOptions,
  loadBalancerClass?: string,
): Promise<void> {
  await loadBalancer.warmPool?.keep({ count: 0, nodes: [], loadBalancerClass }, { signal });
}

export interface ClusterFootprint {
  clusterId: string;
  /** `namespace/name` of each Service that has a mark. */
  services: string[];
  resources: number;
}

/** Every cluster that has marked something in the cloud. Programs that use a backend's `connect` are none. */
export async function listClusters(loadBalancer: LoadBalancer, call: Call = {}): Promise<ClusterFootprint[]> {
  const resources = await loadBalancer.listOwned({ ...call, allClusters: true });
  const marks = resources
    .flatMap((resource) => resource.marks.map((mark) => ({ ...mark, resource })))
    .filter((mark) => !isLibraryOwned(mark));
  return [...Map.groupBy(marks, ({ clusterId }) => clusterId)]
    .map(([clusterId, own]) => ({
      clusterId,
      services: [...new Set(own.map(serviceKey))].sort(),
      resources: new Set(own.map(({ resource }) => resource)).size,
    }))
    .sort((a, b) => a.clusterId.localeCompare(b.clusterId));
}
