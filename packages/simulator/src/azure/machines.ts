import { familyOf, type Node } from '@fairlead/core';
import { testNode } from '../fixtures.ts';
import { LOCATION, resourceId, type Estate, type Machine, type ScaleSet, type Stored } from './estate.ts';
import { recordMove } from './membership.ts';
import { assignAddress } from './public-ips.ts';
import { lower, parentOf } from './wire.ts';
import type { Child, IpConfiguration, Nic, Ref } from './wire.ts';

export const SUBNET = resourceId('virtualNetworks', 'vnet/subnets/nodes');
const SIZE = 'Standard_D2s_v3';

export interface MachineOptions {
  /** The name of its scale set, which is made if it is new. Without it, the machine stands alone. */
  scaleSet?: string | undefined;
  /** The scale set is Flexible: its machines and their interfaces are ordinary resources. */
  flexible?: boolean;
  /** The name of its availability set, which is made if it is new. */
  availabilitySet?: string;
  /** The default is `<machine>-nic`. An instance of a uniform scale set always has `nic`. */
  nicName?: string;
  /** The SKU of a public IP of its own. */
  publicIp?: 'Standard' | 'Basic';
}

export function nicOf(estate: Estate, machine: Stored<Machine>): Stored<Nic> | undefined {
  return estate.nics.byId(machine.body.properties.networkProfile.networkInterfaces[0]?.id);
}

/** An instance's NIC cannot be written; it follows the instance's profile. */
export function applyProfile(estate: Estate, machine: Stored<Machine>): void {
  const nic = nicOf(estate, machine);
  const [profile] = machine.body.properties.networkProfileConfiguration?.networkInterfaceConfigurations ?? [];
  if (nic && profile) takePools(estate, nic, profile.properties);
}

function takePools(estate: Estate, nic: Stored<Nic>, from: Nic): void {
  recordMove(estate, nic, from);
  for (const { name, properties } of nic.body.properties.ipConfigurations) {
    const wanted = from.ipConfigurations.find((configuration) => configuration.name === name);
    properties.loadBalancerBackendAddressPools = wanted?.properties.loadBalancerBackendAddressPools;
  }
}

function ipConfigurations(
  addresses: string[],
  more: (address: string, primary: boolean) => Partial<IpConfiguration>,
): Child<IpConfiguration>[] {
  return addresses.map((address, index) => ({
    name: `ipconfig${index + 1}`,
    properties: {
      primary: index === 0,
      privateIPAddressVersion: familyOf(address),
      subnet: { id: SUBNET },
      ...more(address, index === 0),
    },
  }));
}

function ensureScaleSet(
  estate: Estate,
  name: string,
  addresses: string[],
  options: MachineOptions,
): Stored<ScaleSet> {
  const id = resourceId('virtualMachineScaleSets', name);
  const ownAddress = options.publicIp && { name: 'ip', sku: { name: options.publicIp } };
  const configurations = ipConfigurations(addresses, (_, primary) =>
    primary && ownAddress ? { publicIPAddressConfiguration: ownAddress } : {},
  );
  const nic = { name: 'nic', properties: { primary: true, ipConfigurations: configurations } };
  const properties = {
    orchestrationMode: options.flexible ? 'Flexible' : 'Uniform',
    virtualMachineProfile: {
      osProfile: { computerNamePrefix: name },
      networkProfile: { networkInterfaceConfigurations: [nic] },
    },
  };
  return (
    estate.scaleSets.byId(id) ??
    estate.place(estate.scaleSets, id, { location: LOCATION, sku: { name: SIZE }, properties })
  );
}

function ensureAvailabilitySet(estate: Estate, name: string): Ref {
  const id = resourceId('availabilitySets', name);
  if (!estate.availabilitySets.byId(id))
    estate.place(estate.availabilitySets, id, { location: LOCATION, properties: {} });
  return { id };
}

function addPublicIp(estate: Estate, id: string, sku: string): Ref {
  const properties = { publicIPAddressVersion: 'IPv4', publicIPAllocationMethod: 'Static' };
  const body = { location: LOCATION, sku: { name: sku, tier: 'Regional' }, properties };
  assignAddress(estate, body);
  estate.place(/ScaleSets/.test(id) ? estate.instanceIps : estate.publicIps, id, body);
  return { id };
}

