import { ADDRESS_PART, isFrozen, listenerKey, notices, type Diff, type Port } from '@fairlead/core';
import { refusal } from '@fairlead/core/internal';
import type { FirewallRule, Network, Rule } from '../api/records.ts';
import { balancerId, type Decided } from '../facts.ts';
import type { Seen } from '../observe.ts';
import type { Spec } from '../parse.ts';
import { isExactlyFor, keyOfRule, transportOf } from '../shares.ts';
import { SPARES_TAG, tagsStarting } from '../tags.ts';
import { isHeld, leaveSteps, placeService, releaseStep } from './address.ts';
import { commonRuleTags, firewallLabel, markShare, ownShare, ruleTags, type OwnShare } from './marks.ts';
import { closeStep, deleteRuleStep, placed, tagSteps, type Op, type Step, type Unplaced } from './ops.ts';
import { diffPort, type DiffInput, type PortInput } from './port.ts';
import { networkProblem, nodeNotices, portProblem, rangesProblem } from './refusals.ts';

function portInput(input: DiffInput, network: Network, share: OwnShare | undefined, port: Port): PortInput {
  const protocol = port.protocol === 'UDP' ? 'udp' : 'tcp';
  const listener = { name: port.name, protocol, port: port.port, nodePort: port.nodePort ?? 0 } as const;
  const rule = share?.rules.find(({ publicport }) => publicport === port.port);
  return { ...input, network, share, rule, listener, frozen: false };
}

/** A rule that cannot be brought to the spec, or removed, still follows the nodes and the source ranges. */
function maintain(input: DiffInput, share: OwnShare, rule: Rule): Step[] {
  const network = input.seen.networks.get(rule.networkid);
  if (!network || rule.state === 'Deleting') return [];
  const ports = input.spec.service.spec.ports ?? [];
  // The old node port leads nowhere once the Service has given it up, so following the new one is part of following the nodes.
  const follows = !isFrozen(input.decided.freezes, { effect: 'members', parts: [keyOfRule(rule)] });
  const { name, nodePort = rule.privateport } =
    (follows ? input.spec.listeners.find((port) => listenerKey(port) === keyOfRule(rule)) : undefined) ??
    ports.find((port) => port.nodePort === rule.privateport) ??
    {};
  const listener = { name, protocol: transportOf(rule), port: rule.publicport, nodePort } as const;
  return diffPort({ ...input, network, share, rule, listener, frozen: true });
}

/** A foreign firewall rule is recorded first, or a crash could make it look like upstream's. */
function removalSteps(
  { spec, commonTags }: DiffInput,
  share: OwnShare,
  rules: Rule[],
  firewall: FirewallRule[],
): Unplaced[] {
  const { associatednetworkid = '', vpcid } = share.site.address;
  const recordOthers = (rule: Rule) => {
    const to = { ...ruleTags(spec, share, rule, []), ...commonTags };
    const isNews = Object.keys(tagsStarting(to, SPARES_TAG)).some((key) => !(key in rule.tags));
    return isNews && rule.state !== 'Deleting'
      ? tagSteps(keyOfRule(rule), { type: 'LoadBalancer', id: rule.id, from: rule.tags, to })
      : [];
  };
  return [
    ...rules.flatMap(recordOthers),
    ...firewall.map((one) => closeStep(one, firewallLabel(one), associatednetworkid)),
    ...rules.map((rule) => ({ ...deleteRuleStep(rule, vpcid), subject: balancerId(share) })),
  ];
}

const asRemovals = (steps: Unplaced[], parts: string[]) =>
  placed(
    'last',
    steps.map((step) => ({ ...step, effect: 'remove', parts })),
  );

/** The ports of the spec that take a rule's place: one with its number, or with its node port. */
function partsOf({ spec }: DiffInput, rule: Rule): string[] {
  const heirs =
    spec.service.spec.ports?.filter(
      ({ port, nodePort }) => port === rule.publicport || nodePort === rule.privateport,
    ) ?? [];
  return [
    ...new Set([
      keyOfRule(rule),
      ...heirs.map(({ protocol = 'TCP', port }) => listenerKey({ protocol, port })),
    ]),
  ];
}

/** For what the Service's address has beside the ports that are being brought to the spec. */
function leftoverSteps(input: DiffInput, share: OwnShare, served: PortInput[]): Step[] {
  const rules = share.rules.filter((rule) => !served.some((port) => port.rule === rule));
  const inUse = [...rules, ...served.map(({ listener }) => ({ ...listener, publicport: listener.port }))];
  const strays = share.firewall.filter((one) => !inUse.some((rule) => isExactlyFor(one, rule)));
  const forRule = (rule: Rule) => {
    const parts = partsOf(input, rule);
    if (isFrozen(input.decided.freezes, { effect: 'remove', parts })) return maintain(input, share, rule);
    const firewall = share.firewall.filter((one) => isExactlyFor(one, rule));
    return asRemovals(removalSteps(input, share, [rule], firewall), parts);
  };
  return [...rules.flatMap(forRule), ...asRemovals(removalSteps(input, share, [], strays), [])];
}

