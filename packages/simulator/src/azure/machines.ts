import { familyOf, type Node } from '@fairlead/core';
import { testNode } from '../fixtures.ts';
import { LOCATION, resourceId, type Estate, type Machine, type Stored } from './estate.ts';
import { demand, lower, nameOf, parentOf, same } from './wire.ts';
import type { Child, IpConfiguration, Nic, NicProfile } from './wire.ts';

export const SUBNET = resourceId('virtualNetworks', 'vnet/subnets/nodes');
export const SCALE_SET = resourceId('virtualMachineScaleSets', 'workers');
const SIZE = 'Standard_D2s_v3';

export interface Member {
  /** The IP configuration's. */
  id: string;
  address: string;
}

const poolsOf = ({ ipConfigurations }: Nic) =>
  ipConfigurations.flatMap(({ properties }) => properties.loadBalancerBackendAddressPools ?? []);

/** The IP configurations in each pool, by the pool's id in lower case. */
export function nicsInPools(estate: Estate, view: 'body' | 'inForce' = 'body'): Map<string, Member[]> {
  const members = estate.nics.all().flatMap((nic) =>
    (nic[view]?.properties.ipConfigurations ?? []).flatMap(({ name, properties }) =>
      (properties.loadBalancerBackendAddressPools ?? []).map((pool) => ({
        pool: lower(pool.id),
        id: `${nic.id}/ipConfigurations/${name}`,
        address: properties.privateIPAddress ?? '',
      })),
    ),
  );
  return Map.groupBy(members, ({ pool }) => pool);
}

function findPool(estate: Estate, id: string) {
  const balancer = estate.loadBalancers.byId(parentOf(id));
  const pool = balancer?.body.properties.backendAddressPools.find(({ name }) => same(name, nameOf(id)));
  return balancer && pool && { balancer, pool };
}

export function checkPoolReferences(estate: Estate, nic: Nic): void {
  const balancers = new Map<boolean, string>();
  for (const { id } of poolsOf(nic)) {
    const found = findPool(estate, id);
    demand(
      found && found.balancer.state !== 'Deleting',
      'InvalidResourceReference',
      `Resource ${id} was not found.`,
    );
    const byAddress = found.pool.properties.loadBalancerBackendAddresses?.length;
    demand(!byAddress, 'IpBasedAndNicBasedMembersCannotBeMixed', `${id} cannot mix members.`);
    const internal = found.balancer.body.properties.frontendIPConfigurations.some(
      ({ properties }) => properties.subnet,
    );
    const single = (balancers.get(internal) ?? found.balancer.id) === found.balancer.id;
    demand(
      single,
      'NetworkInterfaceUsesMultipleLoadBalancersOfSameType',
      'A NIC can use one load balancer of each type.',
    );
    balancers.set(internal, found.balancer.id);
  }
}

/** A pool shows its NICs, so joining or leaving one changes its load balancer's ETag. */
export function touchPools(estate: Estate, ...nics: Nic[]): void {
  for (const { id } of nics.flatMap(poolsOf)) estate.touch(estate.loadBalancers.byId(parentOf(id)));
}

/** A machine's NIC leaves a pool that is deleted. */
export function forgetMissingPools(estate: Estate): void {
  for (const nic of estate.nics.values()) {
    if (poolsOf(nic.body.properties).every(({ id }) => findPool(estate, id))) continue;
    for (const { properties } of nic.body.properties.ipConfigurations) {
      properties.loadBalancerBackendAddressPools = properties.loadBalancerBackendAddressPools?.filter(
        ({ id }) => findPool(estate, id),
      );
    }
    estate.touch(nic);
  }
}

export function nicOf(estate: Estate, machine: Stored<Machine>): Stored<Nic> | undefined {
  return estate.nics.byId(machine.body.properties.networkProfile.networkInterfaces[0]?.id);
}

/** An instance's NIC cannot be written; it follows the instance's profile. */
export function applyProfile(estate: Estate, machine: Stored<Machine>): void {
  const nic = nicOf(estate, machine);
  const [profile] = machine.body.properties.networkProfileConfiguration?.networkInterfaceConfigurations ?? [];
  if (!nic || !profile) return;
  touchPools(estate, nic.body.properties, profile.properties);
  for (const { name, properties } of nic.body.properties.ipConfigurations) {
    const wanted = profile.properties.ipConfigurations.find((configuration) => configuration.name === name);
    properties.loadBalancerBackendAddressPools = wanted?.properties.loadBalancerBackendAddressPools;
  }
}

