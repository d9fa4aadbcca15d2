import { cidrContains, familyOf, isIp } from '@fairlead/core';
import ipaddr from 'ipaddr.js';
import type { Estate } from './estate.ts';
import { attachments, checkZones } from './public-ips.ts';
import { ArmError, demand, lower, parentOf, repeated, same } from './wire.ts';
import type { Body, Child, Frontend, LoadBalancer } from './wire.ts';

export const isInternal = ({ frontendIPConfigurations }: LoadBalancer) =>
  frontendIPConfigurations.some(({ properties }) => properties.subnet);

function checkKinds(frontends: LoadBalancer['frontendIPConfigurations']): void {
  for (const { name, zones, properties } of frontends) {
    demand(
      properties.publicIPAddress ?? properties.subnet,
      'FrontendIPConfigHasNoSubnetOrPublicIP',
      `Frontend ${name} needs a subnet or a public IP.`,
    );
    demand(
      !zones?.length || !properties.publicIPAddress,
      'LoadBalancerFrontendIPConfigCannotHaveZoneWhenReferencingPublicIPAddress',
      `Frontend ${name} takes its zones from its public IP.`,
    );
    checkZones(name, zones);
  }
  demand(
    !frontends.some(({ properties }) => properties.publicIPAddress) ||
      !frontends.some(({ properties }) => properties.subnet),
    'LoadBalancerCannotHaveBothPublicAndPrivateFrontends',
    'Frontends must be all public or all private.',
  );
}

function checkPublicIps(estate: Estate, id: string, { sku, location, properties }: Body<LoadBalancer>): void {
  const references = properties.frontendIPConfigurations.flatMap(
    (frontend) => frontend.properties.publicIPAddress ?? [],
  );
  const attached = attachments(estate);
  const twice = repeated(references, (reference) => lower(reference.id));
  for (const reference of references) {
    const ip = estate.publicIps.byId(reference.id);
    demand(
      ip && ip.state !== 'Deleting' && same(ip.body.location, location),
      'InvalidResourceReference',
      `Resource ${reference.id} was not found, or is in another region.`,
    );
    const notReady = `Resource ${ip.id} is in ${ip.state} state.`;
    if (ip.state === 'Updating')
      throw new ArmError(429, 'RetryableError', notReady, 'ReferencedResourceNotProvisioned');
    demand(ip.state !== 'Failed', 'ReferencedResourceNotProvisioned', notReady);
    demand(
      same(ip.body.sku?.name, sku?.name) && same(ip.body.sku?.tier, sku?.tier),
      'PublicIPAndLBSkuDoNotMatch',
      `${ip.id} has another SKU than ${id}.`,
    );
    const holder = attached.get(lower(ip.id));
    const free = reference !== twice && (!holder || same(parentOf(holder), id));
    demand(free, 'PublicIPReferencedByMultipleIPConfigs', `${ip.id} is referenced by multiple ipconfigs.`);
  }
}

function hostIn(range: string, host: number): string {
  const network = ipaddr.parseCIDR(range)[0].toByteArray().slice(0, -2);
  return ipaddr.fromByteArray([...network, host >> 8, host & 255]).toString();
}

/** Azure hands out the lowest free address, so one that was just released is the next to be used. */
export function lowestFree(range: string, taken: Set<string | undefined>): string {
  let host = 4;
  while (taken.has(hostIn(range, host))) host++;
  return hostIn(range, host);
}

export function checkPrivateAddress(address: string, range: string, taken: Set<string | undefined>): void {
  demand(
    isIp(address) && cidrContains(range, address),
    'PrivateIPAddressNotInSubnet',
    `${address} is not in ${range}.`,
  );
  const last = ipaddr[familyOf(range)].broadcastAddressFromCIDR(range).toString();
  demand(
    ![0, 1, 2, 3].some((host) => hostIn(range, host) === address) && address !== last,
    'PrivateIPAddressInReservedRange',
    `Azure reserves the first four addresses of ${range}, and the last.`,
  );
  demand(!taken.has(address), 'PrivateIPAddressInUse', `Private IP ${address} is already in use.`);
}

