import { nodeAddresses, type ClusterNodes, type Node } from '@fairlead/core';

export const addressesOf = (nodes: readonly Node[]) =>
  nodes.flatMap((node) => nodeAddresses(node, 'IPv4').slice(0, 1));

export function withTaint(node: Node, key: string, effect = 'NoSchedule'): Node {
  return { ...node, spec: { ...node.spec, taints: [...(node.spec?.taints ?? []), { key, effect }] } };
}

export function withCondition(node: Node, type: string, status: string, message?: string): Node {
  const others = node.status?.conditions?.filter((condition) => condition.type !== type) ?? [];
  return { ...node, status: { ...node.status, conditions: [...others, { type, status, message }] } };
}

export function withLabel(node: Node, key: string): Node {
  return { ...node, metadata: { ...node.metadata, labels: { ...node.metadata.labels, [key]: '' } } };
}

export const cordoned = (node: Node): Node => ({ ...node, spec: { ...node.spec, unschedulable: true } });

export const scaledAway = (node: Node) => withTaint(node, 'ToBeDeletedByClusterAutoscaler');

/** The Nodes as a controller's watch would show them. */
export class NodeWatch {
  view: ClusterNodes = { all: [] };

  get nodes(): Node[] {
    return this.view.all as Node[];
  }

  /** With `silently`, the Nodes that are left out vanish with no sign, and nobody sees them go. */
  replace(nodes: Node[], { silently = false } = {}): void {
    const staying = new Set(addressesOf(nodes));
    const known = [...(this.view.departed ?? []), ...(silently ? [] : this.nodes.map(scaledAway))];
    this.view = { all: nodes, departed: known.filter((node) => !staying.has(addressesOf([node])[0] ?? '')) };
  }
}
