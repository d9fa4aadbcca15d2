import { isOwned, listenerKey, notices, problems, type Notice, type Problem } from '@fairlead/core';
import { commonAnnotations, serviceKey } from '@fairlead/core/internal';
import { attachedAddress, portKey, predatesSubnetChoice } from '@fairlead/openstack/internal';
import { annotations, PREFIX } from '../annotations.ts';
import { annotatedId, hasVip, objectionToGuest, parseServiceTag, userTags } from '../balancer-use.ts';
import { fixedEdits } from '../facts.ts';
import { isHosts } from '../observe/locate.ts';
import { monitorAsked, subnetChoiceOf } from '../parse.ts';
import { allowedRanges, isRestricted, type Design } from './design.ts';
import { isInert } from './tree.ts';
import { algorithmOf, canMonitor, type WantedPort } from './wanted.ts';

const isGiven = <T>(value: T | false | '' | undefined): value is T => Boolean(value);

/** What the Service asks for, and this cloud or this load balancer cannot give. */
export const findProblems = (design: Design): Problem[] =>
  [
    unsupported(design),
    unenforceable(design),
    ...portProblems(design),
    ...sharingProblems(design),
    unmovable(design),
  ].filter(isGiven);

/** These are refused here, since a create that Octavia rejects leaks a port. */
function unsupported(design: Design): Problem | undefined {
  const { spec, features } = design;
  const { given } = spec;
  const method = algorithmOf(design);
  const provider = features.ovn ? 'the OVN provider' : `this provider on Octavia 2.${features.minor}`;
  const [lacking] =
    Object.entries({
      'TLS termination': features.ovn && spec.tlsRef,
      'X-Forwarded-For': features.ovn && given.xForwardedFor,
      'the PROXY protocol': features.ovn && given.proxyProtocol,
      'PROXY protocol v2': !features.proxyV2 && given.proxyProtocol === 'PROXYV2',
      'pods as members': !features.amphora && spec.targetKind === 'pods',
      [`the algorithm ${method}`]: features.ovn
        ? !method.startsWith('SOURCE_IP')
        : method === 'SOURCE_IP_PORT',
    }).find(([, asked]) => asked) ?? [];
  if (!lacking) return undefined;
  return problems.unsupported(
    `${provider} does not support ${lacking}`,
    'Take it out of the Service or the config, or use a provider that does.',
  );
}

function unenforceable(design: Design): Problem | false {
  const { spec, features, placement, decided } = design;
  if (!isRestricted(design) || spec.sourceRanges?.length === 0) return false;
  if (allowedRanges(design).length === 0)
    return problems.sourceRanges(
      `none of them is ${placement.families.join(' or ')}, as the load balancer is`,
      'Add a range of that family.',
    );
  if (features.ovn) {
    const cause = 'the OVN provider needs managed security groups for that';
    return (
      !spec.config.manageSecurityGroups &&
      problems.sourceRanges(cause, 'Set manage-security-groups in the config.')
    );
  }
  if (decided.balancer?.evidence.balancer.vip_sg_ids.length)
    return problems.sourceRanges(
      'the load balancer has security groups of its own (vip_sg_ids)',
      'Restrict the port in those groups, and remove the ranges.',
      { retryable: true },
    );
  return (
    !features.allowedCidrs &&
    problems.sourceRanges(
      `Octavia 2.${features.minor} is older than 2.12`,
      'Upgrade Octavia, or remove the ranges.',
    )
  );
}

function portProblems({ spec, features, tree }: Design): (Problem | undefined)[] {
  return spec.listeners.map((port) => {
    const key = listenerKey(port);
    if (port.protocol === 'SCTP' && !features.sctp)
      return problems.port(
        key,
        `Octavia 2.${features.minor} does not support SCTP`,
        'Use a NodePort Service for it.',
      );
    const holder = tree.otherListeners.find((listener) => portKey(listener) === key);
    const user = holder && parseServiceTag(userTags(holder)[0] ?? '');
    return (
      holder &&
      problems.port(
        key,
        `it is held by ${user ? `Service ${serviceKey(user)}` : `listener ${holder.name || holder.id}`}`,
        'Use another port, or another load balancer.',
        { retryable: true },
      )
    );
  });
}

