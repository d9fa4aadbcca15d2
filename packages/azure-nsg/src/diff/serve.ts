import { ADDRESS_PART, isOwned, listenerKey } from '@fairlead/core';
import { same } from '../api/ids.ts';
import type { Rule } from '../api/resources.ts';
import type { ServiceEdit } from '../edits/balancer.ts';
import { UNALLOCATED } from '../edits/operations.ts';
import type { IpEdit } from '../edits/public-ip.ts';
import { SIDES } from '../layout.ts';
import { poolOf } from '../observe/pools.ts';
import { allocatedBy, hasOtherServices } from '../observe/public-ips.ts';
import { countRules } from '../resources/capacity.ts';
import type { Destination } from '../security/access.ts';
import type { WantedEntries } from '../security/entries.ts';
import { readGroup } from '../security/group.ts';
import { configuredTags, sharedMark } from '../tags.ts';
import { marksIp, type FrontendPlan } from './addresses.ts';
import {
  checkEnforced,
  checkTaken,
  entriesAt,
  overlaps,
  servedNow,
  moreAddresses,
  slotsOf,
  wantedAccess,
  whileServing,
} from './entries.ts';
import { followNodes, type PoolPlan } from './members.ts';
import { vacate, waitsForStatus } from './move.ts';
import { leaveBalancer } from './remove.ts';
import type { StepList } from './step-list.ts';

/** Puts the Service's mark on what it serves on now, in place of upstream's silence or a namesake's mark. */
export function markResources(list: StepList): void {
  const { spec, decided, identity, records } = list;
  // What upstream built for a Service that is refused stays exactly as it is, so that upstream can have it back.
  if (decided.balancer?.ownership === 'adopted' && !list.allows('widen')) return;
  const serving = list.frontends.filter(({ rules }) => rules.length > 0);
  const marked = decided.addresses.filter(
    (one) => isOwned(one) && serving.some(({ ip }) => ip === one.evidence.ip),
  );
  for (const { evidence, tagsInUse } of marked) {
    const edit: IpEdit = { action: 'use', id: evidence.ip.id, identity, tags: { ...records, ...tagsInUse } };
    list.add({ kind: 'ip', edit }, { effect: 'mark', subject: evidence.id });
  }
  const mark = { ...sharedMark(spec.cluster, identity), ...records };
  const isMarked = ({ ip }: (typeof serving)[number]) =>
    ip !== undefined && (marked.some(({ evidence }) => evidence.ip === ip) || hasOtherServices(ip, identity));
  for (const side of SIDES.filter((one) =>
    serving.some((frontend) => frontend.side === one && !isMarked(frontend)),
  )) {
    const edit: ServiceEdit = { stage: 'mark', identity, frontends: [], mark };
    list.add({ kind: 'balancer', side, edit }, { effect: 'mark', subject: decided.balancer?.evidence.id });
  }
}

function usePublicIp(list: StepList, placement: FrontendPlan): void {
  const { spec, identity, records } = list;
  const { ip, desired } = placement;
  if (!desired.ipId) return;
  const known = ip?.evidence.ip;
  const decides = !known || allocatedBy(known, identity) || !hasOtherServices(known, identity);
  const { family } = desired;
  const { prefixId } = spec.byFamily.find((one) => one.family === family) ?? {};
  const edit: IpEdit = {
    action: 'use',
    id: desired.ipId,
    identity,
    allocate: known ? undefined : { family, prefixId, ipTags: spec.settings.routingTags },
    configured: decides ? configuredTags(spec.config, spec.settings.ipTags) : undefined,
    tags: marksIp(list, placement) ? { ...records, ...ip?.tagsInUse } : undefined,
    dnsLabel: spec.settings.dnsLabel?.toLowerCase(),
  };
  const isNew = list.frontends.every((frontend) => !known || frontend.ip !== known);
  if (ip && isNew && isOwned(ip))
    list.add(
      { kind: 'ip', edit: { ...edit, dnsLabel: undefined } },
      { effect: 'mark', subject: ip.evidence.id },
    );
  list.add({ kind: 'ip', edit }, { effect: 'widen', parts: isNew ? [ADDRESS_PART] : undefined });
}

/** The Service's rules that are not wanted, and whose removal is frozen. */
function keptRules(list: StepList, placements: FrontendPlan[]): Rule[] {
  const placed = placements.flatMap(({ desired }) =>
    desired.rules.map(({ listener }) => `${desired.family} ${listener}`),
  );
  return list.frontends
    .filter(({ side }) => side === list.spec.side)
    .flatMap(({ family, rules }) =>
      rules.filter(({ properties: { protocol, frontendPort: port } }) => {
        const listener = listenerKey({ protocol, port });
        return !placed.includes(`${family} ${listener}`) && !list.allows('remove', listener);
      }),
    );
}

