import { familyOf, type Node } from '@fairlead/core';
import { LOCATION, resourceId, type Estate } from './estate.ts';
import { addressesOf, idsOf, machineNamed, SUBNET } from './machines.ts';
import { forgetMissingPools, nicsInPools } from './membership.ts';
import { frontendOf } from './private-links.ts';
import { touchMovedIps } from './public-ips.ts';
import { frontendAddress } from './traffic.ts';
import { lower, nameOf, parentOf, same, type Body, type Nic, type NicProfile, type Pool } from './wire.ts';

export type Call = (method: string, id: string, body?: object) => unknown;

export function allocate(estate: Estate, call: Call, name: string, tags?: Record<string, string>) {
  const id = resourceId('publicIPAddresses', name);
  // The limit is for whoever is being tested.
  estate.addressLimit++;
  call('PUT', id, {
    location: LOCATION,
    tags,
    sku: { name: 'Standard' },
    properties: { publicIPAllocationMethod: 'Static' },
  });
  return { id, address: estate.publicIps.byId(id)?.body.properties.ipAddress ?? '' };
}

export function findBehind(estate: Estate, address: string) {
  for (const stored of estate.loadBalancers.values()) {
    const body = structuredClone(stored.body);
    const frontend = body.properties.frontendIPConfigurations.find(
      (candidate) => frontendAddress(estate, candidate) === address,
    );
    if (!frontend) continue;
    const rules = body.properties.loadBalancingRules.filter(({ properties }) =>
      same(nameOf(properties.frontendIPConfiguration.id), frontend.name),
    );
    return { id: stored.id, body, frontend, rules };
  }
  return undefined;
}

function behind(estate: Estate, address: string) {
  const found = findBehind(estate, address);
  if (!found) throw new Error(`no load balancer has the address ${address}`);
  return found;
}

/** Azure never takes a load balancer's last frontend away, so then the load balancer goes, as a person would do it. */
export function deleteFrontend(estate: Estate, address: string): void {
  const { id, body, frontend, rules } = behind(estate, address);
  for (const [key, link] of estate.privateLinks)
    if (same(frontendOf(link), `${id}/frontendIPConfigurations/${frontend.name}`))
      estate.privateLinks.delete(key);
  const balancer = body.properties;
  balancer.frontendIPConfigurations = balancer.frontendIPConfigurations.filter((other) => other !== frontend);
  balancer.loadBalancingRules = balancer.loadBalancingRules.filter((rule) => !rules.includes(rule));
  const inUse = new Set(
    balancer.loadBalancingRules.map(({ properties }) => lower(nameOf(properties.probe?.id ?? ''))),
  );
  balancer.probes = balancer.probes.filter(({ name }) => inUse.has(lower(name)));
  estate.place(estate.loadBalancers, id, body);
  if (balancer.frontendIPConfigurations.length === 0) {
    estate.loadBalancers.delete(lower(id));
    forgetMissingPools(estate);
  }
  touchMovedIps(estate);
}

export function dropMember(estate: Estate, address: string): void {
  const { id, body, rules } = behind(estate, address);
  const poolId = lower(rules[0]?.properties.backendAddressPool?.id);
  body.properties.backendAddressPools
    .find(({ name }) => same(name, nameOf(poolId)))
    ?.properties.loadBalancerBackendAddresses?.pop();
  estate.place(estate.loadBalancers, id, body);
  const nic = estate.nics.byId(parentOf(nicsInPools(estate).get(poolId)?.at(-1)?.id ?? ''));
  const instance = estate.machines.byId(nic?.body.properties.virtualMachine?.id);
  const profiles =
    instance?.body.properties.networkProfileConfiguration?.networkInterfaceConfigurations ?? [];
  for (const holder of [nic?.body, ...profiles]) {
    for (const { properties } of holder?.properties.ipConfigurations ?? []) {
      properties.loadBalancerBackendAddressPools = properties.loadBalancerBackendAddressPools?.filter(
        (pool) => !same(pool.id, poolId),
      );
    }
  }
}

function joinPool(estate: Estate, call: Call, name: string, poolId: string, family = 'IPv4'): void {
  const { machine, nic } = idsOf(estate, name);
  const holder = estate.machines.existing(machine).body.properties.networkProfileConfiguration
    ? machine
    : nic;
  const body = call('GET', holder) as Body<Nic & { networkProfileConfiguration?: NicProfile }>;
  const [profile = body] = body.properties.networkProfileConfiguration?.networkInterfaceConfigurations ?? [];
  const chosen = profile.properties.ipConfigurations.find(
    ({ properties }) => properties.privateIPAddressVersion === family,
  );
  const pools = chosen && (chosen.properties.loadBalancerBackendAddressPools ??= []);
  if (pools?.every(({ id }) => !same(id, poolId))) pools.push({ id: poolId });
  call('PUT', holder, body);
}

/** The machine joins in the way that the pool's other members did. */
export function addMember(estate: Estate, call: Call, address: string, { metadata: { name } }: Node): void {
  const poolId = behind(estate, address).rules[0]?.properties.backendAddressPool?.id ?? '';
  const pool = call('GET', poolId) as Body<Pool>;
  const { virtualNetwork, loadBalancerBackendAddresses: members = [] } = pool.properties;
  const family = familyOf(address);
  const [model] = members.filter(({ properties }) => properties.ipAddress);
  if (!model && !virtualNetwork) return joinPool(estate, call, name, poolId, family);
  const ipAddress = addressesOf(estate, machineNamed(estate, name)).find((own) => familyOf(own) === family);
  members.push({ name, properties: { ipAddress, virtualNetwork: model?.properties.virtualNetwork } });
  call('PUT', poolId, pool);
}

/** Puts a machine in the pool of someone else's load balancer, as a control plane's installer does. */
export function joinOtherBalancer(estate: Estate, call: Call, name: string, internal: boolean): void {
  const id = resourceId('loadBalancers', internal ? 'other-internal' : 'other');
  if (!estate.loadBalancers.byId(id)) {
    const properties = internal
      ? { subnet: { id: SUBNET } }
      : { publicIPAddress: { id: allocate(estate, call, 'other').id } };
    call('PUT', id, {
      location: LOCATION,
      sku: { name: 'Standard' },
      properties: {
        frontendIPConfigurations: [{ name: 'other', properties }],
        backendAddressPools: [{ name: 'other' }],
      },
    });
  }
  joinPool(estate, call, name, `${id}/backendAddressPools/other`);
}
