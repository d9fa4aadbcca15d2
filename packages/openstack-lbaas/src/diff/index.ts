import {
  ADDRESS_PART,
  diffFields,
  FairleadError,
  familyOf,
  isFrozen,
  markTags,
  notices,
} from '@fairlead/core';
import { nodeAddresses, type Diff, type Notice } from '@fairlead/core';
import { diffGroup, retagged, takenFromTags } from '@fairlead/openstack/internal';
import { NO_PARTS } from '../api/model.ts';
import type { Spec } from '../parse.ts';
import type { Decided, Found, Seen } from '../seen.ts';
import { diffAccess, groupsOfNewVip, withoutHolders } from './access.ts';
import { borrowedAddressNotices, diffAddress, giveUpAddresses } from './address.ts';
import { planPorts } from './ports.ts';
import { describeStranger, problemsOf } from './problems.ts';
import { step, type Op, type Purpose, type Step } from './steps.ts';
import { chooseTarget, ownedBalancers, type Build } from './target.ts';
import { diffV1, removeMonitors, removeV1 } from './v1.ts';
import { diffV2, removeV2 } from './v2.ts';

const REMOVE: Purpose = { effect: 'remove' };
const SURPLUS: Purpose = { effect: 'remove', parts: [ADDRESS_PART] };

const removal = (spec: Spec, found: Found, purpose: Purpose) =>
  spec.version === 'lbaas-v1' ? removeV1(found, purpose) : removeV2(found, purpose);

/** On v2, what someone else added blocks the deletion of the load balancer. */
const blockerOf = (spec: Spec, { parts }: Found) =>
  spec.version === 'lbaas-v2' ? parts.others[0] : undefined;

export function diff(spec: Spec, seen: Seen, decided: Decided): Diff<Op> {
  if (!seen.placement) return { steps: diffDeletion(spec, seen, decided) };
  return diffPresence(chooseTarget(spec, seen, decided, seen.placement.subnet));
}

/** Each kind of part is found on its own, so nothing depends on the spec, the config or an earlier attempt. */
function diffDeletion(spec: Spec, seen: Seen, decided: Decided): Step[] {
  const owned = ownedBalancers(decided);
  for (const found of owned) {
    const blocker = blockerOf(spec, found);
    const cause =
      blocker && `${describeStranger(blocker)}, and is on ${found.label}, which therefore cannot be deleted`;
    if (cause) throw new FairleadError('refused', cause, { fix: 'Remove it by hand.', retryable: true });
  }
  // Neutron deletes the rules that name a group along with it, so the node ports close too.
  const group = diffGroup(withoutHolders(seen, owned), spec, undefined);
  return [
    // The address goes first: an unmarked one is known as ours only while it is on the VIP's port.
    ...giveUpAddresses(spec, seen, decided),
    ...group.first,
    ...removeMonitors(seen.looseMonitors, spec.balancerName, REMOVE),
    ...owned.flatMap((found) => removal(spec, found, REMOVE)),
    ...group.close,
  ];
}

function diffPresence(build: Build): Diff<Op> {
  const { spec, seen, decided, serving, target, moves, stillborn } = build;
  const plansOf = (found: Found | undefined) => planPorts(spec, seen, decided, found?.parts ?? NO_PARTS);
  const plans = plansOf(target);
  const { front, body } = spec.version === 'lbaas-v1' ? diffV1(build, plans) : diffV2(build, plans);
  const access = diffAccess(build, moves ? plansOf(serving) : plans);
  const address = diffAddress(build);
  const surplus = build.surplus.filter((found) => !blockerOf(spec, found));
  // A second load balancer is one addition, so a failure anywhere in it leaves the address on the first.
  const ofTarget = (steps: Step[]) =>
    moves ? steps.map((one): Step => ({ ...one, effect: 'widen', parts: [ADDRESS_PART] })) : steps;

  const making = ofTarget([
    ...stillborn.flatMap((found) => removal(spec, found, { effect: 'widen' })),
    ...front,
    ...(target ? [] : mark(build)),
  ]);
  const leaving = (found: Found) =>
    removal(spec, found, SURPLUS).map((one) => ({
      ...one,
      breaksTraffic: found === serving,
    }));
  return {
    steps: [
      ...access.first,
      // What adoption defers is recorded before anything else changes.
      ...(target ? ofTarget(mark(build)) : []),
      ...address.first,
      ...(serving ? [...access.open, ...making] : [...making, ...access.open]),

      ...ofTarget([...groupsOfNewVip(build), ...body]),
      ...address.last,
      ...surplus.flatMap(leaving),
      ...access.close,
    ],
    problems: [...problemsOf(build), ...address.problems],
    notices: [
      ...noticesOf(build, moves || isFrozen(decided.freezes, SURPLUS) ? [] : surplus),
      ...borrowedAddressNotices(build),
    ],
  };
}

function mark({ spec, seen, decided, target }: Build): Step[] {
  const port = target?.port ?? { tags: [] };
  const { ownMarks = [] } = decided.balancers.find(({ evidence }) => evidence === target) ?? {};
  const records = { ...decided.deferred.tags, ...takenFromTags(port, spec, ownMarks) };
  const tags = retagged(port, { ...markTags(spec.cluster, spec), ...records });
  const changes = diffFields(port, { tags });
  if (seen.tags !== 'allowed' || (target && !target.port) || changes.length === 0) return [];
  const more = { effect: target ? 'mark' : 'widen', subject: target?.id, changes } as const;
  return [step('update port', 'of the VIP: mark it', more, { on: 'access', do: 'mark', tags })];
}

function noticesOf({ spec, seen, subnet }: Build, surplus: Found[]): Notice[] {
  const family = familyOf((seen.placement?.memberSubnet ?? subnet).cidr);
  const skipped = spec.nodes.filter(({ node }) => nodeAddresses(node, family).length === 0);
  const names = skipped.map(({ node }) => node.metadata.name);
  const unserved = spec.families.filter((one) => one !== familyOf(subnet.cidr));
  return [
    ...(names.length > 0 ? [notices.nodesSkipped(names, `they have no ${family} address`)] : []),
    ...unserved.map((one) => notices.familyNotServed(one, 'Neutron LBaaS gives one address.')),
    ...(surplus.length > 0 ? [notices.surplusRemoved(surplus.map(({ label }) => label))] : []),
  ];
}
