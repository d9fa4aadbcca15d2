import {
  notices,
  planMembers,
  warning,
  type Effect,
  type Node,
  type Notice,
  type Step,
  type Target,
} from '@fairlead/core';
import { lower, nameOf } from '../api/ids.ts';
import type { Probe } from '../api/resources.ts';
import { describeHolder } from '../compute/holders.ts';
import { isStack } from '../config/parse.ts';
import type { MembersEdit } from '../edits/members.ts';
import { poolId } from '../layout.ts';
import { memo, memoBy } from '../memo.ts';
import { baseIn } from '../names.ts';
import { COVERAGE_FIX, coverageGap, hasRestrictions } from '../observe/coverage.ts';
import { isUnmanaged } from '../compute/machines.ts';
import { mayJoin, type ObservedPool } from '../observe/members.ts';
import { memberAddress, memberAddresses, rulesUsing } from '../observe/pools.ts';
import { readGroup } from '../security/group.ts';
import { fitNodes } from '../security/node-entries.ts';
import type { StepList } from './step-list.ts';

/** How one pool is to follow the nodes. Members are named by their addresses. */
export interface PoolPlan {
  pool: ObservedPool;
  join: Target[];
  drain: string[];
  restore: string[];
  remove: string[];
  /** The nodes that are in the pool afterwards, and that therefore need the Services' entries. */
  nodes: string[];
  /** Some nodes wait until the security group has room for their entries. */
  crowded: boolean;
  hasLeaving: boolean;
}

const keysOf = (targets: Target[]) => targets.map(({ key }) => key);
const nameOfTarget = ({ node, key }: Target) => node?.metadata.name ?? key;

/** `Down` covers every rule of a pool, so each `Local` Service on it must first be able to do without the node. */
function dispensableToAll({ seen }: StepList, { side, name }: ObservedPool): (address: string) => boolean {
  const balancer = seen.state[side];
  const isHealthCheck = ({ name: probe, properties }: Probe) =>
    properties.requestPath === '/healthz' && new RegExp(`-TCP-${properties.port}(-IPv6)?$`, 'i').test(probe);
  const checks = new Set(balancer?.properties.probes.filter(isHealthCheck).map((probe) => lower(probe.name)));
  const locals = rulesUsing(balancer, name).filter(({ properties }) =>
    checks.has(lower(nameOf(properties.probe?.id))),
  );
  return (address) => locals.every((rule) => seen.dispensable.get(baseIn(rule.name) ?? '')?.has(address));
}

/** Leaves out, and reports, the newcomers that would defeat a restriction or that Azure cannot add now. */
function admit(list: StepList, pool: ObservedPool, newcomers: Target[], told: Notice[]): Target[] {
  const { spec, seen } = list;
  const members = pool.members.map(({ key }) => key);
  const isGuarded =
    newcomers.length > 0 && (spec.security.narrows || hasRestrictions(seen.state, pool.side, members));
  const uncovered = newcomers.map(nameOfTarget).filter((name) => isGuarded && seen.uncovered.includes(name));
  if (uncovered.length > 0) {
    const gap = coverageGap(seen.state.group, uncovered);
    told.push(
      warning(
        'NodesSkipped',
        `A restricted Service uses the pool, and ${gap}. Such a node does not join. ${COVERAGE_FIX}`,
      ),
    );
  }
  return newcomers.filter((target) => {
    const obstacle = pool.interfaces.get(target.key)?.obstacle;
    if (obstacle) told.push(notices.nodesSkipped([nameOfTarget(target)], obstacle));
    return !obstacle && !uncovered.includes(nameOfTarget(target));
  });
}