function ipConfigurations(addresses: string[], withAddress: boolean): Child<IpConfiguration>[] {
  return addresses.map((address, index) => ({
    name: `ipconfig${index + 1}`,
    properties: {
      primary: index === 0,
      privateIPAddressVersion: familyOf(address),
      subnet: { id: SUBNET },
      ...(withAddress && { privateIPAddress: address, privateIPAllocationMethod: 'Dynamic' }),
    },
  }));
}

function scaleSetProfile(estate: Estate, addresses: string[]): NicProfile {
  const nic = {
    name: 'nic',
    properties: { primary: true, ipConfigurations: ipConfigurations(addresses, false) },
  };
  const virtualMachineProfile = {
    osProfile: { computerNamePrefix: 'workers' },
    networkProfile: { networkInterfaceConfigurations: [nic] },
  };
  const body = {
    location: LOCATION,
    sku: { name: SIZE },
    properties: { orchestrationMode: 'Uniform', virtualMachineProfile },
  };
  const set = estate.scaleSets.byId(SCALE_SET) ?? estate.place(estate.scaleSets, SCALE_SET, body);
  return structuredClone(set.body.properties.virtualMachineProfile.networkProfile);
}

export function addMachine(
  estate: Estate,
  serial: number,
  options: { scaleSet?: boolean; dualStack?: boolean },
) {
  const addresses = [`10.0.${128 + Math.floor(serial / 200)}.${10 + (serial % 200)}`];
  if (options.dualStack) addresses.push(`fd00:10::1:${(serial + 1).toString(16)}`);
  const computerName = options.scaleSet ? `workers${serial.toString(36).padStart(6, '0')}` : `node-${serial}`;
  const id = options.scaleSet
    ? `${SCALE_SET}/virtualMachines/${serial}`
    : resourceId('virtualMachines', computerName);
  const nicId = options.scaleSet
    ? `${id}/networkInterfaces/nic`
    : resourceId('networkInterfaces', `${computerName}-nic`);
  estate.place(estate.nics, nicId, {
    location: LOCATION,
    properties: {
      primary: true,
      virtualMachine: { id },
      ipConfigurations: ipConfigurations(addresses, true),
    },
  });
  const machine = estate.place(estate.machines, id, {
    location: LOCATION,
    zones: [String((serial % 3) + 1)],
    sku: options.scaleSet ? { name: SIZE } : undefined,
    properties: {
      hardwareProfile: { vmSize: SIZE },
      osProfile: { computerName },
      networkProfile: { networkInterfaces: [{ id: nicId }] },
      networkProfileConfiguration: options.scaleSet ? scaleSetProfile(estate, addresses) : undefined,
    },
  });
  applyProfile(estate, machine);
  return machine;
}

export function machineNamed(estate: Estate, name: string): Stored<Machine> {
  const machine = estate.machines.all().find(({ body }) => body.properties.osProfile.computerName === name);
  if (!machine) throw new Error(`there is no machine ${name}`);
  return machine;
}

export function removeMachine(estate: Estate, name: string): void {
  const machine = machineNamed(estate, name);
  const nic = nicOf(estate, machine);
  if (nic) touchPools(estate, nic.body.properties);
  estate.nics.delete(lower(nic?.id));
  estate.machines.delete(lower(machine.id));
}

export function addressesOf(estate: Estate, machine: Stored<Machine>): string[] {
  const configurations = nicOf(estate, machine)?.body.properties.ipConfigurations ?? [];
  return configurations.flatMap(({ properties }) => properties.privateIPAddress ?? []);
}

export function toNode(estate: Estate, machine: Stored<Machine>): Node {
  const addresses = addressesOf(estate, machine).map((address) => ({ type: 'InternalIP', address }));
  const node = testNode(machine.body.properties.osProfile.computerName, '', `azure://${machine.id}`);
  return { ...node, status: { ...node.status, addresses } };
}

export function instanceView(estate: Estate, { body }: Stored<Machine>) {
  const power = estate.powerStates.get(body.properties.osProfile.computerName) ?? 'running';
  return {
    platformFaultDomain: 0,
    statuses: [{ code: 'ProvisioningState/succeeded' }, { code: `PowerState/${power}` }],
  };
}
