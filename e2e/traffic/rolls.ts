import { setTimeout as sleep } from 'node:timers/promises';
import type { TrafficCluster } from './cluster.ts';
import type { Nodes } from './nodes.ts';

const EXCLUSION_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** Seconds from a new Node's registration to its kube-proxy's start, and from a power-off to the Node's deletion. */
const BOOT_SECONDS = 5;
const DELETION_SECONDS = 5;

interface Tool {
  /** The taint that all old nodes get when the roll begins. */
  softTaint?: string;
  /** What the tool does to a node before it drains it. */
  announce(nodes: Nodes, node: number): Promise<void>;
}

const exclude = (nodes: Nodes, node: number, value: string) =>
  nodes.patch(node, { metadata: { labels: { [EXCLUSION_LABEL]: value } } });

export const TOOLS = {
  'cluster-api': {
    softTaint: 'node.cluster.x-k8s.io/outdated-revision',
    announce: (nodes, node) => nodes.cordon(node),
  },
  autoscaler: {
    async announce(nodes, node) {
      await nodes.taint(node, 'ToBeDeletedByClusterAutoscaler', 'NoSchedule');
      await nodes.cordon(node);
    },
  },
  karpenter: {
    async announce(nodes, node) {
      await nodes.taint(node, 'karpenter.sh/disrupted', 'NoSchedule');
      await nodes.startDeleting(node, 'karpenter.sh/termination');
      await exclude(nodes, node, 'karpenter');
    },
  },
  gardener: {
    softTaint: 'deployment.machine.sapcloud.io/prefer-no-schedule',
    async announce(nodes, node) {
      await nodes.setCondition(node, 'Terminating', 'True', 'ScaleDown');
      await nodes.cordon(node);
    },
  },
  kops: {
    softTaint: 'kops.k8s.io/scheduled-for-update',
    async announce(nodes, node) {
      await nodes.cordon(node);
      await exclude(nodes, node, '');
    },
  },
} satisfies Record<string, Tool>;

interface Roll {
  /** Seconds that a terminating pod goes on serving. */
  grace: number;
  /** Resolves when the announced node may go off. */
  notice(node: number): Promise<unknown>;
  /** The nodes to replace. The default is all. */
  old?: number[];
}

/** Replaces nodes one at a time. A pod on an old node moves to the new one, and holds up the power-off. */
export async function roll(
  { nodes, pods }: TrafficCluster,
  { softTaint, announce }: Tool,
  { notice, grace, old = nodes.running }: Roll,
): Promise<void> {
  const spare = nodes.spare;
  const deletions: Promise<void>[] = [];
  if (softTaint) for (const node of old) await nodes.taint(node, softTaint, 'PreferNoSchedule');
  for (const node of old) {
    const replacement = spare.shift();
    if (replacement === undefined) throw new Error('The rig has too few spare nodes');
    await nodes.join(replacement, BOOT_SECONDS);
    await announce(nodes, node);
    const noticeEnded = notice(node);
    if (pods.places.includes(node)) {
      await pods.start(replacement);
      await pods.terminate(node, grace);
    }
    await noticeEnded;
    await nodes.powerOff(node);
    deletions.push(sleep(DELETION_SECONDS * 1000).then(() => nodes.remove(node)));
  }
  await Promise.all(deletions);
}
