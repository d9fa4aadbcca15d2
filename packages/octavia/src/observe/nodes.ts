import { cidrContains, FairleadError, type Call } from '@fairlead/core';
import type { Port, SecurityGroup } from '@fairlead/openstack';
import { nodeTargets, unlessForbidden, type MemberSubnet } from '@fairlead/openstack/internal';
import type { Context } from '../api/context.ts';
import type { Features } from '../features.ts';
import type { Spec } from '../parse.ts';
import type { Placement } from './placement.ts';

export interface NodePorts {
  /** By each address that a node may be a member with. */
  ports: ReadonlyMap<string, Port>;
  /** The groups on those ports. They are read only where they could defeat the source ranges. */
  groups: SecurityGroup[];
}

export async function observeNodePorts(
  { config, topology, groups }: Context,
  spec: Spec,
  subnets: MemberSubnet[],
  features: Features,
  call: Call,
): Promise<NodePorts> {
  if (!config.manageSecurityGroups) return { ports: new Map(), groups: [] };
  const nodes = spec.nodes.map(({ node }) => node).filter(spec.isSelected);
  const found = await Promise.all(
    subnets.map((subnet) => {
      // Adoption may have left a node's first address as the member.
      const all = [...nodeTargets(nodes, { family: subnet.family }), ...nodeTargets(nodes, subnet)];
      return topology.portsOf([...new Map(all.map((one) => [one.address, one])).values()], subnet.id, call);
    }),
  );
  const ports = new Map(found.flatMap((some) => [...some]));
  const groupIds = new Set(ports.values().flatMap((port) => port.security_groups));
  return {
    ports,
    groups: features.ovn && spec.sourceRanges ? await groups.withIds([...groupIds], call) : [],
  };
}

/** Throws for pods that only an overlay network knows, since an amphora cannot reach them. */
export async function checkPodRoutes(
  { topology, openstack }: Context,
  spec: Spec,
  { subnets }: Placement,
  call: Call,
) {
  const pods = (spec.endpoints ?? []).map(({ address }) => address);
  // A new node's route may be a moment behind its pods, so one routed pod is enough.
  const covers = (ranges: string[]) => pods.some((pod) => ranges.some((range) => cidrContains(range, pod)));
  const direct = subnets.flatMap(({ cidr, host_routes }) => [
    cidr,
    ...host_routes.map(({ destination }) => destination),
  ]);
  if (!pods[0] || !subnets[0] || covers(direct)) return;
  for (const fresh of [false, true]) {
    const routers = await unlessForbidden(topology.routersOn(subnets[0].id, call, { fresh }));
    // Another project's router shows no routes, and may have them.
    if (
      !routers?.length ||
      covers(routers.flatMap(({ routes }) => routes.map(({ destination }) => destination)))
    )
      return;
  }
  if (covers((await openstack.network.subnets.select('cidr').all({}, call)).map(({ cidr }) => cidr))) return;
  throw new FairleadError(
    'refused',
    `no route of the cloud leads from subnet ${subnets[0].cidr} to the pods' addresses`,
    {
      fix: 'Route the pod ranges, as router-id with --configure-cloud-routes does, or remove the annotation fairlead/targets.',
      retryable: true,
    },
  );
}
