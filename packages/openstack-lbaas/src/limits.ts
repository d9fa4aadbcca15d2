import {
  anywhere,
  cidrContains,
  FairleadError,
  familyOf,
  rangesIn,
  type Call,
  type Node,
} from '@fairlead/core';
import type { Subnet } from '@fairlead/openstack';
import { managesGroups } from './access.ts';
import type { Context } from './context.ts';
import type { Problem, Unit } from './driver.ts';
import type { Spec } from './spec.ts';

export function isRestricted(spec: Spec, { cidr }: Subnet): boolean {
  return !rangesIn(spec, familyOf(cidr)).includes(anywhere(familyOf(cidr)));
}

export async function vipSubnet(
  { topology, config }: Context,
  spec: Pick<Spec, 'subnetId' | 'families'>,
  unit: Unit | undefined,
  nodes: readonly Node[],
  call: Call,
): Promise<Subnet> {
  if (unit) return topology.subnet(unit.subnetId, call);
  const id = spec.subnetId ?? config.subnetId;
  const given = id
    ? [await topology.subnet(id, call)]
    : config.networkId
      ? await topology.subnetsOf(config.networkId, call)
      : undefined;
  for (const family of spec.families) {
    const subnet = given
      ? given[0] && (await topology.inFamily(given[0], family, call))
      : await topology.subnetOfNodes(nodes, family, call);
    if (subnet) return subnet;
  }
  throw new FairleadError('refused', `there is no ${spec.families.join(' or ')} subnet for the VIP`, {
    fix: 'Set subnet-id in the config to a subnet of that family.',
    retryable: true,
  });
}

export function problemsOf(context: Context, spec: Spec, subnet: Subnet): Problem[] {
  const { version } = context.driver;
  const api = `Neutron LBaaS ${version}`;
  const other = spec.ports.find(({ protocol }) => protocol !== 'TCP');
  const problems = [
    other && {
      cause: `${api} carries only TCP, and port ${other.port} is ${other.protocol}`,
      fix: 'Remove that port, or use Octavia.',
    },
    version === 'v1' &&
      spec.ports.length > 1 && {
        cause: `${api} serves one port on an address, and the Service has ${spec.ports.length}`,
        fix: 'Make a Service for each port.',
      },
    isRestricted(spec, subnet) &&
      !managesGroups(context) && {
        cause: `${api} cannot enforce source ranges${version === 'v2' ? ' without managed security groups' : ''}`,
        fix:
          version === 'v2'
            ? 'Set manage-security-groups and node-security-group in the config.'
            : 'Remove the ranges, and restrict access in the application.',
      },
  ];
  return problems.flatMap((problem) => problem || []);
}

/** What is wrong with where the Service wants its VIP. */
export function misplacement(
  { loadBalancerIP, subnetId }: Spec,
  subnet: Subnet,
  unit: Unit | undefined,
): Problem | undefined {
  if (loadBalancerIP && !cidrContains(subnet.cidr, loadBalancerIP)) {
    return {
      cause: `spec.loadBalancerIP is the private VIP on Neutron LBaaS, and ${loadBalancerIP} is outside its subnet ${subnet.cidr}`,
      fix: 'Choose an address on that subnet, or remove the field.',
    };
  }
  if (!unit || !subnetId || subnetId === subnet.id) return undefined;
  return {
    cause: `the VIP is on subnet ${subnet.id}, which is fixed at creation`,
    fix: 'Restore the subnet-id annotation, or make the Service again.',
  };
}
