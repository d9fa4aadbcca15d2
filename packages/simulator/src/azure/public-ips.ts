import { LOCATION, type Estate, type Stored } from './estate.ts';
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
  if (properties.ipAddress) return;
  const serial = estate.addressesIssued++;
  properties.ipAddress =
    properties.publicIPAddressVersion === 'IPv6'
      ? `2001:db8:a::${(serial + 1).toString(16)}`
      : `198.18.${Math.floor(serial / 250) % 256}.${(serial % 250) + 1}`;
}
