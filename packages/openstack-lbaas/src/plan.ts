import {
  cidrContains,
  diffFields,
  FairleadError,
  familyOf,
  isPublished,
  markTags,
  nodeAddresses,
  publishedAddresses,
  refusal,
  serviceRef,
  uidName,
  unknownAnnotations,
  warning,
} from '@fairlead/core';
import type { Applied, LoadBalancerStatus, Notice, Pass } from '@fairlead/core';
import { nodeTargets, retagged } from '@fairlead/openstack/load-balancing';
import { inheritedGroups, planAccess, planAccessRemoval } from './access.ts';
import {
  addressNotices,
  observeAddresses,
  planAddresses,
  planAddressRelease,
  type AddressPlan,
} from './address.ts';
import { annotations, PREFIX } from './annotations.ts';
import type { Context } from './context.ts';
import { draftOf, write, type Design, type LbaasDraft, type Made, type Stage } from './driver.ts';
import { isRestricted } from './limits.ts';
import { locateAtRest, type Found } from './locate.ts';
import { readSpec, type Spec } from './spec.ts';
import { surveyOf, type Survey } from './survey.ts';

export const statusOf = (ip: string): LoadBalancerStatus => ({ ingress: [{ ip, ipMode: 'VIP' }] });

const portIdsOf = (found: Found[]) => found.flatMap(({ unit }) => unit.vip?.portId || []);

async function planRemovals({ driver }: Context, found: Found[], pass: Pass): Promise<Stage[]> {
  return (await Promise.all(found.map(({ unit }) => driver.planRemoval(unit, pass)))).flat();
}

/** Each kind of part is found on its own, so nothing depends on the spec, the config or an earlier attempt. */
export async function planDeletion(context: Context, pass: Pass): Promise<LbaasDraft> {
  const ref = serviceRef(pass.service);
  const found = await locateAtRest(context, pass);
  const [addresses, access, removals, sweep = []] = await Promise.all([
    observeAddresses(context, found, pass),
    planAccessRemoval(context, ref, found, pass),
    planRemovals(context, found, pass),
    context.driver.planSweep?.(uidName(ref), pass),
  ]);
  // The address goes first: an unmarked one is known as ours only while it is on the VIP's port.
  const release = planAddressRelease(context, addresses, portIdsOf(found), pass);
  return draftOf([release, ...access.first, ...sweep, ...removals, access.last], {
    notices: [],
    finish() {
      context.lastSeen.delete(ref.uid);
      context.lastServed.delete(ref.uid);
      return {};
    },
  });
}

export async function planPresence(context: Context, pass: Pass): Promise<LbaasDraft> {
  const spec = await readSpec(context, pass.service, pass);
  const found = await locateAtRest(context, pass);
  const failed = found.filter(({ unit }) => unit.status === 'ERROR');
  const relied = failed.find(({ served, ip }) => served || ip);
  if (relied) {
    throw new FairleadError(
      'failed',
      `load balancer ${relied.unit.id} is in ERROR; it may still serve, so it is left as it is`,
      {
        fix: "Ask the cloud's operator to repair it. Or delete it, and it is rebuilt on the same address.",
      },
    );
  }
  const clearing = await planRemovals(context, failed, pass);
  if (failed.length > 0 && !pass.dryRun) return draftOf(clearing, { notices: [], finish: () => 'again' });
  const sound = found.filter((one) => !failed.includes(one));
  const survey = await surveyOf(context, spec, sound, pass);
  const draft = await assemble(context, survey, pass);
  const adds =
    survey.chosen !== sound[0] || survey.ports.some(({ port }) => !survey.observed.tunings.has(port));
  return draftOf([...clearing, ...draft.stages], {
    ...draft,
    planUpkeep: adds && sound[0]?.served ? () => planUpkeep(context, spec, pass) : undefined,
  });
}

/** A new port or VIP that the cloud will not give must not keep the serving ones from following the nodes. */
async function planUpkeep(context: Context, spec: Spec, pass: Pass): Promise<Stage[]> {
  const found = await locateAtRest(context, pass);
  if (!found[0]?.served || found[0].unit.status === 'ERROR') return [];
  const survey = await surveyOf(context, spec, found, pass, true);
  // An old port stays until the one that replaces it serves.
  if (survey.ports.length === 0 || survey.ports.length < survey.observed.tunings.size) return [];
  return (await assemble(context, survey, pass)).stages;
}

async function assemble(context: Context, survey: Survey, pass: Pass): Promise<LbaasDraft> {
  const { spec, found, chosen, subnet, ports, problems, groups, upkeep } = survey;
  const family = familyOf(subnet.cidr);
  const { newVip, front, body } = survey.observed.plan(designOf(context, survey, pass));
  const surplus = upkeep ? [] : found.filter((one) => one !== chosen);
  const wish = {
    want: spec.internal || family === 'IPv6' ? 'private' : upkeep || problems.length > 0 ? 'as-is' : 'public',
    networkId: spec.floatingNetworkId ?? context.config.floatingNetworkId,
    portId: newVip ? undefined : chosen?.unit.vip?.portId,
    leaving: portIdsOf(newVip ? found : surplus),
  } as const;
  const restricted = isRestricted(spec, subnet);
  const inherited = inheritedGroups(survey, newVip, restricted);
  const [address, access, removals] = await Promise.all([
    planAddresses(context, survey.addresses, wish, pass),
    groups &&
      planAccess(
        context,
        { spec, ports, family, restricted, found, groups, newVip, inherits: Boolean(inherited) },
        pass,
      ),
    planRemovals(context, surplus, pass),
  ]);
  const breaksTraffic = surplus.some(({ served }) => served);
  const marking = planMark(context, survey, newVip, pass);
  const copying = inherited ? [copyGroups(context, inherited, pass)] : [];
  const stages: Stage[] = [
    {
      steps: [],
      run: (made) => Promise.resolve(Object.assign(made, { id: chosen?.unit.id, vip: chosen?.unit.vip })),
    },
    address.first,
    // Adoption's holds are recorded before anything else changes.
    ...(newVip ? [...front, ...copying, ...marking] : [...marking, ...copying, ...front]),
    ...(access?.open ?? []),
    ...body,
    ...(access?.close ?? []),
    address.last,
    ...removals.map((stage) => ({
      ...stage,
      steps: stage.steps.map((step) => ({ ...step, breaksTraffic })),
    })),
  ];
  return draftOf(stages, {
    notices: [...noticesOf(survey, surplus, pass), ...address.notices, ...addressNotices(survey, address)],
    rebuilds: found.length === 0 && isPublished(pass.service),
    finish: (made) => outcomeOf(context, survey, address, made, pass),
  });
}

