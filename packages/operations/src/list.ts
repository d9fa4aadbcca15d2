import { FairleadError, publishedAddresses, serviceRef, uidName } from '@fairlead/core';
import type { Call, ListedBalancer, LoadBalancer, Mark, Service } from '@fairlead/core';
import { isLibraryOwned, serviceKey } from '@fairlead/core/internal';
import { compareKeys, keyOf } from './inquiry.ts';

/** A cluster, or a program that uses `connect`. What has no mark tells no id, and some clouds tell no name. */
export interface Holder {
  id?: string | undefined;
  name?: string | undefined;
  isProgram?: boolean | undefined;
}

type Facts = 'kind' | 'id' | 'name' | 'addresses' | 'ports' | 'flavor' | 'health' | 'detail' | 'createdAt';

export interface FleetRow extends Pick<ListedBalancer, Facts> {
  /**
   * `marked` is a Service's or a program's. `orphaned` is marked for Services that the cluster no longer has. `kept`
   * has outlived its Service, `warm` waits for one, and `unmarked` has only a controller's name.
   */
  standing: 'marked' | 'orphaned' | 'kept' | 'warm' | 'unmarked';
  /** More than one while clusters share it. */
  clusters: Holder[];
  /** `namespace/name`, or a program's name for it. For a kept address: whose it was. */
  services: string[];
  /** While it is offered to another cluster, or still has members of the one that it came from. */
  move?: Mark['move'];
}

export interface ListOptions extends Call {
  loadBalancer: LoadBalancer;
  /** Only the rows of the clusters with this id or name. The default is all rows. */
  only?: string | undefined;
  /** Only the rows of this cluster. Its Services show which marks are orphaned, and whose an unmarked row is. */
  live?: { clusterId: string; services: readonly Service[] } | undefined;
}

type Owner = Omit<Mark, 'uid'>;

function ownersOf({ marks, keptFor, warmFor }: ListedBalancer): Owner[] {
  if (marks.length > 0) return marks;
  if (warmFor) return [{ clusterId: warmFor, namespace: '', name: '' }];
  return keptFor ? [keptFor] : [];
}

/** The newest row decides, and a name that we stored outranks upstream's, which may date from before a takeover. */
function namesById(listed: readonly ListedBalancer[]): Map<string, string> {
  const oldestFirst = listed.toSorted(
    (a, b) => compareKeys(a.createdAt ?? '', b.createdAt ?? '') || compareKeys(a.id, b.id),
  );
  const named = (field: 'madeByCluster' | 'clusterName') =>
    oldestFirst.flatMap((row): [string, string][] => {
      const owners = ownersOf(row).filter((owner) => !isLibraryOwned(owner));
      const [[id, other], name] = [[...new Set(owners.map(({ clusterId }) => clusterId))], row[field]];
      return id && !other && name ? [[id, name]] : [];
    });
  return new Map([...named('madeByCluster'), ...named('clusterName')]);
}

/** Finds the live Services that use a row with no mark, as those of another controller do. */
function indexUsers(services: readonly Service[]): (row: ListedBalancer) => string[] {
  const byName = new Map(services.map((service) => [uidName(serviceRef(service)), keyOf(service)]));
  const byAddress = Map.groupBy(
    services.flatMap((service) => publishedAddresses(service).map((address) => ({ address, service }))),
    ({ address }) => address,
  );
  return ({ name = '', addresses, namedFor }) => {
    // Two networks can have the same private address, so the names must not speak against it.
    const publishing = (byAddress.get(addresses[0] ?? '') ?? [])
      .map(({ service }) => keyOf(service))
      .filter((key) => namedFor?.includes(key) ?? true);
    return [...publishing, byName.get(name.slice(0, 32)) ?? []].flat();
  };
}

const sortedSet = (texts: readonly string[]) => [...new Set(texts)].sort();

function createRowReader(listed: readonly ListedBalancer[], live: ListOptions['live']) {
  const names = namesById(listed);
  const usersOf = indexUsers(live?.services ?? []);
  const uids = new Set(live?.services.map(({ metadata }) => metadata.uid));
  const isOrphan = (mark: Mark) =>
    mark.clusterId === live?.clusterId && !uids.has(mark.uid) && !isLibraryOwned(mark);
  const holderOf = (owner: Owner): Holder =>
    isLibraryOwned(owner)
      ? { id: owner.clusterId, name: owner.clusterId, isProgram: true }
      : { id: owner.clusterId, name: names.get(owner.clusterId) };

  function whose(row: ListedBalancer): Pick<FleetRow, 'standing' | 'clusters' | 'services'> {
    const owners = ownersOf(row).toSorted((a, b) => compareKeys(a.clusterId, b.clusterId));
    if (owners.length === 0) {
      const users = usersOf(row);
      const id = users.length > 0 ? live?.clusterId : undefined;
      return {
        standing: row.kind === 'address' && row.kept ? 'kept' : 'unmarked',
        clusters: [{ id, name: row.clusterName ?? row.madeByCluster }],
        services: sortedSet(users.length > 0 ? users : (row.namedFor ?? [])),
      };
    }
    const clusters = [...new Map(owners.map((owner) => [owner.clusterId, holderOf(owner)])).values()];
    if (row.marks.length === 0 && row.warmFor) return { standing: 'warm', clusters, services: [] };
    const standing = row.marks.length === 0 ? 'kept' : row.marks.every(isOrphan) ? 'orphaned' : 'marked';
    const services = owners.map((owner) => (isLibraryOwned(owner) ? owner.name : serviceKey(owner)));
    return { standing, clusters, services: sortedSet(services) };
  }

  return (row: ListedBalancer): FleetRow => {
    const { kind, id, name, addresses, ports, flavor, health, detail, createdAt } = row;
    const move = row.marks.find((mark) => mark.move)?.move;
    return { kind, id, name, ...whose(row), move, addresses, ports, flavor, health, detail, createdAt };
  };
}

/** By cluster, then by Service. What belongs to no known cluster comes last. */
function sortKey({ clusters: [first], services, addresses, id }: FleetRow): string {
  return [first?.id ? 0 : 1, first?.name ?? first?.id, first?.id, services[0] ?? '~', addresses[0], id].join(
    '\0',
  );
}

/** One row for each load balancer, and for each address that is on none. It never writes. */
export async function listFleet({ loadBalancer, only, live, signal }: ListOptions): Promise<FleetRow[]> {
  if (!loadBalancer.listBalancers)
    throw new FairleadError('refused', 'this backend cannot list its load balancers', {
      fix: 'Use fairlead gc --list-clusters, or fairlead status.',
    });
  const listed = await loadBalancer.listBalancers({ signal });
  const all = listed.map(createRowReader(listed, live));
  const isWanted = ({ id, name, isProgram }: Holder) =>
    live ? id === live.clusterId && !isProgram : only === undefined || id === only || name === only;
  const rows = all
    .filter(({ clusters }) => clusters.some(isWanted))
    .map((row) => ({ row, key: sortKey(row) }));
  return rows.sort((a, b) => compareKeys(a.key, b.key)).map(({ row }) => row);
}