/** The newcomers for whose entries the security group has room. */
function fit(list: StepList, able: Target[], told: Notice[]): Target[] {
  const { group } = list.state;
  const { noRoom } = fitNodes(group, list.spec.nodeSet, keysOf(able));
  if (noRoom.length === 0) return able;
  const names = able.filter(({ key }) => noRoom.includes(key)).map(nameOfTarget);
  const cause = `${group.name} has no room for their security rules until other nodes go`;
  told.push(notices.nodesSkipped(names, cause));
  return able.filter(({ key }) => !noRoom.includes(key));
}

/** Core's plan for the pool, with the leaving members sorted into those to drain and those to remove. */
function sortMembers({ spec, seen, decided }: StepList, { side, name, family, members }: ObservedPool) {
  const current = new Set(members.map(({ key }) => key));
  const keyOf = (node: Node) => {
    const address = memberAddress(node, family);
    return mayJoin(spec, node) || (current.has(address ?? '') && !isUnmanaged(node)) ? address : undefined;
  };
  const isProbed = rulesUsing(seen.state[side], name).every(({ properties }) => properties.probe);
  const facts = { family, keyOf, current: [...current], monitor: isProbed ? 'port' : 'none' } as const;
  const { wanted, leaving, remove } = planMembers(spec, facts, decided.keptMembers);
  // `Down` does nothing for a rule without a probe, so there a node that is dead has to leave the pool.
  const isDead = ({ node }: Target) =>
    !isProbed &&
    (spec.silentNodes?.().has(node?.metadata.name ?? '') === true ||
      spec.nodes.some((one) => one.node === node && (one.sign === 'off' || one.sign === 'silent')));
  return {
    newcomers: wanted.filter(({ key }) => !current.has(key)),
    staying: keysOf(wanted).filter((key) => current.has(key)),
    draining: keysOf(leaving.filter((target) => !isDead(target))),
    going: [...remove, ...keysOf(leaving.filter(isDead))],
  };
}

function makePlan(list: StepList, pool: ObservedPool, told: Notice[]): PoolPlan {
  const { spec, seen, identity } = list;
  if (!pool.filled) {
    const nodes = spec.nodes.flatMap(
      ({ node }) => (mayJoin(spec, node) && memberAddress(node, pool.family)) || [],
    );
    return { pool, join: [], drain: [], restore: [], remove: [], nodes, crowded: false, hasLeaving: false };
  }
  const { newcomers, staying, draining, going } = sortMembers(list, pool);
  const able = admit(list, pool, newcomers, told);
  const join = fit(list, able, told);
  // Until another node can serve, the leaving ones go on, and the pool is never emptied.
  const hasSuccessor = staying.length + join.length > 0;
  const dispensable = seen.dispensable.get(identity.bases[0] ?? '');
  const needed = draining.filter((key) => !hasSuccessor || (spec.local && !dispensable?.has(key)));
  return {
    pool,
    join,
    drain: hasSuccessor && !isStack(spec.config) ? draining.filter(dispensableToAll(list, pool)) : [],
    restore: [...staying, ...needed],
    remove: hasSuccessor || going.length < pool.members.length ? going : going.slice(1),
    nodes: [...staying, ...draining, ...keysOf(join)],
    crowded: join.length < able.length,
    hasLeaving: draining.length > 0,
  };
}

const plans = memoBy<{ plan: PoolPlan; told: Notice[] }>();

/** The Services on a pool come to the same plan, so it is made once. */
export function planPool(list: StepList, pool: ObservedPool): PoolPlan {
  const { spec, seen, decided } = list;
  const make = (told: Notice[] = []) => ({ plan: makePlan(list, pool, told), told });
  const hasNodeEntries = readGroup(list.state.group).owners.onNodes(spec.nodeSet).length > 0;
  const variant = `${spec.security.narrows} ${[...decided.keptMembers].join()}`;
  const shared = plans([pool, seen.uncovered, hasNodeEntries ? list.state.group : undefined], variant, make);
  // Whether a node can be drained changes as each `Local` Service makes its pass.
  const { plan, told } = shared.plan.hasLeaving ? make() : shared;
  list.notices.push(...told);
  return plan;
}

