import { anywhere, rangesIn, securityGroupName, type Call, type Node } from '@fairlead/core';
import { admitsBeyond, describeRule, ingressRule, type GroupPlan } from '@fairlead/openstack/load-balancing';
import type { Port } from '@fairlead/openstack';
import type { Context } from './context.ts';
import { allowedRanges, knowsNoNodes, subnetsFor, targetsOn, type Design } from './wanted.ts';

export interface NodeAccess extends GroupPlan {
  /** Why the source ranges are not in force, with the fix. */
  unenforced?: { cause: string; fix: string } | undefined;
}

/** The Service's security group on the nodes. On OVN it is also what enforces source ranges. */
export async function planNodeAccess(
  context: Context,
  design: Design,
  nodes: readonly Node[],
  call: Call,
): Promise<NodeAccess> {
  const { spec, memberSubnets } = design;
  const found = await Promise.all(
    memberSubnets.map(async (subnet) => {
      const targets = targetsOn(design, subnet, nodes);
      const ports = await context.topology.portsOf(targets, subnet.id, call);
      return targets.map(({ node, address }) => ({ node, port: ports.get(address) }));
    }),
  );
  const nodePorts = found.flat();
  const portIds = nodePorts.flatMap(({ port }) => (port?.port_security_enabled ? [port.id] : []));
  const plan = await context.groups.plan(spec, { rules: wantedRules(design), portIds }, call);
  // Members stay while the nodes are unknown, and so must their access.
  const blind = memberSubnets.some((subnet) => knowsNoNodes(subnet, nodes));
  const close = blind ? plan.close.filter(({ op }) => op === 'remove-rules') : plan.close;
  const restricts = design.features.ovn && isRestricted(design);
  return {
    ...plan,
    close,
    unenforced: restricts ? await findBypass(context, design, nodePorts, call) : undefined,
  };
}

/** An amphora connects from the members' subnet; OVN keeps the client's address. */
function wantedRules(design: Design) {
  const { spec, features, memberSubnets } = design;
  const traffic = spec.ports.flatMap((port) => {
    const { nodePort, protocol } = port;
    const sources = subnetsFor(design, port).flatMap(({ family, cidr }) =>
      features.ovn ? rangesIn(spec, family) : (cidr ?? []),
    );
    return nodePort ? sources.map((source) => ingressRule(protocol, nodePort, source)) : [];
  });
  const probed = spec.healthCheckNodePort;
  return [
    ...traffic,
    ...memberSubnets.flatMap(({ cidr }) => (probed && cidr ? [ingressRule('TCP', probed, cidr)] : [])),
  ];
}

async function findBypass(
  context: Context,
  design: Design,
  nodePorts: { node: Node; port: Port | undefined }[],
  call: Call,
) {
  const { spec, memberSubnets } = design;
  const unguarded = nodePorts.find(({ port }) => !port?.port_security_enabled);
  if (unguarded) {
    const state = unguarded.port ? 'has port security off' : 'was not found';
    return {
      cause: `the port of node ${unguarded.node.metadata.name} ${state}`,
      fix: 'Correct that, or leave the node out with a node selector.',
    };
  }
  // The nodes' own subnet reaches node ports directly, with any provider.
  const tolerated = [...allowedRanges(design), ...memberSubnets.flatMap(({ cidr }) => cidr ?? [])];
  const groups = await context.groups.withIds(
    nodePorts.flatMap(({ port }) => port?.security_groups ?? []),
    call,
  );
  for (const group of groups.filter(({ name }) => name !== securityGroupName(spec))) {
    const wider = group.security_group_rules.find(
      (rule) =>
        memberSubnets.some(({ family }) => family === rule.ethertype) &&
        spec.ports.some(
          ({ protocol, nodePort }) => nodePort && admitsBeyond(rule, protocol, nodePort, tolerated),
        ),
    );
    if (!wider) continue;
    return {
      cause: `the nodes' security group ${group.name || group.id} has the wider rule "${describeRule(wider)}"`,
      fix: 'Remove or narrow that rule.',
    };
  }
  return undefined;
}

/** Why this load balancer cannot enforce the ranges at all. */
export function rangesUnsupported(design: Design): NodeAccess['unenforced'] {
  const { features, config, vipFamilies } = design;
  if (!isRestricted(design)) return undefined;
  if (allowedRanges(design).length === 0) {
    return {
      cause: `none of them is ${vipFamilies.join(' or ')}, as the load balancer is`,
      fix: 'Add a range of that family.',
    };
  }
  if (features.ovn && !config.manageSecurityGroups) {
    return {
      cause: 'the OVN provider needs managed security groups for that',
      fix: 'Set manage-security-groups in the config.',
    };
  }
  if (features.ovn || features.allowedCidrs) return undefined;
  return {
    cause: `Octavia 2.${features.minor} is older than 2.12`,
    fix: 'Upgrade Octavia, or remove the ranges.',
  };
}

function isRestricted({ spec, vipFamilies }: Design): boolean {
  return !vipFamilies.every((family) => rangesIn(spec, family).includes(anywhere(family)));
}
