import { acceptInstance, acceptScaleSet, extensionFailure, nicFailure } from './compute.ts';
import type { Estate, Machine, OperationFailure, Stored, Table } from './estate.ts';
import { acceptLoadBalancer, checkNoScaleSetUses } from './load-balancers.ts';
import { applyProfile } from './machines.ts';
import { checkPoolReferences, checkRoomInPools, forgetMissingPools, recordMove } from './membership.ts';
import { acceptPrivateLink, checkLinksKeepFrontends, frontendOf } from './private-links.ts';
import { acceptPublicIp, assignAddress, attachments, touchMovedIps } from './public-ips.ts';
import { acceptRouteTable } from './route-tables.ts';
import { acceptSecurityGroup } from './security-groups.ts';
import {
  show,
  showLoadBalancer,
  showMachine,
  showNic,
  showPrivateLink,
  showRouteTable,
  showSubnet,
  showPublicIp,
  showSecurityGroup,
} from './views.ts';
import { ArmError, demand, either, lower, parentOf, same, type Body, type Nic, type Subnet } from './wire.ts';

/** What is particular to one type of resource. Without `accept` it is read-only. */
export interface Kind<P = object> {
  table: Table<P>;
  /** Made once for a whole list. */
  viewer(query: URLSearchParams): (stored: Stored<P>) => object;
  /** Validates a PUT, and gives the body to store. */
  accept?(id: string, body: Body<P>): Body<P>;
  /** Throws if the resource is in use. Without it, it cannot be deleted. */
  checkDelete?(stored: Stored<P>): void;
  /** Why an accepted write is bound to fail. */
  failure?(stored: Stored<P>): OperationFailure | undefined;
  /** Runs once a write is accepted. */
  accepted?(): void;
  /** Runs once a write or a deletion is in force. */
  done?(stored: Stored<P>): void;
}

const kind = <P>(definition: Kind<P>) => definition as unknown as Kind;

function acceptNic(estate: Estate, id: string, body: Body<Nic>): Body<Nic> {
  const old = estate.nics.existing(id);
  if (old.held && old.held !== 'Failed')
    throw new ArmError(409, 'AnotherOperationInProgress', `Another operation on ${id} is in progress.`);
  checkPoolReferences(estate, body.properties, 'nic');
  checkRoomInPools(estate, old.body.properties, body.properties);
  recordMove(estate, old, body.properties);
  const { primary, virtualMachine } = old.body.properties;
  return { ...body, properties: { ...body.properties, primary, virtualMachine } };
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
      checkDelete({ id, body }) {
        checkNoScaleSetUses(estate, id, body.properties.backendAddressPools);
        checkLinksKeepFrontends(estate, id, undefined);
      },
      accepted: () => touchMovedIps(estate),
      done() {
        forgetMissingPools(estate);
        touchMovedIps(estate);
      },
    }),
    networkinterfaces: kind({
      table: estate.nics,
      viewer: () => (nic) => showNic(estate, nic),
      accept: (id, body) => acceptNic(estate, id, body),
      failure: (nic) => nicFailure(estate, nic),
    }),
  };
}

/** A PUT replaces a subnet, so one that leaves the security group out takes it off. */
function acceptSubnet(estate: Estate, id: string, { properties }: Body<Partial<Subnet>>): Body<Subnet> {
  const { addressPrefixes } = estate.subnets.existing(id).body.properties;
  const { addressPrefix, networkSecurityGroup, ...rest } = properties;
  demand(
    either(addressPrefix, properties.addressPrefixes).join() === addressPrefixes.join(),
    'InUseSubnetCannotBeUpdated',
    `The ranges of ${id} cannot change while it is in use.`,
  );
  const others = estate.attachedTo.filter((attached) => !same(attached, id));
  estate.attachedTo = networkSecurityGroup ? [...others, id] : others;
  return { properties: { privateLinkServiceNetworkPolicies: 'Enabled', ...rest, addressPrefixes } };
}

/** What lies around the load balancers. */
function surroundingKinds(estate: Estate): Record<string, Kind> {
  return {
    'virtualnetworks/subnets': kind({
      table: estate.subnets,
      viewer: () => (subnet) => showSubnet(estate, subnet),
      accept: (id, body) => acceptSubnet(estate, id, body),
    }),
    routetables: kind({
      table: estate.routeTables,
      viewer: () => (table) => showRouteTable(estate, table),
      accept: (_, body) => acceptRouteTable(body),
    }),
    publicipprefixes: kind({ table: estate.prefixes, viewer: () => (prefix) => show(prefix) }),
    availabilitysets: kind({
      table: estate.availabilitySets,
      viewer: () => (set) => show(set),
      accept: (_, body) => body,
    }),
    privatelinkservices: kind({
      table: estate.privateLinks,
      viewer: () => (link) => showPrivateLink(estate, link),
      accept: (id, body) => acceptPrivateLink(estate, id, body),
      checkDelete: ({ id, body }) =>
        demand(
          body.properties.privateEndpointConnections.length === 0,
          'PrivateLinkServiceWithPrivateEndpointConnectionsCannotBeDeleted',
          `${id} still has private endpoint connections.`,
        ),
      done: (link) => estate.touch(estate.loadBalancers.byId(parentOf(frontendOf(link)))),
    }),
  };
}

function computeKinds(estate: Estate): Record<string, Kind> {
  const viewer: Kind<Machine>['viewer'] = (query) => (machine) =>
    showMachine(
      estate,
      machine,
      lower(query.get('$expand') ?? '') === 'instanceview' || query.has('statusOnly'),
    );
  const instanceNics = kind({ table: estate.nics, viewer: () => (nic) => showNic(estate, nic) });
  const instanceIps = kind({ table: estate.instanceIps, viewer: () => (ip) => show(ip) });
  return {
    'virtualmachinescalesets/publicipaddresses': instanceIps,
    'virtualmachinescalesets/virtualmachines/networkinterfaces/ipconfigurations/publicipaddresses':
      instanceIps,
    virtualmachines: kind({ table: estate.machines, viewer }),
    'virtualmachinescalesets/networkinterfaces': instanceNics,
    'virtualmachinescalesets/virtualmachines/networkinterfaces': instanceNics,
    'virtualmachinescalesets/virtualmachines': kind({
      table: estate.machines,
      viewer,
      accept: (id, body) => acceptInstance(estate, id, body),
      failure: extensionFailure,
      done: (machine) => applyProfile(estate, machine),
    }),
    virtualmachinescalesets: kind({
      table: estate.scaleSets,
      viewer: () => (set) => show(set),
      accept: (id, body) => acceptScaleSet(estate, id, body),
      failure: extensionFailure,
    }),
  };
}

/** By the type segments of a path, in lower case. */
export function createKinds(estate: Estate): Record<string, Kind> {
  return { ...networkKinds(estate), ...surroundingKinds(estate), ...computeKinds(estate) };
}
