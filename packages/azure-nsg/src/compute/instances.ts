import {
  FairleadError,
  type Call,
  type InstanceMetadata,
  type Instances,
  type Node,
  type NodeAddress,
} from '@fairlead/core';
import { lower, same } from '../api/ids.ts';
import type { Machine } from '../api/resources.ts';
import { isUnmanaged, type Machines } from './machines.ts';

async function addressesOf(
  machines: Machines,
  found: Machine,
  node: Node,
  call: Call,
): Promise<NodeAddress[]> {
  const { ipConfigurations } = (await machines.primaryNic(found, call)).properties;
  const configurations = ipConfigurations
    .map(({ properties }) => properties)
    .sort((a, b) => Number(b.primary ?? 0) - Number(a.primary ?? 0));
  // Further configurations of a family hold the addresses of pods.
  const firsts = [
    ...Map.groupBy(configurations, ({ privateIPAddress }) => privateIPAddress?.includes(':')).values(),
  ].flatMap((group) => group.slice(0, 1));
  const external = await Promise.all(
    firsts.flatMap(({ publicIPAddress }) =>
      publicIPAddress ? machines.publicAddress(publicIPAddress.id, call) : [],
    ),
  );
  return [
    ...firsts.flatMap(({ privateIPAddress: address }) => (address ? { type: 'InternalIP', address } : [])),
    { type: 'Hostname', address: node.metadata.name },
    ...external.flatMap((address) => (address ? { type: 'ExternalIP', address } : [])),
  ];
}

/** A Node's zone is written once and never read again, so a guess would stay. */
async function faultDomainOf(machines: Machines, found: Machine, call: Call): Promise<string> {
  const view = await machines.instanceView(found, call);
  if (view) return String(view.platformFaultDomain ?? 0);
  throw new FairleadError('unavailable', `the status of the machine ${found.name} is not listed yet`);
}

async function describe(machines: Machines, node: Node, call: Call): Promise<InstanceMetadata> {
  const found = await machines.find(node, call);
  if (!found) throw new FairleadError('not-found', `no machine matches the Node ${node.metadata.name}`);
  const region = lower(found.location).replaceAll(' ', '');
  const [zone] = found.zones ?? [];
  return {
    providerID: `azure://${found.id.replace(/(?<=\/resourceGroups\/)[^/]+/i, lower)}`,
    addresses: await addressesOf(machines, found, node, call),
    instanceType: found.properties.hardwareProfile?.vmSize ?? found.sku?.name ?? undefined,
    region,
    zone: zone ? `${region}-${zone}` : await faultDomainOf(machines, found, call),
  };
}

/** An unmanaged Node always exists, and keeps what it says of itself. */
export function createInstances(machines: Machines): Instances {
  return {
    instanceExists: async (node, call = {}) =>
      isUnmanaged(node) || (await machines.find(node, call)) !== undefined,
    async instanceShutdown(node, call = {}) {
      const found = isUnmanaged(node) ? undefined : await machines.find(node, call);
      if (!found || !same(found.properties.provisioningState, 'Succeeded')) return false;
      const statuses = (await machines.instanceView(found, call))?.statuses ?? [];
      return statuses.some(({ code }) =>
        /^PowerState\/(stopped|deallocating|deallocated)$/i.test(code ?? ''),
      );
    },
    instanceMetadata: async (node, call = {}) =>
      isUnmanaged(node)
        ? { providerID: node.spec?.providerID ?? '', addresses: node.status?.addresses ?? [] }
        : describe(machines, node, call),
  };
}
