import {
  FairleadError,
  printable,
  type Call,
  type IpFamily,
  type InstanceMetadata,
  type Instances,
  type Node,
  type NodeAddress,
} from '@fairlead/core';
import { lower, same } from '../api/ids.ts';
import type { Machine } from '../api/resources.ts';
import { isPoweredOff, isUnmanaged, type Machines } from './machines.ts';

async function addressesOf(
  machines: Machines,
  found: Machine,
  node: Node,
  call: Call,
): Promise<Pick<InstanceMetadata, 'addresses' | 'otherAddresses'>> {
  const primary = await machines.primaryNic(found, call);
  const configurations = primary.properties.ipConfigurations
    .map(({ properties }) => properties)
    .sort((a, b) => Number(b.primary ?? 0) - Number(a.primary ?? 0));
  // Further configurations of a family usually hold the addresses of pods, so they are not published.
  const firsts = [
    ...Map.groupBy(configurations, ({ privateIPAddress }) => privateIPAddress?.includes(':')).values(),
  ].flatMap((group) => group.slice(0, 1));
  const external = await Promise.all(
    firsts.flatMap(({ publicIPAddress }) =>
      publicIPAddress ? machines.publicAddress(publicIPAddress.id, call) : [],
    ),
  );
  const secondaries = await Promise.all(
    (found.properties.networkProfile?.networkInterfaces ?? []).flatMap(({ id }) =>
      same(id, primary.id) ? [] : machines.nics.read(id, call),
    ),
  );
  const others = [
    ...configurations.filter((configuration) => !firsts.includes(configuration)),
    ...secondaries.flatMap(
      (nic) => nic?.properties.ipConfigurations.map(({ properties }) => properties) ?? [],
    ),
  ];
  const internal = (list: typeof others): NodeAddress[] =>
    list.flatMap(({ privateIPAddress: address }) => (address ? { type: 'InternalIP', address } : []));
  return {
    addresses: [
      ...internal(firsts),
      { type: 'Hostname', address: node.metadata.name },
      ...external.flatMap((address) => (address ? { type: 'ExternalIP', address } : [])),
    ],
    otherAddresses: others.length > 0 ? internal(others) : undefined,
  };
}

/** A Node's zone is written once and never read again, so a guess would stay. */
async function faultDomainOf(machines: Machines, found: Machine, call: Call): Promise<string> {
  const view = await machines.instanceView(found, call);
  if (view) return String(view.platformFaultDomain ?? 0);
  throw new FairleadError('unavailable', `the status of the machine ${found.name} is not known yet`);
}

async function describe(machines: Machines, node: Node, call: Call): Promise<InstanceMetadata> {
  const found = await machines.read(node, call);
  if (!found) throw new FairleadError('not-found', `no machine matches the Node ${node.metadata.name}`);
  const region = lower(found.location).replaceAll(' ', '');
  const [zone] = found.zones ?? [];
  return {
    providerID: `azure://${found.id.replace(/(?<=\/resourceGroups\/)[^/]+/i, lower)}`,
    ...(await addressesOf(machines, found, node, call)),
    instanceType: found.properties.hardwareProfile?.vmSize ?? found.sku?.name ?? undefined,
    region,
    zone: zone ? `${region}-${zone}` : await faultDomainOf(machines, found, call),
  };
}

/** ARM can show a machine later than its kubelet registers. */
function isNew({ connection }: Machines, { metadata }: Node): boolean {
  const graceMs = connection.config.nodeInstanceNotFoundGracePeriodInSeconds * 1000;
  return graceMs > 0 && Date.now() - Date.parse(metadata.creationTimestamp ?? '') < graceMs;
}

/** The sizes of a Node's pod ranges, which tags on its scale set or availability set may give. */
async function podRangeMasks(machines: Machines, node: Node, call: Call) {
  const set = isUnmanaged(node) ? undefined : await machines.setOf(node, call);
  const masks: Partial<Record<IpFamily, number>> = {};
  for (const [family, longest] of [
    ['IPv4', 32],
    ['IPv6', 128],
  ] as const) {
    const [key, text] =
      Object.entries(set?.tags ?? {}).find(([name]) => same(name, `kubernetesNodeCIDRMask${family}`)) ?? [];
    if (text === undefined) continue;
    if (!/^\d+$/.test(text.trim()) || Number(text) < 1 || Number(text) > longest) {
      const message = `the tag ${key} of ${set?.name} is "${printable(text, 40)}"`;
      throw new FairleadError('refused', message, {
        retryable: true,
        fix: `Give it a prefix length from 1 to ${longest}.`,
      });
    }
    masks[family] = Number(text);
  }
  return masks;
}

/** An unmanaged Node always exists, and keeps what it says of itself. */
export function createInstances(machines: Machines): Instances {
  // A Node that is not Ready is asked both questions in one call, every 5 seconds. One read has to answer both,
  // since Compute allows 12 reads of a machine a minute.
  const justRead = new WeakMap<Node, { call: Call; found: Machine | undefined }>();
  return {
    async instanceExists(node, call = {}) {
      if (isUnmanaged(node)) return true;
      const found = await machines.read(node, call);
      justRead.set(node, { call, found });
      return found !== undefined || isNew(machines, node);
    },
    async instanceShutdown(node, call = {}) {
      if (isUnmanaged(node)) return false;
      const earlier = justRead.get(node);
      justRead.delete(node);
      const found = earlier?.call === call ? earlier.found : await machines.read(node, call);
      if (!found || !same(found.properties.provisioningState, 'Succeeded')) return false;
      return isPoweredOff(await machines.instanceView(found, call));
    },
    podRangeMasks: (node, call = {}) => podRangeMasks(machines, node, call),
    instanceMetadata: async (node, call = {}) =>
      isUnmanaged(node)
        ? { providerID: node.spec?.providerID ?? '', addresses: node.status?.addresses ?? [] }
        : describe(machines, node, call),
  };
}
