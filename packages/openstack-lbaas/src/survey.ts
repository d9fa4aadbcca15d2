import { FairleadError, uidName, type Pass, type Port } from '@fairlead/core';
import type { Subnet } from '@fairlead/openstack';
import { neutronHasTags } from '@fairlead/openstack/load-balancing';
import { frozenGroup, leak, managesGroups, observeGroups, type PortGroups } from './access.ts';
import { observeAddresses, type Addresses } from './address.ts';
import type { Context } from './context.ts';
import type { Observed, Problem } from './driver.ts';
import { Holds } from './holds.ts';
import { isRestricted, misplacement, problemsOf, vipSubnet } from './limits.ts';
import type { Found } from './locate.ts';
import type { Spec } from './spec.ts';

/** Everything that a plan is made from. */
export interface Survey {
  spec: Spec;
  found: Found[];
  /** The one to bring in line. The others go once it serves. */
  chosen: Found | undefined;
  subnet: Subnet;
  memberSubnet: Subnet;
  pinned: string | undefined;
  /** It only looks after the ports and the address that serve, and removes no load balancer. */
  upkeep: boolean;
  /** While there are problems, only those ports that serve already. */
  ports: Port[];
  problems: Problem[];
  holds: Holds;
  taggable: boolean;
  observed: Observed;
  addresses: Addresses;
  groups: PortGroups | undefined;
}

/** A problem stops a new Service. A live one is told, gains no port or address, and goes on following its nodes. */
export async function surveyOf(
  context: Context,
  spec: Spec,
  found: Found[],
  pass: Pass,
  upkeep = false,
): Promise<Survey> {
  const { config, driver, topology } = context;
  const [first] = found;
  const taggable = await neutronHasTags(context.openstack, pass);
  const holds = new Holds(pass.service, spec, first, taggable);
  const subnet = await vipSubnet(context, spec, first?.unit, pass.nodes(), pass);
  const moves = spec.loadBalancerIP !== undefined && spec.loadBalancerIP !== first?.unit.vip?.address;
  const wish = moves && holds.holds('address') ? { ...spec, loadBalancerIP: undefined } : spec;
  const problems = [
    ...problemsOf(context, spec, subnet),
    ...[misplacement(wish, subnet, first?.unit)].flatMap((one) => one ?? []),
  ];
  if (problems[0] && !first?.served) throw refused(problems[0]);

  // A VIP's address is fixed, so another one needs a second load balancer.
  const pinned = upkeep || problems.length > 0 ? undefined : wish.loadBalancerIP;
  const chosen = pinned
    ? (found.find(({ unit }) => unit.vip?.address === pinned) ?? found.find(({ unit }) => !unit.vip))
    : first;
  const [observed, addresses, groups, memberSubnet, frozen] = await Promise.all([
    driver.observe(chosen?.unit, uidName(spec), pass),
    observeAddresses(context, found, pass),
    managesGroups(context) ? observeGroups(context, spec, found, pass) : undefined,
    config.memberSubnetId ? topology.subnet(config.memberSubnetId, pass) : subnet,
    frozenGroup(context, spec, chosen, pass),
    // A mistyped node group must fail before anything is built.
    managesGroups(context) && !chosen && checkNodeGroup(context, pass),
  ]);
  const leaking = groups && isRestricted(spec, subnet) && leak(spec, first, groups);
  if (leaking && chosen !== first && first?.served) return surveyOf(context, spec, found, pass, true);
  const inCloud = [frozen, leaking, ...spec.ports.map(({ port }) => observed.occupied?.get(port))].flatMap(
    (one) => one || [],
  );
  problems.push(...inCloud);
  const ports = spec.ports.filter(
    ({ protocol, port }) =>
      (!upkeep && problems.length === 0) || (protocol === 'TCP' && observed.tunings.has(port)),
  );
  if (problems[0] && (ports.length === 0 || !chosen?.served))
    throw refused(problems[0], inCloud.includes(problems[0]));
  return {
    spec,
    found,
    chosen,
    subnet,
    memberSubnet,
    pinned,
    upkeep,
    ports,
    problems,
    holds,
    taggable,
    observed,
    addresses,
    groups,
  };
}

const refused = ({ cause, fix }: Problem, retryable = false) =>
  new FairleadError('refused', cause, { fix, retryable });

export async function checkNodeGroup(
  { config, groups }: Context,
  pass: Pick<Pass, 'signal' | 'priority'>,
): Promise<void> {
  const id = config.nodeSecurityGroup ?? '';
  if ((await groups.withIds([id], pass)).length > 0) return;
  throw refused(
    {
      cause: `node-security-group ${id} does not exist, or this project cannot see it`,
      fix: 'Correct its id in the config.',
    },
    true,
  );
}
