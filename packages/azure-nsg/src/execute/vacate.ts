import { FairleadError, type Call } from '@fairlead/core';
import { groupOf, nameOf, parentOf, same } from '../api/ids.ts';
import type { Balancer } from '../api/resources.ts';
import { editBalancer } from '../edits/balancer.ts';
import type { Layout } from '../layout.ts';
import { poolOf } from '../observe/pools.ts';
import { owns, type Identity } from '../observe/state.ts';
import type { AzureResources } from '../resources/index.ts';

/** Edits the other cluster's load balancer as that cluster would on deleting the Service. */
export async function vacate(
  azure: AzureResources,
  { frontendId, clusterId }: { frontendId: string; clusterId: string },
  identity: Identity,
  call: Call,
): Promise<void> {
  const id = parentOf(frontendId);
  const layoutOf = (name: string): Layout => ({
    cluster: { id: clusterId, name },
    config: { ...azure.config, loadBalancerName: nameOf(id), loadBalancerResourceGroup: groupOf(id) },
  });
  const hasFrontend = (balancer: Balancer | undefined) =>
    balancer?.properties.frontendIPConfigurations.some(({ name }) => same(name, nameOf(frontendId)));
  const apply = (current: Balancer | undefined) => {
    if (!hasFrontend(current)) return current;
    // A cluster's pool has the cluster's name.
    const rule = current?.properties.loadBalancingRules.find(({ name }) => owns(identity, name));
    const layout = layoutOf(rule ? poolOf(rule).replace(/-IPv6$/i, '') : nameOf(id));
    const next = editBalancer(layout, 'public', current, { stage: 'release', identity, frontends: [] });
    if (!hasFrontend(next)) return next;
    throw new FairleadError('refused', `${frontendId} cannot be removed, so its address cannot move`, {
      fix: 'Remove the rules and pools that others have put on that load balancer.',
      retryable: true,
    });
  };
  await azure.otherBalancer(layoutOf(nameOf(id))).submit({ apply }, call);
}
