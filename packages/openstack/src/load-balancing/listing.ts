import type { Call, ListedBalancer } from '@fairlead/core';
import { isoTime, listedOwners, tagsFromStrings } from '@fairlead/core/internal';
import { unlessForbidden } from '../client/failures.ts';
import type { OpenStack } from '../connection.ts';
import type { FloatingIp } from '../resources/network.ts';

/** A load balancer of the project, before its floating IP is known. */
export interface BalancerOnPort {
  row: ListedBalancer;
  vipPortId: string | undefined;
  /** A controller made it. One that a person made is listed only while a Service is on it. */
  isControllerMade: boolean;
}

/** What upstream's description of a load balancer or a floating IP says. */
export function readDescription(description: string): Pick<ListedBalancer, 'namedFor' | 'madeByCluster'> {
  const [, service, madeByCluster] =
    /^(?:Floating IP for |Kept from )?Kubernetes external service (\S+)(?: \(.*\))? from cluster (.+)$/.exec(
      description,
    ) ?? [];
  return service ? { namedFor: [service], madeByCluster } : {};
}

function addressRow(ip: FloatingIp): ListedBalancer {
  return {
    kind: 'address',
    id: ip.id,
    addresses: [ip.floating_ip_address],
    ...listedOwners(tagsFromStrings(ip.tags)),
    ...readDescription(ip.description),
    // Where Neutron has no tags, only its description says so.
    ...(ip.description.startsWith('Kept from ') && { kept: true }),
    health: 'unknown',
    detail: ip.port_id ? 'in other use' : undefined,
    createdAt: isoTime(ip.created_at),
  };
}

/** Gives each load balancer its floating IP, and adds a row for each controller's floating IP that is on none. */
export async function listWithFloatingIps(
  openstack: OpenStack,
  listing: Promise<BalancerOnPort[]>,
  call: Call,
): Promise<ListedBalancer[]> {
  const [found, ips = []] = await Promise.all([
    listing,
    unlessForbidden(openstack.network.floatingIps.all({}, call)),
  ]);
  const balancers = found.filter(
    ({ row, isControllerMade }) => isControllerMade || row.marks.length > 0 || row.namedFor?.length,
  );
  const byPort = Map.groupBy(ips, ({ port_id }) => port_id ?? 'none');
  const rows = balancers.map(({ row, vipPortId = '', isControllerMade }): ListedBalancer => {
    const own = (byPort.get(vipPortId) ?? []).map(addressRow);
    const [ip] = own;
    return {
      ...row,
      addresses: [...own.flatMap(({ addresses }) => addresses), ...row.addresses],
      borrowed: !isControllerMade,
      kept: ip?.kept,
      namedFor: row.namedFor ?? ip?.namedFor,
      clusterName: row.clusterName ?? ip?.clusterName,
      madeByCluster: row.madeByCluster ?? ip?.madeByCluster,
    };
  });
  const vipPorts = new Set(balancers.map(({ vipPortId }) => vipPortId));
  const loose = ips.filter(({ port_id }) => port_id === null || !vipPorts.has(port_id)).map(addressRow);
  return [...rows, ...loose.filter(({ marks, kept, namedFor }) => marks.length > 0 || kept || namedFor)];
}

/** The rows of two APIs of one cloud. Each takes the other's floating IPs for loose, and a proxy shows all twice. */
export function mergeListings(rows: ListedBalancer[]): ListedBalancer[] {
  const inUse = new Set(rows.flatMap(({ kind, addresses }) => (kind === 'address' ? [] : addresses)));
  const real = rows.filter(({ kind, addresses }) => kind !== 'address' || !inUse.has(addresses[0] ?? ''));
  const markedLast = real.toSorted((a, b) => a.marks.length - b.marks.length);
  return [...new Map(markedLast.map((row) => [row.id, row])).values()];
}
