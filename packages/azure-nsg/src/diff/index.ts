import { problemFrom, FairleadError, isOwned, type Diff, type Problem } from '@fairlead/core';
import { frozenBy } from '@fairlead/core/internal';
import { same } from '../api/ids.ts';
import type { Operation } from '../edits/operations.ts';
import { checkPoolType, poolOf } from '../observe/pools.ts';
import type { Observed } from '../observe/index.ts';
import type { ServiceResources } from '../observe/service-resources.ts';
import { identityOf, NOBODY, type Identity } from '../observe/state.ts';
import type { Spec } from '../parse/index.ts';
import { diffLinks } from '../private-link/diff.ts';
import { usageOf } from '../resources/capacity.ts';
import { placeFrontends, type FrontendPlan } from './addresses.ts';
import { flagAddressBreak, movesNodePort } from './breaks.ts';
import { entriesAt, narrowSources, servedNow, whileServing } from './entries.ts';
import { dropNodeEntries, followNodes, planPool, type PoolPlan } from './members.ts';
import { dropAbandoned, leaveBalancer, releaseSpares, removeRest } from './remove.ts';
import { markResources, serve } from './serve.ts';
import { StepList, type AzureDecisions } from './step-list.ts';

/** A former Service of this cluster is listed only while something still has its name, or the list would grow for ever. */
function inheritedFormers({ identity, mark, frontends, ips }: ServiceResources, clusterId: string): string[] {
  const names = [...frontends.flatMap(({ frontend, rules }) => [frontend, ...rules]), ...ips].map(
    ({ name }) => name,
  );
  const isNeeded = (former: string) => {
    const [base = ''] = identityOf({ ...identity, uid: former.split('@')[0] ?? '' }).bases;
    return (
      !former.endsWith(`@${clusterId}`) || names.some((name) => name.toLowerCase().includes(base.slice(0, 9)))
    );
  };
  return [`${identity.uid}@${mark?.clusterId}`, ...identity.formers.filter(isNeeded)];
}

/** The Service, with every namesake whose resources core has given it. Undefined if a namesake has taken its own. */
export function decidedIdentity(
  spec: Spec,
  { found }: Pick<Observed, 'found'>,
  decided: Pick<AzureDecisions, 'balancers' | 'addresses'>,
): Identity | undefined {
  const judged = [...decided.balancers, ...decided.addresses];
  const granted = judged.filter(isOwned).flatMap(({ ownMarks }) => ownMarks);
  const isGranted = ({ mark }: ServiceResources) =>
    !mark || granted.some(({ uid, clusterId }) => uid === mark.uid && clusterId === mark.clusterId);
  const isJudged = (resources: ServiceResources) =>
    resources.ips.length > 0 || decided.balancers.some(({ evidence }) => evidence.resources === resources);
  if (found.some((one) => one.identity.uids.includes(spec.uid) && isJudged(one) && !isGranted(one)))
    return undefined;
  const self = `${spec.uid}@${spec.cluster.id}`;
  const changesHands = judged.some(({ ownership }) => ownership === 'takenOver');
  const formers = found.flatMap((one) => {
    if (one.identity.uid === spec.uid && !(changesHands && one.mark)) return one.identity.formers;
    return isGranted(one) ? inheritedFormers(one, spec.cluster.id) : [];
  });
  return identityOf(
    spec,
    formers.filter((former) => former !== self),
  );
}

function withdraw(list: StepList): void {
  const served = servedNow(list);
  const entries = entriesAt(list, undefined, []);
  // Once the rules are gone, only a record can lead back to some of the entries.
  if (served.length > 0) list.add({ kind: 'group', edit: whileServing(entries, served) }, { effect: 'mark' });
  removeRest(list, entries);
}

/** The pools that the Service's rules use now follow the nodes, whatever else is refused. */
function followServingPools(list: StepList): PoolPlan[] {
  const { spec, seen } = list;
  const rulesOn = (side: string) => list.frontends.flatMap((one) => (one.side === side ? one.rules : []));
  const serving = seen.pools.filter(({ side, name }) =>
    rulesOn(side).some((rule) => same(poolOf(rule), name)),
  );
  const plans = serving.map((pool) => {
    checkPoolType(spec, pool.side, seen.state[pool.side], pool.name);
    const plan = planPool(list, pool);
    followNodes(list, plan, 'members');
    return plan;
  });
  if (plans.length > 0) dropNodeEntries(list, plans);
  return plans;
}

