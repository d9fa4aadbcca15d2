import { hash } from 'node:crypto';
import { uidName, type Cluster, type IpFamily, type ServiceRef } from '@fairlead/core';
import { nameOf } from './api/ids.ts';

/** 80 characters, less the room for `-IPv6`. */
const LONGEST = 75;
export const SHARED_PROBE = 'cluster-service-shared-health-probe';

/** The Service's base name in a name that upstream's scheme gives. */
export const baseIn = (name: string) => /(?:^|-)(a[0-9a-f]{31})(?:-|$)/i.exec(name)?.[1]?.toLowerCase();

export const usualIpName = (cluster: Cluster, service: ServiceRef, prefixId?: string) =>
  [cluster.name, uidName(service), nameOf(prefixId)]
    .filter(Boolean)
    .join('-')
    .slice(0, LONGEST)
    .replace(/\W$/, '_');

/** Whether a public IP is named after a Service. A long cluster name leaves room for only the start of its base. */
export function isNamedAfter(ipName: string, uid: string): boolean {
  const [name, base] = [ipName.toLowerCase(), uidName({ uid }).toLowerCase()];
  const cut = name.length >= LONGEST ? /-(a[0-9a-f]+)$/.exec(name.slice(0, LONGEST))?.[1] : undefined;
  return name.includes(`-${base}`) || (cut !== undefined && base.startsWith(cut));
}

/** Upstream's names for one family of one Service. */
export function namesFor(
  cluster: Cluster,
  service: ServiceRef & { families: readonly IpFamily[] },
  family: IpFamily,
  subnet: string | undefined,
) {
  const base = uidName(service);
  const suffix = family === 'IPv6' && service.families.length > 1 ? '-IPv6' : '';
  const frontend = subnet ? `${base}-${subnet}` : base;
  return {
    publicIp: (prefixId: string | undefined) => usualIpName(cluster, service, prefixId) + suffix,
    frontend:
      (frontend.length > LONGEST ? frontend.slice(0, LONGEST).replace(/[^a-z]$/i, '_') : frontend) + suffix,
    rule: (protocol: string, port: number) => {
      const ending = `-${protocol}-${port}`;
      return frontend.slice(0, LONGEST - ending.length) + ending + suffix;
    },
  };
}

/** `usual` is upstream's. `own` is for a cluster that finds that one in the hands of a namesake. */
export function poolNames({ name, id }: Cluster, family: IpFamily) {
  const suffix = family === 'IPv6' ? '-IPv6' : '';
  return { usual: name + suffix, own: `${name}-${hash('sha256', id).slice(0, 8)}${suffix}` };
}

/** The usual name or id, with a number after it if that is taken. */
export function freeName(usual: string, isTaken: (name: string) => boolean): string {
  const cut = usual.length - Math.max(0, nameOf(usual).length - 77);
  let name = usual;
  for (let copy = 2; isTaken(name); copy++) name = `${usual.slice(0, cut)}-${copy}`;
  return name;
}
