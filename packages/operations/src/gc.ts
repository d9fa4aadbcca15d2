import { findClusterId, listServices, type KubernetesClient } from '@fairlead/controller';
import { explain, FairleadError, publishedAddresses, serviceKey } from '@fairlead/core';
import type { Call, LoadBalancer, Mark, OwnedResource, Service } from '@fairlead/core';
import { keyOf, together, toProblem, type Problem, type Survey } from './survey.ts';

export interface GarbageOptions extends Pick<Survey, 'signal' | 'onProgress'> {
  /** Opened for `clusterId` and without `adoptFrom`, which would let a deletion reach other clusters' resources. */
  loadBalancer: LoadBalancer;
  clusterId: string;
  /** Only `all` can do without. */
  kubernetes: KubernetesClient | undefined;
  /** For teardown: go on although no cluster confirms the id. A Service that is seen alive is still spared. */
  all?: boolean | undefined;
}

/** What is left in the cloud of one Service that is gone. */
export interface Orphan {
  /** `namespace/name`. */
  service: string;
  mark: Mark;
  /** One that is `shared` serves others too. It stays, and loses only this Service's parts. */
  resources: (OwnedResource & { shared: boolean })[];
}

export interface Garbage {
  clusterId: string;
  /** What `deleteGarbage` removes. */
  orphans: Orphan[];
  /** Marked by this cluster, and not safe to remove. */
  spared: (Orphan & { reason: string })[];
  kept: OwnedResource[];
  suspects: OwnedResource[];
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
  const { loadBalancer, clusterId, signal, all } = options;
  const before = await readServices(options);
  const resources = await loadBalancer.listOwned({
    signal,
    allClusters: true,
    services: () => before.services,
  });
  // A Service exists before its mark does, so only a list from after the marks can show that one is gone.
  const after = before.unlisted ? before : await readServices(options);
  const services = after.unlisted ? before.services : after.services;

  const live = new Set(services.map(({ metadata }) => metadata.uid));
  const ours = resources.flatMap((resource) =>
    resource.marks.filter((mark) => mark.clusterId === clusterId).map((mark) => ({ mark, resource })),
  );
  const byService = Map.groupBy(
    ours.filter(({ resource }) => resource.standing === 'owned'),
    ({ mark }) => mark.uid,
  );
  const judge = judgeAgainst(services, resources, clusterId);
  const judged = [...byService.values()]
    .flatMap((entries) => {
      const mark = entries[0]?.mark;
      return mark && (all || !live.has(mark.uid))
        ? [
            judge(
              mark,
              entries.map(({ resource }) => resource),
            ),
          ]
        : [];
    })
    .sort((a, b) => a.service.localeCompare(b.service, 'en', { numeric: true }));

  const confirmed = all || ours.some(({ mark }) => live.has(mark.uid)) || (await isOwnId(options));
  const isLeftBehind = ({ marks }: OwnedResource) =>
    marks.every(({ uid }) => !live.has(uid)) &&
    (marks.length === 0 || marks.some((mark) => mark.clusterId === clusterId));
  const garbage: Garbage = {
    clusterId,
    orphans: judged.flatMap(({ reason, ...orphan }) => (reason === undefined ? [orphan] : [])),
    spared: judged.flatMap(({ reason, ...orphan }) => (reason === undefined ? [] : [{ ...orphan, reason }])),
    kept: resources.filter((resource) => resource.standing === 'kept' && isLeftBehind(resource)),
    suspects: resources.filter(({ standing }) => standing === 'suspect'),
    refusal: confirmed ? undefined : unconfirmed(clusterId),
    unlisted: after.unlisted,
  };
  return { garbage, services };
}

export const TEARDOWN_FIX = 'If the cluster is gone for good, pass --all with its --cluster-id.';

const unconfirmed = (clusterId: string): Problem => ({
  message: `no Service of this cluster confirms the id ${clusterId}, so these resources may be another cluster's, and in use`,
  fix: `Check --kubeconfig and --cluster-id. ${TEARDOWN_FIX}`,
});

async function readServices({
  kubernetes,
  all,
  signal,
}: GarbageOptions): Promise<{ services: Service[]; unlisted?: string }> {
  try {
    if (!kubernetes) throw new Error('no cluster was given');
    return { services: await listServices(kubernetes, { signal }) };
  } catch (error) {
    signal?.throwIfAborted();
    if (all) return { services: [], unlisted: explain(error) };
    throw new FairleadError('refused', `the Services cannot be listed: ${explain(error)}`, {
      fix: TEARDOWN_FIX,
    });
  }
}