/** Shared, like the plan, so that the load balancer's edit can tell that it has been made. */
const editFor = memo(({ pool, join, remove, drain, restore }: PoolPlan): MembersEdit => {
  const { byInterface } = pool;
  const keys = (addresses: string[]) =>
    byInterface ? addresses.flatMap((address) => pool.interfaces.get(address)?.holder ?? []) : addresses;
  return {
    stage: 'members',
    pool: pool.name,
    add: byInterface ? [] : join.map((target) => ({ node: nameOfTarget(target), address: target.key })),
    remove: byInterface ? [] : remove,
    drain: keys(drain),
    restore: keys(restore),
  };
});

function moveInterfaces(
  list: StepList,
  { pool, nodes }: PoolPlan,
  addresses: string[],
  joins: boolean,
  effect: Effect,
): void {
  const target = { poolId: poolId(list.spec, pool.side, pool.name), family: pool.family, joins };
  const moves = addresses.flatMap((address) => {
    const { holder, obstacle } = pool.interfaces.get(address) ?? {};
    return holder && !obstacle ? { ...target, holder } : [];
  });
  const described = moves.map(({ holder }): Step => {
    return {
      action: joins ? 'create' : 'delete',
      resource: 'member',
      summary: `${joins ? 'add' : 'remove'} ${describeHolder(holder)} in pool ${pool.name}`,
    };
  });
  list.add(
    { kind: 'interfaces', moves, poolIsEmpty: joins && nodes.length === moves.length },
    { effect },
    described,
  );
}

/** A node gets every Service's entries before it joins, and others are drained or removed only once it has. */
export function followNodes(list: StepList, plan: PoolPlan, effect: Effect): void {
  const { pool, join, remove } = plan;
  const nodeSet = list.spec.nodeSet;
  const { add } = fitNodes(list.state.group, nodeSet, plan.nodes);
  if (add.length > 0) list.add({ kind: 'group', edit: { nodeSet, add, remove: [] } }, { effect });
  if (!pool.filled) return;
  const { byInterface } = pool;
  if (byInterface) moveInterfaces(list, plan, keysOf(join), true, effect);
  list.add({ kind: 'balancer', side: pool.side, edit: editFor(plan) }, { effect });
  if (byInterface) moveInterfaces(list, plan, remove, false, effect);
}

/** A node's entries go last, once it is in none of the cluster's pools. */
export function dropNodeEntries(list: StepList, plans: PoolPlan[]): void {
  const { spec, seen } = list;
  const recorded = readGroup(list.state.group).owners.nodeAddresses(spec.nodeSet);
  if (recorded.length === 0 || spec.nodes.length === 0) return;
  const needed = seen.pools.flatMap((pool) => {
    const plan = plans.find((one) => one.pool === pool);
    const members = pool.members.map(({ key }) => key).filter((key) => !plan?.remove.includes(key));
    const unknown = pool.filled
      ? []
      : spec.nodes.flatMap(({ node }) => memberAddress(node, pool.family) ?? []);
    return [...members, ...unknown, ...(plan?.nodes ?? [])];
  });
  const nodes = spec.nodes.flatMap(({ node, state }) =>
    state === 'active' && mayJoin(spec, node) ? memberAddresses(node) : [],
  );
  const remove = [...new Set(recorded).difference(new Set([...needed, ...nodes]))];
  if (remove.length === 0) return;
  // Where an interface may fail to leave, its entries go in a later round, which has seen it out of the pool.
  const moving = list.steps.find(({ op, action }) => op.kind === 'interfaces' && action === 'delete');
  if (moving) moving.op.thenAgain = true;
  else
    list.add(
      {
        kind: 'group',
        edit: { nodeSet: spec.nodeSet, add: [], remove },
        thenAgain: plans.some(({ crowded }) => crowded),
      },
      { effect: 'members' },
    );
}
