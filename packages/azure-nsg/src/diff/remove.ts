import { ADDRESS_PART, isOwned } from '@fairlead/core';
import { lower, same } from '../api/ids.ts';
import type { ServiceEdit } from '../edits/balancer.ts';
import { isAbandoned } from '../edits/pools.ts';
import type { IpEdit } from '../edits/public-ip.ts';
import { SIDES, type Side } from '../layout.ts';
import { frontendWithIp } from '../observe/frontends.ts';
import { hasOtherServices, indexIps } from '../observe/public-ips.ts';
import { identityOf, NOBODY } from '../observe/state.ts';
import { isMet, type WantedEntries } from '../security/entries.ts';
import { marksOf, sparesIn, tagsOf } from '../tags.ts';
import type { StepList } from './step-list.ts';

export function leaveBalancer(list: StepList, side: Side, stage: 'serve' | 'release'): void {
  const { spec, identity } = list;
  // Closing the public address of a Service that turns internal is a restriction, which nothing may hold up.
  const narrows =
    spec.goal === 'present' &&
    side === 'public' &&
    list.frontends.some((one) => one.side === side && one.rules.length > 0);
  const edit: ServiceEdit = { stage, identity, frontends: [] };
  list.add(
    { kind: 'balancer', side, edit },
    { effect: narrows ? 'narrow' : 'remove', parts: [ADDRESS_PART] },
  );
}

function leaveIps(list: StepList, staying: ServiceEdit | undefined): void {
  const { identity } = list;
  for (const { evidence, fate, tagsAfter } of list.decided.addresses.filter(isOwned)) {
    const { id } = evidence.ip;
    if (staying?.frontends.some(({ ipId }) => same(ipId, id))) continue;
    const frontend = frontendWithIp(list.state, id);
    const release: IpEdit = frontend
      ? { id, identity, action: 'spare', frontend: lower(frontend.name) }
      : { id, identity, action: 'release' };
    const edit: IpEdit =
      fate === 'release' ? release : { id, identity, action: 'leave', keepTags: tagsAfter };
    list.add({ kind: 'ip', edit }, { effect: 'remove', parts: [ADDRESS_PART], subject: evidence.id });
  }
}

/** Rules go first, so that nothing is ever open; then the security entries; and only then the addresses. */
export function removeRest(list: StepList, entries: WantedEntries, staying?: ServiceEdit): void {
  const { spec, identity, decided } = list;
  if (!list.allows('remove', ADDRESS_PART)) return;
  const isThere = (side: Side) =>
    list.frontends.some((one) => one.side === side) ||
    marksOf(list.state[side]).some(({ uid }) => identity.uids.includes(uid));
  // An empty public load balancer can be waiting for another Service's address. An internal one never waits.
  const mayHaveBeen = (side: Side) => !staying || side === 'internal' || decided.addresses.some(isOwned);
  const left = SIDES.filter(
    (side) =>
      !(staying && side === spec.side) &&
      (isThere(side) || (mayHaveBeen(side) && isAbandoned(spec, side, list.state[side], identity))),
  );
  const hasEntries = !isMet(list.state.group, entries);
  for (const side of left) leaveBalancer(list, side, hasEntries ? 'serve' : 'release');
  if (hasEntries) list.add({ kind: 'group', edit: entries }, { effect: 'remove' });
  if (hasEntries && left.includes('internal')) leaveBalancer(list, 'internal', 'release');
  if (staying && spec.side === 'internal')
    list.add(
      { kind: 'balancer', side: 'internal', edit: { ...staying, stage: 'release' } },
      { effect: 'remove' },
    );
  leaveIps(list, staying);
}

/** A Service that another cluster has taken can have been the last to use this cluster's pool. */
export function dropAbandoned(list: StepList): void {
  for (const side of SIDES)
    if (isAbandoned(list.spec, side, list.state[side], list.identity)) leaveBalancer(list, side, 'release');
}

/** Finishes the deletions that had to leave a last frontend, once Azure allows it. Any Service's pass does this. */
export function releaseSpares(list: StepList): void {
  if (list.seen.skipsSpares) return;
  const isOthers = ({ uid }: { uid: string }) => !list.identity.uids.includes(uid);
  for (const side of SIDES.filter((one) => sparesIn(tagsOf(list.state[one])).some(isOthers))) {
    const edit: ServiceEdit = { stage: 'release', identity: NOBODY, frontends: [] };
    list.add({ kind: 'balancer', side, edit, optional: true }, { effect: 'remove' });
  }
  for (const { id } of indexIps(list.seen.state.ips).spares) {
    const ip = list.state.ips.get(lower(id));
    const mark = marksOf(ip).find(
      ({ uid }) => isOthers({ uid }) && sparesIn(tagsOf(ip)).some((spare) => spare.uid === uid),
    );
    if (!ip || !mark) continue;
    const identity = identityOf(mark);
    if (frontendWithIp(list.state, id) && !hasOtherServices(ip, identity)) continue;
    list.add(
      { kind: 'ip', edit: { id, identity, action: 'release', ifSpare: true }, optional: true },
      { effect: 'remove' },
    );
  }
}
