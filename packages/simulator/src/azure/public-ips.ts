import { LOCATION, type Estate, type Stored } from './estate.ts';
import { demand, lower, same, type Body, type PublicIp } from './wire.ts';

/** From each attached public IP's id, in lower case, to its frontend's id. */
export function attachments(estate: Estate): Map<string, string> {
  return new Map(
    estate.loadBalancers
      .all()
      .flatMap(({ id, body, inForce }) =>
        [
          ...(inForce?.properties.frontendIPConfigurations ?? []),
          ...body.properties.frontendIPConfigurations,
        ].map(
          ({ name, properties }) =>
            [lower(properties.publicIPAddress?.id), `${id}/frontendIPConfigurations/${name}`] as const,
        ),
      ),
  );
}

export function acceptPublicIp(estate: Estate, id: string, body: Body<Partial<PublicIp>>): Body<PublicIp> {
  const old = estate.publicIps.byId(id)?.body;
  const {
    publicIPAddressVersion = 'IPv4',
    publicIPAllocationMethod = 'Dynamic',
    dnsSettings,
  } = body.properties;
  const sku = { name: 'Basic', tier: 'Regional', ...body.sku };
  if (old) {
    const zones = ({ zones: list = [] }: Body) => list.toSorted().join();
    demand(
      zones(old) === zones(body),
      'ResourceAvailabilityZonesCannotBeModified',
      `The zones of ${id} cannot change.`,
    );
    const fixed =
      same(old.sku?.name, sku.name) && old.properties.publicIPAddressVersion === publicIPAddressVersion;
    demand(fixed, 'PublicIPAddressSkuCannotBeChangedOnUpdate', `The SKU and version of ${id} cannot change.`);
  } else {
    const message = `Cannot create more than ${estate.addressLimit} static public IP addresses in this region.`;
    demand(estate.publicIps.size < estate.addressLimit, 'StaticPublicIPCountLimitReached', message);
  }
  const isStatic = same(publicIPAllocationMethod, 'Static');
  demand(
    isStatic || same(sku.name, 'Basic'),
    'StandardSkuPublicIPAddressesMustBeStatic',
    `${id} must be static.`,
  );

  const label = dnsSettings?.domainNameLabel;
  const fqdn = `${label}.${LOCATION}.cloudapp.azure.com`;
  if (label) {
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
  const properties = {
    ...body.properties,
    publicIPAddressVersion,
    publicIPAllocationMethod,
    ipAddress: old?.properties.ipAddress,
    dnsSettings: label ? { ...dnsSettings, fqdn } : undefined,
  };
  return { ...body, sku, properties };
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