function designOf({ openstack, config }: Context, survey: Survey, pass: Pass): Design {
  const { spec, subnet, memberSubnet, pinned, holds, observed, chosen } = survey;
  const reach = { family: familyOf(memberSubnet.cidr), cidr: memberSubnet.cidr };
  const former =
    chosen?.unit.vip?.address ?? publishedAddresses(pass.service).find((ip) => cidrContains(subnet.cidr, ip));
  const ip = pinned ?? former;
  return {
    name: uidName(spec),
    subnetId: subnet.id,
    // The key's default names a provider of Octavia.
    provider: (openstack.config.lineOf('LoadBalancer', 'lb-provider') && config.lbProvider) || undefined,
    address: ip ? { ip, pinned: pinned !== undefined } : undefined,
    ports: survey.ports.map(({ index, port, nodePort = 0 }) => ({
      index,
      port,
      ...holds.tuning(observed.tunings.get(port)),
      members() {
        const targets = nodeTargets(pass.nodes(), reach);
        if (targets.length === 0) return undefined;
        return targets.map(({ address }) => ({
          address,
          protocol_port: nodePort,
          subnet_id: memberSubnet.id,
        }));
      },
    })),
  };
}

/** These APIs have no tags, so the VIP's port carries the mark. */
function planMark({ openstack, cluster }: Context, survey: Survey, newVip: boolean, pass: Pass): Stage[] {
  const port = (newVip ? undefined : survey.chosen?.port) ?? { tags: [] };
  const tags = retagged(port, { ...markTags(cluster, survey.spec), ...survey.holds.tags() });
  const changes = diffFields(port, { tags });
  if (!survey.taggable || changes.length === 0) return [];
  return [
    write({ action: 'update', resource: 'port', label: 'of the VIP: mark it', changes }, ({ vip }) =>
      openstack.network.ports.setTags(vip?.portId ?? '', tags, pass),
    ),
  ];
}

function copyGroups({ openstack }: Context, security_groups: string[], pass: Pass): Stage {
  return write(
    { action: 'update', resource: 'port', label: "of the VIP: copy the old one's security groups" },
    ({ vip }) => openstack.network.ports.update(vip?.portId ?? '', { security_groups }, pass),
  );
}

function noticesOf(
  { spec, problems, holds, subnet, memberSubnet }: Survey,
  surplus: Found[],
  pass: Pass,
): Notice[] {
  const family = familyOf(memberSubnet.cidr);
  const unreachable = pass.nodes().filter((node) => nodeAddresses(node, family).length === 0);
  const names = unreachable.slice(0, 5).map(({ metadata }) => metadata.name);
  const notices = [
    ...problems.map(({ cause, fix }) =>
      refusal('LoadBalancerSpecRefused', `No port or address is added, because ${cause}. ${fix}`),
    ),
    ...holds.notices(),
    ...unknownAnnotations(pass.service, annotations, [PREFIX, 'lbaas.fairlead/']),
    names.length > 0 &&
      warning(
        'LoadBalancerNodesSkipped',
        `Nodes without an ${family} address are not members: ${names.join(', ')}.`,
      ),
    unreachable.length === pass.nodes().length &&
      warning('LoadBalancerNoNodes', 'No node can be a member, so the members stay as they are.'),
    spec.families.length > 1 &&
      warning(
        'LoadBalancerSingleStack',
        `Neutron LBaaS gives one address, so only ${familyOf(subnet.cidr)} is served.`,
      ),
    surplus.length > 0 &&
      warning(
        'LoadBalancerSurplusRemoved',
        `Other load balancers of this Service are removed: ${surplus.map(({ unit }) => unit.id).join(', ')}.`,
      ),
  ];
  return notices.flatMap((notice) => notice || []);
}

function outcomeOf(
  context: Context,
  { spec, holds, taggable }: Survey,
  address: AddressPlan,
  made: Made,
  pass: Pass,
): Applied {
  const ip = made.ip ?? address.ip;
  const floating = ip?.floating_ip_address;
  const written = {
    [annotations.allocated.key]: (!address.borrowed && ip?.description === '' && floating) || null,
    [annotations.held.key]: taggable ? null : holds.annotation(),
  };
  const present = pass.service.metadata.annotations ?? {};
  context.lastServed.set(spec.uid, made.id ?? '');
  return {
    status: statusOf(floating ?? made.vip?.address ?? ''),
    annotations: Object.fromEntries(
      Object.entries(written).filter(([key, value]) => value !== null || key in present),
    ),
  };
}
