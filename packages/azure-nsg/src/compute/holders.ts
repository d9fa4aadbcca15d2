/**
 * A pool of network interfaces cannot be written. Each member names the pool itself, in a resource that is called
 * its holder here: a network interface, or an instance of a uniform scale set. A scale set's model holds pools in
 * the same way, for the machines that are made later.
 */
import type { IpFamily } from '@fairlead/core';
import { lower, nameOf, parentOf, same } from '../api/ids.ts';
import type { Lookup } from '../api/lookup.ts';
import { withProperties } from '../api/resources.ts';
import type { Machine, Nic, NicProfile, Pool, Resource, ScaleSet } from '../api/resources.ts';
import { inScaleSet, primaryOf, type Machines } from './machines.ts';

/** One holder joining or leaving a pool. */
export interface Move {
  poolId: string;
  family: IpFamily;
  /** Its id, in lower case. */
  holder: string;
  joins: boolean;
}

export const holderOf = (ipConfigurationId: string) =>
  lower(inScaleSet(ipConfigurationId) ? parentOf(parentOf(ipConfigurationId)) : parentOf(ipConfigurationId));

export const holdersIn = (pool: Pool | undefined) =>
  new Set(pool?.properties.backendIPConfigurations?.map(({ id }) => holderOf(id)));

export const isInstance = (id: string) => inScaleSet(id) && /\/virtualMachines\//i.test(id);

/** Such as `the instance workers_3`. */
export function describeHolder(id: string): string {
  if (isInstance(id)) return `the instance ${nameOf(parentOf(id))}_${nameOf(id)}`;
  return `the ${inScaleSet(id) ? 'scale set' : 'network interface'} ${nameOf(id)}`;
}

type Interface = Pick<Nic, 'properties'>;

/** How one kind of holder is read and written. */
export interface HolderKind<R extends Resource = Resource> {
  lookup: Lookup<R>;
  interfacesOf(holder: R): Interface[];
  withInterfaces(holder: R, interfaces: Interface[]): R;
  /** What to send for it. */
  body(holder: R): object;
}

const profileWith = (profile: NicProfile | null | undefined, interfaces: Interface[]) =>
  ({ ...profile, networkInterfaceConfigurations: interfaces }) as NicProfile;

/** Compute keeps what a PUT leaves out, and never shows a model's secrets, so only the network part is sent. */
export function kindOf({ nics, instances, scaleSets }: Machines, id: string): HolderKind {
  const nic: HolderKind<Nic> = {
    lookup: nics,
    interfacesOf: (holder) => [holder],
    withInterfaces: (holder, [only]) => ({ ...holder, ...only }),
    body: (holder) => holder,
  };
  const instance: HolderKind<Machine> = {
    lookup: instances,
    interfacesOf: ({ properties }) =>
      properties.networkProfileConfiguration?.networkInterfaceConfigurations ?? [],
    withInterfaces: (holder, interfaces) =>
      withProperties(holder, {
        networkProfileConfiguration: profileWith(holder.properties.networkProfileConfiguration, interfaces),
      }),
    body: ({ location, properties: { hardwareProfile, networkProfileConfiguration } }) => ({
      location,
      properties: { hardwareProfile, networkProfileConfiguration },
    }),
  };
  const model: HolderKind<ScaleSet> = {
    lookup: scaleSets,
    interfacesOf: ({ properties }) =>
      properties.virtualMachineProfile?.networkProfile?.networkInterfaceConfigurations ?? [],
    withInterfaces(holder, interfaces) {
      const networkProfile = profileWith(holder.properties.virtualMachineProfile?.networkProfile, interfaces);
      return withProperties(holder, { virtualMachineProfile: { networkProfile } });
    },
    body({ location, extendedLocation, properties: { orchestrationMode, virtualMachineProfile } }) {
      const networkApiVersion = same(orchestrationMode, 'Flexible') ? '2020-11-01' : undefined;
      const networkProfile = { networkApiVersion, ...virtualMachineProfile?.networkProfile };
      return { location, extendedLocation, properties: { virtualMachineProfile: { networkProfile } } };
    },
  };
  return (isInstance(id) ? instance : inScaleSet(id) ? model : nic) as unknown as HolderKind;
}

/** The ids of the pools that these interfaces name. */
export const poolsNamedBy = (interfaces: Interface[]) =>
  interfaces
    .flatMap(({ properties }) => properties.ipConfigurations)
    .flatMap(({ properties }) => properties.loadBalancerBackendAddressPools?.map(({ id }) => id) ?? []);

export const namesPool = (interfaces: Interface[], poolId: string) =>
  poolsNamedBy(interfaces).some((id) => same(id, poolId));

/** The IP configuration that joins a pool: the primary interface's first of the family. */
export function joiningConfiguration(interfaces: Interface[], family: IpFamily) {
  const all = primaryOf(interfaces)?.properties.ipConfigurations;
  return primaryOf(
    all?.filter(({ properties }) => same(properties.privateIPAddressVersion ?? 'IPv4', family)),
  );
}

/** The interfaces after a move. Pure. */
export function afterMove(interfaces: Interface[], { poolId, family, joins }: Move): Interface[] {
  if (namesPool(interfaces, poolId) === joins) return interfaces;
  const joining = joins && joiningConfiguration(interfaces, family);
  return interfaces.map((nic) =>
    withProperties(nic, {
      ipConfigurations: nic.properties.ipConfigurations.map((configuration) => {
        const pools = configuration.properties.loadBalancerBackendAddressPools ?? [];
        const next =
          configuration === joining
            ? [...pools, { id: poolId }]
            : pools.filter(({ id }) => !same(id, poolId));
        return next.length === pools.length
          ? configuration
          : withProperties(configuration, { loadBalancerBackendAddressPools: next });
      }),
    }),
  );
}
