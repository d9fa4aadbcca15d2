import type { Estate, Machine, ScaleSet, Stored, Table } from './estate.ts';
import { acceptLoadBalancer, checkNoScaleSetUses } from './load-balancers.ts';
import { applyProfile, checkPoolReferences, forgetMissingPools, touchPools } from './machines.ts';
import { acceptPublicIp, assignAddress, attachments } from './public-ips.ts';
import { acceptSecurityGroup } from './security-groups.ts';
import { show, showLoadBalancer, showMachine, showNic, showPublicIp, showSecurityGroup } from './views.ts';
import { ArmError, demand, lower, type Body, type NicProfile } from './wire.ts';

/** What is particular to one type of resource. Without `accept` it is read-only. */
export interface Kind<P = object> {
  table: Table<P>;
  /** Made once for a whole list. */
  viewer(query: URLSearchParams): (stored: Stored<P>) => object;
  /** Validates a PUT, and gives the body to store. */
  accept?(id: string, body: Body<P>): Body<P>;
  /** Throws if the resource is in use. Without it, it cannot be deleted. */
  checkDelete?(stored: Stored<P>): void;
  /** Runs once a write or a deletion is in force. */
  done?(stored: Stored<P>): void;
}

const kind = <P>(definition: Kind<P>) => definition as unknown as Kind;

function existing<P>(table: Table<P>, id: string): Body<P> {
  const stored = table.byId(id);
  if (!stored) throw new ArmError(404, 'NotFound', `Resource ${id} was not found.`);
  return stored.body;
}

function networkKinds(estate: Estate): Record<string, Kind> {
  return {
    networksecuritygroups: kind({
      table: estate.securityGroups,
      viewer: () => (group) => showSecurityGroup(estate, group),
      accept: (_, body) => acceptSecurityGroup(body),
      checkDelete: ({ id }) =>
        demand(!id.endsWith('/nsg'), 'InUseNetworkSecurityGroupCannotBeDeleted', `${id} is in use.`),
    }),
    publicipaddresses: kind({
      table: estate.publicIps,
      viewer() {
        const attached = attachments(estate);
        return (ip) => showPublicIp(ip, attached);
      },
      accept: (id, body) => acceptPublicIp(estate, id, body),
      checkDelete: ({ id }) =>
        demand(
          !attachments(estate).has(lower(id)),
          'PublicIPAddressCannotBeDeleted',
          `${id} is still allocated to a frontend.`,
        ),
      done: ({ body }) => assignAddress(estate, body),
    }),
    loadbalancers: kind({
      table: estate.loadBalancers,
      viewer: () => (balancer) => showLoadBalancer(estate, balancer),
      accept: (id, body) => acceptLoadBalancer(estate, id, body),
      checkDelete: ({ id, body }) => checkNoScaleSetUses(estate, id, body.properties.backendAddressPools),
      done: () => forgetMissingPools(estate),
    }),
    'virtualnetworks/subnets': kind({
      table: estate.subnets,
      viewer: () => (subnet) => {
        const [first, ...others] = subnet.body.properties.addressPrefixes;
        return show(subnet, others.length > 0 ? {} : { addressPrefix: first, addressPrefixes: undefined });
      },
    }),
    networkinterfaces: kind({
      table: estate.nics,
      viewer: () => (nic) => showNic(estate, nic),
      accept(id, body) {
        const old = existing(estate.nics, id).properties;
        checkPoolReferences(estate, body.properties);
        touchPools(estate, old, body.properties);
        return {
          ...body,
          properties: { ...body.properties, primary: old.primary, virtualMachine: old.virtualMachine },
        };
      },
    }),
  };
}

/** Compute, unlike Network, keeps what a PUT leaves out. */
function computeKinds(estate: Estate): Record<string, Kind> {
  const checked = (profile: NicProfile | undefined) => {
    for (const { properties } of profile?.networkInterfaceConfigurations ?? [])
      checkPoolReferences(estate, properties);
    return profile;
  };
  const viewer: Kind<Machine>['viewer'] = (query) => (machine) =>
    showMachine(
      estate,
      machine,
      lower(query.get('$expand') ?? '') === 'instanceview' || query.has('statusOnly'),
    );
  const instanceNics = kind({ table: estate.nics, viewer: () => (nic) => showNic(estate, nic) });
  return {
    virtualmachines: kind({ table: estate.machines, viewer }),
    'virtualmachinescalesets/networkinterfaces': instanceNics,
    'virtualmachinescalesets/virtualmachines/networkinterfaces': instanceNics,
    'virtualmachinescalesets/virtualmachines': kind({
      table: estate.machines,
      viewer,
      accept(id, body) {
        const old = existing(estate.machines, id);
        const networkProfileConfiguration =
          checked(body.properties.networkProfileConfiguration) ?? old.properties.networkProfileConfiguration;
        return { ...old, properties: { ...old.properties, networkProfileConfiguration } };
      },
      done: (machine) => applyProfile(estate, machine),
    }),
    virtualmachinescalesets: kind({
      table: estate.scaleSets,
      viewer: () => (set) => show(set),
      accept(id, body: Body<Partial<ScaleSet>>) {
        const old = existing(estate.scaleSets, id);
        const profile = old.properties.virtualMachineProfile;
        const networkProfile =
          checked(body.properties.virtualMachineProfile?.networkProfile) ?? profile.networkProfile;
        return {
          ...old,
          properties: { ...old.properties, virtualMachineProfile: { ...profile, networkProfile } },
        };
      },
    }),
  };
}

/** By the type segments of a path, in lower case. */
export function createKinds(estate: Estate): Record<string, Kind> {
  return { ...networkKinds(estate), ...computeKinds(estate) };
}
