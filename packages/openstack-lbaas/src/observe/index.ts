import { ADDRESS_PART, problemFrom, FairleadError, isKind, isOwned } from '@fairlead/core';
import { legacySecurityGroupNames } from '@fairlead/core/internal';
import { listenerKey, printable, problems, securityGroupName } from '@fairlead/core';
import type { Call, Node, Ownerships, Problem } from '@fairlead/core';
import type { SecurityGroup, Subnet } from '@fairlead/openstack';
import {
  findFloatingSource,
  unlessForbidden,
  type FloatingIpEvidence,
  isUidElsewhere,
} from '@fairlead/openstack/internal';
import { readQuotas } from '../api/neutron.ts';
import { V1Api } from '../api/v1.ts';
import type { Context } from '../context.ts';
import { checkConfig, type Spec } from '../parse.ts';
import type { Found, Placement, Seen, SeenAccess } from '../seen.ts';
import { observeOwnership } from './ownership.ts';

type Owners = Ownerships<Found, FloatingIpEvidence>;

const NO_ACCESS: SeenAccess = {
  own: { groups: [], holders: [], taggable: false },
  shared: [],
  others: [],
  peerRules: [],
};

export async function observe(context: Context, spec: Spec, call: Call): Promise<Seen> {
  const { api, openstack } = context;
  const builds = spec.goal === 'present';
  if (builds) checkConfig(context);
  const [{ owners, ...owned }, looseMonitors] = await Promise.all([
    observeOwnership(context, spec, call),
    api instanceof V1Api ? api.looseMonitors(spec.balancerName, call) : [],
  ]);
  const found: Problem[] = [];
  const [extensions, mayTag, addressesTaggable, access, placement] = await Promise.all([
    openstack.networkExtensions(call),
    openstack.network.ports.mayTag(call),
    context.floatingIps.taggable(call),
    observeAccess(context, spec, owners, call),
    builds ? observePlacement(context, spec, owners, found, call) : undefined,
    // A mistyped node group must fail before anything is built.
    builds && context.managesGroups && !owners.balancer && checkNodeGroup(context, call),
    builds && api instanceof V1Api && checkRoomForVip(context, spec, owners.balancer?.evidence, found, call),
  ]);
  const tags = mayTag ? 'allowed' : extensions.has('standard-attr-tag') ? 'forbidden' : 'absent';
  const countsFailures = extensions.has('hm_max_retries_down');
  return {
    ...owned,
    looseMonitors,
    tags,
    addressesTaggable,
    countsFailures,
    access,
    placement,
    problems: found,
  };
}

/** For a new load balancer. */
export async function chooseVipSubnet(
  { topology, config }: Context,
  { subnetId = config.subnetId, families }: Pick<Spec, 'subnetId' | 'families'>,
  nodes: readonly Node[],
  call: Call,
): Promise<Subnet> {
  const onNetwork = async () => (config.networkId ? topology.subnetsOf(config.networkId, call) : undefined);
  const given = subnetId ? [await topology.subnet(subnetId, call)] : await onNetwork();
  for (const family of families) {
    const subnet = given
      ? given[0] && (await topology.inFamily(given[0], family, call))
      : await topology.subnetOfNodes(nodes, family, call);
    if (subnet) return subnet;
  }
  throw new FairleadError('refused', `there is no ${families.join(' or ')} subnet for the VIP`, {
    fix: 'Set subnet-id in the config to a subnet of that family.',
    retryable: true,
  });
}

async function observePlacement(
  context: Context,
  spec: Spec,
  owners: Owners,
  found: Problem[],
  call: Call,
): Promise<Placement> {
  const { topology, config } = context;
  const balancer = owners.balancer?.evidence.balancer;
  const nodes = spec.nodes.map(({ node }) => node);
  const subnet = await (balancer
    ? topology.subnet(balancer.subnetId, call)
    : chooseVipSubnet(context, spec, nodes, call));
  const memberSubnet = await topology
    .subnet(config.memberSubnetId ?? subnet.id, call)
    .catch((error: unknown) => {
      if (!isKind(error, 'not-found')) throw error;
      return void found.push(problems.unsupported(error.message, error.fix, { retryable: true }));
    });
  const isPublic = !spec.internal && subnet.ip_version === 4;
  const hasAddress = owners.addresses.some(({ evidence }) => evidence.attachedTo && evidence.pointedTo);
  const source = await (
    isPublic && !hasAddress ? findSource(context, spec, call) : Promise.resolve([])
  ).catch((error: unknown) => (found.push(problemFrom(error, { part: ADDRESS_PART })), []));
  return { subnet, memberSubnet, source };
}

