import { canonicalCidr, FairleadError, familyOf, isCidr, type IpFamily, type Node } from '@fairlead/core';

export interface PodRangeOptions {
  /** One range, or one of each family, in the order that `spec.podCIDRs` will have. */
  clusterCidrs: readonly string[];
  /** The prefix length of a Node's range. The defaults are 24 and 64. */
  masks?: Partial<Record<IpFamily, number | undefined>> | undefined;
  /** No Node's range will overlap these. */
  serviceCidrs?: readonly string[] | undefined;
  /** Asks `Instances.podRangeMasks` for each Node, and uses `masks` where the cloud sets none. */
  masksFromCloud?: boolean | undefined;
}

export function podCidrsOf(node: Node | undefined): string[] {
  const { podCIDR, podCIDRs = podCIDR ? [podCIDR] : [] } = node?.spec ?? {};
  return podCIDRs.filter(isCidr).map(canonicalCidr);
}

/** `need` says what asks for the ranges, and `otherwise` is the flag that turns it off. */
export function checkClusterCidrs(given: readonly string[], need: string, otherwise: string): string[] {
  const fix = `Pass --cluster-cidr with one range, or one of each IP family; or ${otherwise}.`;
  if (given.length === 0) throw new FairleadError('config', `${need}, and no cluster CIDR is given`, { fix });
  if (given.every(isCidr) && new Set(given.map(familyOf)).size === given.length)
    return given.map(canonicalCidr);
  throw new FairleadError('config', `"${given.join()}" cannot be the cluster CIDR`, { fix });
}