async function isOwnId({ kubernetes, clusterId, signal }: GarbageOptions): Promise<boolean> {
  return kubernetes !== undefined && (await findClusterId(kubernetes, { signal })) === clusterId;
}

/** Gives the function that says what a mark's deletion would take, and any reason to hold back. */
function judgeAgainst(services: Service[], everything: OwnedResource[], clusterId: string) {
  const live = new Set(services.map(({ metadata }) => metadata.uid));
  // Deletion goes by UID, and a cluster that was cloned from this one has the same UIDs.
  const elsewhere = new Map(
    everything
      .flatMap(({ marks }) => marks)
      .filter((mark) => mark.clusterId !== clusterId)
      .map((mark) => [mark.uid, mark.clusterId]),
  );
  const pointers = Map.groupBy(
    services.flatMap((service) => {
      const { spec, metadata } = service;
      const targets = [
        ...publishedAddresses(service),
        spec.loadBalancerIP,
        ...Object.values(metadata.annotations ?? {}),
      ];
      return targets.flatMap((target) => (target ? [{ target: target.trim().toLowerCase(), service }] : []));
    }),
    ({ target }) => target,
  );
  const usersOf = ({ id, name, address }: OwnedResource) =>
    [id, name, address]
      .flatMap((target) => pointers.get(target?.toLowerCase() ?? '') ?? [])
      .map(({ service }) => service);

  return (mark: Mark, owned: OwnedResource[]): Orphan & { reason: string | undefined } => {
    const resources = owned.map((resource) => ({
      ...resource,
      shared:
        usersOf(resource).length > 0 ||
        resource.marks.some(({ uid, clusterId: id }) => live.has(uid) || id !== clusterId),
    }));
    // A backend knows a guest by its mark. One that has none would lose its address with the owner's.
    const marked = new Set<string | undefined>(owned.flatMap(({ marks }) => marks.map(({ uid }) => uid)));
    const guest = owned.flatMap(usersOf).find(({ metadata }) => !marked.has(metadata.uid));
    let reason;
    if (live.has(mark.uid)) reason = 'the Service still exists';
    else if (guest) reason = `the Service ${keyOf(guest)} uses or asks for it`;
    else if (elsewhere.has(mark.uid))
      reason = `the cluster ${elsewhere.get(mark.uid)} has a Service with the same UID`;
    return { service: serviceKey(mark), mark, resources, reason };
  };
}

/** Looks again, and removes those of `agreed` that are still garbage and have not grown. */
export async function deleteGarbage(options: GarbageOptions, agreed: readonly Orphan[]): Promise<Removal[]> {
  const { loadBalancer, signal } = options;
  const { garbage, services } = await look(options);
  if (garbage.refusal) throw new FairleadError('refused', garbage.refusal.message, garbage.refusal);
  const current = new Map(garbage.orphans.map((orphan) => [orphan.mark.uid, orphan]));
  const call = { signal, services: () => services };

  return together(agreed, options, async ({ service, mark, resources }): Promise<Removal> => {
    const { uid, namespace, name } = mark;
    const wasShown = ({ id, shared }: Orphan['resources'][number]) =>
      resources.some((shown) => shown.id === id && (shared || !shown.shared));
    if (!current.get(uid)?.resources.every(wasShown)) return { service, uid, result: 'skipped' };
    try {
      await loadBalancer.ensureLoadBalancerDeleted({ metadata: { uid, namespace, name }, spec: {} }, call);
      return { service, uid, result: 'deleted' };
    } catch (error) {
      return { service, uid, result: 'failed', error: toProblem(error) };
    }
  });
}

export interface ClusterFootprint {
  clusterId: string;
  /** `namespace/name` of each Service that has a mark. */
  services: string[];
  resources: number;
}

/** Every cluster that has marked something in the cloud. */
export async function listClusters(loadBalancer: LoadBalancer, call: Call = {}): Promise<ClusterFootprint[]> {
  const resources = await loadBalancer.listOwned({ ...call, allClusters: true });
  const marks = resources.flatMap((resource) => resource.marks.map((mark) => ({ ...mark, resource })));
  return [...Map.groupBy(marks, ({ clusterId }) => clusterId)]
    .map(([clusterId, own]) => ({
      clusterId,
      services: [...new Set(own.map(serviceKey))].sort(),
      resources: new Set(own.map(({ resource }) => resource)).size,
    }))
    .sort((a, b) => a.clusterId.localeCompare(b.clusterId));
}
