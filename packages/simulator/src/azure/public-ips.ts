import { canonicalCidr } from '@fairlead/core';
import { LOCATION, resourceId, type Estate, type Stored } from './estate.ts';
import { demand, lower, same, type Body, type Child, type PublicIp, type Ref } from './wire.ts';

export const ZONES = ['1', '2', '3'];

/** From each attached public IP's id, in lower case, to the id of its frontend or IP configuration. */
export function attachments(estate: Estate): Map<string, string> {
  const attached = new Map<string, string>();
  const add = (parent: string, children: Child<{ publicIPAddress?: Ref }>[] = []) => {
    for (const { name, properties } of children)
      if (properties.publicIPAddress) attached.set(lower(properties.publicIPAddress.id), `${parent}/${name}`);
  };
  for (const { id, body } of estate.nics.values())
    add(`${id}/ipConfigurations`, body.properties.ipConfigurations);
  for (const { id, body, inForce } of estate.loadBalancers.values())
    for (const version of [inForce, body])
      add(`${id}/frontendIPConfigurations`, version?.properties.frontendIPConfigurations);
  return attached;
}

/** A public IP shows its frontend, so its ETag changes when a load balancer takes or drops it. */
export function touchMovedIps(estate: Estate): void {
  const attached = attachments(estate);
  for (const [id, ip] of estate.publicIps) {
    if (ip.attachedTo === attached.get(id)) continue;
    ip.attachedTo = attached.get(id);
    estate.touch(ip);
  }
}

export function checkZones(name: string, zones: string[] = []): void {
  const unknown = zones.find((zone) => !ZONES.includes(zone));
  demand(!unknown, 'InvalidAvailabilityZone', `${name} names the zone ${unknown}, which the region lacks.`);
}

function checkUnchanged(id: string, old: Body<PublicIp>, next: Body<PublicIp>): void {
  const zones = ({ zones: list = [] }: Body) => list.toSorted().join();
  demand(
    zones(old) === zones(next),
    'ResourceAvailabilityZonesCannotBeModified',
    `The zones of ${id} cannot change.`,
  );
  const kind = ({ sku, properties }: Body<PublicIp>) =>
    `${sku?.name} ${sku?.tier} ${properties.publicIPAddressVersion}`;
  demand(
    same(kind(old), kind(next)),
    'PublicIPAddressSkuCannotBeChangedOnUpdate',
    `The SKU and version of ${id} cannot change.`,
  );
  demand(
    same(old.properties.publicIPPrefix?.id, next.properties.publicIPPrefix?.id),
    'PublicIpPrefixCannotBeModified',
    `The prefix of ${id} cannot change.`,
  );
  const ipTags = ({ properties }: Body<PublicIp>) => JSON.stringify(properties.ipTags ?? []);
  demand(ipTags(old) === ipTags(next), 'IpTagsCannotBeModified', `The IP tags of ${id} cannot change.`);
}

function checkLabel(estate: Estate, id: string, { dnsSettings, publicIPAddressVersion }: PublicIp): void {
  if (!dnsSettings) return;
  const { domainNameLabel: label = '', fqdn } = dnsSettings;
  demand(
    /^[a-z][a-z0-9-]{1,61}[a-z0-9]$/.test(label),
    'InvalidDomainNameLabel',
    `The label ${label} is invalid.`,
  );
  const holds = (other: Stored<PublicIp>) =>
    !same(other.id, id) &&
    other.body.properties.dnsSettings?.fqdn === fqdn &&
    other.body.properties.publicIPAddressVersion === publicIPAddressVersion;
  demand(
    !estate.publicIps.all().some(holds),
    'DnsRecordInUse',
    `DNS record ${fqdn} is already used by another public IP.`,
  );
}

export interface PrefixOptions {
  name: string;
  /** 28 to 31 for IPv4, or 124 to 127 for IPv6. The default is 28. */
  length?: number;
  /** The default is all of the region's. */
  zones?: string[];
}

export function addPrefix(estate: Estate, { name, length = 28, zones = ZONES }: PrefixOptions): string {
  const serial = estate.prefixes.size + 1;
  const [publicIPAddressVersion, first] =
    length > 32 ? ['IPv6', `2001:db8:b:${serial}::`] : ['IPv4', `198.19.${serial}.0`];
  const properties = {
    ipPrefix: canonicalCidr(`${first}/${length}`),
    prefixLength: length,
    publicIPAddressVersion,
  };
  const body = { location: LOCATION, sku: { name: 'Standard', tier: 'Regional' }, zones, properties };
  return estate.place(estate.prefixes, resourceId('publicIPPrefixes', name), body).id;
}