/** `except` is the load balancer or Private Link service that is being written. */
export function addressesInUse(estate: Estate, except?: string): Set<string | undefined> {
  const others = estate.loadBalancers.all().filter(({ id }) => !same(id, except));
  const links = estate.privateLinks.all().filter(({ id }) => !same(id, except));
  return new Set(
    [
      ...estate.nics.all().flatMap(({ body }) => body.properties.ipConfigurations),
      ...others.flatMap(({ body }) => body.properties.frontendIPConfigurations),
      ...links.flatMap(({ body }) => body.properties.ipConfigurations),
    ].map(({ properties }) => properties.privateIPAddress),
  );
}

/** The ranges of a virtual network's subnets. */
export const rangesOf = (estate: Estate, network: string | undefined) =>
  estate.subnets
    .all()
    .flatMap(({ id, body }) => (same(parentOf(id), network) ? body.properties.addressPrefixes : []));

export function isAddressAvailable(estate: Estate, network: string, address: string): boolean {
  const ranges = rangesOf(estate, network);
  if (ranges.length === 0) throw new ArmError(404, 'ResourceNotFound', `Resource ${network} was not found.`);
  demand(
    isIp(address) && ranges.some((range) => cidrContains(range, address)),
    'PrivateIPAddressNotInAnySubnet',
    `${address} is in no subnet of ${network}.`,
  );
  return !addressesInUse(estate).has(address);
}

function assignPrivateAddresses(estate: Estate, id: string, frontends: Child<Frontend>[]): void {
  const before = estate.loadBalancers.byId(id)?.body.properties.frontendIPConfigurations ?? [];
  const taken = addressesInUse(estate, id);
  const waiting: [Frontend, string][] = [];
  for (const { name, properties: frontend } of frontends) {
    frontend.privateIPAllocationMethod ??= 'Dynamic';
    if (!frontend.subnet) continue;
    const subnet = (frontend.subnet = { id: frontend.subnet.id });
    const version = (frontend.privateIPAddressVersion ??= 'IPv4');
    const range = estate.subnets
      .byId(subnet.id)
      ?.body.properties.addressPrefixes.find((prefix) => familyOf(prefix) === version);
    demand(
      range,
      'InvalidResourceReference',
      `Resource ${subnet.id} was not found, or has no ${version} range.`,
    );
    if (!same(frontend.privateIPAllocationMethod, 'Static')) {
      const old = before.find(
        (known) => same(known.name, name) && same(known.properties.subnet?.id, subnet.id),
      );
      frontend.privateIPAddress = old?.properties.privateIPAddress;
      if (!frontend.privateIPAddress) {
        waiting.push([frontend, range]);
        continue;
      }
    }
    checkPrivateAddress(frontend.privateIPAddress ?? '', range, taken);
    taken.add(frontend.privateIPAddress);
  }
  for (const [frontend, range] of waiting) taken.add((frontend.privateIPAddress = lowestFree(range, taken)));
}

/** Validates the frontends, and gives each private one its address. */
export function acceptFrontends(estate: Estate, id: string, body: Body<LoadBalancer>): void {
  const frontends = body.properties.frontendIPConfigurations;
  const before = estate.loadBalancers.byId(id)?.body.properties.frontendIPConfigurations ?? [];
  demand(
    frontends.length <= 600,
    'LoadBalancerFrontendIPConfigurationCountLimitReached',
    'At most 600 frontends are allowed.',
  );
  demand(
    frontends.length > 0 || before.length === 0,
    'DeletingAllIpConfigsInLoadbalancerNotSupported',
    `The last frontend of ${id} cannot be removed.`,
  );
  checkKinds(frontends);
  const zonesBefore = new Map(before.map(({ name, zones = [] }) => [lower(name), zones.toSorted().join()]));
  for (const { name, zones = [] } of frontends) {
    const now = zones.toSorted().join();
    demand(
      (zonesBefore.get(lower(name)) ?? now) === now,
      'ResourceAvailabilityZonesCannotBeModified',
      `The zones of frontend ${name} cannot change.`,
    );
  }
  checkPublicIps(estate, id, body);
  assignPrivateAddresses(estate, id, frontends);
}
