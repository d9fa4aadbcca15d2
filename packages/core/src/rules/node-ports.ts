import type { Owner, Ownerships } from './ownership.ts';

/** The ports on which one pool reaches its nodes, now and after the plan. */
export interface NodePortChange {
  from: readonly number[];
  to: readonly number[];
  /** Some node is in the pool both times, so the ports are of one cluster whoever built the load balancer. */
  sharesNodes?: boolean;
}

/**
 * Whether the change is a break. kube-proxy closes an old node port at once, so nothing serves until the pool has the
 * new one. Another cluster's nodes keep their port open while they are replaced.
 */
export function leavesNodePort(
  { cluster }: Pick<Owner, 'cluster'>,
  { balancer }: Pick<Ownerships, 'balancer'>,
  { from, to, sharesNodes = false }: NodePortChange,
): boolean {
  if (from.length === 0 || to.length === 0 || !new Set(from).isDisjointFrom(new Set(to))) return false;
  return sharesNodes || (balancer?.ownership !== 'takenOver' && !cluster.recordedMove);
}