function sharingProblems({ spec, features, decided }: Design): (Problem | false | undefined)[] {
  const { balancer, balancers } = decided;
  if (!balancer) return [];
  const use = balancer.evidence;
  const id = annotatedId(spec.service);
  const named = balancers.find(({ evidence, ownMarks }) => evidence.id === id && ownMarks.length === 0);
  const hosts = balancers.filter(({ evidence }) => isHosts(evidence.balancer, spec));
  // A guest's old id may name one that has since been rebuilt.
  const namesOther =
    id !== undefined && (named ?? !spec.given.guest) && !hosts.some((one) => one.evidence.id === id);
  const join = commonAnnotations.join.key;
  return [
    hosts.length > 0 &&
      (isOwned(balancer) && !hosts.includes(balancer)
        ? {
            ...problems.fixedField([join]),
            fix: `Remove ${join}. To join, create the Service again, which interrupts traffic.`,
          }
        : namesOther &&
          problems.invalid(
            `annotations ${join} and ${annotations.loadBalancerId.key} name different load balancers`,
            'Remove one of them.',
          )),
    balancer.ownership === 'borrowed' && objectionToGuest(use, spec, spec.config.maxSharedLb),
    !use.isHost &&
      !features.tags &&
      problems.unsupported(
        'sharing a load balancer needs tags, which came with Octavia 2.5',
        'Give the Service a load balancer of its own.',
      ),
    named &&
      named !== balancer && {
        ...problems.fixedField(['load-balancer-id']),
        fix: `Set ${annotations.loadBalancerId.key} back to ${use.id}. To change it, create the Service again, which interrupts traffic.`,
      },
  ];
}

function unmovable(design: Design): Problem | false {
  const { spec, seen, decided } = design;
  const use = decided.balancer?.evidence;
  if (!use?.isHost) return false;
  const ip = attachedAddress({ addresses: decided.addresses, balancerId: use.id });
  const fields = [
    ...(design.defers('placement') ? [] : fixedEdits(spec, seen)),
    ip && !spec.loadBalancerIP && predatesSubnetChoice(ip, subnetChoiceOf(spec)) && 'floating subnet',
    spec.pinnedVip && !design.replacement && !hasVip(use.balancer, spec.pinnedVip) && 'spec.loadBalancerIP',
  ].filter(isGiven);
  return fields.length > 0 && problems.fixedField(fields);
}

/** What the Service does not get, and is served without. */
export function findNotices(design: Design, ports: WantedPort[]): Notice[] {
  const { spec, features, placement } = design;
  const lacking = 'this provider or Octavia version lacks it.';
  const setsTimeout = Object.keys(spec.service.metadata.annotations ?? {}).some((key) =>
    key.startsWith(`${PREFIX}timeout-`),
  );
  const familyCause =
    'families are fixed at creation, and two need Octavia 2.26 (2.28 with OVN) and a subnet of each on one network.';
  const hasNoTargets = ({ members, keptMembers }: WantedPort) => members.length === keptMembers.length;
  return [
    spec.targetKind === 'nodes' && ports.some(hasNoTargets) && notices.noNodes(),
    ...spec.families.map(
      (family) => !placement.families.includes(family) && notices.familyNotServed(family, familyCause),
    ),
    spec.availabilityZone && !features.zones && notices.ignored('The availability zone', lacking),
    spec.flavorId && !features.flavors && notices.ignored('The flavor', lacking),
    (spec.given.loadBalancerTags ?? spec.given.listenerTags ?? spec.given.poolTags) &&
      !features.tags &&
      notices.ignored('A custom tag', lacking),
    setsTimeout && !features.timeouts && notices.ignored('A timeout', lacking),
    spec.given.connectionLimit >= 0 && features.ovn && notices.ignored('The connection limit', lacking),
    ...ports.map((port) => monitorNotice(design, port)),
    spec.clientIpAffinity &&
      !features.affinity &&
      notices.ignored('spec.sessionAffinity', 'OVN has it from Octavia 2.27.'),
  ].filter(isGiven);
}

function monitorNotice(design: Design, { key, port, pool, drafts }: WantedPort): Notice | false {
  const { spec } = design;
  const asked = monitorAsked(spec);
  if (isInert(design, pool?.monitor) && asked !== false) {
    const notice = notices.monitorUnavailable(
      `OVN failed to set up the monitor of ${key}. Ask the cloud's operator why; older releases need a network:distributed port on the members' network. Then delete monitor ${pool?.monitor?.id}, and it is made again.`,
    );
    return asked ? { ...notice, level: 'refusal' } : notice;
  }
  if (!drafts || drafts.monitor || asked === false) return false;
  if (!canMonitor(design, port))
    return (
      (asked ?? spec.local) &&
      notices.monitorUnavailable('OVN has monitors for TCP and UDP, from Octavia 2.24.')
    );
  if (spec.local || !design.features.monitorsByDefault) return false;
  return notices.deferred('the pools have no health monitor', 'the annotation enable-health-monitor');
}