function establish(list: StepList): FrontendPlan[] {
  const { spec, seen } = list;
  markResources(list);
  narrowSources(list);
  const followed = followServingPools(list);
  const placements = list.allows('widen') ? placeFrontends(list) : [];
  if (list.problems.length > 0) return [];
  if (placements.length === 0) {
    if (
      spec.side === 'internal' &&
      list.frontends.some(({ side, rules }) => side === 'public' && rules.length > 0)
    )
      leaveBalancer(list, 'public', 'serve');
    return [];
  }
  const plans = seen.pools
    .filter(
      ({ side, family }) =>
        side === spec.side &&
        placements.some(({ desired }) => desired.family === family && desired.rules.length > 0),
    )
    .map((pool) => followed.find((plan) => plan.pool === pool) ?? planPool(list, pool));
  const first = list.steps.length;
  const served = serve(
    list,
    placements,
    plans,
    plans.filter((plan) => !followed.includes(plan)),
  );
  const growing = list.steps.slice(first).find(({ effect }) => effect === 'widen');
  if (growing) growing.op.needs = usageOf(list.state);
  if (served) removeRest(list, served.entries, served.edit);
  return placements;
}

function listSteps(spec: Spec, seen: Observed, decided: AzureDecisions, identity: Identity) {
  const list = new StepList(spec, seen, decided, identity);
  const unread = list.frontends.find(({ side, ip }) => side === 'public' && !ip);
  if (unread)
    throw new FairleadError(
      'conflict',
      `the public IP of the frontend ${unread.frontend.name} is not listed`,
    );
  let placements: FrontendPlan[] = [];
  try {
    if (spec.goal === 'present') placements = establish(list);
    else withdraw(list);
    diffLinks(list);
    releaseSpares(list);
  } catch (error) {
    if (spec.goal === 'absent') throw error;
    list.problems.push(problemFrom(error));
  }
  return { list, placements };
}

/** One problem can hide another, as a refused address hides a port that does not fit. Each freezes what it concerns. */
function listUnfrozen(spec: Spec, seen: Observed, decided: AzureDecisions, identity: Identity) {
  const problems: Problem[] = [];
  for (;;) {
    const freezes = [...decided.freezes, ...problems.flatMap(frozenBy)];
    const listed = listSteps(spec, seen, { ...decided, freezes }, identity);
    const fresh = listed.list.problems.filter(({ cause }) =>
      problems.every((known) => known.cause !== cause),
    );
    if (fresh.length === 0) return { ...listed, problems };
    problems.push(...fresh);
  }
}

/** Pure. Marks come first, then what narrows, the members, what is added, and what is removed. */
export function diff(spec: Spec, seen: Observed, decided: AzureDecisions): Diff<Operation> {
  const identity = decidedIdentity(spec, seen, decided);
  if (!identity) {
    const list = new StepList(spec, seen, decided, NOBODY);
    if (spec.goal === 'absent') dropAbandoned(list);
    return { steps: list.steps, rebuilds: false };
  }
  const { list, placements, problems } = listUnfrozen(spec, seen, decided, identity);
  const { frontends, steps } = list;
  const isLeft = (address: string | undefined) =>
    placements.every(({ desired }) => desired.address !== address);
  if (spec.goal === 'present' && frontends.some(({ address, rules }) => rules.length > 0 && isLeft(address)))
    steps.forEach(flagAddressBreak);
  for (const step of steps) if (movesNodePort(list, step)) step.breaksTraffic = true;
  const had = [...frontends, ...decided.addresses.filter(isOwned).map(({ evidence }) => evidence)].map(
    ({ address }) => address,
  );
  const joined = placements.flatMap(({ joins, desired }) => (joins ? desired.address : []));
  const moves = spec.goal === 'absent' || placements.length > 0;
  return {
    steps,
    problems,
    notices: list.notices,
    // Services join and leave an address one at a time, so that the last to leave knows that it is the last.
    locks: [...joined, ...(moves ? had.filter(isLeft) : [])].filter((address) => address !== undefined),
    rebuilds: spec.goal === 'present' && spec.isPublished && frontends.length === 0,
  };
}