/** As under the in-tree provider, a Service gets a floating IP only from a network that is named. */
async function findSource({ topology, config }: Context, { floatingNetworkId }: Spec, call: Call) {
  if (!floatingNetworkId) return [];
  if (floatingNetworkId === config.floatingNetworkId)
    return findFloatingSource(topology, config, undefined, call);
  if ((await topology.externalNetworks(call)).some(({ id }) => id === floatingNetworkId))
    return [{ networkId: floatingNetworkId }];
  throw new FairleadError('refused', `${printable(floatingNetworkId, 80)} is not an external network`, {
    fix: 'Correct the floating-network-id annotation.',
    retryable: true,
  });
}

export async function checkNodeGroup({ config, groups }: Context, call: Call): Promise<void> {
  const id = config.nodeSecurityGroup ?? '';
  if ((await groups.withIds([id], call)).length > 0) return;
  throw new FairleadError(
    'refused',
    `node-security-group ${id} does not exist, or this project cannot see it`,
    {
      fix: 'Correct its id in the config.',
      retryable: true,
    },
  );
}

/** On v1 the old VIP goes before one for another port is made. A project that is over its quota would get neither. */
async function checkRoomForVip(
  context: Context,
  spec: Spec,
  served: Found | undefined,
  found: Problem[],
  call: Call,
) {
  const { api, openstack } = context;
  const [[vip], [wanted]] = [served?.parts.listeners ?? [], spec.listeners];
  if (!(api instanceof V1Api) || !vip || !wanted || spec.listeners.some(({ port }) => port === vip.port))
    return;
  const limits = await readQuotas(openstack, call);
  const own = { ...call, query: { tenant_id: openstack.projectId } };
  const kinds = { vip: api.resources.vips.select('id'), port: openstack.network.ports.select('id') };
  for (const [kind, resource] of Object.entries(kinds)) {
    const limit = limits[kind] ?? -1;
    if (limit < 0 || (await resource.all({}, own)).length <= limit) continue;
    const cause = `another port needs a new VIP, and the project is over its ${kind} quota`;
    const fix = "Free some of the project's resources, or have its quota raised.";
    found.push(problemFrom(new FairleadError('quota', cause, { fix }), { part: listenerKey(wanted) }));
  }
}

/** Where groups are not managed, a Service can do without a right to read them. */
async function observeAccess(context: Context, spec: Spec, owners: Owners, call: Call): Promise<SeenAccess> {
  if (context.version === 'lbaas-v1' || (spec.goal === 'absent' && isUidElsewhere(spec, owners.balancers)))
    return NO_ACCESS;
  const reading = observeGroups(context, spec, owners, call);
  return context.managesGroups ? reading : ((await unlessForbidden(reading)) ?? NO_ACCESS);
}

async function observeGroups(context: Context, spec: Spec, owners: Owners, call: Call): Promise<SeenAccess> {
  const { groups, cluster } = context;
  const ports = owners.balancers.filter(isOwned).flatMap(({ evidence }) => evidence.port ?? []);
  const onPorts = await groups.withIds(
    ports.flatMap((port) => port.security_groups),
    call,
  );
  if (!context.managesGroups && spec.goal === 'present') return { ...NO_ACCESS, others: onPorts };

  const services = [spec, ...[...owners.balancers, ...owners.addresses].flatMap(({ ownMarks }) => ownMarks)];
  const oldNames = legacySecurityGroupNames(cluster.name, spec);
  const old = onPorts.filter(({ name }) => oldNames.includes(name));
  const holders = await groups.portsWith(
    old.map(({ id }) => id),
    call,
  );
  const isShared = ({ id }: SecurityGroup) =>
    holders.some(
      (holder) => holder.security_groups.includes(id) && !ports.some((port) => port.id === holder.id),
    );
  const own = await groups.observe(
    services,
    call,
    old.filter((group) => !isShared(group)),
  );
  const names = [...oldNames, ...services.map(securityGroupName)];
  return {
    own,
    shared: old.filter(isShared),
    others: onPorts.filter(({ name }) => !names.includes(name)),
    peerRules: spec.goal === 'present' ? await context.rulesByPeer.find([own.groups[0]?.id], call) : [],
  };
}
