import type { Node } from '../kubernetes.ts';

const EXCLUDE_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
const FALSE = ['false', 'False', 'FALSE', 'f', 'F', '0'];
const CONTROL_PLANE_LABELS = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];
const OFF_TAINTS = ['node.kubernetes.io/out-of-service', 'node.cloudprovider.kubernetes.io/shutdown'];
const ENDING_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted', 'karpenter.sh/disruption'];
/** Cluster API, Gardener and kops put these on every old node at once. The cordon shows whose turn it is. */
const OUTDATED_TAINTS = [
  'node.cluster.x-k8s.io/outdated-revision',
  'deployment.machine.sapcloud.io/prefer-no-schedule',
  'kops.k8s.io/scheduled-for-update',
];
const UNINITIALISED_TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';

/**
 * - `active` can serve.
 * - `joining` is not known to serve. It is not added, and stays where it is a member already.
 * - `leaving` gets no new connections, and keeps its open ones. So its security groups and routes stay.
 */
export type TargetState = 'active' | 'joining' | 'leaving';

export interface NodeStanding {
  node: Node;
  state: TargetState;
  /**
   * A leaving node is `off`, is `ending`, or is `excluded` by its label alone. A joining node is `silent` when its
   * kubelet has stopped reporting.
   */
  sign?: 'off' | 'ending' | 'excluded' | 'silent' | undefined;
}

export function isControlPlane({ metadata: { labels = {} } }: Node): boolean {
  return CONTROL_PLANE_LABELS.some((label) => label in labels) || labels['kubernetes.io/role'] === 'master';
}

/** It reads only the Node, so a sign that is withdrawn brings the node back. One with no conditions is active. */
export function standingOf(node: Node): NodeStanding {
  const { metadata, spec, status } = node;
  const hasTaint = (...keys: string[]) => spec?.taints?.some(({ key }) => keys.includes(key));
  const condition = (type: string) => status?.conditions?.find((one) => one.type === type);
  const ready = condition('Ready');

  if (hasTaint(...OFF_TAINTS)) return { node, state: 'leaving', sign: 'off' };
  const isEnding =
    metadata.deletionTimestamp ??
    (hasTaint(...ENDING_TAINTS) ||
      (spec?.unschedulable && hasTaint(...OUTDATED_TAINTS)) ||
      condition('Terminating')?.status === 'True' ||
      (ready?.status === 'False' && ready.message?.includes('node is shutting down')));
  if (isEnding) return { node, state: 'leaving', sign: 'ending' };
  if (!FALSE.includes(metadata.labels?.[EXCLUDE_LABEL] ?? 'false'))
    return { node, state: 'leaving', sign: 'excluded' };

  if (ready?.status === 'Unknown') return { node, state: 'joining', sign: 'silent' };
  const waits =
    ready?.status === 'False' ||
    hasTaint(UNINITIALISED_TAINT) ||
    condition('NetworkUnavailable')?.status === 'True';
  return { node, state: waits ? 'joining' : 'active' };
}

/** The standing of a node that has missed a heartbeat, which its Node does not show yet. */
export function silenced(standing: NodeStanding): NodeStanding {
  return standing.state === 'leaving' ? standing : { ...standing, state: 'joining', sign: 'silent' };
}