function namesOf(serial: number, set: Stored<ScaleSet> | undefined, { scaleSet, nicName }: MachineOptions) {
  const computerName = set ? `${scaleSet}${serial.toString(36).padStart(6, '0')}` : `node-${serial}`;
  if (set?.body.properties.orchestrationMode === 'Uniform') {
    const id = `${set.id}/virtualMachines/${serial}`;
    const nicId = `${id}/networkInterfaces/nic`;
    return {
      isInstance: true,
      computerName,
      id,
      nicId,
      ipId: `${nicId}/ipConfigurations/ipconfig1/publicIPAddresses/ip`,
    };
  }
  return {
    isInstance: false,
    computerName,
    id: resourceId('virtualMachines', computerName),
    nicId: resourceId('networkInterfaces', nicName ?? `${computerName}-nic`),
    ipId: resourceId('publicIPAddresses', `${computerName}-ip`),
  };
}

/** A machine of a scale set starts in the pools that the set's model names. */
export function addMachine(
  estate: Estate,
  serial: number,
  options: MachineOptions & { dualStack?: boolean },
) {
  const addresses = [`10.0.${128 + Math.floor(serial / 200)}.${10 + (serial % 200)}`];
  if (options.dualStack) addresses.push(`fd00:10::1:${(serial + 1).toString(16)}`);
  const set = options.scaleSet ? ensureScaleSet(estate, options.scaleSet, addresses, options) : undefined;
  const { isInstance, computerName, id, nicId, ipId } = namesOf(serial, set, options);
  const configurations = ipConfigurations(addresses, (privateIPAddress, primary) => ({
    privateIPAddress,
    privateIPAllocationMethod: 'Dynamic',
    ...(primary && options.publicIp && { publicIPAddress: addPublicIp(estate, ipId, options.publicIp) }),
  }));
  const nic = estate.place(estate.nics, nicId, {
    location: LOCATION,
    properties: { primary: true, virtualMachine: { id }, ipConfigurations: configurations },
  });
  const { networkInterfaceConfigurations = [] } =
    structuredClone(set?.body.properties.virtualMachineProfile.networkProfile) ?? {};
  const machine = estate.place(estate.machines, id, {
    location: LOCATION,
    zones: [String((serial % 3) + 1)],
    sku: isInstance ? { name: SIZE } : undefined,
    properties: {
      hardwareProfile: { vmSize: SIZE },
      osProfile: { computerName },
      networkProfile: { networkInterfaces: [{ id: nicId }] },
      networkProfileConfiguration: isInstance ? { networkInterfaceConfigurations } : undefined,
      availabilitySet: options.availabilitySet
        ? ensureAvailabilitySet(estate, options.availabilitySet)
        : undefined,
      virtualMachineScaleSet: set && !isInstance ? { id: set.id } : undefined,
    },
  });
  machine.model = set?.model;
  for (const { properties } of networkInterfaceConfigurations) takePools(estate, nic, properties);
  return machine;
}

export function machineNamed(estate: Estate, name: string): Stored<Machine> {
  const machine = estate.machines.all().find(({ body }) => body.properties.osProfile.computerName === name);
  if (!machine) throw new Error(`there is no machine ${name}`);
  return machine;
}

export function idsOf(estate: Estate, name: string) {
  const machine = machineNamed(estate, name);
  const { networkProfileConfiguration, virtualMachineScaleSet } = machine.body.properties;
  const scaleSet = networkProfileConfiguration ? parentOf(machine.id) : virtualMachineScaleSet?.id;
  return { machine: machine.id, nic: nicOf(estate, machine)?.id ?? '', scaleSet };
}

export function removeMachine(estate: Estate, name: string): void {
  const machine = machineNamed(estate, name);
  const nic = nicOf(estate, machine);
  if (nic) recordMove(estate, nic, undefined);
  for (const { properties } of nic?.body.properties.ipConfigurations ?? [])
    for (const table of [estate.publicIps, estate.instanceIps])
      table.delete(lower(properties.publicIPAddress?.id));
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

export const powerStateOf = (estate: Estate, { body }: Stored<Machine>) =>
  estate.powerStates.get(body.properties.osProfile.computerName) ?? 'running';
