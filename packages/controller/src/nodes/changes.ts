import { canonicalIp, diffFields, FairleadError, familyOf, isIp, printable } from '@fairlead/core';
import type { InstanceMetadata, Node, NodeAddress } from '@fairlead/core';
import { PROVIDED_IP } from '../kubernetes/schemas.ts';
import type { Patch } from '../kubernetes/writer.ts';

const UNINITIALISED = 'node.cloudprovider.kubernetes.io/uninitialized';
const RESERVED_LABEL = /^([^/]*\.)?(kubernetes|k8s)\.io\//;
const LABELS = [
  ['instanceType', 'node.kubernetes.io/instance-type', 'beta.kubernetes.io/instance-type'],
  ['zone', 'topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone'],
  ['region', 'topology.kubernetes.io/region', 'failure-domain.beta.kubernetes.io/region'],
] as const;

export function hasTaint({ spec }: Node, key: string): boolean {
  return spec?.taints?.some((taint) => taint.key === key) ?? false;
}

export function taintsWithout({ spec }: Node, key: string) {
  return (spec?.taints ?? []).filter((taint) => taint.key !== key);
}

export const isUninitialised = (node: Node) => hasTaint(node, UNINITIALISED);

/** Sets the provider id and the labels, and lifts the taint. Undefined when that has been done. */
export function initialisation(node: Node, instance: InstanceMetadata): Patch | undefined {
  if (!isUninitialised(node)) return undefined;
  const providerID = node.spec?.providerID || instance.providerID;
  if (!providerID) throw new FairleadError('failed', 'the cloud gave no provider id for the node');
  const extra = Object.entries(instance.labels ?? {}).filter(
    ([key]) => !RESERVED_LABEL.test(key) && node.metadata.labels?.[key] === undefined,
  );
  const wellKnown = LABELS.flatMap(([field, ...keys]) =>
    keys.map((key) => [key, instance[field] || undefined] as const),
  );
  return {
    metadata: { labels: Object.fromEntries([...extra, ...wellKnown]) },
    spec: { providerID, taints: taintsWithout(node, UNINITIALISED) },
  };
}

/** Copies each legacy label over its modern twin. Undefined when they agree. */
export function labelTwins({ metadata: { labels = {} } }: Node): Patch | undefined {
  const copies = LABELS.flatMap(([, modern, legacy]) =>
    labels[legacy] === undefined || labels[legacy] === labels[modern]
      ? []
      : [[modern, labels[legacy]] as const],
  );
  return copies.length > 0 ? { metadata: { labels: Object.fromEntries(copies) } } : undefined;
}

/** The node's new addresses, or undefined if it has them already. An empty answer changes nothing. */
export function addressChange(
  node: Node,
  { addresses: fromCloud, otherAddresses = [], ordered }: InstanceMetadata,
): NodeAddress[] | undefined {
  if (fromCloud.length === 0) return undefined;
  const present = node.status?.addresses ?? [];
  const isHostname = ({ type }: NodeAddress) => type === 'Hostname';
  const all = [...fromCloud, ...(fromCloud.some(isHostname) ? [] : present.filter(isHostname))];
  const distinct = new Map(all.map(({ type, address }) => [`${type} ${address}`, { type, address }]));
  const addresses = preferProvided(node, [...distinct.values()], otherAddresses);
  // A cloud may list them in any order, and the node's primary address must not follow that.
  const differs =
    ordered || node.metadata.annotations?.[PROVIDED_IP]
      ? addressKey(present) !== addressKey(addresses)
      : diffFields({ addresses: present }, { addresses }).length > 0;
  return differs ? addresses : undefined;
}

/** Order counts within a type, whose first address is the node's primary one. */
export function addressKey(addresses: readonly NodeAddress[] = []): string {
  const byType = addresses.toSorted((a, b) => Number(a.type > b.type) - Number(a.type < b.type));
  return byType.map(({ type, address }) => `${type} ${address}`).join();
}

/** The kubelet's `--node-ip` goes first and displaces the rest of its type. It may be one that we would not publish. */
function preferProvided(node: Node, addresses: NodeAddress[], others: NodeAddress[]): NodeAddress[] {
  const provided = node.metadata.annotations?.[PROVIDED_IP];
  if (!provided) return addresses;
  const fail = (cause: string) =>
    new FairleadError('invalid', `annotation ${PROVIDED_IP}: ${cause}`, {
      fix: "Correct the kubelet's --node-ip.",
      // The address may yet be attached to the machine.
      retryable: true,
    });
  const ips = provided.split(',');
  if (!ips.every(isIp) || new Set(ips.map(familyOf)).size < ips.length)
    throw fail(`"${printable(provided, 100)}" is not one IP address, or one of each family`);
  const matches = ips.flatMap((ip) => {
    const isSame = ({ address }: NodeAddress) => isIp(address) && canonicalIp(address) === canonicalIp(ip);
    const same = addresses.some(isSame) ? addresses.filter(isSame) : others.filter(isSame).slice(0, 1);
    if (same.length === 0) throw fail(`${ip} is not among the machine's addresses`);
    return same;
  });
  return [...matches, ...addresses.filter(({ type }) => !matches.some((match) => match.type === type))];
}
