import type { Call } from '@fairlead/core';

/** What the client knows of a cluster. Each part is read on its own, and none is ever changed. */
export interface ClusterSpec {
  /** A name that ends in `.k8s.local` is a gossip name, and uses no DNS. */
  name: string;
  /** The compute zones that subnets are spread over. */
  zones?: readonly string[] | undefined;
  /** The names of the router's external network and subnet. Absent, the cluster has no router. */
  router?: { externalNetwork?: string | undefined; externalSubnet?: string | undefined } | undefined;
  /** Absent, the cluster has no load balancers. */
  loadBalancer?:
    | {
        /** False means Neutron LBaaS v2. Unset, Octavia is used if the catalog has it. */
        useOctavia?: boolean | undefined;
        floatingNetworkId?: string | undefined;
        /** By name, like `floatingSubnet`. */
        floatingNetwork?: string | undefined;
        floatingSubnet?: string | undefined;
      }
    | undefined;
}

export interface Wait extends Call {
  /** The default is ten minutes. */
  timeoutMs?: number | undefined;
}

export function waitOptions({ signal, priority, timeoutMs = 600_000 }: Wait, what: string) {
  return { signal, priority, timeoutMs, what };
}

export function cloudTags({ name }: ClusterSpec): Record<string, string> {
  return { KubernetesCluster: name };
}