/** Takes the Service off an address. The address goes on serving while the new one cannot take all its ports. */
function departureSteps(input: DiffInput, share: OwnShare): Step[] {
  const { spec, seen, decided } = input;
  const parts = [ADDRESS_PART, ...share.rules.flatMap((rule) => partsOf(input, rule))];
  if (isFrozen(decided.freezes, { effect: 'remove', parts }))
    return share.rules.flatMap((rule) => maintain(input, share, rule));
  const leaving = leaveSteps(spec, seen, share);
  // With no mark, only its rules show that the address is ours. So they go in one request, as its release deletes them.
  const goesWhole = !seen.server.writesTags && leaving.some(({ op }) => op.kind === 'release');
  const removals = goesWhole ? [] : removalSteps(input, share, share.rules, share.firewall);
  const breaksTraffic = spec.goal === 'present' && share.rules.length > 0;
  return asRemovals(
    [
      ...removals.map((step) => ({ ...step, breaksTraffic: breaksTraffic && step.action === 'delete' })),
      ...leaving,
    ],
    parts,
  );
}

/** These follow the marks, so that a claim never goes before the address that it led to has its mark. */
function claimSteps({ spec, seen }: DiffInput): Unplaced[] {
  return seen.claims.flatMap(({ jobid, tag, state, site }) => {
    const isOpen = state === 'running' || (state === 'awaited' && spec.goal === 'present');
    // The address of a failed job never joins a network, so it is of no use to anybody.
    const release =
      state === 'failed' && site ? [{ ...releaseStep(site.address), effect: 'mark' as const }] : [];
    if (!tag || isOpen) return release;
    const change = {
      type: 'PublicIpAddress',
      id: tag.addressId,
      from: { [tag.key]: jobid },
      to: {},
    } as const;
    return [...release, ...tagSteps('of the source NAT', change)];
  });
}

function cloudNotices({ spec, seen }: DiffInput) {
  const behind = `The router has not applied everything: ${seen.unsettled}. Check the network's router.`;
  return [
    ...nodeNotices(spec.nodes, seen),
    ...(seen.unsettled ? [refusal('RouterBehind', behind)] : []),
    ...(seen.server.writesTags
      ? []
      : [notices.marksUnavailable("the account's role denies createTags or deleteTags")]),
  ];
}

const ORDER = ['first', 'ports', 'last'];
const rank = ({ op }: Step) => ORDER.indexOf(op.port ? 'ports' : op.stage);

export function diff(spec: Spec, seen: Seen, decided: Decided): Diff<Op> {
  const { network, server } = seen;
  const { address, allocation, problem } = placeService(spec, seen, decided);
  const shares = decided.addresses
    .map((one) => ownShare(one, decided))
    .filter((share) => share.address === address || isHeld(share));
  const input = { spec, seen, decided, commonTags: commonRuleTags(spec, shares, decided) };
  const home = shares.find((share) => share.address === address);
  const ports =
    network && (home ?? allocation)
      ? spec.listeners.map((port) => portInput(input, network, home, port))
      : [];
  const served = ports.filter(
    ({ listener }) => !isFrozen(decided.freezes, { effect: 'widen', parts: [listenerKey(listener)] }),
  );
  const steps = [
    ...placed('first', [
      ...shares
        .filter((share) => isHeld(share) || served.length > 0)
        .flatMap((share) => markShare(spec, share, share === home)),
      ...claimSteps(input),
      ...(allocation ? [allocation] : []),
    ]),
    ...served.flatMap(diffPort),
    ...shares.flatMap((share) =>
      share === home ? leftoverSteps(input, share, served) : departureSteps(input, share),
    ),
  ];
  const found = [
    networkProblem(spec.nodes, seen),
    network && rangesProblem(input, network),
    problem,
    ...(problem ? [] : ports.map(portProblem)),
  ];
  return {
    steps: steps.filter(({ op }) => server.writesTags || op.kind !== 'tag').sort((a, b) => rank(a) - rank(b)),
    problems: found.filter((one) => one !== undefined),
    notices: cloudNotices(input),
    locks: [...shares.map(({ site }) => site.address.ipaddress), ...(spec.pinned ? [spec.pinned] : [])],
    rebuilds: spec.goal === 'present' && spec.isPublished && shares.every(({ rules }) => rules.length === 0),
  };
}