/** With floating IP the group sees the frontend's address and port; without it, each node's. */
function wantedEntries(
  list: StepList,
  placements: FrontendPlan[],
  plans: PoolPlan[],
  kept: Rule[],
): WantedEntries {
  const { security } = list.spec;
  const addressOf = ({ desired }: FrontendPlan) => desired.address ?? UNALLOCATED[desired.family];
  const destinations = placements.flatMap((placement): Destination[] => {
    const { family, rules } = placement.desired;
    const slots = rules.flatMap(({ properties }) => slotsOf(list.spec, properties));
    const more = moreAddresses(list.spec, family).map((address) => ({
      addresses: [address],
      slots,
      nodes: false,
    }));
    if (security.floats(family)) return [{ addresses: [addressOf(placement)], slots, nodes: false }, ...more];
    return [
      { addresses: plans.find(({ pool }) => pool.family === family)?.nodes ?? [], slots, nodes: true },
      ...more,
    ];
  });
  const all = [...destinations, ...servedNow(list, (rule) => kept.includes(rule))];
  const written = all.filter(
    ({ addresses, slots }) => security.writesRules && addresses.length > 0 && slots.length > 0,
  );
  const coming = placements.map((placement) => ({
    address: addressOf(placement),
    marked: marksIp(list, placement),
  }));
  return entriesAt(list, wantedAccess(list), written, coming);
}

function serviceEdit(list: StepList, placements: FrontendPlan[], kept: Rule[]): ServiceEdit {
  const { spec, identity, decided } = list;
  const markLivesHere = !placements.every((placement) => marksIp(list, placement));
  return {
    stage: 'serve',
    identity,
    frontends: placements.map(({ desired }) => desired),
    mark: markLivesHere ? { ...sharedMark(spec.cluster, identity), ...list.records } : undefined,
    keptRules: kept.map(({ name }) => name),
    keepsProbes: decided.deferred.fields.includes('probe'),
    rulesElsewhere: countRules(list.state[spec.side === 'public' ? 'internal' : 'public']),
  };
}

/**
 * Addresses, then security entries, then rules, so that nothing serves before its restriction is in force. It gives
 * what the Service wants in the end, when the old rules are gone, unless those have to stay for now. `plans` are for the pools of the new rules, and
 * `unfilled` for those of them that have yet to follow the nodes.
 */
export function serve(list: StepList, placements: FrontendPlan[], plans: PoolPlan[], unfilled: PoolPlan[]) {
  const { spec, frontends } = list;
  const { side, security } = spec;
  const kept = keptRules(list, placements);
  const edit = serviceEdit(list, placements, kept);
  const entries = wantedEntries(list, placements, plans, kept);
  checkTaken(list, entries);
  const served = servedNow(list);
  const editBalancer = (stage: ServiceEdit['stage']) =>
    list.add({ kind: 'balancer', side, edit: { ...edit, stage } }, { effect: 'widen' });
  const fill = () => unfilled.forEach((plan) => followNodes(list, plan, 'widen'));

  for (const placement of placements) usePublicIp(list, placement);
  // The public frontend would get the internal one's sources too, where both lead to the same node ports.
  const closesFirst =
    side === 'internal' &&
    frontends.some((one) => one.side === 'public') &&
    served.some((to) => to.nodes && overlaps(to, entries.destinations));
  const needsAddress = side === 'internal' && placements.some(({ desired }) => !desired.address);
  if (closesFirst || (needsAddress && security.narrows)) editBalancer('prepare');
  if (closesFirst) leaveBalancer(list, 'public', 'serve');

  const hasNodeEntries =
    entries.destinations.some(({ nodes }) => nodes) ||
    readGroup(list.state.group).owners.onNodes(spec.nodeSet).length > 0;
  const beside = side === 'public' && !security.narrows && !hasNodeEntries && frontends.length === 0;
  list.add({ kind: 'group', edit: whileServing(entries, served), beside }, { effect: 'widen' });
  checkEnforced(list, entries);

  const isElsewhere = (rule: Rule) => !plans.some(({ pool }) => same(pool.name, poolOf(rule)));
  const changesPool = frontends.some((one) => one.side === side && one.rules.some(isElsewhere));
  if (changesPool) {
    editBalancer('prepare');
    fill();
    if (waitsForStatus(list)) return undefined;
  }
  for (const { ip } of placements) if (ip) vacate(list, ip.evidence.ip);
  editBalancer('serve');
  if (!changesPool) fill();
  list.add({ kind: 'group', edit: configuredTags(spec.config) }, { effect: 'widen' });
  return { edit, entries };
}
