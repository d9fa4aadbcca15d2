import { publishedAddresses, uidName, type Mark, type OwnedResource, type Service } from '@fairlead/core';
import { isLibraryOwned, serviceKey } from '@fairlead/core/internal';
import { compareKeys, keyOf } from './inquiry.ts';

/** What one Service's mark is on. */
export interface Orphan {
  /** `namespace/name`. */
  service: string;
  mark: Mark;
  /** One that is `shared` serves others too. It stays, and loses only this Service's parts. */
  resources: (OwnedResource & { shared: boolean })[];
}

export interface Inventory {
  clusterId: string;
  services: readonly Service[];
  /** This cluster's resources, and the suspects. */
  resources: readonly OwnedResource[];
  /** The marks of all clusters. */
  marks: readonly Mark[];
}

export interface Sorted {
  /** What `deleteGarbage` removes. */
  orphans: Orphan[];
  /** Marked by this cluster, and not safe to remove. */
  spared: (Orphan & { reason: string })[];
  kept: OwnedResource[];
  suspects: OwnedResource[];
  /** Built ahead for the cluster's next Services. */
  warm: OwnedResource[];
}

const placeOf = ({ resource, name, address, id }: OwnedResource) => [resource, name, address, id].join(' ');

/** Decides what is garbage. With `all`, what belongs to a live Service is shown as spared. */
export function sortOut({ clusterId, services, resources, marks }: Inventory, all: boolean): Sorted {
  const live = new Set(services.map(({ metadata }) => metadata.uid));
  // A program's own load balancer has no Service, even if its owner has the same name as this cluster.
  const isOurs = (mark: Mark) => mark.clusterId === clusterId && !isLibraryOwned(mark);
  // Deletion goes by UID, and a cluster that was cloned from this one has the same UIDs.
  const clones = new Map(marks.filter((mark) => !isOurs(mark)).map((mark) => [mark.uid, mark.clusterId]));
  const usersOf = indexUsers(services);
  const isShared = (resource: OwnedResource) =>
    usersOf(resource).length > 0 || resource.marks.some((mark) => live.has(mark.uid) || !isOurs(mark));

  function reasonToSpare({ mark: { uid }, resources: own }: Orphan): string | undefined {
    if (live.has(uid)) return 'the Service still exists';
    if (clones.has(uid)) return `the cluster ${clones.get(uid)} has a Service with the same UID`;
    // A backend knows a guest by its mark. One that has none would lose its address with the owner's.
    const isMarked = ({ metadata }: Service) =>
      own.some(({ marks }) => marks.some(({ uid }) => uid === metadata.uid));
    const guest = own.flatMap(usersOf).find((service) => !isMarked(service));
    return guest && `the Service ${keyOf(guest)} uses or asks for it`;
  }

  const found = new Map<string, Orphan>();
  for (const resource of resources.filter(({ standing }) => standing === 'owned')) {
    const entry = { ...resource, shared: isShared(resource) };
    for (const mark of resource.marks.filter((mark) => isOurs(mark) && (all || !live.has(mark.uid)))) {
      const orphan = found.get(mark.uid) ?? { service: serviceKey(mark), mark, resources: [] };
      orphan.resources.push(entry);
      found.set(mark.uid, orphan);
    }
  }

  const isLeftBehind = ({ marks }: OwnedResource) =>
    marks.every((mark) => isOurs(mark) && !live.has(mark.uid));
  const ordered = resources.toSorted((a, b) => compareKeys(placeOf(a), placeOf(b)));
  const sorted: Sorted = {
    orphans: [],
    spared: [],
    kept: ordered.filter(
      (resource) => resource.standing === 'kept' && isLeftBehind(resource) && usersOf(resource).length === 0,
    ),
    suspects: unusedSuspects(ordered, services),
    warm: ordered.filter(({ standing }) => standing === 'warm'),
  };
  for (const orphan of [...found.values()].sort((a, b) => compareKeys(a.service, b.service))) {
    const reason = reasonToSpare(orphan);
    if (reason) sorted.spared.push({ ...orphan, reason });
    else sorted.orphans.push(orphan);
  }
  return sorted;
}

/**
 * The unmarked look-alikes that no live Service points to or gave its name to. Before Fairlead replaces
 * another controller, nothing that the cluster uses has a mark, and none of it may be offered for removal.
 */
export function unusedSuspects(resources: readonly OwnedResource[], services: readonly Service[]) {
  const usersOf = indexUsers(services);
  const isNamedAfter = (name: string, { metadata: { uid = '', ...service } }: Service) =>
    (uid !== '' && (name.includes(uid) || name.includes(uidName({ uid })))) ||
    (name.startsWith('kube_service_') && name.endsWith(`_${service.namespace}_${service.name}`));
  return resources.filter(
    (resource) =>
      resource.standing === 'suspect' &&
      usersOf(resource).length === 0 &&
      !services.some((service) => isNamedAfter(resource.name ?? '', service)),
  );
}

/** Finds the Services that point to a resource by their status, `loadBalancerIP` or any annotation. */
function indexUsers(services: readonly Service[]): (resource: OwnedResource) => Service[] {
  const pointers = services.flatMap((service) => {
    const { spec, metadata, status } = service;
    const targets = [
      ...publishedAddresses(service),
      // A host name such as 192.0.2.1.nip.io stands for the address that it starts with.
      ...(status?.loadBalancer?.ingress ?? []).map(({ hostname }) => hostname?.match(/^(\d+\.){3}\d+/)?.[0]),
      spec.loadBalancerIP,
      ...Object.values(metadata.annotations ?? {}),
    ];
    return targets.flatMap((target) =>
      target?.trim() ? [{ target: target.trim().toLowerCase(), service }] : [],
    );
  });
  const byTarget = Map.groupBy(pointers, ({ target }) => target);
  return ({ id, name = '', address = '' }) =>
    [id, name, address]
      .flatMap((target) => byTarget.get(target.toLowerCase()) ?? [])
      .map(({ service }) => service);
}
