import { familyOf, unlessMissing, warning, type Mark, type Notice, type Pass } from '@fairlead/core';
import type { Balancer } from '@fairlead/openstack';
import { nodeTargets } from '@fairlead/openstack/load-balancing';
import type { Context } from './context.ts';
import type { Located } from './locate.ts';
import { planDeletion } from './plan-deletion.ts';
import type { Stage } from './steps.ts';

/** The deletion that an earlier Service of this name never got, for one such Service a round. */
export async function planPredecessors(
  context: Context,
  { predecessors }: Located,
  pass: Pass,
): Promise<{ stages: Stage[]; notices: Notice[] }> {
  const notices: Notice[] = [];
  for (const { mark, balancer } of predecessors) {
    if (await servesOurNodes(context, balancer, pass)) {
      const { stages } = await planDeletion(context, passOf(mark, pass));
      context.memories.delete(mark.uid);
      return { stages, notices };
    }
    const message = `Load balancer ${balancer.id} is marked for another Service of this name and serves none of this cluster's nodes, so it is left. If another cluster has the id ${mark.clusterId}, give each its own --cluster-id. If not, fairlead gc removes it.`;
    notices.push(warning('LoadBalancerNamesake', message));
  }
  return { stages: [], notices };
}

/** A mark cannot tell this cluster from one that was given the same id; the members can. */
async function servesOurNodes({ openstack, topology }: Context, balancer: Balancer, pass: Pass) {
  for (const pool of balancer.pools) {
    const members = await openstack.octavia.members(pool.id).select('address', 'subnet_id').all({}, pass);
    const [first] = members;
    if (!first) continue;
    const subnet = await unlessMissing(topology.subnet(first.subnet_id ?? balancer.vip_subnet_id, pass));
    const addresses = new Set(members.map(({ address }) => address));
    const targets = nodeTargets(pass.nodes(), { family: familyOf(first.address), cidr: subnet?.cidr });
    // Addresses repeat between networks, so the node's port must be on the members' network too.
    const ports = await topology.portsOf(
      targets.filter(({ address }) => addresses.has(address)),
      subnet?.id,
      pass,
    );
    if (ports.values().some((port) => port.network_id === subnet?.network_id)) return true;
  }
  return false;
}

/** It spares an address that the new Service pins. */
function passOf({ uid, namespace, name }: Mark, pass: Pass): Pass {
  const spec = { loadBalancerIP: pass.service.spec.loadBalancerIP };
  return { ...pass, goal: 'absent', service: { metadata: { uid, namespace, name }, spec } };
}