const drawnFrom = (estate: Estate, prefixId: string) =>
  estate.publicIps.all().filter(({ body }) => same(body.properties.publicIPPrefix?.id, prefixId));

function checkPrefix(estate: Estate, { sku, zones = [], properties }: Body<PublicIp>): void {
  if (!properties.publicIPPrefix) return;
  const prefix = estate.prefixes.byId(properties.publicIPPrefix.id);
  demand(prefix, 'InvalidResourceReference', `Resource ${properties.publicIPPrefix.id} was not found.`);
  const { prefixLength, publicIPAddressVersion } = prefix.body.properties;
  demand(
    same(sku?.name, 'Standard') &&
      publicIPAddressVersion === properties.publicIPAddressVersion &&
      zones.toSorted().join() === prefix.body.zones?.toSorted().join(),
    'PublicIpAndPublicIpPrefixDoNotMatch',
    `A public IP needs the SKU, the version and the zones of its prefix ${prefix.id}.`,
  );
  demand(
    drawnFrom(estate, prefix.id).length < 2 ** ((prefixLength > 32 ? 128 : 32) - prefixLength),
    'PublicIpPrefixOutOfIpAddressesForPublicIp',
    `The prefix ${prefix.id} has no address left.`,
  );
}

function lowestOfPrefix(estate: Estate, prefixId: string): string {
  const taken = new Set(drawnFrom(estate, prefixId).map(({ body }) => body.properties.ipAddress));
  const [first = ''] = estate.prefixes.existing(prefixId).body.properties.ipPrefix.split('/');
  const at = (host: number) =>
    first.includes(':') ? first + (host || '').toString(16) : first.replace(/0$/, String(host));
  let host = 0;
  while (taken.has(at(host))) host++;
  return at(host);
}

export function acceptPublicIp(estate: Estate, id: string, given: Body<Partial<PublicIp>>): Body<PublicIp> {
  const old = estate.publicIps.byId(id)?.body;
  const { dnsSettings, idleTimeoutInMinutes = 4 } = given.properties;
  const label = dnsSettings?.domainNameLabel;
  const properties = {
    publicIPAddressVersion: 'IPv4',
    publicIPAllocationMethod: 'Dynamic',
    ...given.properties,
    ipAddress: old?.properties.ipAddress,
    dnsSettings: label ? { ...dnsSettings, fqdn: `${label}.${LOCATION}.cloudapp.azure.com` } : undefined,
  };
  const body = { ...given, sku: { name: 'Basic', tier: 'Regional', ...given.sku }, properties };
  if (old) checkUnchanged(id, old, body);
  else checkPrefix(estate, body);
  demand(
    old ?? estate.publicIps.size < estate.addressLimit,
    'StaticPublicIPCountLimitReached',
    `Cannot create more than ${estate.addressLimit} static public IP addresses in this region.`,
  );
  demand(
    same(properties.publicIPAllocationMethod, 'Static') || same(body.sku.name, 'Basic'),
    'StandardSkuPublicIPAddressesMustBeStatic',
    `${id} must be static.`,
  );
  demand(
    idleTimeoutInMinutes >= 4 && idleTimeoutInMinutes <= 30,
    'PublicIPIdleTimeoutIsOutOfRange',
    `The idle timeout of ${id} must be 4 to 30 minutes.`,
  );
  checkZones(id, body.zones);
  checkLabel(estate, id, properties);
  return body;
}

/** A new public IP has no address until its operation ends. */
export function assignAddress(estate: Estate, { properties }: Body<PublicIp>): void {
  if (properties.publicIPPrefix)
    properties.ipAddress ??= lowestOfPrefix(estate, properties.publicIPPrefix.id);
  if (properties.ipAddress) return;
  const serial = estate.addressesIssued++;
  properties.ipAddress =
    properties.publicIPAddressVersion === 'IPv6'
      ? `2001:db8:a::${(serial + 1).toString(16)}`
      : `198.18.${Math.floor(serial / 250) % 256}.${(serial % 250) + 1}`;
}
